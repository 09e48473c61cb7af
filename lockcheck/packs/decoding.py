"""TOML values to the schema's types. The annotations drive it, so a new key in the schema needs no code here."""

from collections.abc import Callable
from functools import cache
from typing import Any, Literal, get_args, get_origin

from lockcheck.ir.errors import suggestion

Decoder = Callable[[Any], Any]

_TYPE_NAMES: dict[type, str] = {
    bool: "true or false",
    int: "an integer",
    str: "a string",
    list: "a list",
    dict: "a table",
}


class Mismatch(Exception):
    """A value that does not fit. Its keys are gathered on the way out, so that good input pays nothing for them."""

    def __init__(self, cause: str, *keys: str | int) -> None:
        super().__init__(cause)
        self.cause = cause
        self.keys = keys

    def within(self, key: str | int) -> "Mismatch":
        return Mismatch(self.cause, key, *self.keys)

    def __str__(self) -> str:
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.keys)
        return f"`{place[1:]}`: {self.cause}" if place else self.cause


@cache
def decoder(annotation: Any) -> Decoder:
    """A function that turns a TOML value into the annotated type, or raises `Mismatch`."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is None:
        return _record(annotation) if issubclass(annotation, tuple) else _scalar(annotation)
    if origin is Literal:
        return _choice(arguments)
    if origin is tuple:
        return _sequence(decoder(arguments[0]))
    if origin is dict:
        return _mapping(decoder(arguments[1]))
    # `X | None`. TOML has no null: None is only ever the default.
    (present,) = (argument for argument in arguments if argument is not type(None))
    return decoder(present)


def _wrong_type(value: object, expected: type) -> Mismatch:
    shown = _TYPE_NAMES[type(value)] if isinstance(value, list | dict) else f"`{_spelling(value)}`"
    return Mismatch(f"expected {_TYPE_NAMES[expected]}, found {shown}")


def _spelling(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f'"{value}"' if isinstance(value, str) else str(value)


def _scalar(expected: type) -> Decoder:
    def decode(value: object) -> object:
        # Not `isinstance`, to which `true` is an integer.
        if type(value) is not expected:
            raise _wrong_type(value, expected)
        return value

    return decode


def _choice(choices: tuple[str, ...]) -> Decoder:
    def decode(value: object) -> object:
        if value not in choices:
            listed = ", ".join(map(_spelling, choices))
            raise Mismatch(f"expected one of {listed}, found `{_spelling(value)}`{suggestion(str(value), choices)}")
        return value

    return decode


def _sequence(item: Decoder) -> Decoder:
    def decode(value: object) -> object:
        if not isinstance(value, list):
            raise _wrong_type(value, list)
        items: list[object] = []
        try:
            for element in value:
                items.append(item(element))
        except Mismatch as error:
            raise error.within(len(items)) from None
        return tuple(items)

    return decode


def _mapping(item: Decoder) -> Decoder:
    return lambda value: _table(value, lambda _: item)


def _record(record: Any) -> Decoder:
    fields = {name: decoder(annotation) for name, annotation in record.__annotations__.items()}
    required = [name for name in fields if name not in record._field_defaults]

    def field(name: str) -> Decoder:
        if name not in fields:
            raise Mismatch(f"unknown key{suggestion(name, fields)}")
        return fields[name]

    def decode(value: object) -> object:
        values = _table(value, field)
        for name in required:
            if name not in values:
                raise Mismatch(f"`{name}` is missing")
        return record(**values)

    return decode


def _table(value: object, decoder_of: Callable[[str], Decoder]) -> dict[str, object]:
    if not isinstance(value, dict):
        raise _wrong_type(value, dict)
    decoded = {}
    for key, element in value.items():
        try:
            decoded[key] = decoder_of(key)(element)
        except Mismatch as error:
            raise error.within(key) from None
    return decoded
