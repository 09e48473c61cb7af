"""The effects that start in a function: those of its own lock calls, and of the other calls that packs describe."""

from collections.abc import Container, Iterator

from msgspec import Struct
from msgspec.structs import replace

from lockcheck.ir.facts import Function, Guards, Holding, Site
from lockcheck.ir.lock_classes import lock_class
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import ANY, GLOBAL, PARAM, Term, binary, const, is_of_parameters, plain, truth_of
from lockcheck.link.call_graph import cost_of
from lockcheck.link.chains import Chain
from lockcheck.link.handlers import BY_OBJECT, awaited_name
from lockcheck.packs.schema import Knowledge, Primitive

ACQUIRE, SLEEP, WAIT, FREE, UNMASK, REENTER = "acquire", "sleep", "wait", "free", "unmask", "reenter"
IRQ, BH = 1, 2
_NONE: frozenset[str] = frozenset()
_NO_LOCK = Lock(ANY, "", "")


class Effect(Struct, eq=False, gc=False):
    what: str
    lock: Lock
    """For a wait: the object as `address`, its name as `cls`, and the channel as `kind`.
    For an unmasking: `irq` or `bh` as `kind`, or none where a call only wants interrupts to be enabled.
    For a reentry: the slot of the operation that the platform may call, as `cls`.
    For a sleep: `bh` as `kind` if an interrupt may make the call, and `irq` if interrupts may be disabled."""
    guards: Guards
    dropped: frozenset[str]
    """The classes of the caller's locks that are released first."""
    masked: int = 0
    """IRQ and BH, where they were disabled on the way."""


def masks(holding: Holding, masking_sections: Container[str]) -> int:
    """What may be disabled. Disabled interrupts keep bottom halves out as well."""
    found = 0
    for hold in holding.may:
        kind = hold.lock.kind or hold.lock.cls
        found |= IRQ | BH if kind == "irq" else BH if kind == "bh" or hold.lock.cls in masking_sections else 0
    return found


class PrimitiveEffects:
    def __init__(self, knowledge: Knowledge, softirq_work: Container[str | None]) -> None:
        self.knowledge = knowledge
        self._softirq_work = softirq_work
        self.described = dict.fromkeys(knowledge.names.known_sleepers, Primitive(sleeps=True)) | knowledge.calls
        """The calls that have effects of their own."""
        self._blocking = const(knowledge.blocking_bit)
        self._reentered: dict[str, list[str]] = {}
        for slot, upcall in knowledge.upcalls.items():
            for name in upcall.reentered_by:
                self._reentered.setdefault(name, []).append(slot)

    def global_lock(self, name: str) -> Lock:
        return Lock((GLOBAL, name), name, self.knowledge.sleeping_kind)

    def of(self, function: Function) -> Iterator[tuple[Holding, Effect, Chain]]:
        """All that start in it, each with the locks that are held there."""
        yield from self.of_locking(function)
        primitives = self.described
        for site in function.sites:
            if site.callee in primitives and not site.indirect:
                for effect, chain in self.of_call(function, site, primitives[site.callee]):
                    yield site.holding, effect, chain
            if plain(site.callee) in self._reentered:
                yield from ((site.holding, *reentry) for reentry in self.reentries(function, site))

    def reentries(self, function: Function, site: Site) -> Iterator[tuple[Effect, Chain]]:
        name = plain(site.callee)
        for slot in self._reentered.get(name, ()):
            chain = Chain(cost_of(site.premises), 0, function, site.span, f"`{name}`", site.premises)
            yield Effect(REENTER, Lock(ANY, slot, ""), site.guards, _NONE), chain

    def of_locking(self, function: Function) -> Iterator[tuple[Holding, Effect, Chain]]:
        """Each with the locks that are held there."""
        for hold, waits, holding, guards, premises in function.acquisitions:
            kind = self.knowledge.kinds[hold.lock.kind]
            if waits and kind.excludes:
                chain = Chain(cost_of(premises), 0, function, hold.span, hold.name, premises)
                yield holding, Effect(ACQUIRE, hold.lock, guards, _NONE, _own_mask(hold.lock)), chain
                if kind.sleeps:
                    yield holding, Effect(SLEEP, _NO_LOCK, guards, _NONE), replace(chain, label=f"taking `{hold.name}`")
        for mask, callee, holding, guards, premises, span in function.unmaskings:
            chain = Chain(cost_of(premises), 0, function, span, f"`{callee}`", premises)
            yield holding, Effect(UNMASK, Lock(ANY, "", mask), guards, _NONE), chain

    def of_call(self, function: Function, site: Site, primitive: Primitive) -> Iterator[tuple[Effect, Chain]]:
        for effect in self._effects(function, site, primitive):
            label = plain(effect.lock.cls) if effect.what == ACQUIRE else f"`{plain(site.callee)}`"
            yield effect, Chain(cost_of(site.premises), 0, function, site.span, label, site.premises)

    def _effects(self, function: Function, site: Site, primitive: Primitive) -> Iterator[Effect]:
        address = _argument(site, primitive.lock) if primitive.named is None else (GLOBAL, primitive.named)
        cls = lock_class(address, self.knowledge.names.containers)
        guards = self._guards_of_sleep(site, primitive)
        if guards is not None and not self._spins(function, site, primitive):
            dropped = frozenset((cls or "?", "irq", "bh")) if primitive.drops else _NONE
            bears = "bh" if primitive.defers else "irq" if primitive.enables_interrupts else ""
            yield Effect(SLEEP, Lock(ANY, "", bears), guards, dropped)
            yield from self._implied(site, primitive, guards)
        for name in primitive.takes:
            yield Effect(ACQUIRE, self.global_lock(name), site.guards, _NONE)
        if primitive.takes_own and cls:
            lock = Lock(address, cls, primitive.takes_own, masks=primitive.masks or "")
            yield Effect(ACQUIRE, lock, site.guards, _NONE, _own_mask(lock))
            if primitive.masks in ("irq", "bh"):
                yield Effect(UNMASK, Lock(ANY, "", primitive.masks), site.guards, _NONE)
        if primitive.wants_interrupts:
            yield Effect(UNMASK, _NO_LOCK, site.guards, _NONE)
        if primitive.frees is not None:
            yield Effect(FREE, Lock(_argument(site, primitive.frees), "", ""), site.guards, _NONE)
        if channel := primitive.waits_for:
            awaited = _argument(site, primitive.object)
            item = primitive.queue or awaited_name(awaited, channel, function, self.knowledge)
            if item or awaited[0] == PARAM or channel not in BY_OBJECT:
                unnamed = "" if awaited[0] == PARAM else "*"
                yield Effect(WAIT, Lock(awaited, item or unnamed, channel), site.guards, _NONE)

    def _spins(self, function: Function, site: Site, primitive: Primitive) -> bool:
        return primitive.spins_for_softirq and (
            awaited_name(_argument(site, primitive.object), "work", function, self.knowledge) in self._softirq_work
        )

    def _guards_of_sleep(self, site: Site, primitive: Primitive) -> Guards | None:
        if primitive.sleeps or primitive.takes:
            return site.guards
        if primitive.gfp is not None:
            return _also(site.guards, binary("&", self._flags(site, primitive.gfp), self._blocking))
        return None if primitive.sleeps_if is None else _also(site.guards, _argument(site, primitive.sleeps_if))

    def _flags(self, site: Site, index: int) -> Term:
        """Where they are left out, they allow everything."""
        return site.arguments[index] if index < len(site.arguments) else const(-1)

    def _implied(self, site: Site, primitive: Primitive, asleep: Guards) -> Iterator[Effect]:
        for name, implied in self.knowledge.implied_locks.items():
            guards = asleep if site.callee in implied.calls else None
            if implied.allocating and primitive.gfp is not None:
                bit = const(self.knowledge.constants[implied.allocating])
                guards = _also(asleep, binary("&", self._flags(site, primitive.gfp), bit))
            if guards is not None and site.holding.must.isdisjoint(implied.unless):
                yield Effect(ACQUIRE, self.global_lock(name), guards, _NONE)


def _argument(site: Site, index: int | None) -> Term:
    return site.arguments[index] if index is not None and index < len(site.arguments) else ANY


def _also(guards: Guards, test: Term) -> Guards | None:
    """None unless the test passes, or the arguments can make it."""
    if (truth := truth_of(test)) is not None:
        return guards if truth else None
    return (*guards, (test, True)) if is_of_parameters(test) else None


def _own_mask(lock: Lock) -> int:
    return 0 if not lock.masks else BH if lock.masks == "bh" else IRQ | BH
