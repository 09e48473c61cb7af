"""Which providers a piece of code never runs for, by what they say of themselves.

A framework has each provider describe itself through one operation, and its clients test that description. What they
make only after such a test exists only for the providers that pass it. A chain is taken to stay with one provider.
"""

import os
from collections.abc import Iterable
from functools import cache

from lockcheck.ir.facts import Function
from lockcheck.ir.fixpoints import Fixpoint
from lockcheck.ir.graph import Block, Read, Write
from lockcheck.ir.lock_classes import owner_of
from lockcheck.ir.terms import ANY, CONST, FIELD, GLOBAL, LOAD, LOCAL, OP, PARAM, RESULT, ZERO, Term, object_of, parts
from lockcheck.link.sorts.body import Body, Point, field_of, folder_of, is_conversion
from lockcheck.link.sorts.origins import Origins
from lockcheck.link.sorts.wishes import HOLE, NOT_ZERO, Question, asked_by

Folders = frozenset[str]
"""A provider is taken to lie within one."""
_NOBODY: Folders = frozenset()
_TRUE = Question(NOT_ZERO)


def _common(first: Folders | None, second: Folders | None) -> Folders | None:
    """None stands for code that never runs."""
    return second if first is None else first if second is None else first & second


def _all(first: Folders | None, second: Folders | None) -> Folders | None:
    return None if first is None or second is None else first | second


def _common_to(ways: Iterable[Folders | None]) -> Folders | None:
    found = None
    for barred in ways:
        if (found := _common(found, barred)) == _NOBODY:
            break
    return found


class Capabilities:
    def __init__(self, origins: Origins) -> None:
        self.origins, self.bodies = origins, origins.bodies
        self._ask = Fixpoint[Folders](_common).ask
        self._describers = cache(self._describers_of)
        self._failing = cache(self._failing_at)
        self._makers: dict[str, list[Point]] = {}
        self._embedded: set[str] = set()
        """The structs of which some are not allocated by themselves."""
        self._structs: dict[Block, list[str]] = {}
        """The private ones that must exist before a block runs."""
        self._peers: set[Folders] = set()
        """For each description that is tested, the providers that give it."""
        for body in self.bodies.of.values():
            self._file(body)
        self._groups = frozenset(self._peers)
        self._linked = cache(self._linked_providers)
        for struct, points in self._makers.items():
            # The framework allocates most of a provider's structs for it, by their size.
            if any(self._linked(point.body.function) for point in points):
                self._embedded.add(struct)

    def along(self, function: Function, providers: Folders) -> Folders | None:
        """With the provider that a function is part of, or built on. None if a rival is on the chain already."""
        own = self._linked(function)
        if own <= providers:
            return providers
        are_rivals = any(len(peers & (own | providers)) > 1 for peers in self._groups if not peers.isdisjoint(own))
        return None if are_rivals else own | providers

    def _linked_providers(self, function: Function) -> Folders:
        folders = set(map(os.path.dirname, self.bodies.providers.linked_with(function)))
        return _NOBODY.union(*(peers & folders for peers in self._groups if len(peers & folders) == 1))

    def barred_at(self, point: Point) -> Folders:
        """Whoever calls its function."""
        return self._ask(self._barred_in, point.body, point.block) or _NOBODY

    def barred_from(self, body: Body) -> Folders:
        """By the function's callers."""
        return self._ask(self._barred_by_callers, body) or _NOBODY

    def _file(self, body: Body) -> None:
        made: set[tuple[Block, str]] = set()
        for allocation in body.function.allocations:
            for point, _ in body.calls.get(allocation.span, ()):
                self._makers.setdefault(owner_of(allocation.member), []).append(point)
                made.add((point.block, owner_of(allocation.member)))
        for block in body.graph.blocks:
            used = set()
            for access in (step for step in block.code if type(step) is Read or type(step) is Write):
                for part in parts(access.address):
                    if part[0] == FIELD and self.bodies.is_private(part[2]):
                        used.add(struct := owner_of(part[2]))
                        if object_of(part[1])[0] in (LOCAL, GLOBAL) or _is_a_member(part[1]):
                            self._embedded.add(struct)
            self._structs[block] = sorted(struct for struct in used if (block, struct) not in made)
            for truth in (True, False) if block.test else ():
                if (asked := asked_by(block.test or ANY, truth)) and asked[0][0] == LOAD and asked[0][1][0] == FIELD:
                    # Before any chain is followed, so that all providers are known by then.
                    self._failing(asked[0][1][2], asked[1])

    def _barred_in(self, body: Body, block: Block) -> Folders | None:
        ways = list(body.ways_into(block))
        barred = _common_to(self._barred_past(body, before, block) for before in ways) if ways else _NOBODY
        for struct in self._structs[block]:
            if barred is not None and struct in self._makers and struct not in self._embedded:
                barred = _all(barred, self._ask(self._never_given, struct))
        stored = {field_of(step.address) for step in block.code if type(step) is Write}
        for pointer in body.followed_in(block):
            if pointer[0] == LOAD and field_of(pointer[1]) not in stored:
                barred = _all(barred, self._barred_if(body, pointer))
        return barred

    def _barred_past(self, body: Body, block: Block, arm: Block) -> Folders | None:
        barred = self._ask(self._barred_in, body, block)
        if barred is None or block.test is None:
            return barred
        asked = asked_by(block.test, arm is block.successors[0])
        return _all(barred, self._barred_if(body, *asked)) if asked else barred

    def _barred_if(self, body: Body, term: Term, question: Question = _TRUE) -> Folders | None:
        """If a value is as asked. Beyond a description, it only counts that it is not zero."""
        if question.numbers.has(0) or body.is_tangled:
            return _NOBODY
        if term[0] == CONST:
            return None if term[1] == 0 else _NOBODY
        if term[0] == LOAD and term[1][0] == FIELD:
            return self._failing(term[1][2], question) or self._ask(self._barred_by_stores, term[1][2])
        if term[0] == OP:
            asked = asked_by(term, True)
            return self._barred_if(body, *asked) if asked and asked[0] != term else _NOBODY
        if is_conversion(term):
            return self._barred_if(body, term[2])
        if term in body.sources:
            return self._ask(self._barred_by_sources, body, term)
        if term in body.results and not (call := body.results[term][1]).indirect and call in self.bodies.targets:
            return _common_to(self._ask(self._barred_by_sources, to, RESULT) for to in self.bodies.targets[call])
        return _NOBODY

    def _barred_by_sources(self, body: Body, term: Term) -> Folders | None:
        sources = body.returns if term == RESULT else body.sources[term]
        return _common_to(
            _all(self._barred_if(body, value), self._ask(self._barred_in, body, at.block)) for at, value in sources
        )

    def _barred_by_stores(self, field: str) -> Folders | None:
        """Of a pointer that is not null."""
        stores = [store for store in self.bodies.stores_in(field) if store.value != ZERO]
        if not stores or self.bodies.is_hidden(field) or not self.origins.ownership.is_all_seen(field):
            return _NOBODY
        if not all(getattr(point.block.code[point.at], "retargets", False) for point, *_ in stores):
            return _NOBODY
        return _common_to(self._barred_on_the_way_to(store.point) for store in stores)

    def _never_given(self, struct: str) -> Folders | None:
        return _common_to(map(self._barred_on_the_way_to, self._makers[struct]))

    def _barred_by_callers(self, body: Body) -> Folders | None:
        if body in self.bodies.open:
            return _NOBODY
        return _common_to(self._barred_on_the_way_to(point) for point, _ in self.bodies.callers[body])

    def _barred_on_the_way_to(self, point: Point) -> Folders | None:
        inside = self._ask(self._barred_in, point.body, point.block)
        return _all(inside, self._ask(self._barred_by_callers, point.body))

    def _describers_of(self, field: str) -> list[tuple[Body, int]]:
        """The operations of one slot, with the parameter that they fill, if nothing else stores in the field."""
        stores, pointers = self.bodies.stores.get(field, ()), self.bodies.pointers
        if field in self.bodies.exposed or not stores or any(store.address[1][0] != PARAM for store in stores):
            return []
        parameter, *others = {store.address[1][1] for store in stores}
        slots = set.intersection(*(set(pointers.slots_of.get(store.point.body.function, ())) for store in stores))
        for slot in sorted(slots - pointers.registered) if not others else ():
            framework = {folder_of(function) for function in self.bodies.providers.graph.through(slot)}
            targets = [f for target in pointers.of(slot) for f in self.bodies.symbols.variants(target.symbol)]
            if framework and all(target in self.bodies.of for target in targets):
                return [(self.bodies.of[f], parameter) for f in targets if folder_of(f) not in framework]
        return []

    def _failing_at(self, field: str, question: Question) -> Folders:
        if question.numbers.has(0):
            return _NOBODY
        question = question._replace(path=((FIELD, HOLE, field),))
        describers = self._describers(field)
        passing = (body for body, at in describers if self.origins.to_store(body, at, question) is not None)
        peers = frozenset(folder_of(body.function) for body, _ in describers)
        if failing := peers - {folder_of(body.function) for body in passing}:
            self._peers.add(peers)
        return failing


def _is_a_member(address: Term) -> bool:
    return address is not object_of(address) and any(part[0] == FIELD for part in parts(address)[:2])
