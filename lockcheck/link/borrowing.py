"""Tells a caller that lets go of its own caller's lock for a while from one in which two faults cancel out.

A release and then an acquisition leave a function in balance only if it starts with the lock.
"""

from functools import cache, partial

from lockcheck.ir.facts import Function, Site
from lockcheck.link.symbols import Symbols


class Borrowing:
    def __init__(self, symbols: Symbols) -> None:
        self._may_start_with = cache(partial(_may_start_with, symbols))

    def drops_what_it_lacks(self, caller: Function, callee: Function, family: str, acquired: bool) -> bool:
        """Whether all its calls of `callee` are halves of such a gap, and nothing gives it the lock."""
        calls = caller.calls_of(callee)
        holdings = [site.holding for site in caller.sites] + [taking.holding for taking in caller.acquisitions]
        if acquired:
            own = {hold.span for holding in holdings for hold in holding.may if not hold.borrowed}
            is_a_gap = all(family in site.holding.dropped and site.span not in own for site in calls)
        else:
            held = {hold.lock.family for site in calls for hold in site.holding.may if not hold.borrowed}
            is_a_gap = family not in held and any(family in holding.dropped for holding in holdings)
        return bool(calls) and is_a_gap and not self._may_start_with(caller, family)


def _may_start_with(symbols: Symbols, function: Function, family: str) -> bool:
    """Some chain of callers has it or says that it must. Sections such as RCU's begin in too many ways to tell."""
    if family in symbols.knowledge.kinds or not symbols.direct_callers(function.symbol):
        return True
    # Nearest first: all that leads to a function can be most of the program.
    queue, seen = [function], {function}
    for each in queue:
        if family in (*(demand.lock.family for demand in each.demands), *(cls for _, cls in each.annotated)):
            return True
        for caller in symbols.direct_callers(each.symbol):
            if any(site.holding.may and _gives(site, each, family) for site in caller.sites):
                return True
            if caller not in seen:
                seen.add(caller)
                queue.append(caller)
    return False


def _gives(site: Site, callee: Function, family: str) -> bool:
    holds = site.holding.may if site.callee in (callee.symbol, callee.name) else ()
    return any(hold.lock.family == family and not (hold.through and hold.lock.loose) for hold in holds)
