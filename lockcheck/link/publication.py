"""Whether an object can be seen by other tasks yet."""

from lockcheck.ir.facts import Function
from lockcheck.ir.terms import PARAM, Term, object_of
from lockcheck.link.call_graph import CallGraph

_FARTHEST_CALLER = 4


def is_private(graph: CallGraph, function: Function, address: Term, depth: int = 0) -> bool:
    """Whether `address` lies in a parameter for which every caller passes an object that it has just made."""
    target = object_of(address)
    edges = graph.callers.get(graph.symbols.by_symbol[function.symbol], ())
    if target[0] != PARAM or not edges or depth > _FARTHEST_CALLER or len(edges) > 12:
        return False
    index = target[1]
    return all(
        index < len(edge.arguments)
        and (edge.site.fresh >> index & 1 or is_private(graph, edge.caller, edge.arguments[index], depth + 1))
        for edge in edges
    )
