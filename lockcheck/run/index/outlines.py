"""Tells an edit that concerns a function's callers from one that stays inside it."""

from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, replace

from lockcheck.ir.facts import Function, Holding, Site
from lockcheck.ir.graph import span_range
from lockcheck.ir.terms import PHI, VALUE
from lockcheck.packs.schema import Knowledge

_BALANCE = {"summary", "imbalances", "unsettled", "withheld", "undoes", "enclosed", "returns_locked", "only_locks"}
"""The worklist carries these to the callers, whose own facts then differ."""
_LOCAL = {"end", "faults", "sections", "stale_uses", "stale_checks"}
_OUTWARD = [name for name in Function.__struct_fields__ if name not in _BALANCE | _LOCAL]


def stays_inside(old: tuple[Function, ...], new: tuple[Function, ...], knowledge: Knowledge) -> bool:
    """Whether it does the same things in the same order, each under all the locks that it was.

    Its callers then get no new effect from it, and it needs nothing new of them.
    """
    return len(old) == len(new) and all(
        _Outlines(_without_unlocks(one, knowledge), _without_unlocks(other, knowledge)).are_alike()
        for one, other in zip(old, new, strict=True)
    )


def _without_unlocks(function: Function, knowledge: Knowledge) -> Function:
    """What they do shows in the locks that are held elsewhere. But a semaphore's may be a signal."""

    def is_an_unlock(site: Site) -> bool:
        call = knowledge.calls.get(site.callee)
        return bool(call and call.release and not knowledge.kinds[call.release].counts)

    return replace(function, sites=tuple(site for site in function.sites if not is_an_unlock(site)))


def _turns(function: Function) -> list[int]:
    spans = [site.span for site in function.sites] + [access.span for access in function.accesses]
    return sorted(range(len(spans)), key=spans.__getitem__)


def _is_a_place_in(function: Function, number: int) -> bool:
    return span_range(function.span)[0] <= span_range(number)[0] < function.end


class _Outlines:
    def __init__(self, old: Function, new: Function) -> None:
        self._old, self._new = old, new

    def are_alike(self) -> bool:
        pairs = ((getattr(self._old, name), getattr(self._new, name)) for name in _OUTWARD)
        return all(self._is_kept(*pair) for pair in pairs) and _turns(self._old) == _turns(self._new)

    def _is_kept(self, old: Any, new: Any) -> bool:
        """Positions and the numbers of values may differ."""
        if old == new:
            return True
        if isinstance(old, Holding) and isinstance(new, Holding):
            may = ({hold.lock[1:] for hold in side.may} for side in (old, new))
            return old.dropped == new.dropped and old.must <= new.must and set.issubset(*may)
        if isinstance(old, Struct) and isinstance(new, Struct):
            old, new = astuple(old), astuple(new)
        if isinstance(old, tuple) and isinstance(new, tuple):
            is_a_value = old[:1] == new[:1] and old[0] in (VALUE, PHI)
            return is_a_value or (len(old) == len(new) and all(map(self._is_kept, old, new)))
        return type(old) is type(new) is int and _is_a_place_in(self._old, old) and _is_a_place_in(self._new, new)
