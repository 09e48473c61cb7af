"""The need that two locks of one class, reached by two tasks, are one."""

from dataclasses import dataclass
from functools import lru_cache

from lockcheck.ir.facts import Function
from lockcheck.ir.lock_classes import is_private_name, owner_of
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import FIELD, GLOBAL, OUTER, Term, parts, plain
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
        return Verdict(assumes=(f"both sides take `{name}` of the same object",))


def share_a_module(lock: Lock, first: Chain, second: Chain) -> bool:
    """Two drivers that use one framework's lock each have their own instance, unless it is a global."""
    if is_private_name(lock.cls) or lock.address[0] == GLOBAL:
        return True
    mine, theirs = (private_types(chain.function) for chain in (first, second))
    return not mine.isdisjoint(theirs) or not (mine or theirs)


def terms_of(function: Function) -> list[Term]:
    terms = [argument for site in function.sites for argument in site.arguments]
    return terms + [a.address for a in function.accesses] + [a.hold.lock.address for a in function.acquisitions]


@lru_cache(maxsize=4096)
def private_types(function: Function) -> set[str]:
    """The structs and statics that it uses, and that no shared header declares."""
    found = (
        part[2] if part[0] != GLOBAL else part[1]
        for t in terms_of(function)
        for part in parts(t)
        if part[0] in (FIELD, OUTER, GLOBAL)
    )
    return {owner_of(name) for name in found if is_private_name(name)}
