"""Finds the mutexes that are set up so that their holder may take them again."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from lockcheck.ir.facts import Function, Site
from lockcheck.ir.graph import Call, Graph, Span, Write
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
        self._seen: set[tuple[Function, Span, Term, Term]] = set()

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

    def spread(self, function: Function, site: Site | None, address: Term, request: Term, depth: int) -> None:
        """From `site` on, the lock or the set of attributes at `address` has the type that `request` asks for."""
        is_sure, root = self.asks_for_recursion(request), root_of(address)[0]
        is_plain = not is_sure and tags_in(request).isdisjoint((PARAM, PHI, VALUE, APPLY))
        step = function, site.span if site else 0, address, request
        if is_plain or depth > _MOST_STEPS or step in self._seen:
            return
        self._seen.add(step)
        cls = lock_class(address, self.names.containers)
        if is_sure:
            self.found.classes.add(cls)
            self.found.locals.update([(function, address)] * (root == LOCAL))
        elif cls:
            self.found.perhaps.setdefault(cls, function)
        for user, use in self.calls if root == GLOBAL else self._later_calls(function, site, address):
            if address in use.arguments[1:]:
                self.spread(user, use, self.target(use), request, depth + 1)
        for made in (made for made in function.allocations if address == made.pointers[0]):
            self._follow_result(function, made.span, request, depth + 1)
        for caller, call in self._calls_of(function) if root == PARAM else ():
            self.spread(caller, call, with_arguments(address, call.arguments), self._as_asked(request, call), depth + 1)

    def _as_asked(self, request: Term, call: Site) -> Term:
        """In a caller's terms. Attributes that it passes in may have any type."""
        theirs = with_arguments(request, call.arguments)
        return _ANY_TYPE if request[0] == PARAM and theirs[0] in ADDRESSES else theirs

    def _follow_result(self, function: Function, span: Span, request: Term, depth: int) -> None:
        """The call there makes such a lock, which the function stores or returns."""
        blocks = graph.blocks if depth <= _MOST_STEPS and (graph := self.graphs(function)) else []
        steps = [step for block in blocks for step in block.code]
        made = [step.result for step in steps if type(step) is Call and step.span == span]
        for store in (step for step in steps if type(step) is Write and step.value in made):
            self.spread(function, None, (LOAD, store.address), request, depth)
        for caller, call in self._calls_of(function) if any(block.result in made for block in blocks) else ():
            self._follow_result(caller, call.span, self._as_asked(request, call), depth + 1)

    def _calls_of(self, callee: Function) -> Iterator[tuple[Function, Site]]:
        """Each port has a definition of its own, and any of them may be the one that is built."""
        name = "" if callee.static else callee.name
        callers = [*self.symbols.callers_by_name(callee.symbol), *self.symbols.callers_by_name(name)]
        return ((caller, site) for caller in callers for site in caller.calls_of(callee))

    def _later_calls(self, function: Function, start: Site | None, address: Term) -> Iterator[tuple[Function, Site]]:
        """The initialisations after `start`, until `address` is surely set up anew."""
        for site in function.sites[function.sites.index(start) + 1 :] if start else ():
            if site.callee in self.initialisers and site.arguments:
                if self.target(site) == address and not (site.guards or site.premises):
                    return
                yield function, site
