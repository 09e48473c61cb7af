"""Tells a program's own function or macro from the primitive whose name it bears."""

import re
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from lockcheck.frontend.names.scope import Scope
from lockcheck.frontend.text.brackets import CALLED
from lockcheck.packs.schema import Primitive

_WORD = re.compile(r"[^\W\d]\w*")
_MOST_DEFINITIONS = 6
_imitations: WeakKeyDictionary[Scope, dict[str, bool]] = WeakKeyDictionary()
"""The answers so far, for as long as a file's scope is kept."""


def is_redefined(scope: Scope, name: str, primitive: Primitive) -> bool:
    """Whether a definition in reach is to be read in place of the pack's entry."""
    if primitive.weak:
        return scope.symbol(name).home is not None or bool(scope.prototype(name))
    if primitive.unless:
        return scope.home(primitive.unless) is not None
    if primitive.checked_by:
        home = scope.symbol(name).home
        if home is None or not scope.path.startswith(home.path.rpartition("/include/")[0] + "/"):
            return False
        return primitive.checked_by not in _called_by(home, name)
    if primitive.since:
        return scope.home(name) is not None and scope.home(primitive.since) is None
    kind = primitive.acquire or primitive.release
    if kind is None or kind not in scope.language.imitated or (home := scope.symbol(name).home) is None:
        return False
    known = _imitations.setdefault(home, {})
    if name not in known:
        known[name] = _imitates(home, name, kind)
    return known[name]


def _imitates(home: Scope, name: str, kind: str) -> bool:
    """Whether a definition leads to a lock that may stand in for `kind`."""
    knowledge = home.language.knowledge
    primitives = (knowledge.calls[called] for called in _called_by(home, name) if called in knowledge.calls)
    used = (primitive.acquire or primitive.release for primitive in primitives)
    return any(other and kind in knowledge.kinds[other].imitates for other in used)


def _called_by(home: Scope, name: str) -> Iterator[str]:
    """What a definition calls, and the first few of those in turn."""
    pending = [(home, name)]
    for scope, current in pending:
        function = scope.index.functions.get(current)
        text = function[3] if function else scope.index.macros.get(current, "").strip()
        for called in [text] if _WORD.fullmatch(text) else CALLED.findall(text):
            yield called
            if len(pending) < _MOST_DEFINITIONS and not scope.language.is_inert(called):
                inner = scope.symbol(called).home
                if inner is not None and (inner, called) not in pending:
                    pending.append((inner, called))
