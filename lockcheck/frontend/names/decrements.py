"""Tells the inert calls and macros that lower a count."""

import re

from lockcheck.frontend.names.scope import Scope

_WORD = re.compile(r"[A-Za-z_]\w*")
_MOST_MACROS = 24
"""A budget: the macros that are read for one."""


def result_at_zero(scope: Scope, name: str) -> int | None:
    """What it returns when the count has come to zero; None if it is no decrement."""
    if name not in scope.decrements:
        language, words = scope.language, _words(scope, name)
        new, old = (any(word in names for word in words) for names in (language.decrements, language.post_decrements))
        scope.decrements[name] = 0 if new else 1 if old else None
    return scope.decrements[name]


def _words(scope: Scope, name: str) -> set[str]:
    """Its name, and the words of what it may expand to. Nothing if it compares or negates a result."""
    macros, words, pastes = [name], {name}, False
    asked = {name}
    for current in macros:
        if len(macros) > _MOST_MACROS:
            return set()
        found = None if scope.language.is_inert(current) else scope.raw_macro(current)
        body = found[1].body if found else ""
        if "==" in body or "!" in body:
            if current == name:
                return set()
            continue
        words.update(_WORD.findall(body))
        pastes |= "##" in body
        pasted = {head + tail for head in words if pastes and head.endswith("_") for tail in words}
        new = (words | pasted) - asked
        macros += sorted(filter(scope.raw_macro, new))
        asked |= new
    return words
