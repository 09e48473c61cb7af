"""Finds the choices of `#if` arms that bear on a function's locks, and that none of its graphs stands for."""

import re
from collections import Counter
from collections.abc import Iterator

from lockcheck.frontend.names.scope import Scope
from lockcheck.frontend.text.blanking import without_directives
from lockcheck.frontend.text.conditionals import DeadArm, Settings, chosen_code, dead_arms

_CALLED = re.compile(r"(\w++)\s*+\(")
_JUMP = re.compile(r"\b(?:return|goto|break|continue)\b")
_LOCKING = re.compile(r"(?<![bc])lock|mutex|guard", re.I)
_DIRECTIVE = re.compile(r"#[^\n]*")
_WORD = re.compile(r"\w+")
_DEEPEST = 8


def unread_choices(body: str, read: list[str], settings: Settings, scope: Scope) -> Iterator[str]:
    """A reason for each. `read` are the forms of `body` that were analysed, all with its offsets."""
    primitives = scope.language.knowledge.calls

    def calls(code: str) -> list[str]:
        return [name for name in _CALLED.findall(code) if not scope.language.is_inert(name)]

    def locks(name: str) -> bool:
        known = primitives.get(name)
        return bool(known and (known.acquire or known.release)) or _LOCKING.search(name) is not None

    def is_lopsided(code: str) -> bool:
        known = [primitives[name] for name in calls(code) if name in primitives]
        return Counter(p.acquire for p in known if p.acquire) != Counter(p.release for p in known if p.release)

    if not any(map(locks, calls(without_directives(body)))):
        return
    for arm, code in _open_arms(body, 0, settings, 0):
        if (calls(code) or _JUMP.search(code)) and not any(form[arm.start : arm.end].strip() for form in read):
            yield f"the arm after `{_directive(body, arm)}` is not analysed"
    # An arm with no `#else` is in every form, though the function can be built without it.
    names = frozenset(_WORD.findall(" ".join(_DIRECTIVE.findall(body))))
    for arm in dead_arms(body, settings, flipped=names):
        if arm.atoms and all(form[arm.start : arm.end].strip() for form in read):
            if is_lopsided(read[0][arm.start : arm.end]):
                yield f"it is analysed only with the arm after `{_directive(body, arm)}`"


def _open_arms(body: str, offset: int, settings: Settings, depth: int) -> Iterator[tuple[DeadArm, str]]:
    """The arms that another configuration would choose, at any depth, each with its own code."""
    for arm in dead_arms(body, settings):
        if arm.atoms and depth < _DEEPEST:
            text = body[arm.start : arm.end]
            placed = arm._replace(start=offset + arm.start, end=offset + arm.end)
            yield placed, chosen_code(text, dead_arms(text, settings))
            yield from _open_arms(text, placed.start, settings, depth + 1)


def _directive(body: str, arm: DeadArm) -> str:
    text = " ".join(body[body.rfind("#", 0, arm.start) : arm.start].replace("\\", " ").split())
    return text if _WORD.findall(text) != ["else"] else f"#else` of `{arm.atoms[-1]}"
