"""GitLab's Code Quality report."""

from lockcheck.ir.results import Diagnostic, Severity
from lockcheck.report.ci import gravest_first, repository_path, well_formed
from lockcheck.report.formats import Report
from lockcheck.report.json_format import to_json
from lockcheck.report.short import headline

_SEVERITIES = {Severity.ERROR: "critical", Severity.WARNING: "major", Severity.NOTE: "info"}


def render(report: Report) -> str:
    return to_json([_issue(finding, report.root) for finding in gravest_first(report.result.findings)])


def _issue(finding: Diagnostic, root: str) -> dict[str, object]:
    return {
        "description": well_formed(headline(finding)),
        "check_name": finding.rule,
        "fingerprint": finding.fingerprint,
        "severity": _SEVERITIES[finding.severity],
        "location": {
            "path": well_formed(repository_path(finding.path, root)),
            "lines": {"begin": finding.line, "end": finding.end_line},
        },
    }
