"""What a search knows on its current path. Every entry remembers the entries that it was worked out from.

A dead end thus names the few entries that caused it, and another path that agrees on those need not be followed.
"""

from collections.abc import Hashable, Mapping
from itertools import compress
from operator import ne
from typing import Any

Keys = set[Hashable]


class Bindings:
    def __init__(self) -> None:
        self.values: dict[Hashable, Any] = {}
        self._log: list[tuple[Hashable, Any, Keys]] = []
        self.read: Keys = set()
        """The keys that were read since `begin`."""

    def begin(self) -> Keys:
        """Starts on a new step, and gives the set that will hold what it reads."""
        self.read = set()
        return self.read

    def get(self, key: Hashable, default: Any = None) -> Any:
        self.read.add(key)
        value = self.values.get(key)
        return default if value is None else value

    def put(self, key: Hashable, value: Any) -> None:
        self._log.append((key, self.values.get(key), self.read))
        self.values[key] = value

    def mark(self) -> int:
        return len(self._log)

    def undo(self, mark: int, cause: Keys) -> Keys:
        """Goes back to `mark`, and restates `cause`, in place, in the entries that there were by then."""
        while len(self._log) > mark:
            key, self.values[key], sources = self._log.pop()
            if key in cause:
                cause.remove(key)
                cause |= sources
        return cause


class DeadEnds:
    """Those beyond one block. There can be hundreds, so a set of them is a mask, with a bit for each."""

    def __init__(self) -> None:
        self._causes: list[dict[Hashable, Any]] = []
        self._telling: dict[Hashable, dict[Hashable, int]] = {}
        """For each key that has told a path from a dead end: by its value, the dead ends that rest on that."""
        self._resting_on: dict[Hashable, int] = {}
        """The same, whatever the value."""

    def add(self, cause: Keys, values: Mapping[Hashable, Any]) -> None:
        self._causes.append(dict(zip(cause, map(values.get, cause), strict=True)))
        for key in cause.intersection(self._telling):
            self._file(len(self._causes) - 1, key)

    def cause_for(self, values: Mapping[Hashable, Any]) -> Keys | None:
        """That of the first one which a path with these entries would run into."""
        left = (1 << len(self._causes)) - 1
        for key, by_value in self._telling.items():
            left &= by_value.get(values.get(key), 0) | ~self._resting_on[key]
            if not left:
                return None
        while left:
            cause = self._causes[(left & -left).bit_length() - 1]
            key = next(compress(cause, map(ne, map(values.get, cause), cause.values())), None)
            if key is None:
                return set(cause)
            for number in (number for number, other in enumerate(self._causes) if key in other):
                self._file(number, key)
            left &= self._telling[key].get(values.get(key), 0) | ~self._resting_on[key]
        return None

    def _file(self, number: int, key: Hashable) -> None:
        by_value, value = self._telling.setdefault(key, {}), self._causes[number][key]
        by_value[value] = by_value.get(value, 0) | 1 << number
        self._resting_on[key] = self._resting_on.get(key, 0) | 1 << number
