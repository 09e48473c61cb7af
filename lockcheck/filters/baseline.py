"""The baseline file: accepted findings, one to a line and sorted, with paths relative to the file's folder."""

import json
import os
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from lockcheck.filters.coarse_entries import CoarseEntry, accept
from lockcheck.filters.matching import Known, recognise
from lockcheck.ir.errors import InputError
from lockcheck.ir.results import Diagnostic
from lockcheck.sources.paths import shown
from lockcheck.sources.user_files import read_text, write_text

VERSION = 2

Entry = Known | CoarseEntry
"""A file of version 2 keeps the entries of version 1 for code that no run has covered since."""

_REMEDY = "mend it, or delete it and run with --write-baseline"
_FORMS = {kind: msgspec.defstruct(kind.__name__, list(kind.__annotations__.items())) for kind in (Known, CoarseEntry)}


class _Document(msgspec.Struct):
    version: int
    accepted: list[dict[str, Any]]


def read_baseline(path: str) -> list[Entry]:
    name = shown(path)
    text = read_text(path, "baseline")
    try:
        # msgspec's own reader refuses the lone surrogates that stand for undecodable bytes of a file name.
        document = msgspec.convert(json.loads(text), _Document)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        cause = "it holds merge conflict markers" if "\n<<<<<<<" in f"\n{text}" else str(error)
        raise InputError(f"{name}: not a baseline: {cause if text.strip() else 'it is empty'}; {_REMEDY}") from None
    if not 1 <= document.version <= VERSION:
        raise InputError(f"{name}: the baseline has version {document.version}; this lockcheck reads 1 to {VERSION}")
    folder = _folder(path)
    return [_entry(entry, folder, f"{name}: entry {n}") for n, entry in enumerate(document.accepted, 1)]


def accepted_by(
    entries: Sequence[Entry], findings: Sequence[Diagnostic], current: Sequence[Known], in_view: set[str]
) -> tuple[set[int], list[Entry]]:
    """The indices of the findings that are accepted, and the entries that accept none."""
    exact, exact_left = recognise(current, [entry for entry in entries if isinstance(entry, Known)], in_view)
    covered, coarse_left = accept(findings, [entry for entry in entries if isinstance(entry, CoarseEntry)], in_view)
    return exact | covered, [*exact_left, *coarse_left]


def write_baseline(path: str, entries: Iterable[Entry]) -> None:
    folder = _folder(path)
    relative = (entry._replace(path=os.path.relpath(entry.path, folder).replace(os.sep, "/")) for entry in entries)
    lines = ",".join(f"\n    {line}" for line in sorted(json.dumps(entry._asdict()) for entry in relative))
    write_text(path, f'{{\n  "version": {VERSION},\n  "accepted": [{lines}\n  ]\n}}\n', "baseline")


def _folder(path: str) -> str:
    return os.path.realpath(os.path.dirname(os.path.abspath(path)))


def _entry(written: dict[str, Any], folder: str, place: str) -> Entry:
    kind = CoarseEntry if "fingerprint" in written else Known
    try:
        entry = kind(*msgspec.structs.astuple(msgspec.convert(written, _FORMS[kind])))
    except msgspec.ValidationError as error:
        raise InputError(f"{place}: {error}; {_REMEDY}") from None
    return entry._replace(path=os.path.normpath(os.path.join(folder, entry.path)))
