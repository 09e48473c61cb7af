"""Finds the index for a run, and makes sure that it was built by this lockcheck with these settings."""

import os
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

from lockcheck.config.registry import rule_modules
from lockcheck.config.request import Request
from lockcheck.ir.facts import Unit
from lockcheck.run.index.rows import CauseRow, FileRow, FunctionRow, Header, Link, Places, Row
from lockcheck.run.scheduler import Scheduler
from lockcheck.sources.boundary import ConfinedSources
from lockcheck.sources.includes import Includes
from lockcheck.sources.paths import common_folder, is_under, upward
from lockcheck.store import keys
from lockcheck.store.index_file import IndexReader, UnusableIndex
from lockcheck.store.memory import Memory, recalled

_ROOMS = ("ir", "packs", "sources", "store", "frontend", "flow", "link", "verify", "rank", "api", "run")
_KEPT_ROWS = 40_000

T = TypeVar("T")


class Index:
    """Its rows, with real paths."""

    def __init__(self, file: IndexReader, header: Header, places: Places, memory: Memory | None = None) -> None:
        self.file, self.header, self.places = file, header, places
        self._decoded: dict[Hashable, Any] = recalled(memory, "rows", (file.checksum, places), dict)
        if len(self._decoded) > _KEPT_ROWS:
            self._decoded.clear()

    def decoded(self, key: Hashable, decode: Callable[[], T]) -> T:
        """Later runs may get the same object, so none may change it."""
        if key not in self._decoded:
            self._decoded[key] = decode()
        value: T = self._decoded[key]
        return value

    def row(self, kind: Row, name: str, annotation: Any) -> Any:
        return self.decoded((kind, name), lambda: self.file.row(kind.key(name), annotation))

    def members(self, link: Link, name: str, most: int = -1) -> list[int]:
        return self.decoded((link, name, most), lambda: self.file.members(link.key(name), most))

    def file_row(self, path: str) -> FileRow | None:
        row: FileRow | None = self.row(Row.FILE, self.places.stored(path), FileRow)
        return row and row._replace(unread=tuple(entry._replace(path=path) for entry in row.unread))

    def unit(self, path: str) -> Unit:
        unit: Unit = self.row(Row.UNIT, self.places.stored(path), Unit) or Unit(path)
        return unit._replace(path=path)

    def function(self, key: int) -> FunctionRow | None:
        return self.decoded(key, lambda: self._function(key))

    def _function(self, key: int) -> FunctionRow | None:
        row: FunctionRow | None = self.file.row(key, FunctionRow)
        for function in row.variants if row else ():
            function.path, function.realm = self.places.real(function.path), self.places.real(function.realm)
        return row

    def causes(self, link: Link, names: Iterable[str]) -> dict[int, CauseRow]:
        """Their paths are as stored."""
        found = {key: None for name in names for key in self.members(link, name)}
        return {key: row for key in found if (row := self.decoded(key, partial(self.file.row, key, CauseRow)))}

    def naming(self, header: str) -> Iterator[str]:
        """The files that include something of this base name."""
        return self.paths(Link.INCLUDES, header)

    def paths(self, link: Link, name: str) -> Iterator[str]:
        return (self.places.real(self.file.row(key, str) or "") for key in self.members(link, name))


def read_header(file: IndexReader) -> Header:
    header: Header | None = file.row(Row.HEADER.key(), Header)
    if header is None:
        raise UnusableIndex("is damaged")
    return header


def root_in_this_clone(header: Header, paths: tuple[str, ...]) -> str:
    """The folder above the named paths that has the most of the index's files."""
    folders = upward(common_folder(tuple(map(os.path.realpath, paths))))
    counts = [sum(os.path.exists(os.path.join(folder, path)) for path in header.landmarks) for folder in folders]
    if not any(counts):
        raise UnusableIndex("is of another tree than the one that holds the named paths")
    return folders[counts.index(max(counts))]


def places_of(root: str, request: Request) -> Places:
    kernel = Includes(ConfinedSources({}, (root,), ()), request.include_dirs, False).tree(root + "/").root
    return Places(root, kernel if kernel and is_under(root, kernel) else root)


def fit(header: Header, scheduler: Scheduler, places: Places) -> None:
    if header.engine != engine_digest(scheduler):
        raise UnusableIndex("was built by another version of lockcheck, or with other rules or packs")
    if header.settings != settings_digest(scheduler, places):
        raise UnusableIndex("was built with other settings, or for another release of the kernel")


def engine_digest(scheduler: Scheduler) -> bytes:
    """It leaves out the builds of Python and the parser, which differ between the machines that share an index."""
    modules = [module.__file__ for module in rule_modules() if module.__file__]
    code = recalled(
        scheduler.request.memory, "engine", "", lambda: keys.text_digest(keys.room_files(*_ROOMS) + modules)
    )
    return keys.key(code, *scheduler.pack_texts)


def settings_digest(scheduler: Scheduler, places: Places) -> bytes:
    request = scheduler.request
    kernel = scheduler.includes.tree(places.root + "/").root
    paths = (places.root, kernel), sorted(request.excludes), scheduler.includes.include_dirs, scheduler.includes.forced
    return keys.key(scheduler.settings, repr([list(map(places.stored, group)) for group in paths]))
