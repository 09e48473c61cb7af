"""A lock that an interrupt handler takes is also taken where that interrupt can arrive.

The handler then spins on a lock that the code it interrupted holds:

    irqreturn_t pump_irq(int irq, void *p)  { spin_lock(&p->lock); ... }
    void pump_work(struct work_struct *w)   { spin_lock(&p->lock); ... }

Use `spin_lock_irqsave` outside the handler, or `spin_lock_bh` if the other side is a timer, a tasklet, a
NAPI poll or an RCU callback. Code counts as interruptible when it is registered to run in a process, or is
called from a function that always sleeps.
"""

from collections.abc import Iterator
from itertools import islice

from lockcheck.api import (
    ACQUIRE,
    BH,
    CONTEXTS,
    IRQ,
    SLEEP,
    Assumes,
    Chain,
    Claim,
    Effect,
    Function,
    Handler,
    OneLock,
    Place,
    Program,
    Reaches,
    Requires,
    Step,
    plain,
    rule,
    share_a_module,
)

_MOST_WAYS = 4
"""A budget: the ways to an acquisition, and the handlers, that are tried."""
_SILENCING = ("irq", "tasklet", "timer", "napi")


@rule("irq-unsafe", cwe=(833,))
def check(program: Program) -> Iterator[Claim]:
    in_interrupt: dict[tuple[str, int], list[tuple[Handler, Effect, Chain]]] = {}
    for function, handlers in program.handlers.items():
        for handler in (handler for handler in handlers if handler.context in ("hardirq", "softirq")):
            for effect, chain in program.effects_of(function, ACQUIRE):
                if effect.lock.cls and program.kind(effect.lock).atomic:
                    key = (effect.lock.cls, IRQ if handler.context == "hardirq" else BH)
                    in_interrupt.setdefault(key, []).append((handler, effect, chain))
    exposed: dict[tuple[Place, str, int], list[tuple[Step, int, Effect, Chain]]] = {}
    for function in program.functions:
        for enabled, why in _enabled_in(program, function):
            for effect, chain in program.effects_of(function, ACQUIRE):
                for mask in (IRQ, BH):
                    if enabled & mask & ~effect.masked and (effect.lock.cls, mask) in in_interrupt:
                        ways = exposed.setdefault((chain.end.place, effect.lock.cls, mask), [])
                        ways.append((why, enabled, effect, chain))
    for takers in in_interrupt.values():
        takers.sort(key=lambda taker: taker[2][:2])
    for (_, cls, mask), ways in exposed.items():
        for way in sorted(ways, key=lambda way: way[3][:2])[:_MOST_WAYS]:
            lock, chain = way[2].lock, way[3]
            rivals = [taker for taker in in_interrupt[cls, mask] if not (lock.shared and taker[1].lock.shared)]
            own = list(
                islice((taker for taker in rivals if share_a_module(program, lock, chain, taker[2])), _MOST_WAYS)
            )
            yield from (_claim(program, *way, *taker) for taker in own or rivals[:1])


def _claim(
    program: Program,
    why: Step,
    enabled: int,
    effect: Effect,
    chain: Chain,
    handler: Handler,
    theirs: Effect,
    inner: Chain,
) -> Claim:
    hard, name, cls = handler.context == "hardirq", handler.function.name, effect.lock.cls
    # Code that runs the handler's own code polls in its place.
    polls = (not enabled & BH and chain.end.place == inner.end.place) or any(
        e.callee is handler.function for e in chain.edges()
    )
    calls = program.knowledge.calls
    earlier = (site for link in chain.links() for site in link.function.sites if site.span < link.span)
    silenced = any(site.callee in calls and calls[site.callee].waits_for in _SILENCING for site in earlier)
    return Claim(
        chain.end.place,
        f"`{chain.end.label}` is taken with {'interrupts' if hard else 'bottom halves'} enabled, and "
        f"`{name}` takes it in {CONTEXTS[handler.context or '']} context",
        key=(cls,),
        steps=(
            why,
            Reaches(chain, "taken, and the interrupt can arrive", effect=effect, from_entry=True),
            Step(handler.at, f"`{name}` is registered by `{handler.how}`"),
            Reaches(inner, f"`{plain(cls)}` is taken again", effect=theirs),
            Requires(not (polls or silenced), f"that `{name}` can still arrive then"),
            Requires(
                share_a_module(program, effect.lock, chain, inner),
                f"that both sides work on one instance of `{plain(cls)}`",
            ),
            OneLock(chain.lock_as_taken(effect.lock), inner.lock_as_taken(theirs.lock)),
            Assumes(f"`{name}` arrives while the lock is held"),
        ),
        help=f"use the `{'_irqsave' if hard else '_bh'}` form of the lock here",
        locks=(cls,),
        # If no code guards the lock against interrupts, that is one fault, however many places take it.
        cause=None if program.is_ever_masked(cls) else cls,
    )


def _enabled_in(program: Program, function: Function) -> Iterator[tuple[int, Step]]:
    """What can interrupt a function when it starts, and how that is known."""
    handlers = program.handlers.get(function, ())
    if any(handler.context in ("hardirq", "atomic") for handler in handlers):
        return
    for handler in handlers:
        if handler.context in ("process", "softirq"):
            where = "a process" if handler.context == "process" else "a soft interrupt"
            yield IRQ | BH * (handler.context == "process"), Step(handler.at, f"`{function.name}` runs in {where}")
            return
    for effect, chain in program.effects_of(function, SLEEP):
        if chain.cost == 0 and not effect.guards and not effect.dropped:
            yield IRQ | BH, Step(Place(function, chain.span), f"`{function.name}` may sleep, so it runs in a process")
            return
