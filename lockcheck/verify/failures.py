"""Whether a chain of calls needs an operation on a lock to fail, where the platform says that only misuse makes it."""

from collections.abc import Iterator

from lockcheck.ir.graph import Block, Call, Graph
from lockcheck.ir.ranges import constraint, contains
from lockcheck.ir.terms import plain
from lockcheck.link.chains import Chain
from lockcheck.link.program import Program
from lockcheck.packs.schema import Primitive
from lockcheck.verify.control_flow import conditions_of, points
from lockcheck.verify.routes import Graphs


def unshown_failures(program: Program, graphs: Graphs, chain: Chain) -> Iterator[str]:
    for link in chain.links():
        graph = graphs(link.function)
        # All the calls of a macro are at one place, the lock among them.
        steps = ((block, block.code[at]) for block, at in (points(graph, link.span) if graph and link.edge else ()))
        callee = link.edge.site.callee if link.edge else ""
        blocks = [block for block, step in steps if type(step) is Call and step.callee == callee]
        failed = [set(failed_before(program, graph, block)) for block in blocks if graph]
        if failed and all(failed):
            yield f"that `{plain(min(failed[0]))}` fails in `{link.function.name}`, which it does only when misused"


def failed_before(program: Program, graph: Graph, block: Block) -> Iterator[str]:
    """The operations that have failed on every path to a block, of those that only misuse makes fail."""
    for condition in conditions_of(block):
        atom, values = constraint(condition.test, condition.truth)
        for call in graph.blocks[condition.block].code if not contains(values, 0) else ():
            if type(call) is Call and call.result == atom and _needs_no_check(program.knowledge.calls.get(call.callee)):
                yield call.callee


def _needs_no_check(call: Primitive | None) -> bool:
    is_a_plain_lock = call is not None and call.when == "zero" and call.waits and not call.must_check
    return is_a_plain_lock or (call is not None and bool(call.release or call.destroys))
