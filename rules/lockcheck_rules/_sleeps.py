"""Finds the calls that may sleep while a lock forbids it."""

import re

from lockcheck.api import Hold, Program
from lockcheck.api.provisional import SLEEP, Chain, Effect
from lockcheck_rules._shared import best, is_section

_RUNS_WITHOUT_FAULTS = re.compile(r"_(?:inatomic|inuser|nofault)(?:_|$)")


def _depends_on_the_caller(program: Program, effect: Effect) -> bool:
    """Allocation flags that are passed through say nothing about this function."""
    return any(program.effects.is_gfp_test(test) for test, _ in effect.guards)


def is_provided_for(program: Program, effect: Effect, chain: Chain) -> bool:
    """Whether the code has seen to it that this chain does not sleep where it must not."""
    return _depends_on_the_caller(program, effect) or _cannot_fault(program, chain) or _asks_a_helper(program, chain)


def _asks_a_helper(program: Program, chain: Chain) -> bool:
    helpers = (program.symbols.resolve(test[0], link.function) for link in chain.links() for test in link.tests)
    return bool(chain.doubt) and any(helper is not None and helper.asks_context for helper in helpers)


def _cannot_fault(program: Program, chain: Chain) -> bool:
    """Whether it ends in an access to user memory while page faults are off, as a function's name may promise."""
    return chain.end.label.strip("`") in program.knowledge.names.user_access and any(
        _RUNS_WITHOUT_FAULTS.search(link.function.name)
        or any("no_faults" in program.must_hold(link.function, site.holding) for site in link.sites)
        for link in chain.links()
    )


def sleeps_under_locks(program: Program) -> list[tuple[Hold, Chain]]:
    found = []
    for holds, effect, chain, _ in program.encounters(SLEEP):
        atomic = [hold for hold in holds if program.kind(hold.lock).atomic]
        if atomic and not is_provided_for(program, effect, chain):
            found.append((next((hold for hold in reversed(atomic) if not is_section(hold)), atomic[-1]), chain))
    found = best(found, lambda item: item[1].place, lambda item: (item[1].doubt, item[1].cost))
    # Where a callee is at fault under its own lock, its callers' locks add nothing.
    places = {chain.place for _, chain in found}
    return [(hold, chain) for hold, chain in found if not any(link.place in places for link in list(chain.links())[1:])]
