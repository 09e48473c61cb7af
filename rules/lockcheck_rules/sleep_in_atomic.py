"""A call may sleep where that is forbidden: under a spinlock or RCU, with interrupts off, or in an interrupt.

    spin_lock(&p->lock);
    buf = kmalloc(size, GFP_KERNEL);    /* may wait for memory */

Move the call out of the section, use its atomic form (`GFP_ATOMIC`, `udelay`), or make the lock a mutex.
Calls are followed with their constant arguments, and a callee that drops the lock first is in order.
Interrupt handlers, timers, tasklets, NAPI polls and RCU callbacks are known by their registration. Where one
of their callees tests something before it sleeps, that is a note: such a test mostly tells the contexts apart.

A `spinlock_t` inside a raw spinlock is reported too, as lockdep's "invalid wait context": it sleeps on
PREEMPT_RT. In the code of an architecture that has no such configuration, it is a note.
"""

from collections.abc import Iterator

from lockcheck.api import Finding, Hold, Program, Severity, Step, rule
from lockcheck.api.provisional import ACQUIRE, SLEEP, Chain
from lockcheck_rules._shared import (
    CONTEXTS,
    best,
    by_doubt,
    changes_backend,
    held,
    lock_name,
    passes_a_callback,
    path_in_kernel,
    taken,
    trodden,
)
from lockcheck_rules._sleeps import is_provided_for, sleeps_under_locks

_HELP = "move the call out of the atomic section, or use a form that does not sleep"
_FAINTEST = 4


@rule("sleep-in-atomic", Severity.ERROR, cwe=(667,))
def check(program: Program) -> Iterator[Finding]:
    sleeps = [(h, c) for h, c in sleeps_under_locks(program) if not passes_a_callback(program, c)]
    common = trodden(chain for _, chain in sleeps)
    for hold, chain in sleeps:
        if chain.inner_doubt <= _FAINTEST:
            callee = f"`{chain.rest.function.name}`" if chain.rest else chain.label
            unlikely = chain.inner_doubt and (chain.end.place in common or changes_backend(program, chain))
            unlikely = unlikely or _guesses_a_target(chain) or _is_a_callees_choice(hold, chain)
            yield Finding(
                Severity.NOTE if unlikely or _is_tolerated(program, chain) else by_doubt(chain, probable=1),
                chain.place,
                f"{callee} may sleep, and `{chain.function.name}` gets there with {held(hold)}",
                key=(lock_name(hold), callee),
                steps=(taken(chain.function, hold), *chain.steps(f"{chain.end.label} may sleep")),
                help=_HELP,
                locks=(lock_name(hold),),
            )
    yield from _in_handlers(program)
    yield from _inside_raw_locks(program)


def _is_tolerated(program: Program, chain: Chain) -> bool:
    # While it boots, the kernel has one task, which nobody can keep waiting.
    if path_in_kernel(chain.function) == "/init/main.c":
        return True
    if chain.end.label.strip("`") not in program.knowledge.names.warns_with_interrupts_off:
        return False
    sites = (site for link in chain.links() for site in link.sites)
    return not any(hold.lock.kind == "irq" for site in sites for hold in site.holding.may)


def _is_a_callees_choice(hold: Hold, chain: Chain) -> bool:
    """Whether a callee took the lock, and only some paths still have it. The code mostly knows which."""
    return bool(hold.through) and any(hold.lock.family not in site.holding.must for site in chain.sites)


def _is_never_realtime(program: Program, chain: Chain) -> bool:
    paths = (path_in_kernel(link.function).split("/") for link in chain.links())
    able = program.knowledge.names.realtime_architectures
    return any(path[1:2] == ["arch"] and path[2] not in able for path in paths)


def _guesses_a_target(chain: Chain) -> bool:
    """Where several functions fit a pointer, code that must not sleep has mostly made sure to get one that does not."""
    return any(edge.choices > 1 for edge in chain.edges())


def _in_handlers(program: Program) -> Iterator[Finding]:
    found = [
        (handler, chain)
        for function, handlers in program.handlers.items()
        for handler in handlers
        if handler.context in CONTEXTS
        for effect, chain in program.effects_of(function, SLEEP)
        if not effect.dropped and chain.doubt <= _FAINTEST and not is_provided_for(program, effect, chain)
    ]
    weakness = lambda item: (item[1].doubt, item[1].cost)  # noqa: E731
    for handler, chain in best(found, lambda i: i[1].place, weakness):
        context = CONTEXTS[handler.context or ""]
        # A function that is registered in two ways asks which one it is.
        twofold = any(other.context not in CONTEXTS for other in program.handlers[handler.function])
        yield Finding(
            Severity.NOTE
            if twofold or chain.doubt > 1 or changes_backend(program, chain)
            else by_doubt(chain, probable=0),
            chain.place,
            f"`{handler.function.name}` runs in {context} context, and may sleep",
            key=(context,),
            steps=(Step(handler.at, f"registered by `{handler.how}`"), *chain.steps(f"{chain.end.label} may sleep")),
            help="defer the call to a work item or a threaded interrupt, or use a form that does not sleep",
        )


def _inside_raw_locks(program: Program) -> Iterator[Finding]:
    found = [
        (taken(chain.function, hold), f"the raw spinlock `{hold.name}`", lock_name(hold), effect, chain)
        for holds, effect, chain, _ in program.encounters(ACQUIRE)
        if program.kind(effect.lock).sleeps_on_rt
        for hold in holds
        if program.kind(hold.lock).raw and program.kind(hold.lock).excludes
    ]
    found += [
        (Step(handler.at, f"`{handler.how}` runs under a raw spinlock"), "a raw spinlock", handler.how, effect, chain)
        for function, handlers in program.handlers.items()
        for handler in handlers
        if handler.under and program.knowledge.kinds[handler.under].raw
        for effect, chain in program.effects_of(function, ACQUIRE)
        if program.kind(effect.lock).sleeps_on_rt
    ]
    for first, outer, outer_name, effect, chain in best(
        found, lambda i: (i[4].place, i[3].lock.family), lambda i: (i[4].cost,)
    ):
        if chain.doubt <= _FAINTEST:
            unlikely = chain.shaky or _guesses_a_target(chain) or changes_backend(program, chain)
            yield Finding(
                Severity.NOTE
                if unlikely or chain.inner_doubt > 1 or _is_never_realtime(program, chain)
                else Severity.WARNING,
                chain.place,
                f"`{chain.end.label}` sleeps on PREEMPT_RT, and is taken inside {outer}",
                key=(effect.lock.family,),
                steps=(first, *chain.steps(f"`{chain.end.label}` is taken")),
                help="make the inner lock a `raw_spinlock_t`, or take it outside",
                locks=(outer_name, effect.lock.cls or chain.end.label),
            )
