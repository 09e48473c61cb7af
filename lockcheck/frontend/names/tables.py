"""Finds the function pointers that a file hands out at file scope: in initialisers, and through macros."""

import re

from lockcheck.frontend.names.records import Record
from lockcheck.frontend.names.scope import Scope
from lockcheck.frontend.text.brackets import split_commas
from lockcheck.frontend.text.declarations import read_declaration
from lockcheck.frontend.text.macros import expand
from lockcheck.ir.facts import Registration
from lockcheck.ir.graph import Flow, span_of
from lockcheck.ir.terms import FUNCTION, GLOBAL

_TOKEN = re.compile(r"[{}]|((?>\.\w++\s*+)++)=|(?<![\w.>])([^\W\d]\w*+)(?=\s*+[,})])")
_LOWER_CASE_NAME = re.compile(r"(?<![\w.])[^\W\dA-Z]\w*+\s*+[,})]")
UNKNOWN_SLOT = "?"
"""Holds the functions whose address is taken in a way that was not understood."""


def table_flows(scope: Scope) -> list[Flow]:
    flows: list[Flow] = []
    for head, body in scope.index.tables:
        if _LOWER_CASE_NAME.search(body):
            declared = read_declaration(head.rpartition("=")[0], scope.language.attributes)
            term = scope.symbol(declared[-1].name).term if declared and declared[-1].name else None
            whole = term[1] if term and term[0] == GLOBAL else UNKNOWN_SLOT
            flows += _initialiser(scope, scope.type_of(declared[-1]) if declared else None, whole, body)
    for name, arguments, _ in scope.index.invocations:
        if not name.startswith("EXPORT_"):
            for word in re.findall(r"\w+", arguments):
                if word in scope.index.functions:
                    flows.append(Flow(UNKNOWN_SLOT, word + scope.file_mark))
    return list(dict.fromkeys(flows))


def _initialiser(scope: Scope, record: Record | None, whole: str, body: str) -> list[Flow]:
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
        elif not token[2].isupper() and (symbol := function_named(scope, token[2])):
            flows.append(Flow(current[1], symbol))
            current = outer
    return flows


def function_named(scope: Scope, name: str) -> str | None:
    symbol = scope.symbol(name)
    if symbol.macro is not None and symbol.macro.parameters is None and symbol.macro.body.isidentifier():
        symbol = scope.symbol(symbol.macro.body)
    return symbol.term[1] if symbol.term and symbol.term[0] == FUNCTION else None


def registrations(scope: Scope) -> list[Registration]:
    found: list[Registration] = []
    for name, text, offset in scope.index.invocations:
        found += _registered(scope, name, text, span_of(offset, offset + len(name)), 0)
    return found


def _registered(scope: Scope, name: str, text: str, span: int, depth: int) -> list[Registration]:
    definer = scope.language.knowledge.definers.get(name)
    if definer is None:
        macro = scope.symbol(name).macro if depth < 3 and "ATTR" in name else None
        inner = re.search(r"([A-Z_]\w*)\s*\((.*)\)", expand(macro, split_commas(text))) if macro else None
        return _registered(scope, inner[1], inner[2], span, depth + 1) if inner else []
    arguments = split_commas(text)
    if definer.name >= len(arguments):
        return []
    found = []
    term = scope.symbol(arguments[definer.name]).term
    variable = term[1] if term and term[0] == GLOBAL else None
    for handler in definer.registers:
        if handler.function < len(arguments) and (
            symbol := function_named(scope, arguments[handler.function].lstrip("&"))
        ):
            found.append(Registration(symbol, handler.context, handler.channel, variable, span))
    for suffix in definer.suffixes:
        if symbol := function_named(scope, arguments[definer.name] + suffix):
            found.append(Registration(symbol, "process", "sysfs", None, span))
    return found


def exported_names(scope: Scope) -> frozenset[str]:
    invocations = scope.index.invocations
    return frozenset(text.partition(",")[0].strip() for name, text, _ in invocations if name.startswith("EXPORT_"))
