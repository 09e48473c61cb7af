"""Tells the two halves of a project's own lock from two functions that have each lost a half.

One that has lost its unlock has work to do under the lock. A wrapper has none, beyond noting the lock's owner or depth.
"""

from collections.abc import Iterator, Sequence

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function, Imbalance
from lockcheck.ir.graph import Block, Call, Graph, Instruction, Read, Write
from lockcheck.ir.terms import CONST, LOAD, OPAQUE, PARAM, parts, place_name
from lockcheck.link.program import Program
from lockcheck.verify.control_flow import points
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
    """The fields that it uses in its part of the critical section. None if it does more there, or gives data back."""
    hold = imbalance.hold
    if imbalance.counterpart or imbalance.stranded or not (graph := graphs(function)) or not points(graph, hold.span):
        return None
    fields, is_busy, way_to_the_lock = set(), False, set(parts(hold.lock.address))
    for block, code in _under_the_lock(graph, imbalance):
        is_busy |= block.is_busy
        # What a macro does around its lock call is part of that call.
        for step in (step for step in code if isinstance(step, Call | Read | Write) and step.span != hold.span):
            if isinstance(step, Call):
                if _is_work(program, step):
                    return None
            elif (LOAD, step.address) not in way_to_the_lock and step.address[0] not in (PARAM, OPAQUE):
                fields.add(place_name(step.address))
    results = (part for block in graph.blocks if block.result for part in parts(block.result))
    gives_data = any(part[0] == LOAD and place_name(part[1]) in fields for part in results)
    # Where in its block an inert call stands is not known. To return a locked object shows what the lock is for.
    may_work = is_busy and not (fields or function.returns_locked)
    return None if gives_data or may_work else fields


def _under_the_lock(graph: Graph, imbalance: Imbalance) -> Iterator[tuple[Block, list[Instruction]]]:
    """What follows an acquisition, or comes before a release, on the way to the exit that is out of balance."""

    def earlier(block: Block) -> Sequence[Block]:
        return graph.predecessors.get(block, ())

    def inward(block: Block) -> Sequence[Block]:
        return block.successors if imbalance.acquired else earlier(block)

    on_the_way = reachable((b for b in graph.blocks if b.result is not None and b.span == imbalance.exit), earlier)
    for block, at in points(graph, imbalance.hold.span):
        yield block, block.code[at + 1 :] if imbalance.acquired else block.code[:at]
        yield from ((each, each.code) for each in reachable(inward(block), inward) if each in on_the_way)


def _is_work(program: Program, call: Call) -> bool:
    """Another lock or unlock is none. Nor is a fixed message, or a question such as which thread is running."""
    primitive = program.knowledge.calls.get(call.callee)
    if primitive and (primitive.acquire or primitive.release):
        return False
    if call.indirect or any(argument[0] != CONST for argument in call.arguments):
        return True
    return all(argument[1] is not None for argument in call.arguments) if call.arguments else not call.used
