"""Picks out the instructions that can change a path's state. Most functions have none, and need no solver."""

from collections.abc import Callable
from functools import cached_property

from lockcheck.flow.relevance import Relevance
from lockcheck.ir.graph import Block, Call, Condition, Found, Graph, Instruction, Read, Snapshot, Write
from lockcheck.ir.ranges import IS_ZERO, constraint
from lockcheck.ir.summary import NO_EFFECT, Summary
from lockcheck.ir.terms import (
    ANY,
    CONST,
    FIELD,
    GLOBAL,
    LOAD,
    OP,
    PARAM,
    PHI,
    VALUE,
    Term,
    is_exportable,
    mentions,
    object_of,
    parts,
    place_name,
    replace,
    with_arguments,
)
from lockcheck.packs.schema import Knowledge

Callees = Callable[[str], Summary | None]
"""The summary behind a symbol. None for a function that is known to do nothing that matters."""

Steps = dict[int, list[Instruction]]
"""By the index of their block."""

_SMALL_FUNCTION = 10


def compared_with(block: Block, address: Term) -> Term | None:
    """The value that every path to `block` has found at `address`."""
    load = (LOAD, address)
    condition = block.condition
    for _ in range(12):
        if condition is None:
            break
        test, truth = condition.test, condition.truth
        while test[0] == OP and test[1] == "==" and test[2][0] == OP and test[3][:2] == (CONST, 0):
            test, truth = test[2], not truth
        if truth and test[0] == OP and test[1] == "==" and load in test[2:]:
            return test[3] if test[2] == load else test[2]  # type: ignore[no-any-return]
        condition = condition.before
    return None


def found_zero(block: Block, address: Term) -> Condition | None:
    """The test by which every path to `block` has found zero at `address`."""
    wanted = ((LOAD, address), IS_ZERO)
    return next((each for each in block.conditions() if constraint(each.test, each.truth) == wanted), None)


def _sets_a_flag(write: Write) -> bool:
    """A constant or a pointer that is left with an argument may be how a caller learns what became of a lock."""
    return write.address[0] == PARAM or (
        object_of(write.address)[0] == PARAM and (write.value[0] == CONST or write.retargets)
    )


class Plan:
    def __init__(self, graph: Graph, knowledge: Knowledge, callees: Callees) -> None:
        self.graph = graph
        self.knowledge = knowledge
        self.summaries: dict[Call, Summary] = {}
        self.idle: set[Call] = set()
        """Calls to functions that do nothing that matters."""
        self.results: dict[Term, Term] = {}
        """The results of calls that always return one address."""
        self.lookups: dict[Call, Term] = {}
        """Calls that return an element of a collection, with that collection."""
        self.found: dict[Term, Term] = {}
        """Elements, each with its collection."""
        self.references: set[Term] = set()
        """The results of calls that take a reference. They are zero only if there was none before."""
        self.fresh: set[Term] = set()
        self.private: set[Term] = set()
        """Objects that this function sets up or frees."""
        self.gated: set[Term] = set()
        """Objects on which an exchange is tried."""
        self.gate: Write | None = None
        """The write that makes this function an exchange, and `gate_from` the value that it wants first."""
        self.gate_from = ANY
        self.active = bool(graph.annotations) and any(verb == "must_hold" for verb, _ in graph.annotations)
        self._stepped: set[Instruction] = set()
        self._scan(callees)
        if self.fresh:
            self._spread_freshness()

    @property
    def exchanges(self) -> bool:
        return bool(self.gated)

    @cached_property
    def relevance(self) -> Relevance:
        return Relevance(self.graph.blocks, self.steps)

    @cached_property
    def _sources(self) -> dict[Term, list[Term]]:
        found: dict[Term, list[Term]] = {}
        for block in self.graph.blocks:
            for phi, value in block.moves:
                found.setdefault(phi, []).append(value)
        return found

    def choices(self, value: Term) -> list[Term]:
        """What a variable that is set on several paths may hold."""
        queue, seen = [value], {value}
        for term in queue if value[0] == PHI else ():
            queue += [source for source in dict.fromkeys(self._sources.get(term, ())) if source not in seen]
            seen.update(self._sources.get(term, ()))
        return [term for term in queue if term[0] != PHI]

    def locking_steps(self) -> Steps:
        stepped = self._stepped
        return {
            b.index: [i for i in b.code if i in stepped] for b in self.graph.blocks if not stepped.isdisjoint(b.code)
        }

    def is_lock(self, address: Term) -> bool:
        """Annotations often name a variable that does not exist."""
        return address[0] == FIELD or (address[0] == GLOBAL and "@" in address[1]) or address in self.graph.modes

    def _scan(self, callees: Callees) -> None:
        primitives = self.knowledge.calls
        gates = []
        may_be_a_gate = len(self.graph.blocks) <= 4 * _SMALL_FUNCTION
        for block in self.graph.blocks:
            for instruction in block.code:
                if type(instruction) is Read:
                    continue
                if type(instruction) is Call:
                    if instruction.indirect:
                        continue
                    if instruction.callee in primitives:
                        self._scan_primitive(instruction)
                    elif (summary := callees(instruction.callee)) is None:
                        self.idle.add(instruction)
                    elif summary is not NO_EFFECT:
                        self._scan_callee(instruction, summary)
                elif type(instruction) is Found:
                    self.found[instruction.value] = instruction.collection
                elif (
                    may_be_a_gate
                    and type(instruction) is Write
                    and block.condition
                    and instruction.value[0] in (PARAM, CONST)
                ):
                    old = compared_with(block, instruction.address)
                    if old is not None and old[0] in (PARAM, CONST):
                        gates.append((instruction, old))
        if len(gates) == 1 and self._is_exchange(*gates[0]):
            self.gate, self.gate_from = gates[0]
            self._activate(self.gate)

    def _is_exchange(self, write: Write, old: Term) -> bool:
        blocks = self.graph.blocks
        if write.retargets or not is_exportable(write.address) or all(b.result in (None, ANY) for b in blocks):
            return False
        if old[0] == write.value[0] == PARAM:
            return bool(self.graph.flags >> old[1] & 1)
        named = all(term[0] == PARAM or term[2] for term in (old, write.value))
        calls = (i for b in blocks for i in b.code if type(i) is Call and i.callee not in self.knowledge.calls)
        return named and len(blocks) <= _SMALL_FUNCTION and next(calls, None) is None

    def _activate(self, instruction: Instruction) -> None:
        self._stepped.add(instruction)
        self.active = True

    def _scan_primitive(self, call: Call) -> None:
        primitive, arguments = self.knowledge.calls[call.callee], call.arguments
        if (
            primitive.acquire
            or primitive.release
            or primitive.asserts
            or primitive.downgrade
            or primitive.tests
            or primitive.upgrades
        ):
            self._activate(call)
        elif primitive.until is not None:
            if self.active and primitive.until < len(arguments) and self._tries_for_a_lock(arguments[primitive.until]):
                self._stepped.add(call)
        elif primitive.gets is not None:
            self.references.add(call.result)
        elif primitive.returns == "fresh":
            self.fresh.add(call.result)
        elif primitive.exchange and len(arguments) >= 3:
            if arguments[1][0] in (CONST, PARAM) and arguments[2][0] in (CONST, PARAM):
                self._activate(call)
                self.gated.add(object_of(arguments[0]))
        elif (index := primitive.lock if primitive.initialises else primitive.frees) is not None:
            self.private.update(object_of(argument) for argument in arguments[index : index + 1])

    def _tries_for_a_lock(self, condition: Term) -> bool:
        return any(type(step) is Call and mentions(condition, step.result) for step in self._stepped)

    def _scan_callee(self, call: Call, summary: Summary) -> None:
        self.summaries[call] = summary
        if summary.fresh:
            self.fresh.add(call.result)
        if summary.found_in is not None:
            self.found[call.result] = self.lookups[call] = with_arguments(summary.found_in, call.arguments)
        if summary.value is not None:
            self.results[call.result] = replace(with_arguments(summary.value, call.arguments), self.results)
        if summary.outcomes or summary.never_returns:
            self._activate(call)
        for outcome in summary.outcomes:
            for exchange in outcome.exchanges:
                self.gated.add(object_of(replace(with_arguments(exchange.address, call.arguments), self.results)))

    def _spread_freshness(self) -> None:
        """A variable that holds a fresh object or no object holds a fresh one."""
        for phi, sources in self._sources.items():
            values = list(map(object_of, sources))
            if not self.fresh.isdisjoint(values) and all(v in self.fresh or v[0] in (CONST, VALUE) for v in values):
                self.fresh.add(phi)

    @cached_property
    def steps(self) -> Steps:
        """What locks, and the writes that bear on a test."""
        found: Steps = {}
        blocks = self.graph.blocks
        watched = [block.test for block in blocks if block.test is not None]
        watched += [value for block in blocks for _, value in block.moves]
        for instruction in self._stepped:
            if type(instruction) is Call:
                watched += instruction.arguments
                for outcome in self.summaries.get(instruction, NO_EFFECT).outcomes:
                    watched += [term for term, _ in outcome.conditions]
        fields = {place_name(part[1]) for term in watched for part in parts(term) if part[0] == LOAD}
        for block in blocks:
            steps = [
                i
                for i in block.code
                if i in self._stepped
                or type(i) is Snapshot
                or (type(i) is Write and (self.gated or place_name(i.address) in fields or _sets_a_flag(i)))
                or (self.gated and type(i) is Call and i in self.summaries)
            ]
            if steps:
                found[block.index] = steps
        return found
