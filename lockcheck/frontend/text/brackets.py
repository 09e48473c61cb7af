"""Finds matching brackets and argument lists in blanked text."""

import re

_PARENS = re.compile(r"[()]")
_PUNCTUATION = re.compile(r"[(){}\[\],]")
CALLED = re.compile(r"\b(\w++)\s*+\(")
# Parentheses are far fewer than names, so the names before them are looked for in the reversed text.
_CALLED_BACKWARD = re.compile(r"\(\s*+(\w++)")


def called_names(code: str) -> set[str]:
    return set(" ".join(_CALLED_BACKWARD.findall(code[::-1]))[::-1].split())


def nested(depth: int) -> str:
    """A pattern for the inside of parentheses that nest at most `depth` deep."""
    return r"[^()]*+" if depth == 0 else rf"[^()]*+(?>\({nested(depth - 1)}\)[^()]*+)*+"


def braced(depth: int) -> str:
    """A pattern for a pair of braces, with others inside that nest at most `depth` deep."""
    return r"\{[^{}]*+\}" if depth == 0 else rf"\{{[^{{}}]*+(?>{braced(depth - 1)}[^{{}}]*+)*+\}}"


_PARENTHESISED = re.compile(rf"\({nested(4)}\)")


def closing_paren(text: str, opening: int) -> int:
    """The offset of the parenthesis that closes the one at `opening`, or -1."""
    if shallow := _PARENTHESISED.match(text, opening):
        return shallow.end() - 1
    depth = 0
    for match in _PARENS.finditer(text, opening):
        depth += 1 if match[0] == "(" else -1
        if depth == 0:
            return match.start()
    return -1


def closing_brace(text: str, opening: int) -> int:
    """The offset of the brace that closes the one at `opening`, or -1."""
    depth, at = 0, opening
    while (close := text.find("}", at)) >= 0:
        depth += text.count("{", at, close) - 1
        if depth == 0:
            break
        at = close + 1
    return close


def split_commas(text: str) -> list[str]:
    """The pieces between the commas that stand outside all brackets."""
    if "," not in text:
        return [text] if (text := text.strip()) else []
    if "(" not in text and "[" not in text and "{" not in text:
        return list(map(str.strip, text.split(",")))
    pieces, depth, start = [], 0, 0
    for match in _PUNCTUATION.finditer(text):
        mark = match[0]
        if mark != ",":
            depth += 1 if mark in "({[" else -1
        elif depth == 0:
            pieces.append(text[start : match.start()].strip())
            start = match.end()
    last = text[start:].strip()
    return [*pieces, last] if pieces or last else []
