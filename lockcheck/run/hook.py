"""What a run under pre-commit is about: a staged change, a range of commits, or the files as they are."""

import os
from typing import NamedTuple

from lockcheck.sources.discovery import INCLUDED_SUFFIXES
from lockcheck.sources.git import TRACKED_SUFFIXES, Revision


class Change(NamedTuple):
    base: str
    """The commit that it starts from."""
    is_empty: bool
    """No range is given and no source is staged, so there is nothing to tell new findings from old ones."""
    unnamed: tuple[str, ...]
    """The included files that it changes and that pre-commit does not pass on: deleted ones, and those of no type."""


def change_in_hand() -> Change:
    head = Revision("HEAD", (".",), asked_by="--pre-commit")
    if start := os.environ.get("PRE_COMMIT_FROM_REF"):
        end = os.environ.get("PRE_COMMIT_TO_REF") or "HEAD"
        # pre-commit takes the range `start...end`, which leaves out what `start` has gained since they parted.
        base = Revision(start, (".",), asked_by="PRE_COMMIT_FROM_REF").merge_base(end)
        changed = head.changed_between(base, end)
    else:
        base, changed = "HEAD", head.staged()
    included = (path for path in changed if path.endswith(INCLUDED_SUFFIXES))
    unnamed = tuple(path for path in included if not (path.endswith(".h") and os.path.lexists(path)))
    if unnamed:
        # The working tree is what gets checked, and it need not be at the end of the range.
        differing = Revision(base, (".",), asked_by="--pre-commit").overlay((".",))
        unnamed = tuple(path for path in unnamed if path in differing)
    is_empty = not (start or head.is_merging() or any(path.endswith(TRACKED_SUFFIXES) for path in changed))
    return Change(base, is_empty, unnamed)
