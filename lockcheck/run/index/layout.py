"""Which functions of a file an edit has left alone, and where they have moved."""

import re
from collections.abc import Container, Iterable, Mapping
from hashlib import sha1
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import astuple

from lockcheck.ir.facts import Function
from lockcheck.ir.graph import span_range
from lockcheck.ir.results import Diagnostic, TraceStep
from lockcheck.run.index.rows import Extent, Layout

_FACTS = [name for name in Function.__struct_fields__ if name != "end"]
_STRING_OR_COMMENT = re.compile(
    r""""(?>[^"\\\n]++|\\.)*+"|'(?>[^'\\\n]++|\\.)*+'|/\*.*?(?:\*/|\Z)|//[^\n]*+""", re.DOTALL
)
_CONTINUATION = re.compile(r"\\[ \t]*+\n")
_Placed = TypeVar("_Placed", Diagnostic, TraceStep)


def _digest(text: str) -> bytes:
    return sha1(text.encode(errors="replace"), usedforsecurity=False).digest()[:8]


def layout_of(text: str, functions: Iterable[Function], added: Container[str] = ()) -> Layout:
    """The code between functions is taken as it would be without the `added` ones."""
    extents, between, at, line, counted = [], [""], 0, 1, 0
    for name, end, symbol in sorted({(span_range(f.span)[0], f.end, f.symbol) for f in functions}):
        start = text.rfind("\n", 0, name) + 1
        line += text.count("\n", counted, start)
        counted, body = start, text[start : max(end, name)]
        extents.append(Extent(symbol, line, line + body.count("\n"), _digest(body)))
        between[-1] += text[at:start]
        between += [""] * (symbol not in added)
        at = max(at, end)
    between[-1] += text[at:]
    return Layout(tuple(extents), _digest("\0".join(map(_code_of, between))))


def _code_of(text: str) -> str:
    """Without comments and blank lines. What a comment declares is among a file's facts, and is compared there."""
    code = _STRING_OR_COMMENT.sub(lambda found: " " if found[0][0] == "/" else found[0], text)
    # A blank line can end a macro.
    lines = _CONTINUATION.sub("\0", code).split("\n")
    return "\n".join(filter(None, map(str.strip, lines)))


def rewritten(before: Layout, after: Layout) -> set[str]:
    """The symbols of the functions whose text is new, gone or different."""
    old, new = ({(extent.symbol, extent.digest) for extent in layout.extents} for layout in (before, after))
    return {symbol for symbol, _ in old ^ new}


def have_the_same_facts(old: tuple[Function, ...], new: tuple[Function, ...]) -> bool:
    """Of the variants of a function whose text is the same, though it may have moved."""
    return len(old) == len(new) and all(
        _is_moved(getattr(one, name), getattr(other, name), other.span - one.span)
        for one, other in zip(old, new, strict=True)
        for name in _FACTS
    )


def _is_moved(old: Any, new: Any, shift: int) -> bool:
    if old == new:
        return True
    if isinstance(old, Struct) and isinstance(new, Struct):
        old, new = astuple(old), astuple(new)
    if isinstance(old, tuple) and isinstance(new, tuple):
        return len(old) == len(new) and all(_is_moved(*pair, shift) for pair in zip(old, new, strict=True))
    return isinstance(old, int) and old + shift == new


def moved(diagnostic: Diagnostic, layouts: Mapping[str, tuple[Layout, Layout]]) -> Diagnostic | None:
    """Given each edited file's layout before and after. None if it has a step in text that has changed."""
    at, steps = _moved(diagnostic, layouts), [_moved(step, layouts) for step in diagnostic.trace]
    return at._replace(trace=tuple(filter(None, steps))) if at and all(steps) else None


def _moved(place: _Placed, layouts: Mapping[str, tuple[Layout, Layout]]) -> _Placed | None:
    if place.path not in layouts:
        return place
    before, after = layouts[place.path]
    for old in (extent for extent in before.extents if extent.first_line <= place.line <= extent.last_line):
        for new in (extent for extent in after.extents if (extent.symbol, extent.digest) == (old.symbol, old.digest)):
            shift = new.first_line - old.first_line
            return place._replace(line=place.line + shift, end_line=place.end_line + shift)
    return None
