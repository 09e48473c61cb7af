"""The words that a platform adds to C's declarations, as its packs give them."""

import re
from collections.abc import Iterable

from lockcheck.packs.schema import Knowledge

KEYWORDS = frozenset(
    [
        *("const", "volatile", "static", "extern", "inline", "register", "auto", "typedef", "restrict"),
        *("_Atomic", "_Noreturn", "_Thread_local", "_Alignas"),
        *("__thread", "__inline", "__inline__", "__restrict", "__restrict__", "__const", "__volatile__"),
        *("__extension__", "__attribute__", "__attribute", "__declspec"),
    ]
)


class Patterns:
    """Names, in which a `*` at either end matches any text."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = frozenset(names)
        self._prefixes = tuple(name[:-1] for name in self._names if name[-1:] == "*" and name[0] != "*")
        self._suffixes = tuple(name[1:] for name in self._names if name[:1] == "*" and name[-1] != "*")
        self._infixes = tuple(name[1:-1] for name in self._names if name[:1] == "*" == name[-1])

    def __contains__(self, name: str) -> bool:
        return (
            name in self._names
            or name.startswith(self._prefixes)
            or name.endswith(self._suffixes)
            or any(map(name.__contains__, self._infixes))
        )


class Dialect:
    def __init__(self, knowledge: Knowledge) -> None:
        names = knowledge.names
        self.attributes = KEYWORDS | frozenset(names.attributes)
        self.annotations = knowledge.annotations
        self.guard_definers = knowledge.guard_definers
        self.guard_definition = re.compile(rf"({_any_of(knowledge.guard_definers)})\s*+\(")
        self.member_groups = names.member_groups
        groups = _any_of(names.member_groups)
        self.member_group = re.compile(rf"\b(?:{groups})\s*\((?:[^;]*,(?=[^,;()]*;)|\s*\w+\s*,)")
        """The start of such a group, up to its first member."""
        self.member_arrays = names.member_arrays
        self.member_array = re.compile(rf"\b(?:{_any_of(names.member_arrays)})\s*\(\s*(\w+)[^;]*")
        self.exports = Patterns(names.exports)
        self.unexpanded = Patterns((*names.unexpanded, *names.exports))
        self.definers = knowledge.definers
        self._described = self.attributes.union(
            knowledge.calls, knowledge.definers, knowledge.annotations, knowledge.guard_definers
        )

    def describes(self, name: str) -> bool:
        """Whether a pack says what a macro does at file scope, so that its definition is not to be read."""
        return name in self._described or name in self.unexpanded


def _any_of(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, names)) or "(?!)"
