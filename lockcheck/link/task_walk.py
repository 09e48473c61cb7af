"""Follows a function and the threads that it starts through their calls, with arguments and pointers bound.

Each block is passed once for each way of calling its function. Paths are merged so that doubt favours the code: a lock
that some path holds is held, and a thread that some path joins is joined.
"""

from dataclasses import dataclass, field

from lockcheck.ir.facts import Function
from lockcheck.ir.graph import Block, Call, Condition, Graph, Read, Snapshot, Span, Write
from lockcheck.ir.lock_classes import lock_class
from lockcheck.ir.ranges import IS_ZERO, NONNEGATIVE, NONZERO
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import (
    ADDRESSES,
    ANY,
    APPLY,
    CONST,
    FIELD,
    FUNCTION,
    GLOBAL,
    INDEX,
    LOAD,
    LOCAL,
    OP,
    OUTER,
    PARAM,
    PHI,
    RESULT,
    VALUE,
    Term,
    binary,
    member,
    object_of,
    outer,
    parts,
    root_of,
    size,
    spell_place,
    tags_in,
    truth_of,
)
from lockcheck.link.places import Place
from lockcheck.link.program import Program
from lockcheck.link.provisos import copied, gained, past_a_test, provided
from lockcheck.link.task_budgets import Budget, Distance, distance
from lockcheck.link.tasks import (
    HANDED,
    SHARED,
    UNFOLLOWED,
    Manner,
    Moment,
    Task,
    Tests,
    Touch,
    is_fixed,
    lent,
    may_be_one,
    signal_name,
)
from lockcheck.packs.schema import Primitive

_LARGEST_TERM = 24
_SUCCESS = {"zero": IS_ZERO, "nonzero": NONZERO, "nonnegative": NONNEGATIVE}
_ALWAYS = 1 << 60


@dataclass(slots=True, eq=False)
class _Frame:
    function: Function
    graph: Graph
    arguments: tuple[Term, ...]
    calls: tuple[Place, ...]
    tests: Tests
    loop: int
    """When the outermost loop around this point was entered; 0 outside any."""
    number: int
    values: dict[Term, Term] = field(default_factory=dict)
    passed: dict[Condition, tuple[Term, bool]] = field(default_factory=dict)
    unready: frozenset[Term] = frozenset()
    block: Block | None = None
    is_fatal: bool = False
    """It, or a caller, is on its way to end the process."""
    is_serving: bool = False
    """It never returns, and is in a loop that may be the thread's work."""

    @property
    def is_dying(self) -> bool:
        return self.is_fatal and not self.is_serving


class TaskWalk:
    def __init__(self, program: Program, root: Function, starters: set[Function], held: frozenset[Lock]) -> None:
        """`starters` are the functions that lead to the start of a thread. The root's callers may have `held`."""
        self._starters = starters
        self.program = program
        self.tasks = [Task(root)]
        self.atomics: set[str] = set()
        self.followed: set[Function] = set()
        self.called_alone: set[Function] = set()
        """The functions that the root calls while no thread runs."""
        self._memory: dict[Term, Term] = {}
        """The pointers that the task and those above it have stored; ANY where they differ."""
        self._clock = 0
        left: dict[Task, dict[Term, Term]] = {}
        for task in self.tasks:
            self._task, self._blocks_left = task, dict.fromkeys(Distance, Budget.BLOCKS.value)
            self._results: dict[object, tuple[Moment | None, Term]] = {}
            self._memory = dict(left[task.parent]) if task.parent else {}
            start = Moment(joined=task.moment.joined) if task.parent else Moment(held)
            self._enter(task.function, task.arguments, start, None, 0)
            left[task] = self._memory
            task.is_cut_short = min(self._blocks_left[Distance.FILE], self._blocks_left[Distance.FOLDER]) < 0

    def _distance(self, function: Function) -> Distance:
        return distance(function, self.tasks[0].function)

    def _is_spent(self, function: Function) -> bool:
        """What takes or releases a lock for its caller is always followed."""
        return self._blocks_left[self._distance(function)] < 0 and not function.summary.outcomes

    def _run_out(self, budget: Budget) -> None:
        self.program.cut_short_tasks.setdefault(self._task.function, set()).add(budget)

    def _started_at(self, where: Distance) -> list[Task]:
        return [task for task in self.tasks if task.start and self._distance(task.start.function) == where]

    def _enter(
        self, function: Function, arguments: tuple[Term, ...], moment: Moment, caller: _Frame | None, span: Span
    ) -> tuple[Moment | None, Term]:
        """The state at its end, which is None if it never returns, and its result."""
        calls = (*caller.calls, Place(caller.function, span)) if caller else ()
        if any(call.function is function for call in calls):
            return moment, ANY
        is_alone = not (self._task.parent or moment.started - moment.joined)
        if is_alone and function not in self._starters:
            self.called_alone.add(function)
        if is_alone and not (function in self._starters or function.summary.changes_callers or function.summary.fresh):
            return moment, ANY
        if len(calls) > Budget.DEPTH.value and not function.summary.outcomes:
            self._run_out(Budget.DEPTH)
            return moment, ANY
        known = tuple(a if self._may_be_shared(a) or a[0] in (CONST, FUNCTION) else ANY for a in arguments)
        is_fatal = caller is not None and (caller.is_dying or self._ends_the_process(function, caller))
        key = (function, known, moment[:3], is_fatal)
        if key in self._results:
            after, result = self._results[key]
            return after and after._replace(observed=after.observed | moment.observed), result
        if self._is_spent(function) or (graph := self.program.access_graph(function)) is None:
            return moment, ANY
        self._clock += 1
        tests, loop = (self._tests(caller), caller.loop) if caller else ((), 0)
        frame = _Frame(function, graph, arguments, calls, tests, loop, self._clock, is_fatal=is_fatal)
        self.followed.add(function)
        self._task.countdowns |= {self._value(frame, term): empty for term, (_, empty) in graph.countdowns.items()}
        frame.unready = self._set_up_by(frame)
        after, result = self._blocks(frame, moment)
        if after and not (function.unsettled or function.summary.outcomes):
            # The flow pass keeps paths apart, and has found that none of them keeps a lock.
            after = after._replace(held=after.held - {lock for lock in after.held - moment.held if self._is_seen(lock)})
        if not after or after.started == moment.started:
            is_kept = result[0] in (GLOBAL, FIELD, LOAD, CONST) or result[:2] in ((OP, "=="), (OP, "!="))
            self._results[key] = after, result if is_kept else ANY
        return after, result

    def _ends_the_process(self, function: Function, caller: _Frame) -> bool:
        """Whether it is a way out that a test has chosen, as a failed assertion's is."""
        return function.summary.never_returns and function not in self._starters and bool(self._tests(caller))

    def _is_seen(self, lock: Lock) -> bool:
        """Whether no callee may have taken it behind the flow pass's back."""
        return bool(lock.cls) and not self.program.contracts.uneven_in(lock.cls, True)

    def _set_up_by(self, frame: _Frame) -> frozenset[Term]:
        """The structs that it is given and whose lock it initialises. Nobody can be using them yet."""
        calls = self.program.knowledge.calls
        locks = (
            lock
            for block in frame.graph.blocks
            for call in block.code
            if isinstance(call, Call) and (primitive := calls.get(call.callee)) and primitive.initialises
            for lock in call.arguments[primitive.lock or 0 :][:1]
        )
        return frozenset(lock[1] for lock in locks if lock[0] == FIELD and lock[1][0] == PARAM)

    def _may_be_shared(self, address: Term) -> bool:
        """A task's own objects are, once it starts threads."""
        root, task = root_of(address), self._task
        is_own = root[0] == SHARED and root[3] == task.number and task.function not in self._starters
        return not is_own and is_fixed(address)

    def _blocks(self, frame: _Frame, moment: Moment) -> tuple[Moment | None, Term]:
        blocks, outer_loop = frame.graph.blocks, frame.loop
        latches = {s.index: b.index for b in blocks for s in b.successors if s.index <= b.index}
        arriving: dict[int, list[tuple[int, Moment]]] = {0: [(-1, moment)]}
        at_heads: dict[int, Moment] = {}
        ends: list[tuple[Moment, Term]] = []
        last_in_loop, where = -1, self._distance(frame.function)
        for block in blocks:
            if not (ways := arriving.pop(block.index, None)):
                continue
            self._blocks_left[where] -= 1
            if self._blocks_left[where] < 0:
                self._run_out(Budget.BLOCKS)
            if self._is_spent(frame.function):
                return None, ANY
            now: Moment | None = _merged([way for _, way in ways])
            if block.index > last_in_loop:
                frame.loop = outer_loop
            if now and block.index in latches:
                at_heads[block.index], frame.loop = now, frame.loop or self._clock
                last_in_loop = max(last_in_loop, latches[block.index])
            frame.block = block
            frame.is_serving = frame.function.summary.never_returns and block.index <= last_in_loop
            for instruction in block.code:
                now = now and self._step(frame, instruction, now)
            if now and block.result is not None:
                result = self._value(frame, block.result)
                told = copied(now, new, RESULT, result, self._tests(frame)) if (new := gained(now, moment)) else ()
                ends.append((now._replace(provisos=frozenset(told)), result))
            elif now and block.moves and block.successors[0].index not in latches:
                now = self._moved(frame, block, now, gained(now, moment))
            for successor, onward in self._exits(frame, block, now) if now else ():
                if successor.index > block.index:
                    arriving.setdefault(successor.index, []).append((block.index, onward))
                    continue
                for task in onward.started - onward.joined - at_heads.get(successor.index, onward).started:
                    task.is_repeated = True
                # The ways out of the loop may also be taken after this turn.
                for others in arriving.values():
                    others[:] = [(i, way.merged(onward) if i >= successor.index else way) for i, way in others]
        results = {result for _, result in ends}
        results = results if len(results) == 1 else {result for result in results if result[:2] != (CONST, 0)}
        if len(results) != 1 or (len(ends) > 1 and next(iter(results))[0] == CONST and ends[0][1] != ends[-1][1]):
            results = {ANY}
        return _merged([end for end, _ in ends]) if ends else None, results.pop()

    def _moved(self, frame: _Frame, block: Block, now: Moment, new: frozenset[Lock | Task]) -> Moment:
        for phi, value in block.moves if new else ():
            told = copied(now, new, self._value(frame, phi), self._value(frame, value), self._tests(frame))
            now = now._replace(provisos=now.provisos | told)
        return now

    def _exits(self, frame: _Frame, block: Block, now: Moment) -> list[tuple[Block, Moment]]:
        if block.test is None:
            return [(successor, now) for successor in block.successors]
        test = self._value(frame, block.test)
        tested = [part[1] for part in parts(test) if part[0] == LOAD]
        now = _observing(now, tested)
        arms = zip(block.successors, (True, False), strict=False)
        return [(arm, past_a_test(now, test, truth)) for arm, truth in arms if truth_of(test) != (not truth)]

    def _step(self, frame: _Frame, instruction: object, now: Moment) -> Moment | None:
        self._clock += 1
        match instruction:
            case Read(address, span, unordered, is_atomic):
                place = self._value(frame, address)
                if unordered:
                    self.atomics.update([signal_name(place)] * is_atomic)
                    return _observing(now, [place])
                self._touch(frame, address, place, None, span, now)
            case Write(address, stored, span, unordered) as write:
                place, value = self._value(frame, address), self._value(frame, stored)
                self._task.signals[signal_name(place)] = self._clock
                if stored in frame.graph.countdowns or value[:3] == (OP, "-", (LOAD, place)):
                    self._task.countdowns[LOAD, place] = 0
                # The tests on the way saw the old value.
                if not unordered:
                    self._touch(frame, address, place, value, span, now, _manner(write))
                if value[:2] != (CONST, 0) and (span or value[0] != VALUE) and not (unordered and value == ANY):
                    self._memory[place] = value if self._memory.get(place, value) == value else ANY
            case Snapshot(value, source):
                frame.values[value] = self._value(frame, source)
            case Call():
                return self._call(frame, instruction, now)
        return now

    def _touch(
        self,
        frame: _Frame,
        written: Term,
        place: Term,
        value: Term | None,
        span: Span,
        now: Moment,
        manner: Manner = Manner.READS,
    ) -> None:
        task = self._task
        if object_of(written) in frame.unready:
            return
        if (task.parent or now.started - now.joined) and self._may_be_shared(place):
            name = spell_place(place if place[0] == GLOBAL else written, frame.graph.names)
            at, since = Place(frame.function, span), frame.loop or self._clock
            tests = self._tests(frame)
            task.touches.append(
                Touch(
                    task, place, name, value, at, frame.calls, now, tests, since, manner, frame.loop > 0, frame.is_dying
                )
            )

    def _tests(self, frame: _Frame) -> Tests:
        tests = []
        for condition in frame.block.conditions() if frame.block else ():
            if condition not in frame.passed:
                frame.passed[condition] = self._value(frame, condition.test), condition.truth
            tests.append(frame.passed[condition])
        return (*frame.tests, *tests)

    def _value(self, frame: _Frame, term: Term) -> Term:
        """A function's term as all tasks see it."""
        tag = term[0]
        if tag in (CONST, GLOBAL, FUNCTION):
            return term
        if tag == FIELD:
            return member(self._value(frame, term[1]), term[2])
        if tag == OUTER:
            return outer(self._value(frame, term[1]), term[2])
        if tag == LOAD:
            address = self._value(frame, term[1])
            stored = self._memory.get(address, ANY)
            return stored if stored[0] in (GLOBAL, FIELD, SHARED, INDEX) else (LOAD, address)
        if tag == INDEX:
            return (INDEX, self._value(frame, term[1]), self._value(frame, term[2]))
        if tag == OP:
            value = binary(term[1], self._value(frame, term[2]), self._value(frame, term[3]))
            return value if size(value) <= _LARGEST_TERM else ANY
        if tag == APPLY and term[2:] and (primitive := self.program.knowledge.calls.get(term[1])) and primitive.reads:
            return (APPLY, term[1], (LOAD, self._value(frame, term[2])))
        if tag == PARAM:
            return frame.arguments[term[1]] if term[1] < len(frame.arguments) else (SHARED, frame.number, term[1], None)
        if tag == LOCAL:
            return (SHARED, frame.number, term[1], self._task.number)
        return frame.values.get(term) or (VALUE, frame.number, term if tag in (VALUE, PHI) else "")

    def _call(self, frame: _Frame, call: Call, now: Moment) -> Moment | None:
        arguments = tuple(v if size(v := self._value(frame, a)) <= _LARGEST_TERM else ANY for a in call.arguments)
        frame.values[call.result] = (VALUE, frame.number, call.number)
        if not call.indirect and (primitive := self.program.knowledge.calls.get(call.callee)):
            return self._primitive(frame, call, primitive, arguments, now)
        if targets := self._targets(frame, call, now):
            entry = now._replace(provisos=frozenset())
            ends = [self._enter(target, arguments, entry, frame, call.span) for target in targets]
            if not (spent := [target for target in targets if self._is_spent(target)]):
                if len(ends) == 1 and ends[0][1] != ANY:
                    frame.values[call.result] = ends[0][1]
                if not (returning := [end for end, _ in ends if end]):
                    return None
                after = _merged(returning)
                told = {each._replace(term=frame.values[call.result]) for each in after.provisos if call.used}
                return after._replace(provisos=now.provisos | told)
            if self._is_spent(frame.function):
                return None
            # The part that was not followed may join the threads that its own code started.
            theirs = (task for target in spent for task in self._started_at(self._distance(target)))
            now = now._replace(joined=now.joined | now.started.intersection(theirs))
        return self._unread_call(frame, call, arguments, now)

    def _unread_call(self, frame: _Frame, call: Call, arguments: tuple[Term, ...], now: Moment) -> Moment:
        if call.result[0] == APPLY and not arguments and not call.indirect and self._leads_to_a_member(frame, call):
            frame.values[call.result] = (SHARED, 0, call.callee, None)
        for argument in arguments:
            if argument[0] in (*ADDRESSES, SHARED):
                self._memory[argument] = ANY
            if argument[0] == FUNCTION and (handed := self.program.symbols.resolve(argument[1], frame.function)):
                self._hand_over(frame, call, handed, now)
        doubts = {lent(argument) for argument in arguments if argument[0] in (GLOBAL, FIELD)}
        if call.indirect and any(target.summary.outcomes for target in self.program.pointers.of(call.callee)):
            doubts.add(UNFOLLOWED)
        if not doubts <= now.observed:
            now = now._replace(observed=now.observed | doubts)
        if arguments or call.used:
            return self._synchronising(arguments, now)
        # It may take a lock that is hidden in unread code.
        self._task.signals[call.callee] = _ALWAYS
        return now._replace(observed=now.observed | {call.callee})

    def _leads_to_a_member(self, frame: _Frame, call: Call) -> bool:
        """Whether a result is used straight away to reach a member. Nobody would be left to free a new object."""
        accesses = (i for block in frame.graph.blocks for i in block.code if isinstance(i, Read | Write))
        return any(access.address[0] == FIELD and object_of(access.address) == call.result for access in accesses)

    def _hand_over(self, frame: _Frame, call: Call, handed: Function, now: Moment) -> None:
        """Unread code may call a function that it is given, and has no cause to hold a lock that it was not given."""
        if len(call.arguments) == 1 and handed not in self.program.handlers:
            entry = now._replace(observed=now.observed | {HANDED}, provisos=frozenset())
            self._enter(handed, (ANY,) * 8, entry, frame, call.span)

    def _targets(self, frame: _Frame, call: Call, now: Moment) -> list[Function]:
        """Which target a member has depends on its object, so it is followed only where there is no choice."""
        pointer = self._value(frame, call.pointer) if call.pointer else (FUNCTION, call.callee)
        if pointer[0] == FUNCTION:
            target = self.program.symbols.resolve(pointer[1], frame.function)
            return [target] if target else []
        targets = list(self.program.pointers.of(call.callee)) if "#" not in call.callee else []
        targets = [target for target in targets if not self.program.programs.are_apart(self.tasks[0].function, target)]
        if pointer[0] == LOAD and pointer[1][0] == GLOBAL and call.pointer and call.pointer[0] == LOAD:
            return targets
        return targets if len(targets) == 1 else []

    def _synchronising(self, arguments: tuple[Term, ...], now: Moment) -> Moment:
        """A call that is not understood may wait on what it is given, or signal it: a semaphore, a barrier, a pipe."""
        self._task.signals.update(dict.fromkeys(map(signal_name, arguments), self._clock))
        return _observing(now, list(arguments))

    def _primitive(
        self, frame: _Frame, call: Call, primitive: Primitive, arguments: tuple[Term, ...], now: Moment
    ) -> Moment | None:
        if primitive.returns in ("never", "exits"):
            return None
        if primitive.returns == "fresh":
            if not frame.loop:
                frame.values[call.result] = (SHARED, frame.number, call.number, self._task.number)
            return now
        if (at := primitive.frees) is not None and at < len(arguments):
            self._touch(frame, call.arguments[at], arguments[at], ANY, call.span, now, Manner.FREES)
            return now
        if primitive.waits_for == "thread":
            handle = (*arguments[primitive.object or 0 :], ANY)[0]
            if not primitive.acquire or any(task.handle == handle for task in self.tasks):
                return self._join(frame, handle, now)
            # The call waits for locks and events too. Only what is known to be made otherwise is no thread.
            if handle[0] != SHARED:
                now = now._replace(joined=now.joined | now.started)
        if any(handler.passes is not None for handler in primitive.registers):
            return self._start(frame, call, primitive, arguments, now)
        if primitive.reads and primitive.returns is None and arguments:
            frame.values[call.result] = (APPLY, call.callee, (LOAD, arguments[0]))
        kind = primitive.acquire or primitive.release
        if not kind:
            if primitive.drops:
                self._task.waits.update(signal_name(a) for at, a in enumerate(arguments) if at != primitive.lock)
            return now if primitive.reads or primitive.writes else self._synchronising(arguments, now)
        address = (GLOBAL, primitive.named) if primitive.named else (*arguments[primitive.lock or 0 :], ANY)[0]
        lock = Lock(address, lock_class(address, self.program.knowledge.names.containers), kind, primitive.shared)
        known = self.program.knowledge.kinds[kind]
        if known.counts and not self.program.kind(lock).owned:
            lock = lock._replace(loose=True)
            self._task.waits.update([signal_name(address)] * bool(primitive.acquire))
        if known.counts or not known.owned or any(lock in task.moment.held for task in (self._task, *now.started)):
            # What was done under a lock that is held across a start comes before the thread's first turn at it.
            now = self._synchronising((address,), now)
        if primitive.acquire:
            if lock not in now.held:
                now = now._replace(provisos=frozenset(each for each in now.provisos if each.subject != lock))
                if primitive.when and call.used:
                    now = provided(now, lock, frame.values[call.result], _SUCCESS[primitive.when])
            return now._replace(held=now.held | {lock})
        released = {held for held in now.held if held.address == address}
        return now._replace(held=now.held - (released or {held for held in now.held if may_be_one(held, lock)}))

    def _start(
        self, frame: _Frame, call: Call, primitive: Primitive, arguments: tuple[Term, ...], now: Moment
    ) -> Moment:
        handler = primitive.registers[0]
        assert isinstance(handler.function, int) and handler.passes is not None
        if max(handler.function, handler.passes) >= len(arguments):
            return now
        pointer, data = arguments[handler.function], arguments[handler.passes]
        function = self.program.symbols.resolve(pointer[1], frame.function) if pointer[0] == FUNCTION else None
        if function is None or any(task.function is function for task in self._task.lineage()):
            return now
        if len(self._started_at(self._distance(frame.function))) >= Budget.THREADS.value:
            self._run_out(Budget.THREADS)
            return now
        if handler.object is None:
            handle, when = (SHARED, frame.number, call.number, self._task.number), "nonzero"
            frame.values[call.result] = handle
        else:
            handle, when = (*arguments[handler.object :], ANY)[0], "zero"
        task = Task(function, (data,), self._task, Place(frame.function, call.span), handle, now, self._tests(frame))
        task.number = len(self.tasks)
        self.tasks.append(task)
        return provided(now._replace(started=now.started | {task}), task, frame.values[call.result], _SUCCESS[when])

    def _join(self, frame: _Frame, handle: Term, now: Moment) -> Moment:
        """A handle that matches none may be a copy of any; in a library, of any that a library started."""
        others = [task for task in self.tasks[1:] if task not in self._task.lineage()]
        joined = [task for task in others if task.handle == handle and VALUE not in tags_in(handle)]
        joined = joined or [task for task in others if signal_name(task.handle or ANY) == signal_name(handle)]
        if not joined and self._distance(frame.function) == Distance.LIBRARY:
            others = [task for task in self._started_at(Distance.LIBRARY) if task in others]
        return now._replace(joined=now.joined.union(joined or now.started.intersection(others) or others))


def _manner(write: Write) -> Manner:
    if not write.is_number:
        return Manner.REPLACES
    return Manner.COUNTS if write.updates else Manner.SETS


def _merged(moments: list[Moment]) -> Moment:
    merged = moments[0]
    for moment in moments[1:]:
        merged = merged.merged(moment)
    return merged


def _observing(now: Moment, addresses: list[Term]) -> Moment:
    names = set(map(signal_name, addresses)) - now.observed - {""}
    return now._replace(observed=now.observed | names) if names else now
