"""Paths in the lock order whose every edge may be shown: by these, a task that wants one lock waits for another."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache

from lockcheck.ir.summary import Lock
from lockcheck.link.lock_order import Dependency
from lockcheck.link.program import Program
from lockcheck.verify.claims import Need
from lockcheck.verify.cycles import harmless, may_be_shown, order_need
from lockcheck.verify.identity import OneLock

OrderPath = tuple[Dependency, ...]


class OrderPaths:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._shown = cache(self._screened)

    def _screened(self, outer: str) -> list[Dependency]:
        """For each class that is taken inside this one, a witness with each pair of modes."""
        found: dict[tuple[str, bool, bool], Dependency] = {}
        for inner in self.program.order.edges.get(outer, ()):
            for witness in self.program.order.witnesses[outer, inner]:
                modes = (inner, witness.outer.lock.shared, witness.inner.shared)
                if modes not in found and may_be_shown(self.program, witness):
                    found[modes] = witness
        return list(found.values())

    def blocks(self, held: Lock, wanted: Lock) -> bool:
        """Whether the holder surely keeps out one who wants a lock of its class, given the modes."""
        is_passed = held.shared and wanted.shared and self.program.kind(wanted).readers_nest
        return not is_passed and held.subclass == wanted.subclass

    def starting(self, wanted: Iterable[Lock], through: Callable[[Lock], bool]) -> Iterator[tuple[Lock, OrderPath]]:
        """The shortest from any of these locks to each other class and mode, with the lock that it starts from."""
        queue: list[tuple[Lock, OrderPath]] = [(lock, ()) for lock in wanted]
        seen = {(lock.cls, lock.shared) for lock, _ in queue}
        for start, path in queue:
            last = path[-1].inner if path else start
            for edge in self._shown(last.cls):
                inner = edge.inner
                if (inner.cls, inner.shared) not in seen and self.blocks(edge.outer.lock, last) and through(inner):
                    if self._meets(last, edge) and not self._is_inverted(further := (*path, edge)):
                        seen.add((inner.cls, inner.shared))
                        queue.append((start, further))
                        yield queue[-1]

    def _meets(self, wanted: Lock, edge: Dependency) -> bool:
        return OneLock(wanted, edge.outer.lock).screen(self.program).is_shown

    def _is_inverted(self, path: OrderPath) -> bool:
        """Whether an edge leads from its end back into it. That cycle is the fault, not what follows from it."""
        starts, last = {edge.outer.lock.cls: at for at, edge in enumerate(path)}, path[-1].inner
        for back in self._shown(last.cls):
            if (at := starts.get(back.inner.cls)) is not None and self.blocks(back.outer.lock, last):
                if self.blocks(path[at].outer.lock, back.inner) and self._meets(last, back):
                    if not harmless(self.program, [[edge] for edge in (*path[at:], back)]):
                        return True
        return False


def path_needs(start: Lock, path: OrderPath) -> Iterator[Need]:
    """Each lock on the way is held by a task that wants the next."""
    for wanted, edge in zip((start, *(edge.inner for edge in path)), path, strict=False):
        yield order_need(edge, "`{}` is taken inside it", "meanwhile ")
        yield OneLock(wanted, edge.outer.lock)
