"""The flow pass: a graph and its callees' summaries in, the function's facts out."""

from contextlib import suppress

from lockcheck.flow.allocations import allocations
from lockcheck.flow.counts import returned_count
from lockcheck.flow.events import Events
from lockcheck.flow.imbalances import imbalances
from lockcheck.flow.lifetimes import LifetimeWalk, may_go_stale
from lockcheck.flow.lock_tests import LockTests
from lockcheck.flow.outcomes import Ends, is_balanced, left_over, undone
from lockcheck.flow.plan import Callees, Plan
from lockcheck.flow.single_pass import SinglePassWalk
from lockcheck.flow.stale_checks import stale_checks
from lockcheck.flow.walk import Walk, WalkUntilDeadlock
from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function, StaleUse
from lockcheck.ir.graph import Block, Call, Graph, Instruction, Read, Unreadable, Write
from lockcheck.ir.lock_classes import lock_class
from lockcheck.ir.ranges import EVERYTHING
from lockcheck.ir.summary import NO_EFFECT, Lock, Outcome, Summary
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
    OUTER,
    PARAM,
    THREAD_EXIT,
    ZERO,
    Term,
    exported,
    is_exportable,
    object_of,
    parts,
    replace,
)
from lockcheck.packs.schema import Knowledge


def analyse(graph: Graph, function: Function, knowledge: Knowledge, callees: Callees) -> None:
    """Fills in `function`."""
    plan = Plan(graph, knowledge, callees)
    walk = _walk(plan) if plan.active else None
    events = Events(plan, walk)
    events.collect(function)
    if walk and function.acquisitions:
        function.stale_checks = stale_checks(walk, function)
    function.returns_value = graph.returns_value
    function.flags = graph.flags
    function.is_unchecked = graph.is_unchecked
    if plan.fresh:
        function.allocations = allocations(plan)
    if graph.flows:
        function.flows = tuple(dict.fromkeys(graph.flows))
    if graph.annotations:
        function.annotated = tuple((verb, lock_class(lock, ()) or str(lock)) for verb, lock in graph.annotations)
    summary = NO_EFFECT if walk is None else _conclude(walk, function)
    results = [block.result for block in graph.blocks if block.result and block.result != THREAD_EXIT]
    if not results or (walk and not walk.endings):
        summary = summary._replace(never_returns=True)
    if results and graph.returns_value:
        function.never_fails = results.count(ZERO) == len(results)
        if not function.sites and _asks_context(graph, results, knowledge):
            summary = summary._replace(asks_context=True)
        elif not function.sites and not graph.returns_pointer and _changes_objects(graph):
            summary = summary._replace(changes_objects=True)
        if count := returned_count(plan, results):
            summary = summary._replace(counts_down=count)
    if graph.returns_pointer:
        summary = _with_returned_object(summary, plan, results, locks=bool(function.acquisitions))
    if events.writes and function.static:
        summary = summary._replace(writes=tuple(events.writes))
    function.summary = NO_EFFECT if summary is NO_EFFECT or summary == NO_EFFECT else summary


def _conclude(walk: Walk, function: Function) -> Summary:
    """Fills in what the walk has shown, and returns what callers are to hear of it."""
    plan, tests = walk.plan, LockTests(walk)
    if walk.faults:
        function.faults = tuple(fault._replace(asked=tests.before(fault)) for fault in walk.faults.values())
    function.sections = tuple(walk.sections.values())
    function.successions = tuple(walk.successions.values())
    function.undoes = undone(walk)
    function.unsettled = frozenset(hold.lock.family for hold in left_over(walk))
    if plan.found and function.acquisitions and not plan.exchanges:
        function.stale_uses = _stale_uses(plan) if may_go_stale(plan, {span for span, _ in walk.releases}) else ()
    if not walk.precise:
        return NO_EFFECT
    ends = Ends(walk, function.static)
    outcomes = ends.outcomes()
    if ends.withheld:
        function.withheld = frozenset(ends.withheld & {h.lock.family for h in left_over(walk) if not h.lock.loose})
    function.imbalances = imbalances(ends, tests)
    function.only_locks = bool(function.imbalances) and _only_locks(walk)
    keeping = [end.result[0] > 0 for end in ends.ends if end.held] if plan.graph.returns_pointer else []
    function.returns_locked = any(keeping) and not any(i.ambiguous for i in function.imbalances)
    function.gated_writes = ends.gated_writes()
    return Summary(outcomes, reach=ends.reach if outcomes else 0)


def _only_locks(walk: Walk) -> bool:
    """It does no work in its own part of the critical section, as one would that had lost the other half."""
    plan, ends = walk.plan, {ending.state.locks for ending in walk.endings}
    acquires = any(not hold.borrowed for locks in ends for hold in locks.held)
    releases = any(locks.owed for locks in ends)
    # An argument may say which of the two it is to do.
    is_a_switch = acquires and releases and not any(locks.held and locks.owed for locks in ends)
    if walk.balanced or (acquires == releases and not is_a_switch):
        return False
    harmless = {part for hold in left_over(walk) for part in parts(hold.lock.address)}
    operations = {span for span, _ in walk.takings | walk.releases}

    # Where the attempt has failed, the lock is held only loosely, and to complain of that is no work.
    is_firm = any(not hold.lock.loose for locks in ends for hold in locks.held)

    def is_inside(point: Block | Instruction) -> bool:
        states = walk.seen.get(point, ())
        if is_a_switch:
            return True
        if acquires:
            return any(not (is_firm and hold.lock.loose) for locks in states for hold in locks.held)
        return any(not locks.owed for locks in states)

    # To report a failure before aborting is no work.
    exits = (block for block in plan.graph.blocks if block.result is not None)
    returning = reachable(exits, lambda block: plan.graph.predecessors.get(block, ()))
    for block in (block for block in plan.graph.blocks if block in returning):
        inside = was_inside = is_inside(block)
        for instruction in block.code:
            if type(instruction) is Call and (instruction.span in operations or instruction in walk.demanded):
                harmless.add(instruction.result)
            elif inside and _is_work(instruction, harmless):
                return False
            inside = is_inside(instruction) if instruction in walk.seen else inside
            was_inside |= inside
        if was_inside and block.is_busy:
            return False
    returned = (block.result for block in returning if block.result and block.result not in harmless)
    results = [value for result in returned for value in plan.choices(result)]
    saved = {hold.flags for hold in left_over(walk)}
    harmless.update(term for term, name in plan.graph.names.items() if (LOCAL, name) in saved)
    return all(_is_a_report(value, harmless) for value in results)


def _is_a_report(value: Term, harmless: set[Term]) -> bool:
    """Whether a result says no more than how the operation went."""
    if value[0] == OP and value[1] in ("==", "<", "-"):
        return all(_is_a_report(operand, harmless) for operand in value[2:])
    return value in harmless or value == ANY or value[0] == CONST


def _is_work(instruction: Instruction, harmless: set[Term]) -> bool:
    """To find the lock, or to tell the caller of it, is none."""
    if type(instruction) is Call:
        return instruction.result not in harmless
    if type(instruction) is Write:
        return instruction.address[0] != PARAM or (instruction.value[0] == LOAD and instruction.value not in harmless)
    return type(instruction) is not Read or (LOAD, instruction.address) not in harmless


def _with_returned_object(summary: Summary, plan: Plan, results: list[Term], locks: bool) -> Summary:
    objects = {replace(result, plan.results) for result in results if result[0] != CONST}
    return summary._replace(
        value=_address(objects) if len(results) == 1 and not summary.outcomes else None,
        fresh=any(object_of(result) in plan.fresh for result in objects),
        found_in=None if locks else _looked_into(plan, objects),
    )


def _walk(plan: Plan) -> Walk:
    """The quickest of three walks that proves the function sound, or else the most exact."""
    rough = None
    if not plan.exchanges and plan.gate is None:
        with suppress(Unreadable):
            single = SinglePassWalk(plan)
            single.run()
            if single.is_uniform and _is_sound(single):
                return single
            rough = _run(plan, precise=False)
        if rough and _is_sound(rough):
            return rough
    try:
        return _run(plan, precise=True)
    except Unreadable:
        if rough is None and not plan.exchanges and plan.gate is None:
            # A lock that a loop loses piles up with each turn, though no run gets past the second.
            rough = _run(plan, precise=False, kind=WalkUntilDeadlock)
    rough = rough or _run(plan, precise=False)
    rough.precise = True
    return rough


def _is_sound(walk: Walk) -> bool:
    return is_balanced(walk) and not walk.faults and not walk.chose_a_lock


def _run(plan: Plan, precise: bool, kind: type[Walk] = Walk) -> Walk:
    walk = kind(plan, precise, plan.steps, plan.relevance)
    walk.run()
    return walk


def _stale_uses(plan: Plan) -> tuple[StaleUse, ...]:
    walk = LifetimeWalk(plan)
    # What it saw before it ran out of steps still holds.
    with suppress(Unreadable):
        walk.run()
    return tuple(walk.uses.values())


def _looked_into(plan: Plan, results: set[Term]) -> Term | None:
    """The collection or global table that a function only searches."""
    blocks = plan.graph.blocks
    sources = {value for block in blocks for phi, value in block.moves if phi in results} | results
    tables = {r: r[1][1] for r in sources if r[0] == LOAD and r[1][0] == INDEX and r[1][1][0] == GLOBAL}
    elements = {term: collection for term, collection in (plan.found | tables).items() if term in sources}
    if len(elements) != 1:
        return None
    for instruction in (i for block in blocks for i in block.code if i not in plan.idle):
        if type(instruction) is Write and object_of(instruction.address) in sources:
            return None
        if type(instruction) is Call and any(object_of(argument) in sources for argument in instruction.arguments):
            return None
    return exported(*elements.values())


def _asks_context(graph: Graph, results: list[Term], knowledge: Knowledge) -> bool:
    terms = results + [block.test for block in graph.blocks if block.test is not None]
    applied = {part[1] for term in terms if term[0] != CONST for part in parts(term) if part[0] == APPLY}
    return not applied.isdisjoint(knowledge.names.context_tests)


def _changes_objects(graph: Graph) -> bool:
    return any(
        type(i) is Write and object_of(i.address)[0] == PARAM != i.address[0] for b in graph.blocks for i in b.code
    )


def _address(results: set[Term]) -> Term | None:
    return next((r for r in results if r[0] in (FIELD, OUTER, INDEX) and is_exportable(r)), None)


def annotated_summary(graph: Graph, knowledge: Knowledge) -> Summary:
    """What the annotations on a prototype say of a function whose body was not read."""
    locks: dict[str, list[Lock]] = {"acquires": [], "releases": [], "must_hold": []}
    for verb, address in graph.annotations:
        if is_exportable(address) and (cls := lock_class(address, knowledge.names.containers)):
            # Annotations cannot say on which paths, so only a function with no result is believed in full.
            locks[verb].append(Lock(address, cls, "", loose=graph.returns_value))
    acquired = tuple(lock for lock in locks["acquires"] if lock not in locks["releases"])
    released = tuple(lock for lock in locks["releases"] if lock not in locks["acquires"])
    return Summary((Outcome((), EVERYTHING, None, acquired, released, ()),)) if acquired or released else NO_EFFECT
