"""Finds the mutexes that are set up so that their holder may take them again."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from lockcheck.ir.facts import Function, Site
from lockcheck.ir.graph import Call, Graph, Write
from lockcheck.ir.lock_classes import lock_class
from lockcheck.ir.terms import (
    ADDRESSES,
    APPLY,
    CONST,
    GLOBAL,
    LOAD,
    LOCAL,
    PARAM,
    PHI,
    VALUE,
    Term,
    parts,
    root_of,
    tags_in,
    with_arguments,
)
from lockcheck.link.symbols import Symbols

_MOST_STEPS = 6
_ANY_TYPE: Term = (VALUE, 0)


class Recursive(NamedTuple):
    classes: set[str]
    locals: set[tuple[Function, Term]]
    perhaps: dict[str, Function]
    """The classes whose type is chosen at run time, each with the function that sets it."""


def recursive_locks(symbols: Symbols, graphs: Callable[[Function], Graph | None]) -> Recursive:
    """Follows each request for a type to the attributes that hold it, and on to the locks that are given those."""
    search = _Search(symbols, graphs)
    for function, site in search.calls:
        for request in site.arguments[1:] if search.can_ask(site) else ():
            search.spread(function, site, search.target(site), request, 0)
    found = search.found
    found.classes.update(*(unit.recursive_locks for unit in symbols.units.values()))
    found.classes.discard("")
    return found


class _Search:
    def __init__(self, symbols: Symbols, graphs: Callable[[Function], Graph | None]) -> None:
        self.symbols, self.graphs = symbols, graphs
        self.names = symbols.knowledge.names
        self.initialisers = {name: call for name, call in symbols.knowledge.calls.items() if call.initialises}
        self.calls = list(symbols.primitive_calls(self.initialisers))
        self.found = Recursive(set(), set(), {})
        self._seen: set[tuple[Function, int, Term, Term]] = set()

    def asks_for_recursion(self, request: Term) -> bool:
        return any(
            (part[2] if part[0] == CONST else part[1]) in self.names.recursive
            for part in parts(request)
            if part[0] in (CONST, GLOBAL)
        )

    def can_ask(self, site: Site) -> bool:
        return self.initialisers[site.callee].takes_a_type or any(map(self.asks_for_recursion, site.arguments[1:]))

    def target(self, site: Site) -> Term:
        return site.arguments[self.initialisers[site.callee].lock or 0]

    def spread(self, function: Function, site: Site, address: Term, request: Term, depth: int) -> None:
        """From `site` on, the lock or the set of attributes at `address` has the type that `request` asks for."""
        is_sure, root = self.asks_for_recursion(request), root_of(address)[0]
        is_plain = not is_sure and tags_in(request).isdisjoint((PARAM, PHI, VALUE, APPLY))
        if is_plain or depth > _MOST_STEPS or (function, site.span, address, request) in self._seen:
            return
        self._seen.add((function, site.span, address, request))
        cls = lock_class(address, self.names.containers)
        if is_sure:
            self.found.classes.add(cls)
            self.found.locals.update([(function, address)] * (root == LOCAL))
        elif cls:
            self.found.perhaps.setdefault(cls, function)
        for user, use in self.calls if root == GLOBAL else self._later_calls(function, site, address):
            if address in use.arguments[1:]:
                self.spread(user, use, self.target(use), request, depth + 1)
        for made in (made for made in function.allocations if address in made.pointers[:1]):
            for pointer in made.pointers[1:]:
                self.spread(function, site, pointer, request, depth + 1)
            if made.is_returned:
                self._return(function, request, depth + 1)
        for caller, call in self._calls_of(function) if root == PARAM else ():
            self.spread(caller, call, with_arguments(address, call.arguments), self._as_asked(request, call), depth + 1)

    def _as_asked(self, request: Term, call: Site) -> Term:
        """In a caller's terms. Attributes that it passes in may have any type."""
        theirs = with_arguments(request, call.arguments)
        return _ANY_TYPE if request[0] == PARAM and theirs[0] in ADDRESSES else theirs

    def _return(self, maker: Function, request: Term, depth: int) -> None:
        """It returns such a lock, which its callers store or return in turn."""
        for caller, site in self._calls_of(maker) if depth <= _MOST_STEPS else ():
            blocks = graph.blocks if (graph := self.graphs(caller)) else []
            steps = [step for block in blocks for step in block.code]
            made = [step.result for step in steps if type(step) is Call and step.span == site.span]
            theirs = self._as_asked(request, site)
            for store in (step for step in steps if type(step) is Write and step.value in made):
                self.spread(caller, site, (LOAD, store.address), theirs, depth)
            if any(block.result in made for block in blocks):
                self._return(caller, theirs, depth + 1)

    def _calls_of(self, callee: Function) -> Iterator[tuple[Function, Site]]:
        return ((f, site) for f in self.symbols.direct_callers(callee.symbol) for site in f.calls_of(callee))

    def _later_calls(self, function: Function, start: Site, address: Term) -> Iterator[tuple[Function, Site]]:
        """The initialisations after `start`, until `address` is surely set up anew."""
        for site in function.sites[function.sites.index(start) + 1 :]:
            if site.callee in self.initialisers and site.arguments:
                if self.target(site) == address and not (site.guards or site.premises):
                    return
                yield function, site
