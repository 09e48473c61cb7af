"""The text of source files, for what comes after the analysis: excerpts, suppression comments, comparisons."""

import os
from collections.abc import Mapping

from lockcheck.ir.graph import Unreadable
from lockcheck.sources.files import read_regular
from lockcheck.sources.text import decode


class SourceText:
    def __init__(self, overlay: Mapping[str, bytes | None] | None = None) -> None:
        self._overlay = overlay
        self._lines: dict[str, list[str]] = {}

    def text(self, path: str) -> str:
        """Empty for a file that cannot be read: the engine has listed that one as skipped."""
        if self._overlay and (real := os.path.realpath(path)) in self._overlay:
            return decode(self._overlay[real] or b"")
        try:
            return decode(read_regular(path))
        except Unreadable:
            return ""

    def line(self, path: str, number: int) -> str:
        if path not in self._lines:
            self._lines[path] = self.text(path).split("\n")
        lines = self._lines[path]
        return lines[number - 1] if 0 < number <= len(lines) else ""
