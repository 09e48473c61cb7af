"""Gives each file its scope, and indexes each header once."""

import os
import re
from collections import OrderedDict
from collections.abc import Container, Iterator
from copy import copy
from functools import partial

from lockcheck.frontend.names.builds import Builds
from lockcheck.frontend.names.platforms import Platforms
from lockcheck.frontend.names.ports import Ports
from lockcheck.frontend.names.scope import Language, Scope
from lockcheck.frontend.text.compatibility import (
    add_definitions_of_other_arms,
    drop_stand_ins,
    prefer_macros_that_lock,
    with_names_of_other_arms,
)
from lockcheck.frontend.text.dialect import Patterns
from lockcheck.frontend.text.index import Body, FileIndex, Splitter, split_file
from lockcheck.frontend.text.macro_functions import with_macro_functions
from lockcheck.frontend.text.settings import Settings
from lockcheck.ir.lock_classes import mark_of
from lockcheck.sources.includes import DEFAULT_ARCH, Includes
from lockcheck.store import codec

_LARGE, _HUGE = 1 << 16, 1 << 20
_MACRO_WITH_PARAMETERS = re.compile(rb"define[ \t]++\w++\(")
_KEPT_PRIVATE = 1000
_KEPT_NAMES = 150_000
_KEPT_TEXT = 8_000_000
_Packed = tuple[str, bytes]
"""A header's names, and its index. They stand apart: of most headers only the names are ever wanted."""


def is_register_list(data: bytes) -> bool:
    """Thousands of constants and nothing else. Their values bear on no lock, and they can be most of a tree."""
    if len(data) <= _LARGE or b"{" in data:
        return False
    return len(data) > _HUGE or not (b");" in data or _MACRO_WITH_PARAMETERS.search(data))


class Scopes:
    def __init__(self, includes: Includes, language: Language, builds: Builds, base: str) -> None:
        self.builds = builds
        self.includes = includes
        self.language = language
        self._base = base
        self.packed: dict[str, bytes] = {}
        """The indexes of shared headers that were made elsewhere: by a worker, or in an earlier run."""
        self._scopes: dict[str, Scope] = {}
        self._recent: OrderedDict[str, Scope] = OrderedDict()
        self._recent_names = 0
        self._register_lists: set[str] = set()
        self._splits: dict[str, Splitter] = {}
        """The private headers of which only the macros were wanted so far."""
        self._splits_length = 0
        self._splits_in_use: set[str] = set()
        self._fallbacks = Patterns(language.knowledge.names.fallback_headers)
        self._platforms = Platforms(includes, builds, language.knowledge.platforms)
        self.ports = Ports(includes, builds, language, self._first_split)
        self._loaded = 0
        self.sieve = _Sieve()
        self._definers: dict[str, str | list[str]] = {}
        """For each name, the shared headers that define it."""

    def index(self, path: str, data: bytes | None = None) -> FileIndex:
        if packed := codec.unpack(self.packed.get(path), _Packed):
            index: FileIndex | None = codec.unpack(packed[1], FileIndex)
            if index is not None:
                return index
        split = self._take_split(path) or self._split(path, data)
        if self.includes.is_shared(path, self.includes.tree(path)):
            # Its index is kept under its own content alone.
            return with_macro_functions(split, None)
        finder = _MacroFinder(self, path)
        index = with_macro_functions(split, finder.find)
        if path.endswith(".h") and self.includes.is_outside(path):
            # Others look macros up in the index as it was split, whether or not this one is made yet.
            self._keep_split(path, split)
            index = FileIndex._make(map(copy, index))
            drop_stand_ins(index, split, finder.in_kernel)
            add_definitions_of_other_arms(
                index, split, lambda name: finder.find(name) is not None or finder.in_kernel(name)
            )
        return with_names_of_other_arms(index, split) if split.dead and path.endswith(".c") else index

    def _split(self, path: str, data: bytes | None = None) -> Splitter:
        if path in self._register_lists:
            data = b""
        elif is_register_list(data := self.includes.sources.read_or_empty(path) if data is None else data):
            self._register_lists.add(path)
            data = b""
        split = split_file(data.decode(), self.settings(path), self.language.dialect)
        if split.dead and self.includes.is_outside(path):
            prefer_macros_that_lock(split, self.language.knowledge.calls)
        return split

    def _first_split(self, path: str) -> Splitter:
        self._splits_in_use.add(path)
        return self._splits.get(path) or self._keep_split(path, self._split(path))

    def _keep_split(self, path: str, split: Splitter) -> Splitter:
        self._take_split(path)
        self._splits[path] = split
        self._splits_length += len(split.clean)
        return split

    def _take_split(self, path: str) -> Splitter | None:
        if split := self._splits.pop(path, None):
            self._splits_length -= len(split.clean)
        return split

    def settings(self, path: str) -> Settings:
        return self.builds.settings(path, self.language.settings)

    def macros(self, path: str) -> dict[str, str]:
        """Of a private header. Its scope needs the macros of others, so this makes none."""
        if (scope := self._recent.get(path)) and not self.includes.is_outside(path):
            return scope.index.macros
        return self._first_split(path).index.macros

    def unindexed_functions(self, scope: Scope) -> list[Body]:
        """Those that a shared header defines with the macros of another."""
        path = scope.path
        if not self.includes.is_shared(path, self.includes.tree(path)):
            return []
        index = with_macro_functions(self._split(path), _MacroFinder(self, path).find)
        known = {body[2] for body in scope.index.bodies()} | {body[0] for body in scope.index.bodies()}
        return [body for body in index.bodies() if body[2] not in known and body[0] not in known]

    def pack(self, path: str) -> bytes:
        index = self.index(path)
        return codec.pack(("\n".join(index.names()), codec.pack(index, FileIndex)), _Packed)

    def adopt(self, path: str, data: bytes | None) -> bool:
        """Takes what `pack` gave in an earlier run, if it is sound."""
        if data and codec.unpack(data, _Packed):
            self.packed[path] = data
        return path in self.packed

    def _names(self, header: str) -> set[str]:
        if packed := codec.unpack(self.packed.get(header), _Packed):
            return set(packed[0].split("\n"))
        return set(self.scope(header).names)

    def forget_some(self) -> Iterator[str]:
        """Gives the paths that it drops. Private headers are many, and each serves only the files near it."""
        while len(self._recent) > _KEPT_PRIVATE or self._recent_names > _KEPT_NAMES:
            scope = self._recent.popitem(last=False)[1]
            self._recent_names -= len(scope.names)
            scope.release()
            yield scope.path
        if len(self.sieve.names) > _KEPT_NAMES:
            self.sieve = _Sieve()
        if self._splits_length > _KEPT_TEXT:
            # The last file's stay, however long they are, as its neighbours mostly reach the same.
            for path in self._splits.keys() - self._splits_in_use:
                self._take_split(path)
        self._splits_in_use.clear()

    def forget(self, path: str) -> None:
        """A C file that no other includes, and whose text has changed."""
        if scope := self._recent.pop(path, None):
            self._recent_names -= len(scope.names)
            scope.release()
        self._scopes.pop(path, None)
        self._take_split(path)
        self._register_lists.discard(path)
        self._platforms.forget(path)
        self.ports.forget(path)

    def release(self) -> None:
        """Lets everything be freed without the cycle collector."""
        for scopes in (self._scopes, self._recent):
            while scopes:
                scopes.popitem()[1].release()

    def scope(self, path: str, data: bytes | None = None) -> Scope:
        scope = self._scopes.get(path)
        if scope is not None:
            return scope
        scope = self._recent.get(path)
        if scope is not None:
            self._recent.move_to_end(path)
            return scope
        tree = self.includes.tree(path)
        shared = self.includes.is_shared(path, tree)
        if shared:
            type_mark = "" if tree.arch == DEFAULT_ARCH else mark_of(tree.arch, "")
        else:
            type_mark = mark_of(path if path.endswith(".c") else os.path.dirname(path), self._base)
        mark = mark_of(path, self._base)
        scope = Scope(path, self.index(path, data), self.language, _Finder(self, path).find, mark, type_mark)
        scope.settings = self.settings(path)
        scope.platforms = partial(self._platforms.of, path)
        # A shared header that is read only to be checked is no likelier to be wanted again than a private one.
        if shared and data is None:
            self._scopes[path] = scope
        else:
            self._recent[path] = scope
            self._recent_names += len(scope.names)
        return scope

    def load_shared(self, mask: int) -> None:
        if mask & ~self._loaded:
            for header in self.includes.headers_in(mask & ~self._loaded):
                self._file_names(header, self._names(header))
            self._loaded |= mask

    def _file_names(self, header: str, names: set[str]) -> None:
        definers = self._definers
        for name in names & definers.keys():
            known = definers[name]
            headers = [known, header] if isinstance(known, str) else [*known, header]
            definers[name] = sorted(headers, key=lambda path: (path in self._fallbacks, path))
            names.remove(name)
        definers.update(dict.fromkeys(names, header))

    def shared_definer(self, name: str, mask: int) -> Scope | None:
        headers = self._definers.get(name)
        if headers is None:
            return None
        bits = self.includes.bits
        for header in (headers,) if isinstance(headers, str) else headers:
            if mask >> bits[header] & 1:
                return self._scopes.get(header) or self.scope(header)
        return None


class _Sieve:
    """All the names of some private headers. Most that are looked up are in none, and need no search there."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self._paths: set[str] = set()

    def covering(self, headers: list[tuple[str, set[str]]]) -> set[str]:
        for path, names in headers:
            if path not in self._paths:
                self._paths.add(path)
                self.names |= names
        return self.names


class _MacroFinder:
    """Looks a macro up in the headers that one file reaches, while that file is being indexed."""

    def __init__(self, scopes: Scopes, path: str) -> None:
        self._scopes = scopes
        self._path = path
        self._shared: int | None = None
        self._private: list[dict[str, str]] = []

    def find(self, name: str) -> str | None:
        shared = self._load()
        for macros in self._private:
            if name in macros:
                return macros[name]
        home = self._scopes.shared_definer(name, shared)
        return home.index.macros.get(name) if home else None

    def in_kernel(self, name: str) -> bool:
        return self._scopes.shared_definer(name, self._load()) is not None

    def _load(self) -> int:
        scopes = self._scopes
        if self._shared is None:
            private, shared = scopes.ports.reach(self._path)
            self._private = list(filter(None, map(scopes.macros, private)))
            scopes.load_shared(shared)
            self._shared = shared
        return self._shared


class _Finder:
    """Looks a name up in the headers that one file reaches."""

    def __init__(self, scopes: Scopes, path: str) -> None:
        self._scopes = scopes
        self._path = path
        self._shared: int | None = None
        self._private: list[tuple[str, set[str]]] = []
        self._maybe_private: Container[str] = ()

    def find(self, name: str) -> Scope | None:
        # Set last, so that a header which failed fails again and is not quietly done without.
        if self._shared is None:
            self._shared = self._load()
        if name in self._maybe_private:
            declarer = None
            for path, names in self._private:
                if name in names:
                    home = self._scopes.scope(path)
                    # The preprocessor comes first, so a macro replaces the calls of what another header only declares.
                    if home.index.macros.get(name, "").startswith("("):
                        return home
                    if declarer is None and name not in home.index.declarations:
                        return home
                    # One header may declare an inline function that another defines.
                    is_announced = declarer and "static" in declarer.index.declarations[name].split()
                    declarer = home if is_announced and name in home.index.functions else declarer or home
            if declarer is not None:
                return declarer
        return self._scopes.shared_definer(name, self._shared)

    def _load(self) -> int:
        """Indexes the headers in reach, and returns the mask of the shared ones."""
        scopes = self._scopes
        private, shared = scopes.ports.reach(self._path)
        self._private = [(path, names) for path in private if (names := scopes.scope(path).names)]
        self._maybe_private = scopes.sieve.covering(self._private) if self._private else ()
        scopes.load_shared(shared)
        return shared
