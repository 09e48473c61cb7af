"""Which functions each function pointer can hold."""

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function
from lockcheck.ir.graph import Flow, parameter_slot
from lockcheck.ir.terms import plain
from lockcheck.link.saved_callbacks import saved_callbacks
from lockcheck.link.symbols import Symbols

_MOST_PASSED_ON = 300


class Pointers:
    """A slot is a `struct.field`, a global, or a parameter."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.targets: dict[str, dict[Function, None]] = {}
        self.registered: set[str] = set()
        """The slots that are filled from a parameter: they hold callbacks, where the others are operations."""
        self.tables: dict[str, dict[str, list[Function]]] = {}
        """For each initialiser or function that fills slots, what it puts into each."""
        self.tables_of: dict[Function, list[str]] = {}
        """Both have lists, which may repeat an entry, since a set of one is more than twice as large."""
        self.stored_in: dict[tuple[str, str], dict[Function, None]] = {}
        """The targets that statements store, by the field or global that holds the slot's struct, and the slot."""
        self.copies: dict[str, dict[str, None]] = {}
        for path, unit in symbols.units.items():
            for flow in unit.flows:
                self._add(flow, path, None, flow.table)
        for function in symbols.functions:
            for flow in function.flows:
                self._add(flow, function.path, function.realm, function.symbol)
        self.registered |= symbols.elsewhere.registered
        for symbol, slots in symbols.elsewhere.slots.items():
            for slot in slots if symbol in symbols.by_symbol else ():
                self.targets.setdefault(slot, {})[symbols.by_symbol[symbol]] = None
        self.saved = saved_callbacks(symbols)
        """The slots that keep what another held before it was replaced, each with what they therefore do not hold."""
        self._spread()
        crowded = (slot for slot in self.copies if self.count(slot) > _MOST_PASSED_ON)
        self.incomplete = reachable(crowded, lambda slot: self.copies.get(slot, ()) if slot[0] != "?" else ())
        """The slots with too many targets to pass on, and those that are copied from them."""
        slots_of: dict[Function, list[str]] = {}
        for slot, functions in self.targets.items():
            for function in functions:
                slots_of.setdefault(function, []).append(slot)
        distinct: dict[tuple[str, ...], tuple[str, ...]] = {}
        self.slots_of = {f: distinct.setdefault(tuple(slots), tuple(slots)) for f, slots in slots_of.items()}

    def _add(self, flow: Flow, path: str, realm: str | None, table: str) -> None:
        slot = flow.slot
        name, mark, index = slot.partition("#")
        if mark and (callee := self.symbols.resolve_from(name, path, realm)):
            slot = parameter_slot(callee.symbol, int(index))
        if flow.from_slot:
            self.copies.setdefault(flow.source, {})[slot] = None
            if "#" in flow.source and not mark:
                self.registered.add(slot)
        elif target := self.symbols.resolve_from(flow.source, path, realm):
            self.targets.setdefault(slot, {})[target] = None
            if flow.owner:
                self.stored_in.setdefault((flow.owner, plain(slot)), {})[target] = None
            if not mark and (slot[0] != "?" or (slot == "?" and flow.table.strip("?"))):
                self.tables.setdefault(table, {}).setdefault(slot, []).append(target)
                self.tables_of.setdefault(target, []).append(table)

    def _spread(self) -> None:
        pending = [slot for slot in self.copies if slot in self.targets]
        while pending:
            source = pending.pop()
            functions = self.targets[source]
            for slot in self.copies.get(source, ()) if 0 < self.count(source) <= _MOST_PASSED_ON else ():
                known = self.targets.setdefault(slot, {})
                copied = {f: None for f in functions if f not in self.saved[slot]} if slot in self.saved else functions
                if not copied.keys() <= known.keys():
                    known.update(copied)
                    pending.append(slot)

    def of(self, slot: str) -> dict[Function, None]:
        """Nothing is concluded from a slot whose struct is not known."""
        return {} if slot[0] == "?" else self.targets.get(slot, {})

    def held_by(self, owner: str, slot: str) -> list[Function]:
        """What statements store in a slot of one field or global, and what its initialiser has there."""
        initial = (f for key, functions in self.tables.get(owner, {}).items() if plain(key) == slot for f in functions)
        return list(dict.fromkeys((*self.stored_in.get((owner, slot), ()), *initial)))

    def count(self, slot: str) -> int:
        """Of its targets, with those that the program leaves out."""
        return 0 if slot[0] == "?" else len(self.of(slot)) + self.symbols.elsewhere.targets.get(slot, 0)
