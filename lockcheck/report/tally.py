"""The words that close a run: what was read, what was not, and what was found."""

from collections import Counter
from collections.abc import Iterable

from lockcheck.ir.results import Result, Severity, Skipped
from lockcheck.report.terminal import printable


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def skipped_line(skipped: Skipped) -> str:
    subject = f"`{skipped.function}`" if skipped.function else "the file"
    fault = "internal error: " if skipped.internal and not skipped.reason.startswith("internal error") else ""
    return printable(f"{skipped.path}: skipped {subject}: {fault}{skipped.reason}")


def closing_line(result: Result, remarks: Iterable[str] = ()) -> str:
    skipped_files = len({entry.path for entry in result.skipped if not entry.function})
    skipped_functions = len({(entry.path, entry.function) for entry in result.skipped if entry.function})
    unread = [count(n, noun) for n, noun in ((skipped_files, "file"), (skipped_functions, "function")) if n]
    severities = Counter(finding.severity for finding in result.findings)
    found = ", ".join(count(severities[severity], severity) for severity in Severity if severities[severity])
    aside = ", ".join(remarks)
    return (
        f"Checked {count(result.files, 'file')} and {count(result.functions, 'function')}, "
        f"skipped {' and '.join(unread) or 'none'}: {found or 'no findings'}{f' ({aside})' if aside else ''}."
    )
