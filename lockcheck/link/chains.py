"""The calls by which a function comes to have an effect, and how far they can be trusted."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lockcheck.ir.facts import ASKS_CONTEXT, Function, Site, Tests
from lockcheck.ir.graph import Span
from lockcheck.ir.terms import Term, plain
from lockcheck.link.call_graph import Edge
from lockcheck.link.places import Place, Step


class Chain(NamedTuple):
    """How a function comes to have an effect."""

    cost: int
    doubt: int
    """How many tests of run-time state, and choices among function pointers, it rests on."""
    function: Function
    span: Span
    label: str
    """At the end of the chain: the primitive, or the lock as it is spelt there."""
    edge: Edge | None = None
    rest: Chain | None = None
    shaky: bool = False
    """The lock at its start may have been released in a way that was not understood, or no caller takes this path."""

    def links(self) -> Iterator[Chain]:
        link: Chain | None = self
        while link is not None:
            yield link
            link = link.rest

    @property
    def end(self) -> Chain:
        return self.rest.end if self.rest else self

    @property
    def sites(self) -> list[Site]:
        """The calls that its first function makes there. A macro may make several."""
        return [site for site in self.function.sites if site.span == self.span]

    @property
    def tests(self) -> Tests:
        """Those of memory that its first function makes on the way."""
        return self.edge.site.tests if self.edge else self.function.tests_at(self.span)

    @property
    def inner_doubt(self) -> int:
        """The doubt past the first function, whose own tests the flow pass has weighed against its locks."""
        if self.edge is None:
            return 0 if self.doubt < ASKS_CONTEXT else self.doubt
        return self.doubt - (self.edge.site.doubt if self.edge.site.doubt < ASKS_CONTEXT else 0)

    @property
    def contradicts_itself(self) -> bool:
        """Whether one function on the way tests or sets what another one further down tests in another way.

        A function that comes up twice counts too: something tells the inner call from the outer one.
        """
        functions = [link.function for link in self.links()]
        if self.shaky or len(set(functions)) < len(functions):
            return True
        known: dict[str, tuple[Term, bool] | None] = {}
        for link in self.links():
            tests = link.tests
            for field, against, answer in tests:
                if field in known and _may_conflict(known[field], against, answer):
                    return True
            known |= dict.fromkeys(link.function.sets)
            known |= {field: (against, answer) for field, against, answer in tests}
        return False

    @property
    def place(self) -> Place:
        return Place(self.function, self.span)

    def edges(self) -> list[Edge]:
        return [link.edge for link in self.links() if link.edge]

    def steps(self, last: str) -> list[Step]:
        """Each call, and then the effect with the message `last`."""
        return [Step(link.place, describe(link.edge) if link.edge else last) for link in self.links()]


def _may_conflict(earlier: tuple[Term, bool] | None, against: Term, answer: bool) -> bool:
    """Named bits of one word are independent; plain values are not."""
    if earlier is None:
        return True
    if earlier[0] == against:
        return earlier[1] != answer
    return not (earlier[0][-1] and against[-1])


def describe(edge: Edge) -> str:
    name, called = edge.callee.name, plain(edge.site.callee)
    if edge.site.indirect:
        return f"calls `{name}` through " + ("a pointer" if "#" in called else f"`{called}`")
    if edge.last_put:
        return f"`{called}` calls `{name}` on the last reference"
    return f"calls `{name}`" if called == name else f"`{called}` calls `{name}`"
