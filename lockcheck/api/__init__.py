"""All that a rule may import. `docs/writing-rules.md` says which attributes of these types are promised.

It may import `link` and the rooms below it.
"""

import sys
from collections.abc import Callable, Iterable
from typing import NamedTuple

from lockcheck.ir.facts import Function, Hold, Site
from lockcheck.ir.results import Severity
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import plain
from lockcheck.link.places import Place, Step
from lockcheck.link.program import Program

__all__ = [
    "Finding",
    "Function",
    "Hold",
    "Lock",
    "Place",
    "Program",
    "Rule",
    "Severity",
    "Site",
    "Step",
    "plain",
    "rule",
]


class Finding(NamedTuple):
    severity: Severity
    at: Place
    message: str
    key: tuple[str, ...] = ()
    """What tells it from the rule's other findings in the same function. No position belongs here."""
    steps: tuple[Step, ...] = ()
    help: str = ""
    locks: tuple[str, ...] = ()
    details: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()


Check = Callable[[Program], Iterable[Finding]]


class Rule(NamedTuple):
    name: str
    severity: Severity
    """The gravest that it reports."""
    summary: str
    documentation: str
    check: Check
    cwe: tuple[int, ...] = ()
    """The weaknesses that it finds, by their numbers in MITRE's list."""


def rule(name: str, severity: Severity = Severity.WARNING, cwe: tuple[int, ...] = ()) -> Callable[[Check], Rule]:
    """Makes a rule of a function. Its docstring, or else its module's, is the documentation."""

    def define(check: Check) -> Rule:
        from inspect import cleandoc

        text = cleandoc(check.__doc__ or sys.modules[check.__module__].__doc__ or name)
        return Rule(name, severity, text.partition("\n")[0], text, check, cwe)

    return define
