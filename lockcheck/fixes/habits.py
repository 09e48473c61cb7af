"""Under which locks the rest of the program touches each field, and calls each function."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from lockcheck.ir.facts import Function, Holding
from lockcheck.link.program import Program


class Habit(NamedTuple):
    under: int
    without: int

    @property
    def is_usual(self) -> bool:
        return self.under > self.without

    @property
    def is_firm(self) -> bool:
        return self.under > 1 and self.under >= 2 * self.without

    @property
    def is_a_rule(self) -> bool:
        return self.under > 1 and not self.without

    @property
    def is_never(self) -> bool:
        return self.without > 0 and not self.under


class Habits:
    def __init__(self, program: Program) -> None:
        self._program = program

    def of_field(self, field: str, cls: str, besides: Function) -> Habit:
        return self._count(self._accesses.get(field, []), cls, besides)

    def of_call(self, callee: str, cls: str, besides: Function) -> Habit:
        return self._count(self._calls.get(callee, []), cls, besides)

    @cached_property
    def _accesses(self) -> dict[str, list[tuple[Function, Holding]]]:
        found = defaultdict(list)
        for function in (function for function in self._program.functions if not function.variant):
            for access in function.accesses:
                if not access.private:
                    found[access.field].append((function, access.holding))
        return found

    @cached_property
    def _calls(self) -> dict[str, list[tuple[Function, Holding]]]:
        found = defaultdict(list)
        for function in (function for function in self._program.functions if not function.variant):
            for site in function.sites:
                found[site.callee].append((function, site.holding))
        return found

    def _count(self, uses: list[tuple[Function, Holding]], cls: str, besides: Function) -> Habit:
        """A function that is out of balance shows no habit."""
        votes = [
            cls in self._program.must_hold(function, holding)
            for function, holding in uses
            if function.symbol != besides.symbol and not (function.leaves(cls, True) or function.leaves(cls, False))
        ]
        return Habit(votes.count(True), votes.count(False))
