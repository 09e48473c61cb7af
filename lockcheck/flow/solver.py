"""Follows the paths of a graph, merging those that agree on their property."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from lockcheck.flow.relevance import Relevance
from lockcheck.flow.state import FALSE, LOCKING, TRUE, Attempt, Mark, Property, State, merged
from lockcheck.ir.facts import Hold
from lockcheck.ir.graph import Block, Graph, Instruction, Unreadable
from lockcheck.ir.ranges import EVERYTHING, NONNEGATIVE, POSITIVE, constraint, meet, sides
from lockcheck.ir.terms import APPLY, CONST, LOAD, OP, PHI, VALUE, Term, is_exportable, parts, replace, size

BASE_STEPS = 30_000
STEPS_PER_BLOCK = 60
MOST_STEPS = 400_000
MOST_HELD = 96
"""Twice what lockdep follows, since disabled interrupts count as a lock here."""
_MOST_APART = 32
# A state that grew with every test would make a function's cost quadratic. To forget a fact only admits more paths.
_MOST_CONDITIONS = 64
_MOST_EXCLUDED = 128
_FEW_FACTS = 8
_ARITHMETIC = ("+", "-", "*", "<<", ">>")


class Ending(NamedTuple):
    state: State
    block: Block
    result: Term


class Solver:
    """With `precise`, paths that differ in a fact that still matters stay apart as well, up to a limit."""

    # Attributes are slow to reach once an object's dictionary holds 30.
    __slots__ = (
        "_apart",
        "_arrived",
        "_budget",
        "_conditions",
        "_doubted",
        "_heap",
        "_newest",
        "_pending",
        "_properties",
        "endings",
        "first",
        "graph",
        "last",
        "precise",
        "seen",
        "steps",
        "undecided",
    )

    def __init__(
        self, graph: Graph, steps: Mapping[int, Sequence[Instruction]], relevance: Relevance, precise: bool
    ) -> None:
        self.graph = graph
        self.steps = steps
        self.last = relevance.last
        self.first = relevance.first
        self.precise = precise
        self.endings: list[Ending] = []
        self.seen: dict[Block | Instruction, dict[Property, None]] = {}
        """The properties at the start of each block, and after each step."""
        self.undecided: set[Block] = set()
        """The tests that some path could pass either way."""
        self._properties: dict[Hashable, Property] = {}
        self._pending: dict[int, dict[Hashable, State]] = {}
        self._heap: list[int] = []
        self._arrived: dict[int, dict[Hashable, State]] = {}
        self._apart: dict[tuple[int, Property], int] = {}
        self._doubted: dict[Block, State] = {}
        self._newest: dict[Term, int] = {}
        self._conditions: dict[Term, bool] = {}
        self._budget = min(BASE_STEPS + STEPS_PER_BLOCK * len(graph.blocks), MOST_STEPS) // (3 if precise else 1)

    def step(self, state: State, instruction: Instruction) -> Iterable[State]:
        raise NotImplementedError

    def next_turn(self, state: State, head: Block) -> Property:
        """The property as a loop starts over, when the values that it made are no longer the current ones."""
        raise NotImplementedError

    def property(
        self, held: tuple[Hold, ...], owed: tuple[Hold, ...], attempts: tuple[Attempt, ...], marks: tuple[Mark, ...]
    ) -> Property:
        key = (held, owed, attempts, marks)
        found = self._properties.get(key)
        if found is None:
            if len(held) + len(owed) > MOST_HELD:
                raise Unreadable(f"it holds more than {MOST_HELD} locks at once")
            found = self._properties[key] = Property(*key)
        return found

    def newest(self, term: Term) -> int:
        """The highest value number in a term."""
        number = self._newest.get(term)
        if number is None:
            number = self._newest[term] = max((p[1] for p in parts(term) if p[0] in (VALUE, PHI)), default=0)
        return number

    def is_condition(self, term: Term) -> bool:
        """Whether a caller could tell what `term` is."""
        answer = self._conditions.get(term)
        if answer is None:
            answer = self._conditions[term] = is_exportable(term)
        return answer

    def solve(self, start: State) -> None:
        self._send(0, start, start)
        blocks, heap = self.graph.blocks, self._heap
        while heap:
            index = heappop(heap)
            self._visit(blocks[index], list(self._pending.pop(index).values()))
            while not heap and self._doubted:
                # Memory may have changed since it was tested. Code that would else be dead says that it did.
                block = next(iter(self._doubted))
                state = self._doubted.pop(block)
                if block not in self.seen:
                    self._send(block.index, state, state)

    def _send(self, index: int, key: Hashable, state: State) -> None:
        pending = self._pending.get(index)
        if pending is None:
            self._pending[index] = {key: state}
            heappush(self._heap, index)
        else:
            pending[key] = state

    def _note(self, point: Block | Instruction, states: list[State]) -> None:
        self._budget -= len(states)
        if self._budget < 0:
            raise Unreadable("it has too many paths that differ in their locks")
        seen = self.seen.setdefault(point, {})
        for state in states:
            seen[state.locks] = None

    def _visit(self, block: Block, states: list[State]) -> None:
        self._note(block, states)
        for instruction in self.steps.get(block.index, ()):
            before = len(states)
            states = [after for state in states for after in self.step(state, instruction)]
            if len(states) > max(before, _MOST_APART):
                states = _by_property(states)
            self._note(instruction, states)
        if block.test is not None:
            for state in states:
                self._branch(block, block.test, state)
        elif block.successors:
            target = block.successors[0]
            changes = block.moves or target.index <= block.index
            for state in states:
                self._arrive(target, self._moved(block, target, state) if changes else state)
        elif block.result is not None:
            self.endings += [Ending(state, block, state.resolve(block.result)) for state in states]

    def _branch(self, block: Block, test: Term, state: State) -> None:
        resolved = replace(test, state.binds) if state.binds else test
        lasts = self.last.get(constraint(test, True)[0], -1) if resolved is not test else -1
        atom, if_true, if_false = sides(resolved)
        known = state.range_of(atom)
        true, false = block.successors
        possible = 0
        for target, wanted, how in ((true, if_true, TRUE), (false, if_false, FALSE)):
            values = wanted if known is EVERYTHING else meet(known, wanted)
            trail = (state.trail, block.span, how, atom)
            if values is None:
                if target not in self.seen and target not in self._doubted and _may_be_stale(atom, state):
                    self._doubted[target] = State(
                        state.locks, {**state.facts, atom: wanted}, state.binds, trail, state.undone
                    )
                continue
            possible += 1
            facts = state.facts
            if atom[0] != CONST and len(values[2]) <= _MOST_EXCLUDED:
                if lasts > self.last.get(atom, -1):
                    self.last[atom] = lasts
                if self.last.get(atom, -1) > block.index or (
                    self.precise and (len(facts) < _MOST_CONDITIONS or atom in facts) and self.is_condition(atom)
                ):
                    facts = {**facts, atom: values}
            after = State(state.locks, facts, state.binds, trail, state.undone)
            self._send(target.index, after, after)
        if possible == 2:
            self.undecided.add(block)

    def _moved(self, block: Block, target: Block, state: State) -> State:
        """The state after the edge's PHI terms are set."""
        backward = target.index <= block.index
        moves = [(phi, value) for phi, value in block.moves if phi in self.last] if block.moves else ()
        if not moves and not backward:
            return state
        locks, facts, binds = state.locks, state.facts, state.binds
        if backward:
            fresh, first = target.first_value, self.first
            locks = self.next_turn(state, target)
            facts = {t: v for t, v in facts.items() if self.newest(t) < fresh and first.get(t, 0) < target.index}
            binds = {t: v for t, v in binds.items() if self.newest(t) < fresh and self.newest(v) < fresh}
        else:
            facts, binds = dict(facts), dict(binds)
        for phi, raw in moves:
            value = state.resolve(raw)
            facts.pop(phi, None)
            binds.pop(phi, None)
            if raw[0] == OP and raw[1] in _ARITHMETIC and raw[2][0] == PHI:
                # A counter: to follow its values would unroll the loop.
                counts_up = raw[1] == "+" and raw[3][0] == CONST and (raw[3][1] or 0) > 0
                if counts_up and state.range_of(state.resolve(raw[2]))[0] >= NONNEGATIVE[0]:
                    facts[phi] = POSITIVE
            elif not backward or self.newest(value) < target.first_value:
                if size(value) < 60:
                    binds[phi] = value
            elif (values := state.range_of(value)) is not EVERYTHING:
                facts[phi] = values
        return State(locks, facts, binds, state.trail, state.undone)

    def _arrive(self, block: Block, state: State) -> None:
        index, last = block.index, self.last
        key: Hashable = state.locks
        if self.precise or len(state.facts) + len(state.binds) > _FEW_FACTS:
            facts, binds, live = state.facts, state.binds, []
            for fact in state.facts.items():
                term = fact[0]
                if last.get(term, -1) >= index:
                    live.append(fact)
                elif not (self.precise and (self._conditions.get(term) or self.is_condition(term))):
                    facts = facts.copy() if facts is state.facts else facts
                    del facts[term]
            if binds:
                binds = {t: v for t, v in binds.items() if last.get(t, index) >= index}
            if self.precise:
                key = self._key(index, state.locks, frozenset((*live, *binds.items())))
            state = State(state.locks, facts, binds, state.trail, state.undone)
        arrived = self._arrived.setdefault(index, {})
        old = arrived.get(key)
        if old is not None:
            state = merged(old, state)
            if state is old:
                return
        arrived[key] = state
        self._send(index, key, state)

    def _key(self, index: int, locks: Property, signature: Hashable) -> Hashable:
        if (locks, signature) not in self._arrived.get(index, ()):
            apart = self._apart[index, locks] = self._apart.get((index, locks), 0) + 1
            if apart > _MOST_APART:
                return locks
        return locks, signature


def _by_property(states: list[State]) -> list[State]:
    kept: dict[Property, State] = {}
    for state in states:
        kept[state.locks] = merged(kept[state.locks], state) if state.locks in kept else state
    return list(kept.values())


def _may_be_stale(atom: Term, state: State) -> bool:
    """Whether a fact is about memory, and was not just tested with no locking in between."""
    if not any(part[0] in (LOAD, APPLY) for part in parts(atom)) or (atom[0] == OP and atom[2] == atom[3]):
        return False
    crumb = state.trail
    for _ in range(100):
        if crumb is None or crumb[2] == LOCKING:
            break
        if crumb[3] == atom:
            return False
        crumb = crumb[0]
    return True
