"""Which providers a piece of code never runs for.

What a client makes only after a test of a provider's description exists only for the providers that pass it. A chain is
taken to stay with one provider.
"""

from collections.abc import Iterable, Iterator
from functools import cache

from lockcheck.ir.fixpoints import Fixpoint, or_else
from lockcheck.ir.graph import Block, Call, Write
from lockcheck.ir.lock_classes import owner_of
from lockcheck.ir.ranges import NONNEGATIVE, constraint
from lockcheck.ir.terms import ANY, CONST, FIELD, GLOBAL, LOAD, LOCAL, OP, PARAM, RESULT, ZERO, Term, object_of, parts
from lockcheck.link.sorts.body import Body, Point, addresses_in, field_of, folder_of, is_an_int, is_conversion
from lockcheck.link.sorts.descriptions import NOBODY, Descriptions, Folders
from lockcheck.link.sorts.members import Members
from lockcheck.link.sorts.wishes import ANOTHER_OBJECT, NOT_ZERO, ONLY_ZERO, Question, asked_by

_TRUE, _FALSE = Question(NOT_ZERO), Question(ONLY_ZERO)
_NO_ERROR = Question(ANOTHER_OBJECT)


def _common(first: Folders | None, second: Folders | None) -> Folders | None:
    """None stands for code that never runs."""
    return second if first is None else first if second is None else first & second


def _all(first: Folders | None, second: Folders | None) -> Folders | None:
    return None if first is None or second is None else first | second


def _common_to(ways: Iterable[Folders | None]) -> Folders | None:
    found = None
    for barred in ways:
        if (found := _common(found, barred)) == NOBODY:
            break
    return found


class Capabilities:
    def __init__(self, members: Members) -> None:
        self.members, self.bodies = members, members.bodies
        self._ask = Fixpoint[Folders](_common).ask
        self._ask_if = Fixpoint[bool](or_else).ask
        self._descriptions = Descriptions(members)
        self.barred_in = cache(self._rivals_of)
        self._makers: dict[str, list[Point]] = {}
        self._embedded: set[str] = set()
        """The structs of which some are not allocated by themselves."""
        self._structs: dict[Block, list[str]] = {}
        """The private ones that must exist before a block runs."""
        for body in self.bodies.of.values():
            self._file(body)
        for struct, points in self._makers.items():
            # The framework allocates most of a provider's structs for it, by their size.
            if any(self.barred_in(folder_of(point.body.function)) for point in points):
                self._embedded.add(struct)

    def leaves_nobody(self, barred: Folders) -> bool:
        """Whether a chain runs through a provider's code, and may not be run for that provider."""
        return any(table in barred and peers <= barred for table, peers in self._descriptions.rivals.items())

    def _rivals_of(self, folder: str) -> Folders:
        """Those that its code does not work for. The name of their table stands for any that were not read."""
        served = (
            (table, peers, self._descriptions.served(folder, peers))
            for table, peers in self._descriptions.rivals.items()
        )
        return NOBODY.union(*({table, *(peers - own)} for table, peers, own in served if NOBODY < own < peers))

    def barred_at(self, point: Point) -> Folders:
        """Whoever calls its function."""
        return self._ask(self._barred_in, point.body, point.block) or NOBODY

    def barred_by_some(self, body: Body) -> Iterator[Folders]:
        """For each call of a function."""
        return (self.barred_at(point) for point, _ in self.bodies.calls_of(body))

    def barred_from(self, body: Body) -> Folders:
        """By the function's callers."""
        return self._ask(self._barred_by_callers, body) or NOBODY

    def _file(self, body: Body) -> None:
        made: set[tuple[Block, str]] = set()
        for allocation in body.function.allocations:
            for point, _ in body.calls.get(allocation.span, ()):
                self._makers.setdefault(owner_of(allocation.member), []).append(point)
                made.add((point.block, owner_of(allocation.member)))
        for block in body.graph.blocks:
            used = set()
            for address in addresses_in(block):
                for part in parts(address):
                    if part[0] == FIELD and self.bodies.is_private(part[2]):
                        used.add(struct := owner_of(part[2]))
                        if object_of(part[1])[0] in (LOCAL, GLOBAL) or _is_a_member(part[1]):
                            self._embedded.add(struct)
            self._structs[block] = sorted(struct for struct in used if (block, struct) not in made)

    def _barred_in(self, body: Body, block: Block) -> Folders | None:
        ways = list(body.ways_into(block))
        barred = _common_to(self._barred_past(body, before, block) for before in ways) if ways else NOBODY
        for struct in self._structs[block]:
            if barred is not None and struct in self._makers and struct not in self._embedded:
                barred = _all(barred, self._ask(self._never_given, struct))
        for call in (step for step in block.code if type(step) is Call and step.pointer):
            barred = _all(barred, self._descriptions.failing(field_of(body.read_from(call.pointer or ANY)), _TRUE))
        stored = {field_of(step.address) for step in block.code if type(step) is Write}
        for pointer in self._followed(body, block):
            if (field := field_of(body.read_from(pointer))) and field not in stored:
                barred = _all(barred, self._barred_if(body, (LOAD, body.read_from(pointer))))
        return barred

    def _followed(self, body: Body, block: Block) -> list[Term]:
        """With the pointers that a callee follows first thing."""
        calls = (step for step in block.code if type(step) is Call and not step.indirect)
        given = (
            (term, to, at)
            for call in calls
            for to in self.bodies.targets.get(call, ())
            for at, term in enumerate(call.arguments)
        )
        return [*body.followed_in(block), *(term for term, to, at in given if self._ask_if(self._follows, to, at))]

    def _follows(self, body: Body, parameter: int) -> bool | None:
        return (PARAM, parameter) in self._followed(body, body.graph.blocks[0]) or None

    def _barred_past(self, body: Body, block: Block, arm: Block) -> Folders | None:
        barred = self._ask(self._barred_in, body, block)
        if barred is None or block.test is None:
            return barred
        return _all(barred, self._barred_by_test(body, block.test, arm is block.successors[0]))

    def _barred_by_test(self, body: Body, test: Term, truth: bool) -> Folders | None:
        term, values = constraint(test, truth)
        if values == NONNEGATIVE:
            return self._barred_if(body, term, _NO_ERROR)
        asked = asked_by(test, truth)
        return self._barred_if(body, *asked) if asked and asked[0][:2] not in ((OP, "=="), (OP, "<")) else NOBODY

    def _barred_if(self, body: Body, term: Term, question: Question = _TRUE) -> Folders | None:
        """If a value is as asked."""
        if term[0] == CONST:
            is_met = term[1] is None or (term[1] >= 0 if question == _NO_ERROR else question.is_met_by(term[1]))
            return NOBODY if is_met else None
        if term[0] == LOAD and term[1][0] == FIELD and not question.numbers.has(0):
            return self._descriptions.failing(term[1][2], question) or self._ask(self._barred_by_stores, term[1][2])
        if term[0] == OP and question == _TRUE and term[1] in ("==", "<", "&"):
            asked = asked_by(term, True)
            return self._barred_by_test(body, term, True) if not asked or asked[0] != term else NOBODY
        if is_conversion(term) and (question == _TRUE or (is_an_int(term) and question in (_FALSE, _NO_ERROR))):
            return self._barred_if(body, term[2], question)
        if term in body.sources:
            return self._ask(self._barred_by_sources, body, term, question)
        if term in body.results and not (call := body.results[term][1]).indirect and call in self.bodies.targets:
            return _common_to(
                self._ask(self._barred_by_sources, to, RESULT, question) for to in self.bodies.targets[call]
            )
        return NOBODY

    def _barred_by_sources(self, body: Body, term: Term, question: Question) -> Folders | None:
        sources = body.returns if term == RESULT else body.sources[term]
        if term == RESULT and body.is_a_stub:
            return NOBODY
        return _common_to(
            _all(self._barred_if(body, value, question), self._ask(self._barred_in, body, at.block))
            for at, value in sources
            if not (question in (_FALSE, _NO_ERROR) and at.has_failed(value, question == _FALSE))
        )

    def _barred_by_stores(self, field: str) -> Folders | None:
        """Of a pointer that is not null."""
        stores = [store for store in self.bodies.stores_in(field) if store.value != ZERO]
        if not stores or self.bodies.is_hidden(field) or not self.members.homes.is_all_seen(field):
            return NOBODY
        if not all(store.retargets for store in stores):
            return NOBODY
        return _common_to(self._barred_on_the_way_to(store.point) for store in stores)

    def _never_given(self, struct: str) -> Folders | None:
        return _common_to(map(self._barred_on_the_way_to, self._makers[struct]))

    def _barred_by_callers(self, body: Body) -> Folders | None:
        if body in self.bodies.open:
            return NOBODY
        return _common_to(self._barred_on_the_way_to(point) for point, _ in self.bodies.callers[body])

    def _barred_on_the_way_to(self, point: Point) -> Folders | None:
        inside = self._ask(self._barred_in, point.body, point.block)
        return _all(inside, self._ask(self._barred_by_callers, point.body))


def _is_a_member(address: Term) -> bool:
    return address is not object_of(address) and any(part[0] == FIELD for part in parts(address)[:2])
