"""The baseline file: accepted findings, one to a line and sorted, with paths relative to the file's folder."""

import json
import os
from collections.abc import Iterable

from lockcheck.filters.matching import Known
from lockcheck.ir.errors import InputError
from lockcheck.ir.results import Severity
from lockcheck.sources.paths import shown
from lockcheck.sources.user_files import read_text, write_text

VERSION = 1

_REMEDY = "mend it, or delete it and run with --write-baseline"


def read_baseline(path: str) -> list[Known]:
    name = shown(path)
    text = read_text(path, "baseline")
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = "it holds merge conflict markers" if "\n<<<<<<<" in f"\n{text}" else str(error)
        raise InputError(f"{name}: not a baseline: {cause if text.strip() else 'it is empty'}; {_REMEDY}") from None
    if not isinstance(document, dict) or not isinstance(document.get("accepted"), list):
        raise InputError(f"{name}: not a baseline: it has no `accepted` list; --write-baseline makes one")
    if (version := document.get("version")) != VERSION:
        raise InputError(f"{name}: the baseline has version {version!r}, but this lockcheck reads version {VERSION}")
    folder = _folder(path)
    return [_entry(entry, folder, f"{name}: entry {n}") for n, entry in enumerate(document["accepted"], 1)]


def write_baseline(path: str, findings: Iterable[Known]) -> None:
    folder = _folder(path)
    entries = sorted(known._replace(path=os.path.relpath(known.path, folder)) for known in findings)
    lines = ",".join(f"\n    {json.dumps(entry._asdict())}" for entry in entries)
    write_text(path, f'{{\n  "version": {VERSION},\n  "accepted": [{lines}\n  ]\n}}\n', "baseline")


def _folder(path: str) -> str:
    return os.path.realpath(os.path.dirname(os.path.abspath(path)))


def _entry(entry: object, folder: str, place: str) -> Known:
    if not isinstance(entry, dict):
        raise InputError(f"{place} is not an object; {_REMEDY}")
    for key in Known._fields:
        value = entry.get(key)
        if not isinstance(value, str) or (key == "severity" and value not in tuple(Severity)):
            raise InputError(f"{place} has no valid `{key}`; {_REMEDY}")
    known = Known(*(entry[key] for key in Known._fields))
    return known._replace(path=os.path.normpath(os.path.join(folder, known.path)), severity=Severity(known.severity))
