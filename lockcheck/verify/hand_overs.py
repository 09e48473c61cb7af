"""What would have to be known to tell a lost lock from a hand-over for which no contract was found."""

from collections.abc import Iterator

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function, Imbalance
from lockcheck.ir.lock_classes import embedding_field
from lockcheck.ir.terms import FIELD, FUNCTION, GLOBAL, INDEX, object_of, plain
from lockcheck.link.program import Program
from lockcheck.verify.builds import other_forms


def possible_hand_overs(program: Program, function: Function, imbalance: Imbalance) -> Iterator[str]:
    """Each is a fact that the claim needs, and that is not shown."""
    hold, kind = imbalance.hold, program.kind(imbalance.hold.lock)
    does = "release" if imbalance.acquired else "take"
    if imbalance.stranded:
        return
    if kind.joins_a_transaction and not _is_taken_alone(function, imbalance):
        yield f"that the transaction which it belongs to does not {does} it"
    if not program.contracts.is_unconditional(function, imbalance):
        # The function shows that it means to release the lock, and this path returns another status.
        means_to = imbalance.acquired and imbalance.counterpart not in (0, hold.span)
        is_an_exit = means_to and (imbalance.on_error or imbalance.with_a_status)
        if not (is_an_exit and program.contracts.is_exact(function, imbalance)):
            yield f"that `{plain(hold.through)}` does that to the lock on this path"
    if imbalance.acquired and _is_freed(program, function, imbalance):
        yield "that any task can still want it, since its object is freed"
    opposites = [other for other in function.imbalances if other.acquired != imbalance.acquired]
    if any(other.hold.lock == hold.lock and other.everywhere for other in opposites) and imbalance.everywhere:
        yield f"that another call of `{function.name}` does not {does} it"
    if hold.lock.masks and not kind.excludes:
        return
    if callback := _completion(program, function, imbalance):
        yield f"that `{callback.name}` is not the one to {does} it"
    if mirror := _mirror(program, function, imbalance):
        yield f"that `{mirror.name}` is not the one to {does} it"
    if _is_another_form_of_a_half(program, function, imbalance):
        yield f"that it is not meant to, as `{function.name}` is under another choice of `#if`"
    if caller := _caller_of_this_form(program, function, imbalance):
        yield f"that `{caller.name}`, which is built under the same choices of `#if`, does not {does} it"
    if not (_could_be_meant(function, imbalance) or (not kind.excludes and _always_keeps(function, imbalance))):
        return
    if not kind.excludes and not (imbalance.counterpart and kind.defers_frees):
        yield "that the code around it, which may be assembly, does not expect this"
    elif hold.lock.address[0] not in (FIELD, GLOBAL, INDEX) and not (opposites or kind.counts):
        yield f"that no other function will {does} it, by another name"
    elif function.path.endswith(".h") and _has_no_users(program, function):
        yield f"that the users of this header, which were not read, do not {does} it"
    elif _only_tries(function, imbalance):
        yield "that its result is not meant to tell its callers that they have the lock"
    elif partner := _partner(program, function, imbalance):
        yield f"that `{partner.name}` is not the one to {does} it"


def _completion(program: Program, function: Function, imbalance: Imbalance) -> Function | None:
    """The other half, where one exit alone keeps a lock and a callback that was stored only ever releases it.

    That exit is the one that has started the work, whatever its status looks like.
    """
    family = imbalance.hold.lock.family
    for taker in [function] if imbalance.acquired else program.contracts.uneven_in(family, True):
        keeps = [i for i in taker.imbalances if i.hold.lock.family == family]
        if len(keeps) == 1 and keeps[0].acquired and keeps[0].counterpart and not keeps[0].jumps:
            callbacks = _callbacks_set_by(program, taker)
            for releaser in program.contracts.uneven_in(family, False):
                if releaser in callbacks and all(a.hold.lock.family != family for a in releaser.acquisitions):
                    if imbalance.acquired or releaser is function:
                        return releaser if imbalance.acquired else taker
    return None


def _is_another_form_of_a_half(program: Program, function: Function, imbalance: Imbalance) -> bool:
    """Callers are linked to one definition. They use the others in the same way, whichever lock those choose."""
    linked = program.symbols.by_symbol[function.symbol]
    halves = (half for half in linked.imbalances if half.acquired == imbalance.acquired)
    is_whole = linked.span != function.span and imbalance.everywhere and not imbalance.counterpart
    return is_whole and any(program.contracts.reason(linked, half) for half in halves)


def _caller_of_this_form(program: Program, function: Function, imbalance: Imbalance) -> Function | None:
    """One that is left with the other half, since it was told only of the form that calls are linked to."""
    for caller in program.symbols.direct_callers(function.symbol) if function.variant else ():
        if caller.leaves(imbalance.hold.lock.family, not imbalance.acquired):
            if any(function in other_forms(program, caller, site) for site in caller.sites):
                return caller
    return None


def _has_no_users(program: Program, function: Function) -> bool:
    return all(edge.caller.path == function.path for edge in program.callers(function))


def _is_freed(program: Program, function: Function, imbalance: Imbalance) -> bool:
    """That is another rule's matter."""
    calls, address = program.knowledge.calls, imbalance.hold.lock.address
    for site in (site for site in function.sites if site.callee in calls and imbalance.hold in site.holding.may):
        at = calls[site.callee].frees
        if at is not None and address != object_of(address) in map(object_of, site.arguments[at:][:1]):
            return True
    return False


def _could_be_meant(function: Function, imbalance: Imbalance) -> bool:
    """The function never does the other half, or keeps the lock when it succeeds and has a way to say so."""
    if not imbalance.counterpart:
        return True
    if imbalance.hold.through:
        return not (imbalance.acquired and imbalance.on_error)
    return imbalance.acquired and function.returns_value and not imbalance.on_error


def _only_tries(function: Function, imbalance: Imbalance) -> bool:
    """It tries for its caller's lock, calls nothing, and says how that went."""
    hold = imbalance.hold
    tries = any(taking.hold.span == hold.span and not taking.waits for taking in function.acquisitions)
    tells = function.returns_value and not (imbalance.ambiguous or imbalance.counterpart or imbalance.on_error)
    return imbalance.acquired and tries and tells and not function.sites


def _always_keeps(function: Function, imbalance: Imbalance) -> bool:
    """It lets go only on the way, as between two attempts."""
    family, outcomes = imbalance.hold.lock.family, function.summary.outcomes
    keeping = [any(lock.family == family and not lock.loose for lock in outcome.acquired) for outcome in outcomes]
    return imbalance.acquired and bool(keeping) and all(keeping)


def _is_one_of_a_pair(program: Program, function: Function) -> bool:
    return any(map(program.knowledge.is_half_of_a_pair, program.pointers.slots_of.get(function, ())))


def _partner(program: Program, function: Function, imbalance: Imbalance) -> Function | None:
    """A function that does the other half, where more than that ties the two together.

    Two bugs are each other's opposite too, so that alone counts for nothing.
    """
    family = imbalance.hold.lock.family
    for other in program.contracts.uneven_in(family, not imbalance.acquired):
        for half in other.imbalances:
            if half.acquired != imbalance.acquired and half.hold.lock.family == family and not half.stranded:
                if _could_be_meant(other, half) and _are_tied(program, (function, imbalance), (other, half)):
                    return None if _has_asked(program, function, imbalance, other) else other
    return None


def _has_asked(program: Program, function: Function, stray: Imbalance, taker: Function) -> bool:
    """Whether it has called the taker on every path to its release, which is then stray only if that call failed."""
    sites = {site.span: site for site in function.sites}
    taking, release = sites.get(stray.counterpart), sites.get(stray.hold.span)
    if stray.acquired or not (taking and release) or program.symbols.resolve(taking.callee, function) is not taker:
        return False
    return set(taking.premises) <= set(release.premises) and set(taking.guards) <= set(release.guards)


def _are_tied(program: Program, mine: tuple[Function, Imbalance], theirs: tuple[Function, Imbalance]) -> bool:
    (function, imbalance), (other, half), contracts = mine, theirs, program.contracts
    looks_meant = bool(imbalance.counterpart) or _is_called_with_it(program, function, imbalance)
    if contracts.reason(other, half):
        if other.only_locks and not imbalance.counterpart and _share_a_table(program, function, other, False):
            return True  # A table has no use for one half alone.
        # Its uses are accounted for, unless the lock travels with an object or behind a pointer.
        in_slots = _is_one_of_a_pair(program, function) and other in program.pointers.slots_of
        travels = other.returns_locked and (half.acquired or looks_meant)
        return not other.only_locks and (in_slots or travels or bool(imbalance.hold.through))
    if looks_meant and any(callee.only_locks for callee, _ in contracts.origins(other, half)):
        return True
    taker, taking = mine if imbalance.acquired else theirs
    if program.takers(taking.hold.lock.cls) == [taker] and (taking.counterpart or taker.returns_locked):
        return True  # Nothing else takes that lock, and this tells its caller when it has kept it.
    releaser, release = theirs if imbalance.acquired else mine
    if not (taking.on_error or release.counterpart) and releaser in _callbacks_set_by(program, taker):
        return True
    if imbalance.hold.through or contracts.is_by_wrappers(other, half):
        return True
    callers, others = (set(program.symbols.direct_callers(each.symbol)) for each in (function, other))
    if len(callers & others) > 1 and not (imbalance.counterpart or half.counterpart):
        return True  # One caller of both may be chance.
    if callers & others and taking.counterpart and not (taking.on_error or release.counterpart):
        if not program.kind(imbalance.hold.lock).excludes:
            return True  # A section is opened for a caller, unless that fails, and the same caller closes it.
    if not program.kind(imbalance.hold.lock).sleeps:
        return False
    # To let go on failure alone is what the first half of a pair of operations does.
    if imbalance.counterpart or half.counterpart:
        return bool(callers & others) or _share_a_table(program, function, other, True)
    return _share_a_table(program, function, other, False)


def _mirror(program: Program, function: Function, imbalance: Imbalance) -> Function | None:
    """A function that is left with the other half of this lock and of another too. That is no chance."""

    def halves(each: Function, acquired: bool) -> set[tuple[str, str]]:
        unexplained = (i for i in each.imbalances if i.acquired == acquired and not program.contracts.reason(each, i))
        locks = (i.hold.lock for i in unexplained if not i.on_error and program.excludes(i.hold.lock.cls))
        return {(lock.cls, embedding_field(lock.address)) for lock in locks}

    mine = halves(function, imbalance.acquired)
    others = program.contracts.uneven_in(imbalance.hold.lock.family, not imbalance.acquired) if len(mine) > 1 else ()
    mirrors = (
        other for other in others if other is not function and len(mine & halves(other, not imbalance.acquired)) > 1
    )
    return None if imbalance.on_error else next(mirrors, None)


def _callbacks_set_by(program: Program, function: Function) -> set[Function]:
    """The functions that it stores, or hands over under a lock, to be called later, and theirs in turn."""

    def stored(setter: Function) -> Iterator[Function]:
        symbols = [flow.source for flow in setter.flows if not flow.from_slot]
        symbols += [a[1] for site in setter.sites if site.holding.may for a in site.arguments if a[0] == FUNCTION]
        named = (program.symbols.resolve(symbol, setter) for symbol in symbols)
        return (callback for callback in named if callback)

    return reachable(stored(function), stored)


def _share_a_table(program: Program, first: Function, second: Function, with_callers: bool) -> bool:
    return not _tables(program, first, with_callers).isdisjoint(_tables(program, second, with_callers))


def _is_called_with_it(program: Program, function: Function, imbalance: Imbalance) -> bool:
    holds = (hold for edge in program.callers(function) if not edge.choices for hold in edge.site.holding.may)
    return not imbalance.acquired and any(hold.lock.family == imbalance.hold.lock.family for hold in holds)


def _tables(program: Program, function: Function, with_callers: bool) -> set[str]:
    functions = [function, *(edge.caller for edge in program.callers(function) if with_callers and not edge.choices)]
    halves = (each for each in functions if _may_pair(program, each))
    return {table for each in halves for table in program.pointers.tables_of.get(each, ())}


def _may_pair(program: Program, function: Function) -> bool:
    """Whether it fills a slot of which the platform allows a hand-over, or of which nothing is known."""
    slots = program.pointers.slots_of.get(function, ())
    return _is_one_of_a_pair(program, function) or not any(map(program.knowledge.names.is_balanced, slots))


def _is_taken_alone(function: Function, imbalance: Imbalance) -> bool:
    """Whether it waited for the lock with no transaction as its nest lock, and releases it on other paths."""
    hold = imbalance.hold
    waited = any(taking.waits and taking.hold.span == hold.span for taking in function.acquisitions)
    return imbalance.acquired and waited and not hold.lock.subclass and bool(imbalance.counterpart)
