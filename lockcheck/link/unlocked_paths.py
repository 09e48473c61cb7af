"""Looks for a path on which a lock is known not to be held."""

import re
from typing import NamedTuple

from lockcheck.ir.facts import OPTIONAL_LOCK, Function, Guards, Holding
from lockcheck.ir.graph import Span
from lockcheck.ir.lock_classes import embedding_field
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import LOAD, PARAM, Term, object_of, plain, surely_distinct
from lockcheck.link.call_graph import Edge
from lockcheck.link.chains import Chain
from lockcheck.link.effects import ACQUIRE, Effect
from lockcheck.link.places import Place, Step
from lockcheck.link.program import Program

_LOCKING_NAME = re.compile(r"(?<!un)(?<![bc])lock|acquire|_begin|_enter", re.I)
_FARTHEST = 4
_MOST_VISITS = 60


class Unlocked(NamedTuple):
    why: Step
    """How it is known that the path starts without the lock."""
    edges: tuple[Edge, ...]
    """From that start, inward."""
    doubt: int


def may_hold(holding: Holding, lock: Lock) -> bool:
    return any(
        (hold.lock.cls == lock.cls and not _is_another(hold.lock.address, lock.address))
        or not hold.lock.cls
        or (lock.address[0] == LOAD and hold.lock.kind not in ("irq", "bh", "preempt", "rcu"))
        for hold in holding.may
    )


def _is_another(held: Term, wanted: Term) -> bool:
    """The pointers of two objects may well lead to one lock."""
    return surely_distinct(held, wanted) and object_of(held)[0] != LOAD


def unlocked_path(program: Program, function: Function, lock: Lock, guards: Guards = ()) -> Unlocked | None:
    """A way into `function` without `lock`. A caller that was not read, or may lock unseen, is no such way."""
    start = Chain(0, 0, function, 0, "")
    queue: list[tuple[Function, Effect, Chain]] = [(function, Effect(ACQUIRE, lock, guards, frozenset()), start)]
    seen = {function}
    for current, effect, chain in queue:
        if _may_lock_first(program, current, lock, chain.span) or (current is not function and _demands(current, lock)):
            continue
        if not effect.guards and (why := _starts_without(program, current, effect.lock)):
            return Unlocked(why, tuple(chain.edges()), chain.doubt)
        owner = object_of(effect.lock.address)
        for edge in program.callers(current) if len(chain.edges()) < _FARTHEST else ():
            fresh = owner[0] == PARAM and edge.site.fresh >> owner[1] & 1
            if edge.caller not in seen and not fresh and not edge.is_through_parameter and len(seen) < _MOST_VISITS:
                lifted = program.effects.lift(edge, effect, chain)
                if lifted and edge.choices < 2 and not may_hold(edge.site.holding, lifted[0].lock):
                    # A function that is handed over runs under whatever its receiver takes.
                    if edge.arguments or not edge.site.arguments:
                        seen.add(edge.caller)
                        queue.append((edge.caller, *lifted))
    return None


def _demands(function: Function, lock: Lock) -> bool:
    return any(demand.lock.cls == lock.cls for demand in function.demands)


def _may_lock_first(program: Program, function: Function, lock: Lock, before: Span) -> bool:
    """Whether a call that was not read, or not quite understood, may have taken the lock."""
    if any(a.hold.lock.cls == lock.cls and a.doubt >= OPTIONAL_LOCK for a in function.acquisitions):
        return True
    for site in function.sites:
        if site.callee not in program.knowledge.calls:
            callee = None if site.indirect else program.symbols.resolve(site.callee, function)
            if callee is None and _LOCKING_NAME.search(site.callee):
                return True
            if callee is not None and site.span < before and lock.cls in callee.unsettled:
                if callee.sites or len(callee.summary.outcomes) != 1:
                    return True
    return False


def _starts_without(program: Program, function: Function, lock: Lock) -> Step | None:
    for handler in program.handlers.get(function, ()):
        if handler.channel and lock.cls not in handler.holds:
            return Step(handler.at, f"`{function.name}` is registered here, and starts with no lock")
    if _demands(function, lock) or any(i.hold.lock.cls == lock.cls for i in function.imbalances):
        return None
    if slot := _public_slot(program, function, lock):
        return Step(Place(function, function.span), f"`{plain(slot)}` is called by code that cannot see this lock")
    for hold, waits, holding, guards, doubt, _ in function.acquisitions:
        optional = guards or doubt > 1
        if hold.lock.cls == lock.cls and waits and not (optional or hold.lock.subclass or holding.dropped):
            return Step(
                Place(function, hold.span), f"`{function.name}` takes `{hold.name}` itself, so no caller holds it"
            )
    return None


def _public_slot(program: Program, function: Function, lock: Lock) -> str | None:
    """The framework's operation that a function implements, if that is its only use and the lock is private."""
    slots = program.pointers.slots_of.get(function, ())
    if "@" not in lock.cls or not slots or any("@" in slot or "#" in slot or slot[0] == "?" for slot in slots):
        return None
    if "." in lock.cls.partition("@")[0] and (program.kind(lock).sleeps or embedding_field(lock.address)):
        return None  # Frameworks are often given a driver's mutex or queue, to lock around its operations.
    folder = function.path.rpartition("/")[0]
    if not all(taker.path.startswith(folder) for taker in program.takers(lock.cls)):
        return None
    callers = (caller for slot in slots for caller in program.calls.through(slot))
    if any(not edge.site.indirect for edge in program.callers(function)):
        return None
    return None if any(caller.path.startswith(folder) for caller in callers) else slots[0]
