"""The locks that a function's callers hold for it."""

from collections.abc import Mapping

from lockcheck.ir.facts import Function
from lockcheck.link.call_graph import CallGraph, Edge
from lockcheck.link.handlers import Handler

_NONE: frozenset[str] = frozenset()


class EntryLocks:
    """The greatest fixed point of "held at every call that was read", by class."""

    def __init__(self, graph: CallGraph, handlers: Mapping[Function, list[Handler]]) -> None:
        self.graph = graph
        self.handlers = handlers
        self._must: dict[Function, frozenset[str]] = {}
        callees: dict[Function, list[Edge]] = {}
        for edges in graph.callers.values():
            for edge in edges:
                callees.setdefault(edge.caller, []).append(edge)
        pending: dict[Function, None] = {}
        for function in graph.symbols.functions:
            if function in handlers:
                self._must[function] = frozenset.intersection(*(frozenset(h.holds) for h in handlers[function]))
            elif function not in graph.callers:
                self._must[function] = _NONE
            else:
                continue
            pending[function] = None
        while pending:
            batch, pending = pending, {}
            for function in batch:
                for edge in callees.get(function, ()):
                    held, known = self.at(edge), self._must.get(edge.callee)
                    if known is None or not known <= held:
                        self._must[edge.callee] = held if known is None else known & held
                        pending[edge.callee] = None

    def must(self, function: Function) -> frozenset[str]:
        if function.variant:
            function = self.graph.symbols.by_symbol[function.symbol]
        return self._must.get(function, _NONE)

    def at(self, edge: Edge) -> frozenset[str]:
        """The classes that are surely held during a call."""
        holding, inherited = edge.site.holding, self.must(edge.caller)
        if not inherited:
            return holding.must
        return (inherited - holding.dropped) | holding.must if holding.must or holding.dropped else inherited

    def is_open(self, function: Function) -> bool:
        """Whether code that was not read may call it, under locks of its own."""
        if function in self.handlers:
            return False
        graph = self.graph
        slots = graph.pointers.slots_of.get(function, ())
        return function not in graph.callers or any("#" not in slot and not graph.is_followed(slot) for slot in slots)
