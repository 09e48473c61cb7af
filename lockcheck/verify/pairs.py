"""The need that the two halves of a pair, which the platform calls in turn, disagree about a lock."""

from dataclasses import dataclass

from lockcheck.ir.facts import Function
from lockcheck.ir.graph import Span
from lockcheck.link.program import Program
from lockcheck.verify.claims import Need, Verdict
from lockcheck.verify.control_flow import exits_past
from lockcheck.verify.feasibility import feasibility
from lockcheck.verify.routes import Graphs, Route, Stop


@dataclass(frozen=True)
class SkipsItsHalf(Need):
    """`first` can return without taking the lock, and no path of `second` goes past its unlocks."""

    first: Function
    second: Function
    family: str

    def check(self, program: Program, graphs: Graphs, screened: Verdict) -> Verdict:
        first, second = graphs(self.first), graphs(self.second)
        if first is None or second is None:
            return Verdict(unknown=("that a path is possible",))
        if exits_past(second, self._spans(self.second, acquired=False)):
            return Verdict(f"`{self.second.name}` does not always release it either")
        exits = exits_past(first, self._spans(self.first, acquired=True))
        verdicts = [feasibility(program, graphs, Route((Stop(self.first, block.span),)))[0] for block in exits]
        return min(verdicts, key=lambda v: v.weakness, default=Verdict(f"`{self.first.name}` always takes it"))

    def _spans(self, function: Function, acquired: bool) -> set[Span]:
        alike = (i for i in function.imbalances if i.acquired == acquired and i.hold.lock.family == self.family)
        return {imbalance.hold.span for imbalance in alike}
