"""Finds the calls that lead to a lock which is held already."""

from typing import NamedTuple

from lockcheck.api import Hold, Program
from lockcheck.api.provisional import ACQUIRE, Chain, Effect, same_instance
from lockcheck_rules._shared import best


class Relock(NamedTuple):
    hold: Hold
    effect: Effect
    chain: Chain


def relocks(program: Program) -> list[Relock]:
    found = [
        Relock(hold, effect, chain)
        for holds, effect, chain, _ in program.encounters(ACQUIRE)
        for hold in holds
        if same_instance(hold.lock, effect.lock) and _deadlocks(program, hold, effect, chain)
    ]
    # A helper that asserts the lock, and each caller that takes it for that helper, are one fault.
    found = best(found, lambda r: (r.hold.lock.family, r.chain.function, r.chain.span), lambda r: (r.chain.cost,))
    asserted = {(r.hold.lock.family, r.chain.function) for r in found if r.hold.borrowed}
    return [r for r in found if not any((r.hold.lock.family, e.callee) in asserted for e in r.chain.edges())]


def _deadlocks(program: Program, hold: Hold, effect: Effect, chain: Chain) -> bool:
    kind = program.kind(effect.lock)
    if kind.nests or not kind.owned or (kind.readers_nest and hold.lock.shared and effect.lock.shared):
        return False
    if program.is_recursive(effect.lock):
        return False
    # The flow pass has judged a function's own primitives, path by path.
    return chain.rest is not None or all(a.hold.span != chain.span for a in chain.function.acquisitions)
