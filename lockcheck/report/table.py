"""Columns of text for a terminal."""

from collections.abc import Iterable, Sequence

from lockcheck.explain.naming import Note
from lockcheck.report.terminal import printable, width


def table(rows: Iterable[Sequence[str]], indent: str = "  ") -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]
    padded = (
        [cell + " " * (most - width(cell)) for cell, most in zip(row, widths, strict=True) if most] for row in cells
    )
    return [(indent + "  ".join(row)).rstrip() for row in padded]


def trace_lines(notes: Iterable[Note], indent: str) -> list[str]:
    return table(((note.where, f"{note.function}: {note.message}") for note in notes), indent)


def paragraphs(blocks: Iterable[Sequence[str]]) -> str:
    return "\n".join("".join(f"{line}\n" for line in block) for block in blocks if block)
