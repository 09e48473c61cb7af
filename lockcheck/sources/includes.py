"""Finds the kernel's root and the headers that a file reaches, with no build to ask."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from hashlib import sha1
from itertools import compress
from typing import NamedTuple

from lockcheck.ir.digraphs import components
from lockcheck.ir.graph import Unreadable
from lockcheck.ir.trees import architecture
from lockcheck.sources.files import SOURCE_SUFFIXES, Sources, normalised
from lockcheck.sources.include_folders import FOLDER_NAMING_FILES, IncludeFolders, Named
from lockcheck.sources.kernels import installed_kernel, is_root, release_macros
from lockcheck.sources.lone_headers import LoneHeaders

DEFAULT_ARCH = "x86"
_INCLUDE = re.compile(rb'#[ \t]*+include[ \t]*+([<"])([^>"\n]{1,300})[>"]')
_BUILD_FILES = ("Makefile", "Makefile.am", "CMakeLists.txt", "meson.build")
_BUILD_WORD = re.compile(r"[\w.-]+")
_FARTHEST_ANCESTOR = 6
_MOST_NEIGHBOURS = 400
_LARGEST_NEIGHBOUR = 1 << 20

Scans = dict[bytes, list[tuple[bytes, bytes]]]
"""What files include, by their digest. A file that is among them need not be decoded and searched again."""


class Tree(NamedTuple):
    root: str
    """Of the kernel headers; empty if there are none."""
    arch: str


class Reach(NamedTuple):
    private: tuple[str, ...]
    """Nearest first."""
    shared: int
    """A bit for each header of the kernel's own include folders."""


class LooseEnds(NamedTuple):
    """Of some files and the private headers that they reach."""

    unfound: list[tuple[str, str]]
    """A file, and a header that it names in quotes."""
    unreadable: list[tuple[str, str]]
    """A header, and the reason."""
    fragments: list[str]
    """Included files that are no headers."""


def included_names(data: bytes) -> list[tuple[bytes, bytes]]:
    """The opening quote or bracket, and the name, of each `#include`."""
    return _INCLUDE.findall(data)


def _the_only(paths: set[str]) -> str | None:
    return min(paths) if len(paths) == 1 else None


class Includes:
    def __init__(
        self, sources: Sources, include_dirs: tuple[str, ...], with_digests: bool, forced: tuple[str, ...] = ()
    ) -> None:
        self.sources = sources
        self.include_dirs = tuple(os.path.realpath(folder) for folder in include_dirs)
        self.shared: list[str] = []
        """By bit."""
        self.bits: dict[str, int] = {}
        self.digests: dict[str, bytes] = {}
        self.earlier_scans: Scans = {}
        self._with_digests = with_digests
        # A compiler looks for these in the working directory first.
        self.forced = [os.path.realpath(name) if os.path.isfile(name) else name for name in forced]
        self._unfound: dict[str, list[str]] = {}
        self._unreadable: dict[str, str] = {}
        self._trees: dict[str, Tree] = {}
        self._names: dict[str, list[tuple[bytes, bytes]]] = {}
        self._spellings: dict[tuple[bytes, bytes], tuple[bytes, bytes]] = {}
        self._edges: dict[tuple[str, Tree], list[str]] = {}
        self._in_kernel: dict[tuple[bytes, Tree], str | None] = {}
        self._nearby: dict[tuple[bytes, bytes, str, Tree], str | None] = {}
        self._lone_headers = LoneHeaders(sources)
        self._search: dict[str, list[str]] = {}
        self._ports: dict[str, list[str]] = {}
        self._masks: dict[Tree, dict[str, int]] = {}
        self._includers: dict[str, dict[str, str]] = {}
        self._neighbourhoods: dict[str, Reach] = {}
        self._mask_digests: dict[tuple[int, bool], bytes] = {}
        self._surroundings: dict[frozenset[str], tuple[bytes, int]] = {}
        self._folder_digests: dict[str, tuple[bytes, set[str]]] = {}

    def tree(self, path: str) -> Tree:
        folder = path[: max(path.rfind("/"), path.rfind(os.sep))] or "/"
        tree = self._trees.get(folder)
        if tree is None:
            root = self._root_above(folder) or self._installed[0]
            tree = self._trees[folder] = Tree(root, architecture(root, folder + "/") or DEFAULT_ARCH)
        return tree

    def _root_above(self, folder: str) -> str:
        while not is_root(self.sources, folder):
            folder, name = os.path.split(folder)
            if not name:
                return ""
        # The system's own headers are not those of a kernel.
        return "" if folder in ("/usr", "/usr/local") else folder

    @cached_property
    def _installed(self) -> tuple[str, str]:
        return installed_kernel(self.sources, self.include_dirs)

    def release(self, paths: Iterable[str]) -> dict[str, str]:
        """The macros that give the release of the kernel, if these files and folders all have the same one."""
        real = map(os.path.realpath, (path for path in paths if "\0" not in path))
        folders = {path if os.path.isdir(path) else os.path.dirname(path) for path in real}
        kernels = {(root, root) if (root := self._root_above(folder)) else self._installed for folder in folders}
        return release_macros(self.sources, *min(kernels)) if len(kernels) == 1 and min(kernels)[0] else {}

    def is_outside(self, path: str) -> bool:
        """Whether a file is no part of a kernel's tree."""
        root = self.tree(path).root
        return not (root and path.startswith(f"{root}/"))

    def is_in_the_kernel(self, path: str) -> bool:
        root = self.tree(path).root
        return bool(root) and path.startswith(f"{root}/")

    def is_shared(self, path: str, tree: Tree) -> bool:
        root = tree.root
        return bool(root) and (
            path.startswith(f"{root}/include/")
            or (path.startswith(f"{root}/arch/") and "/include/" in path[len(root) :])
        )

    def is_internal(self, header: str) -> bool:
        """Whether a shared header has no namesake that programs can include."""
        root, is_common, name = header.rpartition("/include/linux/")
        return bool(is_common) and not self.sources.is_file(f"{root}/include/uapi/linux/{name}")

    def find(self, path: str, quote: bytes, name: bytes) -> str | None:
        """The header that an `#include` of a private file means."""
        return self._nearby_header(quote, name, os.path.dirname(path), self.tree(path)) or self._lone(path, quote, name)

    def _lone(self, path: str, quote: bytes, name: bytes) -> str | None:
        above = self.ancestors(os.path.dirname(path)) if quote == b'"' and self.is_outside(path) else []
        tops = [folder for folder in above if not self.sources.listing(folder).keys().isdisjoint(FOLDER_NAMING_FILES)]
        return self._lone_headers.find(os.fsdecode(name), path, tops[-1]) if tops else None

    def _included(self, path: str) -> list[tuple[bytes, bytes]]:
        names = self._names.get(path)
        if names is None:
            try:
                names = self._scan(path)
            except Unreadable as error:
                names, self._unreadable[path] = [], str(error)
                self.digests[path] = _hashed([os.fsencode(path)])
            self._names[path] = names
        return names

    def _scan(self, path: str) -> list[tuple[bytes, bytes]]:
        saved = self.sources.read_as_saved(path)
        if self._with_digests:
            hasher = sha1(os.fsencode(path) + b"\0", usedforsecurity=False)
            hasher.update(saved)
            digest = self.digests[path] = hasher.digest()
            if digest in self.earlier_scans:
                return self.earlier_scans[digest]
        return [self._spellings.setdefault(name, name) for name in included_names(normalised(saved))]

    def rescan(self, path: str) -> bool:
        """Takes in a file's new text. False if that may bear on another file, so that nothing here can be relied on."""
        name = os.fsencode(os.path.basename(path))
        spelt = (*map(os.fsencode, self.forced), *(word for names in self._names.values() for _, word in names))
        if not path.endswith(".c") or path in self._unreadable or any(word.endswith(name) for word in spelt):
            return False
        before = self._names.pop(path, None)
        return (before is None or before == self._included(path)) and self._lone_headers.still_hold(path)

    def scans(self) -> Scans:
        return {self.digests[path]: names for path, names in self._names.items() if path not in self._unreadable}

    def _edges_of(self, path: str, tree: Tree) -> list[str]:
        edges = self._edges.get((path, tree))
        if edges is None:
            folder, shared = os.path.dirname(path), self.is_shared(path, tree)
            edges = self._edges[path, tree] = []
            forced = [] if shared else [(b'"', os.fsencode(name)) for name in self.forced]
            for quote, name in forced + self._included(path):
                if shared and quote == b"<":
                    found = self._kernel_header(name, tree)
                else:
                    found = self._nearby_header(quote, name, folder, tree) or self._lone(path, quote, name)
                if found and (not shared or self.is_shared(found, tree)):
                    edges.append(found)
                elif not found and quote == b'"':
                    self._unfound.setdefault(path, []).append(os.fsdecode(name))
        return edges

    def direct(self, path: str) -> list[str]:
        """The files that one includes itself."""
        return self._edges_of(path, self.tree(path))

    def with_private_headers(self, paths: list[str]) -> list[str]:
        """`paths`, and then what they include, directly or not, other than the kernel's own headers."""
        queue, seen = list(paths), set(paths)
        for path in queue:
            for edge in self.direct(path):
                if edge not in seen:
                    seen.add(edge)
                    if not self.is_shared(edge, self.tree(path)):
                        queue.append(edge)
        return queue

    def loose_ends(self, paths: list[str]) -> LooseEnds:
        queue, given = self.with_private_headers(paths), len(paths)
        return LooseEnds(
            sorted({(path, name) for path in queue for name in self._unfound.get(path, ())}),
            sorted((path, self._unreadable[path]) for path in queue[given:] if path in self._unreadable),
            sorted(path for path in queue[given:] if not path.endswith(".h")),
        )

    def _first(self, folders: Iterator[str] | list[str], name: str) -> str | None:
        for folder in folders:
            path = os.path.normpath(f"{folder}/{name}") if "./" in name else f"{folder}/{name}"
            if self.sources.is_file(path):
                return path
        return None

    def _kernel_header(self, name: bytes, tree: Tree) -> str | None:
        key = (name, tree)
        if key not in self._in_kernel:
            text, arch, common = os.fsdecode(name), f"{tree.root}/arch/{tree.arch}/include", f"{tree.root}/include"
            folders = [arch, common, f"{arch}/uapi", f"{common}/uapi"] if tree.root else []
            found = self._first(folders[1:2] + folders if "asm/" not in text else folders, text)
            self._in_kernel[key] = found or self._first(folders, text.replace("asm/", "asm-generic/"))
        return self._in_kernel[key]

    def _nearby_header(self, quote: bytes, name: bytes, folder: str, tree: Tree) -> str | None:
        key = (quote, name, folder, tree)
        if key not in self._nearby:
            text = os.fsdecode(name)
            self._nearby[key] = (
                (text if text in self.forced and os.path.isabs(text) and os.path.isfile(text) else None)
                or (self._first([folder], text) if quote == b'"' else None)
                or self._kernel_header(name, tree)
                or self._first([*self.include_dirs, *self._search_path(folder)], text)
                or (self._in_a_sibling(text, folder, tree) if quote == b'"' else None)
                or self._published(text, folder, tree)
            )
        return self._nearby[key]

    def _in_a_sibling(self, name: str, folder: str, tree: Tree) -> str | None:
        """Outside the kernel, a build may name its include folders in any way. A header with no namesake will do."""
        found = (
            {path for sibling in level if (path := self._first([sibling], name))}
            for level in self._siblings(folder, tree)
        )
        return _the_only(next(filter(None, found), set()))

    def _published(self, name: str, folder: str, tree: Tree) -> str | None:
        """A build may copy a library's headers into a folder of another name, which its build file then says."""
        prefix, _, header = name.rpartition("/")
        found = {
            f"{sibling}/{header}"
            for level in (self._siblings(folder, tree) if prefix else ())
            for sibling in level
            if header in self.sources.listing(sibling) and {prefix, header} <= self._build_words(sibling)
        }
        return _the_only(found)

    def _build_words(self, folder: str) -> set[str]:
        files = (f"{folder}/{name}" for name in _BUILD_FILES if name in self.sources.listing(folder))
        return {word for path in files for word in _BUILD_WORD.findall(os.fsdecode(self.sources.read_or_empty(path)))}

    def _siblings(self, folder: str, tree: Tree) -> Iterator[list[str]]:
        """The folders that are built along with this one, and then with each above it. None inside the kernel."""
        listing = self.sources.listing
        for _ in range(0 if tree.root and f"{folder}/".startswith(f"{tree.root}/") else _FARTHEST_ANCESTOR):
            parent = os.path.dirname(folder)
            if parent == folder or ".git" in listing(folder):
                break
            if any(build_file in listing(parent) for build_file in _BUILD_FILES):
                yield [
                    f"{parent}/{name}" for name, is_folder in listing(parent).items() if is_folder and name[0] != "."
                ]
            folder = parent

    def ancestors(self, folder: str) -> list[str]:
        """A folder and those above it that may be of the same project, short of a kernel's root."""
        root, found = self.tree(f"{folder}/").root, list[str]()
        is_outside = self.is_outside(f"{folder}/")
        while folder not in (root, os.path.dirname(folder)):
            if len(found) >= _FARTHEST_ANCESTOR:
                if not is_outside or self.sources.listing(folder).keys().isdisjoint(FOLDER_NAMING_FILES):
                    break
            found.append(folder)
            if ".git" in self.sources.listing(folder):
                break
            folder = os.path.dirname(folder)
        return found

    def named_folders(self, start: str) -> Named:
        """The folders of headers that the build files at and above a folder name."""
        reader = IncludeFolders(self.sources, self.ancestors(start), self.tree(f"{start}/").root)
        kinds = reader.named(self.is_in_the_kernel(f"{start}/"))
        return Named._make(list(filter(self.sources.listing, dict.fromkeys(kind))) for kind in kinds)

    def _search_path(self, start: str) -> list[str]:
        """The folders that the build names, and the usual places."""
        if start not in self._search:
            usual = []
            for folder in self.ancestors(start):
                usual += [
                    folder,
                    *(f"{folder}/{n}" for n in ("include", "inc", "src") if n in self.sources.listing(folder)),
                ]
                usual += self._mirrors(start, folder)
            named = self.named_folders(start)
            folders = dict.fromkeys(named.by_make + usual + named.by_generators)
            self._search[start] = [folder for folder in folders if folder != "/usr/include"]
        return self._search[start]

    def _port_folders(self, start: str) -> list[str]:
        if start not in self._ports:
            self._ports[start] = [port for folder in self.ancestors(start) for port in self._mirrors(start, folder)]
        return self._ports[start]

    def _mirrors(self, start: str, ancestor: str) -> list[str]:
        """A portable project may keep the headers for `src/os/bsd` in `include/os/bsd`."""
        rest = start[len(ancestor) + 1 :].partition("/")[2]
        mirror = f"{ancestor}/include/{rest}"
        is_there = "/" in rest and "include" in self.sources.listing(ancestor) and self.sources.listing(mirror)
        return [mirror] if is_there else []

    def _mask(self, header: str, tree: Tree) -> int:
        masks = self._masks.get(tree) or self._masks.setdefault(tree, {})
        if header not in masks:
            for cycle in components([header], lambda h: [e for e in self._edges_of(h, tree) if e not in masks]):
                mask = 0
                for member in cycle:
                    if member not in self.bits:
                        self.bits[member] = len(self.shared)
                        self.shared.append(member)
                    mask |= 1 << self.bits[member]
                    for edge in self._edges[member, tree]:
                        mask |= masks.get(edge, 0)
                masks.update(dict.fromkeys(cycle, mask))
        return masks[header]

    def _closure(self, starts: list[str], tree: Tree) -> Reach:
        shared, queue, seen = 0, list(starts), set(starts)
        port = self._port_folders(os.path.dirname(starts[0])) if starts and not self.is_in_the_kernel(starts[0]) else []
        for path in queue:
            edges = self._edges_of(path, tree)
            if port:
                # A common header may name one that each port has its own of.
                own = (self._first(port, os.fsdecode(name)) for _, name in self._included(path))
                edges = [*edges, *filter(None, own)]
            for edge in edges:
                if edge not in seen:
                    seen.add(edge)
                    if self.is_shared(edge, tree):
                        shared |= self._mask(edge, tree)
                    else:
                        queue.append(edge)
        return Reach(tuple(path for path in queue[len(starts) :]), shared)

    def reach(self, path: str) -> Reach:
        """The headers whose names `path` may use. A private header relies on its includers, so it gets theirs too."""
        tree = self.tree(path)
        if self.is_shared(path, tree):
            return Reach((), self._mask(path, tree))
        own, around = self._closure([path], tree), self._relied_on(path, tree)
        if around is None:
            return own
        return Reach(
            tuple(p for p in dict.fromkeys(own.private + around.private) if p != path), own.shared | around.shared
        )

    def shared_reach(self, path: str) -> int:
        """`reach(path).shared`, without the work of listing the private headers."""
        tree = self.tree(path)
        if self.is_shared(path, tree):
            return self._mask(path, tree)
        around = self._relied_on(path, tree)
        return self._closure([path], tree).shared | (around.shared if around else 0)

    def _relied_on(self, path: str, tree: Tree) -> Reach | None:
        """What a file may take for granted, because it is not compiled by itself."""
        folder, name = os.path.split(path)
        if not path.endswith(".c") or not self._included(path):
            return self._neighbourhood(folder, tree)
        includer = self._includers_in(folder).get(name)
        return self._closure([includer], tree) if includer else None

    def _includers_in(self, folder: str) -> dict[str, str]:
        """For each C file that a sibling includes, the first such sibling."""
        if folder not in self._includers:
            paths = [f"{folder}/{name}" for name in self.sources.listing(folder) if name.endswith(".c")]
            self._includers[folder] = {
                os.fsdecode(name): path
                for path in reversed(paths[:_MOST_NEIGHBOURS])
                for _, name in self._included(path)
                if name.endswith(b".c")
            }
        return self._includers[folder]

    def _neighbourhood(self, folder: str, tree: Tree) -> Reach:
        if folder not in self._neighbourhoods:
            names = [name for name in self.sources.listing(folder) if name.endswith(".c")][:_MOST_NEIGHBOURS]
            names = names or [n for n in self.sources.listing(folder) if n.endswith(SOURCE_SUFFIXES)][:_MOST_NEIGHBOURS]
            paths = [path for name in names if self.sources.size(path := f"{folder}/{name}") < _LARGEST_NEIGHBOUR]
            reach = self._closure(paths, tree)
            self._neighbourhoods[folder] = reach._replace(private=(*(p for p in paths if p[-1] == "h"), *reach.private))
        return self._neighbourhoods[folder]

    def headers_in(self, mask: int) -> list[str]:
        return list(compress(self.shared, bin(mask)[:1:-1].encode().replace(b"0", b"\0")))

    def digest(self, path: str) -> bytes:
        """Of a file and every header that can bear on its analysis, those that its headers rely on included."""
        self._included(path)
        private, shared = self.reach(path)
        around, their_shared = self._surrounding(frozenset([header.rpartition("/")[0] or "/" for header in private]))
        kernels = self._mask_digest(shared | their_shared, self.tree(path).arch != DEFAULT_ARCH)
        return _hashed([self.digests[path], kernels, around, *map(self.digests.__getitem__, private)])

    def _surrounding(self, folders: frozenset[str]) -> tuple[bytes, int]:
        """What the headers in these folders rely on: a digest of the private headers, and the shared ones."""
        if folders not in self._surroundings:
            queue, seen, shared, digests = list(folders), set(folders), 0, []
            for folder in queue:
                around = self._neighbourhood(folder, self.tree(folder + "/"))
                if folder not in self._folder_digests:
                    digest = _hashed([os.fsencode(folder), *map(self.digests.__getitem__, around.private)])
                    self._folder_digests[folder] = digest, set(map(os.path.dirname, around.private))
                digest, further = self._folder_digests[folder]
                digests.append(digest)
                shared |= around.shared
                queue += further - seen
                seen |= further
            self._surroundings[folders] = _hashed(sorted(digests)), shared
        return self._surroundings[folders]

    def _mask_digest(self, mask: int, other_arch: bool) -> bytes:
        key = (mask, other_arch)
        if key not in self._mask_digests:
            # The common headers are read as the default architecture has them, whoever includes them.
            for header in self.headers_in(mask) if other_arch else ():
                mask |= self._mask(header, self.tree(header))
            self._mask_digests[key] = _hashed(sorted(map(self.digests.__getitem__, self.headers_in(mask))))
        return self._mask_digests[key]


def _hashed(digests: list[bytes]) -> bytes:
    return sha1(b"".join(digests), usedforsecurity=False).digest()
