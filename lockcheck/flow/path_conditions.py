"""Weighs the tests that lead to a block: which of them a caller can answer, and how much doubt the others cast."""

import re
from functools import lru_cache

from lockcheck.flow.plan import Plan
from lockcheck.ir.facts import ASKS_CONTEXT, LAST_PUT, Guards, Tests
from lockcheck.ir.graph import Condition
from lockcheck.ir.ranges import IS_ZERO, NONZERO, Range, constraint
from lockcheck.ir.terms import (
    ANY,
    APPLY,
    CONST,
    LOAD,
    OP,
    PARAM,
    PHI,
    Term,
    const,
    object_of,
    parts,
    place_name,
    tags_in,
)

_MOST_GUARDS = 4
_MOST_TESTS = 6
_OF_PARAMETERS = frozenset((PARAM, CONST, OP))
_ABOUT_SLEEPING = re.compile(r"atomic(?!_[a-z])|(?:can|may|might|no)_?(?:sleep|block)|sleepable|irq_?safe|in_bh")

Present = tuple[tuple[Term, int], ...]
"""The pointers in memory that one of the last few tests has found to be there, each with that test's depth."""
PathCondition = tuple[Guards, int, Tests, Present]
"""The tests on parameters alone, how many tests of memory there are, the last of those, and what they found."""


def null_checks(present: Present, arguments: tuple[Term, ...]) -> int:
    """How many of the last tests only make sure that there is something to pass."""
    objects = list(map(object_of, arguments))
    return len([pointer for pointer, _ in present if pointer in objects])


def _compares_sizes(test: Term) -> bool:
    """Bounds and counts seldom say in which context the code runs."""
    while test[0] == OP and test[1] == "==" and test[2][0] == OP:
        test = test[2]
    return test[:2] == (OP, "<")


@lru_cache(maxsize=10_000)
def _is_about_sleeping(name: str) -> bool:
    return _ABOUT_SLEEPING.search(name) is not None


def _tested_field(atom: Term) -> tuple[str, Term | None] | None:
    """The field or predicate that a test is about, with its mask or bit."""
    detail = None
    if atom[0] == OP and atom[3][0] == CONST:
        atom, detail = atom[2], atom[3]
    if atom[0] == APPLY:
        return atom[1], next((argument for argument in atom[2:] if argument[0] == CONST), detail or ANY)
    name = place_name(atom[1]) if atom[0] == LOAD else None
    return (name, detail) if name else None


class PathConditions(dict[Condition | None, PathCondition]):
    """By the innermost condition. Each is worked out when it is first asked for."""

    __slots__ = ("_plan",)

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self[None] = ((), 0, (), ())

    def __missing__(self, condition: Condition) -> PathCondition:
        pending = [condition]
        while (before := pending[-1].before) not in self:
            assert before is not None
            pending.append(before)
        path = self[before]
        for condition in reversed(pending):
            path = self[condition] = self._further(path, condition)
        return path

    def _further(self, path: PathCondition, condition: Condition) -> PathCondition:
        guards, doubt, tests, present = path
        test = condition.test
        atom, values = constraint(test, condition.truth)
        if present and present[0][1] <= condition.depth - _MOST_GUARDS:
            present = present[1:]
        if atom[0] == LOAD and values == NONZERO:
            present = (*present, (atom, condition.depth))
        if tested := _tested_field(atom):
            tests = ((tested[0], tested[1] or (CONST, values[0], ""), values != IS_ZERO), *tests[: _MOST_TESTS - 1])
        tags = tags_in(test)
        if test[1] == "&" and self._asks_allocation_flags(condition) and not tags <= _OF_PARAMETERS:
            doubt += ASKS_CONTEXT
        elif self._plan.references and values == IS_ZERO and atom in self._plan.references:
            # To be an object's first user is as rare as to be its last.
            doubt += LAST_PUT
        elif APPLY in tags:
            doubt += max([self._doubt_of(part[1], values) if part[0] == APPLY else 1 for part in parts(test)])
        elif LOAD in tags:
            about_sleeping = tested and _is_about_sleeping(tested[0].rpartition(".")[2])
            doubt += ASKS_CONTEXT if about_sleeping else not _compares_sizes(test)
        elif PHI in tags:
            is_a_raised_flag = atom[0] == PHI and values == NONZERO
            doubt += is_a_raised_flag
        elif PARAM in tags and tags <= _OF_PARAMETERS and len(guards) < _MOST_GUARDS:
            guards = (*guards, (test, condition.truth))
        return guards, doubt, tests, present

    def _asks_allocation_flags(self, condition: Condition) -> bool:
        return condition.truth and condition.test[3] == const(self._plan.knowledge.blocking_bit)

    def _doubt_of(self, predicate: str, values: Range) -> int:
        knowledge = self._plan.knowledge
        primitive = knowledge.calls.get(predicate)
        if primitive and primitive.last_put:
            return LAST_PUT if values == NONZERO else 0
        return ASKS_CONTEXT if predicate in knowledge.names.context_tests or _is_about_sleeping(predicate) else 1
