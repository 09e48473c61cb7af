"""Sets of integers: an interval with holes. NULL is 0, a valid pointer positive and an error pointer negative."""

from collections.abc import Callable
from functools import lru_cache

from lockcheck.ir.terms import ADDRESSES, CONST, FIELD, OP, OUTER, ZERO, Term

Range = tuple[int, int, frozenset[int]]

_FAR = 1 << 70
_NO_HOLES: frozenset[int] = frozenset()

EVERYTHING: Range = (-_FAR, _FAR, _NO_HOLES)
IS_ZERO: Range = (0, 0, _NO_HOLES)
NONZERO: Range = (-_FAR, _FAR, frozenset((0,)))
POSITIVE: Range = (1, _FAR, _NO_HOLES)
NEGATIVE: Range = (-_FAR, -1, _NO_HOLES)
NONNEGATIVE: Range = (0, _FAR, _NO_HOLES)
BOOLEAN: Range = (0, 1, _NO_HOLES)


def exactly(value: int) -> Range:
    return (value, value, _NO_HOLES)


def meet(first: Range, second: Range) -> Range | None:
    """The values in both, or None if there are none."""
    low, high, holes = first
    if second[0] > low:
        low = second[0]
    if second[1] < high:
        high = second[1]
    if low > high:
        return None
    if holes or second[2]:
        holes |= second[2]
        while low in holes:
            low += 1
        while high in holes:
            high -= 1
        if min(holes) < low or max(holes) > high:
            holes = frozenset([hole for hole in holes if low < hole < high]) or _NO_HOLES
    return (low, high, holes) if low <= high else None


def contains(values: Range, value: int) -> bool:
    return values[0] <= value <= values[1] and value not in values[2]


@lru_cache(maxsize=4096)
def hull(first: Range, second: Range) -> Range:
    """A range that holds both. A gap at zero is kept, since that is what code tests."""
    if first == second:
        return first
    low, high = min(first[0], second[0]), max(first[1], second[1])
    holes = [
        hole
        for hole in (0, *first[2], *second[2])
        if low < hole < high and not contains(first, hole) and not contains(second, hole)
    ]
    return (low, high, frozenset(holes) if holes else _NO_HOLES)


def negated(values: Range) -> Range:
    return (-values[1], -values[0], frozenset(-hole for hole in values[2]))


def constraint(test: Term, truth: bool) -> tuple[Term, Range]:
    """What the outcome of a test says, as a term and the values that it may have."""
    term, values = _constraint(test, truth) if test[0] == OP else (test, NONZERO if truth else IS_ZERO)
    # Where the result of `container_of` is tested, the member comes first and the two pointers are one.
    while term[0] == OUTER:
        term = term[1]
    return term, values


def sides(test: Term) -> tuple[Term, Range, Range]:
    """The term that a test is about, with its values when the test is true and when it is false."""
    if test[0] != OP and test[0] != OUTER:
        return test, NONZERO, IS_ZERO
    term, if_true = constraint(test, True)
    return term, if_true, _constraint(test, False)[1]


def _constraint(test: Term, truth: bool) -> tuple[Term, Range]:
    while test[0] == OP:
        _, op, left, right = test
        value = right[1] if right[0] == CONST else None
        if op == "==" and value is not None:
            if value in (0, 1) and left[0] == OP and left[1] in ("==", "<"):
                test, truth = left, truth == bool(value)
                continue
            if value == 0:
                return left, IS_ZERO if truth else NONZERO
            return left, (value, value, _NO_HOLES) if truth else (-_FAR, _FAR, frozenset((value,)))
        if op == "<":
            if value is not None:
                return left, (-_FAR, value - 1, _NO_HOLES) if truth else (value, _FAR, _NO_HOLES)
            if left[0] == CONST and left[1] is not None:
                return right, (left[1] + 1, _FAR, _NO_HOLES) if truth else (-_FAR, left[1], _NO_HOLES)
        break
    return test, NONZERO if truth else IS_ZERO


def describe(values: Range) -> str:
    low, high, holes = values
    if low == high:
        return f"== {low}"
    bounds = [f">= {low}"] * (low > -_FAR) + [f"<= {high}"] * (high < _FAR)
    return " and ".join(bounds + [f"!= {hole}" for hole in sorted(holes)]) or "anything"


def range_of(term: Term, fact: Callable[[Term], Range | None]) -> Range:
    """The values that a term may have, given the facts about it and its parts."""
    tag = term[0]
    if tag == CONST:
        return EVERYTHING if term[1] is None else exactly(term[1])
    if tag in ADDRESSES:
        return POSITIVE
    if tag == OUTER:
        return range_of(term[1], fact)
    known = fact(term)
    if tag != OP:
        return known or EVERYTHING
    if term[1] in ("==", "<"):
        if term[2][0] == FIELD and term[2] == term[3]:
            return exactly(int(term[1] == "=="))
        atom, wanted = constraint(term, True)
        if atom == term:
            return (known and meet(known, BOOLEAN)) or BOOLEAN
        values = range_of(atom, fact)
        common = meet(values, wanted)
        return exactly(0) if common is None else exactly(1) if common == values else BOOLEAN
    if known is None and term[1] == "-" and term[2] == ZERO:
        # `-ESOMETHING`, from a header that was not found.
        return NEGATIVE if term[3][0] == CONST else negated(range_of(term[3], fact))
    return known or EVERYTHING
