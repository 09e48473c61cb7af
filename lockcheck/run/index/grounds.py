"""Loads what it takes to make a cause again, and to give its verdict."""

from collections.abc import Collection, Iterable
from itertools import product
from typing import NamedTuple, Self

from lockcheck.ir.lock_classes import owner_of
from lockcheck.ir.terms import plain
from lockcheck.link.program import Program
from lockcheck.run.index.claims import keys_of
from lockcheck.run.index.counts import Count, is_counted, load_counts
from lockcheck.run.index.mentions import tested_globals
from lockcheck.run.index.neighbourhood import Neighbourhood
from lockcheck.run.index.rows import CauseRow, Link
from lockcheck.run.index.surroundings import Surroundings
from lockcheck.run.judging import Cause


class Grounds(NamedTuple):
    """What a cause passes through and is about. Locks and fields are without their marks."""

    symbols: Collection[str]
    locks: Collection[str]
    fields: Collection[str]

    @classmethod
    def of_a_row(cls, row: CauseRow) -> Self:
        """It names only the field of its strongest claim. Those of the others are among their keys."""
        fields = row.diagnostic.fields
        return cls(row.functions, row.diagnostic.locks, fields and {*fields, *map(plain, keys_of(row))})

    @classmethod
    def of_a_cause(cls, cause: Cause, program: Program) -> Self:
        claims = [cause.finding] if cause.finding else cause.claims
        return cls(
            {function.symbol for function in cause.functions(program)},
            {plain(lock) for claim in claims for lock in claim.locks},
            {plain(field) for claim in claims for field in claim.fields},
        )


def load_grounds(near: Neighbourhood, all_grounds: Iterable[Grounds]) -> None:
    around, counts, lent = Surroundings(near), set[Count](), set[str]()
    for symbols, locks, fields in all_grounds:
        _load_steps(around, sorted(symbols), {*locks, *fields})
        classes = _marked(near, symbols, locks) if fields else set()
        for function in (function for symbol in symbols for function in near.after(symbol)) if classes else ():
            accessed = {access.field for access in function.accesses if plain(access.field) in fields}
            counts.update(Count(*pair, function.symbol) for pair in product(accessed, classes) if is_counted(*pair))
            # What a callback must not call is all that leads to the lock.
            if any(site.indirect and plain(site.callee) in fields for site in function.sites):
                lent |= classes
    for cls in sorted(lent):
        around.takers_of(cls)
    if counts:
        load_counts(near, counts)


def _load_steps(around: Surroundings, symbols: list[str], things: Collection[str]) -> None:
    """A verdict reads the callers and callees of the functions that its claim passes through."""
    near = around.near
    near.load_symbols(symbols)
    for symbol in symbols:
        near.callees(symbol)
    around.callers(symbols, 2)
    tested = (name for symbol in symbols for function in near.after(symbol) for name in tested_globals(function))
    for name in sorted(_marked(near, symbols, things).union(tested)):
        near.linked(Link.USES, name)
        near.shown.update(near.index.paths(Link.DECLARES, owner_of(name)))


def _marked(near: Neighbourhood, symbols: Collection[str], things: Collection[str]) -> set[str]:
    """The full names of those of some locks and fields that these functions use."""
    functions = [function for symbol in symbols for function in near.versions(symbol)]
    names = {name for f in functions for access in f.accesses for name in (access.field, *access.holding.must)}
    names.update(taking.hold.lock.cls for function in functions for taking in function.acquisitions)
    for row in filter(None, map(near.rows.get, symbols)):
        names.update(row.entry.by_those_read if row.entry else ())
    return {name for name in names if plain(name) in things}
