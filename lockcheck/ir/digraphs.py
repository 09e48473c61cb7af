"""Strongly connected components and shortest paths, without recursion."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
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


def shortest_path(
    start: Node, goal: Node, after: Mapping[Node, Collection[Node]], before: Mapping[Node, Collection[Node]]
) -> list[Node]:
    """Empty if there is none. It searches from whichever end has fewer edges to try, so that a hub costs little."""
    edges = (after, before)
    reached: tuple[dict[Node, Node], ...] = ({start: start}, {goal: goal})
    frontiers = [[start], [goal]]
    meeting = start if start == goal else None
    while meeting is None and all(frontiers):
        costs = [sum(len(edges[side].get(node, ())) for node in frontiers[side]) for side in (0, 1)]
        side = int(costs[1] < costs[0])
        frontier, frontiers[side] = frontiers[side], []
        for node in frontier:
            for neighbour in edges[side].get(node, ()):
                if neighbour not in reached[side]:
                    reached[side][neighbour] = node
                    frontiers[side].append(neighbour)
        meeting = next((node for node in frontiers[side] if node in reached[1 - side]), None)
    if meeting is None:
        return []
    path = [meeting]
    for side, end in ((0, start), (1, goal)):
        path.reverse()
        while path[-1] != end:
            path.append(reached[side][path[-1]])
    return path


def reachable(starts: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> set[Node]:
    queue = list(dict.fromkeys(starts))
    found = set(queue)
    for node in queue:
        for successor in successors(node):
            if successor not in found:
                found.add(successor)
                queue.append(successor)
    return found
