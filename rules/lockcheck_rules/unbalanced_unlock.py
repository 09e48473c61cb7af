"""A lock is released on a path where it is not held.

Another task's critical section is opened, or the lock's state is corrupted:

    if (!p->ready)
        goto out;               /* not taken yet */
    mutex_lock(&p->lock);
    ...
    out:
    mutex_unlock(&p->lock);

Jump past the unlock. To release a caller's lock is a contract when a caller takes it, when the function does
nothing else or is annotated with `__releases`, or when its slot has a partner that takes it. A partner with no
result must then take it on every path. A function that drops a lock and takes it back needs a caller that has it.
"""

from collections.abc import Iterator

from lockcheck.api import (
    Claim,
    Follows,
    Function,
    Hold,
    Imbalance,
    Place,
    Program,
    Requires,
    Severity,
    SkipsItsHalf,
    Step,
    Unbalanced,
    drops_without_the_lock,
    is_section,
    lock_name,
    plain,
    rule,
    silent_pairs,
)


@rule("unbalanced-unlock", Severity.ERROR, cwe=(832, 765))
def check(program: Program) -> Iterator[Claim]:
    for function, stray in sorted(program.imbalances(), key=lambda item: item[1].hold.span):
        stray = _where_it_starts(program, function, stray)
        hold, at = stray.hold, Place(function, stray.hold.span)
        if not stray.acquired and not (is_section(hold) and hold.lock.masks):
            is_taken = stray.counterpart and hold.span != stray.first_release
            others = [_taking(program, function, stray.counterpart)] if is_taken else []
            last = Step(at, f"`{plain(hold.through)}` releases it" if hold.through else "not held")
            yield Claim(
                at,
                f"`{function.name}` releases `{hold.name}` without holding it",
                key=(lock_name(hold),),
                steps=(*others, Unbalanced(function, stray), last),
                help="take the lock first, or skip the unlock on this path",
                locks=(lock_name(hold),),
                cause=_cause(function, hold, hold.span),
            )
    for function, fault in program.faults("unlock-again"):
        hold, at = fault.hold, Place(function, fault.span)
        yield Claim(
            at,
            f"`{function.name}` releases `{hold.name}` twice",
            key=(lock_name(hold),),
            steps=(
                Step(Place(function, hold.span), "released here"),
                Follows(function, fault),
                Step(at, "released again"),
            ),
            help="take the lock again first, or drop one unlock",
            locks=(lock_name(hold),),
            cause=_cause(function, hold, hold.span),
        )
    yield from _left_to_another(program)


def _where_it_starts(program: Program, function: Function, stray: Imbalance) -> Imbalance:
    """In `unlock; lock; unlock` the last one is too many only if the callers hold the lock. Else the first is."""
    if not stray.first_release or stray.hold.lock.family in program.entry.must(function):
        return stray
    return stray._replace(hold=stray.hold._replace(span=stray.first_release), trail=())


def _taking(program: Program, function: Function, span: int) -> Step:
    for site in (site for site in function.sites if site.span == span):
        callee = program.symbols.resolve(site.callee, function)
        if callee and len({bool(outcome.acquired) for outcome in callee.summary.outcomes}) > 1:
            return Step(Place(function, span), f"`{callee.name}` takes it here, but can also return without it")
    return Step(Place(function, span), "other paths take it here")


def _left_to_another(program: Program) -> Iterator[Claim]:
    for first, lock, second, unlock in silent_pairs(program):
        yield Claim(
            Place(second, unlock.span),
            f"`{second.name}` releases `{unlock.name}`, which `{first.name}` does not take on every path",
            key=(lock_name(unlock), first.name),
            steps=(
                Step(Place(first, lock.span), "taken here, unless it has returned"),
                SkipsItsHalf(first, second, lock.lock.family),
                Step(Place(second, unlock.span), "always released"),
            ),
            help=f"take the lock on every path of `{first.name}`",
            locks=(lock_name(unlock),),
            cause=(first.path, first.span, lock_name(lock)),
        )
    for edge, site, family in drops_without_the_lock(program):
        at, name = Place(edge.caller, edge.site.span), plain(family)
        # A test may ask whether the lock is held, but hardly if it also decides about one that the caller has.
        is_meant = any(hold.lock.family in site.holding.dropped for hold in edge.site.holding.may)
        yield Claim(
            at,
            f"`{edge.callee.name}` releases `{name}` for a while, and `{edge.caller.name}` does not hold it",
            key=(name, edge.callee.name),
            steps=(
                Step(at, "not held"),
                Requires(is_meant or not site.premises, f"that no test on the way tells whether `{name}` is held"),
                Step(Place(edge.callee, site.span), "released by here"),
            ),
            help="take the lock around the call",
            locks=(family,),
        )


def _cause(function: Function, hold: Hold, unlock: int) -> tuple[object, ...]:
    """The unlocks that no path holds the lock at all lack one acquisition."""
    never_held = any(i.hold.span == unlock and i.everywhere and not i.acquired for i in function.imbalances)
    return function.path, function.span, lock_name(hold), 0 if never_held else unlock
