"""What would have to be known to tell a lost lock from a hand-over for which no contract was found."""

from collections.abc import Iterator

from lockcheck.ir.facts import Function, Imbalance
from lockcheck.ir.lock_classes import embedding_field
from lockcheck.ir.terms import FIELD, GLOBAL, INDEX, object_of, plain
from lockcheck.link.program import Program
from lockcheck.verify.builds import other_forms
from lockcheck.verify.partners import callbacks_set_by, could_be_meant, partner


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
    if _asks_by_trying(program, function, imbalance):
        yield "that the attempt succeeds, though a caller holds the lock"
    if imbalance.acquired and _is_freed(program, function, imbalance):
        yield "that any task can still want it, since its object is freed"
    opposites = [other for other in function.imbalances if other.acquired != imbalance.acquired]
    if any(other.hold.lock == hold.lock and other.everywhere for other in opposites) and imbalance.everywhere:
        yield f"that another call of `{function.name}` does not {does} it"
    if hold.lock.masks and not kind.excludes:
        return
    if callback := _completion(program, function, imbalance):
        yield f"that `{callback.name}` is not the one to {does} it"
    if other := _across_a_loan(program, function, imbalance):
        yield f"that `{other.name}` is not the one to {does} it"
    if mirror := _mirror(program, function, imbalance):
        yield f"that `{mirror.name}` is not the one to {does} it"
    if _is_another_form_of_a_half(program, function, imbalance):
        yield f"that it is not meant to, as `{function.name}` is under another choice of `#if`"
    if caller := _caller_of_this_form(program, function, imbalance):
        yield f"that `{caller.name}`, which is built under the same choices of `#if`, does not {does} it"
    if not (could_be_meant(function, imbalance) or (not kind.excludes and _always_keeps(function, imbalance))):
        return
    if not kind.excludes and not (imbalance.counterpart and kind.defers_frees):
        yield "that the code around it, which may be assembly, does not expect this"
    elif hold.lock.address[0] not in (FIELD, GLOBAL, INDEX) and not (opposites or kind.counts):
        yield f"that no other function will {does} it, by another name"
    elif function.path.endswith(".h") and _has_no_users(program, function):
        yield f"that the users of this header, which were not read, do not {does} it"
    elif _only_tries(function, imbalance):
        yield "that its result is not meant to tell its callers that they have the lock"
    elif _is_said_to_keep(function, imbalance) or _keeps_several(function, imbalance):
        yield "that it is not meant to lock for its callers"
    elif other := partner(program, function, imbalance):
        yield f"that `{other.name}` is not the one to {does} it"


def _completion(program: Program, function: Function, imbalance: Imbalance) -> Function | None:
    """The other half, where one exit alone keeps a lock and a callback that was stored only ever releases it.

    That exit is the one that has started the work, whatever its status looks like.
    """
    family = imbalance.hold.lock.family
    for taker in [function] if imbalance.acquired else program.contracts.uneven_in(family, True):
        keeps = [i for i in taker.imbalances if i.hold.lock.family == family]
        if len(keeps) == 1 and keeps[0].acquired and keeps[0].counterpart and not keeps[0].jumps:
            callbacks = callbacks_set_by(program, taker)
            for releaser in program.contracts.uneven_in(family, False):
                if releaser in callbacks and all(a.hold.lock.family != family for a in releaser.acquisitions):
                    if imbalance.acquired or releaser is function:
                        return releaser if imbalance.acquired else taker
    return None


def _across_a_loan(program: Program, function: Function, imbalance: Imbalance) -> Function | None:
    """The other half, where a callee only ever releases a lock that all its callers have, and their holder leaks it.

    The callees between them have lost the result that tells the two apart. With none between, that is two faults.
    """
    family, contracts = imbalance.hold.lock.family, program.contracts
    if not program.excludes(imbalance.hold.lock.cls):
        return None
    for releaser in contracts.uneven_in(family, False) if imbalance.acquired else [function]:
        halves = [i for i in releaser.imbalances if i.hold.lock.family == family]
        takes_first = any(a.hold.lock.family == family not in a.holding.dropped for a in releaser.acquisitions)
        if releaser.returns_value and not (
            takes_first or any(i.acquired or contracts.reason(releaser, i) for i in halves)
        ):
            for holder in _holders(program, releaser, family) if family in program.entry.must(releaser) else ():
                if holder.leaves(family, True) and function in (holder, releaser) and not holder.calls_of(releaser):
                    return releaser if imbalance.acquired else holder
    return None


def _holders(program: Program, callee: Function, family: str) -> Iterator[Function]:
    """The nearest callers that have taken such a lock themselves."""
    queue = [callee]
    for current in queue:
        for edge in (edge for edge in program.callers(current) if not edge.site.indirect):
            if any(
                hold.lock.family == family and not (hold.borrowed or hold.through) for hold in edge.site.holding.may
            ):
                yield edge.caller
            elif edge.caller not in queue:
                queue.append(edge.caller)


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


def _is_an_attempt(function: Function, leak: Imbalance) -> bool:
    return leak.acquired and any(each.hold.span == leak.hold.span and not each.waits for each in function.acquisitions)


def _asks_by_trying(program: Program, function: Function, imbalance: Imbalance) -> bool:
    """Code can assert that its callers hold a lock by trying for it, and then has no need to release it."""
    hold = imbalance.hold
    if not (_is_an_attempt(function, imbalance) and program.kind(hold.lock).in_user_space) or imbalance.counterpart:
        return False
    return any(holder is not function for holder in _holders(program, function, hold.lock.family))


def _only_tries(function: Function, imbalance: Imbalance) -> bool:
    """It tries for its caller's lock, calls nothing, and says how that went."""
    tells = function.returns_value and not (imbalance.ambiguous or imbalance.counterpart or imbalance.on_error)
    return _is_an_attempt(function, imbalance) and tells and not function.sites


def _is_said_to_keep(function: Function, imbalance: Imbalance) -> bool:
    """Its result says when it has kept the lock, and for a checker that cannot follow that, it feigns the rest."""
    is_told = imbalance.acquired and imbalance.counterpart and not imbalance.ambiguous
    has_dropped = any(imbalance.hold.lock.family in taking.holding.dropped for taking in function.acquisitions)
    return bool(is_told) and ("acquires", imbalance.hold.lock.cls) in function.annotated and not has_dropped


def _keeps_several(function: Function, imbalance: Imbalance) -> bool:
    """It takes one lock of a class under another, and releases none. One lost unlock does not explain that."""
    family = imbalance.hold.lock.family
    nested = (each for each in function.acquisitions if each.hold.lock.family == family and each.hold.lock.subclass)
    keeps = imbalance.acquired and not imbalance.counterpart
    return keeps and any(hold.lock.family == family for each in nested for hold in each.holding.may)


def _always_keeps(function: Function, imbalance: Imbalance) -> bool:
    """It lets go only on the way, as between two attempts."""
    family, outcomes = imbalance.hold.lock.family, function.summary.outcomes
    keeping = [any(lock.family == family and not lock.loose for lock in outcome.acquired) for outcome in outcomes]
    return imbalance.acquired and bool(keeping) and all(keeping)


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


def _is_taken_alone(function: Function, imbalance: Imbalance) -> bool:
    """Whether it waited for the lock with no transaction as its nest lock, and releases it on other paths."""
    hold = imbalance.hold
    waited = any(taking.waits and taking.hold.span == hold.span for taking in function.acquisitions)
    return imbalance.acquired and waited and not hold.lock.subclass and bool(imbalance.counterpart)
