"""Makes equal terms, names and sets one object: their copies would fill much of a large run's memory."""

from operator import attrgetter
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, fields

from lockcheck.ir import terms
from lockcheck.ir.facts import NOTHING_HELD, Function, Holding, Unit
from lockcheck.ir.summary import NO_EFFECT, Lock, Summary
from lockcheck.ir.tuples import make

_FACTS = [field.name for field in fields(Function) if field.type is not bool]
_facts_of = attrgetter(*_FACTS)
_BY_VALUE = frozenset((str, int, frozenset, Lock, Summary))
"""These recur, as do terms and tuples of them."""
_CONSTANTS = [value for name, value in vars(terms).items() if name.isupper() and type(value) in (str, tuple)]
_GENERATION = 1_300_000
"""A value that has not recurred while so many others came is mostly private to a folder that is done with."""


class Interner:
    def __init__(self) -> None:
        self._known: dict[Any, Any] = {}
        self._records: dict[int, tuple[Any, Any]] = {}
        """For one function, by identity: each as it came, which keeps that identity taken, and as it is kept."""
        self._age()

    def _age(self) -> None:
        self._older, self._known = self._known, {value: value for value in (*_CONSTANTS, NO_EFFECT)}

    def unit(self, unit: Unit) -> Unit:
        for function in unit.functions:
            self.function(function)
        return unit._replace(flows=self._one(unit.flows), exports=self._one(unit.exports))

    def function(self, function: Function) -> None:
        for name, value in zip(_FACTS, _facts_of(function), strict=True):
            if value != ():
                setattr(function, name, self._one(value))
        self._records.clear()
        if len(self._known) > _GENERATION:
            self._age()

    def _one(self, value: Any) -> Any:
        kind = type(value)
        if kind in _BY_VALUE or (kind is tuple and (not value or type(value[0]) in (str, tuple))):
            found = self._known.get(value)
            if found is None:
                found = self._older.get(value) or (value if kind in (str, int) else self._rebuilt(value))
                self._known[found] = found
            return found
        if kind is Holding and value == NOTHING_HELD:
            return NOTHING_HELD
        if not isinstance(value, (tuple, Struct)):
            return value
        known = self._records.get(id(value))
        if known is None:
            known = self._records[id(value)] = value, self._rebuilt(value)
        return known[1]

    def _rebuilt(self, value: Any) -> Any:
        kind, one = type(value), self._one
        if isinstance(value, Struct):
            return kind(*[part and one(part) for part in astuple(value)])
        parts = [one(part) for part in value]
        # A set that is copied from another gets a table of half the size.
        return frozenset(set(parts)) if kind is frozenset else make(kind, tuple(parts))
