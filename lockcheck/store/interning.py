"""Makes equal terms, names and sets one object: their copies would fill much of a large run's memory."""

from typing import Any

from lockcheck.ir.facts import NOTHING_HELD, Function, Holding


class Interner:
    def __init__(self) -> None:
        self._known: dict[Any, Any] = {}
        self._holdings: dict[int, tuple[Holding, Holding]] = {}
        """For one function, by identity: each as it came, which keeps that identity taken, and as it is kept."""

    def function(self, function: Function) -> None:
        one, held = self._one, self._holding
        function.path, function.realm = one(function.path), one(function.realm)
        function.name, function.symbol = one(function.name), one(function.symbol)
        function.sets, function.unsettled = one(function.sets), one(function.unsettled)
        function.sites = tuple(
            site._replace(
                callee=one(site.callee),
                arguments=one(site.arguments),
                holding=held(site.holding),
                guards=one(site.guards),
            )
            for site in function.sites
        )
        function.accesses = tuple(
            access._replace(field=one(access.field), address=one(access.address), holding=held(access.holding))
            for access in function.accesses
        )
        function.acquisitions = tuple(taking._replace(holding=held(taking.holding)) for taking in function.acquisitions)
        self._holdings.clear()

    def _holding(self, holding: Holding) -> Holding:
        if not (holding.may or holding.dropped):
            return NOTHING_HELD
        if id(holding) not in self._holdings:
            kept = holding._replace(must=self._one(holding.must), dropped=self._one(holding.dropped))
            self._holdings[id(holding)] = holding, kept
        return self._holdings[id(holding)][1]

    def _one(self, value: Any) -> Any:
        """`value` is a string, a frozen set, or plain tuples nested to any depth."""
        found = self._known.get(value)
        if found is None:
            found = value
            if type(value) is tuple:
                found = tuple([self._one(part) if type(part) in (tuple, str) else part for part in value])
            self._known[found] = found
        return found
