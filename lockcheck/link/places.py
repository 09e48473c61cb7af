"""Where something happens."""

from typing import NamedTuple

from lockcheck.ir.facts import Function
from lockcheck.ir.graph import Span


class Place(NamedTuple):
    function: Function
    span: Span


class Step(NamedTuple):
    """One step of a finding's argument."""

    at: Place
    message: str
