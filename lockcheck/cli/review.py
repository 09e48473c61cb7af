"""`lockcheck review PATCH...|MBOX|-|A..B`"""

import argparse
import os
from typing import TYPE_CHECKING

from lockcheck.cli.check import tell_skipped
from lockcheck.cli.failures import CLEAN, FINDINGS, TROUBLE
from lockcheck.cli.options import add_engine_options, add_rule_options, engine_options
from lockcheck.cli.output import complain, emit, tell, wants_colour
from lockcheck.cli.progress import progress_bar
from lockcheck.ir.errors import InputError
from lockcheck.ir.results import Severity
from lockcheck.ir.reviews import Review
from lockcheck.report.formats import FORMATS, Report
from lockcheck.report.review import as_one, render, summary
from lockcheck.report.tally import count

if TYPE_CHECKING:
    from lockcheck.api import Rule

_FORMATS = (*FORMATS, "reply")
_EPILOG = """\
examples:
  lockcheck review origin/main..         each commit of your branch
  lockcheck review series.mbox           a thread from a list, on its base-commit or else the working tree
  git diff | lockcheck review -          what you have not committed
  lockcheck review --format reply 0001-fix.patch

exit status: 0 no patch brings in an error or a warning, 1 one does, 2 a patch does not apply, or other trouble"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTION...] PATCH...|MBOX|-|A..B"
    parser.epilog = _EPILOG
    parser.add_argument(
        "patches", metavar="PATCH", nargs="*", help="a patch, a mailbox, a folder of them, -, a commit or a range"
    )
    parser.add_argument("--base", metavar="REF", help="apply the patches to this commit")

    output = parser.add_argument_group("output")
    output.add_argument("--format", choices=_FORMATS, default="text", metavar="FORMAT", help=", ".join(_FORMATS))
    output.add_argument("-o", "--output", metavar="FILE", help="write the review here, not to standard output")
    output.add_argument("-v", "--verbose", action="store_true", help="show notes in full, and unread code")
    output.add_argument(
        "--color", choices=("auto", "always", "never"), default="auto", metavar="WHEN", help="auto, always or never"
    )
    output.add_argument("--notes", action="store_true", help="also list the open claims: neither shown nor refuted")

    failing = parser.add_argument_group("what fails the run")
    failing.add_argument(
        "--fail-on", choices=[s.value for s in Severity], metavar="SEVERITY", help="error, warning (default) or note"
    )
    failing.add_argument("--strict", action="store_true", help="fail if any file or function was skipped")
    failing.add_argument("--baseline", metavar="FILE", help="leave out the findings accepted in this file")
    failing.add_argument("--no-baseline", action="store_true", help="disregard the configured baseline")

    add_rule_options(parser)
    add_engine_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.patches or not all(arguments.patches):
        raise InputError("name a patch, a mailbox or a range, as in `lockcheck review origin/main..`")
    _check_output_file(arguments)
    from lockcheck.run.review import run_review

    with progress_bar() as progress:
        options = engine_options(arguments, ["."], progress)
        baseline = not arguments.no_baseline and (arguments.baseline or True)
        review, request, config, in_baseline = run_review(arguments.patches, arguments.base, options, baseline)
    fail_on = Severity(arguments.fail_on or config.fail_on)
    lists_open = arguments.format in ("json", "html") or arguments.notes or arguments.verbose
    listed = review if lists_open or fail_on is Severity.NOTE else _without_open_claims(review)
    result, source_line = as_one(listed)
    whole = result if listed is review else as_one(review)[0]
    left_out = () if request.rules is None else tuple(name for name in _rules(None) if name not in request.rules)
    report = Report(
        result=result,
        source_line=source_line,
        rules=lambda: _rules(request.rules),
        root=review.root,
        colour=wants_colour(arguments.color, arguments.output),
        verbose=arguments.verbose,
        left_out=left_out,
    )
    hidden = len(whole.findings) - len(result.findings)
    asides = (
        (hidden, "--notes lists the open claims"),
        (len(left_out), f"{count(len(left_out), 'rule')} left out"),
        (in_baseline, f"{in_baseline:,} in the baseline"),
    )
    closing = summary(review, whole, [text for number, text in asides if number])
    if emit(render(arguments.format, listed, report), arguments.output, has_commands=arguments.format == "github"):
        for remark in review.remarks:
            complain(remark)
        tell_skipped(whole, arguments.verbose)
        tell(closing)
    if any(entry.internal for entry in whole.skipped):
        return TROUBLE
    is_failing = any(finding.severity.rank >= fail_on.rank for finding in whole.findings)
    return FINDINGS if is_failing or (whole.skipped and (arguments.strict or config.strict)) else CLEAN


def _check_output_file(arguments: argparse.Namespace) -> None:
    if arguments.output in (None, "-"):
        return
    from lockcheck.run.destinations import check_destination
    from lockcheck.sources.mail import files_of

    real = os.path.realpath(arguments.output)
    inputs = (file for name in arguments.patches for file in files_of(name))
    patch = next((file for file in inputs if os.path.realpath(file) == real), None)
    check_destination(
        arguments.output,
        "output",
        engine_options(arguments, ["."]),
        {"a patch": patch, "the baseline": arguments.baseline},
    )


def _without_open_claims(review: Review) -> Review:
    patches = (
        patch._replace(
            result=patch.result._replace(findings=tuple(f for f in patch.result.findings if not f.is_open)),
            fixed=tuple(finding for finding in patch.fixed if not finding.is_open),
        )
        for patch in review.patches
    )
    return review._replace(patches=tuple(patches))


def _rules(chosen: frozenset[str] | None) -> "dict[str, Rule]":
    from lockcheck.config.registry import load_rules

    return {name: rule for name, rule in load_rules().items() if chosen is None or name in chosen}
