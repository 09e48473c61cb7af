"""Lists what a function does, each event with the locks that are held at it."""

from collections.abc import Collection, Iterable
from itertools import repeat

from msgspec import structs

from lockcheck.flow.chosen_flags import with_chosen_flags
from lockcheck.flow.path_conditions import PathConditions
from lockcheck.flow.plan import Plan, compared_with, found_zero
from lockcheck.flow.requirements import requirement_of
from lockcheck.flow.state import Property
from lockcheck.flow.walk import Walk, state_name
from lockcheck.ir.facts import (
    CLEARS,
    COLLECTION,
    FILLS,
    LAST_PUT,
    LOOPS,
    NOTHING_HELD,
    OPTIONAL,
    REPLACES,
    RETARGETS,
    UPDATES,
    WALKS,
    Access,
    Acquisition,
    Demand,
    Function,
    Hold,
    Holding,
    Premise,
    Requirement,
    Site,
    Transition,
    Unmasking,
)
from lockcheck.ir.graph import Block, Call, Instruction, Read, Span, Write
from lockcheck.ir.terms import (
    ANY,
    CONST,
    FIELD,
    GLOBAL,
    INDEX,
    LOAD,
    LOCAL,
    OP,
    PARAM,
    PHI,
    Term,
    is_exportable,
    mentions,
    object_of,
    place_name,
    plain,
    replace,
)
from lockcheck.packs.schema import Primitive

_MOST_WRITES = 4


def matters_to_callers(primitive: Primitive) -> bool:
    return bool(
        primitive.sleeps
        or primitive.gfp is not None
        or primitive.sleeps_if is not None
        or primitive.takes
        or primitive.takes_own
        or primitive.calls is not None
        or primitive.registers
        or primitive.pairs
        or primitive.queues is not None
        or primitive.makes_queue
        or primitive.completes is not None
        or primitive.wants_interrupts
        or primitive.blocks_signals
        or primitive.takes_signals
        or primitive.waits_for
        or primitive.unlinks is not None
        or primitive.frees is not None
        or primitive.gets is not None
        or primitive.initialises
        or primitive.destroys
        or primitive.splits
        or primitive.cleanup
    )


def _empties_a_slot(write: Write) -> bool:
    return write.address[0] == INDEX and write.address[1][0] == GLOBAL and write.value[:2] == (CONST, 0)


def _is_tested(block: Block, address: Term) -> bool:
    return any(mentions(condition.test, (LOAD, address)) for condition in block.conditions())


def _over_all_paths(properties: tuple[Property, ...]) -> Holding:
    may: dict[tuple[Term, str, bool], Hold] = {}
    owed: list[Hold] = []
    for locks in properties:
        owed += locks.owed
        for hold in locks.held:
            may.setdefault((hold.lock.address, hold.lock.cls, hold.lock.loose), hold)
    if not may and not owed:
        return NOTHING_HELD
    must = frozenset.intersection(*[_families(locks.held) for locks in properties])
    return Holding(tuple(may.values()), must, _families(owed) if owed else NOTHING_HELD.dropped)


def _families(holds: Iterable[Hold]) -> frozenset[str]:
    return frozenset([hold.lock.family for hold in holds])


class Events:
    def __init__(self, plan: Plan, walk: Walk | None) -> None:
        self.plan = plan
        self.walk = walk
        self.sites: list[Site] = []
        self.acquisitions: list[Acquisition] = []
        self.unmaskings: list[Unmasking] = []
        self.handles: list[tuple[Span, Term]] = []
        self.demands: list[Demand] = []
        self.requirements: dict[tuple[object, ...], Requirement] = {}
        self.accesses: dict[tuple[Term, bool, int], Access] = {}
        self.transitions: list[Transition] = []
        self.writes: list[Term] = []
        self._private = plan.fresh | plan.private
        self._set: set[str] = set()
        self._first_reads: dict[Term, int] | None = None
        self._holdings: dict[tuple[Property, ...], Holding] = {}
        self._path_conditions = PathConditions(plan)

    def collect(self, function: Function) -> None:
        walk = self.walk
        holding = NOTHING_HELD
        seen = walk.seen if walk else {}
        keep_all = bool(walk and walk.exchanged)
        has_guards, modes = bool(self.plan.graph.guards), self.plan.graph.modes
        for block in self.plan.graph.blocks:
            if not block.code:
                continue
            if walk:
                if block not in seen:
                    continue
                holding = self._holding(seen[block])
            for instruction in block.code:
                if type(instruction) is Read:
                    if has_guards or instruction.needs:
                        self._require(instruction, block, holding)
                    if (instruction.guardable and not instruction.unordered) or keep_all:
                        self._access(instruction, block, holding)
                elif type(instruction) is Call:
                    self._call(instruction, block, holding)
                elif type(instruction) is Write:
                    if has_guards:
                        self._require(instruction, block, holding)
                    self._write(instruction, block, holding, keep_all)
                if walk and instruction in seen:
                    if instruction in walk.exchanged:
                        self._exchanges(instruction, holding)
                    if not seen[instruction]:
                        break
                    holding = self._holding(seen[instruction])
                    if type(instruction) is Call and (kind := walk.unmasked.get(instruction)):
                        guards, premises, _ = self._path_conditions[block.condition]
                        unmasking = Unmasking(kind, instruction.callee, holding, guards, premises, instruction.span)
                        self.unmaskings.append(unmasking)
        if walk:
            holds = (*walk.entry_holds, *(h for h in walk.retaken.values() if walk.kind(h.lock).excludes))
            self.demands += [
                Demand(h.lock, h.name, (), (), h.span, modes.get(h.lock.address, ""))
                if h.borrowed
                else Demand(h.lock, h.name, (), (Premise(OPTIONAL, h.name, h.span),), h.span)
                for h in holds
            ]
            function.demands = tuple(self.demands)
            function.unmaskings = tuple(self.unmaskings)
            function.acquisitions = self._with_optional_locks(walk) if self.acquisitions else ()
        if self._set or self.plan.graph.initial:
            function.sets = frozenset((*self._set, *self.plan.graph.initial))
        if self.requirements:
            function.requirements = tuple(self.requirements.values())
        function.sites = tuple(self.sites)
        function.handles = tuple(self.handles)
        function.accesses = tuple(self.accesses.values())
        function.transitions = tuple(self.transitions)

    def _with_optional_locks(self, walk: Walk) -> tuple[Acquisition, ...]:
        """Code that does the same work with and without a lock expects some callers to hold it, or not to need it."""
        at_work = [site.holding for site in self.sites] + [access.holding for access in self.accesses.values()]
        at_work += [self._holding(walk.seen[block]) for block in walk.undecided if block in walk.seen]
        optional = {hold for h in at_work for hold in h.may if hold.lock.family not in h.must}
        return tuple(
            taking
            if taking.guards or taking.hold not in optional
            else taking._replace(premises=(*taking.premises, Premise(OPTIONAL, taking.hold.name, taking.hold.span)))
            for taking in self.acquisitions
        )

    def _holding(self, properties: Collection[Property]) -> Holding:
        key = tuple(properties)
        holding = self._holdings.get(key)
        if holding is None:
            holding = self._holdings[key] = _over_all_paths(key)
        return holding

    def _call(self, call: Call, block: Block, holding: Holding) -> None:
        plan, walk = self.plan, self.walk
        if walk:
            if call in walk.taken:
                taking = plan.knowledge.calls[call.callee]
                path = self._path_conditions[block.condition]
                last_put = (Premise(LAST_PUT, "", call.span),) * taking.last_put
                for hold in walk.taken[call].values():
                    premises = path.premises_of((hold.lock.address,)) + last_put
                    self.acquisitions.append(Acquisition(hold, taking.waits, holding, path.guards, premises))
            elif demanded := walk.demanded.get(call):
                guards, premises, _ = self._path_conditions[block.condition]
                mode = plan.knowledge.calls[call.callee].held_as or ""
                self.demands.append(Demand(demanded.lock, demanded.name, guards, premises, call.span, mode))
        primitive = None if call.indirect else plan.knowledge.calls.get(call.callee)
        if primitive is not None and (primitive.drops or (primitive.held_as and walk and call not in walk.demanded)):
            self._require(call, block, holding)
        if call in plan.idle or (primitive is not None and not matters_to_callers(primitive)):
            return
        arguments = call.arguments
        if plan.results:
            arguments = tuple(map(replace, arguments, repeat(plan.results)))
        fresh = 0
        if self._private:
            for index, argument in enumerate(arguments):
                if object_of(argument) in self._private:
                    fresh |= 1 << index
        path = self._path_conditions[block.condition]
        premises = path.premises and path.premises_of(call.arguments, call.callee)
        self.sites.append(
            Site(call.callee, arguments, holding, path.guards, premises, call.span, call.indirect, fresh, call.pointer)
        )
        if primitive is not None and primitive.gfp is not None:
            self.sites[-1] = with_chosen_flags(plan, self._path_conditions, self.sites[-1], block, primitive.gfp)
        if primitive is not None and (primitive.registers or primitive.makes_queue):
            self._register_each_choice(self.sites[-1], primitive)
            if primitive.makes_queue or any(h.channel == "thread" and h.object is None for h in primitive.registers):
                self.handles += [(call.span, handle) for handle in self._handles(call.result)]

    def _require(self, instruction: Instruction, block: Block, holding: Holding) -> None:
        if needed := requirement_of(self.plan, instruction, holding):
            guards, premises, _ = self._path_conditions[block.condition]
            key = (needed.locks, needed.mode, id(holding), guards, premises)
            self.requirements.setdefault(key, needed._replace(guards=guards, premises=premises))

    def _handles(self, result: Term) -> list[Term]:
        writes = (i for block in self.plan.graph.blocks for i in block.code if type(i) is Write)
        return [result, *(write.address for write in writes if result in self.plan.choices(write.value))]

    def _register_each_choice(self, site: Site, primitive: Primitive) -> None:
        for at in (handler.function for handler in primitive.registers):
            if isinstance(at, int) and at < len(site.arguments) and site.arguments[at][0] == PHI:
                before, after = site.arguments[:at], site.arguments[at + 1 :]
                choices = self.plan.choices(site.arguments[at])
                self.sites += [structs.replace(site, arguments=(*before, choice, *after)) for choice in choices]

    def _write(self, write: Write, block: Block, holding: Holding, keep_all: bool) -> None:
        if (write.guardable and not write.unordered) or write.retargets or keep_all or _empties_a_slot(write):
            self._access(write, block, holding)
        address, value = write.address, write.value
        if address[0] == GLOBAL:
            self._set.add(address[1])
        if address[0] != FIELD:
            return
        if block.index == 0 and len(self.writes) < _MOST_WRITES:
            if object_of(address)[0] == PARAM and is_exportable(address):
                self.writes.append(address)
        if value[0] in (CONST, PARAM, PHI) or value == ANY or value[:2] == (OP, "|"):
            self._set.add(address[2])
            for choice in self.plan.choices(value) if value[0] == PHI else (value,):
                if choice[0] == CONST and choice[2]:
                    self._set.add(f"{address[2]}={choice[2]}")
        if "state" in address[2] and write is not self.plan.gate and value != ANY:
            if "state" in plain(address[2]).rpartition(".")[2] and object_of(address)[0] != LOCAL:
                old = state_name(compared_with(block, address) or ANY)
                for new in dict.fromkeys((v[0] == CONST and v[2]) or "*" for v in self.plan.choices(value)):
                    self.transitions.append(Transition(address[2], old, new, write.span, holding, False))

    def _access(self, access: Read | Write, block: Block, holding: Holding) -> None:
        address = replace(access.address, self.plan.results) if self.plan.results else access.address
        is_write = type(access) is Write
        key = (address, is_write, id(holding))
        if key in self.accesses or not (field := place_name(address)) or (target := object_of(address))[0] == LOCAL:
            return
        private = target in self._private
        if isinstance(access, Read):
            manner = WALKS | LOOPS * bool(block.first_value) if access.walks else 0
        else:
            fills = access.retargets and found_zero(block, access.address) is not None
            manner = COLLECTION * (access.value == ANY) | FILLS * fills
            if access.updates or ((address, False, id(holding)) in self.accesses and _is_tested(block, access.address)):
                manner |= UPDATES
            if (access.retargets and access.value[0] == CONST) or _empties_a_slot(access):
                manner |= CLEARS
            elif access.retargets:
                manner |= RETARGETS | REPLACES * (not private and self._is_read_before(access))
        guards = self._path_conditions[block.condition].guards if is_write else ()
        self.accesses[key] = Access(field, address, is_write, holding, access.span, private, manner, guards)

    def _is_read_before(self, write: Write) -> bool:
        if self._first_reads is None:
            blocks = reversed(self.plan.graph.blocks)
            self._first_reads = {i.address: i.span for b in blocks for i in reversed(b.code) if type(i) is Read}
        return self._first_reads.get(write.address, write.span) < write.span

    def _exchanges(self, instruction: object, holding: Holding) -> None:
        assert self.walk is not None and isinstance(instruction, Call | Write)
        for exchange in self.walk.exchanged[instruction]:
            field = place_name(exchange.address)
            if field and exchange.distance == 0 and PARAM not in (exchange.old[0], exchange.new[0]):
                old, new = state_name(exchange.old), state_name(exchange.new)
                self.transitions.append(Transition(field, old, new, instruction.span, holding, True))
