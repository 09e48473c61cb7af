"""Infers which lock a helper expects of its callers, from how its calls are locked."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from lockcheck.ir.facts import Access, Function
from lockcheck.ir.lock_classes import owner_of
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import ANY
from lockcheck.link.call_graph import Edge
from lockcheck.link.guards import does_harm
from lockcheck.link.program import Program
from lockcheck.link.unlocked_paths import may_hold


class Expected(NamedTuple):
    lock: Lock
    locked: list[Edge]
    unlocked: list[Edge]
    user: Function
    """The helper, or a callee of it."""
    access: Access
    """By which that changes or walks a part of the lock's own struct."""


def expected_locks(program: Program, least: int) -> Iterator[Expected]:
    """Those that at least so many calls hold, and some call does not."""
    for helper, edges in program.calls.callers.items():
        if len(edges) > least and not helper.variant:
            calls = [
                e for e in edges if not (e.choices or e.caller.variant or e.site.callee in program.knowledge.calls)
            ]
            counts = Counter(cls for edge in calls for cls in program.entry.at(edge))
            for cls in sorted(cls for cls, count in counts.items() if least <= count < len(calls)):
                if program.excludes(cls) and (use := _use(program, helper, cls)):
                    lock = Lock(ANY, cls, "")
                    locked = [edge for edge in calls if cls in program.entry.at(edge)]
                    others = (edge for edge in calls if cls not in program.entry.at(edge) and not edge.site.fresh)
                    yield Expected(lock, locked, [e for e in others if not may_hold(e.site.holding, lock)], *use)


def _use(program: Program, helper: Function, cls: str) -> tuple[Function, Access] | None:
    """None too if it does its own locking, or demands the lock. That says more than its callers' habit does."""
    functions = [helper, *program.calls.direct_callees(helper)]
    locks = any(function.acquisitions or function.imbalances for function in functions)
    if locks or any(demand.lock.cls == cls for demand in helper.demands):
        return None
    uses = ((function, access) for function in functions for access in function.accesses if not access.private)
    own = [(f, a) for f, a in uses if (a.write or a.walks) and owner_of(a.field) == owner_of(cls)]
    return max(own, key=lambda use: does_harm(use[1]), default=None)
