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

from lockcheck.api import Finding, Function, Place, Program, Severity, Step, plain, rule
from lockcheck.api.provisional import Fault
from lockcheck_rules._shared import best, branch_steps, faults, held, imbalance_severity, is_section, lock_name, taken

_KINDS = ("kind", "mode", "masks", "flags-differ", "flags-overwritten", "unchecked")


@rule("lock-mismatch", Severity.ERROR, cwe=(667,))
def check(program: Program) -> Iterator[Finding]:
    for function, fault in faults(program, *_KINDS):
        severity, message, advice = _wording(fault)
        if fault.kind == "mode" and not _has_a_plain_mode(program, function, fault):
            severity = Severity.NOTE
        if fault.kind == "flags-overwritten" and _leaves_masks_to_a_callee(program, function):
            severity = Severity.NOTE
        if fault.kind == "flags-overwritten" and program.hand_overs.may_be_gone(function, fault.hold, fault.span):
            severity = Severity.NOTE
        at = Place(function, fault.span)
        earlier = [taken(function, fault.hold), *branch_steps(function, fault.trail)] * (fault.kind != "unchecked")
        name = lock_name(fault.hold)
        yield Finding(severity, at, message, (name, fault.kind), (*earlier, Step(at, "here")), advice, (name,))
    yield from _masks_left_over(program)


def _has_a_plain_mode(program: Program, function: Function, fault: Fault) -> bool:
    """Code that uses both modes, or leaves the choice to a callee with branches, keeps track of it in its own way."""
    cls = fault.hold.lock.cls
    callees = [program.symbols.resolve(name, function) for name in (fault.hold.through, fault.detail) if name]
    if any(callee and (len(callee.summary.outcomes) > 1 or callee.summary.reach > 1) for callee in callees):
        return False
    takers = (program.symbols.resolve(site.callee, function) for site in function.sites)
    locks = [lock for taker in takers if taker for outcome in taker.summary.outcomes for lock in outcome.acquired]
    locks += [acquisition.hold.lock for acquisition in function.acquisitions]
    return not function.blurred and len({lock.shared for lock in locks if lock.cls == cls}) < 2


def _leaves_masks_to_a_callee(program: Program, function: Function) -> bool:
    callees = (program.symbols.resolve(site.callee, function) for site in function.sites)
    return any(callee and callee.sites and "irq" in callee.unsettled for callee in callees)


def _wording(fault: Fault) -> tuple[Severity, str, str]:
    name, lock, detail = fault.hold.name, fault.hold.lock, fault.detail
    matching = "use the unlock that matches the lock"
    match fault.kind:
        case "kind":
            return Severity.ERROR, f"`{name}` is taken as a {lock.kind} and released as a {detail}", matching
        case "mode":
            modes = ("reading", "writing") if lock.shared else ("writing", "reading")
            return Severity.ERROR, f"`{name}` is held for {modes[0]} and released as if for {modes[1]}", matching
        case "masks" if detail == "irq":
            message = f"`{name}` is taken with interrupts saved, and its unlock enables them whatever they were"
            return Severity.NOTE, message, matching
        case "masks":
            return Severity.WARNING, f"the unlock of `{name}` restores flags that its lock did not save", matching
        case "flags-differ":
            return (
                Severity.WARNING,
                f"the unlock of `{name}` restores `{detail}`, which its lock did not save",
                matching,
            )
        case "flags-overwritten":
            message = f"the interrupt state that was saved with `{name}` is overwritten"
            return Severity.ERROR, message, "use a second flags word, or a plain lock for the inner one"
        case _:
            message = f"the result of `{detail}` is ignored, so `{name}` may not be held"
            return Severity.WARNING, message, "test the result"


def _masks_left_over(program: Program) -> Iterator[Finding]:
    """The lock itself is in balance, but what was disabled with it is not."""
    masks = (c for c in program.culprits() if is_section(c.imbalance.hold) and c.imbalance.hold.lock.masks)
    for culprit in best(masks, lambda c: (c.function, c.imbalance.hold.name), lambda c: (not c.imbalance.acquired,)):
        function, imbalance, _ = culprit
        hold = imbalance.hold
        at = Place(function, imbalance.exit if imbalance.acquired else hold.span)
        what = held(hold).removesuffix(" disabled")
        unlock = f"the unlock after `{plain(hold.through)}`" if hold.through else f"the unlock of `{hold.name}`"
        if imbalance.acquired:
            message = f"`{function.name}` returns with {held(hold)}: {unlock} does not enable them"
            steps = (taken(function, hold), *branch_steps(function, imbalance.trail), Step(at, "still disabled"))
        else:
            unlock = f"`{plain(hold.through)}`" if hold.through else unlock
            message = f"{unlock} enables {what}, which its lock did not disable"
            steps = (*branch_steps(function, imbalance.trail), Step(at, "enabled here"))
        advice = "use the unlock that matches the lock"
        # Code that runs under its caller's lock is entered with interrupts in a state of the caller's choosing.
        unsure = function.demands or _leaves_masks_to_a_callee(program, function)
        severity = Severity.NOTE if unsure else imbalance_severity(culprit)
        yield Finding(severity, at, message, (hold.name, "masks"), steps, advice, (hold.name,))
