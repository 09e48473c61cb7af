"""An object that was found under a lock or RCU is used after the unlock, with no reference taken.

Once the lock is gone, another task can remove the object and free it:

    spin_lock(&table->lock);
    peer = idr_find(&table->peers, id);
    spin_unlock(&table->lock);
    send(peer->address);                /* may be freed */

Take a reference before unlocking, or finish with the object first. A list walk that drops its lock and goes
on is the same fault: the `_safe` walks guard only against the walker's own removals.

It is a warning when other code was seen to remove from that collection or kind of object, and nothing else
is held that could keep it out; otherwise a note.
"""

from collections.abc import Iterator

from lockcheck.api import Finding, Function, Place, Program, Severity, Step, plain, rule
from lockcheck.api.provisional import StaleUse, place_name
from lockcheck_rules._shared import branch_steps, is_set_up_or_tear_down, lock_name


@rule("use-after-unlock")
def check(program: Program) -> Iterator[Finding]:
    users = [function for function in program.functions if function.stale_uses]
    removers = _removers(program) if users else {}
    for function in users:
        if any(program.excludes(cls) for cls in program.entry.must(function)) or is_set_up_or_tear_down(function):
            continue
        for use in function.stale_uses:
            rivals = removers.get(use.collection) or removers.get(_struct(use.field), [])
            consumes = any(place.function is function for place in rivals)
            rivals = [place for place in rivals if place.function.symbol != function.symbol]
            if rivals or use.how == "walk":
                yield _finding(program, function, use, rivals, consumes)


def _struct(field: str) -> str:
    name, _, mark = field.partition("@")
    return f"{name.partition('.')[0]}@{mark}" if mark else ""


def _removers(program: Program) -> dict[str, list[Place]]:
    """Where elements are taken out, by the collection and by the element's struct."""
    found: dict[str, list[Place]] = {}
    unlinking = {name: p.unlinks for name, p in program.knowledge.calls.items() if p.unlinks is not None}
    for function in program.functions:
        for site in function.sites:
            index = unlinking.get(site.callee)
            if index is not None and index < len(site.arguments) and (name := place_name(site.arguments[index])):
                for key in filter(None, (name, _struct(name))):
                    found.setdefault(key, []).append(Place(function, site.span))
        for access in function.accesses:
            if access.clears and access.holding.may:
                found.setdefault(access.field, []).append(Place(function, access.span))
    return found


def _finding(program: Program, function: Function, use: StaleUse, rivals: list[Place], consumes: bool) -> Finding:
    lock, at = use.hold.name, Place(function, use.span)
    walk = use.how == "walk"
    if walk:
        message = (
            f"`{function.name}` drops `{lock}` in the middle of a walk, and goes on from an element that may be gone"
        )
    else:
        message = f"`{use.name}` is used after `{lock}` is released, with no reference taken"
    steps = [
        Step(Place(function, use.found), f"`{use.name}` is found under `{lock}`"),
        Step(Place(function, use.unlock), f"`{lock}` is released"),
        *branch_steps(function, use.trail),
        Step(at, "the walk goes on" if walk else "used here"),
    ]
    at_run_time = [place for place in rivals if not is_set_up_or_tear_down(place.function, removal=False)]
    steps += [Step(place, f"`{place.function.name}` can remove it meanwhile") for place in (at_run_time or rivals)[:1]]
    covered = any(program.excludes(cls) for edge in program.callers(function) for cls in edge.site.holding.must)
    # A function that removes the element itself is mostly a queue's only consumer.
    exposed = walk or (at_run_time and not consumes)
    return Finding(
        Severity.WARNING if exposed and not covered else Severity.NOTE,
        at,
        message,
        key=(use.how, use.collection, use.name),
        steps=tuple(steps),
        help="start over after taking the lock again" if walk else "take a reference before unlocking",
        locks=(lock_name(use.hold),),
        fields=tuple(plain(name) for name in (use.collection, use.field) if name),
    )
