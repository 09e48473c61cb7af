"""What a change does: the findings that it brings in, those that it mends, and its other effects on locking."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from typing import NamedTuple

from lockcheck.config.file import Config
from lockcheck.config.registry import chosen_rules
from lockcheck.config.request import Request
from lockcheck.filters.matching import files_in_view, recognise, remember, with_new_homes, with_new_names
from lockcheck.filters.suppressions import Suppressions
from lockcheck.ir.results import Diagnostic, Effect, Result, Severity, functions_of
from lockcheck.rank import introduced
from lockcheck.run.change.claims import claims_of
from lockcheck.run.change.effects import effects_of
from lockcheck.run.change.introduced import Evidence
from lockcheck.run.change.lapses import Lapses, lapses_of
from lockcheck.run.change.sides import CALLED, side_of
from lockcheck.run.change.texts import Overlay, Texts, exists
from lockcheck.run.change.users import affected
from lockcheck.run.diagnostics import fingerprinted
from lockcheck.run.index.choosing import find_index
from lockcheck.run.judging import Cause, Judge
from lockcheck.run.linking import Linked
from lockcheck.run.pipeline import analyse, check, linked
from lockcheck.sources.files import SOURCE_SUFFIXES
from lockcheck.sources.paths import is_under
from lockcheck.sources.patterns import covers
from lockcheck.store.memory import Memory

_NOTHING = Result((), (), 0, 0)
_TOO_FAR = "The index is out of date for the earlier commit, so it was not used."


class Comparison(NamedTuple):
    result: Result
    """Of the code after the change, with only the findings that it introduces."""
    fixed: tuple[Diagnostic, ...]
    """The findings that are gone, placed in the text before the change."""
    effects: tuple[Effect, ...]
    all_findings: tuple[Diagnostic, ...] = ()
    """Of the code after the change, old and new, before suppressions and configured severities."""


def compare(request: Request, config: Config, before: Overlay, after: Overlay) -> Comparison:
    """Both overlays lie on the working tree. With no `request.paths`, it checks what differs, and its users."""
    texts = Texts(before, after)
    if not request.paths:
        request = affected(request, texts)
    if request.paths and not request.memory and find_index(request):
        # So the tree is compared with its index once, for both sides.
        request = request._replace(memory=Memory())
    # A file that the change deletes may be named. One that never was there is an error.
    paths = tuple(path for path in request.paths if exists(path, after) or not exists(path, before))
    now_asked = request._replace(paths=paths, overlay=after)
    if not texts.changed:
        now = analyse(now_asked) if paths else _NOTHING
        return Comparison(now._replace(findings=()), (), (), now.findings)

    with ExitStack() as stack:
        new = stack.enter_context(linked(now_asked, lambda path: texts.lines(path).near_after)) if paths else None
        now = check(new) if new else _NOTHING
        then_asked = _earlier_request(request, texts, now, new.looked_up if new else [])
        old = None
        if then_asked.paths:
            old = stack.enter_context(linked(then_asked, lambda path: texts.lines(path).near_before))
        then = check(old) if old else _NOTHING
        if not (now.indexed_root and then.unused_index):
            return _judged(config, texts, old, then, new, now)
    # With the index on one side only, the two would differ by more than the change.
    found = compare(request._replace(index_file=False), config, before, after)
    return found._replace(result=found.result._replace(unused_index=_TOO_FAR))


def _earlier_request(request: Request, texts: Texts, now: Result, looked_up: list[str]) -> Request:
    checked = [os.path.realpath(path) for path in now.checked]
    survivors = [path for path in checked if exists(path, texts.before)]
    gone = sorted(
        path
        for path in texts.changed
        if path.endswith(SOURCE_SUFFIXES) and not exists(path, texts.after) and not covers(request.excludes, path)
    )
    files = {*survivors, *gone}
    paths = tuple(
        path
        for path in request.paths
        if (real := os.path.realpath(path)) in files
        or (not real.endswith(SOURCE_SUFFIXES) and any(is_under(file, real) for file in files))
    )
    if len(survivors) < len(checked):
        # Any file that is gone may be the old name of a new one, wherever it lay.
        paths += tuple(gone)
    # The change may have made the run read more files. What was found through them need not be new.
    seen = () if now.indexed_root else sorted(files_in_view(now).union(looked_up).difference(checked))
    context = (*request.context, *(path for path in seen if path.endswith(".c")))
    return request._replace(
        paths=paths,
        context=tuple(path for path in context if exists(path, texts.before)),
        overlay=texts.before,
        index_file=request.index_file if now.indexed_root or not now.checked else False,
    )


def _judged(
    config: Config, texts: Texts, old: Linked | None, then: Result, new: Linked | None, now: Result
) -> Comparison:
    earlier = Suppressions(config.suppressions, texts.old).visible(then.findings)
    suppressions = Suppressions(config.suppressions, texts.new)
    visible = suppressions.visible(now.findings)
    current = remember(visible, texts.new)
    known = with_new_names(remember(earlier, texts.old), current, texts.old, texts.new)
    known = with_new_homes(known, earlier, visible)
    not_new, left = recognise(current, known, files_in_view(now) | texts.changed)
    found = [finding for number, finding in enumerate(visible) if number not in not_new]
    # One that has become graver is new, and yet not mended.
    still = {(entry.rule, entry.function, entry.about, entry.code) for entry in current}
    fixed = [
        finding
        for finding, entry in zip(earlier, known, strict=True)
        if entry in left and (entry.rule, entry.function, entry.about, entry.code) not in still
    ]
    everything, effects = list(now.findings), tuple[Effect, ...]()
    if old and new:
        before = side_of(old, texts.changed, lambda path: texts.lines(path).near_before)
        after = side_of(new, texts.changed, lambda path: texts.lines(path).near_after)
        lapses = lapses_of(before, after)
        evidence = Evidence(texts, before, after, lapses, then.findings)
        lapsed = _beyond(_verdicts(new, lapses), [f for f in now.findings if f in found or f not in visible])
        gravest = {rule.name: rule.severity for rule in chosen_rules(new.scheduler.request.rules)}
        said = [f for f in (*found, *lapsed) if f.severity is not Severity.NOTE]
        raised = {}
        for claim in sorted(filter(evidence.speaks_for, found), key=lambda claim: len(claim.open)):
            if _beyond([claim], said):
                raised[claim] = introduced(claim, gravest[claim.rule])
                said.append(raised[claim])
        found = [raised.get(finding, finding) for finding in found] + list(suppressions.visible(lapsed))
        everything = [raised.get(finding, finding) for finding in everything] + lapsed
        effects = effects_of(before, after, new.locations)
    result = now._replace(findings=_graded(_in_order(found), config))
    return Comparison(result, _graded(fixed, config), effects, _in_order(everything))


def _verdicts(whole: Linked, lapses: Lapses) -> tuple[Diagnostic, ...]:
    if not any(lapses):
        return ()
    program = whole.program
    if whole.widen:
        functions = {use.function for use, _ in lapses.unlocked}
        calls = (use for use, _ in lapses.unlocked if use.how == CALLED)
        functions.update(filter(None, (program.symbols.resolve(use.name, use.function) for use in calls)))
        functions.update(function for function, *_ in lapses.unmasked)
        functions.update(function for function, _ in (*lapses.uninitialised, *lapses.unprotected, *lapses.retaken))
        program = whole.widen({function.symbol for function in functions})
    judge, named = Judge(whole.scheduler, program, whole.locations), set(whole.selection.named)
    rules = {rule.name: rule for rule in chosen_rules(whole.scheduler.request.rules)}
    causes: dict[object, Cause] = {}
    for name, claim in claims_of(lapses, program):
        if name in rules and claim.at.function.path in named:
            causes.setdefault((name, claim.cause), Cause(rules[name], [])).claims.append(claim)
    return fingerprinted(map(judge.verdict_on, causes.values()))


def _beyond(claims: Iterable[Diagnostic], findings: list[Diagnostic]) -> list[Diagnostic]:
    """Those whose cause no error or warning has: one of the same rule and lock, by way of the same function."""

    def is_one(claim: Diagnostic, finding: Diagnostic) -> bool:
        is_alike = finding.rule == claim.rule and not set(finding.locks).isdisjoint(claim.locks)
        is_an_alarm = finding.severity is not Severity.NOTE
        return is_alike and is_an_alarm and not functions_of(claim).isdisjoint(functions_of(finding))

    return [claim for claim in claims if not any(is_one(claim, finding) for finding in findings)]


def _in_order(findings: list[Diagnostic]) -> tuple[Diagnostic, ...]:
    return tuple(sorted(findings, key=lambda finding: (finding.path, finding.line, finding.column, finding.rule)))


def _graded(findings: Iterable[Diagnostic], config: Config) -> tuple[Diagnostic, ...]:
    return tuple(f._replace(severity=config.severities.get(f.rule, f.severity)) for f in findings)
