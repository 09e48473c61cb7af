"""One run's means of analysis: from the cache where it can, else here or in workers."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from lockcheck.ir.facts import Function, Unit
from lockcheck.primitives.schema import Knowledge
from lockcheck.workspace import stored
from lockcheck.workspace.cache import Cache
from lockcheck.workspace.includes import Includes
from lockcheck.workspace.pool import Death, can_fork, spread
from lockcheck.workspace.registry import read_packs
from lockcheck.workspace.request import Request
from lockcheck.workspace.sources import Sources

if TYPE_CHECKING:
    from lockcheck.workspace.units import Analyser, Revision

Item = TypeVar("Item")
_HEADERS_PER_BATCH = 40


class Workshop:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.sources = Sources(request.overlay)
        self.caching = request.cache_dir is not None
        self.includes = Includes(self.sources, request.include_dirs, self.caching)
        self.cache = Cache(request.cache_dir)
        self._packs = read_packs(request.packs)
        self._digests: dict[str, bytes] = {}
        self._indexed: set[str] = set()
        self.lost_a_worker = False

    @cached_property
    def knowledge(self) -> Knowledge:
        from lockcheck.primitives.loader import load_packs

        return load_packs(self._packs)

    @cached_property
    def analyser(self) -> "Analyser":
        from lockcheck.frontend.scope import Language
        from lockcheck.workspace.scopes import Scopes
        from lockcheck.workspace.units import Analyser

        language = Language(self.knowledge, dict(self.request.defines), frozenset(self.request.undefines))
        return Analyser(Scopes(self.includes, language))

    @cached_property
    def version(self) -> bytes:
        """Of all that results depend on, other than the source."""
        settings = repr((self.request.defines, self.request.undefines))
        return stored.key(stored.code_digest(), settings, *(content for _, content in self._packs))

    def digest(self, path: str) -> bytes:
        if path not in self._digests:
            self._digests[path] = stored.key(self.version, self.includes.digest(path))
        return self._digests[path]

    def progress(self, phase: str, done: int, total: int) -> None:
        if self.request.progress:
            self.request.progress(phase, done, total)

    def units(self, paths: Sequence[str]) -> Iterator[Unit]:
        """In no fixed order."""
        for path, unit in self._each(
            "analysing", paths, lambda path: path, lambda path: b"", lambda p: self.analyser.unit(p)
        ):
            yield Unit(path, skipped=(("", unit.reason, False),)) if isinstance(unit, Death) else unit

    def revise(self, jobs: Sequence[tuple[str, "Revision"]]) -> Iterator[list[Function]]:
        results = self._each(
            "following calls",
            jobs,
            lambda job: job[0],
            lambda job: repr(job[1]).encode(),
            lambda j: self.analyser.revise(*j),
        )
        return (functions for _, functions in results if not isinstance(functions, Death))

    def _each(
        self,
        phase: str,
        items: Sequence[Item],
        path_of: Callable[[Item], str],
        detail: Callable[[Item], bytes],
        work: Callable[[Item], Any],
    ) -> Iterator[tuple[Item, Any]]:
        def key(item: Item) -> bytes:
            return stored.key(self.digest(path_of(item)), detail(item))

        missing = []
        for done, item in enumerate(items):
            if self.caching and (found := stored.unpack(self.cache.get(key(item)))) is not None:
                self.progress("reading the cache", done, len(items))
                yield item, found
            else:
                missing.append(item)
        if not missing:
            return
        parallel = can_fork(self.request.jobs) and len(missing) > 1
        if parallel or self.caching:
            self._index_headers([path_of(item) for item in missing])
        if not parallel:
            for done, item in enumerate(missing):
                self.progress(phase, done, len(missing))
                result = work(item)
                if self.caching:
                    self.cache.put(key(item), stored.pack(result))
                yield item, result
            return
        for done, (item, data) in enumerate(spread(lambda i: stored.pack(work(i)), missing, self.request.jobs)):
            self.progress(phase, done + 1, len(missing))
            self.lost_a_worker |= isinstance(data, Death)
            if self.caching and isinstance(data, bytes):
                self.cache.put(key(item), data)
            yield item, stored.unpack(data) if isinstance(data, bytes) else data

    def _index_headers(self, paths: list[str]) -> None:
        """Indexes the headers of `paths` ahead, so that the workers and later runs can share them."""
        includes, scopes = self.includes, self.analyser.scopes
        shared, private = 0, {}
        for done, path in enumerate(paths):
            if path not in self._indexed:
                self.progress("finding headers", done, len(paths))
                reach = includes.reach(path)
                shared |= reach.shared
                private.update(dict.fromkeys(reach.private))
        self._indexed.update(paths)

        def key(header: str) -> bytes:
            return stored.key(self.version, "index", includes.digests[header])

        missing = []
        for header in (*includes.headers_in(shared), *private):
            if header not in scopes.packed:
                if self.caching and (data := self.cache.get(key(header))):
                    scopes.packed[header] = data
                else:
                    missing.append(header)
        batches = [missing[at : at + _HEADERS_PER_BATCH] for at in range(0, len(missing), _HEADERS_PER_BATCH)]

        def work(batch: list[str]) -> bytes:
            return stored.pack([scopes.pack(header) for header in batch])

        parallel = can_fork(self.request.jobs) and len(batches) > 1
        results = spread(work, batches, self.request.jobs) if parallel else ((batch, work(batch)) for batch in batches)
        for done, (batch, packed) in enumerate(results):
            self.progress("reading headers", done + 1, len(batches))
            for header, data in zip(batch, stored.unpack(packed) if isinstance(packed, bytes) else (), strict=False):
                scopes.packed[header] = data
                if self.caching:
                    self.cache.put(key(header), data)
