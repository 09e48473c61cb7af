"""The locks that a chain of calls surely takes on its way. Under one of those it would never get to its end."""

from collections.abc import Callable, Iterable
from functools import cache

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function, Hold, Holding
from lockcheck.ir.graph import Span
from lockcheck.ir.lock_classes import is_private_name
from lockcheck.ir.terms import GLOBAL
from lockcheck.link.call_graph import Edge
from lockcheck.link.program import Program


def is_retaken(hold: Hold, classes: frozenset[str]) -> bool:
    return hold.lock.cls in classes and not (hold.lock.subclass or hold.lock.loose)


class Retakings:
    def __init__(
        self,
        program: Program,
        locked: Iterable[tuple[Edge, Holding]],
        calls: Callable[[Function], Iterable[Edge]],
        precedes: Callable[[Function, Span, Span], bool],
    ) -> None:
        self.program, self._precedes = program, precedes
        callees: dict[str, list[Function]] = {}
        for edge, holding in locked:
            for hold in holding.may:
                callees.setdefault(hold.lock.cls, []).append(edge.callee)
        self._under = cache(lambda cls: reachable(callees.get(cls, ()), lambda f: (edge.callee for edge in calls(f))))
        self.before = cache(self._before)

    def _before(self, function: Function, span: Span) -> frozenset[str]:
        """Their classes, before one call. Those that no caller holds need not keep chains apart."""
        waits = (a.hold for a in function.acquisitions if a.waits and not a.holding.dropped and self._excludes(a.hold))
        own = (hold for hold in waits if function in self._under(hold.lock.cls))
        return frozenset(hold.lock.cls for hold in own if self._precedes(function, hold.span, span))

    def _excludes(self, hold: Hold) -> bool:
        """Whether it cannot be taken under another of its class. Lockdep may split one that modules share."""
        lock, program = hold.lock, self.program
        if lock.shared or lock.subclass or hold.through or program.is_recursive(lock) or program.kind(lock).nests:
            return False
        is_split = program.is_split(lock) or program.has_a_class_for_each_instance(lock.cls)
        is_one = lock.address[0] == GLOBAL or (is_private_name(lock.cls) and not is_split)
        return is_one and program.kind(lock).owned
