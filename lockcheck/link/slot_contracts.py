"""Contracts that show only through function pointers: from the calls through a slot, all its targets, and packs."""

from lockcheck.ir.facts import Function, Imbalance, Site
from lockcheck.ir.terms import FUNCTION, PARAM, plain
from lockcheck.link.call_graph import CallGraph
from lockcheck.link.contracts import Contracts


class SlotContracts:
    def __init__(self, graph: CallGraph, contracts: Contracts) -> None:
        self.graph, self.contracts, self.symbols = graph, contracts, graph.symbols
        calls, is_paired = self.symbols.knowledge.calls, self.symbols.knowledge.is_half_of_a_pair
        self._paired = {f for slot in filter(is_paired, graph.pointers.targets) for f in graph.pointers.of(slot)}
        receivers = {name: call.calls or 0 for name, call in calls.items() if call.hands_over or call.cleanup == "push"}
        self._given_a_lock = {
            self.symbols.resolve(argument[1], function)
            for function, site in self.symbols.primitive_calls(receivers)
            for argument in site.arguments[receivers[site.callee] :][:1]
            if argument[0] == FUNCTION
        }

    def evidence(self, function: Function, imbalance: Imbalance) -> str:
        function = self.symbols.by_symbol[function.symbol]
        family, acquired = imbalance.hold.lock.family, imbalance.acquired
        if function in self._given_a_lock and not acquired:
            return "the platform calls it with that lock"
        if function in self._paired:
            has_one = self.contracts.has_a_partner(function, imbalance, self._paired, self.graph.pointers.tables_of)
            if has_one or not self.contracts.has_fixed_class(imbalance):
                return f"the platform calls a partner that {'releases' if acquired else 'takes'} it"
        for caller, site in self._calls(function):
            if not acquired and self._is_held_at(site, imbalance):
                return f"`{caller.name}` calls it with that lock"
            if not acquired and site.indirect and (holder := self._holder_above(caller, imbalance)):
                return f"`{holder.name}` has `{caller.name}` call it with that lock"
            if acquired and self._is_released_after(caller, site, family):
                return f"`{caller.name}` releases it after calling it"
            if partner := self._partner(function, imbalance, caller, site):
                return f"`{caller.name}` also calls its partner `{partner.name}`"
        if partner := self._unread_partner(function, imbalance):
            return f"`{partner.name}` undoes it, in the same table of operations"
        if fellow := self._fellow_wrapper(function, imbalance):
            return f"`{fellow.name}` fills the same slot, and does nothing else"
        return ""

    def _fellow_wrapper(self, function: Function, imbalance: Imbalance) -> Function | None:
        """Another target of its slot that is there only to do the same to the lock. That is what the slot is for."""
        pointers, family = self.graph.pointers, imbalance.hold.lock.family
        slots = {slot for slot in pointers.slots_of.get(function, ()) if "." in slot and slot[0] != "?"}
        is_plain = slots and imbalance.everywhere and family not in self.symbols.knowledge.kinds
        others = self.contracts.uneven_in(family, imbalance.acquired) if is_plain else ()
        wrappers = (other for other in others if other.only_locks and other is not function)
        return next((other for other in wrappers if not slots.isdisjoint(pointers.slots_of.get(other, ()))), None)

    def _unread_partner(self, function: Function, imbalance: Imbalance) -> Function | None:
        """A fellow operation that does the opposite, where nothing was read or is known of how the two are called."""
        pointers, family, knowledge = self.graph.pointers, imbalance.hold.lock.family, self.symbols.knowledge
        for other in self.contracts.uneven_in(family, not imbalance.acquired) if function in pointers.tables_of else ():
            tables = set(pointers.tables_of[function]).intersection(pointers.tables_of.get(other, ()))
            slots = [slot for side in (function, other) for slot in pointers.slots_of.get(side, ())]
            is_described = any(knowledge.slot(slot) or knowledge.names.is_balanced(slot) for slot in slots)
            is_known = is_described or any(map(self.graph.through, slots))
            is_called = self.symbols.direct_callers(function.symbol) or self.symbols.direct_callers(other.symbol)
            if tables and len(set(slots)) == len(slots) and not is_known and not is_called:
                if all(_is_consistent(side, family) for side in (function, other)):
                    return other
        return None

    def _calls(self, function: Function) -> list[tuple[Function, Site]]:
        """Those by which no summary has reached the caller."""
        edges = self.graph.callers.get(function, ())
        found = [
            (e.caller, e.site) for e in edges if e.site.callee not in (function.symbol, function.name) and not e.choices
        ]
        for slot in self.graph.pointers.slots_of.get(function, ()):
            callers = self.graph.through(slot) if slot[0] != "?" else ()
            found += [(caller, site) for caller in callers for site in caller.sites if site.callee == slot]
        if len(self.symbols.definitions(function.name)) > 1:
            callers = self.symbols.callers_by_name(function.name)
            found += [(caller, site) for caller in callers for site in caller.sites if site.callee == function.name]
        return found

    def _is_held_at(self, site: Site, imbalance: Imbalance) -> bool:
        lock = imbalance.hold.lock
        passed = site.arguments[lock.address[1] :][:1] if lock.address[0] == PARAM else ()
        return any(hold.lock.family == lock.family or hold.lock.address in passed for hold in site.holding.may)

    def _holder_above(self, dispatcher: Function, imbalance: Imbalance) -> Function | None:
        """One that holds the lock as it calls a function which only passes the call on to the slot."""
        cls = imbalance.hold.lock.cls
        for edge in self.graph.callers.get(dispatcher, ()) if self.contracts.has_fixed_class(imbalance) else ():
            if not edge.site.indirect and any(hold.lock.cls == cls for hold in edge.site.holding.may):
                return edge.caller
        return None

    def _is_released_after(self, caller: Function, site: Site, family: str) -> bool:
        """Whether the caller releases such a lock, which it did not hold at the call and takes nowhere."""
        strays = (i for i in caller.imbalances if not i.acquired and i.hold.lock.family == family)
        return family not in site.holding.dropped and any(stray.everywhere for stray in strays)

    def _partner(self, function: Function, imbalance: Imbalance, caller: Function, site: Site) -> Function | None:
        """A fellow operation that always does the opposite, which the same caller calls.

        No target of either slot may do both halves itself: that would show that the slots have no such contract.
        """
        family, pointers = imbalance.hold.lock.family, self.graph.pointers
        others = self.contracts.uneven_in(family, not imbalance.acquired)
        if not site.indirect or not others or not self._is_one_half(site.callee):
            return None
        for theirs in (s for s in caller.sites if s.indirect and s.callee != site.callee):
            if plain(theirs.callee).partition(".")[0] == plain(site.callee).partition(".")[0]:
                for other in (other for other in others if other in pointers.of(theirs.callee)):
                    if other is not function and self._is_one_half(theirs.callee):
                        return other
        return None

    def _is_one_half(self, slot: str) -> bool:
        return all(
            target.unsettled.issuperset(a.hold.lock.family for a in target.acquisitions[:1])
            for target in self.graph.pointers.of(slot)
        )


def _is_consistent(function: Function, family: str) -> bool:
    """It releases the lock on every path, or keeps it on just those that succeed."""
    alike = [i for i in function.imbalances if i.hold.lock.family == family]
    return all(not i.ambiguous and (not i.counterpart or (i.acquired and not i.on_error)) for i in alike)
