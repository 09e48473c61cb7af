"""The flow pass: a graph and its callees' summaries in, the function's facts out."""

from lockcheck.flow.events import Events
from lockcheck.flow.outcomes import Ends, is_balanced, undone
from lockcheck.flow.plan import Callees, Plan
from lockcheck.flow.walk import Walk
from lockcheck.ir.classes import lock_class
from lockcheck.ir.facts import Function
from lockcheck.ir.graph import Call, Graph, Unreadable
from lockcheck.ir.ranges import EVERYTHING
from lockcheck.ir.summary import NO_EFFECT, Lock, Outcome, Summary
from lockcheck.ir.terms import CONST, FIELD, INDEX, OUTER, Term, is_exportable, object_of, replace
from lockcheck.primitives.schema import Knowledge


def analyse(graph: Graph, function: Function, knowledge: Knowledge, callees: Callees) -> None:
    """Fills in `function`."""
    plan = Plan(graph, knowledge, callees)
    walk = _walk(plan) if plan.active else None
    events = Events(plan, walk)
    events.collect(function)
    function.flows = tuple(dict.fromkeys(graph.flows))
    function.annotated = tuple((verb, lock_class(lock, ()) or str(lock)) for verb, lock in graph.annotations)
    outcomes: tuple[Outcome, ...] = ()
    if walk is not None:
        function.faults = tuple(walk.faults.values())
        function.sections = tuple(walk.sections.values())
        function.successions = tuple(walk.successions.values())
        function.undoes = undone(walk)
        if walk.precise:
            ends = Ends(walk, function.static)
            outcomes = ends.outcomes()
            function.imbalances = ends.imbalances()
            function.gated_writes = ends.gated_writes()
    results = [block.result for block in graph.blocks if block.result is not None]
    objects = {replace(result, plan.results) for result in results if result[0] != CONST}
    summary = Summary(
        outcomes,
        never_returns=_never_returns(graph) if not results or (walk and not walk.endings) else False,
        value=_address(objects) if graph.returns_pointer and len(results) == 1 and not outcomes else None,
        fresh=graph.returns_pointer and any(object_of(result) in plan.fresh for result in objects),
        writes=tuple(events.writes) if function.static else (),
    )
    function.summary = NO_EFFECT if summary == NO_EFFECT else summary


def _walk(plan: Plan) -> Walk:
    """Merging freely is quick, and proves most functions sound. The rest get a closer look."""
    if not plan.exchanges and plan.gate is None:
        walk = Walk(plan, precise=False)
        walk.run()
        if is_balanced(walk) and not walk.faults and not walk.chose_a_lock:
            return walk
    try:
        walk = Walk(plan, precise=True)
        walk.run()
    except Unreadable:
        walk = Walk(plan, precise=False)
        walk.run()
        walk.precise = True
    return walk


def _never_returns(graph: Graph) -> bool:
    """A stub that only traps stands for a real function in another configuration."""
    calls = sum(type(instruction) is Call for block in graph.blocks for instruction in block.code)
    return calls > 1 or len(graph.blocks) > 1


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
