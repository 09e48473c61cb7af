"""Finds the function pointers that a file hands out at file scope: in initialisers, and through macros."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache

from lockcheck.frontend.names.records import Record
from lockcheck.frontend.names.scope import Scope
from lockcheck.frontend.text.brackets import CALLED, closing_brace, closing_paren, split_commas
from lockcheck.frontend.text.declarations import read_declaration
from lockcheck.frontend.text.macros import LONGEST_EXPANSION, expand
from lockcheck.ir.facts import Registration
from lockcheck.ir.graph import Flow, Unreadable, span_of
from lockcheck.ir.terms import FUNCTION, GLOBAL
from lockcheck.packs.schema import Handler

_TOKEN = re.compile(r"[{}]|((?>\.\w++\s*+)++)=|(?<![\w.>])([^\W\d]\w*+)(?=\s*+[,})])")
# Commas are fewer than characters, so the names before them are looked for in the reversed text.
_VALUE_BACKWARD = re.compile(r"[,})]\s*+(\w*[^\W\d])\b")
_NOT_CALLED = re.compile(r"\b\w++(?!\s*+\()")
_TYPED_BRACE = re.compile(r"\bstruct\s++(\w++)(?:\s*+\)|\s[^;{}=]*+=)\s*+\{")
_DEEPEST = 3
_DEEPEST_INITIALISER = 6
UNKNOWN_SLOT = "?"
"""Holds the functions whose address is taken in a way that was not understood."""


def table_flows(scope: Scope) -> list[Flow]:
    flows: list[Flow] = []
    entry_macros = _macros_that_name_functions(scope) if scope.index.tables else set()
    for head, body in scope.index.tables:
        if any(name in body for name in entry_macros):
            with suppress(Unreadable):
                body = _expanded(scope, body, lambda name, _: name in entry_macros)
        names = {name[::-1] for name in set(_VALUE_BACKWARD.findall(body[::-1]))}
        if functions := {name: symbol for name in names if (symbol := function_named(scope, name))}:
            declared = read_declaration(head.rpartition("=")[0], scope.language.attributes)
            term = scope.symbol(declared[-1].name).term if declared and declared[-1].name else None
            whole = term[1] if term and term[0] == GLOBAL else UNKNOWN_SLOT
            flows += _initialiser(scope, scope.type_of(declared[-1]) if declared else None, whole, body, functions)
    for name, arguments, offset in scope.index.invocations:
        if name not in scope.language.dialect.exports:
            words = re.findall(r"\w+", arguments)
            named = (word for word in words if word in scope.index.functions or word in scope.in_other_arms)
            if own := {word: word + scope.file_mark for word in named}:
                # A macro that no pack describes may well put its functions into one table.
                table = "" if name in scope.language.knowledge.definers else f"{name}:{offset}{scope.file_mark}"
                flows += [Flow(UNKNOWN_SLOT, symbol, table=table) for symbol in own.values()]
                flows += _written_by_macros(scope, f"{name}({arguments})", own)
    return list(dict.fromkeys(flows))


def _written_by_macros(scope: Scope, text: str, functions: dict[str, str]) -> Iterator[Flow]:
    """The initialisers and compound literals into which macros put the functions that they are given."""
    try:
        text = _expanded(scope, text, lambda _, given: not functions.keys().isdisjoint(re.findall(r"\w+", given)))
    except Unreadable:
        return
    for typed in _TYPED_BRACE.finditer(text):
        body = text[typed.end() - 1 : closing_brace(text, typed.end() - 1) + 1]
        record = scope.record(f"struct {typed[1]}")
        for flow in _initialiser(scope, record, UNKNOWN_SLOT, body, functions):
            if flow.slot[0] != "?":
                yield flow._replace(table=min(functions.values()))


def _macros_that_name_functions(scope: Scope) -> set[str]:
    """Those of the file itself that name one of its functions as a value, and those that use them."""
    macros, functions = scope.index.macros, scope.index.functions
    if not functions:
        return set()
    found = {name for name, text in macros.items() if not functions.keys().isdisjoint(_NOT_CALLED.findall(text))}
    return found and found | {name for name, text in macros.items() if not found.isdisjoint(CALLED.findall(text))}


def _expanded(scope: Scope, text: str, is_wanted: Callable[[str, str], bool], depth: int = 0) -> str:
    """With the macros expanded that are wanted, by their name and arguments."""
    pieces: list[str] = []
    done = at = 0
    while depth < _DEEPEST_INITIALISER and (call := CALLED.search(text, at)):
        at = call.end()
        found = None if scope.language.dialect.describes(call[1]) else scope.raw_macro(call[1])
        if found and found[1].parameters is not None and (end := closing_paren(text, at - 1)) > 0:
            if is_wanted(call[1], text[at:end]):
                expansion = expand(found[1], split_commas(text[at:end]))
                pieces += (text[done : call.start()], _expanded(scope, expansion, is_wanted, depth + 1))
                done = at = end + 1
                if sum(map(len, pieces)) > LONGEST_EXPANSION:
                    raise Unreadable("an initialiser expands too far")
    return " ".join((*pieces, text[done:]))


def _initialiser(scope: Scope, record: Record | None, whole: str, body: str, functions: dict[str, str]) -> list[Flow]:
    flows = []
    stack: list[tuple[Record | None, str]] = []
    outer = current = (record, whole)
    for token in _TOKEN.finditer(body):
        if token[0] == "{":
            stack.append(outer)
            outer = current
        elif token[0] == "}":
            current = outer = stack.pop() if stack else outer
        elif token[1]:
            inner = outer[0]
            for name in re.findall(r"\w+", token[1]):
                member = inner.member(name) if inner else None
                slot = inner.key(name) if inner else f"?.{name}"
                inner = scope.member_type(member) if member else None
            current = (inner, slot)
        elif symbol := functions.get(token[2]):
            flows.append(Flow(current[1], symbol, table=whole))
            current = outer
    return flows


def function_named(scope: Scope, name: str) -> str | None:
    home = scope.home(name)
    if home is None or name in home.index.enumerators:
        return None
    # Most names in a table are constants, which need not be worked out.
    if name not in home.index.functions and not home.index.macros.get(name, name).strip().isidentifier():
        return None
    symbol = scope.symbol(name)
    if symbol.macro is not None and symbol.macro.parameters is None and symbol.macro.body.isidentifier():
        symbol = scope.symbol(symbol.macro.body)
    return symbol.term[1] if symbol.term and symbol.term[0] == FUNCTION else None


def registrations(scope: Scope) -> list[Registration]:
    found: list[Registration] = []
    for name, text, offset in scope.index.invocations:
        found += _registered(scope, name, text, span_of(offset, offset + len(name)), 0)
    return [*found, *_in_groups(scope, found), *_registered_by_initialisers(scope)]


def _in_groups(scope: Scope, found: list[Registration]) -> Iterator[Registration]:
    """An attribute is also waited for through each struct that names an array in which it is listed."""
    attributes = [registration for registration in found if registration.channel == "sysfs" and registration.object]
    arrays: dict[str, set[str]] = {}
    for head, body in scope.index.tables if attributes else ():
        declarator, words = head.rpartition("=")[0], set(re.findall(r"\w+", body))
        for declared in read_declaration(declarator, scope.language.attributes)[-1:]:
            if "[" in declarator:
                arrays[declared.name] = words
            elif listed := {name for array in words & arrays.keys() for name in arrays[array]}:
                yield from (each._replace(object=declared.name) for each in attributes if each.object in listed)


def _registered_by_initialisers(scope: Scope) -> Iterator[Registration]:
    index, knowledge = scope.index, scope.language.knowledge
    bodies, invoked = (body for _, body in index.tables), (f"{text})" for _, text, _ in index.invocations)
    text = ";".join((*index.declarations.values(), *bodies, *invoked))
    for name in (name for name in knowledge.names.initialisers if name in text and name in knowledge.calls):
        for call in re.finditer(rf"\b{name}\s*\(", text):
            arguments = split_commas(text[call.end() : max(closing_paren(text, call.end() - 1), 0)])
            yield from _handlers(scope, knowledge.calls[name].registers, arguments, None, 0)


def _handlers(
    scope: Scope, handlers: tuple[Handler, ...], arguments: list[str], variable: str | None, span: int
) -> Iterator[Registration]:
    for handler in handlers:
        if isinstance(handler.function, int) and handler.function < len(arguments):
            if symbol := function_named(scope, arguments[handler.function].lstrip("&")):
                yield Registration(symbol, handler.context, handler.channel, variable, span)


def _registered(scope: Scope, name: str, text: str, span: int, depth: int) -> list[Registration]:
    definer = scope.language.knowledge.definers.get(name)
    if definer is None:
        return list(_registered_inside(scope, name, text, span, depth)) if depth < _DEEPEST else []
    arguments = split_commas(text)
    if definer.name >= len(arguments):
        return []
    term = scope.symbol(arguments[definer.name]).term
    variable = term[1] if term and term[0] == GLOBAL else None
    if definer.prefix:
        variable = definer.prefix + arguments[definer.name].strip()
    found = list(_handlers(scope, definer.registers, arguments, variable, span))
    for suffix in definer.suffixes:
        handler = arguments[definer.name] + suffix
        if symbol := function_named(scope, handler):
            found.append(Registration(symbol, "process", "sysfs", variable, span))
    return found


def _may_register(scope: Scope, body: str, depth: int) -> bool:
    for name in _outer_calls(body):
        if name in scope.language.knowledge.definers:
            return True
        found = scope.raw_macro(name) if depth > 1 and not scope.language.dialect.describes(name) else None
        if found and _may_register(scope, found[1].body, depth - 1):
            return True
    return False


@lru_cache(maxsize=1000)
def _outer_calls(body: str) -> list[str]:
    """The macros that stand as items of their own, and not in a value."""
    return [call[1] for item in body.split(";") if "=" not in item and (call := CALLED.search(item))]


def _registered_inside(scope: Scope, name: str, text: str, span: int, depth: int) -> Iterator[Registration]:
    """By the macros that one uses."""
    found = None if scope.language.dialect.describes(name) else scope.raw_macro(name)
    if found and found[1].parameters is not None and _may_register(scope, found[1].body, _DEEPEST - depth):
        expansion, at = expand(found[1], split_commas(text)), 0
        while (call := CALLED.search(expansion, at)) and (at := closing_paren(expansion, call.end() - 1)) > 0:
            yield from _registered(scope, call[1], expansion[call.end() : at], span, depth + 1)


def locking_outside_functions(scope: Scope) -> list[tuple[str, str]]:
    """As damage. Such statements belong to a function whose braces a header's macros write."""
    calls = scope.language.knowledge.calls
    used = (name for name, text, _ in scope.index.invocations if text.count("(") == text.count(")"))
    locks = [name for name in used if name in calls and calls[name].acquire] if scope.path.endswith(".c") else []
    return [(name, "it is called outside any function that could be read") for name in locks]


def exported_names(scope: Scope) -> frozenset[str]:
    exports = scope.language.dialect.exports
    return frozenset(text.partition(",")[0].strip() for name, text, _ in scope.index.invocations if name in exports)
