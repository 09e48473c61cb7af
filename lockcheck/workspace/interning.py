"""Makes equal terms one object. Most recur in function after function, and they are half of a large run's memory."""

from typing import Any

from lockcheck.ir.facts import Function


class Interner:
    def __init__(self) -> None:
        self._known: dict[Any, Any] = {}

    def function(self, function: Function) -> None:
        one = self._one
        function.path, function.realm = one(function.path), one(function.realm)
        function.sites = tuple(
            [
                site._replace(
                    callee=one(site.callee),
                    arguments=one(site.arguments),
                    guards=one(site.guards),
                    tests=one(site.tests),
                )
                for site in function.sites
            ]
        )
        function.accesses = tuple(
            [access._replace(field=one(access.field), address=one(access.address)) for access in function.accesses]
        )

    def _one(self, value: Any) -> Any:
        """`value` is a string, or plain tuples nested to any depth."""
        found = self._known.get(value)
        if found is None:
            found = value
            if type(value) is tuple:
                found = tuple([self._one(part) if type(part) in (tuple, str) else part for part in value])
            self._known[found] = found
        return found
