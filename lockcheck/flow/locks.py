"""What taking, releasing and asserting a lock does to a state."""

from collections.abc import Mapping, Sequence
from itertools import permutations

from lockcheck.flow.matching import find, same_instance
from lockcheck.flow.relevance import Relevance
from lockcheck.flow.solver import Solver
from lockcheck.flow.state import LOCKING, Property, State, branches
from lockcheck.ir.facts import Fault, Hold, Section, Undoing
from lockcheck.ir.graph import Block, Graph, Instruction, Span
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import ANY, GLOBAL, LOCAL, OP, PHI, VALUE, Term, mentions, replace, rewrite, surely_distinct
from lockcheck.packs.schema import Kind, Knowledge

MASK_KINDS = {"irq": "irq", "irqsave": "irq", "bh": "bh"}
UNKNOWN_KIND = Kind()
_MOST_NESTED = 3


def _without(holds: tuple[Hold, ...], index: int) -> tuple[Hold, ...]:
    return holds[:index] + holds[index + 1 :]


def loosened(hold: Hold) -> Hold:
    return hold._replace(lock=hold.lock._replace(loose=True))


def mask_of(hold: Hold) -> Hold:
    """Interrupts or bottom halves that are disabled along with a lock count as a lock of their own."""
    kind = MASK_KINDS[hold.lock.masks]
    lock = Lock((GLOBAL, kind), kind, kind, loose=hold.lock.loose, masks=hold.lock.masks)
    return Hold(lock, hold.span, hold.name, flags=hold.flags)


def _is_repeat(first: Hold, second: Hold) -> bool:
    if first.lock.family != second.lock.family or first.borrowed != second.borrowed:
        return False
    if first.span == second.span and first.lock.address == second.lock.address:
        return True
    return mentions(first.lock.address, ANY) and mentions(second.lock.address, ANY)


def _is_own(hold: Hold, lock: Lock) -> bool:
    return not hold.through and hold.lock.family == lock.family and not surely_distinct(hold.lock.address, lock.address)


def _find_by_equality(state: State, lock: Lock) -> int:
    """The hold that is `lock`, given the pointers that this path has found to be equal."""
    for term, values in state.facts.items():
        if term[0] == OP and term[1] == "==" and values[0] > 0:
            for one, other in (term[2:], term[:1:-1]):
                address = replace(lock.address, {one: other})
                if address != lock.address and (at := find(state.locks.held, lock._replace(address=address))) >= 0:
                    return at
    return -1


class LockSolver(Solver):
    def __init__(
        self,
        graph: Graph,
        steps: Mapping[int, Sequence[Instruction]],
        relevance: Relevance,
        precise: bool,
        knowledge: Knowledge,
    ) -> None:
        super().__init__(graph, steps, relevance, precise)
        self.knowledge = knowledge
        self.faults: dict[tuple[str, Span, str], Fault] = {}
        self.sections: dict[tuple[Span, Span, str], Section] = {}
        self.operations: dict[tuple[str, bool], Span] = {}
        """For each lock family, the last place that acquires it and the last that releases it."""
        self.takings: set[tuple[Span, str]] = set()
        self.releases: set[tuple[Span, str]] = set()
        self.balanced: set[Span] = set()
        """The operations that met their counterpart on some path."""
        self.plain_wrappers: set[str] = set()
        """The callees that lock by themselves, as their arguments alone decide."""
        self._turns: dict[tuple[Property, int], Property] = {}
        self.retaken: dict[Span, Hold] = {}
        self._regains: set[Span] = set()
        """The operations that take back a lock of the caller's, which the function has surely given up."""

    def kind(self, lock: Lock) -> Kind:
        return self.knowledge.kinds.get(lock.kind, UNKNOWN_KIND)

    def holding(self, state: State, held: tuple[Hold, ...], owed: tuple[Hold, ...], span: Span) -> State:
        locks = self.property(held, owed, state.locks.attempts, state.locks.marks)
        return State(locks, state.facts, state.binds, (state.trail, span, LOCKING, None), state.undone)

    def fault(self, kind: str, hold: Hold, span: Span, state: State, detail: str = "") -> None:
        key = (kind, span, hold.lock.family)
        if key not in self.faults:
            self.faults[key] = Fault(kind, hold, span, branches(state.trail, since=hold.span), detail)

    def _evened(self, state: State, earlier: Hold, later: Hold, earlier_acquires: bool) -> State:
        self.balanced.update((earlier.span, later.span))
        if not earlier.through and not later.through:
            return state
        evidence = {
            Undoing(hold.through, hold.lock.family, acquires, other.through)
            for hold, other, acquires in ((earlier, later, earlier_acquires), (later, earlier, not earlier_acquires))
            if hold.through
        }
        return State(state.locks, state.facts, state.binds, state.trail, state.undone | evidence)

    def acquire(self, state: State, hold: Hold) -> State:
        lock, held, owed = hold.lock, state.locks.held, state.locks.owed
        self.operations[lock.family, True] = hold.span
        self.takings.add((hold.span, lock.family))
        at = find(owed, lock, bool(hold.through)) if owed else -1
        if at >= 0 and (owed[at].lock.cls == lock.cls or not owed[at].plural):
            given = owed[at]
            if not given.lock.loose and given.lock.cls == lock.cls:
                self._regains.add(hold.span)
            if not (given.lock.loose and given.through):
                state = self._evened(state, given, hold, earlier_acquires=False)
            if given.plural and not lock.loose:
                return self.holding(state, held, (*_without(owed, at), loosened(given)), hold.span)
            if not given.lock.loose and not lock.loose and not given.through:
                self.retaken.setdefault(given.span, given)
            if (given.lock.loose and given.through) or given.lock.cls != lock.cls:
                hold = loosened(hold)
            return self.holding(state, (*held, hold._replace(borrowed=True)), _without(owed, at), hold.span)
        if lock.loose and hold.through:
            for at, other in enumerate(held):
                if other.lock.loose and other.lock.family == lock.family:
                    if other.plural or other.lock.address == lock.address:
                        return state
                    return self.holding(state, (*held[:at], other._replace(plural=True), *held[at + 1 :]), owed, 0)
        twins = [other for other in held if other.lock.address == lock.address and other.lock.cls == lock.cls]
        if twins:
            hold = self._again(state, hold, twins)
            if len(twins) >= _MOST_NESTED + 2 * (lock.kind == "bh") or (hold.lock.loose and hold in twins):
                return state
        return self.holding(state, (*held, hold), owed, hold.span)

    def _again(self, state: State, hold: Hold, twins: list[Hold]) -> Hold:
        """A lock that is held already. Whatever is reported here, nothing more is concluded from the second hold."""
        lock, kind = hold.lock, self.kind(hold.lock)
        first = next((twin for twin in twins if not twin.lock.loose), None)
        if first is None or lock.loose or not same_instance(first.lock, lock):
            return hold
        if kind.nests or (lock.shared and first.lock.shared and kind.readers_nest):
            if kind.readers_queue and not hold.through and not any(h.lock.kind in MASK_KINDS for h in state.locks.held):
                self.fault("relock-shared", first, hold.span, state)
            overwritten = next((twin for twin in twins if twin.flags == hold.flags and not twin.lock.loose), None)
            if hold.flags is not None and overwritten is not None:
                self.fault("flags-overwritten", overwritten, hold.span, state, hold.name)
                return loosened(hold)
            # To disable interrupts twice needs only one enabling.
            return loosened(hold) if lock.kind == "irq" and lock.masks != "irqsave" and not hold.flags else hold
        if kind.owned and not (first.borrowed and not first.lock.kind and lock.subclass):
            if not hold.through or hold.through in self.plain_wrappers:
                fault = "relock-shared" if lock.shared and first.lock.shared else "relock"
                self.fault(fault, first, hold.span, state, hold.through)
        return loosened(hold)

    def release(self, state: State, hold: Hold, prefer: Span = 0) -> State:
        lock, held, owed = hold.lock, state.locks.held, state.locks.owed
        self.operations[lock.family, False] = hold.span
        self.releases.add((hold.span, lock.family))
        at = find(held, lock, bool(hold.through))
        if at < 0 and held:
            at = _find_by_equality(state, lock)
        if at < 0:
            return self._release_unheld(state, hold)
        if prefer:
            at = next((i for i, h in enumerate(held) if h.span == prefer and h.lock.kind == lock.kind), at)
        if held[at].through and not hold.through:
            # A function that locks and unlocks by itself undoes nothing that a callee did before.
            at = next((i for i in range(len(held) - 1, at, -1) if _is_own(held[i], lock)), at)
        taken = held[at]
        if taken.lock.loose and not taken.through and not lock.loose and state.undone:
            # It was still held after all, so no callee has been shown to release it.
            undone = frozenset(u for u in state.undone if u.acquires or u.family != lock.family)
            state = State(state.locks, state.facts, state.binds, state.trail, undone)
        if taken.borrowed and (not taken.lock.loose or taken.span in self._regains):
            return self.holding(state, _without(held, at), (*owed, hold), hold.span)
        if taken.borrowed and not taken.lock.kind:
            # It only asked whether the lock is held.
            return self.holding(state, _without(held, at), (*owed, loosened(hold)), hold.span)
        state = self._evened(state, taken, hold, earlier_acquires=True)
        if lock.loose or taken.plural:
            # There is no telling whether that was the last of them.
            return self.holding(state, (*_without(held, at), loosened(taken)), owed, hold.span)
        # A lock that is held in both modes has been reported, and either unlock may come first.
        both_modes = any(h.lock.shared != taken.lock.shared and same_instance(h.lock, taken.lock) for h in held)
        if not taken.lock.loose and not both_modes:
            self._compare(state, taken, hold)
        return self.holding(state, _without(held, at), owed, hold.span)

    def _release_unheld(self, state: State, hold: Hold) -> State:
        lock, owed = hold.lock, state.locks.owed
        if lock.loose and any(given.lock.loose and given.lock.family == lock.family for given in owed):
            return state
        if sum(given.lock.family == lock.family for given in owed) >= _MOST_NESTED - 1 and not self.precise:
            return state
        twins = [given for given in owed if given.lock.address == lock.address and given.lock.cls == lock.cls]
        if twins:
            kind, first = self.kind(lock), twins[0]
            if same_instance(first.lock, lock) and kind.owned and not kind.nests:
                if not (first.lock.loose or lock.loose or first.through or hold.through):
                    self.fault("unlock-again", first, hold.span, state)
                return state
            if len(twins) >= _MOST_NESTED or (lock.kind == "irq" and lock.masks != "irqsave"):
                return state
        return self.holding(state, state.locks.held, (*owed, hold), hold.span)

    def _is_a_namesake(self, *names: str) -> bool:
        """Where a program's own kind of lock meets a kernel's, the kernel's name is that of a wrapper of its own."""
        return any(other in self.knowledge.kinds[name].imitates for name, other in permutations(names))

    def _compare(self, state: State, taken: Hold, given: Hold) -> None:
        """Checks a release against the acquisition that it undoes."""
        first, second = taken.lock, given.lock
        if same_instance(first, second) and first.kind and second.kind:
            if first.kind != second.kind and self._is_a_namesake(first.kind, second.kind):
                return
            if first.kind != second.kind and first.cls not in self.knowledge.names.statics:
                self.fault("kind", taken, given.span, state, second.kind)
            elif first.shared != second.shared and self._has_modes(first.kind):
                self.fault("mode", taken, given.span, state, given.through)
            elif {first.masks, second.masks} == {"irq", "irqsave"} and first.cls != first.kind:
                self.fault("masks", taken, given.span, state, second.masks)
            elif (
                taken.flags and given.flags and taken.flags != given.flags and taken.flags[0] == given.flags[0] == LOCAL
            ):
                if all(other.flags != given.flags for other in state.locks.held):
                    self.fault("flags-differ", taken, given.span, state, given.flags[1])
        for field in given.reloads:
            if field in taken.reloads:
                earlier = state.locks.held[: state.locks.held.index(taken)]
                others = frozenset(h.lock.cls for h in earlier if not h.lock.loose)
                known = self.sections.get((taken.span, given.span, field))
                others = others & known.others if known else others
                self.sections[taken.span, given.span, field] = Section(taken, given.span, field, others)

    def _has_modes(self, kind: str) -> bool:
        return any(call.release == kind and call.shared for call in self.knowledge.calls.values())

    def next_turn(self, state: State, head: Block) -> Property:
        locks = state.locks
        fresh = head.first_value
        if (locks, fresh) not in self._turns:
            self._turns[locks, fresh] = self.property(
                self._aged(locks.held, fresh),
                self._aged(locks.owed, fresh),
                tuple(a for a in locks.attempts if a.exchange.succeeded and self.newest(a.exchange.address) < fresh),
                locks.marks,
            )
        return self._turns[locks, fresh]

    def _aged(self, holds: tuple[Hold, ...], fresh: int) -> tuple[Hold, ...]:
        """Locks that were reached through the last turn's values lose their identity; a second like it makes many."""

        def forget(leaf: Term) -> Term:
            return ANY if leaf[0] in (VALUE, PHI) and leaf[1] >= fresh else leaf

        aged: list[Hold] = []
        for hold in holds:
            if self.newest(hold.lock.address) >= fresh:
                hold = hold._replace(lock=hold.lock._replace(address=rewrite(hold.lock.address, forget)))
            twin = next((i for i, other in enumerate(aged) if _is_repeat(other, hold)), -1)
            if twin < 0:
                aged.append(hold)
            else:
                many = mentions(hold.lock.address, ANY) or self.kind(hold.lock).nests
                aged[twin] = aged[twin]._replace(plural=many or aged[twin].plural)
        return tuple(aged)
