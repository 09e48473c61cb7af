"""Writes what a linked program knows into rows."""

from collections.abc import Iterable
from copy import copy
from functools import lru_cache

from lockcheck.ir.facts import Function, Unit
from lockcheck.ir.results import Diagnostic, Unread
from lockcheck.link.chains import Chain
from lockcheck.link.elsewhere import Entry
from lockcheck.link.interrupts import taken_in_interrupts
from lockcheck.link.lock_order import Pair
from lockcheck.link.program import Program
from lockcheck.run.coverage import function_count
from lockcheck.run.index.claims import identities
from lockcheck.run.index.difference import cause_key
from lockcheck.run.index.mentions import mentions
from lockcheck.run.index.rows import CauseRow, FileRow, FunctionRow, Layout, Link, Places, Row, SlotRow
from lockcheck.run.index.surroundings import edge_name
from lockcheck.run.judging import Cause, Judge
from lockcheck.sources.includes import included_names
from lockcheck.store.index_file import IndexWriter

_MOST_CALLERS = 24
_MOST_WITNESSES = 3
"""Of an edge of the lock order, and of a lock's use in an interrupt."""


def judged(cause: Cause, judge: Judge, places: Places) -> CauseRow | None:
    """None if lockcheck fails on it, which the judge notes."""
    try:
        functions = set(cause.functions(judge.program))
        diagnostic: Diagnostic = judge.verdict_on(cause)
    except Exception as error:
        judge.fail(cause.rule, error, cause.function)
        return None
    paths = sorted({places.stored(function.path) for function in functions})
    symbols = sorted({function.symbol for function in functions | judge.graphs.read})
    return CauseRow(
        tuple(sorted(set(identities(cause)))), tuple(paths), tuple(symbols), places.stored_diagnostic(diagnostic)
    )


class Recorder:
    def __init__(self, out: IndexWriter, program: Program, places: Places) -> None:
        self.out, self.program, self.places = out, program, places
        self._key = lru_cache(1 << 17)(Row.FUNCTION.key)
        self._link_key = lru_cache(1 << 17)(Link.key)
        self._ranks: dict[int, int] = {}

    def link(self, link: Link, name: str, functions: Iterable[Function]) -> None:
        self.out.link((self._link_key(link, name), self._key(function.symbol)) for function in functions)

    def includes(self, path: str, text: bytes) -> None:
        stored = self.places.stored(path)
        if names := {name.decode().rpartition("/")[2] for _, name in included_names(text)}:
            self.out.put(key := Row.PATH.key(stored), stored, str)
            self.out.link((self._link_key(Link.INCLUDES, name), key) for name in names)

    def file(self, unit: Unit, layout: Layout, unread: Iterable[Unread], has_unknown_locks: bool) -> None:
        stored = self.places.stored(unit.path)
        entries = tuple(sorted({entry._replace(path="") for entry in (*unit.unread, *unread)}))
        row = FileRow(layout, function_count(unit), unit.skipped, entries, has_unknown_locks)
        self.out.put(Row.FILE.key(stored), row, FileRow)
        self.out.put(Row.UNIT.key(stored), unit._replace(path="", functions=(), unread=()), Unit)
        if names := unit.initialised_structs.union(field for field, _ in unit.documented_guards):
            self.out.put(key := Row.PATH.key(stored), stored, str)
            self.out.link((Link.DECLARES.key(name), key) for name in names)

    def row_of(self, symbol: str, earlier: FunctionRow | None = None) -> FunctionRow:
        """Where the program is only a part of the tree, `earlier` knows of the rest."""
        program, contracts = self.program, self.program.contracts
        variants = program.symbols.variants(symbol)
        function, earlier = variants[0], earlier or FunctionRow(())
        chains = (chain for variant in variants for _, chain in program.effects.of(variant))
        witnesses = {self._key(other.symbol) for other in _functions_on(chains)}.union(earlier.witnesses)
        callers = {self._key(edge.caller.symbol) for edge in program.callers(function)}.union(earlier.callers or ())
        is_listed = earlier.callers is not None and len(callers) <= _MOST_CALLERS
        entry = Entry(program.entry.must(function), program.certain_entry.must(function))
        awaited = {handler.object for handler in program.handlers.get(function, ()) if handler.object}
        reasons = {(i.hold.lock.family, i.acquired, contracts.reason(f, i)) for f in variants for i in f.imbalances}
        return FunctionRow(
            tuple(variants),
            tuple(sorted(witnesses - {self._key(symbol)})),
            tuple(sorted(callers)) if is_listed else None,
            entry if callers or not is_listed else None,
            tuple(sorted(program.pointers.slots_of.get(function, ()))),
            tuple(sorted(awaited.union(earlier.awaited_by))),
            tuple(sorted(reason for reason in reasons if reason[2])),
            contracts.muted.get(symbol, frozenset()),
        )

    def function(self, row: FunctionRow) -> None:
        program, variants = self.program, tuple(map(copy, row.variants))
        key, names = self._key(variants[0].symbol), {(Link.NAMED, variants[0].name)}
        names.update((Link.TARGETS, slot) for slot in row.slots)
        names.update((Link.USES, name) for name in row.awaited_by)
        for function, stored in zip(row.variants, variants, strict=True):
            names |= mentions(function, program.knowledge)
            names.update((Link.USES, event.effect.lock.cls) for event in program.lives.events.get(function, ()))
            stored.path, stored.realm = self.places.stored(function.path), self.places.stored(function.realm)
        self.out.put(key, row._replace(variants=variants), FunctionRow)
        self.out.link((self._link_key(link, name), key) for link, name in names if name)

    def slots(self, slots: Iterable[str]) -> None:
        pointers = self.program.pointers
        for slot in slots:
            self.out.put(Row.SLOT.key(slot), SlotRow(pointers.count(slot), slot in pointers.registered), SlotRow)

    def order(self, earlier: Iterable[Pair] = ()) -> None:
        witnesses = self.program.order.witnesses
        self.out.put(Row.ORDER.key(), sorted({*witnesses, *earlier}), list[Pair])
        for pair, found in witnesses.items():
            self.link(Link.ORDERS, edge_name(pair), _functions_on(each.chain for each in found[:_MOST_WITNESSES]))
        for (name, _), takers in taken_in_interrupts(self.program).items():
            best = takers[:_MOST_WITNESSES]
            self.link(Link.USES, name, _functions_on(t.chain for t in best).union(t.handler.at.function for t in best))

    def cause(self, row: CauseRow, key: int | None = None) -> None:
        """The `#if` variants of a function can give one finding twice. As in a run, the first of the gravest stands."""
        rank, is_new = row.diagnostic.severity.rank, key is None
        key = cause_key(row) if key is None else key
        if key not in self._ranks or rank > self._ranks[key]:
            self.out.put(key, row, CauseRow)
            if is_new:
                self._ranks[key] = rank
        groups = (Link.TOUCHES, row.paths), (Link.RESTS_ON, row.functions), (Link.CLAIMS, row.claims)
        self.out.link((link.key(name), key) for link, names in groups for name in names)
        self.out.link((Link.ABOUT.key(field), key) for field in row.diagnostic.fields)


def _functions_on(chains: Iterable[Chain]) -> set[Function]:
    return {link.function for chain in chains for link in chain.links()}
