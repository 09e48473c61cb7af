"""State machines: for each state field, who moves it from where to where, and under which locks."""

from collections.abc import Callable, Collection, Iterable
from itertools import groupby
from typing import NamedTuple

from lockcheck.explain.naming import Locator, Note, member, owner
from lockcheck.explain.prior_states import prior_states
from lockcheck.ir.errors import InputError, suggestion
from lockcheck.ir.facts import Function, Transition
from lockcheck.ir.graph import Graph
from lockcheck.ir.terms import plain
from lockcheck.link.program import Program

ANY_STATE = "*"


class Move(NamedTuple):
    old: str
    new: str
    at: Note
    locks: tuple[str, ...]
    """Held on every path, by the function or by all its callers."""
    exchange: bool
    reverts: tuple[str, ...] = ()
    """If it takes back a state that the same path published: the three states of that path."""


class Machine(NamedTuple):
    field: str
    moves: tuple[Move, ...]

    @property
    def states(self) -> list[str]:
        return [state for state in dict.fromkeys(s for move in self.moves for s in move[:2]) if state != ANY_STATE]


def find_machines(
    program: Program, locator: Locator, named: Collection[str], graph_of: Callable[[Function], Graph | None]
) -> list[Machine]:
    """Those with two states or more that a named file moves. A field that is only ever set comes last."""
    wanted = [
        (function, step)
        for steps in program.machines.values()
        if any(function.path in named for function, _ in steps)
        and len({state for _, step in steps for state in (step.old, step.new)} - {ANY_STATE}) > 1
        for function, step in steps
    ]
    moves: dict[str, set[Move]] = {}
    # By file, so that each is opened once.
    for function, steps in groupby(sorted(wanted, key=lambda i: (i[0].path, i[0].span)), key=lambda i: i[0]):
        own = [step for _, step in steps]
        graph = graph_of(function) if any(map(_is_blind_store, own)) else None
        for step in own:
            move = _move(program, locator, function, step)
            olds = prior_states(graph, step.span) if graph and _is_blind_store(step) else None
            moves.setdefault(step.field, set()).update(move._replace(old=old) for old in olds or (step.old,))
    machines = [Machine(plain(field), tuple(sorted(own, key=lambda m: (m.at, m)))) for field, own in moves.items()]
    return sorted(machines, key=lambda machine: (all(move.old == ANY_STATE for move in machine.moves), machine))


def _is_blind_store(step: Transition) -> bool:
    return step.old == ANY_STATE and not step.exchange


def _move(program: Program, locator: Locator, function: Function, step: Transition) -> Move:
    reverts = [
        succession.states
        for succession in function.successions
        if (succession.field, succession.second, *succession.states[1:]) == (step.field, step.span, step.old, step.new)
        and program.is_revert(succession)
    ]
    held = (program.certain_entry.must(function) - step.holding.dropped) | step.holding.must
    locks = tuple(sorted({plain(cls) for cls in held if program.excludes(cls)}))
    return Move(step.old, step.new, locator.note(function, step.span), locks, step.exchange, min(reverts, default=()))


def pick_machines(machines: Iterable[Machine], wanted: str) -> list[Machine]:
    """By `struct.field`, or by either half."""
    machines = list(machines)
    picked = [m for m in machines if m.field == wanted] or [
        m for m in machines if wanted in (owner(m.field), member(m.field))
    ]
    if not picked:
        offer = suggestion(wanted, (machine.field for machine in machines))
        raise InputError(f"--field: no state machine is kept in `{wanted}`{offer}")
    return picked
