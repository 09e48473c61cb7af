"""Finds the items of a half-edited file, whose brackets cannot be trusted, by how C is laid out."""

import re
from collections.abc import Iterator
from itertools import pairwise

from lockcheck.frontend.text.blanking import UNCLOSED, spaces
from lockcheck.frontend.text.conditionals import unclosed_conditionals

_CONFLICT_MARK, _OPEN_CONDITIONAL = "\2", "\3"
_DAMAGE = {
    UNCLOSED: "a comment is not closed",
    _CONFLICT_MARK: "it holds a merge conflict",
    _OPEN_CONDITIONAL: "an `#if` is not closed",
}
UNMATCHED = "its braces do not match"

_CONFLICT = re.compile(r"^(?:<{7}|={7}|>{7}|\|{7})(?: .*)?$", re.M)
_LINKAGE = re.compile(r'extern\s*+""\s*+\{')
_BRACES = re.compile(r"[{}]")
_LINE_END = re.compile(r" *+\n")
_PARENTHESES = r"\((?>[^(){};]{1,2000}+|\([^(){};]{0,500}+\)){0,60}+\)"
_HEADER = (
    r"^(?!(?:if|else|for|while|switch|do|return|case)\b)(?:[^\W\d][\w \t*]{0,200}+\n)?"
    rf"[^\W\d][\w \t*]{{0,200}}+{_PARENTHESES}(?>\s{{0,200}}+__\w{{1,60}}+(?:{_PARENTHESES})?){{0,8}}+\s*+"
)
_DEFINITION = re.compile(rf"{_HEADER}\{{", re.M)
_LAST_HEADER = re.compile(rf"{_HEADER}\Z", re.M)


def with_conflicts_marked(text: str) -> str:
    return _CONFLICT.sub(lambda match: _CONFLICT_MARK.ljust(len(match[0])), text)


def with_conditionals_marked(text: str) -> str:
    """An `#if` that is never closed would take the rest of the file with it."""
    pieces: list[str] = []
    done = 0
    for start, end in unclosed_conditionals(text):
        pieces += (text[done:start], _OPEN_CONDITIONAL.ljust(end - start))
        done = end
    return "".join(pieces) + text[done:]


def damage_in(text: str) -> list[str]:
    return [reason for mark, reason in _DAMAGE.items() if mark in text]


def header_start(head: str) -> int:
    """Where the header of a function begins in the first column, if `head` ends with one. Otherwise -1."""
    header = _LAST_HEADER.search(head)
    return header.start() if header else -1


class Layout:
    """A function's header in the first column starts afresh, whatever is still open before it."""

    def __init__(self, code: str) -> None:
        self._code, self._linkages = _LINKAGE.subn(spaces, code)
        self.strays = 0
        """Closing braces that belong to nothing."""

    def braced(self) -> Iterator[tuple[int, int, bool]]:
        """Each outermost pair of braces, and whether it was closed properly."""
        cuts = [0, *(header.start() for header in _DEFINITION.finditer(self._code)), len(self._code)]
        for start, end in pairwise(cuts):
            yield from self._between(start, end)
        self.strays -= min(self.strays, self._linkages)

    def _between(self, start: int, end: int) -> Iterator[tuple[int, int, bool]]:
        code = self._code
        even = code.count("{", start, end) == code.count("}", start, end)
        depth = opening = 0
        closed_early = False
        for brace in _BRACES.finditer(code, start, end):
            at = brace.start()
            if brace[0] == "{":
                if depth == 0:
                    opening, closed_early = at, False
                depth += 1
            elif depth == 0:
                self.strays += 1
            elif code[at - 1] == "\n" and not even:
                yield opening, at + 1, depth == 1 and not closed_early
                depth = 0
            elif depth > 1:
                depth -= 1
            elif not even and code[at - 1] in " \t" and _LINE_END.match(code, opening + 1):
                closed_early = True
            else:
                yield opening, at + 1, not closed_early
                depth = 0
        if depth:
            yield opening, end, False
