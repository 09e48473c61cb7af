"""The part of `missing-lock` that shows both sides of a race."""

from collections.abc import Iterator

from lockcheck.api import (
    Assumes,
    Chain,
    Claim,
    Locked,
    Need,
    Place,
    Program,
    Race,
    Reaches,
    Requires,
    Step,
    Touch,
    does_harm,
    guard_of,
    helps_to_set_up,
    is_private_name,
    locked_accesses,
    other_locks,
    plain,
    thread_races,
    unlocked_changes,
    unlocked_paths,
)
from lockcheck_rules.inferred_guards import HARM

_AT_ONCE = Assumes("the two accesses happen at once")
_NO_OTHER = "that no other lock keeps the two apart"


def races(program: Program) -> Iterator[Claim]:
    yield from map(_between_threads, thread_races(program))
    locked = {uses[0].access.field: uses for uses in locked_accesses(program)}
    for uses in locked.values():
        yield from _under_a_read_lock(program, uses)
        yield from _under_two_locks(program, uses)
    yield from _in_deferred_code(program, locked)


def _between_threads(race: Race) -> Claim:
    access, rival = race.access, race.rival
    other = "another such thread" if access.task.function is rival.task.function else f"`{rival.task.function.name}`"
    return Claim(
        access.at,
        f"`{access.name}` is {_done(access)} {_under(access)}, while in {other} it is {_done(rival)} {_under(rival)}",
        key=(race.place,),
        steps=(
            *_way_to(access),
            *(_way_to(rival) if rival is not access else ()),
            *(Requires(False, fact) for fact in race.unknown),
            *map(Assumes, race.assumes),
            _AT_ONCE,
        ),
        help="hold one lock on both sides, or make the variable atomic",
        locks=tuple(sorted({lock.cls for touch in (access, rival) for lock in touch.locks if lock.cls})),
        fields=(race.place,),
        # To free an object too soon is one fault, whichever of its fields are in use.
        cause=next((("free", touch.at) for touch in (access, rival) if touch.frees), ("race", race.place)),
    )


def _done(touch: Touch) -> str:
    return "freed" if touch.frees else "changed" if touch.value else "read"


def _under(touch: Touch) -> str:
    names = {f"`{plain(lock.cls) or lock.kind}`" + " as a reader" * lock.shared for lock in touch.locks}
    return f"under {' and '.join(sorted(names))}" if names else "with no lock"


def _way_to(touch: Touch) -> Iterator[Step]:
    if touch.task.start:
        again = ", more than once" * touch.task.is_repeated
        yield Step(touch.task.start, f"`{touch.task.function.name}` is started as a thread{again}")
    for call, callee in zip(touch.calls, (*touch.calls, touch.at)[1:], strict=True):
        yield Step(call, f"`{call.function.name}` calls `{callee.function.name}`")
    yield Step(touch.at, f"{_done(touch)} here, {_under(touch)}")


def _under_a_read_lock(program: Program, uses: list[Locked]) -> Iterator[Claim]:
    for use in (use for use in uses if use.access.write and use.hold.lock.shared):
        cls = use.hold.lock.cls
        if rival := next(
            (u for u in uses if u.access.write and u.hold.lock.cls == cls and not u.hold.lock.shared), None
        ):
            yield _claim(
                use,
                f"`{plain(use.access.field)}` is changed while `{use.hold.name}` is held only for reading",
                "readers run together, so take the lock for writing",
                Step(Place(rival.function, rival.access.span), "here it is changed under the write lock"),
                Requires(not other_locks(program, use.function, use.access), _NO_OTHER),
                Requires(does_harm(use.access), HARM),
            )


def _under_two_locks(program: Program, uses: list[Locked]) -> Iterator[Claim]:
    """Static variables only: each of an object's locks may guard a field in another phase of its life."""
    writes = [use for use in uses if use.access.write and "." not in use.access.field]
    for index, use in enumerate(writes):
        for rival in (u for u in writes[:index] if u.access.holding.must.isdisjoint(use.access.holding.must)):
            ours, theirs = (other_locks(program, each.function, each.access) for each in (use, rival))
            alone = any(program.life_cycles.runs_alone(each.function, each.hold.lock.cls) for each in (use, rival))
            name = plain(use.access.field)
            yield _claim(
                use,
                f"`{name}` is changed under `{use.hold.name}` here, and under `{rival.hold.name}` elsewhere",
                "hold one lock on both sides",
                Step(Place(rival.function, rival.access.span), f"here it is changed under `{rival.hold.name}`"),
                Requires(ours.isdisjoint(theirs), _NO_OTHER),
                Requires(not alone, "that both run after set-up and before tear-down"),
            )._replace(cause=("race", use.access.field))


def _claim(use: Locked, message: str, advice: str, *steps: Step | Need) -> Claim:
    at, field, cls = Place(use.function, use.access.span), use.access.field, use.hold.lock.cls
    ours = Step(Place(use.function, use.hold.span), "taken here"), Step(at, "changed here")
    cause = (use.function, cls)
    return Claim(at, message, (field,), (*ours, *steps, _AT_ONCE), advice, (cls,), fields=(field,), cause=cause)


def _in_deferred_code(program: Program, locked: dict[str, list[Locked]]) -> Iterator[Claim]:
    for function, access in unlocked_changes(program, set(locked)):
        alone = program.life_cycles.runs_alone
        rivals = [use for use in locked[access.field] if not alone(use.function, use.hold.lock.cls)]
        if not is_private_name(access.field):
            # Two drivers each have their own instance of a framework's struct.
            own = program.private_types(function)
            rivals = [use for use in rivals if not own or not own.isdisjoint(program.private_types(use.function))]
        rival = next((use for use in rivals if use.access.collection and use.function is not function), None)
        if rival is None or access.holding.may:
            continue
        cls = rival.hold.lock.cls
        start = Chain(0, 0, function, access.span, plain(cls), ())
        for why, chain in unlocked_paths(program, start, guard_of(access, cls), access.guards):
            yield Claim(
                Place(function, access.span),
                f"`{plain(access.field)}` is changed without `{plain(cls)}`, while `{rival.function.name}` may use it",
                key=(access.field,),
                steps=(
                    why,
                    Reaches(chain, "`{}` of this object is not held"),
                    Step(Place(rival.function, rival.access.span), "here it is changed under that lock"),
                    Requires(not helps_to_set_up(program, function, cls), "that the object is shared by then"),
                    _AT_ONCE,
                ),
                help="take the lock",
                locks=(cls,),
                fields=(access.field,),
                cause=(function, cls),
            )
