"""An object that was found under a lock or RCU is used after the unlock, with no reference taken.

Once the lock is gone, another task can remove the object and free it:

    spin_lock(&table->lock);
    peer = idr_find(&table->peers, id);
    spin_unlock(&table->lock);
    send(peer->address);                /* may be freed */

Take a reference before unlocking, or finish with the object first. A list walk that drops its lock and goes
on is the same fault: the `_safe` walks guard only against the walker's own removals.

It is a warning when other code was seen to remove such an element and free it, or to remove it from a global
table, and nothing keeps that code out: no other lock, no wait, and no work item that runs both in turn.
Otherwise the claim stays open.
"""

from collections.abc import Iterator

from lockcheck.api import (
    Assumes,
    Claim,
    Function,
    Later,
    Need,
    Place,
    Program,
    Removal,
    Removals,
    Requires,
    StaleUse,
    Step,
    branch_steps,
    lock_name,
    plain,
    rule,
)


@rule("use-after-unlock", cwe=(416, 362))
def check(program: Program) -> Iterator[Claim]:
    users = [function for function in program.functions if function.stale_uses]
    if not users:
        return
    removals = Removals(program)
    for function in users:
        pins = set(filter(program.excludes, program.entry.must(function)))
        for use in sorted(function.stale_uses, key=lambda use: use.how != "walk"):
            known = removals.of(use)
            rivals = [r for r in known if r.at.function.symbol != function.symbol]
            rivals = [r for r in rivals if pins.isdisjoint(program.must_hold(r.at.function, r.holding))]
            callees = {function, *(program.symbols.resolve(site.callee, function) for site in function.sites)}
            # A function that removes the element itself is a queue's consumer, and may be the only one.
            consumes = use.how != "walk" and any(removal.at.function in callees for removal in known)
            is_kept = any(removals.is_kept_out(function, use, r) for r in rivals)
            # A remover that it calls itself cannot be waiting for it.
            is_kept |= any(removals.waits_first(r) for r in rivals if r.at.function not in callees)
            alive = Requires(not (consumes or is_kept), "that nothing else keeps the element alive")
            for rival in rivals:
                yield _claim(function, use, alive, *_removed_by(program, removals, function, use, rival))
            if use.how == "walk" and not pins:
                yield _claim(function, use, Requires(False, "that other code removes such an element"))


def _removed_by(
    program: Program, removals: Removals, user: Function, use: StaleUse, rival: Removal
) -> Iterator[Step | Need]:
    remover, cls = rival.at.function, use.hold.lock.cls
    yield Step(rival.at, f"`{remover.name}` can remove it meanwhile")
    alone = [user] if use.how == "walk" else [user, remover]
    overlaps = not removals.take_turns(user, rival) and not any(program.life_cycles.runs_alone(f, cls) for f in alone)
    yield Requires(overlaps, f"that `{remover.name}` can run meanwhile")
    # An element of an object's own collection often has a life cycle that the lock is not the whole of.
    is_a_registry = "." not in plain(use.collection) or (use.how != "walk" and program.kind(use.hold.lock).defers_frees)
    yield Requires(is_a_registry or removals.frees(rival), f"that `{remover.name}` frees it")
    yield Requires(not use.is_own, "that another thread removes an element which belongs to this one")
    yield Assumes(f"`{user.name}` and `{remover.name}` run at once, on the same element")


def _claim(function: Function, use: StaleUse, *removal: Step | Need) -> Claim:
    lock, at, is_walk = use.hold.name, Place(function, use.span), use.how == "walk"
    walk = f"`{function.name}` drops `{lock}` in the middle of a walk, and goes on from an element that may be gone"
    return Claim(
        at,
        walk if is_walk else f"`{use.name}` is used after `{lock}` is released, with no reference taken",
        key=(use.how, use.collection, use.name),
        steps=(
            Step(Place(function, use.found), f"`{use.name}` is found under `{lock}`"),
            Step(Place(function, use.unlock), f"`{lock}` is released"),
            *branch_steps(function, use.trail),
            Step(at, "the walk goes on" if is_walk else "used here"),
            *removal,
            *[Later(function, use.unlock, use.span)] * (not is_walk),
        ),
        help="start over after taking the lock again" if is_walk else "take a reference before unlocking",
        locks=(lock_name(use.hold),),
        fields=tuple(plain(name) for name in (use.collection, use.field) if name),
        cause=(function.path, use.found),
    )
