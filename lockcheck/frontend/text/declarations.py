"""Reads declarations and function headers, which macros make too irregular for a C grammar."""

import re
from functools import lru_cache
from itertools import filterfalse

from msgspec import Struct

from lockcheck.frontend.text.brackets import CALLED, closing_paren, nested, split_commas
from lockcheck.frontend.text.dialect import Dialect

BASIC_TYPES = frozenset(
    ["void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "bool", "_Bool"]
)
_TAGS = ("struct", "union", "enum")
_WORD = re.compile(r"[^\W\d]\w*")
_POINTER_DECLARATOR = re.compile(r"\(\s*\*[\w\s*]*?(\w+)\s*(\[[^\]]*\]\s*)*\)\s*(\()?")
_DECORATION = re.compile(rf"\b(__\w++|_Alignas)\s*+\((?!\s*\*){nested(3)}\)")
_WORDS_AND_STARS = re.compile(r"[\w\s*]*+")
_PARAMETERS = re.compile(r"\s*+(?:void\b|\w++[\s*]++\w)")
_SUFFIX = re.compile(r"[\[:=]")
_LONGEST_PLAIN_HEADER = 1000


class Declared(Struct, gc=False):
    name: str
    base: str
    """`struct tag`, `enum tag`, a typedef's name, or empty for a basic type."""
    pointer: bool = False
    array: bool = False
    callable: bool = False
    keywords: str = ""
    """Those of a basic type, such as `unsigned char`."""


class Signature(Struct, gc=False):
    name: str
    offset: int
    """Of the name, in the header's text."""
    returns: Declared
    parameters: list[str]
    static: bool
    annotations: list[tuple[str, str]]
    by_macro: bool = False


def read_declaration(text: str, attributes: frozenset[str]) -> list[Declared]:
    """The variables, members or typedefs of one declaration."""
    if "," not in text and "(" not in text:
        suffix = _SUFFIX.search(text) if "[" in text or ":" in text or "=" in text else None
        before, name = _split_name(text[: suffix.start()] if suffix else text)
        if name[:1].islower() and name not in attributes and name not in BASIC_TYPES:
            if (base := _whole_type(before, attributes)) is not None:
                array = suffix is not None and suffix[0] == "["
                return [Declared(name, base, "*" in before, array, False, "" if base else _keywords(before))]
    if "(" in text:
        text = _DECORATION.sub(" ", text)
    found: list[Declared] = []
    base, keywords = None, ""
    for piece in split_commas(text) if "," in text else (text,):
        if "(" in piece and (inner := _POINTER_DECLARATOR.search(piece.partition("=")[0])):
            if base is None:
                base = _split_type(_words(piece[: inner.start()], attributes))[0]
            found.append(Declared(inner[1], base, True, bool(inner[2]), bool(inner[3])))
            continue
        suffix = _SUFFIX.search(piece)
        head, parenthesis, _ = (piece[: suffix.start()] if suffix else piece).partition("(")
        words = _words(head, attributes)
        if base is None:
            (base, words), keywords = _split_type(words), _keywords(head)
        while len(words) > 1 and (words[-1].startswith("__") or words[-1].isupper()):
            words.pop()
            # The parenthesis was that attribute's.
            parenthesis = ""
        if len(words) > 1 and not base.startswith(_TAGS):
            # An attribute that no pack lists stood first.
            base = _split_type(words)[0]
        array = suffix is not None and suffix[0] == "["
        found.append(Declared(words[-1] if words else "", base, "*" in head, array, bool(parenthesis), keywords))
    return found


@lru_cache(maxsize=2000)
def _keywords(text: str) -> str:
    return " ".join(word for word in _WORD.findall(text) if word in BASIC_TYPES)


def _split_name(text: str) -> tuple[str, str]:
    """What stands before the last word, and that word, if it is a name."""
    text = text.strip()
    words = text.replace("*", " ").rsplit(None, 1)
    name = words[-1] if len(words) == 2 else ""
    return (text[: -len(name)], name) if name.isidentifier() and text[-1] != "*" else ("", "")


@lru_cache(maxsize=20_000)
def _whole_type(text: str, attributes: frozenset[str]) -> str | None:
    """The base of `text`, if that is a type and nothing more."""
    base, rest = _split_type([*_words(text, attributes), "name"])
    return base if rest == ["name"] and _WORDS_AND_STARS.fullmatch(text) else None


@lru_cache(maxsize=20_000)
def _specifiers(text: str, attributes: frozenset[str]) -> tuple[Declared, bool]:
    """What stands before a function's name: its result, and whether it is static."""
    return Declared("", _split_type(_words(text, attributes))[0], "*" in text), "static" in _WORD.findall(text)


def _words(text: str, attributes: frozenset[str]) -> list[str]:
    return list(filterfalse(attributes.__contains__, _WORD.findall(text)))


def _split_type(words: list[str]) -> tuple[str, list[str]]:
    for at, word in enumerate(words[:-1]):
        if word in _TAGS:
            return f"{'enum' if word == 'enum' else 'struct'} {words[at + 1]}", words[at + 2 :]
    rest = [word for word in words if word not in BASIC_TYPES]
    return ("", rest) if len(rest) < len(words) or not words else (words[0], words[1:])


@lru_cache(maxsize=2000)
def _plain_header(head: str, dialect: Dialect) -> tuple[str, str, str] | None:
    """Nearly all headers have one pair of parentheses, and are quick to split into result, name and parameters."""
    start, _, rest = head.partition("(")
    parameters, closed, _ = rest.partition(")")
    before, name = _split_name(start)
    if not closed or "(" in rest or not name or parameters.lstrip()[:1] == "*":
        return None
    return (
        None
        if name in dialect.attributes or name in dialect.annotations or name.isupper()
        else (before, name, parameters)
    )


def plain_function_name(head: str, dialect: Dialect) -> str:
    """The function's name, if `head` is beyond doubt its header and nothing more."""
    if len(head) > _LONGEST_PLAIN_HEADER or "=" in head or not head.rstrip().endswith(")") or head.count(")") > 1:
        return ""
    plain = _plain_header(head, dialect)
    return plain[1] if plain else ""


def function_result(head: str, dialect: Dialect) -> Declared | None:
    if plain := _plain_header(head, dialect):
        return _specifiers(plain[0], dialect.attributes)[0]
    signature = read_signature(head, dialect)
    return signature.returns if signature else None


def plain_result(text: str, name: str, dialect: Dialect) -> Declared | None:
    """What `name` returns, if `text` is beyond doubt its prototype."""
    plain = _plain_header(text, dialect)
    if plain is None or plain[1] != name or _whole_type(plain[0], dialect.attributes) is None:
        return None
    return _specifiers(plain[0], dialect.attributes)[0]


def read_signature(head: str, dialect: Dialect) -> Signature | None:
    """The function that `head` declares, if any. Macros that lack their semicolon may stand before it."""
    attributes = dialect.attributes
    if plain := _plain_header(head, dialect):
        before, name, listed = plain
        returns, static = _specifiers(before, attributes)
        return Signature(name, head.rindex(name, 0, head.index("(")), returns, split_commas(listed), static, [])
    chosen: tuple[re.Match[str], int, str] | None = None
    annotations: list[tuple[str, str]] = []
    at = since = 0
    while call := CALLED.search(head, at):
        close = closing_paren(head, call.end() - 1)
        if close < 0:
            return None
        word = call[1]
        at = close + 1
        if word in dialect.annotations:
            annotations += [(dialect.annotations[word], lock) for lock in split_commas(head[call.end() : close])]
        elif head[call.end() : close].lstrip().startswith("*"):
            # It returns a function pointer, so its name is inside.
            at = call.end()
        elif word not in attributes:
            before = head[since : call.start()]
            typed = any(w not in attributes or w == "static" for w in _WORD.findall(before)) or "*" in before
            if typed or chosen is None or (not chosen[2] and not word.startswith("__")):
                chosen = call, close, before if typed else ""
            elif _PARAMETERS.match(head, call.end()) and not _PARAMETERS.match(head, chosen[0].end()):
                # What seemed to be the name is an attribute between the result and the name.
                chosen = call, close, chosen[2]
            since = at
    if chosen is None:
        return None
    call, close, before = chosen
    parameters = split_commas(head[call.end() : close])
    returns, static = _specifiers(before, attributes)
    if call[1].isupper() and parameters and parameters[0].isidentifier() and parameters[0] != "void":
        return _macro_signature(call, parameters, returns, annotations)
    return Signature(call[1], call.start(), returns, parameters, static, annotations)


def _macro_signature(
    call: re.Match[str], arguments: list[str], returns: Declared, annotations: list[tuple[str, str]]
) -> Signature:
    """An unread macro writes the header. One whose name ends in a count takes types and names in turn."""
    name, *rest = arguments
    if "_" in call[1] and call[1][-1].isdigit():
        rest = [f"{kind} {parameter}" for kind, parameter in zip(rest[::2], rest[1::2], strict=False)]
    return Signature(name, call.string.index(name, call.end()), returns, rest, True, annotations, by_macro=True)
