"""Tells what kind of statement a macro heads: from its definition, and from its name only if none is in reach."""

import re
from typing import Literal

from lockcheck.frontend.names.scope import Scope
from lockcheck.frontend.text.brackets import CALLED, closing_paren

Head = Literal["loop", "block", "statement"]
"""A block runs once, though it is a loop to `break`. A statement is whole, and heads nothing."""

_LOOP_NAME = re.compile(r"each|iter|loop|walk|while|(?:^|_)for(?:_|$)|scan", re.I)
_SETS_A_FLAG = re.compile(r"(\w+) ?= ?(?:\([\w *]+\))? ?(?:\d+|NULL|true|false)\b ?(?:,|\Z)")
_OPENS_A_LOOP = re.compile(r"\b(?:for|do|while)\b")
_ENDS_WITH_DO = re.compile(r"\bdo\Z")
_DEEPEST = 8


def head_of(scope: Scope, name: str, depth: int = _DEEPEST) -> Head:
    knowledge = scope.language.knowledge
    if name in knowledge.iterators:
        return "loop"
    if knowledge.guard_uses.get(name, "declaration") != "declaration":
        return "block"
    if name in knowledge.calls or scope.language.is_inert(name):
        return "statement"
    macro = scope.symbol(name).macro
    if macro is None:
        return "loop" if scope.home(name) is None and _LOOP_NAME.search(name) else "statement"
    body = macro.body
    if _ENDS_WITH_DO.search(body) or (body.count("{") > body.count("}") and _OPENS_A_LOOP.search(body)):
        # Another macro closes it.
        return "loop"
    if not depth or body.endswith((";", "}")) or re.match(r"do\b", body):
        return "statement"
    if macro.parameters is None and body.isidentifier():
        return head_of(scope, body, depth - 1)
    heads: list[Head] = []
    at = 0
    while call := CALLED.search(body, at):
        at = closing_paren(body, call.end() - 1) + 1 or len(body)
        if call[1] == "for":
            heads.append("block" if _runs_once(body[call.end() : at - 1], macro.parameters or ()) else "loop")
        elif call[1] != "if":
            heads.append("loop" if call[1] == "while" else head_of(scope, call[1], depth - 1))
    if "loop" in heads or "block" in heads:
        return "loop" if "loop" in heads else "block"
    # Nothing is known of an `if`'s condition, so its body runs or not, as a loop's does.
    return "loop" if re.search(r"\bif\b", body) else "statement"


def _runs_once(clauses: str, parameters: tuple[str, ...]) -> bool:
    """Whether the step of a `for` jumps out, or sets a flag of its own that its condition tests."""
    _, _, rest = clauses.partition(";")
    condition, _, step = rest.partition(";")
    tested = set(re.findall(r"\w+", condition)).difference(parameters)
    return re.search(r"\bgoto\b", step) is not None or any(
        flag in tested for flag in _SETS_A_FLAG.findall(step.strip())
    )
