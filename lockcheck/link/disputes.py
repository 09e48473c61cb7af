"""Chooses between two readings of callers that disagree: a contract that some of them break, or faults that cancel out.

Either way the code has a bug. The reading that needs fewer lines to be wrong decides where it is reported.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from lockcheck.ir.facts import Function, Imbalance

if TYPE_CHECKING:
    from lockcheck.link.contracts import Contracts, NetEffect


def is_disputed(contracts: Contracts, effect: NetEffect) -> bool:
    """Whether more functions would be at fault if it were a contract than if it were none.

    A caller that passes it on is neither. Its own callers speak for it, as one chance may have made it a contract.
    """
    symbol, family, acquired = effect
    function = contracts.symbols.by_symbol[symbol]
    alike = [i for i in function.imbalances if (i.hold.lock.family, i.acquired) == (family, acquired)]
    if not alike or not all(_may_be_a_fault(contracts, function, imbalance) for imbalance in alike):
        return False
    # All sections of one sort, such as RCU's, are one family, so what happens further up may be another's.
    is_a_section = family in contracts.symbols.knowledge.kinds
    relying: set[Function] = set()
    failing: set[Function] = set()
    carriers, seen = [(function, alike)], {function}
    for carrier, carried in carriers:
        undoers = contracts.undoing_callers(carrier, acquired)
        mine = {(carrier, imbalance) for imbalance in carried}
        callers = [c for c in dict.fromkeys(contracts.symbols.direct_callers(carrier.symbol)) if c is not carrier]
        if not callers or carrier in contracts.paired:
            relying.add(carrier)
        for caller in callers:
            passed = [i for i in caller.imbalances if not mine.isdisjoint(contracts.origins(caller, i))]
            carries = any(contracts.reason(caller, i) for i in passed)
            if caller in undoers or caller in contracts.paired or (carries and is_a_section):
                relying.add(caller)
            elif carries:
                carriers += [(caller, passed)] * (caller not in seen)
                seen.add(caller)
            elif _is_left_with(contracts, caller, passed, carrier, carried, carrier is function):
                failing.add(caller)
    return len(failing - relying) > len(relying)


def _may_be_a_fault(contracts: Contracts, function: Function, imbalance: Imbalance) -> bool:
    """Whether it is plain, or starts with one known lock in code that nothing else shows to hand it over."""
    if contracts.declaration(function, imbalance):
        return False
    if contracts.is_plain(function, imbalance):
        return True
    chain = {(function, imbalance), *contracts.all_origins(function, imbalance)}
    starts = [(start, own) for start, own in chain if not own.hold.through]
    return bool(starts) and all(
        own.hold.lock.family not in contracts.symbols.knowledge.kinds
        and contracts.is_plain(start, own._replace(counterpart=0))
        and not contracts.declaration(start, own)
        and (start is function or not contracts.undoing_callers(start, own.acquired))
        for start, own in starts
    )


def _is_left_with(
    contracts: Contracts,
    caller: Function,
    passed: list[Imbalance],
    callee: Function,
    effects: list[Imbalance],
    is_first: bool,
) -> bool:
    """Whether it is surely at fault, if it does not undo them. What memory decides may never happen for it."""
    family = effects[0].hold.lock.family
    if callee.summary.asks_memory or family in contracts.symbols.knowledge.kinds:
        return bool(passed) and all(contracts.is_plain(caller, i) for i in passed)
    if family in caller.withheld or any(not i.hold.lock.loose for i in passed):
        return True
    # It cannot tell whether it has the lock, and calls nothing that might know.
    is_untold = is_first and any(i.ambiguous and not i.hold.through for i in effects)
    others = (contracts.symbols.resolve(name, caller) for name in contracts.symbols.called_names(caller))
    knows = (other and other is not callee and family in other.unsettled for other in others)
    return is_untold and not any(i.counterpart for i in passed) and not any(knows)
