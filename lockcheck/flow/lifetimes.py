"""Follows the elements that are found under a lock, to see whether they are used after it is gone."""

from collections.abc import Container, Iterable

from lockcheck.flow.plan import Plan
from lockcheck.flow.relevance import Relevance
from lockcheck.flow.state import Mark, Property, State, branches
from lockcheck.flow.walk import Walk
from lockcheck.ir.facts import Hold, StaleUse
from lockcheck.ir.graph import Block, Call, Found, Instruction, Read, Span, Write
from lockcheck.ir.terms import (
    ANY,
    APPLY,
    FIELD,
    GLOBAL,
    LOAD,
    LOCAL,
    OP,
    PARAM,
    Term,
    object_of,
    parts,
    place_name,
    spell,
)

PROTECTED, STALE = "protected", "stale"
WALKING, INTERRUPTED = "walking", "interrupted"
"""A walk that has fetched its next element already, before and after its lock is dropped."""
_AFTER_UNLOCK = {PROTECTED: STALE, WALKING: INTERRUPTED}
_MOST_MARKS = 4
_NO_ELEMENTS = frozenset((PARAM, GLOBAL, LOCAL, LOAD))


def may_go_stale(plan: Plan, releases: Container[Span]) -> bool:
    """A quick look: whether an unlock comes after an element is found, and before its last use or its walk's end."""
    elements: set[Term] = set()
    is_unlocked = False
    heads: set[Block] = set()
    for block in plan.graph.blocks:
        for instruction in block.code:
            if type(instruction) is Found:
                elements.add(instruction.value)
            elif not elements and instruction not in plan.lookups:
                continue
            elif type(instruction) is Call:
                if is_unlocked and not elements.isdisjoint(map(object_of, instruction.arguments)):
                    return True
                is_unlocked = is_unlocked or instruction.span in releases
                elements.update([instruction.result] * (instruction in plan.lookups))
            elif is_unlocked and isinstance(instruction, Read | Write) and object_of(instruction.address) in elements:
                return True
        elements.update([phi for phi, value in block.moves if object_of(value) in elements])
        if not is_unlocked:
            heads.add(block)
        elif block.successors and block.successors[0] in heads:
            return True
    return False


def _may_touch(instruction: Instruction) -> bool:
    return type(instruction) is not Read or object_of(instruction.address)[0] not in _NO_ELEMENTS


class LifetimeWalk(Walk):
    def __init__(self, plan: Plan) -> None:
        steps = {block.index: block.code for block in plan.graph.blocks if block.code}
        relevance = Relevance(plan.graph.blocks, steps, accesses=True)
        super().__init__(plan, False, {at: list(filter(_may_touch, code)) for at, code in steps.items()}, relevance)
        self.uses: dict[tuple[Span, str], StaleUse] = {}
        self._origins: dict[Span, Found] = {}
        self._stepped = {instruction for planned in plan.steps.values() for instruction in planned}

    def step(self, state: State, instruction: Instruction) -> Iterable[State]:
        if type(instruction) is Found:
            return (self._found(state, instruction),)
        if state.locks.marks:
            state = self._touched(state, instruction)
        states = super().step(state, instruction) if instruction in self._stepped else (state,)
        if type(instruction) is not Call:
            return states
        if collection := self.plan.lookups.get(instruction):
            found = Found(instruction.result, collection, instruction.span)
            return [self._found(after, found) for after in states]
        return [self._unprotected(after, instruction.span) for after in states] if state.locks.marks else states

    def _marked(self, state: State, marks: Iterable[Mark]) -> State:
        locks = self.property(state.locks.held, state.locks.owed, (), tuple(marks)[-_MOST_MARKS:])
        return State(locks, state.facts, state.binds, state.trail, state.undone)

    def _found(self, state: State, found: Found) -> State:
        self._origins[found.span] = found
        held = state.locks.held
        for mark in state.locks.marks:
            # The walk goes on from an element that it no longer has any right to.
            if mark.span == found.walk and mark.what == (INTERRUPTED if found.lookahead else STALE) and held:
                self._report(state, mark, found.span, "walk", self._a_field_of(mark.subject))
        marks = [mark for mark in state.locks.marks if mark.span != found.span]
        holds = tuple(hold for hold in held if self._protects(hold))
        certain = not any(hold.borrowed or hold.lock.loose for hold in held)
        if holds and certain and object_of(state.resolve(found.collection))[0] != LOCAL:
            marks.append(Mark(PROTECTED, found.value, found.span, holds))
            marks += [Mark(WALKING, found.value, found.span, holds)] * found.lookahead
        return self._marked(state, marks)

    def _a_field_of(self, element: Term) -> str:
        """Any will do: it tells the element's struct."""
        for instruction in (i for block in self.graph.blocks for i in block.code):
            addresses = instruction.arguments if type(instruction) is Call else (getattr(instruction, "address", ANY),)
            for address in addresses:
                if address[0] == FIELD and address[1] == element:
                    return str(address[2])
        return ""

    def _protects(self, hold: Hold) -> bool:
        return self.kind(hold.lock).excludes or self.kind(hold.lock).defers_frees

    def _unprotected(self, state: State, span: Span) -> State:
        held, marks = state.locks.held, state.locks.marks
        lost = [mark for mark in marks if mark.what in _AFTER_UNLOCK and not any(map(held.__contains__, mark.holds))]
        if not lost:
            return state
        return self._marked(
            state, (m._replace(what=_AFTER_UNLOCK[m.what], since=span) if m in lost else m for m in marks)
        )

    def _touched(self, state: State, instruction: Instruction) -> State:
        if type(instruction) is Call:
            addresses, span = instruction.arguments, instruction.span
        elif type(instruction) is Read or type(instruction) is Write:
            addresses, span = (instruction.address,), instruction.span
        else:
            return state
        resolved = list(map(state.resolve, addresses))
        objects = list(map(object_of, resolved))
        kept = []
        for mark in state.locks.marks:
            inside = resolved[objects.index(mark.subject)] if mark.subject in objects else None
            if mark.what == STALE and inside is not None and inside != mark.subject:
                self._report(state, mark, span, "use", inside[2] if inside[0] == FIELD else "")
                kept += [mark] * bool(self._origins[mark.span].walk)
            elif mark.what != PROTECTED or not self._claims(instruction, inside is not None, mark, resolved):
                kept.append(mark)
        return state if len(kept) == len(state.locks.marks) else self._marked(state, kept)

    def _claims(self, instruction: Instruction, touches: bool, mark: Mark, addresses: list[Term]) -> bool:
        """Whether this may take a reference on the element, mark it as busy, or take it out of its collection."""
        if type(instruction) is Read:
            return False
        collection = self._origins[mark.span].collection
        collection = collection[1] if collection[0] == LOAD else collection
        if type(instruction) is Write:
            return touches or place_name(addresses[0]) == place_name(collection)
        # So may a call on something that the element points to, or on the whole collection.
        near = any(a[0] == LOAD and object_of(a[1]) == mark.subject for a in addresses) or collection in addresses
        return (touches or near) and not self._only_asks(instruction)

    def _only_asks(self, call: Instruction) -> bool:
        """It is called for its answer, and either changes nothing or was not read and is not given the element."""
        assert type(call) is Call
        if call in self.plan.idle:
            return call.used
        is_unread = call.callee.isidentifier() and call not in self.plan.summaries and not call.indirect
        is_a_question = call.result[0] == APPLY and self.plan.found.keys().isdisjoint(call.arguments)
        return is_unread and is_a_question and not self._is_undone(call)

    def _is_undone(self, call: Call) -> bool:
        """Whether the same arguments go to a call that is made for its effect, as they do from a get to its put."""
        others = (i for block in self.graph.blocks for i in block.code if type(i) is Call and not i.used)
        return any(other.arguments == call.arguments for other in others)

    def _report(self, state: State, mark: Mark, span: Span, how: str, field: str) -> None:
        found, hold = self._origins[mark.span], mark.holds[-1]
        collection = found.collection[1] if found.collection[0] == LOAD else found.collection
        trail = branches(state.trail, since=mark.since)
        name = spell(mark.subject, self.graph.names)
        use = StaleUse(how, name, place_name(collection) or "", field, hold, mark.span, mark.since, span, trail)
        self.uses.setdefault((mark.span, how), use._replace(is_own=how == "use" and self._is_own(mark.subject)))

    def _is_own(self, element: Term) -> bool:
        selves = [(APPLY, name) for name in self.knowledge.names.own_thread]
        tests = (part for block in self.graph.blocks for part in parts(block.test or ANY) if part[:2] == (OP, "=="))
        pairs = (pair for test in tests for pair in (test[2:], test[:1:-1]))
        return any(one in selves and other[0] == LOAD and object_of(other[1]) == element for one, other in pairs)

    def next_turn(self, state: State, head: Block) -> Property:
        locks = super().next_turn(state, head)
        marks = (m for m in locks.marks if self.newest(m.subject) < head.first_value or self._walks_from(m, head))
        return self.property(locks.held, locks.owed, (), tuple(marks))

    def _walks_from(self, mark: Mark, head: Block) -> bool:
        """A loop around the walk starts it afresh."""
        walk = self._origins[mark.span].walk
        return bool(walk) and any(type(read) is Read and read.span == walk for read in head.code)
