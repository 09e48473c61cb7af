"""Path patterns, as excludes and configured suppressions use them."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from lockcheck.sources.paths import upward


def anchored(pattern: str, folder: str) -> str:
    """The absolute form of a pattern that is relative to `folder`, whose own name is no pattern."""
    literal = re.sub(r"[*?[]", r"[\g<0>]", os.path.realpath(folder))
    return os.path.normpath(os.path.join(literal, pattern))


def covers(patterns: Iterable[str], path: str) -> bool:
    """Whether one of the absolute patterns matches the path, or a folder above it."""
    return any(fnmatchcase(place, pattern) for pattern in patterns for place in upward(os.path.realpath(path)))
