"""A run from paths to findings: read, analyse, link, and ask the rules."""

import gc
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from lockcheck.api import Rule
from lockcheck.ir.errors import InputError, suggestion
from lockcheck.ir.graph import Unreadable
from lockcheck.ir.results import Diagnostic, Result, Skipped
from lockcheck.program.blame import Blame
from lockcheck.program.linked import Program
from lockcheck.program.symbols import Symbols
from lockcheck.workspace import stored
from lockcheck.workspace.discover import Selection, select_files
from lockcheck.workspace.lookup import Question, look_up
from lockcheck.workspace.placing import Placer, fingerprinted, shown_path
from lockcheck.workspace.problems import function_in_hand, problem
from lockcheck.workspace.registry import load_rules, rule_modules
from lockcheck.workspace.request import Request
from lockcheck.workspace.rounds import Rounds
from lockcheck.workspace.workshop import Workshop

_STACK_DEPTH = 12_000


class Linked(NamedTuple):
    program: Program
    workshop: Workshop
    selection: Selection
    rounds: Rounds
    placer: Placer
    questions: list[Question]
    looked_up: list[str]


@contextmanager
def _working(request: Request) -> Iterator[Workshop]:
    """The run makes millions of objects and hardly any garbage, so the cycle collector would only cost time."""
    collecting, depth = gc.isenabled(), sys.getrecursionlimit()
    gc.disable()
    sys.setrecursionlimit(max(depth, _STACK_DEPTH))
    workshop = None
    try:
        workshop = Workshop(request)
        yield workshop
    finally:
        if workshop is not None:
            workshop.close()
        sys.setrecursionlimit(depth)
        if collecting:
            gc.enable()


@contextmanager
def linked(request: Request) -> Iterator[Linked]:
    """The whole program, for commands that ask it questions of their own."""
    with _working(request) as workshop:
        yield _link(workshop, select_files(request, workshop.sources))


def analyse(request: Request) -> Result:
    with _working(request) as workshop:
        selection = select_files(request, workshop.sources)
        if not workshop.caching:
            return check(_link(workshop, selection))
        key = _run_key(workshop, selection)
        if earlier := stored.unpack(workshop.cache.get(key)):
            result, questions, answers = earlier
            if answers == [
                workshop.digest(path) for path in _look_up(workshop, selection, map(Question._make, questions))
            ]:
                return result  # type: ignore[no-any-return]
        whole = _link(workshop, selection)
        result = check(whole)
        if workshop.repeatable:
            answers = [workshop.digest(path) for path in whole.looked_up]
            workshop.cache.put(key, stored.pack((result, [tuple(q) for q in whole.questions], answers)))
        return result


def _run_key(workshop: Workshop, selection: Selection) -> bytes:
    request, paths = workshop.request, selection.named + selection.context
    modules = [module.__file__ for module in rule_modules() if module.__file__]
    rules = stored.code_digest(stored.room_files("program", "api") + modules)
    chosen = sorted(load_rules() if request.rules is None else request.rules)
    digests = []
    for done, path in enumerate(paths):
        workshop.progress("finding headers", done, len(paths))
        digests.append(workshop.digest(path))
    return stored.key(
        rules, repr((os.getcwd(), chosen, request.excludes, len(selection.named), selection.passed_over)), *digests
    )


def _look_up(workshop: Workshop, selection: Selection, questions: Iterable[Question]) -> list[str]:
    return look_up(questions, {*selection.named, *selection.context}, workshop.sources, workshop.request.excludes)


def _link(workshop: Workshop, selection: Selection) -> Linked:
    symbols = Symbols(workshop.knowledge)
    rounds = Rounds(workshop, symbols)

    def read(paths: list[str]) -> Blame:
        symbols.add(workshop.units(paths))
        rounds.admit(paths)
        return Blame(symbols)

    blame = read(selection.named + selection.context)
    asked = blame.open_questions(set(selection.named))
    questions = [Question(os.path.dirname(path), name, definition) for path, name, definition in asked]
    if looked_up := _look_up(workshop, selection, questions):
        blame = read(looked_up)
    rounds.mute(blame.faulty())
    workshop.rest()
    workshop.progress("linking", 0, 1)
    program = Program(symbols, Blame(symbols, blame))
    # The cycle through the workshop leaves millions of objects to the collector, which the command never runs.
    workshop.keepsake = (program, rounds)
    return Linked(program, workshop, selection, rounds, Placer(workshop.sources), questions, looked_up)


def check(whole: Linked) -> Result:
    """Runs the request's rules."""
    workshop, selection = whole.workshop, whole.selection
    named = set(selection.named)
    rules = [r for name, r in load_rules().items() if workshop.request.rules is None or name in workshop.request.rules]
    skipped = [Skipped(shown_path(path), "", reason) for path, reason in selection.passed_over]
    findings: list[Diagnostic] = []
    for done, rule in enumerate(rules):
        workshop.progress("checking", done, len(rules))
        findings += _run_rule(rule, whole, named, skipped)
    units = whole.program.symbols.units
    problems = [(path, entry) for path, unit in units.items() for entry in unit.skipped]
    problems += workshop.unrevised
    skipped += [Skipped(shown_path(path), *entry) for path, entry in problems if path in named or entry[2]]
    count = sum(len({f.span for f in units[path].functions}) for path in named)
    checked = tuple(map(shown_path, selection.named))
    return Result(fingerprinted(findings), tuple(sorted(set(skipped))), len(named), count, checked)


def _run_rule(rule: Rule, whole: Linked, named: set[str], skipped: list[Skipped]) -> list[Diagnostic]:
    findings = []
    try:
        for finding in rule.check(whole.program):
            findings.append((rule.name, finding))
    except Exception as error:
        whole.workshop.repeatable &= not isinstance(error, MemoryError)
        _, reason, internal = problem("", error)
        if function := function_in_hand(error):
            reason += f", at `{function.name}` in {shown_path(function.path)}"
        skipped.append(Skipped(f"<rule {rule.name}>", "", reason, internal))
    return whole.placer.diagnostics(findings, named)


def dump(request: Request, what: Literal["ir", "summary"], function: str) -> str:
    from lockcheck.ir.listing import list_graph, list_summary

    with linked(request) as whole:
        path = whole.selection.named[0]
        unit = whole.program.symbols.units[path]
        for name, reason, _ in unit.skipped:
            if name in (function, ""):
                raise InputError(f"{request.paths[0]}: `{function}` is skipped: {reason}")
        found = [candidate for candidate in unit.functions if candidate.name == function]
        if not found:
            offer = suggestion(function, (candidate.name for candidate in unit.functions))
            raise InputError(f"{request.paths[0]}: no function `{function}`{offer}")
        try:
            graphs = whole.workshop.analyser.graphs(path, function)
        except Unreadable as error:
            raise InputError(f"{request.paths[0]}: `{function}` is skipped: {error}") from None
        if what == "ir":
            return "\n".join(map(list_graph, graphs))
        return "\n".join(list_summary(variant, graphs[0].names) for variant in found)
