"""Infers which lock guards each field, from how its accesses are locked and from comments."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from lockcheck.ir.facts import Access, Function
from lockcheck.ir.lock_classes import owner_of
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import ANY, FIELD, GLOBAL, object_of, surely_distinct
from lockcheck.link.program import Program

Use = tuple[Function, Access]


class Guarded(NamedTuple):
    field: str
    cls: str
    documented: bool
    locked: list[Use]
    unlocked: list[Use]
    """Without those in objects that nobody else has, and in helpers that some caller locks for."""


def guarded_fields(program: Program) -> Iterator[Guarded]:
    documented = {field: cls for unit in program.symbols.units.values() for field, cls in unit.documented_guards}
    votes: dict[str, Counter[str]] = {}
    for function in program.functions:
        inherited = program.entry.must(function)
        for access in function.accesses if not function.variant else ():
            if access.write and (inherited or access.holding.must):
                for cls in sorted(access.holding.must | inherited):
                    if owner_of(cls) == owner_of(access.field) and cls != access.field:
                        votes.setdefault(access.field, Counter())[cls] += 1
    guards = {field: max(counts, key=counts.__getitem__) for field, counts in votes.items()}
    guards |= {field: cls for field, cls in documented.items() if cls in votes.get(field, ())}
    uses: dict[str, list[Use]] = {field: [] for field, cls in guards.items() if program.excludes(cls)}
    for function in program.functions:
        for access in function.accesses if not function.variant else ():
            if access.field in uses and not access.private:
                uses[access.field].append((function, access))
    for field, found in uses.items():
        cls = guards[field]
        guarded = Guarded(field, cls, documented.get(field) == cls, [], [])
        for use in found:
            verdict = _is_locked(program, *use, cls)
            if verdict is not None:
                (guarded.locked if verdict else guarded.unlocked).append(use)
        if guarded.unlocked:
            yield guarded


def guard_of(access: Access, cls: str) -> Lock:
    """The instance of `cls` that an access needs."""
    if "." not in cls:
        return Lock((GLOBAL, cls), cls, "")
    inner = access.address
    while inner[0] == FIELD and owner_of(inner[2]) != owner_of(cls):
        inner = inner[1]
    return Lock((FIELD, inner[1], cls) if inner[0] == FIELD else ANY, cls, "")


def _is_locked(program: Program, function: Function, access: Access, cls: str) -> bool | None:
    """None where it cannot be told."""
    target = object_of(access.address)
    same_class = [hold for hold in access.holding.may if hold.lock.cls == cls]
    if same_class:
        return "." not in cls or not all(surely_distinct(object_of(h.lock.address), target) for h in same_class)
    if cls in program.entry.must(function) and cls not in access.holding.dropped:
        return True
    if any(not hold.lock.cls or program.kind(hold.lock).defers_frees for hold in access.holding.may):
        return None
    if program.is_private(function, access.address) or any(
        cls in program.entry.at(e) for e in program.callers(function)
    ):
        return None
    return False


def does_harm(access: Access) -> bool:
    """Whether a race can lose its update, break a collection, or take an object from under its user.

    A lone store of a number is mostly a flag, or a reset of what nobody is using.
    """
    return access.updates or access.walks or access.collection or access.retargets or access.clears
