"""All functions that were read, and which one a call means."""

import os
from collections.abc import Collection, Iterable, Iterator

from lockcheck.ir.facts import Function, Site, Unit
from lockcheck.ir.results import Unread
from lockcheck.link.elsewhere import Elsewhere
from lockcheck.packs.schema import Knowledge


def _order(function: Function) -> tuple[str, int, int]:
    return function.path, function.span, function.variant


def _callees(function: Function) -> set[str]:
    return {site.callee for site in function.sites if not site.indirect}


def _nearest(candidates: list[Function], path: str) -> Function | None:
    """Without a build, the files that lie nearest are those most surely linked together. A stub takes no lock."""
    ranks = [(-len(os.path.commonpath((f.path, path))), not (f.acquisitions or f.imbalances)) for f in candidates]
    best = min(ranks, default=None)
    nearest = [function for function, rank in zip(candidates, ranks, strict=True) if rank == best]
    return min(nearest, key=_order) if len(nearest) == 1 or _are_ports(nearest) else None


def _are_ports(functions: list[Function]) -> bool:
    """Whether they have one effect on their caller, each by its own system's calls. Any of them then stands for all."""
    effects = {
        (f.summary.never_returns, frozenset((bool(o.acquired), bool(o.released)) for o in f.summary.outcomes))
        for f in functions
    }
    return len(effects) == 1 and (functions[0].summary.never_returns or all(f.imbalances for f in functions))


class Symbols:
    def __init__(self, knowledge: Knowledge, base: str) -> None:
        self.knowledge = knowledge
        self.base = base
        """The folder from which the marks of private names are made."""
        self.units: dict[str, Unit] = {}
        self.functions: list[Function] = []
        """In the order of files and lines, whatever the order in which they were analysed."""
        self.by_symbol: dict[str, Function] = {}
        self.unread: set[Unread] = set()
        """What the analysis passed by, with real paths. Entries of named files are reported."""
        self.elsewhere = Elsewhere()
        self.entry_files: set[str] = set()
        """Those that define an entry point."""
        self._strangers: set[str] = set()
        self._others: dict[str, list[Function]] = {}
        self._public: dict[str, list[Function]] = {}
        self._callers: dict[str, tuple[Function, ...]] = {}
        self._primitive_callers: dict[str, tuple[Function, ...]] = {}
        self._nearest: dict[tuple[str, str, str | None], Function | None] = {}

    def add(self, units: Iterable[Unit]) -> None:
        self._nearest.clear()
        new: list[Function] = []
        inlines: dict[str, Function] = {}
        for unit in units:
            for function in unit.inlines:
                if function.symbol not in self.by_symbol:
                    inlines.setdefault(function.symbol, function)
            self.unread.update(unit.unread)
            self.units[unit.path] = unit._replace(inlines=())
            new += [
                function for function in unit.functions if function.variant or function.symbol not in self.by_symbol
            ]
        self.units = dict(sorted(self.units.items()))
        new += [function for function in inlines.values() if function.path not in self.units]
        new.sort(key=_order)
        callers: dict[str, list[Function]] = {}
        for function in new:
            if self.by_symbol.setdefault(function.symbol, function) is not function:
                self._others.setdefault(function.symbol, []).append(function)
            elif not function.static:
                self._public.setdefault(function.name, []).append(function)
                if function.name in self.knowledge.names.entry_points:
                    self.entry_files.add(function.path)
            if function.is_stranger:
                self._strangers.add(function.path)
            for name in _callees(function):
                callers.setdefault(name, []).append(function)
        while callers:
            self._note_calls(*callers.popitem())
        self.functions = sorted(self.functions + new, key=_order) if self.functions else new

    def _note_calls(self, name: str, functions: Iterable[Function]) -> None:
        callers = self._primitive_callers if name in self.knowledge.calls else self._callers
        callers[name] = (*callers.get(name, ()), *functions)

    def called_names(self, function: Function) -> set[str]:
        return _callees(function).difference(self.knowledge.calls)

    def primitive_calls(self, names: Collection[str]) -> Iterator[tuple[Function, Site]]:
        """The calls of these primitives, in the order of files and lines."""
        callers = {function for name in names for function in self._primitive_callers.get(name, ())}
        return ((f, site) for f in sorted(callers, key=_order) for site in f.sites if site.callee in names)

    def variants(self, symbol: str) -> list[Function]:
        return [self.by_symbol[symbol], *self._others.get(symbol, ())]

    def variant(self, like: Function) -> Function | None:
        """The function that a second analysis, `like`, is about."""
        known = self.variants(like.symbol) if like.symbol in self.by_symbol else []
        return next((f for f in known if f.span == like.span and f.variant == like.variant), None)

    def update(self, function: Function, revised: Function) -> None:
        for name in _callees(revised) - _callees(function):
            self._note_calls(name, [function])
        for name in Function.__struct_fields__:
            setattr(function, name, getattr(revised, name))

    def resolve(self, name: str, caller: Function) -> Function | None:
        return self.by_symbol.get(name) or self.resolve_from(name, caller.path, caller.realm)

    def resolve_from(self, name: str, path: str, realm: str | None) -> Function | None:
        """Of several definitions the nearest one counts. With no nearest, all must act alike, or none is followed."""
        candidates = self._public.get(name)
        if candidates is None:
            return self.by_symbol.get(name)
        if len(candidates) == 1 and realm in (None, candidates[0].realm):
            return candidates[0]
        # All files of a folder get the same answer, unless the name is their own or they are built apart.
        is_apart = path in self.entry_files or path in self._strangers or any(f.path == path for f in candidates)
        key = (name, path if is_apart else path.rpartition("/")[0] + "/", realm)
        if key not in self._nearest:
            candidates = [f for f in candidates if realm in (None, f.realm)]
            candidates = [f for f in candidates if f.is_stranger == (path in self._strangers)] or candidates
            if path in self.entry_files:
                candidates = [f for f in candidates if f.path == path or f.path not in self.entry_files] or candidates
            self._nearest[key] = _nearest(candidates, path)
        return self._nearest[key]

    def definitions(self, name: str) -> list[Function]:
        return self._public.get(name, [])

    def callers_by_name(self, name: str) -> tuple[Function, ...]:
        return self._callers.get(name, ())

    def direct_callers(self, symbol: str) -> list[Function]:
        function = self.by_symbol[symbol]
        outside = () if function.static else self.callers_by_name(function.name)
        return [*self.callers_by_name(symbol), *(f for f in outside if self.resolve(function.name, f) is function)]

    def is_exported(self, function: Function) -> bool:
        return function.path in self.units and function.name in self.units[function.path].exports
