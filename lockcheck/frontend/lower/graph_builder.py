"""Builds a control-flow graph while the syntax tree is walked, keeping the term that each variable holds."""

from typing import NamedTuple

from lockcheck.ir.graph import Block, Condition, Graph, Span, Unreadable
from lockcheck.ir.terms import CONST, ONE, OP, PHI, VALUE, ZERO, Term, binary, negation, parts, replace

Variables = dict[str, Term]
Exit = tuple[Block, Variables]
"""The end of a block that has no successor yet."""

MOST_BLOCKS = 200_000
_TOO_LARGE = f"it has more than {MOST_BLOCKS} blocks"
_DEAD = -1
_MOST_ALTERNATIVES = 8


class LoopHead(NamedTuple):
    block: Block
    phis: Variables


class Builder:
    # Attributes are slow to reach once an object's dictionary holds 30, so this class and its heirs use slots.
    __slots__ = ("_at_bounds", "_forked_at", "block", "changes", "dead", "graph", "sources", "values", "variables")

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.values = 0
        self.variables: Variables = {}
        self.block = self._new_block(None, None)
        self.dead = Block(_DEAD, None)
        """Takes the code that no path reaches."""
        self.sources: dict[Term, list[Term]] = {}
        """The terms that flow into each PHI."""
        self.changes: list[str] = []
        """The variables that were set, in order. A join looks only at those since its paths parted."""
        self._forked_at: dict[Block | None, int] = {}
        self._at_bounds: dict[Term, Term] = {}
        """The tests of whether a loop's counter equals its bound, each as the loop itself asks that."""

    def _new_block(self, condition: Condition | None, dominator: Block | None) -> Block:
        blocks = self.graph.blocks
        if len(blocks) > MOST_BLOCKS:
            raise Unreadable(_TOO_LARGE)
        block = Block(len(blocks), condition, dominator)
        blocks.append(block)
        return block

    def unknown(self) -> Term:
        self.values += 1
        return (VALUE, self.values)

    def leave(self) -> Exit:
        """Ends the current path. What follows is dead until something joins it."""
        ended = (self.block, self.variables)
        self.block, self.variables = self.dead, self.variables.copy()
        return ended

    def fork(self, test: Term, span: Span) -> tuple[list[Exit], list[Exit]]:
        """The true and the false exits. The caller must `join` before it goes on."""
        block, variables = self.block, self.variables
        if block is self.dead:
            return [], []
        if test[0] == CONST and test[1] is not None:
            here = [self.leave()]
            return (here, []) if test[1] else ([], here)
        if self._at_bounds and test[0] == OP and test[1] == "==":
            test = replace(test, self._at_bounds)
        before = block.condition
        depth = before.depth + 1 if before else 1
        blocks = self.graph.blocks
        index = len(blocks)
        if index > MOST_BLOCKS:
            raise Unreadable(_TOO_LARGE)
        true = Block(index, Condition(test, True, before, depth, block.index), block)
        false = Block(index + 1, Condition(test, False, before, depth, block.index), block)
        block.test, block.span, block.successors = test, span, (true, false)
        blocks += block.successors
        self._forked_at[block] = len(self.changes)
        return [(true, variables.copy())], [(false, variables)]

    def join(self, exits: list[Exit], alternatives: bool = False) -> None:
        """Goes on from all of `exits`. With `alternatives`, one of their last tests is known to have passed."""
        if len(exits) == 1 and exits[0][0] is not self.dead:
            self.block, self.variables = exits[0]
            return
        live = []
        for ended in exits:
            if ended[0] is not self.dead:
                live.append(ended)
        if len(live) == 1:
            self.block, self.variables = live[0]
        elif live:
            self._merge(live, alternatives)
        else:
            self.leave()

    def _merge(self, exits: list[Exit], alternatives: bool) -> None:
        first, variables = exits[0]
        condition, dominator = first.condition, first
        for block, _ in exits[1:]:
            condition = _common(condition, block.condition)
            while block is not dominator:
                if block.index < dominator.index:
                    block, dominator = dominator, block
                block = block.dominator or dominator
        differing = []
        for name in dict.fromkeys(self.changes[self._forked_at.get(dominator, 0) :]):
            if (term := variables.get(name)) is not None:
                for _, others in exits:
                    if others.get(name, term) != term:
                        differing.append(name)
                        break
        self.changes += differing
        if alternatives:
            condition = _either([block.condition for block, _ in exits], condition)
        joined = self.block = self._new_block(condition, dominator)
        for name in differing:
            self.values += 1
            phi = (PHI, self.values)
            sources = self.sources[phi] = []
            for block, others in exits:
                if name in others:
                    block.moves += ((phi, others[name]),)
                    sources.append(others[name])
            variables[name] = phi
            self.graph.names[phi] = name
        for block, _ in exits:
            block.successors = (joined,)
        self.variables = variables

    def loop_head(self, assigned: list[str]) -> LoopHead:
        """Starts a block that later edges lead back to. `assigned` may have changed by then."""
        entry = self.block
        head = self.block = self._new_block(entry.condition, entry)
        head.first_value = self.values + 1
        entry.successors = (head,)
        phis: Variables = {}
        for name in assigned:
            if name in self.variables and name not in phis:
                self.values += 1
                phi = phis[name] = (PHI, self.values)
                entry.moves += ((phi, self.variables[name]),)
                self.sources[phi] = [self.variables[name]]
                self.variables[name] = phi
                self.graph.names[phi] = name
        self.changes += phis
        return LoopHead(head, phis)

    def loop_back(self, head: LoopHead) -> None:
        block, variables = self.leave()
        block.successors = (head.block,)
        block.moves += tuple((phi, variables[name]) for name, phi in head.phis.items() if name in variables)
        if (test := head.block.test) and test[0] == OP and test[1] == "<" and test[2][0] == PHI:
            self._note_bound(head.block, test, block)

    def _note_bound(self, head: Block, test: Term, end: Block) -> None:
        """A counter that starts within its bound and goes up by one leaves the loop just at that bound."""
        counter, bound = test[2:]
        if (counter, binary("+", counter, ONE)) in end.moves:
            start = self.sources[counter][0]
            passed = (condition.test for condition in head.conditions() if condition.truth)
            if start == ZERO or binary("<", start, bound) in passed:
                self._at_bounds |= dict.fromkeys(
                    [binary("==", counter, bound), binary("==", bound, counter)], negation(test)
                )


def _common(first: Condition | None, second: Condition | None) -> Condition | None:
    while first is not second:
        if first is None or second is None:
            return None
        if first.depth >= second.depth:
            first = first.before
        else:
            second = second.before
    return first


def _either(conditions: list[Condition | None], common: Condition | None) -> Condition | None:
    tests = [c.test if c.truth else negation(c.test) for c in conditions if c is not None and c is not common]
    if len(tests) != len(conditions) or len(tests) > _MOST_ALTERNATIVES:
        return common
    test = tests[0]
    for other in tests[1:]:
        test = binary("|", test, other)
    return common if len(parts(test)) > 100 else Condition(test, True, common, common.depth + 1 if common else 1)
