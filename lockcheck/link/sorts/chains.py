"""The sorts of argument and of provider that a chain of calls is run for, from its end up to its start."""

from collections.abc import Callable
from functools import cache, reduce
from typing import NamedTuple

from lockcheck.ir.facts import Function
from lockcheck.ir.fixpoints import Fixpoint, or_else
from lockcheck.ir.graph import Call, Graph, Span
from lockcheck.ir.terms import ANY, PARAM
from lockcheck.link.call_graph import Edge
from lockcheck.link.effects import Effects
from lockcheck.link.providers import Providers
from lockcheck.link.sorts.bodies import Bodies
from lockcheck.link.sorts.body import Body, Point, folder_of
from lockcheck.link.sorts.capabilities import Capabilities
from lockcheck.link.sorts.descriptions import Folders
from lockcheck.link.sorts.last_puts import Released, released_by
from lockcheck.link.sorts.members import Members
from lockcheck.link.sorts.wishes import (
    NEW_OBJECT,
    NO_WISH,
    NOT_ZERO,
    Ask,
    Question,
    Ways,
    Wish,
    all_of,
    any_of,
    both,
    in_order,
)


class Sorts(NamedTuple):
    """What a chain needs of its first function's arguments and provider."""

    wish: Wish = NO_WISH
    barred: Folders = frozenset()
    """The providers that it is never run for."""
    released: Released = frozenset()

    def covers(self, other: "Sorts") -> bool:
        return self.wish <= other.wish and self.barred <= other.barred and self.released <= other.released

    def shared_with(self, other: "Sorts") -> "Sorts":
        return Sorts(self.wish & other.wish, self.barred & other.barred, self.released & other.released)


class SortTracer:
    """None stands for a chain that is never run."""

    def __init__(self, providers: Providers, effects: Effects, graphs: Callable[[Function], Graph | None]) -> None:
        self._bodies = Bodies(providers, graphs)
        self._members = Members(self._bodies)
        self._capabilities = Capabilities(self._members)
        self._effects = effects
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
        barred = sorts.barred | self._capabilities.barred_from(body)
        return not self._capabilities.leaves_nobody(barred) and self._members.can_be_met(body, sorts.wish)

    def is_sometimes_barred(self, function: Function, sorts: Sorts) -> bool:
        """Whether one of the callers never runs it for the chain's provider."""
        barred = self._capabilities.barred_by_some(body) if (body := self._bodies.of.get(function)) else ()
        return any(self._capabilities.leaves_nobody(sorts.barred | each) for each in barred)

    def may_take(self, function: Function, span: Span, sorts: Sorts) -> bool:
        """Whether the chain's first function takes a lock there for the chain's provider."""
        body = self._bodies.of.get(function)
        points = [point for point, _ in body.calls.get(span, ())] if body else []
        return not points or any(self._may_reach(point, sorts) for point in points)

    def _may_reach(self, point: Point, sorts: Sorts) -> bool:
        if self._capabilities.leaves_nobody(sorts.barred | self._capabilities.barred_at(point)):
            return False
        return self._members.can_be_met(point.body, both(self._members.to_reach(point), sorts.wish))

    def precedes(self, function: Function, first: Span, second: Span) -> bool:
        """Whether every path to one call has made another."""
        calls = body.calls if (body := self._bodies.of.get(function)) else {}
        pairs = [(one, other) for one, _ in calls.get(first, ()) for other, _ in calls.get(second, ())]
        return bool(pairs) and all(one.precedes(other) for one, other in pairs)

    def follows_a_failure(self, function: Function, span: Span) -> bool:
        body = self._bodies.of.get(function)
        return body is not None and any(point.block in body.after_failures for point, _ in body.calls.get(span, ()))

    def _before(self, edge: Edge, sorts: Sorts) -> Sorts | None:
        left: Sorts | None = sorts
        for hop in reversed(edge.via or (edge,)):
            left = left and self._through(hop.caller, hop.site.span, hop, left)
        return left

    def _through(self, function: Function, span: Span, edge: Edge | None, sorts: Sorts) -> Sorts | None:
        body = self._bodies.of.get(function)
        calls = (
            [item for item in body.calls.get(span, ()) if not edge or item[1].callee == edge.site.callee]
            if body
            else []
        )
        barred = sorts.barred | self._capabilities.barred_in(folder_of(function))
        ways = [way for at, call in calls if (way := self._to_call(at, call, edge, sorts))] if calls else [Sorts()]
        found = reduce(Sorts.shared_with, ways) if ways else None
        if found is None or self._capabilities.leaves_nobody(barred | found.barred):
            return None
        return found._replace(barred=barred | found.barred)

    def _to_call(self, point: Point, call: Call, edge: Edge | None, sorts: Sorts) -> Sorts | None:
        body, callee = point.body, edge and self._bodies.of.get(edge.callee)
        primitive = self._bodies.primitive(call)
        places = () if not (edge and edge.arguments) else primitive.passes if primitive else range(len(call.arguments))
        arguments = [call.arguments[at] if 0 <= at < len(call.arguments) else ANY for at in places]
        if callee and call.indirect:
            whole = self._members.to_run(point, call, callee, sorts.wish)
        else:
            whole = self._members.to_pass(point, call, arguments, sorts.wish)
        if whole is None or (whole := all_of(self._by_homes(body, item) for item in in_order(whole))) is None:
            return None
        if (
            released := released_by(self._effects, edge, point, arguments, sorts.released) if edge else sorts.released
        ) is None:
            return None
        wish = frozenset(item for item in in_order(whole) if self._ask(self._may_fail, body, item))
        return Sorts(wish, self._capabilities.barred_at(point), released)

    def _by_homes(self, body: Body, item: Ask | Ways) -> Wish | None:
        """Tests of different members then meet, and many come to the same."""
        if isinstance(item, Ways):
            return any_of(all_of(self._by_homes(body, ask) for ask in in_order(way)) for way in in_order(item.ways))
        if not item.question.is_of_an_object:
            return frozenset((item,))
        given = -1 if item.parameter == NEW_OBJECT else self._members.homes.of(body, (PARAM, item.parameter))
        homes = self._members.wanted(item.question) & given
        if homes & ~self._members.surely(item.question) or self._members.may_be_undone(item.question):
            return frozenset((item,))
        if homes == given:
            return NO_WISH
        return frozenset((Ask(item.parameter, Question(NOT_ZERO, homes=homes)),)) if homes else None

    def _may_fail(self, body: Body, item: Ask | Ways) -> bool | None:
        """Whether any caller cannot meet it. Chains need not be kept apart by what all can."""
        if isinstance(item, Ask) and item.question.homes:
            return True
        for point, call in self._bodies.callers.get(body, ()):
            if (anyway := self._members.to_reach(point)) is not None:
                wish = self._members.to_pass(point, call, call.arguments, frozenset((item,)))
                if wish is None or any(self._ask(self._may_fail, point.body, it) for it in in_order(wish - anyway)):
                    return True
        return None
