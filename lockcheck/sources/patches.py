"""Turns a series of mail into states of the tree, on the base that it was made for."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from lockcheck.ir.errors import InputError
from lockcheck.ir.graph import Unreadable
from lockcheck.ir.reviews import Overlay, Patch
from lockcheck.sources.applying import Applied, Conflict, Reader, apply
from lockcheck.sources.boundary import tree_of
from lockcheck.sources.discovery import is_source_name
from lockcheck.sources.files import read_regular
from lockcheck.sources.git import TRACKED_SUFFIXES, Repository
from lockcheck.sources.series import Series, read_series


class Patches(NamedTuple):
    root: str
    total: int
    patches: Iterator[Patch]
    remarks: list[str]


def from_mail(paths: list[str], base: str | None) -> Patches:
    """All of them are applied at once, so that a conflict does not wait for the analysis."""
    series = read_series(paths)
    remarks = list(series.remarks)
    for mail, diffs in series.parts:
        unread = (diff.new[0] for diff in diffs if diff.new and not diff.is_text)
        remarks += (f"{mail.name}: `{name}` is not read, as it is no text" for name in unread if is_source_name(name))
    repository = None
    if base is not None:
        repository = Repository((".",), f"--base {base}")
        base = repository.resolve(base)
    else:
        with suppress(InputError):
            repository = Repository((".",), "review")
        if series.base:
            base = repository.lookup(f"{series.base}^{{commit}}") if repository else None
            fate = "the base" if base else "not known here, so the working tree is the base"
            remarks.append(f"base-commit {series.base[:12]} is {fate}")
    root = repository.root if repository else tree_of(os.path.realpath("."))
    if repository and base:
        start, steps = _on_commit(series, repository, base)
    else:
        start, steps = _on_the_tree(series, root, repository, remarks)
    return Patches(root, len(steps), _states(series, start, steps), remarks)


def _on_commit(series: Series, repository: Repository, commit: str) -> tuple[Overlay, list[Applied]]:
    # First, so that a folder which a partial clone lacks is not taken for one that the commit lacks.
    overlay = repository.overlay(commit, (repository.root,))
    return overlay, _applied(series, lambda path: repository.read_file(commit, path), repository.root)


def _on_the_tree(
    series: Series, root: str, repository: Repository | None, remarks: list[str]
) -> tuple[Overlay, list[Applied]]:
    steps, conflict = [], None
    try:
        steps = _applied(series, _on_disk, root)
    except Conflict as error:
        conflict = error
    if not conflict and all(step.is_exact for step in steps):
        return {}, steps
    # The tree may have the patches already, as their author's does. They may then fit a second time, at another line.
    with suppress(Conflict):
        undone = _applied(series, _on_disk, root, reverse=True)
        if conflict or all(step.is_exact for step in undone):
            start = {path: text for step in undone for path, text in step.files.items()}
            steps = _applied(series, partial(_read, start, _on_disk), root)
            remarks.append("the working tree has these changes already, so the base is the tree without them")
            return _sources(start), steps
    if not conflict:
        return {}, steps
    if repository and (head := repository.lookup("HEAD")):
        with suppress(Conflict):
            found = _on_commit(series, repository, head)
            remarks.append("uncommitted changes are in the way, so HEAD is the base")
            return found
    unknown = f"; its base-commit {series.base[:12]} is not known here" if series.base else ""
    raise InputError(f"{conflict}{unknown or ('; --base REF names another base' if repository else '')}")


def _applied(series: Series, read: Reader, root: str, reverse: bool = False) -> list[Applied]:
    files: dict[str, bytes | None] = {}
    steps = []
    for mail, diffs in reversed(series.parts) if reverse else series.parts:
        steps.append(apply(diffs, partial(_read, files, read), root, mail.name, reverse))
        files |= steps[-1].files
    return steps


def _read(files: Overlay, beneath: Reader, path: str) -> bytes | None:
    return files[path] if path in files else beneath(path)


def _on_disk(path: str) -> bytes | None:
    try:
        return read_regular(path) if os.path.isfile(path) else None
    except Unreadable as error:
        raise InputError(f"{path}: cannot be patched: {error}") from None


def _sources(files: Overlay) -> Overlay:
    return {path: text for path, text in files.items() if path.endswith(TRACKED_SUFFIXES)}


def _states(series: Series, before: Overlay, steps: list[Applied]) -> Iterator[Patch]:
    for (mail, _), step in zip(series.parts, steps, strict=True):
        after = {**before, **_sources(step.files)}
        yield Patch(mail.heading, (before,), after, step.hunks)
        before = after
