"""What the formats for CI services share."""

import os
from collections.abc import Iterable

from lockcheck.ir.results import Diagnostic


def repository_path(path: str, root: str) -> str:
    """Relative to the top of the repository when under it, else absolute."""
    for absolute in (os.path.abspath(path), os.path.realpath(path)):
        if os.path.commonpath((absolute, root)) == root:
            return os.path.relpath(absolute, root)
    return os.path.abspath(path)


def gravest_first(findings: Iterable[Diagnostic]) -> list[Diagnostic]:
    return sorted(findings, key=lambda finding: -finding.severity.rank)


def well_formed(text: str) -> str:
    """Without the lone surrogates that stand for undecodable bytes of a file name: strict JSON readers refuse them."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")
