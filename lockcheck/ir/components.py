"""Strongly connected components, without recursion."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def components(roots: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> Iterator[list[Node]]:
    """Every component that the roots reach, each after all those that it reaches."""
    order: dict[Node, int] = {}
    lowest: dict[Node, int] = {}
    open_nodes: list[Node] = []
    for root in roots:
        if root in order:
            continue
        order[root] = lowest[root] = len(order)
        path = [(root, iter(successors(root)), 0)]
        open_nodes.append(root)
        while path:
            node, rest, start = path[-1]
            for successor in rest:
                if successor not in order:
                    order[successor] = lowest[successor] = len(order)
                    path.append((successor, iter(successors(successor)), len(open_nodes)))
                    open_nodes.append(successor)
                    break
                if successor in lowest:
                    lowest[node] = min(lowest[node], order[successor])
            else:
                path.pop()
                if lowest[node] == order[node]:
                    component = open_nodes[start:]
                    del open_nodes[start:]
                    for member in component:
                        del lowest[member]
                    yield component
                else:
                    parent = path[-1][0]
                    lowest[parent] = min(lowest[parent], lowest[node])
