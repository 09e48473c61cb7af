"""Finds the functions that macros define at file scope. They are not analysed, so they must be listed."""

import re
from collections.abc import Iterator
from contextlib import suppress
from weakref import WeakKeyDictionary

from lockcheck.frontend.names.scope import Scope
from lockcheck.frontend.text.blanking import without_comments, without_ranges
from lockcheck.frontend.text.brackets import closing_brace, closing_paren, split_commas
from lockcheck.frontend.text.conditionals import chosen_code, default_dead_arms
from lockcheck.frontend.text.macros import expand
from lockcheck.ir.graph import Unreadable

_STARTS_AN_ITEM = re.compile(r"\n(?:[ \t]*+(?>static |inline )*+(\w++)[ \t]*+\(|([A-Z]\w*+);?(?=\n))")
_ITEM = re.compile(r"(\w++)\s*+(\()?|\{")
_BODY_FOLLOWS = re.compile(r"(?:\s*+__\w++\s*+\([^{};]*?\))*\s*+\{")
_CALLED = re.compile(r"(\w++)\s*+\(")
_HEADER_AND_BODY = re.compile(r"\)\s*+\{")
_MOST_EXPANSIONS = 50
_answers: WeakKeyDictionary[Scope, dict[str, bool]] = WeakKeyDictionary()


def macro_functions(scope: Scope, text: str) -> list[tuple[str, str]]:
    """Each function that calls something, with the macro whose use defines it."""
    index = scope.index
    bodies = sorted({(body[2], body[2] + len(body[3])) for body in (*index.functions.values(), *index.others)})
    starts, ends = [0, *(end for _, end in bodies)], [*(start for start, _ in bodies), len(text)]
    outside = "\n" + "\n".join(text[start:end] for start, end in zip(starts, ends, strict=True)) + "\n"
    words = {called or bare for called, bare in _STARTS_AN_ITEM.findall(outside)}
    words.update(name for name, _, _ in index.invocations)
    makers = {word for word in words if word not in index.functions and _may_define(scope, word)}
    makers.update(name for name, arguments, _ in index.invocations if "{" in arguments and scope.raw_macro(name))
    if not makers:
        return []
    # Empty braces are left, to tell a macro that is only a function's header.
    code = without_comments(without_ranges(text, [(start + 1, end - 1) for start, end in bodies]))
    never = [arm for arm in default_dead_arms(code, scope.language.settings, file_scope=True) if not arm.is_possible]
    found = []
    for name, arguments, body in _items(chosen_code(code, never)):
        if name in makers and not body:
            functions = list(_defined(scope, name, arguments))
            # Where a pack says that one has no bearing on locks, as of a tracepoint, the rest only serve that one.
            if not any(map(scope.language.is_inert, functions)):
                found += [(function, name) for function in functions]
    return found


def _may_define(scope: Scope, name: str) -> bool:
    """Whether a macro holds something like a function, itself or through the macros that it uses."""
    found = scope.raw_macro(name)
    if found is None:
        return False
    known = _answers.setdefault(found[0], {})
    if name not in known:
        reached = [found]
        for home, macro in reached:
            for called in _CALLED.findall(macro.body):
                if len(reached) < _MOST_EXPANSIONS and (inner := home.raw_macro(called)) and inner not in reached:
                    reached.append(inner)
        known[name] = any(_HEADER_AND_BODY.search(macro.body) for _, macro in reached)
    return known[name]


def _items(code: str) -> Iterator[tuple[str, str, str]]:
    """Each word outside all brackets, with its arguments and the body after them, if it has such."""
    at = 0
    while match := _ITEM.search(code, at):
        if match[1] is None:
            at = closing_brace(code, match.start()) + 1 or len(code)
            continue
        at, arguments, body = match.end(), "", ""
        if match[2]:
            at = closing_paren(code, match.end() - 1) + 1 or len(code)
            arguments = code[match.end() : at - 1]
            if follows := _BODY_FOLLOWS.match(code, at):
                at = closing_brace(code, follows.end() - 1) + 1 or len(code)
                body = code[follows.end() - 1 : at]
        yield match[1], arguments, body


def _defined(scope: Scope, name: str, arguments: str) -> Iterator[str]:
    uses = [(name, arguments)]
    for name, arguments in uses:
        if found := scope.raw_macro(name):
            with suppress(Unreadable):
                for word, inside, body in _items(expand(found[1], split_commas(arguments))):
                    if not all(map(scope.language.is_inert, set(_CALLED.findall(body)) - {"return"})):
                        yield word
                    elif not body and len(uses) < _MOST_EXPANSIONS and ("{" in inside or _may_define(scope, word)):
                        uses.append((word, inside))
