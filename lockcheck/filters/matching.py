"""Recognising findings that were seen before, in a baseline or in an earlier revision."""

import os
import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from lockcheck.ir.results import Diagnostic, Result, Severity
from lockcheck.sources.excerpts import SourceText


class Known(NamedTuple):
    """What is remembered of a finding. No field changes when lines move."""

    path: str
    """Real and absolute."""
    function: str
    rule: str
    severity: Severity
    message: str
    fingerprint: str
    code: str
    """A checksum of the lines that the trace shows. It only tells apart findings that are otherwise alike."""


# From the closest likeness to the loosest. A fingerprint alone would not do: among equal findings it holds an
# ordinal, which shifts when one is added, or when a run takes in other files.
_LIKENESSES: tuple[Callable[[Known], Hashable], ...] = (
    lambda known: (known.rule, known.function, known.message, known.code),
    lambda known: (known.rule, known.fingerprint),
    lambda known: (known.rule, known.function, known.message),
)


def remember(findings: Iterable[Diagnostic], source: SourceText) -> list[Known]:
    return [
        Known(os.path.realpath(f.path), f.function, f.rule, f.severity, f.message, f.fingerprint, _code(f, source))
        for f in findings
    ]


def files_in_view(result: Result) -> set[str]:
    """The real paths of the files that a run checked, or that its findings pass through."""
    paths = {*result.checked, *(f.path for f in result.findings)}
    paths.update(step.path for finding in result.findings for step in finding.trace)
    return set(map(os.path.realpath, paths))


def recognise(current: Sequence[Known], earlier: Sequence[Known], in_view: set[str]) -> tuple[set[int], list[Known]]:
    """Pair findings off one to one. Gives the indices of the current ones that are old, and the earlier ones left.

    A finding may have moved from a file that is gone or in view. From any other it has more likely been copied.
    """
    old: set[int] = set()
    left = dict(enumerate(earlier))
    for moved in (False, True):
        for likeness in _LIKENESSES:
            candidates: dict[Hashable, list[int]] = defaultdict(list)
            for number, known in left.items():
                if not moved or known.path in in_view or not os.path.exists(known.path):
                    candidates[moved or known.path, likeness(known)].append(number)
            for index, finding in enumerate(current):
                alike = [] if index in old else candidates[moved or finding.path, likeness(finding)]
                # A note that has become an error is news.
                match = next((n for n in alike if earlier[n].severity.rank >= finding.severity.rank), None)
                if match is not None:
                    alike.remove(match)
                    del left[match]
                    old.add(index)
    return old, list(left.values())


def _code(finding: Diagnostic, source: SourceText) -> str:
    lines = (source.line(finding.path, finding.line), *(source.line(step.path, step.line) for step in finding.trace))
    return f"{zlib.crc32(''.join(''.join(lines).split()).encode()):08x}"
