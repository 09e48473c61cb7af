"""What an edit changes among the findings.

The rules run twice on the same part of the tree: as it was, and as it is. A part makes some claims that the whole
does not, and lacks others, but those are the same both times. So only the difference is taken from it. The causes that
this puts in doubt are then made again by their own rules, with all that their verdicts read.
"""

from collections.abc import Callable, Collection, Iterable
from itertools import product

from lockcheck.api import Rule
from lockcheck.ir.results import Skipped
from lockcheck.link.program import Program
from lockcheck.run.index.claims import Claims, Screenings, identities, is_at, says, unedited_screenings
from lockcheck.run.index.counts import is_counted
from lockcheck.run.index.grounds import Grounds, load_grounds
from lockcheck.run.index.layout import moved
from lockcheck.run.index.neighbourhood import Neighbourhood
from lockcheck.run.index.reach import below_the_edits, load_around_the_edits, recounted
from lockcheck.run.index.rereading import Edits
from lockcheck.run.index.rows import CauseRow, Link, Row
from lockcheck.run.index.surroundings import Surroundings
from lockcheck.run.judging import Cause, Judge
from lockcheck.run.scheduler import Scheduler

_Rows = dict[int, CauseRow]


class Difference:
    def __init__(
        self,
        near: Neighbourhood,
        edits: Edits,
        scheduler: Scheduler,
        rules: list[Rule],
        is_wanted: Callable[[str], bool],
    ) -> None:
        """`is_wanted` says of a real path whether the causes that touch it matter."""
        self._near, self._edits, self._scheduler = near, edits, scheduler
        self._rules, self._is_wanted = rules, is_wanted
        self._judges: list[Judge] = []
        self.outdated: _Rows = {}
        self.made: list[tuple[Judge, Cause]] = []
        """Yet to be verified."""
        load_around_the_edits(near, edits)
        self.program = near.program(is_edited=True)
        """The part on which all the rules have run, as it is."""
        self._before = unedited_screenings(near, scheduler, rules)
        self._shaken = self._stored(Link.RESTS_ON, edits.shaken)
        # A verdict on a function's balance weighs its callers.
        reopened = self._stored(Link.RESTS_ON, near.reopened)
        self._shaken |= {key: row for key, row in reopened.items() if is_at(row, near.reopened)}
        self._correct(self._claims(self.program, rules))

    @property
    def failures(self) -> list[Skipped]:
        return list(dict.fromkeys(failure for judge in self._judges for failure in judge.failures))

    def _correct(self, first: Claims) -> None:
        near, before, after = self._near, self._before, first.screenings
        differ = {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}
        # A count that was wrong in this part may have made a claim which is only now true.
        added = {name for name in differ if name not in before or (_counts(first, name) and not self._is_known(name))}
        new = self._wanted_causes(first, added)
        rows = self._shaken | self._wanted_rows(recounted(near, self._edits))
        rows |= self._stored(Link.CLAIMS, differ.union(*map(identities, new)))
        # The causes that share a claim's identity are replaced together.
        rows |= self._stored(Link.CLAIMS, {name for row in rows.values() for name in row.claims})
        if not (new or rows):
            return
        second = self._again(below_the_edits(near, self._edits), rows.values(), new)
        self.outdated = self._correctable(rows, second)
        names = added.union(*(row.claims for row in self.outdated.values()))
        # These may rest on more than their own steps. Of a count, the second part has all.
        doubtful = (name for name in names if _shows_less(second, first, name) and not _counts(first, name))
        if left := self._wanted_causes(first, doubtful):
            self._make(self._again(near.apart(near.rows), (), left), names, set().union(*map(identities, left)))
        self._make(second, names, names.difference(*map(identities, left)))

    def _again(self, part: Neighbourhood, rows: Collection[CauseRow], causes: list[Cause]) -> Claims:
        """Their own rules, on a part that gets all that their verdicts read."""
        load_grounds(
            part, [*map(Grounds.of_a_row, rows), *(Grounds.of_a_cause(cause, self.program) for cause in causes)]
        )
        Surroundings(part).above(self._edits.changed.intersection(cause.function.symbol for cause in causes))
        return self._claims(part.program(is_edited=True), self._rules_of(rows, causes))

    def _correctable(self, rows: _Rows, after: Claims) -> _Rows:
        """What no part can say as the whole tree did, none can correct either. But no verdict may go stale."""

        def made_by(*parts: Screenings) -> _Rows:
            return {
                key: row
                for key, row in rows.items()
                for part in parts
                if says(part, row) or (key in self._shaken and not part.keys().isdisjoint(row.claims))
            }

        found = made_by(self._before, after.screenings)
        # That part has all of a count, so it is right where it differs.
        found |= {key: row for key, row in rows.items() if any(_counts(after, name) for name in row.claims)}
        if unsaid := [row for key, row in rows.items() if key not in found]:
            part = self._near.apart(())
            load_grounds(part, map(Grounds.of_a_row, unsaid))
            found |= made_by(unedited_screenings(part, self._scheduler, self._rules_of(unsaid, ())))
        return found

    def _make(self, claims: Claims, names: set[str], chosen: set[str]) -> None:
        """Of a cause's other claims, those that the index lacks come from the gaps in this part."""
        done = {name for _, cause in self.made for name in identities(cause)}
        for cause in (cause for cause in self._wanted_causes(claims, chosen) if done.isdisjoint(identities(cause))):
            named = zip(identities(cause), cause.claims, strict=False)
            cause = cause._replace(claims=[claim for name, claim in named if name in names or self._is_known(name)])
            self.made.append((claims.judge, cause))
            self.outdated |= self._near.index.causes(Link.CLAIMS, identities(cause))

    def _is_known(self, identity: str) -> bool:
        return any(identity in row.claims for row in self._near.index.causes(Link.CLAIMS, [identity]).values())

    def _rules_of(self, rows: Iterable[CauseRow], causes: Iterable[Cause]) -> list[Rule]:
        names = {row.diagnostic.rule for row in rows} | {cause.rule.name for cause in causes}
        return [rule for rule in self._rules if rule.name in names]

    def _claims(self, program: Program, rules: list[Rule]) -> Claims:
        claims = Claims(program, self._scheduler, rules)
        self._judges.append(claims.judge)
        return claims

    def _stored(self, link: Link, names: Iterable[str]) -> _Rows:
        return self._wanted_rows(self._near.index.causes(link, sorted(names)).items())

    def _wanted_rows(self, rows: Iterable[tuple[int, CauseRow]]) -> _Rows:
        names, real = {rule.name for rule in self._rules}, self._near.index.places.real
        return {
            key: row
            for key, row in rows
            if row.diagnostic.rule in names and any(map(self._is_wanted, map(real, row.paths)))
        }

    def _wanted_causes(self, claims: Claims, names: Iterable[str]) -> list[Cause]:
        program = claims.judge.program
        return [cause for cause in claims.of(names) if any(self._is_wanted(f.path) for f in cause.functions(program))]


def _shows_less(one: Claims, other: Claims, identity: str) -> bool:
    """Whether a part lacks a claim that another has, or leaves more of it open."""
    mine, theirs = ([len(each[2]) for each in claims.screenings.get(identity, ())] for claims in (one, other))
    return bool(theirs) and (not mine or min(mine) > min(theirs))


def _counts(claims: Claims, identity: str) -> bool:
    made = (claim for cause in claims.of([identity]) for claim in cause.claims)
    return any(is_counted(*pair) for claim in made for pair in product(claim.fields, claim.locks))


def surviving(rows: dict[int, CauseRow], near: Neighbourhood, edits: Edits) -> dict[int, CauseRow | None]:
    """With the lines that they have now. None for one that has a step in changed text."""
    layouts = {near.index.places.stored(path): pair for path, pair in edits.layouts.items()}
    found = {key: moved(row.diagnostic, layouts) for key, row in rows.items()}
    return {key: diagnostic and rows[key]._replace(diagnostic=diagnostic) for key, diagnostic in found.items()}


def cause_key(row: CauseRow) -> int:
    at = row.diagnostic
    return Row.CAUSE.key(repr((row.claims, at.path, at.line, at.column, at.message, at.trace, bool(at.refuted))))
