"""Takes log messages out of a function before it is parsed.

What a message reads is no evidence about a field's guard. It matters only after an unlock, when the object may be
gone, so a function that takes or releases locks keeps the messages that follow a pointer.
"""

import re

from lockcheck.frontend.names.call_kinds import call_kind
from lockcheck.frontend.names.lock_calls import calls_a_lock
from lockcheck.frontend.names.scope import Scope
from lockcheck.frontend.text.blanking import without_ranges
from lockcheck.frontend.text.brackets import nested

_HEADS = rf"(?>\s*+(?:if\s*+\({nested(3)}\)|else\b|(?:case\s++)?\w++:))*+"
_STEP_OF_A_LOOP = rf"(?>[^;{{}}()]++|\({nested(2)}\))*+\)"
_CALL_STATEMENT = re.compile(rf"{_HEADS}\s*+((\w++)\s*+\(({nested(3)})\))\s*+;(?!{_STEP_OF_A_LOOP})")
_MAY_DO_MORE = re.compile(r"[{;]|\+\+|--|=(?<![=!<>]=)(?!=)|<<=|>>=|[)\]]\(|&\w++\s*+(?:,|\Z)")
_CALLED = re.compile(r"(?<![\w>.])([\w>.]++)\s*+\(")
_READS_MEMORY = re.compile(r"->|[*\[]")
_LONGEST_HEAD = 1000


def without_messages(code: str, scope: Scope) -> str:
    """A message is a statement that passes a string to an inert call, and does nothing else."""
    at = code.find('""')
    if at < 0:
        return code
    messages = []
    while at >= 0:
        near = max(0, at - _LONGEST_HEAD)
        start = max(code.rfind(";", near, at), code.rfind("{", near, at), code.rfind("}", near, at)) + 1
        call = _CALL_STATEMENT.match(code, start) if start else None
        if call and call.start(3) <= at < call.end() and _is_inert(scope, call[2]) and _only_reads(scope, call[3]):
            messages.append(call.span(1))
        end = code.find(";", at)
        at = code.find('""', end) if end >= 0 else -1
    plain = [message for message in messages if not _READS_MEMORY.search(code, *message)]
    return without_ranges(code, plain if plain != messages and calls_a_lock(scope, code) else messages)


def _only_reads(scope: Scope, arguments: str) -> bool:
    if _MAY_DO_MORE.search(arguments):
        return False
    return "(" not in arguments or all(
        name in scope.language.transparent or (name.isidentifier() and _is_inert(scope, name))
        for name in _CALLED.findall(arguments)
    )


def _is_inert(scope: Scope, name: str) -> bool:
    return call_kind(scope, name) in ("inert", "inert macro")
