"""Scalars and sequences of them as MessagePack, with the integers and strings that the format itself lacks."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from msgspec import Raw, ValidationError, msgpack

_LONG_INTEGER, _ILL_FORMED_TEXT = range(2)


def encode(value: Any) -> bytes:
    """Ranges hold integers beyond 64 bits, and file names may hold lone surrogates."""
    try:
        return _encode(value)
    except (OverflowError, UnicodeEncodeError):
        if isinstance(value, int):
            return _encode(msgpack.Ext(_LONG_INTEGER, b"%x" % value))
        if isinstance(value, str):
            return _encode(msgpack.Ext(_ILL_FORMED_TEXT, value.encode(errors="surrogatepass")))
        return _encode(list(map(Raw, map(encode, value))))


def _extension(code: int, data: memoryview) -> object:
    return int(bytes(data), 16) if code == _LONG_INTEGER else str(data, "utf-8", "surrogatepass")


_encode = msgpack.Encoder().encode
decode = msgpack.Decoder(ext_hook=_extension).decode
"""Every sequence comes back as a list."""
_decode_sets = msgpack.Decoder(list[frozenset[Any]], ext_hook=_extension).decode


def encode_trees(trees: Iterable[tuple[Any, ...]]) -> bytes:
    """Of tuples nested to any depth. Each is written as a set of one, inside which msgspec reads arrays as tuples."""
    return encode(list(zip(trees)))


def decode_trees(data: bytes) -> list[Any]:
    try:
        return list(chain.from_iterable(_decode_sets(data)))
    except ValidationError:
        # Inside a long array, msgspec makes lists after all.
        return [_as_tuples(tree) for (tree,) in decode(data)]


def _as_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        raise ValueError("a tree holds no map")
    return tuple([_as_tuples(part) for part in value]) if isinstance(value, list) else value
