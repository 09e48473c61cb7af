"""The order in which lock classes are taken, and its cycles."""

import itertools
from collections.abc import Iterable, Iterator

from msgspec import Struct

from lockcheck.ir.digraphs import components, shortest_path
from lockcheck.ir.facts import Hold, Holding
from lockcheck.ir.summary import Lock
from lockcheck.link.call_graph import cost_of
from lockcheck.link.chains import Chain
from lockcheck.link.primitive_effects import Effect

Pair = tuple[str, str]
"""An outer class and an inner one."""


class Dependency(Struct, frozen=True, gc=False):
    """The lock of `effect` is waited for while `outer` is held."""

    outer: Hold
    effect: Effect
    chain: Chain
    holding: Holding

    @property
    def inner(self) -> Lock:
        return self.effect.lock


def node(lock: Lock) -> str:
    """A subclass is a class of its own, as in lockdep."""
    return f"{lock.cls}/{lock.subclass}" if lock.subclass else lock.cls


class LockOrder:
    def __init__(self, dependencies: Iterable[Dependency]) -> None:
        self.witnesses: dict[Pair, list[Dependency]] = {}
        """For each edge, all that give rise to it, the most convincing first. None leads from a class to itself."""
        for dependency in dependencies:
            outer, inner = node(dependency.outer.lock), node(dependency.inner)
            if dependency.outer.lock.cls != dependency.inner.cls or (dependency.inner.subclass and outer != inner):
                self.witnesses.setdefault((outer, inner), []).append(dependency)
        self.edges: dict[str, dict[str, Dependency]] = {}
        for (outer, inner), witnesses in self.witnesses.items():
            witnesses.sort(key=_weakness)
            self.edges.setdefault(outer, {})[inner] = witnesses[0]

    def cycles(self) -> Iterator[list[Dependency]]:
        for cycle in shortest_cycles(self.witnesses):
            yield [self.edges[outer][inner] for outer, inner in cycle]


def knots(pairs: Iterable[Pair]) -> Iterator[list[Pair]]:
    """The edges that lie on cycles, by component."""
    after: dict[str, list[str]] = {}
    for outer, inner in pairs:
        after.setdefault(outer, []).append(inner)
    for component in components(list(after), lambda outer: after.get(outer, ())):
        if len(members := set(component)) > 1:
            yield [(outer, inner) for outer in sorted(members) for inner in after[outer] if inner in members]


def shortest_cycles(pairs: Iterable[Pair]) -> Iterator[list[Pair]]:
    """The shortest cycle through each edge, and each set of classes once."""
    seen: set[frozenset[str]] = set()
    for knot in knots(pairs):
        after: dict[str, list[str]] = {}
        before: dict[str, list[str]] = {}
        for outer, inner in knot:
            after.setdefault(outer, []).append(inner)
            before.setdefault(inner, []).append(outer)
        on_the_only_cycle = len(knot) == len(after)
        for outer, inner in knot[:1] if on_the_only_cycle else knot:
            names = [outer, *shortest_path(inner, outer, after, before)]
            if frozenset(names) not in seen:
                seen.add(frozenset(names))
                yield list(itertools.pairwise(names))


def _weakness(dependency: Dependency) -> tuple[int, int, bool]:
    chain = dependency.chain
    readers = dependency.outer.lock.shared + dependency.inner.shared
    return chain.cost - cost_of(chain.premises) + 2 * readers, chain.length, dependency.outer.borrowed
