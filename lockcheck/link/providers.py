"""Whose table of operations, or whose callback, a call through a pointer can reach for the code above it.

A *provider* is a file that puts functions into the slots of a struct. The objects that a provider's own code hands to a
framework carry its functions, and never those of another provider.
"""

import os
from functools import cache
from typing import NamedTuple

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function
from lockcheck.link.call_graph import CallGraph
from lockcheck.link.symbols import Symbols


class Choice(NamedTuple):
    """A chain of calls needs an object whose functions come from one of these files."""

    interface: str
    """The struct of a table of operations, or the slot of a registered callback."""
    providers: frozenset[str]


class Providers:
    def __init__(self, graph: CallGraph) -> None:
        self.graph = graph
        pointers = self.pointers = graph.pointers
        self._installers = _installers(graph.symbols)
        self._uses: dict[str, set[str]] = {}
        for callee, edges in graph.callers.items():
            for edge in (edge for edge in edges if not edge.site.indirect):
                self._uses.setdefault(edge.caller.path, set()).add(callee.path)
        for target, paths in self._installers.items():
            for path in paths:
                self._uses.setdefault(path, set()).add(target.path)
        self._providers: dict[str, set[str]] = {}
        self._callers: dict[str, set[str]] = {}
        for slot, targets in pointers.targets.items():
            if "#" not in slot:
                interface = self._interface(slot)
                self._providers.setdefault(interface, set()).update(*(self._installers[f] for f in targets))
                self._callers.setdefault(interface, set()).update(f.path for f in graph.through(slot))
        self._needs = cache(self._needed)
        self._framework = cache(self._is_framework)
        self._allowed = cache(self._allowed_for)

    def choice(self, slot: str, target: Function) -> Choice | None:
        """None where there is nobody else to choose."""
        interface, providers = self._interface(slot), frozenset(self._installers[target])
        return None if self._providers.get(interface, set()) <= providers else Choice(interface, providers)

    def allows(self, function: Function, choice: Choice) -> bool:
        allowed = self._allowed(function.path, choice.interface)
        return allowed is None or not allowed.isdisjoint(choice.providers)

    def linked_with(self, function: Function) -> set[str]:
        """The files that its own is linked against, itself included."""
        return self._needs(function.path)

    def has_a_framework(self, slot: str) -> bool:
        interface = self._interface(slot)
        framework = [path for path in self._callers.get(interface, ()) if self._framework(path, interface)]
        return any(_is_beside(function.path, path) for function in self.graph.through(slot) for path in framework)

    def _interface(self, slot: str) -> str:
        struct, dot, field = slot.partition(".")
        return slot if slot in self.pointers.registered or not dot else struct + "@" + field.partition("@")[2]

    def _needed(self, path: str) -> set[str]:
        """The files that one is linked against, itself included."""
        return reachable([path], lambda user: self._uses.get(user, ()))

    def _is_framework(self, path: str, interface: str) -> bool:
        """Whether it calls through the slots, for providers in other modules."""
        users = (other for other in self._providers[interface] if not _is_beside(path, other))
        return path in self._callers[interface] and any(path in self._needs(user) for user in users)

    def _allowed_for(self, path: str, interface: str) -> frozenset[str] | None:
        """The providers that a file's code may work for. None if it is no part of any, and takes what it is given."""
        providers, below = self._providers[interface], self._needs(path)
        if self._is_framework(path, interface):
            return None
        above = {provider for provider in providers if path in self._needs(provider)}
        near = (provider for provider in above | (providers & below) if _is_beside(path, provider))
        # A framework may fill in defaults, which makes its neighbours no providers.
        own = {provider for provider in near if not self._is_framework(provider, interface)}
        if not own:
            return None
        if interface in self.pointers.registered:
            return frozenset([path] if path in providers and path not in self._callers[interface] else above | own)
        # A library fills in the operations that its users leave out.
        return frozenset(above | (providers & below))


def _installers(symbols: Symbols) -> dict[Function, set[str]]:
    """The files that put a function into some slot."""
    sources = [(path, None, unit.flows) for path, unit in symbols.units.items()]
    found: dict[Function, set[str]] = {}
    for path, realm, flows in (*sources, *((f.path, f.realm, f.flows) for f in symbols.functions)):
        for flow in flows:
            if not flow.from_slot and (target := symbols.resolve_from(flow.source, path, realm)):
                found.setdefault(target, set()).add(path)
    return found


def _is_beside(path: str, provider: str) -> bool:
    """As for private structs, a module is taken to lie within one folder."""
    return path.startswith(os.path.dirname(provider) + os.sep)
