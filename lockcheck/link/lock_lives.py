"""Where locks are initialised and destroyed, and where handlers are started on the objects that hold them."""

import os
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from lockcheck.flow.matching import same_instance
from lockcheck.ir.facts import NOTHING_HELD, Function, Hold, Holding, Site
from lockcheck.ir.lock_classes import lock_class, mark_of, owner_of
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import CONST, FIELD, GLOBAL, INDEX, PARAM, Term, parts, place_name, plain, root_of
from lockcheck.link.call_graph import cost_of
from lockcheck.link.chains import Chain
from lockcheck.link.effects import Effects
from lockcheck.link.primitive_effects import Effect
from lockcheck.packs.schema import Primitive

INITIALISE, DESTROY, START = "initialise", "destroy", "start"
_LONGEST = 6
"""A budget: how many calls an event is followed up through."""
_MOST_CALLERS = 200
"""A budget: the nearest callers that count as initialising a class. Through pointers, all the kernel may."""


class Event(NamedTuple):
    """For START, the effect's address is what the handler is given."""

    effect: Effect
    chain: Chain
    holding: Holding


class LockLives:
    def __init__(self, effects: Effects) -> None:
        self._effects, self._graph, self._knowledge = effects, effects.graph, effects.knowledge
        self.events: dict[Function, list[Event]] = {}
        """A function's own, and those of its direct callees in its terms."""
        self.initialisers = cache(self._initialisers)
        calls = self._knowledge.calls
        wanted = {name for name, call in calls.items() if call.initialises or call.destroys or call.queues is not None}
        wanted.update(name for name in self._knowledge.names.start_handlers if name in calls and calls[name].registers)
        sites = self._graph.symbols.primitive_calls(wanted)
        queue = [event for function, site in sites for event in self._own(function, site, calls[site.callee])]
        seen = set()
        for effect, chain, _ in queue:
            key = (chain.function, effect.what, effect.lock, effect.guards, effect.what == START and chain.end.place)
            if chain.length < _LONGEST and root_of(effect.lock.address)[0] in (PARAM, GLOBAL) and key not in seen:
                seen.add(key)
                queue += self._in_callers(effect, chain)
        for event in queue:
            self.events.setdefault(event.chain.function, []).append(event)

    def _own(self, function: Function, site: Site, primitive: Primitive) -> Iterator[Event]:
        what = INITIALISE if primitive.initialises else DESTROY if primitive.destroys else START
        if what != START:
            addresses = site.arguments[primitive.lock or 0 :][:1]
        elif primitive.queues is not None:
            addresses = site.arguments[primitive.queues :][:1]
        elif self._starts_disabled(function, site):
            return
        else:
            # An interrupt is known by what its handler is given. A thread's argument follows its function.
            entry = primitive.registers[0]
            at = entry.function + 1 if entry.channel == "thread" and isinstance(entry.function, int) else entry.object
            addresses = site.arguments[at or 0 :][:1]
        chain = Chain(cost_of(site.premises), 0, function, site.span, f"`{plain(site.callee)}`", site.premises)
        for address in addresses:
            lock = Lock(address, lock_class(address, self._knowledge.names.containers), "")
            yield Event(Effect(what, lock, site.guards, NOTHING_HELD.dropped), chain, site.holding)

    def _starts_disabled(self, function: Function, site: Site) -> bool:
        """By a flag among the call's arguments, or one that an earlier call has set."""
        flags, constants = self._knowledge.names.start_disabled, self._knowledge.constants
        bits = sum(constants.get(flag, 0) for flag in flags)
        return any(
            part[0] == CONST and (part[2] in flags or (other is site and (part[1] or 0) & bits))
            for other in function.sites[: function.sites.index(site) + 1]
            for argument in other.arguments
            for part in parts(argument)
        )

    def _in_callers(self, effect: Effect, chain: Chain) -> Iterator[Event]:
        dropped = [site.holding.dropped for site in chain.sites if site.holding.dropped]
        inner = Effect(effect.what, effect.lock, effect.guards, effect.dropped.union(*dropped)) if dropped else effect
        for edge in self._graph.callers.get(chain.function, ()):
            if not edge.site.indirect and (lifted := self._effects.lift(edge, inner, chain)):
                yield Event(*lifted, edge.site.holding)

    def of(self, function: Function, what: str) -> list[Event]:
        return [event for event in self.events.get(function, ()) if event.effect.what == what]

    def while_held(self, what: str) -> Iterator[tuple[Hold, Event]]:
        """Where a callee is at fault under its own lock, its callers add nothing."""
        found = [
            (hold, event)
            for events in self.events.values()
            for event in events
            for hold in event.holding.may
            if event.effect.what == what and same_instance(hold.lock, event.effect.lock)
            if not hold.lock.loose and hold.lock.family not in event.effect.dropped and not self._is_done_once(event)
        ]
        places = {event.chain.place for _, event in found}
        return (item for item in found if places.isdisjoint(link.place for link in list(item[1].chain.links())[1:]))

    def _is_done_once(self, event: Event) -> bool:
        """Such an initialisation is over by the time that anything holds the lock."""
        calls = (self._knowledge.calls.get(edge.site.callee) for edge in event.chain.edges())
        return event.effect.what == INITIALISE and any(call and call.once for call in calls)

    @cached_property
    def inits(self) -> dict[str, list[Event]]:
        """By class."""
        found: dict[str, list[Event]] = {}
        for function in self.events:
            for event in self.of(function, INITIALISE):
                found.setdefault(event.effect.lock.cls, []).append(event)
        return found

    @cached_property
    def blank_statics(self) -> set[str]:
        return {name for unit in self._graph.symbols.units.values() for name in unit.blank_statics}

    def has_a_static_instance(self, cls: str) -> bool:
        """Whether a variable of its struct has an initialiser, which may set the lock up or be copied."""
        return owner_of(cls) in self._initialised_structs

    @cached_property
    def _initialised_structs(self) -> set[str]:
        return {name for unit in self._graph.symbols.units.values() for name in unit.initialised_structs}

    def is_all_read(self, cls: str) -> bool:
        """Whether it is private to a file or a folder that was read, to the last function."""
        return self._read.get("@" + owner_of(cls).partition("@")[2], False)

    @cached_property
    def _read(self) -> dict[str, bool]:
        found: dict[str, bool] = {}
        symbols = self._graph.symbols
        for path, unit in symbols.units.items():
            for mark in (mark_of(path, symbols.base), mark_of(os.path.dirname(path), symbols.base)):
                found[mark] = found.get(mark, True) and not unit.skipped
        return found

    @cached_property
    def _writers(self) -> dict[str, list[Function]]:
        found: dict[str, list[Function]] = {}
        for function in self._graph.symbols.functions:
            for access in function.accesses:
                if access.write:
                    found.setdefault(access.field, []).append(function)
        return found

    def assigners(self, lock: Lock) -> list[Function]:
        """The functions that store a value in such a lock, or in a struct around it."""
        names = (place_name(place) for place in containers(lock.address))
        return [function for name in names if name for function in self._writers.get(name, ())]

    def _initialisers(self, cls: str) -> set[Function]:
        """The functions that may initialise a lock of this class, by themselves or through calls."""
        queue = [event.chain.function for event in self.inits.get(cls, ())] + self._writers.get(cls, [])
        found, most = set(queue), len(queue) + _MOST_CALLERS
        for callee in queue:
            for edge in self._graph.callers.get(callee, ()):
                if edge.caller not in found and len(queue) < most:
                    found.add(edge.caller)
                    queue.append(edge.caller)
        return found


def containers(address: Term) -> list[Term]:
    """The address, and those of all that it lies in."""
    found = [address]
    while found[-1][0] in (FIELD, INDEX):
        found.append(found[-1][1])
    return found
