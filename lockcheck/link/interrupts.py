"""Which locks are taken in an interrupt, and which are taken where one can arrive."""

import itertools
from collections.abc import Collection, Iterator
from typing import NamedTuple

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function, Hold, Holding
from lockcheck.ir.summary import Lock
from lockcheck.link.chains import Chain
from lockcheck.link.handlers import Handler
from lockcheck.link.places import Place, Step
from lockcheck.link.primitive_effects import ACQUIRE, BH, IRQ, SLEEP, UNMASK, Effect, masks
from lockcheck.link.program import Program
from lockcheck.link.signals import handles_only_faults

SIGNAL = 4
"""Beside IRQ and BH: what interrupts a thread in user space."""
_ARRIVES_BY = {"hardirq": IRQ, "softirq": BH, "interrupt": BH, "signal": SIGNAL}

Usage = tuple[str, int]
"""A lock class, and one of IRQ, BH and SIGNAL."""


class Taker(NamedTuple):
    """A handler that comes to take a lock."""

    handler: Handler
    effect: Effect
    chain: Chain


class Exposure(NamedTuple):
    """An acquisition that an interrupt can follow."""

    why: Step
    """How it is known that the chain starts with that interrupt enabled."""
    enabled: int
    effect: Effect
    chain: Chain
    hold: Hold | None = None
    """The lock is rather held already, and the chain leads to where the interrupt is enabled."""


def taken_in_interrupts(program: Program) -> dict[Usage, list[Taker]]:
    """The most convincing first."""
    found: dict[Usage, list[Taker]] = {}
    for function, handlers in program.handlers.items():
        for handler in handlers:
            if mask := _ARRIVES_BY.get(handler.context or ""):
                for effect, chain in program.effects_of(function, ACQUIRE):
                    lock = effect.lock
                    if lock.cls and (
                        _signal_waits(program, handler, lock) if mask == SIGNAL else program.kind(lock).atomic
                    ):
                        found.setdefault((lock.cls, mask), []).append(Taker(handler, effect, chain))
    return {usage: sorted(takers, key=lambda taker: taker.chain.weakness) for usage, takers in found.items()}


def exposures(program: Program, wanted: Collection[Usage]) -> dict[tuple[Place, Usage], list[Exposure]]:
    """The ways to each such acquisition, the most convincing first."""
    found: dict[tuple[Place, Usage], list[Exposure]] = {}
    by_signals = _outside_signal_handlers(program) if any(mask == SIGNAL for _, mask in wanted) else ()
    for exposure in itertools.chain(_in_the_kernel(program), _by_unmasking(program), by_signals):
        _, enabled, effect, chain, _ = exposure
        for mask in (IRQ, BH, SIGNAL):
            if enabled & mask & ~effect.masked and (usage := (effect.lock.cls, mask)) in wanted:
                found.setdefault((chain.end.place, usage), []).append(exposure)
    return {key: sorted(ways, key=lambda way: way.chain.weakness) for key, ways in found.items()}


def _in_the_kernel(program: Program) -> Iterator[Exposure]:
    for function in program.effects.functions:
        if known := enabled_at_entry(program, function):
            yield from (Exposure(*known, *item) for item in program.effects_of(function, ACQUIRE))


def _by_unmasking(program: Program) -> Iterator[Exposure]:
    """Bottom halves are counted, so they are known to be enabled only in a function that starts so."""
    for holds, effect, chain, holding in program.encounters(UNMASK):
        enabled = (IRQ if effect.lock.kind == "irq" else 0) | BH * runs_in_a_process(program, chain.function)
        masked = masks(holding, program.knowledge.names.mask_bottom_halves)
        if effect.lock.kind == "irq" or (effect.lock.kind and chain.rest is None):
            for hold in (hold for hold in holds if program.excludes(hold.lock.cls)):
                why = Step(Place(chain.function, hold.span), f"`{hold.name}` is held from here")
                yield Exposure(
                    why, enabled, Effect(ACQUIRE, hold.lock, effect.guards, effect.dropped, masked), chain, hold
                )


def _outside_signal_handlers(program: Program) -> Iterator[Exposure]:
    handlers = [f for f, found in program.handlers.items() if any(h.context == "signal" for h in found)]
    inside = reachable(handlers, program.calls.direct_callees)
    for function in (f for f in program.functions if f not in inside) if handlers else ():
        why = Step(Place(function, function.span), f"`{function.name}` runs outside any signal handler")
        for effect, chain in program.effects_of(function, ACQUIRE):
            if chain.rest is None or chain.rest.function in inside:
                yield Exposure(why, SIGNAL, effect, chain)


def enabled_at_entry(program: Program, function: Function) -> tuple[Step, int] | None:
    """How it is known what can interrupt a function when it starts, and what that is."""
    handlers = program.handlers.get(function, ())
    if any(handler.context in ("hardirq", "interrupt", "atomic") for handler in handlers):
        return None
    for handler in handlers:
        if handler.context == "process":
            return Step(handler.at, f"`{function.name}` runs in a process"), IRQ | BH
        if handler.context == "softirq":
            return Step(handler.at, f"`{function.name}` runs in a soft interrupt"), IRQ
    for effect, chain in program.effects_of(function, SLEEP):
        if chain.cost == 0 and not (effect.guards or effect.dropped or effect.lock.kind == "bh"):
            return Step(chain.place, f"`{function.name}` may sleep, so it runs in a process"), IRQ | BH
    return None


def runs_in_a_process(program: Program, function: Function) -> bool:
    """Whether it is known to start with bottom halves enabled."""
    known = enabled_at_entry(program, function)
    return known is not None and bool(known[1] & BH)


def is_a_recursive_read(program: Program, effect: Effect, chain: Chain, holding: Holding) -> bool:
    """Whether it is, or may be, a read lock that passes the writers that wait."""
    kind = program.kind(effect.lock)
    if not (effect.lock.shared and kind.readers_nest):
        return False
    is_masked = effect.masked or masks(holding, program.knowledge.names.mask_bottom_halves)
    return not kind.readers_queue or bool(is_masked) or not runs_in_a_process(program, chain.function)


def _signal_waits(program: Program, handler: Handler, lock: Lock) -> bool:
    """Whether it can come to wait for the thread that it interrupts."""
    return program.kind(lock).in_user_space and not (
        program.is_recursive(lock) or handles_only_faults(program, handler)
    )
