"""The need that an access which lacks its guard happens while other tasks use the object."""

from collections.abc import Iterator
from dataclasses import dataclass

from lockcheck.ir.facts import Function, Holding
from lockcheck.ir.terms import LOCAL, object_of
from lockcheck.link.chains import Chain
from lockcheck.link.lock_lives import DESTROY, INITIALISE
from lockcheck.link.places import Place
from lockcheck.link.program import Program
from lockcheck.verify.claims import Need, Verdict
from lockcheck.verify.premises import last_puts


@dataclass(frozen=True)
class Unguarded(Need):
    chain: Chain
    """From where the path starts without the lock."""
    cls: str
    holding: Holding
    """At the chain's end."""
    theirs: frozenset[str] | None = None
    """The classes that the other side may hold, if that side is known."""

    def screen(self, program: Program) -> Verdict:
        return Verdict(unknown=tuple(self._unknown(program)))

    def _unknown(self, program: Program) -> Iterator[str]:
        chain, start = self.chain, self.chain.function
        others = set(filter(program.excludes, program.must_hold(chain.end.function, self.holding))) - {self.cls}
        others |= {hold.lock.family for edge in chain.edges() for hold in edge.site.holding.may}
        if others and (self.theirs is None or not self.theirs.isdisjoint(others)):
            yield "that no other lock guards it here"
        is_dead = any(handler.channel == "rcu" for handler in program.handlers.get(start, ()))
        sets_up = any(_sets_something_up(program, link.function) for link in chain.links())
        sets_up |= helps_to_set_up(program, start, self.cls)
        is_dead |= any(_destroys(program, link.function, self.cls) for link in chain.links())
        is_dead |= bool(last_puts(chain))
        if stop := _stop_before(program, chain):
            yield f"that other code still uses the object after `{stop}`"
        if _is_quiet(program, start) or is_dead or sets_up or program.life_cycles.runs_alone(start, self.cls):
            yield "that the object is shared by then"


def _stop_before(program: Program, chain: Chain) -> str | None:
    """The call by which a function on the way first brings deferred code to an end, as a reset or a removal does."""
    calls = program.knowledge.calls
    earlier = (site.callee for link in chain.links() for site in link.function.sites if site.span < link.span)
    return next((name for name in earlier if name in calls and calls[name].waits_for not in (None, "completion")), None)


def _is_quiet(program: Program, function: Function) -> bool:
    return any(map(program.knowledge.names.is_quiet, program.pointers.slots_of.get(function, ())))


def _sets_something_up(program: Program, function: Function) -> bool:
    calls = program.knowledge.calls
    return any(calls[site.callee].initialises for site in function.sites if site.callee in calls)


def _destroys(program: Program, function: Function, cls: str) -> bool:
    """Nobody else may be using an object whose lock is about to go."""
    own = (event for event in program.lives.of(function, DESTROY) if event.chain.rest is None)
    return any(event.effect.lock.cls == cls for event in own)


def follows_its_init(program: Program, chain: Chain, cls: str) -> bool:
    """Whether the last function on the way, or its caller, has just set the lock up."""
    return any(
        event.effect.lock.cls == cls and event.chain.span < link.span and event.chain.length <= 1
        for link in list(chain.links())[-2:]
        for event in program.lives.of(link.function, INITIALISE)
    )


def helps_to_set_up(program: Program, function: Function, cls: str) -> bool:
    """Whether the function that sets the lock up runs it from its stack, and so must wait for it before returning."""
    handlers = program.handlers.get(function, ())
    return bool(handlers) and all(
        _is_on_the_stack(handler.at)
        and any(event.effect.lock.cls == cls for event in program.lives.of(handler.at.function, INITIALISE))
        for handler in handlers
    )


def _is_on_the_stack(registration: Place) -> bool:
    sites = (site for site in registration.function.sites if site.span == registration.span)
    return any(object_of(item)[0] == LOCAL for site in sites for item in site.arguments[:1])


def runs_at_any_time(program: Program, function: Function) -> bool:
    """Whether an event or a user starts it, so that no framework keeps it in turn with other code."""
    return any(handler.channel or handler.context == "process" for handler in program.handlers.get(function, ()))


def takes_it_elsewhere(program: Program, chain: Chain, cls: str) -> bool:
    """Code that takes the lock for other work walks without it on purpose, and its callers may hold another."""
    return any(link.function in program.takers(cls) for link in chain.links())


def expects_company(program: Program, function: Function) -> bool:
    """Whether it shows that other tasks run by then: an event starts it, or it takes some lock against them."""
    return runs_at_any_time(program, function) or any(program.kind(a.hold.lock).excludes for a in function.acquisitions)


def runs_beside(program: Program, rival: Function, function: Function, cls: str) -> bool:
    """Whether some other task can run `rival` while `function` uses the object."""
    own, tables = program.starts(function), program.pointers.tables_of
    own_tables = {table for start in own for table in tables.get(start, ())}

    def takes_turns(start: Function) -> bool:
        """Deferred code does not run beside itself, and a framework may keep a table's operations in turn."""
        if own == {start} and any(h.channel not in (None, "sysfs") for h in program.handlers.get(start, ())):
            return True
        is_a_fellow = rival is not function and not own_tables.isdisjoint(tables.get(start, ()))
        return is_a_fellow and not runs_at_any_time(program, start)

    return any(
        not (takes_turns(start) or _is_quiet(program, start) or program.life_cycles.runs_alone(start, cls))
        for start in program.starts(rival)
    )
