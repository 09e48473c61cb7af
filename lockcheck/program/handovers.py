"""Follows hand-overs that summaries lose: through function pointers, long chains of calls and ambiguous names."""

import os
from collections.abc import Iterator

from lockcheck.ir.facts import Function, Hold, Imbalance, Site
from lockcheck.ir.graph import Span
from lockcheck.ir.terms import FUNCTION, LOAD, PARAM, PHI, VALUE, root_of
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
        self._known: dict[tuple[str, bool, bool], Origins] = {}

    def other_side(self, function: Function, imbalance: Imbalance) -> Function | None:
        """A function that does the opposite, and that more than chance ties to this one."""
        family, opposite = imbalance.hold.lock.family, not imbalance.acquired
        if found := self._below(function, imbalance):
            return found
        always_keeps = imbalance.acquired and len(function.summary.outcomes) == 1
        if not (always_keeps or imbalance.everywhere or (imbalance.acquired and not imbalance.on_error)):
            return None
        others = (other for other in self._uneven(family, opposite) if other.symbol != function.symbol)
        return (
            self._above(function, family, opposite)
            or next((other for other in others if self._are_a_pair(function, other, family, opposite)), None)
            or self._under_another_name(function, imbalance)
        )

    def may_be_gone(self, function: Function, hold: Hold, at: Span) -> bool:
        """Whether a lock that seems held at some point may have been released on the way."""
        family = hold.lock.family
        if any(i.hedged and i.hold.lock.family == family for i in function.imbalances):
            return True
        releasers = self.blame.uneven_in(family, False)
        if not releasers:
            return False
        # In a loop, the calls further down come between two turns.
        sites = [s for s in function.sites if (s.span < at or at <= hold.span) and hold in s.holding.may]
        between = [site for site in sites if site.span != at and site.callee not in self.symbols.knowledge.calls]
        if hold.through and between and any(releaser.sites for releaser in releasers):
            # Such a lock travels with its object, and any call may be the one that gives it up.
            if any(root_of(hold.lock.address) in map(root_of, site.arguments) for site in between):
                return any(self.graph.pointers.slots_of.get(releaser) for releaser in releasers if releaser.sites)
        names = {releaser.name for releaser in releasers}
        is_a_lock = family not in self.symbols.knowledge.kinds
        return any(
            (site.callee in names and not self.symbols.resolve(site.callee, function))
            or self._unseen(function, site, self._origins(family, False, is_a_lock), family, False)
            for site in between
        )

    def _unseen(self, function: Function, site: Site, origins: Origins, family: str, acquired: bool) -> Function | None:
        """The function by which a call may take, or else release, such a lock without its caller's flow knowing."""
        for target in self._targets(function, site) if origins else ():
            if target in origins and target.symbol != function.symbol:
                is_direct = target is self.symbols.resolve(site.callee, function)
                if not (is_direct and self._tells(target, family, acquired)):
                    return origins[target]
        return None

    def _tells(self, callee: Function, family: str, acquired: bool) -> bool:
        locks = (lock for o in callee.summary.outcomes for lock in (o.acquired if acquired else o.released))
        is_firm = any(lock.family == family and not lock.loose for lock in locks)
        return is_firm and (callee.symbol, family, acquired) in self.blame.contracts

    def _below(self, function: Function, imbalance: Imbalance) -> Function | None:
        """The other side behind a call that was not followed, or behind one that returned the lock's object."""
        family, opposite = imbalance.hold.lock.family, not imbalance.acquired
        is_returned = opposite and root_of(imbalance.hold.lock.address)[0] in (VALUE, PHI)
        for site in (site for site in function.sites if (site.span < imbalance.hold.span) == opposite):
            callee = None if site.indirect else self.symbols.resolve(site.callee, function)
            for target in self.graph.pointers.of(site.callee) if site.indirect else ():
                if target.leaves(family, opposite):
                    return target
            if callee is None or (is_returned and callee.returns_value):
                if found := self._unseen(function, site, self._origins(family, opposite), family, opposite):
                    return found
        return None

    def _above(self, function: Function, family: str, opposite: bool) -> Function | None:
        """The other side as a caller whose flow did not see this function, or as something that a caller calls."""
        folder = os.path.dirname(function.path)
        callers = [caller for caller in dict.fromkeys(self._callers(function)) if caller.path.startswith(folder)]
        direct = self.symbols.direct_callers(function.symbol)
        for caller in callers:
            if caller not in direct and caller.leaves(family, opposite):
                return caller
        found = [self._beside(caller, function, family, opposite) for caller in callers[:_MOST_CALLERS]]
        votes = [other for other in found if other is not None]
        # One caller's word will do for a lock that was taken out of sight.
        is_enough = len(votes) > 1 or (opposite and not any(caller.leaves(family, opposite) for caller in callers))
        return votes[0] if is_enough and 2 * len(votes) > len(found) else None

    def _beside(self, caller: Function, callee: Function, family: str, opposite: bool) -> Function | None:
        for theirs in caller.imbalances:
            if (theirs.hold.lock.family, theirs.acquired) == (family, opposite):
                if (by := self.symbols.resolve(theirs.hold.through, caller)) and self._tells(by, family, opposite):
                    return by
        calls = [site.span for site in caller.sites if callee in self._targets(caller, site)]
        for site in caller.sites if calls else ():
            if site.span < max(calls) if opposite else site.span > min(calls):
                if found := self._unseen(caller, site, self._origins(family, opposite), family, opposite):
                    return found
        return None

    def _are_a_pair(self, function: Function, other: Function, family: str, opposite: bool) -> bool:
        if other.path == function.path:
            if NAMED_FOR_IT[not opposite].search(function.name) and NAMED_FOR_IT[opposite].search(other.name):
                return True
            if not self.blame.is_undone(other, opposite) and _seems_meant(other, family, opposite):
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

    def _origins(self, family: str, acquired: bool, lenient: bool = False) -> Origins:
        """Two faults can cancel out by chance, so unless `lenient`, only what is done on purpose counts."""
        key = (family, acquired, lenient)
        if key not in self._known:
            found = self._reaching(family, acquired, lenient)
            if not lenient:
                # A function that leads to both halves is taken to be in balance.
                opposite = self._reaching(family, not acquired, lenient)
                found = {f: o for f, o in found.items() if f not in opposite or family in f.unsettled}
            self._known[key] = found
        return self._known[key]

    def _reaching(self, family: str, acquired: bool, lenient: bool) -> Origins:
        level = {f: f for f in self._uneven(family, acquired) if lenient or self._is_deliberate(f, family, acquired)}
        found = dict(level)
        for _ in range(_DEEPEST):
            callees, level = level, {}
            for callee, origin in callees.items() if len(found) < _MOST_FOLLOWED else ():
                for caller in self._callers(callee):
                    if caller not in found and _passes_it_on(caller, family):
                        found[caller] = level[caller] = origin
        return found

    def _uneven(self, family: str, acquired: bool) -> Iterator[Function]:
        return (f for f in self.blame.uneven_in(family, acquired) if not self.blame.is_licensed(f))

    def _is_deliberate(self, function: Function, family: str, acquired: bool) -> bool:
        """Where a name has several definitions, no caller could show that."""
        is_ambiguous = len(self.symbols.definitions(function.name)) > 1
        return is_ambiguous or (function.symbol, family, acquired) in self.blame.contracts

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


def _passes_it_on(function: Function, family: str) -> bool:
    """It was seen to do nothing to such a lock, or something too vague for its summary."""
    if any(imbalance.hold.lock.family == family for imbalance in function.imbalances):
        return False
    return family in function.unsettled or not (
        any(undoing.family == family for undoing in function.undoes)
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
