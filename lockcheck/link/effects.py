"""What a call may do, however deep: take a lock, sleep, or wait for deferred code."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from lockcheck.ir.facts import NOTHING_HELD, Function, Guards, Holding, Site
from lockcheck.ir.lock_classes import lock_class
from lockcheck.ir.ranges import IS_ZERO, NONZERO, constraint
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import (
    ADDRESSES,
    ANY,
    CONST,
    GLOBAL,
    OP,
    PARAM,
    ZERO,
    Term,
    binary,
    const,
    is_exportable,
    object_of,
    parts,
    plain,
    root_of,
    size,
    with_arguments,
)
from lockcheck.ir.tuples import make
from lockcheck.link.call_graph import CallGraph, Edge
from lockcheck.link.chains import Chain
from lockcheck.link.handlers import object_name
from lockcheck.packs.schema import Primitive

ACQUIRE, SLEEP, WAIT, FREE = "acquire", "sleep", "wait", "free"
IRQ, BH = 1, 2
DEAREST = 14
"""Each call and each doubt costs one. A dearer chain is more likely infeasible than not, and is not followed."""
_MOST_PER_FUNCTION = 96
_CHEAP = 5
_MOST_IF_DEAR = 40
"""A function that has this many effects takes on only cheap ones."""
_LIBRARY_USERS = 24
"""A function that is called from more folders than this is a library's."""
_MOST_FROM_A_LIBRARY = 4
_LIBRARY_TOLL = 4
"""What a library locks inside seldom matters far above it, and would be passed to most of the program."""
_MOST_GUARDS = 3
_UNTOUCHED = 2
_LARGEST_ADDRESS = 8
_NONE: frozenset[str] = frozenset()
_NO_LOCK = Lock(ANY, "", "")


@dataclass(slots=True, eq=False)
class Effect:
    what: str
    lock: Lock
    """For a wait: the object as `address`, its name as `cls`, and the channel as `kind`."""
    guards: Guards
    dropped: frozenset[str]
    """The classes of the caller's locks that are released first."""
    masked: int = 0
    """IRQ and BH, where they were disabled on the way."""


def masks(holding: Holding) -> int:
    """What may be disabled. Disabled interrupts keep bottom halves out as well."""
    found = 0
    for hold in holding.may:
        kind = hold.lock.kind
        found |= IRQ | BH if kind == "irq" else BH if kind == "bh" or hold.lock.cls == "rcu_bh" else 0
    return found


class Effects:
    def __init__(self, graph: CallGraph) -> None:
        self.graph = graph
        self.knowledge = graph.symbols.knowledge
        self._blocking = const(self.knowledge.blocking_bit)
        self._in_containers = tuple(f"{struct}." for struct in self.knowledge.names.containers)
        self.of: dict[Function, dict[Effect, Chain]] = {}
        self._allowance = {
            function: _MOST_FROM_A_LIBRARY for function, edges in graph.callers.items() if _is_a_librarys(edges)
        }
        """How many more effects each function of a library may pass to its callers."""
        self._queues: list[list[tuple[Effect, Chain]]] = [[] for _ in range(DEAREST + 1)]
        """The effects that are yet to be passed to callers, by cost."""
        self._outdone: set[int] = set()
        """The ids of the chains in those queues for which a cheaper one has been found."""
        self._distinct: dict[Hashable, Effect] = {}
        """Equal effects are one object, which is quick to look up and shared by all functions that have it."""
        primitives = self.knowledge.calls
        for function in graph.symbols.functions:
            for holding, effect, chain in self.acquisitions(function) if function.acquisitions else ():
                self._start(effect, holding, chain)
            for site in function.sites:
                if site.callee in primitives and not site.indirect:
                    for effect, chain in self._direct(function, site, primitives[site.callee]):
                        self._start(effect, site.holding, chain)
        # Cheapest first, so that each effect keeps its most convincing chain.
        for queue in self._queues[:DEAREST]:
            for effect, chain in queue:
                if id(chain) in self._outdone:
                    self._outdone.remove(id(chain))
                elif edges := graph.callers.get(chain.function):
                    self._pass_up(edges, effect, chain)
            queue.clear()
        del self._queues, self._outdone, self._distinct

    def _start(self, effect: Effect, holding: Holding, chain: Chain) -> None:
        self._offer(self._from_entry(effect, effect.lock.address, effect.lock.cls, effect.guards, holding), chain)

    def _pass_up(self, edges: list[Edge], effect: Effect, chain: Chain) -> None:
        """The hot loop of linking."""
        what, address, cls, known = effect.what, effect.lock.address, effect.lock.cls, self.of
        is_absolute = not effect.guards and (address is ANY or address[0] == GLOBAL)
        least, inner_doubt = chain.cost + 1, chain.doubt
        cheap = DEAREST if what == SLEEP else _CHEAP
        if what != SLEEP and what != FREE and chain.function in self._allowance:
            if not self._allowance[chain.function]:
                return
            self._allowance[chain.function] -= 1
            least += _LIBRARY_TOLL
        for edge in edges:
            doubt = edge.doubt
            if least + doubt > cheap and (least + doubt > DEAREST or len(known.get(edge.caller, ())) >= _MOST_IF_DEAR):
                continue
            if edge.choices and edge.is_through_parameter:
                continue
            site = edge.site
            if is_absolute and len(site.guards) <= _MOST_GUARDS:
                is_same = site.holding is NOTHING_HELD and not site.guards
                lifted = effect if is_same else self._from_entry(effect, address, cls, site.guards, site.holding)
            elif translated := self._translate(edge, effect):
                lifted = self._from_entry(effect, translated[0], translated[1], translated[2], site.holding)
                doubt += translated[3]
            else:
                continue
            longer = (least + doubt, inner_doubt + doubt, edge.caller, site.span, "", edge, chain, False)
            self._offer(lifted, make(Chain, longer))

    def _from_entry(self, effect: Effect, address: Term, cls: str, guards: Guards, holding: Holding) -> Effect:
        """An effect as seen from the function's entry. The other arguments describe it at a point inside."""
        what, dropped, masked = effect.what, effect.dropped, effect.masked
        if address is not ANY and address[0] != GLOBAL and not _is_worth_following(address):
            address = ANY
        if holding is not NOTHING_HELD:
            if dropped:
                dropped -= holding.must.intersection(h.lock.family for h in holding.may if not h.borrowed)
            if holding.dropped:
                dropped |= holding.dropped
            if what == ACQUIRE:
                masked |= masks(holding)
        manner = effect.lock[2:]
        key = (what, address, cls, manner, guards, dropped, masked)
        found = self._distinct.get(key)
        if found is None:
            found = self._distinct[key] = Effect(what, make(Lock, (address, cls, *manner)), guards, dropped, masked)
        return found

    def _offer(self, effect: Effect, chain: Chain) -> None:
        cost, what = chain.cost, effect.what
        if cost > DEAREST or (what == FREE and object_of(effect.lock.address)[0] != PARAM):
            return
        known = self.of.get(chain.function)
        if known is None:
            known = self.of[chain.function] = {}
        has_room = len(known) < _MOST_PER_FUNCTION or what == SLEEP
        other = known.setdefault(effect, chain) if has_room else known.get(effect)
        if other is not chain:
            if other is None or other.cost <= cost:
                return
            self._outdone.add(id(other))
            known[effect] = chain
        self._queues[cost].append((effect, chain))

    def acquisitions(self, function: Function) -> Iterator[tuple[Holding, Effect, Chain]]:
        """The effects of the function's own lock calls, each with the locks that are held there."""
        for hold, waits, holding, guards, doubt, _ in function.acquisitions:
            kind = self.knowledge.kinds[hold.lock.kind]
            if waits and kind.excludes:
                chain = Chain(doubt, doubt, function, hold.span, hold.name)
                yield holding, Effect(ACQUIRE, hold.lock, guards, _NONE, _own_mask(hold.lock)), chain
                if kind.sleeps:
                    yield holding, Effect(SLEEP, _NO_LOCK, guards, _NONE), chain._replace(label=f"taking `{hold.name}`")

    def _direct(self, function: Function, site: Site, primitive: Primitive) -> Iterator[tuple[Effect, Chain]]:
        for effect in self._of_primitive(primitive, site):
            label = plain(effect.lock.cls) if effect.what == ACQUIRE else f"`{site.callee}`"
            yield effect, Chain(site.doubt, site.doubt, function, site.span, label)

    def at(self, function: Function, site: Site, sleeps: bool = True) -> Iterator[tuple[Effect, Chain]]:
        """The effects of one call, in the caller's terms. Without `sleeps`, those of callees are left out."""
        if not site.indirect and (primitive := self.knowledge.calls.get(site.callee)):
            yield from self._direct(function, site, primitive)
        for edge in self.graph.edges(function, site):
            dearest = DEAREST - 1 - edge.doubt
            for effect, rest in self.of.get(edge.callee, {}).items():
                if rest.cost <= dearest and (sleeps or effect.what != SLEEP):
                    if (lifted := self.lift(edge, effect, rest)) and lifted[1].cost <= DEAREST:
                        yield lifted

    def _of_primitive(self, primitive: Primitive, site: Site) -> Iterator[Effect]:
        def argument(index: int | None) -> Term:
            return site.arguments[index] if index is not None and index < len(site.arguments) else ANY

        address = argument(primitive.lock) if primitive.named is None else (GLOBAL, primitive.named)
        cls = lock_class(address, self.knowledge.names.containers)
        dropped = frozenset((cls or "?", "irq", "bh")) if primitive.drops else _NONE
        if primitive.defers:
            dropped = frozenset(("bh",))
        test = None
        if primitive.gfp is not None:
            flags = argument(primitive.gfp) if primitive.gfp < len(site.arguments) else self._blocking
            test = binary("&", flags, self._blocking)
        elif primitive.sleeps_if is not None:
            test = argument(primitive.sleeps_if)
        if primitive.sleeps or primitive.takes or (test is not None and _truth(test)):
            yield Effect(SLEEP, _NO_LOCK, site.guards, dropped)
        elif test is not None and _truth(test) is None and _is_of_parameters(test):
            yield Effect(SLEEP, _NO_LOCK, (*site.guards, (test, True)), dropped)
        for name in primitive.takes:
            yield Effect(ACQUIRE, Lock((GLOBAL, name), name, "mutex"), site.guards, _NONE)
        if primitive.takes_own and cls:
            lock = Lock(address, cls, primitive.takes_own, masks=primitive.masks or "")
            yield Effect(ACQUIRE, lock, site.guards, _NONE, _own_mask(lock))
        if primitive.frees is not None:
            yield Effect(FREE, Lock(argument(primitive.frees), "", ""), site.guards, _NONE)
        if primitive.waits_for:
            awaited = argument(primitive.object)
            item = object_name(awaited) if primitive.object is not None and primitive.waits_for != "thread" else None
            folder = "" if item or awaited[0] == PARAM else "*"
            yield Effect(WAIT, Lock(awaited, item or folder, primitive.waits_for), site.guards, _NONE)

    def lift(self, edge: Edge, effect: Effect, chain: Chain) -> tuple[Effect, Chain] | None:
        """A callee's effect as the caller sees it at one call; None if the arguments rule it out."""
        translated = self._translate(edge, effect)
        if translated is None:
            return None
        address, cls, guards, doubt = translated
        lock = effect.lock
        if address is not lock.address or cls is not lock.cls:
            lock = make(Lock, (address, cls, *lock[2:]))
        if lock is not effect.lock or guards != effect.guards:
            effect = Effect(effect.what, lock, guards, effect.dropped, effect.masked)
        # Tests on an object that was only just made mostly find it in its default state.
        doubt += edge.doubt + (_UNTOUCHED if edge.site.fresh and chain.doubt else 0)
        longer = (chain.cost + 1 + doubt, chain.doubt + doubt, edge.caller, edge.site.span, "", edge, chain, False)
        return effect, make(Chain, longer)

    def is_ruled_out(self, edge: Edge, effect: Effect) -> bool:
        return any(_truth(with_arguments(test, edge.arguments)) is (not wanted) for test, wanted in effect.guards)

    def _translate(self, edge: Edge, effect: Effect) -> tuple[Term, str, Guards, int] | None:
        """The effect's address, class and guards in the caller's terms, and the doubt from the guards that are lost."""
        site, arguments = edge.site, edge.arguments
        doubt = 0
        guards = site.guards
        what, lock = effect.what, effect.lock
        for test, wanted in effect.guards:
            mine = with_arguments(test, arguments)
            truth = _truth(mine)
            if truth is None:
                if _wants_null_for_a_fresh_object(test, wanted, site):
                    return None
                if _is_of_parameters(mine):
                    if (mine, not wanted) in guards:
                        return None
                    guards = guards if (mine, wanted) in guards else (*guards, (mine, wanted))
                elif self.is_gfp_test(test):
                    return None
                elif not _is_routine(test, wanted, edge.callee):
                    doubt += 1
            elif truth != wanted:
                return None
        if len(guards) > _MOST_GUARDS:
            doubt += 1
            guards = guards[-_MOST_GUARDS:]
        address = theirs = lock.address
        cls = lock.cls
        if theirs is not ANY and theirs[0] != GLOBAL:
            address = with_arguments(theirs, arguments)
            if what == WAIT:
                owner = root_of(theirs)
                if owner[0] == PARAM and site.fresh >> owner[1] & 1:
                    return None  # The object was only just made, and none of its work is running.
                cls = cls or object_name(address) or ""
            elif not cls or cls.startswith(self._in_containers):
                cls = lock_class(address, self.knowledge.names.containers) or cls
        return address, cls, guards, doubt

    def is_gfp_test(self, test: Term) -> bool:
        return (test[0], *test[3:]) == (OP, self._blocking)


def _is_a_librarys(callers: list[Edge]) -> bool:
    return len(callers) > _LIBRARY_USERS and len({e.caller.path.rpartition("/")[0] for e in callers}) > _LIBRARY_USERS


@lru_cache(maxsize=50_000)
def _is_worth_following(address: Term) -> bool:
    return root_of(address)[0] in (PARAM, GLOBAL) and size(address) <= _LARGEST_ADDRESS and is_exportable(address)


def _is_routine(test: Term, wanted: bool, callee: Function) -> bool:
    """A check that a pointer is there, or of a size, says nothing about the caller's context."""
    atom, values = constraint(test, wanted)
    if atom[0] == PARAM and not callee.flags >> atom[1] & 1:
        return values == NONZERO
    return _compares_sizes(test)


@lru_cache(maxsize=10_000)
def _compares_sizes(test: Term) -> bool:
    return any(part[:2] == (OP, "<") for part in parts(test))


def _own_mask(lock: Lock) -> int:
    return 0 if not lock.masks else BH if lock.masks == "bh" else IRQ | BH


def _wants_null_for_a_fresh_object(test: Term, wanted: bool, site: Site) -> bool:
    subject, values = constraint(test, wanted)
    return values == IS_ZERO and subject[0] == PARAM and not site.indirect and bool(site.fresh >> subject[1] & 1)


def _truth(test: Term) -> bool | None:
    if test[0] == CONST:
        return None if test[1] is None else bool(test[1])
    if test[0] == OP and test[1] == "==" and test[3][:2] == ZERO[:2]:
        inner = _truth(test[2])
        return None if inner is None else not inner
    return True if test[0] in ADDRESSES else None


@lru_cache(maxsize=10_000)
def _is_of_parameters(test: Term) -> bool:
    found = parts(test)
    return len(found) < 30 and all(p[0] in (PARAM, CONST, OP) for p in found) and any(p[0] == PARAM for p in found)
