"""A lock is taken by a task that holds it already, directly or through calls.

The task waits for itself:

    spin_lock(&pool->lock);
    item = pool_alloc(pool);    /* takes pool->lock too */

Split the callee into a part that locks and one that expects the lock. The second acquisition may hide in a
release callback, as with `kref_put`, or in a core function that takes a global lock, as `register_netdev`
takes the RTNL mutex. The callee may find the object again by a pointer back to it.

A second read lock counts too, since a waiting writer comes between the two. Only in an interrupt, or with bottom
halves disabled, does `read_lock` pass such a writer.
"""

from collections.abc import Iterator

from lockcheck.api import (
    ACQUIRE,
    Assumes,
    Chain,
    Claim,
    Follows,
    Function,
    Hold,
    OneLock,
    Place,
    Program,
    Reaches,
    Requires,
    Severity,
    Step,
    lock_name,
    plain,
    relocks,
    rule,
    runs_in_a_process,
    taken,
)

_HELP = "release it first, or call a variant that expects the lock to be held"
_WRITER = Assumes("a writer asks for the lock between the two readers")


@rule("double-lock", Severity.ERROR, cwe=(764, 833))
def check(program: Program) -> Iterator[Claim]:
    for offence in relocks(program):
        hold, effect, chain, holding = offence
        if not program.passes_a_callback(chain) and not program.may_be_recursive(chain.function, hold.lock):
            link = _call_to_change(program, chain, hold)
            callee = link.rest.function.name if link.rest else ""
            taker = f"`{callee}`" if callee else "this call"
            holds = f"holds `{hold.name}`" if link is chain else f"runs under `{plain(lock_name(hold))}`"
            yield Claim(
                link.place,
                f"`{link.function.name}` {holds}, and {taker} takes it again",
                key=(lock_name(hold), callee or link.function.name),
                steps=(
                    Reaches(chain, "taken again", hold, effect, holding),
                    Requires(not _takes_it_back(chain, hold), "that the callee has not let go of it first"),
                    *_is_plain(program, hold),
                    *[OneLock(hold.lock, effect.lock)] * (hold.lock.address != effect.lock.address),
                    *[_WRITER] * (hold.lock.shared and effect.lock.shared),
                ),
                help=_HELP,
                locks=(lock_name(hold),),
                cause=(link.function.path, link.span, lock_name(hold)),
            )
    for function, fault in program.faults("relock", "relock-shared"):
        hold, at = fault.hold, Place(function, fault.span)
        waits = not fault.detail or _waits_in(program, function, fault.detail)
        if waits and not program.may_be_recursive(function, hold.lock):
            steps = (taken(function, hold), Follows(function, fault), Step(at, "taken again"))
            is_one = Requires(hold.lock.subclass != "?", "that both acquisitions have the same subclass")
            passes = program.kind(hold.lock).readers_nest and fault.kind == "relock-shared"
            queues = Requires(not passes or runs_in_a_process(program, function), "that it runs outside any interrupt")
            yield Claim(
                at,
                f"`{function.name}` takes `{hold.name}` while it holds it",
                key=(lock_name(hold),),
                steps=(*steps, is_one, queues, *_is_plain(program, hold), *[_WRITER] * (fault.kind == "relock-shared")),
                help="release it first",
                locks=(lock_name(hold),),
                cause=(function.path, fault.span, lock_name(hold)),
            )
    yield from _in_handlers(program)


def _is_plain(program: Program, hold: Hold) -> Iterator[Requires]:
    if chooser := program.chooser_of_type(hold.lock):
        yield Requires(False, f"that `{chooser.name}` does not make `{hold.name}` recursive")


def _call_to_change(program: Program, chain: Chain, hold: Hold) -> Chain:
    """A helper that only ever runs under the lock, and calls what others call without it, has the wrong callee."""
    links = list(chain.links())
    inside = [hold.lock.family in program.certain_entry.must(link.function) for link in links]
    last = max((at for at, is_inside in enumerate(inside) if is_inside), default=0)
    return links[last] if last < len(links) - 1 else chain


def _takes_it_back(chain: Chain, hold: Hold) -> bool:
    """A callee that does other work, and returns with the lock, is written to restore what it has lost on the way."""
    return any(
        left.acquired and left.hold.span == link.span and left.hold.lock.family == hold.lock.family
        for link in list(chain.links())[1:]
        for left in link.function.imbalances
        if not link.function.only_locks
    )


def _waits_in(program: Program, function: Function, wrapper: str) -> bool:
    """To try for a lock that one holds is no deadlock."""
    callee = program.symbols.resolve(wrapper, function)
    return callee is not None and bool(callee.acquisitions) and all(taking.waits for taking in callee.acquisitions)


def _in_handlers(program: Program) -> Iterator[Claim]:
    for function, handlers in program.handlers.items():
        for handler in (handler for handler in handlers if handler.holds):
            for effect, chain in program.effects_of(function, ACQUIRE):
                cls = effect.lock.cls
                if cls in handler.holds and cls not in effect.dropped:
                    registered = Step(handler.at, f"`{handler.how}` runs under `{cls}`")
                    yield Claim(
                        chain.place,
                        f"`{function.name}` is called with `{cls}` held, and takes it again",
                        key=(cls, chain.end.function.name),
                        steps=(registered, Reaches(chain, "taken again", effect=effect, from_entry=True)),
                        help=_HELP,
                        locks=(cls,),
                        cause=(function.path, chain.span, cls),
                    )
