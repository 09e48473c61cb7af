"""Analyses one file: each function after the ones that it calls in the same file and its headers."""

import gc
import os
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple
from weakref import WeakKeyDictionary

from lockcheck.flow.analysis import analyse, annotated_summary
from lockcheck.frontend.comments import documented_guards
from lockcheck.frontend.index import Body
from lockcheck.frontend.lowering import lower, lower_prototype, signature_of
from lockcheck.frontend.parsing import DEEPEST_NESTING
from lockcheck.frontend.scope import Scope
from lockcheck.frontend.tables import exported_names, registrations, table_flows
from lockcheck.ir.facts import Function, Unit
from lockcheck.ir.graph import Graph, Unreadable
from lockcheck.ir.summary import NO_EFFECT, Summary
from lockcheck.workspace.scopes import Scopes

_JOBS_PER_COLLECTION = 1000
_REGISTER_LIST = 1 << 16

Problem = tuple[str, str, bool]
Revision = tuple[tuple[str, tuple[tuple[str, Summary], ...]], ...]
"""Functions to analyse again, each with the summaries of its callees."""


class Analysed(NamedTuple):
    functions: list[Function]
    """One for each variant; none if it could not be read."""
    problems: list[Problem]
    callees: list[tuple[str, str]]
    """The file and name of each function with a body in reach that it calls."""


class _Pending(NamedTuple):
    scope: Scope
    body: Body
    graphs: list[Graph]
    static: bool
    callees: dict[str, tuple[Scope, str]]
    rest: Iterator[tuple[Scope, str]]


def problem(name: str, error: Exception) -> Problem:
    if isinstance(error, Unreadable):
        return name, str(error), False
    if isinstance(error, RecursionError):
        return name, f"it nests more than {DEEPEST_NESTING} deep", False
    if isinstance(error, MemoryError):
        return name, "there is not enough memory", False
    if os.environ.get("LOCKCHECK_DEBUG"):
        import traceback

        traceback.print_exception(error)
    return name, f"internal error: {type(error).__name__}: {error}", True


def _is_idle(function: Function) -> bool:
    return function.summary == NO_EFFECT and not (
        function.sites or function.acquisitions or function.demands or function.accesses or function.flows
    )


class Analyser:
    def __init__(self, scopes: Scopes) -> None:
        self.scopes = scopes
        self.knowledge = scopes.language.knowledge
        self._done: WeakKeyDictionary[Scope, dict[str, Analysed]] = WeakKeyDictionary()
        self._jobs = 0

    def _tidy(self) -> None:
        """Called between files. The collector looks at each object once, and only in a long run."""
        self.scopes.forget_some()
        self._jobs += 1
        if self._jobs % _JOBS_PER_COLLECTION == 0:
            gc.collect(0)

    def unit(self, path: str) -> Unit:
        self._tidy()
        try:
            data = self.scopes.includes.sources.read(path)
            if len(data) > _REGISTER_LIST and b"{" not in data and b";" not in data:
                return Unit(path)
            scope = self.scopes.scope(path, data)
            flows, handlers = tuple(table_flows(scope)), tuple(registrations(scope))
            guards = documented_guards(scope, data)
        except Exception as error:
            return Unit(path, skipped=(problem("", error),))
        results = [self._analysed(scope, name) for name in scope.index.functions]
        for body in scope.index.others:
            result = self._run(scope, body)
            for function in result.functions:
                function.variant += 100 * (function.name in scope.index.functions)
            results.append(result)
        skipped = [(name, reason, False) for name, reason in scope.index.damaged]
        return Unit(
            path,
            tuple(function for result in results for function in result.functions),
            self._inlines(path, results),
            tuple(dict.fromkeys(skipped + [entry for result in results for entry in result.problems])),
            flows,
            handlers,
            exported_names(scope),
            guards,
        )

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

    def revise(self, path: str, revision: Revision) -> list[Function]:
        """Analyses some functions again, now that more is known of their callees. One that fails keeps its facts."""
        self._tidy()
        scope = self.scopes.scope(path)
        revised: list[Function] = []
        for name, summaries in revision:
            callees = self._known_callees(scope, dict(summaries))
            bodies = [
                body for body in (scope.index.functions.get(name), *scope.index.others) if body and body[0] == name
            ]
            for body in bodies:
                try:
                    functions = self._flow(self._lower(scope, body), callees)
                except Exception as error:
                    problem(name, error)
                    continue
                for function in functions:
                    function.variant += 100 * (body is not scope.index.functions.get(name, body))
                revised += functions
        return revised

    def graphs(self, path: str, name: str) -> list[Graph]:
        scope = self.scopes.scope(path)
        bodies = [body for body in (*scope.index.functions.values(), *scope.index.others) if body[0] == name]
        return [graph for body in bodies for graph in self._lower(scope, body).graphs]

    def _known_callees(self, scope: Scope, summaries: Mapping[str, Summary]) -> Callable[[str], Summary | None]:
        def callees(symbol: str) -> Summary | None:
            if symbol in summaries:
                summary = summaries[symbol]
                return NO_EFFECT if summary == NO_EFFECT else summary
            return None if "@" in symbol else self._unread(scope, symbol)

        return callees

    def _unread(self, scope: Scope, name: str) -> Summary:
        try:
            graph = lower_prototype(scope, name)
        except Unreadable:
            return NO_EFFECT
        return annotated_summary(graph, self.knowledge) if graph else NO_EFFECT

    def _analysed(self, scope: Scope, name: str) -> Analysed:
        done = self._done.setdefault(scope, {})
        if name not in done:
            done[name] = self._run(scope, scope.index.functions[name])
        return done[name]

    def _run(self, scope: Scope, body: Body) -> Analysed:
        """Depth first, with a stack of its own: a chain of calls can be longer than Python's."""
        stack: list[_Pending] = []
        started: set[tuple[Scope, str]] = set()
        wanted: tuple[Scope, Body] | None = (scope, body)
        while True:
            home, current = wanted or stack[-1][:2]
            try:
                if wanted:
                    started.add((home, current[0]))
                    wanted = None
                    stack.append(self._lower(home, current))
                top = stack[-1]
                callee = next((c for c in top.rest if c not in started and c[1] not in self._done.get(c[0], ())), None)
                if callee is not None:
                    wanted = callee[0], callee[0].index.functions[callee[1]]
                    continue
                result = self._finish(stack.pop())
            except Exception as error:
                result = Analysed([], [problem(current[0], error)], [])
            if not stack:
                return result
            self._done.setdefault(home, {})[current[0]] = result

    def _lower(self, scope: Scope, body: Body) -> _Pending:
        signature = signature_of(scope, body)
        graphs = lower(scope, body, signature)
        homes = {symbol: path for graph in graphs for symbol, path in graph.callees.items()}
        callees = {symbol: (self.scopes.scope(path), symbol.partition("@")[0]) for symbol, path in homes.items()}
        return _Pending(scope, body, graphs, signature.static, callees, iter(callees.values()))

    def _finish(self, pending: _Pending) -> Analysed:
        summaries: dict[str, Summary] = {}
        callees = []
        for symbol, (home, name) in pending.callees.items():
            result = self._done.get(home, {}).get(name)
            if result is None or not result.functions:
                summaries[symbol] = NO_EFFECT
            elif not _is_idle(result.functions[0]):
                summaries[symbol] = result.functions[0].summary
                callees.append((home.path, name))
        return Analysed(self._flow(pending, self._known_callees(pending.scope, summaries)), [], callees)

    def _flow(self, pending: _Pending, callees: Callable[[str], Summary | None]) -> list[Function]:
        path, functions = pending.scope.path, []
        end = pending.body[2] + len(pending.body[3])
        realm = self.scopes.includes.tree(path).root
        for variant, graph in enumerate(pending.graphs):
            function = Function(graph.name, graph.symbol, path, graph.span, end, pending.static, variant, realm)
            analyse(graph, function, self.knowledge, callees)
            functions.append(function)
            graph.dismantle()
        return functions
