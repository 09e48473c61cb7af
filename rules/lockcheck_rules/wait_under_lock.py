"""Code waits for other code, holding a lock that the other needs before it is through.

    mutex_lock(&p->lock);
    cancel_work_sync(&p->work);     /* the work is waiting for p->lock */

Release the lock before waiting. The other code may also want a lock whose holder wants this one. Nor may a handler
wait for itself, or an SRCU reader for its own grace period.

Work items, timers, completions and SRCU domains are matched by their field, threads by their handle, and a queue
with the work that is put on it. A completion counts only if all that signal it need the lock. To remove a sysfs file
or a device waits for its `show` and `store`, and `free_irq` for the interrupt handler and its thread: those are
matched by the private types that both sides work on.
"""

from collections.abc import Iterator
from functools import cache

from lockcheck.api import (
    PARAM,
    WAIT,
    Assumes,
    Awaits,
    Claim,
    Handler,
    Hold,
    Lock,
    Offence,
    OneLock,
    OrderPath,
    OrderPaths,
    Program,
    Reaches,
    Requires,
    RunsFor,
    Severity,
    Step,
    Taker,
    Unless,
    awaitable,
    gates,
    lies_beside,
    lock_name,
    may_await,
    path_needs,
    rule,
    takers,
)

_AWAITED = {
    "work": "the work item",
    "queue": "the queued work",
    "timer": "the timer",
    "tasklet": "the tasklet",
    "napi": "the poll",
    "irq": "the interrupt handler",
    "thread": "the thread",
    "sysfs": "the sysfs callback",
    "rcu": "the RCU callback",
    "srcu": "the reader",
    "completion": "the completion from",
}
_BECOMES_AWAITED = {"queue": "it is queued", "srcu": "the reader starts", "completion": "this comes only later"}


@rule("wait-under-lock", Severity.ERROR, cwe=(833,))
def check(program: Program) -> Iterator[Claim]:
    by_class: dict[tuple[str | None, str], list[Taker]] = {}
    by_object: dict[tuple[str | None, str | None], list[Taker]] = {}
    for taker in sorted(takers(program), key=lambda taker: taker.chain.weakness):
        if taker.effect.lock.cls and program.kind(taker.effect.lock).owned:
            by_class.setdefault((taker.handler.channel, taker.effect.lock.cls), []).append(taker)
            by_object.setdefault((taker.handler.channel, taker.handler.object), []).append(taker)
    held: dict[tuple[str | None, str | None], set[str]] = {}
    for holds, wait, _, _ in program.encounters(WAIT):
        held.setdefault((wait.lock.kind, wait.lock.cls), set()).update(hold.lock.cls for hold in holds)
    paths = OrderPaths(program, lambda lock: program.kind(lock).sleeps)
    behind = cache(lambda awaited: _behind(program, paths, by_object.get(awaited, []), held[awaited]))
    for holds, wait, chain, holding in program.encounters(WAIT):
        for hold in holds:
            waiting = Offence(hold, wait, chain, holding)
            direct = [(taker, OrderPath()) for taker in by_class.get((wait.lock.kind, hold.lock.cls), ())]
            for taker, path in direct + behind((wait.lock.kind, wait.lock.cls)).get(hold.lock.cls, []):
                wanted = path[-1].inner if path else taker.effect.lock
                is_kept_out = not (hold.lock.shared and wanted.shared) and wanted.subclass == hold.lock.subclass
                is_another = all(link.function is not taker.handler.function for link in chain.links())
                if is_kept_out and is_another and may_await(program, wait, chain, taker.handler, hold):
                    yield _claim(program, waiting, taker, path)
            if hold.lock.kind == wait.lock.kind == "srcu" and hold.lock.cls == wait.lock.cls:
                need = Reaches(chain, "{} waits for all its readers", hold, wait, holding)
                message = f"`{chain.function.name}` waits for the readers of `{hold.name}`, and is one of them"
                same = [OneLock(hold.lock, wait.lock)] * (hold.lock.address != wait.lock.address)
                yield Claim(chain.place, message, (lock_name(hold),), (need, *same), "leave the read section first")
    yield from _for_itself(program)


def _behind(
    program: Program, paths: OrderPaths, found: list[Taker], held: set[str]
) -> dict[str, list[tuple[Taker, OrderPath]]]:
    """The classes among `held` that these also wait for, since the holder of a lock that they want does."""
    shown = (t for t in found if Reaches(t.chain, "", effect=t.effect).may_be_shown(program))
    starts: dict[Lock, Taker] = {
        t.chain.lock_as_taken(t.effect.lock): t for t in shown if program.kind(t.effect.lock).sleeps
    }
    further = ((path[-1].inner.cls, start, path) for start, path in paths.starting(starts))
    return {cls: [(starts[start], path)] for cls, start, path in further if cls in held}


def _is_gated(program: Program, hold: Hold, path: OrderPath) -> bool:
    """A task on the way has the waiter's lock already, so it cannot be there during the wait."""
    held = (gates(program, edge) for edge in path)
    return any(hold.lock.cls in each and (each[hold.lock.cls] or not hold.lock.shared) for each in held)


def _registered(handler: Handler) -> Step:
    how = handler.how if " " in handler.how else f"`{handler.how}`"
    return Step(handler.at, f"registered by {how}" if handler.how else _BECOMES_AWAITED[handler.channel or ""])


def _claim(program: Program, waiting: Offence, taker: Taker, path: OrderPath) -> Claim:
    (hold, wait, chain, holding), (handler, effect, inner) = waiting, taker
    awaited = f"{_AWAITED[handler.channel or '']} `{handler.function.name}`"
    calls = {site.callee for link in inner.links() for site in link.function.sites}
    is_one = not path and lies_beside(hold, wait, effect)
    takes = "wants a lock whose holder takes" if path else "takes"
    return Claim(
        chain.place,
        f"`{chain.function.name}` holds `{hold.name}` while it waits for {awaited}, which {takes} that lock",
        key=(lock_name(hold), handler.function.name),
        steps=(
            Reaches(chain, f"{{}} waits for {awaited}", hold, wait, holding),
            Awaits(wait, chain, handler),
            _registered(handler),
            Reaches(inner, "`{}` is taken", effect=effect),
            RunsFor(tuple(link.function for link in chain.links()), (inner,)),
            Requires(
                effect.lock.cls not in effect.dropped,
                f"that `{handler.function.name}` does more than take back what a caller with the lock would have held",
            ),
            *path_needs(inner.lock_as_taken(effect.lock), path),
            Unless(_is_gated(program, hold, path), f"the holder of the other lock has taken `{hold.name}` before it"),
            Requires(calls.isdisjoint(program.knowledge.names.ends_waiting), "that it is still waited for"),
            *[OneLock(hold.lock, path[-1].inner if path else effect.lock)] * (not is_one),
            Assumes(f"`{handler.function.name}` is running, or about to, at that moment"),
        ),
        help="release the lock before waiting",
        locks=(lock_name(hold),),
        # An edge on the way can be what must change, so all the waits that close one cycle are one finding.
        cause=(handler.channel, handler.object, lock_name(hold))
        if path
        else (chain.function.path, chain.span, lock_name(hold)),
    )


def _for_itself(program: Program) -> Iterator[Claim]:
    for handler in awaitable(program):
        for wait, chain in program.effects_of(handler.function, WAIT):
            # A handler's first argument is its own item, or the number of its interrupt.
            is_given = handler.channel != "sysfs" and wait.lock.address == (PARAM, 0)
            if wait.lock.kind == handler.channel and (is_given or wait.lock.cls == handler.object):
                is_own = is_given or (handler.channel in ("queue", "thread") and not chain.cost)
                yield Claim(
                    chain.place,
                    f"{_AWAITED[wait.lock.kind]} `{handler.function.name}` waits for itself",
                    key=("itself",),
                    steps=(
                        _registered(handler),
                        Reaches(chain, "{} waits for it", effect=wait, from_entry=True),
                        Requires(is_own, "that the object is its own, and not another of its type"),
                    ),
                    help="use a form that does not wait, or leave the wait to another task",
                )
