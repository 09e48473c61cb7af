"""Reads edited files anew, and carries what has changed in their summaries to the callers that must hear of it."""

from collections.abc import Collection, Iterable
from copy import copy
from typing import NamedTuple

from lockcheck.ir.facts import Function, Unit
from lockcheck.link.contracts import Contracts
from lockcheck.link.worklist import Worklist
from lockcheck.run.index.changes import OutOfDate, analysable
from lockcheck.run.index.layout import have_the_same_facts, layout_of, rewritten
from lockcheck.run.index.mentions import differing
from lockcheck.run.index.neighbourhood import MOST_USERS, Neighbourhood
from lockcheck.run.index.rows import Layout, Link
from lockcheck.run.scheduler import Scheduler

_FARTHEST_CALL = 3
"""A budget: how many calls away from an edit a contract is put in doubt, and its evidence is looked for."""


class Edits(NamedTuple):
    layouts: dict[str, tuple[Layout, Layout]]
    """Of each file that was read anew, before and after."""
    changed: set[str]
    """The symbols of the functions whose text or facts differ, or the pointers that hold them."""
    repointed: set[str]
    """Of those, the last sort."""
    shaken: set[str]
    """All those, and the ones around which a declaration or a macro may have changed."""
    worklist: Worklist


class _Analysed(NamedTuple):
    functions: dict[str, tuple[Function, ...]]
    """Their first analysis, by symbol."""
    overtaken: set[str]
    """The functions of headers whose summary, once linked, is not the one that this analysis went by."""


def reread(near: Neighbourhood, scheduler: Scheduler, edited: set[str], users: set[str], most: int) -> Edits:
    """`users` are the files for which a header has changed. `most` bounds the files that are analysed."""
    analysed = _analyse(near, scheduler, edited, users)
    raw = analysed.functions
    layouts, changed, shaken, neighbours, plugged = {}, set[str](), set[str](), set[str](), set[str]()
    for path, unit in near.units.items():
        row = near.index.file_row(path)
        before = row.layout if row else Layout()
        text = scheduler.sources.read_or_empty(path).decode()
        after = layout_of(text, unit.functions)
        layouts[path] = before, after
        symbols = {extent.symbol for extent in (*before.extents, *after.extents)}
        near.load_symbols(sorted(symbols))
        raw |= dict.fromkeys(symbols - raw.keys(), ())
        changed |= rewritten(before, after)
        added = symbols.difference(extent.symbol for extent in before.extents)
        between = layout_of(text, unit.functions, added).between if added else after.between
        if path not in edited or path in users or before.between != between:
            shaken |= symbols
        # A call may now mean the new function.
        neighbours |= symbols if added else set()
        _note_unplugged(near, near.index.unit(path), unit, plugged)
    changed |= plugged
    while True:
        worklist = _settle(near, scheduler, analysed, most)
        # With no function's summary in doubt, facts can differ only where text or its surroundings do.
        suspects = sorted((near.fresh.keys() if near.reopened else shaken | neighbours) - changed)
        differ = changed.union(s for s in suspects if not have_the_same_facts(near.before(s), near.after(s)))
        doubted = {other for symbol in sorted(differ) for other in _in_doubt(near, symbol)}
        if doubted <= near.reopened:
            break
        near.reopened |= doubted
    near.rewritten, handed = differ, set[str]()
    for symbol in sorted(differ):
        old, new = ({flow for f in side for flow in f.flows} for side in (near.before(symbol), near.after(symbol)))
        near.unplugged.update(found for flow in old - new for found in near.named(flow.source))
        names = differing(near.before(symbol), near.after(symbol), near.knowledge)
        handed.update(found for link, name in sorted(names) if link is Link.REFERS for found in near.named(name))
    repointed = handed | plugged | near.unplugged
    changed = differ | repointed | {symbol for symbol in near.reopened if _has_another_contract(near, symbol)}
    return Edits(layouts, changed, repointed, shaken | changed, worklist)


def _has_another_contract(near: Neighbourhood, symbol: str) -> bool:
    """What shows a contract is left out: of several callers that do, any one is named."""
    row, contracts = near.rows.get(symbol), near.contracts
    assert contracts is not None
    uneven = ((f, imbalance) for f in near.after(symbol) for imbalance in f.imbalances)
    now = {(i.hold.lock.family, i.acquired) for f, i in uneven if contracts.reason(f, i)}
    return not row or row.muted != near.muted.get(symbol, frozenset()) or now != {each[:2] for each in row.contracts}


def _analyse(near: Neighbourhood, scheduler: Scheduler, edited: set[str], users: set[str]) -> _Analysed:
    paths, includes = edited | users, scheduler.includes
    units = list(scheduler.units(sorted(filter(scheduler.sources.is_file, paths))))
    # A private header may rely on another without including it.
    homes = {function.path for unit in units if unit.path in users for function in unit.inlines}
    private = (path for path in homes - paths if not includes.is_shared(path, includes.tree(path)))
    units += scheduler.units(sorted(analysable(private, scheduler)))
    near.units = {path: Unit(path) for path in paths} | {unit.path: unit._replace(inlines=()) for unit in units}
    raw: dict[str, tuple[Function, ...]] = {}
    for function in (function for unit in units for function in unit.functions):
        raw[function.symbol] = (*raw.get(function.symbol, ()), function)
    overtaken = set()
    for function in (function for unit in units for function in unit.inlines if function.symbol not in raw):
        if not near.named(function.symbol):
            raw[function.symbol] = (function,)
        elif near.before(function.symbol)[0].summary[:3] != function.summary[:3]:
            overtaken.add(function.symbol)
    return _Analysed(raw, overtaken)


def _note_unplugged(near: Neighbourhood, old: Unit, new: Unit, changed: set[str]) -> None:
    """A function has changed for its callers if a table or a macro at file scope takes it up, or drops it."""
    before, after = (
        {(flow.source, flow.slot) for flow in unit.flows} | {(r.symbol, repr(r[1:4])) for r in unit.registrations}
        for unit in (old, new)
    )
    near.unplugged.update(symbol for name, _ in sorted(before - after) for symbol in near.named(name))
    changed.update(symbol for name, _ in sorted(after - before) for symbol in near.named(name))
    documented = {name for name, _ in set(old.documented_demands) ^ set(new.documented_demands)}
    changed.update(function.symbol for function in new.functions if documented & {function.name, function.symbol})


def _settle(near: Neighbourhood, scheduler: Scheduler, analysed: _Analysed, most: int) -> Worklist:
    """As a whole run does it, for the edited files and the callers of the functions in doubt."""
    near.fresh = raw = analysed.functions
    callers = {caller for symbol in sorted(near.reopened) for caller in near.direct_callers(symbol)}
    callers |= near.reopened
    if len({function.path for symbol in callers for function in near.after(symbol)}) > most:
        raise OutOfDate("is out of date for the many callers of a changed function")
    near.fresh = {symbol: tuple(map(copy, near.after(symbol))) for symbol in raw.keys() | callers}
    for symbol in sorted(near.fresh):
        near.callees(symbol)
    # Whether a caller starts with a lock is told by its own callers.
    if above := sorted(s for s in near.reopened if any(f.imbalances and not f.only_locks for f in near.before(s))):
        above += [symbol for symbol in sorted(raw) if _called(raw[symbol]) - _called(near.before(symbol))]
    near.speakers = callers.union(above)
    for _ in range(_FARTHEST_CALL + 1):
        above = sorted({caller for symbol in above[:MOST_USERS] for caller in near.direct_callers(symbol)})
        near.speakers.update(above)
    symbols = near.symbols(is_edited=True)
    worklist = Worklist(symbols, scheduler.revise, near.fresh)
    worklist.muted = settled = near.settled_faults()
    worklist.admit(near.units)
    behind = [caller for symbol in analysed.overtaken for caller in symbols.callers_by_name(symbol)]
    worklist.revisit([*behind, *(function for symbol in callers - raw.keys() for function in near.after(symbol))])
    near.contracts = Contracts(symbols)
    near.muted = {symbol: families for symbol, families in near.contracts.faulty().items() if symbol in near.reopened}
    worklist.mute({symbol: families for symbol, families in (settled | near.muted).items() if near.after(symbol)})
    return worklist


def _in_doubt(near: Neighbourhood, symbol: str) -> Collection[str]:
    """The functions whose summary or contract may be different because this one is."""
    before, after = near.before(symbol), near.after(symbol)
    names = sorted(differing(before, after, near.knowledge))
    doubted = set()
    if [f.summary for f in before[:1]] != [f.summary for f in after[:1]] or any(f.imbalances for f in before + after):
        if any(near.is_crowded(Link.CALLS, name) for name in near.names_of(symbol)):
            if [f.summary[:3] for f in before[:1]] != [f.summary[:3] for f in after[:1]]:
                raise OutOfDate("is out of date for the many callers of a changed function")
        elif any(f.summary.changes_callers or f.imbalances for f in before + after) or (before and after):
            doubted.add(symbol)
    old, new = ({undoing for function in side for undoing in function.undoes} for side in (before, after))
    others = [other for undoing in sorted(old ^ new) for other in near.named(undoing.callee)]
    families = {name for link, name in names if link is Link.UNEVEN} | (_held(before) ^ _held(after))
    families |= _handed_over_below(near, _called(before) ^ _called(after))
    for family in sorted(families - near.knowledge.kinds.keys()):
        others += near.linked(Link.UNEVEN, family)
    for link, name in names:
        if link in (Link.CALLS, Link.REFERS):
            others += near.named(name) + near.targets(name)
    others = [other for other in others if _rests_on_its_callers(near, other)]
    # The callers of a function at fault were analysed as if it were mended. Their own callers may speak for it now.
    faulty = sorted({other for other in others if other in near.rows and near.rows[other].muted})
    carriers = (caller for other in faulty for caller in near.direct_callers(other))
    return doubted.union(others, (caller for caller in carriers if _may_carry(near, caller)))


def _may_carry(near: Neighbourhood, symbol: str) -> bool:
    is_crowded = any(near.is_crowded(Link.CALLS, name) for name in near.names_of(symbol))
    return not (is_crowded or any(function.acquisitions for function in near.after(symbol)))


def _held(versions: Iterable[Function]) -> set[str]:
    return {hold.lock.family for function in versions for site in function.sites for hold in site.holding.may}


def _called(versions: Iterable[Function]) -> set[str]:
    return {site.callee for function in versions for site in function.sites if not site.indirect}


def _handed_over_below(near: Neighbourhood, callees: set[str]) -> set[str]:
    """The lock families that some functions, or their near callees, leave or even out. Callers speak for those."""
    families: set[str] = set()
    seen: set[str] = set()
    for _ in range(_FARTHEST_CALL):
        names = sorted(callees - seen - near.knowledge.calls.keys())[:MOST_USERS]
        functions = [function for name in names for symbol in near.named(name) for function in near.before(symbol)]
        for function in (function for function in functions if not function.only_locks):
            families.update(imbalance.hold.lock.family for imbalance in function.imbalances)
            families.update(undoing.family for undoing in function.undoes)
        seen.update(names)
        callees = _called(functions)
    return families


def _rests_on_its_callers(near: Neighbourhood, symbol: str) -> bool:
    """Whether it is out of balance, and is more than a wrapper."""
    is_uneven = any(function.imbalances and not function.only_locks for function in near.versions(symbol))
    return is_uneven and not any(near.is_crowded(Link.CALLS, name) for name in near.names_of(symbol))
