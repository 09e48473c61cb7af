"""A lock is freed or destroyed while it is held, or unlocked after it may have been freed.

    mutex_lock(&conn->lock);
    kfree(conn);
    mutex_unlock(&conn->lock);          /* in freed memory */

Unlock first, also before `mutex_destroy` or `pthread_mutex_destroy`. To drop a reference under the object's own
lock is sound only if another reference is held, so that claim stays open.

A destructor that can fail must destroy the lock after the last step that can, as its caller then keeps the object.

A mutex cannot decide the life of the object that it lies in, either. `mutex_unlock` may still touch it after
another task has taken it, seen that it is the last user, and freed it. Count references instead.
"""

from collections.abc import Hashable, Iterator

from lockcheck.api import (
    DESTROY,
    FREE,
    INITIALISE,
    LAST_PUT,
    PARAM,
    Always,
    Assumes,
    Chain,
    Claim,
    Effect,
    Function,
    GivesUp,
    Hold,
    Holding,
    Place,
    Program,
    Reaches,
    Requires,
    Severity,
    Step,
    Unless,
    lock_name,
    object_of,
    plain,
    rule,
    taken,
)


@rule("freed-lock", Severity.ERROR, cwe=(416, 667))
def check(program: Program) -> Iterator[Claim]:
    # One unlock mends both the destruction and the free that follows it.
    destroyed: dict[tuple[Function, int], Hashable] = {}
    for hold, (effect, chain, holding) in program.lives.while_held(DESTROY):
        kind = program.kind(hold.lock)
        cause = destroyed[chain.function, hold.span] = (chain.function.path, chain.span, lock_name(hold))
        yield Claim(
            chain.place,
            f"`{hold.name}` is destroyed while it is held",
            key=(lock_name(hold),),
            steps=(
                Reaches(chain, "{} destroys it", hold, effect, holding),
                Unless(kind.counts and not kind.owned, "this semaphore signals, so to wait for it is not to hold it"),
            ),
            help="unlock it first",
            locks=(lock_name(hold),),
            cause=cause,
        )
    for holds, effect, chain, holding in (*program.encounters(FREE), *_never_unlocked(program)):
        for hold in holds:
            if _lies_in(hold, effect) and program.kind(hold.lock).excludes and program.kind(hold.lock).owned:
                is_plain = chain.is_unconditional
                yield Claim(
                    chain.place,
                    f"the object of `{hold.name}` {'is' if is_plain else 'may be'} freed while it is locked",
                    key=(lock_name(hold),),
                    steps=(
                        Reaches(chain, "{} frees it", hold, effect, holding),
                        Requires(is_plain or _is_whole(hold, effect, chain), "that a mere member is ever freed"),
                    ),
                    help="unlock before the object is freed or its reference dropped",
                    locks=(lock_name(hold),),
                    cause=destroyed.get((chain.function, hold.span)),
                )
    yield from _last_one_out(program)
    yield from _destroyed_too_soon(program)


def _destroyed_too_soon(program: Program) -> Iterator[Claim]:
    for function in (function for function in program.lives.events if function.returns_value):
        own = program.effects.primitives.of(function) if program.lives.of(function, DESTROY) else ()
        freed = [(object_of(effect.lock.address), how.span) for _, effect, how in own if effect.what == FREE]
        for effect, chain, _ in program.lives.of(function, DESTROY):
            owner, cls = object_of(effect.lock.address), effect.lock.cls
            frees = [span for target, span in freed if target == owner]
            if frees and owner[0] == PARAM:
                inits = [event.chain.span for event in program.lives.of(function, INITIALISE)]
                yield Claim(
                    chain.place,
                    f"`{function.name}` destroys `{plain(cls)}`, and can then fail and leave its object alive",
                    key=(cls, "fails"),
                    steps=(*chain.steps("destroyed here"), Always(chain), GivesUp(function, chain.span, frees, inits)),
                    help="destroy it after the last step that can fail",
                    locks=(cls,),
                    cause=(function.path, function.span, "fails"),
                )


def _never_unlocked(program: Program) -> Iterator[tuple[tuple[Hold, ...], Effect, Chain, Holding]]:
    """Other rules pass over a lock that is not released. Here the free is what ends it."""
    for function, spans in program.contracts.lost_holds().items():
        for site in function.sites:
            if holds := tuple(hold for hold in site.holding.may if hold.span in spans and not hold.lock.loose):
                for effect, chain in program.effects.at(function, site, sleeps=False):
                    if effect.what == FREE and chain.rest is None:
                        yield holds, effect, chain, site.holding


def _lies_in(hold: Hold, free: Effect) -> bool:
    return hold.lock.address != free.lock.address and object_of(hold.lock.address) == object_of(free.lock.address)


def _is_whole(hold: Hold, free: Effect, chain: Chain) -> bool:
    """A helper that may free what it is given asks first, since it is also given the members of other objects."""
    freed = free.lock.address
    is_a_put = any(link.edge and link.edge.last_put for link in chain.links())
    return is_a_put or freed in (object_of(freed), hold.lock.address[1])


def _last_one_out(program: Program) -> Iterator[Claim]:
    """Two functions each decide under an object's mutex whether they are the one to free it."""
    deciders: dict[str, dict[str, tuple[Function, Hold, Chain]]] = {}
    for function in program.functions:
        for hold, _, _, _, premises in function.acquisitions:
            if hold.lock.cls and program.kind(hold.lock).touched_after_unlock:
                if chain := _conditional_free(program, function, hold, len(premises)):
                    deciders.setdefault(hold.lock.cls, {})[function.symbol] = function, hold, chain
    for cls, functions in deciders.items():
        if len(functions) > 1:
            (function, hold, chain), (other, _, rival) = list(functions.values())[:2]
            yield Claim(
                Place(function, hold.span),
                f"`{other.name}` can free `{hold.name}` while `{function.name}` is still unlocking it",
                key=(cls, "decides"),
                steps=(
                    taken(function, hold),
                    Step(chain.place, "on some paths, this function frees the object"),
                    Reaches(rival, "on the others this one does, as soon as it gets the mutex"),
                    Assumes(f"`{function.name}` and `{other.name}` run at once, on the same object"),
                ),
                help="let a reference count decide when the object is freed",
                locks=(cls,),
            )


def _conditional_free(program: Program, function: Function, hold: Hold, premises: int) -> Chain | None:
    """A free of the lock's object after the unlock, which depends on a test of the object made under the lock."""
    owner = object_of(hold.lock.address)
    locked = [a for a in function.accesses if hold in a.holding.may and object_of(a.address) == owner]
    if not (any(a.write for a in locked) and any(not a.write for a in locked)):
        return None
    for site in function.sites:
        is_decided = len(site.premises) > premises and all(premise.kind != LAST_PUT for premise in site.premises)
        if site.span > hold.span and not site.holding.may and is_decided:
            for effect, chain in program.effects.at(function, site):
                if effect.what == FREE and chain.is_unconditional and _lies_in(hold, effect):
                    return chain
    return None
