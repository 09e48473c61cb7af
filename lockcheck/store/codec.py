"""Typed values as bytes, for the cache and for the way back from a worker.

A cache folder may come from elsewhere, as in CI. Its bytes name no code: the reader says which type it expects.
"""

from typing import Any

from lockcheck.store import messagepack
from lockcheck.store.columns import layout
from lockcheck.store.interning import Interner


def pack(value: object, kind: Any) -> bytes:
    """`kind` is the value's annotation. A term may hold only plain tuples and scalars."""
    return messagepack.encode(layout(kind).split([value]))


def unpack(data: bytes | None, kind: Any, interner: Interner | None = None) -> Any:
    """None if there is nothing, or nothing of that type."""
    if not data:
        return None
    try:
        (value,) = layout(kind).join(messagepack.decode(data), interner)
    except Exception:
        return None
    return value
