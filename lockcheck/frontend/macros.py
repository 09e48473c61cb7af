"""Reads a `#define`, and puts arguments into it."""

import re
from typing import NamedTuple

from lockcheck.ir.graph import Unreadable

_WORD = re.compile(r"[A-Za-z_]\w*")
_PASTE = re.compile(r"\s*##\s*")
_STRINGIFIED = re.compile(r"(?<!#)#\s*\w+")
_OPTIONAL_COMMA = re.compile(r",\s*##\s*(\w+)")
LONGEST_EXPANSION = 100_000


class Macro(NamedTuple):
    parameters: tuple[str, ...] | None
    """None for a macro that takes no parentheses."""
    variadic: bool
    body: str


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


def expand(macro: Macro, arguments: list[str]) -> str:
    names = macro.parameters or ()
    values = dict.fromkeys(names, "") | dict(zip(names, arguments, strict=False))
    body = macro.body
    if macro.variadic:
        rest = values[names[-1]] = ", ".join(arguments[len(names) - 1 :])
        body = _OPTIONAL_COMMA.sub(lambda match: f", {match[1]}" if rest or match[1] != names[-1] else "", body)
    if "#" in body:
        body = _STRINGIFIED.sub('""', body)
    if sum(len(values.get(word, "")) for word in _WORD.findall(body)) > LONGEST_EXPANSION:
        raise Unreadable(f"a macro expands to more than {LONGEST_EXPANSION} characters")
    body = _WORD.sub(lambda word: values.get(word[0], word[0]), body)
    return _PASTE.sub("", body) if "##" in body else body


def assigned_parameters(macro: Macro) -> list[int]:
    """The parameters that the body assigns to, in the order in which it does."""
    names = macro.parameters or ()
    assigned = re.findall(r"(?<![\w.>])\(?(\w+)\)?\s*=(?!=)", macro.body)
    return list(dict.fromkeys(names.index(name) for name in assigned if name in names))
