"""Makes equal terms, names and sets one object as they are decoded: their copies would fill a large run's memory."""

from collections.abc import Callable, Sequence
from typing import Any, get_origin

from lockcheck.ir import terms
from lockcheck.ir.facts import NOTHING_HELD, Guards, Holding
from lockcheck.ir.summary import NO_EFFECT, Lock, Summary
from lockcheck.ir.terms import Term

_CONSTANTS = [value for name, value in vars(terms).items() if name.isupper()]
_LARGEST_BUILT_IN = 256
"""Python has one object for each integer up to this."""

Column = Sequence[Any]


class Interner:
    """Each method takes a column of values whose parts it has had already, and gives the one copy of each."""

    def __init__(self) -> None:
        self._names = {value: value for value in _CONSTANTS if type(value) is str}
        self._terms: dict[Term, Term] = {value: value for value in _CONSTANTS if type(value) is tuple}
        self._numbers: dict[int, int] = {}
        self._others: dict[Any, Any] = {NO_EFFECT: NO_EFFECT}

    def names(self, values: Column) -> Column:
        return list(map(self._names.setdefault, values, values))

    def numbers(self, values: Column) -> Column:
        is_small = max(values, default=0) <= _LARGEST_BUILT_IN
        return values if is_small else list(map(self._numbers.setdefault, values, values))

    def others(self, values: Column) -> Column:
        return list(map(self._others.setdefault, values, values))

    def sets(self, values: Column) -> Column:
        # A set that is copied from another gets a table of half the size.
        return self.others(list(map(frozenset, map(set, values))))

    def holdings(self, values: Column) -> Column:
        return [NOTHING_HELD if value == NOTHING_HELD else value for value in values]

    def terms(self, values: Column) -> Column:
        """These come whole, so it takes their parts too."""
        known = self._terms.get
        return [known(term) or self._new_term(term) for term in values]

    def _new_term(self, term: Term) -> Term:
        parts = list(term)
        for at, part in enumerate(term):
            if type(part) is str:
                parts[at] = self._names.setdefault(part, part)
            elif type(part) is tuple:
                parts[at] = self._terms.get(part) or self._new_term(part)
        kept = tuple(parts)
        self._terms[kept] = kept
        return kept


Sharing = Callable[[Interner, Column], Column]

_SHARINGS: dict[Any, Sharing] = {
    str: Interner.names,
    int: Interner.numbers,
    Term: Interner.terms,
    frozenset: Interner.sets,
    Holding: Interner.holdings,
    **dict.fromkeys((tuple[Term, ...], tuple[str, ...], Guards, Lock, Summary), Interner.others),
}


def sharing_of(kind: Any) -> Sharing | None:
    """None for a type whose values seldom recur, as those do that hold a position."""
    return _SHARINGS.get(kind) or _SHARINGS.get(get_origin(kind))
