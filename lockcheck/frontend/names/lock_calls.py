"""Says from their definitions which calls take or release a lock for their caller."""

from lockcheck.frontend.names.scope import Scope
from lockcheck.frontend.text.brackets import called_names

_TAKES, _RELEASES = 1, 2
_DEEPEST = 3


def calls_a_lock(scope: Scope, code: str) -> bool:
    """Whether `code` does so itself, through macros, or through wrappers in reach."""
    called = called_names(code)
    primitives = called & scope.language.knowledge.calls.keys()
    return any(_effect(scope, name, _DEEPEST) for name in (*primitives, *called - primitives))


def _effect(scope: Scope, name: str, depth: int) -> int:
    key = (name, depth)
    effect = scope.lock_effects.get(key)
    if effect is None:
        effect = scope.lock_effects[key] = _find_effect(scope, name, depth)
    return effect


def _find_effect(scope: Scope, name: str, depth: int) -> int:
    language = scope.language
    if name in language.knowledge.guard_uses:
        return _TAKES | _RELEASES
    if primitive := language.knowledge.calls.get(name):
        if primitive.expands and depth:
            return _effects(scope, primitive.expands, depth)
        takes, releases = primitive.acquire or primitive.drops, primitive.release or primitive.drops
        return _TAKES * bool(takes) | _RELEASES * bool(releases)
    home = scope.home(name) if depth and not language.is_inert(name) else None
    if home is None:
        return 0
    if home is not scope:
        return _effect(home, name, depth)
    if function := scope.index.functions.get(name):
        effects = _effects(scope, function[3], depth)
        # One that does both is no wrapper.
        return 0 if effects == _TAKES | _RELEASES else effects
    text = scope.index.macros.get(name, "")
    return _effects(scope, f"{text.strip()}(" if text.strip().isidentifier() else text, depth)


def _effects(scope: Scope, code: str, depth: int) -> int:
    effects = 0
    for name in called_names(code):
        effects |= _effect(scope, name, depth - 1)
    return effects
