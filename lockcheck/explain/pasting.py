"""Undoes what consoles, loggers, mailers and browsers do to a kernel log.

Line breaks are dropped too: they are often lost or moved, so nothing that follows may rely on them.
"""

import re
from bisect import bisect_right
from typing import NamedTuple

_QUOTED_PRINTABLE = re.compile(r"(?:=3D){4}|[^=\s]=\n(?!=)")
_ENCODED = re.compile(r"=(?:\n|(3D|20|09))")
_ENTITIES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'", "&#43;": "+", "&nbsp;": " ", "&amp;": "&"}
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[A-Za-z]")
_QUOTING = re.compile(r"^[>|][>| ]*+|(?<= )>++(?= )", re.MULTILINE)
_CLOCK = r"\d\d:\d\d:\d\d"
_NOISE = re.compile(
    rf"""\[(?:\ ?\d{{1,10}}\.\d{{3,9}}                          # seconds since boot
          | \w{{3}}\ \w{{3}}\ \d\d?\ {_CLOCK}\ \d{{4}}          # dmesg -T
          | <[0-9a-f]{{0,16}}> | [0-9a-f]{{8,16}} |             # an address, or what a browser left of it
        )\]
      | <\d{{1,2}}>                                             # a log level
      | (?:[A-Z][a-z]{{2}}\ \d\d?\ |\d{{4}}-\d\d-\d\dT){_CLOCK}\S{{0,16}}\ \S{{1,64}}\ kernel:""",
    re.VERBOSE,
)
_CALLER = re.compile(r"\[ ?([TC]\d{1,10})\]")


class Stream(NamedTuple):
    """What one task or CPU printed, with single spaces between its words."""

    text: str
    starts: list[int]
    """Where each of its pieces starts in `text`."""
    ranks: list[int]
    """Where each piece stood in the log."""

    def position(self, offset: int) -> tuple[int, int]:
        """Sorts as the log does."""
        return self.ranks[bisect_right(self.starts, offset) - 1], offset


def streams(log: str) -> list[Stream]:
    """The log by `[T123]` and `[C1]` prefix, since other tasks print into the middle of a report."""
    first, *rest = _CALLER.split(_cleaned(log))
    pieces: dict[str, list[tuple[int, str]]] = {"": [(0, first)]}
    for rank, (caller, piece) in enumerate(zip(rest[::2], rest[1::2], strict=True), 1):
        pieces.setdefault(caller, []).append((rank, piece))
    return [_joined(own) for own in pieces.values()]


def _cleaned(log: str) -> str:
    if _QUOTED_PRINTABLE.search(log):
        log = _ENCODED.sub(lambda match: chr(int(match[1], 16)) if match[1] else "", log)
    for entity, character in _ENTITIES.items():
        log = log.replace(entity, character)
    log = _QUOTING.sub("", _COLOUR.sub("", log))
    return _NOISE.sub(" ", " ".join(log.split()))


def _joined(pieces: list[tuple[int, str]]) -> Stream:
    texts, starts, length = [], [], 0
    for _, piece in pieces:
        text = "".join(f"{word} " for word in piece.split())
        texts.append(text)
        starts.append(length)
        length += len(text)
    return Stream("".join(texts), starts, [rank for rank, _ in pieces])
