"""Finds the names that a stretch of code may give a new value, before it is lowered."""

import re
from functools import lru_cache

# Operators are far fewer than names, so a name before an operator is looked for in the reversed text.
_OPERATOR_AFTER = re.compile(r"(?:=(?<!==)(?:[-+|&^*/%]|<<|>>)?|\+\+|--)\s*+(\w++)")
_OPERATOR_BEFORE = re.compile(r"(?:\+\+|--|&)(\w++)(?![-.\[])")


def assigned_names(code: str) -> list[str]:
    """Those that are assigned to or stepped, or whose address is taken."""
    backward = " ".join(_OPERATOR_AFTER.findall(code[::-1]))
    return backward[::-1].split() + _OPERATOR_BEFORE.findall(code)


@lru_cache(maxsize=4)
def last_assignments(code: str) -> dict[str, int]:
    """The same names, each with the offset of its last change."""
    last = {match[1]: match.start() for match in _OPERATOR_BEFORE.finditer(code)}
    for match in _OPERATOR_AFTER.finditer(code[::-1]):
        name = match[1][::-1]
        last[name] = max(last.get(name, 0), len(code) - match.end())
    return last
