"""Which of the callees' tests on a path that was found may never go that way for this caller.

A test goes both ways for some caller, or it would be dead code. That says little of one caller among several.
"""

from collections.abc import Iterator

from lockcheck.flow.path_conditions import compares_sizes, leads_to_an_error, tested_global
from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function
from lockcheck.ir.graph import Block, Call
from lockcheck.ir.ranges import IS_ZERO, NONZERO, constraint
from lockcheck.ir.terms import (
    CONST,
    GLOBAL,
    LOAD,
    LOCAL,
    OP,
    PARAM,
    VALUE,
    ZERO,
    Term,
    object_of,
    parts,
    place_name,
    plain,
)
from lockcheck.link.chains import Chain
from lockcheck.link.program import Program
from lockcheck.verify.premises import has_a_hand_in
from lockcheck.verify.routes import Path, Test


def unshown_tests(program: Program, chain: Chain, insider: int, path: Path) -> Iterator[str]:
    links = list(chain.links())
    testers: dict[str, None] = {}
    for test in path.tests:
        link = links[test.stop]
        others = (_has_several_users(program, each.function) for each in links[insider + 1 : test.stop + 1])
        if any(others) and not _is_routine(test) and not _makes_sure_of_a_pointer(test, link):
            name = link.function.name
            if not ((variable := tested_global(test.block.test or ZERO)) and program.is_a_setting(variable)):
                testers[name] = None
            if _is_of_constants(test) and _does_work(test.block.successors[test.truth]):
                yield f"that this caller's constants pick this way in `{name}`"
            for load in _tested_loads(test.value):
                field = place_name(load[1]) or ""
                if (owner := object_of(load[1]))[0] == LOCAL and 0 <= owner[2].stop < test.stop:
                    yield f"that `{owner[2].function.name}` leaves `{plain(field or owner[1])}` as `{name}` needs it"
                elif (
                    owner[0] == GLOBAL
                    and owner[1] in program.pointers.tables
                    and owner not in parts(test.block.test or ZERO)
                ):
                    yield f"that the table `{plain(owner[1])}` has `{plain(field)}` as `{name}` needs it"
                elif setter := next(
                    (k for k in links[: test.stop + 1] if has_a_hand_in(program, k, field, False)), None
                ):
                    yield f"that `{setter.function.name}` leaves `{plain(field)}` as `{name}` would need it"
    if len(testers) > 1:
        yield f"that the states which `{'` and `'.join(testers)}` test occur together"


def _has_several_users(program: Program, function: Function) -> bool:
    """The calls through one registered slot are one user, the framework: its handler is written for all of them."""

    def slots(callee: Function) -> set[str | None]:
        sites = (edge.site for edge in program.callers(callee))
        return {site.callee if site.indirect and site.callee in program.pointers.registered else None for site in sites}

    edges, own = program.callers(function), slots(function)
    # So are the handlers of one slot that share a body.
    found = {slot for edge in edges for slot in (own if edge.site.indirect else slots(edge.caller) or {None})}
    return len(edges) > 1 and (len(found) > 1 or None in found)


def _tested_loads(value: Term) -> list[Term]:
    """Without the pointers that only lead to them."""
    loads = [part for part in parts(value) if part[0] == LOAD]
    pointers = {part for load in loads for part in parts(load[1])}
    return [load for load in loads if load not in pointers]


def _makes_sure_of_a_pointer(test: Test, link: Chain) -> bool:
    """To make sure that there is something to work on, or to pass on, says nothing about the caller.

    Unless the pointer is read from a struct on that caller's stack, which holds only what was put there.
    """
    atom, values = constraint(test.block.test or ZERO, test.truth)
    is_given = atom[0] == PARAM and not link.function.flags >> atom[1] & 1
    passed = (object_of(argument) for site in link.sites for argument in site.arguments)
    is_the_callers = any(object_of(load[1])[0] == LOCAL for load in _tested_loads(test.value))
    return values == NONZERO and not is_the_callers and (is_given or (atom[0] == LOAD and atom in passed))


def _is_routine(test: Test) -> bool:
    """Any call can fail, and a caller that means to succeed gets past a check. A loop has some turn that goes on."""
    taken, other = test.block.successors[not test.truth], test.block.successors[test.truth]
    atom = constraint(test.value, test.truth)[0]
    is_a_failure = leads_to_an_error(taken) and all(part[0] != LOAD for part in parts(atom))
    return is_a_failure or leads_to_an_error(other) or _passes_a_status_on(test, other) or _is_in_a_loop(test)


def _passes_a_status_on(test: Test, arm: Block) -> bool:
    """Whether the path wants a call to return 0, and the other way gives up with what it did return."""
    atom, values = constraint(test.block.test or ZERO, test.truth)
    return atom[0] == VALUE and values == IS_ZERO and atom in (arm.result, *(value for _, value in arm.moves))


def _is_in_a_loop(test: Test) -> bool:
    return test.block in reachable(test.block.successors, lambda block: block.successors)


def _is_of_constants(test: Test) -> bool:
    """Some input meets a bound. But the size of a type, or a flag whose value was not read, is what it is."""
    written, tags = test.block.test or ZERO, {part[0] for part in parts(test.value)}
    bounds = (part for part in parts(written) if part[:2] == (OP, "<"))
    # A comparison with zero rather asks how something went.
    is_a_bound = compares_sizes(written) and all((CONST, 0) not in (part[2][:2], part[3][:2]) for part in bounds)
    return tags.isdisjoint((LOAD, PARAM)) if is_a_bound else tags <= {CONST, OP}


def _does_work(arm: Block) -> bool:
    """Whether it is another way to go on, and not only a way out."""
    return arm.result is None and (bool(arm.moves) or any(type(step) is Call for step in arm.code))
