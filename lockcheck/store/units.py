"""A file's facts on their way from a worker or the cache. A header's function travels once, however many call it."""

from lockcheck.ir.facts import Function, Unit
from lockcheck.store import codec, keys
from lockcheck.store.cache import Cache
from lockcheck.store.interning import Interner

_Stored = tuple[Unit, list[bytes]]
"""A unit without its headers' functions, and their keys."""


class Sender:
    def __init__(self) -> None:
        self._keys: dict[str, bytes] = {}

    def pack(self, unit: Unit) -> tuple[bytes, dict[bytes, bytes]]:
        """The unit, and by key those of its headers' functions that were not sent before."""
        new = {}
        for function in unit.inlines:
            if function.symbol not in self._keys:
                data = codec.pack(function, Function)
                key = self._keys[function.symbol] = keys.key(data)
                new[key] = data
        return codec.pack((unit._replace(inlines=()), [self._keys[f.symbol] for f in unit.inlines]), _Stored), new


class Receiver:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._inlines: dict[bytes, Function] = {}

    def take(self, inlines: dict[bytes, bytes]) -> dict[bytes, bytes]:
        """Gives those that no other worker has sent."""
        return {key: data for key, data in inlines.items() if key not in self._inlines and self._admit(key, data)}

    def unpack(self, data: bytes | None, interner: Interner | None) -> Unit | None:
        """None if any part is missing."""
        stored: _Stored | None = codec.unpack(data, _Stored, interner)
        if stored is None:
            return None
        unit, inline_keys = stored
        if not all(key in self._inlines or self._admit(key, self._cache.get(key)) for key in inline_keys):
            return None
        return unit._replace(inlines=tuple(map(self._inlines.__getitem__, inline_keys)))

    def _admit(self, key: bytes, data: bytes | None) -> bool:
        if function := codec.unpack(data, Function):
            self._inlines[key] = function
        return key in self._inlines
