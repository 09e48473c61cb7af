"""Tells the two halves of a project's own lock from two functions that have each lost a half.

One that has lost its unlock has work to do under the lock. A wrapper has none, beyond noting the lock's owner or depth.
"""

from collections.abc import Iterator, Sequence

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function, Hold, Imbalance
from lockcheck.ir.graph import Block, Call, Graph, Instruction, Read, Span, Write
from lockcheck.ir.terms import ANY, CONST, GLOBAL, LOAD, OP, OPAQUE, PARAM, Term, parts, place_name
from lockcheck.link.program import Program
from lockcheck.verify.control_flow import exits_at, exits_past, points
from lockcheck.verify.failures import failed_before
from lockcheck.verify.partners import opposites
from lockcheck.verify.routes import Graphs


def fellow_bookkeeper(program: Program, graphs: Graphs, function: Function, imbalance: Imbalance) -> Function | None:
    """One that does the opposite, where this does nothing under the lock, or only keeps the same books as that one."""
    mine, family = _books(program, graphs, function, imbalance), imbalance.hold.lock.family
    if mine is None or program.contracts.is_even_elsewhere(function, family):
        return None
    # Two bugs may change one field too. So nothing may show the function, or the lock, in any other use.
    is_used = program.callers(function) or function in program.pointers.slots_of
    if mine and (is_used or family in program.contracts.taken_for_their_own_use):
        return None
    for other, half in opposites(program, imbalance):
        if other.symbol != function.symbol and not (half.counterpart or half.stranded):
            if not mine or mine & (_books(program, graphs, other, half) or set()):
                return other
    return None


def _books(program: Program, graphs: Graphs, function: Function, imbalance: Imbalance) -> set[str | None] | None:
    """The fields that it uses in its part of the critical section. None if it may do more there."""
    hold = imbalance.hold
    if imbalance.counterpart or imbalance.stranded or not (graph := graphs(function)) or not points(graph, hold.span):
        return None
    if imbalance.acquired and _is_optional(graph, hold.span, imbalance.exit):
        return None
    fields, way_to_the_lock = set(), _loads_on_the_way(graph, hold)
    answers = {step.result for block, at in points(graph, hold.span) if type(step := block.code[at]) is Call}
    is_busy = gives_data = False
    for block, code in _under_the_lock(program, graph, imbalance):
        is_busy |= block.is_busy
        # What a macro does around its lock call is part of that call.
        for step in (step for step in code if isinstance(step, Call | Read | Write) and step.span != hold.span):
            if isinstance(step, Call):
                if _is_work(program, step):
                    return None
            elif (LOAD, step.address) not in way_to_the_lock and step.address[0] not in (PARAM, OPAQUE):
                fields.add(place_name(step.address))
        gives_data |= not all(part[0] in (CONST, OP, OPAQUE) or part in answers for part in parts(block.result or ANY))
    # Where in its block an inert call stands is not known. To return the locked object shows what the lock is for.
    return None if (gives_data or is_busy) and not (fields or function.returns_locked) else fields


def _loads_on_the_way(graph: Graph, hold: Hold) -> set[Term]:
    """Those that find the lock, or ask a global whether it is in use at all."""
    tests = (condition.test for block, _ in points(graph, hold.span) for condition in block.conditions())
    settings = (part for test in tests for part in parts(test) if part[0] == LOAD and part[1][0] == GLOBAL)
    return {*parts(hold.lock.address), *settings}


def _under_the_lock(program: Program, graph: Graph, imbalance: Imbalance) -> Iterator[tuple[Block, list[Instruction]]]:
    """What follows an acquisition or comes before a release, and the exit. Not what only a failure leads to."""

    def earlier(block: Block) -> Sequence[Block]:
        return graph.predecessors.get(block, ())

    def inward(block: Block) -> Sequence[Block]:
        return block.successors if imbalance.acquired else earlier(block)

    exits = exits_at(graph, imbalance.exit)
    on_the_way = reachable(exits, earlier)
    for block, at in points(graph, imbalance.hold.span):
        yield block, block.code[at + 1 :] if imbalance.acquired else block.code[:at]
        inside = reachable(inward(block), inward) & on_the_way
        for each in inside.union(exits) - {block}:
            if not any(failed_before(program, graph, each)):
                yield each, each.code if each in inside else []


def _is_optional(graph: Graph, taking: Span, exit: Span) -> bool:
    """Whether the same return is reached without the lock. A wrapper would have told its caller so."""
    return any(block.span == exit for block in exits_past(graph, [taking]))


def _is_work(program: Program, call: Call) -> bool:
    """Another lock or unlock is none. Nor is a fixed message, or a question such as which thread is running."""
    primitive = program.knowledge.calls.get(call.callee)
    if primitive and (primitive.acquire or primitive.release):
        return False
    if call.indirect or any(argument[0] != CONST for argument in call.arguments):
        return True
    return all(argument[1] is not None for argument in call.arguments) if call.arguments else not call.used
