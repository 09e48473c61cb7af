"""A lock that an interrupt handler waits for is taken where that interrupt can arrive.

The handler then spins on a lock that the code it interrupted holds:

    irqreturn_t pump_irq(int irq, void *p)  { spin_lock(&p->lock); ... }
    void pump_work(struct work_struct *w)   { spin_lock(&p->lock); ... }

Use `spin_lock_irqsave` outside the handler, or `spin_lock_bh` if the other side is a timer, a tasklet, a
NAPI poll or an RCU callback. The same goes for a lock that is only taken inside the handler's: the handler waits for
that one's holder, which waits for the interrupted code. Code counts as interruptible when it is registered to run in
a process, or is called from a function that always sleeps.

In user space the handler is a signal's. Block the signal around the lock, or take it with `sigwait`. Such a handler
is one finding, however many locks it takes.
"""

from collections.abc import Iterator
from functools import cache, partial

from lockcheck.api import (
    BH,
    IRQ,
    SIGNAL,
    Assumes,
    Claim,
    Exposure,
    OneLock,
    OrderPath,
    OrderPaths,
    Program,
    Reaches,
    Requires,
    RunsFor,
    Step,
    Taker,
    are_set_up_apart,
    doubt_of_arrival,
    exposures,
    may_block_signals,
    path_needs,
    plain,
    rule,
    share_a_module,
    taken_in_interrupts,
)

_MOST_WAYS = 4
"""A budget: the ways to an acquisition, and the handlers, that are tried."""
_SILENCING = ("irq", "tasklet", "timer", "napi")
_WORDS = {
    IRQ: ("interrupts", "hard interrupt context", "use the `_irqsave` form of the lock here"),
    BH: ("bottom halves", "soft interrupt context", "use the `_bh` form of the lock here"),
    SIGNAL: (
        "signals",
        "a signal handler",
        "block the signal while the lock is held, or only set a flag in the handler",
    ),
}


@rule("irq-unsafe", cwe=(833,))
def check(program: Program) -> Iterator[Claim]:
    paths = OrderPaths(program, lambda lock: program.kind(lock).atomic)
    taken = taken_in_interrupts(program)
    waited_for = {usage: [(taker, OrderPath()) for taker in takers] for usage, takers in taken.items()}
    for mask in (IRQ, BH):
        shown = (
            t
            for (_, by), found in taken.items()
            if by == mask
            for t in found[:_MOST_WAYS]
            if _need(t).may_be_shown(program)
        )
        starts = {taker.chain.lock_as_taken(taker.effect.lock): taker for taker in reversed(list(shown))}
        for start, path in paths.starting(starts):
            waited_for.setdefault((path[-1].inner.cls, mask), []).append((starts[start], path))
    may_block = may_block_signals(program)
    doubt_of = cache(partial(doubt_of_arrival, program))
    # Of the locks that a signal's handler takes, the first stands for all.
    turn = {
        usage: [link.span for link in takers[0].chain.links()] for usage, takers in taken.items() if usage[1] == SIGNAL
    }
    for (_, usage), ways in sorted(exposures(program, waited_for).items(), key=lambda item: turn.get(item[0][1], [])):
        for way in ways[:_MOST_WAYS]:
            lock = way.effect.lock
            rivals = [
                (t, p) for t, p in waited_for[usage] if not (lock.shared and (p[-1] if p else t).effect.lock.shared)
            ]
            own = [(t, p) for t, p in rivals if share_a_module(program, lock, way.chain, (p[-1] if p else t).chain)]
            is_blocked = usage[1] == SIGNAL and any(may_block(link.function) for link in way.chain.links())
            for taker, path in own[:_MOST_WAYS] or rivals[:1]:
                doubt = doubt_of(taker.handler) if usage[1] == SIGNAL else ""
                yield _claim(program, usage[1], way, is_blocked, doubt, taker, path)


def _need(taker: Taker) -> Reaches:
    return Reaches(taker.chain, "it waits for `{}`", effect=taker.effect)


def _claim(
    program: Program, mask: int, way: Exposure, is_blocked: bool, doubt: str, taker: Taker, path: OrderPath
) -> Claim:
    (why, enabled, effect, chain, hold), handler, last = way, taker.handler, path[-1] if path else taker
    name, cls, (masked, context, advice) = handler.function.name, effect.lock.cls, _WORDS[mask]
    # Code that runs the handler's own code polls in its place.
    polls = enabled == IRQ and chain.end.place == taker.chain.end.place
    polls |= any(edge.callee is handler.function for edge in chain.edges())
    calls = program.knowledge.calls
    earlier = (site for link in chain.links() for site in link.function.sites if site.span < link.span)
    silenced = any(site.callee in calls and calls[site.callee].waits_for in _SILENCING for site in earlier)
    # If no code guards the lock against interrupts, that is one fault, however many places take it.
    # So is a signal's handler that waits for locks, however many.
    cause = handler.function if mask == SIGNAL else None if program.is_ever_masked(cls) else cls
    takes = f"`{plain(taker.effect.lock.cls)}`, inside which it is taken too," if path else "it"
    return Claim(
        chain.end.place,
        f"{f'`{hold.name}` is held' if hold else f'`{chain.end.label}` is taken'} with {masked} enabled, "
        f"and `{name}` takes {takes} in {context}",
        key=(cls,),
        steps=(
            *[why] * (hold is None),
            Reaches(
                chain, "from here on, the handler can interrupt", hold, None if hold else effect, from_entry=not hold
            ),
            Step(handler.at, f"`{name}` is registered by `{handler.how}`"),
            _need(taker),
            RunsFor((handler.at.function,), (taker.chain, *(edge.chain for edge in path[:1]))),
            *path_needs(taker.chain.lock_as_taken(taker.effect.lock), path),
            Requires(not (polls or silenced or is_blocked), f"that `{name}` can still arrive then"),
            Requires(not doubt, doubt),
            Requires(not taker.chain.locks_a_new_object(), f"that other code has the object that `{name}` has made"),
            Requires(
                share_a_module(program, effect.lock, chain, last.chain),
                f"that both sides work on one instance of `{plain(cls)}`",
            ),
            Requires(
                not are_set_up_apart(program, cls, chain, last.chain, handler.at.function),
                f"that both sides take a `{plain(cls)}` that is initialised in the same place",
            ),
            OneLock(chain.lock_as_taken(effect.lock), last.chain.lock_as_taken(last.effect.lock)),
            Assumes(f"`{name}` arrives while the lock is held"),
        ),
        help=f"enable {masked} only after the unlock" if hold else advice,
        locks=(cls, *(edge.outer.lock.cls for edge in path)),
        cause=cause,
    )
