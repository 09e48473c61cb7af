"""Symbolic values. A term is a tuple that starts with a tag, so that equal values compare and hash equal.

Locals never appear: a variable is replaced by the term that it holds, which is how aliases disappear.
"""

import operator
from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import repeat
from typing import Any

Term = tuple[Any, ...]

CONST = "const"  # (value or None, name)
PARAM = "param"  # (index): the value on entry
GLOBAL = "global"  # (qualified name): its address
FUNCTION = "function"  # (symbol)
LOCAL = "local"  # (name): its address
FIELD = "field"  # (pointer, "struct.field"): the member's address
OUTER = "outer"  # (pointer, "struct.field"): container_of
LOAD = "load"  # (address)
INDEX = "index"  # (pointer, index): the element's address
OP = "op"  # (operator, left, right)
APPLY = "apply"  # (name, *arguments): a result that is taken to depend on the arguments alone
VALUE = "value"  # (number): known only by where it arose
PHI = "phi"  # (number): set by the edge on which a block is entered
OPAQUE = "opaque"  # (meaning)

ZERO: Term = (CONST, 0, "")
ONE: Term = (CONST, 1, "")
ANY: Term = (OPAQUE, "any")
RESULT: Term = (OPAQUE, "result")
THREAD_EXIT: Term = (OPAQUE, "exit")
"""The result of a path that ends its thread, and so returns to no caller."""
UNSET: Term = (OPAQUE, "unset")
"""Adds no value: what an update keeps of the old one, and what a variable holds before a callee first sets it."""
ASSIGNED = "(=)"
"""Names the APPLY that converts a value to a variable's type. The type's least and greatest values follow it."""

ADDRESSES = frozenset((GLOBAL, FUNCTION, LOCAL, FIELD))
_STEPS = frozenset((FIELD, OUTER, INDEX))
_UNARY = frozenset((FIELD, OUTER, LOAD))
_OPERATIONS = frozenset((OP, APPLY))
_PATH_STEPS = _STEPS | {LOAD}
_INNER = frozenset((VALUE, PHI, LOCAL, OPAQUE))
_FOLD: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "==": operator.eq,
    "<": operator.lt,
    "/": lambda a, b: a // b if b else 0,
    "%": lambda a, b: a % b if b else 0,
    "<<": lambda a, b: a << (b & 63),
    ">>": lambda a, b: a >> (b & 63),
}
_LARGEST = 1 << 64


def const(value: int) -> Term:
    return (CONST, value, "")


def member(pointer: Term, field: str) -> Term:
    if pointer[0] == OUTER and pointer[2] == field:
        return pointer[1]  # type: ignore[no-any-return]
    return (FIELD, pointer, field)


def outer(pointer: Term, field: str) -> Term:
    if pointer[0] == FIELD and pointer[2] == field:
        return pointer[1]  # type: ignore[no-any-return]
    return (OUTER, pointer, field)


def negation(term: Term) -> Term:
    return binary("==", term, ZERO) if term[0] == CONST else (OP, "==", term, ZERO)


def binary(op: str, left: Term, right: Term) -> Term:
    """`left op right`, folded where that is possible. Every comparison becomes `==` or `<`."""
    if op not in _FOLD:
        if op == "!=":
            return negation(binary("==", left, right))
        if op == ">":
            return binary("<", right, left)
        return negation(binary("<", left, right) if op == ">=" else binary("<", right, left))
    if left[0] == CONST:
        if right[0] == CONST:
            if left[1] is not None and right[1] is not None:
                value = int(_FOLD[op](left[1], right[1]))
                return (CONST, value if abs(value) <= _LARGEST else value % _LARGEST, "")
            if op == "==" and left[2] and right[2]:
                return ONE if left[2] == right[2] else ZERO
        if op in ("==", "&", "|") and (right[0] != CONST or left[1] is not None):
            left, right = right, left
    elif op == "==" and right[0] != CONST:
        # Memory may have changed between two reads.
        if left == right and LOAD not in tags_in(left) and not mentions(left, ANY):
            return ONE
        if repr(left) > repr(right):
            left, right = right, left
    if op == "&" and right[0] == CONST and right[1] and left[0] == OP and left[3][0] == CONST and left[3][1]:
        return _masked(left, right)
    if op in "+-" and left[0] == OP and left[3] == right and right[0] == CONST and right[1] and op + left[1] in "+-+":
        return left[2]  # type: ignore[no-any-return]
    return (OP, op, left, right)


def _masked(inner: Term, mask: Term) -> Term:
    """A test of bits that were just set or cleared."""
    common = inner[3][1] & mask[1]
    if inner[1] == "|" and common in (0, mask[1]):
        return const(common) if common else binary("&", inner[2], mask)
    if inner[1] == "&":
        return binary("&", inner[2], const(common)) if common else ZERO
    return (OP, "&", inner, mask)


def rewrite(term: Term, leaf: Callable[[Term], Term]) -> Term:
    """`term` with every leaf passed through `leaf`, simplified again."""
    tag = term[0]
    if tag == FIELD:
        return member(rewrite(term[1], leaf), term[2])
    if tag == LOAD:
        return (LOAD, rewrite(term[1], leaf))
    if tag == CONST:
        return term
    if tag == OUTER:
        return outer(rewrite(term[1], leaf), term[2])
    if tag == OP:
        return binary(term[1], rewrite(term[2], leaf), rewrite(term[3], leaf))
    if tag == INDEX:
        return (INDEX, rewrite(term[1], leaf), rewrite(term[2], leaf))
    if tag == APPLY:
        return (APPLY, term[1], *map(rewrite, term[2:], repeat(leaf)))
    return leaf(term)


def with_arguments(term: Term, arguments: tuple[Term, ...], result: Term = ANY) -> Term:
    """A callee's term as its caller sees it."""
    tag = term[0]
    if tag == FIELD:
        return member(with_arguments(term[1], arguments, result), term[2])
    if tag == PARAM:
        return arguments[term[1]] if term[1] < len(arguments) else ANY
    if tag == OUTER:
        return outer(with_arguments(term[1], arguments, result), term[2])
    if tag == LOAD:
        return (LOAD, with_arguments(term[1], arguments, result))
    if tag == OP:
        return binary(term[1], with_arguments(term[2], arguments, result), with_arguments(term[3], arguments, result))
    if tag == INDEX:
        return (INDEX, with_arguments(term[1], arguments, result), with_arguments(term[2], arguments, result))
    if tag == APPLY:
        return (APPLY, term[1], *map(with_arguments, term[2:], repeat(arguments), repeat(result)))
    return result if term == RESULT else term


def replace(term: Term, replacements: Mapping[Term, Term]) -> Term:
    """`term` with whole subterms replaced, the outermost first."""
    if (found := replacements.get(term)) is not None:
        return found
    tag = term[0]
    if tag == FIELD:
        inner = replace(term[1], replacements)
        return term if inner is term[1] else member(inner, term[2])
    if tag == LOAD:
        inner = replace(term[1], replacements)
        return term if inner is term[1] else (LOAD, inner)
    if tag == OUTER:
        return outer(replace(term[1], replacements), term[2])
    if tag == OP:
        left, right = replace(term[2], replacements), replace(term[3], replacements)
        return term if left is term[2] and right is term[3] else binary(term[1], left, right)
    if tag == INDEX:
        return (INDEX, replace(term[1], replacements), replace(term[2], replacements))
    if tag == APPLY:
        return (APPLY, term[1], *map(replace, term[2:], repeat(replacements)))
    return term


def parts(term: Term) -> list[Term]:
    """`term` and all its subterms."""
    found = [term]
    for part in found:
        tag = part[0]
        if tag in _UNARY:
            found.append(part[1])
        elif tag in _OPERATIONS:
            found += part[2:]
        elif tag == INDEX:
            found += part[1:]
    return found


def tags_in(term: Term) -> set[str]:
    """Those of all its parts."""
    tags = {tag := term[0]}
    while tag in _UNARY or (tag == OP and term[3][0] == CONST):
        if tag == OP:
            tags.add(CONST)
            term = term[2]
        else:
            term = term[1]
        tags.add(tag := term[0])
    if tag in _OPERATIONS or tag == INDEX:
        tags.update([part[0] for part in parts(term)])
    return tags


def size(term: Term) -> int:
    """How many parts it has."""
    count = 1
    while (tag := term[0]) in _UNARY:
        term = term[1]
        count += 1
    if tag == OP:
        return count + size(term[2]) + size(term[3])
    if tag == APPLY:
        return count + sum(map(size, term[2:]))
    return count + size(term[1]) + size(term[2]) if tag == INDEX else count


def mentions(term: Term, part: Term) -> bool:
    while term != part:
        tag = term[0]
        if tag in _UNARY:
            term = term[1]
        elif tag == OP:
            if mentions(term[3], part):
                return True
            term = term[2]
        else:
            return tag in (APPLY, INDEX) and part in parts(term)
    return True


def exported(term: Term) -> Term:
    """`term` with ANY for whatever means nothing outside its function."""
    return rewrite(term, lambda leaf: ANY if leaf[0] in (VALUE, PHI, LOCAL) else leaf)


def is_exportable(term: Term) -> bool:
    while (tag := term[0]) in _UNARY:
        term = term[1]
    if tag in _OPERATIONS:
        return all(map(is_exportable, term[2:]))
    return is_exportable(term[1]) and is_exportable(term[2]) if tag == INDEX else tag not in _INNER


def truth_of(test: Term) -> bool | None:
    """None unless it is settled."""
    if test[0] == CONST:
        return None if test[1] is None else bool(test[1])
    if test[0] == OP and test[1] == "==" and test[3][:2] == ZERO[:2]:
        inner = truth_of(test[2])
        return None if inner is None else not inner
    return True if test[0] in ADDRESSES else None


@lru_cache(maxsize=10_000)
def is_of_parameters(test: Term) -> bool:
    """Whether a caller's arguments settle it. One that has grown large is given up."""
    found = parts(test)
    return len(found) < 30 and all(p[0] in (PARAM, CONST, OP) for p in found) and any(p[0] == PARAM for p in found)


def object_of(address: Term) -> Term:
    """The pointer to the allocation that `address` lies in."""
    while address[0] in _STEPS:
        address = address[1]
    return address


def root_of(term: Term) -> Term:
    """Where the access path starts, through loads too."""
    while term[0] in _PATH_STEPS:
        term = term[1]
    return term


def place_name(address: Term) -> str | None:
    """The innermost `struct.field`, or the global, that `address` points to."""
    while address[0] == INDEX:
        address = address[1][1] if address[1][0] == LOAD else address[1]
    if address[0] == FIELD:
        return address[2]  # type: ignore[no-any-return]
    return address[1] if address[0] == GLOBAL else None


def surely_distinct(first: Term, second: Term) -> bool:
    """Whether two addresses are the same path from different parameters, globals or constant indices."""
    while first[0] == second[0]:
        tag = first[0]
        if tag in (PARAM, GLOBAL):
            return first != second
        if tag == INDEX:
            if first[2][0] == second[2][0] == CONST and first[2] != second[2]:
                return True
        elif tag not in _UNARY or first[2:] != second[2:]:
            return False
        first, second = first[1], second[1]
    return False


@lru_cache(maxsize=20_000)
def plain(name: str) -> str:
    """A qualified name without the marks of the files that define it."""
    return name if "@" not in name else ".".join(part.partition("@")[0] for part in name.split("."))


def spell(term: Term, names: Mapping[Term, str]) -> str:
    """`term` as C, with the variables that `names` gives."""
    if term in names:
        return names[term]
    tag = term[0]
    if tag == CONST:
        return term[2] or str(term[1])
    if tag in (GLOBAL, LOCAL, FIELD, INDEX):
        return "&" + spell_place(term, names)
    if tag == LOAD:
        return spell_place(term[1], names)
    if tag == FUNCTION:
        return plain(term[1])
    if tag == OUTER:
        return f"container_of({spell(term[1], names)})"
    if tag == OP:
        return f"({spell(term[2], names)} {term[1]} {spell(term[3], names)})"
    if tag == APPLY:
        return f"{plain(term[1])}({', '.join(spell(argument, names) for argument in term[2:])})"
    return "..." if term == ANY else f"<{term[1]}>" if tag == OPAQUE else f"<{tag} {term[1]}>"


def spell_place(address: Term, names: Mapping[Term, str]) -> str:
    """What `address` points to, as C."""
    tag = address[0]
    if tag in (GLOBAL, LOCAL):
        return plain(address[1])
    if tag not in (FIELD, INDEX):
        return "*" + spell(address, names)
    base = spell(address[1], names)
    if tag == INDEX:
        return f"{base.removeprefix('&')}[{spell(address[2], names)}]"
    field = plain(address[2]).rpartition(".")[2]
    return f"{base[1:]}.{field}" if base.startswith("&") else f"{base}->{field}"
