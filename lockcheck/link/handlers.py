"""Functions that the platform calls: in which context, and through what they can be waited for."""

from collections.abc import Iterator
from typing import NamedTuple

from lockcheck.ir.facts import Function, Site
from lockcheck.ir.graph import parameter_slot
from lockcheck.ir.lock_classes import is_private_name
from lockcheck.ir.terms import (
    ANY,
    FIELD,
    FUNCTION,
    LOAD,
    LOCAL,
    PARAM,
    VALUE,
    Term,
    binary,
    const,
    object_of,
    place_name,
    plain,
    truth_of,
)
from lockcheck.link.places import Place
from lockcheck.link.pointer_targets import Pointers
from lockcheck.link.symbols import Symbols
from lockcheck.packs.schema import Knowledge, Mode

BY_OBJECT = frozenset(("work", "timer", "tasklet", "napi", "rcu", "queue", "completion", "srcu"))
"""The channels on which a wait always says what it is for."""


class Handler(NamedTuple):
    function: Function
    context: str | None
    channel: str | None
    object: str | None
    """The field or global by which it is waited for."""
    how: str
    """The call, macro or slot that registers it."""
    at: Place
    holds: tuple[str, ...] = ()
    under: str | None = None


def object_name(address: Term, knowledge: Knowledge) -> str | None:
    """A name for a work item or timer, which is the same for the item and for the platform's structs inside it."""
    inner = address
    while inner[0] == FIELD and plain(inner[2]) in knowledge.names.item_members and place_name(inner[1]):
        inner = inner[1]
    return place_name(inner)


def awaited_name(term: Term, channel: str | None, function: Function, knowledge: Knowledge) -> str | None:
    """What ties a wait to its object: the field or global that is, or points to, that object. Or a thread's handle."""
    if term[0] == LOAD and channel != "sysfs":
        term = term[1]
    if channel == "thread" and object_of(term)[0] in (LOCAL, VALUE) and not place_name(term):
        return f"{function.symbol}:{object_of(term)[1]}"
    return object_name(term, knowledge)


def find_handlers(symbols: Symbols, pointers: Pointers) -> list[Handler]:
    knowledge = symbols.knowledge
    found = list(_registered_by_calls(symbols, pointers))
    stored = {(handler.function, handler.channel) for handler in found if handler.object}
    for path, unit in symbols.units.items():
        for symbol, context, channel, name, _ in unit.registrations:
            if target := symbols.resolve_from(symbol, path, None):
                found.append(Handler(target, context, channel, name, "its definition", Place(target, target.span)))
    for slot, functions in pointers.targets.items():
        if (known := knowledge.slot(slot)) and not known.alone:
            found += [
                Handler(f, known.context, known.channel, None, plain(slot), Place(f, f.span), known.holds, known.under)
                for f in functions
                if not known.channel or (f, known.channel) not in stored
            ]
    soft = run_in_softirq(symbols)
    # An item that is set up anew for each use runs there only what its queuer puts into it.
    by_queuers = {h.object for h in found if h.object in soft and h.at.function in soft[h.object]}
    return [
        h._replace(context="softirq")
        if h.channel == "work" and h.object in soft and (h.object not in by_queuers or h.at.function in soft[h.object])
        else h
        for h in found
    ]


def _registered_by_calls(symbols: Symbols, pointers: Pointers) -> Iterator[Handler]:
    knowledge = symbols.knowledge
    registering = {name: primitive.registers for name, primitive in knowledge.calls.items() if primitive.registers}
    for function, site in symbols.primitive_calls(registering):
        for entry in registering[site.callee]:
            arguments, where = site.arguments, entry.function
            if site.indirect or max(where if isinstance(where, int) else 0, entry.object or 0) >= len(arguments):
                continue
            objects = [handle for span, handle in function.handles if span == site.span] or [ANY]
            objects = objects if entry.object is None else [arguments[entry.object]]
            context, at = _context(entry.context, entry.mode, site, knowledge), Place(function, site.span)
            for name in dict.fromkeys(awaited_name(each, entry.channel, function, knowledge) for each in objects):
                if isinstance(where, int):
                    targets = _functions(arguments[where], function, symbols, pointers)
                else:
                    targets = pointers.held_by(name or "", where)
                yield from (Handler(f, context, entry.channel, name, site.callee, at, entry.holds) for f in targets)


def _context(usual: str, mode: Mode | None, site: Site, knowledge: Knowledge) -> str:
    """Where the flags are not known, it is what both contexts have in common."""
    if mode is None or mode.argument >= len(site.arguments):
        return usual
    is_set = truth_of(binary("&", site.arguments[mode.argument], const(knowledge.constants[mode.flag])))
    if is_set is None:
        return "process" if "process" in (usual, mode.context) else "interrupt"
    return mode.context if is_set else usual


def queueings(symbols: Symbols) -> Iterator[tuple[str, str, Place]]:
    """The names of a queue and of a work item that is put on it, and where."""
    knowledge = symbols.knowledge
    queueing = {name: call.queues for name, call in knowledge.calls.items() if call.queues is not None}
    for function, site in symbols.primitive_calls(queueing):
        if (at := queueing[site.callee]) < len(site.arguments):
            queue = knowledge.calls[site.callee].queue or awaited_name(
                site.arguments[at - 1], "queue", function, knowledge
            )
            if queue and (item := awaited_name(site.arguments[at], "work", function, knowledge)):
                yield queue, item, Place(function, site.span)


def run_in_softirq(symbols: Symbols) -> dict[str, set[Function]]:
    """The work items that are put on a queue without a thread, each with the functions that do so."""
    knowledge = symbols.knowledge
    queues: set[str | None] = set(knowledge.names.softirq_queues)
    making = {name: call.makes_queue for name, call in knowledge.calls.items() if call.makes_queue}
    for function, site in symbols.primitive_calls(making):
        if _context("process", making[site.callee], site, knowledge) == "softirq":
            queues.update(place_name(handle) for span, handle in function.handles if span == site.span)
    found: dict[str, set[Function]] = {}
    for queue, item, at in queueings(symbols):
        if queue in queues:
            found.setdefault(item, set()).add(at.function)
    return found


def _functions(pointer: Term, function: Function, symbols: Symbols, pointers: Pointers) -> list[Function]:
    if pointer[0] == PARAM:
        return list(pointers.of(parameter_slot(function.symbol, pointer[1])))
    if pointer[0] == LOAD and is_private_name(slot := place_name(pointer[1]) or ""):
        return list(pointers.of(slot))
    target = symbols.resolve(pointer[1], function) if pointer[0] == FUNCTION else None
    return [target] if target else []
