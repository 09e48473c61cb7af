"""What the index holds. No path in it depends on where the tree lies."""

import os
from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

from lockcheck.ir.facts import Function
from lockcheck.ir.results import ChosenPlatform, Diagnostic, Skipped, Unread
from lockcheck.link.elsewhere import Entry
from lockcheck.run.diagnostics import shown_path
from lockcheck.store.index_file import key_of


class Row(StrEnum):
    """The kinds of row. Each is found by a name."""

    HEADER = "header"
    MANIFEST = "manifest"
    ORDER = "order"
    """The edges of the lock order."""
    PATH = "path"
    FILE = "file"
    UNIT = "unit"
    """A file's facts, without its functions."""
    FUNCTION = "function"
    SLOT = "slot"
    CAUSE = "cause"

    def key(self, name: str = "") -> int:
        return key_of(self, name)


class Link(StrEnum):
    """The reverse edges, each from a name to rows. One that an update has outdated only costs a look."""

    DEFINES = "defines"
    """From a public name to its functions."""
    NAMED = "named"
    """From a name to all functions that have it."""
    CALLS = "calls"
    """From a callee's name, or a slot, to the functions that call it."""
    REFERS = "refers"
    """From a function's name, or a slot, to the functions that take its value."""
    TARGETS = "targets"
    """From a slot to the functions that it holds."""
    USES = "uses"
    """From a lock class, field or global to the functions that work on it, or lead an interrupt there.
    From a struct to those that initialise a lock in it."""
    UNEVEN = "uneven"
    """From a lock family to the functions that leave it out of balance."""
    ORDERS = "orders"
    """From an edge of the lock order to the functions of its best witnesses."""
    INCLUDES = "includes"
    """From a header's base name to the paths of the files that name it."""
    DECLARES = "declares"
    """From a field to the paths of the files whose comments name its guard.
    From a struct to those that have a variable of it with an initialiser."""
    ABOUT = "about"
    """From a field, without its mark, to the causes that are about it."""
    TOUCHES = "touches"
    """From a path to the causes that pass through it."""
    RESTS_ON = "rests on"
    """From a symbol to the causes whose verdict has read that function."""
    CLAIMS = "claims"
    """From a claim's identity to its causes."""

    def key(self, name: str) -> int:
        return key_of(self, name)


class Header(NamedTuple):
    engine: bytes
    """A digest of lockcheck's code, rules and packs."""
    settings: bytes
    builds: bytes
    """Of what the build files of a tree outside the kernel say."""
    landmarks: tuple[str, ...]
    """Some files, by which the root is found in another clone."""
    files: int
    functions: int
    updated: int
    """How many files have been read anew since the whole tree was last linked."""
    platforms: tuple[ChosenPlatform, ...]
    failures: tuple[Skipped, ...]
    """Of lockcheck's own."""


class Manifest(NamedTuple):
    """All that the index was made from."""

    paths: list[str]
    digests: list[bytes]
    folders: list[str]


class Extent(NamedTuple):
    """Where a function's text lies."""

    symbol: str
    first_line: int
    last_line: int
    digest: bytes


class Layout(NamedTuple):
    extents: tuple[Extent, ...] = ()
    between: bytes = b""
    """A digest of the code that is in no function."""

    def holding(self, lines: Collection[int]) -> list[str]:
        """The symbols of the functions that have one of these lines."""
        return [at.symbol for at in self.extents if any(n in lines for n in range(at.first_line, at.last_line + 1))]


class FileRow(NamedTuple):
    layout: Layout
    functions: int
    skipped: tuple[tuple[str, str, bool], ...]
    unread: tuple[Unread, ...]
    """Without their path."""
    has_unknown_locks: bool


class FunctionRow(NamedTuple):
    variants: tuple[Function, ...]
    witnesses: tuple[int, ...] = ()
    """The functions on the chains to its effects."""
    callers: tuple[int, ...] | None = ()
    """None for more than are worth listing."""
    entry: Entry | None = None
    slots: tuple[str, ...] = ()
    awaited_by: tuple[str, ...] = ()
    """The fields and globals through which it is waited for, if it is a handler."""
    contracts: tuple[tuple[str, bool, str], ...] = ()
    muted: frozenset[str] = frozenset()


class SlotRow(NamedTuple):
    targets: int
    is_registered: bool


class CauseRow(NamedTuple):
    claims: tuple[str, ...]
    """The identity of each."""
    paths: tuple[str, ...]
    """The files that they pass through."""
    functions: tuple[str, ...]
    """The symbols of those that they pass through, and that the verdict has read."""
    diagnostic: Diagnostic


class Places(NamedTuple):
    root: str
    """The indexed folder."""
    base: str
    """The kernel that holds it, or else the root itself."""

    def stored(self, path: str) -> str:
        """A path outside the base stays absolute."""
        return "." if path == self.base else path.removeprefix(os.path.join(self.base, ""))

    def real(self, stored: str) -> str:
        return self.base if stored == "." else stored and os.path.join(self.base, stored)

    def stored_diagnostic(self, found: Diagnostic) -> Diagnostic:
        trace = tuple(step._replace(path=self.stored(os.path.abspath(step.path))) for step in found.trace)
        return found._replace(path=self.stored(os.path.abspath(found.path)), trace=trace)

    def shown_diagnostic(self, found: Diagnostic) -> Diagnostic:
        trace = tuple(step._replace(path=shown_path(self.real(step.path))) for step in found.trace)
        return found._replace(path=shown_path(self.real(found.path)), trace=trace)
