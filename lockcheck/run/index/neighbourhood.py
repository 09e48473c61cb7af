"""The part of an indexed tree that a run has loaded, as it was and as the edits have left it."""

from collections import Counter
from collections.abc import Iterable, Set
from copy import copy
from functools import cache

from lockcheck.ir.facts import Function, Unit
from lockcheck.link.call_graph import MOST_TARGETS
from lockcheck.link.contracts import Contracts
from lockcheck.link.elsewhere import Elsewhere
from lockcheck.link.program import Program
from lockcheck.link.symbols import Symbols
from lockcheck.packs.schema import Knowledge
from lockcheck.run.index.mentions import named_functions
from lockcheck.run.index.opening import Index
from lockcheck.run.index.rows import FunctionRow, Link, Row, SlotRow

MOST_USERS = 300
"""A budget: a name with more users is common to the whole tree, and they are not loaded for it."""


class Neighbourhood:
    """Functions go by their symbol."""

    def __init__(self, index: Index, knowledge: Knowledge) -> None:
        self.index, self.knowledge = index, knowledge
        self.rows: dict[str, FunctionRow] = {}
        self.fresh: dict[str, tuple[Function, ...]] = {}
        """What stands in place of the index's variants. None are left of a function that is gone."""
        self.rewritten: set[str] = set()
        """Those of them whose text or facts differ."""
        self.units: dict[str, Unit] = {}
        """Of the files that were read anew."""
        self.reopened: set[str] = set()
        """The functions whose contracts an edit may have changed."""
        self.speakers: set[str] = set()
        """The callers, near and far, by which those were decided."""
        self.muted: dict[str, frozenset[str]] = {}
        """Of the reopened functions."""
        self.contracts: Contracts | None = None
        """As they were before the faults among those were mended."""
        self.unplugged: set[str] = set()
        """The functions that an edit may have taken out of a slot."""
        self.shown: set[str] = set()
        """The files that a program holds even if none of their functions is loaded."""
        self._symbols: dict[int, str] = {}
        self._unit = cache(index.unit)
        self._slot = cache(lambda slot: index.row(Row.SLOT, slot, SlotRow) or SlotRow(0, False))
        self._linked: dict[tuple[Link, str], list[str]] = {}
        self._on_demand: Set[str] = frozenset()
        """The fresh functions that a program holds only once they are loaded."""

    def apart(self, symbols: Iterable[str]) -> "Neighbourhood":
        """Another part of the same edited tree, which starts with these functions."""
        part = copy(self)
        part.rows, part._symbols, part._linked, part.shown = {}, {}, {}, set()
        part._on_demand = self._on_demand | (self.fresh.keys() & self.rows.keys())
        part.load_symbols(sorted(symbols))
        return part

    def load(self, keys: Iterable[int]) -> list[str]:
        """Each comes with its namesakes, among which a call has to choose."""
        found = []
        for key in keys:
            if key not in self._symbols:
                row = self.index.function(key)
                self._symbols[key] = symbol = row.variants[0].symbol if row else ""
                if row:
                    self.rows[symbol] = row
                    if not row.variants[0].static:
                        self.linked(Link.DEFINES, row.variants[0].name)
            found.append(self._symbols[key])
        return list(filter(None, found))

    def load_symbols(self, symbols: Iterable[str]) -> list[str]:
        return self.load(map(Row.FUNCTION.key, symbols))

    def linked(self, link: Link, name: str) -> list[str]:
        """Loads the functions that a name leads to, or none if it has too many."""
        if (link, name) not in self._linked:
            self._linked[link, name] = []
            if len(keys := self.index.members(link, name, MOST_USERS + 1)) <= MOST_USERS:
                self._linked[link, name] = self.load(keys)
            if link is Link.USES:
                self.shown.update(self.index.paths(Link.DECLARES, name))
        return self._linked[link, name]

    def is_crowded(self, link: Link, name: str) -> bool:
        return len(self.index.members(link, name, MOST_USERS + 1)) > MOST_USERS

    def named(self, name: str) -> list[str]:
        """Loads what a call of this name may mean."""
        if "@" not in name:
            return self.linked(Link.DEFINES, name)
        return [name] if name in self.rows else self.load_symbols([name])

    def targets(self, slot: str) -> list[str]:
        return self.linked(Link.TARGETS, slot) if self.is_followed(slot) else []

    def is_followed(self, slot: str) -> bool:
        return bool(0 < self._slot(slot).targets <= MOST_TARGETS)

    def is_shared(self, slot: str) -> bool:
        return bool(self._slot(slot).targets > 1)

    def before(self, symbol: str) -> tuple[Function, ...]:
        return self.rows[symbol].variants if symbol in self.rows else ()

    def after(self, symbol: str) -> tuple[Function, ...]:
        return self.fresh.get(symbol, self.before(symbol))

    def versions(self, symbol: str) -> tuple[Function, ...]:
        return self.before(symbol) + self.fresh.get(symbol, ())

    def names_of(self, symbol: str) -> set[str]:
        """Those by which other functions call it."""
        return {symbol, *(function.name for function in self.versions(symbol) if not function.static)}

    def callees(self, symbol: str) -> list[str]:
        """Loads the functions that it calls or refers to by name."""
        names = {name for function in self.after(symbol) for name in named_functions(function, self.knowledge)}
        return [callee for name in sorted(names) for callee in self.named(name)]

    def direct_callers(self, symbol: str) -> list[str]:
        return [caller for name in sorted(self.names_of(symbol)) for caller in self.linked(Link.CALLS, name)]

    def symbols(self, is_edited: bool) -> Symbols:
        by_path: dict[str, list[Function]] = {path: [] for path in (*self.units, *self.shown)}
        for symbol in self.rows.keys() | (self.fresh.keys() - self._on_demand) if is_edited else self.rows:
            for function in self.after(symbol) if is_edited else self.before(symbol):
                by_path.setdefault(function.path, []).append(function)
        fresh = self.units if is_edited else {}
        symbols = Symbols(self.knowledge, self.index.places.base)
        symbols.add(
            (fresh.get(path) or self._unit(path))._replace(functions=tuple(sorted(found, key=lambda f: f.span)))
            for path, found in by_path.items()
        )
        symbols.elsewhere = self._elsewhere(symbols, is_edited)
        return symbols

    def program(self, is_edited: bool) -> Program:
        symbols = self.symbols(is_edited)
        contracts = Contracts(symbols, self.contracts if is_edited else None)
        contracts.muted = self.settled_faults() | self.muted if is_edited else self.faults()
        return Program(symbols, contracts)

    def faults(self) -> dict[str, frozenset[str]]:
        return {symbol: row.muted for symbol, row in self.rows.items() if row.muted}

    def settled_faults(self) -> dict[str, frozenset[str]]:
        return {symbol: families for symbol, families in self.faults().items() if symbol not in self.reopened}

    def _elsewhere(self, symbols: Symbols, is_edited: bool) -> Elsewhere:
        known, loaded = Elsewhere(), Counter[str]()
        for symbol, row in self.rows.items():
            loaded.update(row.slots)
            if row.entry and (row.callers is None or not all(key in self._symbols for key in row.callers)):
                known.entries[symbol] = row.entry
            if row.slots and not (is_edited and symbol in self.unplugged):
                known.slots[symbol] = row.slots
            if row.variants[0].imbalances and not (is_edited and symbol in self.reopened):
                known.contracts[symbol] = {(family, acquired): why for family, acquired, why in row.contracts}
        flows = [flow for function in symbols.functions for flow in function.flows]
        flows += (flow for unit in symbols.units.values() for flow in unit.flows)
        called = (site.callee for function in symbols.functions for site in function.sites if site.indirect)
        for slot in {*loaded, *called, *(flow.slot for flow in flows)}:
            known.targets[slot] = max(self._slot(slot).targets - loaded[slot], 0)
            if self._slot(slot).is_registered:
                known.registered.add(slot)
        return known
