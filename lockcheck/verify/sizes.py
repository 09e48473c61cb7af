"""Whether a chain of calls ends in an allocation, or a free, that an atomic caller is not meant to get to."""

from collections.abc import Iterator

from lockcheck.flow.path_conditions import compares_sizes
from lockcheck.ir.facts import Function, Site
from lockcheck.ir.graph import Block, Call, Graph, Span
from lockcheck.link.chains import Chain
from lockcheck.link.primitive_effects import SLEEP
from lockcheck.link.program import Program
from lockcheck.verify.routes import Graphs


def unshown_sizes(program: Program, graphs: Graphs, chain: Chain) -> Iterator[str]:
    """Code that allocates without sleeping up to some size is written for atomic callers that stay below it."""
    for link in chain.links():
        function = link.function
        for arm in _other_arms(graph, link.span) if (graph := graphs(function)) else ():
            calls = {(call.callee, call.span) for call in arm.code if type(call) is Call}
            sites = (site for site in function.sites if (site.callee, site.span) in calls)
            if any(_is_told_not_to_sleep(program, function, site) for site in sites):
                yield f"that `{function.name}` is asked for more than it allocates without sleeping"
        if graph and _frees_either_way(program, function, graph, link.span):
            yield f"that `{function.name}` is given memory of the sort that it cannot free without sleeping"


def _frees_either_way(program: Program, function: Function, graph: Graph, span: Span) -> bool:
    """Whether the call is a free, and a test picks between it and another that does not sleep."""
    calls = program.knowledge.calls
    frees = {
        site.span: site for site in function.sites if site.callee in calls and calls[site.callee].frees is not None
    }
    sleeping = {at for at, site in frees.items() if any(e.what == SLEEP for e, _ in program.effects.at(function, site))}
    for block in graph.blocks if span in sleeping else ():
        arms = [frees.keys() & {call.span for call in arm.code if type(call) is Call} for arm in block.successors]
        if {span} in arms and any(arm and arm.isdisjoint(sleeping) for arm in arms):
            return True
    return False


def _other_arms(graph: Graph, span: Span) -> Iterator[Block]:
    """Of the tests of a size that lead straight to a call."""
    for block in (block for block in graph.blocks if block.test is not None and compares_sizes(block.test)):
        for arm, other in zip(block.successors, reversed(block.successors), strict=True):
            if any(type(call) is Call and call.span == span for call in arm.code):
                yield other


def _is_told_not_to_sleep(program: Program, function: Function, site: Site) -> bool:
    effects, primitive = program.effects, program.knowledge.calls.get(site.callee)
    callee = program.symbols.resolve(site.callee, function)
    tests = (test for effect, _ in (effects.of(callee) if callee else ()) for test, _ in effect.guards)
    takes_flags = primitive.gfp is not None if primitive else any(map(effects.is_gfp_test, tests))
    return takes_flags and all(effect.what != SLEEP for effect, _ in effects.at(function, site))
