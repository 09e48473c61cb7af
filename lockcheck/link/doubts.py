"""Reasons to think that an imbalance is no bug, though nothing proves it a hand-over."""

from collections.abc import Iterator

from lockcheck.ir.facts import Function, Imbalance, Site
from lockcheck.ir.terms import APPLY, INDEX, LOAD, LOCAL, PARAM, PHI, VALUE, ZERO, object_of, parts, plain, root_of
from lockcheck.link.naming import LOCKS, NAMED_FOR_IT, SAYS, differ_by_a_word
from lockcheck.link.symbols import Symbols

_FEW_CALLS = 3


def doubt_about(symbols: Symbols, function: Function, imbalance: Imbalance, takers: list[Function]) -> str:
    """Empty if there is none. `takers` are the functions that return with such a lock."""
    return (
        _about_the_path(symbols, function, imbalance)
        or _about_the_lock(symbols, function, imbalance)
        or _about_callees(symbols, function, imbalance, takers)
        or _about_its_purpose(symbols, function, imbalance)
    )


def _about_the_path(symbols: Symbols, function: Function, imbalance: Imbalance) -> str:
    family = imbalance.hold.lock.family
    if imbalance.everywhere:
        return ""
    if function.blurred:
        return "it has too many paths to be sure that this one is possible"
    by_callees = any(undoing.family == family for undoing in function.undoes)
    if imbalance.juggled and (by_callees or function.leaves(family, not imbalance.acquired)):
        return "it reaches such locks by many routes, which may be one"
    is_confused = any(other.hedged and other.hold.lock.family == family for other in function.imbalances)
    if imbalance.hedged or (is_confused and not imbalance.after_failure_of):
        return "the test before the unlock may tell whether it is held"
    if imbalance.hold.through and any(p[0] == INDEX and p[2][0] == PHI for p in parts(imbalance.hold.lock.address)):
        return "a loop picks the lock, and its last turn may leave it in either state"
    if (failed := symbols.resolve(imbalance.after_failure_of, function)) and _cannot_fail(symbols, failed):
        return f"as `{failed.name}` is now, it cannot fail"
    return ""


def _about_the_lock(symbols: Symbols, function: Function, imbalance: Imbalance) -> str:
    lock = imbalance.hold.lock
    if lock.address[0] == LOCAL and not lock.cls and not imbalance.everywhere:
        return "a callee chose this lock, and may not have taken it"
    if _may_have_two_names(function, imbalance):
        return "it also does the opposite, to what may be the same lock"
    if imbalance.acquired:
        return ""
    if any(_gives_a_lock_to_a_callback(symbols, site) for site in function.sites):
        return "the last reference may have brought the lock with it"
    if _was_chosen_by_a_callee(function, imbalance):
        return "a callee chose this lock, and may have taken it"
    if not imbalance.counterpart and lock.address[0] in (VALUE, APPLY):
        return "the call that returned this lock may have taken it"
    return "on this path the pointer to it is NULL" if root_of(lock.address)[:2] == ZERO[:2] else ""


def _about_callees(symbols: Symbols, function: Function, imbalance: Imbalance, takers: list[Function]) -> str:
    acquired, through = imbalance.acquired, plain(imbalance.hold.through)
    callee = symbols.resolve(imbalance.hold.through, function) if through else None
    if through and not acquired and not imbalance.counterpart and not _has_a_known_opposite(through, takers):
        if callee is None or callee.path != function.path or callee.sites:
            return "the function that takes it was not followed"
    if callee is not None and not _is_plain_wrapper(callee, imbalance):
        return f"`{through}` does that on some paths only"
    if callee is not None and callee.sites and not (acquired and imbalance.counterpart):
        return f"`{through}` does more than lock or unlock, and may not always"
    partner = _counterpart(symbols, function, imbalance)
    if partner is not None and (_decides_for_itself(partner) or (partner.sites and not acquired)):
        return f"`{partner.name}` {'releases' if acquired else 'takes'} it on some paths only"
    is_handed = root_of(imbalance.hold.lock.address)[0] == PARAM
    for site in unread_sites(symbols, function, imbalance):
        if (LOCKS if is_handed else NAMED_FOR_IT)[not acquired].search(site.callee):
            return f"`{plain(site.callee)}` was not read, and may {'release' if acquired else 'take'} it"
    return ""


def _about_its_purpose(symbols: Symbols, function: Function, imbalance: Imbalance) -> str:
    acquired, lock = imbalance.acquired, imbalance.hold.lock
    if ("acquires", lock.cls) in function.annotated and imbalance.counterpart and not imbalance.on_error:
        return "it is declared to release and take this lock"
    if not acquired and ("must_hold", lock.cls) in function.annotated and _may_say_so(symbols, function):
        return "it is declared to be called with this lock, and its result may say that it has let go"
    if acquired and _is_left_in_an_argument(imbalance):
        return "it stores the lock for its caller"
    if acquired and _unlocks_first(function, imbalance):
        return "it unlocks before it locks, so it may be meant to run under that lock"
    if _hands_over_to_itself(function, imbalance):
        return "other paths do the opposite, so it may keep the lock from one call to the next"
    if not imbalance.counterpart and _is_called_by_skipped_code(symbols, function):
        return "no caller of it was read"
    if not imbalance.everywhere and _is_a_conditional_wrapper(symbols, function, imbalance):
        return "its name and its result say so, though no caller was seen to undo it"
    if imbalance.counterpart or not imbalance.everywhere:
        return ""
    if NAMED_FOR_IT[acquired].search(function.name) and len(function.sites) <= _FEW_CALLS:
        return "its name says so, though no caller was seen to undo it"
    if acquired and len(_kept_throughout(function)) > 1:
        return "it never releases another lock either, so it may be meant to take both"
    if SAYS[acquired].search(function.name):
        if lock.address[0] == PARAM:
            return "it is given the lock itself, and its name says so"
        if len(function.sites) <= 1 and not function.accesses and not symbols.direct_callers(function.symbol):
            return "no caller that undoes it was read"
    return ""


def unread_sites(symbols: Symbols, function: Function, imbalance: Imbalance) -> Iterator[Site]:
    """The calls that were not followed, and were handed the lock's object."""
    root = root_of(imbalance.hold.lock.address)
    for site in function.sites:
        if site.indirect or not (site.callee in symbols.knowledge.calls or symbols.resolve(site.callee, function)):
            if root[0] != PARAM or any(root_of(argument) == root for argument in site.arguments):
                yield site


def _kept_throughout(function: Function) -> set[str]:
    kept = (i.hold for i in function.imbalances if i.acquired and not i.counterpart and not i.hold.through)
    return {hold.lock.cls for hold in kept if hold.lock.cls != hold.lock.kind}


def _cannot_fail(symbols: Symbols, callee: Function) -> bool:
    """A stub stands for a real function in another configuration."""
    return callee.never_fails and callee.path.endswith(".c") and len(symbols.variants(callee.symbol)) == 1


def _gives_a_lock_to_a_callback(symbols: Symbols, site: Site) -> bool:
    return site.callee in symbols.knowledge.calls and symbols.knowledge.calls[site.callee].hands_over


def _was_chosen_by_a_callee(function: Function, imbalance: Imbalance) -> bool:
    """The pointer to it lies in a local struct, which a callee was given to fill in."""
    address = imbalance.hold.lock.address
    holder = object_of(address[1]) if address[0] == LOAD else address
    return holder[0] == LOCAL and any(holder in site.arguments for site in function.sites if address[0] == LOAD)


def _may_have_two_names(function: Function, imbalance: Imbalance) -> bool:
    mine = imbalance.hold.lock
    for other in (other.hold for other in function.imbalances if other.acquired != imbalance.acquired):
        if other.lock.cls == mine.cls:
            if other.through or VALUE in (root_of(other.lock.address)[0], root_of(mine.address)[0]):
                return not imbalance.everywhere or bool(other.through)
        elif other.lock.kind == mine.kind and LOAD in (other.lock.address[0], mine.address[0]):
            return True
    return False


def _is_called_by_skipped_code(symbols: Symbols, function: Function) -> bool:
    unit = symbols.units.get(function.path)
    return function.static and bool(unit and unit.skipped) and not symbols.direct_callers(function.symbol)


def _counterpart(symbols: Symbols, function: Function, imbalance: Imbalance) -> Function | None:
    """The callee by which other paths do the opposite."""
    sites = (site for site in function.sites if site.span == imbalance.counterpart and not site.indirect)
    callees = (symbols.resolve(site.callee, function) for site in sites if site.callee not in symbols.knowledge.calls)
    return next((callee for callee in callees if callee is not None and callee.summary.outcomes), None)


def _decides_for_itself(callee: Function) -> bool:
    """Whether memory, and not only its arguments, decides what it does to locks."""
    summary = callee.summary
    asks = bool(callee.imbalances) and all(i.hold.lock.loose and not i.hold.through for i in callee.imbalances)
    return asks or summary.asks_memory or (len(summary.outcomes) > 1 and len(callee.sites) > _FEW_CALLS)


def _may_say_so(symbols: Symbols, callback: Function) -> bool:
    return callback.returns_value and not symbols.direct_callers(callback.symbol)


def _is_left_in_an_argument(imbalance: Imbalance) -> bool:
    """It succeeds with the lock held, and the pointer to that is where a parameter points."""
    address = imbalance.hold.lock.address
    return address[0] == LOAD and address[1][0] == PARAM and not imbalance.on_error


def _unlocks_first(function: Function, imbalance: Imbalance) -> bool:
    family, release = imbalance.hold.lock.family, imbalance.counterpart
    earlier = (a for a in function.acquisitions if a.hold.lock.family == family and a.hold.span < release)
    is_direct = not imbalance.hold.through and all(site.span != release for site in function.sites)
    return is_direct and 0 < release < imbalance.hold.span and not any(earlier) and not function.undoes


def _is_a_conditional_wrapper(symbols: Symbols, function: Function, imbalance: Imbalance) -> bool:
    is_named = NAMED_FOR_IT[True].search(function.name) is not None
    is_bare = not function.sites and not function.accesses
    return is_named and is_bare and not imbalance.on_error and not symbols.direct_callers(function.symbol)


def _hands_over_to_itself(function: Function, imbalance: Imbalance) -> bool:
    return not imbalance.on_error and any(
        other.acquired != imbalance.acquired
        and other.hold.lock.address == imbalance.hold.lock.address
        and not (other.on_error or other.hold.through)
        for other in function.imbalances
    )


def _has_a_known_opposite(releaser: str, takers: list[Function]) -> bool:
    """Whether a callee that unlocks has a namesake that was seen to lock."""
    return bool(LOCKS[False].search(releaser)) and any(
        differ_by_a_word(releaser, taker.name) and not any(i.hold.lock.loose for i in taker.imbalances)
        for taker in takers
    )


def _is_plain_wrapper(callee: Function, imbalance: Imbalance) -> bool:
    """Whether a callee always has its effect, or else just when its arguments or its result say so."""
    outcomes = callee.summary.outcomes
    if len({(outcome.acquired, outcome.released) for outcome in outcomes}) < 2:
        return True
    if _decides_for_itself(callee):
        return False
    return not callee.sites or (imbalance.acquired and bool(imbalance.counterpart))
