"""Answers a run from the index, with the edited files laid over it."""

import os
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from lockcheck.config.registry import chosen_rules
from lockcheck.config.request import Request
from lockcheck.ir.results import Diagnostic, Result, Skipped, Unread, UnreadKind
from lockcheck.link.program import Program
from lockcheck.link.worklist import Worklist
from lockcheck.packs.guessing import guess
from lockcheck.run.budgets import exhausted_budgets
from lockcheck.run.coverage import Coverage, function_count, result_of
from lockcheck.run.diagnostics import Locations
from lockcheck.run.index.changes import OutOfDate, analysable, find_changes, read_manifest, users_of
from lockcheck.run.index.difference import Difference, surviving
from lockcheck.run.index.mentions import mentions
from lockcheck.run.index.neighbourhood import Neighbourhood
from lockcheck.run.index.opening import Index, fit, places_of, read_header, root_in_this_clone
from lockcheck.run.index.rereading import Edits, reread
from lockcheck.run.index.rows import FileRow, Link
from lockcheck.run.index.surroundings import Surroundings
from lockcheck.run.linking import Focus, Linked, with_the_files_of, working
from lockcheck.run.scheduler import Scheduler
from lockcheck.run.unread_files import unread_files
from lockcheck.sources.discovery import Selection, select_files
from lockcheck.sources.paths import is_under, shown
from lockcheck.store.cache import Cache
from lockcheck.store.index_file import IndexReader, UnusableIndex

MOST_REREAD = 60
"""A budget: with more files to read anew, a run goes without the index."""
SMALL_TREE = 3000
"""A tree with no more functions is linked whole after an edit, which then costs no more than to load a part."""
_NOT_REDONE = "a finding that passed through this changed file could not be made again from the index; update it"


class LinkWhole(Exception):
    """The tree is small enough for the run to read all of it."""

    def __init__(self, root: str) -> None:
        self.root = root


class Overlaid(NamedTuple):
    scheduler: Scheduler
    selection: Selection
    near: Neighbourhood
    edits: Edits | None
    files: dict[str, FileRow]
    """The index's rows of the named files."""


@contextmanager
def overlaid(request: Request, path: str, root: str | None, wants_a_program: bool) -> Iterator[Overlaid]:
    """Raises `UnusableIndex` or `LinkWhole`. With no `root`, that is looked for."""
    with opened(request, path, root) as (index, scheduler):
        yield _lay_over(index, scheduler, wants_a_program)


@contextmanager
def opened(request: Request, path: str, root: str | None) -> Iterator[tuple[Index, Scheduler]]:
    with closing(Cache(request.cache_dir)) as cache:
        file = IndexReader(path, cache)
    with closing(file):
        header = read_header(file)
        places = places_of(root or root_in_this_clone(header, request.paths), request)
        with working(request._replace(base=places.base)) as scheduler:
            if not all(is_under(os.path.realpath(p), places.root) for p in request.paths + request.context):
                raise UnusableIndex(f"holds only {places.root}")
            fit(header, scheduler, places)
            yield Index(file, header, places, request.memory), scheduler


def _lay_over(index: Index, scheduler: Scheduler, wants_a_program: bool) -> Overlaid:
    request, is_small = scheduler.request, index.header.functions <= SMALL_TREE
    selection = select_files(request.paths, (), request.excludes, scheduler.sources)
    manifest = read_manifest(index)
    changes = find_changes(index, manifest, scheduler, SMALL_TREE if is_small else MOST_REREAD)
    files = {path: row for path in selection.named if (row := index.file_row(path))}
    edited = analysable(changes.digests, scheduler) | set(selection.named).difference(files)
    if is_small and (edited or changes.digests or wants_a_program):
        raise LinkWhole(index.places.root)
    users = users_of(changes, index, manifest, scheduler, MOST_REREAD) if changes.digests else set()
    if len(edited | users) > MOST_REREAD:
        raise OutOfDate("is out of date")
    choose_platforms(index, scheduler, edited)
    near = Neighbourhood(index, scheduler.knowledge)
    edits = reread(near, scheduler, edited, users, MOST_REREAD) if edited or users else None
    return Overlaid(scheduler, selection, near, edits, files)


def choose_platforms(index: Index, scheduler: Scheduler, edited: set[str]) -> None:
    stored = tuple(chosen._replace(path=index.places.real(chosen.path)) for chosen in index.header.platforms)
    scheduler.choose_platforms(sorted(filter(scheduler.sources.is_file, edited.union(p.path for p in stored))))
    if [chosen.name for chosen in scheduler.platforms] != [chosen.name for chosen in stored]:
        raise OutOfDate("is out of date, as the code now calls for other platforms")
    scheduler.platforms = stored


def answer(run: Overlaid) -> Result:
    scheduler, selection, near, edits, _ = run
    places, named, rules = near.index.places, set(selection.named), chosen_rules(scheduler.request.rules)
    paths, names = set(map(places.stored, named)), {rule.name for rule in rules}
    rows = near.index.causes(Link.TOUCHES, sorted(paths))
    rows = {key: row for key, row in rows.items() if row.diagnostic.rule in names and not paths.isdisjoint(row.paths)}
    findings: list[Diagnostic] = []
    read = _coverage(run)
    if edits:
        found = Difference(near, edits, scheduler, rules, named.__contains__)
        for judge, cause in found.made:
            try:
                findings.append(judge.verdict_on(cause))
            except Exception as error:
                judge.fail(cause.rule, error, cause.function)
        left = surviving({key: row for key, row in rows.items() if key not in found.outdated}, near, edits)
        lost = (rows[key].diagnostic for key, row in left.items() if not (row or rows[key].diagnostic.refuted))
        read.unread.extend(Unread(UnreadKind.BUDGET, places.real(at.path), at.function, _NOT_REDONE) for at in lost)
        read.unread.extend(exhausted_budgets(found.program, edits.worklist, named.intersection(near.units)))
        read.skipped.extend(found.failures)
        rows = {key: row for key, row in left.items() if row}
    findings += (places.shown_diagnostic(row.diagnostic) for row in rows.values())
    return result_of(scheduler, selection, findings, read)._replace(indexed_root=shown(places.root))


def _coverage(run: Overlaid) -> Coverage:
    from lockcheck.run.unknown_locks import unknown_locks

    scheduler, selection, near, edits, files = run
    count, unread, studied = 0, unread_files(scheduler, selection), []
    skipped = [entry._replace(path=_real(near.index, entry.path)) for entry in near.index.header.failures]
    skipped = [entry for entry in skipped if entry.path not in near.units]
    for path in selection.named:
        row = files.get(path)
        if unit := near.units.get(path):
            count += function_count(unit)
            skipped += (Skipped(path, *entry) for entry in unit.skipped)
            changed = {function.name for symbol in edits.changed for function in near.versions(symbol)} if edits else ()
            stored = (entry for entry in (row.unread if row else ()) if entry.kind is UnreadKind.BUDGET)
            unread += (*unit.unread, *(entry for entry in stored if entry.name not in changed))
            studied.append(path)
        elif row:
            count += row.functions
            skipped += (Skipped(path, *entry) for entry in row.skipped)
            unread += row.unread
            if row.has_unknown_locks:
                for symbol in near.load_symbols(extent.symbol for extent in row.layout.extents):
                    for name in filter(guess, {site.callee for f in near.after(symbol) for site in f.sites}):
                        near.named(name)
                studied.append(path)
    skipped += (Skipped(path, *entry) for path, entry in scheduler.unrevised)
    calls, pack = unknown_locks(near.symbols(is_edited=True), studied, scheduler) if studied else ([], "")
    return Coverage(count, skipped, unread + calls, pack)


def _real(index: Index, path: str) -> str:
    """A rule's failure has no file."""
    return path if path.startswith("<") else index.places.real(path)


def program_around(run: Overlaid, focus: Focus | None) -> Linked:
    """For the commands that ask questions of their own: the named files and their siblings, and all near them."""
    scheduler, selection, near, edits, files = run
    wanted = [symbol for name in scheduler.request.functions for symbol in near.linked(Link.NAMED, name)]
    homes = with_the_files_of(selection, (function for symbol in wanted for function in near.after(symbol)))
    their_rows = {path: row for path in homes.named if (row := files.get(path) or near.index.file_row(path))}
    result = answer(run._replace(selection=homes, files=their_rows))

    def symbols(paths: list[str]) -> list[str]:
        rows = (files.get(path) or near.index.file_row(path) for path in paths)
        stored = near.load_symbols(extent.symbol for row in rows if row for extent in row.layout.extents)
        return stored + [
            function.symbol for path in paths if path in near.units for function in near.units[path].functions
        ]

    def widen(starts: Collection[str]) -> Program:
        used = (mentions(function, near.knowledge) for symbol in starts for function in near.versions(symbol))
        around.of(starts, set().union(*used))
        return near.program(is_edited=True)

    around = Surroundings(near)
    if focus:
        layouts = {path: row.layout for path, row in files.items()}
        layouts |= {path: after for path, (_, after) in edits.layouts.items()} if edits else {}
        starts = [symbol for path, layout in layouts.items() if focus(path) for symbol in layout.holding(focus(path))]
        near.load_symbols(starts)
        around.with_chains([*starts, *(callee for symbol in starts for callee in near.callees(symbol))])
    else:
        symbols(selection.context)
        around.of_all_that_is_in(dict.fromkeys(symbols(selection.named) + wanted))
    near.shown.update(selection.named)
    program = near.program(is_edited=True)
    worklist = Worklist(program.symbols, scheduler.revise)
    worklist.muted = program.contracts.muted
    return Linked(
        program, scheduler, selection, worklist, Locations(scheduler.sources), [], [], [], result, widen=widen
    )
