"""Runs the engine for the commands that explain: `states`, `graph`, `locks`, and the HTML report."""

import glob
import os
from collections.abc import Callable

from lockcheck.config.options import Options, prepare
from lockcheck.config.request import Request
from lockcheck.explain.held import LocksAt, locks_at
from lockcheck.explain.lock_graph import LockGraph, find_lock_graph
from lockcheck.explain.machines import Machine, find_machines
from lockcheck.explain.naming import Locator
from lockcheck.explain.point import point_at
from lockcheck.explain.survey import Survey
from lockcheck.flow.analysis import annotated_summary
from lockcheck.flow.plan import Callees
from lockcheck.frontend.lower.functions import lower_prototype
from lockcheck.frontend.text.blanking import without_comments
from lockcheck.ir.errors import InputError
from lockcheck.ir.facts import Function
from lockcheck.ir.graph import Graph, Unreadable, span_range
from lockcheck.ir.results import Result
from lockcheck.ir.summary import NO_EFFECT, Summary
from lockcheck.link.full_order import FullOrder
from lockcheck.link.lock_order import LockOrder
from lockcheck.run.budgets import unfinished_chains
from lockcheck.run.linking import Linked
from lockcheck.run.pipeline import check, linked

MOST_GRAPHS = 50_000
"""A budget: of more functions than this, `graph` does not work out where their values come from."""


class OutsideFunctions(InputError):
    """A line is in none, and none of its file was skipped."""


def run_states(options: Options) -> tuple[list[Machine], Result]:
    with linked(prepare(options)[0]._replace(rules=frozenset())) as whole:
        return _machines(whole), check(whole)


def run_graph(options: Options) -> tuple[LockGraph, Result]:
    with linked(prepare(options)[0]._replace(rules=frozenset({"lock-order"}))) as whole:
        result = check(whole)
        full = FullOrder(whole.program, _origin_graphs(whole))
        unread = tuple(sorted({*result.unread, *unfinished_chains(full, set(whole.selection.named))}))
        return _lock_graph(whole, result, LockOrder(full.dependencies())), result._replace(unread=unread)


def _origin_graphs(whole: Linked) -> Callable[[Function], Graph | None]:
    """For the folders that are read whole, since any file of one may store in its private structs."""
    read = {*whole.selection.named, *(whole.selection.context if whole.result is None else ())}
    folders = {
        folder
        for folder in set(map(os.path.dirname, read))
        if read.issuperset(glob.iglob(os.path.join(glob.escape(folder), "*.c")))
    }
    if sum(function.path in read for function in whole.program.functions) > MOST_GRAPHS:
        return lambda function: None

    def graph_of(function: Function) -> Graph | None:
        path = function.path
        is_in_reach = path.endswith(".h") or (path in read and os.path.dirname(path) in folders)
        return whole.scheduler.analyser.origin_graph(function) if is_in_reach else None

    return graph_of


class Surveyor:
    """Stands in for `pipeline.analyse`, and keeps what the pictures need from the same run."""

    def __init__(self) -> None:
        self.survey = Survey()

    def analyse(self, request: Request) -> Result:
        with linked(request) as whole:
            result = check(whole)
            self.survey = Survey(tuple(_machines(whole)), _lock_graph(whole, result, whole.program.order).cycles)
            return result


def _machines(whole: Linked) -> list[Machine]:
    def graph_of(function: Function) -> Graph | None:
        whole.scheduler.analyser.tidy()
        try:
            return next(iter(_graphs(whole, function)), None)
        except Unreadable:
            return None

    return find_machines(whole.program, Locator(whole.locations.step), set(whole.selection.named), graph_of)


def _graphs(whole: Linked, function: Function) -> list[Graph]:
    """One for each `#if` variant of this definition."""
    graphs = whole.scheduler.analyser.graphs(function.path, function.name)
    return [graph for graph in graphs if graph.span == function.span]


def _lock_graph(whole: Linked, result: Result, order: LockOrder) -> LockGraph:
    locator, named = Locator(whole.locations.step), set(whole.selection.named)
    return find_lock_graph(whole.program, locator, named, result.findings, order)


def run_locks(options: Options, line: int) -> tuple[LocksAt, Result]:
    where = f"{options.paths[0]}:{line}"
    if os.path.isdir(options.paths[0]):
        raise InputError(f"{options.paths[0]}: it is a folder; name a C file and a line")
    with linked(prepare(options)[0]._replace(rules=frozenset())) as whole:
        if not whole.selection.named:
            raise InputError(f"{options.paths[0]}: the file is excluded, or cannot be read")
        path = whole.selection.named[0]
        text = whole.scheduler.sources.read_or_empty(path).decode()
        offsets = _offsets(text, line, where)
        function = _function_at(whole, path, offsets, where)
        try:
            graphs = _graphs(whole, function)
            callees, code = callee_summaries(whole, function), without_comments(text)
            point = point_at(graphs, whole.program.knowledge, callees, code, offsets.start, offsets.stop)
        except Unreadable as error:
            raise InputError(f"{where}: `{function.name}` is skipped: {error}") from None
        locator = Locator(whole.locations.step)
        at = locator.note(function, function.span)._replace(line=line)
        return locks_at(whole.program, locator, function, point, at, offsets), check(whole)


def _offsets(text: str, line: int, where: str) -> range:
    lines = text.removesuffix("\n").split("\n")
    if line > len(lines):
        raise InputError(f"{where}: the file ends at line {len(lines)}")
    start = sum(map(len, lines[: line - 1])) + line - 1
    return range(start, start + len(lines[line - 1]) + 1)


def _function_at(whole: Linked, path: str, line: range, where: str) -> Function:
    unit = whole.program.symbols.units[path]
    for function in unit.functions:
        if span_range(function.span)[0] < line.stop and line.start < function.end:
            return function
    skipped = "; ".join(f"{f'`{name}`' if name else 'the file'}: {reason}" for name, reason, _ in unit.skipped[:3])
    if not skipped:
        raise OutsideFunctions(f"{where}: this line is in no function")
    raise InputError(f"{where}: this line is in no function that was read (skipped {skipped})")


def callee_summaries(whole: Linked, function: Function) -> Callees:
    """The summaries as the last round of linking left them."""
    scope = whole.scheduler.analyser.scopes.scope(function.path)

    def summary(symbol: str) -> Summary:
        if callee := whole.program.symbols.resolve(symbol, function):
            return NO_EFFECT if callee.symbol == function.symbol else whole.worklist.summary(callee)
        try:
            prototype = None if "@" in symbol else lower_prototype(scope, symbol)
        except Unreadable:
            return NO_EFFECT
        return annotated_summary(prototype, whole.program.knowledge) if prototype else NO_EFFECT

    return summary
