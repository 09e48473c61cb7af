"""The sorts of argument and of provider that a chain of calls is run for, from its end up to its start."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from lockcheck.ir.facts import Function
from lockcheck.ir.fixpoints import Fixpoint, or_else
from lockcheck.ir.graph import Call, Graph, Span
from lockcheck.ir.terms import ANY, Term
from lockcheck.link.call_graph import Edge
from lockcheck.link.providers import Providers
from lockcheck.link.sorts.bodies import Bodies
from lockcheck.link.sorts.body import Body
from lockcheck.link.sorts.capabilities import Capabilities, Folders
from lockcheck.link.sorts.origins import Origins
from lockcheck.link.sorts.wishes import NO_WISH, Ask, Ways, Wish, any_of, in_order


class Sorts(NamedTuple):
    """What a chain needs of its first function's arguments and provider."""

    wish: Wish = NO_WISH
    providers: Folders = frozenset()
    """Those whose code it runs through."""
    barred: Folders = frozenset()
    """Until there is such a one: those for which it is never run."""

    def covers(self, other: "Sorts") -> bool:
        return self.wish <= other.wish and self.providers <= other.providers and self.barred <= other.barred

    def shared_with(self, other: "Sorts") -> "Sorts":
        return Sorts(self.wish & other.wish, self.providers & other.providers, self.barred & other.barred)


class SortTracer:
    """None stands for a chain that is never run."""

    def __init__(self, providers: Providers, graphs: Callable[[Function], Graph | None]) -> None:
        self._bodies = Bodies(providers, graphs)
        self._origins = Origins(self._bodies)
        self._capabilities = Capabilities(self._origins)
        self._ask = Fixpoint[bool](or_else).ask
        self.before = cache(self._before)

    def at(self, function: Function, span: Span) -> Sorts | None:
        """For the call with which a chain ends."""
        return self._through(function, span, None, Sorts())

    def is_ever_given(self, function: Function, sorts: Sorts) -> bool:
        """Whether some caller, read or not, may run the chain's first function for these."""
        body = self._bodies.of.get(function)
        if body is None:
            return True
        barred = self._capabilities.barred_from(body)
        return barred.isdisjoint(sorts.providers) and self._origins.can_be_met(body, sorts.wish)

    def may_take(self, function: Function, span: Span, sorts: Sorts) -> bool:
        """Whether the chain's first function takes a lock there for the chain's provider."""
        body = self._bodies.of.get(function)
        barred = [self._capabilities.barred_at(point) for point, _ in body.calls.get(span, ())] if body else []
        return not barred or any(sorts.providers.isdisjoint(each) for each in barred)

    def follows_a_failure(self, function: Function, span: Span) -> bool:
        body = self._bodies.of.get(function)
        return body is not None and any(point.block in body.after_failures for point, _ in body.calls.get(span, ()))

    def _before(self, edge: Edge, sorts: Sorts) -> Sorts | None:
        left: Sorts | None = sorts
        for hop in reversed(edge.via or (edge,)):
            left = left and self._through(hop.caller, hop.site.span, hop, left)
        return left

    def _through(self, function: Function, span: Span, edge: Edge | None, sorts: Sorts) -> Sorts | None:
        body, wish, barred = self._bodies.of.get(function), NO_WISH, sorts.barred
        calls = body.calls.get(span, []) if body else []
        if body and (calls := [item for item in calls if edge is None or item[1].callee == edge.site.callee]):
            whole = any_of(self._origins.to_pass(at, self._passed(call, edge), sorts.wish) for at, call in calls)
            if whole is None:
                return None
            wish = frozenset(item for item in in_order(whole) if self._ask(self._may_fail, body, item))
            barred |= frozenset.intersection(*(self._capabilities.barred_at(point) for point, _ in calls))
        if (providers := self._capabilities.along(function, sorts.providers)) is None:
            return None
        if not providers:
            return Sorts(wish, providers, barred)
        return Sorts(wish, providers) if providers.isdisjoint(barred) else None

    def _passed(self, call: Call, edge: Edge | None) -> tuple[Term, ...]:
        if edge is None or not edge.arguments:
            return ()
        primitive = None if call.indirect else self._bodies.symbols.knowledge.calls.get(call.callee)
        places = primitive.passes if primitive else range(len(call.arguments))
        return tuple(call.arguments[at] if 0 <= at < len(call.arguments) else ANY for at in places)

    def _may_fail(self, body: Body, item: Ask | Ways) -> bool | None:
        """Whether any caller cannot meet it. Chains need not be kept apart by what all can."""
        for point, call in self._bodies.callers.get(body, ()):
            if (anyway := self._origins.to_reach(point)) is not None:
                wish = self._origins.to_pass(point, call.arguments, frozenset((item,)))
                if wish is None or any(self._ask(self._may_fail, point.body, it) for it in in_order(wish - anyway)):
                    return True
        return None
