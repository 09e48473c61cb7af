"""The need that other tasks can get at both locks of an order. No task waits for a lock in an unpublished object."""

from collections.abc import Iterator
from dataclasses import dataclass

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Allocation, Function
from lockcheck.ir.graph import Call, Graph, Instruction, Snapshot, Span, Write
from lockcheck.ir.terms import APPLY, CONST, FUNCTION, OP, PARAM, Term, object_of, with_arguments
from lockcheck.link.chains import Chain
from lockcheck.link.lock_order import Dependency
from lockcheck.link.program import Program
from lockcheck.packs.schema import Primitive
from lockcheck.verify.claims import Need, Verdict
from lockcheck.verify.control_flow import Point, points
from lockcheck.verify.routes import Graphs

_DEEPEST = 4
"""A budget, in calls up or down. Past it, an object counts as published."""


@dataclass(frozen=True)
class Published(Need):
    dependency: Dependency

    def check(self, program: Program, graphs: Graphs, screened: Verdict) -> Verdict:
        outer, chain = self.dependency.outer, self.dependency.chain
        objects, links = _Objects(program, graphs), list(chain.links())
        takings = (a.hold for a in chain.end.function.acquisitions if a.hold.span == chain.end.span)
        for hold, way in ((outer, links[:1]), *((hold, links) for hold in takings)):
            if objects.is_unpublished_along(way, object_of(hold.lock.address)):
                return Verdict(f"no other task has the object of `{hold.name}` yet")
        return screened


class _Objects:
    def __init__(self, program: Program, graphs: Graphs) -> None:
        self.program, self.graphs = program, graphs

    def is_unpublished_along(self, links: list[Chain], pointer: Term) -> bool:
        """The pointer is in the last link's terms, and all of that link's call counts."""
        *callers, last = links
        passed = [(last.function, last.span, pointer, True)]
        for link in reversed(callers):
            if pointer[0] != PARAM or link.edge is None:
                break
            pointer = object_of(with_arguments(pointer, link.edge.arguments))
            passed.append((link.function, link.span, pointer, False))
        return self._is_new(passed[-1][0], pointer, 0) and not any(self._escapes(*each) for each in passed)

    def _is_new(self, function: Function, pointer: Term, depth: int) -> bool:
        """Whether it is unpublished when the function gets it."""
        program = self.program
        if depth > _DEEPEST:
            return False
        if made := _allocation(function, pointer):
            if (
                maker := program.symbols.resolve(made.callee, function)
            ) is None or made.callee in program.knowledge.calls:
                return True
            returned = [inner.pointers[0] for inner in maker.allocations if inner.is_returned]
            return (
                self._returns_nothing_else(maker, returned)
                and self._is_new(maker, returned[0], depth + 1)
                and not self._escapes(maker, 0, returned[0], False)
            )
        if pointer[0] != PARAM or program.is_open(function) or function in program.handlers:
            return False
        for edge in program.callers(function):
            passed = object_of(with_arguments(pointer, edge.arguments))
            if not self._is_new(edge.caller, passed, depth + 1):
                return False
            if self._escapes(edge.caller, edge.site.span, passed, False):
                return False
        return bool(program.callers(function))

    def _returns_nothing_else(self, maker: Function, returned: list[Term]) -> bool:
        """But for errors. One that looks an object up before it makes one may return the old one."""
        if len(returned) != 1 or (graph := self.graphs(maker)) is None:
            return False
        made = _allocation(maker, returned[0])
        new = _results(points(graph, made.span) if made else [])
        sources: dict[Term, list[Term]] = {}
        for block in graph.blocks:
            for name, value in (*block.moves, *((i.value, i.source) for i in block.code if type(i) is Snapshot)):
                sources.setdefault(name, []).append(value)
        values = reachable((block.result for block in graph.blocks if block.result), lambda v: sources.get(v, ()))
        return all(object_of(value) in new or value in sources or value[0] in (CONST, OP) for value in values)

    def _escapes(self, function: Function, until: Span, pointer: Term, in_that_call: bool, depth: int = 0) -> bool:
        """Whether the object may be published on the way to a call, or with no call named, anywhere."""
        graph, made = self.graphs(function), _allocation(function, pointer)
        if graph is None or depth > _DEEPEST or (until and not points(graph, until)):
            return True
        births = points(graph, made.span) if made else []
        names = _aliases(graph, _results(births) or {pointer})
        steps = _before(graph, until, in_that_call, births) if until else [i for b in graph.blocks for i in b.code]
        return any(self._publishes(function, step, names, depth) for step in steps)

    def _publishes(self, function: Function, step: Instruction, names: set[Term], depth: int) -> bool:
        if type(step) is Write:
            return _points_into(step.value, names) and object_of(step.address) not in names
        if type(step) is not Call:
            return False
        given = [at for at, argument in enumerate(step.arguments) if _points_into(argument, names)]
        if not given or step.indirect:
            return bool(given)
        if primitive := self.program.knowledge.calls.get(step.callee):
            others = (argument for at, argument in enumerate(step.arguments) if at not in given)
            return not _keeps_it_private(primitive, all(other[0] in (CONST, FUNCTION) for other in others))
        callee = self.program.symbols.resolve(step.callee, function)
        return callee is None or any(self._escapes(callee, 0, (PARAM, at), False, depth + 1) for at in given)


def _allocation(function: Function, pointer: Term) -> Allocation | None:
    return next((made for made in function.allocations if made.pointers[0] == pointer), None)


def _results(calls: list[Point]) -> set[Term]:
    return {call.result for block, at in calls if type(call := block.code[at]) is Call}


def _keeps_it_private(primitive: Primitive, is_alone: bool) -> bool:
    if primitive.lock is not None or primitive.frees is not None or primitive.gets is not None:
        return True
    if primitive.reads and primitive.writes:
        return True  # It copies contents, and no pointer.
    only_prepares = all(entry.channel in ("work", "timer", "tasklet") for entry in primitive.registers)
    return is_alone and only_prepares and bool(primitive.writes or primitive.reads or primitive.registers)


def _points_into(value: Term, names: set[Term]) -> bool:
    """A cast or a tag leaves a pointer what it is."""
    value = object_of(value)
    return value in names or (value[0] in (OP, APPLY) and any(_points_into(part, names) for part in value[2:]))


def _aliases(graph: Graph, names: set[Term]) -> set[Term]:
    known = 0
    while known < len(names):
        known = len(names)
        for block in graph.blocks:
            copies = (*block.moves, *((i.value, i.source) for i in block.code if type(i) is Snapshot))
            names.update(name for name, value in copies if _points_into(value, names))
    return names


def _before(graph: Graph, span: Span, with_the_call: bool, births: list[Point]) -> list[Instruction]:
    """What may run between the making of the object and a call."""

    def back(point: Point) -> Iterator[Point]:
        block, at = point
        if at == 0:
            yield from ((earlier, len(earlier.code)) for earlier in graph.predecessors.get(block, ()))
        elif (block, at - 1) not in births:
            yield block, at - 1

    starts = [(block, at + with_the_call) for block, at in points(graph, span)]
    return [block.code[at - 1] for block, at in reachable(starts, back) if at]
