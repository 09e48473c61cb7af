"""Looks for the other side of a hand-over that the flow pass saw only one side of."""

import os

from lockcheck.ir.facts import Function, Hold, Imbalance, Site
from lockcheck.ir.graph import Span
from lockcheck.ir.terms import LOAD, PARAM, PHI, VALUE, root_of
from lockcheck.link.blame import Blame
from lockcheck.link.call_graph import CallGraph
from lockcheck.link.naming import NAMED_FOR_IT, SAYS, differ_by_a_word
from lockcheck.link.unseen import UnseenEffects

_MOST_CALLERS = 20


class HandOvers:
    def __init__(self, graph: CallGraph, blame: Blame) -> None:
        self.graph = graph
        self.symbols = graph.symbols
        self.blame = blame
        self.unseen = UnseenEffects(graph, blame)

    def other_side(self, function: Function, imbalance: Imbalance) -> Function | None:
        """A function that does the opposite, and that more than chance ties to this one."""
        family, opposite = imbalance.hold.lock.family, not imbalance.acquired
        if found := self._below(function, imbalance):
            return found
        always_keeps = imbalance.acquired and len(function.summary.outcomes) == 1
        if not (always_keeps or imbalance.everywhere or (imbalance.acquired and not imbalance.on_error)):
            return None
        others = (other for other in self.unseen.uneven(family, opposite) if other.symbol != function.symbol)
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
        earlier = (site for site in function.sites if site.span < at or at <= hold.span)
        sites = [site for site in earlier if any(other.span == hold.span for other in site.holding.may)]
        between = [site for site in sites if site.span != at and site.callee not in self.symbols.knowledge.calls]
        if hold.through and self._travels(hold, between, releasers):
            return True
        names = {releaser.name for releaser in releasers}
        return any(
            (site.callee in names and not self.symbols.resolve(site.callee, function))
            or self.unseen.at(function, site, family, False, lenient=family not in self.symbols.knowledge.kinds)
            for site in between
        )

    def _travels(self, hold: Hold, calls: list[Site], releasers: list[Function]) -> bool:
        """Whether operations behind pointers release such a lock, and a call is given its object."""
        is_passed = any(root_of(hold.lock.address) in map(root_of, site.arguments) for site in calls)
        return is_passed and any(releaser.sites and releaser in self.graph.pointers.slots_of for releaser in releasers)

    def _below(self, function: Function, imbalance: Imbalance) -> Function | None:
        """The other side behind a call that was not followed, or behind one that returned the lock's object."""
        family, opposite = imbalance.hold.lock.family, not imbalance.acquired
        is_returned = opposite and root_of(imbalance.hold.lock.address)[0] in (VALUE, PHI)
        for site in (site for site in function.sites if (site.span < imbalance.hold.span) == opposite):
            callee = None if site.indirect else self.symbols.resolve(site.callee, function)
            for target in self.graph.pointers.of(site.callee) if site.indirect else ():
                if target.leaves(family, opposite):
                    return target
            if callee is not None and site.callee == imbalance.after_failure_of and not opposite:
                # Its result may say that it has let go.
                if found := self.unseen.at(function, site, family, opposite, lenient=True):
                    return found
            if callee is None or (is_returned and callee.returns_value):
                if found := self.unseen.at(function, site, family, opposite):
                    return found
        return None

    def _above(self, function: Function, family: str, opposite: bool) -> Function | None:
        """The other side as a caller whose flow did not see this function, or as something that a caller calls."""
        folder = os.path.dirname(function.path)
        callers = [caller for caller in dict.fromkeys(self.unseen.callers(function)) if caller.path.startswith(folder)]
        direct = self.symbols.direct_callers(function.symbol)
        for caller in callers:
            if caller not in direct and caller.leaves(family, opposite):
                return caller
        found = [self._beside(caller, function, family, opposite) for caller in callers[:_MOST_CALLERS]]
        votes = [other for other in found if other is not None]
        # One caller's word will do for a lock that was taken out of sight.
        is_enough = len(votes) > 1 or (opposite and all(_passes_a_result(caller, function) for caller in callers))
        return votes[0] if is_enough and 2 * len(votes) > len(found) else None

    def _beside(self, caller: Function, callee: Function, family: str, opposite: bool) -> Function | None:
        for theirs in caller.imbalances:
            if (theirs.hold.lock.family, theirs.acquired) == (family, opposite):
                if (by := self.symbols.resolve(theirs.hold.through, caller)) and self.unseen.is_in_summary(
                    by, family, opposite
                ):
                    return by
        calls = [site.span for site in caller.sites if callee in self.unseen.targets(caller, site)]
        for site in caller.sites if calls else ():
            if site.span < max(calls) if opposite else site.span > min(calls):
                if found := self.unseen.at(caller, site, family, opposite):
                    return found
        return None

    def _are_a_pair(self, function: Function, other: Function, family: str, opposite: bool) -> bool:
        if other.path == function.path:
            if NAMED_FOR_IT[not opposite].search(function.name) and NAMED_FOR_IT[opposite].search(other.name):
                return True
            if not self.blame.is_undone(other, family, opposite) and _seems_meant(other, family, opposite):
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


def _passes_a_result(caller: Function, callee: Function) -> bool:
    """Whether it hands on something that it got from a call, or from a pointer that it was given."""
    sites = (site for site in caller.sites if site.indirect or site.callee in (callee.symbol, callee.name))
    return any(site.indirect or any(argument[0] in (VALUE, PHI) for argument in site.arguments) for site in sites)


def _seems_meant(function: Function, family: str, acquired: bool) -> bool:
    """It keeps the lock when it succeeds, or releases one that it does not take on any path."""
    alike = (i for i in function.imbalances if i.acquired == acquired and i.hold.lock.family == family)
    return any(not imbalance.on_error if acquired else imbalance.everywhere for imbalance in alike)


def _are_opposite_operations(mine: str, theirs: str, opposite: bool) -> bool:
    (struct, _, one), (other_struct, _, two) = (slot.partition("@")[0].rpartition(".") for slot in (mine, theirs))
    alike = differ_by_a_word(one, two) or "_" not in one + two
    return struct == other_struct and alike and bool(SAYS[not opposite].search(one) and SAYS[opposite].search(two))
