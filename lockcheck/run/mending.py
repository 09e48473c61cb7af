"""Works out the files as they would be with every safe fix made."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from lockcheck.config.request import Request
from lockcheck.ir.results import Diagnostic, Edit
from lockcheck.run.fixing import Batch, Fixer, compatible
from lockcheck.run.pipeline import analyse
from lockcheck.sources.paths import is_under


class MendedFile(NamedTuple):
    path: str
    old: bytes
    new: bytes
    findings: int
    """How many it no longer has."""


class Mending(NamedTuple):
    findings: tuple[Diagnostic, ...]
    """Those that were given, each with its fix if it has one. With `only_to_make`, an unsafe one may be left out."""
    files: list[MendedFile]


def mend(
    request: Request,
    findings: Sequence[Diagnostic],
    paths: Sequence[str],
    since: str | None = None,
    only_to_make: bool = False,
) -> Mending:
    """Changes only files that really lie under `paths`. Fixes that clash are made one after the other."""
    named = [os.path.realpath(path) for path in paths]
    files: dict[str, MendedFile] = {}
    fixer = Fixer(request, since)
    first = current = fixer.with_fixes(findings, only_to_make)
    while True:
        safe: Batch = {}
        for finding in current:
            if (fix := finding.fix) and fix.safe:
                if all(any(is_under(os.path.realpath(edit.path), path) for path in named) for edit in fix.edits):
                    safe.setdefault(fix, []).append(finding)
        batch = compatible(safe)
        while len(holding := fixer.holding(batch)) < len(batch):
            batch = {fix: batch[fix] for fix in holding}
        for path, new in (contents := fixer.edited(batch)).items():
            earlier = files.get(path) or MendedFile(path, fixer.saved[path].data, b"", 0)
            mended = sum(len(batch[fix]) for fix in batch if fix.edits[0].path == path)
            files[path] = earlier._replace(new=new, findings=earlier.findings + mended)
        if not batch or len(batch) == len(safe):
            return Mending(first, sorted(files.values()))
        edits = {edit for fix in batch for edit in fix.edits}
        left = {_place(finding, edits) for fix in safe if fix not in batch for finding in safe[fix]}
        overlay = {os.path.realpath(path): new for path, new in contents.items()}
        request = request._replace(overlay={**request.overlay, **overlay})
        fixer = Fixer(request, since)
        current = fixer.with_fixes(
            [found for found in analyse(request).findings if _place(found, set()) in left], only_to_make=True
        )


def _place(finding: Diagnostic, edits: set[Edit]) -> tuple[object, ...]:
    """What it is known by, once these edits are made."""
    above = (
        e for e in edits if e.path == finding.path and (e.end_line, e.end_column) <= (finding.line, finding.column)
    )
    added = sum(len(f"{edit.text}.".splitlines()) - 1 - (edit.end_line - edit.line) for edit in above)
    return finding.rule, finding.path, finding.line + added, finding.locks
