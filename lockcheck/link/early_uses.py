"""Finds the uses of a lock that may come before its initialisation, or after its destruction."""

from collections.abc import Container, Iterator
from functools import cache, partial
from typing import NamedTuple

from lockcheck.flow.matching import same_instance
from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Allocation, Function
from lockcheck.ir.graph import Span
from lockcheck.ir.lock_classes import outermost_field, owner_of
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import (
    FIELD,
    FUNCTION,
    GLOBAL,
    OUTER,
    PARAM,
    Term,
    object_of,
    parts,
    plain,
    replace,
    root_of,
    surely_distinct,
)
from lockcheck.link.blank_locks import (
    Origin,
    given_to_unread,
    is_the_programs_own,
    origin,
    places_in,
)
from lockcheck.link.call_graph import cost_of
from lockcheck.link.chains import Chain
from lockcheck.link.handlers import Handler, awaited_name
from lockcheck.link.lock_lives import DESTROY, INITIALISE, START, Event, containers
from lockcheck.link.primitive_effects import ACQUIRE, Effect
from lockcheck.link.program import Program


class Use(NamedTuple):
    """A function takes a lock, by itself or through calls, or starts a handler that does."""

    lock: Lock
    """In that function's terms."""
    effect: Effect
    chain: Chain
    handler: tuple[Handler, Effect, Chain] | None = None
    """Then `chain` leads to the call that starts it, and this one on to the lock."""

    @property
    def name(self) -> str:
        """As the function spells it, if it takes the lock itself."""
        chain = self.handler[2] if self.handler else self.chain
        return plain(self.lock.cls) if self.lock.cls and (self.handler or chain.rest) else chain.end.label


def uses(program: Program, function: Function, objects: set[Term], after: Span = 0) -> Iterator[Use]:
    """Those of the locks that lie in one of these objects. The calls up to `after` are left out."""
    for hold, _, _, guards, premises in function.acquisitions:
        if object_of(hold.lock.address) in objects:
            chain = Chain(cost_of(premises), 0, function, hold.span, hold.name, premises)
            yield Use(hold.lock, Effect(ACQUIRE, hold.lock, guards, frozenset()), chain)
    roots = set(map(root_of, objects))
    is_global = any(root[0] == GLOBAL for root in roots)
    for site in function.sites:
        if site.span > after and (is_global or not roots.isdisjoint(map(root_of, site.arguments))):
            for effect, chain in program.effects.acquisitions_at(function, site):
                if object_of(effect.lock.address) in objects:
                    yield Use(effect.lock, effect, chain)
    for start in program.lives.of(function, START):
        if is_global or root_of(start.effect.lock.address) in roots:
            yield from (use for use in _by_handlers(program, start) if object_of(use.lock.address) in objects)


def _by_handlers(program: Program, start: Event) -> Iterator[Use]:
    end, knowledge = start.chain.end, program.knowledge
    for site in (site for site in end.sites if site.callee in knowledge.calls):
        if (item := knowledge.calls[site.callee].queues) is not None:
            handlers = program.handlers_of("work", awaited_name(site.arguments[item], "work", end.function, knowledge))
            # An item that is set up anew for each use runs what its queuer has put into it.
            ours = [h for h in handlers if any(h.at.function is link.function for link in start.chain.links())]
            handlers = ours if len({h.function for h in handlers}) > 1 else handlers
        else:
            named = (program.symbols.resolve(a[1], end.function) for a in site.arguments if a[0] == FUNCTION)
            handlers = [h for f in named if f for h in program.handlers.get(f, ()) if h.at == end.place]
        for handler in handlers:
            given = start.effect.lock.address
            while item is not None and given[0] == FIELD and plain(given[2]) in knowledge.names.item_members:
                given = given[1]
            for effect, chain in program.effects_of(handler.function, ACQUIRE):
                address = effect.lock.address
                if (root := root_of(address))[0] == PARAM:
                    address = replace(address, {root: given})
                if item is not None:
                    address = _without_item_members(address, knowledge.names.item_members)
                yield Use(effect.lock._replace(address=address), start.effect, start.chain, (handler, effect, chain))


def _without_item_members(address: Term, members: Container[str]) -> Term:
    """A delayed work's handler is given the plain item inside it, and steps out of that again."""
    steps = {part: part[1] for part in parts(address) if part[0] == OUTER and plain(part[2]) in members}
    return replace(address, steps) if steps else address


class EarlyUse(NamedTuple):
    use: Use
    made: Allocation
    origin: Origin
    inits: list[Span]
    """The calls and stores that may initialise the lock."""
    is_bypassed: bool
    """One of those stands before the use, on some paths."""
    is_known: bool
    """All that could initialise the lock was read. The platform has ways of its own for the locks in its structs."""


def before_init(program: Program) -> Iterator[EarlyUse]:
    """In an object that the function has made."""
    for function in program.functions:
        for made in (made for made in function.allocations if made.uses and made.contents):
            for use in uses(program, function, set(made.pointers)):
                if early := _in_a_new_object(program, made, use):
                    yield early


def _in_a_new_object(program: Program, made: Allocation, use: Use) -> EarlyUse | None:
    function, at = use.chain.function, use.chain.span
    if not use.lock.cls and use.lock.address not in made.pointers:
        return None
    earlier = dict(made.uses)
    passed = reachable([at], lambda span: [earlier.get(span, 0)])
    own = (e.chain.span for e in program.lives.of(function, INITIALISE) if e.effect.lock.address == use.lock.address)
    if not passed.isdisjoint(own) or not passed.isdisjoint(inits := may_initialise(program, function, use.lock)):
        return None
    # A callee that several kinds of object share may take this one for another kind.
    is_its_own = not made.member or owner_of(outermost_field(use.lock.address)) == owner_of(made.member)
    if not is_its_own or (source := origin(program, function, made, use.lock)) is None:
        return None
    places = places_in(made, use.lock)
    unread = [*source.unread, *(name for span, name in given_to_unread(program, function, places) if span <= at)]
    # Code that initialises the lock itself does not expect a callee to.
    is_its_job = any(event.effect.lock.address in places for event in program.lives.of(function, INITIALISE))
    source = source._replace(unread=() if is_its_job else tuple(unread))
    is_known = is_its_job or is_the_programs_own(use.lock) or use.lock.address in made.pointers
    return EarlyUse(use, made, source, inits, any(made.span < span < at for span in inits), is_known)


def may_initialise(program: Program, function: Function, lock: Lock) -> list[Span]:
    """The calls and stores that may."""
    lives, new = program.lives, {made.pointers[0] for made in function.allocations}
    found = [e.chain.span for e in lives.of(function, INITIALISE) if _may_be(e.effect.lock, lock, new)]
    found += [
        access.span for access in function.accesses if access.write and access.address in containers(lock.address)
    ]
    initialisers = lives.initialisers(lock.cls).union(lives.assigners(lock))
    for site in function.sites:
        if any(edge.callee in initialisers for edge in program.calls.edges(function, site)):
            found.append(site.span)
    return found


def _may_be(first: Lock, second: Lock, new: set[Term]) -> bool:
    """The results of two allocations are two objects, as are those that `surely_distinct` tells apart."""
    owners = {object_of(first.address), object_of(second.address)}
    are_two = (len(owners) == 2 and owners <= new) or surely_distinct(first.address, second.address)
    return first.address == second.address or (first.cls in (second.cls, "") and not are_two)


def before_the_only_init(program: Program) -> Iterator[tuple[Use, Event]]:
    """Wherever its object comes from: no other call leads to an initialisation of the lock's class."""
    for cls, inits in program.lives.inits.items():
        for init in _the_only_way(program, inits) if cls else ():
            function, lock = init.chain.function, init.effect.lock
            is_made_here = any(
                object_of(lock.address) in made.pointers and made.contents for made in function.allocations
            )
            if not is_made_here and _starts_blank(program, lock):
                for use in uses(program, function, {object_of(lock.address)}):
                    if use.chain.span < init.chain.span and same_instance(use.lock, lock):
                        yield use, init


def _the_only_way(program: Program, inits: list[Event]) -> Iterator[Event]:
    """From the initialisation up, for as long as each function has one caller."""
    if len({init.chain.end.place for init in inits}) == 1:
        for init in inits:
            if all(len(program.callers(link.function)) == 1 for link in list(init.chain.links())[1:]):
                yield init


def _starts_blank(program: Program, lock: Lock) -> bool:
    if (owner := object_of(lock.address))[0] == GLOBAL:
        is_blank = owner[1] in program.lives.blank_statics
    else:
        is_blank = program.lives.is_all_read(lock.cls) and not program.lives.has_a_static_instance(lock.cls)
    return is_blank and not program.lives.assigners(lock)


def after_destruction(program: Program) -> Iterator[tuple[Event, Use, list[Span]]]:
    """Each with the calls and stores that may make it a lock again.

    Where a callee's state decides whether to destroy it, as with the last reference, the code shows no order.
    """
    for function in program.lives.events:
        ends = [end for end in program.lives.of(function, DESTROY) if end.chain.is_unconditional]
        objects = {object_of(end.effect.lock.address) for end in ends}
        later: dict[Term, list[Use]] = {}
        for use in uses(program, function, objects, min(end.chain.span for end in ends)) if ends else ():
            later.setdefault(object_of(use.lock.address), []).append(use)
        inits_of = cache(partial(may_initialise, program, function))
        for end in ends:
            lock = end.effect.lock
            for use in later.get(object_of(lock.address), ()):
                if use.chain.span > end.chain.span and same_instance(use.lock, lock):
                    if end.chain.span not in (inits := inits_of(lock)):
                        yield end, use, inits
