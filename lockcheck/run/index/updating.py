"""Brings an index up to date: by what the edits change where they are few, and else by a run over the whole tree."""

import os
from contextlib import closing, suppress
from typing import NamedTuple

from lockcheck.config.registry import chosen_rules
from lockcheck.config.request import Request
from lockcheck.ir.errors import InputError
from lockcheck.ir.results import Skipped, UnreadKind
from lockcheck.link.lock_order import Pair
from lockcheck.run.budgets import exhausted_budgets
from lockcheck.run.index import answering
from lockcheck.run.index.building import build, record_manifest
from lockcheck.run.index.changes import Changes, OutOfDate, analysable, digest_of, find_changes, read_manifest, users_of
from lockcheck.run.index.difference import Difference, surviving
from lockcheck.run.index.neighbourhood import Neighbourhood
from lockcheck.run.index.opening import Index, fit, places_of, read_header
from lockcheck.run.index.recording import Recorder, judged
from lockcheck.run.index.rereading import Edits, reread
from lockcheck.run.index.rows import Header, Link, Manifest, Row
from lockcheck.run.linking import working
from lockcheck.run.scheduler import Scheduler
from lockcheck.run.unknown_locks import files_with_unknown_locks
from lockcheck.store.index_file import IndexReader, UnusableIndex, writing

MOST_UPDATED = 2000
"""A budget: once so many files have been read anew, the whole tree is linked again."""


class Update(NamedTuple):
    header: Header
    reread: int | None
    """How many files; None if the whole tree was linked."""


def bring_up_to_date(request: Request, destination: str, from_scratch: bool) -> Update:
    """The request's one path is the root."""
    places = places_of(os.path.realpath(request.paths[0]), request)
    request = request._replace(paths=(places.root,), context=(), rules=None, base=places.base)
    try:
        if not from_scratch:
            with (
                suppress(UnusableIndex),
                working(request) as scheduler,
                closing(IndexReader(destination, scheduler.cache)) as file,
            ):
                return _update(Index(file, read_header(file), places), scheduler)
        with working(request) as scheduler:
            return Update(build(scheduler, places, destination), None)
    except OSError as error:
        raise InputError(f"{destination}: cannot write the index: {error.strerror}") from None


def _update(index: Index, scheduler: Scheduler) -> Update:
    header, manifest = index.header, read_manifest(index)
    fit(header, scheduler, index.places)
    most = MOST_UPDATED - header.updated if header.functions > answering.SMALL_TREE else 0
    changes = find_changes(index, manifest, scheduler, most + answering.MOST_REREAD)
    if not changes.digests:
        return Update(header, 0)
    edited, users = analysable(changes.digests, scheduler), users_of(changes, index, manifest, scheduler, most)
    if len(edited | users) > most or not most:
        raise OutOfDate("is out of date")
    answering.choose_platforms(index, scheduler, edited)
    near = Neighbourhood(index, scheduler.knowledge)
    edits = reread(near, scheduler, edited, users, most)
    scheduler.progress("checking", 0, 1)
    found = Difference(near, edits, scheduler, chosen_rules(None), lambda path: True)
    with writing(index.file.path, index.file) as out:
        recorder = Recorder(out, found.program, index.places)
        _replace_causes(recorder, near, edits, found)
        _replace_functions(recorder, near)
        _replace_files(recorder, near, edits, scheduler)
        _replace_manifest(recorder, manifest, changes, scheduler)
        header = _next_header(index, near, found.failures, scheduler)
        out.put(Row.HEADER.key(), header, Header)
    return Update(header, len(near.units))


def _replace_causes(recorder: Recorder, near: Neighbourhood, edits: Edits, found: Difference) -> None:
    rows = near.index.causes(Link.TOUCHES, map(recorder.places.stored, near.units))
    rows |= near.index.causes(Link.RESTS_ON, near.fresh)
    left = surviving({key: row for key, row in rows.items() if key not in found.outdated}, near, edits)
    for key, row in (dict.fromkeys(found.outdated) | left).items():
        if row is None:
            recorder.out.remove(key)
        elif row != rows[key]:
            recorder.cause(row, key)
    for judge, cause in found.made:
        if row := judged(cause, judge, recorder.places):
            recorder.cause(row)


def _replace_functions(recorder: Recorder, near: Neighbourhood) -> None:
    slots: set[str] = set()
    for symbol in sorted(recorder.program.symbols.by_symbol.keys() | near.fresh.keys()):
        earlier = near.rows.get(symbol)
        row = recorder.row_of(symbol, earlier) if near.after(symbol) else None
        slots |= set(earlier.slots if earlier else ()) ^ set(row.slots if row else ())
        if row is None:
            recorder.out.remove(Row.FUNCTION.key(symbol))
        elif row != earlier:
            recorder.function(row)
    recorder.slots(sorted(slots))
    recorder.order(near.index.row(Row.ORDER, "", list[Pair]) or ())


def _replace_files(recorder: Recorder, near: Neighbourhood, edits: Edits, scheduler: Scheduler) -> None:
    budgets = list(exhausted_budgets(recorder.program, edits.worklist, near.units))
    unknown = files_with_unknown_locks(recorder.program.symbols, list(near.units))
    changed = {function.name for symbol in edits.changed for function in near.versions(symbol)}
    for path, unit in near.units.items():
        if scheduler.sources.is_file(path):
            row = near.index.file_row(path)
            unread = [e for e in (row.unread if row else ()) if e.kind is UnreadKind.BUDGET and e.name not in changed]
            unread += (entry for entry in budgets if entry.path == path)
            recorder.file(unit, edits.layouts[path][1], unread, path in unknown)
        else:
            recorder.out.remove(Row.FILE.key(recorder.places.stored(path)))
            recorder.out.remove(Row.UNIT.key(recorder.places.stored(path)))


def _replace_manifest(recorder: Recorder, manifest: Manifest, changes: Changes, scheduler: Scheduler) -> None:
    digests, sources = dict(zip(manifest.paths, manifest.digests, strict=True)), scheduler.sources
    reached = {path: digest_of(path, sources) for path in scheduler.includes.digests if path not in digests}
    for path, digest in (reached | changes.digests).items():
        if digest != digest_of(path, sources):
            raise InputError(f"{path}: it changed while it was being read; run `lockcheck index` again")
        digests[path] = digest
        recorder.includes(path, sources.read_or_empty(path))
    kept = {path: digest for path, digest in digests.items() if path not in changes.digests or sources.is_file(path)}
    folders = filter(os.path.isdir, {*manifest.folders, *changes.folders})
    record_manifest(recorder.out, kept, folders, recorder.places)


def _next_header(index: Index, near: Neighbourhood, failures: list[Skipped], scheduler: Scheduler) -> Header:
    header, places = index.header, index.places
    read = set(map(places.stored, near.units))
    failures += (entry for entry in header.failures if entry.path not in read)
    failures += (
        Skipped(places.stored(p), *entry) for p, unit in near.units.items() for entry in unit.skipped if entry[2]
    )
    files = sum(scheduler.sources.is_file(path) - bool(index.file_row(path)) for path in near.units)
    functions = sum(bool(near.after(symbol)) - bool(near.before(symbol)) for symbol in near.fresh)
    return header._replace(
        files=header.files + files,
        functions=header.functions + functions,
        updated=header.updated + len(near.units),
        failures=tuple(failures),
    )
