"""Files each insertion into a list as a store in a member that says that the list is not empty."""

from collections.abc import Iterator
from functools import cache

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.graph import Block
from lockcheck.ir.terms import FIELD, GLOBAL, LOCAL, ONE, PARAM, Term, object_of
from lockcheck.link.sorts.bodies import Bodies
from lockcheck.link.sorts.body import Body, Point, Store, addresses_in, field_of

_UNKNOWN = "?"


class Lists:
    def __init__(self, bodies: Bodies) -> None:
        self.bodies = bodies
        self._heads = cache(self._heads_at)
        insertions = [(point, self._heads(point.body, link), head) for point, link, head in self._insertions()]
        # A link that is put next to another element, or who knows where, may get into any list that has such links.
        stray = {
            name for at, names, head in insertions if self._heads(at.body, head) & {_UNKNOWN, *names} for name in names
        }
        stray -= {""}
        unsure = {"", _UNKNOWN}.union(*(self._heads(at.body, head) for at, names, head in insertions if names & stray))
        for point, _, head in insertions:
            for name in sorted(self._heads(point.body, head) - unsure):
                if not self._is_linked_by_hand(name):
                    bodies.stores.setdefault(_filled(name), []).append(Store(point, (FIELD, head, _filled(name)), ONE))

    def used_in(self, body: Body, block: Block) -> Iterator[list[Term]]:
        """For each element that it uses, the members of which one says that there is such an element."""
        for element in dict.fromkeys(map(object_of, addresses_in(block))) if body.collections else ():
            if head := body.collections.get(element):
                yield [(FIELD, head, _filled(name)) for name in sorted(self._heads(body, head)) or [_UNKNOWN]]

    def _insertions(self) -> Iterator[tuple[Point, Term, Term]]:
        """Each with a link or another list, and the head. A call that moves or replaces may work either way."""
        for point, call in (found for body in self.bodies.of.values() for found in body.results.values()):
            primitive = self.bodies.primitive(call)
            if (
                primitive
                and 1 in primitive.writes
                and 0 in (*primitive.reads, *primitive.writes)
                and len(call.arguments) > 1
            ):
                yield point, call.arguments[0], call.arguments[1]
                if primitive.unlinks is not None:
                    yield point, call.arguments[1], call.arguments[0]

    def _heads_at(self, body: Body, address: Term) -> set[str]:
        """The fields that it may be the address of. An empty one stands for a variable."""

        def sources(item: tuple[Body, Term]) -> Iterator[tuple[Body, Term]]:
            yield from ((item[0], each) for each in item[0].inputs(item[1]) or ())
            yield from ((point.body, term) for point, term in self.bodies.given(*item))

        ends = (item for item in reachable([(body, address)], sources) if item[0].inputs(item[1]) is None)
        own = (term for owner, term in ends if term[0] != PARAM or owner in self.bodies.called_back)
        return {field_of(term) or ("" if object_of(term)[0] in (LOCAL, GLOBAL) else _UNKNOWN) for term in own}

    def _is_linked_by_hand(self, head: str) -> bool:
        def callees(item: tuple[Body, Term]) -> Iterator[tuple[Body, Term]]:
            uses = item[0].uses.get(item[1], ())
            return ((target, (PARAM, use.position)) for use in uses for target in self.bodies.targets[use.call])

        lent = (store.lent for store in self.bodies.stores.get(head, ()) if store.lent)
        given = [(target, (PARAM, use.position)) for use in lent for target in self.bodies.targets[use.call]]
        return head in self.bodies.exposed or any(whole in body.stores for body, whole in reachable(given, callees))


def _filled(head: str) -> str:
    name, at, mark = head.partition("@")
    return f"{name}[]{at}{mark}"
