"""A path ends with a lock that nobody releases.

The next task that wants the lock waits for ever:

    mutex_lock(&p->lock);
    if (p->broken)
        return -EIO;            /* still held */
    mutex_unlock(&p->lock);

Unlock on every path, or use `guard()`. To return with a lock is fine when a caller releases it, when the
function is annotated with `__acquires`, or when it has a partner, as `start` has `stop`. The callers
that then forget to release it are reported.
"""

from collections.abc import Iterator

from lockcheck.api import Finding, Place, Program, Severity, Step, rule
from lockcheck.api.provisional import Culprit
from lockcheck_rules._shared import best, branch_steps, held, imbalance_severity, is_section, lock_name, taken


@rule("lock-leak", Severity.ERROR, cwe=(667, 772))
def check(program: Program) -> Iterator[Finding]:
    leaks = [c for c in program.culprits() if c.imbalance.acquired]

    def group(culprit: Culprit) -> tuple[object, ...]:
        """Where no path releases the lock, one return stands for all."""
        key = (culprit.function, lock_name(culprit.imbalance.hold))
        return key if culprit.imbalance.everywhere else (*key, culprit.imbalance.exit)

    for culprit in best(
        (c for c in leaks if not (is_section(c.imbalance.hold) and c.imbalance.hold.lock.masks)),
        group,
        lambda c: (-c.imbalance.exit, len(c.imbalance.trail)),
    ):
        function, leak, doubt = culprit
        at = Place(function, leak.exit)
        steps = [taken(function, leak.hold), *branch_steps(function, leak.trail), Step(at, "still held")]
        if leak.counterpart:
            steps.append(Step(Place(function, leak.counterpart), "other paths release it here"))
        yield Finding(
            imbalance_severity(culprit),
            at,
            f"`{function.name}` returns with {held(leak.hold)}" + (doubt and f"; {doubt}"),
            key=(lock_name(leak.hold),),
            steps=tuple(steps),
            help="unlock before returning"
            if leak.counterpart
            else "unlock it, or declare the hand-over with `__acquires`",
            locks=(lock_name(leak.hold),),
        )
