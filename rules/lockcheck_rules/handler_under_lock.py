"""A registered callback is invoked with a lock held.

Whoever writes the callback cannot see the lock, and deadlocks by calling back into the API:

    mutex_lock(&bus->lock);
    bus->on_event(bus, event);      /* set by bus_subscribe(); may call bus_send(), which locks */

That is often deliberate, so it is a note, one for each callback and lock. The note names the exported
functions that a handler must therefore not call. A known handler that does take the same lock again, or
that sleeps under a spinlock, is an error. Tables of operations are left out.

It is an error too where a framework lets the callback use one of the driver's operations, and that takes the lock:
a DMA client may submit its next transfer as soon as it hears of the last.
"""

from collections.abc import Iterator

from lockcheck.api import (
    ACQUIRE,
    REENTER,
    Assumes,
    Claim,
    Effect,
    Function,
    Hold,
    OneLock,
    Place,
    Program,
    Reaches,
    Severity,
    Site,
    Step,
    held,
    listed,
    lock_name,
    plain,
    relocks,
    rule,
    sleeps,
    taken,
)

_MOST_SITES = 8


@rule("handler-under-lock", Severity.ERROR, cwe=(833,))
def check(program: Program) -> Iterator[Claim]:
    yield from _hazards(program)
    yield from _reentries(program)
    for offences, what, last in ((relocks, "takes it again", "taken again"), (sleeps, "may sleep", "{} may sleep")):
        for hold, effect, chain, holding in offences(program):
            edge = next(
                (e for e in chain.edges() if e.site.indirect and e.site.callee in program.pointers.registered), None
            )
            if edge is not None:
                yield Claim(
                    chain.place,
                    f"the handler `{edge.callee.name}` is called with {held(hold)}, and {what}",
                    key=(lock_name(hold), edge.callee.name),
                    steps=(Reaches(chain, last, hold, effect, holding),),
                    help="release the lock before calling the handler, or defer the handler's work",
                    locks=(lock_name(hold),),
                    cause=(edge.site.callee, edge.callee.symbol, lock_name(hold), chain.end.place),
                )


def _reentries(program: Program) -> Iterator[Claim]:
    operations: dict[str, list[Function]] = {}
    for slot, targets in program.pointers.targets.items():
        if plain(slot) in program.knowledge.upcalls:
            operations.setdefault(plain(slot), []).extend(targets)
    for holds, reentry, chain, holding in program.encounters(REENTER):
        slot, types = reentry.lock.cls, program.private_types(chain.function)
        for operation in operations.get(slot, ()):
            if operation.path != chain.function.path and types.isdisjoint(program.private_types(operation)):
                continue
            for effect, inner in program.effects_of(operation, ACQUIRE):
                for hold in (hold for hold in holds if _keeps_out(program, hold, effect)):
                    yield Claim(
                        chain.place,
                        f"{chain.end.label} is called with {held(hold)}, "
                        f"and may lead back to `{operation.name}`, which takes it again",
                        key=(lock_name(hold), chain.end.label),
                        steps=(
                            Reaches(chain, f"{{}} may lead to a call of `{slot}`", hold, reentry, holding),
                            Reaches(inner, "`{}` is taken again", effect=effect),
                            OneLock(hold.lock, effect.lock),
                            Assumes(f"`{operation.name}` is called from inside {chain.end.label}"),
                        ),
                        help="release the lock around the call, or make the call after the unlock",
                        locks=(lock_name(hold),),
                        cause=(chain.end.place, lock_name(hold)),
                    )


def _keeps_out(program: Program, hold: Hold, taking: Effect) -> bool:
    lock = taking.lock
    if not lock.cls or lock.cls != hold.lock.cls or lock.family in taking.dropped:
        return False
    return not (program.kind(lock).nests or program.is_recursive(lock) or (lock.shared and hold.lock.shared))


def _hazards(program: Program) -> Iterator[Claim]:
    calls: dict[tuple[str, str], list[tuple[Function, Site, Hold]]] = {}
    for function in program.functions:
        for site in function.sites:
            if site.indirect and site.callee in program.pointers.registered:
                for hold in site.holding.may:
                    if not hold.lock.loose and hold.lock.cls and program.excludes(hold.lock.cls):
                        calls.setdefault((site.callee, hold.lock.cls), []).append((function, site, hold))
    takers = _exported_takers(program) if calls else {}
    for (slot, cls), sites in calls.items():
        function, site, hold = sites[0]
        steps = [Step(Place(f, s.span), f"`{f.name}` calls the handler") for f, s, _ in sites[:_MOST_SITES]]
        forbidden = f"; a handler must not call {listed(takers[cls])}" if cls in takers else ""
        yield Claim(
            Place(function, site.span),
            f"the callback `{plain(slot)}` runs with `{plain(cls)}` held{forbidden}",
            key=(slot, cls),
            steps=(taken(function, hold), *steps),
            help="say so where the callback is declared, or release the lock before the call",
            locks=(cls,),
            fields=(slot,),
            is_hazard=True,
        )


def _exported_takers(program: Program) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for function in filter(program.symbols.is_exported, program.functions):
        for effect, chain in program.effects_of(function, ACQUIRE):
            if not any(edge.site.indirect or edge.last_put for edge in chain.edges()):
                found.setdefault(effect.lock.cls, []).append(function.name)
    return found
