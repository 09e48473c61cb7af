"""The output formats. Each is a module with `render(report: Report) -> str`, imported only when it is chosen."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from lockcheck.ir.results import Result

if TYPE_CHECKING:
    from lockcheck.api import Rule
    from lockcheck.explain.survey import Survey

FORMATS = {
    "text": "lockcheck.report.text",
    "short": "lockcheck.report.short",
    "json": "lockcheck.report.json_format",
    "sarif": "lockcheck.report.sarif",
    "github": "lockcheck.report.github",
    "gitlab": "lockcheck.report.gitlab",
    "html": "lockcheck.report.html",
}


class Report(NamedTuple):
    """All that a format may draw on."""

    result: Result
    source_line: Callable[[str, int], str]
    """The text of a line, by path and number. Empty if it cannot be read."""
    rules: "Callable[[], dict[str, Rule]]"
    """The rules that ran, by name."""
    root: str
    """The absolute folder that CI services expect paths to be relative to."""
    colour: bool = False
    verbose: bool = False
    asides: tuple[str, ...] = ()
    """What was set aside, as in "3 suppressed"."""
    survey: "Survey | None" = None
    """The state machines and lock cycles, for a format that draws them."""
    left_out: tuple[str, ...] = ()
    """The rules that did not run."""
    mistakes: tuple[str, ...] = ()
    """Bad suppression comments, which fail the run."""


def render(format_name: str, report: Report) -> str:
    renderer: Callable[[Report], str] = import_module(FORMATS[format_name]).render
    return renderer(report)
