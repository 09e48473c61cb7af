"""The need that two locks of one class, reached by two tasks, are one."""

from collections.abc import Iterator
from dataclasses import dataclass

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function
from lockcheck.ir.lock_classes import is_private_name
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import GLOBAL, PARAM, object_of, plain
from lockcheck.link.chains import Chain
from lockcheck.link.program import Program
from lockcheck.verify.claims import Need, Verdict


@dataclass(frozen=True)
class OneLock(Need):
    """Two expressions of one type are assumed to name one object, unless the code says that there are several kinds."""

    first: Lock
    second: Lock

    def screen(self, program: Program) -> Verdict:
        first, second, name = self.first, self.second, plain(self.first.cls)
        if first.address[0] == GLOBAL:
            return Verdict()
        is_split = (
            first.cls in program.knowledge.names.many_classes or program.is_split(first) or program.is_split(second)
        )
        if is_split or "?" in (first.subclass, second.subclass) or program.has_a_class_for_each_instance(first.cls):
            return Verdict(unknown=(f"that both sides take the same of the classes into which `{name}` is split",))
        if first.cls.partition(".")[0] in program.knowledge.names.containers or program.are_apart(first, second):
            return Verdict(unknown=(f"that both sides take `{name}` in the same of the structs that embed it",))
        # Such objects are of many sorts, each with an order of its own, and only a caller's is of any sort.
        if program.kind(first).travels and any(object_of(lock.address)[0] != PARAM for lock in (first, second)):
            return Verdict(unknown=(f"that both sides find `{name}` in the same sort of object",))
        return Verdict(assumes=(f"both sides take `{name}` of the same object",))


def share_a_module(program: Program, lock: Lock, first: Chain, second: Chain) -> bool:
    """Two drivers that use one framework's lock each have their own instance, unless it is a global."""
    if is_private_name(lock.cls) or lock.address[0] == GLOBAL:
        return True
    # The framework that sets the lock up works on every driver's instance.
    if first.function.path == second.end.function.path in {f.path for f in program.life_cycles.setting_up(lock.cls)}:
        return True
    mine, theirs = (program.private_types(chain.function) for chain in (first, second))
    return not mine.isdisjoint(theirs) or not (mine or theirs)


def are_set_up_apart(program: Program, cls: str, first: Chain, second: Chain, starter: Function) -> bool:
    """To lockdep, each place that initialises a member makes a class. One side may have its own, or both.

    The second also works on what `starter` has set up, which registers it.
    """
    places = {event.chain.end.function.path for event in program.lives.inits.get(cls, ())}
    if len(places) < 2:
        return False

    def callers(function: Function) -> Iterator[Function]:
        return (edge.caller for edge in program.callers(function) if not edge.site.indirect)

    def nearest(chain: Chain) -> set[str]:
        own = places.intersection(link.function.path for link in chain.links())
        return own or places.intersection(function.path for function in reachable([chain.function], callers))

    ours, theirs = nearest(first), nearest(second) | (places & {starter.path})
    return bool(ours or theirs) and ours.isdisjoint(theirs)
