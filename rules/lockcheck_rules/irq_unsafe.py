"""A lock that an interrupt handler takes is also taken where that interrupt can arrive.

The handler then spins on a lock that the code it interrupted holds:

    irqreturn_t pump_irq(int irq, void *p)  { spin_lock(&p->lock); ... }
    void pump_work(struct work_struct *w)   { spin_lock(&p->lock); ... }

Use `spin_lock_irqsave` outside the handler, or `spin_lock_bh` if the other side is a timer, a tasklet, a
NAPI poll or an RCU callback. Code counts as interruptible when it is registered to run in a process, or is
called from a function that always sleeps.
"""

import os
from collections.abc import Iterator

from lockcheck.api import Finding, Function, Place, Program, Severity, Step, plain, rule
from lockcheck.api.provisional import ACQUIRE, BH, IRQ, SLEEP, Chain, Effect, Handler
from lockcheck_rules._shared import CONTEXTS, best

_FAINTEST = 4
_SILENCING = ("irq", "tasklet", "timer", "napi")


@rule("irq-unsafe", cwe=(833,))
def check(program: Program) -> Iterator[Finding]:
    in_interrupt: dict[tuple[str, int], tuple[Handler, Effect, Chain]] = {}
    for function, handlers in program.handlers.items():
        for handler in (handler for handler in handlers if handler.context in ("hardirq", "softirq")):
            for effect, chain in program.effects_of(function, ACQUIRE):
                key = (effect.lock.cls, IRQ if handler.context == "hardirq" else BH)
                if _is_telling(program, effect) and (key not in in_interrupt or chain.cost < in_interrupt[key][2].cost):
                    in_interrupt[key] = handler, effect, chain
    classes = {cls for cls, _ in in_interrupt}
    found = []
    for function in program.functions:
        exposed = [
            (e, c) for e, c in program.effects_of(function, ACQUIRE) if e.lock.cls in classes and not e.masked & IRQ
        ]
        for enabled, why in _enabled_in(program, function) if exposed else ():
            for effect, chain in exposed:
                for mask in (IRQ, BH):
                    other = in_interrupt.get((effect.lock.cls, mask))
                    if other and enabled & mask and not effect.masked & mask and not effect.guards:
                        if not (effect.lock.shared and other[1].lock.shared):
                            doubt = _doubt(program, chain, other[2], enabled)
                            found.append((doubt, effect.lock.cls, why, chain, other))
    found = best(found, lambda i: (i[1], i[3].end.place), lambda i: (i[0], i[3].cost))
    for doubt, cls, why, chain, (handler, _, inner) in found:
        if doubt <= _FAINTEST:
            hard = handler.context == "hardirq"
            yield Finding(
                Severity.WARNING if doubt <= 1 else Severity.NOTE,
                chain.end.place,
                f"`{chain.end.label}` is taken with {'interrupts' if hard else 'bottom halves'} enabled, and "
                f"`{handler.function.name}` takes it in {CONTEXTS[handler.context or '']} context",
                key=(cls,),
                steps=(
                    why,
                    *chain.steps("taken, and the interrupt can arrive"),
                    Step(handler.at, f"`{handler.function.name}` is registered by `{handler.how}`"),
                    *inner.steps(f"`{plain(cls)}` is taken again"),
                ),
                help=f"use the `{'_irqsave' if hard else '_bh'}` form of the lock here",
                locks=(cls,),
            )


def _doubt(program: Program, exposed: Chain, interrupting: Chain, enabled: int) -> int:
    doubt = exposed.doubt + max(0, interrupting.doubt - 1)
    here, there = exposed.function.path, interrupting.function.path
    through_shared_code = exposed.end.function.path != here or interrupting.end.function.path != there
    # Two drivers that use one framework's lock seldom use the same instance.
    strangers = here != there and (through_shared_code or os.path.dirname(here) != os.path.dirname(there))
    # A timer that polls with the interrupt handler's own code stands in for it.
    polls = not enabled & BH and exposed.end.place == interrupting.end.place
    # So does code that calls the handler itself.
    polls = polls or any(edge.callee is interrupting.function for edge in exposed.edges())
    calls = program.knowledge.calls
    silenced = any(
        site.span < link.span and site.callee in calls and calls[site.callee].waits_for in _SILENCING
        for link in exposed.links()
        for site in link.function.sites
    )
    return doubt + 2 * (strangers or polls or silenced or exposed.contradicts_itself)


def _is_telling(program: Program, effect: Effect) -> bool:
    cls, names = effect.lock.cls, program.knowledge.names
    generic = cls in names.many_classes or cls.partition(".")[0] in names.containers
    return bool(cls) and not generic and program.kind(effect.lock).atomic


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
        if chain.doubt == 0 and chain.cost <= 1 and not effect.guards and not effect.dropped:
            yield IRQ | BH, Step(Place(function, chain.span), f"`{function.name}` may sleep, so it runs in a process")
            return
