"""A lock is released in another way than it was taken, or the result of trying for it is ignored.

    spin_lock_irqsave(&p->lock, flags);
    spin_unlock(&p->lock);                  /* interrupts stay disabled */

    spin_lock_irqsave(&a->lock, flags);
    spin_lock_irqsave(&b->lock, flags);     /* the saved state is lost */

    mutex_trylock(&p->lock);                /* it may not be held */

Use the unlock that belongs to the lock: same kind, same mode, same treatment of interrupts. Give each
nested `irqsave` a flags word of its own, and test the result of every lock that can fail.
"""

from collections.abc import Iterator

from lockcheck.api import (
    Claim,
    Fault,
    Follows,
    Function,
    Imbalance,
    Need,
    Place,
    Program,
    Requires,
    Severity,
    Step,
    Unbalanced,
    held,
    is_section,
    lock_name,
    plain,
    rule,
    taken,
)

_MATCHING = "use the unlock that matches the lock"


@rule("lock-mismatch", Severity.ERROR, cwe=(667,))
def check(program: Program) -> Iterator[Claim]:
    for function, fault in program.faults("kind", "mode", "masks", "flags-differ", "flags-overwritten", "unchecked"):
        at, name = Place(function, fault.span), lock_name(fault.hold)
        message, advice = _wording(fault)
        steps: list[Step | Need] = [taken(function, fault.hold)] * (fault.kind != "unchecked")
        steps += [Follows(function, fault), Step(at, "here")]
        if fault.kind == "masks" and fault.detail == "irq":
            steps.append(Requires(False, "that interrupts can be off when the lock is taken"))
        if fault.kind == "mode":
            steps.append(
                Requires(_has_one_mode(program, function, fault), "that the code does not keep track of the mode")
            )
        yield Claim(at, message, (name, fault.kind), tuple(steps), advice, (name,))
    for function, imbalance in program.imbalances():
        if is_section(imbalance.hold) and imbalance.hold.lock.masks:
            yield _mask_left_over(function, imbalance)


def _has_one_mode(program: Program, function: Function, fault: Fault) -> bool:
    callees = [program.symbols.resolve(site.callee, function) for site in function.sites]
    outcomes = [outcome for callee in callees if callee for outcome in callee.summary.outcomes]
    locks = [
        *(lock for outcome in outcomes for lock in outcome.acquired),
        *(a.hold.lock for a in function.acquisitions),
    ]
    return len({lock.shared for lock in locks if lock.cls == fault.hold.lock.cls}) < 2


def _wording(fault: Fault) -> tuple[str, str]:
    name, lock, detail = fault.hold.name, fault.hold.lock, fault.detail
    match fault.kind:
        case "kind":
            return f"`{name}` is taken as a {lock.kind} and released as a {detail}", _MATCHING
        case "mode":
            modes = ("reading", "writing") if lock.shared else ("writing", "reading")
            return f"`{name}` is held for {modes[0]} and released as if for {modes[1]}", _MATCHING
        case "masks" if detail == "irq":
            return f"`{name}` is taken with interrupts saved, and its unlock enables them whatever they were", _MATCHING
        case "masks":
            return f"the unlock of `{name}` restores flags that its lock did not save", _MATCHING
        case "flags-differ":
            return f"the unlock of `{name}` restores `{detail}`, which its lock did not save", _MATCHING
        case "flags-overwritten":
            advice = "use a second flags word, or a plain lock for the inner one"
            return f"the interrupt state that was saved with `{name}` is overwritten", advice
        case _:
            return f"the result of `{detail}` is ignored, so `{name}` may not be held", "test the result"


def _mask_left_over(function: Function, imbalance: Imbalance) -> Claim:
    """The lock itself is in balance, but what was disabled with it is not."""
    hold = imbalance.hold
    at = Place(function, imbalance.exit if imbalance.acquired else hold.span)
    unlock = f"the unlock after `{plain(hold.through)}`" if hold.through else f"the unlock of `{hold.name}`"
    needs = (
        Unbalanced(function, imbalance),
        Requires(not function.demands, "in which state the caller, which holds a lock for it, has left interrupts"),
    )
    steps: tuple[Step | Need, ...]
    if imbalance.acquired:
        message = f"`{function.name}` returns with {held(hold)}: {unlock} does not enable them"
        steps = (taken(function, hold), *needs, Step(at, "still disabled"))
    else:
        unlock = f"`{plain(hold.through)}`" if hold.through else unlock
        message = f"{unlock} enables {held(hold).removesuffix(' disabled')}, which its lock did not disable"
        steps = (*needs, Step(at, "enabled here"))
    return Claim(at, message, (hold.name, "masks"), steps, _MATCHING, (hold.name,), cause=(function.path, hold.span))
