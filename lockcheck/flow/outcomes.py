"""Turns the ends of a function's paths into its summary."""

from collections.abc import Iterable, Iterator
from itertools import combinations, islice, product
from typing import NamedTuple

from lockcheck.flow.solver import Ending
from lockcheck.flow.walk import WRITTEN, Walk, state_name
from lockcheck.ir.facts import GatedWrite, Hold, Undoing
from lockcheck.ir.graph import Call, Write
from lockcheck.ir.ranges import (
    EVERYTHING,
    IS_ZERO,
    NEGATIVE,
    NONZERO,
    POSITIVE,
    Range,
    hull,
    meet,
)
from lockcheck.ir.summary import Exchange, Lock, Outcome
from lockcheck.ir.terms import (
    ANY,
    CONST,
    LOAD,
    OP,
    PARAM,
    RESULT,
    THREAD_EXIT,
    Term,
    exported,
    is_exportable,
    mentions,
    object_of,
    parts,
    place_name,
    replace,
    root_of,
    spell_place,
)

_MOST_OUTCOMES = 12
_MOST_COMPARED = 60
_FARTHEST_EXCHANGE = 1
_FARTHEST_EFFECT = 6


class End(NamedTuple):
    ending: Ending
    result: Range
    conditions: dict[Term, Range]
    held: tuple[Hold, ...]
    owed: tuple[Hold, ...]
    stores: dict[Term, Range]

    def net(self, family: str) -> int | None:
        """None where a loose hold leaves it open."""
        holds = [hold for hold in self.held + self.owed if hold.lock.family == family]
        if any(hold.lock.loose for hold in holds):
            return None
        return sum(1 if hold in self.held else -1 for hold in holds)


def is_balanced(walk: Walk) -> bool:
    """Whether nothing is left over that callers should hear of."""
    return not any(_is_passed_on(walk, hold) for hold in left_over(walk))


def left_over(walk: Walk) -> Iterator[Hold]:
    for locks in dict.fromkeys(ending.state.locks for ending in walk.endings):
        yield from (hold for hold in (*locks.held, *locks.owed) if not hold.borrowed)


def _reach(walk: Walk, hold: Hold) -> int:
    """Hand-overs are short, and vague ones pass through wrappers only. Else one misreading would taint every caller."""
    if not hold.through:
        return 0
    if len(walk.graph.blocks) == 1 and not hold.lock.loose and len(walk.plan.summaries) == 1:
        return walk.reaches[hold.through]
    if walk.is_wrapper:
        return walk.reaches[hold.through] + (3 if hold.lock.loose else 1)
    return walk.reaches[hold.through] + (_FARTHEST_EFFECT + 1 if hold.lock.loose else 2)


def _is_passed_on(walk: Walk, hold: Hold) -> bool:
    return not hold.lock.loose or _reach(walk, hold) <= _FARTHEST_EFFECT


class Ends:
    def __init__(self, walk: Walk, static: bool) -> None:
        self.walk = walk
        self.static = static
        self.written = {place_name(i.address) for b in walk.graph.blocks for i in b.code if type(i) is Write}
        self._distinct: dict[str, dict[int, list[End]]] = {}
        self._stable: dict[Term, bool] = {}
        self.written |= {
            place_name(address) for s in walk.plan.summaries.values() for o in s.outcomes for address, _ in o.stores
        }
        self._settled = self._settled_families()
        reaches = [(hold.lock.family, _reach(walk, hold)) for hold in left_over(walk)]
        near = {family for family, reach in reaches if reach <= _FARTHEST_EFFECT}
        self.withheld = {family for family, _ in reaches} - near
        self.reach = max((reach for _, reach in reaches if reach <= _FARTHEST_EFFECT), default=0)
        ends = {
            (
                e.ending.block,
                e.ending.result,
                e.result,
                frozenset(e.conditions.items()),
                e.held,
                e.owed,
                frozenset(e.stores.items()),
                e.ending.state.locks.attempts,
            ): e
            for e in map(self._end, reversed(walk.endings))
        }
        self.ends = self._narrowed(list(reversed(ends.values())))
        families = dict.fromkeys(hold.lock.family for end in self.ends for hold in end.held + end.owed)
        self.contradicted = {family: self._contradictions(family) for family in families}

    def _settled_families(self) -> set[str]:
        """The families whose leftover holds mean nothing: one loop takes many and another releases many."""
        walk = self.walk
        both = {family for family, acquires in walk.operations if (family, not acquires) in walk.operations}
        held = [hold for ending in walk.endings for hold in ending.state.locks.held if not hold.borrowed]
        owed = [hold for ending in walk.endings for hold in ending.state.locks.owed]
        firm = {hold.lock.family for hold in held + owed if not hold.lock.loose}
        points = [locks for seen in walk.seen.values() for locks in seen] if firm & both else []
        many = {hold.lock.family for locks in points for hold in locks.held if hold.plural}
        drained = {hold.lock.family for hold in owed} | {h.lock.family for h in held if h.plural and h.lock.loose}
        # A loose lock may travel on with the object that is returned.
        travelling = {hold.lock.family for hold in held if hold.through and walk.graph.returns_pointer}
        return (both - firm - travelling) | (many & drained)

    def _end(self, ending: Ending) -> End:
        state = ending.state
        held = tuple(h for h in state.locks.held if not h.borrowed and h.lock.family not in self._settled)
        owed = tuple(h for h in state.locks.owed if h.lock.family not in self._settled)
        result = state.range_of(ending.result)
        if self.walk.graph.returns_pointer and any(root_of(h.lock.address) == root_of(ending.result) for h in held):
            result = meet(result, POSITIVE) or result
        conditions = {term: values for term, values in state.facts.items() if self._is_entry_condition(term)}
        stores = {t[1]: values for t, values in state.facts.items() if t[0] == LOAD and self._is_stored(t[1])}
        return End(ending, result, conditions, held, owed, stores)

    def _is_stored(self, address: Term) -> bool:
        return object_of(address)[0] == PARAM and is_exportable(address) and place_name(address) in self.written

    def _is_entry_condition(self, term: Term) -> bool:
        if term not in self._stable:
            loads = [part[1] for part in parts(term) if part[0] == LOAD]
            changed = any(place_name(address) in self.written for address in loads)
            self._stable[term] = self.walk.is_condition(term) and not changed
        return self._stable[term]

    def _narrowed(self, ends: list[End]) -> list[End]:
        """By convention, a result that is not 0 is a negative error, and a pointer that is not checked is valid."""
        if self.walk.graph.returns_pointer:
            failed = [end for end in ends if end.result[1] <= 0]
            if failed and all(end.held + end.owed == () for end in failed):
                return [e._replace(result=meet(e.result, POSITIVE) or e.result) if e.held else e for e in ends]
        elif any(end.result == IS_ZERO for end in ends) and all(end.result[0] <= 0 for end in ends):
            if not any(hold.lock.loose for end in ends for hold in end.held):
                return [e._replace(result=NEGATIVE) if e.result == NONZERO and self._is_errno(e) else e for e in ends]
        return ends

    def _is_errno(self, end: End) -> bool:
        """The failure of a trylock is not known to be negative."""
        return not any(call.result == end.ending.result for call in self.walk.taken)

    def distinct(self, family: str) -> dict[int, list[End]]:
        """Some ends of each net effect on a lock, which differ in what a caller can see."""
        if family not in self._distinct:
            ends = {
                (e.net(family), e.result, frozenset((*e.conditions.items(), *e.stores.items()))): e for e in self.ends
            }
            found = self._distinct[family] = {}
            for net, end in [(key[0], end) for key, end in ends.items() if key[0] is not None][:_MOST_COMPARED]:
                found.setdefault(net, []).append(end)
        return self._distinct[family]

    def _contradictions(self, family: str) -> list[tuple[End, End]]:
        """Some pairs of ends that differ in this lock, and in nothing that a caller can see."""
        groups = combinations(self.distinct(family).values(), 2)
        return list(
            islice((pair for two in groups for pair in product(two[0], two[1]) if overlap(*pair)), _MOST_OUTCOMES)
        )

    def outcomes(self) -> tuple[Outcome, ...]:
        for with_exchanges in (True, False):
            found = self._grouped(with_exchanges)
            if len(found) <= _MOST_OUTCOMES:
                break
        if not any(outcome.acquired or outcome.released or outcome.exchanges for outcome in found):
            return ()
        if len(found) > _MOST_OUTCOMES:
            acquired = _loose(lock for outcome in found for lock in outcome.acquired)
            return (Outcome((), EVERYTHING, None, acquired, _loose(k for o in found for k in o.released), ()),)
        telling = {
            term
            for first, second in combinations(found, 2)
            for term, values in first.conditions
            if first.effect != second.effect and meet(values, dict(second.conditions).get(term, EVERYTHING)) is None
        }
        # A caller that passes a constant rules out what only another value of that flag leads to.
        asked = {term for outcome in found for term, _ in outcome.conditions if term[0] == PARAM}
        telling |= {term for term in asked if self.walk.graph.flags >> term[1] & 1}
        flags = {
            address
            for first, second in combinations(found, 2)
            if first.effect != second.effect
            for address in _differences(dict(first.stores), dict(second.stores))
        }
        return tuple(
            dict.fromkeys(
                o._replace(
                    conditions=tuple(c for c in o.conditions if c[0] in telling),
                    stores=tuple(store for store in o.stores if store[0] in flags),
                )
                for o in found
            )
        )

    def _grouped(self, with_exchanges: bool) -> list[Outcome]:
        groups: dict[tuple[object, ...], list[Outcome]] = {}
        for end in self.ends:
            if end.ending.result == THREAD_EXIT:
                continue
            acquired, released = self._effects(end, acquired=True), self._effects(end, acquired=False)
            exchanges = self._exchanges(end) if with_exchanges else ()
            result = end.ending.result
            value = result if result[0] not in (CONST, OP) and is_exportable(result) else None
            outcome = Outcome(
                tuple(end.conditions.items()),
                end.result,
                value,
                acquired,
                released,
                exchanges,
                tuple(end.stores.items()),
            )
            groups.setdefault((acquired, released, exchanges), []).append(outcome)
        if len(groups) > _MOST_OUTCOMES or len(self.ends) > _MOST_COMPARED:
            return [_fewest(group, [])[0] for group in groups.values()]
        everything = [outcome for group in groups.values() for outcome in group]
        return [merged for group in groups.values() for merged in _fewest(group, everything)]

    def _effects(self, end: End, acquired: bool) -> tuple[Lock, ...]:
        locks = []
        for hold in end.held if acquired else end.owed:
            lock = _exported(hold.lock, end.ending.result)
            locks.append(lock._replace(loose=True) if hold.plural or self.contradicted[lock.family] else lock)
        known = {lock.family for lock in locks}
        for family, pairs in self.contradicted.items():
            # An end that cannot be told from one with the lock may have it, as far as a caller knows.
            for other in {id(e): e for pair in pairs for e in pair}.values() if family not in known else ():
                holds = [hold for hold in (other.held if acquired else other.owed) if hold.lock.family == family]
                if holds and overlap(end, other):
                    locks += _loose(_exported(hold.lock, other.ending.result) for hold in holds)
        locks = [lock for lock in locks if lock.family not in self.withheld]
        return tuple(lock for at, lock in enumerate(locks) if not lock.loose or lock not in locks[:at])

    def _exchanges(self, end: End) -> tuple[Exchange, ...]:
        plan = self.walk.plan
        found = [attempt.exchange for attempt in end.ending.state.locks.attempts]
        if plan.gate is not None and not found:
            found = [Exchange(plan.gate.address, plan.gate_from, plan.gate.value, False)]
        is_wrapper = len(self.walk.graph.blocks) <= 10 and len(self.walk.exchanged) == 1
        return tuple(
            Exchange(e.address, exported(e.old), exported(e.new), e.succeeded, e.distance)
            for e in found
            if is_exportable(e.address)
            and (PARAM in (e.old[0], e.new[0]) or ((self.static or is_wrapper) and e.distance < _FARTHEST_EXCHANGE))
        )

    def gated_writes(self) -> tuple[GatedWrite, ...]:
        found: dict[int, GatedWrite] = {}
        passed = {
            (e.block, e.result) for e in self.walk.endings if any(a.exchange.succeeded for a in e.state.locks.attempts)
        }
        ignored = {i.span for steps in self.walk.steps.values() for i in steps if type(i) is Call and not i.used}
        for state, block, result in self.walk.endings:
            attempts = [
                attempt for attempt in state.locks.attempts if attempt.exchange.succeeded or attempt.span not in ignored
            ]
            for mark in state.locks.marks:
                mine = [a for a in attempts if object_of(a.exchange.address) == object_of(mark.subject)]
                field = place_name(mark.subject) or ""
                if mine and not any(a.exchange.succeeded for a in mine) and mark.subject != mine[0].exchange.address:
                    gate = mine[0]
                    direct = mark.what == WRITTEN and gate.exchange.distance == 0 and (block, result) not in passed
                    name = spell_place(mark.subject, self.walk.graph.names)
                    machine, old = place_name(gate.exchange.address) or "", state_name(gate.exchange.old)
                    write = GatedWrite(
                        field, mark.subject, name, mark.span, machine, old, gate.span, block.span, direct
                    )
                    if mark.span not in found or direct > found[mark.span].direct:
                        found[mark.span] = write
        return tuple(found.values())


def undone(walk: Walk) -> tuple[Undoing, ...]:
    """The callees' effects that were evened out on a path which ends in balance."""
    found = set()
    for state, _, _ in walk.endings:
        if state.undone:
            holds = (*state.locks.held, *state.locks.owed)
            uneven = {hold.lock.family for hold in holds if not hold.borrowed and not hold.lock.loose}
            found |= {evidence for evidence in state.undone if evidence.family not in uneven}
    return tuple(sorted(found))


def overlap(first: End, second: End) -> bool:
    if meet(first.result, second.result) is None or _differences(first.stores, second.stores):
        return False
    theirs = second.conditions
    return all(meet(first.conditions[term], theirs[term]) for term in first.conditions.keys() & theirs.keys())


def _differences(first: dict[Term, Range], second: dict[Term, Range]) -> list[Term]:
    """The addresses by whose content a caller can tell two ends apart. It knows what its own variable held before."""
    return [
        address
        for address in first | second
        if (
            meet(first[address], second[address]) is None
            if address in first and address in second
            else address[0] == PARAM and (first | second)[address] != EVERYTHING
        )
    ]


def _exported(lock: Lock, result: Term) -> Lock:
    address = lock.address
    if result[0] != CONST and result != ANY and not is_exportable(address) and mentions(address, result):
        address = replace(address, {result: RESULT})
    return lock._replace(address=exported(address))


def _loose(locks: Iterable[Lock]) -> tuple[Lock, ...]:
    return tuple(dict.fromkeys(lock._replace(loose=True) for lock in locks))


def _compatible(first: Outcome, second: Outcome) -> bool:
    theirs = dict(second.conditions)
    if _differences(dict(first.stores), dict(second.stores)):
        return False
    return meet(first.result, second.result) is not None and all(
        meet(values, theirs.get(term, EVERYTHING)) for term, values in first.conditions
    )


def _fewest(group: list[Outcome], everything: list[Outcome]) -> list[Outcome]:
    """Merges outcomes of one effect, wherever that does not blur them with those of another."""
    others = list(dict.fromkeys(outcome for outcome in everything if outcome.effect != group[0].effect))
    kept: list[Outcome] = []
    for outcome in dict.fromkeys(group):
        for at, earlier in enumerate(kept[: 2 * _MOST_OUTCOMES]):
            theirs, stored = dict(outcome.conditions), dict(outcome.stores)
            both = earlier._replace(
                conditions=tuple((t, hull(v, theirs[t])) for t, v in earlier.conditions if t in theirs),
                stores=tuple((a, hull(v, stored[a])) for a, v in earlier.stores if a in stored),
                result=hull(earlier.result, outcome.result),
                value=earlier.value if earlier.value == outcome.value else None,
            )
            if not any(
                _compatible(both, o) and not (_compatible(earlier, o) or _compatible(outcome, o)) for o in others
            ):
                kept[at] = both
                break
        else:
            kept.append(outcome)
    return kept
