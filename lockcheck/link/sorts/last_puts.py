"""Whether a chain of calls needs a last reference to an object that one of its callers goes on to use."""

from collections.abc import Iterator, Sequence

from lockcheck.ir.facts import LAST_PUT, Function, Premises
from lockcheck.ir.graph import Block, Instruction
from lockcheck.ir.terms import PARAM, PHI, VALUE, Term, object_of
from lockcheck.link.call_graph import Edge
from lockcheck.link.effects import Effects
from lockcheck.link.primitive_effects import FREE
from lockcheck.link.sorts.body import Point, addresses_of

Released = frozenset[int]
"""The parameters whose last reference is dropped, so that they may be freed."""


def released_by(
    effects: Effects, edge: Edge, point: Point, arguments: Sequence[Term], theirs: Released
) -> Released | None:
    """With those of the callee. None if the caller uses one afterwards: it has another reference, then."""
    if edge.last_put:
        theirs |= {at for at, _ in _freed(effects, edge.callee)}
    objects = [point.body.one_object(argument) for at, argument in enumerate(arguments) if at in theirs]
    if any(each[0] in (PARAM, VALUE, PHI) and _is_used_after(point, each) for each in objects):
        return None
    counts = {premise for premise in edge.site.premises if premise.kind == LAST_PUT}
    counted = (at for at, premises in (_freed(effects, edge.caller) if counts else ()) if counts.intersection(premises))
    return frozenset((*counted, *(each[1] for each in objects if each[0] == PARAM)))


def _freed(effects: Effects, function: Function) -> Iterator[tuple[int, Premises]]:
    for effect, chain in effects.of(function):
        if effect.what == FREE and (whole := object_of(effect.lock.address))[0] == PARAM:
            yield whole[1], chain.premises


def _is_used_after(point: Point, whole: Term) -> bool:
    """On every path, and before the next turn of any loop."""

    def uses(step: Instruction) -> bool:
        return whole in map(point.body.one_object, addresses_of(step))

    queue = [(point.block, point.at + 1)]
    seen: set[Block] = set()
    for block, start in queue:
        if not any(map(uses, block.code[start:])):
            if block.result is not None or any(then.index <= point.block.index for then in block.successors):
                return False
            queue += [(then, 0) for then in block.successors if then not in seen]
            seen.update(block.successors)
    return True
