"""Whether a reference that a chain of calls drops can be the last."""

from collections.abc import Iterator

from lockcheck.ir.facts import LAST_PUT, Function, Hold, Site
from lockcheck.ir.graph import Call, Graph, Instruction, Read, Write
from lockcheck.ir.ranges import IS_ZERO, NONZERO, constraint
from lockcheck.ir.terms import (
    ANY,
    APPLY,
    CONST,
    GLOBAL,
    PARAM,
    PHI,
    VALUE,
    Term,
    is_exportable,
    object_of,
    place_name,
    with_arguments,
)
from lockcheck.link.chains import Chain
from lockcheck.link.primitive_effects import FREE
from lockcheck.link.program import Program
from lockcheck.verify.claims import Verdict
from lockcheck.verify.control_flow import conditions_of, points
from lockcheck.verify.premises import callees_premises, last_puts
from lockcheck.verify.routes import Graphs, Path, Test


def last_reference(program: Program, chain: Chain, hold: Hold | None) -> Verdict:
    puts = last_puts(chain)
    links = list(chain.links())
    if not puts or (puts == [0] and not (chain.edge and chain.edge.last_put)):
        # A function that tests its own count is written for that case.
        return Verdict()
    edge = links[puts[0]].edge
    dropped: Term = object_of(edge.arguments[0]) if edge and edge.last_put and edge.arguments else (PARAM, 0)
    for at in range(puts[0], -1, -1):
        link = links[at]
        if at < puts[0] and link.edge is not None:
            dropped = object_of(with_arguments(dropped, link.edge.arguments)) if is_exportable(dropped) else ANY
        if link.edge and dropped != ANY and _has_its_own_reference(program, link.function, link.edge.site, dropped):
            return Verdict(f"`{link.function.name}` has taken a reference of its own, so this one is not the last")
        if link.edge and dropped != ANY and _goes_on_to_use(link.function, link.edge.site, dropped):
            return Verdict(
                unknown=(f"that the reference is the last, though `{link.function.name}` goes on to use the object",)
            )
    if hold is not None and dropped == object_of(hold.lock.address):
        return Verdict(unknown=(f"that the reference is the last, though `{hold.name}` is still to be unlocked",))
    if dropped[0] in (VALUE, PHI, APPLY) and not _unlinks_or_makes(program, chain.function, dropped):
        return Verdict(unknown=(f"that the place where `{chain.function.name}` found the object keeps no reference",))
    others = [premise for at, premise in callees_premises(chain) if at != puts[0]]
    if dropped == ANY or len(puts) > 1 or others:
        return Verdict(unknown=(f"that `{links[puts[0]].function.name}` drops the last reference",))
    return Verdict()


def unshown_counts(program: Program, graphs: Graphs, chain: Chain, path: Path) -> Iterator[str]:
    """As with the platform's counts, one last reference says nothing of another object's, and a get may come first."""
    links = list(chain.links())
    puts = {at: [p.name for p in links[at].premises if p.kind == LAST_PUT and p.name] for at in last_puts(chain)}
    for test in path.tests:
        atom, values = constraint(test.block.test or ANY, test.truth)
        calls = (c for block in test.graph.blocks for c in block.code if type(c) is Call and c.result == atom)
        for call in calls if values == NONZERO else ():
            callee = program.symbols.resolve(call.callee, links[test.stop].function)
            if callee and (graph := graphs(callee)) and (counts := _counted_down(graph)):
                puts.setdefault(test.stop, []).extend(counts)
    for test in path.tests:
        if (
            test.stop
            and test.stop not in puts
            and _is_asked_before_a_free(program, graphs, links[test.stop].function, test)
        ):
            yield f"that `{links[test.stop].function.name}` drops the last reference"
    if len(puts) > 1:
        yield f"that `{links[max(puts)].function.name}` drops the last reference"
    for at, counts in sorted(puts.items()):
        for link in links[:at]:
            if any(_counts_up_first(program, graphs, link, count) for count in counts if count):
                yield f"that the reference is the last, though `{link.function.name}` has taken one of its own"


def _is_asked_before_a_free(program: Program, graphs: Graphs, function: Function, test: Test) -> bool:
    """Whether a parameter is freed on the answer of a callee that lowers a count, or that was not read."""

    def may_count_down(call: Call) -> bool:
        callee = program.symbols.resolve(call.callee, function)
        graph = graphs(callee) if callee else None
        return bool(graph.countdowns) if graph else call.callee not in program.knowledge.calls

    atom = constraint(test.block.test or ANY, test.truth)[0]
    asked = (call for call in test.block.code if type(call) is Call and call.result == atom and not call.indirect)
    given = {object_of(argument) for call in asked if may_count_down(call) for argument in call.arguments[:1]}
    for effect, chain in program.effects_of(function, FREE) if given else ():
        if effect.lock.address in given and effect.lock.address[0] == PARAM:
            blocks = (block for block, _ in points(test.graph, chain.span))
            if any(condition.block == test.block.index for block in blocks for condition in conditions_of(block)):
                return True
    return False


def unshown_frees(graphs: Graphs, chain: Chain) -> Iterator[str]:
    """A helper that frees only after some operation's answer is a put, whatever it counts with.

    So is a macro. A function that writes out the test and the free itself is meant for that case.
    """
    for at, link in enumerate(chain.links()):
        graph = graphs(link.function)
        for block, _ in points(graph, link.span) if graph else ():
            for condition in conditions_of(block):
                is_helpers = at or (graph and graph.blocks[condition.block].span == link.span)
                if is_helpers and constraint(condition.test, condition.truth)[0][0] in (VALUE, APPLY):
                    yield f"that the test before the free in `{link.function.name}` passes, as for the last reference"


def _counts_up_first(program: Program, graphs: Graphs, link: Chain, count: str) -> bool:
    """Whether every path to its call raises that count, itself or by a callee, for an object that it passes on."""

    def changes(step: Instruction) -> bool:
        return type(step) is Write and place_name(step.address) == count and step.value[0] != CONST

    def lowers(graph: Graph) -> bool:
        return any(place_name(address) == count for address, _ in graph.countdowns.values())

    def gets(step: Instruction, objects: set[Term]) -> bool:
        if type(step) is not Call:
            return type(step) is Write and changes(step) and object_of(step.address) in objects
        is_given = not objects.isdisjoint(map(object_of, step.arguments[:1]))
        callee = program.symbols.resolve(step.callee, link.function) if is_given else None
        inner = callee and graphs(callee)
        if not inner or lowers(inner):
            return False
        # All that an inert macro leaves of its work is a read.
        unused = [s for b in inner.blocks if b.is_busy and not b.test for s in b.code if type(s) is Read]
        is_macro = callee is not None and not callee.sites and any(place_name(s.address) == count for s in unused)
        return is_macro or any(changes(each) for block in inner.blocks for each in block.code)

    graph = graphs(link.function)
    for block, at in points(graph, link.span) if graph and not lowers(graph) else ():
        put, earlier, above = block.code[at], block.code[:at], block.dominator
        while above:
            earlier, above = earlier + above.code, above.dominator
        if type(put) is Call and any(gets(step, set(map(object_of, put.arguments))) for step in earlier):
            return True
    return False


def _counted_down(graph: Graph) -> list[str]:
    """The members of what it is given that it changes, if it returns whether they have come to zero."""
    writes = (step for block in graph.blocks for step in block.code if type(step) is Write)
    counts = {write.value: place_name(write.address) or "" for write in writes if object_of(write.address)[0] == PARAM}
    results = [constraint(block.result, True) for block in graph.blocks if block.result is not None]
    is_a_put = all(atom in counts and values == IS_ZERO for atom, values in results)
    return [counts[atom] for atom, _ in results] if is_a_put else []


def _goes_on_to_use(function: Function, put: Site, target: Term) -> bool:
    """Whether a later call, which asks nothing more of the path, is given the object."""
    later = function.sites[function.sites.index(put) + 1 :]
    sure = (site for site in later if set(site.premises) <= set(put.premises) and set(site.guards) <= set(put.guards))
    return any(target in map(object_of, site.arguments) and site.callee != put.callee for site in sure)


def _unlinks_or_makes(program: Program, function: Function, target: Term) -> bool:
    """A variable with several values may hold what the function has made."""
    calls = program.knowledge.calls
    unlinking = ((site, calls[site.callee].unlinks) for site in function.sites if site.callee in calls)
    unlinked = [object_of(link) for site, at in unlinking if at is not None for link in site.arguments[at:][:1]]
    # What is taken out of a whole collection, or is held in a variable, may be this object.
    if any(other == target or target[0] == PHI or other[0] in (PHI, PARAM, GLOBAL) for other in unlinked):
        return True
    return any(
        site.fresh >> at & 1 and (target[0] == PHI or object_of(argument) == target)
        for site in function.sites
        for at, argument in enumerate(site.arguments)
    )


def _has_its_own_reference(program: Program, function: Function, put: Site, target: Term) -> bool:
    """Whether every path to the put has taken more references to the object than it has dropped."""
    count = 0
    for site in function.sites[: function.sites.index(put)]:
        if target in map(object_of, site.arguments):
            is_on_every_path = set(site.premises) <= set(put.premises) and set(site.guards) <= set(put.guards)
            count += (is_on_every_path and _gets(program, function, site)) - (site.callee == put.callee)
    return count > 0


def _gets(program: Program, function: Function, site: Site) -> bool:
    calls, callee = program.knowledge.calls, program.symbols.resolve(site.callee, function)
    inner = [s for s in (callee.sites if callee else ()) if s.arguments and object_of(s.arguments[0])[0] == PARAM]
    return any(s.callee in calls and calls[s.callee].gets is not None for s in (site, *inner[:1]))
