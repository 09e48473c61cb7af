"""Reads what the comments on a struct's members say about their locks."""

import re

from lockcheck.frontend.names.scope import Scope

_BY_A_NAME = rb" (?:by|with) (?:the )?[@&`']?(?:\w+(?:->|\.))?(\w+)"
_SAYS_SO = re.compile(b"rotected" + _BY_A_NAME), re.compile(b"uarded" + _BY_A_NAME)
_MEMBER = re.compile(rb"(\w+)(?:\[[^\]\n]*\])?;[ \t]*/[*/][^;]*\Z")
_STRUCT = re.compile(rb"\nstruct (\w+) \{")
_LONGEST_STRUCT = 50_000


def documented_guards(scope: Scope, data: bytes) -> tuple[tuple[str, str], ...]:
    """Each member whose comment names a sibling that protects it, with that sibling."""
    found = []
    for comment in sorted((c for pattern in _SAYS_SO for c in pattern.finditer(data)), key=re.Match.start):
        at = comment.start()
        member = _MEMBER.search(data[max(data.rfind(b"\n", 0, at), at - 300, 0) : at])
        struct = member and _STRUCT.match(data, max(0, data.rfind(b"\nstruct ", max(0, at - _LONGEST_STRUCT), at)))
        if member and struct and (record := scope.record(f"struct {struct[1].decode()}")):
            field, guard = record.member(member[1].decode()), record.member(comment[1].decode())
            if field and guard:
                found.append((field.key, guard.key))
    return tuple(found)
