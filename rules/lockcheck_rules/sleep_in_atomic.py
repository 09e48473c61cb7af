"""A call may sleep where that is forbidden: under a spinlock or RCU, with interrupts off, or in an interrupt.

    spin_lock(&p->lock);
    buf = kmalloc(size, GFP_KERNEL);    /* may wait for memory */

Move the call out of the section, use its atomic form (`GFP_ATOMIC`, `udelay`), or make the lock a mutex.
Calls are followed with their constant arguments, and a callee that drops the lock first is in order.
Interrupt handlers, timers, tasklets, NAPI polls and RCU callbacks are known by their registration.
Where one of a slot's operations sleeps and the others do not, all the calls through that slot are one finding.

A `spinlock_t` inside a raw spinlock is reported too, as lockdep's "invalid wait context": it sleeps on
PREEMPT_RT.
"""

from collections.abc import Iterator

from lockcheck.api import (
    ACQUIRE,
    CONTEXTS,
    SLEEP,
    Chain,
    Claim,
    Configured,
    Effect,
    Need,
    Offence,
    Place,
    Program,
    Reaches,
    Requires,
    Severity,
    Step,
    cannot_fault,
    held,
    lock_name,
    rule,
    sleeps,
)


@rule("sleep-in-atomic", Severity.ERROR, cwe=(667,))
def check(program: Program) -> Iterator[Claim]:
    offences = [offence for offence in sleeps(program) if not program.passes_a_callback(offence.chain)]
    odd = _odd_operations(program, offences)
    for hold, effect, chain, holding in offences:
        callee = f"`{chain.rest.function.name}`" if chain.rest else chain.label
        # A macro that sleeps inside its own section is one fault, however often the file uses it.
        place = (lock_name(hold), callee) if hold.span == chain.span and not hold.through else chain.span
        yield Claim(
            chain.place,
            f"{callee} may sleep, and `{chain.function.name}` gets there with {held(hold)}",
            key=(lock_name(hold), callee),
            steps=(
                Reaches(chain, "{} may sleep", hold, effect, holding),
                _complains(program, chain),
                _may_fault(program, chain),
            ),
            help="move the call out of the atomic section, or use a form that does not sleep",
            locks=(lock_name(hold),),
            cause=odd.get(chain.place, (chain.function.path, place)),
        )
    yield from _in_handlers(program)
    yield from _inside_raw_locks(program)


def _odd_operations(program: Program, offences: list[Offence]) -> dict[Place, Place]:
    """The calls through a table of which just one provider sleeps, each with where. That one must change for all."""
    by_call: dict[Place, list[Offence]] = {}
    for offence in offences:
        by_call.setdefault(offence.chain.place, []).append(offence)
    found = {}
    for place, group in by_call.items():
        if all(_leads_to_a_provider(program, offence.chain) for offence in group):
            shown = (o for o in group if Reaches(o.chain, "", o.hold, o.effect, o.holding).may_be_shown(program))
            if len(ends := {offence.chain.end.place for offence in shown}) == 1:
                found[place] = ends.pop()
    return found


def _leads_to_a_provider(program: Program, chain: Chain) -> bool:
    """Whether its first call is one of several operations that a slot holds, and not of the caller's own module."""
    edge, types = chain.edge, program.private_types
    return edge is not None and edge.choices > 1 and types(edge.caller).isdisjoint(types(edge.callee))


def _may_fault(program: Program, chain: Chain) -> Need:
    """It is the caller that turns page faults off."""
    function = chain.function
    is_for_others = function.path.endswith(".h") and not program.callers(function)
    is_an_access = chain.end.label.strip("`") in program.knowledge.names.user_access
    return Requires(
        not (is_an_access and is_for_others), "that the users of this header, which were not read, allow page faults"
    )


def _complains(program: Program, chain: Chain) -> Need:
    seldom_sleeps = chain.end.label.strip("`") in program.knowledge.names.warns_with_interrupts_off
    holds = (hold for link in chain.links() for site in link.sites for hold in site.holding.may)
    is_bad = not seldom_sleeps or any(hold.lock.kind == "irq" for hold in holds)
    return Requires(is_bad, f"that {chain.end.label} sleeps on this machine")


def _in_handlers(program: Program) -> Iterator[Claim]:
    for function, handlers in program.handlers.items():
        for handler in (handler for handler in handlers if handler.context in CONTEXTS):
            context = CONTEXTS[handler.context or ""]
            is_one_way = all(other.context in CONTEXTS for other in handlers)
            for effect, chain in program.effects_of(function, SLEEP):
                if not (effect.dropped or cannot_fault(program, chain) or effect.lock.kind == "bh"):
                    yield Claim(
                        chain.place,
                        f"`{function.name}` runs in {context} context, and may sleep",
                        key=(context,),
                        steps=(
                            Step(handler.at, f"registered by `{handler.how}`"),
                            Reaches(chain, "{} may sleep", effect=effect, from_entry=True),
                            Requires(
                                is_one_way, "that it goes this way there, as it is also registered to run in a process"
                            ),
                        ),
                        help="defer the call to a work item or a threaded interrupt, or use a form that does not sleep",
                        cause=(function.path, chain.span),
                    )


def _inside_raw_locks(program: Program) -> Iterator[Claim]:
    for holds, effect, chain, holding in program.encounters(ACQUIRE):
        for hold in holds if program.kind(effect.lock).sleeps_on_rt else ():
            if program.kind(hold.lock).raw and program.kind(hold.lock).excludes:
                need = Reaches(chain, "`{}` is taken", hold, effect, holding)
                yield _on_realtime(chain, effect, f"the raw spinlock `{hold.name}`", lock_name(hold), need)
    for function, handlers in program.handlers.items():
        for handler in (h for h in handlers if h.under and program.knowledge.kinds[h.under].raw):
            for effect, chain in program.effects_of(function, ACQUIRE):
                if program.kind(effect.lock).sleeps_on_rt:
                    registered = Step(handler.at, f"`{handler.how}` runs under a raw spinlock")
                    need = Reaches(chain, "`{}` is taken", effect=effect, from_entry=True)
                    yield _on_realtime(chain, effect, "a raw spinlock", handler.how, registered, need)


def _on_realtime(chain: Chain, effect: Effect, outer: str, outer_name: str, *steps: Step | Need) -> Claim:
    """The one line to change declares the inner lock."""
    return Claim(
        chain.place,
        f"`{chain.end.label}` sleeps on PREEMPT_RT, and is taken inside {outer}",
        key=(effect.lock.family,),
        steps=(*steps, Configured("the kernel is built with PREEMPT_RT, or with lockdep's check of wait contexts")),
        help="make the inner lock a `raw_spinlock_t`, or take it outside",
        locks=(outer_name, effect.lock.cls or chain.end.label),
        cause=effect.lock.family,
    )
