"""The needs of claims about one function's own locking: a lock left over, or an operation that is made twice."""

from collections.abc import Iterator
from dataclasses import dataclass

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Fault, Function, Imbalance
from lockcheck.ir.graph import BARE_MACRO, Block, Call, Graph, Span, Write
from lockcheck.ir.terms import (
    APPLY,
    FIELD,
    FUNCTION,
    LOAD,
    LOCAL,
    PARAM,
    PHI,
    VALUE,
    Term,
    object_of,
    parts,
    place_name,
    plain,
    root_of,
)
from lockcheck.link.places import Place, Step
from lockcheck.link.program import Program
from lockcheck.verify.answers import impossible_answer, unshown_answers
from lockcheck.verify.bookkeeping import fellow_bookkeeper
from lockcheck.verify.builds import is_of_another_program, other_forms
from lockcheck.verify.claims import Need, Verdict, combined
from lockcheck.verify.control_flow import exits_at, points
from lockcheck.verify.fatal_failures import ends_the_process, last_call_with_no_return
from lockcheck.verify.feasibility import feasibility
from lockcheck.verify.hand_overs import possible_hand_overs
from lockcheck.verify.partners import partner_in_callers
from lockcheck.verify.routes import Graphs, Path, Route, Stop
from lockcheck.verify.shared_state import unshown_partners
from lockcheck.verify.wording import branch_steps

_SHOWN_BRANCHES = 4


@dataclass(frozen=True)
class Unbalanced(Need):
    """A path ends with the lock held, or releases it unheld, and no contract says that it should."""

    function: Function
    imbalance: Imbalance
    jump: Span = 0
    """One of the imbalance's `jumps`, which the path must take."""

    def screen(self, program: Program) -> Verdict:
        function, imbalance = self.function, self.imbalance
        steps = tuple(branch_steps(function, imbalance.trail))
        reason = program.contracts.reason(function, imbalance)
        if reason and (program.kind(imbalance.hold.lock).travels or not _breaks_its_contract(function, imbalance)):
            return Verdict(f"it is a contract: {reason}", steps=steps)
        unread = [site.callee for site in program.contracts.unread_sites(function, imbalance) if not site.indirect]
        unread.sort(key=lambda name: not name.endswith(BARE_MACRO))
        remarks = [f"`{name}`, which was not read, leaves locks as they were" for name in dict.fromkeys(unread)][:1]
        return Verdict(unknown=tuple(self._unknown(program)), remarks=(*function.choices, *remarks), steps=steps)

    def check(self, program: Program, graphs: Graphs, screened: Verdict) -> Verdict:
        function, imbalance = self.function, self.imbalance
        asked = program, graphs, function, imbalance
        if other := partner_in_callers(*asked) or fellow_bookkeeper(*asked):
            does = "release" if imbalance.acquired else "take"
            return screened._replace(unknown=(f"that `{other.name}` is not the one to {does} it",))
        stop = Stop(function, imbalance.exit if imbalance.acquired else imbalance.hold.span)
        route = Route((stop,), imbalance.hold, not imbalance.acquired, self.jump)
        verdict, path = feasibility(program, graphs, route)
        if path is None:
            return combined([screened, verdict])
        if self.jump:
            before = [step for step in path.branches[path.since :] if step.at.span < self.jump][-_SHOWN_BRANCHES:]
            screened = screened._replace(steps=(*before, Step(Place(function, self.jump), "jumps past the unlock")))
        if answer := impossible_answer(program, graphs, route, path):
            verdict = answer
        elif taker := self._recorded_by(program, graphs, path):
            verdict = Verdict(f"it is a contract: it tests the state that `{taker.name}` leaves with the lock")
        elif unknown := tuple(self._unknown_on(program, graphs, path)):
            verdict = verdict._replace(unknown=unknown)
        return combined([screened, verdict])

    def _unknown_on(self, program: Program, graphs: Graphs, path: Path) -> Iterator[str]:
        if callee := self._unlock_on_the_way(program, graphs):
            yield f"that `{callee.name}`, which unlocks it at times, does not here"
        yield from unshown_answers(graphs(self.function), self.imbalance, path)
        if self._ends_by_locking(program, graphs):
            yield "that it is not meant to return the object locked"
        if last := last_call_with_no_return(program, graphs, self.function, self.imbalance):
            yield f"that `{plain(last)}` returns, though no result follows it"
        if ends_the_process(program, graphs, self.function, self.imbalance):
            yield "that any task wants it later, since its callers end the process"

    def _recorded_by(self, program: Program, graphs: Graphs, path: Path) -> Function | None:
        """One that keeps the lock by contract, and under it writes a field which this asks just before it unlocks."""
        stray, contracts = self.imbalance, program.contracts
        if stray.acquired or stray.counterpart:
            return None
        graph = graphs(self.function)
        unlocks = [block for block, at in (points(graph, stray.hold.span) if graph else ()) if _is_first(block, at)]
        last = (test for test in path.tests if test.block.successors[not test.truth] in unlocks)
        tested = (part for test in last for part in parts(test.value) if part[0] == LOAD)
        fields = {place_name(load[1]) for load in tested if load[1][0] == FIELD}
        for taker in contracts.uneven_in(family := stray.hold.lock.family, True):
            is_kept = any(
                i.acquired and i.hold.lock.family == family and contracts.reason(taker, i) for i in taker.imbalances
            )
            if is_kept and any(a.write and a.field in fields and family in a.holding.must for a in taker.accesses):
                return taker
        return None

    def _ends_by_locking(self, program: Program, graphs: Graphs) -> bool:
        """Whether it then only unlocks others, and returns a pointer. No critical section has lost its end there."""
        imbalance, calls, graph = self.imbalance, program.knowledge.calls, graphs(self.function)
        if not (imbalance.acquired and graph and graph.returns_pointer) or imbalance.counterpart:
            return False
        for block, at in points(graph, imbalance.hold.span):
            later = reachable(block.successors, lambda each: each.successors)
            rest = (*block.code[at + 1 :], *(step for each in later for step in each.code))
            unlocks = [
                step for step in rest if type(step) is Call and step.callee in calls and calls[step.callee].release
            ]
            work = [step for step in rest if step not in unlocks and not (type(step) is Write and step.unordered)]
            if unlocks and not work:
                return True
        return False

    def _unlock_on_the_way(self, program: Program, graphs: Graphs) -> Function | None:
        """A pair of wrappers that each ask the object whether to lock are written to get the same answer."""
        function, hold = self.function, self.imbalance.hold
        if not (self.imbalance.acquired and hold.through and (graph := graphs(function))):
            return None
        before = reachable(exits_at(graph, self.imbalance.exit), lambda block: graph.predecessors.get(block, ()))
        spans = {call.span for block in before for call in block.code if type(call) is Call}
        for site in (site for site in function.sites if site.span in spans and site.holding.may_have(hold)):
            callee = program.symbols.resolve(site.callee, function)
            if callee and callee.summary.asks_memory and callee.leaves(hold.lock.family, False):
                return callee
        return None

    def _unknown(self, program: Program) -> Iterator[str]:
        function, imbalance = self.function, self.imbalance
        hold, acquired = imbalance.hold, imbalance.acquired
        lock, does = hold.lock, "release" if acquired else "take"
        if not program.kind(lock).owned:
            yield "that no other task is to do the other half, as one may with a semaphore"
        if imbalance.asked:
            yield f"that a test on the way does not tell whether `{hold.name}` is held"
        for site in function.sites:
            is_between = site.holding.may_have(hold) if acquired else lock.family not in site.holding.dropped
            if is_between and site.span != hold.span:
                if other := program.hidden_effects.at(function, site, lock.family, not acquired):
                    yield f"that `{plain(site.callee)}` does not {does} it, as `{other.name}` would"
                if any(form.leaves(lock.family, not acquired) for form in other_forms(program, function, site)):
                    yield f"that `{plain(site.callee)}` does not {does} it, as it would under the same choices of `#if`"
        if is_of_another_program(program, function, hold.through):
            yield f"that this code is linked with that program's `{plain(hold.through)}`, of several"
        for site in program.contracts.unread_sites(function, imbalance):
            if lock.address in site.arguments and lock.cls != lock.kind:
                yield f"what `{plain(site.callee)}`, which was not read, does with the lock's address"
        if not acquired and _is_chosen_by_a_callee(function, imbalance):
            yield "that the callee which chose this lock did not take it"
        if lock.address[0] == PARAM and not imbalance.counterpart and function in program.pointers.slots_of:
            yield "that the callers, which were not read, do not expect this of the lock that they pass"
        if not acquired and ("must_hold", lock.cls) in function.annotated and not imbalance.ambiguous:
            if function.returns_value and not program.callers(function):
                yield "that its callers, which were not read, do not learn from its result that it has let go"
        if acquired and lock.address[0] == LOAD and lock.address[1][0] == PARAM and not imbalance.on_error:
            yield "that the caller, in whose variable it leaves the lock, does not release it"
        yield from _other_names(function, imbalance)
        yield from possible_hand_overs(program, function, imbalance)
        yield from unshown_partners(program, function, imbalance)


def _is_first(block: Block, at: int) -> bool:
    return not (block.is_busy or any(isinstance(step, Call | Write) for step in block.code[:at]))


def _breaks_its_contract(function: Function, imbalance: Imbalance) -> bool:
    """It keeps the lock when it succeeds, and also on some of the paths that fail."""
    family = imbalance.hold.lock.family
    keeps = (i.acquired and not i.on_error and i.hold.lock.family == family for i in function.imbalances)
    return imbalance.contradicts and any(keeps)


def _is_chosen_by_a_callee(function: Function, imbalance: Imbalance) -> bool:
    """The pointer to it is a call's result, or lies in a local struct that a callee was given to fill in."""
    address = imbalance.hold.lock.address
    if address[0] in (VALUE, APPLY):
        return not imbalance.counterpart
    holder = object_of(address[1]) if address[0] == LOAD else address
    return address[0] == LOAD and holder[0] == LOCAL and any(holder in site.arguments for site in function.sites)


def _other_names(function: Function, imbalance: Imbalance) -> Iterator[str]:
    """A lock that is left over, and one of its class that is missing, may be one lock that is reached in two ways."""
    mine = imbalance.hold.lock
    for other in (other.hold for other in function.imbalances if other.acquired != imbalance.acquired):
        roots = {root_of(other.lock.address)[0], root_of(mine.address)[0]}
        if other.lock.cls == mine.cls and other.lock.address != mine.address and not roots.isdisjoint((VALUE, PHI)):
            yield f"that `{other.name}` is not the same lock"


@dataclass(frozen=True)
class Follows(Need):
    """One path makes both of a fault's operations, with nothing between them that mends it."""

    function: Function
    fault: Fault

    def screen(self, program: Program) -> Verdict:
        function, fault = self.function, self.fault
        family, is_unlocked = fault.hold.lock.family, fault.kind in ("unlock-again", "asserted-after-unlock")
        unknown = [f"that a test on the way does not tell whether `{fault.hold.name}` is held"] * bool(fault.asked)
        if (kind := program.kind(fault.hold.lock)).counts and not kind.owned:
            unknown.append("that this semaphore serves as a lock")
        if kind.travels:
            unknown.append("that it is the same object's lock, and that nothing has passed it on meanwhile")
        for site in function.sites:
            if family in site.holding.dropped if is_unlocked else site.holding.may_have(fault.hold):
                if site.span != fault.span and (
                    other := program.hidden_effects.at(function, site, family, is_unlocked)
                ):
                    does = "take" if is_unlocked else "release"
                    unknown.append(f"that `{plain(site.callee)}` does not {does} it, as `{other.name}` would")
        return Verdict(
            unknown=tuple(unknown), remarks=function.choices, steps=tuple(branch_steps(function, fault.trail))
        )

    def check(self, program: Program, graphs: Graphs, screened: Verdict) -> Verdict:
        fault = self.fault
        stops = (Stop(self.function, fault.span),)
        if fault.kind in ("unchecked", "asserted-after-unlock"):
            route = Route(stops)
        else:
            route = Route(stops, fault.hold, stray=fault.kind == "unlock-again")
        verdict = feasibility(program, graphs, route)[0]
        if fault.kind == "relock" and _is_lent_from_the_stack(graphs(self.function), fault.hold.lock.address):
            verdict = verdict._replace(unknown=("that it does not wait for a task to which it has lent the lock",))
        return combined([screened, verdict])


def _is_lent_from_the_stack(graph: Graph | None, lock: Term) -> bool:
    """Nobody else could contend for a local variable, unless it is there to be released by another."""
    steps = [step for block in (graph.blocks if graph else ()) for step in block.code]
    lent = [step.value for step in steps if type(step) is Write]
    calls = (step.arguments for step in steps if type(step) is Call)
    lent += [argument for given in calls if any(each[0] == FUNCTION for each in given) for argument in given]
    return object_of(lock)[0] == LOCAL and object_of(lock) in map(object_of, lent)
