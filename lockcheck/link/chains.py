"""The calls by which a function comes to have an effect."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from lockcheck.ir.facts import Function, Premises, Site
from lockcheck.ir.graph import Span
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import ANY, PARAM, object_of, plain
from lockcheck.link.call_graph import Edge, cost_of
from lockcheck.link.places import Place, Step

_LONGEST_UNCOLLECTED = 64
"""Links in a row that the collector does not know, and that are therefore freed by recursion."""


class Chain(Struct, frozen=True, gc=False):
    """How a function comes to have an effect."""

    cost: int
    """How much it rests on: the functions whose tests must go one way, and choices among the targets of pointers."""
    length: int
    function: Function
    span: Span
    label: str
    """At the end of the chain: the primitive, or the lock as it is spelt there."""
    premises: Premises
    """Those of its first function."""
    edge: Edge | None = None
    rest: Chain | None = None

    @property
    def passed(self) -> Premises:
        """The callees' tests of an argument that is run-time state here."""
        return ()

    @property
    def weakness(self) -> tuple[int, int]:
        """The most convincing chain has the least."""
        return self.cost, self.length

    def links(self) -> Iterator[Chain]:
        link: Chain | None = self
        while link is not None:
            yield link
            link = link.rest

    @property
    def end(self) -> Chain:
        *_, last = self.links()
        return last

    @property
    def sites(self) -> list[Site]:
        """The calls that its first function makes there. A macro may make several."""
        return [site for site in self.function.sites if site.span == self.span]

    @property
    def is_unconditional(self) -> bool:
        """Whether nothing but its first function's own tests stands in its way."""
        return self.cost == cost_of(self.premises)

    @property
    def place(self) -> Place:
        return Place(self.function, self.span)

    def lock_as_taken(self, lock: Lock) -> Lock:
        """With its address at the chain's end, where that could not be put in the first function's terms."""
        end = self.end
        own = (
            a.hold.lock for a in end.function.acquisitions if a.hold.span == end.span and a.hold.lock.cls == lock.cls
        )
        return next(own, lock) if lock.address == ANY else lock

    def locks_a_new_object(self) -> bool:
        """Whether the lock at its end lies in an object that one of its functions has made and passed down."""
        end = self.end
        taken = (object_of(a.hold.lock.address) for a in end.function.acquisitions if a.hold.span == end.span)
        owner = next(taken, ANY)
        for edge in reversed(self.edges()):
            if owner[0] != PARAM or owner[1] >= len(edge.arguments):
                return False
            if edge.arguments == edge.site.arguments and edge.site.fresh >> owner[1] & 1:
                return True
            owner = object_of(edge.arguments[owner[1]])
        return False

    def edges(self) -> list[Edge]:
        return [link.edge for link in self.links() if link.edge]

    def steps(self, last: str) -> list[Step]:
        """Each call, and then the effect with the message `last`."""
        return [Step(link.place, describe(link.edge) if link.edge else last) for link in self.links()]


class _Full(Chain, frozen=True, gc=True):
    """Its field would swell every other chain, and so would the collector's.

    Only what the collector knows is freed without recursion, so a long chain has one of these every so often.
    """

    passed: Premises = ()


def prolonged(rest: Chain, edge: Edge, cost: int, passed: Premises) -> Chain:
    """The chain that starts with a call of the function that has `rest`."""
    site = edge.site
    if passed or (rest.length + 1) % _LONGEST_UNCOLLECTED == 0:
        return _Full(cost, rest.length + 1, edge.caller, site.span, "", site.premises, edge, rest, passed)
    return Chain(cost, rest.length + 1, edge.caller, site.span, "", site.premises, edge, rest)


def describe(edge: Edge) -> str:
    name, called = edge.callee.name, plain(edge.site.callee)
    if edge.site.indirect:
        return f"calls `{name}` through " + ("a pointer" if edge.is_through_parameter else f"`{called}`")
    if edge.last_put:
        return f"`{called}` calls `{name}` on the last reference"
    return f"calls `{name}`" if called == name else f"`{called}` calls `{name}`"
