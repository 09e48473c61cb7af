"""What happens under a lock that must not: it is taken again, the task sleeps, or interrupts are enabled."""

from collections.abc import Iterator
from typing import NamedTuple

from lockcheck.flow.matching import same_instance
from lockcheck.ir.facts import Function, Hold, Holding
from lockcheck.ir.graph import span_range
from lockcheck.ir.lock_classes import outermost_field, owner_of
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import ANY, APPLY, FIELD, LOAD, OUTER, mentions, object_of, place_name, tags_in
from lockcheck.link.chains import Chain
from lockcheck.link.interrupts import is_a_recursive_read
from lockcheck.link.primitive_effects import ACQUIRE, SLEEP, UNMASK, Effect
from lockcheck.link.program import Program
from lockcheck.packs.schema import NO_FAULTS


class Offence(NamedTuple):
    hold: Hold
    effect: Effect
    chain: Chain
    holding: Holding


def relocks(program: Program) -> Iterator[Offence]:
    """Through calls: the flow pass has judged a function's own primitives, path by path."""
    found = [
        Offence(hold, effect, chain, holding)
        for holds, effect, chain, holding in program.encounters(ACQUIRE)
        for hold in holds
        if (same_instance(hold.lock, effect.lock) or _leads_back(program, hold.lock, effect.lock, chain))
        # A helper may take it in this very call, and then call the function that it is handed.
        and (hold.span != chain.span or (chain.edge and not chain.edge.site.holding.may_have(hold)))
        and _deadlocks(program, hold, effect, chain, holding)
        if chain.rest is not None or all(a.hold.span != chain.span for a in chain.function.acquisitions)
    ]
    # A helper that asserts the lock, and each caller that takes it for that helper, are one fault.
    asserted = {(o.hold.lock.family, o.chain.place) for o in found if o.hold.borrowed}
    for offence in found:
        inner = list(offence.chain.links())[1:]
        if not any((offence.hold.lock.family, link.place) in asserted for link in inner):
            yield offence


def _leads_back(program: Program, held: Lock, taken: Lock, chain: Chain) -> bool:
    """Whether a lock of the same class is reached from the held one's object, by way of another struct's pointer.

    That mostly points back to its owner. Where it does not, lockdep still sees one class nested in itself.
    """
    if not held.cls or (held.cls, held.subclass) != (taken.cls, taken.subclass) or taken.address[0] != FIELD:
        return False
    if any(edge.site.indirect for edge in chain.edges()):
        return False  # An operation or a callback may be given any object.
    owner, pointer = object_of(held.address), object_of(taken.address)
    if OUTER in tags_in(pointer) - tags_in(owner):
        return False  # `container_of` supposes an object of one kind, and the code on the way may test for that.
    if pointer[0] == LOAD:
        is_anothers = owner_of(place_name(pointer[1]) or held.cls) != owner_of(outermost_field(held.address))
    else:
        is_anothers = pointer[0] == APPLY and pointer[1] in program.knowledge.calls
    is_same_member = outermost_field(held.address) == outermost_field(taken.address)
    return is_anothers and is_same_member and owner not in (ANY, pointer) and mentions(pointer, owner)


def _deadlocks(program: Program, hold: Hold, effect: Effect, chain: Chain, holding: Holding) -> bool:
    kind = program.kind(effect.lock)
    both_read = hold.lock.shared and is_a_recursive_read(program, effect, chain, holding)
    return kind.owned and not (kind.nests or both_read or program.is_recursive(effect.lock))


def sleeps(program: Program) -> Iterator[Offence]:
    """Each under the innermost lock that forbids it."""
    found = []
    for holds, effect, chain, holding in program.encounters(SLEEP):
        atomic = [hold for hold in holds if program.kind(hold.lock).atomic and not _ends_the_wait(hold, chain)]
        atomic = [hold for hold in atomic if not hold.lock.family == effect.lock.kind == "irq"]
        if atomic and not cannot_fault(program, chain) and not is_deferred(program, effect, chain):
            hold = max(reversed(atomic), key=lambda h: (h.lock.family in holding.must, program.kind(h.lock).excludes))
            found.append(Offence(hold, effect, chain, holding))
    return _innermost(found)


def unmaskings(program: Program) -> Iterator[Offence]:
    """Each inside the outermost section that has interrupts disabled."""
    found = []
    for holds, effect, chain, holding in program.encounters(UNMASK):
        found += [Offence(hold, effect, chain, holding) for hold in holds if hold.lock.family == "irq"][:1]
    return _innermost(found)


def _innermost(found: list[Offence]) -> Iterator[Offence]:
    """Where a callee is at fault under its own lock, its callers' locks add nothing."""
    places = {offence.chain.place for offence in found if offence.hold.lock.family in offence.holding.must}
    return (o for o in found if not any(link.place in places for link in list(o.chain.links())[1:]))


def _ends_the_wait(hold: Hold, chain: Chain) -> bool:
    """A wait's condition that takes a lock is tested after the sleep, and keeps the lock only once it is met."""
    start, end = span_range(chain.span)
    return chain.rest is None and start < span_range(hold.span)[0] < end


def is_deferred(program: Program, effect: Effect, chain: Chain) -> bool:
    """Whether it ends in a call that an interrupt may make, in one or with bottom halves disabled."""
    if effect.lock.kind != "bh":
        return False
    holdings = (site.holding for link in chain.links() for site in link.sites)
    return any(_is_like_an_interrupt(program, each) for each in holdings) or _serves_interrupts(program, chain.function)


def _is_like_an_interrupt(program: Program, holding: Holding) -> bool:
    sections = ("bh", *program.knowledge.names.mask_bottom_halves)
    return any(hold.lock.family in sections for hold in holding.may)


def _serves_interrupts(program: Program, function: Function) -> bool:
    """Whether every known way to it may be in an interrupt, or has bottom halves disabled."""
    pending, seen = [function], {function}
    while pending:
        handlers = program.handlers.get(leader := pending.pop(), ())
        if any(handler.context in ("process", None) for handler in handlers) or not (
            handlers or program.callers(leader)
        ):
            return False
        edges = () if handlers else program.callers(leader)
        callers = dict.fromkeys(edge.caller for edge in edges if not _is_like_an_interrupt(program, edge.site.holding))
        pending += [caller for caller in callers if caller not in seen]
        seen.update(callers)
    return True


def cannot_fault(program: Program, chain: Chain) -> bool:
    """Whether it ends in an access to user memory while page faults are off."""
    return chain.end.label.strip("`") in program.knowledge.names.user_access and any(
        NO_FAULTS in program.must_hold(link.function, site.holding) for link in chain.links() for site in link.sites
    )
