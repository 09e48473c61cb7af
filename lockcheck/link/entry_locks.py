"""The locks that a function's callers hold for it."""

from collections.abc import Callable, Mapping

from lockcheck.flow.solver import MOST_HELD
from lockcheck.ir.facts import Function
from lockcheck.link.call_graph import CallGraph, Edge
from lockcheck.link.handlers import Handler

_NONE: frozenset[str] = frozenset()


class EntryLocks:
    """The greatest fixed point of "held at every call that was read", by class."""

    def __init__(
        self,
        graph: CallGraph,
        handlers: Mapping[Function, list[Handler]],
        outside: Callable[[Function], frozenset[str] | None],
    ) -> None:
        """`outside` gives what the callers hold that are not in the graph; None if none of those counts."""
        self.graph = graph
        self._must: dict[Function, frozenset[str]] = {}
        pending: dict[Function, None] = {}
        for function in graph.symbols.functions:
            if (given := outside(function)) is not None:
                self._must[function] = given or _NONE
            elif function in handlers:
                self._must[function] = frozenset.intersection(*(frozenset(h.holds) for h in handlers[function]))
            elif function not in graph.callers:
                self._must[function] = _NONE
            else:
                continue
            pending[function] = None
        # What starts with nothing held cannot get less, and is most of a program.
        callees: dict[Function, list[Edge]] = {}
        for callee, edges in graph.callers.items():
            for edge in edges if self._must.get(callee, True) else ():
                callees.setdefault(edge.caller, []).append(edge)
        while pending:
            batch, pending = pending, {}
            for function in batch:
                for edge in callees.get(function, ()):
                    if (known := self._must.get(edge.callee)) is not _NONE:
                        held = self.at(edge)
                        if known is None or not known <= held:
                            self._must[edge.callee] = (held if known is None else known & held) or _NONE
                            pending[edge.callee] = None
        distinct: dict[frozenset[str], frozenset[str]] = {}
        self._must = {function: distinct.setdefault(held, held) for function, held in self._must.items() if held}

    def must(self, function: Function) -> frozenset[str]:
        if function.variant:
            function = self.graph.symbols.by_symbol[function.symbol]
        return self._must.get(function, _NONE)

    def at(self, edge: Edge) -> frozenset[str]:
        """The classes that are surely held during a call."""
        holding, inherited = edge.site.holding, self.must(edge.caller)
        # To forget a lock is safe, and keeps a long chain of calls from costing its square.
        if not inherited or len(inherited) >= MOST_HELD:
            return holding.must
        return (inherited - holding.dropped) | holding.must if holding.must or holding.dropped else inherited
