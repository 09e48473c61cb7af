"""Which integer type a declaration or a cast names."""

import re

from lockcheck.frontend.names.scope import Scope
from lockcheck.frontend.text.declarations import Declared, read_declaration

_LONGEST_CHAIN = 8


def basic_type(declared: Declared, scope: Scope) -> list[str]:
    """The keywords behind its typedefs. Empty for a pointer, a struct, or a type that was not found."""
    for _ in range(_LONGEST_CHAIN):
        if declared.pointer or declared.array:
            break
        if not (name := declared.base):
            return declared.keywords.split()
        scope = scope.home(name) or scope
        text, is_typedef = re.subn(r"\btypedef\b|\b__signed__\b", "", scope.index.declarations.get(name, ""))
        declared = next((d for d in read_declaration(text, scope.language.attributes) if d.name == name), declared)
        if not is_typedef:
            break
    return []
