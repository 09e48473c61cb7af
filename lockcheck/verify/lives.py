"""The needs of claims about a lock's life: that one thing happens after another, with nothing to mend it between."""

from collections.abc import Collection
from dataclasses import dataclass

from lockcheck.flow.matching import same_instance
from lockcheck.ir.facts import Function, Imbalance
from lockcheck.ir.graph import Graph, Span, Write
from lockcheck.ir.terms import ANY, CONST, FUNCTION, LOAD, Term, parts, place_name
from lockcheck.link.chains import Chain
from lockcheck.link.handlers import Handler
from lockcheck.link.lock_lives import DESTROY
from lockcheck.link.places import Place, Step
from lockcheck.link.program import Program
from lockcheck.verify.claims import Need, Verdict
from lockcheck.verify.control_flow import exits_past, is_on_every_path, leads_to, points
from lockcheck.verify.feasibility import feasibility
from lockcheck.verify.routes import Graphs, Route, Stop

_EVENT = "that the device can report the event which leads there this early"


@dataclass(frozen=True)
class After(Need):
    """One path makes the call at `first`, and then runs a chain, with none of `without` between the two."""

    first: Span
    chain: Chain
    without: Collection[Span] = ()
    address: Term = ANY
    """Of a lock that both mean. Nor may a pointer on the way to it be changed between them."""

    def check(self, program: Program, graphs: Graphs, screened: Verdict) -> Verdict:
        graph = graphs(self.chain.function)
        moves = _moves(graph, self.address) if graph else set()
        if self.first in moves:
            return Verdict("the same statement changes the pointer that led to the lock")
        without = frozenset((*self.without, *moves))
        if graph is not None and not leads_to(graph, self.first, [self.chain.span], without):
            return Verdict("no path leads from the one to the other while the lock is not set up")
        stops = tuple(Stop(link.function, link.span, link.edge) for link in self.chain.links())
        return feasibility(program, graphs, Route(stops, after=self.first, without=without))[0]


@dataclass(frozen=True)
class Later(Need):
    """One path makes the call at `first`, and then gets to `then`. The flow pass has found one, with fewer facts."""

    function: Function
    first: Span
    then: Span

    def check(self, program: Program, graphs: Graphs, screened: Verdict) -> Verdict:
        graph = graphs(self.function)
        if graph is None or not any(points(graph, self.first)):
            return screened  # A guard's unlock is no call of its own.
        route = Route((Stop(self.function, self.then),), after=self.first)
        return Verdict(feasibility(program, graphs, route)[0].refuted)


def _moves(graph: Graph, address: Term) -> set[Span]:
    pointers = {place_name(part[1]) or part[1] for part in parts(address) if part[0] == LOAD}
    writes = (step for block in graph.blocks for step in block.code if type(step) is Write) if pointers else ()
    return {write.span for write in writes if (place_name(write.address) or write.address) in pointers}


@dataclass(frozen=True)
class Always(Need):
    """Each callee on a chain goes on to its end, whatever else it does."""

    chain: Chain

    def screen(self, program: Program) -> Verdict:
        return Verdict(unknown=() if self.chain.is_unconditional else (self._fact(),))

    def check(self, program: Program, graphs: Graphs, screened: Verdict) -> Verdict:
        links = list(self.chain.links())[1:]
        is_sure = all((graph := graphs(link.function)) and is_on_every_path(graph, link.span) for link in links)
        return Verdict(unknown=() if is_sure else (self._fact(),))

    def _fact(self) -> str:
        return f"that this call gets as far as {self.chain.end.label}"


@dataclass(frozen=True)
class OnAnyInterrupt(Need):
    """A handler runs a chain for any interrupt on a shared line. Nothing shows that its own device asks this early."""

    handler: Handler
    chain: Chain

    def screen(self, program: Program) -> Verdict:
        # The hard handler decides whether the threaded one runs.
        starter, span = self.handler.at
        arguments = [argument for site in starter.sites if site.span == span for argument in site.arguments]
        is_second = self.handler.context == "process" and len({a for a in arguments if a[0] == FUNCTION}) > 1
        is_shared = any(_shares_the_line(program, part) for argument in arguments for part in parts(argument))
        return Verdict(unknown=(_EVENT,) if self.chain.cost or is_second or not is_shared else ())

    def check(self, program: Program, graphs: Graphs, screened: Verdict) -> Verdict:
        links = self.chain.links()
        is_sure = all((graph := graphs(link.function)) and is_on_every_path(graph, link.span, True) for link in links)
        return Verdict(unknown=() if is_sure else (_EVENT,))


def _shares_the_line(program: Program, term: Term) -> bool:
    flags, constants = program.knowledge.names.shares_line, program.knowledge.constants
    return term[0] == CONST and any(term[2] == flag or (term[1] or 0) & constants.get(flag, 0) for flag in flags)


@dataclass(frozen=True)
class Outlives(Need):
    """A lock that is left held is not destroyed on the way out. That would be the fault, and is claimed as such."""

    function: Function
    leak: Imbalance

    def check(self, program: Program, graphs: Graphs, screened: Verdict) -> Verdict:
        hold = self.leak.hold
        ends = [
            event.chain.span
            for event in program.lives.of(self.function, DESTROY)
            if same_instance(hold.lock, event.effect.lock) and event.holding.may_have(hold) and not hold.lock.loose
            if event.chain.is_unconditional
        ]
        if ends and not hold.borrowed:
            route = Route((Stop(self.function, self.leak.exit),), hold, after=hold.span, without=frozenset(ends))
            if feasibility(program, graphs, route)[0].refuted:
                return Verdict(f"`{hold.name}` is destroyed on every such path")
        return screened


@dataclass(frozen=True)
class GivesUp(Need):
    """After the call at `first`, some paths free the object, and another has a return of its own with an error."""

    function: Function
    first: Span
    frees: Collection[Span]
    inits: Collection[Span]

    def check(self, program: Program, graphs: Graphs, screened: Verdict) -> Verdict:
        function, graph, mends = self.function, graphs(self.function), frozenset((*self.frees, *self.inits))
        if graph is None or not leads_to(graph, self.first, self.frees):
            return Verdict("the object is not freed afterwards")
        shared = {block for free in self.frees for block in exits_past(graph, (), free)}
        for block in exits_past(graph, mends, self.first):
            if block not in shared and block.result and block.result[:2] != (CONST, 0):
                route = Route((Stop(function, block.span),), after=self.first, without=mends)
                if not (verdict := feasibility(program, graphs, route)[0]).refuted:
                    return verdict._replace(steps=(Step(Place(function, block.span), "fails, and keeps the object"),))
        return Verdict("no path fails between the two")
