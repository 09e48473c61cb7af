"""Which calls may take or release a lock for their caller, though no summary says so.

Summaries do not pass through function pointers, long chains of calls, or names with several definitions.
"""

from collections.abc import Iterator

from lockcheck.ir.facts import Function, Site
from lockcheck.ir.terms import FUNCTION
from lockcheck.link.blame import Blame
from lockcheck.link.call_graph import CallGraph

_DEEPEST = 6
_MOST_FOLLOWED = 400

_Origins = dict[Function, Function]
"""Functions whose call may end with a lock taken, or else released, each with the one that does it."""


class UnseenEffects:
    def __init__(self, graph: CallGraph, blame: Blame) -> None:
        self.graph = graph
        self.symbols = graph.symbols
        self.blame = blame
        self._known: dict[tuple[str, bool, bool], _Origins] = {}

    def at(self, caller: Function, site: Site, family: str, acquired: bool, lenient: bool = False) -> Function | None:
        """The function that does it. Two faults can cancel out by chance, so it must be a contract unless `lenient`."""
        origins = self._origins(family, acquired, lenient)
        for target in self.targets(caller, site) if origins else ():
            if target in origins and target.symbol != caller.symbol:
                is_direct = target is self.symbols.resolve(site.callee, caller)
                if not (is_direct and self.is_in_summary(target, family, acquired)):
                    return origins[target]
        return None

    def is_in_summary(self, callee: Function, family: str, acquired: bool) -> bool:
        """Whether its direct callers were told firmly."""
        locks = (lock for o in callee.summary.outcomes for lock in (o.acquired if acquired else o.released))
        is_firm = any(lock.family == family and not lock.loose for lock in locks)
        return is_firm and (callee.symbol, family, acquired) in self.blame.contracts

    def uneven(self, family: str, acquired: bool) -> Iterator[Function]:
        return (f for f in self.blame.uneven_in(family, acquired) if not self.blame.is_licensed(f))

    def callers(self, function: Function) -> Iterator[Function]:
        """Also through crowded slots, and by a name that may mean another definition."""
        function = self.symbols.by_symbol[function.symbol]
        yield from (edge.caller for edge in self.graph.callers.get(function, ()) if not edge.site.indirect)
        for slot in self.graph.pointers.slots_of.get(function, ()):
            yield from self.graph.through(slot) if "#" not in slot and slot[0] != "?" else ()
        if not function.static:
            callers = self.symbols.callers_by_name(function.name)
            yield from (caller for caller in callers if self.symbols.resolve(function.name, caller) is None)

    def targets(self, caller: Function, site: Site) -> Iterator[Function]:
        if site.indirect:
            yield from self.graph.pointers.of(site.callee)
        elif callee := self.symbols.resolve(site.callee, caller):
            yield callee
        else:
            yield from self.symbols.definitions(site.callee)
        if any(argument[0] == FUNCTION for argument in site.arguments):
            yield from (edge.callee for edge in self.graph.edges(caller, site))

    def _origins(self, family: str, acquired: bool, lenient: bool) -> _Origins:
        key = (family, acquired, lenient)
        if key not in self._known:
            found = self._reaching(family, acquired, lenient)
            if not lenient:
                # A function that leads to both halves is taken to be in balance.
                opposite = self._reaching(family, not acquired, lenient)
                found = {f: origin for f, origin in found.items() if f not in opposite or family in f.unsettled}
            self._known[key] = found
        return self._known[key]

    def _reaching(self, family: str, acquired: bool, lenient: bool) -> _Origins:
        level = {f: f for f in self.uneven(family, acquired) if lenient or self._is_deliberate(f, family, acquired)}
        found = dict(level)
        for _ in range(_DEEPEST):
            callees, level = level, {}
            for callee, origin in callees.items() if len(found) < _MOST_FOLLOWED else ():
                for caller in self.callers(callee):
                    if caller not in found and _passes_it_on(caller, family):
                        found[caller] = level[caller] = origin
        return found

    def _is_deliberate(self, function: Function, family: str, acquired: bool) -> bool:
        """Where a name has several definitions, no caller could show that."""
        is_ambiguous = len(self.symbols.definitions(function.name)) > 1
        return is_ambiguous or (function.symbol, family, acquired) in self.blame.contracts


def _passes_it_on(function: Function, family: str) -> bool:
    """It was seen to do nothing to such a lock, or something too vague for its summary."""
    if any(imbalance.hold.lock.family == family for imbalance in function.imbalances):
        return False
    return family in function.unsettled or not (
        any(undoing.family == family for undoing in function.undoes)
        or any(taking.hold.lock.family == family for taking in function.acquisitions)
    )
