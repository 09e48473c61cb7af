"""Places and names as the user sees them."""

from collections.abc import Callable
from typing import NamedTuple

from lockcheck.ir.facts import Function
from lockcheck.ir.graph import Span
from lockcheck.ir.results import TraceStep
from lockcheck.link.places import Place


class Note(NamedTuple):
    """A remark on a line of source."""

    path: str
    line: int
    function: str
    message: str = ""

    @property
    def where(self) -> str:
        return f"{self.path}:{self.line}"


class Locator(NamedTuple):
    step: Callable[[Place], TraceStep]

    def note(self, function: Function, span: Span, message: str = "") -> Note:
        step = self.step(Place(function, span))
        return Note(step.path, step.line, step.function, message)


def member(name: str) -> str:
    """The `lock` of `pump.lock`."""
    return name.rpartition(".")[2]


def owner(name: str) -> str:
    """The `pump` of `pump.lock`; empty for a global."""
    return name.partition(".")[0] if "." in name else ""
