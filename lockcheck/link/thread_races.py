"""Pairs the accesses of threads: to one place, at once, one of them a write, and with no lock in common."""

from collections.abc import Iterator
from itertools import combinations_with_replacement, product
from typing import NamedTuple

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function
from lockcheck.ir.ranges import constraint, meet
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import ANY, CONST, FIELD, GLOBAL, INDEX, LOAD, Term, object_of, parts, plain
from lockcheck.link.program import Program
from lockcheck.link.race_doubts import Doubts
from lockcheck.link.task_budgets import Budget
from lockcheck.link.task_walk import TaskWalk
from lockcheck.link.tasks import HANDED, SHARED, Manner, Task, Touch, may_be_one, overlap, signal_name


class Race(NamedTuple):
    access: Touch
    """The one that is worse protected."""
    rival: Touch
    place: str
    """The variable or field; for an object with no name, where its function is."""
    unknown: tuple[str, ...]
    assumes: tuple[str, ...]


def thread_races(program: Program) -> Iterator[Race]:
    roots, starters = _roots(program)
    for root in roots:
        walk = TaskWalk(program, root, starters, _held_by_callers(program, root))
        places, doubts = _places(walk), Doubts(walk)
        for touches in places.values():
            if len(touches) > Budget.ACCESSES.value and any(touch.value for touch in touches):
                program.cut_short_tasks.setdefault(root, set()).add(Budget.ACCESSES)
            del touches[Budget.ACCESSES.value :]
        for first, second in _related(places):
            ours, theirs = places[first], places[second]
            pairs = combinations_with_replacement(ours, 2) if first == second else product(ours, theirs)
            lockers = {touch.task for touch in (*ours, *theirs) if touch.moment.held}
            guards = {lock for touch in (*ours, *theirs) for lock in touch.locks}
            yield from (
                _race(a, b, lockers >= {a.task, b.task}, [*doubts.of(a, b, guards), *doubts.of(b, a, guards)])
                for a, b in pairs
                if _conflict(a, b)
            )


def _places(walk: TaskWalk) -> dict[Term, list[Touch]]:
    """The different accesses to each place that can race."""
    touches = [touch for task in walk.tasks for touch in task.touches]
    # A pointer that changes may lead each thread to an object of its own.
    moving = {signal_name(touch.address) for touch in touches if touch.value and not touch.frees}
    places: dict[Term, dict[object, Touch]] = {}
    for touch in touches:
        steps = parts(touch.address)
        pointers = (signal_name(step[1]) for step in steps if step[0] == LOAD)
        if moving.isdisjoint(pointers) and walk.atomics.isdisjoint(map(signal_name, steps)):
            key = (touch.task, touch.at, touch.value is None, touch.moment[:3], touch.is_fatal)
            places.setdefault(touch.address, {}).setdefault(key, touch)
    return {place: list(different.values()) for place, different in places.items()}


def _roots(program: Program) -> tuple[list[Function], set[Function]]:
    """The entry points that lead to a thread's start, or else its starter. Also all functions that lead to one."""
    knowledge = program.knowledge
    starting = [name for name, call in knowledge.calls.items() if any(h.passes is not None for h in call.registers)]
    roots: dict[Function, None] = {}
    leading: set[Function] = set()

    def callers(function: Function) -> list[Function]:
        starters = [handler.at.function for handler in program.handlers.get(function, ())]
        return [edge.caller for edge in program.callers(function) if not edge.site.indirect] + starters

    for starter in dict.fromkeys(f for f, _ in program.symbols.primitive_calls(starting) if not f.variant):
        leading |= (reached := reachable([starter], callers))
        above = [f for f in reached if f.name in knowledge.names.entry_points and not f.variant]
        roots |= dict.fromkeys(above or [starter])
    return sorted(roots, key=lambda function: (function.path, function.span)), leading


def _held_by_callers(program: Program, root: Function) -> frozenset[Lock]:
    """The locks under which some chain of calls enters it."""
    above = reachable([root], lambda function: (edge.caller for edge in program.callers(function) if edge.choices < 2))
    holds = (hold for function in above for edge in program.callers(function) for hold in edge.site.holding.may)
    return frozenset(hold.lock for hold in holds if hold.lock.cls and program.excludes(hold.lock.cls))


def _related(places: dict[Term, list[Touch]]) -> Iterator[tuple[Term, Term]]:
    """Each place with itself, with each whole that it is a part of, and with the same member of an unknown object."""
    members: dict[str, list[Term]] = {}
    for place in places:
        whole = place
        yield place, place
        while whole[0] in (FIELD, INDEX):
            if (whole := whole[1]) in places:
                yield place, whole
        if place[0] == FIELD and (_is_from_unread_code(place) or object_of(place)[0] == GLOBAL):
            alike = members.setdefault(place[2], [])
            yield from ((place, other) for other in alike if _is_from_unread_code(place) or _is_from_unread_code(other))
            alike.append(place)


def _is_from_unread_code(address: Term) -> bool:
    return object_of(address)[:2] == (SHARED, 0)


def _conflict(one: Touch, other: Touch) -> bool:
    if not (one.value or other.value) or not overlap(one, other):
        return False
    if one.task is other.task and any(step[0] == SHARED and step[3] == one.task.number for step in parts(one.address)):
        return False
    held = product(one.moment.held, other.moment.held)
    return not any(may_be_one(a, b) and not (a.shared and b.shared) for a, b in held) and not _exclusive(one, other)


def _exclusive(one: Touch, other: Touch) -> bool:
    """Whether the tests on the way to one, or to its thread's start, go the other way for the other."""
    ours, theirs = (
        [constraint(*test) for test in (*touch.tests, *(t for task in touch.task.lineage() for t in task.tests))]
        for touch in (one, other)
    )
    own = {(LOAD, one.address), (LOAD, other.address)}
    return any(a == b and a not in own and not meet(x, y) for (a, x), (b, y) in product(ours, theirs))


def _race(one: Touch, other: Touch, both_lock: bool, doubts: list[str]) -> Race:
    """`both_lock`: each of the two threads takes a lock for this place somewhere."""
    access, rival = sorted((one, other), key=_protection)
    unknown, assumes = [*dict.fromkeys(doubts), *_harmless(one, other)], []
    turns = _turns(one, other) + _turns(other, one)
    if both_lock:
        # What is set up once, behind a flag, is used without the lock afterwards.
        writes = [touch for touch in (one, other) if touch.value and touch.moment.held]
        tested = {signal_name(p[1]) for touch in writes for test, _ in touch.tests for p in parts(test) if p[0] == LOAD}
        turns = [name for name in turns if name in tested or name in one.task.waits or name in other.task.waits]
    elif one.task.is_cut_short or other.task.is_cut_short:
        unknown.append("that the threads do not take turns in code for which the budget ran out")
    if any(a.moment.held and not b.value and _is_done_once(a) for a, b in ((one, other), (other, one))):
        unknown.append("that it is changed again after its first use has set it up")
    if turns:
        unknown.append(f"that the threads do not take turns by `{plain(turns[0]).rpartition(':')[2]}`")
    if one.task is other.task and any(_picks_one_thread(touch) for touch in (one, other)):
        unknown.append("that several of these threads pass the tests on the way")
    if one.task is other.task and _is_started_on_demand(one.task):
        unknown.append("that the thread is started again while it runs, though its starter asks first")
    values = {touch.value for touch in (one, other) if touch.value}
    if len(values) == 1 and _is_a_state(values.pop()) and not (one.moment.held or other.moment.held):
        unknown.append("that it is more than a flag, which is set and tested without a lock on purpose")
    if object_of(one.address) != object_of(other.address) or _is_from_unread_code(one.address):
        assumes.append("the two expressions name one object")
    if HANDED in one.moment.observed | other.moment.observed:
        assumes.append("code that was not read calls the function that it is given")
    named = next((name for touch in (one, other) if (name := signal_name(touch.address))[:1].isidentifier()), "")
    return Race(access, rival, named or access.name, tuple(unknown), tuple(assumes))


def _harmless(one: Touch, other: Touch) -> Iterator[str]:
    """A number is never seen half written, so a race on one does harm only if an update or a result is lost."""
    write, rival = sorted((one, other), key=lambda touch: touch.value is None)
    manners, is_alike = {write.manner, rival.manner}, write.value == rival.value and _is_a_state(write.value or ANY)
    if write.address != rival.address or Manner.FREES in manners or (Manner.REPLACES in manners and not is_alike):
        return
    if rival.value is None:
        # What a starter and its thread read once of each other's work is meant to be final.
        is_final = (rival.task is write.task.parent or write.task is rival.task.parent) and not rival.is_in_a_loop
        if not (is_final and _depends_on_the_old(write)):
            yield "that the reader needs more than a recent value"
    elif (write.at == rival.at or write.value == rival.value) and not any(map(_depends_on_the_old, (one, other))):
        yield "that it matters which of the two stores comes last"


def _depends_on_the_old(write: Touch) -> bool:
    """By arithmetic, or by a comparison with the new value, as for a maximum."""
    tests = (set(parts(test)) for test, _ in write.tests if write.value and write.value[0] != CONST)
    return write.manner is Manner.COUNTS or any({(LOAD, write.address), write.value} <= test for test in tests)


def _is_started_on_demand(task: Task) -> bool:
    """Whether its start rests on a test of something that the thread itself sets."""
    tested = (part[1] for test, _ in task.tests for part in parts(test) if part[0] == LOAD)
    return any(object_of(place)[0] == GLOBAL and signal_name(place) in task.signals for place in tested)


def _is_a_state(value: Term) -> bool:
    return value[0] == CONST and bool(value[1] in (0, 1) or value[2])


def _protection(touch: Touch) -> tuple[object, ...]:
    """Of two that are alike, the later in the source is blamed."""
    held = touch.locks
    return any(not lock.shared for lock in held), bool(held), not touch.value, touch.at.function.path, -touch.at.span


def _turns(first: Touch, then: Touch) -> list[str]:
    """What the first one's thread may signal afterwards, and the other has looked at by then."""
    signals = first.task.signals
    names = (name for name in then.moment.observed if signals.get(name, 0) > first.since)
    return sorted(set(names) - {signal_name(first.address), signal_name(then.address)})


def _is_done_once(write: Touch) -> bool:
    """Whether it is made only while a global has one value, which its thread goes on to change."""
    for test, truth in write.tests:
        atom, (low, high, _) = constraint(test, truth)
        tested = [part[1] for part in parts(atom) if part[0] == LOAD and object_of(part[1])[0] == GLOBAL]
        if (low == high or atom[0] != LOAD) and any(signal_name(place) in write.task.signals for place in tested):
            return True
    return False


def _picks_one_thread(touch: Touch) -> bool:
    """Whether a test on the way singles out one value of what differs from thread to thread."""
    tested = (constraint(*test) for test in touch.tests)
    return any(low == high and atom[0] != CONST and atom != (LOAD, touch.address) for atom, (low, high, _) in tested)
