"""The need that two places can be run at once: not where one's thread is joined before the other starts."""

from dataclasses import dataclass
from itertools import combinations, permutations, product
from typing import NamedTuple

from lockcheck.ir.facts import Function, Site
from lockcheck.ir.graph import Graph, Span
from lockcheck.link.handlers import Handler, awaited_name
from lockcheck.link.places import Place
from lockcheck.link.program import Program
from lockcheck.verify.claims import Need, Verdict
from lockcheck.verify.control_flow import exits_past, is_reached_without, leads_to
from lockcheck.verify.routes import Graphs

_FARTHEST = 2
"""A budget: the calls up or down in which a start or a join is looked for."""


class _Start(NamedTuple):
    """A call in the program's entry point that leads to a place, or that starts a thread which does."""

    at: Place
    thread: Handler | None = None


@dataclass(frozen=True)
class AtOnce(Need):
    """Each edge of a cycle has several places, of which one must be run along with one of every other edge."""

    edges: tuple[tuple[Place, ...], ...]

    def screen(self, program: Program) -> Verdict:
        return Verdict(assumes=("these orders are taken at once",))

    def check(self, program: Program, graphs: Graphs, screened: Verdict) -> Verdict:
        known = [starts for places in self.edges if (starts := _starts(program, places))]
        for ours, theirs in combinations(known, 2):
            if not any(_overlap(program, graphs, one, other) for one, other in product(ours, theirs)):
                return Verdict("as one order is taken, the thread of another has been joined, or not yet started")
        for places, others in permutations(self.edges, 2):
            threads = _threads_of(program, others)
            if threads and all(_is_apart(program, graphs, place, thread, 0) for place in places for thread in threads):
                name = threads[0].function.name
                unknown = f"that the thread `{name}` runs then, though it has been joined or is yet to be started"
                return screened._replace(unknown=(unknown,))
        return screened


def _threads_of(program: Program, places: tuple[Place, ...]) -> list[Handler]:
    """The threads that lead to these places; empty if other code that was read may too."""
    found: list[Handler] = []
    queue = list(seen := dict.fromkeys(place.function for place in places))
    for function in queue:
        handlers = program.handlers.get(function, [])
        if any(handler.channel != "thread" for handler in handlers) or not (handlers or program.callers(function)):
            return []
        found += handlers
        callers = {edge.caller: None for edge in program.callers(function) if edge.caller not in seen}
        seen |= callers
        queue += callers
    return sorted(found, key=lambda handler: (handler.function.symbol, handler.at.span))


def _is_apart(program: Program, graphs: Graphs, place: Place, thread: Handler, depth: int) -> bool:
    """Whether every path to a place has joined the thread, or the place comes before its one start.

    Another task may start it anew, so this refutes nothing.
    """
    function, span = place
    if depth > _FARTHEST or not _has_its_own_handle(program, thread) or not (graph := graphs(function)):
        return False
    starts = [site.span for site in function.sites if _leads_to_start(program, function, site, thread, 0)]
    joins = _joining(program, graphs, function, thread, 0)
    if any(leads_to(graph, start, [span], joins) for start in starts):
        return False
    if not is_reached_without(graph, span, joins) or (starts and not joins and leads_to(graph, span, starts)):
        return True
    edges = program.callers(function) if function not in program.handlers else []
    calls = [Place(edge.caller, edge.site.span) for edge in edges]
    return bool(calls) and all(_is_apart(program, graphs, call, thread, depth + 1) for call in calls)


def _leads_to_start(program: Program, function: Function, site: Site, thread: Handler, depth: int) -> bool:
    callee = program.symbols.resolve(site.callee, function) if depth < _FARTHEST else None
    inner = (_leads_to_start(program, callee, each, thread, depth + 1) for each in callee.sites) if callee else ()
    return (function, site.span) == thread.at or any(inner)


def _joining(program: Program, graphs: Graphs, function: Function, thread: Handler, depth: int) -> list[Span]:
    """Its joins of that thread, and its calls of functions that always join it."""
    found = _own_joins(program, function, thread)
    for site in function.sites if depth < _FARTHEST else ():
        callee = program.symbols.resolve(site.callee, function)
        if callee and (joins := _joining(program, graphs, callee, thread, depth + 1)):
            found += [site.span] * bool((graph := graphs(callee)) and not exits_past(graph, joins))
    return found


def _starts(program: Program, places: tuple[Place, ...]) -> list[_Start]:
    """Empty unless all are known."""
    found: list[_Start] = []
    queue, entry_points = list(places), program.knowledge.names.entry_points
    seen = set()
    for function, span in queue:
        handlers, callers = program.handlers.get(function, []), program.callers(function)
        if function.name in entry_points and not function.static and not callers:
            found.append(_Start(Place(function, span)))
        elif function not in seen:
            seen.add(function)
            is_foreign = any(h.channel != "thread" or h.at.function.name not in entry_points for h in handlers)
            slots = program.pointers.slots_of.get(function, ())
            if is_foreign or not (handlers or callers) or any("#" not in slot for slot in slots):
                return []
            found += [_Start(handler.at, handler) for handler in handlers]
            queue += [Place(edge.caller, edge.site.span) for edge in callers]
    return found


def _overlap(program: Program, graphs: Graphs, one: _Start, other: _Start) -> bool:
    """As in lockdep, two orders of one task count: a later version may give them a thread each."""
    graph = graphs(one.at.function)
    if graph is None or one.at.function is not other.at.function or one.thread == other.thread:
        return True
    return any(
        first.thread and leads_to(graph, first.at.span, [then.at.span], _joins(program, graph, first.thread))
        for first, then in ((one, other), (other, one))
    )


def _joins(program: Program, graph: Graph, thread: Handler) -> list[Span]:
    """None is sure to be this thread's if its handle serves several."""
    if not _has_its_own_handle(program, thread):
        return []
    joins = _own_joins(program, thread.at.function, thread)
    return [] if leads_to(graph, thread.at.span, [thread.at.span], joins) else joins


def _has_its_own_handle(program: Program, thread: Handler) -> bool:
    return bool(thread.object) and all(other.at == thread.at for other in program.handlers_of("thread", thread.object))


def _own_joins(program: Program, function: Function, thread: Handler) -> list[Span]:
    calls = program.knowledge.calls
    return [
        site.span
        for site in function.sites
        if (call := calls.get(site.callee)) and call.waits_for == "thread" and call.object is not None
        for handle in site.arguments[call.object :][:1]
        if awaited_name(handle, "thread", function, program.knowledge) == thread.object
    ]
