"""Reads the condition of an `#if` as a formula over the questions that are left open."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from lockcheck.frontend.text.constants import evaluate
from lockcheck.frontend.text.settings import Settings

DEFINED = "defined"
_ASKED = re.compile(r"defined\b ?(?:\( ?(\w+) ?\)|(\w+))|(\w+) ?\( ?(\w+) ?\)")
_OPERATOR = re.compile(r"\|\||&&|<<|>>|[<>=!]=|[<>?&|^()]")
_PRIMARY = re.compile(r"[! ]*+(?:defined )?\w*+ ?(?:\(.*\))?")
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "==": "==", "!=": "!="}
_MOST_OPERATORS = 200


@dataclass(frozen=True, slots=True)
class Test:
    """As it is written. With no `operator`, it asks whether `left` is other than zero."""

    left: str
    operator: str = ""
    right: str = ""


@dataclass(frozen=True, slots=True)
class Question:
    """Whether `subject` is defined, or compares so with a number."""

    subject: str
    operator: str
    number: int
    text: str

    def phrase(self, answer: bool) -> str:
        if self.operator == DEFINED:
            return f"`{self.subject}` is {'defined' if answer else 'not defined'}"
        return f"`{self.text}` is {'true' if answer else 'false'}"


@dataclass(frozen=True, slots=True)
class Not:
    inner: "Formula"


@dataclass(frozen=True, slots=True)
class Junction:
    needs_all: bool
    parts: "tuple[Formula, ...]"


Formula = bool | Test | Question | Not | Junction


def negated(formula: Formula) -> Formula:
    return not formula if isinstance(formula, bool) else Not(formula)


def joined(needs_all: bool, parts: Iterable[Formula]) -> Formula:
    kept = tuple(part for part in parts if part is not needs_all)
    if any(isinstance(part, bool) for part in kept):
        return not needs_all
    return Junction(needs_all, kept) if len(kept) > 1 else kept[0] if kept else needs_all


@lru_cache(maxsize=5000)
def read_condition(text: str) -> Formula:
    text = " ".join(text.replace("\\", " ").split())
    return Test(text) if text.count("(") + text.count("!") > _MOST_OPERATORS else _read(text)


def _read(text: str) -> Formula:
    text = text.strip()
    outer = list(_outer_operators(text))
    kinds = {operator[0] for operator in outer}
    if "?" in kinds:
        return Test(text)
    for kind in ("||", "&&"):
        if kind in kinds:
            cuts = [operator.start() for operator in outer if operator[0] == kind]
            pieces = (text[start + 2 : end] for start, end in zip([-2, *cuts], [*cuts, len(text)], strict=True))
            return joined(kind == "&&", map(_read, pieces))
    comparisons = [operator for operator in outer if operator[0] in _MIRRORED]
    if len(comparisons) == 1 and kinds.isdisjoint("&|^"):
        (operator,) = comparisons
        return Test(text[: operator.start()].strip(), operator[0], text[operator.end() :].strip())
    if kinds <= {"("} and len(outer) < 2 and _PRIMARY.fullmatch(text):
        if text[:1] == "!":
            return negated(_read(text[1:]))
        if text[:1] == "(":
            return _read(text[1:-1])
    asked = _ASKED.fullmatch(text)
    return Test(asked[1] or asked[2], DEFINED) if asked and not asked[3] else Test(text)


def _outer_operators(text: str) -> Iterator[re.Match[str]]:
    depth = 0
    for operator in _OPERATOR.finditer(text):
        if depth == 0:
            yield operator
        depth += (operator[0] == "(") - (operator[0] == ")")


def mapped(formula: Formula, replace: Callable[[Test], Formula]) -> Formula:
    if isinstance(formula, Test):
        return replace(formula)
    if isinstance(formula, Not):
        return negated(mapped(formula.inner, replace))
    if isinstance(formula, Junction):
        return joined(formula.needs_all, [mapped(part, replace) for part in formula.parts])
    return formula


def questions_in(formula: Formula) -> Iterator[Question]:
    pending = [formula]
    for part in pending:
        if isinstance(part, Question):
            yield part
        elif isinstance(part, Not | Junction):
            pending += (part.inner,) if isinstance(part, Not) else part.parts


def holds(formula: Formula, answer: Callable[[Question], bool]) -> bool:
    """Asks only the questions that it needs to, from left to right."""
    if isinstance(formula, Not):
        return not holds(formula.inner, answer)
    if isinstance(formula, Junction):
        return (all if formula.needs_all else any)(holds(part, answer) for part in formula.parts)
    return answer(formula) if isinstance(formula, Question) else bool(formula)


def settled(test: Test, settings: Settings) -> bool | Question:
    left, operator, right = test.left, test.operator, test.right
    if operator == DEFINED:
        known = settings.is_defined(left)
        return Question(left, DEFINED, 0, left) if known is None else known
    if not operator and (asked := _ASKED.fullmatch(left)) and asked[3] in settings.option_tests:
        if (known := settings.is_enabled(asked[3], asked[4])) is not None:
            return known
        name = asked[4] + settings.option_tests[asked[3]][0]
        return Question(name, DEFINED, 0, name)
    text = f"{left} {operator} {right}".strip()
    if (value := evaluate(text, settings.value)) is not None:
        return bool(value)
    subject, other = (side.replace(" ", "") for side in (left, right))
    if (value := evaluate(right or "0", settings.value)) is not None:
        return Question(subject, operator or "!=", value, text)
    if (value := evaluate(left, settings.value)) is not None:
        return Question(other, _MIRRORED[operator], value, text)
    # Two unknowns are compared by their difference.
    if other < subject:
        subject, operator, other = other, _MIRRORED[operator], subject
    return Question(f"{subject} - {other}", operator, 0, text)
