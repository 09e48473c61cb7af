"""How far a critical section reaches, of the places where an unlock would balance.

It takes in the last statement that needs the lock, and ends before the first that must not have it. Between the two it
grows a statement at a time, by the signs for and against. A step is beyond doubt if one side leads by two.
"""

from itertools import pairwise
from typing import NamedTuple

from lockcheck.fixes.changes import Changes
from lockcheck.fixes.evidence import Evidence, Stance
from lockcheck.fixes.layout import MARKS, Gap
from lockcheck.fixes.neighbours import Neighbours
from lockcheck.fixes.subject import Flaw, Subject, start_of
from lockcheck.frontend.lower.outline import Statement

_SIGNS = {Stance.FAVOURS: 1, Stance.CONTINUES: 1, Stance.AVOIDS: -1}


class Place(NamedTuple):
    gap: Gap
    changes: Changes
    passed: Statement | None
    """What has just run."""
    is_within: bool = False
    """It lies in the `return` that follows the gap, after its value is worked out."""

    def follows_the_lock(self, flaw: Flaw) -> bool:
        return self.passed is not None and self.passed.sort == "plain" and self.passed.start == flaw.since


class End(NamedTuple):
    likeliest: int
    last: int
    """That the evidence allows."""
    is_settled: bool


class Extent:
    """Places are known by their number. Stretch `n` holds the statements that lead up to place `n`."""

    def __init__(
        self, subject: Subject, evidence: Evidence, neighbours: Neighbours, flaw: Flaw, places: list[Place]
    ) -> None:
        self._layout, self._evidence, self._neighbours, self._places = subject.layout, evidence, neighbours, places
        self._stretches = [[], *(self._between(*pair) for pair in pairwise(places))]
        self._stances = [evidence.stance_of(stretch) for stretch in self._stretches]
        # No lock is taken for nothing.
        self._least = int(places[0].follows_the_lock(flaw))
        self._lock = self._layout.at(flaw.since)
        following = self._layout.after(self._lock)[:1]
        self._stands_apart = any(self._layout.has_a_blank_line(self._lock.end, s.start) for s in following)
        """A lock with a blank line after it heads several paragraphs, and its unlock stands apart too."""

    def end(self) -> End:
        places, stances, least = self._places, self._stances, self._least
        last = next((at - 1 for at in range(least + 1, len(places)) if stances[at] is Stance.FORBIDS), len(places) - 1)
        first = least
        for at, place in enumerate(places[1 : last + 1], 1):
            inner = place.passed and self._evidence.released_by(place.passed)
            if stances[at] is Stance.NEEDS or (inner and start_of(inner.span) < places[first].gap.offset):
                first = at
        is_settled = stances[least] is not Stance.FORBIDS and not any(map(self._seems_to_end, range(least, first)))
        best, beyond = first, last + 1
        for at in (at for at in range(first + 1, last + 1) if stances[at] is not Stance.INDIFFERENT):
            lead = self._lead(best, at)
            is_settled &= abs(lead) > 1 and self._is_meant(best, at, lead > 0)
            if lead < 0:
                beyond = at
                break
            best = at
        is_settled &= not any(map(self._is_cut_off, range(beyond, min(last + 3, len(places)))))
        best, is_clear = self._among_equals(best, beyond)
        last -= not places[last].changes
        return End(min(best, last), last, is_settled and is_clear and best <= last)

    def _seems_to_end(self, at: int) -> bool:
        """There are signs of an end here, though something further on needs the lock."""
        if self._stances[at + 1] is Stance.INDIFFERENT:
            return False
        is_parted = self._layout.parts_paragraphs(self._places[at].gap) and not self._stands_apart
        if is_parted and self._stances[at + 1] is Stance.NEEDS:
            is_parted = self._layout.has_a_blank_line(self._lock.end, self._places[at].gap.offset)
        return is_parted or self._neighbours.follows_sections(self._stretches[at + 1][0])

    def _is_cut_off(self, at: int) -> bool:
        """It lies past the end, though it speaks for the lock."""
        stretch = self._stretches[at]
        return self._stances[at] in (Stance.NEEDS, Stance.FAVOURS) or any(map(self._evidence.is_needy, stretch))

    def _lead(self, here: int, there: int) -> int:
        """The signs that the section goes on from one place to the other, less those that it ends."""
        lead = _SIGNS.get(self._stances[there], 0)
        is_parted = self._is_parted(here, there)
        if self._is_beside_the_lock(here):
            lead += (not is_parted) + self._stands_apart
        lead -= is_parted + 2 * self._neighbours.follows_sections(self._stretches[there][0])
        return lead + (1 if self._ends_sections(there) else -self._ends_sections(here))

    def _is_meant(self, here: int, there: int, goes_on: bool) -> bool:
        """Whether the code bears the signs out: layout alone settles nothing."""
        stance = self._stances[there]
        if goes_on:
            is_for = _SIGNS.get(stance, self._ends_sections(there)) > 0
            return is_for and self._is_beside_the_lock(here) and not self._is_parted(here, there)
        # Just after a way out, or in one, a blank line or the like of another function says little.
        return here > 0 or (stance is Stance.AVOIDS and self._neighbours.follows_sections(self._stretches[there][0]))

    def _is_parted(self, here: int, there: int) -> bool:
        return any(self._layout.parts_paragraphs(place.gap) for place in self._places[here:there])

    def _is_beside_the_lock(self, at: int) -> bool:
        """If not, it lies in an early way out, which is seldom cut into paragraphs."""
        return self._places[at].gap.parent is self._layout.parents[self._lock.start]

    def _ends_sections(self, at: int) -> bool:
        passed = self._places[at].passed
        return bool(passed and not self._evidence.is_indifferent(passed) and self._neighbours.ends_sections(passed))

    def _among_equals(self, best: int, beyond: int) -> tuple[int, bool]:
        """Only messages and work on local variables lie between these places. Also gives whether style tells which."""
        # One after a label serves every jump to it.
        marked = (at for at in range(best + 1, beyond) if all(s.sort in MARKS for s in self._stretches[at][-1:]))
        best = max(marked, default=best)
        is_clear = True
        while best + 1 < beyond:
            statement, is_beside = self._stretches[best + 1][-1], self._is_beside_the_lock(best)
            is_a_message = '"' in self._layout.code_of(statement)
            habit = self._neighbours.logs_under_the_lock(on_a_way_out=not is_beside)
            if self._layout.parts_paragraphs(self._places[best].gap):
                return best, is_clear and is_a_message
            is_clear &= is_a_message or not is_beside
            if is_a_message and (habit is False or (habit is None and is_beside)):
                break
            if self._evidence.sets_a_constant(statement):
                break
            best += 1
        return best, is_clear

    def _between(self, earlier: Place, later: Place) -> list[Statement]:
        leaving = earlier.gap.following
        if leaving and leaving.sort == "goto" and later.passed and later.passed.sort == "label":
            return []
        start, end = (place.passed.end if place.passed else place.gap.offset for place in (earlier, later))
        return self._layout.between(start, end)
