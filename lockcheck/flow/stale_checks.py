"""Finds the changes under a lock that rest on what was read before the lock was taken."""

from collections.abc import Iterator
from itertools import dropwhile, islice, takewhile

from lockcheck.flow.path_conditions import leads_to_an_error
from lockcheck.flow.plan import Plan, found_zero
from lockcheck.flow.walk import Walk
from lockcheck.ir.facts import Access, Function, Hold, StaleCheck
from lockcheck.ir.graph import Block, Call, Instruction, Read, Span, Write
from lockcheck.ir.lock_classes import is_beside
from lockcheck.ir.terms import CONST, LOAD, OP, Term, mentions, object_of, replace

_Step = Instruction | Block
"""A block stands for the test at its end."""
_MOST_WRITES = 64
"""A budget: the writes of one function that are looked at."""


def stale_checks(walk: Walk, function: Function) -> tuple[StaleCheck, ...]:
    found: dict[tuple[str, Span], StaleCheck] = {}
    for write, hold in islice(_read_before_their_lock(function), _MOST_WRITES):
        if check := _stale_check(walk, write, hold):
            found.setdefault((write.field, hold.span), check)
    return tuple(found.values())


def _read_before_their_lock(function: Function) -> Iterator[tuple[Access, Hold]]:
    first_reads: dict[Term, Span] = {}
    for access in function.accesses:
        if not access.write:
            first_reads.setdefault(access.address, access.span)
        elif access.address in first_reads and not access.private:
            for hold in access.holding.may:
                is_later = first_reads[access.address] < hold.span and not hold.borrowed
                if is_later and hold.lock.cls in access.holding.must and is_beside(access.address, hold.lock):
                    yield access, hold


def _stale_check(walk: Walk, write: Access, hold: Hold) -> StaleCheck | None:
    blocks = walk.graph.blocks
    stores = ((b, i) for b in blocks for i in b.code if type(i) is Write and i.span == write.span)
    block, store = next((b, i) for b, i in stores if replace(i.address, walk.plan.results) == write.address)
    address, steps = store.address, _on_every_path(block, store)
    taking = next((at for at, step in enumerate(steps) if type(step) is Call and step.span == hold.span), 0)
    read = next((s for s in reversed(steps[:taking]) if isinstance(s, Read | Write) and s.address == address), None)
    if type(read) is not Read or read.unordered:
        return None
    earlier = _held_at(walk, read, hold)
    later = dropwhile(lambda step: step is not steps[taking], (step for b in blocks for step in (*b.code, b)))
    unread = set(takewhile(lambda step: type(step) is not Read or step.address != address, later))
    inside = steps[taking + 1 :]
    # What a variable has kept is still spelt as the load, though no read goes with it.
    uses = [(step.span, step.test) for step in inside if type(step) is Block and step in unread]
    for span, value in uses + [(store.span, store.value)] * (store in unread):
        if value and _is_worked_out_from(value, (LOAD, address)):
            return StaleCheck(read.span, earlier, hold, write, span)
    if earlier is None or store not in unread or any(_may_check_again(step, address) for step in inside):
        return None
    acts = _adds_a_new_element(walk.plan, block, store) if read.walks else _fills_a_blank(block, store)
    return StaleCheck(read.span, earlier, hold, write) if acts else None


def _is_worked_out_from(value: Term, load: Term) -> bool:
    """By arithmetic. What is only found by way of an old index or pointer is itself read afresh."""
    return value == load or (value[0] == OP and any(_is_worked_out_from(operand, load) for operand in value[2:]))


def _adds_a_new_element(plan: Plan, block: Block, store: Write) -> bool:
    """Not to a pool, whose search marks an element as taken, and which is none the worse for one more."""
    blocks = plan.graph.blocks
    linked = (i.address for i in block.code if type(i) is Write and i.span == store.span)
    marks = (i.address for b in blocks for i in b.code if type(i) is Write and object_of(i.address) in plan.found)
    is_a_pool = any(mentions(b.test, (LOAD, mark)) for mark in marks for b in blocks if b.test)
    return not is_a_pool and not plan.fresh.isdisjoint(map(object_of, linked))


def _fills_a_blank(block: Block, store: Write) -> bool:
    """With a pointer, or with a flag on which a second comer is refused. Any other flag may as well be set twice."""
    found = found_zero(block, store.address)
    if found is None or store.value[0] != CONST:
        return found is not None and store.retargets
    tester = next((b for b in block.dominators() if b.index == found.block), None)
    return store.value[1] != 0 and tester is not None and leads_to_an_error(tester.successors[found.truth])


def _on_every_path(block: Block, store: Write) -> list[_Step]:
    before = (step for dominator in reversed([*block.dominators()]) for step in (*dominator.code, dominator))
    return [*before, *block.code[: block.code.index(store)]]


def _held_at(walk: Walk, read: Read, hold: Hold) -> Hold | None:
    block = next(block for block in walk.graph.blocks if read in block.code)
    point = next((i for i in reversed(block.code[: block.code.index(read)]) if i in walk.seen), block)
    held = (other for locks in walk.seen.get(point, ()) for other in locks.held)
    return next((other for other in held if other.lock.address == hold.lock.address), None)


def _may_check_again(step: _Step, address: Term) -> bool:
    """Any test may do, such as one of a generation count. So may a callee that is given the object."""
    if type(step) is Call:
        return step.used and not {address, object_of(address)}.isdisjoint(step.arguments)
    return type(step) is Block and step.test is not None
