"""Lists what a function does, each event with the locks that are held at it."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from lockcheck.flow.plan import Plan, compared_with
from lockcheck.flow.state import Property
from lockcheck.flow.walk import Walk, state_name
from lockcheck.ir.facts import (
    ASKS_CONTEXT,
    LAST_PUT,
    NOTHING_HELD,
    OPTIONAL_LOCK,
    Access,
    Acquisition,
    Demand,
    Function,
    Guards,
    Hold,
    Holding,
    Site,
    Tests,
    Transition,
)
from lockcheck.ir.graph import Block, Call, Condition, Read, Write
from lockcheck.ir.ranges import IS_ZERO, NONZERO, constraint
from lockcheck.ir.terms import (
    ANY,
    APPLY,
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
    const,
    is_exportable,
    object_of,
    parts,
    place_name,
    plain,
    replace,
    tags_in,
)
from lockcheck.ir.tuples import make
from lockcheck.primitives.schema import Primitive

_MOST_GUARDS = 4
_MOST_WRITES = 4
_MOST_TESTS = 6
_OF_PARAMETERS = frozenset((PARAM, CONST, OP))
_ABOUT_SLEEPING = re.compile(r"atomic(?!_[a-z])|(?:can|may|might|no)_?(?:sleep|block)|sleepable|irq_?safe|in_bh")


def matters_to_callers(primitive: Primitive) -> bool:
    return bool(
        primitive.sleeps
        or primitive.gfp is not None
        or primitive.sleeps_if is not None
        or primitive.takes
        or primitive.takes_own
        or primitive.calls is not None
        or primitive.registers
        or primitive.queues is not None
        or primitive.waits_for
        or primitive.unlinks is not None
        or primitive.frees is not None
        or primitive.gets is not None
        or primitive.initialises
        or primitive.splits
        or primitive.cleanup
    )


def _empties_a_slot(write: Write) -> bool:
    return write.address[0] == INDEX and write.address[1][0] == GLOBAL and write.value[:2] == (CONST, 0)


def _compares_sizes(condition: Condition) -> bool:
    """Bounds and counts seldom say in which context the code runs."""
    test = condition.test
    while test[0] == OP and test[1] == "==" and test[2][0] == OP:
        test = test[2]
    return test[:2] == (OP, "<")


def _asks_about_sleeping(condition: Condition) -> bool:
    tested = _tested_field(constraint(condition.test, True)[0])
    return tested is not None and _is_about_sleeping(tested[0].rpartition(".")[2])


@lru_cache(maxsize=10_000)
def _is_about_sleeping(name: str) -> bool:
    return _ABOUT_SLEEPING.search(name) is not None


def _tested_field(atom: Term) -> tuple[str, Term | None] | None:
    """The field or predicate that a test is about, with its mask or bit."""
    detail = None
    if atom[0] == OP and atom[3][0] == CONST:
        atom, detail = atom[2], atom[3]
    if atom[0] == APPLY:
        return atom[1], next((argument for argument in atom[2:] if argument[0] == CONST), detail or ANY)
    name = place_name(atom[1]) if atom[0] == LOAD else None
    return (name, detail) if name else None


def _is_a_raised_flag(condition: Condition) -> bool:
    atom, values = constraint(condition.test, condition.truth)
    return atom[0] == PHI and values == NONZERO


def _null_checks(condition: Condition | None, arguments: tuple[Term, ...]) -> int:
    """How many of the last tests only make sure that there is something to pass."""
    count = 0
    loaded = [target for target in map(object_of, arguments) if target[0] == LOAD]
    for _ in range(_MOST_GUARDS if loaded else 0):
        if condition is None:
            break
        atom, values = constraint(condition.test, condition.truth)
        count += values == NONZERO and atom in loaded
        condition = condition.before
    return count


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
        self.demands: list[Demand] = []
        self.accesses: dict[tuple[Term, bool, int], Access] = {}
        self.transitions: list[Transition] = []
        self.writes: list[Term] = []
        self._private = plan.fresh | plan.private
        self._set: set[str] = set()
        self._first_reads: dict[Term, int] | None = None
        self._holdings: dict[tuple[Property, ...], Holding] = {}
        self._tested: dict[Condition | None, Tests] = {None: ()}
        self._guards: dict[Condition | None, tuple[Guards, int]] = {None: ((), 0)}

    def collect(self, function: Function) -> None:
        walk = self.walk
        holding = NOTHING_HELD
        seen = walk.seen if walk else {}
        keep_all = bool(walk and walk.exchanged)
        for block in self.plan.graph.blocks:
            if not block.code:
                continue
            if walk:
                if block not in seen:
                    continue
                holding = self._holding(seen[block])
            for instruction in block.code:
                if type(instruction) is Read:
                    if (instruction.guardable and not instruction.unordered) or keep_all:
                        self._access(instruction, holding)
                elif type(instruction) is Call:
                    self._call(instruction, block, holding)
                elif type(instruction) is Write:
                    self._write(instruction, block, holding, keep_all)
                if walk and instruction in seen:
                    if instruction in walk.exchanged:
                        self._exchanges(instruction, holding)
                    if not seen[instruction]:
                        break
                    holding = self._holding(seen[instruction])
        if walk:
            holds = (*walk.entry_holds, *(h for h in walk.retaken.values() if walk.kind(h.lock).excludes))
            function.sets = frozenset(self._set)
            self.demands += [Demand(hold.lock, hold.name, (), int(not hold.borrowed), hold.span) for hold in holds]
            function.demands = tuple(self.demands)
            function.acquisitions = self._weighed_acquisitions(walk) if self.acquisitions else ()
        function.sites = tuple(self.sites)
        function.accesses = tuple(self.accesses.values())
        function.transitions = tuple(self.transitions)

    def _weighed_acquisitions(self, walk: Walk) -> tuple[Acquisition, ...]:
        """Code that does the same work with and without a lock expects some callers to hold it, or not to need it."""
        for point, properties in walk.seen.items():
            if len(properties) > 1 and type(point) is Block and point.test is not None:
                self._holding(properties)
        optional = {hold for h in self._holdings.values() for hold in h.may if hold.lock.family not in h.must}
        return tuple(
            taking
            if taking.guards or taking.hold not in optional
            else taking._replace(doubt=taking.doubt + OPTIONAL_LOCK)
            for taking in self.acquisitions
        )

    def _holding(self, properties: Collection[Property]) -> Holding:
        key = tuple(properties)
        holding = self._holdings.get(key)
        if holding is None:
            holding = self._holdings[key] = _over_all_paths(key)
        return holding

    def guards(self, condition: Condition | None) -> tuple[Guards, int]:
        """The tests on parameters alone that lead here, and how many tests of memory do."""
        pending = []
        while condition not in self._guards:
            assert condition is not None
            pending.append(condition)
            condition = condition.before
        guards, doubt = self._guards[condition]
        for condition in reversed(pending):
            tags = tags_in(condition.test)
            if self._asks_allocation_flags(condition) and not tags <= _OF_PARAMETERS:
                doubt += ASKS_CONTEXT
            elif self.plan.references and self._finds_no_reference(condition):
                doubt += LAST_PUT
            elif APPLY in tags:
                doubt += max(self._doubt(part, condition) for part in parts(condition.test))
            elif LOAD in tags:
                doubt += ASKS_CONTEXT if _asks_about_sleeping(condition) else not _compares_sizes(condition)
            elif PHI in tags:
                doubt += _is_a_raised_flag(condition)
            elif PARAM in tags and tags <= _OF_PARAMETERS and len(guards) < _MOST_GUARDS:
                guards = (*guards, (condition.test, condition.truth))
            self._guards[condition] = guards, doubt
        return guards, doubt

    def _asks_allocation_flags(self, condition: Condition) -> bool:
        test = condition.test
        return condition.truth and test[1] == "&" and test[3] == const(self.plan.knowledge.blocking_bit)

    def _finds_no_reference(self, condition: Condition) -> bool:
        """To be an object's first user is as rare as to be its last."""
        atom, values = constraint(condition.test, condition.truth)
        return values == IS_ZERO and atom in self.plan.references

    def _tests(self, innermost: Condition | None) -> Tests:
        pending = []
        while innermost not in self._tested:
            assert innermost is not None
            pending.append(innermost)
            innermost = innermost.before
        tests = self._tested[innermost]
        for condition in reversed(pending):
            atom, values = constraint(condition.test, condition.truth)
            if tested := _tested_field(atom):
                tests = ((tested[0], tested[1] or (CONST, values[0], ""), values != IS_ZERO), *tests[: _MOST_TESTS - 1])
            self._tested[condition] = tests
        return tests

    def _doubt(self, part: Term, condition: Condition) -> int:
        if part[0] != APPLY:
            return 1
        primitive = self.plan.knowledge.calls.get(part[1])
        if primitive and primitive.last_put:
            return LAST_PUT if constraint(condition.test, condition.truth)[1] == NONZERO else 0
        asks = part[1] in self.plan.knowledge.names.context_tests or _is_about_sleeping(part[1])
        return ASKS_CONTEXT if asks else 1

    def _call(self, call: Call, block: Block, holding: Holding) -> None:
        plan, walk = self.plan, self.walk
        if walk:
            if call in walk.taken:
                taking = plan.knowledge.calls[call.callee]
                guards, doubt = self.guards(block.condition)
                doubt += LAST_PUT * taking.last_put
                for hold in walk.taken[call].values():
                    mine = doubt and doubt - _null_checks(block.condition, (hold.lock.address,))
                    tested = self._tests(block.condition)
                    self.acquisitions.append(Acquisition(hold, taking.waits, holding, guards, mine, tested))
            elif demanded := walk.demanded.get(call):
                self.demands.append(Demand(demanded.lock, demanded.name, *self.guards(block.condition), call.span))
        primitive = None if call.indirect else plan.knowledge.calls.get(call.callee)
        if call in plan.idle or (primitive is not None and not matters_to_callers(primitive)):
            return
        arguments = call.arguments
        if plan.results:
            arguments = tuple([replace(argument, plan.results) for argument in arguments])
        fresh = 0
        if self._private:
            for index, argument in enumerate(arguments):
                if object_of(argument) in self._private:
                    fresh |= 1 << index
        guards, doubt = self._guards.get(block.condition) or self.guards(block.condition)
        tests: Tests = ()
        if doubt:
            tests = self._tests(block.condition)
            doubt -= _null_checks(block.condition, call.arguments)
        site = (call.callee, arguments, holding, guards, doubt, call.span, call.indirect, fresh, tests)
        self.sites.append(make(Site, site))

    def _write(self, write: Write, block: Block, holding: Holding, keep_all: bool) -> None:
        if (write.guardable and not write.unordered) or write.retargets or keep_all or _empties_a_slot(write):
            self._access(write, holding, self.guards(block.condition)[0] if block.condition else ())
        address, value = write.address, write.value
        if address[0] != FIELD:
            return
        if block.index == 0 and len(self.writes) < _MOST_WRITES:
            if object_of(address)[0] == PARAM and is_exportable(address):
                self.writes.append(address)
        if value[0] != CONST:
            return
        self._set.add(address[2])
        if value[2] and "state" in address[2] and write is not self.plan.gate:
            if "state" in plain(address[2]).rpartition(".")[2] and object_of(address)[0] != LOCAL:
                old = state_name(compared_with(block, address) or ANY)
                self.transitions.append(Transition(address[2], old, value[2], write.span, holding, False))

    def _access(self, access: Read | Write, holding: Holding, guards: Guards = ()) -> None:
        address = replace(access.address, self.plan.results) if self.plan.results else access.address
        is_write = type(access) is Write
        key = (address, is_write, id(holding))
        if key in self.accesses or not (field := place_name(address)) or (target := object_of(address))[0] == LOCAL:
            return
        private = target in self._private
        whole = retargets = replaces = clears = walks = False
        if isinstance(access, Read):
            walks = access.walks
        else:
            clears = (access.retargets and access.value[0] == CONST) or _empties_a_slot(access)
            retargets = access.retargets and not clears
            replaces = retargets and not private and self._is_read_before(access)
            whole = access.value == ANY
        self.accesses[key] = make(
            Access,
            (
                field,
                address,
                is_write,
                holding,
                access.span,
                private,
                whole,
                retargets,
                replaces,
                clears,
                walks,
                guards,
            ),
        )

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
