"""A file's facts on their way from a worker or the cache. A header's function travels once, however many call it."""

from dataclasses import fields
from itertools import repeat
from operator import attrgetter
from typing import Any

from lockcheck.ir.facts import Access, Function, Site, Unit
from lockcheck.store import codec, keys
from lockcheck.store.cache import Cache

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
                data = codec.pack(function)
                key = self._keys[function.symbol] = keys.key(data)
                new[key] = data
        functions, inline_keys = list(map(_flattened, unit.functions)), [self._keys[f.symbol] for f in unit.inlines]
        return codec.pack((unit._replace(functions=(), inlines=()), functions, inline_keys)), new


class Receiver:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._inlines: dict[bytes, Function] = {}

    def take(self, inlines: dict[bytes, bytes]) -> None:
        for key, data in inlines.items():
            if key not in self._inlines:
                self._inlines[key] = codec.unpack(data)
                self._cache.put(key, data)

    def unpack(self, data: bytes | None) -> Unit | None:
        """None if any part is missing."""
        unit, functions, inline_keys = codec.unpack(data) or (None, (), ())
        for key in inline_keys:
            if key not in self._inlines:
                if (function := codec.unpack(self._cache.get(key))) is None:
                    return None
                self._inlines[key] = function
        inlines = tuple(map(self._inlines.__getitem__, inline_keys))
        return unit and unit._replace(functions=tuple(map(_restored, functions)), inlines=inlines)
