"""Picks the cycles of the lock order that are worth a claim, and the edge of each that is to blame."""

from collections.abc import Container, Iterator
from itertools import combinations, product

from lockcheck.ir.lock_classes import is_private_name
from lockcheck.ir.terms import GLOBAL, plain
from lockcheck.link.gates import Gates, common_gate, gates
from lockcheck.link.interrupts import is_a_recursive_read
from lockcheck.link.lock_order import Dependency, Pair, knots, shortest_cycles
from lockcheck.link.program import Program
from lockcheck.verify.memos import per_program
from lockcheck.verify.reach import Reaches

Cycle = list[list[Dependency]]
"""The witnesses of each edge. The last edge closes it."""


def order_need(dependency: Dependency, last: str = "", prefix: str = "") -> Reaches:
    return Reaches(dependency.chain, last, dependency.outer, dependency.effect, dependency.holding, prefix)


def may_be_shown(program: Program, witness: Dependency) -> bool:
    """Of one that the program's order holds. Three rules ask."""
    known = _screened(program)
    if id(witness) not in known:
        known[id(witness)] = order_need(witness).may_be_shown(program)
    return known[id(witness)]


@per_program
def _screened(program: Program) -> dict[int, bool]:
    return {}


def cycles(program: Program) -> Iterator[Cycle]:
    """Those of any length whose edges may be shown, and then the pairs of classes that are taken in both orders.

    Every edge of a cycle has a part in it. The one with the fewest witnesses is blamed, as the least to change.
    """
    every = program.order.witnesses

    def shown(pair: Pair) -> Iterator[Dependency]:
        return (witness for witness in every[pair] if may_be_shown(program, witness))

    firm = [pair for knot in knots(every) for pair in knot if next(shown(pair), None)]
    showable = {pair: list(shown(pair)) for knot in knots(firm) for pair in knot}
    seen: set[frozenset[Pair]] = set()
    blamed = None
    left = dict(showable)
    while blamed is None or blamed:
        blamed = set[Pair]()
        for pairs in sorted(shortest_cycles(left), key=len):
            if blamed.isdisjoint(pairs) and frozenset(pairs) not in seen:
                seen.add(frozenset(pairs))
                pairs = _closed_by_the_rarest(pairs, showable)
                yield (cycle := [showable[pair] for pair in pairs])
                if not harmless(program, cycle):
                    blamed.add(pairs[-1])
        left = {pair: found for pair, found in left.items() if pair not in blamed}
    for outer, inner in every:
        if outer < inner and (inner, outer) in every and not {(outer, inner), (inner, outer)} <= showable.keys():
            pairs = _closed_by_the_rarest([(outer, inner), (inner, outer)], every)
            yield [every[pairs[0]], every[pairs[1]][:1]]


def _closed_by_the_rarest(pairs: list[Pair], witnesses: dict[Pair, list[Dependency]]) -> list[Pair]:
    def oddness(at: int) -> tuple[object, ...]:
        first = witnesses[pairs[at]][0]
        return (
            -len(witnesses[pairs[at]]),
            not first.outer.borrowed,
            first.chain.length,
            first.inner.address[0] == GLOBAL,
            is_private_name(first.inner.cls),
            [name.partition("@")[0] for name in pairs[at]],
        )

    odd = max(range(len(pairs)), key=oddness)
    return pairs[odd + 1 :] + pairs[: odd + 1]


def harmless(program: Program, cycle: Cycle) -> str:
    """Why no tasks can be caught in it; empty if some can."""
    classes = {witnesses[0].outer.lock.cls for witnesses in cycle}
    if len(classes) == 1:
        return "it is the nesting of one class"
    held = [[gates(program, witness) for witness in witnesses] for witnesses in cycle]
    return gated(held, classes) or passed_by_readers(program, cycle)


def gated(cycle: list[list[Gates]], own: Container[str]) -> str:
    """All the edges of a cycle must be taken at once, so it is enough that two of them exclude each other."""
    outside = [{frozenset(gate for gate in each.items() if gate[0] not in own) for each in edge} for edge in cycle]
    for ours, theirs in combinations(outside, 2):
        found = [common_gate(dict(one), dict(other)) for one, other in product(ours, theirs)]
        if all(found):
            return f"`{plain(min(found))}` is held around {'every order' if len(cycle) == 2 else 'two of the orders'}"
    return ""


def beside(program: Program, witnesses: list[Dependency], closing: Dependency) -> list[Dependency]:
    """Those that no gate keeps apart from `closing`; all, if that leaves none."""
    own, theirs = (closing.outer.lock.cls, closing.inner.cls), [gates(program, closing)]
    if theirs[0].keys() <= set(own):
        return witnesses
    return [each for each in witnesses if not gated([[gates(program, each)], theirs], own)] or witnesses


def passed_by_readers(program: Program, cycle: Cycle) -> str:
    for waiting, holding in zip(cycle, [*cycle[1:], cycle[0]], strict=True):
        if all(h.outer.lock.shared for h in holding) and all(
            is_a_recursive_read(program, w.effect, w.chain, w.holding) for w in waiting
        ):
            return "a reader does not wait for another reader"
    return ""
