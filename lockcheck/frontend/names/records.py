"""Structs and unions: their members, and the names by which those are told apart."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct

from lockcheck.frontend.text.declarations import BASIC_TYPES, read_declaration
from lockcheck.frontend.text.dialect import Dialect

_BRACE = re.compile(r"([{}])")
_INNER = re.compile(r"\b(struct|union|enum)\b\s*(\w*)[^{;]*\Z")
_EMBEDDED = re.compile(r";((?>(?:struct|union)\s++)?+\w++)\s++\w[^*;,\[(]*+(?=[;,\[]|\((?!\s*+\*))")
_DEEPEST = 20


class Member(Struct, eq=False):
    key: str
    """`struct.field`, qualified."""
    base: str
    """The name of its type; empty if `inner` tells all."""
    inner: Record | None
    """Its type, where that is defined in place or is a function."""
    is_array: bool
    is_pointer: bool
    guardable: bool
    annotated: str = ""
    """Its declaration, if that may name a guard."""


_Entry = tuple[str, "tuple[str, list[_Entry]] | None"]
"""The text of one declaration, with the tag and the entries of a type that it defines in place."""


class Record:
    """The type of an expression. Pointers and arrays are not told from what they hold, as `->` and `.` need not be.

    Few members are ever used, and of many records none, so each is read when it is first asked for.
    """

    __slots__ = ("_any_lock", "_attributes", "_entries", "_has_lock", "_read", "known", "mark", "tag")

    def __init__(
        self,
        tag: str,
        mark: str,
        entries: Callable[[], Sequence[_Entry]] = tuple,
        attributes: frozenset[str] = frozenset(),
        has_lock: Callable[[list[str]], bool] = bool,
    ) -> None:
        self.tag = tag
        self.mark = mark
        self._read = entries
        self._entries: Sequence[_Entry] | None = None
        self._attributes = attributes
        self.known: dict[str, Member | None] = {}
        """The answers of `member` so far."""
        self._any_lock = has_lock
        self._has_lock: bool | None = None

    @property
    def entries(self) -> Sequence[_Entry]:
        if self._entries is None:
            self._entries = self._read()
        return self._entries

    @property
    def has_lock(self) -> bool:
        if self._has_lock is None:
            self._has_lock = self._any_lock(_embedded_types(self.entries, self._attributes))
        return self._has_lock

    def member(self, name: str) -> Member | None:
        if name not in self.known:
            self.known[name] = self._read_member(name)
        return self.known[name]

    def _read_member(self, name: str) -> Member | None:
        for text, body in self.entries:
            if name in text:
                for declared in read_declaration(text, self._attributes):
                    if declared.name == name:
                        inner = body and Record(
                            body[0] or f"{self.tag}.{name}", self.mark, body[1].copy, self._attributes, self._any_lock
                        )
                        if inner and self.has_lock:
                            inner._has_lock = True
                        inner = inner or (CALLABLE if declared.callable else None)
                        base = "" if inner else declared.base
                        annotated = text if "(" in text and not declared.callable else ""
                        key = self.key(name)
                        return Member(key, base, inner, declared.array, declared.pointer, self.has_lock, annotated)
        return None

    def declaration(self, name: str) -> str:
        """The text that declares a member."""
        texts = (text for text, _ in self.entries if name in text)
        return next(
            (text for text in texts if any(d.name == name for d in read_declaration(text, self._attributes))), ""
        )

    def key(self, field: str) -> str:
        return f"{self.tag}.{field}{self.mark}"


def _embedded_types(entries: Sequence[_Entry], attributes: frozenset[str]) -> list[str]:
    """Those of the members that are no pointers."""
    texts = [text for text, _ in entries]
    firsts = dict.fromkeys(_EMBEDDED.findall(f";{';'.join(texts)};"))
    if qualifiers := tuple(attributes.intersection(firsts)):
        declared = (read_declaration(text, attributes) for text in texts if text.startswith(qualifiers))
        firsts |= {members[0].base: None for members in declared if members and not members[0].pointer}
    return [
        f"struct {words[1]}" if len(words := first.split()) > 1 else first
        for first in firsts
        if first not in BASIC_TYPES and first not in attributes and first != "enum"
    ]


CALLABLE = Record("function", "")
ENUM = Record("enum", "")


def read_record(tag: str, mark: str, body: str, dialect: Dialect, has_lock: Callable[[list[str]], bool]) -> Record:
    """`body` runs from brace to brace."""
    return Record(tag, mark, partial(_entries, body, dialect), dialect.attributes, has_lock)


def _entries(body: str, dialect: Dialect) -> list[_Entry]:
    """The members of an anonymous struct or union count as its parent's."""
    attributes = dialect.attributes
    if "(" in body and any(map(body.__contains__, dialect.member_groups)):
        body = dialect.member_group.sub(" ", body)
    if any(map(body.__contains__, dialect.member_arrays)):
        body = dialect.member_array.sub(r"long \1[1]", body)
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
    return entries
