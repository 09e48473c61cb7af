"""Whether the callees can give the answers that a path needs."""

from collections.abc import Iterable, Iterator

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function, Imbalance
from lockcheck.ir.graph import Block, Call, Graph, Snapshot
from lockcheck.ir.ranges import NONZERO, constraint
from lockcheck.ir.terms import ANY, CONST, Term, parts, plain
from lockcheck.link.program import Program
from lockcheck.verify.claims import Verdict
from lockcheck.verify.control_flow import conditions_of, points
from lockcheck.verify.feasibility import feasibility
from lockcheck.verify.routes import Graphs, Path, Route


def impossible_answer(program: Program, graphs: Graphs, route: Route, path: Path) -> Verdict | None:
    """Searches again through the callees whose results the path tests: they may fail only for what it has ruled out."""

    def helpers(callee: Function) -> Iterator[Function]:
        called = _sure_callees(program, callee, program.symbols.called_names(callee))
        return (helper for helper in called if helper.path == callee.path)

    tested = (call.callee for test in path.tests for call in _tested_calls(test.block))
    if not (asked := reachable(_sure_callees(program, route.stops[route.home].function, tested), helpers)):
        return None
    verdict, found = feasibility(program, graphs, route._replace(asked=frozenset(asked)))
    # A search that runs out of its budget takes nothing from the first.
    return verdict if verdict.refuted or (found and verdict.unknown) else None


def _tested_calls(block: Block) -> Iterator[Call]:
    used = set(parts(block.test or ANY))
    used.update([step.source for step in block.code if type(step) is Snapshot and step.value in used])
    return (step for step in block.code if type(step) is Call and step.result in used and not step.indirect)


def _sure_callees(program: Program, caller: Function, names: Iterable[str]) -> Iterator[Function]:
    """One of a header, or with several forms, may answer otherwise in another build. Summaries speak for the uneven."""
    symbols = program.symbols
    for callee in filter(None, (symbols.resolve(name, caller) for name in names)):
        is_alone = len(symbols.variants(callee.symbol)) == 1 and len(symbols.definitions(callee.name)) < 2
        if callee.returns_value and is_alone and not (callee.path.endswith(".h") or callee.unsettled):
            yield callee


def unshown_answers(graph: Graph | None, imbalance: Imbalance, path: Path) -> Iterator[str]:
    """The lock is taken once a callee has approved of a value, and the path skips the unlock as that value is null."""
    if graph is None or not imbalance.acquired:
        return
    passed = {step.at.span for step in path.branches[path.since :]}
    for taking, _ in points(graph, imbalance.hold.span):
        approvals = list(_approvals(graph, taking))
        for unlock, _ in points(graph, imbalance.counterpart) if approvals else ():
            for condition in conditions_of(unlock):
                atom, values = constraint(condition.test, condition.truth)
                if values == NONZERO and graph.blocks[condition.block].span in passed:
                    sources = _sources(graph, atom)
                    for call in (call for call in approvals if not sources.isdisjoint(call.arguments)):
                        yield f"that `{plain(call.callee)}` can say yes to a null `{graph.names.get(atom, 'pointer')}`"


def _approvals(graph: Graph, block: Block) -> Iterator[Call]:
    """The calls that have answered true on every path to it."""
    tests = (constraint(condition.test, condition.truth) for condition in conditions_of(block))
    true = {atom for atom, values in tests if values == NONZERO}
    return (step for each in graph.blocks for step in each.code if type(step) is Call and step.result in true)


def _sources(graph: Graph, variable: Term) -> set[Term]:
    moves = [move for block in graph.blocks for move in block.moves]
    return reachable([variable], lambda term: (value for phi, value in moves if phi == term and value[0] != CONST))
