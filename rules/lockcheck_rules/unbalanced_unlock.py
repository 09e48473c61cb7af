"""A lock is released on a path where it is not held.

Another task's critical section is opened, or the lock's state is corrupted:

    if (!p->ready)
        goto out;               /* not taken yet */
    mutex_lock(&p->lock);
    ...
    out:
    mutex_unlock(&p->lock);

Jump past the unlock. To release a caller's lock is fine when a caller takes it, when the function is
annotated with `__releases`, or when it has a partner that takes it.
"""

from collections.abc import Iterator

from lockcheck.api import Finding, Function, Place, Program, Severity, Step, plain, rule
from lockcheck.api.provisional import Fault, span_range
from lockcheck_rules._shared import best, branch_steps, faults, imbalance_severity, is_a_test, is_section, lock_name

_GAP = 12
"""Room for a parenthesis, a brace and an indent."""


@rule("unbalanced-unlock", Severity.ERROR, cwe=(832, 765))
def check(program: Program) -> Iterator[Finding]:
    reported = set()
    unlocks = (c for c in program.culprits() if not c.imbalance.acquired)
    for culprit in best(
        (c for c in unlocks if not (is_section(c.imbalance.hold) and c.imbalance.hold.lock.masks)),
        lambda c: (c.function, lock_name(c.imbalance.hold), 0 if c.imbalance.everywhere else c.imbalance.hold.span),
        lambda c: (c.imbalance.hold.span,),
    ):
        function, unlock, doubt = culprit
        hold, at = unlock.hold, Place(function, unlock.hold.span)
        reported.add((function, hold.lock.family))
        # Its result may tell them that the lock is gone.
        is_a_helper = function.returns_value and not any(edge.site.indirect for edge in program.callers(function))
        if is_a_helper and not doubt and _is_held_by_callers(program, function, hold.lock.cls):
            doubt = "its callers hold such a lock"
            culprit = culprit._replace(doubt=doubt)
        steps = branch_steps(function, unlock.trail)
        if unlock.counterpart:
            steps.insert(0, Step(Place(function, unlock.counterpart), "other paths take it here"))
        steps.append(Step(at, f"`{plain(hold.through)}` releases it" if hold.through else "not held"))
        yield Finding(
            imbalance_severity(culprit),
            at,
            f"`{function.name}` releases `{hold.name}` without holding it" + (doubt and f"; {doubt}"),
            key=(lock_name(hold),),
            steps=tuple(steps),
            help="take the lock first, or skip the unlock on this path",
            locks=(lock_name(hold),),
        )
    for function, fault in faults(program, "unlock-again"):
        hold, at = fault.hold, Place(function, fault.span)
        if (function, hold.lock.family) not in reported:
            unsure = fault.hedged or function.blurred or _is_switched(function, fault)
            yield Finding(
                Severity.NOTE if unsure or is_a_test(function) else Severity.ERROR,
                at,
                f"`{function.name}` releases `{hold.name}` twice",
                key=(lock_name(hold),),
                steps=(
                    Step(Place(function, hold.span), "released here"),
                    *branch_steps(function, fault.trail),
                    Step(at, "released again"),
                ),
                help="take the lock again first, or drop one unlock",
                locks=(lock_name(hold),),
            )


def _is_switched(function: Function, fault: Fault) -> bool:
    """Whether a function that lets go of such a lock by design tests something just before this unlock."""
    follows_a_test = any(0 <= span_range(fault.span)[0] - span_range(test)[1] <= _GAP for test, _ in fault.trail[-1:])
    return follows_a_test and function.leaves(fault.hold.lock.family, acquired=False)


def _is_held_by_callers(program: Program, function: Function, cls: str) -> bool:
    """Most of them, that is. RCU counts, but not disabled interrupts, which say nothing about a lock."""
    edges = program.callers(function)
    holding = [e for e in edges if cls in program.entry.at(e) or any(h.lock.cls == cls for h in e.site.holding.may)]
    return bool(cls) and 2 * len(holding) > len(edges)
