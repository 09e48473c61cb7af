"""What a thread does, as far as races go: its accesses, the locks that it may hold, and the threads that it starts."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from lockcheck.ir.facts import Function
from lockcheck.ir.ranges import Range, hull
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import CONST, FIELD, GLOBAL, INDEX, LOAD, OUTER, Term, place_name
from lockcheck.link.places import Place

Tests = tuple[tuple[Term, bool], ...]
SHARED = "shared"
"""Tags the term of one object, such as a local or an allocation: (frame, name, the number of the task that made it).
Frame 0 is unread code."""
HANDED = "a callback"
"""Among what a moment has observed: its function was handed to unread code."""
UNFOLLOWED = "a lock call"
"""Among the same: a call through a pointer was not followed, and some target of it keeps a lock."""


class Proviso(NamedTuple):
    """On every path that holds a lock, or has started a thread, a term has one of these values."""

    subject: Lock | Task
    term: Term
    values: Range


class Moment(NamedTuple):
    """What some path to a point has done."""

    held: frozenset[Lock] = frozenset()
    started: frozenset[Task] = frozenset()
    joined: frozenset[Task] = frozenset()
    observed: frozenset[str] = frozenset()
    """The variables and fields that it has tested or waited on, and so may have been told to go on by."""
    provisos: frozenset[Proviso] = frozenset()

    def merged(self, other: Moment) -> Moment:
        if self is other:
            return self
        return Moment(
            self.held | other.held,
            self.started | other.started,
            self.joined | other.joined,
            self.observed if self.observed is other.observed else self.observed | other.observed,
            self.provisos if self.provisos == other.provisos else self._beside(other) | other._beside(self),
        )

    def _beside(self, other: Moment) -> frozenset[Proviso]:
        """Its provisos, as far as they hold on the other's paths too."""
        theirs = {each[:2]: each.values for each in other.provisos}
        return frozenset(
            each._replace(values=hull(each.values, theirs.get(each[:2], each.values)))
            for each in self.provisos
            if each[:2] in theirs or not (each.subject in other.held or each.subject in other.started)
        )

    def runs(self, task: Task) -> bool:
        return task in self.started and task not in self.joined


class Manner(Enum):
    READS = auto()
    SETS = auto()
    """A number, whatever it was."""
    COUNTS = auto()
    """It works a number out from its old value."""
    REPLACES = auto()
    """A pointer, several values at once, or something of unknown type."""
    FREES = auto()


class Touch(NamedTuple):
    """One access by one task."""

    task: Task
    address: Term
    name: str
    value: Term | None
    """What is stored; None for a read."""
    at: Place
    calls: tuple[Place, ...]
    """From the task's function, inward."""
    moment: Moment
    tests: Tests
    """Those that every path to it has passed."""
    since: int
    """When the walk came to it, or to the outermost loop around it."""
    manner: Manner = Manner.READS
    is_in_a_loop: bool = False
    is_fatal: bool = False
    """It is made by a function that ends the process."""

    @property
    def frees(self) -> bool:
        return self.manner is Manner.FREES

    @property
    def locks(self) -> list[Lock]:
        """Without the semaphores that are not known to serve as locks."""
        return [lock for lock in self.moment.held if not lock.loose]


@dataclass(slots=True, eq=False)
class Task:
    function: Function
    arguments: tuple[Term, ...] = ()
    parent: Task | None = None
    start: Place | None = None
    handle: Term | None = None
    moment: Moment = field(default_factory=Moment)
    """Its parent's, as it is started."""
    tests: Tests = ()
    number: int = 0
    is_repeated: bool = False
    """A loop starts it again before it is joined."""
    is_cut_short: bool = False
    touches: list[Touch] = field(default_factory=list)
    countdowns: dict[Term, int] = field(default_factory=dict)
    """What tells of the counts that it lowers, each with the value which says that the count has come to zero."""
    waits: set[str] = field(default_factory=set)
    """The condition variables and semaphores on which it waits for another task's word."""
    signals: dict[str, int] = field(default_factory=dict)
    """The variables and fields that it changes or signals, each with the last time that the walk came to that."""

    def lineage(self) -> list[Task]:
        """From the first task down to this one."""
        return [*self.parent.lineage(), self] if self.parent else [self]


def is_fixed(address: Term) -> bool:
    """Whether it is the same each time that it is worked out, so long as the pointers on the way stay."""
    while address[0] in (FIELD, OUTER, LOAD) or (address[0] == INDEX and address[2][0] == CONST):
        address = address[1]
    return address[0] in (GLOBAL, SHARED)


def signal_name(address: Term) -> str:
    """What a test and a change of one place have in common, whichever object it lies in."""
    while not (name := place_name(address)) and address[0] in (LOAD, INDEX, OUTER):
        address = address[1]
    return name or (f"{address[1]}:{address[2]}" if address[0] == SHARED else "")


def lent(address: Term) -> str:
    """Among what a moment has observed: unread code was given this address."""
    return f"&{signal_name(address)}"


def may_be_one(first: Lock, second: Lock) -> bool:
    if any(not lock.cls or lock.address[0] == LOAD for lock in (first, second)):
        return first.address == second.address or not first.address[0] == second.address[0] == SHARED
    indices = [lock.address[2] for lock in (first, second) if lock.address[0] == INDEX]
    are_apart = len({index[1] for index in indices if index[0] == CONST and index[1] is not None}) == 2
    return first.cls == second.cls and not are_apart


def overlap(one: Touch, other: Touch) -> bool:
    """Whether starts and joins let the two happen at once."""
    if one.task is other.task:
        return one.task.is_repeated
    ours, theirs = one.task.lineage(), other.task.lineage()
    if not (one.moment.joined.isdisjoint(theirs) and other.moment.joined.isdisjoint(ours)):
        return False
    common = sum(a is b for a, b in zip(ours, theirs, strict=False))
    if common == len(ours):
        return one.moment.runs(theirs[common])
    if common == len(theirs):
        return other.moment.runs(ours[common])
    return ours[common].moment.runs(theirs[common]) or theirs[common].moment.runs(ours[common])
