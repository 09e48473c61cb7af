"""What a search is asked for, and what it answers."""

from collections.abc import Callable
from typing import NamedTuple

from lockcheck.ir.facts import Function, Hold
from lockcheck.ir.graph import Block, Graph, Span
from lockcheck.ir.terms import Term
from lockcheck.link.call_graph import Edge
from lockcheck.link.places import Place, Step

Graphs = Callable[[Function], Graph | None]
"""A function's exact graph; None if it cannot be built again."""


class Stop(NamedTuple):
    """A waypoint: the call by which a path goes on or, at the last stop, the call or return where it ends."""

    function: Function
    span: Span
    edge: Edge | None = None


class Route(NamedTuple):
    stops: tuple[Stop, ...]
    hold: Hold | None = None
    """A lock that the path takes at `hold.span` in the function of `stops[home]`, and still holds at its end."""
    stray: bool = False
    """The path rather ends by releasing that lock without holding it."""
    via: Span = 0
    """A jump that it takes in that function."""
    home: int = 0
    after: Span = 0
    """A call that it makes in that function: in the last turn of any loop around it."""
    without: frozenset[Span] = frozenset()
    """The calls and stores there that it does not make after that one."""
    clear: frozenset[str] = frozenset()
    """The fields that hold zero until the path stores something there."""
    asked: frozenset[Function] = frozenset()
    """Callees beside the route that the path walks through, to learn what they answer."""


class Test(NamedTuple):
    """One that a path must pass to stay on its route, and that nothing before it has decided."""

    stop: int
    graph: Graph
    block: Block
    truth: bool
    value: Term
    """What is tested, in the terms of the route's first function."""


class Path(NamedTuple):
    branches: tuple[Step, ...]
    """The tests that could have gone either way, in the functions on the route."""
    since: int
    """How many of those come before the lock is taken."""
    asks_callers: bool
    """It needs some values of the first function's parameters."""
    tests: tuple[Test, ...]
    finds_set: frozenset[str | None]
    """The fields in which it finds something other than zero."""


class NoPath(NamedTuple):
    clash: Place | None
    """The test that most nearly let a path through. None if every path releases the lock first."""
    by_callers: bool = False


class OutOfBudget(Exception):
    """The search gave up. The message says why."""
