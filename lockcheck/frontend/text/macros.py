"""Reads a `#define`, and puts arguments into it."""

import re
from functools import lru_cache
from typing import NamedTuple

from lockcheck.ir.graph import Unreadable

_WORD = re.compile(r"([^\W\d]\w*)")
_STRINGIFIED = re.compile(r"(?<!#)#\s*\w+")
_OPTIONAL_COMMA = re.compile(r",\s*##\s*(\w+)")
_ASSIGNED = re.compile(r"(?:\A|[;{(,]|\belse\b|\) ) ?\(?([^\W\d]\w*+)\)? ?(?:[-+|&^]?=(?!=)|\+\+|--)")
_DECLARED = re.compile(r"(?<!\w)(?!else\b|return\b)\w++\)?[ *]++(\w++)(?= ?[;=,])")
LONGEST_EXPANSION = 100_000


class Macro(NamedTuple):
    parameters: tuple[str, ...] | None
    """None for a macro that takes no parentheses."""
    variadic: bool
    body: str


@lru_cache(maxsize=5000)
def read_macro(text: str) -> Macro:
    """`text` is what follows the name."""
    text = (
        " ".join(text.replace("\\", " ").split())
        if text[:1] == "("
        else " " + " ".join(text.replace("\\", " ").split())
    )
    if text[:1] != "(":
        return Macro(None, False, text.strip())
    inside, _, body = text[1:].partition(")")
    names = [name.strip() for name in inside.split(",") if name.strip()]
    variadic = bool(names) and names[-1].endswith("...")
    if variadic:
        names[-1] = names[-1].removesuffix("...").strip() or "__VA_ARGS__"
    return Macro(tuple(names), variadic, body.strip())


@lru_cache(maxsize=5000)
def assigned_names(body: str) -> frozenset[str]:
    """The parameters and variables that a macro's body sets, but for those of a block of its own."""
    assigned = frozenset(_ASSIGNED.findall(body))
    return assigned.difference(_DECLARED.findall(body, body.find("{"))) if assigned and "{" in body else assigned


def expand(macro: Macro, arguments: list[str]) -> str:
    count = len(macro.parameters or ())
    values = arguments[:count] + [""] * (count - len(arguments))
    if macro.variadic:
        values[-1] = ", ".join(arguments[count - 1 :])
    template, uses = _template(macro, macro.variadic and not values[-1])
    filling = [values[index] for index in uses]
    if sum(map(len, filling)) > LONGEST_EXPANSION:
        raise Unreadable(f"a macro expands to more than {LONGEST_EXPANSION} characters")
    body = template % tuple(filling)
    return "".join(map(str.strip, body.split("##"))) if "##" in body else body


@lru_cache(maxsize=2000)
def _template(macro: Macro, rest_is_empty: bool) -> tuple[str, list[int]]:
    """The body with `%s` for each use of a parameter, and which parameter that is."""
    names = macro.parameters or ()
    body = macro.body
    if macro.variadic:
        body = _OPTIONAL_COMMA.sub(lambda m: "" if rest_is_empty and m[1] == names[-1] else f", {m[1]}", body)
    if "#" in body:
        body = _STRINGIFIED.sub('""', body)
    indices = {name: index for index, name in enumerate(names)}
    pieces = _WORD.split(body.replace("%", "%%"))
    uses = [indices[word] for word in pieces[1::2] if word in indices]
    pieces[1::2] = ["%s" if word in indices else word for word in pieces[1::2]]
    return "".join(pieces), uses


def assigned_parameters(macro: Macro) -> list[int]:
    """The parameters that the body assigns to, in the order in which it does."""
    names = macro.parameters or ()
    assigned = re.findall(r"(?<![\w.>])\(?(\w+)\)?\s*=(?!=)", macro.body)
    return list(dict.fromkeys(names.index(name) for name in assigned if name in names))
