"""The sources as a git revision has them. Only plumbing is used, which writes nothing and fetches nothing."""

import os
import re
import subprocess
from contextlib import suppress

from lockcheck.ir.errors import InputError, suggestion
from lockcheck.sources.discovery import INCLUDED_SUFFIXES
from lockcheck.sources.paths import common_folder, is_under, shown

TRACKED_SUFFIXES = (".c", *INCLUDED_SUFFIXES)
_ABSENT_MODE = b"000000"
FILE_MODES = (b"100644", b"100755")
_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "LOCKCHECK_EMPTY": "",
    # A partial clone would fetch what it lacks, by a program that its settings can name.
    "GIT_ALLOW_PROTOCOL": "none",
}


class Repository:
    """The repository that holds `paths`. Its errors start with `origin`."""

    def __init__(self, paths: tuple[str, ...], origin: str) -> None:
        self.origin = origin
        self.fetched_by = ""
        """The command that would fetch what a partial clone lacks for the work in hand."""
        # A repository's settings can name programs for git to start. None of them may run.
        self._overrides = {"core.fsmonitor": "false"}
        # Git takes the folder that it starts in for the top when GIT_DIR is set, as it is in some hooks.
        self.root = os.getcwd() if "GIT_DIR" in os.environ else common_folder(paths)
        self.root = os.path.realpath(os.fsdecode(self.git("rev-parse", "--show-toplevel").removesuffix(b"\n")))
        for path in paths:
            if not is_under(os.path.realpath(path), self.root):
                raise InputError(f"{origin}: `{path}` lies outside the repository at {self.root}")
        filters = self.git("config", "-z", "--name-only", "--get-regexp", r"^filter\.", may_fail=True)
        self._overrides |= {os.fsdecode(key): "" for key in filters.split(b"\0") if key}

    def overlay(self, tree: str, paths: tuple[str, ...]) -> dict[str, bytes | None]:
        """What turns the working tree into `tree`. Untracked files are looked for only around `paths`."""
        self.fetched_by = f"git diff --shortstat {tree[:12]}"
        inside = tuple(real for path in paths if is_under(real := os.path.realpath(path), self.root))
        untracked = self.git("ls-files", "-z", "--others", "--exclude-standard", "--", common_folder(inside))
        blobs: dict[bytes, bytes | None] = dict.fromkeys(untracked.split(b"\0"))
        fields = self.git("diff-index", "-z", "--raw", "--no-renames", "--ignore-submodules", tree, "--")
        changes = fields.split(b"\0")
        for change, name in zip(changes[::2], changes[1::2], strict=False):
            old_mode, _, old_blob, *_ = change.removeprefix(b":").split()
            if old_mode in (*FILE_MODES, _ABSENT_MODE):
                blobs[name] = None if old_mode == _ABSENT_MODE else old_blob
        blobs = {name: blob for name, blob in blobs.items() if os.fsdecode(name).endswith(TRACKED_SUFFIXES)}
        contents = self.read_blobs(sorted({blob for blob in blobs.values() if blob}))
        return {os.path.join(self.root, os.fsdecode(name)): blob and contents[blob] for name, blob in blobs.items()}

    def resolve(self, ref: str) -> str:
        # In two steps, since a suffix would become a part of a search such as `:/text`.
        if (found := self.lookup(ref)) and (commit := self.lookup(f"{found}^{{commit}}")):
            return commit
        if ref == "HEAD" and self.git("symbolic-ref", "--quiet", "HEAD", may_fail=True):
            # Before the first commit, everything is new.
            return self.empty_tree()
        if self.is_shallow():
            hint = "; this clone is shallow, so fetch it first (`git fetch --unshallow`, or `fetch-depth: 0` in CI)"
        else:
            hint = suggestion(ref, os.fsdecode(self.git("for-each-ref", "--format=%(refname:short)")).split())
        raise InputError(f"{self.origin}: the repository at {self.root} has no such commit{hint}")

    def empty_tree(self) -> str:
        return self.git("hash-object", "-t", "tree", "--stdin").decode().strip()

    def is_shallow(self) -> bool:
        return self.git("rev-parse", "--is-shallow-repository").strip() == b"true"

    def lookup(self, name: str) -> str | None:
        if name.startswith(("-", "^")):
            return None
        return self.git("rev-parse", "--verify", "--quiet", name, may_fail=True).decode().strip() or None

    def read_file(self, commit: str, path: str) -> bytes | None:
        blob = self.lookup(f"{commit}:{os.path.relpath(path, self.root).replace(os.sep, '/')}")
        return self.read_blobs([blob.encode()])[blob.encode()] if blob else None

    def read_blobs(self, blobs: list[bytes]) -> dict[bytes, bytes]:
        stream = self.git("cat-file", "--batch", feed=b"".join(blob + b"\n" for blob in blobs)) if blobs else b""
        contents, offset = {}, 0
        for blob in blobs:
            start = stream.index(b"\n", offset) + 1
            size = stream[offset:start].split()[-1]
            if not size.isdigit():
                raise self._lacking(blob.decode())
            contents[blob] = stream[start : start + int(size)]
            offset = start + int(size) + 1
        return contents

    def git(self, *arguments: str, feed: bytes = b"", may_fail: bool = False) -> bytes:
        overrides = [
            word
            for key, value in self._overrides.items()
            # -c would split a key that holds an equals sign.
            for word in (("-c", f"{key}={value}") if value else (f"--config-env={key}=LOCKCHECK_EMPTY",))
        ]
        command = ["git", "-C", self.root, *overrides, *arguments]
        try:
            run = subprocess.run(command, input=feed, capture_output=True, env=os.environ | _ENVIRONMENT, check=False)
        except OSError as error:
            raise InputError(f"{self.origin}: cannot run git: {error.strerror}") from None
        if run.returncode and not may_fail:
            cause = " ".join(os.fsdecode(run.stderr).removeprefix("fatal: ").split())
            if (named := re.search(r"\b[0-9a-f]{40,64}\b", cause)) and self._is_partial():
                raise self._lacking(named[0])
            raise InputError(f"{self.origin}: git failed in `{shown(self.root)}`: {cause}")
        return b"" if run.returncode else run.stdout

    def _is_partial(self) -> bool:
        return bool(
            self.git("config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$", may_fail=True)
        )

    def _lacking(self, name: str) -> InputError:
        if not self._is_partial():
            return InputError(f"{self.origin}: the repository lacks the object {name}")
        hint = f"; run `{self.fetched_by}` first, which does" if self.fetched_by else ""
        return InputError(
            f"{self.origin}: this partial clone lacks the object {name[:12]}, and lockcheck fetches nothing{hint}"
        )


def committed(path: str, ref: str) -> bytes | None:
    """A file as a commit has it. None if git cannot tell, for whatever reason."""
    with suppress(InputError):
        repository = Repository((path,), ref)
        return repository.read_file(repository.resolve(ref), path)
    return None


class Revision:
    """A commit of the repository that holds `paths`."""

    def __init__(self, ref: str, paths: tuple[str, ...], asked_by: str = "--since") -> None:
        self._repository = Repository(paths, f"{asked_by} {ref}")
        self.root = self._repository.root
        self._tree = self._repository.resolve(ref)

    def overlay(self, paths: tuple[str, ...]) -> dict[str, bytes | None]:
        """What turns the working tree into the revision. Untracked files are looked for only around `paths`."""
        return self._repository.overlay(self._tree, paths)

    def staged(self) -> list[str]:
        """The files that the index has otherwise than this commit."""
        return self._names("diff-index", "--cached", "--ita-invisible-in-index", self._tree)

    def changed_between(self, start: str, end: str) -> list[str]:
        end = self._repository.lookup(end) or "HEAD"
        self._repository.fetched_by = f"git diff --shortstat {start[:12]} {end[:12]}"
        return self._names("diff-tree", "-r", start, end)

    def merge_base(self, other: str) -> str:
        """This commit itself, if the two have no common history in this clone."""
        found = self._repository.git("merge-base", self._tree, self._repository.lookup(other) or "HEAD", may_fail=True)
        return found.decode().strip() or self._tree

    def is_merging(self) -> bool:
        return self._repository.lookup("MERGE_HEAD") is not None

    def _names(self, command: str, *arguments: str) -> list[str]:
        names = self._repository.git(
            command, "-z", "--name-only", "--no-renames", "--ignore-submodules", *arguments, "--"
        )
        return [os.path.join(self.root, os.fsdecode(name)) for name in names.split(b"\0") if name]
