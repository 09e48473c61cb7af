"""Lock classes are taken in an order that forms a cycle.

Two tasks can each hold one lock and wait for the other's:

    mutex_lock(&bus->lock);             mutex_lock(&dev->lock);
    mutex_lock(&dev->lock);             mutex_lock(&bus->lock);

Agree on one order, or release the first lock before taking the second. As in lockdep, the order is one of
classes, and is followed across files and function pointers. A trylock ends no edge. Subclasses, pairs of
one class, and a lock that is held around both orders make no cycle. A cycle that rests on a pointer with
dozens of targets, on many tests of run-time state, or on a class that lockdep is told to split, is a note.
"""

from collections.abc import Iterator

from lockcheck.api import Finding, Program, Severity, Step, plain, rule
from lockcheck.api.provisional import ANY, Dependency, node, object_of, parts
from lockcheck_rules._shared import (
    asks_before_locking,
    changes_backend,
    hangs_on_a_far_put,
    is_a_test,
    passes_a_callback,
    taken,
)

_FAINTEST = 8
_MOST_DOUBT = 2
_MOST_DOUBT_IN_CALLBACKS = 6


@rule("lock-order", cwe=(833,))
def check(program: Program) -> Iterator[Finding]:
    blamed: set[tuple[str, str]] = set()
    cycles = [cycle for cycle in program.order.cycles() if _doubt(cycle) <= _FAINTEST and _can_deadlock(program, cycle)]
    for cycle in sorted(cycles, key=lambda cycle: (len(cycle), _doubt(cycle))):
        # The odd one out comes last, as the edge that closes the cycle does in lockdep's report.
        odd = max(range(len(cycle)), key=lambda at: _oddness(program, cycle[at]))
        cycle = cycle[odd + 1 :] + cycle[: odd + 1]
        edges = {(node(edge.outer.lock), node(edge.inner)) for edge in cycle}
        closing = (node(cycle[-1].outer.lock), node(cycle[-1].inner))
        if closing in blamed or (len(cycle) > 2 and not blamed.isdisjoint(edges)):
            continue
        blamed.add(closing)
        names = [_name(edge.outer.lock.cls, edge.outer.lock.subclass) for edge in cycle]
        yield Finding(
            Severity.WARNING if _is_convincing(program, cycle) else Severity.NOTE,
            cycle[-1].chain.place,
            f"locks are taken in a cycle: {' -> '.join(f'`{name}`' for name in (*names, names[0]))}",
            key=tuple(sorted(names)),
            steps=tuple(step for at, edge in enumerate(cycle) for step in _steps(at, edge)),
            help="take these locks in one order everywhere, or release the first before taking the next",
            locks=tuple(edge.outer.lock.cls for edge in cycle),
            details=_scenario(names),
        )


def _name(cls: str, subclass: str) -> str:
    return plain(cls) + (subclass and f"/{subclass}")


def _doubt(cycle: list[Dependency]) -> int:
    return sum(edge.chain.inner_doubt for edge in cycle)


def _oddness(program: Program, edge: Dependency) -> tuple[int, int]:
    return -program.order.witnesses[node(edge.outer.lock), node(edge.inner)], edge.chain.cost


def _pairs(cycle: list[Dependency]) -> Iterator[tuple[Dependency, Dependency]]:
    return zip(cycle, [*cycle[1:], cycle[0]], strict=True)


def _can_deadlock(program: Program, cycle: list[Dependency]) -> bool:
    classes = {edge.outer.lock.cls for edge in cycle}
    if len(classes) < len(cycle) or frozenset.intersection(*(edge.gates for edge in cycle)) - classes:
        return False
    return not any(
        edge.inner.shared and then.outer.lock.shared and program.kind(edge.inner).readers_nest
        for edge, then in _pairs(cycle)
    )


def _is_convincing(program: Program, cycle: list[Dependency]) -> bool:
    split = program.knowledge.names.many_classes
    if any(program.are_apart(edge.inner, then.outer.lock) for edge, then in _pairs(cycle)):
        return False
    if any(changes_backend(program, edge.chain) or program.is_split(edge.outer.lock) for edge in cycle):
        return False
    if any(is_a_test(edge.chain.function) or hangs_on_a_far_put(edge.chain) for edge in cycle):
        return False
    if any(_joins_two_instances(program, edge) for edge in cycle):
        return False
    # One loop takes them, and another may have released them all.
    if any(ANY in parts(edge.outer.lock.address) and not edge.outer.through for edge in cycle):
        return False
    # Those who write a callback cannot see the locks that it runs under, so more is likely to be overlooked.
    hidden = len(cycle) == 2 and any(passes_a_callback(program, edge.chain) for edge in cycle)
    if not hidden and any(program.nests(edge.inner.cls) or asks_before_locking(program, edge.chain) for edge in cycle):
        return False
    return _doubt(cycle) <= (_MOST_DOUBT_IN_CALLBACKS if hidden else _MOST_DOUBT) and not any(
        edge.is_crowded or edge.inner.cls in split or edge.inner.subclass == "?" or edge.chain.contradicts_itself
        for edge in cycle
    )


def _joins_two_instances(program: Program, edge: Dependency) -> bool:
    """Where each object has classes of its own, the locks of two objects make no cycle with those of one."""
    outer, inner = edge.outer.lock, edge.inner
    are_siblings = outer.cls.partition(".")[0] == inner.cls.partition(".")[0]
    is_split = are_siblings and program.has_a_class_for_each_instance(inner.cls)
    return is_split and object_of(outer.address) != object_of(inner.address)


def _steps(index: int, edge: Dependency) -> list[Step]:
    first = taken(edge.chain.function, edge.outer)
    outer, inner = _name(edge.outer.lock.cls, edge.outer.lock.subclass), _name(edge.inner.cls, edge.inner.subclass)
    return [Step(first.at, f"#{index} {outer} -> {inner}: {first.message}"), *edge.chain.steps(f"`{inner}` is taken")]


def _scenario(names: list[str]) -> tuple[str, ...]:
    """As lockdep draws it: the second CPU stands for all of the cycle but its closing edge."""
    first, last = f"lock({names[0]});", f"lock({names[-1]});"
    second = [first, *(f"lock({name});" for name in names[1:])]
    rows = [("CPU0", "CPU1"), ("----", "----"), (last, ""), *(("", text) for text in second), (first, "")]
    width = max(len(first), len(last)) + 4
    return (
        "Possible unsafe locking scenario:",
        *(f"  {a:<{width}}{b}".rstrip() for a, b in rows),
        "  *** DEADLOCK ***",
    )
