"""Who takes elements out of collections, and whether that can happen while another function uses one."""

from typing import NamedTuple

from lockcheck.ir.facts import Function, Holding, StaleUse
from lockcheck.ir.lock_classes import is_private_name, owner_of
from lockcheck.ir.terms import place_name, plain
from lockcheck.link.places import Place
from lockcheck.link.primitive_effects import WAIT
from lockcheck.link.program import Program


class Removal(NamedTuple):
    at: Place
    holding: Holding
    lockless: bool = False
    """It is made for RCU readers."""


class Removals:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._by_key: dict[str, list[Removal]] = {}
        """By the collection, by the element's struct, and by the global locks held."""
        calls = program.knowledge.calls
        unlinking = {name: call.unlinks for name, call in calls.items() if call.unlinks is not None}
        for function, site in program.symbols.primitive_calls(unlinking):
            for link in site.arguments[unlinking[site.callee] :][:1]:
                name = place_name(link) or ""
                removal = Removal(Place(function, site.span), site.holding, calls[site.callee].for_readers)
                for key in filter(None, (name, _struct(name), *sorted(c for c in site.holding.must if "." not in c))):
                    self._by_key.setdefault(key, []).append(removal)
        for function in program.functions:
            for access in function.accesses:
                if access.clears and access.holding.may:
                    self._by_key.setdefault(access.field, []).append(
                        Removal(Place(function, access.span), access.holding)
                    )

    def of(self, use: StaleUse) -> list[Removal]:
        """Those that can take the element out of the collection where it was found."""
        program, guard = self.program, use.hold.lock
        by_collection = self._by_key.get(use.collection, [])
        # A struct from a shared header is on the lists of unrelated code, so only a lock ties two of its uses together.
        is_tied = is_private_name(use.field) or program.excludes(guard.cls)
        known = by_collection + (self._by_key.get(_struct(use.field), []) if is_tied else [])
        if not program.excludes(guard.cls):
            known += (removal for link in program.lists.links(use.collection) for removal in self._by_key.get(link, ()))
            return [removal for removal in known if removal in by_collection or removal.lockless]
        known = known or (self._by_key.get(guard.cls, []) if use.how == "walk" else [])
        # The same struct may be on other lists, under other locks.
        return [removal for removal in known if guard.cls in program.must_hold(removal.at.function, removal.holding)]

    def frees(self, removal: Removal) -> bool:
        calls, at = self.program.knowledge.calls, removal.at
        later = [calls[site.callee] for site in at.function.sites if site.span >= at.span and site.callee in calls]
        moves = bool(later) and later[0].unlinks is not None and len(later[0].writes) > 1
        return not moves and any(call.frees is not None for call in later)

    def waits_first(self, removal: Removal) -> bool:
        """Whether it waits for another task, mostly the element's users, before it goes on."""
        knowledge = self.program.knowledge
        earlier = (site.callee for site in removal.at.function.sites if site.span < removal.at.span)
        return any(
            name in knowledge.names.waits_for_others
            or (name in knowledge.calls and knowledge.calls[name].until is not None)
            for name in earlier
        )

    def is_kept_out(self, user: Function, use: StaleUse, removal: Removal) -> bool:
        """Whether a caller of the user, or its caller, holds something that may keep the remover out."""
        program, remover = self.program, removal.at.function
        near = program.callers(user)
        edges = [*near, *(edge for first in near for edge in program.callers(first.caller))]
        outer = [hold.lock for edge in edges for hold in edge.site.holding.may]
        if program.kind(use.hold.lock).defers_frees:
            return False  # A read section is there for the callers that hold no lock.
        if any(program.kind(lock).defers_frees for lock in outer):
            return True
        theirs = {*program.entry.must(remover), *(taking.hold.lock.cls for taking in remover.acquisitions)}
        return any(
            lock.cls in theirs and lock.cls != use.hold.lock.cls and program.excludes(lock.cls) for lock in outer
        )

    def take_turns(self, user: Function, removal: Removal) -> bool:
        """Whether one handler runs both, the remover first waits for it, or they are two targets of one slot."""
        program, (remover, span) = self.program, removal.at
        mine, theirs = (program.pointers.slots_of.get(function, ()) for function in (user, remover))
        if any("." in slot and slot in theirs for slot in mine):
            return True
        starts = program.starts(user)
        handlers = [handler for start in starts for handler in program.handlers.get(start, ())]
        channels = {handler.channel for handler in handlers}
        if len(channels) != 1 or not starts <= program.handlers.keys() or not channels.isdisjoint((None, "sysfs")):
            return False
        others = program.starts(remover)
        if (
            len(starts) == 1
            and starts <= others
            and all(program.life_cycles.runs_alone(f, "") for f in others - starts)
        ):
            return True
        waits = (e.lock for e, chain in program.effects_of(remover, WAIT) if not chain.rest and chain.span < span)
        return any(
            lock.kind in channels and (lock.kind == "irq" or lock.cls in {h.object for h in handlers}) for lock in waits
        )


def _struct(field: str) -> str:
    return owner_of(field) if "." in plain(field) else ""
