"""Whether the process outlives a failure on which a lock is lost."""

from collections.abc import Iterator
from typing import NamedTuple

from lockcheck.ir.facts import Function, Imbalance
from lockcheck.ir.graph import Block, Call, Graph, Span
from lockcheck.ir.ranges import EVERYTHING, IS_ZERO, NONZERO, Range, constraint, meet, range_of
from lockcheck.ir.terms import ANY, THREAD_EXIT, Term
from lockcheck.link.primitive_effects import ACQUIRE, WAIT
from lockcheck.link.program import Program
from lockcheck.verify.control_flow import points
from lockcheck.verify.routes import Graphs

_FARTHEST_CALLER = 3
"""A budget: past it, the process is taken to go on."""


class _Way(NamedTuple):
    """A path through a caller, after the call."""

    block: Block
    start: int
    carriers: frozenset[Term]
    """The values that are the callee's result."""
    is_told: bool
    """A test of that result has chosen it."""


def ends_the_process(program: Program, graphs: Graphs, function: Function, leak: Imbalance) -> bool:
    """Whether all the callers are known, and each answers what this exit returns by ending the process."""
    graph = graphs(function) if leak.acquired else None
    exits = [block for block in (graph.blocks if graph else ()) if block.result and block.span == leak.exit]
    return bool(exits) and all(_is_fatal(program, graphs, function, _result(block, {}), 0) for block in exits)


def _is_fatal(program: Program, graphs: Graphs, callee: Function, result: Range, depth: int) -> bool:
    if result == EVERYTHING or depth > _FARTHEST_CALLER or program.is_open(callee) or callee in program.handlers:
        return False
    for edge in program.callers(callee):
        caller, graph = edge.caller, graphs(edge.caller)
        for way in _ways_out(program, caller, graph, edge.site.span, result) if graph else [None]:
            if way is None or way.block.result == THREAD_EXIT:
                return False
            passed_up = _result(way.block, dict.fromkeys(way.carriers, result))
            if not (way.is_told and caller.name in program.knowledge.names.entry_points):
                if not _is_fatal(program, graphs, caller, passed_up, depth + 1):
                    return False
    return bool(program.callers(callee))


def _result(exit: Block, known: dict[Term, Range]) -> Range:
    for condition in exit.conditions():
        term, values = constraint(condition.test, condition.truth)
        known[term] = meet(known.get(term, EVERYTHING), values) or values
    return range_of(exit.result or ANY, known.get)


def _ways_out(program: Program, caller: Function, graph: Graph, span: Span, result: Range) -> Iterator[_Way | None]:
    """The returns after a call with this result. None for a path that loops, or may wait for a lock or a thread."""
    calls = [(block, at, call) for block, at in points(graph, span) if type(call := block.code[at]) is Call]
    ways = [_Way(block, at + 1, frozenset([call.result]), False) for block, at, call in calls]
    if len(ways) != 1:
        yield None
    for way in ways:
        block, start, carriers, is_told = way
        arms = block.successors
        for call in (step for step in block.code[start:] if type(step) is Call):
            callee = None if call.indirect else program.symbols.resolve(call.callee, caller)
            if callee and callee.summary.never_returns:
                arms = ()
                break
            if _may_wait(program, call, callee):
                yield None
        else:
            if block.result:
                yield way
        answer = range_of(block.test, dict.fromkeys(carriers, result).get) if block.test else EVERYTHING
        if arms and not (meet(answer, IS_ZERO) and meet(answer, NONZERO)):
            arms, is_told = (arms[answer == IS_ZERO],), True
        carriers |= {phi for phi, value in block.moves if value in carriers}
        for onward in (_Way(arm, 0, carriers, is_told) for arm in arms):
            if onward.block.index <= block.index:
                yield None
            elif onward not in ways:
                ways.append(onward)


def _may_wait(program: Program, call: Call, callee: Function | None) -> bool:
    if callee:
        return any(effect.what in (ACQUIRE, WAIT) for effect, _ in program.effects.of(callee))
    primitive = program.knowledge.calls.get(call.callee)
    return call.indirect or bool(primitive and (primitive.acquire or primitive.waits_for))
