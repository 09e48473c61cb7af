"""A path ends with a lock that nobody releases.

The next task that wants the lock waits for ever:

    mutex_lock(&p->lock);
    if (p->broken)
        return -EIO;            /* still held */
    mutex_unlock(&p->lock);

Unlock on every path, or use `guard()`. To return with a lock is a contract when a caller releases it,
when the function does nothing else or is annotated with `__acquires`, or when its slot has a partner, as `start` has
`stop`. The callers that then forget to release it are reported.
"""

from collections.abc import Iterator

from lockcheck.api import (
    Claim,
    Function,
    Hold,
    Outlives,
    Place,
    Program,
    Severity,
    Step,
    Unbalanced,
    held,
    is_section,
    lock_name,
    plain,
    rule,
    taken,
)


@rule("lock-leak", Severity.ERROR, cwe=(667, 772))
def check(program: Program) -> Iterator[Claim]:
    # Where no path releases the lock, the last return stands for all.
    for function, leak in sorted(program.imbalances(), key=lambda item: -item[1].exit):
        hold, at = leak.hold, Place(function, leak.exit)
        if leak.acquired and not (is_section(hold) and hold.lock.masks):
            others = [Step(Place(function, leak.counterpart), "other paths release it here")] * bool(leak.counterpart)
            # A macro that loses its own lock is one fault, however often it is used.
            macro = dict(function.enclosed).get(hold.span)
            own = (function.path, function.span, _first_taken_with(function, hold))
            for jump in (not leak.everywhere and leak.jumps) or (0,):
                yield Claim(
                    at,
                    f"`{function.name}` returns with {held(hold)}" + (f", left by `{plain(macro)}`" if macro else ""),
                    key=(lock_name(hold),),
                    steps=(
                        taken(function, hold),
                        Unbalanced(function, leak, jump),
                        Outlives(function, leak),
                        Step(at, "still held"),
                        *others,
                    ),
                    help="unlock before returning"
                    if others
                    else "unlock it, or declare the hand-over with `__acquires`",
                    locks=(lock_name(hold),),
                    cause=(macro, hold.lock.kind) if macro else (*own, 0 if leak.everywhere else (leak.exit, jump)),
                )


def _first_taken_with(function: Function, hold: Hold) -> str:
    """One missing call of the opposite wrapper loses all the locks that a wrapper takes, or may take."""
    together = (leak.hold for leak in function.imbalances if hold.through and leak.hold.span == hold.span)
    return min((lock_name(other) for other in together if not is_section(other)), default=lock_name(hold))
