"""What stands just before and just after a lock's other unlocks in the file. Siblings are often written alike."""

import re
from collections import Counter

from lockcheck.fixes.subject import CALLED, Subject
from lockcheck.frontend.lower.outline import Statement

_MESSAGE = "a message"
_REACH = 400
"""In characters: enough for one statement."""
_WRITTEN = re.compile(r"[^=(]*?(?:->|\.)(\w++)(?>\[[^]]*+\])*+\s*+(?:[-+|&^]?=(?!=)|\+\+|--)")
_MEMBER = re.compile(r"(?:->|\.)(\w++)")
_SEPARATOR = re.compile(r"[;{}]")
_LEAVES = re.compile(r"(?:[^;{}:]*+;){0,2}?\s*+(?:return|goto|break|continue)\b[^;]*+;\s*?\n[ \t]++(?:\}|case|default)")
_HEADS = frozenset(("if", "while", "for", "switch", "return", "sizeof"))


class Neighbours:
    def __init__(self, subject: Subject, unlock: str) -> None:
        self._subject = subject
        self._before, self._after = {""}, {""}
        self._logging: Counter[bool] = Counter()
        code, calls = subject.layout.code, subject.program.knowledge.calls
        name, _, arguments = unlock.partition("(")
        member = "".join(re.findall(r"\w+", arguments.partition(",")[0])[-1:])
        for use in re.finditer(rf"\b(\w++)\((?:[^;,]*\b)?{member}\b[^;]*+;" if member else rf"\b({name})\(\);", code):
            if use[1] == name or (use[1] in calls and calls[use[1]].release):
                earlier, later = code[max(0, use.start() - _REACH) : use.start()], code[use.end() : use.end() + _REACH]
                before, after = self._last(earlier), self._first(later)
                self._before.add(before)
                self._after.add(after)
                self._logging[_LEAVES.match(later) is not None] += (before == _MESSAGE) - (after == _MESSAGE)

    def ends_sections(self, statement: Statement) -> bool:
        """Its like is the last thing that is done under the lock elsewhere, and is nowhere the first after it."""
        work = self._last(self._subject.layout.code_of(statement))
        return work in self._before and work not in self._after

    def follows_sections(self, statement: Statement) -> bool:
        work = self._first(self._subject.layout.code_of(statement))
        return work in self._after and work not in self._before

    def logs_under_the_lock(self, on_a_way_out: bool) -> bool | None:
        """None if it is as often one way as the other."""
        lead = self._logging[on_a_way_out]
        return lead > 0 if lead else None

    def _first(self, code: str) -> str:
        return self._work(_SEPARATOR.split(code)[0])

    def _last(self, code: str) -> str:
        code = code.rstrip("} \t\n")
        return self._work(_SEPARATOR.split(code[:-1])[-1]) if code.endswith(";") else ""

    def _work(self, code: str) -> str:
        """The member that a simple statement writes, or else what it calls, or the member that it reads."""
        language = self._subject.scope.language
        if written := _WRITTEN.match(code):
            return f"{written[1]} ="
        for name in (name for name in CALLED.findall(code) if name not in _HEADS):
            if language.is_inert(name) and '"' in code:
                return _MESSAGE
            if name not in language.transparent:
                return f"{name}()"
        return "".join(_MEMBER.findall(code)[-1:])
