"""Finds the tests by which code may be asking whether it holds a lock, in a way that the solver could not follow.

Such a test is reached both with and without the lock, and just one of its arms goes on to an operation on it.
"""

from collections.abc import Container
from functools import cached_property

from lockcheck.flow.state import FALSE, TRUE, State
from lockcheck.flow.walk import Walk
from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Fault
from lockcheck.ir.graph import Block, Call, Span
from lockcheck.ir.ranges import constraint
from lockcheck.ir.terms import ANY, PARAM, VALUE


class LockTests:
    def __init__(self, walk: Walk) -> None:
        self.walk = walk
        self._before_unlocks: dict[str, dict[Span, tuple[Block, Block]]] = {}

    def on_path(self, state: State, family: str, acquired: bool) -> Span:
        """One that an unbalanced path passes, and that would keep every path in balance if it did ask that."""
        tests, crumb = self._unlock_tests(family), state.trail
        while tests and crumb is not None:
            crumb, span, what, _ = crumb
            if what in (TRUE, FALSE) and span in tests:
                unlocking, other = tests[span]
                if acquired and (False not in self._holding(unlocking, family) or self._ends_with(family, False)):
                    return span
                if not acquired and (True not in self._holding(other, family) or self._ends_with(family, True)):
                    return span
        return 0

    def before(self, fault: Fault) -> Span:
        """One that decides about a second lock or a second unlock."""
        family = fault.hold.lock.family
        operations = self.walk.releases if fault.kind == "unlock-again" else self.walk.takings
        tests = self._undecided(family) + self._on_flags() if fault.kind.startswith(("relock", "unlock-again")) else ()
        leading = self._leading_to(family, operations & {(fault.span, family)}) if tests else ()
        for block in tests:
            if (block.successors[0] in leading) != (block.successors[1] in leading):
                return block.span
        return 0

    def _unlock_tests(self, family: str) -> dict[Span, tuple[Block, Block]]:
        """Each with the arm that unlocks, and the other."""
        if family not in self._before_unlocks:
            found = self._before_unlocks[family] = {}
            tests = self._undecided(family)
            unlocking = self._leading_to(family, self.walk.releases) if tests else ()
            for block in tests:
                true, false = block.successors
                if (true in unlocking) != (false in unlocking) and not self._is_of_other_work(block, family):
                    found[block.span] = (true, false) if true in unlocking else (false, true)
        return self._before_unlocks[family]

    def _undecided(self, family: str) -> list[Block]:
        """A parameter is followed exactly, and so asks nothing unseen."""
        return [
            block
            for block in sorted(self.walk.undecided, key=lambda block: block.index)
            if block.span and constraint(block.test or ANY, True)[0][0] != PARAM
            if len({any(h.lock.family == family for h in locks.held) for locks in self.walk.leaving(block)}) == 2
        ]

    def _is_of_other_work(self, block: Block, family: str) -> bool:
        """Whether it asks how a call has just gone that is no mere question, and leaves the lock alone."""
        walk, atom = self.walk, constraint(block.test or ANY, True)[0]
        last = next((call for call in reversed(block.code) if type(call) is Call), None)
        if last is None or last.result != atom or atom[0] != VALUE or last in walk.plan.idle:
            return False
        return (last.span, family) not in walk.takings and (last.span, family) not in walk.releases

    def _on_flags(self) -> list[Block]:
        """Those of a variable that a callee without a summary has set, as one does that may drop the lock."""
        blocks, summaries = self.walk.graph.blocks, self.walk.plan.summaries
        flags = {o.after for b in blocks for i in b.code if type(i) is Call and i not in summaries for o in i.outputs}
        return [b for b in blocks if b in self.walk.undecided and constraint(b.test or ANY, True)[0] in flags]

    def _holding(self, block: Block, family: str) -> set[bool]:
        return {any(hold.lock.family == family for hold in locks.held) for locks in self.walk.seen.get(block, ())}

    def _ends_with(self, family: str, acquired: bool) -> bool:
        return (family, acquired) in self._left_over

    @cached_property
    def _left_over(self) -> set[tuple[str, bool]]:
        ends = {ending.state.locks for ending in self.walk.endings}
        return {
            (h.lock.family, taken)
            for locks in ends
            for taken in (True, False)
            for h in (locks.held if taken else locks.owed)
        }

    def _leading_to(self, family: str, wanted: Container[tuple[Span, str]]) -> set[Block]:
        """The blocks from which the next operation on this lock can be a wanted one."""
        walk, firsts = self.walk, {}
        for block in walk.graph.blocks:
            for call in reversed(block.code):
                if type(call) is Call and ((key := (call.span, family)) in walk.releases or key in walk.takings):
                    firsts[block] = key
        before = walk.graph.predecessors
        goals = (block for block, first in firsts.items() if first in wanted)
        return reachable(goals, lambda block: (earlier for earlier in before.get(block, ()) if earlier not in firsts))
