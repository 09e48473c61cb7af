"""The need that two objects of one class are locked in a given order, whichever of them ranks first."""

from collections.abc import Iterator
from dataclasses import dataclass

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.graph import Block, Call, Graph, Snapshot, Span
from lockcheck.ir.terms import APPLY, FIELD, INDEX, LOAD, OP, OPAQUE, OUTER, VALUE, Term, mentions, parts, replace
from lockcheck.link.chains import describe
from lockcheck.link.instance_order import InstanceOrder, Nesting
from lockcheck.link.places import Place, Step
from lockcheck.link.program import Program
from lockcheck.verify.claims import Need, Verdict, combined
from lockcheck.verify.cycles import order_need
from lockcheck.verify.feasibility import feasibility
from lockcheck.verify.routes import Graphs, Route, Stop

_ONE: Term = (OPAQUE, "one")
_OTHER: Term = (OPAQUE, "other")


@dataclass(frozen=True)
class Nests(Need):
    order: InstanceOrder
    nesting: Nesting
    prefix: str

    def screen(self, program: Program) -> Verdict:
        own = self._own().screen(program)
        return own._replace(steps=self._steps(own))

    def check(self, program: Program, graphs: Graphs, screened: Verdict) -> Verdict:
        dependency, calls = self.nesting.dependency, self.nesting.calls()
        own = self._own().check(program, graphs, self._own().screen(program))
        stops = [Stop(edge.caller, edge.site.span, edge) for edge in calls]
        stops += [Stop(link.function, link.span, link.edge) for link in dependency.chain.links()]
        passed = feasibility(program, graphs, Route(tuple(stops), dependency.outer, home=len(calls)))[0]
        chosen = [
            f"that `{level.function.name}`, which picks an order, picks both for one pair of objects"
            for level in self.nesting.levels()
            if (graph := graphs(level.function)) is None or self._is_chosen(graph, level)
        ]
        return combined([own._replace(steps=self._steps(own)), passed, Verdict(unknown=tuple(chosen))])

    def _own(self) -> Need:
        return order_need(self.nesting.dependency, "`{}` is taken")

    def _steps(self, own: Verdict) -> tuple[Step, ...]:
        calls = [Step(Place(edge.caller, edge.site.span), describe(edge)) for edge in self.nesting.calls()]
        steps = (*calls, *own.steps)
        return (Step(steps[0].at, self.prefix + steps[0].message), *steps[1:])

    def _is_chosen(self, graph: Graph, level: Nesting) -> bool:
        """By a test that ranks the two objects. Where nothing says which objects they are, any test may."""
        these = _leading_to(graph, self.order.spans(level.function, level.outer, level.inner))
        opposite = _leading_to(graph, self.order.spans(level.function, level.inner, level.outer))
        for block, test in _tests(graph):
            others = [arm for arm in block.successors if arm not in these]
            if len(others) == 1 and (_ranks(test, level) or (others[0] in opposite and not self.nesting.fixed)):
                return True
        return False


@dataclass(frozen=True)
class Interchangeable(Need):
    """The code asks whether two members point to one object, so an object can play either part."""

    nesting: Nesting

    def check(self, program: Program, graphs: Graphs, screened: Verdict) -> Verdict:
        graph, roles = graphs(self.nesting.function), self.nesting.roles
        for _, test in _tests(graph) if graph and roles else ():
            for part in parts(test):
                if part[:2] == (OP, "==") and {_pointer(side) for side in part[2:]} == set(roles or ()):
                    return Verdict()
        return Verdict("nothing shows that one object can play both parts")


def _pointer(term: Term) -> Term:
    """Without the steps from a struct to one that it embeds, or that embeds it."""
    while term[0] in (FIELD, OUTER):
        term = term[1]
    return term


def _leading_to(graph: Graph, spans: set[Span]) -> set[Block]:
    """Within one turn of a loop."""
    goals = (b for b in graph.blocks if any(type(call) is Call and call.span in spans for call in b.code))
    return reachable(goals, lambda block: (b for b in graph.predecessors.get(block, ()) if b.index < block.index))


def _tests(graph: Graph) -> Iterator[tuple[Block, Term]]:
    """Each with what its variables were worked out from."""
    sources: dict[Term, Term] = {}
    for block in graph.blocks:
        for step in block.code:
            if type(step) is Snapshot:
                sources[step.value] = replace(step.source, sources)
            elif type(step) is Call and step.result[0] == VALUE and step.used:
                sources[step.result] = replace((APPLY, step.callee, *step.arguments), sources)
        if block.test is not None:
            yield block, replace(block.test, sources)


def _ranks(test: Term, level: Nesting) -> bool:
    """Whether it asks about both objects, and would change if they changed places."""
    one, other = level.outer, level.inner
    while one[0] == other[0] and one[0] in (FIELD, OUTER, LOAD, INDEX) and one[2:] == other[2:]:
        one, other = one[1], other[1]
    pairs = [(one, other), *([(one[2], other[2])] if one[0] == other[0] == INDEX else ())]
    for one, other in pairs:
        marked = replace(test, {one: _ONE, other: _OTHER})
        if mentions(marked, _ONE) and mentions(marked, _OTHER) and marked != replace(test, {one: _OTHER, other: _ONE}):
            return True
    return False
