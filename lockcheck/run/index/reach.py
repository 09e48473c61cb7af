"""Loads as much around some edits as it takes to see which claims come, go or change."""

from collections import Counter
from collections.abc import Container, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from lockcheck.ir.facts import Function, Holding
from lockcheck.ir.terms import plain
from lockcheck.link.lock_order import Pair
from lockcheck.link.primitive_effects import REENTER, UNMASK, WAIT
from lockcheck.link.program import Program
from lockcheck.packs.schema import Knowledge
from lockcheck.run.index.mentions import Mention, differing
from lockcheck.run.index.neighbourhood import Neighbourhood
from lockcheck.run.index.outlines import stays_inside
from lockcheck.run.index.rereading import Edits
from lockcheck.run.index.rows import CauseRow, Link
from lockcheck.run.index.surroundings import Surroundings


class _Nestings(NamedTuple):
    """What happens under which lock, as far as other code has a say in whether that is wrong."""

    order: set[Pair]
    others: set[tuple[str, str, str]]
    """The holder's symbol, its lock, and what is waited for or let in."""


def _nestings_of(program: Program) -> _Nestings:
    encounters = (encounter for what in (WAIT, UNMASK, REENTER) for encounter in program.encounters(what))
    others = {(e.chain.function.symbol, hold.lock.cls, e.effect.lock.cls) for e in encounters for hold in e.holds}
    return _Nestings(set(program.order.witnesses), others)


def load_around_the_edits(near: Neighbourhood, edits: Edits) -> None:
    starts = edits.changed | near.reopened
    inside = {s for s in starts - edits.repointed if stays_inside(near.before(s), near.after(s), near.knowledge)}
    names, part = _changed_names(near, edits, inside), near.apart(starts | near.speakers)
    awaited = Surroundings(part).calls(starts, starts - inside, names)
    was, now = (_nestings_of(part.program(is_edited)) for is_edited in (False, True))
    nested = sorted({name for _, *pair in now.others - was.others for name in pair if name})
    near.load_symbols(part.rows)
    around = Surroundings(near)
    around.users(edits.changed, names, awaited + nested)
    around.cycles(now.order - was.order)


def below_the_edits(near: Neighbourhood, edits: Edits) -> Neighbourhood:
    """A new part with the changed functions, those that speak for their contracts, and those that they lock for."""
    part = near.apart(edits.changed | near.speakers)
    for symbol in sorted(near.reopened):
        part.callees(symbol)
    around, names = Surroundings(part), _changed_names(near, edits, ())
    around.calls(edits.changed, (), names)
    around.below(edits.changed, names)
    return part


def recounted(near: Neighbourhood, edits: Edits) -> Iterator[tuple[int, CauseRow]]:
    """The stored causes that count the uses of a field, where an edit may have changed one of those."""
    for symbol in sorted(edits.changed):
        before, after = (Counter(_lockings(side)) for side in (near.before(symbol), near.after(symbol)))
        locks: dict[Mention, set[str]] = {}
        for mention, cls in (before - after) + (after - before):
            locks.setdefault(mention, set()).add(plain(cls))
        for (link, name), classes in sorted(locks.items()):
            below = Surroundings(near).below([symbol], [(link, name)])
            fields = {access.field for callee in below for f in near.after(callee) for access in f.accesses}
            for key, row in near.index.causes(Link.ABOUT, sorted(map(plain, fields | {name}))).items():
                if "" in classes or not classes.isdisjoint(row.diagnostic.locks):
                    yield key, row


def _lockings(variants: tuple[Function, ...]) -> Iterator[tuple[Mention, str]]:
    """Each access and call, once with no class, and once with each that may be held."""
    for function in variants[:1]:
        uses: list[tuple[Mention, Holding]] = [((Link.USES, a.field), a.holding) for a in function.accesses]
        uses += (((Link.CALLS, site.callee), site.holding) for site in function.sites)
        for name, holding in uses:
            yield from ((name, cls) for cls in ("", *holding.must, *(hold.lock.cls for hold in holding.may)))


def _changed_names(near: Neighbourhood, edits: Edits, inside: Container[str]) -> set[Mention]:
    """Of the functions whose edits stay `inside`, the locks are left out: those are taken as they were."""
    names: set[Mention] = set()
    for symbol in edits.changed:
        old, new = near.before(symbol), near.after(symbol)
        if symbol in inside:
            old, new = (tuple(_lockless(function, near.knowledge) for function in side) for side in (old, new))
        names |= differing(old, new, near.knowledge)
    return names | _changed_declarations(near, edits)


def _changed_declarations(near: Neighbourhood, edits: Edits) -> set[Mention]:
    names: set[Mention] = set()
    for path, new in near.units.items():
        old = near.index.unit(path)
        things = {
            name
            for name, _ in {*old.documented_guards, *old.defined_counts} ^ {*new.documented_guards, *new.defined_counts}
        }
        things |= (old.recursive_locks ^ new.recursive_locks) | (old.blank_statics ^ new.blank_statics)
        names |= {(Link.USES, name) for name in things}
        names |= {(Link.CALLS, flow.slot) for flow in set(old.flows) ^ set(new.flows)}
    for symbol in edits.changed:
        before, after = ({flow for f in side for flow in f.flows} for side in (near.before(symbol), near.after(symbol)))
        names |= {(link, flow.slot) for flow in before ^ after for link in (Link.CALLS, Link.REFERS)}
    return names


def _lockless(function: Function, knowledge: Knowledge) -> Function:
    return replace(function, acquisitions=(), sites=tuple(s for s in function.sites if s.callee not in knowledge.calls))
