"""Searches outward through parent folders for unread code that might explain an imbalance, or define a lock wrapper."""

import os
import re
from collections.abc import Collection, Iterable
from itertools import islice
from typing import NamedTuple

from lockcheck.sources.boundary import BUILD_FILES
from lockcheck.sources.discovery import files_under
from lockcheck.sources.files import Sources

_MOST_SEARCHED = 2500
_MOST_PER_NAME = 4
_MOST_FOUND = 60
_FEW_NAMES = 8
_ONLY_WORDS = bytes(byte if byte > 127 or chr(byte).isalnum() or chr(byte) == "_" else ord(" ") for byte in range(256))


class Question(NamedTuple):
    folder: str
    name: str
    definition: bool
    """Whether the function's body is wanted, and not its callers."""


def look_up(
    questions: Iterable[Question], read: Collection[str], sources: Sources, excludes: tuple[str, ...]
) -> list[str]:
    areas: dict[str, list[str]] = {}
    by_area: dict[str, list[Question]] = {}
    for question in sorted(set(questions)):
        by_area.setdefault(_area(question.folder, sources, excludes, areas), []).append(question)
    found: list[str] = []
    for area, asked in by_area.items():
        hits: dict[Question, list[str]] = {question: [] for question in asked}
        by_name: dict[bytes, list[Question]] = {}
        for question in asked:
            by_name.setdefault(question.name.encode(), []).append(question)
        for path in areas.get(area, ()):
            if path not in read:
                data = sources.read_or_empty(path)
                for question in (question for name in _among(by_name, data) for question in by_name[name]):
                    if _answers(question, data):
                        hits[question].append(path)
        for question, paths in hits.items():
            paths.sort(key=lambda path: (-len(os.path.commonpath((path, question.folder))), path))
            found += paths[:_MOST_PER_NAME]
    return sorted(list(dict.fromkeys(found))[:_MOST_FOUND])


def _among(names: Collection[bytes], data: bytes) -> Collection[bytes]:
    """Those that may be words of `data`."""
    if len(names) <= _FEW_NAMES:
        return [name for name in names if name in data]
    return set(names).intersection(data.translate(_ONLY_WORDS).split())


def _area(folder: str, sources: Sources, excludes: tuple[str, ...], areas: dict[str, list[str]]) -> str:
    """The widest parent folder of the same project that is still quick to search."""
    best = ""
    while True:
        if folder not in areas:
            areas[folder] = list(
                islice((p for p in files_under(folder, sources, excludes) if p[-1] == "c"), _MOST_SEARCHED)
            )
        if len(areas[folder]) >= _MOST_SEARCHED:
            return best
        best, parent = folder, os.path.dirname(folder)
        if ".git" in sources.listing(folder) or parent == folder or not _is_source_folder(parent, sources):
            return best
        folder = parent


def _is_source_folder(folder: str, sources: Sources) -> bool:
    """Keeps the search out of home and temporary folders."""
    return any(mark in sources.listing(folder) for mark in (".git", *BUILD_FILES))


def _answers(question: Question, data: bytes) -> bool:
    name = re.escape(question.name.encode())
    if question.definition:
        return re.search(rb"^(?:\w[\w \t*]*[ \t*])?%b\s*\([^;{]*\{" % name, data, re.M) is not None
    return re.search(rb"%b\b(?<!\w%b)" % (name, name), data) is not None
