"""Reads the plain declarations at the top of a function. They are much alike, so they need no parser."""

import re
from functools import lru_cache

from lockcheck.frontend.text.constants import number
from lockcheck.frontend.text.declarations import Declared, read_declaration
from lockcheck.ir.terms import Term, const

_TYPE_AND_NAME = r"\s*+(?!(?:return|goto|else|do|case|static|extern|typedef)\b)\w++[\s*]++\w"
_LEADING_DECLARATIONS = re.compile(rf"\{{(?>{_TYPE_AND_NAME}[^;{{}}]*+(?:\{{[^;{{}}]*+\}}\s*+)?;)*+")
_DECLARATOR = r"[\s*]*+[a-z]\w*+(?:\[\w*+\])?(?: = (?:-?\d\w*+|NULL|false|true|\{[ 0]*+\}))?"
_PLAIN = re.compile(rf"(?>(?:struct|const|unsigned|enum) )*+[a-z]\w*+{_DECLARATOR}(?>,{_DECLARATOR})*+")
_KEYWORD_VALUES = {"NULL": 0, "false": 0, "true": 1}

Local = tuple[Declared, Term | None]
"""A variable, and the constant that it starts with."""


def without_plain_locals(code: str, attributes: frozenset[str]) -> tuple[list[Local], str]:
    """Takes out the leading declarations that compute nothing."""
    end = match.end() if (match := _LEADING_DECLARATIONS.match(code)) else 0
    if end <= 1:
        return [], code
    found: list[Local] = []
    pieces = ["{"]
    for text in code[1 : end - 1].split(";"):
        if "(" not in text and ">" not in text and (plain := _plain_locals(text, attributes)):
            found += plain
            pieces.append(" " * (len(text) + 1))
        else:
            pieces.append(text + ";")
    return found, "".join(pieces) + code[end:]


@lru_cache(maxsize=10_000)
def _plain_locals(text: str, attributes: frozenset[str]) -> tuple[Local, ...]:
    if not _PLAIN.fullmatch(text.lstrip()):
        return ()
    values = [_constant(piece.partition(" = ")[2]) for piece in text.split(",")]
    return tuple(zip(read_declaration(text, attributes), values, strict=True))


def _constant(text: str) -> Term | None:
    value = _KEYWORD_VALUES.get(text, number(text))
    return None if value is None else const(value)
