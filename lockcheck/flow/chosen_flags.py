"""Says when an allocation may sleep, where its flags are one of several constants."""

from functools import partial, reduce
from operator import and_

from msgspec.structs import replace

from lockcheck.flow.path_conditions import PathConditions
from lockcheck.flow.plan import Plan
from lockcheck.ir.facts import Guards, Site
from lockcheck.ir.graph import Block
from lockcheck.ir.terms import CONST, PHI, ZERO, binary, const


def with_chosen_flags(plan: Plan, conditions: PathConditions, site: Site, block: Block, index: int) -> Site:
    """The call as it is made with flags that allow sleeping, if all do or the parameters alone pick those."""
    if index >= len(site.arguments) or (flags := site.arguments[index])[0] != PHI:
        return site
    choices, blocking = plan.choices(flags), plan.knowledge.blocking_bit
    if not choices or any(choice[0] != CONST or choice[1] is None for choice in choices):
        return site

    def given(value: int, guards: Guards = ()) -> Site:
        """The flags come to zero unless the guards hold, so a caller that cannot tell gets no effect."""
        passed = (binary("!=" if truth else "==", test, ZERO) for test, truth in guards)
        picked = reduce(partial(binary, "*"), passed, const(value))
        return replace(site, arguments=(*site.arguments[:index], picked, *site.arguments[index + 1 :]))

    if (common := reduce(and_, (choice[1] for choice in choices))) & blocking:
        return given(common)
    # The test that picks the flags may also have taken a lock.
    for source in plan.graph.blocks if not site.holding.may else ():
        for value in (value for phi, value in source.moves if phi == flags and value[0] == CONST):
            tests = {(each.test, each.truth) for each in source.conditions()}
            guards = tuple(guard for guard in conditions[source.condition].guards if guard not in site.guards)
            if value[1] & blocking and guards and tests - {(c.test, c.truth) for c in block.conditions()} == {*guards}:
                return given(value[1], guards)
    return site
