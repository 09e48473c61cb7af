"""An object is freed while its lock is held, or unlocked after it may have been freed.

    mutex_lock(&conn->lock);
    kfree(conn);
    mutex_unlock(&conn->lock);          /* in freed memory */

Unlock first. To drop a reference under the object's own lock is a note: it is sound only if another
reference is held.

A mutex cannot decide the life of the object that it lies in, either. `mutex_unlock` may still touch it after
another task has taken it, seen that it is the last user, and freed it. Count references instead.
"""

from collections.abc import Iterator

from lockcheck.api import Finding, Function, Hold, Place, Program, Severity, Step, rule
from lockcheck.api.provisional import FREE, LAST_PUT, Chain, object_of
from lockcheck_rules._shared import best, by_doubt, lock_name, taken


@rule("freed-lock", Severity.ERROR, cwe=(416, 667))
def check(program: Program) -> Iterator[Finding]:
    found = [
        (hold, chain)
        for holds, effect, chain, _ in program.encounters(FREE)
        for hold in holds
        if _lies_in(hold, effect.lock.address) and program.kind(hold.lock).excludes and program.kind(hold.lock).owned
    ]
    for hold, chain in best(found, lambda item: (item[1].place, lock_name(item[0])), lambda item: (item[1].cost,)):
        if chain.inner_doubt <= LAST_PUT:
            yield Finding(
                by_doubt(chain, probable=0),
                chain.place,
                f"the object of `{hold.name}` {'may be' if chain.inner_doubt else 'is'} freed while it is locked",
                key=(lock_name(hold),),
                steps=(taken(chain.function, hold), *chain.steps(f"{chain.end.label} frees it")),
                help="unlock before the object is freed or its reference dropped",
                locks=(lock_name(hold),),
            )
    yield from _last_one_out(program)


def _lies_in(hold: Hold, pointer: tuple[object, ...]) -> bool:
    return hold.lock.address != pointer and object_of(hold.lock.address) == object_of(pointer)


def _last_one_out(program: Program) -> Iterator[Finding]:
    """Two functions each decide under an object's mutex whether they are the one to free it."""
    deciders: dict[str, dict[str, tuple[Function, Hold, Chain]]] = {}
    for function in program.functions:
        for hold, _, _, _, doubt, _ in function.acquisitions:
            if hold.lock.kind == "mutex" and (chain := _conditional_free(program, function, hold, doubt)):
                deciders.setdefault(hold.lock.cls, {})[function.symbol] = function, hold, chain
    for cls, functions in deciders.items():
        if cls and len(functions) > 1:
            (function, hold, chain), (other, _, rival) = list(functions.values())[:2]
            yield Finding(
                Severity.WARNING,
                Place(function, hold.span),
                f"`{other.name}` can free `{hold.name}` while `{function.name}` is still unlocking it",
                key=(cls, "decides"),
                steps=(
                    taken(function, hold),
                    Step(chain.place, "on some paths, this function frees the object"),
                    *rival.steps("on the others this one does, as soon as it gets the mutex"),
                ),
                help="let a reference count decide when the object is freed",
                locks=(cls,),
            )


def _conditional_free(program: Program, function: Function, hold: Hold, doubt: int) -> Chain | None:
    """A free of the lock's object after the unlock, which depends on a test of the object made under the lock."""
    owner = object_of(hold.lock.address)
    locked = [a for a in function.accesses if hold in a.holding.may and object_of(a.address) == owner]
    if not (any(a.write for a in locked) and any(not a.write for a in locked)):
        return None
    for site in function.sites:
        if site.span > hold.span and not site.holding.may and 0 < site.doubt - doubt < LAST_PUT:
            for effect, chain in program.effects.at(function, site):
                if effect.what == FREE and chain.inner_doubt == 0 and _lies_in(hold, effect.lock.address):
                    return chain
    return None
