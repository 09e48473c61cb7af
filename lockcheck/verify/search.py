"""Searches all the paths along a route, depth first, across calls.

A loop runs once as it starts, and again with all that it may change forgotten, which stands for every later turn.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from functools import cache, partial

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Site
from lockcheck.ir.graph import Block, Call, Graph, Read, Snapshot, Write
from lockcheck.ir.ranges import IS_ZERO, NONZERO, constraint, contains, meet
from lockcheck.ir.results import WHEN_FALSE, WHEN_TRUE
from lockcheck.ir.terms import (
    ANY,
    APPLY,
    ASSIGNED,
    CONST,
    LOAD,
    LOCAL,
    OP,
    PARAM,
    PHI,
    THREAD_EXIT,
    VALUE,
    Term,
    object_of,
    parts,
    place_name,
)
from lockcheck.link.places import Place, Step
from lockcheck.link.program import Program
from lockcheck.verify.bindings import DeadEnds, Keys
from lockcheck.verify.calls import HELD, OWED, PASSED, Calls, Enter, Reached
from lockcheck.verify.routes import Graphs, NoPath, OutOfBudget, Path, Route, Test
from lockcheck.verify.values import TURNS, Frame, Values

MOST_STEPS = 20_000
_LONG_SEARCH = MOST_STEPS // 10
_MOST_TURNS = 6
_VIA = "via"


class _Blocked(Exception):
    """No path is possible, whatever comes before the route's second stop."""


def search(program: Program, graphs: Graphs, route: Route, volatile: bool) -> Path | NoPath:
    """Raises `OutOfBudget`."""
    walker = _Search(program, graphs, route, volatile, is_direct=False)
    try:
        return _searched(walker)
    except OutOfBudget:
        # What follows a stop in a long loop can use the budget up, though the first turn gets there.
        if walker.has_gone_round:
            walker = _Search(program, graphs, route, volatile, is_direct=True)
            if isinstance(found := _searched(walker), Path):
                return found
        raise


def _searched(walker: "_Search") -> Path | NoPath:
    try:
        walker.start()
    except Reached:
        facts, known = walker.values.facts(), walker.values.range_of
        found_set = frozenset(place_name(term[1]) for term in facts if term[0] == LOAD and not contains(known(term), 0))
        return Path(walker.branches(), walker.since, any(map(_is_of_parameters, facts)), walker.tests(), found_set)
    except _Blocked:
        pass
    except RecursionError:
        raise OutOfBudget("the path is too long to search") from None
    return NoPath(walker.clash[1])


def _is_of_parameters(term: Term) -> bool:
    tags = {part[0] for part in parts(term) if part[:2] != (APPLY, ASSIGNED)}
    return PARAM in tags and tags <= {PARAM, CONST, OP}


class _Search:
    """Each method raises `Reached` at the route's end, and otherwise the cause of its dead end, to do with at will."""

    def __init__(self, program: Program, graphs: Graphs, route: Route, volatile: bool, is_direct: bool) -> None:
        """A direct search leaves out the paths that pass a stop and come round to it again."""
        self.route, self.graphs, self.is_direct = route, graphs, is_direct
        self.values = Values(volatile, route.clear)
        self.calls = Calls(program, self.values, route)
        self._passed: list[tuple[Frame, Block, bool, Term]] = []
        """The tests on the route from which the path has learnt something, each with its answer and its value."""
        self.has_gone_round = False
        """Whether it has looked at a path that a direct search leaves out."""
        self.since = 0
        self.clash: tuple[tuple[int, int], Place | None] = ((-1, 0), None)
        self._steps, self._allowed = 0, _LONG_SEARCH
        self._frames: dict[Hashable, Frame] = {}
        self._goals: dict[Frame, list[Block]] = {}
        self._direct: dict[Frame, set[Block]] = {}
        self._useful: dict[Frame, set[Block]] = {}
        self._dead_ends: defaultdict[tuple[Frame, Block], DeadEnds] = defaultdict(DeadEnds)
        self._is_tested_again = cache(_is_tested_again)

    def start(self) -> None:
        frame = self._frame(None, Enter(self.route.stops[0].function, []), 0, None)
        if frame is not None:
            self.calls.enter(frame)
            self._arrive(frame, frame.graph.blocks[0])

    def branches(self) -> tuple[Step, ...]:
        return tuple(
            Step(Place(frame.function, block.span), WHEN_TRUE if truth else WHEN_FALSE)
            for frame, block, truth, _ in self._passed
        )

    def tests(self) -> tuple[Test, ...]:
        """Those that it must pass so. A true arm is tried only once the false one has led nowhere."""
        return tuple(
            Test(frame.stop, frame.graph, block, truth, value)
            for frame, block, truth, value in self._passed
            if truth or not self._leads_on(frame, block, block.successors[truth])
        )

    def _frame(self, caller: Frame | None, entry: Enter, stop: int, resumes: tuple[Block, int] | None) -> Frame | None:
        key = (caller and self.values.fresh(caller, self.values.place), entry.function, stop)
        if key not in self._frames:
            graph = self.graphs(entry.function)
            if graph is None and stop < 0:
                return None
            goals = [b for b in graph.blocks if self._holds_the_stop(b, stop)] if graph and stop >= 0 else []
            if graph is None or (stop >= 0 and not goals):
                raise OutOfBudget(f"the graph of `{entry.function.name}` could not be built again")
            heads = [block for block in graph.blocks if block.first_value]
            frame = self._frames[key] = Frame(
                entry.function, graph, stop, caller, resumes, heads, _flags(graph) if heads else set()
            )
            if stop >= 0:
                before, last = graph.predecessors, goals[-1].index
                direct = reachable(goals, lambda block: (b for b in before.get(block, ()) if b.index <= last))
                self._goals[frame], self._direct[frame] = goals, direct
                self._useful[frame] = (
                    direct if self.is_direct else reachable(goals, lambda block: before.get(block, ()))
                )
        return self._frames[key]

    def _is_on_the_way(self, frame: Frame, block: Block) -> bool:
        if frame.stop < 0 or block in self._direct[frame]:
            return True
        is_useful = block in self._useful[frame]
        self.has_gone_round |= is_useful
        return is_useful

    def _holds_the_stop(self, block: Block, stop: int) -> bool:
        span = self.route.stops[stop].span
        if span == self.route.stops[stop].function.span:
            return block.index == 0
        is_exit = block.result is not None and block.span == span
        return is_exit or span in [getattr(instruction, "span", 0) for instruction in block.code]

    def _arrive(self, frame: Frame, block: Block) -> Keys:
        if not self._is_on_the_way(frame, block):
            return set()
        self._steps += 1 + len(block.code)
        if self._steps > self._allowed:
            self._take_stock()
        if len(frame.graph.predecessors.get(block, ())) < 2:
            return self._run(frame, block, 0)
        known = self._dead_ends[frame, block]
        cause = known.cause_for(self.values.values)
        if cause is None:
            cause = self._run(frame, block, 0)
            known.add(cause, self.values.values)
        return cause

    def _take_stock(self) -> None:
        """Many paths may lead to a call that is a dead end for all. A search from the callee alone tells."""
        if self._steps > MOST_STEPS:
            raise OutOfBudget("there are too many paths to search")
        self._allowed = MOST_STEPS
        if self.route.stops[0].edge and not self.route.stray:
            with suppress(OutOfBudget):
                rest = _Search(self.calls.program, self.graphs, Route(self.route.stops[1:]), True, is_direct=False)
                if isinstance(_searched(rest), NoPath):
                    self.clash = rest.clash
                    raise _Blocked

    def _run(self, frame: Frame, block: Block, start: int) -> Keys:
        values = self.values
        mark = values.mark()
        cause: Keys = set()
        for at in range(start, len(block.code)):
            instruction = block.code[at]
            values.place = (block, at)
            read = values.begin()
            if self.route.after and frame.stop == self.route.home and isinstance(instruction, Call | Write):
                if instruction.span == self.route.after or instruction.span in self.route.without:
                    values.put(_VIA, instruction.span == self.route.after)
            if type(instruction) is Call:
                return values.undo(mark, _joined(self._call(frame, block, at, instruction), cause))
            if frame.stop == len(self.route.stops) - 1 and isinstance(instruction, Read | Write):
                if instruction.span == self.route.stops[-1].span:
                    cause |= self._finish()
            if type(instruction) is Snapshot:
                values.bind(frame, instruction.value, values.of(frame, instruction.source))
            elif type(instruction) is Write and instruction.address == ANY:
                values.let_time_pass(frame)
            elif type(instruction) is Write:
                value = ANY if instruction.value == ANY else values.of(frame, instruction.value)
                address = values.of(frame, instruction.address)
                if instruction.address[0] != address[0] or object_of(address)[0] == LOCAL:
                    # On another path, this store may go to other memory.
                    cause |= read
                values.store(frame, address, value)
            elif type(instruction) is Read and instruction.unordered:
                values.let_time_pass(frame)
        values.place = block
        return values.undo(mark, _joined(self._leave(frame, block), cause))

    def _each(self, ways: Iterable[Callable[[], Keys]]) -> Keys:
        cause: Keys = set()
        for way in ways:
            mark = self.values.mark()
            cause = _joined(self.values.undo(mark, way()), cause)
        return cause

    def _call(self, frame: Frame, block: Block, at: int, call: Call) -> Keys:
        cause: Keys = set()
        if frame.stop >= 0 and call.span == (stop := self.route.stops[frame.stop]).span:
            if stop.edge is None and not self.route.stray:
                cause = self._finish()
            elif stop.edge is not None and _is_the_call(call, stop.edge.site):
                cause = self._each([partial(self._descend, frame, call)])

        def go_on(effect: Callable[[], Enter | bool]) -> Keys:
            self.values.place = (block, at)
            read, was_passed = self.values.begin(), self.values.values.get(PASSED)
            entry = effect()
            if not was_passed:
                self.since = len(self._passed)
            if isinstance(entry, Enter):
                if callee := self._frame(frame, entry, -1, (block, at)):
                    self.calls.pass_arguments(frame, call, callee, entry.arguments)
                    return _joined(self._arrive(callee, callee.graph.blocks[0]), read)
                self.calls.pass_over(frame, call)
            elif not entry:
                self._note_clash(frame, call.span)
                return set(read)
            deciding = read if self.calls.may_decide(frame, call) else ()
            return _joined(self._run(frame, block, at + 1), deciding)

        return _joined(self._each(partial(go_on, effect) for effect in self.calls.effects(frame, call)), cause)

    def _descend(self, frame: Frame, call: Call) -> Keys:
        edge = self.route.stops[frame.stop].edge
        assert edge is not None
        self.values.begin()
        entry = Enter(edge.callee, self.calls.arguments_along(frame, call, edge))
        callee = self._frame(frame, entry, frame.stop + 1, None)
        assert callee is not None
        self.calls.pass_arguments(frame, call, callee, entry.arguments)
        self.calls.enter(callee)
        if self.route.stops[callee.stop].span == callee.function.span:
            # An annotation demands the lock as the function starts.
            return self._finish()
        return self._arrive(callee, callee.graph.blocks[0])

    def _finish(self) -> Keys:
        read = self.values.begin()
        if self.calls.still_holds() and (not (self.route.via or self.route.after) or self.values.get(_VIA)):
            raise Reached
        return read

    def _leave(self, frame: Frame, block: Block) -> Keys:
        values = self.values
        if block.test is not None:
            return self._branch(frame, block, block.test)
        if block.span and block.span == self.route.via and frame.stop == self.route.home:
            values.begin()
            values.put(_VIA, True)
        if block.successors:
            return self._move(frame, block, block.successors[0])
        if block.result is None:
            return set()
        if frame.stop >= 0:
            is_the_end = frame.stop == len(self.route.stops) - 1 and block.span == self.route.stops[-1].span
            return self._finish() if is_the_end and not self.route.stray else set()
        if block.result == THREAD_EXIT:
            return set()
        assert frame.caller is not None and frame.resumes is not None
        resumed, at = frame.resumes
        values.begin()
        self.calls.returned(frame.caller, resumed.code[at], frame, values.of(frame, block.result))
        return self._run(frame.caller, resumed, at + 1)

    def _branch(self, frame: Frame, block: Block, test: Term) -> Keys:
        values = self.values
        if not values.volatile and self._is_tested_again(block, test):
            # The code itself expects another answer this time.
            values.begin()
            for load in (part for part in parts(test) if part[0] == LOAD):
                values.forget(frame, values.of(frame, load[1]))
        values.place = block
        tested, mark, passed = values.begin(), values.mark(), len(self._passed)
        value = values.of(frame, test)
        cause: Keys = set()
        # The way round a piece of code is mostly the shorter argument.
        for truth in (False, True):
            if not self._is_on_the_way(frame, arm := block.successors[not truth]):
                continue
            values.read = tested.copy()
            if not values.assume(value, NONZERO if truth else IS_ZERO):
                self._note_clash(frame, block.span)
                cause |= values.read
                continue
            if frame.stop >= 0 and block.span != 0 and values.mark() > mark:
                self._passed.append((frame, block, truth, value))
            cause = _joined(values.undo(mark, self._arrive(frame, arm)), cause)
            del self._passed[passed:]
        return cause

    def _leads_on(self, frame: Frame, test: Block, arm: Block) -> bool:
        """Whether an arm gets to the stop without coming back to its test."""
        useful = self._useful[frame]
        later = reachable([arm], lambda block: (b for b in block.successors if b in useful and b.index > test.index))
        return arm in useful and not later.isdisjoint(self._goals[frame])

    def _note_clash(self, frame: Frame, span: int) -> None:
        progress = (bool(self.values.values.get(PASSED)) + max(frame.stop, 0), len(self._passed))
        if span and progress >= self.clash[0]:
            self.clash = progress, Place(frame.function, span)

    def _move(self, frame: Frame, block: Block, target: Block) -> Keys:
        values = self.values
        moved = []
        for phi, value in block.moves:
            moved.append((values.begin(), phi, values.of(frame, value)))
        cause: Keys = set()
        if target.index <= block.index:
            # Flags that are only ever given constants keep their values, so that they still go with the locks.
            flags = [(read, phi, value) for read, phi, value in moved if value[0] == CONST and phi in frame.flags]
            cause = values.begin()
            cause.update(*(read for read, phi, _ in moved if phi in frame.flags))
            turns = values.get((TURNS, frame, target), ())
            held = tuple((hold.lock.family, hold.span) for key in (HELD, OWED) for hold in values.get(key, ()))
            turn = (held, values.get(PASSED), values.get(_VIA), *((phi, value) for _, phi, value in flags))
            if turn in turns:
                return cause
            if len(turns) >= _MOST_TURNS:
                raise OutOfBudget("a loop changes its locks with every turn")
            values.put((TURNS, frame, target), (*turns, turn))
            for values.read, _, value in moved:
                values.expose(value)
            self._forget_the_loop(frame, block, target)
            moved = flags + [
                (values.begin(), phi, values.fresh(frame, phi[1], phi[1]))
                for _, phi, _ in moved
                if all(phi != flag[1] for flag in flags)
            ]
        elif target.first_value:
            values.begin()
            values.put((TURNS, frame, target), ())
        for values.read, phi, value in moved:
            values.bind(frame, phi, value)
        return _joined(self._arrive(frame, target), cause)

    def _forget_the_loop(self, frame: Frame, end: Block, head: Block) -> None:
        values = self.values
        values.let_time_pass(frame, locals_too=True)
        for block in frame.graph.blocks[head.index : end.index + 1] if not values.volatile else ():
            for write in block.code:
                if type(write) is Write and write.address != ANY:
                    values.begin()
                    values.forget(frame, values.of(frame, write.address))
        for test in _polled(frame.graph, end, head) if not values.volatile else ():
            values.begin()
            values.ask_again(values.of(frame, test))
        values.begin()
        if self.route.after and frame.stop == self.route.home:
            body = frame.graph.blocks[head.index : end.index + 1]
            if any(type(call) is Call and call.span == self.route.after for block in body for call in block.code):
                values.put(_VIA, False)
        self.calls.age_locks()


def _joined(cause: Keys, more: Iterable[Hashable]) -> Keys:
    """A cause grows on its way back, so it is not copied."""
    cause.update(more)
    return cause


def _polled(graph: Graph, end: Block, head: Block) -> list[Term]:
    """The tests that end a loop, if none has a value that changes with each turn. It waits for another answer then."""
    body = reachable([end], lambda block: graph.predecessors.get(block, ()) if block is not head else ())
    exits = ((b.test, arm) for b in graph.blocks[head.index : end.index] if b in body for arm in b.successors)
    tests = [test for test, arm in exits if test and arm not in body and (arm.successors or arm.result)]
    leaves = (part for test in tests for part in parts(test) if part[0] in (PHI, VALUE))
    return [] if any(leaf[1] >= head.first_value for leaf in leaves) else tests


def _is_the_call(call: Call, site: Site) -> bool:
    """Of those at its place. A pointer that was copied into a variable has no slot in an exact graph."""
    return call.callee == site.callee or (call.indirect and site.indirect and call.callee[0] == "?")


def _flags(graph: Graph) -> set[Term]:
    """The variables that are only ever given constants."""
    users: dict[Term, list[Term]] = {}
    for phi, value in (move for block in graph.blocks for move in block.moves):
        users.setdefault(value, []).append(phi)
    phis = {phi for group in users.values() for phi in group}
    varying = (value for value in users if value[0] != CONST and value not in phis)
    return phis - reachable(varying, lambda value: users.get(value, ()))


def _is_tested_again(block: Block, test: Term) -> bool:
    """Whether an earlier test of the same memory would leave one of its arms dead."""
    atom, if_true = constraint(test, True)
    for condition in block.conditions():
        earlier, known = constraint(condition.test, condition.truth)
        if earlier == atom and meet(known, if_true) in (None, known):
            return True
    return False
