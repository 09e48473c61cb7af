"""A lock that a callee demands, or that guards a field or a list, is not held.

    static void queue_pop(struct queue *q)  { lockdep_assert_held(&q->lock); ... }
    static void queue_work(struct work_struct *w)  { queue_pop(to_queue(w)); }

The code demands a lock by an assertion, an annotation such as `__must_hold` or `__guarded_by`, an RCU accessor or a
comment. That is an error on a path which is known to start without the lock: in deferred work, or in a function that
takes the lock itself.

Two accesses race if they can overlap, one is a write, and they hold no lock in common. Both sides are shown. So do two
tasks that each check a field or a list, and change it under a lock that was not held since the check.

Guards are also inferred, for each field, list or idr and for each helper, from how their other uses are locked.
The lock must be the same object's. Fresh objects, set-up and tear-down, `READ_ONCE`, `data_race`, atomics and RCU
readers are exempt. A use that breaks a clear pattern is a warning if harm can come of it: a lost update, a broken list,
or a pointer that changes under its user. For a lone store of a number, or with weaker evidence, the claim stays open.
"""

from collections.abc import Iterator

from lockcheck.api import Claim, Program, Severity, guarded_fields, rule
from lockcheck_rules.declared_locks import declared_locks
from lockcheck_rules.inferred_guards import inferred_guards
from lockcheck_rules.races import races
from lockcheck_rules.rivalled_uses import rivalled_uses


@rule("missing-lock", Severity.ERROR, cwe=(414, 362))
def check(program: Program) -> Iterator[Claim]:
    yield from declared_locks(program)
    fields = list(guarded_fields(program))
    yield from inferred_guards(program, fields)
    yield from rivalled_uses(program, fields)
    yield from races(program)
