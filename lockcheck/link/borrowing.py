"""Tells a caller that lets go of its own caller's lock for a while from one in which two faults cancel out.

A release and then an acquisition leave a function in balance only if it starts with the lock.
"""

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function
from lockcheck.link.symbols import Symbols


def drops_what_it_lacks(symbols: Symbols, caller: Function, callee: Function, family: str, acquired: bool) -> bool:
    """Whether all its calls of `callee` are halves of such a gap, and nothing gives it the lock."""
    calls = caller.calls_of(callee)
    holdings = [site.holding for site in caller.sites] + [taking.holding for taking in caller.acquisitions]
    if acquired:
        own = {hold.span for holding in holdings for hold in holding.may if not hold.borrowed}
        is_a_gap = all(family in site.holding.dropped and site.span not in own for site in calls)
    else:
        held = {hold.lock.family for site in calls for hold in site.holding.may if not hold.borrowed}
        is_a_gap = family not in held and any(family in holding.dropped for holding in holdings)
    return bool(calls) and is_a_gap and not _may_start_with(symbols, caller, family)


def _may_start_with(symbols: Symbols, function: Function, family: str) -> bool:
    """Some chain of callers has it or says that it must. Sections such as RCU's begin in too many ways to tell."""
    if family in symbols.knowledge.kinds or not symbols.direct_callers(function.symbol):
        return True
    for each in reachable([function], lambda callee: symbols.direct_callers(callee.symbol)):
        if family in (*(demand.lock.family for demand in each.demands), *(cls for _, cls in each.annotated)):
            return True
        sites = (site for caller in symbols.direct_callers(each.symbol) for site in caller.calls_of(each))
        holds = (hold for site in sites for hold in site.holding.may if not (hold.through and hold.lock.loose))
        if any(hold.lock.family == family for hold in holds):
            return True
    return False
