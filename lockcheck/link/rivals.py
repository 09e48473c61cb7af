"""Finds changes that lack the protection which a rival access shows to be meant, from the linked facts alone."""

from collections.abc import Iterator
from typing import NamedTuple

from lockcheck.ir.facts import Access, Function, Hold
from lockcheck.ir.lock_classes import is_beside
from lockcheck.link.program import Program

_MOST_CALLERS = 200
"""A budget: the callers whose locks are looked at."""


class Locked(NamedTuple):
    """An access under a lock that its own function takes, in the same object or for the same file."""

    function: Function
    access: Access
    hold: Hold


def locked_accesses(program: Program) -> Iterator[list[Locked]]:
    """For each field or static variable that is changed under such a lock."""
    found: dict[str, list[Locked]] = {}
    for function in program.functions:
        for access in function.accesses if function.acquisitions and not function.variant else ():
            for hold in access.holding.may if not access.private and (access.write or access.walks) else ():
                if (
                    hold.lock.cls in access.holding.must
                    and is_beside(access.address, hold.lock)
                    and program.excludes(hold.lock.cls)
                ):
                    found.setdefault(access.field, []).append(Locked(function, access, hold))
    return (uses for uses in found.values() if any(use.access.write for use in uses))


def other_locks(program: Program, function: Function, access: Access) -> set[str]:
    """The classes that may keep other tasks away from an access: here, or in any caller that was read."""
    holds = list(access.holding.may)
    queue, seen = [function], {function}
    for current in queue:
        for edge in program.callers(current):
            holds += edge.site.holding.may
            if edge.caller not in seen and len(seen) < _MOST_CALLERS:
                seen.add(edge.caller)
                queue.append(edge.caller)
    classes = {hold.lock.family for hold in holds if program.kind(hold.lock).excludes and not hold.lock.shared}
    classes.update(demand.lock.family for current in queue for demand in current.demands)
    return classes.union(*(handler.holds for current in queue for handler in program.handlers.get(current, ())))


def unlocked_changes(program: Program, fields: set[str]) -> Iterator[tuple[Function, Access]]:
    """Of collections, in the very function that the platform runs as work, a timer, a thread or an interrupt."""
    for function, handlers in program.handlers.items():
        if any(handler.channel for handler in handlers) and not function.variant:
            for access in function.accesses:
                if access.write and access.collection and access.field in fields and not access.private:
                    if not _is_a_link(program, function, access):
                        yield function, access


def _is_a_link(program: Program, function: Function, access: Access) -> bool:
    """An element's link is guarded by whichever list it is on, and that may be one on the stack."""
    calls = program.knowledge.calls
    sites = (site for site in function.sites if site.callee in calls and calls[site.callee].unlinks is not None)
    return any(len(site.arguments) == 1 and site.arguments[0] == access.address for site in sites)
