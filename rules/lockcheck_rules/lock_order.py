"""Lock classes are taken in an order that forms a cycle.

Two tasks can each hold one lock and wait for the other's:

    mutex_lock(&bus->lock);             mutex_lock(&dev->lock);
    mutex_lock(&dev->lock);             mutex_lock(&bus->lock);

Agree on one order, or release the first lock before taking the second. As in lockdep, the order is one of
classes, and is followed across files and function pointers. A trylock ends no edge. Subclasses, pairs of
one class, and a lock that is held around both orders make no cycle.
"""

from collections.abc import Iterator

from lockcheck.api import (
    AnyOf,
    Assumes,
    Claim,
    Dependency,
    Lock,
    Need,
    OneLock,
    Program,
    Unless,
    cycles,
    harmless,
    order_need,
    plain,
    rule,
)


@rule("lock-order", cwe=(833,))
def check(program: Program) -> Iterator[Claim]:
    for *others, closing in cycles(program):
        edges = [witnesses[0] for witnesses in (*others, closing)]
        names = [_name(edge.outer.lock) for edge in edges]
        before = [AnyOf(tuple((_need(at, witness),) for witness in witnesses)) for at, witnesses in enumerate(others)]
        # As in lockdep's report, the edge that closes the cycle comes last. Each place that makes it must change.
        for witness in closing:
            edges[-1] = witness
            reason = harmless(program, [*others, [witness]])
            meetings = [
                OneLock(edge.inner, then.outer.lock) for edge, then in zip(edges, [*edges[1:], edges[0]], strict=True)
            ]
            yield Claim(
                witness.chain.place,
                f"locks are taken in a cycle: {' -> '.join(f'`{name}`' for name in (*names, names[0]))}",
                key=tuple(sorted(names)),
                steps=(
                    *before,
                    _need(len(others), witness),
                    Unless(reason, reason),
                    Assumes("these orders are taken at once"),
                    *meetings,
                ),
                help="take these locks in one order everywhere, or release the first before taking the next",
                locks=tuple(edge.outer.lock.cls for edge in edges),
                details=_scenario(names),
            )


def _name(lock: Lock) -> str:
    return plain(lock.cls) + (lock.subclass and f"/{lock.subclass}")


def _need(index: int, edge: Dependency) -> Need:
    outer, inner = _name(edge.outer.lock), _name(edge.inner)
    return order_need(edge, f"`{inner}` is taken", f"#{index} {outer} -> {inner}: ")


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
