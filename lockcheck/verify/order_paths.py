"""Paths in the lock order whose every edge may be shown: by these, a task that wants one lock waits for another."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache

from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import ANY
from lockcheck.link.lock_order import Dependency
from lockcheck.link.program import Program
from lockcheck.verify.claims import Need
from lockcheck.verify.cycles import harmless, may_be_shown, order_need
from lockcheck.verify.identity import OneLock

OrderPath = tuple[Dependency, ...]


class OrderPaths:
    def __init__(self, program: Program, through: Callable[[Lock], bool]) -> None:
        """The paths lead only to the locks that `through` admits."""
        self.program, self._through = program, through
        self._shown = cache(self._screened)
        self._shown_by_class = cache(self._by_class)
        self._onward = cache(self._blocking)

    def _screened(self, outer: str) -> list[Dependency]:
        """For each class that is taken inside this one, a witness with each pair of modes."""
        found: dict[tuple[str, bool, bool], Dependency] = {}
        for inner in self.program.order.edges.get(outer, ()):
            for witness in self.program.order.witnesses[outer, inner]:
                modes = (inner, witness.outer.lock.shared, witness.inner.shared)
                if modes not in found and may_be_shown(self.program, witness):
                    found[modes] = witness
        return list(found.values())

    def _by_class(self, outer: str) -> dict[str, list[Dependency]]:
        found: dict[str, list[Dependency]] = {}
        for edge in self._shown(outer):
            found.setdefault(edge.inner.cls, []).append(edge)
        return found

    def _blocking(self, wanted: Lock) -> list[tuple[tuple[str, bool], Dependency]]:
        """The edges that keep out one who wants this lock, each with the class and mode that it leads to."""
        edges = (edge for edge in self._shown(wanted.cls) if self.blocks(edge.outer.lock, wanted))
        return [((edge.inner.cls, edge.inner.shared), edge) for edge in edges if self._through(edge.inner)]

    def blocks(self, held: Lock, wanted: Lock) -> bool:
        """Whether the holder surely keeps out one who wants a lock of its class, given the modes."""
        is_passed = held.shared and wanted.shared and self.program.kind(wanted).readers_nest
        return not is_passed and held.subclass == wanted.subclass

    def starting(self, wanted: Iterable[Lock]) -> Iterator[tuple[Lock, OrderPath]]:
        """The shortest from any of these locks to each other class and mode, with the lock that it starts from."""
        queue: list[tuple[Lock, OrderPath]] = [(lock, ()) for lock in wanted]
        seen = {(lock.cls, lock.shared) for lock, _ in queue}
        for start, path in queue:
            last = path[-1].inner if path else start
            for end, edge in self._onward(last._replace(address=ANY)):
                if end not in seen and self._meets(last, edge) and not self._is_inverted(further := (*path, edge)):
                    seen.add(end)
                    queue.append((start, further))
                    yield queue[-1]

    def _meets(self, wanted: Lock, edge: Dependency) -> bool:
        return OneLock(wanted, edge.outer.lock).screen(self.program).is_shown

    def _is_inverted(self, path: OrderPath) -> bool:
        """Whether an edge leads from its end back into it. That cycle is the fault, not what follows from it."""
        starts, last = {edge.outer.lock.cls: at for at, edge in enumerate(path)}, path[-1].inner
        for cls, at in starts.items():
            for back in self._shown_by_class(last.cls).get(cls, ()):
                if self.blocks(back.outer.lock, last) and self.blocks(path[at].outer.lock, back.inner):
                    if self._meets(last, back) and not harmless(self.program, [[edge] for edge in (*path[at:], back)]):
                        return True
        return False


def path_needs(start: Lock, path: OrderPath) -> Iterator[Need]:
    """Each lock on the way is held by a task that wants the next."""
    for wanted, edge in zip((start, *(edge.inner for edge in path)), path, strict=False):
        yield order_need(edge, "`{}` is taken inside it", "meanwhile ")
        yield OneLock(wanted, edge.outer.lock)
