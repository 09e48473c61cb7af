"""The structs and statics that a function uses, and that no shared header declares. They tell whose code it is."""

from lockcheck.ir.facts import Function
from lockcheck.ir.lock_classes import is_private_name, owner_of
from lockcheck.ir.terms import FIELD, GLOBAL, OUTER, Term, parts


def terms_of(function: Function) -> list[Term]:
    terms = [argument for site in function.sites for argument in site.arguments]
    return terms + [a.address for a in function.accesses] + [a.hold.lock.address for a in function.acquisitions]


def private_types(function: Function) -> frozenset[str]:
    named = (part for term in terms_of(function) for part in parts(term) if part[0] in (FIELD, OUTER, GLOBAL))
    names = {part[1] if part[0] == GLOBAL else part[2] for part in named}
    return frozenset(owner_of(name) for name in names if is_private_name(name))
