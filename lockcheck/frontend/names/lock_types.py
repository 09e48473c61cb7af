"""Tells the types that are locks, by what the packs list and what the source builds on those."""

import re
from collections.abc import Callable

from lockcheck.frontend.text.declarations import BASIC_TYPES, read_declaration
from lockcheck.frontend.text.index import FileIndex
from lockcheck.packs.schema import Knowledge

_FIRST_MEMBER = re.compile(r"\{(?>\s*+(?:struct|union)\s*+\{)*+([^;{}]*+);")
_DEEPEST = 6


class LockTypes:
    def __init__(self, knowledge: Knowledge, attributes: frozenset[str]) -> None:
        self._attributes = attributes
        self.listed = {name.replace("union ", "struct ") for k in knowledge.kinds.values() for name in k.types or ()}
        self._is_complete = all(kind.types is not None for kind in knowledge.kinds.values())

    def is_lock(self, base: str, definer: Callable[[str], FileIndex | None]) -> bool:
        """Whether a type is a listed one, another name for one, or a struct that extends one by beginning with it."""
        if not self._is_complete:
            return bool(base) and not base.startswith("enum ")
        for _ in range(_DEEPEST):
            if base in self.listed:
                return True
            index = definer(base) if base and base not in BASIC_TYPES else None
            if index is None:
                break
            text = index.declarations.get(base, "")
            if base.startswith("struct "):
                text = first[1] if (first := _FIRST_MEMBER.match(text)) else ""
            elif base in index.macros:
                text = f"{index.macros[base]} name"
            elif "typedef" not in text:
                break
            declared = read_declaration(text, self._attributes)
            if not declared or declared[0].pointer:
                break
            base = declared[0].base
        return False
