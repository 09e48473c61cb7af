"""Finds the lock annotations and the cleanup of a declaration, also inside `__attribute__` or behind macros."""

import re

from lockcheck.frontend.names.scope import Scope
from lockcheck.frontend.text.brackets import closing_paren, split_commas
from lockcheck.frontend.text.macros import expand

_WORD = re.compile(r"\b([^\W\d]\w*+)\s*+(\()?")
_CLEANUP = re.compile(r"\b(?:__)?cleanup(?:__)?\s*\(\s*(\w+)")
_DEEPEST = 3


def annotations_in(scope: Scope, text: str, depth: int = 0) -> list[tuple[str, str]]:
    """Each verb with the text of its lock."""
    dialect = scope.language.dialect
    found: list[tuple[str, str]] = []
    at = 0
    while word := _WORD.search(text, at):
        name, at = word[1], word.end()
        # An attribute may also be spelt between double underscores.
        verb = dialect.annotations.get(name) or (name.endswith("__") and dialect.annotations.get(name[2:-2]))
        may_be_a_macro = (word[2] or name.isupper()) and name not in dialect.attributes and depth < _DEEPEST
        macro = scope.raw_macro(name) if may_be_a_macro and not verb else None
        if verb or macro:
            close = closing_paren(text, at - 1) if word[2] else -1
            arguments = split_commas(text[at:close]) if close > 0 else []
            if verb:
                found += [(verb, lock) for lock in ([""] if verb == "unchecked" else arguments)]
                at = max(at, close)
            elif macro and "{" not in macro[1].body and ";" not in macro[1].body:
                body = macro[1].body if macro[1].parameters is None else expand(macro[1], arguments)
                found += annotations_in(scope, body, depth + 1)
    return list(dict.fromkeys(found))


def cleanup_in(scope: Scope, text: str, depth: int = 0) -> str:
    """The function that is to run as a variable's scope ends; empty if there is none."""
    if written := _CLEANUP.search(text):
        return written[1]
    word = _WORD.search(text) if depth < _DEEPEST else None
    if not word or word[1] in scope.language.attributes or not (found := scope.raw_macro(word[1])):
        return ""
    arguments = split_commas(text[word.end() : closing_paren(text, word.end() - 1)]) if word[2] else []
    return cleanup_in(scope, found[1].body if found[1].parameters is None else expand(found[1], arguments), depth + 1)
