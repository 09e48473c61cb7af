"""Looks for a path on which a lock is known not to be held."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from lockcheck.ir.facts import OPTIONAL, READER, WRITER, Function, Guards, Hold, Holding, Requirement
from lockcheck.ir.graph import Span
from lockcheck.ir.lock_classes import embedding_field, is_private_name
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import ANY, FIELD, GLOBAL, LOAD, PARAM, Term, object_of, plain, surely_distinct
from lockcheck.link.call_graph import Edge
from lockcheck.link.chains import Chain
from lockcheck.link.places import Place, Step
from lockcheck.link.primitive_effects import ACQUIRE, SLEEP, Effect
from lockcheck.link.program import Program
from lockcheck.packs.schema import UNCHECKED

_MOST_VISITS = 200
"""A budget: the callers that one search looks at."""


class Unlocked(NamedTuple):
    why: Step
    """How it is known that the path starts without the lock."""
    chain: Chain
    """From that start, inward."""


class Unmet(NamedTuple):
    why: Step
    chain: Chain
    hold: Hold | None = None
    """The lock, if the start holds it in the wrong mode."""


def may_hold(holding: Holding, lock: Lock) -> bool:
    """A pack knows no file's mark on a class, and takes a struct that wraps a lock for that lock."""
    return any(
        (plain(hold.lock.cls) == plain(lock.cls) and not _is_another(hold.lock.address, lock.address))
        or lock.address[:2] == (FIELD, hold.lock.address)
        or not hold.lock.cls
        or _may_point_there(hold.lock, lock)
        or (lock.address[0] == LOAD and hold.lock.cls != hold.lock.kind)
        for hold in holding.may
    )


def _may_point_there(held: Lock, wanted: Lock) -> bool:
    """A lock inside a generic struct has another class where that struct is reached through a pointer."""
    one, other = held.address, wanted.address
    is_alike = one[0] == other[0] == FIELD and one[2] == other[2] and held.cls != wanted.cls
    return is_alike and not {one[1][0], other[1][0]} <= {FIELD, GLOBAL}


def _is_another(held: Term, wanted: Term) -> bool:
    """The pointers of two objects may well lead to one lock."""
    return surely_distinct(held, wanted) and object_of(held)[0] != LOAD


def unlocked_paths(program: Program, start: Chain, lock: Lock, guards: Guards = ()) -> Iterator[Unlocked]:
    """The ways to the place of `start` without `lock`. An unread caller, or one that may lock unseen, is none."""
    return (Unlocked(why, chain) for why, chain, _ in _search(program, start, lock, guards, None, _demands))


def unmet(
    program: Program, function: Function, needed: Requirement, declares: Callable[[Function, Lock], bool]
) -> Iterator[Unmet]:
    """The same for what the code declares. A caller that `declares` the lock too answers for its own callers."""
    lock, holding = needed.locks[0], needed.holding
    start = Chain(len(needed.premises), 0, function, needed.span, needed.name, needed.premises)
    if function.is_unchecked or UNCHECKED in holding.must:
        return
    if hold := _in_the_wrong_mode(holding, lock, needed.mode):
        yield from _by_mode(program, start, hold)
    elif not _may_meet(program, holding, lock, needed) and lock.cls not in holding.dropped:
        yield from _search(program, start, lock, needed.guards, needed, declares)


def _search(
    program: Program,
    start: Chain,
    lock: Lock,
    guards: Guards,
    needed: Requirement | None,
    declares: Callable[[Function, Lock], bool],
) -> Iterator[Unmet]:
    function, others = start.function, needed.locks[1:] if needed else ()
    queue: list[tuple[Function, Effect, Chain]] = [(function, Effect(ACQUIRE, lock, guards, frozenset()), start)]
    seen = {(function, start.span)}
    for current, effect, chain in queue:
        locks = (effect.lock, *others)
        if (current is not function and any(declares(current, each) for each in locks)) or current.is_unchecked:
            continue
        if any(_may_lock_first(program, current, each, chain.span) for each in locks if each.cls):
            continue
        if not effect.guards and effect.lock.cls:
            whys = [
                _evidence_against(program, current, each, needed, chain.span)
                if needed
                else _starts_without(program, current, each)
                for each in locks
            ]
            if whys[0] and all(whys):
                yield Unmet(whys[0], chain)
                continue
        owner = object_of(effect.lock.address)
        for edge in program.callers(current):
            fresh = owner[0] == PARAM and edge.site.fresh >> owner[1] & 1
            # A comment does not say which argument the lock is for.
            fresh = fresh or (needed is not None and needed.is_comment and edge.site.fresh)
            is_new = (edge.caller, edge.site.span) not in seen and len(seen) < _MOST_VISITS
            if is_new and not (fresh or _is_vague(program, edge)):
                lifted = program.effects.lift(edge, effect, chain)
                # A function that is handed over runs under whatever its receiver takes.
                if not lifted or (edge.site.arguments and not edge.arguments):
                    continue
                holding, wanted = edge.site.holding, lifted[0].lock
                if needed and not edge.via and (hold := _in_the_wrong_mode(holding, wanted, needed.mode)):
                    yield from _by_mode(program, lifted[1], hold)
                elif not any(_may_meet(program, hop.site.holding, wanted, needed) for hop in (edge, *edge.via)):
                    seen.add((edge.caller, edge.site.span))
                    queue.append((edge.caller, *lifted))


def _is_vague(program: Program, edge: Edge) -> bool:
    """Whether the locks at the call do not tell with which the callee starts."""
    primitive = program.knowledge.calls.get(edge.site.callee)
    takes_one = primitive is not None and primitive.hands_over
    return takes_one or edge.is_through_parameter or UNCHECKED in edge.site.holding.must


def _is_a_reader(program: Program, lock: Lock) -> bool:
    """Whether it is a section that only holds a grace period up. Any code that cannot sleep does that too."""
    kind = program.named_kinds.get(lock.cls)
    return kind is not None and kind.defers_frees and kind.atomic


def _may_meet(program: Program, holding: Holding, lock: Lock, needed: Requirement | None) -> bool:
    if not holding.may:
        return False
    if needed and needed.by in program.knowledge.iterators:
        return True  # Any lock may be the one that the list's updaters hold.
    for each in (lock, *(other._replace(address=ANY) for other in needed.locks[1:])) if needed else (lock,):
        if _is_a_reader(program, each):
            if any(_may_serve_as(program, hold.lock, each) for hold in holding.may):
                return True
        elif may_hold(holding, each):
            return True
    return False


def _may_serve_as(program: Program, held: Lock, reader: Lock) -> bool:
    if held.cls == reader.cls or not (held.kind or program.takers(held.cls)):
        return True
    return program.kind(held).atomic and reader.cls not in program.knowledge.names.exact_sections


def _in_the_wrong_mode(holding: Holding, lock: Lock, mode: str) -> Hold | None:
    if mode not in (READER, WRITER) or not lock.cls:
        return None
    holds = [hold for hold in holding.may if may_hold(Holding((hold,)), lock)]
    is_wrong = all(
        hold.lock.cls == lock.cls
        and not hold.lock.loose
        and (hold.lock.shared if mode == WRITER else hold.lock.kind and not hold.lock.shared)
        for hold in holds
    )
    return holds[0] if holds and is_wrong else None


def _by_mode(program: Program, chain: Chain, hold: Hold) -> Iterator[Unmet]:
    """A callee that gives the lock up and takes it again may have changed its mode, which no summary tells."""
    for site in (site for site in chain.function.sites if site.span != chain.span and site.holding.may_have(hold)):
        for edge in program.calls.edges(chain.function, site):
            if any(effect.lock.cls == hold.lock.cls for effect, _ in program.effects_of(edge.callee, ACQUIRE)):
                return
    how = "reading" if hold.lock.shared else "writing"
    yield Unmet(Step(Place(chain.function, hold.span), f"`{hold.name}` is held for {how}"), chain, hold)


def _evidence_against(program: Program, function: Function, lock: Lock, needed: Requirement, at: Span) -> Step | None:
    """Beside a declaration, more counts as evidence than beside a guess."""
    name, is_reader = function.name, _is_a_reader(program, lock)
    handlers = program.handlers.get(function, ())
    if is_reader and any(handler.context != "process" or handler.under for handler in handlers):
        return None
    if needed.by in program.knowledge.iterators:
        holds = function.demands or any(handler.holds for handler in handlers)
        return _starts_without(program, function, lock) if handlers and not holds else None
    if why := _starts_without(program, function, lock):
        return why
    if _demands(function, lock) or any(i.hold.lock.cls == lock.cls for i in function.imbalances):
        return None
    # Where a caller does hold it, the fault is the sleep.
    is_held = any(lock.cls in edge.site.holding.must for edge in program.callers(function))
    if (is_reader or program.kind(lock).atomic) and not is_held and (span := _sleep(program, function)):
        return Step(Place(function, span), f"`{name}` may sleep here, so no caller holds `{plain(lock.cls)}`")
    if is_reader and handlers and not any(lock.cls in handler.holds for handler in handlers):
        return Step(handlers[0].at, f"`{name}` is called where it may sleep, so outside any read section")
    own = next((a.hold for a in function.acquisitions if a.hold.lock.cls == lock.cls and a.hold.span < at), None)
    if own and program.kind(own.lock).nests and at == needed.span:
        if not any(_may_meet(program, edge.site.holding, lock, needed) for edge in program.callers(function)):
            return Step(Place(function, own.span), f"`{name}` has a section of its own, which has ended by then")
    if name in program.knowledge.names.entry_points:
        return Step(Place(function, function.span), "the program starts here")
    is_called = program.callers(function) or (not function.static and program.symbols.callers_by_name(name))
    if needed.is_checked and not is_called and (not function.static or program.is_open(function)):
        return Step(Place(function, function.span), f"`{name}` does not ask its callers for the lock")
    return None


def _sleep(program: Program, function: Function) -> Span:
    """A place where it sleeps, whatever its arguments and its caller's locks."""
    if span := _own_sleep(program, function):
        return span
    for effect, chain in program.effects_of(function, SLEEP):
        is_certain = not (chain.cost or effect.guards or effect.dropped or any(e.choices for e in chain.edges()))
        if is_certain and _own_sleep(program, chain.end.function):
            return chain.span
    return 0


def _own_sleep(program: Program, function: Function) -> Span:
    for hold, waits, holding, guards, premises in function.acquisitions:
        if waits and program.kind(hold.lock).sleeps and not (guards or premises or holding.dropped):
            return hold.span
    for site in function.sites:
        primitive = None if site.indirect else program.knowledge.calls.get(site.callee)
        if primitive and primitive.sleeps and not (primitive.drops or primitive.defers or primitive.enables_interrupts):
            if not (site.guards or site.premises or site.holding.dropped):
                return site.span
    return 0


def _demands(function: Function, lock: Lock) -> bool:
    return any(demand.lock.cls == lock.cls for demand in function.demands)


def _may_lock_first(program: Program, function: Function, lock: Lock, before: Span) -> bool:
    """Whether it takes the lock only at times, or a call that was not read or understood may have taken it."""
    if any(a.hold.lock.cls == lock.cls and any(p.kind == OPTIONAL for p in a.premises) for a in function.acquisitions):
        return True
    if program.kind(lock).joins_a_transaction and _joins_before(program, function, lock, before):
        return True
    for site in function.sites:
        if site.span < before and lock.address in site.arguments and lock.address[0] in (FIELD, GLOBAL):
            if site.callee not in program.knowledge.calls and not program.symbols.resolve(site.callee, function):
                return True
    return any(span != before for span in program.hidden_effects.takings(function, lock.cls))


def _joins_before(program: Program, function: Function, lock: Lock, before: Span) -> bool:
    """Whether an earlier callee takes such a lock. A transaction keeps them to its end, so it need not give it back."""
    callees = (e.callee for site in function.sites if site.span < before for e in program.calls.edges(function, site))
    takings = (effect.lock for callee in callees for effect, _ in program.effects_of(callee, ACQUIRE))
    return any(taken.cls == lock.cls and taken.subclass for taken in takings)


def _starts_without(program: Program, function: Function, lock: Lock) -> Step | None:
    for handler in program.handlers.get(function, ()):
        is_a_task = handler.context == "process" and handler.how in program.knowledge.calls
        if (handler.channel or is_a_task) and lock.cls not in handler.holds:
            return Step(handler.at, f"`{function.name}` is registered here, and starts with no lock")
    if _demands(function, lock) or any(i.hold.lock.cls == lock.cls for i in function.imbalances):
        return None
    if slot := _public_slot(program, function, lock):
        return Step(Place(function, function.span), f"`{plain(slot)}` is called by code that cannot see this lock")
    for hold, waits, holding, guards, premises in function.acquisitions:
        optional = guards or premises or program.kind(hold.lock).nests
        if hold.lock.cls == lock.cls and waits and not (optional or hold.lock.subclass or holding.dropped):
            return Step(
                Place(function, hold.span), f"`{function.name}` takes `{hold.name}` itself, so no caller holds it"
            )
    return None


def _public_slot(program: Program, function: Function, lock: Lock) -> str | None:
    """The framework's operation that a function implements, if that is its only use and the lock is private."""
    slots = program.pointers.slots_of.get(function, ())
    if not is_private_name(lock.cls) or not slots or any(is_private_name(s) or "#" in s or s[0] == "?" for s in slots):
        return None
    if any("." not in slot for slot in slots):
        return None  # A variable says nothing of who reads it.
    if "." not in plain(lock.cls) and all(taker.path != function.path for taker in program.takers(lock.cls)):
        return None  # Only the file that owns the lock could have taken it, and that may be the framework.
    # Frameworks are often given a driver's mutex or queue, to lock around its operations.
    may_be_lent = "." in plain(lock.cls) and (program.kind(lock).sleeps or embedding_field(lock.address))
    may_hold_it = any(not known or known.under for known in map(program.knowledge.slot, slots))
    if (may_be_lent and may_hold_it) or _may_be_left(program, function, lock):
        return None
    if any(not edge.site.indirect for edge in program.callers(function)):
        return None
    callers = {caller for slot in slots for caller in program.calls.through(slot)}
    theirs = frozenset[str]().union(*map(program.private_types, program.takers(lock.cls)))
    sees_it = any(_demands(caller, lock) or not theirs.isdisjoint(program.private_types(caller)) for caller in callers)
    return slots[0] if callers.isdisjoint(program.takers(lock.cls)) and not sees_it else None


def _may_be_left(program: Program, function: Function, lock: Lock) -> bool:
    """Whether a fellow operation leaves the lock to it, as an iterator's `start` does."""
    tables = program.pointers.tables_of
    takers = program.contracts.uneven_in(lock.cls, True)
    return any(table in tables.get(function, ()) for taker in takers for table in tables.get(taker, ()))
