"""Which table of operations a function works for, and so what a slot holds for its objects."""

from itertools import islice

from lockcheck.ir.facts import Function
from lockcheck.link.call_graph import CallGraph, Edge

_MOST_ANCESTORS = 30
"""A budget: the callers in which a table is looked for."""


class OperationTables:
    def __init__(self, graph: CallGraph) -> None:
        self.graph = graph
        self._targets: dict[tuple[Function, str], frozenset[Function]] = {}

    def serves_another(self, function: Function, edge: Edge) -> bool:
        """Whether it is part of one set of operations, and that set has another function in the slot."""
        slot = edge.site.callee
        if slot in self.graph.pointers.registered:
            return False
        if (function, slot) not in self._targets:
            self._targets[function, slot] = self._filled(function, slot)
        return bool(filled := self._targets[function, slot]) and edge.callee not in filled

    def _filled(self, function: Function, slot: str) -> frozenset[Function]:
        pointers, queue, filled = self.graph.pointers, [function], set[Function]()
        for current in queue:
            tables = (pointers.tables[table] for table in pointers.tables_of.get(current, ()))
            if own := [table[slot] for table in tables if slot in table]:
                filled.update(*own)
            else:
                edges = self.graph.callers.get(self.graph.symbols.by_symbol[current.symbol], ())
                callers = (e.caller for e in edges if not e.site.indirect and e.caller not in queue)
                queue.extend(islice(callers, _MOST_ANCESTORS - len(queue)))
        return frozenset(filled)
