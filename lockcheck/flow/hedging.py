"""Recognises code that asks whether it holds a lock, in a way that was not followed, before it locks or unlocks."""

from collections.abc import Collection, Container
from functools import cached_property

from lockcheck.flow.state import FALSE, TRUE, Property, State
from lockcheck.flow.walk import Walk
from lockcheck.ir.facts import Fault, Hold
from lockcheck.ir.graph import Block, Call, Span
from lockcheck.ir.ranges import constraint
from lockcheck.ir.terms import ANY, APPLY, CONST, LOAD, LOCAL, OP, PARAM, VALUE, Term, parts

_LONGEST_CONDITION = 3


class Hedges:
    """A hedge is a test that is reached both with and without a lock, and that guards an operation on it."""

    def __init__(self, walk: Walk) -> None:
        self.walk = walk
        self._before_unlocks: dict[str, dict[Span, set[Span]]] = {}
        self._repeats: dict[Span, set[Span]] = {}

    def on_path(self, state: State, hold: Hold, acquired: bool, sorting: Collection[Span]) -> bool:
        """Whether an unbalanced path passes one that guards an unlock, or one of `sorting`."""
        hedges, crumb = self._unlock_hedges(hold.lock.family), state.trail
        if acquired:
            if hold.span not in self._repeats:
                self._repeats[hold.span] = self._asking_again(hold)
            sorting = {*sorting, *self._repeats[hold.span]}
        last_cases = self._last_cases if acquired else ()
        while (hedges or sorting or last_cases) and crumb is not None:
            crumb, span, what, _ = crumb
            if what == FALSE and span in last_cases:
                return True
            if what in (TRUE, FALSE) and span in sorting:
                return True
            if what in (TRUE, FALSE) and span in hedges:
                if hold.span < span if acquired else hold.span in hedges[span]:
                    return True
        return False

    def sorting(self, family: str) -> set[Span]:
        """The tests that may send each path its right way, where one was seen to leak and another to unlock twice."""
        return {block.span for block in self._reached_both_ways(family) if self._sorts(block, family)}

    def _asking_again(self, hold: Hold) -> set[Span]:
        """The tests of a parameter after a callee, given nothing but that, has decided whether to take the lock."""
        blocks = self.walk.graph.blocks
        calls = [(block, call) for block in blocks for call in block.code if type(call) is Call]
        condition = next((block.condition for block, call in calls if call.span == hold.span), None)
        atom = constraint(condition.test, True)[0] if condition and condition.truth else None
        asked = next((call.arguments for _, call in calls if call.result == atom), ())
        if len(asked) != 1 or asked[0][0] != PARAM or not self.walk.graph.flags >> asked[0][1] & 1:
            return set()
        return {b.span for b in blocks if b.test is not None and b.span > hold.span and asked[0] in parts(b.test)}

    def before(self, fault: Fault) -> bool:
        """Whether one guards a second lock or a second unlock."""
        family = fault.hold.lock.family
        if fault.kind == "unlock-again":
            return any(
                fault.span in self._behind(block, self.walk.releases, family) and self._has_unlike_arms(block, family)
                for block in self._reached_both_ways(family)
            )
        tests = [block for block in self._reached_both_ways(family) if self._sorts(block, family)]
        tests += filter(self._asks_a_callees_flag, self.walk.undecided)
        guarded = (self._behind(block, self.walk.takings, family) for block in tests)
        return fault.kind.startswith("relock") and any(fault.span in locks for locks in guarded)

    def _unlock_hedges(self, family: str) -> dict[Span, set[Span]]:
        """Each with the unlocks that it guards."""
        if family not in self._before_unlocks:
            found = self._before_unlocks[family] = {}
            points = (locks for seen in self.walk.seen.values() for locks in seen)
            first = min((h.span for locks in points for h in locks.held if h.lock.family == family), default=0)
            for block in self._reached_both_ways(family):
                unlocks = self._behind(block, self.walk.releases, family)
                if unlocks and (self._sorts(block, family) or (block.span > first and self._asks_memory(block))):
                    found.setdefault(block.span, set()).update(unlocks)
        return self._before_unlocks[family]

    def _behind(self, block: Block, operations: Container[tuple[Span, str]], family: str, tests: int = 1) -> set[Span]:
        """The operations in the arms of a condition that starts here."""
        found: set[Span] = set()
        for arm in block.successors:
            calls = [call for call in arm.code if type(call) is Call]
            found |= {call.span for call in calls if (call.span, family) in operations}
            if not arm.code and len(arm.successors) == 1 and _is_an_alternative(arm.successors[0], block):
                found |= self._behind(arm, operations, family, tests)
            if arm in self.walk.undecided and tests < _LONGEST_CONDITION and all(call.used for call in calls):
                found |= self._behind(arm, operations, family, tests + 1)
        return found

    def _reached_both_ways(self, family: str) -> list[Block]:
        seen, found = self.walk.seen, []
        for block in self.walk.graph.blocks:
            if block.test is not None and block.span and block in seen:
                last = self.walk.steps.get(block.index, (block,))[-1]
                if len({_holds(locks, family) for locks in seen.get(last, ())}) == 2:
                    found.append(block)
        return found

    def _sorts(self, block: Block, family: str) -> bool:
        """Whether its answer was not known, and just one of its arms is written for a path that has the lock."""
        return block in self.walk.undecided and not _is_an_input(block) and self._has_unlike_arms(block, family)

    def _has_unlike_arms(self, block: Block, family: str) -> bool:
        return len({self._unlocks_next(arm, family) for arm in block.successors}) == 2

    def _unlocks_next(self, start: Block, family: str) -> bool:
        queue, seen = [start], {start}
        for block in queue:
            operations = ((call.span, family) for call in block.code if type(call) is Call)
            first = next((key for key in operations if key in self.walk.releases or key in self.walk.takings), None)
            if first in self.walk.releases:
                return True
            if first is None:
                queue += [successor for successor in block.successors if successor not in seen]
                seen.update(block.successors)
        return False

    def _asks_a_callees_flag(self, block: Block) -> bool:
        """Whether it tests a local whose address a callee was given, as one does that may drop the lock."""
        name = self.walk.graph.names.get(constraint(block.test or ANY, True)[0])
        calls = (call for earlier in self.walk.graph.blocks for call in earlier.code if type(call) is Call)
        return any((LOCAL, name) in call.arguments and call not in self.walk.taken for call in calls)

    def _asks_memory(self, block: Block) -> bool:
        """It reads memory or hands an object to a function, or it is about a variable that was set by doing so."""
        # In a loop, a missing lock or unlock by itself brings the next turn to the test in another state.
        if block.test is None or block.index in self._looping:
            return False
        earlier = [value for part in parts(block.test) for value in self._sources.get(part, ())]
        return any(
            part[0] == LOAD or (part[0] == APPLY and any(argument[0] != CONST for argument in part[2:]))
            for term in (block.test, *earlier)
            for part in parts(term)
        )

    @cached_property
    def _last_cases(self) -> set[Span]:
        """The last of several tests of a state in memory, if nothing follows it. It may have no other value left."""
        states: dict[Term, set[Term]] = {}
        found = set()
        for block in self.walk.graph.blocks:
            test = block.test
            if test is not None and test[:2] == (OP, "==") and test[3][0] == CONST and test[3][2]:
                states.setdefault(test[2], set()).add(test[3])
                is_last = len(states[test[2]]) > 1 and _just_ends(block.successors[1])
                if is_last and any(part[0] == LOAD for part in parts(test[2])):
                    found.add(block.span)
        return found

    @cached_property
    def _looping(self) -> set[int]:
        blocks = self.walk.graph.blocks
        return {at for block in blocks for head in block.successors[:1] for at in range(head.index, block.index + 1)}

    @cached_property
    def _sources(self) -> dict[Term, list[Term]]:
        found: dict[Term, list[Term]] = {}
        for phi, value in (move for block in self.walk.graph.blocks for move in block.moves):
            found.setdefault(phi, []).append(value)
        return found


def _holds(locks: Property, family: str) -> bool:
    return any(hold.lock.family == family for hold in locks.held)


def _just_ends(block: Block) -> bool:
    while not block.code and len(block.successors) == 1 and block.successors[0].index > block.index:
        block = block.successors[0]
    return not block.code and block.result == ANY


def _is_an_alternative(join: Block, test: Block) -> bool:
    """Whether it is where the tests of an `||` meet."""
    return join.condition is not None and join.condition is not test.condition and join.condition.test[:2] == (OP, "|")


def _is_an_input(block: Block) -> bool:
    """A parameter is followed exactly. A call's error, or one that is handed nothing, knows nothing of these locks."""
    atom = constraint(block.test or ANY, True)[0]
    if atom[0] == VALUE:
        return any(type(call) is Call and call.result == atom for call in block.code)
    return atom[0] == PARAM or (atom[0] == APPLY and all(argument[0] == CONST for argument in atom[2:]))
