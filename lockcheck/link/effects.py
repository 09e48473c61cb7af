"""What a call may do, however deep: take a lock, sleep, or wait for deferred code."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from lockcheck.ir.facts import NOTHING_HELD, STATE, Function, Guards, Holding, Premise, Premises, Site
from lockcheck.ir.lock_classes import lock_class
from lockcheck.ir.ranges import IS_ZERO, NONZERO, constraint
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import (
    ANY,
    APPLY,
    GLOBAL,
    LOAD,
    OP,
    PARAM,
    Term,
    const,
    is_exportable,
    is_of_parameters,
    object_of,
    parts,
    place_name,
    root_of,
    size,
    truth_of,
    with_arguments,
)
from lockcheck.ir.tuples import make
from lockcheck.link.call_graph import CallGraph, Edge, Relayed
from lockcheck.link.chains import Chain, prolonged
from lockcheck.link.handlers import awaited_name, run_in_softirq
from lockcheck.link.primitive_effects import ACQUIRE, FREE, SLEEP, WAIT, Effect, PrimitiveEffects, masks

_LONGEST = (1 << 30, 8, 4, 1)
"""A budget: how many calls a chain is followed through, by its cost. One that costs over 1 can seldom be shown."""
_LONGEST_SLEEP = (1 << 30, 1 << 30, 8, 1)
"""A function has only a few ways to sleep, so they take little room."""
MOST_EFFECTS = 96
"""A budget: a function's further effects are not followed, but for sleeping."""
_MOST_GUARDS = 3
_LARGEST_ADDRESS = 8
_MOST_ENTERED = 500
"""Functions, in search of other chains. Where calls form cycles, most ways lead nowhere."""
_MOST_LIFTED = 20_000


class Effects:
    def __init__(self, graph: CallGraph) -> None:
        self.graph = graph
        self.knowledge = graph.symbols.knowledge
        self._blocking = const(self.knowledge.blocking_bit)
        self._in_containers = tuple(f"{struct}." for struct in self.knowledge.names.containers)
        self.primitives = PrimitiveEffects(self.knowledge, run_in_softirq(graph.symbols))
        self._best: dict[Function, dict[Effect, Chain]] = {}
        self.cut_short: set[Function] = set()
        """The functions that have more effects than were kept."""
        self._queues: list[dict[int, list[tuple[Effect, Chain]]]] = [{} for _ in _LONGEST]
        """The effects that are yet to be passed to callers, by cost and length."""
        self._lifted: dict[Hashable, Effect] = {}
        """The latest that `lift` has made. To give them again saves room."""
        self._locks: dict[Lock, Lock] = {}
        self._accessors = frozenset(name for name, call in self.knowledge.calls.items() if call.returns == "pure")
        self._distinct: dict[Hashable, Effect] = {}
        """Equal effects are one object, which is quick to look up and shared by all functions that have it."""
        for function in graph.symbols.functions:
            for holding, effect, chain in self.primitives.of(function):
                self._offer(self._at_entry(effect, holding), chain)
        # Cheapest first, so that each effect keeps its most convincing chain.
        for by_length in self._queues:
            length = 0
            while by_length:
                for effect, chain in by_length.pop(length, ()):
                    if self._best[chain.function][effect] is chain and (edges := graph.callers.get(chain.function)):
                        self._pass_up(edges, effect, chain)
                length += 1
        self._locks, self._distinct = {}, {}
        self._kept: dict[Function, tuple[Any, ...]] = {}
        """Effects and their chains in turn, which takes a third of a dictionary's room."""
        for function in list(self._best):
            self._kept[function] = tuple(itertools.chain.from_iterable(self._best.pop(function).items()))
        self._best = {}

    @property
    def functions(self) -> Iterable[Function]:
        """Those that have an effect."""
        return self._kept

    def of(self, function: Function) -> Iterator[tuple[Effect, Chain]]:
        kept = iter(self._kept.get(function, ()))
        return zip(kept, kept, strict=False)

    def _at_entry(self, effect: Effect, holding: Holding) -> Effect:
        return self.from_entry(effect, effect.lock.address, effect.lock.cls, effect.guards, holding)

    def _pass_up(self, edges: Iterable[Edge], effect: Effect, chain: Chain) -> None:
        """The hot loop of linking."""
        address, cls, length = effect.lock.address, effect.lock.cls, chain.length + 1
        longest = _LONGEST_SLEEP if effect.what == SLEEP else _LONGEST
        is_absolute = not effect.guards and (address is ANY or address[0] == GLOBAL)
        for edge in edges:
            site, cost = edge.site, chain.cost
            if site.premises or edge.choices or edge.last_put:
                cost += edge.cost
            if cost >= len(longest) or length > longest[cost] or (edge.choices and edge.is_through_parameter):
                continue
            if type(edge) is Relayed:
                if handed := self.lift(edge, effect, chain):
                    self._offer(self._at_entry(handed[0], site.holding), handed[1])
                continue
            passed: Premises = ()
            if is_absolute and len(site.guards) <= _MOST_GUARDS:
                is_same = site.holding is NOTHING_HELD and not site.guards
                lifted = effect if is_same else self.from_entry(effect, address, cls, site.guards, site.holding)
            elif translated := self._translate(edge, effect):
                lifted = self.from_entry(effect, translated[0], translated[1], translated[2], site.holding)
                if (passed := translated[3]) and not chain.premises:
                    cost += 1
            else:
                continue
            known = self._best.get(edge.caller)
            other = known.get(lifted) if known else None
            if other is None or cost < other.cost or (cost == other.cost and length < other.length):
                self._offer(lifted, prolonged(chain, edge, cost, passed))

    def from_entry(self, effect: Effect, address: Term, cls: str, guards: Guards, holding: Holding) -> Effect:
        """An effect as seen from the function's entry. The other arguments describe it at a point inside."""
        what, dropped, masked = effect.what, effect.dropped, effect.masked
        if address is not ANY and address[0] != GLOBAL and not _is_worth_following(address, self._accessors):
            address = ANY
        if holding is not NOTHING_HELD:
            if dropped:
                dropped -= holding.must.intersection(h.lock.family for h in holding.may if not h.borrowed)
            if holding.dropped:
                dropped |= holding.dropped
            if what == ACQUIRE:
                masked |= masks(holding, self.knowledge.names.mask_bottom_halves)
        manner = effect.lock[2:]
        key = (what, address, cls, manner, guards, dropped, masked)
        found = self._distinct.get(key)
        if found is None:
            lock = make(Lock, (address, cls, *manner))
            found = self._distinct[key] = Effect(what, self._locks.setdefault(lock, lock), guards, dropped, masked)
        return found

    def _offer(self, effect: Effect, chain: Chain) -> None:
        what = effect.what
        if chain.cost >= len(_LONGEST) or (what == FREE and object_of(effect.lock.address)[0] != PARAM):
            return
        known = self._best.get(chain.function)
        if known is None:
            known = self._best[chain.function] = {}
        other = known.get(effect)
        if other is None and len(known) >= MOST_EFFECTS and what != SLEEP:
            self.cut_short.add(chain.function)
        elif other is None or chain.weakness < other.weakness:
            known[effect] = chain
            self._queues[chain.cost].setdefault(chain.length, []).append((effect, chain))

    def at(self, function: Function, site: Site, sleeps: bool = True) -> Iterator[tuple[Effect, Chain]]:
        """The effects of one call, in the caller's terms. Without `sleeps`, those of callees are left out."""
        if not site.indirect and (primitive := self.primitives.described.get(site.callee)):
            yield from self.primitives.of_call(function, site, primitive)
        yield from self.primitives.reentries(function, site)
        for edge in self.graph.edges(function, site):
            for effect, rest in self.of(edge.callee):
                if (sleeps or effect.what != SLEEP) and (lifted := self.lift(edge, effect, rest)):
                    yield lifted

    def acquisitions_at(self, function: Function, site: Site) -> Iterator[tuple[Effect, Chain]]:
        """Those of one call's effects that take a lock."""
        if not site.indirect and (primitive := self.primitives.described.get(site.callee)):
            yield from (own for own in self.primitives.of_call(function, site, primitive) if own[0].what == ACQUIRE)
        for edge in self.graph.edges(function, site):
            for effect, rest in self.of(edge.callee):
                if effect.what == ACQUIRE and (lifted := self.lift(edge, effect, rest)):
                    yield lifted

    def alternatives(self, chain: Chain, most: int) -> tuple[list[Chain], bool]:
        """Other chains that start with the same call and have the same effect, and whether those are all."""
        budget = iter(range(_MOST_ENTERED))
        found = list(itertools.islice(self._alternatives(chain, budget), most + 1))
        return found[:most], len(found) <= most and next(budget, None) is not None

    def _alternatives(self, chain: Chain, budget: Iterator[int]) -> Iterator[Chain]:
        if chain.rest is not None:
            callee = chain.rest.function
            effect = next((effect for effect, rest in self.of(callee) if rest is chain.rest), None)
            # A helper does not have the effects of the function that it is handed.
            for rest in self._chains(callee, effect, (), budget) if effect else self._alternatives(chain.rest, budget):
                if [link.place for link in rest.links()] != [link.place for link in chain.rest.links()]:
                    yield replace(chain, cost=chain.cost - chain.rest.cost + rest.cost, rest=rest)

    def _chains(
        self, function: Function, wanted: Effect, callers: tuple[Function, ...], budget: Iterator[int]
    ) -> Iterator[Chain]:
        def is_wanted(effect: Effect, holding: Holding) -> bool:
            found = self._at_entry(effect, holding)
            return all(getattr(found, name) == getattr(wanted, name) for name in Effect.__struct_fields__)

        yield from (chain for holding, effect, chain in self.primitives.of(function) if is_wanted(effect, holding))
        for site in function.sites if next(budget, None) is not None else ():
            for edge in self.graph.edges(function, site):
                if edge.callee in (function, *callers) or (edge.choices and edge.is_through_parameter):
                    continue
                for effect, best in self.of(edge.callee):
                    lifted = self.lift(edge, effect, best) if effect.what == wanted.what else None
                    if lifted and is_wanted(lifted[0], site.holding):
                        rests = self._chains(edge.callee, effect, (*callers, function), budget)
                        yield from (found[1] for rest in rests if (found := self.lift(edge, effect, rest)))

    def lift(self, edge: Edge, effect: Effect, chain: Chain) -> tuple[Effect, Chain] | None:
        """A callee's effect as the caller sees it at one call; None if the arguments rule it out."""
        if edge.via:
            for hop in reversed(edge.via[1:]):
                if (inner := self.lift(hop, effect, chain)) is None:
                    return None
                effect, chain = self._at_entry(inner[0], hop.site.holding), inner[1]
            edge = edge.via[0]
        translated = self._translate(edge, effect)
        if translated is None:
            return None
        address, cls, guards, passed = translated
        lock = effect.lock
        if address is not lock.address or cls is not lock.cls or guards != effect.guards:
            key = (effect, address, cls, guards)
            if (mine := self._lifted.get(key)) is None:
                if len(self._lifted) > _MOST_LIFTED:
                    self._lifted.clear()
                if address is not lock.address or cls is not lock.cls:
                    lock = make(Lock, (address, cls, *lock[2:]))
                mine = self._lifted[key] = Effect(effect.what, lock, guards, effect.dropped, effect.masked)
            effect = mine
        cost = chain.cost + edge.cost + bool(passed and not chain.premises)
        return effect, prolonged(chain, edge, cost, passed)

    def is_enabled_by_a_caller(self, function: Function, guards: Guards) -> bool:
        """Whether some call that was read passes constants that meet all these tests of its parameters."""
        queue = [(function, guards)]
        for callee, tests in queue:
            for edge in self.graph.callers.get(callee, ()):
                mine = [(with_arguments(test, edge.arguments), wanted) for test, wanted in tests]
                left = tuple((test, wanted) for test, wanted in mine if truth_of(test) is not wanted)
                if not left:
                    return True
                is_passed_on = all(truth_of(test) is None and is_of_parameters(test) for test, _ in left)
                if is_passed_on and (edge.caller, left) not in queue and len(queue) < MOST_EFFECTS:
                    queue.append((edge.caller, left))
        return False

    def _translate(self, edge: Edge, effect: Effect) -> tuple[Term, str, Guards, Premises] | None:
        """The effect's address, class and guards in the caller's terms, and the guards that have become premises."""
        site, arguments = edge.site, edge.arguments
        passed: Premises = ()
        guards = site.guards
        what, lock = effect.what, effect.lock
        for test, wanted in effect.guards:
            mine = with_arguments(test, arguments)
            truth = truth_of(mine)
            if truth is None:
                if _wants_null_for_a_fresh_object(test, wanted, site):
                    return None
                if is_of_parameters(mine):
                    if (mine, not wanted) in guards:
                        return None
                    guards = guards if (mine, wanted) in guards else (*guards, (mine, wanted))
                elif self.is_gfp_test(test):
                    return None
                elif not _is_routine(test, wanted, edge.callee):
                    passed += (Premise(STATE, _subject(mine), site.span),)
            elif truth != wanted:
                return None
        if len(guards) > _MOST_GUARDS:
            passed += (Premise(STATE, "an argument", site.span),)
            guards = guards[-_MOST_GUARDS:]
        address = theirs = lock.address
        cls = lock.cls
        if theirs is not ANY and theirs[0] != GLOBAL:
            address = with_arguments(theirs, arguments)
            if what == WAIT:
                owner = root_of(theirs)
                if owner[0] == PARAM and site.fresh >> owner[1] & 1:
                    return None  # The object was only just made, and none of its work is running.
                cls = cls or awaited_name(address, lock.kind, edge.caller, self.knowledge) or ""
            elif not self.is_settled(cls):
                cls = lock_class(address, self.knowledge.names.containers) or cls
        return address, cls, guards, passed

    def is_settled(self, cls: str) -> bool:
        """Whether no caller's argument can tell more about a lock's class."""
        return bool(cls) and not cls.startswith(self._in_containers)

    def is_gfp_test(self, test: Term) -> bool:
        return (test[0], *test[3:]) == (OP, self._blocking)


@lru_cache(maxsize=50_000)
def _is_worth_following(address: Term, accessors: frozenset[str]) -> bool:
    """An accessor gives each function that asks it the same object."""
    root = root_of(address)
    if root[0] == APPLY and root[1] in accessors and len(root) == 3:
        root = root_of(root[2])
    return root[0] in (PARAM, GLOBAL) and size(address) <= _LARGEST_ADDRESS and is_exportable(address)


def _is_routine(test: Term, wanted: bool, callee: Function) -> bool:
    """A check that a pointer is there, or of a size, says nothing about the caller's context."""
    atom, values = constraint(test, wanted)
    if atom[0] == PARAM and not callee.flags >> atom[1] & 1:
        return values == NONZERO
    return _compares_sizes(test)


def _subject(test: Term) -> str:
    return next(filter(None, (place_name(part[1]) for part in parts(test) if part[0] == LOAD)), "an argument")


@lru_cache(maxsize=10_000)
def _compares_sizes(test: Term) -> bool:
    return any(part[:2] == (OP, "<") for part in parts(test))


def _wants_null_for_a_fresh_object(test: Term, wanted: bool, site: Site) -> bool:
    subject, values = constraint(test, wanted)
    return values == IS_ZERO and subject[0] == PARAM and not site.indirect and bool(site.fresh >> subject[1] & 1)
