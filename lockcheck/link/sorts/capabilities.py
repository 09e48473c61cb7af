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
from lockcheck.ir.ranges import NONZERO, constraint
from lockcheck.ir.terms import CONST, FIELD, GLOBAL, LOAD, LOCAL, PARAM, PHI, RESULT, Term, object_of, parts
from lockcheck.link.sorts.body import Body, Point, is_conversion
from lockcheck.link.sorts.origins import Origins
from lockcheck.link.sorts.wishes import HOLE, Question, asked_by

Folders = frozenset[str]
"""A provider is taken to lie within one."""
_NOBODY: Folders = frozenset()


def _common(first: Folders | None, second: Folders | None) -> Folders | None:
    """None stands for code that never runs."""
    return second if first is None else first if second is None else first & second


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
        self._arms: dict[tuple[Block, Block], Folders] = {}
        for body in self.bodies.of.values():
            self._file(body)
        self._lacking = _NOBODY.union(*self._arms.values())

    def provider_of(self, function: Function) -> Folders:
        """Its own folder, if that is of a provider which fails some test."""
        return self._lacking.intersection((folder_of(function),))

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
            for arm, truth in zip(block.successors, (True, False), strict=False):
                if block.test and (failing := self._failing_the(body, block.test, truth)):
                    self._arms[block, arm] = failing

    def _barred_in(self, body: Body, block: Block) -> Folders | None:
        ways = list(body.ways_into(block))
        barred = _common_to(self._barred_past(body, before, block) for before in ways) if ways else _NOBODY
        for struct in self._structs[block]:
            if barred is not None and struct in self._makers and struct not in self._embedded:
                lacking = self._ask(self._never_given, struct)
                barred = None if lacking is None else barred | lacking
        return barred

    def _barred_past(self, body: Body, block: Block, arm: Block) -> Folders | None:
        barred = self._ask(self._barred_in, body, block)
        if barred is None or block.test is None:
            return barred
        term, values = constraint(block.test, arm is block.successors[0])
        answer = self._barred_if(body, term) if values == NONZERO else _NOBODY
        return None if answer is None else barred | answer | self._arms.get((block, arm), _NOBODY)

    def _barred_if(self, body: Body, term: Term) -> Folders | None:
        """If a variable, or the answer of a function, is true."""
        if term[0] == CONST:
            return None if term[1] == 0 else _NOBODY
        if is_conversion(term):
            return self._barred_if(body, term[2])
        if term in body.sources:
            return self._ask(self._barred_by_sources, body, term)
        if term in body.results and not (call := body.results[term][1]).indirect and call in self.bodies.targets:
            return _common_to(self._ask(self._barred_by_sources, to, RESULT) for to in self.bodies.targets[call])
        return _NOBODY

    def _barred_by_sources(self, body: Body, term: Term) -> Folders | None:
        sources = body.returns if term == RESULT else body.sources[term]
        pairs = ((self._barred_if(body, value), self._ask(self._barred_in, body, at.block)) for at, value in sources)
        return _common_to(None if own is None or way is None else own | way for own, way in pairs)

    def _failing_the(self, body: Body, test: Term, truth: bool) -> Folders:
        if (asked := asked_by(test, truth)) is None or asked[1].numbers.has(0):
            return _NOBODY
        term, question = asked
        if is_conversion(term):
            return self._failing_the(body, term[2], True)
        if term in body.sources and term[0] != PHI:
            return self._failing_the(body, body.sources[term][0][1], True)
        if term[0] != LOAD or term[1][0] != FIELD:
            return _NOBODY
        return self._failing(term[1][2], question)

    def _never_given(self, struct: str) -> Folders | None:
        return _common_to(map(self._barred_on_the_way_to, self._makers[struct]))

    def _barred_by_callers(self, body: Body) -> Folders | None:
        if body in self.bodies.open:
            return _NOBODY
        return _common_to(self._barred_on_the_way_to(point) for point, _ in self.bodies.callers[body])

    def _barred_on_the_way_to(self, point: Point) -> Folders | None:
        inside = self._ask(self._barred_in, point.body, point.block)
        before = self._ask(self._barred_by_callers, point.body)
        return None if inside is None or before is None else inside | before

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
        question = question._replace(path=((FIELD, HOLE, field),))
        describers = self._describers(field)
        passing = (body for body, at in describers if self.origins.to_store(body, at, question) is not None)
        return frozenset(folder_of(body.function) for body, _ in describers) - {folder_of(b.function) for b in passing}


def folder_of(function: Function) -> str:
    return os.path.dirname(function.path)


def _is_a_member(address: Term) -> bool:
    return address is not object_of(address) and any(part[0] == FIELD for part in parts(address)[:2])
