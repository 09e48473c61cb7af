"""Finds the tests that ask whether an object's own count has just come down to zero."""

from lockcheck.flow.plan import Plan
from lockcheck.ir.graph import Block, Write
from lockcheck.ir.ranges import IS_ZERO, Range, contains, exactly
from lockcheck.ir.terms import APPLY, LOAD, PARAM, VALUE, Term, object_of, with_arguments


def emptied_count(plan: Plan, atom: Term, values: Range, block: Block | None) -> Term | None:
    """The address of the count, if these values say so."""
    found = _countdown(plan, atom, block) if plan.graph.countdowns or plan.summaries else None
    return found[0] if found and values[1] == found[1][1] and contains(values, values[1]) else None


def returned_count(plan: Plan, results: list[Term]) -> tuple[Term, Range] | None:
    """For a wrapper of a decrement: the count, and the result which says that it has come to zero."""
    return _countdown(plan, results[0], None) if len(results) == 1 else None


def _countdown(plan: Plan, atom: Term, block: Block | None) -> tuple[Term, Range] | None:
    """Only for a count that a parameter leads straight to."""
    countdowns, found = plan.graph.countdowns, None
    if atom in countdowns:
        found = countdowns[atom][0], exactly(countdowns[atom][1])
    elif atom[0] in (VALUE, APPLY):
        for call, summary in plan.summaries.items():
            if summary.counts_down and call.result == atom:
                found = with_arguments(summary.counts_down[0], call.arguments), summary.counts_down[1]
    while countdowns and atom[0] == LOAD and block and not found:
        if any(type(step) is Write and step.address == atom[1] and step.value in countdowns for step in block.code):
            found = atom[1], IS_ZERO
        block = block.dominator
    return found if found and object_of(found[0])[0] == PARAM else None
