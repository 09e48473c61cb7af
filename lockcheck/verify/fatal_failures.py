"""Whether the process outlives the failure that a claim needs."""

from collections.abc import Iterator
from typing import NamedTuple

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function, Imbalance
from lockcheck.ir.graph import Block, Call, Graph, Instruction, Span, span_range
from lockcheck.ir.ranges import EVERYTHING, IS_ZERO, NONZERO, Range, constraint, meet, range_of
from lockcheck.ir.terms import ANY, THREAD_EXIT, Term
from lockcheck.link.chains import Chain
from lockcheck.link.primitive_effects import ACQUIRE, WAIT
from lockcheck.link.program import Program
from lockcheck.verify.control_flow import exits_at, points
from lockcheck.verify.routes import Graphs

_FARTHEST_CALLER = 3
_MOST_WAYS = 200
"""Budgets: past them, the process is taken to go on."""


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
    exits = exits_at(graphs(function), leak.exit) if leak.acquired else []
    return bool(exits) and all(_is_fatal(program, graphs, function, _result(block, {}), 0) for block in exits)


def last_call_with_no_return(program: Program, graphs: Graphs, function: Function, leak: Imbalance) -> str:
    """An unread callee after which a function that owes a result just ends, as it may after one that aborts."""
    falls_off = function.returns_value and span_range(leak.exit)[1] == function.end
    for block in exits_at(graphs(function), leak.exit) if falls_off and leak.acquired and leak.counterpart else ():
        while not block.code and block.dominator and block.dominator.successors == (block,):
            block = block.dominator
        if block.code and type(last := block.code[-1]) is Call and last.callee not in program.knowledge.calls:
            return "" if program.symbols.resolve(last.callee, function) else last.callee
    return ""


def unshown_survival(program: Program, graphs: Graphs, chain: Chain) -> Iterator[str]:
    """A callee that can return, as an allocator does, gets there only once it has begun to end the process."""
    for link in list(chain.links())[1:]:
        graph = graphs(link.function) if link.edge and not link.function.summary.never_returns else None
        if graph and (calls := points(graph, link.span)):
            if not any(_can_return(program, link.function, block, at) for block, at in calls):
                yield f"that it matters, as `{link.function.name}` is ending the process by then"


def _can_return(program: Program, function: Function, start: Block, at: int) -> bool:
    def goes_on(block: Block) -> bool:
        return not any(_never_returns(program, function, step) for step in block.code[at if block is start else 0 :])

    later = reachable([start], lambda block: block.successors if goes_on(block) else ())
    return any((block.result or block.first_value) and goes_on(block) for block in later)


def _never_returns(program: Program, caller: Function, step: Instruction) -> bool:
    callee = program.symbols.resolve(step.callee, caller) if type(step) is Call and not step.indirect else None
    return callee is not None and callee.summary.never_returns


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
            if _never_returns(program, caller, call):
                arms = ()
                break
            if _may_wait(program, caller, call):
                yield None
        else:
            if block.result:
                yield way
        answer = range_of(block.test, dict.fromkeys(carriers, result).get) if block.test else EVERYTHING
        if arms and not (meet(answer, IS_ZERO) and meet(answer, NONZERO)):
            arms, is_told = (arms[answer == IS_ZERO],), True
        carriers |= {phi for phi, value in block.moves if value in carriers}
        for onward in (_Way(arm, 0, carriers, is_told) for arm in arms):
            if onward.block.index <= block.index or len(ways) > _MOST_WAYS:
                yield None
            elif onward not in ways:
                ways.append(onward)


def _may_wait(program: Program, caller: Function, call: Call) -> bool:
    if not call.indirect and (callee := program.symbols.resolve(call.callee, caller)):
        return any(effect.what in (ACQUIRE, WAIT) for effect, _ in program.effects.of(callee))
    primitive = program.knowledge.calls.get(call.callee)
    return call.indirect or bool(primitive and (primitive.acquire or primitive.waits_for))
