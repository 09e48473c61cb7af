"""One run's means of analysis: from the cache where it can, else here or in workers."""

import gc
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from lockcheck.config.registry import read_packs, read_platform_packs
from lockcheck.config.request import Request
from lockcheck.ir.facts import Function, Unit
from lockcheck.ir.results import ChosenPlatform
from lockcheck.ir.summary import Revision
from lockcheck.packs.schema import Knowledge
from lockcheck.run.pool import Death, Pool, can_fork
from lockcheck.run.reading import begin_reading, keep_reading
from lockcheck.run.skip_reasons import Problem, problem
from lockcheck.sources.boundary import trees_of
from lockcheck.sources.includes import Includes, Scans
from lockcheck.sources.paths import common_folder
from lockcheck.store import codec, keys
from lockcheck.store.cache import Cache
from lockcheck.store.interning import Interner
from lockcheck.store.memory import recalled
from lockcheck.store.units import Receiver, Sender

if TYPE_CHECKING:
    from lockcheck.frontend.names.builds import Builds
    from lockcheck.frontend.text.settings import Settings
    from lockcheck.run.file_analysis import Analyser

_HEADERS_PER_BATCH = 40
_REVISIONS_WORTH_A_FORK = 16
_FILES_OF_A_LARGE_RUN = 2000
"""From here on, memory is scarcer than time."""
_OUT_OF_MEMORY = Death(*problem("", MemoryError())[1:])
_GARBLED = Death("its facts did not come back as the types that they are declared to be", internal=True)

_Revised = tuple[list[Function], list[Problem]]
_Encoded = tuple[bytes, dict[bytes, bytes]]
"""A job's result, and by key the functions of headers that it refers to."""
_Reply = tuple[Death | None, _Encoded | None]


class Job(NamedTuple):
    path: str
    revision: Revision | None = None
    """None for the file's first analysis."""


def _code_digests() -> tuple[bytes, bytes]:
    rooms = keys.room_files("ir", "packs", "sources", "frontend", "flow", "store", "run")
    return keys.code_digest(rooms), keys.library_digest()


class Scheduler:
    def __init__(self, request: Request) -> None:
        self.request = request
        self._reading = begin_reading(request)
        self.sources = self._reading.sources
        self.base = request.base or next(iter(trees_of(request.paths)), "")
        self.caching = request.cache_dir is not None
        release = self.includes.release(request.paths)
        self._release = {name: value for name, value in release.items() if name not in request.undefines}
        self.cache = Cache(request.cache_dir)
        self._packs = read_packs(request.packs)
        self._platform_packs = read_platform_packs()
        self.platforms: tuple[ChosenPlatform, ...] = ()
        self._digests: dict[str, bytes] = {}
        self._pool: Pool[Job] | None = None
        self._sender, self._receiver = Sender(), Receiver(self.cache)
        self._is_large = False
        self._interner: Interner | None = None
        self.repeatable = True
        """Whether another run would give the same result: no job was lost."""
        self.unrevised: set[tuple[str, Problem]] = set()
        """The functions for which a revision failed, each with its file."""
        self.keepsake: object = None
        if self.caching and not self._reading.is_resumed:
            self.includes.earlier_scans = codec.unpack(self.cache.get(self._scans_key), Scans) or {}

    @property
    def includes(self) -> Includes:
        return self._reading.includes

    @cached_property
    def knowledge(self) -> Knowledge:
        return recalled(self.request.memory, "packs", tuple(self._packs), self._load_knowledge)

    def _load_knowledge(self) -> Knowledge:
        """Parsing the packs would be a tenth of a run on one edited file."""
        key = keys.key(self.version, "packs") if self.caching else b""
        knowledge: Knowledge | None = codec.unpack(self.cache.get(key), Knowledge)
        if knowledge is None:
            from lockcheck.packs.loader import load_packs

            knowledge = load_packs(self._packs)
            if self.caching:
                self.cache.put(key, codec.pack(knowledge, Knowledge))
        return knowledge

    def choose_platforms(self, paths: Sequence[str]) -> None:
        """Adds the packs that these files call for. It must come before any of them is analysed."""
        outside = [path for path in paths if not self.includes.is_in_the_kernel(path)]
        if not outside:
            return
        from lockcheck.frontend.names.platforms import Platforms

        platforms = Platforms(self.includes, self.builds, self.knowledge.platforms)
        signs: dict[str, list[tuple[str, str]]] = {}
        for path in outside:
            for name, sign in platforms.of(path).items():
                signs.setdefault(name, []).append((path, sign))
        if packs := [(name, *pack) for name, pack in self._platform_packs.items() if name in signs]:
            from lockcheck.packs.loader import with_platforms

            users = self._packs[len(self._packs) - len(self.request.packs) :]
            self.knowledge, added = with_platforms(self.knowledge, packs, users)
            self.platforms = tuple(ChosenPlatform(name, len(signs[name]), *min(signs[name])) for name in added)
            self.__dict__.pop("analyser", None)

    @property
    def _platform_names(self) -> str:
        return " ".join(platform.name for platform in self.platforms)

    @cached_property
    def analyser(self) -> "Analyser":
        from lockcheck.frontend.names.headers import Scopes
        from lockcheck.frontend.names.scope import Language
        from lockcheck.run.file_analysis import Analyser

        if self.request.memory and (earlier := self._reading.analysers.pop(self._analyser_key, None)):
            return earlier
        return Analyser(Scopes(self.includes, Language(self.knowledge, self._given()), self.builds, self.base))

    def _given(self) -> "Settings":
        from lockcheck.frontend.text.settings import given_settings

        request, options = self.request, self.request.build_options
        defined = self._release | dict(options.defines + request.defines)
        return given_settings(self.knowledge, defined, request.undefines, options.prefix)

    @cached_property
    def builds(self) -> "Builds":
        from lockcheck.frontend.names.builds import Builds

        key = self.version if self.request.memory else b""
        if key not in self._reading.builds:
            self._reading.builds = {key: Builds(self.includes, self._given(), self.knowledge.names)}
        return self._reading.builds[key]

    @property
    def _analyser_key(self) -> tuple[bytes, str, str]:
        return self.version, self.base, self._platform_names

    @cached_property
    def version(self) -> bytes:
        """Of all that a file's facts depend on, other than the source."""
        return keys.key(*recalled(self.request.memory, "code", "", _code_digests), self.settings, *self.pack_texts)

    @property
    def settings(self) -> str:
        return repr((self.request.defines, self.request.undefines, self.request.build_options, self._release))

    @property
    def pack_texts(self) -> list[bytes]:
        return [content for _, content in (*self._packs, *self._platform_packs.values())]

    @cached_property
    def _scans_key(self) -> bytes:
        """Runs on files of one folder reach much the same headers."""
        return keys.key(self.version, "includes", common_folder(self.request.paths))

    def digest(self, path: str) -> bytes:
        if path not in self._digests:
            root = self.includes.tree(path).root
            digest, builds = self.includes.digest(path), ""
            if self.includes.is_outside(path):
                builds = self.builds.description(map(os.path.dirname, (path, *self.includes.reach(path).private)))
            self._digests[path] = keys.key(self.version, self.base, root, digest, builds)
        return self._digests[path]

    def progress(self, phase: str, done: int, total: int) -> None:
        if self.request.progress:
            self.request.progress(phase, done, total)

    def units(self, paths: Sequence[str]) -> Iterator[Unit]:
        """In no fixed order."""
        jobs = [Job(path) for path in paths]
        if len(jobs) >= _FILES_OF_A_LARGE_RUN:
            self._is_large, self._interner = True, Interner()
            self._fill_the_cache(jobs)
        for job, unit in self._each("analysing", jobs, worth_a_fork=2):
            yield Unit(job.path, skipped=(("", *unit),)) if isinstance(unit, Death) else unit
        self._interner = None

    def _fill_the_cache(self, jobs: list[Job]) -> None:
        """The facts wait there until the workers have been renewed, so that the two never take memory together."""
        missing = [job for job in jobs if self.cache.is_keeping and self.cache.get(self._key(job)) is None]
        if missing and self.cache.is_keeping and (pool := self._prepare(missing, worth_a_fork=2)):
            for done, _ in enumerate(self._elsewhere(pool, missing)):
                self.progress("analysing", done + 1, len(missing))
                if not self.cache.is_keeping:
                    break
            pool.renew()

    def revise(self, revisions: Sequence[tuple[str, Revision]]) -> Iterator[list[Function]]:
        for job, result in self._each("following calls", list(map(Job._make, revisions)), _REVISIONS_WORTH_A_FORK):
            names = [name for name, _ in job.revision or ()]
            functions, problems = ([], [(name, *result) for name in names]) if isinstance(result, Death) else result
            self.unrevised.update((job.path, entry) for entry in problems)
            yield functions

    def rest(self) -> None:
        """Gives up the workers, and all that only analysis needs, to make room for linking."""
        if self._pool is not None:
            self._pool.close()
        if self._is_large:
            indexes = self.analyser.scopes.packed
            self.__dict__.pop("analyser").scopes.release()
            self._reading.analysers, self._reading.builds = {}, {}
            self.__dict__.pop("builds", None)
            self._reading.includes = Includes(
                self.sources, self.request.include_dirs, self.caching, self.request.forced_includes
            )
            gc.collect()
            self.analyser.scopes.packed = indexes
        self._pool = None
        self._sender, self._receiver = Sender(), Receiver(self.cache)

    def close(self) -> None:
        if self._pool is not None:
            self._pool.close()
        self._keep_scans()
        self.cache.close()
        if self.request.memory and "analyser" in self.__dict__:
            self._reading.analysers = {self._analyser_key: self.analyser}
        keep_reading(self.request, self._reading)

    def _keep_scans(self) -> None:
        if self._reading.is_resumed:
            return
        if self.caching and (scans := self.includes.scans()).keys() - self.includes.earlier_scans.keys():
            self.cache.put(self._scans_key, codec.pack(scans, Scans))

    def _key(self, job: Job) -> bytes:
        return keys.key(self.digest(job.path), self._platform_names, repr(job.revision))

    def _each(self, phase: str, jobs: list[Job], worth_a_fork: int) -> Iterator[tuple[Job, Any]]:
        missing = []
        for done, job in enumerate(jobs):
            if self.caching and (found := self._unpack(job, self.cache.get(self._key(job)))) is not None:
                self.progress("reading the cache", done, len(jobs))
                yield job, found
            else:
                missing.append(job)
        pool = self._prepare(missing, worth_a_fork)
        results = self._elsewhere(pool, missing) if pool else self._here(missing)
        for done, (job, result) in enumerate(results):
            self.progress(phase, done + 1, len(missing))
            if isinstance(result, bytes):
                result = self._unpack(job, result) or _GARBLED
            self.repeatable &= not isinstance(result, Death)
            yield job, result

    def _prepare(self, jobs: list[Job], worth_a_fork: int) -> Pool[Job] | None:
        """None if these are better done in this process."""
        if jobs and self._pool is None:
            parallel = can_fork(self.request.jobs) and len(jobs) >= worth_a_fork
            if parallel or self.caching:
                self._index_shared_headers([job.path for job in jobs], parallel)
            if parallel:
                self._pool = Pool(self._work_elsewhere, self.request.jobs)
        return self._pool

    def _here(self, jobs: list[Job]) -> Iterator[tuple[Job, Any]]:
        """A result that is to be interned comes as bytes."""
        for job in jobs:
            result, encoded = self._attempt(job, packed=self.caching or self._interner is not None)
            if encoded and self._interner:
                result = self._taken(job, encoded)
            elif encoded:
                self._keep(job, *encoded)
            yield job, result

    def _elsewhere(self, pool: Pool[Job], jobs: list[Job]) -> Iterator[tuple[Job, bytes | Death]]:
        for index, message in pool.run(jobs, lambda job: job.path):
            job = jobs[index]
            if isinstance(message, Death):
                yield job, message
            else:
                death, encoded = codec.unpack(message, _Reply)
                yield job, death or self._taken(job, encoded)

    def _taken(self, job: Job, encoded: _Encoded) -> bytes:
        self._keep(job, encoded[0], self._receiver.take(encoded[1]))
        return encoded[0]

    def _work(self, job: Job) -> Any:
        if job.revision is not None:
            return self.analyser.revise(job.path, job.revision)
        unit = self.analyser.unit(job.path)
        if self.request.memory:
            # Linking rewrites functions, and the analyser keeps those of headers for the next run.
            unit = unit._replace(functions=tuple(map(copy, unit.functions)), inlines=tuple(map(copy, unit.inlines)))
        return unit

    def _work_elsewhere(self, job: Job) -> bytes:
        result, encoded = self._attempt(job, packed=True)
        return codec.pack((None if encoded else result, encoded), _Reply)

    def _attempt(self, job: Job, packed: bool) -> tuple[Any, _Encoded | None]:
        """The result or a `Death`, and the result as bytes if that is wanted."""
        analyser = self.analyser
        try:
            result = self._work(job)
            return result, self._pack(result) if packed else None
        except MemoryError:
            death = _OUT_OF_MEMORY
        except Exception as error:
            death = Death(*problem("", error)[1:])
        # What was learnt may be half made, and may hold the memory that the next job needs.
        indexes = analyser.scopes.packed
        del self.analyser, analyser
        gc.collect()
        self._sender = Sender()
        self.analyser.scopes.packed = indexes
        return death, None

    def _pack(self, result: object) -> _Encoded:
        return self._sender.pack(result) if isinstance(result, Unit) else (codec.pack(result, _Revised), {})

    def _unpack(self, job: Job, data: bytes | None) -> Any:
        return self._receiver.unpack(data, self._interner) if job.revision is None else codec.unpack(data, _Revised)

    def _keep(self, job: Job, data: bytes, inlines: dict[bytes, bytes]) -> None:
        if self.caching:
            for key, function in inlines.items():
                self.cache.put(key, function)
            self.cache.put(self._key(job), data)

    def _index_shared_headers(self, paths: list[str], for_workers: bool) -> None:
        """Done ahead, so that all workers and later runs can use one index of each."""
        includes, scopes = self.includes, self.analyser.scopes
        shared = 0
        for done, path in enumerate(paths):
            self.progress("finding headers", done, len(paths))
            shared |= includes.shared_reach(path)

        def key(header: str) -> bytes:
            return keys.key(self.version, "index", self._platform_names, includes.digests[header])

        missing = []
        for header in includes.headers_in(shared):
            if header not in scopes.packed:
                if not (self.caching and scopes.adopt(header, self.cache.get(key(header)))):
                    missing.append(header)
        for done, (header, data) in enumerate(self._indexes(missing)):
            self.progress("reading headers", done + 1, len(missing))
            scopes.packed[header] = data
            if self.caching:
                self.cache.put(key(header), data)
        if for_workers and scopes.packed.keys() >= set(missing):
            # One table of their names then serves these workers, and those of the rules.
            scopes.load_shared(shared)

    def _indexes(self, headers: list[str]) -> Iterator[tuple[str, bytes]]:
        pack = self.analyser.scopes.pack
        batches = [headers[at : at + _HEADERS_PER_BATCH] for at in range(0, len(headers), _HEADERS_PER_BATCH)]
        if not can_fork(self.request.jobs) or len(batches) < 2:
            for header in headers:
                # A header that fails here fails again in each file that needs it, and is listed there.
                with suppress(Exception):
                    yield header, pack(header)
            return
        pool: Pool[list[str]] = Pool(lambda batch: codec.pack(list(map(pack, batch)), list[bytes]), self.request.jobs)
        with closing(pool):
            for index, packed in pool.run(batches, lambda batch: batch[0]):
                if isinstance(packed, bytes):
                    yield from zip(batches[index], codec.unpack(packed, list[bytes]), strict=True)
