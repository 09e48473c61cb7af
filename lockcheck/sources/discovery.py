"""Turns the named paths into the files to read."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from lockcheck.ir.errors import InputError, suggestion
from lockcheck.sources.files import SOURCE_SUFFIXES, Sources


class Selection(NamedTuple):
    """Real paths, in order."""

    named: list[str]
    context: list[str]
    passed_over: list[tuple[str, str]]
    """What was named, or is a folder under what was, and will not be read. Each has its reason."""


def select_files(
    paths: tuple[str, ...], context_paths: tuple[str, ...], excludes: tuple[str, ...], sources: Sources
) -> Selection:
    named: set[str] = set()
    context: set[str] = set()
    passed_over: dict[str, str] = {}
    links: list[str] = []
    for path in paths:
        real = _existing(path, sources)
        if sources.is_folder(real):
            named.update(files_under(real, sources, excludes, links))
        elif path.lower().endswith(SOURCE_SUFFIXES) or real.endswith(SOURCE_SUFFIXES):
            named.add(real)
            folder = os.path.dirname(real)
            context.update(os.path.join(folder, name) for name in sources.listing(folder) if name.endswith(".c"))
        else:
            passed_over[real] = "its name does not end in .c or .h"
    roots = tuple(os.path.join(os.path.realpath(path), "") for path in paths)
    for link in links:
        target = os.path.realpath(link)
        if not os.path.join(target, "").startswith(roots) and any(files_under(target, sources, excludes)):
            passed_over[link] = "it is a link to a folder; name it to have it checked"
    for folder, reason in sources.unlistable.items():
        if os.path.join(folder, "").startswith(roots):
            passed_over[folder] = reason.lower()
    if not named:
        raise InputError(f"no C file under {', '.join(f'`{path}`' for path in paths[:5])}")
    context = {os.path.realpath(path) for path in context if sources.is_file(path)}
    for path in context_paths:
        real = _existing(path, sources)
        context.update(files_under(real, sources, excludes) if sources.is_folder(real) else (real,))
    others = [path for path in context - named if path.endswith(".c") and not is_excluded(path, excludes)]
    return Selection(sorted(named), sorted(others), sorted(passed_over.items()))


def is_excluded(path: str, excludes: tuple[str, ...]) -> bool:
    return any(fnmatchcase(path, pattern) for pattern in excludes)


def files_under(
    folder: str, sources: Sources, excludes: tuple[str, ...], links: list[str] | None = None
) -> Iterator[str]:
    """Links to folders go to `links` and are not followed, so they make no loop. Nor are hidden folders entered."""
    pending = [folder]
    while pending:
        folder = pending.pop()
        prefix = os.path.join(folder, "")
        for name, is_folder in sources.listing(folder).items():
            path = prefix + name
            if (is_folder or name.endswith(SOURCE_SUFFIXES)) and not (excludes and is_excluded(path, excludes)):
                if path not in sources.links:
                    if not is_folder:
                        yield path
                    elif not name.startswith("."):
                        pending.append(path)
                elif not is_folder:
                    yield os.path.realpath(path) if os.path.isfile(path) else path
                elif links is not None and not name.startswith("."):
                    links.append(path)


def _existing(path: str, sources: Sources) -> str:
    if "\0" in path or not path:
        raise InputError(f"{path!r} is not a path")
    real = os.path.realpath(path)
    if os.path.islink(path) and not os.path.exists(path):
        return os.path.abspath(path)
    if not (sources.is_folder(real) or sources.is_file(real) or os.path.exists(real)):
        raise InputError(f"{path}: no such file or folder{_near_miss(path, sources)}")
    if os.path.exists(real) and not os.access(real, os.R_OK):
        raise InputError(f"{path}: permission denied")
    return real


def _near_miss(path: str, sources: Sources) -> str:
    folder, name = os.path.split(os.path.normpath(path))
    rest = ""
    while folder and not os.path.isdir(folder) and os.path.dirname(folder) != folder:
        rest = os.sep + name + rest
        folder, name = os.path.split(folder)
    offer = suggestion(name, sources.listing(os.path.abspath(folder)))
    return offer and f"; did you mean `{os.path.join(folder, offer.split('`')[1])}{rest}`?"
