"""How a tree differs from the one that its index was made from."""

import os
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha1
from itertools import chain, islice
from typing import NamedTuple

from lockcheck.config.request import Request
from lockcheck.ir.graph import Unreadable
from lockcheck.run.index.opening import Index
from lockcheck.run.index.rows import Manifest, Places, Row
from lockcheck.run.scheduler import Scheduler
from lockcheck.sources.boundary import ConfinedSources
from lockcheck.sources.discovery import FRAGMENT_SUFFIXES, is_excluded
from lockcheck.sources.files import SOURCE_SUFFIXES, Sources
from lockcheck.sources.include_folders import FOLDER_NAMING_FILES
from lockcheck.sources.includers import reaching
from lockcheck.sources.includes import Includes
from lockcheck.sources.paths import is_under
from lockcheck.store import codec, keys
from lockcheck.store.index_file import UnusableIndex
from lockcheck.store.memory import stamp

_MAKEFILES = ("Kbuild", "Makefile")
_ABSENT = b""


class OutOfDate(UnusableIndex):
    """Too much has changed for an answer in a few seconds."""


class Changes(NamedTuple):
    digests: dict[str, bytes]
    """Of each file that is new, gone or different. That of one which is gone is empty."""
    folders: list[str]
    """The new ones."""


def digest_of(path: str, sources: Sources) -> bytes:
    try:
        data = sources.read_as_saved(path)
    except Unreadable as error:
        return sha1(str(error).encode(), usedforsecurity=False).digest()[:8] if sources.is_file(path) else _ABSENT
    # What else a makefile says is in `builds_digest`.
    if os.path.basename(path) in _MAKEFILES and b"-I" not in data:
        return _ABSENT
    return sha1(data, usedforsecurity=False).digest()[:8]


def walk(folders: list[str], sources: Sources, excludes: tuple[str, ...], known: set[str]) -> Iterator[str]:
    """The files that bear on a run, and are not `known`. The folders that are found are added to `folders`."""
    for folder in folders:
        for name, is_folder in sources.listing(folder).items():
            path = os.path.join(folder, name)
            if path in known or (excludes and is_excluded(path, excludes)):
                continue
            if not is_folder and _is_watched(path):
                real = os.path.realpath(path) if path in sources.links and os.path.isfile(path) else path
                yield from [real] * (real not in known)
            elif is_folder and path not in sources.links and not name.startswith("."):
                folders.append(path)


def _is_watched(path: str) -> bool:
    return path.endswith(SOURCE_SUFFIXES + FRAGMENT_SUFFIXES) or os.path.basename(path) in _MAKEFILES


def builds_digest(folders: list[str], scheduler: Scheduler, places: Places) -> bytes:
    """A build is spread over makefiles and headers, so it is compared by what they come to."""
    includes = scheduler.includes
    if includes.is_in_the_kernel(f"{places.root}/"):
        return b""
    built = sorted(f for f in folders if not scheduler.sources.listing(f).keys().isdisjoint(FOLDER_NAMING_FILES))
    named = [list(map(places.stored, chain([f], *includes.named_folders(f)))) for f in (places.root, *built)]
    return keys.key(repr([each for each in named if each[1:]]), scheduler.builds.description([places.root, *built]))


def read_manifest(index: Index) -> Manifest:
    return index.decoded("manifest", lambda: _read_manifest(index))


def _read_manifest(index: Index) -> Manifest:
    stored: Manifest | None = index.file.row(Row.MANIFEST.key(), Manifest)
    if stored is None or len(stored.paths) != len(stored.digests):
        raise UnusableIndex("is damaged")
    prefix = os.path.join(index.places.base, "")
    # This is `places.real`, at a tenth of its cost.
    paths = [path if path[0] == os.sep or path[1:3] == ":\\" else prefix + path for path in stored.paths]
    return Manifest(paths, stored.digests, list(map(index.places.real, stored.folders)))


def find_changes(index: Index, manifest: Manifest, scheduler: Scheduler, most: int) -> Changes:
    request, root = scheduler.request, index.places.root
    surveys = request.memory.surveys if request.memory else {}
    if (key := (root, index.file.checksum)) not in surveys:
        surveys[key] = _on_the_disk(index, manifest, scheduler, most)
    digests, folders = surveys[key]
    if builds_digest(manifest.folders + folders, scheduler, index.places) != index.header.builds:
        raise OutOfDate("is out of date, as the build has changed")
    return Changes(_overlaid(dict(digests), index, manifest, scheduler), folders)


def _on_the_disk(index: Index, manifest: Manifest, scheduler: Scheduler, most: int) -> Changes:
    """The cache keeps the stamps of what was seen to be as the index has it, so that it need not be read again."""
    request, root = scheduler.request, index.places.root
    disk = ConfinedSources({}, (root,), request.include_dirs)
    key = keys.key("stamps", root, index.file.checksum)
    stamps = list(map(stamp, (*manifest.paths, *manifest.folders)))
    if request.memory:
        request.memory.read.add(zip((*manifest.paths, *manifest.folders), stamps, strict=True))
    trusted = codec.unpack(scheduler.cache.get(key), list[int]) or [0] * len(stamps)
    doubted = [at for at, (now, then) in enumerate(zip(stamps, trusted, strict=False)) if now != then or not now]
    files, digests, folders = len(manifest.paths), dict[str, bytes](), list[str]()
    known = {*manifest.paths, *manifest.folders} if doubted and doubted[-1] >= files else set()
    for done, at in enumerate(doubted):
        scheduler.progress("comparing with the index", done, len(doubted))
        if at < files:
            path = manifest.paths[at]
            found = {path: now} if (now := digest_of(path, disk)) != manifest.digests[at] else {}
        else:
            below = [manifest.folders[at - files]]
            found = {path: digest_of(path, disk) for path in walk(below, disk, request.excludes, known)}
            folders += below[1:]
            stamps[at] *= len(below) == 1
        stamps[at] *= not found
        digests |= found
        if len(digests) > most + len(request.overlay):
            # The next run need not read all these again to find that out.
            stamps[at + 1 :] = trusted[at + 1 :]
            break
    if stamps != trusted:
        scheduler.cache.put(key, codec.pack(stamps, list[int]))
    if len(digests) > most + len(request.overlay):
        raise OutOfDate("is out of date")
    if request.memory:
        request.memory.read.add((path, stamp(path)) for path in (*digests, *folders))
    return Changes(digests, folders)


def _overlaid(digests: dict[str, bytes], index: Index, manifest: Manifest, scheduler: Scheduler) -> dict[str, bytes]:
    request, root = scheduler.request, index.places.root
    if not (digests or request.overlay):
        return digests
    before = index.decoded("digests", lambda: dict(zip(manifest.paths, manifest.digests, strict=True)))
    for path in request.overlay:
        is_hidden = f"{os.sep}." in os.path.dirname(path)[len(root) :]
        is_in_the_tree = is_under(path, root) and _is_watched(path) and not is_hidden
        if path in before or (is_in_the_tree and not is_excluded(path, request.excludes)):
            digests[path] = digest_of(path, scheduler.sources)
    return {path: digest for path, digest in digests.items() if digest != before.get(path, _ABSENT)}


def users_of(changes: Changes, index: Index, manifest: Manifest, scheduler: Scheduler, most: int) -> set[str]:
    """The C files and headers that a change to another file bears on."""
    request, users = scheduler.request, set[str]()
    for path in changes.digests:
        if os.path.basename(path) in _MAKEFILES:
            users.update(other for other in manifest.paths if is_under(other, os.path.dirname(path)))
        elif any(path.endswith(name) for name in scheduler.includes.forced):
            users.update(manifest.paths)
    # A header that is gone still leads to those that included it.
    gone = {path: b"" for path, digest in changes.digests.items() if digest == _ABSENT}
    includes = _includes_with(gone, index, request) if gone else scheduler.includes
    rerouted = _rerouted(changes, gone, index, manifest, scheduler)
    users.update(rerouted, islice(reaching([*changes.digests, *rerouted], index.naming, includes), most + 1))
    return analysable(users, scheduler)


def _rerouted(
    changes: Changes, gone: Mapping[str, bytes], index: Index, manifest: Manifest, scheduler: Scheduler
) -> list[str]:
    """Outside the kernel a header may be found for having no namesake, so one that comes or goes bears on its users."""
    now = scheduler.includes
    headers = {path for path in changes.digests if path.endswith(".h") and now.is_outside(path)}
    new = headers.difference(manifest.paths) if headers else headers
    if not (names := {os.path.basename(path) for path in (*new, *headers & gone.keys())}):
        return []
    before = _includes_with({**gone, **dict.fromkeys(new)}, index, scheduler.request)
    return sorted({path for name in names for path in index.naming(name) if before.direct(path) != now.direct(path)})


def _includes_with(overlay: Mapping[str, bytes | None], index: Index, request: Request) -> Includes:
    sources = ConfinedSources({**request.overlay, **overlay}, (index.places.root,), request.include_dirs)
    return Includes(sources, request.include_dirs, False, request.forced_includes)


def analysable(paths: Iterable[str], scheduler: Scheduler) -> set[str]:
    excludes = scheduler.request.excludes
    return {path for path in paths if path.endswith(SOURCE_SUFFIXES) and not is_excluded(path, excludes)}
