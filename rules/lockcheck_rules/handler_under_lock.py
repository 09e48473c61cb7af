"""A registered callback is invoked with a lock held.

Whoever writes the callback cannot see the lock, and deadlocks by calling back into the API:

    mutex_lock(&bus->lock);
    bus->on_event(bus, event);      /* set by bus_subscribe(); may call bus_send(), which locks */

That is often deliberate, so it is a note, one for each callback and lock. The note names the exported
functions that a handler must therefore not call. A known handler that does take the same lock again, or
that sleeps under a spinlock, is an error. Tables of operations are left out.
"""

from collections.abc import Iterator

from lockcheck.api import Finding, Function, Hold, Place, Program, Severity, Site, Step, plain, rule
from lockcheck.api.provisional import ACQUIRE, CROWDED, OPTIONAL_LOCK
from lockcheck_rules._relocks import relocks
from lockcheck_rules._shared import best, by_doubt, held, listed, lock_name, passes_a_callback, taken
from lockcheck_rules._sleeps import sleeps_under_locks

_MOST_SITES = 8


@rule("handler-under-lock", Severity.ERROR, cwe=(833,))
def check(program: Program) -> Iterator[Finding]:
    yield from _contracts(program)
    offences = [(hold, chain, "takes it again") for hold, _, chain in relocks(program)]
    offences += [(hold, chain, "may sleep") for hold, chain in sleeps_under_locks(program)]
    offences = [offence for offence in offences if passes_a_callback(program, offence[1])]
    for hold, chain, what in best(
        offences, lambda o: (o[0].lock.family, o[1].place, o[1].end.place), lambda o: (o[1].cost,)
    ):
        handler = next(e.callee for e in chain.edges() if e.site.callee in program.pointers.registered)
        relocked = what != "may sleep"
        severity = by_doubt(chain, certain=6, probable=6) if relocked else by_doubt(chain, certain=1, probable=1)
        # The handler is free to check first that it is safe.
        asks = relocked and chain.end.function is handler and chain.end.doubt > 0
        crowded = any(edge.choices > CROWDED for edge in chain.edges())
        yield Finding(
            Severity.NOTE if chain.end.doubt >= OPTIONAL_LOCK or crowded or asks else severity,
            chain.place,
            f"the handler `{handler.name}` is called with {held(hold)}, and {what}",
            key=(lock_name(hold), handler.name, chain.end.function.name),
            steps=(
                taken(chain.function, hold),
                *chain.steps("taken again" if relocked else f"{chain.end.label} may sleep"),
            ),
            help="release the lock before calling the handler, or defer the handler's work",
            locks=(lock_name(hold),),
        )


def _contracts(program: Program) -> Iterator[Finding]:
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
        steps = [taken(function, hold)]
        steps += [Step(Place(f, s.span), f"`{f.name}` calls the handler") for f, s, _ in sites[:_MOST_SITES]]
        forbidden = f"; a handler must not call {listed(takers[cls])}" if cls in takers else ""
        yield Finding(
            Severity.NOTE,
            Place(function, site.span),
            f"the callback `{plain(slot)}` runs with `{plain(cls)}` held{forbidden}",
            key=(slot, cls),
            steps=tuple(steps),
            help="say so where the callback is declared, or release the lock before the call",
            locks=(cls,),
            fields=(slot,),
        )


def _exported_takers(program: Program) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for function in filter(program.symbols.is_exported, program.functions):
        for effect, chain in program.effects_of(function, ACQUIRE):
            if not any(edge.site.indirect for edge in chain.edges()) and chain.doubt <= 2:
                found.setdefault(effect.lock.cls, []).append(function.name)
    return found
