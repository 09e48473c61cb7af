"""Chooses the functions on which some others can have a bearing, nearest first, and loads them."""

from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise

from lockcheck.ir.digraphs import shortest_path
from lockcheck.link.lists import insertions_in
from lockcheck.link.lock_order import Pair
from lockcheck.run.index.mentions import Mention, mentions
from lockcheck.run.index.neighbourhood import Neighbourhood
from lockcheck.run.index.rows import Link, Row

_FARTHEST_CALLER = 8
_FARTHEST_CALLEE = 3
_ROOM, _ROOM_FOR_EACH = 300, 30
"""A budget: how many functions one step may load, and how many more for each that it starts from."""


def edge_name(pair: Pair) -> str:
    return " -> ".join(pair)


class Surroundings:
    def __init__(self, near: Neighbourhood) -> None:
        self.near = near

    def of(self, symbols: Iterable[str], names: Iterable[Mention]) -> None:
        """Around some functions, by way of some of the names that they use."""
        near, starts, used = self.near, sorted(symbols), sorted(names)
        room = _ROOM + _ROOM_FOR_EACH * len(starts)
        callees = [symbol for link, name in used if link in (Link.CALLS, Link.REFERS) for symbol in near.named(name)]
        self.with_chains([*starts, *callees])
        above = self.callers(starts, _FARTHEST_CALLER, room)
        below = self._callees(callees, room)
        things = [name for link, name in used if link is Link.USES]
        things += [name for symbol in above if symbol in near.rows for name in near.rows[symbol].awaited_by]
        users = [symbol for name in things for symbol in near.linked(Link.USES, name)]
        users += [symbol for name in self._other_ends(users, set(things)) for symbol in near.linked(Link.USES, name)]
        self.callers(users, 2, room)
        self._spend(room, ([symbol] for symbol in users))
        self._spend(room, (near.targets(name) for link, name in used if link is Link.CALLS))
        self._spend(room, (near.linked(Link.CALLS, name) for link, name in used if near.is_followed(name)))
        self._users_of_fields(below, room)

    def of_all_that_is_in(self, symbols: Iterable[str]) -> None:
        near, starts = self.near, list(symbols)
        self.of(starts, set().union(*(mentions(f, near.knowledge) for symbol in starts for f in near.after(symbol))))

    def with_chains(self, symbols: Iterable[str]) -> None:
        """What it takes for these functions to have their effects."""
        for symbol in symbols:
            if row := self.near.rows.get(symbol):
                self.near.load(row.witnesses)

    def callers(self, starts: Iterable[str], farthest: int, room: int = _ROOM) -> list[str]:
        """With the functions that register each. Gives those whose callers it has loaded."""
        near, limit = self.near, len(self.near.rows) + room
        queue = list(distances := dict.fromkeys(starts, 0))
        for done, symbol in enumerate(queue):
            if distances[symbol] >= farthest or len(near.rows) > limit:
                return queue[:done]
            found = near.direct_callers(symbol)
            for name in sorted(near.names_of(symbol)):
                near.linked(Link.REFERS, name)
            for slot in filter(near.is_followed, near.rows[symbol].slots if symbol in near.rows else ()):
                found += near.linked(Link.CALLS, slot)
            for caller in found:
                if caller not in distances:
                    distances[caller] = distances[symbol] + 1
                    queue.append(caller)
        return queue

    def _callees(self, starts: list[str], room: int) -> list[str]:
        """What they expect of their callers is no effect, so no chain leads there."""
        near, limit = self.near, len(self.near.rows) + room
        queue = list(distances := dict.fromkeys(starts, 1))
        for symbol in queue:
            if distances[symbol] < _FARTHEST_CALLEE and len(near.rows) <= limit:
                found = [callee for callee in dict.fromkeys(near.callees(symbol)) if callee not in distances]
                distances |= dict.fromkeys(found, distances[symbol] + 1)
                queue += found
        return queue

    def _other_ends(self, symbols: list[str], fields: set[str]) -> list[str]:
        """A walk names only a list's head, and a removal only the link. These functions' insertions tie the two."""
        functions = (function for symbol in set(symbols) for function in self.near.versions(symbol))
        ends = ({link.field, head.field} for function in functions for link, head in insertions_in(function))
        return sorted({end for both in ends if not both.isdisjoint(fields) for end in both} - fields)

    def _users_of_fields(self, symbols: list[str], room: int) -> None:
        """Of the fields that these functions touch under their callers' locks."""
        near, limit = self.near, len(self.near.rows) + room
        for symbol in symbols:
            row = near.rows.get(symbol)
            if row and row.entry and row.entry.by_those_read and len(near.rows) <= limit:
                for field in sorted({access.field for access in row.variants[0].accesses}):
                    near.linked(Link.USES, field)

    def _spend(self, room: int, groups: Iterable[list[str]]) -> None:
        limit = len(self.near.rows) + room
        for group in groups:
            self.with_chains(group)
            if len(self.near.rows) > limit:
                return

    def cycles(self, edges: Iterable[Pair]) -> None:
        """The witnesses of the shortest way back along each edge, and all that takes its two locks."""
        if not (edges := sorted(edges)):
            return
        after, before = self._order
        for outer, inner in edges:
            after.setdefault(outer, []).append(inner)
            before.setdefault(inner, []).append(outer)
        for outer, inner in edges:
            way = shortest_path(inner, outer, after, before)
            for pair in pairwise(way):
                self.near.linked(Link.ORDERS, edge_name(pair))
        classes = sorted({node.partition("/")[0] for edge in edges for node in edge})
        self._spend(_ROOM, (self.near.linked(Link.USES, name) for name in classes))

    @cached_property
    def _order(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        after: dict[str, list[str]] = {}
        before: dict[str, list[str]] = {}
        for outer, inner in self.near.index.row(Row.ORDER, "", list[Pair]) or ():
            after.setdefault(outer, []).append(inner)
            before.setdefault(inner, []).append(outer)
        return after, before
