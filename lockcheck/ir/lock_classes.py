"""Lock classes: the name that all instances of a lock share."""

import os
import zlib
from collections.abc import Container

from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import ANY, APPLY, FIELD, GLOBAL, INDEX, LOAD, OP, Term, object_of, place_name, plain


def mark_of(path: str, base: str) -> str:
    """What qualifies the names that are private to a file or a folder. It is the same in each clone of `base`."""
    return f"@{zlib.crc32(os.fsencode(path.removeprefix(base))):x}"


def outermost_field(address: Term) -> str:
    """The member of the whole object in which an address lies; empty if it names none."""
    field = ""
    while address[0] in (FIELD, INDEX):
        field, address = address[2] if address[0] == FIELD else field, address[1]
    return field


def embedding_field(address: Term) -> str:
    """The field in which the struct of a lock is itself embedded; empty if the address does not show one."""
    return str(address[1][2]) if address[0] == FIELD and address[1][0] == FIELD else ""


def holding_place(address: Term) -> str:
    """The same for a struct that may lie in a variable or an array too."""
    owner = address[1] if address[0] == FIELD else ANY
    owner = owner[1] if owner[0] == INDEX else owner
    return str(owner[1]) if owner[0] == GLOBAL else embedding_field(address)


def wrapper_place(address: Term) -> str:
    """The same for a struct that only wraps a lock. It may point to its body, or be known by a pointer."""
    pointer = address[1] if address[0] == FIELD and address[1][0] == LOAD else address
    if pointer[0] != LOAD:
        return holding_place(address)
    return holding_place(pointer[1]) or (pointer is not address and place_name(pointer[1])) or ""


def lock_class(address: Term, containers: Container[str]) -> str:
    """`struct.field`, a global, or the function that picks the lock; empty if the address does not tell."""
    while address[0] in (INDEX, LOAD) or (address[0] == OP and address[1] in "+-"):
        address = address[2] if address[0] == OP else address[1]
    tag = address[0]
    if tag == FIELD:
        struct, _, field = address[2].partition(".")
        if (struct in containers or (struct == "?" and address[1][0] in (GLOBAL, FIELD))) and address[1][0] != APPLY:
            if owner := lock_class(address[1], containers):
                return f"{owner}.{plain(field)}"
        return "" if struct == "?" else address[2]
    if tag == APPLY:
        name, mark, file = address[1].partition("@")
        return f"{name}(){mark}{file}"
    return address[1] if tag == GLOBAL else ""


def owner_of(name: str) -> str:
    """The struct that a field or a lock class belongs to; for a static, its file."""
    base, _, mark = name.partition("@")
    return f"{base.partition('.')[0] if '.' in base else ''}@{mark.partition('.')[0]}"


def is_beside(address: Term, lock: Lock) -> bool:
    """Whether a place and a lock are members of one object's struct, or variables of one file."""
    if lock.loose or lock.address[0] != address[0] or owner_of(lock.cls) != owner_of(place_name(address) or ""):
        return False
    return bool(address[0] == GLOBAL or (address[0] == FIELD and object_of(lock.address) == object_of(address)))


def is_private_name(name: str) -> bool:
    """Whether a field, class or slot is declared where only its own module sees it, and not in a shared header."""
    return "@" in name
