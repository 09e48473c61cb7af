"""The locks that a function itself holds at one of its lines. Linking keeps them only for calls, so it walks again."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from lockcheck.flow.plan import Callees, Plan
from lockcheck.flow.state import Property
from lockcheck.flow.walk import Walk
from lockcheck.ir.facts import Hold
from lockcheck.ir.graph import Call, Graph, Read, Span, Unreadable, Write, span_range
from lockcheck.packs.schema import Knowledge

_LEAVES = re.compile(r"\b(?:goto|break|continue)\b|\}")
_NO_LOCKS = (Property((), (), (), ()),)


class Point(NamedTuple):
    span: Span
    """The code that the answer was taken from; 0 for the function's entry."""
    after: bool
    """The answer is for just after that code, not just before."""
    must: tuple[Hold, ...]
    may: tuple[Hold, ...]
    """Held on some paths only."""
    dropped: frozenset[str]
    """The caller's classes that some path has released."""
    always_dropped: frozenset[str]
    reached: bool


class _Event(NamedTuple):
    span: Span
    before: Collection[Property]
    after: Collection[Property]


def point_at(graphs: Sequence[Graph], knowledge: Knowledge, callees: Callees, code: str, start: int, end: int) -> Point:
    """For the line `code[start:end]`, over all the function's `#if` variants. `code` has its comments blanked."""
    variants = [list(_events(Plan(graph, knowledge, callees))) for graph in graphs]
    exact = [event for events in variants if (event := _on_line(events, start, end))]
    if exact:
        return _point(exact[0].span, False, [locks for event in exact for locks in event.before])
    # A line such as `i++` leaves no instruction. It is like the next one, unless control goes elsewhere first.
    entry, *events = variants[0]
    following = min((event for event in events if _start(event) >= end), key=_start, default=None)
    if following and not _LEAVES.search(code, start, _start(following)):
        return _point(following.span, False, following.before)
    earlier = sorted((event for event in events if _start(event) < start), key=_start)
    enclosing = _enclosing_stretches(code, span_range(graphs[0].span)[0], start)
    last = next((e for e in reversed(earlier) if e.after and any(_start(e) in part for part in enclosing)), entry)
    return _point(last.span, True, last.after)


def _start(event: _Event) -> int:
    return span_range(event.span)[0]


def _on_line(events: list[_Event], start: int, end: int) -> _Event | None:
    """The first to happen of those that start on the line, or else of those that run across it."""
    starting = (event for event in events if event.span and start <= _start(event) < end)
    crossing = (event for event in events if _start(event) < start < span_range(event.span)[1])
    return next(starting, None) or next(crossing, None)


def _enclosing_stretches(code: str, start: int, end: int) -> list[range]:
    """The text before `end`, less the blocks that close before it."""
    open_blocks: list[list[range]] = [[]]
    for brace in re.compile("[{}]").finditer(code, start, end):
        open_blocks[-1].append(range(start, brace.start()))
        start = brace.end()
        if brace[0] == "{":
            open_blocks.append([])
        elif len(open_blocks) > 1:
            open_blocks.pop()
    return [*(part for block in open_blocks for part in block), range(start, end)]


def _events(plan: Plan) -> Iterator[_Event]:
    """The entry, and then all that has a place, in the order of the blocks."""
    seen = _walked(plan).seen if plan.active else None
    blocks = plan.graph.blocks
    held: Collection[Property] = _NO_LOCKS if seen is None else seen.get(blocks[0], _NO_LOCKS)
    yield _Event(0, held, held)
    for block in blocks:
        held = _NO_LOCKS if seen is None else seen.get(block, ())
        for instruction in block.code:
            after = held if seen is None else seen.get(instruction, held)
            if isinstance(instruction, Call | Read | Write):
                yield _Event(instruction.span, held, after)
            held = after
        if block.span and (block.test is not None or block.result is not None):
            yield _Event(block.span, held, held if block.test is not None else ())


def _walked(plan: Plan) -> Walk:
    try:
        walk = Walk(plan, True, plan.steps, plan.relevance)
        walk.run()
    except Unreadable:
        walk = Walk(plan, False, plan.steps, plan.relevance)
        walk.run()
    return walk


def _point(span: Span, after: bool, paths: Collection[Property]) -> Point:
    holds = {_identity(hold): hold for locks in reversed(list(paths)) for hold in locks.held}
    sure = [{_identity(hold) for hold in locks.held if not hold.lock.loose} for locks in paths]
    must = tuple(hold for key, hold in holds.items() if all(key in path for path in sure))
    may = tuple(hold for hold in holds.values() if hold not in must)
    owed = [frozenset(hold.lock.family for hold in locks.owed) for locks in paths] or [frozenset()]
    return Point(span, after, must, may, frozenset.union(*owed), frozenset.intersection(*owed), bool(paths))


def _identity(hold: Hold) -> tuple[str, str]:
    return hold.lock.family, hold.name
