"""Code waits for work, a timer, an interrupt, a thread or sysfs readers, holding a lock that those take.

    mutex_lock(&p->lock);
    cancel_work_sync(&p->work);     /* the work is waiting for p->lock */

Release the lock before waiting. To remove a sysfs file or a device waits for its `show` and `store`, and
`free_irq` for the interrupt handler and its thread. Work items and timers are matched by their field. The
others are matched with the handlers of the same file, and as a note with those of the same folder. An
embedded device is matched with the callbacks that find the same struct around theirs.
"""

import os
from collections import Counter
from collections.abc import Iterator

from lockcheck.api import Finding, Function, Hold, Program, Severity, Step, plain, rule
from lockcheck.api.provisional import (
    ACQUIRE,
    ANY,
    FIELD,
    INDEX,
    LOAD,
    OUTER,
    PARAM,
    WAIT,
    Chain,
    Effect,
    Handler,
    object_of,
    parts,
    place_name,
    root_of,
)
from lockcheck_rules._shared import best, changes_backend, is_a_test, lock_name, taken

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
_FAINTEST = 5
_FARTHEST_WAIT = 2


@rule("wait-under-lock", cwe=(833,))
def check(program: Program) -> Iterator[Finding]:
    takers: dict[tuple[str | None, str], list[tuple[Handler, Effect, Chain]]] = {}
    for function, group in program.handlers.items():
        for effect, chain in program.effects_of(function, ACQUIRE):
            for handler in group:
                if handler.channel and effect.lock.cls and program.kind(effect.lock).owned:
                    takers.setdefault((handler.channel, effect.lock.cls), []).append((handler, effect, chain))
    threads = Counter(
        os.path.dirname(function.path)
        for function, handlers in program.handlers.items()
        if any(handler.channel == "thread" for handler in handlers)
    )
    handlers = [handler for group in program.handlers.values() for handler in group]
    registrars = {(h.object, os.path.dirname(h.at.function.path)) for h in handlers if h.object}
    found = []
    for holds, wait, chain, _ in program.encounters(WAIT):
        for hold in holds:
            for handler, effect, inner in takers.get((wait.lock.kind, hold.lock.cls), ()):
                distance = _distance(wait, chain, handler)
                if distance is None or handler.function in (link.function for link in chain.links()):
                    continue
                if _both_read(program, hold, effect) or effect.lock.subclass != hold.lock.subclass:
                    continue
                if handler.channel == "thread":
                    has_kin = threads[os.path.dirname(handler.at.function.path)] > 1
                    distance += 3 * ((has_kin and bool(chain.rest)) or _stops_many(chain))
                distance += 3 * (_may_differ(program, hold, wait, effect) or _opts_out(program, inner))
                distance += 3 * _is_another_drivers(handler, chain, registrars)
                doubt = distance + chain.inner_doubt + len(chain.edges()) // 3 + max(0, inner.doubt - 1)
                found.append((doubt, hold, chain, handler, inner))
    found = best(found, lambda i: (i[1].lock.cls, i[2].place), lambda i: (i[0], i[4].cost))
    for doubt, hold, chain, handler, inner in found:
        if doubt <= _FAINTEST:
            awaited = f"{_AWAITED[handler.channel or '']} `{handler.function.name}`"
            weak = doubt > 2 or chain.contradicts_itself or hold.lock.cls in program.knowledge.names.many_classes
            weak = (
                weak
                or len(chain.edges()) > _FARTHEST_WAIT
                or is_a_test(chain.function)
                or changes_backend(program, inner)
            )
            yield Finding(
                Severity.NOTE if weak else Severity.WARNING,
                chain.place,
                f"`{chain.function.name}` holds `{hold.name}` while it waits for {awaited}, which takes that lock",
                key=(lock_name(hold), handler.function.name),
                steps=(
                    taken(chain.function, hold),
                    *chain.steps(f"{chain.end.label} waits for {awaited}"),
                    Step(handler.at, f"registered by {handler.how if ' ' in handler.how else f'`{handler.how}`'}"),
                    *inner.steps(f"`{inner.end.label}` is taken"),
                ),
                help="release the lock before waiting",
                locks=(lock_name(hold),),
            )


def _stops_many(chain: Chain) -> bool:
    """Whether the thread comes from an array, as the workers of a pool do."""
    return any(part[0] == INDEX for site in chain.end.sites for argument in site.arguments for part in parts(argument))


def _may_differ(program: Program, hold: Hold, wait: Effect, taking: Effect) -> bool:
    """They are one lock if the work lies beside the held one, and finds its own lock beside itself."""
    owner, theirs = object_of(hold.lock.address), object_of(taking.lock.address)
    is_the_same = owner != ANY and owner == object_of(wait.lock.address) and theirs[0] == PARAM
    return not is_the_same and program.are_apart(hold.lock, taking.lock)


def _opts_out(program: Program, taking: Chain) -> bool:
    ends_waiting = program.knowledge.names.ends_waiting
    return any(site.callee in ends_waiting for link in taking.links() for site in link.function.sites)


def _is_another_drivers(handler: Handler, wait: Chain, registrars: set[tuple[str, str]]) -> bool:
    """Drivers that share a struct each put their own function into its work item or timer."""
    folder = os.path.dirname(wait.function.path)
    return (handler.object, folder) in registrars and folder != os.path.dirname(handler.at.function.path)


def _both_read(program: Program, hold: Hold, effect: Effect) -> bool:
    return hold.lock.shared and effect.lock.shared


def _distance(wait: Effect, chain: Chain, handler: Handler) -> int | None:
    """How doubtful it is that this is the handler which is waited for; None if it is not."""
    if wait.lock.kind not in ("sysfs", "irq", "thread"):
        return 0 if wait.lock.cls and wait.lock.cls == handler.object else None
    here, there = chain.end.function.path, handler.at.function.path
    if wait.lock.kind == "thread" and handler.object:
        # It was created into a global or a field. Any other handle can only be a copy of that.
        if handle := place_name(wait.lock.address):
            return 0 if handle == handler.object else None
        return 3 if here == there else None
    if os.path.dirname(here) != os.path.dirname(there):
        return None
    if wait.lock.kind == "sysfs" and _removes_other_files(chain.end, handler):
        return 3
    removed = {wait.lock.cls} if "." in wait.lock.cls else set()
    if wait.lock.kind == "sysfs" and (removed := removed if wait.lock.cls else _embedded_devices(chain.end.function)):
        # The device is embedded, and a callback of its own finds the struct around it in the same way.
        if devices := _embedded_devices(handler.function):
            return None if removed.isdisjoint(devices) else 3 * (here != there)
        return 3
    walks_children = wait.lock.kind == "sysfs" and any(edge.arguments[:1] == (ANY,) for edge in chain.edges())
    return 3 * (here != there or walks_children)


def _removes_other_files(removal: Chain, handler: Handler) -> bool:
    """Whether the call names an attribute that is not the callback's, or groups that another object brings."""
    for argument in (argument for site in removal.sites for argument in site.arguments[1:2]):
        if argument[0] == LOAD and argument[1][0] == FIELD:
            return root_of(argument)[0] == PARAM and sum(part[0] == LOAD for part in parts(argument)) > 1
        attribute = plain(str(root_of(argument)[1])).partition("dev_attr_")[2]
        stem, _, role = handler.function.name.rpartition("_")
        if attribute and role in ("show", "store") and handler.how == "its definition":
            return attribute not in stem and stem not in attribute
    return False


def _embedded_devices(callback: Function) -> set[str]:
    """The fields by which a function gets from its arguments to the structs around them."""
    terms = [argument for site in callback.sites for argument in site.arguments]
    terms += [access.address for access in callback.accesses] + [a.hold.lock.address for a in callback.acquisitions]
    return {part[2] for term in terms for part in parts(term) if part[0] == OUTER and root_of(part)[0] == PARAM}
