"""Tells from its prototype that a function does not return."""

import re
from functools import lru_cache

from lockcheck.frontend.names.scope import Scope
from lockcheck.frontend.text.brackets import closing_paren
from lockcheck.frontend.text.declarations import BASIC_TYPES

_WORD = re.compile(r"(?:struct|union|enum)\s++\w++|(\w++)")
_SPACE_BEFORE_PARENTHESIS = re.compile(r"(?<!\s)\s++\(")
_STANDARD = ("_Noreturn", "noreturn", "__noreturn__")
_SPELT_SO = re.compile(r"(?:\A|_)no_?return_*\Z", re.I)
_DEEPEST = 4


def is_declared_fatal(scope: Scope, name: str) -> bool:
    return _says_so(scope, _around(name, scope.prototype(name)), _DEEPEST)


@lru_cache(maxsize=2000)
def _around(name: str, prototype: str) -> str:
    """All but the name and the parameters."""
    if "(" not in prototype:
        # A typedef gives its type.
        return prototype.partition(f" {name} ")[2]
    before, found, rest = _SPACE_BEFORE_PARENTHESIS.sub("(", prototype).partition(f"{name}(")
    after = rest[closing_paren(f"({rest}", 0) :] if rest.count(")") > 1 or not rest.endswith(")") else ""
    return f"{before} {after}" if found else ""


@lru_cache(maxsize=2000)
def _specifiers(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if word and word not in BASIC_TYPES]


def _says_so(scope: Scope, text: str, depth: int) -> bool:
    for word in _specifiers(text):
        if word in _STANDARD or word in scope.language.knowledge.names.never_returns:
            return True
        home = scope.home(word) if depth and word not in scope.language.attributes else None
        if home is not None and word in home.index.macros:
            if _says_so(home, home.index.macros[word], depth - 1):
                return True
        elif home is None and _SPELT_SO.search(word):
            # Its header was not found, so its name is all there is to go by.
            return True
    return False
