"""What a file's own directives say at one place in it: which conditions hold there, and what its macros are."""

import re
from bisect import bisect
from collections.abc import Callable
from typing import NamedTuple

from lockcheck.frontend.text.conditionals import Directive
from lockcheck.frontend.text.conditions import (
    DEFINED,
    Formula,
    Test,
    joined,
    mapped,
    negated,
    read_condition,
    settled,
)
from lockcheck.frontend.text.settings import Settings

_WORD = re.compile(r"\b[^\W\d]\w*+")
_MOST_STEPS = 100
"""Of following definitions for one condition. What is left then stays an open question."""


class _Passed(NamedTuple):
    """A condition on the way to some place, and the one before it."""

    directive: Directive
    truth: bool
    before: "_Passed | None"


class _Definition(NamedTuple):
    offset: int
    value: str | None
    """None for an `#undef`."""
    passed: _Passed | None


class Surroundings:
    def __init__(self, directives: list[Directive], settings: Settings, nearby: Callable[[str], bool | None]) -> None:
        """`nearby` says whether the files in reach define a macro, or only undefine it."""
        self.settings = settings
        self._nearby = nearby
        self._starts = [directive[0] for directive in directives]
        self._passed: list[_Passed | None] = [None]
        self._definitions: dict[str, list[_Definition]] = {}
        self._steps = 0
        passed = None
        stack: list[_Passed] = []
        for directive in directives:
            offset, _, word, text = directive
            if word in ("define", "undef"):
                name = _WORD.findall(text)[0]
                value = None if word == "undef" else text[len(name) :].strip() or "1"
                self._definitions.setdefault(name, []).append(_Definition(offset, value, passed))
            elif word == "if":
                passed = _Passed(directive, True, passed)
                stack.append(passed)
            elif stack and word == "endif":
                passed = stack.pop().before
            elif stack and passed:
                passed = passed._replace(truth=False)
                passed = _Passed(directive, True, passed) if word == "elif" else passed
            self._passed.append(passed)

    def enclosing(self, offset: int, follow_definitions: bool) -> Formula:
        """What must hold for the code at `offset` to be compiled."""
        self._steps = 0 if follow_definitions else _MOST_STEPS
        return self._all_of(self._passed[bisect(self._starts, offset)])

    def condition(self, text: str, offset: int, follow_definitions: bool) -> Formula:
        self._steps = 0 if follow_definitions else _MOST_STEPS
        return self._resolved(read_condition(text), offset)

    def _all_of(self, passed: _Passed | None) -> Formula:
        parts = []
        while passed:
            formula = self._resolved(read_condition(passed.directive[3]), passed.directive[0])
            parts.append(formula if passed.truth else negated(formula))
            passed = passed.before
        return joined(True, reversed(parts))

    def _resolved(self, formula: Formula, offset: int, replaced: tuple[str, ...] = ()) -> Formula:
        return mapped(formula, lambda test: self._test(test, offset, replaced))

    def _test(self, test: Test, offset: int, replaced: tuple[str, ...]) -> Formula:
        settings = self.settings
        for name in _WORD.findall(f"{test.left} {test.right}"):
            if name in settings.defined or name in settings.undefined:
                continue
            earlier = [definition for definition in self._definitions.get(name, ()) if definition.offset < offset]
            is_called = re.search(rf"\b{name} ?\(", f"{test.left} {test.right}")
            if earlier and name not in replaced and not is_called and self._steps + len(earlier) <= _MOST_STEPS:
                self._steps += len(earlier)
                return self._by_definitions(test, name, earlier, offset, (*replaced, name))
            nearby = self._nearby(name)
            if nearby is False:
                settings = settings._replace(undefined=settings.undefined | {name})
            elif nearby and settings.is_option(name):
                settings = settings._replace(left_open=settings.left_open | {name})
        return settled(test, settings)

    def _by_definitions(
        self, test: Test, name: str, definitions: list[_Definition], offset: int, replaced: tuple[str, ...]
    ) -> Formula:
        """The last definition that is compiled counts."""

        def given(value: str | None) -> Formula:
            if test.operator == DEFINED or test.left.partition("(")[0].strip() in self.settings.option_tests:
                return value is not None
            text = re.sub(rf"\b{name}\b", lambda _: f"({value or 0})", f"{test.left} {test.operator} {test.right}")
            return self._resolved(read_condition(text), offset, replaced)

        is_own = any(definition.value is not None for definition in definitions)
        formula = given(None) if is_own else self._test(test, offset, replaced)
        for definition in definitions:
            compiled, answer = self._all_of(definition.passed), given(definition.value)
            if isinstance(answer, bool):
                formula = joined(not answer, (compiled if answer else negated(compiled), formula))
            else:
                formula = joined(False, (joined(True, (compiled, answer)), joined(True, (negated(compiled), formula))))
        return formula
