"""Adds, replaces and removes statements in the style of the function that holds them."""

import re
from collections.abc import Iterator, Sequence
from string import whitespace
from typing import NamedTuple

from lockcheck.fixes.changes import Change, Changes, joined
from lockcheck.frontend.lower.outline import Statement

JUMPS = ("return", "goto", "leave")
MARKS = ("label", "case")
_INDENT = re.compile(r"[ \t]*")
_BARE_WORD = re.compile(r"\w++\s*+;")
_BLANK_LINE = re.compile(r"\n[ \t]*+\n")
_ELSE = re.compile(r"\s*+(?=else\b)")


class Gap(NamedTuple):
    """A place for one more statement."""

    parent: Statement
    """A block, or a branch whose body has no braces."""
    previous: Statement | None
    following: Statement | None
    is_late: bool = False
    """It lies past the directives that stand between the two."""

    @property
    def offset(self) -> int:
        if self.previous and not self.is_late:
            return self.previous.end
        return self.following.start if self.following else self.parent.end - 1


class Layout:
    """`text` is a whole file, and `code` the same with its comments and strings blanked."""

    def __init__(self, text: str, code: str, body: Statement) -> None:
        self.text, self.code, self.body = text, code, body
        self.statements = list(body.walk())
        self.parents = {part.start: parent for parent in self.statements for part in parent.parts}

    def code_of(self, statement: Statement) -> str:
        return self.code[statement.start : statement.end]

    def at(self, offset: int) -> Statement:
        """The innermost statement there."""
        return next((s for s in reversed(self.statements) if s.start <= offset < s.end), self.body)

    def around(self, statement: Statement) -> Iterator[Statement]:
        while parent := self.parents.get(statement.start):
            yield (statement := parent)

    def after(self, statement: Statement) -> list[Statement]:
        """The rest of its block."""
        parent = self.parents[statement.start]
        return [s for s in parent.parts if parent.sort == "block" and s.start > statement.start and s.sort != "empty"]

    def before(self, statement: Statement) -> list[Statement]:
        """The start of its block."""
        parent = self.parents[statement.start]
        return [s for s in parent.parts if parent.sort == "block" and s.start < statement.start and s.sort != "empty"]

    def between(self, start: int, end: int) -> list[Statement]:
        """The outermost statements that lie there."""
        inside = [s for s in self.statements if start <= s.start and s.end <= end]
        starts = {statement.start for statement in inside}
        return [s for s in inside if self.parents[s.start].start not in starts and s.sort != "empty"]

    def has_a_blank_line(self, start: int, end: int) -> bool:
        return _BLANK_LINE.search(self.text, start, end) is not None

    def parts_paragraphs(self, gap: Gap) -> bool:
        return bool(gap.previous and gap.following and self.has_a_blank_line(gap.previous.end, gap.following.start))

    def gaps(self) -> list[Gap]:
        """In the order of the text."""
        found = []
        for parent in self.statements:
            if parent.sort == "block":
                parts = [part for part in parent.parts if part.sort != "empty"]
                for previous, following in zip([None, *parts], [*parts, None], strict=True):
                    found += self._gaps_between(parent, previous, following)
            elif not any(part.sort in MARKS for part in parent.parts):
                for body in parent.parts:
                    is_chained = body.sort == "branch" and body is not parent.parts[0]
                    if body.sort != "block" and not is_chained and "#" not in self.code[parent.start : body.end]:
                        found.append(Gap(parent, None, body))
                        found += [Gap(parent, body, None)] * (body.sort not in (*JUMPS, "empty"))
        return sorted(found, key=lambda gap: gap.offset)

    def _gaps_between(self, block: Statement, previous: Statement | None, following: Statement | None) -> list[Gap]:
        # A bare word is a mark such as `fallthrough`, which has to stay last.
        if previous and (previous.sort in JUMPS or _BARE_WORD.fullmatch(self.code_of(previous))):
            return []
        is_at_the_top = previous is None or previous.sort == "declaration"
        if following and following.sort in ("declaration", "case") and is_at_the_top:
            return []
        between = self.code[previous.end if previous else block.start : following.start if following else block.end]
        return [Gap(block, previous, following, is_late) for is_late in ((False, True) if "#" in between else (False,))]

    def inserted(self, gap: Gap, new: str) -> Changes:
        parent, previous, following, is_late = gap
        if parent.sort == "branch":
            body = previous or following
            assert body is not None
            if body.sort == "empty":
                return (Change(body.start, body.end, new),)
            return self.rewritten(body, after=[new]) if previous else self.rewritten(body, before=[new])
        indent = self._indent_in(parent, gap.offset)
        if is_late:
            start = self._line_start(gap.offset)
            return (Change(start, start, f"{indent}{new}\n"),)
        end = previous.end if previous else parent.start + 1
        limit = following.start if following else parent.end
        for empty in (part for part in parent.parts if end <= part.start < limit):
            if "#" not in self.code[end : empty.start]:
                return (Change(empty.start, empty.end, new),)
        return (self._appended(end, indent, [new]),)

    def rewritten(
        self, statement: Statement, inside: Changes = (), before: Sequence[str] = (), after: Sequence[str] = ()
    ) -> Changes:
        """With `inside` made to it, and new statements around it. It gets braces if it then needs them."""
        parent, indent = self.parents[statement.start], self._indent(statement.start)
        has_a_line = self._starts_line(statement.start)
        gap = f"\n{indent}" if has_a_line else " "
        changes = [Change(statement.start, statement.start, new + gap) for new in before] + list(inside)
        if after:
            changes.append(self._appended(statement.end, indent if has_a_line else None, after))
        if parent.sort == "branch" and (before or after):
            opening, closing = self._braces(parent, statement)
            changes = [opening, *changes, closing]
        return joined(changes)

    def _braces(self, branch: Statement, body: Statement) -> tuple[Change, Change]:
        head_end = len(self.code[: body.start].rstrip(f"{whitespace}\\"))
        if not self._starts_line(body.start) or not self._ends_line(body.end):
            return Change(body.start, body.start, "{ "), Change(body.end, body.end, " }")
        is_else = self.code.endswith("else", 0, head_end)
        indent, end = self._indent(head_end - 1 if is_else else branch.start), self._line_end(body.end)
        heads = [s for s in self.statements if s.sort == "block" and self.parents.get(s.start, s).sort == "branch"]
        if heads and all(self._starts_line(block.start) for block in heads):
            start = self._line_end(head_end)
            return Change(start, start, f"\n{indent}{{"), Change(end, end, f"\n{indent}}}")
        if (following := _ELSE.match(self.code, end)) and not self.text[end : following.end()].strip():
            return Change(head_end, head_end, " {"), Change(end, following.end(), f"\n{indent}}} ")
        return Change(head_end, head_end, " {"), Change(end, end, f"\n{indent}}}")

    def removed(self, statement: Statement) -> Changes:
        earlier, later = self.before(statement), self.after(statement)
        if self.parents[statement.start].sort == "branch":
            return (Change(statement.start, statement.end, "{}"),)
        if earlier and earlier[-1].sort in MARKS and (not later or later[0].sort == "declaration"):
            return (Change(statement.start, statement.end, ";"),)
        start, end = self._line_start(statement.start), self._line_end(statement.end)
        if self.text[start:end].strip() == self.text[statement.start : statement.end]:
            return (Change(start, end + 1, ""),)
        spaces = _INDENT.match(self.text, statement.end)
        return (Change(statement.start, spaces.end() if spaces else statement.end, ""),)

    def declared(self, declaration: str) -> Change:
        """At the top of the function, where every dialect of C allows it."""
        end = self.body.start + 1
        for part in self.body.parts:
            if part.sort != "declaration" or "#" in self.code[end : part.end]:
                break
            end = part.end
        change = self._appended(end, self._indent_in(self.body, end), [declaration])
        is_first = end == self.body.start + 1 and change.text.startswith("\n")
        return change._replace(text=change.text + "\n" * is_first)

    def _appended(self, end: int, indent: str | None, statements: Sequence[str]) -> Change:
        """On lines of their own if the line ends there, and so past its comment."""
        if indent is None or not self._ends_line(end):
            return Change(end, end, "".join(f" {new}" for new in statements))
        end = self._line_end(end)
        return Change(end, end, "".join(f"\n{indent}{new}" for new in statements))

    def _indent_in(self, block: Statement, offset: int) -> str:
        lined = [part for part in block.parts if part.sort not in MARKS and self._starts_line(part.start)]
        if lined:
            return self._indent(min(lined, key=lambda part: abs(part.start - offset)).start)
        step = self._indent_in(self.body, offset) if block is not self.body else "\t"
        return self._indent(block.end - 1) + step

    def _indent(self, offset: int) -> str:
        line = self.text[self._line_start(offset) : offset]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def _line_end(self, offset: int) -> int:
        """Past a comment that starts on the line, however far that runs."""
        end = self.code.find("\n", offset)
        return end if end >= 0 else len(self.code)

    def _starts_line(self, offset: int) -> bool:
        return not self.text[self._line_start(offset) : offset].strip()

    def _ends_line(self, offset: int) -> bool:
        return not self.code[offset : self._line_end(offset)].strip()
