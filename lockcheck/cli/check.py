"""`lockcheck [check] PATH...`"""

import argparse
import os
from typing import TYPE_CHECKING

from lockcheck.cli.failures import CLEAN, FINDINGS, TROUBLE
from lockcheck.cli.options import add_engine_options, add_rule_options, check_output_file, engine_options
from lockcheck.cli.output import complain, emit, tell, wants_colour
from lockcheck.cli.progress import progress_bar
from lockcheck.ir.errors import InputError
from lockcheck.ir.results import Effect, Result, Severity
from lockcheck.report.formats import FORMATS, Report, render
from lockcheck.report.tally import (
    closing_line,
    count,
    index_advice,
    left_out_line,
    platform_line,
    refuted_line,
    skipped_line,
    unknown_locks_remark,
    unread_line,
)
from lockcheck.run.check import History, Outcome, run_check
from lockcheck.sources.paths import common_folder, upward

if TYPE_CHECKING:
    from lockcheck.api import Rule
    from lockcheck.run.queries import Surveyor

_SKIPPED_SHOWN = 20
_EFFECTS_SHOWN = 10

_EPILOG = """\
examples:
  lockcheck drivers/infiniband/          check a folder
  lockcheck --since origin/main src/     only the findings that your changes introduce
  lockcheck --diff src/                  the fixes that --fix would make
  lockcheck rules lock-leak              what a rule reports, and how to fix it

exit status: 0 clean or notes only, 1 errors or warnings, 2 bad usage, unreadable input or an internal error"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTION...] PATH..."
    parser.epilog = _EPILOG
    parser.add_argument("paths", metavar="PATH", nargs="*", help="a C file, or a folder to search for them")

    output = parser.add_argument_group("output")
    output.add_argument("--format", choices=FORMATS, default="text", metavar="FORMAT", help=", ".join(FORMATS))
    output.add_argument("-o", "--output", metavar="FILE", help="write the findings here, not to standard output")
    output.add_argument("-v", "--verbose", action="store_true", help="show notes in full, platforms, and unread code")
    output.add_argument(
        "--color", choices=("auto", "always", "never"), default="auto", metavar="WHEN", help="auto, always or never"
    )
    output.add_argument("--notes", action="store_true", help="also list the open claims: neither shown nor refuted")
    output.add_argument("--show-refuted", action="store_true", help="list the claims that were dropped, and why")
    output.add_argument("--unused-suppressions", action="store_true", help="list the suppressions that hid nothing")

    failing = parser.add_argument_group("what fails the run")
    failing.add_argument(
        "--fail-on", choices=[s.value for s in Severity], metavar="SEVERITY", help="error, warning (default) or note"
    )
    failing.add_argument("--strict", action="store_true", help="fail if any file or function was skipped")

    history = parser.add_argument_group("only what is new")
    history.add_argument("--since", metavar="REF", help="leave out the findings that this git commit has too")
    history.add_argument("--baseline", metavar="FILE", help="leave out the findings accepted in this file")
    history.add_argument("--no-baseline", action="store_true", help="disregard the configured baseline")
    history.add_argument("--write-baseline", metavar="FILE", help="accept the findings of this run into this file")
    history.add_argument(
        "--pre-commit", choices=("all", "new"), metavar="FINDINGS", help="run as a hook, and report all or new findings"
    )

    fixing = parser.add_argument_group("fixes").add_mutually_exclusive_group()
    fixing.add_argument("--fix", action="store_true", help="make the safe fixes, and report what is left")
    fixing.add_argument("--diff", action="store_true", help="print the safe fixes as a patch, and change no file")
    fixing.add_argument("--show-fixes", action="store_true", help="give each finding's fix with it, as SARIF does")

    add_rule_options(parser)
    add_engine_options(parser)


def run(arguments: argparse.Namespace) -> int:
    changed_since = None
    if arguments.pre_commit:
        from lockcheck.run.hook import change_in_hand

        change = change_in_hand()
        arguments.paths += change.unnamed
        if not arguments.paths:
            return CLEAN
        changed_since = change.base
        if arguments.pre_commit == "new" and not change.is_empty:
            arguments.since = arguments.since or change.base
    if arguments.diff:
        from lockcheck.cli.fixing import print_diff

        _refuse_with_fixes(arguments)
        return print_diff(_checked(arguments, changed_since)[0], arguments)
    outcome, has_reader = check_and_print(arguments, changed_since)
    if has_reader:
        tell_remarks(outcome, arguments)
        tell_of_the_index(outcome.result)
        tell(closing_line(outcome.result, _asides(outcome, arguments)))
    fail_on = Severity(arguments.fail_on or outcome.config.fail_on)
    return exit_status(outcome, fail_on, arguments.strict or outcome.config.strict)


def _refuse_with_fixes(arguments: argparse.Namespace) -> None:
    if arguments.write_baseline:
        raise InputError("--write-baseline accepts every finding, so it cannot go with --fix or --diff")
    if arguments.diff and arguments.format != "text":
        raise InputError("--diff prints a patch, so it cannot go with --format; --show-fixes can")


def _checked(arguments: argparse.Namespace, changed_since: str | None) -> tuple[Outcome, "Surveyor | None"]:
    if not arguments.paths:
        raise InputError("name a C file or a folder to check, as in `lockcheck .`; see `lockcheck --help`")
    check_output_file(arguments, arguments.paths)
    baseline = not arguments.no_baseline and (arguments.baseline or True)
    history = History(arguments.since, baseline, arguments.write_baseline, changed_since)
    surveyor = None
    if arguments.format == "html":
        from lockcheck.run.queries import Surveyor

        surveyor = Surveyor()
    with progress_bar() as progress:
        options = engine_options(arguments, arguments.paths, progress)._replace(keep_refuted=arguments.show_refuted)
        return run_check(options, history, surveyor.analyse if surveyor else None), surveyor


def check_and_print(arguments: argparse.Namespace, changed_since: str | None = None) -> tuple[Outcome, bool]:
    """Also tells whether anybody is still reading."""
    if arguments.fix:
        _refuse_with_fixes(arguments)
    outcome, surveyor = _checked(arguments, changed_since)
    if arguments.fix or arguments.show_fixes or arguments.format == "sarif":
        from lockcheck.cli.fixing import make_fixes, offering_fixes

        refusals: tuple[str, ...] = ()
        if arguments.fix:
            has_written, refusals = make_fixes(outcome, arguments)
            if has_written:
                outcome, surveyor = _checked(arguments, changed_since)
        outcome = offering_fixes(outcome, arguments.since)._replace(mistakes=outcome.mistakes + refusals)
    report = Report(
        result=_listed(outcome, arguments),
        source_line=outcome.source.line,
        rules=lambda: _rules_run(outcome),
        root=_repository_root(arguments.paths),
        colour=wants_colour(arguments.color, arguments.output),
        verbose=arguments.verbose,
        asides=tuple(_asides(outcome, arguments)),
        survey=surveyor.survey if surveyor else None,
        left_out=_rules_left_out(outcome),
        mistakes=outcome.mistakes,
    )
    has_reader = emit(render(arguments.format, report), arguments.output, has_commands=arguments.format == "github")
    if arguments.format == "github" and (summary_file := os.environ.get("GITHUB_STEP_SUMMARY")):
        _append_job_summary(summary_file, report, closing_line(outcome.result, _asides(outcome, arguments)))
    return outcome, has_reader


def _listed(outcome: Outcome, arguments: argparse.Namespace) -> Result:
    result = outcome.result
    fails_on_notes = Severity(arguments.fail_on or outcome.config.fail_on) is Severity.NOTE
    if arguments.format in ("json", "html") or arguments.notes or arguments.verbose or fails_on_notes:
        return result
    return result._replace(findings=tuple(finding for finding in result.findings if not finding.is_open))


def tell_remarks(outcome: Outcome, arguments: argparse.Namespace) -> None:
    """What the user should know besides the findings."""
    for platform in outcome.result.platforms if arguments.verbose else ():
        tell(platform_line(platform))
    tell_skipped(outcome.result, arguments.verbose)
    if outcome.effects and arguments.format == "text":
        _tell_effects(outcome.effects, arguments.verbose)
    for claim in outcome.result.refuted:
        tell(refuted_line(claim))
    if arguments.verbose and (left_out := _rules_left_out(outcome)):
        tell(left_out_line(left_out))
    if arguments.unused_suppressions:
        for line in outcome.unused_suppressions:
            tell(line)
    for mistake in outcome.mistakes:
        complain(mistake)


def tell_of_the_index(result: Result) -> None:
    if advice := index_advice(result):
        tell(advice)


def _tell_effects(effects: tuple[Effect, ...], verbose: bool) -> None:
    shown = len(effects) if verbose else _EFFECTS_SHOWN
    for effect in effects[:shown]:
        tell(f"{effect.path}:{effect.line}: {effect.message}")
    if len(effects) > shown:
        tell(f"... and {len(effects) - shown:,} more changes to locking; --verbose lists them all")


def tell_skipped(result: Result, verbose: bool) -> None:
    skipped = sorted(result.skipped, key=lambda entry: not entry.internal)
    shown = len(skipped) if verbose else _SKIPPED_SHOWN
    for entry in skipped[:shown]:
        tell(skipped_line(entry))
    if len(skipped) > shown:
        tell(f"... and {len(skipped) - shown:,} more skipped; --verbose lists them all")
    for unread in result.unread if verbose else ():
        tell(unread_line(unread))
    if result.suggested_pack:
        tell(unknown_locks_remark(result))
        for line in result.suggested_pack.splitlines():
            tell(f"    {line}")


def exit_status(outcome: Outcome, fail_on: Severity | None, strict: bool) -> int:
    result = outcome.result
    if outcome.mistakes or any(entry.internal for entry in result.skipped):
        return TROUBLE
    failing = fail_on is not None and any(finding.severity.rank >= fail_on.rank for finding in result.findings)
    return FINDINGS if failing or (strict and result.skipped) else CLEAN


def _asides(outcome: Outcome, arguments: argparse.Namespace) -> list[str]:
    unused = len(outcome.unused_suppressions) if arguments.unused_suppressions else 0
    accepted = "written to the baseline" if arguments.write_baseline else "in the baseline"
    left_out = _rules_left_out(outcome)
    asides = (
        (len(outcome.result.findings) - len(_listed(outcome, arguments).findings), "--notes lists the open claims"),
        (len(left_out), f"{count(len(left_out), 'rule')} left out"),
        (outcome.excluded, f"{count(outcome.excluded, 'path')} excluded"),
        (outcome.suppressed, f"{outcome.suppressed:,} suppressed"),
        (outcome.in_baseline, f"{outcome.in_baseline:,} {accepted}"),
        (outcome.in_revision, f"{outcome.in_revision:,} not new"),
        (outcome.stale, count(outcome.stale, "stale baseline entry", "stale baseline entries")),
        (outcome.coarse, "the baseline has entries of version 1, which hide too much: renew it with --write-baseline"),
        (unused, count(unused, "unused suppression")),
    )
    return [text for number, text in asides if number]


def _rules_run(outcome: Outcome) -> "dict[str, Rule]":
    from lockcheck.config.registry import load_rules

    chosen = outcome.request.rules
    return {name: rule for name, rule in load_rules().items() if chosen is None or name in chosen}


def _rules_left_out(outcome: Outcome) -> tuple[str, ...]:
    if outcome.request.rules is None:
        return ()
    from lockcheck.config.registry import load_rules

    return tuple(name for name in load_rules() if name not in outcome.request.rules)


def _repository_root(paths: list[str]) -> str:
    """The repository that the run starts in, which may hold the paths in a submodule; else that of the paths."""
    folder = common_folder(tuple(paths))
    tops = [parent for parent in upward(folder) if os.path.exists(os.path.join(parent, ".git"))]
    here = upward(os.getcwd())
    return next((top for top in tops if top in here), tops[0] if tops else here[0])


def _append_job_summary(path: str, report: Report, closing: str) -> None:
    from lockcheck.report.github import job_summary

    try:
        with open(path, "a", encoding="utf-8") as file:
            file.write(job_summary(report, closing))
    except OSError as error:
        complain(f"{path}: cannot write the job summary: {error.strerror}")
