"""Finds answers to the open questions of `#if` that can all be true of one build."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

from lockcheck.frontend.text.conditions import DEFINED, Formula, Junction, Not, Question, questions_in

_UNDEFINED = 1
_MOST_ALTERNATIVES = 32
_MOST_ANSWERS = 200


class Answers(NamedTuple):
    given: dict[Question, bool]
    values: dict[str, int]
    """For each subject that was asked about, a bit for each value that it can still have."""

    def merged(self, other: "Answers") -> "Answers | None":
        values = {subject: bits & self.values.get(subject, bits) for subject, bits in other.values.items()}
        return Answers(self.given | other.given, self.values | values) if all(values.values()) else None


class Alternatives(NamedTuple):
    """Ways to make something true, those with the fewest denials first."""

    found: list[Answers]
    complete: bool = True


ANY_BUILD = Alternatives([Answers({}, {})])


class Solver:
    """A subject is undefined, or has a value. The numbers in its tests, and those beside them, stand for all."""

    def __init__(self, formulas: Iterable[Formula]) -> None:
        numbers: dict[str, set[int]] = {}
        for formula in formulas:
            for question in questions_in(formula):
                at = question.number
                numbers.setdefault(question.subject, {0, 1}).update((at - 1, at, at + 1))
        self._numbers = {subject: sorted(values) for subject, values in numbers.items()}

    def _bit(self, subject: str, number: int) -> int:
        return 2 << bisect_left(self._numbers[subject], number)

    def _values(self, question: Question, answer: bool) -> int:
        """Those for which it has this answer."""
        every = (2 << len(self._numbers[question.subject])) - 1
        if question.operator == DEFINED:
            return every - _UNDEFINED if answer else _UNDEFINED
        equal = self._bit(question.subject, question.number)
        less = equal - 2
        parts = {"<": less, "=": equal, ">": every - _UNDEFINED - less - equal}
        bits = sum(parts[mark] for mark in {"==": "=", "!=": "<>"}.get(question.operator, question.operator))
        # To `#if`, what is not defined is zero.
        bits |= _UNDEFINED if bits & self._bit(question.subject, 0) else 0
        return bits if answer else every - bits

    def narrowed(self, start: Alternatives, formula: Formula, truth: bool) -> Alternatives:
        if not start.found:
            return start
        if isinstance(formula, Not):
            return self.narrowed(start, formula.inner, not truth)
        if isinstance(formula, Question):
            return self._answered(start, formula, truth)
        if not isinstance(formula, Junction):
            return start if formula == truth else Alternatives([])
        if formula.needs_all == truth:
            for part in formula.parts:
                start = self.narrowed(start, part, truth)
            return start
        ways = [self.narrowed(start, part, truth) for part in formula.parts]
        distinct = {frozenset(answers.given.items()): answers for way in ways for answers in way.found}
        found = sorted(distinct.values(), key=_denials)
        complete = len(found) <= _MOST_ALTERNATIVES and all(way.complete for way in ways)
        return Alternatives(found[:_MOST_ALTERNATIVES], complete)

    def _answered(self, start: Alternatives, question: Question, answer: bool) -> Alternatives:
        found, complete = [], start.complete
        allowed = self._values(question, answer)
        for answers in start.found:
            before = answers.values.get(question.subject, -1)
            if len(answers.given) >= _MOST_ANSWERS:
                complete = False
            elif before & allowed == before:
                found.append(answers)
            elif before & allowed:
                values = answers.values | {question.subject: before & allowed}
                found.append(Answers(answers.given | {question: answer}, values))
        return Alternatives(sorted(found, key=_denials), complete)

    def answer(self, question: Question, values: dict[str, int]) -> bool:
        """True if it can be. `values` are narrowed to match."""
        left = values.get(question.subject, -1)
        if left == _UNDEFINED | self._bit(question.subject, 0):
            # A switch that is off is left undefined far more often than it is defined as zero.
            left = _UNDEFINED
        answer = bool(left & self._values(question, True))
        values[question.subject] = left & self._values(question, answer)
        return answer


def _denials(answers: Answers) -> int:
    return len(answers.given) - sum(answers.given.values())
