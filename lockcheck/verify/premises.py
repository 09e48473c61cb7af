"""Which of the facts that a chain of calls rests on are shown by the code.

A function's own tests show that their answers can occur, and together: else it would have dead code.
Nothing shows that the states which two functions test occur together, nor that a callee's test goes one way for a
caller that has a hand in it.
"""

from collections.abc import Iterator
from itertools import takewhile

from msgspec.structs import replace

from lockcheck.ir.facts import CHOICE, CONTEXT, FIRST_GET, LAST_PUT, OPTIONAL, STATE, Function, Premise, Premises
from lockcheck.ir.graph import Span
from lockcheck.ir.lock_classes import is_private_name
from lockcheck.ir.terms import LOCAL, object_of, plain
from lockcheck.link.chains import Chain
from lockcheck.link.program import Program
from lockcheck.verify.memos import per_program
from lockcheck.verify.routes import Path

_UNSHOWN = {
    CHOICE: "that `{name}` picks this way in `{function}`",
    CONTEXT: "that `{function}` goes this way after it has asked about its context",
    FIRST_GET: "that `{function}` takes the first reference",
    OPTIONAL: "that `{function}`, which also works without `{name}`, takes it for this caller",
}


def callees_premises(chain: Chain, with_own: bool = False) -> list[tuple[int, Premise]]:
    """Each with the index of the link whose function makes the test."""
    links = list(chain.links())
    own = [(at, premise) for at, link in enumerate(links) for premise in link.premises if at or with_own]
    return own + [(at + 1, premise) for at, link in enumerate(links) for premise in link.passed]


def unshown_premises(program: Program, chain: Chain, with_own: bool, insider: int, path: Path | None) -> Iterator[str]:
    """Without a path, those that no search would settle. The link `insider` has no caller that would be in order."""
    links = list(chain.links())
    # The platform enters a handler whatever state its object is in. Other code may have seen to that first.
    opt_ins = program.knowledge.names.opt_ins if with_own else ()

    def is_a_state(at: int, premise: Premise) -> bool:
        return premise.kind == CHOICE and (0 < at <= insider or premise.name in opt_ins)

    premises = [
        (at, replace(premise, kind=STATE) if is_a_state(at, premise) else premise)
        for at, premise in callees_premises(chain, with_own)
        if not _is_settled(links, at, premise, path)
    ]
    for at, premise in premises:
        if premise.kind in _UNSHOWN:
            yield _UNSHOWN[premise.kind].format(name=plain(premise.name), function=links[at].function.name)
    states = [
        (at, premise)
        for at, premise in premises
        if premise.kind == STATE and not _is_stored(program, links[:at], premise)
    ]
    tied = (at for at, premise in states if not (premise.is_global and program.is_a_setting(premise.name)))
    if len(testers := dict.fromkeys(links[at].function.name for at in tied if at > insider or not insider)) > 1:
        yield f"that the states which `{'` and `'.join(testers)}` test occur together"
    for at, premise in states:
        needed = f"`{plain(premise.name)}` as `{links[at].function.name}` needs it"
        for link in links[:at]:
            if has_a_hand_in(program, link, premise.name, True):
                yield f"that `{link.function.name}` leaves {needed}"
        for edge in program.callers(chain.function):
            if premise.name in edge.caller.sets or any(premise.name == own.name for own in edge.site.premises):
                yield f"that `{edge.caller.name}` leaves {needed}"
                break
        if setter := _configured_by(program, chain.function, links[at].function, premise.name):
            yield f"that `{setter.name}`, of the same module, leaves {needed}"
        # An earlier call is no way out if it would have been just as wrong.
        is_always_wrong = at <= insider and (at or not _is_called_directly(program, chain.function))
        if premise.name in links[at].function.sets and not is_always_wrong:
            yield f"that no earlier call of `{links[at].function.name}` has changed `{plain(premise.name)}`"
        if any(link.edge and link.edge.site.fresh for link in links[:at]):
            yield f"that `{plain(premise.name)}` has that value in an object that was only just made"
    if len({link.function.symbol for link in links}) < len(links) and any(link.premises for link in links):
        yield "that a function which is entered again goes the same way"


def unshown_context(program: Program, chain: Chain, is_in_a_process: bool) -> Iterator[str]:
    """The first function's own questions about its context. Where it may sleep anyway, they are plain tests."""
    for premise in (premise for premise in chain.premises if premise.kind == CONTEXT):
        if not (is_in_a_process and premise.name in program.knowledge.names.context_tests):
            yield _UNSHOWN[CONTEXT].format(function=chain.function.name)


def last_of_its_own(program: Program, chain: Chain, from_entry: bool) -> int:
    """The last link that is called from this chain alone. Its tests cannot be meant for another caller."""
    if from_entry and chain.function in program.handlers and _is_called_directly(program, chain.function):
        return 0
    callees = (edge.callee for edge in chain.edges())
    own = takewhile(lambda callee: _has_one_caller(program, callee), callees)
    return len(list(own))


def _has_one_caller(program: Program, function: Function) -> bool:
    """Which calls it by name, and under the same locks each time."""
    edges = program.callers(function)
    calls = {(edge.caller.symbol, edge.site.holding.must) for edge in edges}
    is_hidden = program.is_open(function) or function in program.handlers or any(e.site.indirect for e in edges)
    return len(calls) == 1 and not is_hidden


def _is_called_directly(program: Program, function: Function) -> bool:
    return not function.static or any(not edge.site.indirect for edge in program.callers(function))


def _is_settled(links: list[Chain], at: int, premise: Premise, path: Path | None) -> bool:
    """A search knows what a caller has put into a struct on its stack."""
    given = (argument for link in links[:at] if link.edge for argument in link.edge.arguments)
    if premise.kind != CHOICE or all(object_of(argument)[0] != LOCAL for argument in given):
        return False
    return path is None or all(step.at != (links[at].function, premise.span) for step in path.branches)


def _is_stored(program: Program, callers: list[Chain], premise: Premise) -> bool:
    """Whether the very value that a test wants is stored on the way there. The search sees to it that it stays."""
    if not premise.value or not callers:
        return False
    functions = [*(link.function for link in callers), *(edge.caller for edge in program.callers(callers[0].function))]
    return any(f"{premise.name}={premise.value}" in function.sets for function in functions)


def has_a_hand_in(program: Program, link: Chain, field: str, by_a_test: bool) -> bool:
    """Whether a function tests or sets a field on the way to its call, or has a helper set it."""
    function = link.function
    if field in function.sets or (by_a_test and any(field == own.name for own in link.premises)):
        return True
    return _has_a_helper_set(program, function, link.span, link.premises, field)


@per_program
def _has_a_helper_set(program: Program, function: Function, call: Span, premises: Premises, field: str) -> bool:
    earlier = takewhile(lambda site: site.span != call, function.sites)
    are_met = set(premises).issuperset
    on_the_way = (site for site in earlier if are_met(site.premises))
    resolve = program.symbols.resolve
    helpers = [helper for site in on_the_way if (helper := resolve(site.callee, function))]
    theirs = (resolve(site.callee, helper) for helper in helpers for site in helper.sites if not site.premises)
    return any(helper is not None and field in helper.sets for helper in (*helpers, *theirs))


def _configured_by(program: Program, client: Function, tester: Function, field: str) -> Function | None:
    """A function of the client's module that sets a field of a framework's, or has the framework set it."""
    own = program.private_types(client)
    if is_private_name(field) or not own or not own.isdisjoint(program.private_types(tester)):
        return None
    configurers = program.configurers(field)
    return next((configurers[name] for name in sorted(own) if name in configurers), None)


def last_puts(chain: Chain) -> list[int]:
    """The links that go on only if they drop the last reference."""
    return [
        at
        for at, link in enumerate(chain.links())
        if (link.edge and link.edge.last_put) or any(premise.kind == LAST_PUT for premise in link.premises)
    ]
