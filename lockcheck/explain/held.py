"""The locks at one line: the function's own, those that its callers bring, and what follows for sleeping."""

from collections import deque
from collections.abc import Iterator
from enum import StrEnum
from itertools import dropwhile
from typing import NamedTuple

from lockcheck.explain.naming import Locator, Note
from lockcheck.explain.point import Point
from lockcheck.ir.facts import Function, Hold
from lockcheck.ir.graph import span_range
from lockcheck.ir.terms import plain
from lockcheck.link.call_graph import Edge
from lockcheck.link.chains import describe
from lockcheck.link.primitive_effects import SLEEP
from lockcheck.link.program import Program

_FARTHEST_CALLER = 8
_ATOMIC_CONTEXTS = {
    "hardirq": "hard interrupt",
    "softirq": "soft interrupt",
    "interrupt": "interrupt",
    "atomic": "atomic",
}
_SECTIONS = {"irq": "interrupts", "bh": "bottom halves", "preempt": "preemption"}


class Sleeping(StrEnum):
    ALLOWED = "allowed"
    SOMETIMES_FORBIDDEN = "sometimes-forbidden"
    FORBIDDEN = "forbidden"


class Held(NamedTuple):
    lock: str
    """Its class, or the expression where no class is known."""
    kind: str
    atomic: bool
    trace: tuple[Note, ...]
    """Where it is taken, and then each call on the way here."""


class Context(NamedTuple):
    """An interrupt or other atomic context that the line can run in."""

    name: str
    trace: tuple[Note, ...]


class LocksAt(NamedTuple):
    at: Note
    basis: Note | None
    """The nearby code that the answer was taken from, if the line has none that touches memory or calls."""
    reached: bool
    must: tuple[Held, ...]
    may: tuple[Held, ...]
    contexts: tuple[Context, ...]
    sleeping: Sleeping
    sleeps: tuple[Note, ...]
    """How a call on this very line can come to sleep."""
    is_open: bool
    """Code that was not read may call the function, under locks of its own."""


class _Caller(NamedTuple):
    function: Function
    way: tuple[Edge, ...]
    """The calls from it to the line's function."""
    dropped: frozenset[str]
    """What is released along that way."""


def locks_at(program: Program, locator: Locator, function: Function, point: Point, at: Note, line: range) -> LocksAt:
    """`line` holds the offsets of the line's text."""
    must = [_held(program, locator, function, hold, ()) for hold in point.must]
    may = [_held(program, locator, function, hold, ()) for hold in point.may]
    surely = program.certain_entry.must(function) - point.dropped
    callers = list(_callers(program, function, point.always_dropped)) if point.reached else []
    brought: dict[str, Held] = {}
    for family, held in _brought(program, locator, callers):
        brought.setdefault(family, held)
    # An annotation or assertion only says that a caller has the lock; the caller's own trace says more.
    for hold, held in zip(point.must, list(must), strict=True):
        if hold.borrowed and hold.lock.family in brought:
            must[must.index(held)] = brought.pop(hold.lock.family)
    must[:0] = [held for family, held in brought.items() if family in surely]
    may += [held for family, held in brought.items() if family not in surely]

    contexts = tuple(
        {context.name: context for context in reversed(list(_contexts(program, locator, callers)))}.values()
    )
    if any(held.atomic for held in must) or (contexts and _is_always_atomic(program, function, set())):
        sleeping = Sleeping.FORBIDDEN
    else:
        sleeping = Sleeping.SOMETIMES_FORBIDDEN if contexts or any(held.atomic for held in may) else Sleeping.ALLOWED
    basis = locator.note(function, point.span or function.span, "after" if point.after else "before")
    return LocksAt(
        at,
        None if basis.line == at.line else basis,
        point.reached,
        tuple(must),
        tuple(may),
        contexts,
        sleeping,
        _sleeps(program, locator, function, line),
        program.is_open(function),
    )


def _callers(program: Program, function: Function, dropped: frozenset[str]) -> Iterator[_Caller]:
    """The function itself and then each call that leads to it, nearest first."""
    start = _Caller(function, (), dropped)
    queue, seen = deque([start]), {(function, dropped)}
    yield start
    while queue:
        callee = queue.popleft()
        for edge in program.callers(callee.function) if len(callee.way) < _FARTHEST_CALLER else ():
            yield _Caller(edge.caller, (edge, *callee.way), callee.dropped)
            onward = callee.dropped | edge.site.holding.dropped
            if (edge.caller, onward) not in seen and not edge.is_through_parameter:
                seen.add((edge.caller, onward))
                queue.append(_Caller(edge.caller, (edge, *callee.way), onward))


def _brought(program: Program, locator: Locator, callers: list[_Caller]) -> Iterator[tuple[str, Held]]:
    for borrowed in (False, True):
        for function, way, dropped in callers:
            for hold in way[0].site.holding.may if way else ():
                if hold.borrowed == borrowed and hold.lock.family not in dropped:
                    yield hold.lock.family, _held(program, locator, function, hold, way)
    for function, way, dropped in callers:
        for handler in program.handlers.get(function, ()):
            for cls in sorted(set(handler.holds) - dropped):
                first = locator.note(*handler.at, f"runs as `{handler.how}`, with `{cls}` held")
                atomic = cls in program.knowledge.kinds and program.knowledge.kinds[cls].atomic
                yield cls, Held(cls, "", atomic, (first, *_calls(locator, way)))


def _held(program: Program, locator: Locator, function: Function, hold: Hold, way: tuple[Edge, ...]) -> Held:
    lock = hold.lock
    if hold.borrowed:
        message = f"expects its caller to hold `{hold.name}`"
    elif lock.kind == lock.cls and lock.kind in _SECTIONS:
        message = f"disables {_SECTIONS[lock.kind]}"
    else:
        message = f"takes `{hold.name}`" + (" for reading" if lock.shared else "")
    message += f" through `{plain(hold.through)}`" if hold.through else ""
    trace = (locator.note(function, hold.span, message), *_calls(locator, way))
    return Held(plain(lock.cls) or hold.name, lock.kind, program.kind(lock).atomic, trace)


def _calls(locator: Locator, way: tuple[Edge, ...]) -> list[Note]:
    return [locator.note(edge.caller, edge.site.span, describe(edge)) for edge in way]


def _contexts(program: Program, locator: Locator, callers: list[_Caller]) -> Iterator[Context]:
    for function, way, _ in callers:
        for handler in program.handlers.get(function, ()):
            if (name := _ATOMIC_CONTEXTS.get(handler.context or "")) and not _passes_a_sleeping_lock(program, way):
                first = locator.note(*handler.at, f"registers `{function.name}` by `{handler.how}`")
                yield Context(name, (first, *_calls(locator, way)))


def _passes_a_sleeping_lock(program: Program, way: tuple[Edge, ...]) -> bool:
    """Code that holds a mutex expects no interrupt as its caller: a pointer on the way has another target there."""
    guessed = list(dropwhile(lambda edge: edge.choices < 2, way))[1:]
    return any(program.kind(hold.lock).sleeps for edge in guessed for hold in edge.site.holding.may)


def _is_always_atomic(program: Program, function: Function, seen: set[Function]) -> bool:
    """Whether every way into the function starts in an atomic handler."""
    if function in seen:
        return True
    seen.add(function)
    if any(handler.context not in _ATOMIC_CONTEXTS for handler in program.handlers.get(function, ())):
        return False
    return not program.is_open(function) and all(
        _is_always_atomic(program, edge.caller, seen) for edge in program.callers(function)
    )


def _sleeps(program: Program, locator: Locator, function: Function, line: range) -> tuple[Note, ...]:
    effects = program.effects
    found = [(effect, chain) for _, effect, chain in effects.primitives.of_locking(function)]
    found += [item for site in function.sites for item in effects.at(function, site)]
    chains = (chain for effect, chain in found if effect.what == SLEEP and span_range(chain.span)[0] in line)
    best = min(chains, key=lambda chain: chain.weakness, default=None)
    steps = best.steps(f"{best.end.label} may sleep") if best else []
    return tuple(locator.note(step.at.function, step.at.span, step.message) for step in steps)
