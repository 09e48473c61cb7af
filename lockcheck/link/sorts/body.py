"""One function's graph, filed by the values and the objects that its instructions are about."""

import os
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function
from lockcheck.ir.graph import Block, Call, Found, Graph, Instruction, Output, Read, Snapshot, Span, Write
from lockcheck.ir.ranges import IS_ZERO, NEGATIVE, NONZERO, constraint
from lockcheck.ir.terms import (
    ANY,
    APPLY,
    ASSIGNED,
    CONST,
    FIELD,
    INDEX,
    LOAD,
    OP,
    PARAM,
    PHI,
    UNSET,
    VALUE,
    Term,
    object_of,
    parts,
    plain,
    tags_in,
)
from lockcheck.link.sorts.wishes import asked_by


class Point(NamedTuple):
    """Just before an instruction, or at the block's end."""

    body: "Body"
    block: Block
    at: int

    @property
    def order(self) -> tuple[int, int]:
        return self.block.index, self.at

    def has_failed(self, result: Term, unless_zero: bool = False) -> bool:
        """Whether a test has shown that it holds an error number, or with `unless_zero` any number but that."""
        if LOAD in tags_in(result):
            return False
        known = [constraint(condition.test, condition.truth) for condition in self.block.conditions()]
        is_shown = (result, NEGATIVE) in known or (unless_zero and (result, NONZERO) in known)
        return is_shown and not self.body.is_past_a_jump(self.block)

    def precedes(self, other: "Point") -> bool:
        """On every path."""
        is_first = self.order < other.order and _dominates(self.block, other.block)
        return is_first and not self.body.is_past_a_jump(other.block, self.block.index)


class Use(NamedTuple):
    """An object is an argument of a call whose targets were read."""

    point: Point
    call: Call
    position: int


class Store(NamedTuple):
    point: Point
    address: Term
    value: Term
    lent: Use | None = None
    """The call that is given the address, if that is all. If it is a struct's, the callee's own stores say more."""

    @property
    def step(self) -> Instruction:
        return self.point.block.code[self.point.at]

    @property
    def retargets(self) -> bool:
        """Whether it sets a pointer to a struct."""
        return type(self.step) is Write and self.step.retargets

    @property
    def replaces(self) -> bool:
        """Whether it is an assignment, and not a call that may keep the address."""
        return type(self.step) is Write


class Kept(NamedTuple):
    """A pointer is stored, or given to code that is not followed."""

    point: Point
    pointer: Term
    field: str = ""


class Body:
    def __init__(self, function: Function, graph: Graph) -> None:
        self.function, self.graph = function, graph
        self.objects = cache(self._objects)
        self.sources: dict[Term, list[tuple[Point, Term]]] = {}
        """What each PHI and each snapshot is given, and where."""
        self.results: dict[Term, tuple[Point, Call]] = {}
        self.collections: dict[Term, Term] = {}
        """In which each element was found."""
        self.calls: dict[Span, list[tuple[Point, Call]]] = {}
        self.returns: list[tuple[Point, Term]] = []
        self.stores: dict[Term, list[Store]] = {}
        self.uses: dict[Term, list[Use]] = {}
        """Both by the object."""
        self.kept: list[Kept] = []
        self.outputs: dict[Term, tuple[Point, Call, Output]] = {}
        self._joined_late = [block for block in graph.blocks if block.first_value and len([*self.ways_into(block)]) > 1]
        """The labels that are also reached from further down, by a path that their dominators know nothing of."""
        for block in graph.blocks:
            for at, step in enumerate(block.code):
                if type(step) is Snapshot:
                    self.sources[step.value] = [(Point(self, block, at), step.source)]
                elif type(step) is Found:
                    self.collections[step.value] = step.collection
                elif type(step) is Call:
                    self.results[step.result] = found = Point(self, block, at), step
                    self.calls.setdefault(step.span, []).append(found)
                    self.outputs.update((output.after, (*found, output)) for output in step.outputs)
            for phi, value in block.moves:
                self.sources.setdefault(phi, []).append((self.end_of(block), value))
            if block.result is not None:
                self.returns.append((self.end_of(block), block.result))

    def end_of(self, block: Block) -> Point:
        return Point(self, block, len(block.code))

    def _objects(self, pointer: Term) -> list[Term]:
        """Those that it may point into."""
        queue = [object_of(pointer)]
        for term in queue:
            queue += [each for each in dict.fromkeys(map(object_of, self.inputs(term) or ())) if each not in queue]
        return [term for term in queue if term[0] != CONST and self.inputs(term) is None]

    def inputs(self, term: Term) -> list[Term] | None:
        """The pointers that one is chosen from, or worked out of. None for one that stands for itself."""
        if term in self.sources:
            return [source for _, source in self.sources[term]]
        if is_conversion(term):
            return [] if is_a_number(term) else [term[2]]
        return None if term[0] != OP else list(term[2:]) if term[1] in "+-&" else []

    def one_object(self, pointer: Term) -> Term:
        """The same term for all addresses that are worked out from one pointer, which is not read again."""
        whole = object_of(pointer)
        while (
            whole[0] != PHI and whole in self.sources and object_of(self.sources[whole][0][1])[0] in (PARAM, PHI, VALUE)
        ):
            whole = object_of(self.sources[whole][0][1])
        return whole

    def followed_in(self, block: Block) -> list[Term]:
        """The pointers through which it loads a value that it goes on with, or stores one."""
        terms = [step.source for step in block.code if type(step) is Snapshot]
        terms += [(LOAD, step.address) for step in block.code if type(step) is Write and step.value != ANY]
        terms += [argument for step in block.code if type(step) is Call for argument in step.arguments]
        loads = (part[1] for term in (*terms, block.test or ANY) for part in parts(term) if part[0] == LOAD)
        return list(dict.fromkeys(object_of(address) for address in loads if address[0] == FIELD))

    def choices(self, pointer: Term) -> set[Term]:
        """Itself, and all that flows into it."""
        return reachable([object_of(pointer)], lambda term: (object_of(s) for _, s in self.sources.get(term, ())))

    @cached_property
    def after_failures(self) -> set[Block]:
        """The blocks that run only once a call has given an error number, or no object."""
        found: set[Block] = set()
        for block in self.graph.blocks:
            ways = list(self.ways_into(block))
            if ways and all(before in found or self._has_failed(before, block) for before in ways):
                found.add(block)
        return found

    def _has_failed(self, block: Block, arm: Block) -> bool:
        term, values = constraint(block.test or ANY, arm is block.successors[0])
        if term in self.results:
            return values == NEGATIVE or (values == IS_ZERO and term in self.stores)
        kept = (source for _, source in self.sources.get(term, ()))
        return values in (NEGATIVE, NONZERO) and any(is_a_number(s) and s[2] in self.results for s in kept)

    @cached_property
    def returned(self) -> dict[Term, None]:
        """The objects that its result may point into."""
        return {each: None for at, result in self.returns if not at.has_failed(result) for each in self.objects(result)}

    @cached_property
    def attached(self) -> set[Term]:
        """Those that it stores in a member of what it is given."""
        stores = (store for whole, stores in self.stores.items() if whole[0] == PARAM for store in stores)
        return {each for store in stores if field_of(store.address) for each in self.objects(store.value)}

    @cached_property
    def tested(self) -> dict[Term, dict[Block, Term]]:
        """For each object that is no argument, the blocks that test a member of it, each with that member."""
        found: dict[Term, dict[Block, Term]] = {}
        for block in self.graph.blocks:
            value = self.read_from((asked_by(block.test or ANY, True) or (ANY,))[0])
            if value[0] == FIELD and (whole := self.one_object(value))[0] in (VALUE, PHI):
                found.setdefault(whole, {})[block] = value
        return found

    def read_from(self, value: Term) -> Term:
        """The address, or ANY."""
        value = self.sources[value][0][1] if value[0] != PHI and value in self.sources else value
        return value[1] if value[0] == LOAD else ANY

    @cached_property
    def looping(self) -> set[int]:
        """The indices of the blocks in loops."""
        blocks = self.graph.blocks
        return {at for block in blocks for head in block.successors for at in range(head.index, block.index + 1)}

    @property
    def is_a_stub(self) -> bool:
        """Whether it only returns a constant, where another build may have more."""
        is_replaceable = self.function.path.endswith(".h") or not self.function.static
        return is_replaceable and len(self.graph.blocks) == 1 and [term[0] for _, term in self.returns] == [CONST]

    def is_untouched(self, whole: Term, address: Term, point: Point) -> bool:
        """Whether no code can have stored at an address in a new object yet."""
        around = {"", *members_of(address)}
        touched = [
            store.point for store in self.stores.get(whole, ()) if field_of(store.address) in around or store.lent
        ]
        touched += [use.point for use in self.uses.get(whole, ())]
        touched += [kept.point for kept in self.kept if whole in self.objects(kept.pointer)]
        return point.block.index not in self.looping and all(point.order <= at.order for at in touched)

    def sets_first(self, whole: Term, field: str) -> bool:
        """Whether it surely stores in a member of an object before any other code can see that."""
        stores = self.stores.get(whole, ())
        setting = (s for s in stores if s.address == (FIELD, whole, field) and not s.lent and UNSET not in s.value)
        wiped = max((s.point.order for s in stores if s.address == whole and s.replaces), default=(0, -1))
        first = next((store.point for store in setting if store.point.order > wiped), None)
        shown = [use.point for use in self.uses.get(whole, ())]
        shown += [point for point, result in self.returns if whole in self.objects(result)]
        own = {store.point for store in stores if store.value != ANY}
        shown += [
            k.point
            for k in self.kept
            if whole in self.objects(k.pointer) and not field_of(k.pointer) and k.point not in own
        ]
        return first is not None and all(first == at or first.precedes(at) for at in shown)

    def is_past_a_jump(self, block: Block, start: int = 0) -> bool:
        """Whether its dominators, from the one with an index, may be none."""
        return any(label.index > start and _dominates(label, block) for label in self._joined_late)

    def ways_into(self, block: Block) -> Iterator[Block]:
        """Its predecessors, but for those that only come back to it."""
        return (before for before in self.graph.predecessors.get(block, ()) if not _dominates(block, before))


def addresses_in(block: Block) -> Iterator[Term]:
    return (address for step in block.code for address in addresses_of(step))


def addresses_of(step: Instruction) -> tuple[Term, ...]:
    """The members that it reads, writes or lends to a callee."""
    used = step.arguments if type(step) is Call else (step.address,) if isinstance(step, Read | Write) else ()
    return tuple(filter(field_of, used))


def _dominates(first: Block, second: Block) -> bool:
    return first is second or (first.index < second.index and first in second.dominators())


def is_conversion(term: Term) -> bool:
    return bool(term[0] == APPLY and term[1][0] == "(")


def is_a_number(term: Term) -> bool:
    """Whether it has been in a variable that is too narrow for a pointer."""
    return term[:2] == (APPLY, ASSIGNED) and term[4][1] < 1 << 32


def is_an_int(term: Term) -> bool:
    return term[:2] == (APPLY, ASSIGNED) and term[3][1] == -1 << 31


def field_of(address: Term) -> str:
    """Empty for a whole object."""
    while address[0] == INDEX:
        address = address[1]
    return address[2] if address[0] == FIELD else ""


def members_of(address: Term) -> Iterator[str]:
    """Its field, and those in which that is embedded."""
    while address[0] in (FIELD, INDEX):
        yield from address[2:] if address[0] == FIELD else ()
        address = address[1]


def folder_of(function: Function) -> str:
    return os.path.dirname(function.path)


def untyped(field: str) -> str:
    """As it is named where its struct is not known."""
    return "?." + plain(field).rpartition(".")[2]
