"""A file's facts on their way from a worker or the cache. A header's function travels once, however many call it."""

from lockcheck.ir.facts import Function, Unit
from lockcheck.workspace import stored
from lockcheck.workspace.cache import Cache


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
        return stored.pack((unit._replace(inlines=()), [self._keys[f.symbol] for f in unit.inlines])), new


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
        unit, keys = stored.unpack(data) or (None, ())
        for key in keys:
            if key not in self._inlines:
                if (function := stored.unpack(self._cache.get(key))) is None:
                    return None
                self._inlines[key] = function
        return unit and unit._replace(inlines=tuple(map(self._inlines.__getitem__, keys)))
