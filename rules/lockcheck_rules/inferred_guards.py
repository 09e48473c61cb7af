"""The part of `missing-lock` that counts: a lock that is held at most accesses to a field, or calls of a helper."""

from collections.abc import Iterator

from lockcheck.api import (
    Access,
    Assumes,
    Chain,
    Claim,
    Expected,
    Guarded,
    Place,
    Program,
    Reaches,
    Requires,
    Step,
    Unguarded,
    does_harm,
    expected_locks,
    guard_of,
    plain,
    runs_at_any_time,
    takes_it_elsewhere,
    unlocked_paths,
)

_ENOUGH = {"change": (3, 0.75), "walk": (5, 0.75), "update": (10, 0.6), "store": (10, 0.9), "call": (10, 0.75)}
"""How many uses must be locked to show a guard, and what share of all."""
_WORTH_A_NOTE = _ENOUGH["change"]
NO_CALLERS_LOCK = "that no lock of a caller guards the walk"
HARM = "that harm comes of it, as it only stores a number"


def inferred_guards(program: Program, fields: list[Guarded]) -> Iterator[Claim]:
    for guarded in fields:
        yield from _of_a_field(program, guarded)
    for expected in expected_locks(program, _WORTH_A_NOTE[0]):
        yield from _of_a_helper(program, expected)


def _shows(locked: int, total: int, enough: tuple[int, float]) -> bool:
    return locked >= enough[0] and locked >= enough[1] * total


def _sort(access: Access) -> str:
    if access.walks or access.collection:
        return "walk" if access.walks else "change"
    return "update" if access.updates else "store"


def _of_a_field(program: Program, guarded: Guarded) -> Iterator[Claim]:
    alone = program.life_cycles.runs_alone
    suspects = [(function, access) for function, access in guarded.unlocked if not alone(function, guarded.cls)]
    locked, total = len(guarded.locked), len(guarded.locked) + len(suspects)
    is_collection = any(access.collection for _, access in guarded.locked)
    is_documented = guarded.documented and locked >= len(suspects)
    writers = [(f, access) for f, access in guarded.locked if access.write]
    if not writers or not (is_documented or any(_shows(locked, total, enough) for enough in _ENOUGH.values())):
        return
    rival, write = next((use for use in writers if not alone(use[0], guarded.cls)), writers[0])
    field, lock = plain(guarded.field), plain(guarded.cls)
    evidence = f"locked at {locked} of {total} accesses" + ", and its comment names the lock" * guarded.documented
    for function, access in (use for use in suspects if use[1].write or (is_collection and use[1].walks)):
        start, sort = Chain(0, 0, function, access.span, lock, ()), _sort(access)
        # A comment, or the same lock of another object, leaves no need to count.
        is_named = len(suspects) == 1 and (guarded.documented or guarded.cls in access.holding.must)
        for why, chain in unlocked_paths(program, start, guard_of(access, guarded.cls), access.guards):
            # Frameworks keep many of their operations in turn, so a plain field must be nearly always locked there.
            # So must a static variable, which nothing but its file ties to the lock.
            is_tied = "." in lock and runs_at_any_time(program, chain.function)
            enough = _ENOUGH["store" if sort == "update" and not is_tied else sort]
            yield Claim(
                Place(function, access.span),
                f"`{field}` is {'changed' if access.write else 'walked'} without `{lock}` ({evidence})",
                key=(guarded.field,),
                steps=(
                    why,
                    Reaches(chain, "`{}` of this object is not held"),
                    Step(Place(rival, write.span), "here it is"),
                    Requires(is_named or _shows(locked, total, enough), f"that `{lock}` guards it"),
                    Requires(does_harm(access), HARM),
                    Unguarded(chain, guarded.cls, access.holding),
                    Requires(access.write or not alone(rival, guarded.cls), "that the object is shared by then"),
                    Requires(access.write or not takes_it_elsewhere(program, chain, guarded.cls), NO_CALLERS_LOCK),
                    Assumes(f"`{lock}` guards `{field}`, as at its other accesses"),
                ),
                help="take the lock, or mark a deliberate race with `WRITE_ONCE` or `data_race`",
                locks=(guarded.cls,),
                fields=(guarded.field,),
                cause=(function, guarded.cls),
            )


def _of_a_helper(program: Program, expected: Expected) -> Iterator[Claim]:
    cls, (example, *_) = expected.lock.cls, expected.locked
    suspects = [edge for edge in expected.unlocked if not program.life_cycles.runs_alone(edge.caller, cls)]
    locked, total = len(expected.locked), len(expected.locked) + len(suspects)
    helper, lock, field = example.callee.name, plain(cls), expected.access.field
    for edge in suspects if _shows(locked, total, _WORTH_A_NOTE) else ():
        start = Chain(0, 0, edge.caller, edge.site.span, lock, edge.site.premises)
        for why, chain in unlocked_paths(program, start, expected.lock, edge.site.guards):
            yield Claim(
                start.place,
                f"`{helper}` is called without `{lock}` (locked at {locked} of {total} calls)",
                key=(helper,),
                steps=(
                    why,
                    Reaches(chain, "`{}` is not held"),
                    Step(Place(expected.user, expected.access.span), f"`{plain(field)}` is used"),
                    Step(Place(example.caller, example.site.span), "this call holds the lock"),
                    Requires(
                        _shows(locked, total, _ENOUGH["call" if "." in lock else "store"]),
                        f"that `{helper}` expects `{lock}`",
                    ),
                    Requires(does_harm(expected.access), HARM),
                    Unguarded(chain, cls, edge.site.holding),
                    Assumes(f"`{lock}` guards `{plain(field)}`, as at the other calls"),
                ),
                help="take the lock around the call",
                locks=(cls,),
                fields=(field,),
                cause=(edge.caller, cls),
            )
