"""Code waits for work, a timer, an interrupt, a thread or sysfs readers, holding a lock that those take.

    mutex_lock(&p->lock);
    cancel_work_sync(&p->work);     /* the work is waiting for p->lock */

Release the lock before waiting. To remove a sysfs file or a device waits for its `show` and `store`, and
`free_irq` for the interrupt handler and its thread. Work items and timers are matched by their field. The
others are matched with the handlers that work on the same private types. An
embedded device is matched with the callbacks that find the same struct around theirs.
"""

from collections.abc import Iterator

from lockcheck.api import (
    ACQUIRE,
    WAIT,
    Assumes,
    Awaits,
    Chain,
    Claim,
    Effect,
    Handler,
    OneLock,
    Program,
    Reaches,
    Requires,
    Step,
    lies_beside,
    lock_name,
    may_await,
    rule,
)

_AWAITED = {
    "work": "the work item",
    "timer": "the timer",
    "tasklet": "the tasklet",
    "napi": "the poll",
    "irq": "the interrupt handler",
    "thread": "the thread",
    "sysfs": "the sysfs callback",
    "rcu": "the RCU callback",
}


@rule("wait-under-lock", cwe=(833,))
def check(program: Program) -> Iterator[Claim]:
    takers: dict[tuple[str | None, str], list[tuple[Handler, Effect, Chain]]] = {}
    for function, group in program.handlers.items():
        for effect, chain in program.effects_of(function, ACQUIRE):
            for handler in group:
                if handler.channel and effect.lock.cls and program.kind(effect.lock).owned:
                    takers.setdefault((handler.channel, effect.lock.cls), []).append((handler, effect, chain))
    for found in takers.values():
        found.sort(key=lambda taker: taker[2][:2])
    for holds, wait, chain, holding in program.encounters(WAIT):
        for hold in holds:
            for handler, effect, inner in takers.get((wait.lock.kind, hold.lock.cls), ()):
                waits_for_it = (
                    not (hold.lock.shared and effect.lock.shared) and effect.lock.subclass == hold.lock.subclass
                )
                is_another = all(link.function is not handler.function for link in chain.links())
                if waits_for_it and is_another and may_await(program, wait, chain, handler, hold):
                    awaited = f"{_AWAITED[handler.channel or '']} `{handler.function.name}`"
                    calls = (site.callee for link in inner.links() for site in link.function.sites)
                    yield Claim(
                        chain.place,
                        f"`{chain.function.name}` holds `{hold.name}` while it waits for {awaited}, "
                        "which takes that lock",
                        key=(lock_name(hold), handler.function.name),
                        steps=(
                            Reaches(chain, f"{{}} waits for {awaited}", hold, wait, holding),
                            Awaits(wait, chain, handler),
                            Step(
                                handler.at, f"registered by {handler.how if ' ' in handler.how else f'`{handler.how}`'}"
                            ),
                            Reaches(inner, "`{}` is taken", effect=effect),
                            Requires(
                                set(calls).isdisjoint(program.knowledge.names.ends_waiting),
                                "that it is still waited for",
                            ),
                            *[OneLock(hold.lock, effect.lock)] * (not lies_beside(hold, wait, effect)),
                            Assumes(f"`{handler.function.name}` is running, or about to, at that moment"),
                        ),
                        help="release the lock before waiting",
                        locks=(lock_name(hold),),
                        cause=(chain.function.path, chain.span, lock_name(hold)),
                    )
