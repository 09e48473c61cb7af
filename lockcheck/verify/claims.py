"""What a rule claims, and what becomes of it."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from lockcheck.link.places import Place, Step
from lockcheck.link.program import Program
from lockcheck.verify.builds import unshown_builds
from lockcheck.verify.routes import Graphs

_MOST_SEARCHED = 8
"""A budget: the arguments for one cause, or for one step, that are searched."""


class Verdict(NamedTuple):
    refuted: str = ""
    """Which facts clash, if no run can make the claim true."""
    unknown: tuple[str, ...] = ()
    """The facts that it needs, and that are neither shown nor refuted."""
    assumes: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    """What it also assumes, and is no weaker for: choices of `#if`, and that unread callees leave locks alone."""
    steps: tuple[Step, ...] = ()

    @property
    def weakness(self) -> tuple[bool, int, bool]:
        return bool(self.refuted), len(self.unknown), bool(self.assumes)

    @property
    def is_shown(self) -> bool:
        return not (self.refuted or self.unknown)


def combined(verdicts: Iterable[Verdict]) -> Verdict:
    """The verdict on all of several needs."""
    parts = list(verdicts)
    return Verdict(
        next((part.refuted for part in parts if part.refuted), ""),
        tuple(dict.fromkeys(fact for part in parts for fact in part.unknown)),
        tuple(dict.fromkeys(sentence for part in parts for sentence in part.assumes)),
        tuple(dict.fromkeys(sentence for part in parts for sentence in part.remarks)),
        tuple(step for part in parts for step in part.steps),
    )


class Need:
    """Something that must be so for a claim to be true."""

    def screen(self, program: Program) -> Verdict:
        """From the linked facts alone. No search of paths would show a need that this leaves open."""
        return Verdict()

    def check(self, program: Program, graphs: Graphs, screened: Verdict) -> Verdict:
        """The last word on a need that `screen` has let through."""
        return screened


class Claim(NamedTuple):
    at: Place
    message: str
    key: tuple[str, ...] = ()
    """What tells it from the rule's other findings in the same function. No position belongs here."""
    steps: tuple[Step | Need, ...] = ()
    """The argument, in order. A need is checked, and is replaced by the steps that show it."""
    help: str = ""
    locks: tuple[str, ...] = ()
    details: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    cause: Hashable = None
    """Of the claims with one cause, only the strongest is reported. By default it is the place with the key."""
    is_hazard: bool = False
    """It is a fact worth knowing, and no bug in itself."""


@dataclass(frozen=True)
class Requires(Need):
    """A fact that the rule has looked for. Without it the claim is open."""

    is_shown: object
    fact: str

    def screen(self, program: Program) -> Verdict:
        return Verdict(unknown=() if self.is_shown else (self.fact,))


@dataclass(frozen=True)
class Unless(Need):
    """A fact that would refute the claim."""

    is_so: object
    fact: str

    def screen(self, program: Program) -> Verdict:
        return Verdict(self.fact if self.is_so else "")


@dataclass(frozen=True)
class Assumes(Need):
    """One of the four things that no search can show: see `rank`."""

    sentence: str

    def screen(self, program: Program) -> Verdict:
        return Verdict(assumes=(self.sentence,))


@dataclass(frozen=True)
class Configured(Need):
    """A choice of the build. It is printed, and lowers nothing."""

    sentence: str

    def screen(self, program: Program) -> Verdict:
        return Verdict(remarks=(self.sentence,))


@dataclass(frozen=True)
class AnyOf(Need):
    """Several ways to argue one step, of which the strongest counts."""

    ways: tuple[tuple[Step | Need, ...], ...]

    def screen(self, program: Program) -> Verdict:
        found = []
        for way in self.ways:
            found.append(combined(screened(way, program)))
            if found[-1].is_shown:
                break
        return min(found, key=lambda verdict: verdict.weakness)

    def check(self, program: Program, graphs: Graphs, screened: Verdict) -> Verdict:
        return strongest(self.ways, program, graphs)[1]


def screened(steps: Iterable[Step | Need], program: Program) -> list[Verdict]:
    return [step.screen(program) if isinstance(step, Need) else Verdict(steps=(step,)) for step in steps]


def strongest(ways: Iterable[tuple[Step | Need, ...]], program: Program, graphs: Graphs) -> tuple[int, Verdict]:
    """The index of the best of several arguments, and the verdict on it."""
    found, searched = [], 0
    refutations: list[tuple[Need, str]] = []
    tried: list[tuple[Step | Need, ...]] = []
    for way in ways:
        tried.append(way)
        verdicts = screened(way, program)
        searched += all(verdict.is_shown for verdict in verdicts)
        if searched > _MOST_SEARCHED:
            found.append(combined([*verdicts, Verdict(unknown=("that one of too many ways to argue it holds",))]))
            break
        for at, step in enumerate(way):
            if isinstance(step, Need) and all(verdict.is_shown for verdict in verdicts):
                verdicts[at] = step.check(program, graphs, verdicts[at])
                if verdicts[at].refuted:
                    refutations.append((step, verdicts[at].refuted))
        verdict = combined(verdicts)
        apart = unshown_builds(program, (step.at for step in verdict.steps))
        found.append(combined([verdict, Verdict(unknown=tuple(apart))]))
        if found[-1].is_shown:
            break
    # What refutes one way does so for the others that need it, which were too doubtful to be searched.
    for need, why in refutations:
        found = [
            v._replace(refuted=why) if v.unknown and need in way else v for way, v in zip(tried, found, strict=True)
        ]
    return min(enumerate(found), key=lambda item: item[1].weakness)
