"""Lists the paths that end with one lock more or less than they began with."""

from collections import Counter

from lockcheck.flow.lock_tests import LockTests
from lockcheck.flow.outcomes import End, Ends, overlap
from lockcheck.flow.state import LOCKING, State, branches
from lockcheck.flow.walk import Walk
from lockcheck.ir.facts import Hold, Imbalance
from lockcheck.ir.graph import Block, Call, Graph, Span, Write
from lockcheck.ir.terms import LOCAL, PHI, VALUE, Term

_MOST_ALIKE = 500
"""Exits that leave one hold over. Each is weighed against all the others."""


def imbalances(ends: Ends, tests: LockTests) -> tuple[Imbalance, ...]:
    found: dict[tuple[object, ...], Imbalance] = {}
    alike: Counter[Hold] = Counter()
    for end in ends.ends:
        for hold in end.held + end.owed:
            acquired = hold in end.held
            key = (hold.lock.family, acquired, hold.span, end.ending.block.span if acquired else 0)
            alike[hold] += key not in found
            known = found.get(key)
            could_be_surer = known is None or (known.hold.lock.loose, bool(known.asked)) > (hold.lock.loose, False)
            if could_be_surer and alike[hold] <= _MOST_ALIKE:
                imbalance = _imbalance(ends, tests, end, hold, acquired)
                found[key] = min(found.get(key, imbalance), imbalance, key=lambda i: (i.hold.lock.loose, bool(i.asked)))
    return tuple(found.values())


def _imbalance(ends: Ends, tests: LockTests, end: End, hold: Hold, acquired: bool) -> Imbalance:
    walk, family = ends.walk, hold.lock.family
    state, block, _ = end.ending
    failing = end.result[1] < 0 or (walk.graph.returns_pointer and end.result[1] <= 0)
    errors = (walk.knowledge.constants.get(name) for name in walk.knowledge.names.positive_errors)
    failing = failing or (end.result[0] == end.result[1] and end.result[0] in errors)
    others = ends.distinct(family) if ends.contradicted[family] and not hold.lock.loose else {}
    rivals = [
        other for net, group in others.items() if net != end.net(family) for other in group if overlap(end, other)
    ]
    return Imbalance(
        hold,
        acquired,
        block.span,
        branches(state.trail, since=hold.span) if acquired else branches(state.trail, until=hold.span),
        walk.operations.get((family, not acquired), 0),
        failing,
        hold.span not in walk.balanced,
        failing and acquired and any(rival.result[1] < 0 and rival.net(family) == 0 for rival in rivals),
        hold.lock.cls != hold.lock.kind
        or not any(h.span == hold.span and h.lock.cls != h.lock.kind for h in end.held + end.owed),
        bool(rivals),
        0 if hold.lock.loose else tests.on_path(state, family, acquired),
        not hold.through and hold.flags is not None and _is_stranded(walk.graph, hold.flags),
        _jumps(walk, block, hold) if acquired and not hold.lock.loose else (),
        end.result[0] > 0 and not walk.graph.returns_pointer,
        0 if acquired else _first_release(walk, state, hold),
    )


def _first_release(walk: Walk, state: State, hold: Hold) -> Span:
    """The path's first operation on the lock, if that is an earlier release which it has taken back."""
    family, first, crumb = hold.lock.family, 0, state.trail
    while walk.retaken and crumb is not None:
        crumb, span, what, _ = crumb
        if what == LOCKING and ((span, family) in walk.releases or (span, family) in walk.takings):
            first = span
    is_declared = any(held.lock.family == family for held in walk.entry_holds)
    is_same = first in walk.retaken and walk.retaken[first].lock == hold.lock
    return first if is_same and not (is_declared or hold.through) else 0


def _is_stranded(graph: Graph, flags: Term) -> bool:
    """Whether they lie in a variable that nothing but locking gives a value, or reads."""
    values = {term for term, name in graph.names.items() if (LOCAL, name) == flags}
    if not values or any(value[0] not in (VALUE, PHI) for value in values):
        return False
    used: list[Term] = [block.result for block in graph.blocks if block.result]
    for instruction in (instruction for block in graph.blocks for instruction in block.code):
        if type(instruction) is Call:
            used += (instruction.result, *instruction.arguments, *(output.after for output in instruction.outputs))
        elif type(instruction) is Write:
            used.append(instruction.value)
    return values.isdisjoint(used)


def _jumps(walk: Walk, exit: Block, hold: Hold) -> tuple[Span, ...]:
    """Goes back from an exit to the blocks that only paths with the lock leave. Each is a cause of its own."""
    found, queue, seen = [], [exit], {exit}
    for block in queue:
        holding = {hold in locks.held for locks in walk.leaving(block)}
        if holding == {True}:
            found.append(block.span if block.test is None and block is not exit else 0)
        elif True in holding:
            queue += [before for before in walk.graph.predecessors.get(block, ()) if before not in seen]
            seen.update(walk.graph.predecessors.get(block, ()))
    return tuple(sorted(set(found))) if len(set(found)) > 1 and all(found) else ()
