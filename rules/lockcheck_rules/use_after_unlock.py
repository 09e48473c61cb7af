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
Otherwise it is a note.
"""

import os
from collections.abc import Iterator
from typing import NamedTuple

from lockcheck.api import Finding, Function, Place, Program, Severity, Step, plain, rule
from lockcheck.api.provisional import WAIT, Holding, StaleUse, place_name
from lockcheck_rules._shared import best, branch_steps, is_set_up_or_tear_down, lock_name

_FEW_CALLERS = 8
_MOST_ANCESTORS = 60


class _Remover(NamedTuple):
    at: Place
    holding: Holding
    by: str = ""


@rule("use-after-unlock", cwe=(416, 362))
def check(program: Program) -> Iterator[Finding]:
    users = [function for function in program.functions if function.stale_uses and not is_set_up_or_tear_down(function)]
    removers = _removers(program) if users else {}
    for function in users:
        pins = set(filter(program.excludes, program.entry.must(function)))
        for use in best(function.stale_uses, lambda use: use.found, lambda use: (use.how != "walk",)):
            known = removers.get(use.collection, []) + removers.get(_struct(use.field, function), [])
            guard = use.hold.lock
            if program.excludes(guard.cls):
                if use.how == "walk" and not known:
                    known = removers.get(guard.cls, [])
                # The same struct may be on other lists, under other locks.
                known = [r for r in known if guard.cls in program.must_hold(r.at.function, r.holding)]
            else:
                known = [r for r in known if r in removers.get(use.collection, ()) or "rcu" in r.by]
            callees = {program.symbols.resolve(site.callee, function) for site in function.sites}
            consumes = any(at.function is function or at.function in callees for at, _, _ in known)
            rivals = [
                at
                for at, holding, _ in known
                if pins.isdisjoint(program.must_hold(at.function, holding))
                and _may_meet(program, function, at.function)
            ]
            if rivals or (use.how == "walk" and not pins):
                yield _finding(program, function, use, rivals, consumes)


def _may_meet(program: Program, user: Function, remover: Function) -> bool:
    """Two functions for one slot are the alternatives of two back ends."""
    mine, theirs = (program.pointers.slots_of.get(function, ()) for function in (user, remover))
    are_alternatives = user.path != remover.path and any("." in slot and slot in theirs for slot in mine)
    return user.symbol != remover.symbol and not are_alternatives


def _struct(field: str, user: Function) -> str:
    """A struct from a public header is used by unrelated code, so there the folder is part of its name."""
    name, _, mark = field.partition("@")
    return f"{name.partition('.')[0]}@{mark or os.path.dirname(user.path)}" if "." in name else ""


def _removers(program: Program) -> dict[str, list[_Remover]]:
    """Where elements are taken out, by the collection, by the element's struct and by the global locks held."""
    found: dict[str, list[_Remover]] = {}
    unlinking = {name: p.unlinks for name, p in program.knowledge.calls.items() if p.unlinks is not None}
    for function in program.functions:
        for site in function.sites:
            index = unlinking.get(site.callee)
            if index is not None and index < len(site.arguments):
                name = place_name(site.arguments[index]) or ""
                global_locks = sorted(cls for cls in site.holding.must if "." not in cls)
                for key in filter(None, (name, _struct(name, function), *global_locks)):
                    found.setdefault(key, []).append(_Remover(Place(function, site.span), site.holding, site.callee))
        for access in function.accesses:
            if access.clears and access.holding.may:
                found.setdefault(access.field, []).append(_Remover(Place(function, access.span), access.holding))
    return found


def _is_covered(program: Program, function: Function, use: StaleUse, rivals: list[Place]) -> bool:
    """Whether a caller, or its caller, holds something that may well keep the element alive."""
    near = program.callers(function)
    edges = [*near, *(edge for first in near[:_FEW_CALLERS] for edge in program.callers(first.caller)[:_FEW_CALLERS])]
    outer = [hold.lock for edge in edges for hold in edge.site.holding.may]
    if "rcu" not in use.hold.lock.kind and any("rcu" in lock.kind for lock in outer):
        return True
    classes = {lock.cls for lock in outer if program.excludes(lock.cls)} - {use.hold.lock.cls}
    return any(not classes.isdisjoint(_locks_around(program, place.function)) for place in rivals)


def _frees(program: Program, removal: Place) -> bool:
    calls = program.knowledge.calls
    later = [calls[s.callee] for s in removal.function.sites if s.span >= removal.span and s.callee in calls]
    moves = bool(later) and later[0].unlinks is not None and len(later[0].writes) > 1
    return not moves and any(call.frees is not None for call in later)


def _waits_first(removal: Place) -> bool:
    """Whether a remover waits for something, mostly the element's users, before it goes on."""
    return any("_wait_" in site.callee for site in removal.function.sites if site.span < removal.span)


def _starts(program: Program, function: Function) -> set[Function]:
    """The handlers, and the functions with no direct caller, that lead to it. Empty if they are many."""
    queue, found = [function], set()
    for current in queue:
        callers = [edge.caller for edge in program.callers(current) if not edge.site.indirect]
        if current in program.handlers or not callers:
            found.add(current)
        queue += [caller for caller in dict.fromkeys(callers) if caller not in queue]
        if len(queue) > _MOST_ANCESTORS:
            return set()
    return found


def _takes_turns(program: Program, user: Function, rival: Function) -> bool:
    """Whether one work item or the like runs both, or the rival waits for the user's to finish."""
    starts = _starts(program, user)
    channels = {handler.channel for start in starts for handler in program.handlers.get(start, ())}
    if len(channels) != 1 or not starts <= program.handlers.keys() or not channels.isdisjoint((None, "sysfs")):
        return False
    theirs = _starts(program, rival)
    if len(starts) == 1 and starts <= theirs and all(map(is_set_up_or_tear_down, theirs - starts)):
        return True
    objects = {handler.object for start in starts for handler in program.handlers[start]}
    waits = (effect.lock for effect, chain in program.effects_of(rival, WAIT) if not chain.rest)
    return any(lock.kind in channels and (lock.kind == "irq" or lock.cls in objects) for lock in waits)


def _locks_around(program: Program, function: Function) -> set[str]:
    return {*program.entry.must(function), *(taking.hold.lock.cls for taking in function.acquisitions)}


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
    covered = _is_covered(program, function, use, rivals) or any(map(_waits_first, rivals))
    rivals = [place for place in rivals if not _takes_turns(program, function, place.function)]
    at_run_time = [place for place in at_run_time if place in rivals]
    # A function that removes the element itself is mostly a queue's only consumer.
    exposed = bool(rivals) if walk else at_run_time and not consumes
    # An element of an object's own collection often has a life cycle that the lock is not the whole of.
    is_a_registry = "." not in plain(use.collection) or (not walk and "rcu" in use.hold.lock.kind)
    fatal = is_a_registry or any(_frees(program, place) for place in (rivals if walk else at_run_time))
    return Finding(
        Severity.WARNING if exposed and fatal and not covered else Severity.NOTE,
        at,
        message,
        key=(use.how, use.collection, use.name),
        steps=tuple(steps),
        help="start over after taking the lock again" if walk else "take a reference before unlocking",
        locks=(lock_name(use.hold),),
        fields=tuple(plain(name) for name in (use.collection, use.field) if name),
    )
