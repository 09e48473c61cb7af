"""One line to a finding, in the form that compilers use and editors read."""

from lockcheck.ir.results import Diagnostic
from lockcheck.report.formats import Report
from lockcheck.report.terminal import BOLD, SEVERITY_STYLES, paint, printable


def render(report: Report) -> str:
    return "".join(f"{one_line(finding, report.colour)}\n" for finding in report.result.findings)


def one_line(finding: Diagnostic, colour: bool = False) -> str:
    place = paint(f"{printable(finding.path)}:{finding.line}:{finding.column}:", BOLD, colour)
    severity = paint(f"{finding.severity}:", SEVERITY_STYLES[finding.severity], colour)
    return f"{place} {severity} {printable(headline(finding))} [{finding.rule}]"


def headline(finding: Diagnostic) -> str:
    """The message of an open claim would, by itself, read as a fact."""
    return f"{finding.message}; not shown: {finding.open[0]}" if finding.open else finding.message
