"""Follows hand-overs that summaries lose: through function pointers, long chains of calls and ambiguous names."""

import os
from collections.abc import Iterator

from lockcheck.ir.facts import Function, Hold, Imbalance, Site
from lockcheck.ir.graph import Span
from lockcheck.ir.terms import APPLY, FUNCTION, LOAD, PARAM, PHI, VALUE, root_of
from lockcheck.program.blame import Blame
from lockcheck.program.calls import CallGraph
from lockcheck.program.naming import NAMED_FOR_IT, SAYS, differ_by_a_word

_DEEPEST = 6
_MOST_CALLERS = 20
_MOST_FOLLOWED = 400

Origins = dict[Function, Function]
"""Functions whose call may end with a lock taken, or else released, each with the one that does it."""


class HandOvers:
    def __init__(self, graph: CallGraph, blame: Blame) -> None:
        self.graph = graph
        self.symbols = graph.symbols
        self.blame = blame
        self._origins: dict[str, dict[bool, Origins]] = {}

    def other_side(self, function: Function, imbalance: Imbalance) -> Function | None:
        """A function that does the opposite, and that more than chance ties to this one."""
        family, acquired = imbalance.hold.lock.family, imbalance.acquired
        is_returned = not acquired and root_of(imbalance.hold.lock.address)[0] in (VALUE, APPLY, PHI)
        for site in function.sites:
            callee = None if site.indirect else self.symbols.resolve(site.callee, function)
            if (site.span > imbalance.hold.span) == acquired and (not callee or (is_returned and callee.returns_value)):
                targets = self.graph.pointers.of(site.callee) if site.indirect else ()
                found = next((target for target in targets if target.leaves(family, not acquired)), None)
                if found := found or self.unseen(function, site, family, not acquired):
                    return found
        if not (imbalance.everywhere or (acquired and (not imbalance.on_error or len(function.summary.outcomes) == 1))):
            return None
        others = (other for other in self.blame.uneven_in(family, not acquired) if other.symbol != function.symbol)
        return (
            self._above(function, family, not acquired)
            or next((other for other in others if self._are_a_pair(function, other, family, not acquired)), None)
            or self._under_another_name(function, imbalance)
        )

    def unseen(self, function: Function, site: Site, family: str, acquired: bool) -> Function | None:
        """The function by which a call may take, or else release, such a lock without its caller's flow knowing."""
        origins = self._origins_of(family)[acquired]
        for target in self._targets(function, site) if origins else ():
            if target in origins and target.symbol != function.symbol:
                if target is not self.symbols.resolve(site.callee, function) or not self._tells(
                    target, family, acquired
                ):
                    return origins[target]
        return None

    def may_be_gone(self, function: Function, hold: Hold, at: Span) -> bool:
        """Whether a lock that seems held at some point may have been released on the way."""
        family = hold.lock.family
        if any(i.hedged and i.hold.lock.family == family for i in function.imbalances):
            return True
        if not self.blame.uneven_in(family, False):
            return False
        # In a loop, the calls further down come between two turns.
        sites = (s for s in function.sites if (s.span < at or at <= hold.span) and hold in s.holding.may)
        return any(self.unseen(function, site, family, False) for site in sites if site.span != at)

    def _tells(self, callee: Function, family: str, acquired: bool) -> bool:
        locks = (lock for o in callee.summary.outcomes for lock in (o.acquired if acquired else o.released))
        is_firm = any(lock.family == family and not lock.loose for lock in locks)
        return is_firm and (callee.symbol, family, acquired) in self.blame.contracts

    def _above(self, function: Function, family: str, opposite: bool) -> Function | None:
        """The other side as a caller whose flow did not see this function, or as something that a caller calls."""
        folder = os.path.dirname(function.path)
        callers = [caller for caller in dict.fromkeys(self._callers(function)) if caller.path.startswith(folder)]
        direct = self.symbols.direct_callers(function.symbol)
        for caller in callers:
            if caller not in direct and caller.leaves(family, opposite):
                return caller
        found = [self._beside(caller, function, family, opposite) for caller in callers[:_MOST_CALLERS]]
        return next(filter(None, found)) if 2 * sum(map(bool, found)) > max(len(found), 2 * (not opposite)) else None

    def _beside(self, caller: Function, callee: Function, family: str, opposite: bool) -> Function | None:
        calls = [site.span for site in caller.sites if callee in self._targets(caller, site)]
        for site in caller.sites if calls else ():
            if site.span < max(calls) if opposite else site.span > min(calls):
                if found := self.unseen(caller, site, family, opposite):
                    return found
        return None

    def _are_a_pair(self, function: Function, other: Function, family: str, opposite: bool) -> bool:
        if other.path == function.path:
            if NAMED_FOR_IT[not opposite].search(function.name) and NAMED_FOR_IT[opposite].search(other.name):
                return True
            if (other.symbol, family, opposite) not in self.blame.contracts and _seems_meant(other, family, opposite):
                return self.blame.starts_in(other, family, opposite)
        if os.path.dirname(other.path) != os.path.dirname(function.path):
            return False
        mine, theirs = (self.graph.pointers.slots_of.get(side, ()) for side in (function, other))
        return any(_are_opposite_operations(one, two, opposite) for one in mine for two in theirs)

    def _under_another_name(self, function: Function, imbalance: Imbalance) -> Function | None:
        """A neighbour that does the opposite, where one is given a pointer to the lock and the other has it stored."""
        lock = imbalance.hold.lock
        for other in self.blame.uneven if lock.address[0] in (PARAM, LOAD) else ():
            for theirs in other.imbalances if other.path == function.path else ():
                if theirs.acquired != imbalance.acquired and theirs.hold.lock.kind == lock.kind:
                    if {theirs.hold.lock.address[0], lock.address[0]} == {PARAM, LOAD}:
                        return other
        return None

    def _origins_of(self, family: str) -> dict[bool, Origins]:
        if family not in self._origins:
            found = {acquired: {f: f for f in self._deliberate(family, acquired)} for acquired in (True, False)}
            levels = {acquired: dict(origins) for acquired, origins in found.items()}
            for _ in range(_DEEPEST):
                levels = {acquired: self._step(level, found[acquired], family) for acquired, level in levels.items()}
                for acquired, level in levels.items():
                    found[acquired].update(level)
                # A function that leads to both halves is taken to be in balance.
                levels = {a: {f: o for f, o in level.items() if f not in found[not a]} for a, level in levels.items()}
            both = {f for f in found[True].keys() & found[False].keys() if _is_neutral(f, family)}
            self._origins[family] = {a: {f: o for f, o in fs.items() if f not in both} for a, fs in found.items()}
        return self._origins[family]

    def _deliberate(self, family: str, acquired: bool) -> Iterator[Function]:
        """Two faults can cancel out by chance, so only contracts count, and what the one or the other of two does."""
        for function in self.blame.uneven_in(family, acquired):
            is_contract = (function.symbol, family, acquired) in self.blame.contracts
            if (is_contract or len(self.symbols.definitions(function.name)) > 1) and not self.blame.is_licensed(
                function
            ):
                yield function

    def _step(self, level: Origins, known: Origins, family: str) -> Origins:
        found: Origins = {}
        for callee, origin in level.items() if len(known) < _MOST_FOLLOWED else ():
            for caller in self._callers(callee):
                if caller not in known and _is_neutral(caller, family):
                    found.setdefault(caller, origin)
        return found

    def _callers(self, function: Function) -> Iterator[Function]:
        function = self.symbols.by_symbol[function.symbol]
        yield from (edge.caller for edge in self.graph.callers.get(function, ()) if not edge.site.indirect)
        for slot in self.graph.pointers.slots_of.get(function, ()):
            yield from self.graph.through(slot) if "#" not in slot and slot[0] != "?" else ()
        if not function.static:
            callers = self.symbols.callers_by_name(function.name)
            yield from (caller for caller in callers if self.symbols.resolve(function.name, caller) is None)

    def _targets(self, function: Function, site: Site) -> Iterator[Function]:
        if site.indirect:
            yield from self.graph.pointers.of(site.callee)
        elif callee := self.symbols.resolve(site.callee, function):
            yield callee
        else:
            yield from self.symbols.definitions(site.callee)
        if any(argument[0] == FUNCTION for argument in site.arguments):
            yield from (edge.callee for edge in self.graph.edges(function, site))


def _is_neutral(function: Function, family: str) -> bool:
    """It does nothing to such a lock that was seen."""
    return not (
        any(imbalance.hold.lock.family == family for imbalance in function.imbalances)
        or any(undoing.family == family for undoing in function.undoes)
        or any(taking.hold.lock.family == family for taking in function.acquisitions)
    )


def _seems_meant(function: Function, family: str, acquired: bool) -> bool:
    """It keeps the lock when it succeeds, or releases one that it does not take on any path."""
    alike = (i for i in function.imbalances if i.acquired == acquired and i.hold.lock.family == family)
    return any(not imbalance.on_error if acquired else imbalance.everywhere for imbalance in alike)


def _are_opposite_operations(mine: str, theirs: str, opposite: bool) -> bool:
    (struct, _, one), (other_struct, _, two) = (slot.partition("@")[0].rpartition(".") for slot in (mine, theirs))
    alike = differ_by_a_word(one, two) or "_" not in one + two
    return struct == other_struct and alike and bool(SAYS[not opposite].search(one) and SAYS[opposite].search(two))
