"""A whole check: configure, analyse, and set aside what is suppressed or was known before."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from lockcheck.config.file import Config
from lockcheck.config.options import Options, prepare
from lockcheck.config.request import Request
from lockcheck.filters.coarse_entries import CoarseEntry
from lockcheck.filters.matching import Known, files_in_view, remember
from lockcheck.filters.suppressions import Suppressions
from lockcheck.ir.errors import InputError
from lockcheck.ir.results import Effect, Result
from lockcheck.sources.excerpts import SourceText
from lockcheck.sources.paths import is_under
from lockcheck.sources.patterns import covers

if TYPE_CHECKING:
    from lockcheck.sources.git import Revision


class History(NamedTuple):
    """Where to learn which findings are old."""

    since: str | None = None
    baseline: str | bool = True
    """A file, True for the configured one, or False for none."""
    write_baseline: str | None = None
    changed_since: str | None = None
    """Without `since`: the commit against which a named header counts as changed, so that its users are checked."""


class Outcome(NamedTuple):
    result: Result
    """With only the findings that are to be reported."""
    request: Request
    config: Config
    source: SourceText
    excluded: int
    """Named paths that the excludes left out."""
    suppressed: int
    in_baseline: int
    stale: int
    """Baseline entries that this run should have found, and did not."""
    coarse: int
    """Baseline entries of version 1, which accept more than one finding each."""
    in_revision: int
    unused_suppressions: tuple[str, ...]
    mistakes: tuple[str, ...]
    """Bad suppression comments. They are errors, but cost no results."""
    effects: tuple[Effect, ...] = ()
    """What else the change since a commit does to locking."""


def run_check(options: Options, history: History, analyse: Callable[[Request], Result] | None = None) -> Outcome:
    """`analyse` replaces the engine's own, for a caller that wants more from the run than its findings."""
    if history.write_baseline is not None and history.since is not None:
        raise InputError("--write-baseline accepts every finding, so it cannot go with --since")
    request, config = prepare(options)
    if history.write_baseline is not None:
        from lockcheck.run.destinations import check_destination

        check_destination(history.write_baseline, "baseline", options, {})
    # These can be refused too, which should not have to wait for the analysis.
    accepted = _accepted(history, config)
    revision = _revision(history.since, options.paths)
    before = {}
    if base := revision or _revision(history.changed_since, options.paths):
        from lockcheck.run.change.texts import Texts
        from lockcheck.run.change.users import with_users

        before = base.overlay((*request.paths, *request.context))
        request = with_users(request, Texts(before, request.overlay), base.root)
    # A hook names every staged file, excluded or not.
    excluded = {path for path in request.paths if covers(request.excludes, path) and os.path.exists(path)}
    request = request._replace(paths=tuple(path for path in request.paths if path not in excluded))

    result, comparison = analyse(request) if analyse and request.paths else None, None
    if revision and request.paths:
        from lockcheck.run.comparison import compare

        comparison = compare(request, config, before, request.overlay)
        result = comparison.result._replace(findings=comparison.all_findings)
    result = result or _analyse(request)
    source = SourceText(request.overlay)
    suppressions = Suppressions(config.suppressions, source)
    findings = suppressions.visible(result.findings)

    current = remember(findings, source) if accepted or history.write_baseline else []
    coarse = [entry for entry in accepted if isinstance(entry, CoarseEntry)]
    in_baseline, unmatched = set[int](), list(accepted)
    if accepted and findings:
        from lockcheck.filters.baseline import accepted_by

        in_baseline, unmatched = accepted_by(accepted, findings, current, files_in_view(result))
    stale = _stale(unmatched, request, result)
    if history.write_baseline is not None:
        from lockcheck.filters.baseline import write_baseline

        write_baseline(history.write_baseline, [*current, *(known for known in unmatched if known not in stale)])
        coarse = [entry for entry in unmatched if isinstance(entry, CoarseEntry) and entry not in stale]
        in_baseline, stale = set(range(len(findings))), set()

    in_revision: set[int] = set()
    if comparison:
        new = {finding.fingerprint for finding in comparison.result.findings}
        in_revision = {index for index, finding in enumerate(findings) if finding.fingerprint not in new} - in_baseline

    reported = tuple(
        finding._replace(severity=config.severities.get(finding.rule, finding.severity))
        for index, finding in enumerate(findings)
        if index not in in_baseline and index not in in_revision
    )
    return Outcome(
        result=result._replace(findings=reported),
        request=request,
        config=config,
        source=source,
        excluded=len(excluded),
        suppressed=len(result.findings) - len(findings),
        in_baseline=len(in_baseline),
        stale=len(stale),
        coarse=len(coarse),
        in_revision=len(in_revision),
        unused_suppressions=suppressions.unused(result.checked, request.rules),
        mistakes=suppressions.mistakes(result.checked),
        effects=comparison.effects if comparison else (),
    )


def _analyse(request: Request) -> Result:
    if not request.paths:
        return Result((), (), 0, 0)
    from lockcheck.run.pipeline import analyse

    return analyse(request)


def _accepted(history: History, config: Config) -> Sequence[Known | CoarseEntry]:
    path = config.baseline if history.baseline is True else history.baseline
    if history.write_baseline is not None:
        path = history.write_baseline
        # An existing baseline is read, to keep its entries for the files and rules that this run leaves out.
        if not os.path.isfile(path) or not os.path.getsize(path):
            return []
    if not isinstance(path, str):
        return []
    from lockcheck.filters.baseline import read_baseline

    return read_baseline(path)


def _stale(unmatched: list[Known | CoarseEntry], request: Request, result: Result) -> set[Known | CoarseEntry]:
    if not unmatched:
        return set()
    named = [os.path.realpath(path) for path in request.paths]
    checked = set(map(os.path.realpath, result.checked))
    unread = {(os.path.realpath(skipped.path), skipped.function) for skipped in result.skipped}
    return {
        known
        for known in unmatched
        if (request.rules is None or known.rule in request.rules)
        and any(is_under(known.path, path) for path in named)
        and not covers(request.excludes, known.path)
        # A folder's run passes over hidden folders, links and the like, and says nothing of what lies there.
        and (known.path in checked or not os.path.lexists(known.path))
        and unread.isdisjoint({(known.path, known.function), (known.path, "")})
    }


def _revision(ref: str | None, paths: tuple[str, ...]) -> "Revision | None":
    if ref is None:
        return None
    from lockcheck.sources.git import Revision

    return Revision(ref, paths)
