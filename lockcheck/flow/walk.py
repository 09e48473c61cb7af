"""The effect of each instruction on a path: primitives, callees with a summary, writes and exchanges."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec import Struct

from lockcheck.flow.locks import MASK_KINDS, LockSolver, loosened, mask_of
from lockcheck.flow.matching import find, same_instance
from lockcheck.flow.plan import Plan, Steps
from lockcheck.flow.relevance import Relevance
from lockcheck.flow.state import Attempt, Mark, Property, State, branches
from lockcheck.ir.facts import EITHER, Hold, Succession
from lockcheck.ir.graph import Block, Call, Instruction, Snapshot, Span, Write
from lockcheck.ir.lock_classes import lock_class
from lockcheck.ir.ranges import (
    EVERYTHING,
    IS_ZERO,
    NEGATIVE,
    NONNEGATIVE,
    NONZERO,
    POSITIVE,
    Range,
    constraint,
    exactly,
)
from lockcheck.ir.summary import Exchange, Lock, Outcome, Summary
from lockcheck.ir.terms import (
    ANY,
    CONST,
    GLOBAL,
    LOAD,
    LOCAL,
    PARAM,
    PHI,
    VALUE,
    Term,
    binary,
    mentions,
    object_of,
    place_name,
    plain,
    replace,
    root_of,
    spell,
    with_arguments,
)
from lockcheck.packs.schema import Primitive

WRITTEN, WRITTEN_BY_CALLEE = "written", "written by a callee"
_MOST_ATTEMPTS = 4
_WRAPPER_BLOCKS = 12
_RESULTS = {"zero": (IS_ZERO, NONZERO), "nonzero": (POSITIVE, IS_ZERO), "nonnegative": (NONNEGATIVE, NEGATIVE)}


def state_name(term: Term) -> str:
    return (term[2] or str(term[1])) if term[0] == CONST and (term[2] or term[1] is not None) else "*"


class _Way(Struct, eq=False):
    """An outcome of one call, in the caller's terms. Many paths come to a call with the same arguments."""

    outcome: Outcome
    conditions: list[tuple[Term, Range]]
    result: Term
    operations: list[tuple[Hold, bool, Term | None]] | None = None
    """Each with whether it acquires, and the pointer that the callee went through. Named once a path gets there."""


class Walk(LockSolver):
    def __init__(self, plan: Plan, precise: bool, steps: Steps, relevance: Relevance) -> None:
        super().__init__(plan.graph, steps, relevance, precise, plan.knowledge)
        self.plan = plan
        self.taken: dict[Call, dict[Lock, Hold]] = {}
        self.demanded: dict[Call, Hold] = {}
        self.unmasked: dict[Call, str] = {}
        self.exchanged: dict[Instruction, dict[Exchange, None]] = {}
        self.successions: dict[tuple[Span, Span, tuple[str, ...]], Succession] = {}
        self.chose_a_lock = False
        """A lock's address depends on the path."""
        self.reaches = {call.callee: summary.reach for call, summary in plan.summaries.items()}
        self.plain_wrappers = {
            call.callee for call, summary in plan.summaries.items() if summary.reach == 0 and not summary.asks_memory
        }
        self.is_wrapper = len(plan.graph.blocks) <= _WRAPPER_BLOCKS
        self._vague: dict[tuple[str, str], Hold] = {}
        self._names: dict[Term, str] = {}
        self._holds: dict[tuple[Call, Term], Hold] = {}
        self._ways: dict[tuple[Call, tuple[Term, ...]], list[_Way]] = {}

    def run(self) -> None:
        shared, span = [lock for lock, mode in self.graph.modes.items() if mode == EITHER], self.graph.span
        held = tuple(
            self.named_hold(Lock(lock, self.class_of(lock), "", lock in shared), span)._replace(borrowed=True)
            for verb, lock in self.graph.annotations
            if verb == "must_hold" and self.class_of(lock) and self.plan.is_lock(lock)
        )
        self.entry_holds = held
        self.solve(State(self.property(held, (), (), ()), {}, dict(self.plan.results), None, frozenset()))

    def leaving(self, block: Block) -> Iterable[Property]:
        return self.seen.get(self.steps.get(block.index, (block,))[-1], ())

    def class_of(self, address: Term) -> str:
        return lock_class(address, self.knowledge.names.containers)

    def named_hold(self, lock: Lock, span: Span, through: str = "") -> Hold:
        return Hold(lock, span, self._name(lock), through)

    def _name(self, lock: Lock) -> str:
        name = self._names.get(lock.address)
        if name is None:
            name = spell(lock.address, self.graph.names).removeprefix("&")
            # A callee's result, or a choice by `?:`, has no spelling of its own.
            name = self._names[lock.address] = plain(lock.cls) if name.startswith(("<", "?")) and lock.cls else name
        return name

    def step(self, state: State, instruction: Instruction) -> Iterable[State]:
        if type(instruction) is Call:
            if summary := self.plan.summaries.get(instruction):
                return self._call(state, instruction, summary)
            return self._primitive(state, instruction, self.knowledge.calls[instruction.callee])
        if type(instruction) is Write:
            return (self._write(state, instruction),)
        if type(instruction) is Snapshot:
            return (state.knowing(instruction.value, state.range_of(state.resolve(instruction.source))),)
        return (state,)

    def _hold(self, state: State, call: Call, primitive: Primitive) -> Hold:
        arguments = call.arguments
        if primitive.lock is None:
            address: Term = (GLOBAL, primitive.named)
        else:
            address = state.resolve(arguments[primitive.lock]) if primitive.lock < len(arguments) else ANY
        hold = self._holds.get((call, address))
        if hold is None:
            self.chose_a_lock |= address[0] == PHI
            subclass = ""
            if primitive.subclass is not None and primitive.subclass < len(arguments):
                level = arguments[primitive.subclass]
                subclass = (str(level[1] or "") if level[1] is not None else level[2]) if level[0] == CONST else "?"
            kind = primitive.acquire or primitive.release or primitive.downgrade or ""
            lock = Lock(address, self.class_of(address), kind, primitive.shared, subclass, False, primitive.masks or "")
            flags = (
                arguments[primitive.flags] if primitive.flags is not None and primitive.flags < len(arguments) else None
            )
            hold = self._holds[call, address] = Hold(lock, call.span, self._name(lock), "", False, flags, call.reloads)
        return hold

    def _primitive(self, state: State, call: Call, primitive: Primitive) -> Iterable[State]:
        if primitive.exchange:
            return self._compare_and_set(state, call, primitive)
        if primitive.until is not None:
            return filter(None, [state.constrained(state.resolve(call.arguments[primitive.until]), NONZERO)])
        if not (primitive.lock is not None or primitive.named):
            return (state,)
        hold = self._hold(state, call, primitive)
        if primitive.acquire:
            owner = object_of(hold.lock.address)
            if owner in self.last and owner != hold.lock.address:
                state = state.constrained(owner, POSITIVE) or state
            return self._take(state, call, primitive, hold)
        held = state.locks.held
        at = find(held, hold.lock)
        if primitive.release:
            partner = held[at].span if at >= 0 else 0
            if primitive.either_mode and at >= 0:
                hold = hold._replace(lock=hold.lock._replace(shared=held[at].lock.shared))
            if primitive.flags is None and (mask := MASK_KINDS.get(primitive.masks or primitive.release)):
                self.unmasked[call] = mask
            state = self.release(state, hold)
            if primitive.returns_zero and call.used:
                state = state.knowing(call.result, IS_ZERO)
            return (self.release(state, mask_of(hold), partner) if hold.lock.masks else state,)
        if primitive.downgrade and at >= 0:
            reader = held[at]._replace(lock=held[at].lock._replace(shared=True))
            return (self.holding(state, (*held[:at], reader, *held[at + 1 :]), state.locks.owed, call.span),)
        if primitive.upgrades and at >= 0:
            writer = held[at]._replace(lock=held[at].lock._replace(shared=False))
            upgraded = self.holding(state, (*held[:at], writer, *held[at + 1 :]), state.locks.owed, call.span)
            return (upgraded.knowing(call.result, POSITIVE), state.knowing(call.result, IS_ZERO))
        if primitive.tests:
            if at >= 0 and not held[at].lock.loose:
                return (state.knowing(call.result, POSITIVE),)
            perhaps = self.holding(state, (*held, loosened(hold)._replace(borrowed=True)), state.locks.owed, call.span)
            return (state.knowing(call.result, IS_ZERO), (perhaps if at < 0 else state).knowing(call.result, POSITIVE))
        if at < 0 and primitive.asserts:
            return (self._assert(state, call, hold),)
        return (state,)

    def _assert(self, state: State, call: Call, hold: Hold) -> State:
        owed = state.locks.owed
        if (at := find(owed, hold.lock)) >= 0:
            if owed[at].lock.address == hold.lock.address and not owed[at].lock.loose:
                self.fault("asserted-after-unlock", owed[at], call.span, state)
            return state
        self.demanded.setdefault(call, hold)
        return self.holding(state, (*state.locks.held, hold._replace(borrowed=True)), owed, call.span)

    def _take(self, state: State, call: Call, primitive: Primitive, hold: Hold) -> Iterator[State]:
        self.taken.setdefault(call, {})[hold.lock] = hold
        if primitive.when is None or not (primitive.must_check or (call.used and call.result in self.last)):
            yield self._acquire_with_mask(state, hold)
            return
        if not call.used:
            self.fault("unchecked", hold, call.span, state, plain(call.callee))
            yield self._acquire_with_mask(state, loosened(hold))
            return
        success, failure = _RESULTS[primitive.when]
        if primitive.succeeds_with is not None:
            success = exactly(self.knowledge.constants[primitive.succeeds_with])
        if primitive.fails_with is not None:
            failure = exactly(self.knowledge.constants[primitive.fails_with])
        elif primitive.fails_positive:
            failure = POSITIVE
        elif primitive.when == "zero" and primitive.waits and primitive.must_check:
            failure = NEGATIVE
        if (failed := loosened(hold)) in state.locks.held and not primitive.must_check:
            # To try again is to know that the last attempt took nothing.
            others = tuple(other for other in state.locks.held if other != failed)
            state = self.holding(state, others, state.locks.owed, call.span)
        at = find(state.locks.held, hold.lock)
        mine = state.locks.held[at].lock if at >= 0 else None
        # To try for a lock that one holds is no deadlock: it fails.
        fails = not primitive.waits and mine and mine.address == hold.lock.address and not (mine.loose or mine.shared)
        yield self._acquire_with_mask(state, loosened(hold) if fails else hold).knowing(call.result, success)
        if not primitive.must_check and primitive.waits:
            # It fails only when misused, and code often carries on as if it had not.
            state = self.acquire(state, loosened(hold))
        yield state.knowing(call.result, failure)

    def _acquire_with_mask(self, state: State, hold: Hold) -> State:
        return self.acquire(self.acquire(state, mask_of(hold)) if hold.lock.masks else state, hold)

    def _call(self, state: State, call: Call, summary: Summary) -> Iterable[State]:
        if summary.never_returns:
            return ()
        arguments = tuple([state.resolve(argument) for argument in call.arguments])
        if self.plan.exchanges:
            for address in summary.writes:
                state = self._mark_write(state, with_arguments(address, arguments), call.span, WRITTEN_BY_CALLEE)
        if not summary.outcomes:
            return (state,)
        ways = self._ways.get((call, arguments))
        if ways is None:
            ways = self._ways[call, arguments] = [self._way(call, arguments, outcome) for outcome in summary.outcomes]
        possible = []
        for way in ways:
            after: State | None = state
            for term, values in way.conditions:
                after = after and after.constrained(term, values)
            if after is not None:
                possible.append((after, way))
        possible = possible or [(state, way) for way in ways]
        states = [self._outcome(after, call, arguments, way) for after, way in possible]
        if stored := {address for outcome in summary.outcomes for address, _ in outcome.stores}:
            pairs = zip(states, possible, strict=True)
            return [self._stored(after, call, arguments, stored, way.outcome) for after, (_, way) in pairs]
        return states

    def _way(self, call: Call, arguments: tuple[Term, ...], outcome: Outcome) -> _Way:
        conditions = [(with_arguments(term, arguments), values) for term, values in outcome.conditions]
        for term, _ in conditions:
            # A later call may turn on the same question.
            self.last[constraint(term, True)[0]] = len(self.graph.blocks)
        result = (VALUE, call.number) if outcome.value is None else with_arguments(outcome.value, arguments)
        return _Way(outcome, conditions, result)

    def _operations(
        self, call: Call, arguments: tuple[Term, ...], way: _Way
    ) -> Iterator[tuple[Hold, bool, Term | None]]:
        for locks, acquires in ((way.outcome.released, False), (way.outcome.acquired, True)):
            for lock in locks:
                address = with_arguments(lock.address, arguments, way.result)
                known, owner = self.class_of(address), root_of(lock.address)
                mine = lock._replace(address=address, cls=known if known and "()" not in known else lock.cls or known)
                pointer = with_arguments(owner, arguments) if owner[0] == PARAM and owner != lock.address else None
                yield self.named_hold(mine, call.span, call.callee), acquires, pointer

    def _stored(
        self, state: State, call: Call, arguments: tuple[Term, ...], stored: set[Term], outcome: Outcome
    ) -> State:
        """Learns what the callee has left in the caller's variables and objects."""
        left = dict(outcome.stores)
        for theirs in sorted(stored, key=repr):
            address = with_arguments(theirs, arguments)
            output = next((output for output in call.outputs if output.address == address), None)
            if theirs in left:
                state = state.knowing(output.after if output else (LOAD, address), left[theirs])
            elif output:
                state = state.knowing(output.after, state.range_of(state.resolve(output.before)))
        return state

    def _outcome(self, state: State, call: Call, arguments: tuple[Term, ...], way: _Way) -> State:
        outcome, result = way.outcome, way.result
        if result != call.result:
            state = state.binding(call.result, result)
            self.last[result] = max(self.last.get(result, -1), self.last.get(call.result, -1))
        if result[0] != CONST:
            state = state.knowing(result, outcome.result)
        if way.operations is None:
            way.operations = list(self._operations(call, arguments, way))
        for hold, acquires, pointer in way.operations:
            if (lock := hold.lock).loose:
                if not self._may_matter(state, lock, acquires):
                    continue
                # One stands for all from this callee, so that paths do not stay apart over nothing.
                first = self._vague.setdefault((call.callee, lock.family), hold)
                hold = first if first is hold or find((*state.locks.held, *state.locks.owed), lock) < 0 else hold
            elif pointer:
                state = state.constrained(pointer, POSITIVE) or state
            state = self.acquire(state, hold) if acquires else self.release(state, hold)
        for exchange in outcome.exchanges:
            address, old, new = (with_arguments(term, arguments) for term in exchange[:3])
            distance = 0 if PARAM in (exchange.old[0], exchange.new[0]) else exchange.distance + 1
            state = self._attempt(state, call, call.span, Exchange(address, old, new, exchange.succeeded, distance))
        return state

    def _may_matter(self, state: State, lock: Lock, acquired: bool) -> bool:
        """A callee's vague effect goes no further than a wrapper, unless there is something for it to even out."""
        if self.is_wrapper or find(state.locks.owed if acquired else state.locks.held, lock) >= 0:
            return True
        if acquired and not {(lock.kind, False), (lock.family, False)}.isdisjoint(self._planned):
            return True
        return (lock.family, not acquired) in self._planned and lock.family not in self.knowledge.kinds

    @cached_property
    def _planned(self) -> set[tuple[str, bool]]:
        """The families that are acquired, or released, anywhere in the function."""
        outcomes = [outcome for summary in self.plan.summaries.values() for outcome in summary.outcomes]
        found = {(lock.family, True) for outcome in outcomes for lock in outcome.acquired}
        found |= {(lock.family, False) for outcome in outcomes for lock in outcome.released}
        for call in (i for steps in self.steps.values() for i in steps if type(i) is Call):
            primitive = self.knowledge.calls.get(call.callee)
            if primitive and (kind := primitive.acquire or primitive.release):
                address = call.arguments[primitive.lock : primitive.lock + 1] if primitive.lock is not None else ()
                families = (primitive.named or "".join(map(self.class_of, address)) or kind, primitive.masks)
                found.update((MASK_KINDS.get(f, f), bool(primitive.acquire)) for f in families if f)
        return found

    def _compare_and_set(self, state: State, call: Call, primitive: Primitive) -> Iterator[State]:
        address, old, new = (state.resolve(argument) for argument in call.arguments[:3])
        won = self._attempt(state, call, call.span, Exchange(address, old, new, True))
        lost = self._attempt(state, call, call.span, Exchange(address, old, new, False))
        if primitive.exchange == "bool":
            yield won.knowing(call.result, exactly(1))
            yield lost.knowing(call.result, IS_ZERO)
            return
        for after, values in ((won, exactly(1)), (lost, IS_ZERO)):
            facts = {term: known for term, known in after.facts.items() if not mentions(term, call.result)}
            after = State(after.locks, facts, after.binds, after.trail, after.undone)
            same = binary("==", call.result, old)
            self.last[same] = self.last[call.result] = len(self.graph.blocks)
            yield after.constrained(same, values) or after

    def _attempt(self, state: State, instruction: Instruction, span: Span, exchange: Exchange) -> State:
        field = place_name(exchange.address)
        if field is None and exchange.address[0] != PARAM:
            return state
        locks = state.locks
        held = tuple(hold for hold in locks.held if not hold.lock.loose)
        if exchange.succeeded:
            self.exchanged.setdefault(instruction, {})[exchange] = None
            earlier = [a for a in locks.attempts if a.exchange.succeeded and a.exchange.address == exchange.address]
            if earlier and field and earlier[-1].span != span and earlier[-1].exchange.new == exchange.old:
                heeded = type(instruction) is Call and instruction.used
                self._succession(state, field, earlier[-1], Attempt(exchange, span, held), heeded)
        attempt = Attempt(exchange, span, held)
        attempts = (*(a for a in locks.attempts if a != attempt), attempt)
        while len(attempts) > _MOST_ATTEMPTS:
            spare = next((a for a in attempts if not a.exchange.succeeded), attempts[0])
            attempts = tuple(a for a in attempts if a is not spare)
        changed = self.property(locks.held, locks.owed, attempts, locks.marks)
        return State(changed, state.facts, state.binds, (state.trail, span, "", None), state.undone)

    def _succession(self, state: State, field: str, first: Attempt, second: Attempt, heeded: bool) -> None:
        states = (state_name(first.exchange.old), state_name(first.exchange.new), state_name(second.exchange.new))
        across = frozenset(hold.lock.cls for hold in first.held if hold in second.held)
        known = self.successions.get((first.span, second.span, states))
        trail = known.trail if known else branches(state.trail, since=first.span)
        across = across & known.across if known else across
        self.successions[first.span, second.span, states] = Succession(
            field, states, first.span, second.span, across, trail, heeded
        )

    def _write(self, state: State, write: Write) -> State:
        address = state.resolve(write.address)
        if write is self.plan.gate:
            exchange = Exchange(address, self.plan.gate_from, state.resolve(write.value), True)
            state = self._attempt(state, write, write.span, exchange)
        elif self.plan.exchanges:
            state = self._mark_write(state, address, write.span, WRITTEN)
        load = (LOAD, address)
        facts = {term: values for term, values in state.facts.items() if not mentions(term, load)}
        value, locks, binds = state.resolve(write.value), state.locks, state.binds
        if (values := state.range_of(value)) is not EVERYTHING or address[0] == PARAM:
            facts[load] = values
        if value[0] != CONST and any(hold.lock.address == value for hold in locks.held) and not mentions(value, load):
            # The pointer to a held lock is put away, to be unlocked from there.
            binds = {**binds, load: value}
        elif load in binds:
            binds = {term: bound for term, bound in binds.items() if term != load}
        if any(mentions(hold.lock.address, load) for hold in (*locks.held, *locks.owed)):
            held, owed = (tuple(_unmoored(hold, load) for hold in holds) for holds in (locks.held, locks.owed))
            locks = self.property(held, owed, locks.attempts, locks.marks)
        return State(locks, facts, binds, state.trail, state.undone)

    def _mark_write(self, state: State, address: Term, span: Span, what: str) -> State:
        """Remembers the first write into each object that no exchange has been tried on yet."""
        locks, target = state.locks, object_of(address)
        if target[0] == LOCAL or target not in self.plan.gated or target in self.plan.fresh:
            return state
        if any(object_of(a.exchange.address) == target for a in locks.attempts):
            return state
        if any(object_of(mark.subject) == target for mark in locks.marks):
            return state
        changed = self.property(locks.held, locks.owed, locks.attempts, (*locks.marks, Mark(what, address, span)))
        return State(changed, state.facts, state.binds, state.trail, state.undone)


class WalkUntilDeadlock(Walk):
    """Ends each path where it waits for a lock that it holds, so it misses what else is wrong further on."""

    def _take(self, state: State, call: Call, primitive: Primitive, hold: Hold) -> Iterator[State]:
        states = list(super()._take(state, call, primitive, hold))
        is_held = any(same_instance(other.lock, hold.lock) and not other.lock.loose for other in state.locks.held)
        return iter(() if is_held and ("relock", hold.span, hold.lock.family) in self.faults else states)


def _unmoored(hold: Hold, load: Term) -> Hold:
    """A lock that was reached through a pointer, or by an index, which has changed since."""
    return hold._replace(lock=hold.lock._replace(address=replace(hold.lock.address, {load: ANY})))
