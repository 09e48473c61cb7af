"""One function's graph, filed by the values and the objects that its instructions are about."""

import os
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function
from lockcheck.ir.graph import Block, Call, Graph, Output, Snapshot, Span, Write
from lockcheck.ir.ranges import IS_ZERO, NEGATIVE, NONZERO, constraint
from lockcheck.ir.terms import ANY, APPLY, ASSIGNED, CONST, FIELD, INDEX, LOAD, OP, Term, object_of, parts, plain


class Point(NamedTuple):
    """Just before an instruction, or at the block's end."""

    body: "Body"
    block: Block
    at: int

    @property
    def order(self) -> tuple[int, int]:
        return self.block.index, self.at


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


class Body:
    def __init__(self, function: Function, graph: Graph) -> None:
        self.function, self.graph = function, graph
        self.sources: dict[Term, list[tuple[Point, Term]]] = {}
        """What each PHI and each snapshot is given, and where."""
        self.results: dict[Term, tuple[Point, Call]] = {}
        self.calls: dict[Span, list[tuple[Point, Call]]] = {}
        self.returns: list[tuple[Point, Term]] = []
        self.stores: dict[Term, list[Store]] = {}
        self.uses: dict[Term, list[Use]] = {}
        """Both by the object."""
        self.escapes: dict[Term, Point] = {}
        """Where a pointer into an object is first stored, or given to code that is not followed."""
        self.outputs: dict[Term, tuple[Point, Call, Output]] = {}
        self.looping: set[int] = set()
        self.is_tangled = any(len([*self.ways_into(block)]) > 1 for block in graph.blocks if block.first_value)
        """It jumps into a loop, whose variables the graph then knows only in part."""
        for block in graph.blocks:
            for at, step in enumerate(block.code):
                if type(step) is Snapshot:
                    self.sources[step.value] = [(Point(self, block, at), step.source)]
                elif type(step) is Call:
                    self.results[step.result] = found = Point(self, block, at), step
                    self.calls.setdefault(step.span, []).append(found)
                    self.outputs.update((output.after, (*found, output)) for output in step.outputs)
            for phi, value in block.moves:
                self.sources.setdefault(phi, []).append((self.end_of(block), value))
            if block.result is not None:
                self.returns.append((self.end_of(block), block.result))
            for head in block.successors:
                self.looping.update(range(head.index, block.index + 1))

    def end_of(self, block: Block) -> Point:
        return Point(self, block, len(block.code))

    def objects(self, pointer: Term) -> list[Term]:
        """Those that it may point into."""
        found, queue = [], [object_of(pointer)]
        for term in queue:
            if term in self.sources:
                inner = [source for _, source in self.sources[term]]
            elif is_conversion(term):
                inner = [] if is_a_number(term) else [term[2]]
            else:
                inner = list(term[2:]) if term[0] == OP and term[1] in "+-" else []
                found += [term] if term[0] not in (CONST, OP) else []
            queue += [each for each in dict.fromkeys(map(object_of, inner)) if each not in queue]
        return found

    def followed_in(self, block: Block) -> list[Term]:
        """The pointers through which it loads a value that it goes on with, or stores one."""
        terms = [step.source for step in block.code if type(step) is Snapshot]
        terms += [(LOAD, step.address) for step in block.code if type(step) is Write and step.value != ANY]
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

    def hands_back(self, made: Term) -> bool:
        return any(made in self.objects(result) for _, result in self.returns)

    def ways_into(self, block: Block) -> Iterator[Block]:
        """Its predecessors, but for those that only come back to it."""
        return (before for before in self.graph.predecessors.get(block, ()) if not dominates(block, before))


def dominates(first: Block, second: Block | None) -> bool:
    while second is not None and second.index > first.index:
        second = second.dominator
    return second is first


def is_conversion(term: Term) -> bool:
    return bool(term[0] == APPLY and term[1][0] == "(")


def is_a_number(term: Term) -> bool:
    """Whether it has been in a variable that is too narrow for a pointer."""
    return term[:2] == (APPLY, ASSIGNED) and term[4][1] < 1 << 32


def field_of(address: Term) -> str:
    """Empty for a whole object."""
    while address[0] == INDEX:
        address = address[1]
    return address[2] if address[0] == FIELD else ""


def folder_of(function: Function) -> str:
    return os.path.dirname(function.path)


def untyped(field: str) -> str:
    """As it is named where its struct is not known."""
    return "?." + plain(field).rpartition(".")[2]
