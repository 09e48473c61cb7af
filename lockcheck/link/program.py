"""The program as rules see it. Each view is worked out when it is first asked for."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import Any, NamedTuple

from msgspec.structs import replace

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Access, Fault, Function, Hold, Holding, Imbalance, Succession, Transition
from lockcheck.ir.graph import Graph, Span
from lockcheck.ir.lock_classes import embedding_field, holding_place, lock_class, owner_of, wrapper_place
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import GLOBAL, INDEX, PARAM, Term, object_of, parts, with_arguments
from lockcheck.ir.tuples import make
from lockcheck.link.call_graph import CallGraph, Edge
from lockcheck.link.chains import Chain
from lockcheck.link.contracts import Contracts
from lockcheck.link.effects import Effects
from lockcheck.link.entry_locks import EntryLocks
from lockcheck.link.handed_holds import helpers_holding
from lockcheck.link.handlers import Handler, find_handlers
from lockcheck.link.hidden_effects import HiddenEffects
from lockcheck.link.lists import Lists
from lockcheck.link.lock_lives import LockLives
from lockcheck.link.lock_order import Dependency, LockOrder
from lockcheck.link.operation_tables import OperationTables
from lockcheck.link.pointer_targets import Pointers
from lockcheck.link.primitive_effects import ACQUIRE, SLEEP, WAIT, Effect
from lockcheck.link.private_types import private_types
from lockcheck.link.programs import Programs
from lockcheck.link.publication import LifeCycles, is_private
from lockcheck.link.recursive_locks import Recursive, recursive_locks
from lockcheck.link.semaphores import semaphores_as_locks
from lockcheck.link.slot_contracts import SlotContracts
from lockcheck.link.symbols import Symbols
from lockcheck.link.task_budgets import Budget
from lockcheck.packs.schema import Kind

_UNKNOWN_KIND = Kind(excludes=False)


class Encounter(NamedTuple):
    """An effect that happens while the function at the start of its chain holds locks."""

    holds: tuple[Hold, ...]
    """Those that are still held by then, outermost first."""
    effect: Effect
    chain: Chain
    holding: Holding


class Program:
    def __init__(self, symbols: Symbols, contracts: Contracts) -> None:
        self.symbols = symbols
        self.knowledge = symbols.knowledge
        self.functions = symbols.functions
        self._direct_contracts = contracts
        self.private_types = cache(private_types)
        self.access_graph: Callable[[Function], Graph | None] = lambda function: None
        """Builds a function's graph again, with all its accesses. Whoever has the sources sets it."""
        self.cut_short_tasks: dict[Function, set[Budget]] = {}
        """The entry points and threads for which the search for races ran out of a budget."""
        self.configurers = cache(self._configurers)
        self.under_a_reader = cache(self._under_a_reader)
        self._inside: dict[tuple[str, ...], set[Function]] = {}

    @cached_property
    def contracts(self) -> Contracts:
        contracts = self._direct_contracts
        contracts.infer(SlotContracts(self.calls, contracts).evidence)
        return contracts

    @cached_property
    def hidden_effects(self) -> HiddenEffects:
        return HiddenEffects(self.calls, self.contracts)

    @cached_property
    def programs(self) -> Programs:
        return Programs(self.symbols)

    @cached_property
    def tables(self) -> OperationTables:
        return OperationTables(self.calls)

    @cached_property
    def life_cycles(self) -> LifeCycles:
        return LifeCycles(self.calls)

    @cached_property
    def lists(self) -> Lists:
        return Lists(self.functions)

    @cached_property
    def lives(self) -> LockLives:
        return LockLives(self.effects)

    @cached_property
    def pointers(self) -> Pointers:
        return Pointers(self.symbols)

    @cached_property
    def calls(self) -> CallGraph:
        return CallGraph(self.symbols, self.pointers)

    def callers(self, function: Function) -> tuple[Edge, ...]:
        return self.calls.callers.get(self.symbols.by_symbol[function.symbol], ())

    @cached_property
    def handlers(self) -> dict[Function, list[Handler]]:
        """The functions that the platform calls."""
        found: dict[Function, list[Handler]] = {}
        for handler in find_handlers(self.symbols, self.pointers):
            found.setdefault(handler.function, []).append(handler)
        return found

    def handlers_of(self, channel: str | None, name: str | None) -> list[Handler]:
        """Those that are waited for through one field or global."""
        return self._by_object.get((channel, name), [])

    @cached_property
    def _by_object(self) -> dict[tuple[str | None, str | None], list[Handler]]:
        found: dict[tuple[str | None, str | None], list[Handler]] = {}
        for handler in (handler for group in self.handlers.values() for handler in group if handler.object):
            found.setdefault((handler.channel, handler.object), []).append(handler)
        return found

    def faults(self, *kinds: str) -> Iterator[tuple[Function, Fault]]:
        """What the flow pass found wrong on one path, whoever calls the function."""
        return ((function, fault) for function in self.functions for fault in function.faults if fault.kind in kinds)

    def imbalances(self) -> Iterator[tuple[Function, Imbalance]]:
        return self.contracts.imbalances()

    def passes_a_callback(self, chain: Chain) -> bool:
        return any(edge.site.indirect and edge.site.callee in self.pointers.registered for edge in chain.edges())

    def is_callback(self, function: Function) -> bool:
        """Whether it is registered with other code, or runs deferred."""
        slots = self.pointers.slots_of.get(function, ())
        deferred = any(handler.channel not in (None, "sysfs") for handler in self.handlers.get(function, ()))
        return deferred or any(slot in self.pointers.registered for slot in slots)

    @cached_property
    def entry(self) -> EntryLocks:
        """What the callers that were read hold."""
        left_out = {symbol: entry.by_those_read for symbol, entry in self.symbols.elsewhere.entries.items()}
        return EntryLocks(self.calls, self.handlers, lambda function: left_out.get(function.symbol))

    @cached_property
    def certain_entry(self) -> EntryLocks:
        """What every caller holds, read or not."""
        left_out = {symbol: entry.by_all for symbol, entry in self.symbols.elsewhere.entries.items()}
        return EntryLocks(
            self.calls, self.handlers, lambda f: left_out.get(f.symbol, frozenset()) if self.is_open(f) else None
        )

    def only_runs_under(self, function: Function, family: str) -> bool:
        """A helper that is handed the function by name runs it under the locks of the caller that hands it over."""
        if family in self.certain_entry.must(function):
            return True
        if function not in self._only_handed:
            return False
        edges = (edge for edge in self.callers(function) if not edge.is_through_parameter)
        return all(family in self.certain_entry.at(edge) for edge in edges)

    @cached_property
    def _only_handed(self) -> set[Function]:
        handed = {edge.callee.symbol for edge in self.calls.handed if not edge.is_through_parameter}
        return {
            function
            for symbol in handed
            for function in self.symbols.variants(symbol)
            if function.static and function not in self.handlers
            if all("#" in slot for slot in self.pointers.slots_of.get(function, ()))
        }

    def starts(self, function: Function) -> set[Function]:
        """The handlers, and the functions with no direct caller, that lead to it."""

        def callers(callee: Function) -> list[Function]:
            return [edge.caller for edge in self.callers(callee) if not edge.site.indirect]

        return {f for f in reachable([function], callers) if f in self.handlers or not callers(f)}

    def is_a_setting(self, variable: str) -> bool:
        """Whether no function that was read changes a global, so that it has nothing to do with other state."""
        return variable not in self._setters

    def is_open(self, function: Function) -> bool:
        """Whether code that was not read may call it, under locks of its own."""
        if not function.static or function.path.endswith(".h") or function.symbol in self.symbols.elsewhere.entries:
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
    def _recursive(self) -> Recursive:
        return recursive_locks(self.symbols, self.access_graph)

    def is_recursive(self, lock: Lock) -> bool:
        """Whether a lock of this class is set up so that its holder may take it again."""
        owner = object_of(lock.address)
        return lock.cls in self._recursive.classes or (owner[0] == GLOBAL and owner[1] in self._recursive.classes)

    def may_be_recursive(self, function: Function, lock: Lock) -> bool:
        """Also where it has no class, but lies on a stack or is passed to the function, and is set up so there."""
        queue = [(function, lock.address)]
        for current, address in queue if not lock.cls and (self._recursive.classes or self._recursive.locals) else ():
            named = lock._replace(address=address, cls=lock_class(address, self.knowledge.names.containers))
            if (current, address) in self._recursive.locals or self.is_recursive(named):
                return True
            if address[0] == PARAM:
                passed = [(e.caller, with_arguments(address, e.arguments)) for e in self.callers(current)]
                for starter, span in (handler.at for handler in self.handlers.get(current, ())):
                    passed += [(starter, site.arguments[-1]) for site in starter.sites if site.span == span]
                queue += [each for each in dict.fromkeys(passed) if each not in queue]
        return self.is_recursive(lock)

    def chooser_of_type(self, lock: Lock) -> Function | None:
        """A function that sets such a lock up with a type which is not known, and so may be recursive."""
        return self._recursive.perhaps.get(lock.cls)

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

    def storers(self, target: Function) -> list[Function]:
        """The functions that put its address into a slot."""
        return self._storers.get(target.symbol, [])

    @cached_property
    def _storers(self) -> dict[str, list[Function]]:
        found: dict[str, list[Function]] = {}
        for function in self.functions:
            for flow in function.flows:
                found.setdefault(flow.source, []).append(function)
        return found

    def _configurers(self, field: str) -> dict[str, Function]:
        """The functions that set a field or have a callee set it, by the private types that they work on."""
        setters = self._setters.get(field, [])
        callers = (caller for setter in setters for caller in self.symbols.direct_callers(setter.symbol))
        return {name: function for function in (*callers, *setters) for name in self.private_types(function)}

    @cached_property
    def _setters(self) -> dict[str, list[Function]]:
        found: dict[str, list[Function]] = {}
        for function in self.functions:
            for field in function.sets:
                found.setdefault(field, []).append(function)
        return found

    def is_ever_masked(self, cls: str) -> bool:
        """Whether some code disables interrupts or bottom halves as it takes a lock of this class."""
        return any(a.hold.lock.masks for f in self.takers(cls) for a in f.acquisitions if a.hold.lock.cls == cls)

    def is_revert(self, succession: Succession) -> bool:
        """Whether the second exchange goes back to the first one's start, or to a state that leads there."""
        start, published, final = succession.states
        steps = {(step.old, step.new) for _, step in self.machines.get(succession.field, ()) if step.exchange}
        return "*" not in succession.states and published != final and (final == start or (final, start) in steps)

    @cached_property
    def effects(self) -> Effects:
        return Effects(self.calls)

    def effects_of(self, function: Function, what: str) -> list[tuple[Effect, Chain]]:
        return [item for item in self.effects.of(function) if item[0].what == what]

    @cached_property
    def _kinds(self) -> dict[str, str]:
        return {a.hold.lock.cls: a.hold.lock.kind for function in self.functions for a in function.acquisitions}

    def kind(self, lock: Lock) -> Kind:
        """An assertion does not say what kind its lock is, so that is taken from where the class is acquired."""
        kind = self.knowledge.kinds.get(lock.kind or (lock.cls and self._kinds.get(lock.cls, "")), _UNKNOWN_KIND)
        return replace(kind, owned=False) if kind.counts and not self._semaphores_as_locks.get(lock.cls) else kind

    @cached_property
    def _semaphores_as_locks(self) -> dict[str, bool]:
        return semaphores_as_locks(self.symbols, self.contracts)

    @cached_property
    def named_kinds(self) -> dict[str, Kind]:
        """Of the global locks and sections that the packs name."""
        calls = self.knowledge.calls.values()
        return {call.named: self.knowledge.kinds[call.acquire] for call in calls if call.named and call.acquire}

    def are_apart(self, first: Lock, second: Lock) -> bool:
        """Whether two locks of one class may be two to lockdep, since their struct is embedded in several places."""
        one, other = self._embedding(first), self._embedding(second)
        return one != other if one and other else len(self._embeddings.get(first.cls, ())) > 1

    @cached_property
    def _embeddings(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for function in self.functions:
            holds = [taking.hold for taking in function.acquisitions]
            holds += [hold for site in function.sites for hold in site.holding.may if hold.through or hold.borrowed]
            for hold in holds:
                if place := self._embedding(hold.lock):
                    found.setdefault(hold.lock.cls, set()).add(place)
        return found

    def _embedding(self, lock: Lock) -> str:
        kind = self.knowledge.kinds.get(lock.kind)
        if not (kind and kind.in_user_space):
            return embedding_field(lock.address)
        return (holding_place if lock.cls in self._beside_data else wrapper_place)(lock.address)

    @cached_property
    def _beside_data(self) -> set[str]:
        """The classes whose holders use other members of the same struct. Any other struct is only a lock."""
        uses = ((a.field, hold) for f in self.functions for a in f.accesses for hold in a.holding.may)
        used = {h.lock.cls for field, h in uses if h.through and owner_of(field) == owner_of(h.lock.cls)}
        return used | self.contracts.taken_for_their_own_use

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

    def excludes(self, cls: str) -> bool:
        """Whether holding a lock of this class keeps other tasks out."""
        kind = self.knowledge.kinds.get(self._kinds.get(cls, ""), Kind())
        is_a_signal = kind.counts and not self._semaphores_as_locks.get(cls, True)
        return cls not in self.knowledge.kinds and kind.excludes and not is_a_signal

    def encounters(self, what: str) -> Iterator[Encounter]:
        """Every effect of one sort that happens under a lock, directly or through calls; sleeps under an atomic one."""
        fields = iter(self._encounters.get(what, ()))
        return map(make, itertools.repeat(Encounter), zip(fields, fields, fields, fields, strict=False))

    @cached_property
    def _encounters(self) -> dict[str, list[Any]]:
        """Their fields one after the other, which takes a third of the room."""
        found: dict[str, list[Any]] = {}
        effects = self.effects
        for function in self.functions:
            is_locking = function.acquisitions or function.unmaskings
            events = [event for event in effects.primitives.of_locking(function) if event[0].may] if is_locking else []
            for site in function.sites:
                if site.holding.may:
                    is_atomic = any(self.kind(hold.lock).atomic for hold in site.holding.may)
                    events += [(site.holding, *event) for event in effects.at(function, site, sleeps=is_atomic)]
            for holding, effect, chain in events:
                if holds := self.still_held(holding, effect, function):
                    found.setdefault(effect.what, []).extend((holds, effect, chain, holding))
        for encounter in itertools.chain(self._under_helpers(), self._under_the_platform(WAIT)):
            found.setdefault(encounter.effect.what, []).extend(encounter)
        return found

    def still_held(self, holding: Holding, effect: Effect, function: Function | None = None) -> tuple[Hold, ...]:
        """The locks at a call that are held by the time of one of its effects; for a sleep, only if one is atomic."""
        dropped = effect.dropped
        if dropped and ("?" in dropped or not dropped.isdisjoint(self._unclassed)):
            return ()
        holds = [h for h in holding.may if not h.lock.loose and h.lock.family not in dropped]
        if leaked := self._leaks.get(function) if function else None:
            # What follows from a missing unlock is not reported again, but what every path does under the lock is.
            holds = [h for h in holds if h.span not in leaked or (leaked[h.span] and h.lock.cls in holding.must)]
        if effect.what == SLEEP and not any(self.kind(hold.lock).atomic for hold in holds):
            return ()
        return holding.may if len(holds) == len(holding.may) else tuple(holds)

    @cached_property
    def _leaks(self) -> Mapping[Function, Mapping[Span, bool]]:
        """What the entry point holds to the program's end is held on purpose."""
        entry_points = self.knowledge.names.entry_points
        return {f: spans for f, spans in self.contracts.lost_holds().items() if f.name not in entry_points}

    def _under_helpers(self) -> Iterator[Encounter]:
        """What functions do under the locks of the helper that they are handed to."""
        for edge in self.calls.handed:
            theirs, own = helpers_holding(edge, self.knowledge), edge.site.holding
            holding = Holding((*own.may, *theirs.may), own.must | theirs.must, own.dropped)
            for effect, chain in self.effects.of(edge.callee) if theirs.may else ():
                if holds := self.still_held(theirs, effect, edge.caller):
                    if lifted := self.effects.lift(edge, effect, chain):
                        yield Encounter(holds, *lifted, holding)

    @cached_property
    def _unclassed(self) -> frozenset[str]:
        """The families of locks whose class is not known: such a lock may be any of the caller's."""
        return frozenset(name for name, kind in self.knowledge.kinds.items() if kind.excludes)

    @cached_property
    def order(self) -> LockOrder:
        acquisitions = itertools.chain(self.encounters(ACQUIRE), self._under_the_platform(ACQUIRE))
        return LockOrder(self.dependencies(acquisitions))

    def dependencies(self, acquisitions: Iterable[Encounter]) -> Iterator[Dependency]:
        for holds, effect, chain, holding in acquisitions:
            inner = self.kind(effect.lock)
            # To sleep under a spinlock is another rule's matter.
            if effect.lock.cls and inner.owned and not (inner.sleeps and any(self.kind(h.lock).atomic for h in holds)):
                if self.is_recursive(effect.lock) and effect.lock.cls in self.must_hold(chain.function, holding):
                    continue
                for hold in holds:
                    kind = self.kind(hold.lock)
                    if hold.lock.cls and kind.excludes and kind.owned:
                        yield Dependency(hold, effect, chain, holding)

    def _under_the_platform(self, what: str) -> Iterator[Encounter]:
        """What handlers take, or wait for, while the code that calls them holds a lock."""
        for function, handlers in self.handlers.items():
            for name in dict.fromkeys(name for handler in handlers for name in handler.holds):
                hold = Hold(self.effects.primitives.global_lock(name), function.span, name, borrowed=True)
                holding = Holding((hold,), frozenset((name,)))
                for effect, chain in self.effects_of(function, what):
                    if name not in effect.dropped:
                        yield Encounter((hold,), effect, chain, holding)

    @cached_property
    def read_classes(self) -> dict[str, list[Edge]]:
        """The classes that are ever held by a reader, each with the calls that are made so."""
        found: dict[str, list[Edge]] = {}
        for function in self.functions:
            found.update((a.hold.lock.cls, []) for a in function.acquisitions if a.hold.lock.shared)
        for edge in (edge for edges in self.calls.callers.values() for edge in edges):
            for hold in (hold for hold in edge.site.holding.may if hold.lock.shared):
                found.setdefault(hold.lock.cls, []).append(edge)
        return found

    def _under_a_reader(self, cls: str) -> set[Function]:
        """Of the functions that always run under a class, those for which some caller holds it as a reader."""

        def heirs(edges: Iterable[Edge]) -> Iterator[Function]:
            return (edge.callee for edge in edges if cls in self.entry.must(edge.callee))

        def onward(caller: Function) -> Iterator[Function]:
            return heirs(edge for site in caller.sites for edge in self.calls.edges(caller, site))

        return reachable(heirs(self.read_classes[cls]), onward)

    def may_run_inside(self, sections: tuple[str, ...]) -> set[Function]:
        """The functions that some path calls, directly or not, inside one of these sections or global locks."""
        if sections not in self._inside:
            starts = [f for f, found in self.handlers.items() if any(set(h.holds) & set(sections) for h in found)]
            for function in self.functions:
                for site in function.sites:
                    if site.holding.may and any(hold.lock.family in sections for hold in site.holding.may):
                        starts += [edge.callee for edge in self.calls.edges(function, site)]
            self._inside[sections] = reachable(starts, self.calls.direct_callees)
        return self._inside[sections]

    @cached_property
    def machines(self) -> dict[str, list[tuple[Function, Transition]]]:
        """For each state field, every exchange and store of a state."""
        found: dict[str, list[tuple[Function, Transition]]] = {}
        for function in self.functions:
            for transition in function.transitions if not function.variant else ():
                found.setdefault(transition.field, []).append((function, transition))
        return found
