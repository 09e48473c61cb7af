"""Questions that a function's graph answers by its shape alone."""

from collections.abc import Collection, Iterator

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.graph import Block, Call, Condition, Graph, Span, Write
from lockcheck.ir.ranges import IS_ZERO, constraint
from lockcheck.ir.terms import PARAM

Point = tuple[Block, int]
"""Just before an instruction, or at the block's end."""


def points(graph: Graph, span: Span) -> list[Point]:
    """Of the calls that stand there."""
    return [(b, at) for b in graph.blocks for at, i in enumerate(b.code) if type(i) is Call and i.span == span]


def exits_at(graph: Graph | None, span: Span) -> list[Block]:
    return [block for block in (graph.blocks if graph else ()) if block.result is not None and block.span == span]


def conditions_of(block: Block) -> Iterator[Condition]:
    """Those of its conditions that one block tests."""
    return (condition for condition in block.conditions() if condition.block >= 0)


def leads_to(graph: Graph, first: Span, goals: Collection[Span], without: Collection[Span] = ()) -> bool:
    """Whether a path goes from one call to another, past none of the calls and stores at `without`."""
    return _leads_from(graph, [(block, at + 1) for block, at in points(graph, first)], goals, without)


def is_reached_without(graph: Graph, goal: Span, without: Collection[Span]) -> bool:
    """The same from the function's entry. A place that is no call counts as reached."""
    return not points(graph, goal) or _leads_from(graph, [(graph.blocks[0], 0)], [goal], without)


def _leads_from(graph: Graph, starts: list[Point], goals: Collection[Span], without: Collection[Span]) -> bool:
    def onward(point: Point) -> Iterator[Point]:
        block, at = point
        if at == len(block.code):
            yield from ((successor, 0) for successor in block.successors)
        elif not (isinstance(step := block.code[at], Call | Write) and step.span in without):
            yield block, at + 1

    later = reachable(starts, onward)
    return any(point in later for goal in goals for point in points(graph, goal))


def is_on_every_path(graph: Graph, span: Span, but_refusals: bool = False) -> bool:
    """Of those that return, and are given no null pointer. A refusal is a return of its own, before any work."""
    stops = {block for block, _ in points(graph, span)}
    if but_refusals:
        later = reachable(stops, lambda block: block.successors)
        stops.update(b for b in graph.blocks if b.result and b not in later and Call not in map(type, b.code))

    def onward(block: Block) -> Iterator[Block]:
        for successor, truth in zip(block.successors, (True, False), strict=False) if block not in stops else ():
            atom, values = constraint(block.test, truth) if block.test else ((None,), None)
            if not (atom[0] == PARAM and values == IS_ZERO and not graph.flags >> atom[1] & 1):
                yield successor

    return all(block.result is None or block in stops for block in reachable(graph.blocks[:1], onward))


def exits_past(graph: Graph, spans: Collection[Span], start: Span = 0) -> list[Block]:
    """The returns that a path gets to with none of these calls: from the entry, or from the call at `start`."""

    def onward(point: Point) -> Iterator[Point]:
        block, at = point
        if not any(type(step) is Call and step.span in spans for step in block.code[at:]):
            yield from ((successor, 0) for successor in block.successors)
            yield block, len(block.code)

    starts = [(block, at + 1) for block, at in points(graph, start)] if start else [(graph.blocks[0], 0)]
    reached = reachable(starts, onward)
    return [block for block in graph.blocks if block.result is not None and (block, len(block.code)) in reached]
