"""The part of `missing-lock` that needs few counts, because it shows the locked change which spoils a use."""

from collections.abc import Iterator

from lockcheck.api import (
    Assumes,
    Chain,
    Claim,
    Function,
    Guarded,
    Place,
    Program,
    Reaches,
    Requires,
    StaleCheck,
    Step,
    Unguarded,
    guard_of,
    other_locks,
    plain,
    runs_beside,
    takes_it_elsewhere,
    unlocked_paths,
)
from lockcheck_rules.inferred_guards import NO_CALLERS_LOCK


def rivalled_uses(program: Program, fields: list[Guarded]) -> Iterator[Claim]:
    for guarded in fields:
        if any(access.loops for _, access in guarded.unlocked):
            yield from _walks(program, guarded)
    for function in program.functions:
        for check in function.stale_checks if not function.variant else ():
            yield _stale(program, function, check)


def _walks(program: Program, guarded: Guarded) -> Iterator[Claim]:
    """Of a list that is never changed without the lock."""
    alone, cls = program.life_cycles.runs_alone, guarded.cls
    suspects = [(f, access) for f, access in guarded.unlocked if (access.write or access.loops) and not alone(f, cls)]
    removals = [(f, access) for f, access in program.lists.removals(guarded.field) if not alone(f, cls)]
    is_kept = all(cls in program.must_hold(f, access.holding) for f, access in removals)
    is_kept &= not any(access.write for _, access in suspects)
    # Where most walks go without it, the lock may be for the writers alone.
    is_for_walks = len(guarded.locked) + len(removals) >= len(suspects)
    field, lock = plain(guarded.field), plain(cls)
    for function, access in suspects if removals and is_kept else ():
        start = Chain(0, 0, function, access.span, lock, ())
        for why, chain in unlocked_paths(program, start, guard_of(access, cls), access.guards):
            rival = next((use for use in removals if runs_beside(program, use[0], chain.function, cls)), None)
            remover, removal = rival or removals[0]
            yield Claim(
                start.place,
                f"`{field}` is walked without `{lock}`, under which `{remover.name}` takes an element out",
                key=(guarded.field,),
                steps=(
                    why,
                    Reaches(chain, "`{}` of this object is not held"),
                    Step(Place(remover, removal.span), "an element is taken out here, under that lock"),
                    Requires(is_for_walks, f"that `{lock}` guards its walks too"),
                    Requires(rival, f"that `{remover.name}` can run then"),
                    Requires(not takes_it_elsewhere(program, chain, cls), NO_CALLERS_LOCK),
                    Unguarded(chain, cls, access.holding, frozenset(other_locks(program, remover, removal))),
                    Assumes("the two accesses happen at once"),
                ),
                help="take the lock around the walk",
                locks=(cls,),
                fields=(guarded.field,),
                cause=(function, cls),
            )


def _stale(program: Program, function: Function, check: StaleCheck) -> Claim:
    hold, write, cls = check.hold, check.write, check.hold.lock.cls
    field = plain(write.field)
    if check.earlier:
        message = f"`{field}` is checked under `{hold.name}`, which is released before the change that rests on it"
    else:
        message = f"`{field}` is read before `{hold.name}` is taken, and then changed on the strength of that"
    return Claim(
        Place(function, check.read),
        message,
        key=(write.field, "stale"),
        steps=(
            Step(Place(function, check.read), "read here" + f", under `{hold.name}`" * bool(check.earlier)),
            Step(Place(function, hold.span), f"`{hold.name}` is taken" + " again" * bool(check.earlier)),
            *[Step(Place(function, check.relied), "the old value is used")] * (check.relied not in (0, write.span)),
            Step(Place(function, write.span), "changed here, though another task may have got there first"),
            Requires(other_locks(program, function, write) <= {cls}, "that no other lock keeps other tasks out"),
            Requires(runs_beside(program, function, function, cls), f"that `{function.name}` can run twice at once"),
            Assumes(f"two tasks run `{function.name}` at once, on the same object"),
        ),
        help="read it again under the lock",
        locks=(cls,),
        fields=(write.field,),
        cause=(function, cls),
    )
