"""What the rules claim of a part of the tree, in a form that can be compared with another part, and with the index."""

from collections.abc import Container, Iterable, Iterator

from lockcheck.api import Rule
from lockcheck.link.program import Program
from lockcheck.run.diagnostics import Locations
from lockcheck.run.index.neighbourhood import Neighbourhood
from lockcheck.run.index.rows import CauseRow
from lockcheck.run.judging import Cause, Judge
from lockcheck.run.scheduler import Scheduler
from lockcheck.store.memory import recalled

_Screening = tuple[str, bool, tuple[str, ...], tuple[str, ...]]
"""A claim's message, whether the linked facts refute it, what they leave open, and the functions of its steps."""
Screenings = dict[str, set[_Screening]]
"""By the claim's identity."""


def identities(cause: Cause) -> list[str]:
    claims = [cause.finding] if cause.finding else cause.claims
    return ["\0".join((cause.rule.name, claim.at.function.symbol, *map(str, claim.key))) for claim in claims]


def is_at(row: CauseRow, symbols: Container[str]) -> bool:
    return any(name.split("\0")[1] in symbols for name in row.claims)


def keys_of(row: CauseRow) -> list[str]:
    return [word for name in row.claims for word in name.split("\0")[2:]]


def says(screenings: Screenings, row: CauseRow) -> bool:
    """Whether a part makes all the claims of a stored cause, and words it as the whole tree did."""
    messages = (screening[0] for name in row.claims for screening in screenings[name])
    return all(name in screenings for name in row.claims) and row.diagnostic.message in messages


class Claims:
    """All that the rules say of a program."""

    def __init__(self, program: Program, scheduler: Scheduler, rules: list[Rule]) -> None:
        self.judge = Judge(scheduler, program, Locations(scheduler.sources))
        self.causes: dict[str, list[Cause]] = {}
        self.screenings: Screenings = {}
        for cause in self._of_all(rules):
            try:
                for identity, (claim, verdict) in zip(identities(cause), cause.screenings(program), strict=True):
                    steps = tuple(step.at.function.symbol for step in verdict.steps)
                    screening = claim.message, bool(verdict.refuted), verdict.unknown, steps
                    self.screenings.setdefault(identity, set()).add(screening)
                    self.causes.setdefault(identity, []).append(cause)
            except Exception as error:
                self.judge.fail(cause.rule, error, cause.function)

    def _of_all(self, rules: list[Rule]) -> Iterator[Cause]:
        for done, rule in enumerate(rules):
            self.judge.scheduler.progress("checking", done, len(rules))
            yield from self.judge.causes(rule)

    def of(self, identities: Iterable[str]) -> list[Cause]:
        return list({id(cause): cause for name in sorted(identities) for cause in self.causes.get(name, ())}.values())


def unedited_screenings(near: Neighbourhood, scheduler: Scheduler, rules: list[Rule]) -> Screenings:
    """Of the loaded part as the index has it. The next edit to the same function mostly loads the same part."""
    loaded = frozenset((*near.rows, *near.units, *near.shown))
    key = near.index.file.checksum, near.index.places, loaded, tuple(rule.name for rule in rules)
    return recalled(
        scheduler.request.memory,
        "claims",
        key,
        lambda: Claims(near.program(is_edited=False), scheduler, rules).screenings,
    )
