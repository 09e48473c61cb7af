"""Workflow commands, which GitHub Actions turns into annotations, and the job summary that goes with them."""

import re

from lockcheck.ir.results import Diagnostic, Severity, Skipped
from lockcheck.report.ci import gravest_first, repository_path
from lockcheck.report.formats import Report
from lockcheck.report.short import one_line
from lockcheck.report.tally import count, skipped_line
from lockcheck.report.terminal import printable
from lockcheck.report.text import closing_words, in_full

# GitHub drops the whole summary of a step that writes more than 1 MiB.
SUMMARY_BYTES = 1_000_000

_COMMANDS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.NOTE: "notice"}
_ESCAPES = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_MESSAGE_ESCAPES = str.maketrans(_ESCAPES)
_PROPERTY_ESCAPES = str.maketrans({**_ESCAPES, ":": "%3A", ",": "%2C"})


def render(report: Report) -> str:
    """GitHub shows ten annotations of each level to a step, so the gravest go first and skipped code last."""
    commands = [_annotation(finding, report.root) for finding in gravest_first(report.result.findings)]
    commands += (_skipped(skipped, report.root) for skipped in report.result.skipped)
    return "".join(commands)


def job_summary(report: Report, closing_line: str) -> str:
    """Markdown with every finding: in full if there is room, else a line each."""
    findings = gravest_first(report.result.findings)
    skipped = [skipped_line(skipped) for skipped in report.result.skipped]
    plain = report._replace(colour=False)
    entries = [in_full(finding, plain) + "\n" for finding in findings] + skipped
    if _fitting(entries) < len(entries):
        entries = [one_line(finding) for finding in findings] + skipped
    room = _fitting(entries)
    parts = ["### lockcheck", closing_line]
    if body := "\n".join(entries[:room]).rstrip():
        # Inside a fence longer than any of its own, source text cannot become markup.
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", body)), default=0))
        parts.append(f"{fence}text\n{body}\n{fence}")
    if room < len(entries):
        parts.append(f"The summary has no room for {count(len(entries) - room, 'more line')}; see the log.")
    return "\n\n".join(parts) + "\n\n"


def _fitting(entries: list[str]) -> int:
    size = 0
    for index, entry in enumerate(entries):
        size += len(entry.encode()) + 1
        if size > SUMMARY_BYTES:
            return index
    return len(entries)


def _annotation(finding: Diagnostic, root: str) -> str:
    properties = {"file": repository_path(finding.path, root), "line": finding.line, "endLine": finding.end_line}
    if finding.line == finding.end_line:
        # GitHub takes columns only for a span within one line.
        properties |= {"col": finding.column, "endColumn": finding.end_column}
    properties["title"] = f"lockcheck: {finding.rule}"
    lines = [finding.message]
    lines += (f"{repository_path(step.path, root)}:{step.line}: {step.message}" for step in finding.trace)
    lines += finding.details
    lines += (f"{label}: {text}" for label, text in closing_words(finding))
    return _command(_COMMANDS[finding.severity], properties, "\n".join(lines))


def _skipped(skipped: Skipped, root: str) -> str:
    properties = {"file": repository_path(skipped.path, root), "title": "lockcheck: not analysed"}
    message = f"`{skipped.function}`: {skipped.reason}" if skipped.function else skipped.reason
    return _command("error" if skipped.internal else "notice", {**properties}, message)


def _command(name: str, properties: dict[str, object], message: str) -> str:
    pairs = ",".join(f"{key}={str(value).translate(_PROPERTY_ESCAPES)}" for key, value in properties.items())
    return printable(f"::{name} {pairs}::{message.translate(_MESSAGE_ESCAPES)}") + "\n"
