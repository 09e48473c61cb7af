"""Finds the other half of a hand-over by how the two functions are used: their callers, tables and wrappers.

Two bugs are each other's opposite too, so that alone counts for nothing.
"""

from collections.abc import Iterator

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function, Imbalance
from lockcheck.ir.graph import Graph, Span
from lockcheck.ir.terms import ANY, FUNCTION, RESULT, mentions
from lockcheck.link.program import Program
from lockcheck.packs.schema import Kind
from lockcheck.verify.control_flow import exits_past, is_reached_without, leads_to
from lockcheck.verify.routes import Graphs

Half = tuple[Function, Imbalance]


def partner(program: Program, function: Function, imbalance: Imbalance) -> Function | None:
    """One that the linked facts tie to it."""
    mine = function, imbalance
    other = next((theirs[0] for theirs in _candidates(program, imbalance) if _are_tied(program, mine, theirs)), None)
    return None if other and _has_asked(program, function, imbalance, other) else other


def partner_in_callers(program: Program, graphs: Graphs, function: Function, imbalance: Imbalance) -> Function | None:
    """One that callers use as its other half. To call both is not enough: they do that with any two operations."""
    mine = function, imbalance
    for theirs in _candidates(program, imbalance) if could_be_meant(*mine) else ():
        if not (program.contracts.reason(*theirs) or _has_asked(program, *mine, theirs[0])):
            if _are_used_as_halves(program, graphs, *((mine, theirs) if imbalance.acquired else (theirs, mine))):
                return theirs[0]
    return None


def could_be_meant(function: Function, imbalance: Imbalance) -> bool:
    """The function never does the other half, or keeps the lock when it succeeds and has a way to say so."""
    if not imbalance.counterpart:
        return True
    if imbalance.hold.through:
        return not (imbalance.acquired and imbalance.on_error)
    return imbalance.acquired and function.returns_value and not imbalance.on_error


def callbacks_set_by(program: Program, function: Function) -> set[Function]:
    """The functions that it stores, or hands over under a lock, to be called later, and theirs in turn."""

    def stored(setter: Function) -> Iterator[Function]:
        symbols = [flow.source for flow in setter.flows if not flow.from_slot]
        symbols += [a[1] for site in setter.sites if site.holding.may for a in site.arguments if a[0] == FUNCTION]
        named = (program.symbols.resolve(symbol, setter) for symbol in symbols)
        return (callback for callback in named if callback)

    return reachable(stored(function), stored)


def opposites(program: Program, imbalance: Imbalance) -> Iterator[Half]:
    """All that do the opposite to a lock of its family."""
    family, acquired = imbalance.hold.lock.family, imbalance.acquired
    for other in program.contracts.uneven_in(family, not acquired):
        yield from ((other, i) for i in other.imbalances if i.acquired != acquired and i.hold.lock.family == family)


def _candidates(program: Program, imbalance: Imbalance) -> Iterator[Half]:
    """A reader's unlock is no half of a writer's lock. Which a wrapper does may turn on its arguments."""
    hold = imbalance.hold
    for other, half in opposites(program, imbalance):
        is_in_its_mode = hold.through or half.hold.lock.shared == hold.lock.shared
        if is_in_its_mode and not half.stranded and could_be_meant(other, half):
            yield other, half


def _has_asked(program: Program, function: Function, stray: Imbalance, taker: Function) -> bool:
    """Whether it has called the taker on every path to its release, which is then stray only if that call failed."""
    sites = {site.span: site for site in function.sites}
    taking, release = sites.get(stray.counterpart), sites.get(stray.hold.span)
    if stray.acquired or not (taking and release) or program.symbols.resolve(taking.callee, function) is not taker:
        return False
    return set(taking.premises) <= set(release.premises) and set(taking.guards) <= set(release.guards)


def _are_tied(program: Program, mine: Half, theirs: Half) -> bool:
    (function, imbalance), (other, half), contracts = mine, theirs, program.contracts
    if contracts.reason(other, half):
        return _is_one_more_use(program, mine, theirs)
    if imbalance.hold.through:
        return True
    (taker, taking), (releaser, release) = (mine, theirs) if imbalance.acquired else (theirs, mine)
    kind = program.kind(imbalance.hold.lock)
    is_wrapped = _looks_meant(program, mine) and any(callee.only_locks for callee, _ in contracts.origins(*theirs))
    if (is_wrapped or contracts.is_by_wrappers(*theirs)) and can_meet(program, mine, other):
        return True
    if _calls_through_a_slot(program, releaser, taker, taking.hold.lock.family):
        return True
    if program.takers(taking.hold.lock.cls) == [taker]:
        # Nothing else takes that lock, and this tells its caller when it has kept it. A spinlock cannot go far.
        goes_far = not (kind.atomic or taking.ambiguous)
        if taker.returns_locked or (taking.counterpart and (goes_far or can_meet(program, mine, other))):
            return True
    if not (taking.on_error or release.counterpart) and releaser in callbacks_set_by(program, taker):
        return True
    if (
        taking.counterpart
        and not (taking.on_error or release.counterpart)
        and _common_callers(program, taker, releaser)
    ):
        # A section is opened for a caller, or a lock claimed, unless that fails, and the same caller ends that.
        if not kind.excludes or (not kind.atomic and not any(each.waits for each in taker.acquisitions)):
            return True
    # To let go on failure alone is what the first half of a pair of operations does.
    has_both_halves = bool(imbalance.counterpart or half.counterpart)
    return _can_be_kept(kind) and _share_a_table(program, function, other, has_both_halves)


def _can_be_kept(kind: Kind) -> bool:
    """Whether its holder may wait, so that it can be held from one operation to the next."""
    return kind.excludes and not kind.atomic


def _is_one_more_use(program: Program, mine: Half, theirs: Half) -> bool:
    """The other has a contract, so its uses are accounted for, unless the lock travels with an object or a pointer."""
    (function, imbalance), (other, half), contracts = mine, theirs, program.contracts
    family = half.hold.lock.family
    if other.only_locks:
        # A table has no use for one half alone.
        halves = (f for f in contracts.uneven_in(family, imbalance.acquired) if _share_a_table(program, f, other))
        is_whole = any((each.symbol, family, imbalance.acquired) in contracts.reasons for each in halves)
        return not imbalance.counterpart and _share_a_table(program, function, other) and not is_whole
    if imbalance.hold.through or (_is_one_of_a_pair(program, function) and other in program.pointers.slots_of):
        return True
    if not (other.returns_locked and (half.acquired or _looks_meant(program, mine))):
        return False
    kept = (lock for outcome in other.summary.outcomes for lock in outcome.acquired if lock.family == family)
    travels = any(mentions(lock.address, RESULT) or mentions(lock.address, ANY) for lock in kept)
    return (half.acquired and travels) or can_meet(program, mine, other)


def _are_used_as_halves(program: Program, graphs: Graphs, taking: Half, releasing: Half) -> bool:
    (taker, kept), (releaser, release) = taking, releasing
    has_both_halves = bool(kept.counterpart or release.counterpart)
    if has_both_halves and not _can_be_kept(program.kind(kept.hold.lock)):
        return False
    may_fail = kept.ambiguous or not all(outcome.acquired for outcome in taker.summary.outcomes)
    users = 0
    for caller in _common_callers(program, taker, releaser):
        graph = graphs(caller)
        takes, releases = ([site.span for site in caller.calls_of(half)] for half in (taker, releaser))
        if graph is None or any(leads_to(graph, span, releases) for span in takes):
            if has_both_halves:
                return True
            users += graph is None or _encloses(graph, takes, releases, may_fail)
    return users > 1  # One may be chance.


def _encloses(graph: Graph, takes: list[Span], releases: list[Span], may_fail: bool) -> bool:
    """Whether the second call always follows the first, and not only to take back its work when a later step fails."""
    if may_fail:
        return not any(is_reached_without(graph, span, takes) for span in releases)
    return any(not exits_past(graph, releases, span) for span in takes)


def can_meet(program: Program, mine: Half, other: Function) -> bool:
    """Whether a lock has a way from one to the other, or nothing is known of how either is used.

    Else one bug, anywhere, would excuse all its opposites.
    """
    function = mine[0]
    if not any(program.callers(each) or each in program.pointers.slots_of for each in (function, other)):
        return True
    if program.symbols.is_exported(function) and program.symbols.is_exported(other):
        return True
    if _is_called_with_it(program, mine) or _common_callers(program, function, other):
        return True
    is_called = function in program.symbols.direct_callers(other.symbol)
    is_caller = other in program.symbols.direct_callers(function.symbol)
    return is_called or is_caller or _share_a_table(program, function, other, True)


def _calls_through_a_slot(program: Program, releaser: Function, taker: Function, family: str) -> bool:
    """Whether, before its release, it calls an operation that passes the call on to the taker."""
    operations = program.symbols.direct_callers(taker.symbol)
    edges = (edge for operation in operations for edge in program.callers(operation) if edge.caller is releaser)
    return any(edge.site.indirect and family not in edge.site.holding.dropped for edge in edges)


def _looks_meant(program: Program, half: Half) -> bool:
    return bool(half[1].counterpart) or _is_called_with_it(program, half)


def _is_called_with_it(program: Program, half: Half) -> bool:
    function, imbalance = half
    holds = (hold for edge in program.callers(function) if not edge.choices for hold in edge.site.holding.may)
    return not imbalance.acquired and any(hold.lock.family == imbalance.hold.lock.family for hold in holds)


def _common_callers(program: Program, first: Function, second: Function) -> list[Function]:
    theirs = set(program.symbols.direct_callers(second.symbol))
    return [caller for caller in dict.fromkeys(program.symbols.direct_callers(first.symbol)) if caller in theirs]


def _is_one_of_a_pair(program: Program, function: Function) -> bool:
    return any(map(program.knowledge.is_half_of_a_pair, program.pointers.slots_of.get(function, ())))


def _share_a_table(program: Program, first: Function, second: Function, with_callers: bool = False) -> bool:
    """Two entries that fill one member, or that one call picks from, are used alike, and so are no opposites."""
    ours, theirs = (set(program.pointers.slots_of.get(each, ())) for each in (first, second))
    are_alike = ours == theirs and any(slot[0] != "?" and ("." in slot or program.calls.through(slot)) for slot in ours)
    tables = _tables(program, first, with_callers)
    return not (are_alike or tables.isdisjoint(_tables(program, second, with_callers)))


def _tables(program: Program, function: Function, with_callers: bool) -> set[str]:
    functions = [function, *(edge.caller for edge in program.callers(function) if with_callers and not edge.choices)]
    halves = (each for each in functions if _may_pair(program, each))
    return {table for each in halves for table in program.pointers.tables_of.get(each, ())}


def _may_pair(program: Program, function: Function) -> bool:
    """Whether it fills a slot of which the platform allows a hand-over, or of which nothing is known."""
    slots = program.pointers.slots_of.get(function, ())
    return _is_one_of_a_pair(program, function) or not any(map(program.knowledge.names.is_balanced, slots))
