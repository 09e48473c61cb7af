"""Structs and unions: their members, and the names by which those are told apart."""

from __future__ import annotations

import re
from dataclasses import dataclass

from lockcheck.frontend.declarations import Declared, read_declaration

_STRUCTURE = re.compile(r"[{};]")
_INNER = re.compile(r"\b(struct|union|enum)\b\s*(\w*)[^{;]*\Z", re.A)
_GROUP = re.compile(r"\b_*struct_group\w*\s*\([^;]*,(?=[^,;()]*;)|\b_*struct_group\w*\s*\(\s*\w+\s*,", re.A)
_LOCK_TYPE = re.compile(r"lock|mutex|mtx|sem")
_DEEPEST = 20


@dataclass(slots=True, eq=False)
class Member:
    key: str
    """`struct.field`, qualified."""
    declared: Declared
    inner: Record | None = None
    """Its type, where that is defined in place."""
    guardable: bool = False


class Record:
    """The type of an expression. Pointers and arrays are not told from what they hold, as `->` and `.` need not be."""

    __slots__ = ("has_lock", "mark", "members", "tag")

    def __init__(self, tag: str, mark: str) -> None:
        self.tag = tag
        self.mark = mark
        self.members: dict[str, Member] = {}
        self.has_lock = False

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
    done = 1
    for match in _STRUCTURE.finditer(body, 1):
        text, done = body[done : match.start()], match.end()
        if match[0] == "{":
            inner = _INNER.search(text[-200:])
            stack.append((inner[2] if inner and inner[2] not in attributes else "", entries))
            entries = []
        elif match[0] == "}":
            if stack:
                name, outer = stack.pop()
                closed, entries = (name, entries if len(stack) < _DEEPEST else []), outer
        elif closed:
            named = [d for d in read_declaration("int " + text, attributes) if d.name]
            entries += [(declared, closed) for declared in named] or closed[1]
            closed = None
        else:
            entries += [(declared, None) for declared in read_declaration(text.lstrip(" \t\n)"), attributes)]
    return _build(tag, mark, entries, False)


_Entry = tuple[Declared, "tuple[str, list[_Entry]] | None"]


def _build(tag: str, mark: str, entries: list[_Entry], inside_lock: bool) -> Record:
    record = Record(tag, mark)
    record.has_lock = inside_lock or any(
        not declared.pointer and _LOCK_TYPE.search(declared.base) and "block" not in declared.base
        for declared, _ in entries
    )
    for declared, body in entries:
        inner = _build(body[0] or f"{tag}.{declared.name}", mark, body[1], record.has_lock) if body else None
        record.members.setdefault(declared.name, Member(record.key(declared.name), declared, inner, record.has_lock))
    return record
