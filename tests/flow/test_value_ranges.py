"""Ranges against plain sets of integers."""

import operator

from hypothesis import given, settings
from hypothesis import strategies as st

from lockcheck.ir.ranges import constraint, contains, hull, meet, negated
from lockcheck.ir.terms import PARAM, binary, const, negation

UNIVERSE = range(-8, 9)
OPERATORS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
small = st.integers(-6, 6)
ranges = st.sets(small, min_size=1).map(lambda s: (min(s), max(s), frozenset(range(min(s), max(s))) - s))
repeatable = settings(derandomize=True, deadline=None, database=None)


def members(values):
    return {value for value in UNIVERSE if values and contains(values, value)}


@repeatable
@given(ranges, ranges)
def test_meet_is_the_intersection(first, second):
    common = members(first) & members(second)
    assert members(meet(first, second)) == common
    assert (meet(first, second) is None) == (not common)


@repeatable
@given(ranges, ranges)
def test_hull_covers_both_and_keeps_a_gap_at_zero(first, second):
    either = members(first) | members(second)
    assert members(hull(first, second)) >= either
    assert contains(hull(first, second), 0) == (0 in either)


@repeatable
@given(ranges)
def test_negation(values):
    assert members(negated(values)) == {-value for value in members(values)}


@repeatable
@given(st.sampled_from(sorted(OPERATORS)), small, st.booleans(), st.booleans(), st.booleans())
def test_a_comparison_constrains_exactly(op, bound, swapped, inverted, truth):
    variable, compare, order = (PARAM, 0), getattr(operator, OPERATORS[op]), -1 if swapped else 1
    test = binary(op, *(variable, const(bound))[::order])
    term, values = constraint(negation(test) if inverted else test, truth)
    assert term == variable
    assert members(values) == {v for v in UNIVERSE if (compare(*(v, bound)[::order]) != inverted) == truth}
