"""A state is published and then taken back, while another function may act on it.

    exchange(job, QUERY, RESOLVED);     /* others can now pass their gate on RESOLVED */
    if (attach(job) < 0)
        exchange(job, RESOLVED, BOUND); /* too late: one of them has */

An exchange is `cmpxchg` and its kin, or any function that compares a field and sets it. Publish the state
only once it is true, go through a state that nobody acts on, or hold one lock on both sides.

It is a warning when the publisher runs as a callback or as deferred work, and a function that exchanges
from the published state shares no lock with it. The claim stays open if the publisher changes nothing else
meanwhile, and checks that its revert worked. It is refuted when all such rivals are locked out.
"""

from collections.abc import Iterator

from lockcheck.api import (
    Assumes,
    Claim,
    Function,
    Place,
    Program,
    Requires,
    Step,
    Succession,
    Transition,
    Unless,
    branch_steps,
    listed,
    plain,
    rule,
)

_CALL_DEPTH = 3


@rule("state-revert", cwe=(362,))
def check(program: Program) -> Iterator[Claim]:
    for function in program.functions:
        yield from (_claim(program, function, revert) for revert in function.successions if program.is_revert(revert))


def _claim(program: Program, function: Function, revert: Succession) -> Claim:
    _, published, final = revert.states
    across = {cls for cls in revert.across | program.entry.must(function) if program.excludes(cls)}
    rivals = [
        (other, step)
        for other, step in program.machines.get(revert.field, ())
        if step.exchange and step.old in (published, "*") and not _is_part_of(program, other, function)
    ]
    free = [(other, step) for other, step in rivals if across.isdisjoint(program.must_hold(other, step.holding))]
    racing = {other: step for other, step in reversed(free) if step.old == published}
    late = _late_writes(program, function, revert)
    names = listed(other.name for other in reversed(racing))
    return Claim(
        Place(function, revert.second),
        f"`{function.name}` publishes {published} and may take it back to {final}"
        + (names and f", while {names} may act on it"),
        key=(revert.field, *revert.states),
        steps=(
            Step(Place(function, revert.first), f"publishes {published}"),
            *branch_steps(function, revert.trail),
            Step(Place(function, revert.second), f"takes it back to {final}"),
            *(_rival_step(program, other, step, late) for other, step in reversed(racing.items())),
            Unless(rivals and not free, "every function that acts on that state is locked out"),
            Requires(racing and program.is_callback(function), "that another function can act on the state meanwhile"),
            Requires(late or not revert.heeded, "that it does harm to act on it"),
            Assumes(f"`{function.name}` and {names or 'another function'} run at once, on the same object"),
        ),
        help="publish the state only when it can no longer be taken back, or hold one lock on both sides",
        locks=tuple(sorted(across, key=plain)),
        fields=(revert.field, *late),
    )


def _is_part_of(program: Program, other: Function, function: Function) -> bool:
    callers = program.callers(other)
    return other.symbol == function.symbol or (
        other.static and bool(callers) and all(e.caller is function for e in callers)
    )


def _touched(program: Program, function: Function, start: int, end: int, write: bool) -> dict[str, None]:
    """The fields that one stretch of a function reads or writes, also through a few calls."""
    found = dict.fromkeys(a.field for a in function.accesses if a.write == write and start < a.span < end)
    sites = [(function, site) for site in function.sites if start < site.span < end]
    seen = {function}
    for _ in range(_CALL_DEPTH):
        callees = [e.callee for f, site in sites if not site.indirect for e in program.calls.edges(f, site)]
        callees = [callee for callee in dict.fromkeys(callees) if callee not in seen]
        seen.update(callees)
        found.update(dict.fromkeys(a.field for f in callees for a in f.accesses if a.write == write and not a.private))
        sites = [(callee, site) for callee in callees for site in callee.sites]
    return found


def _late_writes(program: Program, function: Function, revert: Succession) -> list[str]:
    return [field for field in _touched(program, function, revert.first, revert.second, True) if field != revert.field]


def _rival_step(program: Program, rival: Function, transition: Transition, late: list[str]) -> Step:
    read = _touched(program, rival, transition.span, 1 << 62, False)
    exposed = [plain(field) for field in late if field in read]
    message = f"`{rival.name}` passes its gate on {transition.old} meanwhile"
    if exposed:
        message += f", and reads {listed(exposed, 4)}, which the publisher sets only afterwards"
    return Step(Place(rival, transition.span), message)
