"""Columns of text for a terminal."""

import sys
from collections.abc import Iterable, Sequence

from lockcheck.explain.naming import Note
from lockcheck.report.terminal import printable


def table(rows: Iterable[Sequence[str]], indent: str = "  ") -> list[str]:
    """A line for each row, never wrapped. A column with nothing in it is left out."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    columns = [column for column in zip(*rows, strict=True) if any(column)]
    if not columns:
        return []
    grid = Table.grid(padding=(0, 2))
    for row in zip(*columns, strict=True):
        # As `Text`, a cell's brackets are not taken for markup.
        grid.add_row(*(Text(printable(cell)) for cell in row))
    lines = Console(width=sys.maxsize).render_lines(grid, pad=False)
    return [(indent + "".join(segment.text for segment in line)).rstrip() for line in lines]


def trace_lines(notes: Iterable[Note], indent: str) -> list[str]:
    return table(((note.where, f"{note.function}: {note.message}") for note in notes), indent)


def paragraphs(blocks: Iterable[Sequence[str]]) -> str:
    return "\n".join("".join(f"{line}\n" for line in block) for block in blocks if block)
