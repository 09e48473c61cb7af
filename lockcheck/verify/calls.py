"""What a call does to a searched path: to its values, and to the locks of the kind that the claim is about."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

from lockcheck.flow.locks import MASK_KINDS
from lockcheck.flow.matching import find
from lockcheck.ir.facts import Function, Hold
from lockcheck.ir.graph import Call, Instruction, Span
from lockcheck.ir.lock_classes import lock_class
from lockcheck.ir.ranges import IS_ZERO, NEGATIVE, NONNEGATIVE, NONZERO, POSITIVE, Range, exactly
from lockcheck.ir.summary import Lock, Outcome
from lockcheck.ir.terms import (
    ANY,
    APPLY,
    FIELD,
    FUNCTION,
    GLOBAL,
    LOAD,
    LOCAL,
    PARAM,
    ZERO,
    Term,
    object_of,
    parts,
    with_arguments,
)
from lockcheck.link.call_graph import Edge
from lockcheck.link.program import Program
from lockcheck.packs.schema import Primitive
from lockcheck.verify.routes import Route
from lockcheck.verify.values import Frame, Values

HELD, PASSED, OWED = "held", "passed", "owed"
_DEEPEST_DETOUR = 4
_MOST_HELD = 4
_RESULTS = {"zero": (IS_ZERO, NONZERO), "nonzero": (NONZERO, IS_ZERO), "nonnegative": (NONNEGATIVE, NEGATIVE)}


class Reached(Exception):
    """The path has come to the end of its route."""


class Enter(NamedTuple):
    function: Function
    arguments: list[Term]


Effect = Callable[[], Enter | bool]
"""One way for a call to go. It gives the callee that the search is to walk through, or whether that way is possible."""


def _of_any_object(address: Term) -> Term:
    return address if address[0] == GLOBAL else (FIELD, ANY, address[2]) if address[0] == FIELD else ANY


class Calls:
    def __init__(self, program: Program, values: Values, route: Route) -> None:
        self.program, self.values, self.route = program, values, route
        self.primitives = program.knowledge.calls
        self._deciding: set[tuple[Frame, Call]] = set()

    def enter(self, frame: Frame) -> None:
        hold = self.route.hold
        if hold is not None and frame.stop == self.route.home:
            self.values.begin()
            is_given = hold.borrowed and not self.route.stray
            self.values.put(
                HELD,
                (hold._replace(lock=hold.lock._replace(address=_of_any_object(hold.lock.address))),)
                if is_given
                else (),
            )
            self.values.put(PASSED, is_given)

    def still_holds(self) -> bool:
        hold = self.route.hold
        if hold is None:
            return True
        held = self.values.get(HELD, ())
        return bool(self.values.get(PASSED)) and any(h.span == hold.span or self._is_ours(h.lock) for h in held)

    def age_locks(self) -> None:
        """In a later turn of a loop, a held lock may be that of any earlier one."""
        for key in (HELD, OWED):
            holds = self.values.get(key, ())
            aged = (hold._replace(lock=hold.lock._replace(address=_of_any_object(hold.lock.address))) for hold in holds)
            self.values.put(key, tuple(aged))

    def may_decide(self, frame: Frame, call: Call) -> bool:
        """Whether the ways for this call to go depend on the path so far."""
        return (frame, call) in self._deciding

    def effects(self, frame: Frame, call: Call) -> Iterator[Effect]:
        if not call.indirect and (primitive := self.primitives.get(call.callee)):
            yield from self._of_primitive(frame, call, primitive)
            return
        callee = None if call.indirect else self.program.symbols.resolve(call.callee, frame.function)
        if callee is None:
            yield partial(self._unread, frame, call)
            return
        summary = self.program.contracts.summary(callee)
        locks = [lock for outcome in summary.outcomes for lock in outcome.acquired + outcome.released]
        ours = [lock for lock in locks if self._is_tracked(lock)]
        if summary.never_returns:
            return
        if self._must_be_walked(frame, call, callee, ours):
            yield lambda: Enter(callee, self._arguments(frame, call))
        elif ours:
            self._deciding.add((frame, call))
            for outcome in summary.outcomes:
                loose = [lock for lock in outcome.acquired + outcome.released if lock.loose and lock in ours]
                for happens in product((True, False), repeat=min(len(loose), _MOST_HELD)):
                    left_out = [lock for lock, it_does in zip(loose, happens, strict=False) if not it_does]
                    yield partial(self._outcome, frame, call, outcome, left_out)
        else:
            is_sure = callee.never_fails and all(f.never_fails for f in self.program.symbols.variants(callee.symbol))
            yield partial(self.pass_over, frame, call, ZERO if is_sure and not callee.path.endswith(".h") else None)

    def _must_be_walked(self, frame: Frame, call: Call, callee: Function, ours: list[Lock]) -> bool:
        """Whether its summary may have lost what the claim turns on."""
        callers, at = [frame], frame
        while at.stop < 0 and at.caller is not None:
            callers.append(at := at.caller)
        if len(callers) > _DEEPEST_DETOUR or any(caller.function is callee for caller in callers):
            return False
        if call.used and callee in self.route.asked:
            return True
        is_a_leaf = not (callee.sites or callee.acquisitions or callee.imbalances)
        if is_a_leaf and (call.outputs or (call.used and not callee.accesses)):
            return True  # It only works out an answer, which the caller goes on to test.
        hold = self.route.hold
        if hold is None or self.program.contracts.is_at_fault(callee, hold.lock.family):
            return False
        if not ours:
            return hold.lock.family in callee.unsettled
        takes_a_local = any(object_of(argument)[0] == LOCAL for argument in call.arguments)
        return takes_a_local or any(lock.loose for lock in ours) or len(callee.summary.outcomes) > 1

    def _arguments(self, frame: Frame, call: Call) -> list[Term]:
        return [self.values.of(frame, argument) for argument in call.arguments]

    def arguments_along(self, frame: Frame, call: Call, edge: Edge) -> list[Term]:
        arguments = self._arguments(frame, call)
        if not call.indirect and (primitive := self.primitives.get(call.callee)):
            return self._passed_on(frame, primitive, arguments)
        return arguments if edge.arguments else []

    def _passed_on(self, frame: Frame, primitive: Primitive, arguments: list[Term]) -> list[Term]:
        return [arguments[at] if 0 <= at < len(arguments) else self.values.of(frame, ANY) for at in primitive.passes]

    def pass_arguments(self, frame: Frame, call: Call, callee: Frame, arguments: list[Term]) -> None:
        values = self.values
        for term in callee.graph.names:
            if term[0] == PARAM:
                given = term[1] < len(arguments)
                values.bind(callee, term, arguments[term[1]] if given else values.fresh(callee, term))
        for output in call.outputs:
            values.store(frame, values.of(frame, output.address), values.of(frame, output.before))

    def returned(self, frame: Frame, call: Instruction, callee: Frame, result: Term) -> None:
        assert type(call) is Call
        values = self.values
        if call.callee not in self.primitives:
            values.bind(frame, call.result, result)
        for output in call.outputs:
            values.begin()
            values.bind(frame, output.after, values.of(frame, (LOAD, output.address)))

    def pass_over(self, frame: Frame, call: Call, result: Term | None = None, writes: bool = True) -> bool:
        """A call that is not walked through."""
        values = self.values
        arguments = self._arguments(frame, call)
        values.escape(call, frame, arguments if writes else [])
        if result is None and call.result[0] == APPLY:
            result = values.applied(frame, call.callee, arguments)
        read = values.read
        if call.used:
            values.bind(frame, call.result, result or values.fresh(frame, call.number, call.number))
            if call.callee in self.program.knowledge.names.never_null:
                values.assume(values.of(frame, call.result), NONZERO)
        if writes:
            values.let_time_pass(frame, locals_too=True)
        values.read = read
        return True

    def _unread(self, frame: Frame, call: Call) -> bool:
        """Only an annotation can have said that it takes or releases the lock."""
        hold = self.route.hold
        if hold is not None and hold.through == call.callee and self._span(frame, call) == hold.span:
            self._deciding.add((frame, call))
            operation = self._release if self.route.stray else self._acquire
            operation(frame, call, hold.lock._replace(address=_of_any_object(hold.lock.address)))
        return self.pass_over(frame, call)

    def _outcome(self, frame: Frame, call: Call, outcome: Outcome, left_out: list[Lock]) -> bool:
        values = self.values
        for term, wanted in outcome.conditions if not values.volatile else ():
            if not values.assume(values.of(frame, with_arguments(term, call.arguments)), wanted):
                return False
        for term, wanted in outcome.conditions if values.volatile else ():
            if term[0] == PARAM and not values.assume(values.of(frame, with_arguments(term, call.arguments)), wanted):
                return False
        self.pass_over(frame, call)
        if call.used and not values.assume(values.of(frame, call.result), outcome.result):
            return False
        for locks, operation in ((outcome.released, self._release), (outcome.acquired, self._acquire)):
            for lock in locks:
                if lock not in left_out and self._is_tracked(lock):
                    address = with_arguments(lock.address, call.arguments, call.result)
                    operation(frame, call, self._lock(frame, address, lock.kind, lock.cls))
        return True

    def _of_primitive(self, frame: Frame, call: Call, primitive: Primitive) -> Iterator[Effect]:
        if primitive.calls is not None and (callee := self._callback_with_an_effect(frame, call, primitive.calls)):
            yield partial(self._call_back, frame, call, primitive, callee)
            if primitive.last_put:
                yield partial(self.pass_over, frame, call, ZERO)
        elif primitive.when is None or not (primitive.must_check or call.used):
            yield partial(self._primitive, frame, call, primitive, None, True)
        else:
            success, failure = _RESULTS[primitive.when]
            if primitive.fails_with is not None:
                failure = exactly(self.program.knowledge.constants[primitive.fails_with])
            elif primitive.fails_positive:
                failure = POSITIVE
            yield partial(self._primitive, frame, call, primitive, success, True)
            yield partial(self._primitive, frame, call, primitive, failure, False)

    def _callback_with_an_effect(self, frame: Frame, call: Call, index: int) -> Function | None:
        pointer, hold = call.arguments[index] if index < len(call.arguments) else ANY, self.route.hold
        callee = self.program.symbols.resolve(pointer[1], frame.function) if pointer[0] == FUNCTION else None
        return callee if callee and hold and hold.lock.family in callee.unsettled and frame.stop >= 0 else None

    def _call_back(self, frame: Frame, call: Call, primitive: Primitive, callee: Function) -> Enter:
        arguments = self._passed_on(frame, primitive, self._arguments(frame, call))
        self.pass_over(frame, call)
        if primitive.last_put and call.used:
            self.values.assume(self.values.of(frame, call.result), POSITIVE)
        if primitive.hands_over and self.route.hold is not None:
            self._acquire(
                frame, call, self.route.hold.lock._replace(address=_of_any_object(self.route.hold.lock.address))
            )
        return Enter(callee, arguments)

    def _primitive(self, frame: Frame, call: Call, primitive: Primitive, result: Range | None, succeeds: bool) -> bool:
        values = self.values
        kind = primitive.acquire or primitive.release
        if kind and succeeds and self.route.hold is not None:
            address = call.arguments[primitive.lock : primitive.lock + 1] if primitive.lock is not None else ()
            locks = [(address[0] if address else (GLOBAL, primitive.named) if primitive.named else ANY, kind)]
            locks += [((GLOBAL, MASK_KINDS[primitive.masks]), MASK_KINDS[primitive.masks])] if primitive.masks else []
            for lock in (self._lock(frame, *each) for each in locks):
                if self._is_tracked(lock):
                    self._deciding.update([(frame, call)] * self.route.stray)
                    (self._acquire if primitive.acquire else self._release)(frame, call, lock)
        self.pass_over(frame, call, writes=not (primitive.asserts or primitive.tests or primitive.gets is not None))
        if primitive.until is not None and primitive.until < len(call.arguments):
            self._deciding.add((frame, call))
            return values.assume(values.of(frame, call.arguments[primitive.until]), NONZERO)
        if primitive.tests and self._finds_it_held(frame, call, primitive):
            result = POSITIVE
        if primitive.returns_zero:
            result = IS_ZERO
        if primitive.destroys and call.span == self.route.after:
            result = IS_ZERO  # One that fails has destroyed nothing.
        return result is None or not call.used or values.assume(values.of(frame, call.result), result)

    def _finds_it_held(self, frame: Frame, call: Call, primitive: Primitive) -> bool:
        """Whether a callee tests the very lock that the path holds. An assertion that would fail mends nothing."""
        given = [(GLOBAL, primitive.named)] if primitive.lock is None else call.arguments[primitive.lock :]
        if frame.stop == self.route.home or not given:
            return False
        address = self.values.of(frame, given[0])
        kinds = {hold.lock.kind for hold in self.values.get(HELD, ()) if hold.lock.address == address}
        # The test of a lock with readers may be for one mode alone.
        if not kinds or any(other.shared and other.acquire in kinds for other in self.program.knowledge.calls.values()):
            return False
        arms = (arm for block in frame.graph.blocks if call in block.code for arm in block.successors)
        return all(arm.successors or arm.result is not None for arm in arms)

    def _lock(self, frame: Frame, address: Term, kind: str, fallback: str = "") -> Lock:
        containers, value = self.program.knowledge.names.containers, self.values.of(frame, address)
        classes = [lock_class(address, containers), lock_class(value, containers), fallback]
        wanted = self.route.hold.lock.cls if self.route.hold else ""
        return Lock(value, wanted if wanted and wanted in classes else next(filter(None, classes), ""), kind)

    def _is_tracked(self, lock: Lock) -> bool:
        hold = self.route.hold
        return hold is not None and (lock.family == hold.lock.family or lock.kind == hold.lock.kind)

    def _is_ours(self, lock: Lock) -> bool:
        hold = self.route.hold
        return hold is not None and (lock.family == hold.lock.family or not (lock.cls and hold.lock.cls))

    def _span(self, frame: Frame, call: Call) -> Span:
        """Of the call in the claim's own function that this one happens under; 0 in any other function."""
        span = call.span
        while frame.stop < 0 and frame.caller is not None and frame.resumes is not None:
            block, at = frame.resumes
            frame, span = frame.caller, getattr(block.code[at], "span", 0)
        home, hold = self.route.home, self.route.hold
        if frame.stop > home and hold and hold.through and hold.span == self.route.stops[home].span:
            return hold.span  # The route goes through the helper that takes the lock.
        return span if frame.stop == home else 0

    def _acquire(self, frame: Frame, call: Call, lock: Lock) -> None:
        assert self.route.hold is not None
        span, held = self._span(frame, call), self.values.get(HELD, ())
        if span == self.route.hold.span and not self.route.stray:
            self.values.put(PASSED, True)
        if self.route.stray and (at := find(owed := self.values.get(OWED, ()), lock)) >= 0:
            # It only makes up for an earlier release.
            self.values.put(OWED, owed[:at] + owed[at + 1 :])
        elif sum(hold.span == span for hold in held) < _MOST_HELD:
            self.values.put(HELD, (*held, Hold(lock, span, "")))

    def _release(self, frame: Frame, call: Call, lock: Lock) -> None:
        assert self.route.hold is not None
        held = self.values.get(HELD, ())
        if (at := find(held, lock)) >= 0:
            self.values.put(HELD, held[:at] + held[at + 1 :])
        elif self.route.stray and self._span(frame, call) == self.route.stops[-1].span:
            # A run that has gone through a null pointer on its way to the lock never gets to release it.
            objects = (object_of(part) for part in parts(lock.address) if part[0] == FIELD)
            if all(self.values.range_of(pointer) != IS_ZERO for pointer in objects):
                raise Reached
        elif self.route.stray and not self._has_its_own_claim(span := self._span(frame, call)):
            owed = self.values.get(OWED, ())
            if all(hold.span != span for hold in owed):
                self.values.put(OWED, (*owed, Hold(lock, span, "")))

    def _has_its_own_claim(self, release: Span) -> bool:
        """What follows from that release is then no second fault. Nor is one in a caller this function's."""
        imbalances = self.route.stops[self.route.home].function.imbalances
        return not release or any(i.hold.span == release and not (i.acquired or i.hold.lock.loose) for i in imbalances)
