"""The baseline file: accepted findings, one to a line and sorted, with paths relative to the file's folder."""

import json
import os
from collections.abc import Iterable
from typing import Any

import msgspec

from lockcheck.filters.coarse_entries import CoarseEntry
from lockcheck.filters.matching import Known
from lockcheck.ir.errors import InputError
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
