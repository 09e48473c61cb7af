"""A state is published and then taken back, while another function may act on it.

    exchange(job, QUERY, RESOLVED);     /* others can now pass their gate on RESOLVED */
    if (attach(job) < 0)
        exchange(job, RESOLVED, BOUND); /* too late: one of them has */

An exchange is `cmpxchg` and its kin, or any function that compares a field and sets it. Publish the state
only once it is true, go through a state that nobody acts on, or hold one lock on both sides.

It is a warning when the publisher runs as a callback or as deferred work, and a function that exchanges
from the published state shares no lock with it. It is a note if the publisher changes nothing else meanwhile,
and checks that its revert worked. Nothing is said when all such rivals are locked out.
"""

from collections.abc import Iterator

from lockcheck.api import Finding, Function, Place, Program, Severity, Step, plain, rule
from lockcheck.api.provisional import Succession, Transition
from lockcheck_rules._shared import best, branch_steps, listed

_CALL_DEPTH = 3


@rule("state-revert", cwe=(362,))
def check(program: Program) -> Iterator[Finding]:
    reverts = [(f, s) for f in program.functions for s in f.successions if program.is_revert(s)]
    for function, revert in best(reverts, lambda item: (item[0].symbol, item[1].states), lambda item: (item[1].first,)):
        _, published, final = revert.states
        across = {cls for cls in revert.across | program.entry.must(function) if program.excludes(cls)}
        rivals = [
            (other, step)
            for other, step in program.machines.get(revert.field, ())
            if step.exchange and step.old in (published, "*") and not _is_part_of(program, other, function)
        ]
        free = [(other, step) for other, step in rivals if across.isdisjoint(program.must_hold(other, step.holding))]
        if rivals and not free:
            continue
        racing = best((r for r in free if r[1].old == published), lambda r: r[0], lambda r: (r[1].span,))
        steps = [Step(Place(function, revert.first), f"publishes {published}"), *branch_steps(function, revert.trail)]
        steps.append(Step(Place(function, revert.second), f"takes it back to {final}"))
        late = _late_writes(program, function, revert)
        steps += [_rival_step(program, other, step, late) for other, step in racing]
        who = f", while {listed(other.name for other, _ in racing)} may act on it" if racing else ""
        yield Finding(
            Severity.WARNING
            if racing and program.is_callback(function) and (late or not revert.heeded)
            else Severity.NOTE,
            Place(function, revert.second),
            f"`{function.name}` publishes {published} and may take it back to {final}{who}",
            key=(revert.field, *revert.states),
            steps=tuple(steps),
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
