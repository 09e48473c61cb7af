"""Whether a run can take a route: in the functions on it and, where all are known, from their callers."""

from msgspec.structs import replace

from lockcheck.link.places import Place
from lockcheck.link.program import Program
from lockcheck.verify.claims import Verdict
from lockcheck.verify.routes import Graphs, NoPath, OutOfBudget, Path, Route, Stop
from lockcheck.verify.search import search

_FARTHEST_CALLER = 2
_MOST_CALLERS = 12
"""Budgets: past them, the callers are taken to pass whatever the path needs."""


def feasibility(program: Program, graphs: Graphs, route: Route) -> tuple[Verdict, Path | None]:
    try:
        found = _from_callers(program, graphs, route, False)
        if isinstance(found, Path):
            return Verdict(), found
        clash = found.clash
        # Only now does it matter what else might have written to memory.
        found = _from_callers(program, graphs, route, True)
    except OutOfBudget as error:
        return Verdict(unknown=(f"that a path is possible: {error}",)), None
    if isinstance(found, Path):
        return Verdict(unknown=(f"that the answer of {_test(clash)} can change on the way",)), found
    return Verdict(_why_not(route, found)), None


def _from_callers(program: Program, graphs: Graphs, route: Route, volatile: bool) -> Path | NoPath:
    found = search(program, graphs, route, volatile)
    first = route.stops[0].function
    if isinstance(found, NoPath) or not found.asks_callers or route.home >= _FARTHEST_CALLER or program.is_open(first):
        return found
    edges = program.callers(first)
    if len(edges) > _MOST_CALLERS or first in program.handlers or not edges:
        return found
    answer: Path | NoPath = found
    for edge in edges:
        stops = (Stop(edge.caller, edge.site.span, replace(edge, callee=first)), *route.stops)
        try:
            answer = _from_callers(program, graphs, route._replace(stops=stops, home=route.home + 1), volatile)
        except OutOfBudget:
            return found
        if isinstance(answer, Path):
            return found
    return answer._replace(by_callers=True) if isinstance(answer, NoPath) else answer


def _test(place: Place | None) -> str:
    return f"a test in `{place.function.name}`" if place else "a test"


def _why_not(route: Route, found: NoPath) -> str:
    if found.by_callers:
        return f"no caller of `{route.stops[route.home].function.name}` passes arguments that lead there"
    if route.hold is None:
        return f"{_test(found.clash)} cannot go that way"
    state = "is held on every" if route.stray else "is held on no"
    because = f", since {_test(found.clash)} cannot go the other way" if found.clash else ""
    return f"`{route.hold.name}` {state} path that gets there{because}"
