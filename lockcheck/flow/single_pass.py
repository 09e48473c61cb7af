"""One pass over a function whose locks do not depend on the path. Most that lock are of this kind."""

from lockcheck.flow.plan import Plan
from lockcheck.flow.relevance import Relevance
from lockcheck.flow.solver import Ending
from lockcheck.flow.state import State
from lockcheck.flow.walk import Walk
from lockcheck.ir.graph import Block


class SinglePassWalk(Walk):
    """It knows nothing of values, and gives up as soon as two paths meet with different locks."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan, False, plan.locking_steps(), Relevance([], {}))
        self.is_uniform = False

    def solve(self, start: State) -> None:
        arrived: dict[Block, State] = {self.graph.blocks[0]: start}
        for block in self.graph.blocks:
            if (state := arrived.get(block)) is None:
                continue
            self.seen[block] = {state.locks: None}
            for instruction in self.steps.get(block.index, ()):
                after = list(self.step(state, instruction))
                if len(after) != 1:
                    return
                state = after[0]
                self.seen[instruction] = {state.locks: None}
            for target in block.successors:
                other = arrived.setdefault(target, state)
                if other is not state:
                    is_backward = target.index <= block.index
                    if other.locks is not (self.next_turn(state, target) if is_backward else state.locks):
                        return
                    if not state.undone <= other.undone:
                        if is_backward:
                            return
                        arrived[target] = State(other.locks, {}, other.binds, other.trail, other.undone | state.undone)
            if block.result is not None:
                self.endings.append(Ending(state, block, block.result))
        self.is_uniform = True
