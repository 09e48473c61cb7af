"""A review: each patch of a series is compared with the code before it."""

import gc
import os
from collections.abc import Callable
from typing import NamedTuple

from lockcheck.config.file import Config
from lockcheck.config.options import Options, prepare
from lockcheck.config.request import Request
from lockcheck.filters.baseline import Entry, accepted_by, read_baseline
from lockcheck.filters.matching import Known, files_in_view, recognise, remember
from lockcheck.filters.suppressions import Suppressions
from lockcheck.ir.errors import InputError
from lockcheck.ir.results import Diagnostic, Result
from lockcheck.ir.reviews import Patch, Review, ReviewedPatch
from lockcheck.run.comparison import Comparison, compare
from lockcheck.sources.excerpts import SourceText
from lockcheck.sources.files import SOURCE_SUFFIXES
from lockcheck.sources.patches import Patches, from_mail
from lockcheck.sources.patterns import covers


class Outcome(NamedTuple):
    review: Review
    request: Request
    config: Config
    in_baseline: int


class _Pending(NamedTuple):
    """A finding that the series has brought in, and not yet mended."""

    known: Known
    fingerprint: str
    fixed_by: dict[str, int]
    """That of its patch."""


def run_review(names: list[str], base: str | None, options: Options, baseline: str | bool = True) -> Outcome:
    """`names` are files of patches, or else commits and ranges. `options.paths` only says where the settings are.

    `baseline` is a file, True for the configured one, or False for none.
    """
    request, config = prepare(options)
    path = config.baseline if baseline is True else baseline
    accepted, in_baseline = read_baseline(path) if isinstance(path, str) else [], 0
    source = _patches(names, base)
    reviewed: list[ReviewedPatch] = []
    pending: list[_Pending] = []
    for number, patch in enumerate(source.patches, 1):
        if number > 1:
            # The command turns the collector off, and a long series would keep every run's graphs.
            gc.collect()
        labelled = _labelled(request, f"patch {number} of {source.total}")
        comparison = _compared(labelled._replace(paths=()), config, patch)
        before, after = SourceText(patch.parents[0]), SourceText(patch.after)
        result = _unaccepted(comparison, accepted, config, after)
        in_baseline += len(comparison.result.findings) - len(result.findings)
        for finding, known in zip(comparison.fixed, remember(comparison.fixed, before), strict=True):
            if mended := _introduced_as(finding, known, pending, files_in_view(result)):
                mended.fixed_by[mended.fingerprint] = number
                pending = [entry for entry in pending if entry is not mended]
        fixed_by: dict[str, int] = {}
        for finding, known in zip(result.findings, remember(result.findings, after), strict=True):
            pending.append(_Pending(known, finding.fingerprint, fixed_by))
        reviewed.append(
            ReviewedPatch(
                patch.heading,
                patch.hunks,
                result,
                comparison.fixed,
                comparison.effects,
                fixed_by,
                before.line,
                after.line,
            )
        )
    return Outcome(Review(source.root, tuple(reviewed), tuple(source.remarks)), request, config, in_baseline)


def _patches(names: list[str], base: str | None) -> Patches:
    commits = [name for name in names if name != "-" and not os.path.lexists(name)]
    if not commits:
        return from_mail(names, base)
    if len(commits) < len(names):
        raise InputError(f"{commits[0]}: no such file")
    from lockcheck.sources.commits import from_commits

    patches = from_commits(commits)
    if base is not None:
        raise InputError("--base is for patches; a commit is compared with its parent")
    return patches


def _labelled(request: Request, label: str) -> Request:
    if (progress := request.progress) is None:
        return request
    return request._replace(progress=lambda phase, done, total: progress(f"{label}: {phase}", done, total))


def _compared(request: Request, config: Config, patch: Patch) -> Comparison:
    if len(patch.parents) == 1:
        return compare(request, config, patch.parents[0], patch.after)
    # What a merge takes over from one side is that side's doing.
    paths = tuple(p for p in patch.merged if p.endswith(SOURCE_SUFFIXES) and not covers(request.excludes, p))
    if not paths:
        return Comparison(Result((), (), 0, 0), (), ())
    sides = [compare(request._replace(paths=paths), config, parent, patch.after) for parent in patch.parents]

    def on_all_sides(part: Callable[[Comparison], tuple[Diagnostic, ...]]) -> tuple[Diagnostic, ...]:
        common = set.intersection(*({finding.fingerprint for finding in part(side)} for side in sides))
        return tuple(finding for finding in part(sides[0]) if finding.fingerprint in common)

    result = sides[0].result._replace(findings=on_all_sides(lambda side: side.result.findings))
    return sides[0]._replace(result=result, fixed=on_all_sides(lambda side: side.fixed), effects=())


def _unaccepted(comparison: Comparison, entries: list[Entry], config: Config, source: SourceText) -> Result:
    result = comparison.result
    if not (entries and result.findings):
        return result
    # The old findings take part, or the entry of one would accept its new copy.
    findings = tuple(Suppressions(config.suppressions, source).visible(comparison.all_findings))
    in_view = files_in_view(result._replace(findings=findings))
    accepted = {
        findings[at].fingerprint for at in accepted_by(entries, findings, remember(findings, source), in_view)[0]
    }
    return result._replace(findings=tuple(f for f in result.findings if f.fingerprint not in accepted))


def _introduced_as(fixed: Diagnostic, known: Known, pending: list[_Pending], in_view: set[str]) -> _Pending | None:
    # Its severity may have come from the change that brought it in.
    earlier = [entry.known._replace(severity=known.severity) for entry in pending]
    matched, left = recognise([known], earlier, in_view)
    if matched:
        kept = set(map(id, left))
        return next(entry for entry, old in zip(pending, earlier, strict=True) if id(old) not in kept)
    return next((e for e in pending if (e.fingerprint, e.known.path) == (fixed.fingerprint, known.path)), None)
