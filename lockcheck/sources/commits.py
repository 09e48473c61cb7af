"""Turns commits into states of the tree."""

import os
import shlex
from collections.abc import Iterator

from lockcheck.ir.errors import InputError
from lockcheck.ir.reviews import Heading, Hunk, Overlay, Patch
from lockcheck.sources.applying import path_in, placed
from lockcheck.sources.diffs import parse_diffs
from lockcheck.sources.git import FILE_MODES, TRACKED_SUFFIXES, Repository
from lockcheck.sources.patches import Patches

_PLAIN = ("-r", "--no-ext-diff", "--no-textconv", "--ignore-submodules")


def from_commits(names: list[str]) -> Patches:
    """Each name is a commit or a range."""
    repository = Repository((".",), f"{names[0]}: no such file, and as a commit")
    commits: dict[str, tuple[Heading, list[str]]] = {}
    for name in names:
        repository.origin = name
        shape = "--format=%x00%H%x00%P%x00%an <%ae>%x00%s"
        options = ("--reverse", "--topo-order", "--encoding=UTF-8", shape)
        listing = repository.git("rev-list", *options, *_revisions(repository, name), "--")
        fields = listing.decode(errors="replace").split("\0")[1:]
        for commit, parents, author, subject in zip(*(fields[at::4] for at in range(4)), strict=True):
            if not parents and repository.is_shallow():
                raise InputError(f"{name}: this clone is shallow, and lacks the parent of {commit[:12]}; fetch more")
            heading = Heading(subject.partition("\n")[0], commit, author=author)
            commits[commit] = heading, parents.split() or [repository.empty_tree()]
    names_for_log = shlex.join(name if ".." in name else f"{name.removesuffix('^!')}^!" for name in names)
    remarks = [] if commits else [f"{' '.join(names)} holds no commit"]
    return Patches(repository.root, len(commits), _states(repository, list(commits.values()), names_for_log), remarks)


def _revisions(repository: Repository, name: str) -> tuple[str, ...]:
    start, dots, end = name.partition("..")
    if not dots or name.startswith(("../", "./", "/")):
        if not (commit := repository.lookup(f"{name.removesuffix('^!')}^{{commit}}")):
            raise InputError(f"{name}: no such file, and no such commit")
        return ("--max-count=1", commit)
    # `A...B` is taken as `git diff` takes it: what B has gained since the two parted.
    return f"^{repository.resolve(start or 'HEAD')}", repository.resolve(end.removeprefix(".") or "HEAD")


class _Checkout:
    """An overlay that moves from commit to commit, and reads only the files that differ between the two."""

    def __init__(self, repository: Repository, commit: str) -> None:
        self._repository = repository
        self._commit = commit
        overlay = repository.overlay(commit, (repository.root,))
        self._overlay = {path: text for path, text in overlay.items() if os.pardir not in path.split(os.sep)}

    def at(self, commit: str) -> Overlay:
        if commit != self._commit:
            blobs = _changed(self._repository, self._commit, commit)
            contents = self._repository.read_blobs(sorted({blob for blob in blobs.values() if blob}))
            self._overlay = self._overlay | {path: blob and contents[blob] for path, blob in blobs.items()}
            self._commit = commit
        return self._overlay


def _changed(repository: Repository, start: str, end: str) -> dict[str, bytes | None]:
    """The C files that differ, each with its blob at `end`."""
    fields = repository.git("diff-tree", *_PLAIN, "-z", "--raw", "--no-renames", start, end, "--").split(b"\0")
    blobs = {}
    for change, name in zip(fields[::2], map(os.fsdecode, fields[1::2]), strict=False):
        old_mode, mode, _, blob, _ = change.removeprefix(b":").split()
        path = os.path.join(repository.root, name)
        if name.endswith(TRACKED_SUFFIXES) and os.pardir not in name.split("/") and {old_mode, mode} & {*FILE_MODES}:
            blobs[path] = blob if mode in FILE_MODES else None
    return blobs


def _states(repository: Repository, commits: list[tuple[Heading, list[str]]], names: str) -> Iterator[Patch]:
    checkout = None
    for heading, parents in commits:
        checkout = checkout or _Checkout(repository, parents[0])
        repository.fetched_by = f"git log -m --shortstat {names}"
        before = tuple(map(checkout.at, parents))
        after = checkout.at(heading.commit)
        if len(parents) == 1:
            yield Patch(heading, before, after, tuple(_hunks(repository, parents[0], heading.commit)))
        else:
            merged = set.intersection(*(set(_changed(repository, parent, heading.commit)) for parent in parents))
            yield Patch(heading, before, after, (), tuple(sorted(merged)))


def _hunks(repository: Repository, parent: str, commit: str) -> Iterator[Hunk]:
    text = repository.git("diff-tree", *_PLAIN, "--patch", "--find-renames", parent, commit, "--")
    for diff in parse_diffs(text, commit):
        if diff.new and (path := path_in(repository.root, diff.new[0])):
            yield from (placed(hunk, path, hunk.new_start) for hunk in diff.hunks)
