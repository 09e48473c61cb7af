"""Interning changes no fact, and leaves one copy of what recurs."""

from msgspec.structs import astuple

from lockcheck.ir.facts import NOTHING_HELD, Function, Hold, Holding, Site
from lockcheck.ir.summary import NO_EFFECT, Lock, Summary
from lockcheck.ir.terms import FIELD, PARAM
from lockcheck.store import codec
from lockcheck.store.interning import Interner

ADDRESS = (FIELD, (PARAM, 0), "pump.lock")


def received(name, interner=None):
    holding = Holding((Hold(Lock(ADDRESS, "pump.lock", "mutex"), 4000, "p->lock"),), frozenset({"pump.lock"}))
    sites = tuple(Site("prime", (ADDRESS,), held, (), (), 5000) for held in (holding, holding, Holding()))
    function = Function(name, name, "pump.c", 1000, 2000, False, sites=sites, sets=frozenset({"pump.lock"}))
    return codec.unpack(codec.pack(function, Function), Function, interner)


def test_facts_stay_equal():
    assert repr(astuple(received("start", Interner()))) == repr(astuple(received("start")))


def test_what_recurs_is_one_object():
    interner = Interner()
    first, second = received("start", interner), received("stop", interner)
    lock = first.sites[0].holding.may[0].lock
    assert lock is second.sites[0].holding.may[0].lock
    assert lock.address is second.sites[0].arguments[0]
    assert lock.cls is next(iter(second.sets))
    assert first.sites[0].holding is first.sites[1].holding
    assert first.sites[2].holding is NOTHING_HELD
    assert first.sites[0].arguments is second.sites[0].arguments
    assert first.sites[0].span is second.sites[0].span
    assert lock.address[2] is lock.cls
    assert codec.unpack(codec.pack(Summary(), Summary), Summary, interner) is NO_EFFECT
