"""Loads what a count of locked and unlocked uses rests on.

A use does not count if all the ways to it set its object up, however long those are. So the linker's own questions
are put to a part of the tree, and the callers that they look for are added, until they miss none.
"""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from lockcheck.ir.facts import Access, Function
from lockcheck.ir.lock_classes import owner_of
from lockcheck.link.call_graph import Edge
from lockcheck.link.program import Program
from lockcheck.run.index.neighbourhood import Neighbourhood
from lockcheck.run.index.rows import Link
from lockcheck.run.index.surroundings import Surroundings

_MOST_ROUNDS, _ROOM = 12, 1000
"""A budget: how many calls above a use are looked at, and how many functions each such step may load."""


class Count(NamedTuple):
    field: str
    cls: str
    """Of the lock that is said to guard it."""
    user: str
    """The symbol of a function that uses it. The calls of that, or of a caller, may be what is counted."""


class _Question(NamedTuple):
    symbol: str
    field: str
    cls: str


class _Callers(dict[Function, tuple[Edge, ...]]):
    """Notes whose callers are looked up. A function whose callers are yet to be loaded is no start of a way."""

    def __init__(self, callers: dict[Function, tuple[Edge, ...]], complete: set[str]) -> None:
        super().__init__(callers)
        self.complete = complete
        self.asked: set[Function] = set()

    def __contains__(self, function: Any) -> bool:
        self.asked.add(function)
        return super().__contains__(function) or function.symbol not in self.complete

    def __missing__(self, function: Function) -> tuple[Edge, ...]:
        return ()

    def get(self, function: Function, default: Any = None) -> Any:
        self.asked.add(function)
        return super().get(function, default)


def is_counted(field: str, cls: str) -> bool:
    """Only a lock of the same struct or file is found to be a guard by counting."""
    return owner_of(field) == owner_of(cls)


def load_counts(near: Neighbourhood, counts: Collection[Count]) -> None:
    # Most of what is looked at will not be needed. No row tells of the calls that an edit has added.
    part = near.apart(near.rewritten)
    around = Surroundings(part)
    questions = sorted({question for count in counts for question in _questions(around, count)})
    wanted = {symbol for count in counts for symbol in part.linked(Link.USES, owner_of(count.cls))}
    wanted.update(question.symbol for question in questions)
    complete = {symbol for start in sorted(wanted) for symbol in around.callers([start], 1)}
    near.load_symbols(part.rows)
    for _ in range(_MOST_ROUNDS):
        if not questions:
            return
        complete.update(symbol for symbol, row in part.rows.items() if row.callers == ())
        program, missed = part.program(is_edited=True), {}
        program.calls.callers = callers = _Callers(program.calls.callers, complete)
        for question in questions:
            missed[question] = _answer(question, program, callers, near)
        questions = [question for question in questions if missed[question]]
        complete.update(around.callers(sorted(set().union(*missed.values())), 1, _ROOM * len(counts)))


def _questions(around: Surroundings, count: Count) -> Iterator[_Question]:
    near = around.near
    users = [*near.linked(Link.USES, count.field), *near.rewritten]
    counted = [symbol for symbol in users if any(_accesses(f, count.field) for f in near.after(symbol))]
    counted += around.callers([count.user], 3)
    return (_Question(symbol, count.field, count.cls) for symbol in counted if near.after(symbol))


def _answer(question: _Question, program: Program, callers: _Callers, near: Neighbourhood) -> set[str]:
    """Gives the functions whose callers may yet change it. If there are none, `near` gets what it rests on."""
    function, callers.asked = program.symbols.by_symbol[question.symbol], set()
    accesses = _accesses(function, question.field)
    shared = [a for a in accesses if not (a.private or program.is_private(function, a.address))]
    owners, callers.asked = callers.asked, set()
    is_counted = bool(shared or not accesses) and not program.life_cycles.runs_alone(function, question.cls)
    # One way that sets nothing up is enough, whatever other ways there are.
    uncertain = owners if is_counted else owners | callers.asked
    symbols = {f.symbol for f in uncertain}
    if symbols <= callers.complete:
        near.load_symbols(sorted(f.symbol for f in callers.asked))
        Surroundings(near).callers(sorted(symbols), 1, _ROOM)
    return symbols - callers.complete


def _accesses(function: Function, field: str) -> list[Access]:
    return [access for access in function.accesses if access.field == field]
