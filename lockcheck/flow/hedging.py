"""Recognises code that asks memory whether it holds a lock before it unlocks."""

from lockcheck.flow.state import FALSE, TRUE, State
from lockcheck.flow.walk import Walk
from lockcheck.ir.facts import Hold
from lockcheck.ir.graph import Block, Call, Span
from lockcheck.ir.terms import APPLY, CONST, LOAD, Term, parts

_LONGEST_CONDITION = 3


def is_hedged(walk: Walk, state: State, hold: Hold, acquired: bool) -> bool:
    """Whether an unbalanced path passes a test of memory that guards an unlock, and is reached locked and unlocked."""
    family = hold.lock.family
    if family not in walk.hedges:
        walk.hedges[family] = _hedges(walk, family)
    hedges, crumb = walk.hedges[family], state.trail
    while hedges and crumb is not None:
        crumb, span, what, _ = crumb
        if what in (TRUE, FALSE) and span in hedges:
            if hold.span < span if acquired else hold.span in hedges[span]:
                return True
    return False


def _hedges(walk: Walk, family: str) -> dict[Span, set[Span]]:
    """Each such test, with the unlocks that it guards."""
    found: dict[Span, set[Span]] = {}
    points = (locks for seen in walk.seen.values() for locks in seen)
    first = min((hold.span for locks in points for hold in locks.held if hold.lock.family == family), default=0)
    # In a loop, a missing lock or unlock by itself brings the next turn to the test in another state.
    blocks = walk.graph.blocks
    looping = {
        index for block in blocks for head in block.successors[:1] for index in range(head.index, block.index + 1)
    }
    sources: dict[Term, list[Term]] = {}
    for phi, value in (move for block in blocks for move in block.moves):
        sources.setdefault(phi, []).append(value)
    for block in blocks:
        if (
            block.test is not None
            and block.span > first
            and block.index not in looping
            and _is_opaque(block.test, sources)
        ):
            held = {any(hold.lock.family == family for hold in locks.held) for locks in walk.seen.get(block, ())}
            if len(held) == 2 and (unlocks := _unlocks_behind(walk, block, family, _LONGEST_CONDITION)):
                found.setdefault(block.span, set()).update(unlocks)
    return found


def _is_opaque(test: Term, sources: dict[Term, list[Term]]) -> bool:
    """It reads memory or hands an object to a function, or it is about a variable that was set by doing so."""
    earlier = [value for part in parts(test) for value in sources.get(part, ())]
    return any(
        part[0] == LOAD or (part[0] == APPLY and any(argument[0] != CONST for argument in part[2:]))
        for term in (test, *earlier)
        for part in parts(term)
    )


def _unlocks_behind(walk: Walk, block: Block, family: str, tests: int) -> set[Span]:
    found: set[Span] = set()
    for arm in block.successors:
        calls = [call for call in arm.code if type(call) is Call]
        found |= {call.span for call in calls if (call.span, family) in walk.releases}
        if arm.test is not None and tests > 1 and all(call.used for call in calls):
            found |= _unlocks_behind(walk, arm, family, tests - 1)
    return found
