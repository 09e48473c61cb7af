"""Reads what the comments on a struct's members say about their locks."""

import re

from lockcheck.frontend.scope import Scope

_STRUCT = re.compile(rb"^(?:typedef )?struct (\w+) \{\n(.*?)^\}", re.M | re.S)
_GUARDED = re.compile(
    rb"(\w+)(?:\[[^\]\n]*\])?;[ \t]*/[*/][^\n;]*?(?:[Pp]rotected|[Gg]uarded) (?:by|with) (?:the )?[@&`']?(?:\w+(?:->|\.))?(\w+)"
)


def documented_guards(scope: Scope, data: bytes) -> tuple[tuple[str, str], ...]:
    """Each member whose comment names a sibling that protects it, with that sibling."""
    if b"ed by " not in data and b"ed with " not in data:
        return ()
    found = []
    for struct in _STRUCT.finditer(data):
        for name, lock in _GUARDED.findall(struct[2]):
            record = scope.record(f"struct {struct[1].decode()}")
            if record and (field := record.members.get(name.decode())) and (guard := record.members.get(lock.decode())):
                found.append((field.key, guard.key))
    return tuple(found)
