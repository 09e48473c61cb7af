"""Finds the other half of a hand-over by what the two functions share: an object, a flag, a callback or a comment.

To be each other's opposite shows nothing, as two bugs are that too.
"""

from collections.abc import Iterator

from lockcheck.ir.facts import Function, Imbalance
from lockcheck.ir.ranges import constraint, meet
from lockcheck.ir.terms import FUNCTION, INDEX, LOAD, LOCAL, PARAM, VALUE, object_of, parts, place_name, plain, tags_in
from lockcheck.link.program import Program
from lockcheck.verify.partners import Half, can_meet, opposites

_SORTS_OF_LOCK = ("lock", "mutex", "spinlock", "semaphore")


def unshown_partners(program: Program, function: Function, imbalance: Imbalance) -> Iterator[str]:
    """Each is a fact that a claim of imbalance needs, and that is not shown."""
    lock, does = imbalance.hold.lock, "release" if imbalance.acquired else "take"
    if imbalance.stranded or not program.excludes(lock.cls):
        return
    for other, half in opposites(program, imbalance):
        mine, theirs = (function, imbalance), (other, half)
        taking, releasing = (mine, theirs) if imbalance.acquired else (theirs, mine)
        if other is not function and _are_one_protocol(program, taking, releasing):
            yield f"that `{other.name}` is not the one to {does} it"
    if _is_a_switch(function, lock.family) and not (imbalance.acquired and imbalance.on_error):
        yield f"that another call of `{function.name}` does not {does} it"
    if not (imbalance.acquired or imbalance.counterpart):
        if _is_said_to_be_held(program, function, imbalance):
            yield "that its callers do not hold it, as its comment says they do"
        if starter := _started_under_it(program, function, lock.cls):
            yield f"that `{starter.name}` does not take it for this callback"
        if taker := _given_its_address(program, function, lock.cls):
            yield f"that `{plain(taker)}`, which is given the lock's address, does not take it, as nothing else does"


def _are_one_protocol(program: Program, taking: Half, releasing: Half) -> bool:
    (taker, kept), (releaser, release) = taking, releasing
    if _leaves_the_object(*taking, *releasing):
        return True
    if release.counterpart:
        is_near = not program.kind(kept.hold.lock).atomic or can_meet(program, releasing, taker)
        return is_near and not release.everywhere and _is_told_by_a_flag(*taking, *releasing)
    if not kept.counterpart and release.ambiguous and _takes_many(taker, kept) and can_meet(program, releasing, taker):
        return True
    if _backs_out(taker, kept, releaser):
        return True
    if not kept.counterpart and _count_users(taker, releaser, kept.hold.lock.family):
        return True
    if kept.counterpart and _have_the_same_callers(program, taker, releaser):
        return True
    return _lives_with_a_handle(program, taking, releasing)


def _takes_many(taker: Function, kept: Imbalance) -> bool:
    """A loop goes on to the next element of an array, and keeps the last one's lock."""
    turns = (each for each in taker.acquisitions if each.hold.span == kept.hold.span)
    return INDEX in tags_in(kept.hold.lock.address) and any(each.holding.may_have(kept.hold) for each in turns)


def _backs_out(taker: Function, kept: Imbalance, releaser: Function) -> bool:
    """A loop tries for one lock after another, and has the other function give them back if it fails."""
    tries = (each for each in taker.acquisitions if each.hold.span == kept.hold.span and not each.waits)
    keeps_all = any(each.holding.may_have(kept.hold) for each in tries)
    return keeps_all and any(site.holding.may_have(kept.hold) for site in taker.calls_of(releaser))


def _count_users(taker: Function, releaser: Function, family: str) -> bool:
    """The lock is taken only for the first of several users, and both functions change that count.

    The later users count themselves too. A flag that is changed only under the lock is just what that guards.
    """
    takings = (each for each in taker.acquisitions if each.hold.lock.family == family)
    tested = {premise.name for each in takings for premise in each.premises}
    counted = {a.field for a in taker.accesses if a.write and a.field in tested and family not in a.holding.must}
    return any(access.write and access.field in counted for access in releaser.accesses)


def _leaves_the_object(taker: Function, taking: Imbalance, releaser: Function, release: Imbalance) -> bool:
    """The taker stores a pointer in the very field through which the other finds the lock."""

    def pointers(imbalance: Imbalance) -> set[str | None]:
        return {place_name(part[1]) for part in parts(imbalance.hold.lock.address) if part[0] == LOAD}

    fields = pointers(release) - pointers(taking)
    if object_of(release.hold.lock.address)[0] == VALUE:
        # It has kept the pointer in a variable, and empties the field.
        fields = {access.field for access in releaser.accesses if access.clears}
    return any(access.retargets and access.field in fields for access in taker.accesses)


def _is_told_by_a_flag(taker: Function, kept: Imbalance, releaser: Function, release: Imbalance) -> bool:
    """The releaser takes the lock itself only after testing what the taker has set."""
    takings = (taking for taking in releaser.acquisitions if taking.hold.span == release.counterpart)
    tested = {premise.name for taking in takings for premise in taking.premises}
    written = (access.field for access in taker.accesses if access.write and kept.counterpart)
    return not (tested.isdisjoint(taker.sets) and tested.isdisjoint(written))


def _have_the_same_callers(program: Program, first: Function, second: Function) -> bool:
    """One caller of both may be chance."""
    ours, theirs = (set(program.symbols.direct_callers(each.symbol)) for each in (first, second))
    return ours == theirs and len(ours) > 1


def _lives_with_a_handle(program: Program, taking: Half, releasing: Half) -> bool:
    """One makes an object and the other frees it. Neither changes anything else, so neither needs the lock itself."""
    (taker, kept), (releaser, _), calls = taking, releasing, program.knowledge.calls
    frees = ((site, calls[site.callee].frees) for site in releaser.sites if site.callee in calls)
    freed = (pointer for site, at in frees if at is not None for pointer in site.arguments[at:][:1])
    if kept.on_error or not taker.summary.fresh or all(object_of(pointer)[0] != PARAM for pointer in freed):
        return False
    return all(access.private for each in (taker, releaser) for access in each.accesses if access.write)


def _is_a_switch(function: Function, family: str) -> bool:
    """One value of a parameter has it take the lock, and another has it release the lock."""
    asked = {guard for each in function.acquisitions if each.hold.lock.family == family for guard in each.guards}
    takes = dict(constraint(*guard) for guard in asked)
    releases = (o for o in function.summary.outcomes if any(lock.family == family for lock in o.released))
    denies = [any(term in takes and not meet(takes[term], values) for term, values in o.conditions) for o in releases]
    leaks = (i for i in function.imbalances if i.acquired and i.hold.lock.family == family)
    return any(denies) and any(not leak.on_error for leak in leaks)


def _is_said_to_be_held(program: Program, function: Function, release: Imbalance) -> bool:
    unit, name = program.symbols.units.get(function.path), plain(release.hold.lock.cls).rpartition(".")[2]
    said = (word for symbol, word in (unit.documented_demands if unit else ()) if plain(symbol) == function.name)
    return any(word in (name, "") or word.lower() in _SORTS_OF_LOCK for word in said)


def _started_under_it(program: Program, callback: Function, cls: str) -> Function | None:
    """A function that takes the lock, and hands over both the callback and the lock's object.

    One that unlocks it again has only subscribed, unless the lock is on its stack, where nobody else could want it.
    """
    for taker in program.takers(cls):
        for site in taker.sites:
            objects = {object_of(hold.lock.address) for hold in site.holding.may if hold.lock.cls == cls}
            if not taker.leaves(cls, True):
                objects = {each for each in objects if each[0] == LOCAL}
            handed = (program.symbols.resolve(a[1], taker) for a in site.arguments if a[0] == FUNCTION)
            if site.callee not in program.knowledge.calls and not objects.isdisjoint(site.arguments):
                if callback in handed:
                    return taker
    return None


def _given_its_address(program: Program, releaser: Function, cls: str) -> str:
    """Of a lock that nothing is seen to take: a callee in that file that gets it, and may hand it to any code."""
    unit = None if program.takers(cls) else program.symbols.units.get(releaser.path)
    for site in (site for function in (unit.functions if unit else ()) for site in function.sites):
        if site.callee not in program.knowledge.calls and cls in map(place_name, site.arguments):
            callee = program.symbols.resolve(site.callee, releaser)
            if callee is None or any(inner.indirect for inner in callee.sites):
                return site.callee
    return ""
