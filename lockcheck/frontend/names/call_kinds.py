"""Says how the calls of a name are to be read. That is decided once for each file."""

import re
from typing import Literal

from lockcheck.frontend.names.entries import entry_name
from lockcheck.frontend.names.redefinitions import is_redefined
from lockcheck.frontend.names.scope import Scope
from lockcheck.ir.terms import GLOBAL

_QUOTES = re.compile(r"# ?\w+")
_PASSES_ON = re.compile(r"(\w+) ?\( ?\w+ ?\)")

CallKind = Literal[
    "unevaluated", "primitive", "container_of", "inert", "definer", "inert macro", "macro", "pointer", "function"
]


def call_kind(scope: Scope, name: str) -> CallKind:
    kind = scope.call_kinds.get(name)
    if kind is None:
        kind = scope.call_kinds[name] = _call_kind(scope, name)
    return kind  # type: ignore[return-value]


def _call_kind(scope: Scope, name: str) -> CallKind:
    language = scope.language
    if name in language.context_tests:
        return "unevaluated"
    # A C file's own static function is not the platform's, whatever its name.
    own = scope.index.functions.get(name)
    is_namesake = own is not None and scope.path.endswith(".c") and "static" in own[1]
    primitive = language.knowledge.calls.get(entry_name(scope, name))
    if primitive is not None and not is_namesake and not is_redefined(scope, name, primitive):
        return "primitive"
    if name in language.knowledge.names.container_of:
        return "container_of"
    if not is_namesake and language.is_inert(name):
        return "inert"
    if name in language.knowledge.definers:
        return "definer"
    symbol = scope.symbol(name)
    if symbol.macro is not None and symbol.home is not None:
        if _only_quotes(scope, symbol.macro.body):
            return "unevaluated"
        matters = symbol.macro.parameters is None or symbol.home.has_effect(name, symbol.macro)
        return "macro" if matters else "inert macro"
    is_variable = symbol.term is not None and symbol.term[0] == GLOBAL and symbol.declared is not None
    return "pointer" if is_variable else "function"


def _only_quotes(scope: Scope, body: str) -> bool:
    """Whether a macro makes a string of its argument, at once or through a second macro."""
    inner = (call := _PASSES_ON.fullmatch(body)) and scope.raw_macro(call[1])
    return _QUOTES.fullmatch(inner[1].body if inner else body) is not None
