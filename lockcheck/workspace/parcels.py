"""A file's facts on their way from a worker or the cache. A header's function travels once, however many call it."""

from dataclasses import fields
from itertools import repeat
from operator import attrgetter
from typing import Any

from lockcheck.ir.facts import Access, Function, Site, Unit
from lockcheck.workspace import stored
from lockcheck.workspace.cache import Cache

_FIELDS = [field.name for field in fields(Function)]
_values_of = attrgetter(*_FIELDS)
_NUMEROUS = {_FIELDS.index("sites"): Site, _FIELDS.index("accesses"): Access}


def _flattened(function: Function) -> list[Any]:
    """Pickle handles plain tuples several times as fast as instances."""
    values = list(_values_of(function))
    for index in _NUMEROUS:
        values[index] = tuple(map(tuple, values[index]))
    return values


def _restored(values: list[Any]) -> Function:
    for index, kind in _NUMEROUS.items():
        values[index] = tuple(map(tuple.__new__, repeat(kind), values[index]))
    return Function(*values)


class Sender:
    def __init__(self) -> None:
        self._keys: dict[str, bytes] = {}

    def pack(self, unit: Unit) -> tuple[bytes, dict[bytes, bytes]]:
        """The unit, and by key those of its headers' functions that were not sent before."""
        new = {}
        for function in unit.inlines:
            if function.symbol not in self._keys:
                data = stored.pack(function)
                key = self._keys[function.symbol] = stored.key(data)
                new[key] = data
        functions, keys = list(map(_flattened, unit.functions)), [self._keys[f.symbol] for f in unit.inlines]
        return stored.pack((unit._replace(functions=(), inlines=()), functions, keys)), new


class Receiver:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._inlines: dict[bytes, Function] = {}

    def take(self, inlines: dict[bytes, bytes]) -> None:
        for key, data in inlines.items():
            if key not in self._inlines:
                self._inlines[key] = stored.unpack(data)
                self._cache.put(key, data)

    def unpack(self, data: bytes | None) -> Unit | None:
        """None if any part is missing."""
        unit, functions, keys = stored.unpack(data) or (None, (), ())
        for key in keys:
            if key not in self._inlines:
                if (function := stored.unpack(self._cache.get(key))) is None:
                    return None
                self._inlines[key] = function
        inlines = tuple(map(self._inlines.__getitem__, keys))
        return unit and unit._replace(functions=tuple(map(_restored, functions)), inlines=inlines)
