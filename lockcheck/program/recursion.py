"""Finds the mutexes that are set up so that their holder may take them again."""

from lockcheck.ir.classes import lock_class
from lockcheck.ir.facts import Function, Site
from lockcheck.ir.terms import CONST, PARAM, Term, with_arguments
from lockcheck.program.symbols import Symbols

_FARTHEST_WRAPPER = 3


def recursive_classes(symbols: Symbols) -> set[str]:
    """A mutex counts if it is given attributes in a file that asks for recursion anywhere."""
    knowledge = symbols.knowledge
    initialisers = {name: call.lock for name, call in knowledge.calls.items() if call.initialises}
    calls = [(f, site) for f in symbols.functions for site in f.sites if site.callee in initialisers]
    configured = [(f, site) for f, site in calls if any(term[:2] != (CONST, 0) for term in site.arguments[1:])]
    files = {f.path for f, site in configured if _mentions(site, knowledge.names.recursive)}
    found: set[str] = set()
    for function, site in configured:
        if function.path in files:
            found |= _classes(symbols, function, site.arguments[initialisers[site.callee] or 0], 0)
    return found - {""}


def _mentions(site: Site, names: tuple[str, ...]) -> bool:
    text = repr(site.arguments[1:])
    return any(name in text for name in names)


def _classes(symbols: Symbols, function: Function, address: Term, depth: int) -> set[str]:
    """The class of a lock; for one that is a wrapper's parameter, those that the callers pass."""
    if address[0] != PARAM or depth == _FARTHEST_WRAPPER:
        return {lock_class(address, symbols.knowledge.names.containers)}
    return {
        cls
        for caller in symbols.direct_callers(function.symbol)
        for site in caller.sites
        if site.callee in (function.symbol, function.name)
        for cls in _classes(symbols, caller, with_arguments(address, site.arguments), depth + 1)
    }
