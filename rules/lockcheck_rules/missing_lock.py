"""A lock that a callee demands, or that guards a field or a list, is not held.

    static void queue_pop(struct queue *q)  { lockdep_assert_held(&q->lock); ... }
    static void queue_work(struct work_struct *w)  { queue_pop(to_queue(w)); }

A callee demands a lock by an assertion or `__must_hold`. That is an error on a path which is known to start
without the lock: in deferred work, or in a function that takes the lock itself.

Guards are also inferred, for each field, list or idr, from how its other accesses are locked and from
"protected by" comments. The lock must be the same object's. Fresh objects, set-up and tear-down,
`READ_ONCE`, `data_race`, atomics and RCU readers are exempt. A change that breaks a nearly unanimous
pattern on such a path is a warning; weaker evidence gives a note.
"""

from collections.abc import Iterator

from lockcheck.api import Finding, Function, Place, Program, Severity, Step, plain, rule
from lockcheck.api.provisional import Access, Guarded, Unlocked, describe, guard_of, guarded_fields, unlocked_path
from lockcheck_rules._shared import best, branch_steps, faults, is_a_test, is_set_up_or_tear_down, lock_name


@rule("missing-lock", Severity.ERROR, cwe=(414, 362))
def check(program: Program) -> Iterator[Finding]:
    yield from _demanded(program)
    inferred = [finding for guarded in guarded_fields(program) for finding in _inferred(program, guarded)]
    yield from best(inferred, lambda f: (f.at.function, f.locks), lambda f: (-f.severity.rank, f.at.span))


def _path_steps(path: Unlocked) -> list[Step]:
    return [path.why, *(Step(Place(edge.caller, edge.site.span), describe(edge)) for edge in path.edges)]


def _demanded(program: Program) -> Iterator[Finding]:
    for function, fault in faults(program, "asserted-after-unlock"):
        hold, at = fault.hold, Place(function, fault.span)
        steps = (
            Step(Place(function, hold.span), "released here"),
            *branch_steps(function, fault.trail),
            Step(at, "needed"),
        )
        message = f"`{hold.name}` is asserted after it was released"
        yield Finding(Severity.ERROR, at, message, (lock_name(hold),), steps, "keep it held", (lock_name(hold),))
    found = []
    for function in program.functions:
        for demand in best(function.demands, lambda d: (d.lock.cls, d.guards), lambda d: (d.doubt,)):
            cls = demand.lock.cls
            if program.takers(cls) and cls and program.excludes(cls) and not function.variant and demand.doubt <= 1:
                path = unlocked_path(program, function, demand.lock, demand.guards)
                if path is not None and path.edges:
                    found.append((function, demand, path))
    for function, demand, path in best(
        found, lambda i: (i[2].edges[0].caller, i[1].lock.cls), lambda i: (len(i[2].edges),)
    ):
        first = path.edges[0]
        doubt = path.doubt - first.site.doubt + 2 * demand.doubt
        yield Finding(
            Severity.NOTE if doubt or is_a_test(first.caller) or _runs_alone(path) else Severity.ERROR,
            Place(first.caller, first.site.span),
            f"`{function.name}` needs `{demand.name}`, and `{first.caller.name}` gets there without it",
            key=(demand.lock.cls, function.name),
            steps=(*_path_steps(path), Step(Place(function, demand.span), f"`{demand.name}` must be held")),
            help="take the lock around the call",
            locks=(demand.lock.cls,),
        )


def _runs_alone(path: Unlocked) -> bool:
    """A framework calls an object's constructor or destructor from within the driver's own call, under its locks."""
    return path.why.at.span == path.why.at.function.span and is_set_up_or_tear_down(path.why.at.function, removal=False)


def _serves_set_up(program: Program, function: Function) -> bool:
    callers = [edge.caller for edge in program.callers(function)]
    groups = ([function], callers) if callers else ([function],)
    return any(all(is_set_up_or_tear_down(member, removal=False) for member in group) for group in groups)


def _inferred(program: Program, guarded: Guarded) -> Iterator[Finding]:
    suspects = [(f, access) for f, access in guarded.unlocked if not is_set_up_or_tear_down(f)]
    locked, total = len(guarded.locked), len(guarded.locked) + len(suspects)
    is_collection = any(access.collection for _, access in guarded.locked)
    if locked < 0.5 * total:
        return
    if not guarded.documented and (locked < (3 if is_collection else 5) or locked < 0.75 * total):
        return
    example = next(((f, access) for f, access in guarded.locked if access.write), None)
    for function, access in suspects:
        if example is None or not (access.write or (is_collection and access.walks)):
            continue
        path = unlocked_path(program, function, guard_of(access, guarded.cls), access.guards)
        if path is None or any(is_set_up_or_tear_down(edge.caller) for edge in path.edges):
            continue
        field, lock = plain(guarded.field), plain(guarded.cls)
        evidence = f"locked at {locked} of {total} accesses" + ", and its comment names the lock" * guarded.documented
        at = Place(function, access.span)
        yield Finding(
            Severity.WARNING
            if _is_convincing(program, guarded, function, access, total - locked, path)
            else Severity.NOTE,
            at,
            f"`{field}` is {'changed' if access.write else 'walked'} without `{lock}` ({evidence})",
            key=(guarded.field,),
            steps=(
                *_path_steps(path),
                Step(at, f"`{lock}` of this object is not held"),
                Step(Place(example[0], example[1].span), "here it is"),
            ),
            help="take the lock, or mark a deliberate race with `WRITE_ONCE` or `data_race`",
            locks=(guarded.cls,),
            fields=(guarded.field,),
        )


def _is_convincing(
    program: Program, guarded: Guarded, function: Function, access: Access, exceptions: int, path: Unlocked
) -> bool:
    others = {cls for cls in program.must_hold(function, access.holding) if program.excludes(cls)} - {guarded.cls}
    if others or any(edge.site.holding.may for edge in path.edges) or exceptions > 1:
        return False
    if _serves_set_up(program, function):
        return False
    writers = (writer for writer, other in guarded.locked if other.write)
    if not access.write and all(_serves_set_up(program, writer) for writer in writers):
        return False
    wrong_object = guarded.cls in access.holding.must
    enough = 3 if access.write and access.collection else 5 if access.walks else 10
    return wrong_object or guarded.documented or len(guarded.locked) >= enough
