"""The call graph: direct calls, calls through pointers, and functions that are handed over to be called."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from lockcheck.ir.facts import CONTEXT, STATE, Function, Premise, Premises, Site
from lockcheck.ir.graph import parameter_slot
from lockcheck.ir.terms import ANY, FUNCTION, LOAD, PHI, Term, place_name
from lockcheck.link.invocations import Hop, Invocation, find_invocations
from lockcheck.link.pointer_targets import Pointers
from lockcheck.link.symbols import Symbols

MOST_TARGETS = 64
"""A budget: a call through a slot with more is not followed, and is listed as unread."""


def cost_of(premises: Premises) -> int:
    """The states that one function tests occur together, so they count as one. Other tests leave a claim open."""
    for premise in premises:
        if premise.kind != STATE:
            return 2
    return 1 if premises else 0


class Edge(Struct, eq=False, gc=False):
    caller: Function
    site: Site
    callee: Function
    arguments: tuple[Term, ...]
    """As the callee gets them."""
    choices: int = 0
    """How many functions the pointer can hold; 0 for a direct call."""
    last_put: bool = False
    """The callee runs only when the last reference goes."""

    @property
    def via(self) -> tuple[Edge, ...]:
        """For a function that is handed to a helper: the calls that are really made, starting with the helper's."""
        return ()

    @property
    def slot(self) -> str:
        """The one whose target the callee is, unless that is a parameter."""
        return self.site.callee if self.site.indirect and "#" not in self.site.callee else ""

    @property
    def cost(self) -> int:
        """What it adds to a chain's. Which of a slot's targets a callee gets can seldom be shown."""
        premises = self.site.premises
        return (cost_of(premises) if premises else 0) + self.last_put + 2 * (self.choices > 1)

    @property
    def is_through_parameter(self) -> bool:
        """Which function that is depends on the caller's caller, and the call is drawn from there as well."""
        return self.site.indirect and "#" in self.site.callee


class Relayed(Edge):
    """A call that a helper or the platform makes for the caller. Its fields would swell every other edge."""

    via: tuple[Edge, ...] = ()
    slot: str = ""


class CallGraph:
    def __init__(self, symbols: Symbols, pointers: Pointers) -> None:
        self.symbols = symbols
        self.pointers = pointers
        self._slot_callers: dict[str, dict[Function, None]] = {}
        indirect = [Hop(function, site) for function in symbols.functions for site in function.sites if site.indirect]
        for function, site in indirect:
            self._slot_callers.setdefault(site.callee, {})[function] = None
        self._invocations = find_invocations(symbols, indirect)
        self._upcalls: dict[str, list[str]] = {}
        for slot, upcall in symbols.knowledge.upcalls.items():
            for name in upcall.by:
                self._upcalls.setdefault(name, []).append(slot)
        callers: dict[Function, list[Edge]] = {}
        self.handed: list[Edge] = []
        """The edges to functions that are handed to a helper."""
        for function in symbols.functions:
            for site in function.sites:
                for edge in self.edges(function, site):
                    callers.setdefault(edge.callee, []).append(edge)
                    if edge.via:
                        self.handed.append(edge)
        self.callers = {callee: tuple(edges) for callee, edges in callers.items()}

    def through(self, slot: str) -> Iterable[Function]:
        """The functions that call through a slot, however many targets it has."""
        return self._slot_callers.get(slot, ())

    def is_followed(self, slot: str) -> bool:
        return slot in self._slot_callers and 0 < self.pointers.count(slot) <= MOST_TARGETS

    def direct_callees(self, caller: Function) -> Iterator[Function]:
        return (edge.callee for site in caller.sites if not site.indirect for edge in self.edges(caller, site))

    def edges(self, caller: Function, site: Site) -> Iterator[Edge]:
        resolve, arguments = self.symbols.resolve, site.arguments
        if site.indirect:
            choices = self.pointers.count(site.callee)
            for target in self.pointers.of(site.callee) if choices <= MOST_TARGETS else ():
                if target.realm == caller.realm:
                    yield Edge(caller, site, target, arguments, choices)
        elif primitive := self.symbols.knowledge.calls.get(site.callee):
            for argument in arguments[primitive.calls :][:1] if primitive.calls is not None else ():
                if argument[0] == FUNCTION and (handed := resolve(argument[1], caller)):
                    yield self._by_primitive(caller, site, handed)
        elif callee := resolve(site.callee, caller):
            for variant in self.symbols.variants(callee.symbol):
                yield Edge(caller, site, variant, arguments)
            for index, argument in enumerate(arguments):
                if argument[0] == FUNCTION and (ways := self._invocations.get(parameter_slot(callee.symbol, index))):
                    if handed := resolve(argument[1], caller):
                        yield from (self._by_helper(caller, site, way, handed, 0, "") for way in ways)

    def upcalls(self, caller: Function, site: Site) -> Iterator[Edge]:
        """What else a direct call may run: a slot that the platform calls, or a pointer that it hands to a helper."""
        if site.indirect:
            return
        callee = None if site.callee in self.symbols.knowledge.calls else self.symbols.resolve(site.callee, caller)
        for slot in self._upcalls.get(site.callee, ()):
            targets = self._targets(slot, caller)
            yield from (Relayed(caller, site, target, (), len(targets), slot=slot) for target in targets)
        if callee is None:
            return
        for index, argument in enumerate(site.arguments):
            if argument[0] in (LOAD, PHI) and (ways := self._invocations.get(parameter_slot(callee.symbol, index))):
                slot = (argument[0] == LOAD and place_name(argument[1])) or ""
                targets = self._targets(slot, caller) if slot else self._chosen_among(caller, site, index)
                for target in targets:
                    yield from (self._by_helper(caller, site, way, target, len(targets), slot) for way in ways)

    def _targets(self, slot: str, caller: Function) -> list[Function]:
        targets = self.pointers.of(slot) if self.pointers.count(slot) <= MOST_TARGETS else ()
        return [target for target in targets if target.realm == caller.realm]

    def _chosen_among(self, caller: Function, site: Site, index: int) -> list[Function]:
        """The functions that a variable, which is passed here, is given on one path or another."""
        slot = parameter_slot(site.callee, index)
        names = dict.fromkeys(flow.source for flow in caller.flows if flow.slot == slot and not flow.from_slot)
        return [target for name in names if (target := self.symbols.resolve(name, caller))]

    def _by_primitive(self, caller: Function, site: Site, handed: Function) -> Edge:
        primitive, arguments = self.symbols.knowledge.calls[site.callee], site.arguments
        passed = tuple(arguments[at] if 0 <= at < len(arguments) else ANY for at in primitive.passes)
        if primitive.defers:
            site = replace(site, premises=(*site.premises, Premise(CONTEXT, site.callee, site.span)))
        return Edge(caller, site, handed, passed, last_put=primitive.last_put)

    def _by_helper(self, caller: Function, site: Site, way: Invocation, to: Function, choices: int, slot: str) -> Edge:
        via = [Edge(*hop, then.function, hop.site.arguments) for hop, then in pairwise((Hop(caller, site), *way))]
        helper, last = way[-1]
        via.append(Edge(helper, last, to, last.arguments) if last.indirect else self._by_primitive(helper, last, to))
        via[-1].choices = choices
        return Relayed(caller, site, to, (), choices, via=tuple(via), slot=slot)
