"""The names by which a function bears on others, and how it uses each."""

from collections.abc import Hashable, Iterable, Iterator

from lockcheck.ir.facts import Function, Holding, Site
from lockcheck.ir.lock_classes import lock_class, owner_of
from lockcheck.ir.terms import CONST, FIELD, FUNCTION, GLOBAL, INDEX, LOAD, Term, place_name
from lockcheck.packs.schema import Knowledge
from lockcheck.run.index.rows import Link

Mention = tuple[Link, str]


def mentions(function: Function, knowledge: Knowledge) -> set[Mention]:
    found = {(link, name) for link, name, _ in _uses(function, knowledge) if name}
    return found if function.static else found | {(Link.DEFINES, function.name)}


def differing(old: Iterable[Function], new: Iterable[Function], knowledge: Knowledge) -> set[Mention]:
    """The names that two versions of a function use in different ways."""
    before, after = (
        {(link, name, _manner(use)) for function in side for link, name, use in _uses(function, knowledge) if name}
        for side in (old, new)
    )
    return {(link, name) for link, name, _ in before ^ after}


def named_functions(function: Function, knowledge: Knowledge) -> set[str]:
    """Those that it calls by name, or whose value it takes."""
    names = {site.callee for site in function.sites if not (site.indirect or site.callee in knowledge.calls)}
    names.update(argument[1] for site in function.sites for argument in site.arguments if argument[0] == FUNCTION)
    return names.union(flow.source for flow in function.flows if not flow.from_slot)


def tested_globals(function: Function) -> set[str]:
    """Those on which its calls and acquisitions depend. It matters to a chain whether any function sets them."""
    tests = [site.premises for site in function.sites] + [taking.premises for taking in function.acquisitions]
    return {premise.name for premises in tests for premise in premises if premise.is_global}


def _uses(function: Function, knowledge: Knowledge) -> Iterator[tuple[Link, str, Hashable]]:
    for site in function.sites:
        is_primitive = site.callee in knowledge.calls
        if not is_primitive:
            yield Link.CALLS, site.callee, site
        for argument in site.arguments:
            if argument[0] == FUNCTION:
                yield Link.REFERS, argument[1], site
            elif is_primitive:
                yield from ((Link.USES, name, site) for name in _places(argument, knowledge))
        if is_primitive and (call := knowledge.calls[site.callee]).initialises:
            for lock in site.arguments[call.lock or 0 :][:1]:
                yield Link.USES, owner_of(lock_class(lock, knowledge.names.containers)), ""
    for taking in function.acquisitions:
        yield Link.USES, taking.hold.lock.cls, (taking.hold.lock[1:], taking.waits, taking.holding, taking.guards)
    for access in function.accesses:
        yield Link.USES, access.field, (access.write, access.private, access.holding)
    for imbalance in function.imbalances:
        yield Link.UNEVEN, imbalance.hold.lock.family, (imbalance.acquired, imbalance.everywhere)
    for flow in function.flows:
        yield Link.REFERS, flow.source, flow
    for transition in function.transitions:
        yield Link.USES, transition.field, (transition.old, transition.new, transition.holding)
    for use in function.stale_uses:
        yield Link.USES, use.collection, use.how
    yield from ((Link.USES, check.write.field, check.earlier is None) for check in function.stale_checks)
    yield from ((Link.USES, section.field, section.others) for section in function.sections)
    yield from ((Link.USES, demand.lock.cls, demand.mode) for demand in function.demands)
    yield from ((Link.USES, place_name(handle) or "", "") for _, handle in function.handles)
    yield from ((Link.USES, field.partition("=")[0], field) for field in function.sets)
    yield from ((Link.USES, name, "") for name in tested_globals(function))


def _places(argument: Term, knowledge: Knowledge) -> Iterator[str]:
    """The member that a primitive is given, and the work item or timer that this may be a part of."""
    if argument[0] == LOAD:
        argument = argument[1]
    if argument[0] in (FIELD, GLOBAL, INDEX):
        yield place_name(argument) or ""
        yield lock_class(argument, knowledge.names.containers)
        if argument[0] == FIELD:
            yield place_name(argument[1]) or ""


def _manner(use: Hashable) -> Hashable:
    """Without positions, and without the numbers of values, which any edit changes."""
    if isinstance(use, Site):
        arguments = tuple(term if term[0] in (CONST, FUNCTION) else place_name(term) for term in use.arguments)
        premises = tuple((premise.kind, premise.name) for premise in use.premises)
        return use.callee, arguments, _manner(use.holding), use.guards, premises, use.fresh
    if isinstance(use, Holding):
        return tuple(hold.lock[1:] for hold in use.may), use.must, use.dropped
    return tuple(map(_manner, use)) if isinstance(use, tuple) else use
