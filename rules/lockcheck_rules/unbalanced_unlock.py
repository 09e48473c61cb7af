"""A lock is released on a path where it is not held.

Another task's critical section is opened, or the lock's state is corrupted:

    if (!p->ready)
        goto out;               /* not taken yet */
    mutex_lock(&p->lock);
    ...
    out:
    mutex_unlock(&p->lock);

Jump past the unlock. To release a caller's lock is a contract when a caller takes it, when the function does
nothing else or is annotated with `__releases`, or when its slot has a partner that takes it.
"""

from collections.abc import Iterator

from lockcheck.api import (
    Claim,
    Follows,
    Function,
    Hold,
    Place,
    Program,
    Severity,
    Step,
    Unbalanced,
    is_section,
    lock_name,
    plain,
    rule,
)


@rule("unbalanced-unlock", Severity.ERROR, cwe=(832, 765))
def check(program: Program) -> Iterator[Claim]:
    for function, stray in sorted(program.imbalances(), key=lambda item: item[1].hold.span):
        hold, at = stray.hold, Place(function, stray.hold.span)
        if not stray.acquired and not (is_section(hold) and hold.lock.masks):
            others = [Step(Place(function, stray.counterpart), "other paths take it here")] * bool(stray.counterpart)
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


def _cause(function: Function, hold: Hold, unlock: int) -> tuple[object, ...]:
    """The unlocks that no path holds the lock at all lack one acquisition."""
    never_held = any(i.hold.span == unlock and i.everywhere and not i.acquired for i in function.imbalances)
    return function.path, function.span, lock_name(hold), 0 if never_held else unlock
