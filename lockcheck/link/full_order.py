"""Every order of two lock classes, however much its chain rests on.

No rule asks for these, as such a chain could not be shown. `graph` does, since a running kernel takes them too.
"""

import heapq
from collections.abc import Callable, Container, Iterator
from functools import cache
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function, Hold, Holding
from lockcheck.ir.graph import Graph
from lockcheck.ir.terms import ANY
from lockcheck.link.call_graph import Edge
from lockcheck.link.chains import Chain
from lockcheck.link.expectations import Expectations, Expected
from lockcheck.link.handed_holds import helpers_holding
from lockcheck.link.lock_order import Dependency
from lockcheck.link.primitive_effects import ACQUIRE, Effect
from lockcheck.link.program import Encounter, Program
from lockcheck.link.providers import Choice, Providers
from lockcheck.link.retakings import Retakings, is_retaken
from lockcheck.link.sorts.chains import Sorts, SortTracer
from lockcheck.link.vague_holds import VagueHolds

MOST_CHAINS = 2_000_000
"""A budget: the cheapest chains that are worked out, in all."""
_MOST_WAYS = 100
"""A budget: the chains, for different sorts of object, that a function keeps apart for one acquisition."""
_COST_OF_A_STATE = 3
_COST_OF_A_DOUBT = 20
_COST_OF_A_FAILURE = 4
"""As much as two choices of a pointer's target."""


class _Needs(NamedTuple):
    """What a chain needs of its first function's callers, and of the objects that they give it."""

    choices: frozenset[Choice]
    expected: Expected
    sleeps: bool
    """It waits for a sleeping lock on the way, so its caller must not be atomic."""
    sorts: Sorts
    retaken: frozenset[str] = frozenset()
    """The classes that it surely waits for on the way, and that a caller may hold."""

    def covers(self, other: "_Needs") -> bool:
        is_less = self.choices <= other.choices and self.expected <= other.expected and self.sleeps <= other.sleeps
        return is_less and self.retaken <= other.retaken and self.sorts.covers(other.sorts)

    def shared_with(self, other: "_Needs") -> "_Needs":
        sleeps, sorts = self.sleeps and other.sleeps, self.sorts.shared_with(other.sorts)
        return _Needs(
            self.choices & other.choices, self.expected & other.expected, sleeps, sorts, self.retaken & other.retaken
        )


class FullOrder:
    def __init__(self, program: Program, graphs: Callable[[Function], Graph | None]) -> None:
        self.program = program
        self.effects = program.effects
        self.cut_short: set[Function] = set()
        """The functions whose callers were not told of all their acquisitions."""
        self._providers = Providers(program.calls)
        self._expectations = Expectations(program.symbols)
        self._tracer = SortTracer(self._providers, self.effects, graphs)
        self._vague = VagueHolds(program.calls)
        self._before = cache(self._needed_before)
        self._edges: dict[Function, list[Edge]] = {}
        self._of: dict[Function, dict[Effect, list[tuple[_Needs, Chain]]]] = {}
        self._locked = [(edge, holding) for f in program.functions for edge, holding in self._under_locks(f)]
        self._inside = [
            (function, cls)
            for slot, upcall in program.knowledge.upcalls.items()
            for function in program.pointers.of(slot)
            for cls in upcall.inside
        ]
        self._inside += [(f, cls) for f, found in program.handlers.items() for h in found for cls in h.holds]
        starts = [edge.callee for edge, _ in self._locked] + [function for function, _ in self._inside]
        wanted = reachable(starts, lambda function: (edge.callee for edge in self._calls(function)))
        self._retakings = Retakings(program, self._locked, self._calls, self._tracer.precedes)
        self._spread([function for function in program.functions if function in wanted])

    def dependencies(self) -> Iterator[Dependency]:
        yield from self.program.dependencies(self._encounters())
        # The budget must not cost an edge that the rules see.
        for witnesses in self.program.order.witnesses.values() if self.cut_short else ():
            yield witnesses[0]

    def _calls(self, function: Function) -> list[Edge]:
        """A call through a parameter is drawn from where the function is handed over."""
        if function not in self._edges:
            graph = self.program.calls
            edges = (e for s in function.sites for e in (*graph.edges(function, s), *graph.upcalls(function, s)))
            self._edges[function] = [edge for edge in edges if not edge.is_through_parameter]
        return self._edges[function]

    def _under_locks(self, function: Function) -> Iterator[tuple[Edge, Holding]]:
        graph = self.program.calls
        for site in function.sites:
            holding = self._vague.added(function, site.span, site.holding)
            for edge in (*graph.edges(function, site), *graph.upcalls(function, site)):
                theirs = helpers_holding(edge, self.program.knowledge).may if edge.via else ()
                if holding.may or theirs:
                    yield edge, holding._replace(may=(*holding.may, *theirs))

    def _own(self, function: Function) -> Iterator[tuple[Holding, Effect, Chain]]:
        return (event for event in self.effects.primitives.of(function) if event[1].what == ACQUIRE)

    def _spread(self, functions: list[Function]) -> None:
        """Cheapest first, so that each acquisition keeps its most convincing chains."""
        callers: dict[Function, list[Edge]] = {}
        queue: list[tuple[int, int, int, Effect, _Needs, Chain]] = []
        serial = count()

        def offer(effect: Effect, holding: Holding, needs: _Needs, chain: Chain) -> None:
            effect = self._by_class(effect, holding)
            if self._is_new(chain.function, effect, needs):
                heapq.heappush(queue, (chain.cost, chain.length, next(serial), effect, needs, chain))

        for function in functions:
            for edge in self._calls(function):
                callers.setdefault(edge.callee, []).append(edge)
            for holding, effect, chain in self._own(function):
                expected = self._expectations.of_tests(function, chain.premises)
                sleeps = self.program.kind(effect.lock).sleeps or self._has_slept(function, holding)
                if sorts := self._tracer.at(function, chain.span):
                    offer(
                        effect,
                        holding,
                        _Needs(frozenset(), expected, sleeps, sorts, self._retakings.before(function, chain.span)),
                        chain,
                    )
        while queue:
            *_, effect, needs, chain = heapq.heappop(queue)
            if self._is_new(chain.function, effect, needs):
                ways = self._of.setdefault(chain.function, {}).setdefault(effect, [])
                if len(ways) >= _MOST_WAYS:
                    needs = needs.shared_with(ways[-1][0])
                ways.append((needs, chain))
                if next(serial) > MOST_CHAINS:
                    self.cut_short.add(chain.function)
                    continue
                for edge in callers.get(chain.function, ()):
                    mine = self._needed(edge, effect, needs)
                    if mine and (lifted := self._lift(edge, effect, chain)):
                        offer(lifted[0], edge.site.holding, mine, lifted[1])

    def _lift(self, edge: Edge, effect: Effect, chain: Chain) -> tuple[Effect, Chain] | None:
        """Code that undoes a failed step mostly has half-made objects, which give its callees little to do."""
        lifted = self.effects.lift(edge, effect, chain)
        cost = sum(_COST_OF_A_STATE if premise.value else 1 for premise in edge.site.premises)
        cost += _COST_OF_A_FAILURE * self._tracer.follows_a_failure(edge.caller, edge.site.span)
        return (lifted[0], replace(lifted[1], cost=lifted[1].cost + cost)) if lifted and cost else lifted

    def _by_class(self, effect: Effect, holding: Holding) -> Effect:
        """As seen from its function's entry. Which instance is taken does not matter, once the class is known."""
        lock = effect.lock
        address = ANY if self.effects.is_settled(lock.cls) else lock.address
        return self.effects.from_entry(effect, address, lock.cls, effect.guards, holding)

    def _is_new(self, function: Function, effect: Effect, needs: _Needs) -> bool:
        ways = self._of.get(function, {}).get(effect, ())
        return not any(known.covers(needs) for known, _ in ways)

    def _needed(self, edge: Edge, effect: Effect, needs: _Needs) -> _Needs | None:
        """What the caller needs in turn. None if it cannot run the chain."""
        return None if self._is_ruled_out(edge.site.holding, effect, needs) else self._before(edge, needs)

    def _needed_before(self, edge: Edge, needs: _Needs) -> _Needs | None:
        """None if the caller's objects are of another sort, or those of other providers."""
        if any(is_retaken(hold, needs.retaken) for hold in _sure(edge.site.holding)):
            return None
        choices, providers = needs.choices, self._providers
        if edge.slot and (choice := providers.choice(edge.slot, edge.callee)) and choice not in choices:
            choices |= {choice}
        if not all(providers.allows(edge.caller, choice) for choice in choices):
            return None
        if (expected := self._expectations.before(edge, needs.expected)) is None:
            return None
        if (sorts := self._tracer.before(edge, needs.sorts)) is None:
            return None
        retaken = (needs.retaken - edge.site.holding.dropped) | self._retakings.before(edge.caller, edge.site.span)
        return _Needs(
            choices, expected, needs.sleeps or self._has_slept(edge.caller, edge.site.holding), sorts, retaken
        )

    def _held_for(self, edge: Edge, holds: tuple[Hold, ...], effect: Effect, needs: _Needs) -> list[Hold]:
        """Those of a call's locks under which it can run such a chain."""
        mine = self._needed(edge, effect, needs)
        if mine is None or not self._tracer.is_ever_given(edge.caller, mine.sorts):
            return []
        return [
            hold
            for hold in holds
            if not is_retaken(hold, needs.retaken) and self._tracer.may_take(edge.caller, hold.span, mine.sorts)
        ]

    def _has_slept(self, function: Function, holding: Holding) -> bool:
        """Whether it has surely waited for a sleeping lock by then."""
        sleeping = [hold.span for hold in _sure(holding) if self.program.kind(hold.lock).sleeps]
        return bool(sleeping) and {a.hold.span for a in function.acquisitions if a.waits}.issuperset(sleeping)

    def _is_ruled_out(self, holding: Holding, effect: Effect, needs: _Needs) -> bool:
        """Code that sleeps is not run under a spinlock. Where it is, that is another rule's matter."""
        kept = (hold for hold in _sure(holding) if hold.lock.family not in effect.dropped)
        return needs.sleeps and "?" not in effect.dropped and any(self.program.kind(h.lock).atomic for h in kept)

    def _encounters(self) -> Iterator[Encounter]:
        for function in self.program.functions:
            for holding, effect, chain in self._own(function):
                yield from self._encounter(self._vague.added(function, chain.span, holding), effect, chain)
        for edge, holding in self._locked:
            for effect, ways in self._of.get(edge.callee, {}).items():
                left = holding.may
                for needs, rest in ways:
                    if left and (held := self._held_for(edge, left, effect, needs)):
                        left = tuple(hold for hold in left if hold not in held)
                        if lifted := self._lift(edge, effect, rest):
                            doubt = _COST_OF_A_DOUBT * self._tracer.is_sometimes_barred(edge.caller, needs.sorts)
                            chain = replace(lifted[1], cost=lifted[1].cost + doubt)
                            yield from self._encounter(holding, lifted[0], chain, held)
        for function, cls in self._inside:
            hold = Hold(self.effects.primitives.global_lock(cls), function.span, cls, borrowed=True)
            for effect, ways in self._of.get(function, {}).items():
                yield from self._encounter(Holding((hold,), frozenset((cls,))), effect, ways[0][1])

    def _encounter(
        self, holding: Holding, effect: Effect, chain: Chain, among: Container[Hold] | None = None
    ) -> Iterator[Encounter]:
        """A lock that its function goes on to lose is held all the same."""
        still_held = self.program.still_held(holding, effect)
        if holds := tuple(hold for hold in still_held if among is None or hold in among):
            yield Encounter(holds, effect, chain, holding)


def _sure(holding: Holding) -> Iterator[Hold]:
    return (hold for hold in holding.may if hold.lock.family in holding.must)
