"""`--fix`, `--diff` and `--show-fixes`."""

import argparse

from lockcheck.cli.failures import CLEAN, FINDINGS, TROUBLE
from lockcheck.cli.output import complain, emit_patch, tell
from lockcheck.cli.progress import progress_bar
from lockcheck.ir.errors import InputError
from lockcheck.report.diffs import unified_diff
from lockcheck.report.tally import count, skipped_line
from lockcheck.report.text import fix_label
from lockcheck.run.check import Outcome
from lockcheck.run.fixing import with_fixes
from lockcheck.run.mending import MendedFile, Mending, mend
from lockcheck.sources.user_files import replace_source


def offering_fixes(outcome: Outcome, since: str | None) -> Outcome:
    with progress_bar() as progress:
        findings = with_fixes(outcome.request._replace(progress=progress), outcome.result.findings, since)
    return outcome._replace(result=outcome.result._replace(findings=findings))


def make_fixes(outcome: Outcome, arguments: argparse.Namespace) -> tuple[bool, tuple[str, ...]]:
    """Gives whether a file has changed, and why others could not."""
    written, refusals = [], []
    for file in _mending(outcome, arguments).files:
        try:
            replace_source(file.path, file.old, file.new)
            written.append(file)
        except InputError as error:
            refusals.append(str(error))
    if written:
        tell(f"Fixed {_amount(written)}.")
    return bool(written), tuple(refusals)


def print_diff(outcome: Outcome, arguments: argparse.Namespace) -> int:
    findings, files = _mending(outcome, arguments)
    if emit_patch(b"".join(unified_diff(file.path, file.old, file.new) for file in files), arguments.output):
        for fix in dict.fromkeys(finding.fix for finding in findings):
            if fix and not fix.safe:
                tell(f"{fix.edits[0].path}:{fix.edits[0].line}: {fix_label(fix)}: {fix.title}")
        for entry in outcome.result.skipped:
            tell(skipped_line(entry))
        for mistake in outcome.mistakes:
            complain(mistake)
        left = sum(not finding.is_open for finding in findings) - sum(file.findings for file in files)
        tell(f"Would fix {_amount(files) if files else 'nothing'}, and leave {count(left, 'finding')}.")
    if outcome.mistakes or any(entry.internal for entry in outcome.result.skipped):
        return TROUBLE
    return FINDINGS if files else CLEAN


def _mending(outcome: Outcome, arguments: argparse.Namespace) -> Mending:
    with progress_bar() as progress:
        return mend(
            outcome.request._replace(progress=progress),
            outcome.result.findings,
            arguments.paths,
            arguments.since,
            only_to_make=not arguments.diff,
        )


def _amount(files: list[MendedFile]) -> str:
    return f"{count(sum(file.findings for file in files), 'finding')} in {count(len(files), 'file')}"
