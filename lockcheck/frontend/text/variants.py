"""Gives the forms that a function's body takes, so that each `#if` arm is in one and each is left out of one."""

from collections.abc import Iterator
from typing import NamedTuple

from lockcheck.frontend.text.answers import ANY_BUILD, Alternatives, Answers, Solver
from lockcheck.frontend.text.blanking import without_directives, without_ranges
from lockcheck.frontend.text.conditionals import Directive, conditionals, dead_arms
from lockcheck.frontend.text.conditions import Question, holds
from lockcheck.frontend.text.surroundings import Surroundings

MOST_VARIANTS = 100
_MOST_APART = 24
"""So many arms get a variant each, which then needs no choice but theirs. More have to share."""


class Variant(NamedTuple):
    code: str
    """With the offsets of the body."""
    choices: tuple[str, ...]
    """The answers that it needs, other than the default ones."""


class _Goal(NamedTuple):
    """A condition, and the way that it is to go."""

    directive: Directive
    truth: bool
    ways: Alternatives


class Variants:
    """Iterating gives the default first. Each is made only if those that were read so far leave an arm out."""

    def __init__(self, body: str, offset: int, surroundings: Surroundings) -> None:
        self._body = body
        self._plain = without_directives(body)
        self._directives = conditionals(body, surroundings.settings)
        # The arm that holds the function is read even where the file's own definitions rule it out.
        for follow in (True, False):
            enclosing = surroundings.enclosing(offset, follow)
            self._formulas = {
                directive: surroundings.condition(directive[3], offset + directive[0], follow)
                for directive in self._directives
                if directive[2] in ("if", "elif")
            }
            self._solver = Solver((enclosing, *self._formulas.values()))
            self._start = self._solver.narrowed(ANY_BUILD, enclosing, True)
            if self._start.found:
                break
        else:
            self._start = ANY_BUILD
        self._goals = list(self._find_goals())
        self._covered: set[tuple[Directive, bool]] = set()
        self._is_rejected = False

    def __iter__(self) -> Iterator[Variant]:
        base = self._start.found[0]
        code, passed, given = self._walk(base)
        denied = {question for question, answer in given.items() if not answer and question not in base.given}
        self._covered |= passed
        yield Variant(code, _choices(base, denied))
        is_read = {code: True}
        pending = [goal for goal in self._goals if goal.ways.found and goal[:2] not in self._covered]
        share = -(-len(pending) // _MOST_APART)
        for _ in range(MOST_VARIANTS - 1):
            if not pending:
                break
            answers, pending = _together(pending, share)
            code, passed, _ = self._walk(answers)
            if code not in is_read:
                self._is_rejected = code.count("{") != code.count("}")
                if not self._is_rejected:
                    yield Variant(code, _choices(answers, denied))
                is_read[code] = not self._is_rejected
            if is_read[code]:
                self._covered |= passed
                pending = [goal for goal in pending if goal[:2] not in passed]

    def reject(self) -> None:
        """The last variant could not be read, so it stands for no arm."""
        self._is_rejected = True

    def unread(self) -> Iterator[str]:
        """Once all were taken: the directive before each arm with code that is in none."""
        following = dict(zip(self._directives, self._directives[1:], strict=False))
        last_tests = self._last_tests()
        for directive, truth, _ in self._goals:
            head = directive if truth else last_tests[directive]
            if (directive, truth) not in self._covered and head[2] != "endif" and head in following:
                if self._plain[head[1] : following[head][0]].strip():
                    spelt = " ".join(self._body[directive[0] : directive[1]].replace("\\", " ").split())
                    yield f"the arm after `{spelt}`" if truth else f"the `#else` of `{spelt}`"

    def _last_tests(self) -> dict[Directive, Directive]:
        """The last condition of each group, with the `#else` or `#endif` that follows its arm."""
        found = {}
        stack: list[Directive] = []
        for directive in self._directives:
            if directive[2] != "if" and stack:
                previous = stack.pop()
                if previous[2] != "else" and directive[2] != "elif":
                    found[previous] = directive
            if directive[2] != "endif":
                stack.append(directive)
        return found

    def _find_goals(self) -> Iterator[_Goal]:
        """Those that some build may reach."""
        last_tests, nothing = self._last_tests(), Alternatives([])
        here = self._start
        stack: list[tuple[Alternatives, Alternatives]] = []
        for directive in self._directives:
            word = directive[2]
            around, rest = (here, here) if word == "if" else stack.pop() if stack else (here, nothing)
            if word == "endif":
                here = around
                continue
            if word == "else":
                here, rest = rest, nothing
            else:
                here, rest = (self._solver.narrowed(rest, self._formulas[directive], way) for way in (True, False))
                goals = [_Goal(directive, True, here), _Goal(directive, False, rest)][: 1 + (directive in last_tests)]
                yield from (goal for goal in goals if goal.ways.found or not goal.ways.complete)
            stack.append((around, rest))

    def _walk(self, answers: Answers) -> tuple[str, set[tuple[Directive, bool]], dict[Question, bool]]:
        """The code, the way that each condition went, and the answers on the way. What is still open is true."""
        values = dict(answers.values)
        passed: set[tuple[Directive, bool]] = set()
        given: dict[Question, bool] = {}

        def answer(question: Question) -> bool:
            given[question] = self._solver.answer(question, values)
            return given[question]

        def decide(directive: Directive) -> tuple[bool, bool]:
            truth = holds(self._formulas[directive], answer)
            passed.add((directive, truth))
            return truth, True

        dead = dead_arms(self._directives, len(self._body), decide)
        return without_ranges(self._plain, [arm[:2] for arm in dead]), passed, given


def _together(goals: list[_Goal], most: int) -> tuple[Answers, list[_Goal]]:
    """Answers that reach the first goal and up to `most` in all, and the goals that are left."""
    answers, left = goals[0].ways.found[0], []
    for goal in goals[1:]:
        if most > 1 and (merged := answers.merged(goal.ways.found[0])):
            answers, most = merged, most - 1
        else:
            left.append(goal)
    return answers, left


def _choices(answers: Answers, denied_by_default: set[Question]) -> tuple[str, ...]:
    given = answers.given.items()
    return tuple(dict.fromkeys(q.phrase(answer) for q, answer in given if answer == (q in denied_by_default)))
