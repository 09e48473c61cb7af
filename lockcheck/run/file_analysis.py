"""Analyses one file: each function after the ones that it calls in the same file and its headers."""

import gc
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from lockcheck.flow.analysis import analyse, annotated_summary
from lockcheck.flow.plan import Callees
from lockcheck.frontend.lower.bodies import ParsedBody, batches, parse_batch
from lockcheck.frontend.lower.functions import (
    lower,
    lower_accesses,
    lower_exactly,
    lower_origins,
    lower_prototype,
    signature_of,
)
from lockcheck.frontend.names.comments import documented_demands, documented_guards
from lockcheck.frontend.names.counts import defined_counts
from lockcheck.frontend.names.fatal_calls import is_a_stub, is_declared_fatal, is_defined_fatal
from lockcheck.frontend.names.headers import Scopes
from lockcheck.frontend.names.initialisers import blank_statics, initialised_structs, recursive_locks
from lockcheck.frontend.names.scope import Scope
from lockcheck.frontend.names.tables import exported_names, locking_outside_functions, registrations, table_flows
from lockcheck.frontend.text.index import Body
from lockcheck.ir.facts import Function, Unit
from lockcheck.ir.graph import Graph, Unreadable, source_range
from lockcheck.ir.lock_classes import lock_class
from lockcheck.ir.results import Unread
from lockcheck.ir.summary import NO_EFFECT, Lock, Revision, Summary
from lockcheck.run.skip_reasons import Problem, problem

_REBUILT_FILES_PER_COLLECTION = 1000


@dataclass(slots=True)
class Analysed:
    functions: list[Function]
    """One for each variant; none if it could not be read."""
    problems: list[Problem]
    callees: list[tuple[str, str]]
    """The file and name of each function with a body in reach that it calls."""
    summary: Summary | None = NO_EFFECT
    """For its callers. None if it does nothing that matters."""
    unread: tuple[Unread, ...] = ()


@dataclass(slots=True)
class _Pending:
    scope: Scope
    body: Body
    graphs: list[Graph]
    static: bool
    callees: list[tuple[str, Scope, str]]
    """The symbol, home and name of each."""
    rest: Iterator[tuple[str, Scope, str]]

    def dismantle(self) -> None:
        for graph in self.graphs:
            graph.dismantle()


@dataclass(slots=True)
class _Notes:
    """What has been worked out about one file, for as long as its scope is kept."""

    analysed: dict[str, Analysed] = field(default_factory=dict)
    unread: dict[str, Summary | None] = field(default_factory=dict)
    """The summaries of its callees whose bodies are elsewhere."""
    demands: list[tuple[str, Lock, str]] = field(default_factory=list)
    """What the prototypes of those demand."""
    revised: dict[Body, _Pending] = field(default_factory=dict)
    """A function that is revised once mostly is again."""
    parsed: dict[int, ParsedBody] = field(default_factory=dict)
    """Of the functions that come next, by the offset of their body."""
    others: list[Body] | None = None
    place: tuple[str, bool] | None = None
    """The realm of its functions, and whether they are strangers to their module."""


def _lasting_problem(name: str, error: Exception) -> Problem:
    """Results are kept, here and in the cache. Lack of memory may pass, so it must not become one."""
    if isinstance(error, MemoryError):
        raise error
    return problem(name, error)


def _is_idle(function: Function) -> bool:
    return (
        function.summary is NO_EFFECT
        and not function.requirements
        and not (function.sites or function.acquisitions or function.demands or function.accesses or function.flows)
    )


class Analyser:
    def __init__(self, scopes: Scopes) -> None:
        self.scopes = scopes
        self.knowledge = scopes.language.knowledge
        self._notes: defaultdict[str, _Notes] = defaultdict(_Notes)
        self._runs_once = frozenset(self.knowledge.names.runs_once)
        self._rebuilt_files = 0
        self._last_rebuilt = ""

    def tidy(self) -> None:
        """Called between files. Their analysis leaves no cycles, so the collector is not needed."""
        for path in self.scopes.forget_some():
            for pending in self._notes.pop(path, _Notes()).revised.values():
                pending.dismantle()

    def forget(self, path: str) -> None:
        """A C file that no other includes, and whose text has changed."""
        self.scopes.forget(path)
        self._notes.pop(path, None)

    def unit(self, path: str) -> Unit:
        self.tidy()
        try:
            if self.scopes.builds.is_unbuilt(path):
                return Unit(path)
            data = self.scopes.includes.sources.read(path)
            scope = self.scopes.scope(path, data)
            flows, handlers = tuple(table_flows(scope)), tuple(registrations(scope))
            guards, recursive = documented_guards(scope, data), recursive_locks(scope)
            blank, initialised = blank_statics(scope), initialised_structs(scope)
            others, demands = self._others(scope), documented_demands(scope, data)
        except Exception as error:
            return Unit(path, skipped=(_lasting_problem("", error),))
        results = []
        notes = self._notes[path]
        for batch in batches(scope.index.functions.values()):
            notes.parsed = parse_batch([body for body in batch if body[0] not in notes.analysed], scope)
            results += [self._analysed(scope, body[0]) for body in batch]
        notes.parsed = {}
        for body in others:
            result = self._run(scope, body)
            for function in result.functions:
                function.variant += 100 * (function.name in scope.index.functions)
            results.append(result)
        inlines = self._inlines(path, results)
        if path.endswith(".c"):
            # Few of its functions will be looked at again.
            scope.release()
            notes.analysed.clear()
        skipped = [(name, reason, False) for name, reason in (*scope.index.damaged, *locking_outside_functions(scope))]
        return Unit(
            path,
            tuple(function for result in results for function in result.functions),
            inlines,
            tuple(dict.fromkeys(skipped + [entry for result in results for entry in result.problems])),
            flows,
            handlers,
            exported_names(scope),
            guards,
            recursive,
            tuple(entry for result in results for entry in result.unread),
            blank,
            initialised,
            prototype_demands=tuple(sorted(notes.demands, key=str)),
            documented_demands=demands,
            defined_counts=defined_counts(scope),
        )

    def _others(self, scope: Scope) -> list[Body]:
        """The functions of a file that its own calls do not lead to."""
        notes = self._notes[scope.path]
        if notes.others is None:
            notes.others = scope.index.others + self.scopes.unindexed_functions(scope)
        return notes.others

    def _inlines(self, path: str, results: list[Analysed]) -> tuple[Function, ...]:
        queue = list(dict.fromkeys(callee for result in results for callee in result.callees))
        seen = set(queue)
        found: list[Function] = []
        for home, name in queue:
            if home != path:
                result = self._analysed(self.scopes.scope(home), name)
                found += result.functions[:1]
                queue += [callee for callee in result.callees if callee not in seen]
                seen.update(result.callees)
        return tuple(found)

    def revise(self, path: str, revision: Revision) -> tuple[list[Function], list[Problem]]:
        """Analyses some functions again, now that more is known of their callees. One that fails keeps its facts."""
        self.tidy()
        scope = self.scopes.scope(path)
        lowered = self._notes[path].revised
        revised: list[Function] = []
        problems: list[Problem] = []
        for name, summaries in revision:
            known = {symbol: NO_EFFECT if summary == NO_EFFECT else summary for symbol, summary in summaries}
            callees = self._known_callees(scope, known)
            bodies = [
                body for body in (scope.index.functions.get(name), *self._others(scope)) if body and body[0] == name
            ]
            for body in bodies:
                try:
                    if body not in lowered:
                        lowered[body] = self._lower(scope, body)
                    functions = self._flow(lowered[body], callees)
                except Exception as error:
                    problems.append(_lasting_problem(name, error))
                    continue
                for function in functions:
                    function.variant += 100 * (body is not scope.index.functions.get(name, body))
                revised += functions
        return revised, problems

    def bodies(self, path: str, name: str) -> list[Body]:
        scope = self.scopes.scope(path)
        return [body for body in (*scope.index.functions.values(), *self._others(scope)) if body[0] == name]

    def graphs(self, path: str, name: str) -> list[Graph]:
        scope = self.scopes.scope(path)
        return [graph for body in self.bodies(path, name) for graph in self._lower(scope, body).graphs]

    def trial(self, path: str, body: Body, callees: Callees) -> list[Function]:
        """The facts of a body that is not the file's own, one for each variant. Nothing of it is kept."""
        pending = self._lower(self.scopes.scope(path), body)
        functions = self._flow(pending, callees)
        pending.dismantle()
        return functions

    def exact_graph(self, function: Function) -> Graph | None:
        """For `verify`."""
        return self._rebuilt(function, lower_exactly)

    def access_graph(self, function: Function) -> Graph | None:
        """For the search for races."""
        try:
            return self._rebuilt(function, lower_accesses)
        except (Unreadable, RecursionError):
            return None

    def origin_graph(self, function: Function) -> Graph | None:
        """For `graph`. A function with no span is the first of its name."""
        try:
            return self._rebuilt(function, lower_origins)
        except (Unreadable, RecursionError):
            return None

    def _rebuilt(self, function: Function, lowering: Callable[[Scope, Body], Iterator[Graph]]) -> Graph | None:
        if function.path != self._last_rebuilt:
            self._last_rebuilt = function.path
            self.tidy()
            self._rebuilt_files += 1
            if self._rebuilt_files % _REBUILT_FILES_PER_COLLECTION == 0:
                # Not all who ask for a graph dismantle it. The collector looks at each object once.
                gc.collect(0)
        scope = self.scopes.scope(function.path)
        bodies = (scope.index.functions.get(function.name), *self._others(scope))
        for body in (body for body in bodies if body and body[0] == function.name):
            for variant, graph in enumerate(lowering(scope, body)):
                is_its_body = function.span in (0, graph.span)
                if is_its_body and variant == function.variant % 100:
                    return graph
                graph.dismantle()
                if not is_its_body:
                    break
        return None

    def _known_callees(self, scope: Scope, summaries: Mapping[str, Summary | None]) -> Callees:
        unread = self._notes[scope.path].unread

        def callees(symbol: str) -> Summary | None:
            if symbol in summaries:
                return summaries[symbol]
            if symbol not in unread:
                name, mark, _ = symbol.partition("@")
                until_linked = NO_EFFECT if name in scope.in_other_arms else None
                unread[symbol] = until_linked if mark else self._unread(scope, symbol)
            return unread[symbol]

        return callees

    def _unread(self, scope: Scope, name: str) -> Summary:
        if is_declared_fatal(scope, name):
            return NO_EFFECT._replace(never_returns=True)
        try:
            graph = lower_prototype(scope, name)
        except Unreadable:
            return NO_EFFECT
        if graph is None:
            return NO_EFFECT
        self._notes[scope.path].demands += [
            (name, Lock(lock, lock_class(lock, self.knowledge.names.containers), ""), graph.modes.get(lock, ""))
            for verb, lock in graph.annotations
            if verb == "must_hold"
        ]
        return annotated_summary(graph, self.knowledge)

    def _analysed(self, scope: Scope, name: str) -> Analysed:
        done = self._notes[scope.path].analysed
        if name not in done:
            done[name] = self._run(scope, scope.index.functions[name])
        return done[name]

    def _run(self, scope: Scope, body: Body) -> Analysed:
        """Depth first, with a stack of its own: a chain of calls can be longer than Python's."""
        notes = self._notes
        stack: list[_Pending] = []
        started: set[tuple[Scope, str]] = set()
        is_new = True
        while True:
            try:
                if is_new:
                    started.add((scope, body[0]))
                    stack.append(self._lower(scope, body))
                is_new = False
                for _, home, name in stack[-1].rest:
                    if name not in notes[home.path].analysed and (home, name) not in started:
                        scope, body, is_new = home, home.index.functions[name], True
                        break
                if is_new:
                    continue
                result = self._finish(stack.pop())
            except Exception as error:
                result = Analysed([], [_lasting_problem(body[0], error)], [])
            if not stack:
                return result
            notes[scope.path].analysed[body[0]] = result
            scope, body, is_new = stack[-1].scope, stack[-1].body, False

    def _lower(self, scope: Scope, body: Body) -> _Pending:
        signature = signature_of(scope, body)
        graphs = lower(scope, body, signature, self._notes[scope.path].parsed.pop(body[2], None))
        homes = graphs[0].callees
        if len(graphs) > 1:
            homes = {symbol: path for graph in graphs for symbol, path in graph.callees.items()}
        callees = [
            (symbol, scope if path == scope.path else self.scopes.scope(path), symbol.partition("@")[0])
            for symbol, path in homes.items()
        ]
        return _Pending(scope, body, graphs, signature.static, callees, iter(callees))

    def _finish(self, pending: _Pending) -> Analysed:
        summaries: dict[str, Summary | None] = {}
        callees, unfinished = [], []
        faults: list[Problem] = []
        for symbol, home, name in pending.callees:
            result = self._notes[home.path].analysed.get(name)
            summary = summaries[symbol] = result.summary if result else NO_EFFECT
            if result is None and name != pending.body[0]:
                unfinished.append(symbol)
            if summary is not None and result and result.functions:
                callees.append((home.path, name))
            if result and result.problems:
                # A header's function may have no file of its own in this run to be listed under.
                faults += [entry for entry in result.problems if entry[2] and entry not in faults]
        functions = self._flow(pending, self._known_callees(pending.scope, summaries))
        pending.dismantle()
        for function in functions if unfinished else ():
            function.ahead_of = tuple(unfinished)
        unread = (Unread(kind, pending.scope.path, g.name, reason) for g in pending.graphs for kind, reason in g.unread)
        # A stub stands for what another `#if` arm makes of it.
        namesakes = (other for other in pending.scope.index.others if other[0] == pending.body[0])
        summary = None if all(map(_is_idle, functions)) and not any(namesakes) else functions[0].summary
        return Analysed(functions, faults, callees, summary, tuple(unread))

    def _flow(self, pending: _Pending, callees: Callees) -> list[Function]:
        path, functions = pending.scope.path, []
        _, end = source_range(pending.body[2], pending.body[2] + len(pending.body[3]))
        notes = self._notes[path]
        if notes.place is None:
            notes.place = self.scopes.includes.tree(path).root, self.scopes.builds.is_stranger(path)
        realm, is_stranger = notes.place
        for variant, graph in enumerate(pending.graphs):
            function = Function(graph.name, graph.symbol, path, graph.span, end, pending.static, variant, realm)
            function.choices, function.is_stranger = graph.choices, is_stranger
            function.runs_once = not self._runs_once.isdisjoint(pending.body[1].split())
            analyse(graph, function, self.knowledge, callees)
            if function.summary.never_returns and is_a_stub(pending.scope, pending.body, graph):
                function.summary = function.summary._replace(never_returns=False)
            if not graph.returns_value and is_defined_fatal(pending.scope, pending.body):
                function.summary = function.summary._replace(never_returns=True)
            if function.imbalances:
                function.enclosed = tuple(graph.enclosed.items())
            functions.append(function)
        return functions
