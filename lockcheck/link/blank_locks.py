"""Which memory starts with no lock in it, and which locks nothing ever initialises."""

from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

from lockcheck.ir.facts import Allocation, Function, Hold
from lockcheck.ir.graph import Span
from lockcheck.ir.lock_classes import is_private_name, mark_of, owner_of
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import APPLY, FIELD, GLOBAL, LOAD, PARAM, PHI, VALUE, Term, object_of, place_name, replace
from lockcheck.link.lock_lives import INITIALISE, Event, containers
from lockcheck.link.places import Place
from lockcheck.link.program import Program

FORGOTTEN = "forgotten"
_DEEPEST = 4


class Origin(NamedTuple):
    contents: str
    """`zeroed`, `raw`, or FORGOTTEN where `at` initialises another lock of the object."""
    at: Place | None
    """The allocation; None for a static."""
    unread: tuple[str, ...]
    """The callees that were not read, and are given the lock or what it lies in."""


def origin(program: Program, function: Function, made: Allocation, lock: Lock, depth: int = 0) -> Origin | None:
    """Of the lock's memory, as the allocating call returns it. None if that may have initialised the lock."""
    if made.callee in program.knowledge.calls or not made.contents:
        return Origin(made.contents, Place(function, made.span), ()) if made.contents else None
    callee = program.symbols.resolve(made.callee, function)
    if callee is None or depth > _DEEPEST or callee in program.lives.initialisers(lock.cls):
        return None
    returned = [inner for inner in callee.allocations if inner.is_returned]
    if len(returned) != 1 or callee in program.lives.assigners(lock):
        return None
    moved = lock._replace(address=replace(lock.address, {object_of(lock.address): returned[0].pointers[0]}))
    if (found := origin(program, callee, returned[0], moved, depth + 1)) is None:
        return None
    unread = [name for _, name in given_to_unread(program, callee, places_in(returned[0], moved))]
    return Origin(made.contents if made.contents == "zeroed" else found.contents, found.at, (*found.unread, *unread))


def places_in(made: Allocation, lock: Lock) -> list[Term]:
    """The addresses through which a callee could initialise it, by each name of the object."""
    owner = object_of(lock.address)
    return [replace(place, {owner: pointer}) for pointer in made.pointers for place in containers(lock.address)]


def given_to_unread(program: Program, function: Function, places: list[Term]) -> list[tuple[Span, str]]:
    """The calls by which one of these addresses gets to code that was not read."""
    return list(_given_to_unread(program, function, tuple(places), 0, {}))


def _given_to_unread(
    program: Program, function: Function, places: tuple[Term, ...], depth: int, known: dict[Hashable, str]
) -> Iterator[tuple[Span, str]]:
    for site in function.sites:
        is_primitive = site.callee in program.knowledge.calls and not site.indirect
        for index, passed in enumerate(() if is_primitive else site.arguments):
            if passed not in places:
                continue
            callee = None if site.indirect else program.symbols.resolve(site.callee, function)
            if callee is None or depth > _DEEPEST:
                yield site.span, site.callee
                continue
            inside = tuple(replace(place, {passed: (PARAM, index)}) for place in places if passed in containers(place))
            if (key := (callee, inside, depth)) not in known:
                known[key] = next((name for _, name in _given_to_unread(program, callee, inside, depth + 1, known)), "")
            if known[key]:
                yield site.span, known[key]


def is_the_programs_own(lock: Lock) -> bool:
    """A lock inside one of the platform's structs, such as a wait queue, is set up with that struct."""
    return is_private_name(place_name(lock.address) or "")


def never_initialised(program: Program) -> Iterator[tuple[Function, Hold, Origin]]:
    """The acquisitions of the classes that no code initialises, and whose memory starts blank."""
    made: dict[str, list[tuple[Function, Allocation]]] = {}
    takings: dict[str, list[tuple[Function, Hold]]] = {}
    lives = program.lives
    for function in program.functions:
        for allocation in (allocation for allocation in function.allocations if allocation.member):
            made.setdefault(owner_of(allocation.member), []).append((function, allocation))
        for hold in _holds(function):
            if hold.lock.cls not in lives.inits and is_the_programs_own(hold.lock) and hold.lock.address[0] != LOAD:
                takings.setdefault(hold.lock.cls, []).append((function, hold))
    inits: dict[str, list[Event]] = {}
    for cls, events in lives.inits.items():
        inits.setdefault(owner_of(cls), []).extend(events)
    found = []
    for cls, holds in takings.items():
        for function, hold in holds:
            lock, owner = hold.lock, object_of(hold.lock.address)
            if owner[0] == GLOBAL:
                source = Origin("zeroed", None, ()) if owner[1] in lives.blank_statics else None
            else:
                source = _allocated(program, lock, made.get(owner_of(cls), []))
                source = _forgotten(program, lock, source, owner_of(cls) in made, inits) or source
            if source and not lives.assigners(lock) and lives.is_all_read(cls):
                found.append((function, hold, source))
    classes = {hold.lock.cls for _, hold, _ in found}
    # A lock that is a plain word is set up by storing in it.
    classes -= {cls for function in program.functions for cls in function.sets if cls in classes} if classes else set()
    unread = _given_by_address(program, classes)
    for function, hold, source in found:
        if hold.lock.cls in classes:
            yield function, hold, source._replace(unread=(*source.unread, *unread.get(hold.lock.cls, ())))


def _holds(function: Function) -> Iterator[Hold]:
    """Its own acquisitions, and those that a wrapper makes for it."""
    yield from (taking.hold for taking in function.acquisitions)
    if function.undoes:
        yield from dict.fromkeys(hold for site in function.sites for hold in site.holding.may if hold.through)


def _allocated(program: Program, lock: Lock, makers: list[tuple[Function, Allocation]]) -> Origin | None:
    """None unless all objects of the struct are made blank."""
    if lock.address[0] != FIELD or lock.address[1][0] == FIELD or program.lives.has_a_static_instance(lock.cls):
        return None
    found = []
    for function, made in makers:
        mine = lock._replace(address=(FIELD, made.pointers[0], lock.address[2]))
        if (source := origin(program, function, made, mine)) is None:
            return None
        unread = [name for _, name in given_to_unread(program, function, places_in(made, mine))]
        inits = program.lives.of(function, INITIALISE)
        unread += [e.chain.end.label.strip("`") for e in inits if e.effect.lock.address[0] in (LOAD, PHI, VALUE)]
        # Only its own file can name the members of a struct that is defined there.
        is_its_own = owner_of(lock.cls).endswith(mark_of(function.path, program.symbols.base))
        found.append(source._replace(unread=() if is_its_own else (*source.unread, *unread)))
    return min(found, key=lambda source: (bool(source.unread), source.contents), default=None)


def _forgotten(
    program: Program, lock: Lock, source: Origin | None, has_makers: bool, inits: Mapping[str, list[Event]]
) -> Origin | None:
    """A function that makes the object and initialises its other locks does not rely on what the memory holds."""
    owner, kind = owner_of(lock.cls), program.kind(lock)
    if not (kind.needs_init or kind.in_user_space):
        return None
    if (has_makers and source is None) or lock.address[0] != FIELD or program.lives.has_a_static_instance(lock.cls):
        return None
    for effect, chain, _ in inits.get(owner, ()):
        made = object_of(effect.lock.address)
        if made[0] in (VALUE, APPLY) and effect.lock.address[:2] == (FIELD, made):
            places = [made, (FIELD, made, lock.address[2])]
            unread = [name for _, name in given_to_unread(program, chain.function, places)]
            return Origin(FORGOTTEN, chain.place, tuple(unread))
    return None


def _given_by_address(program: Program, classes: set[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for function in program.functions if classes else ():
        given = [a for site in function.sites for a in site.arguments if a[0] in (FIELD, GLOBAL) and a[-1] in classes]
        for argument in dict.fromkeys(given):
            found.setdefault(argument[-1], []).extend(
                name for _, name in given_to_unread(program, function, [argument])
            )
    return found
