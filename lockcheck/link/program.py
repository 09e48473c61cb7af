"""The program as rules see it. Each view is worked out when it is first asked for."""

from collections.abc import Iterator
from functools import cache, cached_property, lru_cache, partial
from typing import NamedTuple

from lockcheck.ir.facts import OPTIONAL_LOCK, Access, Function, Hold, Holding, Succession, Transition
from lockcheck.ir.graph import Span
from lockcheck.ir.lock_classes import embedding_field, lock_class
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import INDEX, Term, object_of, parts
from lockcheck.link.blame import Blame, Culprit
from lockcheck.link.call_graph import CallGraph, Edge
from lockcheck.link.chains import Chain
from lockcheck.link.effects import ACQUIRE, SLEEP, Effect, Effects
from lockcheck.link.entry_locks import EntryLocks
from lockcheck.link.handlers import Handler, find_handlers
from lockcheck.link.handovers import HandOvers
from lockcheck.link.lock_order import Dependency, LockOrder
from lockcheck.link.pointer_targets import Pointers
from lockcheck.link.publication import is_private
from lockcheck.link.recursive_locks import recursive_classes
from lockcheck.link.symbols import Symbols
from lockcheck.packs.schema import Kind

_UNKNOWN_KIND = Kind(excludes=False)
_FEW_CALLS = 3


class Encounter(NamedTuple):
    """An effect that happens while the function at the start of its chain holds locks."""

    holds: tuple[Hold, ...]
    """Those that are still held by then, outermost first."""
    effect: Effect
    chain: Chain
    holding: Holding


class Program:
    def __init__(self, symbols: Symbols, blame: Blame) -> None:
        self.symbols = symbols
        self.knowledge = symbols.knowledge
        self.functions = symbols.functions
        self._blame = blame

    def culprits(self) -> Iterator[Culprit]:
        """The paths that end out of balance, each in the function where that starts."""
        return iter(self._culprits)

    def is_at_fault(self, function: Function) -> bool:
        """Whether it is blamed for an imbalance, beyond doubt."""
        return function in self._at_fault

    @cached_property
    def _at_fault(self) -> set[Function]:
        return {culprit.function for culprit in self._culprits if not culprit.doubt}

    @cached_property
    def _culprits(self) -> list[Culprit]:
        return [self._given_hand_overs(culprit) for culprit in self._blame.culprits()]

    def _given_hand_overs(self, culprit: Culprit) -> Culprit:
        function, imbalance, doubt = culprit
        if not doubt and (other := self.hand_overs.other_side(function, imbalance)):
            return culprit._replace(doubt=f"`{other.name}` may {'release' if imbalance.acquired else 'take'} it")
        return culprit

    @cached_property
    def hand_overs(self) -> HandOvers:
        return HandOvers(self.calls, self._blame)

    @cached_property
    def pointers(self) -> Pointers:
        return Pointers(self.symbols)

    @cached_property
    def calls(self) -> CallGraph:
        return CallGraph(self.symbols, self.pointers)

    def callers(self, function: Function) -> list[Edge]:
        return self.calls.callers.get(self.symbols.by_symbol[function.symbol], [])

    @cached_property
    def handlers(self) -> dict[Function, list[Handler]]:
        """The functions that the platform calls."""
        found: dict[Function, list[Handler]] = {}
        for handler in find_handlers(self.symbols, self.pointers):
            found.setdefault(handler.function, []).append(handler)
        return found

    def is_callback(self, function: Function) -> bool:
        """Whether it is registered with other code, or runs deferred."""
        slots = self.pointers.slots_of.get(function, ())
        deferred = any(handler.channel not in (None, "sysfs") for handler in self.handlers.get(function, ()))
        return deferred or any(slot in self.pointers.registered for slot in slots)

    @cached_property
    def entry(self) -> EntryLocks:
        """What the callers that were read hold."""
        return EntryLocks(self.calls, self.handlers, lambda function: False)

    @cached_property
    def certain_entry(self) -> EntryLocks:
        """What every caller holds, read or not."""
        return EntryLocks(self.calls, self.handlers, self.is_open)

    def is_open(self, function: Function) -> bool:
        """Whether code that was not read may call it, under locks of its own."""
        if not function.static or function.path.endswith(".h"):
            return True
        if function in self.handlers:
            return False
        slots = self.pointers.slots_of.get(function, ())
        # Only a pointer that is private to its file or folder has no other callers.
        is_public = any("@" not in slot or not ("#" in slot or self.calls.is_followed(slot)) for slot in slots)
        return is_public or function not in self.calls.callers

    def must_hold(self, function: Function, holding: Holding) -> frozenset[str]:
        """The classes that are surely held at a point, by the function or by all its callers."""
        return (self.entry.must(function) - holding.dropped) | holding.must

    def is_private(self, function: Function, address: Term) -> bool:
        return is_private(self.calls, function, address)

    def replaces_a_pointer(self, function: Function, store: Access) -> bool:
        """Whether a store retargets a pointer in an object that others can see."""
        return store.retargets and not store.private and not self.is_private(function, store.address)

    @cached_property
    def _recursive(self) -> set[str]:
        return recursive_classes(self.symbols)

    def is_recursive(self, lock: Lock) -> bool:
        """Whether a lock of this class is set up so that its holder may take it again."""
        return lock.cls in self._recursive

    def takers(self, cls: str) -> list[Function]:
        """The functions that acquire this class themselves."""
        return self._takers.get(cls, [])

    @cached_property
    def _takers(self) -> dict[str, list[Function]]:
        found: dict[str, list[Function]] = {}
        for function in self.functions:
            for cls in {taking.hold.lock.cls for taking in function.acquisitions}:
                found.setdefault(cls, []).append(function)
        return found

    def is_revert(self, succession: Succession) -> bool:
        """Whether the second exchange goes back to the first one's start, or to a state that leads there."""
        start, published, final = succession.states
        steps = {(step.old, step.new) for _, step in self.machines.get(succession.field, ()) if step.exchange}
        return "*" not in succession.states and published != final and (final == start or (final, start) in steps)

    @cached_property
    def effects(self) -> Effects:
        return Effects(self.calls)

    def effects_of(self, function: Function, what: str) -> list[tuple[Effect, Chain]]:
        return [item for item in self.effects.of.get(function, {}).items() if item[0].what == what]

    @cached_property
    def _kinds(self) -> dict[str, str]:
        return {a.hold.lock.cls: a.hold.lock.kind for function in self.functions for a in function.acquisitions}

    def kind(self, lock: Lock) -> Kind:
        """An assertion does not say what kind its lock is, so that is taken from where the class is acquired."""
        return self.knowledge.kinds.get(lock.kind or (lock.cls and self._kinds.get(lock.cls, "")), _UNKNOWN_KIND)

    def are_apart(self, first: Lock, second: Lock) -> bool:
        """Whether two locks of one class may be two to lockdep, since their struct is embedded in several places."""
        one, other = embedding_field(first.address), embedding_field(second.address)
        return len(self._embeddings.get(first.cls, ())) > 1 and not (one and one == other)

    @cached_property
    def _embeddings(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for function in self.functions:
            holds = [taking.hold for taking in function.acquisitions]
            holds += [hold for site in function.sites for hold in site.holding.may if hold.through or hold.borrowed]
            for hold in holds:
                if field := embedding_field(hold.lock.address):
                    found.setdefault(hold.lock.cls, set()).add(field)
        return found

    def is_split(self, lock: Lock) -> bool:
        """Whether it is one of an array of locks to which the code gives lockdep classes of their own."""
        return lock.cls in self._split and any(part[0] == INDEX for part in parts(lock.address))

    def has_a_class_for_each_instance(self, cls: str) -> bool:
        return self._split.get(cls, False)

    @cached_property
    def _split(self) -> dict[str, bool]:
        """Each with whether its key lies in the same object as the lock."""
        splitting = {name: call.lock or 0 for name, call in self.knowledge.calls.items() if call.splits}
        found: dict[str, bool] = {}
        for _, site in self.symbols.primitive_calls(splitting):
            if arguments := site.arguments[splitting[site.callee] :]:
                cls = lock_class(arguments[0], self.knowledge.names.containers)
                found[cls] = found.get(cls, False) or object_of(arguments[0]) in map(object_of, arguments[1:2])
        return found

    def nests(self, cls: str) -> bool:
        """Whether one lock of this class is ever taken inside another, under a subclass."""
        return any(a.hold.lock.subclass and a.hold.lock.cls == cls for f in self.takers(cls) for a in f.acquisitions)

    def excludes(self, cls: str) -> bool:
        """Whether holding a lock of this class keeps other tasks out."""
        return cls not in self.knowledge.kinds and self.knowledge.kinds.get(self._kinds.get(cls, ""), Kind()).excludes

    def encounters(self, what: str) -> list[Encounter]:
        """Every effect of one sort that happens under a lock, directly or through calls; sleeps under an atomic one."""
        return self._encounters.get(what, [])

    @cached_property
    def _encounters(self) -> dict[str, list[Encounter]]:
        found: dict[str, list[Encounter]] = {}
        effects = self.effects
        # What follows from a missing unlock is not reported again.
        leaks = self._blame.lost_holds()
        for function in self.functions:
            events = (
                [event for event in effects.acquisitions(function) if event[0].may] if function.acquisitions else []
            )
            for site in function.sites:
                if site.holding.may:
                    is_atomic = any(self.kind(hold.lock).atomic for hold in site.holding.may)
                    events += [(site.holding, *event) for event in effects.at(function, site, sleeps=is_atomic)]
            if not events:
                continue
            leaked, is_shaky = leaks.get(function), cache(partial(self._is_shaky, function))
            for holding, effect, chain in events:
                is_unused = bool(effect.guards) and self._no_caller_enables(function, effect)
                for holds, weighed in self._still_held(holding, effect, chain):
                    if leaked:
                        holds = tuple(hold for hold in holds if hold.span not in leaked)
                    shaky = holds if is_unused else tuple([hold for hold in holds if is_shaky(hold, chain.span)])
                    for group in (tuple([h for h in holds if h not in shaky]), shaky) if shaky else (holds,):
                        if group and (effect.what != SLEEP or any(self.kind(hold.lock).atomic for hold in group)):
                            weighed = weighed._replace(shaky=True) if group is shaky else weighed
                            found.setdefault(effect.what, []).append(Encounter(group, effect, weighed, holding))
        return found

    def _no_caller_enables(self, function: Function, effect: Effect) -> bool:
        """Whether the arguments of every call rule it out, and no other call is to be expected."""
        edges = self.callers(function)
        if not edges or self.symbols.is_exported(function) or function in self.pointers.slots_of:
            return False
        return all(self.effects.is_ruled_out(edge, effect) for edge in edges)

    def _is_shaky(self, function: Function, hold: Hold, at: Span) -> bool:
        """Whether it may be gone by then, or was taken by a callee that is more than a wrapper."""
        callee = self.symbols.resolve(hold.through, function) if hold.through else None
        if callee is not None and (len(callee.sites) > _FEW_CALLS or callee.summary.reach > _FEW_CALLS):
            return True
        return self.hand_overs.may_be_gone(function, hold, at)

    def _still_held(self, holding: Holding, effect: Effect, chain: Chain) -> list[tuple[tuple[Hold, ...], Chain]]:
        if "?" in effect.dropped or not effect.dropped.isdisjoint(self._unclassed):
            return []
        holds = tuple([h for h in holding.may if not h.lock.loose and h.lock.family not in effect.dropped])
        # A test further down may be the one that decided whether to take the lock.
        asks_the_caller = effect.guards and (chain.edge is None or effect.guards != chain.edge.site.guards)
        if not (asks_the_caller or chain.inner_doubt):
            return [(holds, chain)]
        sure = tuple([hold for hold in holds if hold.lock.family in holding.must])
        if asks_the_caller or len(sure) == len(holds):
            return [(sure, chain)]
        doubted = chain._replace(doubt=chain.doubt + OPTIONAL_LOCK)
        return [(sure, chain), (tuple(hold for hold in holds if hold not in sure), doubted)]

    @cached_property
    def _unclassed(self) -> frozenset[str]:
        """The families of locks whose class is not known: such a lock may be any of the caller's."""
        return frozenset(name for name, kind in self.knowledge.kinds.items() if kind.excludes)

    @cached_property
    def order(self) -> LockOrder:
        return LockOrder(self._dependencies())

    def _dependencies(self) -> Iterator[Dependency]:
        @lru_cache(maxsize=8)
        def excluding(classes: frozenset[str]) -> frozenset[str]:
            return frozenset(filter(self.excludes, classes))

        for holds, effect, chain, holding in self.encounters(ACQUIRE):
            inner = self.kind(effect.lock)
            # To sleep under a spinlock is another rule's matter, and mostly a path that cannot be.
            if effect.lock.cls and inner.owned and not (inner.sleeps and any(self.kind(h.lock).atomic for h in holds)):
                readers = {hold.lock.cls for hold in holding.may if hold.lock.shared}
                gates = excluding(self.must_hold(chain.function, holding))
                if readers or effect.dropped:
                    gates = gates - readers - effect.dropped
                if effect.lock.cls in gates and self.is_recursive(effect.lock):
                    continue
                for hold in holds:
                    kind = self.kind(hold.lock)
                    if hold.lock.cls and kind.excludes and kind.owned:
                        yield Dependency(hold, effect.lock, chain, gates)

    @cached_property
    def machines(self) -> dict[str, list[tuple[Function, Transition]]]:
        """For each state field, every exchange and store of a state."""
        found: dict[str, list[tuple[Function, Transition]]] = {}
        for function in self.functions:
            for transition in function.transitions if not function.variant else ():
                found.setdefault(transition.field, []).append((function, transition))
        return found
