"""Ends the statements that are one macro with no semicolon. The parser would take it for a type, or pass it over."""

import re
from itertools import accumulate

from lockcheck.frontend.names.scope import Scope
from lockcheck.frontend.names.statement_heads import head_of
from lockcheck.frontend.text.declarations import BASIC_TYPES
from lockcheck.frontend.text.dialect import KEYWORDS

_STATEMENT_WORDS = "if|for|while|switch|do|return|goto|break|continue"
_NO_MACRO = rf"(?!(?:{_STATEMENT_WORDS}|else|case|struct|union|enum|int|sizeof|asm\w*+|__asm\w*+)\b)"
_FIRST_WORD = re.compile(rf"([;{{}}):])\s*+{_NO_MACRO}([A-Za-z_]\w*+)(?=\s++[\w{{}}*(])", re.A)
_NO_DECLARATOR = re.compile(
    rf"\s*+(?:(?:{_STATEMENT_WORDS})\b|\w++\s*+(?:->|\.|\+\+|--|[-+|&]=|\((?!\s*+(?:void\b|\w++[\s*]++\w))))", re.A
)
_ASSIGNED = re.compile(r"\s*+(\w++)\s*+=", re.A)
_BLOCK_END = re.compile(r"\s*+\}")
_DEEPEST = 8


def with_semicolons(code: str, scope: Scope) -> str:
    attributes, at = scope.language.attributes, 0
    while found := _FIRST_WORD.search(code, at):
        at, name = found.end(), found[2]
        if name not in KEYWORDS and name not in BASIC_TYPES and name not in attributes:
            if _is_a_statement(name, found[1], scope) if scope.home(name) else _is_no_type(found):
                code = f"{code[:at]};{code[at + 1 :]}"
    return code


def _is_a_statement(name: str, before: str, scope: Scope) -> bool:
    for _ in range(_DEEPEST):
        found = scope.raw_macro(name)
        if found is None or found[1].parameters is not None:
            return False
        body = found[1].body
        if not body.isidentifier():
            is_whole = body.endswith("}") or (before in ";}" and body.endswith(")"))
            does_something = is_whole and scope.symbol(name).macro is not None
            return body.endswith(";") or (does_something and head_of(scope, name) == "statement")
        name = body
    return False


def _is_no_type(word: re.Match[str]) -> bool:
    """Of a word that nothing in reach declares: whether what follows it cannot be the rest of a declaration."""
    code, before = word.string, word[1]
    if before not in ";{}":
        return False
    if _NO_DECLARATOR.match(code, word.end()) or (before == ";" and _BLOCK_END.match(code, word.end())):
        return True
    assigned = _ASSIGNED.match(code, word.end())
    if assigned is None or (first := code.find(assigned[1], 0, word.start())) < 0:
        return False
    # It sets a variable that is still in scope, and that is not declared with the same word.
    declaration = re.compile(rf"\b(\w++)[\s*]++{assigned[1]}\b")
    earlier = declaration.search(code, code.rfind(";", 0, first) + 1, word.start() + 1)
    if (
        earlier is None
        or earlier[1] == word[2]
        or code.rfind("(", 0, earlier.start()) > code.rfind(")", 0, earlier.start())
    ):
        return False
    braces = re.findall(r"[{}]", code[earlier.end() : word.start() + 1])
    return min(accumulate(1 if brace == "{" else -1 for brace in braces), default=0) >= 0
