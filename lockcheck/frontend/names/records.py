"""Structs and unions: their members, and the names by which those are told apart."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from lockcheck.frontend.text.declarations import read_declaration

_BRACE = re.compile(r"([{}])")
_INNER = re.compile(r"\b(struct|union|enum)\b\s*(\w*)[^{;]*\Z")
_GROUP = re.compile(r"\b_*struct_group\w*\s*\([^;]*,(?=[^,;()]*;)|\b_*struct_group\w*\s*\(\s*\w+\s*,")
_DEEPEST = 20


@dataclass(slots=True, eq=False)
class Member:
    key: str
    """`struct.field`, qualified."""
    base: str
    """The name of its type; empty if `inner` tells all."""
    inner: Record | None
    """Its type, where that is defined in place or is a function."""
    is_array: bool
    is_pointer: bool
    guardable: bool


_Entry = tuple[str, "tuple[str, list[_Entry]] | None"]
"""The text of one declaration, with the tag and the entries of a type that it defines in place."""


class Record:
    """The type of an expression. Pointers and arrays are not told from what they hold, as `->` and `.` need not be.

    Few members are ever used, so each is read when it is first asked for.
    """

    __slots__ = ("_attributes", "_entries", "has_lock", "known", "mark", "tag")

    def __init__(
        self, tag: str, mark: str, entries: Sequence[_Entry] = (), attributes: frozenset[str] = frozenset()
    ) -> None:
        self.tag = tag
        self.mark = mark
        self._entries = entries
        self._attributes = attributes
        self.known: dict[str, Member | None] = {}
        """The answers of `member` so far."""
        self.has_lock = False

    def member(self, name: str) -> Member | None:
        if name not in self.known:
            self.known[name] = self._read_member(name)
        return self.known[name]

    def _read_member(self, name: str) -> Member | None:
        for text, body in self._entries:
            if name in text:
                for declared in read_declaration(text, self._attributes):
                    if declared.name == name:
                        inner = body and _build(body[0] or f"{self.tag}.{name}", self.mark, body[1], self._attributes)
                        if inner:
                            inner.has_lock |= self.has_lock
                        inner = inner or (CALLABLE if declared.callable else None)
                        base = "" if inner else declared.base
                        return Member(self.key(name), base, inner, declared.array, declared.pointer, self.has_lock)
        return None

    def key(self, field: str) -> str:
        return f"{self.tag}.{field}{self.mark}"


CALLABLE = Record("function", "")
ENUM = Record("enum", "")


def read_record(tag: str, mark: str, body: str, attributes: frozenset[str]) -> Record:
    """`body` runs from brace to brace. The members of an anonymous struct or union count as its parent's."""
    if "struct_group" in body:
        body = _GROUP.sub(" ", body)
    stack: list[tuple[str, list[_Entry]]] = []
    entries: list[_Entry] = []
    closed: tuple[str, list[_Entry]] | None = None
    pieces = _BRACE.split(body[1:]) if body.find("{", 1) > 0 else list(body[1:].partition("}"))
    for stretch, brace in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        *texts, unfinished = stretch.split(";")
        if closed and texts:
            text = "int " + texts.pop(0)
            entries += [(text, closed)] if any(d.name for d in read_declaration(text, attributes)) else closed[1]
            closed = None
        entries += [(text.lstrip(" \t\n)"), None) for text in texts]
        if brace == "{":
            inner = _INNER.search(unfinished[-200:])
            stack.append((inner[2] if inner and inner[2] not in attributes else "", entries))
            entries = []
        elif brace and stack:
            name, outer = stack.pop()
            closed, entries = (name, entries if len(stack) < _DEEPEST else []), outer
    return _build(tag, mark, entries, attributes)


def _build(tag: str, mark: str, entries: list[_Entry], attributes: frozenset[str]) -> Record:
    record = Record(tag, mark, entries, attributes)
    record.has_lock = any(
        not declared.pointer and _speaks_of_a_lock(declared.base) and "block" not in declared.base
        for text in filter(_speaks_of_a_lock, [text for text, _ in entries])
        for declared in read_declaration(text, attributes)
    )
    return record


def _speaks_of_a_lock(text: str) -> bool:
    return "lock" in text or "mutex" in text or "mtx" in text or "sem" in text
