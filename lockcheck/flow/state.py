"""What is known on one bundle of paths. States are never changed, so they can be shared."""

from __future__ import annotations

from typing import NamedTuple

from msgspec import Struct

from lockcheck.ir import ranges
from lockcheck.ir.facts import Hold, Trail, Undoing
from lockcheck.ir.graph import Span
from lockcheck.ir.ranges import (
    EVERYTHING,
    Range,
    constraint,
    hull,
    meet,
    range_of,
)
from lockcheck.ir.results import WHEN_FALSE, WHEN_TRUE
from lockcheck.ir.summary import Exchange
from lockcheck.ir.terms import CONST, OP, OUTER, Term, replace

_SHOWN_BRANCHES = 4
TRUE, FALSE, LOCKING = WHEN_TRUE, WHEN_FALSE, ""

Crumb = tuple["Crumb | None", Span, str, Term | None]
"""The last step of a path: the one before, the place, what happened, and the term that was tested."""


class Attempt(NamedTuple):
    """An exchange on this path."""

    exchange: Exchange
    span: Span
    held: tuple[Hold, ...]


class Mark(NamedTuple):
    """Something that an analysis follows along a path."""

    what: str
    subject: Term
    span: Span
    holds: tuple[Hold, ...] = ()
    since: Span = 0


class Property:
    """What keeps paths apart. Equal ones are one object, so that they compare quickly."""

    __slots__ = ("attempts", "held", "marks", "owed")

    def __init__(
        self, held: tuple[Hold, ...], owed: tuple[Hold, ...], attempts: tuple[Attempt, ...], marks: tuple[Mark, ...]
    ) -> None:
        self.held = held
        self.owed = owed
        """Released here, though not taken here."""
        self.attempts = attempts
        self.marks = marks


class State(Struct, eq=False, gc=False):
    locks: Property
    facts: dict[Term, Range]
    binds: dict[Term, Term]
    trail: Crumb | None
    undone: frozenset[Undoing]

    def resolve(self, term: Term) -> Term:
        return replace(term, self.binds) if self.binds else term

    def knowing(self, term: Term, values: Range) -> State:
        return State(self.locks, {**self.facts, term: values}, self.binds, self.trail, self.undone)

    def binding(self, term: Term, value: Term) -> State:
        return State(self.locks, self.facts, {**self.binds, term: value}, self.trail, self.undone)

    def range_of(self, term: Term) -> Range:
        """The values that a resolved term may have."""
        return range_of(term, self.facts.get)

    def constrained(self, term: Term, values: Range) -> State | None:
        """This state where the resolved `term` has one of `values`; None if it cannot."""
        if term[0] == OP and term[1] in ("==", "<"):
            zero, one = ranges.contains(values, 0), ranges.contains(values, 1)
            if zero == one:
                return self if zero else None
            term, values = constraint(term, one)
        while term[0] == OUTER:
            term = term[1]
        common = meet(range_of(term, self.facts.get), values)
        if common is None:
            return None
        return self if term[0] == CONST else self.knowing(term, common)


def merged(old: State, new: State) -> State:
    """A state that covers both; `old` itself if that does already."""
    facts, binds = old.facts, old.binds
    if facts is not new.facts and facts != new.facts:
        # Terms are slow to hash, and a copy needs none of that.
        facts, theirs = facts.copy(), new.facts.get
        for term, values in old.facts.items():
            if (others := theirs(term)) is None:
                del facts[term]
            elif others != values:
                facts[term] = hull(values, others)
    if binds is not new.binds and binds != new.binds:
        facts = dict(facts)
        for term in binds.keys() | new.binds.keys():
            mine, other = binds.get(term, term), new.binds.get(term, term)
            if mine != other and (values := hull(old.range_of(mine), new.range_of(other))) != EVERYTHING:
                facts[term] = values
        binds = {term: value for term, value in binds.items() if new.binds.get(term) == value}
    if len(binds) == len(old.binds) and facts == old.facts and new.undone <= old.undone:
        return old
    return State(old.locks, facts, binds, old.trail, old.undone | new.undone)


def branches(trail: Crumb | None, since: Span = 0, until: Span = 0) -> Trail:
    """The last few branches of a path, after the locking at `since` and before that at `until`."""
    while until and trail is not None and trail[1:3] != (until, LOCKING):
        trail = trail[0]
    steps: list[tuple[Span, str]] = []
    while trail is not None and len(steps) < _SHOWN_BRANCHES:
        trail, span, what, _ = trail
        if what == LOCKING:
            if span == since:
                break
        elif span and all(span != shown for shown, _ in steps):
            steps.append((span, what))
    return tuple(reversed(steps))
