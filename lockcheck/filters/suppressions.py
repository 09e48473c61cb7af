"""Findings that the user has waved away, by a comment in the source or in the configuration."""

import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from lockcheck.config.file import ConfiguredSuppression, known_rules
from lockcheck.ir.errors import InputError
from lockcheck.ir.results import WHEN_FALSE, WHEN_TRUE, Diagnostic, TraceStep
from lockcheck.sources.excerpts import SourceText
from lockcheck.sources.patterns import covers

# Strings are matched only so that comment marks inside them are passed over.
_COMMENT_OR_STRING = r"""(?s)/\*.*?(?:\*/|\Z)|//(?>\\\n|[^\n])*+|"(?>\\.|[^"\\\n])*+"?|'(?>\\.|[^'\\\n])*+'?"""
# Prose that mentions the program is no directive. `ignore`, or any one word before a bracket, is meant as one.
_DIRECTIVE = r"(?i)\blockcheck\s*:\s*(?:ignore\s*\[(?P<rules>[^\[\]]*)\]|ignore\b|[\w-]+\[)"


class Comment(NamedTuple):
    """The suppression of one rule by a comment."""

    path: str
    line: int
    rule: str
    target: int
    """The line of code that it speaks for."""


class Suppressions:
    """Decides which findings are hidden, and remembers which suppressions did the hiding."""

    def __init__(self, configured: tuple[ConfiguredSuppression, ...], source: SourceText) -> None:
        self._configured = configured
        self._source = source
        self._files: dict[str, tuple[list[Comment], list[str]]] = {}
        self._used: set[Comment | ConfiguredSuppression] = set()

    def visible(self, findings: Sequence[Diagnostic]) -> list[Diagnostic]:
        hidden: set[int] = set()
        nearest: dict[Comment, dict[int, int]] = {}
        for index, finding in enumerate(findings):
            places: tuple[Diagnostic | TraceStep, ...] = (finding, *finding.trace)
            for entry in self._configured:
                if _applies(entry, finding.rule, places):
                    self._used.add(entry)
                    hidden.add(index)
            for place, distance in zip(places, _distances(places), strict=True):
                for comment in self._read(place.path)[0]:
                    if comment.rule == finding.rule and place.line <= comment.target <= place.end_line:
                        known = nearest.setdefault(comment, {})
                        known[index] = min(distance, known.get(index, distance))
        for comment, distances in nearest.items():
            self._used.add(comment)
            least = min(distances.values())
            hidden.update(index for index, distance in distances.items() if distance == least)
        return [finding for index, finding in enumerate(findings) if index not in hidden]

    def mistakes(self, paths: Iterable[str]) -> tuple[str, ...]:
        """What is wrong with the suppression comments of these files."""
        return tuple(mistake for path in sorted(paths) for mistake in self._read(path)[1])

    def unused(self, paths: Iterable[str], rules: frozenset[str] | None) -> tuple[str, ...]:
        """The suppressions that hid nothing, though their rules ran."""
        comments = (
            f"{path}:{comment.line}: unused suppression of `{comment.rule}`"
            for path in sorted(paths)
            for comment in self._read(path)[0]
            if comment not in self._used and (rules is None or comment.rule in rules)
        )
        configured = (
            f"{entry.origin} is an unused suppression"
            for entry in self._configured
            if entry not in self._used and (rules is None or (entry.rules and rules.issuperset(entry.rules)))
        )
        return (*comments, *configured)

    def _read(self, path: str) -> tuple[list[Comment], list[str]]:
        if path not in self._files:
            self._files[path] = _parse(path, self._source.text(path))
        return self._files[path]


def _distances(places: Sequence[Diagnostic | TraceStep]) -> list[int]:
    """Many paths pass one test. A comment there speaks for the finding that the test leads to most directly."""
    distances, later_tests = [], 0
    for place in reversed(places):
        is_a_test = place.message in (WHEN_TRUE, WHEN_FALSE)
        distances.append(2 * later_tests + 1 + (place.message == WHEN_FALSE) if is_a_test else 0)
        later_tests += is_a_test
    return distances[::-1]


def _applies(entry: ConfiguredSuppression, rule: str, places: Iterable[Diagnostic | TraceStep]) -> bool:
    return (not entry.rules or rule in entry.rules) and any(
        (not entry.functions or any(fnmatchcase(place.function, pattern) for pattern in entry.functions))
        and (not entry.paths or covers(entry.paths, place.path))
        for place in places
    )


def _parse(path: str, text: str) -> tuple[list[Comment], list[str]]:
    comments: list[Comment] = []
    mistakes: list[str] = []
    if "lockcheck" not in text:
        return comments, mistakes
    for start_line, body, target in _comments(text):
        line, offset = start_line, 0
        for directive in re.finditer(_DIRECTIVE, body):
            line += body.count("\n", offset, directive.start())
            offset = directive.start()
            names = re.findall(r"[^\s,*]+", directive["rules"] or "")
            if not names:
                mistakes.append(f"{path}:{line}: a suppression must read `lockcheck: ignore[RULE] reason`")
            for name in names:
                try:
                    known_rules((name,), f"{path}:{line}")
                except InputError as error:
                    mistakes.append(str(error))
                else:
                    comments.append(Comment(path, line, name, target))
    return comments, mistakes


def _comments(text: str) -> Iterator[tuple[int, str, int]]:
    """Each comment's line and text, and the line that it speaks for.

    A comment after code speaks for its own line; any other for the next line of code.
    """
    waiting: list[tuple[int, str]] = []
    line, offset, last_code_line = 1, 0, 0
    for token in re.finditer(_COMMENT_OR_STRING + r"|\Z", text):
        is_comment = token[0].startswith("/")
        code = text[offset : token.start() if is_comment else token.end()]
        if code.strip():
            next_code_line = line + code.count("\n", 0, len(code) - len(code.lstrip()))
            yield from ((start, body, next_code_line) for start, body in waiting)
            waiting.clear()
            last_code_line = line + code.rstrip().count("\n")
        line += code.count("\n")
        if is_comment:
            if last_code_line == line:
                yield line, token[0], line
            else:
                waiting.append((line, token[0]))
            line += token[0].count("\n")
        offset = token.end()
    yield from ((start, body, start) for start, body in waiting)
