"""Interning changes no fact, and leaves one copy of what recurs."""

from msgspec.structs import astuple

from lockcheck.ir.facts import NOTHING_HELD, Function, Hold, Holding, Site
from lockcheck.ir.summary import NO_EFFECT, Lock, Summary
from lockcheck.ir.terms import FIELD, PARAM
from lockcheck.store import codec, interning
from lockcheck.store.interning import Interner

ADDRESS = (FIELD, (PARAM, 0), "pump.lock")


def received(name):
    holding = Holding((Hold(Lock(ADDRESS, "pump.lock", "mutex"), 4000, "p->lock"),), frozenset({"pump.lock"}))
    sites = tuple(Site("prime", (ADDRESS,), held, (), (), 5000) for held in (holding, holding, Holding()))
    function = Function(name, name, "pump.c", 1000, 2000, False, sites=sites, sets=frozenset({"pump.lock"}))
    return codec.unpack(codec.pack(function, Function), Function)


def test_facts_stay_equal():
    function = received("start")
    Interner().function(function)
    assert repr(astuple(function)) == repr(astuple(received("start")))


def test_what_recurs_is_one_object():
    interner, first, second = Interner(), received("start"), received("stop")
    second.summary = Summary()
    interner.function(first)
    interner.function(second)
    lock = first.sites[0].holding.may[0].lock
    assert lock is second.sites[0].holding.may[0].lock
    assert lock.address is second.sites[0].arguments[0]
    assert lock.cls is next(iter(second.sets))
    assert first.sites[0].holding is first.sites[1].holding
    assert first.sites[2].holding is NOTHING_HELD
    assert second.summary is NO_EFFECT


def test_only_what_goes_on_recurring_is_remembered(monkeypatch):
    monkeypatch.setattr(interning, "_GENERATION", 0)
    interner, functions = Interner(), [received(name) for name in ("start", "stop", "prime", "drain", "start")]
    for function in functions:
        interner.function(function)
    first, last = functions[0], functions[-1]
    assert first.sites[0].arguments is last.sites[0].arguments
    assert first.sites[0].span is last.sites[0].span
    assert first.name is not last.name
