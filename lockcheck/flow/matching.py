"""Decides which held lock an operation means."""

from functools import lru_cache

from lockcheck.ir.facts import Hold
from lockcheck.ir.lock_classes import embedding_field
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import ANY, FIELD, GLOBAL, INDEX, LOAD, PARAM, Term, mentions, plain, surely_distinct


def same_instance(first: Lock, second: Lock) -> bool:
    return first.address == second.address and not mentions(first.address, ANY)


def find(holds: tuple[Hold, ...], lock: Lock, by_callee: bool = False) -> int:
    """The index of the hold that is, or else may well be, `lock`; -1 if there is none.

    Pointers reach one object by many routes, so a lock of the same class counts unless it is surely another.
    So does a pointer to a lock of another class, but only within one function's text.
    """
    best, best_rank = -1, 0
    for index, hold in enumerate(holds):
        rank = _likeness(hold.lock, lock, by_callee or bool(hold.through))
        if rank > best_rank or (rank == best_rank and rank in (1, 6, 7)):
            best, best_rank = index, rank
    return best


@lru_cache(maxsize=4096)
def _likeness(other: Lock, lock: Lock, by_callee: bool) -> int:
    """Higher for a better match, and 0 for none."""
    if other.address == lock.address and (other.cls == lock.cls or not mentions(lock.address, ANY)):
        return 6 if other.loose else 7
    if _are_one_member(other.address, lock.address):
        return 6
    if surely_distinct(other.address, lock.address) or _lie_in_two_members(other.address, lock.address):
        return 0
    if other.cls == lock.cls and lock.cls:
        return 5 if mentions(other.address, ANY) else 4
    if (other.kind == lock.kind or not other.kind or not lock.kind) and _may_alias(other, lock):
        return 0 if by_callee and _is_named(other) and _is_named(lock) and _is_embedded(other, lock) else 1
    return 0


def _are_one_member(first: Term, second: Term) -> bool:
    """A member is named after its struct only where that type is known, as in a wrapper that is given the struct."""
    is_of_one_object = first[0] == second[0] == FIELD and first[1] == second[1] and not mentions(first, ANY)
    return is_of_one_object and _last_name(first) == _last_name(second)


def _lie_in_two_members(first: Term, second: Term) -> bool:
    """A struct that wraps a lock has one class wherever it is embedded, but two members are two locks."""
    one, other = embedding_field(first), embedding_field(second)
    return bool(one and other) and one != other and _last_name(first[1]) != _last_name(second[1])


def _may_alias(first: Lock, second: Lock) -> bool:
    if _are_sibling_pointers(first.address, second.address):
        return False
    if _is_pointer(first.address) or _is_pointer(second.address):
        return first.cls != first.kind and second.cls != second.kind
    if first.address[0] == second.address[0] == FIELD and not (first.cls and second.cls):
        return _last_name(first.address) == _last_name(second.address)
    # A lock inside a generic struct has one class where that struct's owner is known, and another where it is not.
    return (
        first.address[0] == FIELD == second.address[0]
        and first.address[2] == second.address[2]
        and (first.address[2] in (first.cls, second.cls))
    )


def _are_sibling_pointers(first: Term, second: Term) -> bool:
    """A struct has two pointers to locks because they can lead to two."""
    if not first[0] == second[0] == LOAD or not first[1][0] == second[1][0] == FIELD:
        return False
    return bool(first[1][1] == second[1][1] and first[1][2] != second[1][2])


def _is_named(lock: Lock) -> bool:
    return (bool(lock.cls) and "()" not in lock.cls) or lock.address[0] == PARAM


def _is_embedded(first: Lock, second: Lock) -> bool:
    """One is a pointer, and the other lies in a struct or a global of its own."""
    return _is_pointer(first.address) != _is_pointer(second.address)


def _is_pointer(address: Term) -> bool:
    return address[0] not in (FIELD, GLOBAL, INDEX)


def _last_name(address: Term) -> str:
    return plain(address[2]).rpartition(".")[2]
