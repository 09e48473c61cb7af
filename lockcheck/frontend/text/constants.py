"""Evaluates the integer expressions of `#define`, `#if` and `enum`."""

import re
from collections.abc import Callable
from functools import lru_cache

from lockcheck.ir.terms import binary, const

_TOKEN = re.compile(r"\w+|<<|>>|&&|\|\||[<>=!]=|[^\s\\]")
_NUMBER = re.compile(r"(-?)\+?(0[xX][0-9a-fA-F]{1,32}|0[bB][01]{1,128}|\d{1,40})[uUlL]*", re.A)
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {op: level for level, ops in enumerate(_LEVELS, 1) for op in ops.split()}
_MOST_TOKENS = 200

Names = Callable[[str, tuple[int, ...] | None], int | None]
"""The value of a name, or of a macro with these arguments."""


class _Unknown(Exception):
    pass


@lru_cache(maxsize=10_000)
def number(text: str) -> int | None:
    match = _NUMBER.fullmatch(text)
    if not match:
        return None
    digits = match[2]
    value = int(digits, 8 if digits[0] == "0" and not digits.strip("01234567") else 10 if digits.isdigit() else 0)
    return -value if match[1] else value


def evaluate(text: str, names: Names) -> int | None:
    if (value := number(text.strip())) is not None:
        return value
    tokens = _TOKEN.findall(text)[::-1]
    if len(tokens) > _MOST_TOKENS:
        return None
    try:
        value = _expression(tokens, names, 1)
    except (_Unknown, IndexError):
        return None
    return None if tokens else value


def _expression(tokens: list[str], names: Names, lowest: int) -> int:
    left = _operand(tokens, names)
    while tokens and _PRECEDENCE.get(tokens[-1], 0) >= lowest:
        op = tokens.pop()
        right = _expression(tokens, names, _PRECEDENCE[op] + 1)
        if op in ("&&", "||"):
            left = int(bool(left and right if op == "&&" else left or right))
        else:
            left = binary(op, const(left), const(right))[1]
    return left


def _operand(tokens: list[str], names: Names) -> int:
    token = tokens.pop()
    if token == "(":
        return _list(tokens, names)[-1]
    if token in ("-", "+", "~", "!"):
        inner = _operand(tokens, names)
        return {"-": -inner, "+": inner, "~": ~inner, "!": int(not inner)}[token]
    if token[0].isdigit():
        value = number(token)
    elif tokens and tokens[-1] == "(":
        tokens.pop()
        value = names(token, _list(tokens, names))
    else:
        value = names(token, None)
    if value is None:
        raise _Unknown
    return value


def _list(tokens: list[str], names: Names) -> tuple[int, ...]:
    values = [_expression(tokens, names, 1)]
    while (token := tokens.pop()) == ",":
        values.append(_expression(tokens, names, 1))
    if token != ")":
        raise _Unknown
    return tuple(values)
