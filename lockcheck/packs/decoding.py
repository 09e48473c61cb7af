"""TOML tables to typed values, by msgspec, with its complaints put in the words of a file's author."""

import re
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from lockcheck.ir.errors import suggestion

T = TypeVar("T")

_TOML_WORDS = {
    "bool": "true or false",
    "int": "an integer",
    "float": "a fraction",
    "str": "a string",
    "array": "a list",
    "object": "a table",
}


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A TOML table, with an attribute for each key. A constraint's `description` is its error message."""


class Mismatch(Exception):
    """A value that does not fit, with the keys that lead to it."""

    def __init__(self, cause: str, *keys: str | int) -> None:
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
        super().__init__(f"`{place[1:]}`: {cause}" if place else cause)
        self.keys = keys


class UnknownKey(Mismatch):
    pass


def convert(value: object, kind: type[T], *keys: str | int) -> T:
    """`keys` lead to `value`. Convert the entries of a mapping one by one, as msgspec does not name their keys."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise _mismatch(str(error), inspect.type_info(kind), keys) from None


def _mismatch(message: str, kind: Any, keys: tuple[str | int, ...]) -> Mismatch:
    path = re.search(r" - at `\$([\w.\[\]-]*)`\Z", message)
    cause = message[: path.start()] if path else message
    for name, index in re.findall(r"\.([\w-]+)|\[(\d+)\]", path[1] if path else ""):
        keys += (name or int(index),)
        kind = _fields(kind).get(name) if name else _attribute(kind, "item_type")
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", cause, re.S):
        names = _fields(kind)
        offer = suggestion(unknown[1], names) or f"; the keys are {', '.join(names)}"
        return UnknownKey(f"unknown key{offer}", *keys, unknown[1])
    if missing := re.fullmatch(r"Object missing required field (`.*`)", cause):
        cause = f"{missing[1]} is missing"
    elif choice := re.fullmatch(r"Invalid enum value (.*)", cause):
        choices = list(map(str, _attribute(kind, "values") or _attribute(kind, "cls")))
        cause = f"expected one of {', '.join(choices)}, found {choice[1]}{suggestion(choice[1][1:-1].lower(), choices)}"
    elif types := re.fullmatch(r"Expected `(.*)`, got `(.*)`", cause):
        wanted = [_TOML_WORDS.get(word, word) for word in types[1].split(" | ") if word != "null"]
        cause = f"expected {' or '.join(wanted)}, found {_TOML_WORDS.get(types[2], f'a {types[2]}')}"
    elif notes := _attribute(kind, "extra_json_schema"):
        cause = notes["description"]
    return Mismatch(cause, *keys)


def _fields(kind: Any) -> dict[str, Any]:
    return {field.encode_name: field.type for field in _attribute(kind, "fields") or ()}


def _attribute(kind: Any, name: str) -> Any:
    """Of a type, or of the first type with it that a union or an annotation holds."""
    if hasattr(kind, name):
        return getattr(kind, name)
    inner = (kind.type,) if isinstance(kind, inspect.Metadata) else getattr(kind, "types", ())
    return next(filter(None, (_attribute(part, name) for part in inner)), None)
