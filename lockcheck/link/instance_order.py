"""The order among the locks of one class, where the code tells its objects apart."""

from collections.abc import Iterator
from typing import NamedTuple

from lockcheck.ir.facts import Function
from lockcheck.ir.graph import Span
from lockcheck.ir.lock_classes import lock_class
from lockcheck.ir.terms import (
    CONST,
    FIELD,
    GLOBAL,
    INDEX,
    LOAD,
    LOCAL,
    OPAQUE,
    OUTER,
    PARAM,
    PHI,
    VALUE,
    Term,
    object_of,
    parts,
    replace,
    tags_in,
    with_arguments,
)
from lockcheck.link.call_graph import Edge
from lockcheck.link.lock_order import Dependency, shortest_cycles
from lockcheck.link.primitive_effects import ACQUIRE
from lockcheck.link.program import Program

_FARTHEST_CALLER = 3
_MOST_NESTINGS = 200
"""Budgets, for one place that nests two locks."""
_OWNER: Term = (GLOBAL, "")
"""Stands for any object from which both locks are reached."""
_FIXED = {GLOBAL, CONST, FIELD, OUTER, INDEX, LOAD}


class Nesting(NamedTuple):
    """One lock is taken inside another of its class."""

    dependency: Dependency
    outer: Term
    inner: Term
    """In the terms of `function`."""
    call: Edge | None = None
    rest: "Nesting | None" = None
    """The same, as the callee sees it."""

    @property
    def function(self) -> Function:
        return self.call.caller if self.call else self.dependency.chain.function

    @property
    def span(self) -> Span:
        return self.call.site.span if self.call else self.dependency.chain.span

    def levels(self) -> list["Nesting"]:
        return [self, *(self.rest.levels() if self.rest else ())]

    def calls(self) -> list[Edge]:
        return [level.call for level in self.levels() if level.call]

    @property
    def fixed(self) -> tuple[Term, Term] | None:
        """The two locks by names that mean the same in every function, if they have such."""
        owners = [part[1] for part in parts(self.inner) if part[0] == FIELD]
        owner = next((p[1] for p in parts(self.outer) if p[0] == FIELD and p[1] in owners), _OWNER)
        outer, inner = (replace(address, {owner: _OWNER}) for address in (self.outer, self.inner))
        return (outer, inner) if tags_in(outer) | tags_in(inner) <= _FIXED else None

    @property
    def roles(self) -> tuple[Term, Term] | None:
        """The pointers to the two objects, if they are two members of one struct."""
        one, other = object_of(self.outer), object_of(self.inner)
        are_members = one[0] == other[0] == LOAD and one[1][0] == other[1][0] == FIELD
        return (one, other) if are_members and one[1][1] == other[1][1] and one != other else None


class InstanceOrder:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._spans: dict[tuple[Function, Term, Term], set[Span]] = {}
        self._witnesses: dict[tuple[str, str], list[Nesting]] = {}
        for nesting in (nesting for own in self._own() for nesting in self._with_callers(own)):
            function, outer, inner = nesting.function, nesting.outer, nesting.inner
            self._spans.setdefault((function, outer, inner), set()).add(nesting.span)
            scope, (outer, inner) = ("", fixed) if (fixed := nesting.fixed) else (function.symbol, (outer, inner))
            self._witnesses.setdefault((f"{scope}{outer}", f"{scope}{inner}"), []).append(nesting)

    def _own(self) -> Iterator[Nesting]:
        program = self.program
        for holds, effect, chain, holding in program.encounters(ACQUIRE):
            for hold in holds:
                if hold.lock.cls == effect.lock.cls and (kind := program.kind(hold.lock)).owned and kind.excludes:
                    if not _may_be_of_two_paths(dependency := Dependency(hold, effect, chain, holding)):
                        yield Nesting(dependency, hold.lock.address, effect.lock.address)

    def _with_callers(self, own: Nesting) -> list[Nesting]:
        found = [own] if _are_two(own) else []
        for nesting in found:
            tags = tags_in(nesting.outer) | tags_in(nesting.inner)
            is_far = len(nesting.levels()) > _FARTHEST_CALLER or len(found) > _MOST_NESTINGS
            if PARAM in tags and VALUE not in tags and not nesting.fixed and not is_far:
                for edge in (edge for edge in self.program.callers(nesting.function) if edge.choices <= 1):
                    outer, inner = (with_arguments(term, edge.arguments) for term in (nesting.outer, nesting.inner))
                    found += filter(_are_two, [Nesting(own.dependency, outer, inner, edge, nesting)])
        return found

    def spans(self, function: Function, outer: Term, inner: Term) -> set[Span]:
        """Where a function takes these two in this order."""
        return self._spans.get((function, outer, inner), set())

    def cycles(self) -> Iterator[list[list[Nesting]]]:
        """The witnesses of each edge. The edge with the fewest comes last."""
        for pairs in shortest_cycles(self._witnesses):
            cycle = [self._witnesses[pair] for pair in pairs]
            if not all(self._is_among_classes(witnesses[0]) for witnesses in cycle):
                last = min(reversed(range(len(cycle))), key=lambda at: len(cycle[at]))
                yield cycle[last + 1 :] + cycle[: last + 1]

    def by_role(self) -> Iterator[Nesting]:
        """Two objects that are locked in the order of the members which point to them, and never the other way."""
        for (outer, inner), witnesses in self._witnesses.items():
            if (inner, outer) not in self._witnesses:
                yield from (nesting for nesting in witnesses if nesting.roles and not nesting.call)

    def _is_among_classes(self, nesting: Nesting) -> bool:
        """Locks that are passed by pointer may be of two classes, whose order is known from elsewhere."""
        containers = self.program.knowledge.names.containers
        classes = lock_class(nesting.outer, containers), lock_class(nesting.inner, containers)
        return classes in self.program.order.witnesses


def _may_be_of_two_paths(dependency: Dependency) -> bool:
    """Where the path decides which objects both operations lock, the facts do not say which go together."""
    outer, chain, holding = dependency.outer, dependency.chain, dependency.holding
    inners = {a.hold.lock.address for a in chain.function.acquisitions if a.hold.span == chain.span}
    return len(inners) > 1 and sum(hold.lock.cls == outer.lock.cls for hold in holding.may) > 1


def _are_two(nesting: Nesting) -> bool:
    """A variable that may hold either object names neither, and no other task has the objects on the stack."""
    addresses = (nesting.outer, nesting.inner)
    return nesting.outer != nesting.inner and all(
        tags_in(address).isdisjoint((OPAQUE, PHI)) and object_of(address)[0] not in (LOCAL, CONST)
        for address in addresses
    )
