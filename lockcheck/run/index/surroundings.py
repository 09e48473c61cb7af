"""Chooses the functions on which some others can have a bearing, nearest first, and loads them."""

from collections.abc import Collection, Iterable
from functools import cached_property
from heapq import heappop, heappush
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


def _room_for(starts: Collection[str]) -> int:
    return _ROOM + _ROOM_FOR_EACH * len(starts)


def edge_name(pair: Pair) -> str:
    return " -> ".join(pair)


class Surroundings:
    def __init__(self, near: Neighbourhood) -> None:
        self.near = near

    def of(self, symbols: Collection[str], names: Collection[Mention]) -> None:
        """Around some functions, by way of some of the names that they use."""
        self.users(symbols, names, self.calls(symbols, symbols, names))

    def calls(self, symbols: Collection[str], rising: Collection[str], names: Iterable[Mention]) -> list[str]:
        """What gives these functions their effects, and who gets those of the `rising` ones.

        Gives the objects through which those callers are waited for.
        """
        near, used, room = self.near, sorted(names), _room_for(symbols)
        self.with_chains([*sorted(symbols), *self._named(used)])
        above = self.above(rising)
        self._spend(room, (near.targets(name) for link, name in used if link is Link.CALLS))
        self._spend(room, (near.linked(Link.CALLS, name) for link, name in used if near.is_followed(name)))
        return [name for symbol in above if symbol in near.rows for name in near.rows[symbol].awaited_by]

    def above(self, symbols: Collection[str]) -> list[str]:
        return self.callers(sorted(symbols), _FARTHEST_CALLER, _room_for(symbols))

    def below(self, symbols: Collection[str], names: Iterable[Mention]) -> list[str]:
        used = sorted(names)
        targets = [symbol for link, name in used if link is Link.CALLS for symbol in self.near.targets(name)]
        return self._callees(self._named(used) + targets, _room_for(symbols))

    def takers_of(self, cls: str) -> None:
        self.callers(self.near.linked(Link.USES, cls), _FARTHEST_CALLER)

    def users(self, symbols: Collection[str], names: Iterable[Mention], more: Iterable[str]) -> None:
        """The others that work on the same locks and fields."""
        near, used, room = self.near, sorted(names), _room_for(symbols)
        below = self.below(symbols, used)
        things = [*(name for link, name in used if link is Link.USES), *more]
        users = [symbol for name in things for symbol in near.linked(Link.USES, name)]
        users += [symbol for name in self._other_ends(users, set(things)) for symbol in near.linked(Link.USES, name)]
        self.callers(users, 2, room)
        # What else the users of a plain field do is of no account.
        fields = {access.field for symbol in symbols for f in near.versions(symbol) for access in f.accesses}
        others = (symbol for name in things if name not in fields for symbol in near.linked(Link.USES, name))
        self._spend(room, ([symbol] for symbol in others))
        self._users_of_fields(below, room)

    def _named(self, used: list[Mention]) -> list[str]:
        return [symbol for link, name in used if link in (Link.CALLS, Link.REFERS) for symbol in self.near.named(name)]

    def of_all_that_is_in(self, symbols: Iterable[str]) -> None:
        near, starts = self.near, list(symbols)
        self.of(starts, set().union(*(mentions(f, near.knowledge) for symbol in starts for f in near.after(symbol))))

    def with_chains(self, symbols: Iterable[str]) -> None:
        """What it takes for these functions to have their effects."""
        for symbol in symbols:
            if row := self.near.rows.get(symbol):
                self.near.load(row.witnesses)

    def callers(self, starts: Iterable[str], farthest: int, room: int = _ROOM) -> list[str]:
        """With the functions that register each. Gives those whose callers it has loaded.

        The surest ways come first: those through the fewest pointers with several targets.
        """
        near, limit = self.near, len(self.near.rows) + room
        queue = [(0, 0, turn, symbol) for turn, symbol in enumerate(dict.fromkeys(starts))]
        seen, done = {symbol for *_, symbol in queue}, []
        while queue and len(near.rows) <= limit:
            choices, distance, _, symbol = heappop(queue)
            done.append(symbol)
            found = dict.fromkeys(near.direct_callers(symbol), choices)
            for name in sorted(near.names_of(symbol)):
                found |= dict.fromkeys(self._handing_over(symbol, name), choices)
            for slot in filter(near.is_followed, near.rows[symbol].slots if symbol in near.rows else ()):
                found = dict.fromkeys(near.linked(Link.CALLS, slot), choices + near.is_shared(slot)) | found
            for caller in (caller for caller in found if caller not in seen and distance + 1 < farthest):
                seen.add(caller)
                heappush(queue, (found[caller], distance + 1, len(seen), caller))
        return done

    def _handing_over(self, symbol: str, name: str) -> list[str]:
        """Loads all that take a function's value. Gives those that have it called, and loads their helpers."""
        near, row = self.near, self.near.rows.get(symbol)
        givers = [
            giver
            for giver in near.linked(Link.REFERS, name)
            if not row or row.callers is None or Row.FUNCTION.key(giver) in row.callers or giver in near.rewritten
        ]
        queue = [(giver, name) for giver in givers]
        for giver, source in queue:
            for flow in (flow for function in near.versions(giver) for flow in function.flows if flow.source == source):
                callee, is_a_parameter, index = flow.slot.partition("#")
                helpers = near.named(callee) if is_a_parameter else ()
                queue += [step for helper in helpers if (step := (helper, f"{helper}#{index}")) not in queue]
        return givers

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
