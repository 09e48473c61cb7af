"""What a search knows on its current path. Every entry remembers the entries that it was worked out from.

A dead end thus names the few entries that caused it, and another path that agrees on those need not be followed.
"""

from collections.abc import Hashable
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
        """Goes back to `mark`, and restates the cause of a dead end in the entries that there were by then."""
        while len(self._log) > mark:
            key, self.values[key], sources = self._log.pop()
            if key in cause:
                cause = cause - {key} | sources
        return cause
