"""Hands the calls of a stack to `verify`, as the waypoints of a route.

A report proves that its path ran. So what a search leaves open is settled, and only a refutation counts: it says that
the stack went through another of the calls, or that the source is not that of the kernel.
"""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise, product

from msgspec.structs import replace

from lockcheck.explain.causes.courses import Stage
from lockcheck.explain.causes.legs import Hop, Leg
from lockcheck.ir.facts import Hold
from lockcheck.ir.graph import Span
from lockcheck.ir.terms import truth_of, with_arguments
from lockcheck.link.program import Program
from lockcheck.verify.feasibility import feasibility
from lockcheck.verify.routes import Graphs, Route, Stop

_MOST_COMBINED = 64
"""A budget: the choices among a stack's calls whose arguments are looked at."""


class Waypoints:
    """Each method says why no run takes the hops, and nothing if one can."""

    def __init__(self, program: Program, graphs: Graphs) -> None:
        self._program, self._graphs = program, graphs

    def refutation(self, route: Route) -> str:
        return feasibility(self._program, self._graphs, route)[0].refuted

    def clash(self, hops: Leg) -> str:
        return next(filter(None, (self.refutation(_route(stretch)) for stretch in _stretches(hops))), "")

    def clash_after(self, hops: Leg, call: Span, without: frozenset[Span]) -> str:
        """The first function makes a call before the first hop, and none of some others in between."""
        return self.refutation(_route(_stretches(hops)[0])._replace(after=call, without=without - {hops[0].span}))

    def clash_under(self, hops: Leg, hold: Hold, releases: frozenset[Span]) -> str:
        """`releases` are the first function's calls that let go of the lock, though no summary says so."""
        first, *others = _stretches(hops)
        if releaser := next((hop for stretch in others for hop in stretch if _has_let_go(hop, hold)), None):
            return f"`{releaser.function.name}` releases `{hold.name}` first"
        if releases and not hold.borrowed and self.clash_after(hops, hold.span, releases - {hold.span}):
            return f"a callee of `{hops[0].function.name}` releases `{hold.name}` first"
        return self.refutation(_route(first)._replace(hold=hold))


def _stretches(hops: Leg) -> list[Leg]:
    """The parts between which the stack passes through unread code."""
    cuts = [at for at, (hop, then) in enumerate(pairwise(hops), 1) if not leads_to(hop, then)]
    return [hops[start:end] for start, end in pairwise((0, *cuts, len(hops))) if end]


def _route(hops: Leg) -> Route:
    calls = [(hop, hop.edge and replace(hop.edge, callee=then.function)) for hop, then in pairwise(hops)]
    return Route(tuple(Stop(hop.function, hop.span, edge) for hop, edge in (*calls, (hops[-1], None))))


def choices(stages: Sequence[Stage]) -> Iterator[Leg]:
    """One leg of each stage, where the constant arguments on the way allow them."""
    for legs in islice(product(*(stage.legs for stage in stages if stage.legs)), _MOST_COMBINED):
        if can_be_enabled(hops := tuple(hop for leg in legs for hop in leg)):
            yield hops


def can_be_enabled(hops: Leg) -> bool:
    tests = list(hops[-1].guards) if hops else []
    for then, hop in pairwise(reversed(hops)):
        arguments = hop.edge.arguments if hop.edge and leads_to(hop, then) else ()
        tests = [(with_arguments(test, arguments), wanted) for test, wanted in tests]
        if any(truth_of(test) is (not wanted) for test, wanted in tests):
            return False
        tests += hop.guards
    return True


def leads_to(hop: Hop, then: Hop) -> bool:
    return hop.edge is not None and hop.edge.callee.name == then.function.name


def _has_let_go(hop: Hop, hold: Hold) -> bool:
    return hold.lock.family in hop.holding.dropped and hold.lock.family not in hop.holding.must
