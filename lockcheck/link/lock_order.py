"""The order in which lock classes are taken, and its cycles."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lockcheck.ir.digraphs import components, shortest_path
from lockcheck.ir.facts import Hold
from lockcheck.ir.summary import Lock
from lockcheck.link.call_graph import CROWDED
from lockcheck.link.chains import Chain

_LONGEST_CYCLE = 4


class Dependency(NamedTuple):
    """`inner` is waited for while `outer` is held."""

    outer: Hold
    inner: Lock
    chain: Chain
    gates: frozenset[str]
    """The other classes that are held, exclusively, wherever this order arises."""

    @property
    def is_crowded(self) -> bool:
        return any(edge.choices > CROWDED for edge in self.chain.edges())


def node(lock: Lock) -> str:
    """A subclass is a class of its own, as in lockdep."""
    return f"{lock.cls}/{lock.subclass}" if lock.subclass else lock.cls


class LockOrder:
    def __init__(self, dependencies: Iterable[Dependency]) -> None:
        self.edges: dict[str, dict[str, Dependency]] = {}
        """By outer and inner class, the most convincing witness. None leads from a class to itself."""
        self.witnesses: Counter[tuple[str, str]] = Counter()
        for dependency in dependencies:
            outer, inner = node(dependency.outer.lock), node(dependency.inner)
            if dependency.outer.lock.cls == dependency.inner.cls and not (dependency.inner.subclass and outer != inner):
                continue
            self.witnesses[outer, inner] += 1
            targets = self.edges.setdefault(outer, {})
            known = targets.get(inner)
            if known is not None:
                gates = known.gates & dependency.gates
                dependency = min(known, dependency, key=_weakness)
                dependency = dependency if dependency.gates == gates else dependency._replace(gates=gates)
            targets[inner] = dependency

    def cycles(self) -> Iterator[list[Dependency]]:
        """The shortest cycle through each edge, and each set of classes once."""
        seen: set[frozenset[str]] = set()
        for component in components(list(self.edges), lambda outer: self.edges.get(outer, ())):
            members = set(component)
            if len(members) < 2:
                continue
            after = {
                name: {i: None for i in self.edges[name] if i in members} for name in self.edges if name in members
            }
            before: dict[str, dict[str, None]] = {}
            for outer, inners in after.items():
                for inner in inners:
                    before.setdefault(inner, {})[outer] = None
            for outer, inners in after.items():
                for inner in inners:
                    names = [outer, *shortest_path(inner, outer, after, before)[:-1]]
                    if len(names) <= _LONGEST_CYCLE and frozenset(names) not in seen:
                        seen.add(frozenset(names))
                        yield [self.edges[a][b] for a, b in zip(names, [*names[1:], outer], strict=True)]


def _weakness(dependency: Dependency) -> tuple[int, int, bool]:
    readers = dependency.outer.lock.shared + dependency.inner.shared
    return dependency.chain.inner_doubt + 2 * readers, dependency.chain.cost, dependency.outer.borrowed
