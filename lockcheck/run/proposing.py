"""Leads each finding to the code that proposes its mends."""

import os
from collections.abc import Iterator
from functools import cache
from itertools import accumulate

from lockcheck.fixes.allocation_flags import atomic_flags
from lockcheck.fixes.changes import Proposal
from lockcheck.fixes.habits import Habits
from lockcheck.fixes.missing_unlock import missing_unlock
from lockcheck.fixes.stray_unlock import stray_unlock
from lockcheck.fixes.subject import LEAK, STRAY, Subject, start_of
from lockcheck.fixes.unlock_calls import matching_unlock
from lockcheck.ir.facts import Function
from lockcheck.ir.graph import Unreadable
from lockcheck.ir.results import Diagnostic
from lockcheck.ir.terms import plain
from lockcheck.run.linking import Linked
from lockcheck.run.queries import callee_summaries
from lockcheck.sources.git import committed
from lockcheck.sources.text import decode


class Proposer:
    def __init__(self, whole: Linked, since: str) -> None:
        self._whole, self._since = whole, since
        self._named = set(whole.selection.named)
        self._habits = Habits(whole.program)
        self._text = cache(self._read)
        self._earlier = cache(self._read_earlier)
        self._subject = cache(self._read_subject)

    def proposals(self, finding: Diagnostic) -> Iterator[Proposal]:
        """The best first. They change only named files."""
        if finding.rule == "sleep-in-atomic":
            for step in reversed(finding.trace):
                if (path := os.path.abspath(step.path)) in self._named:
                    span = self._offset(path, step.line, step.column), self._offset(path, *step[3:5])
                    yield from atomic_flags(self._whole.program.knowledge, path, self._text(path)[0], *span)
        elif (path := os.path.abspath(finding.path)) in self._named:
            at = self._offset(path, finding.line, finding.column)
            functions = self._whole.program.symbols.units[path].functions
            around = (f for f in functions if f.name == finding.function and start_of(f.span) <= at < f.end)
            if (function := next(around, None)) and (subject := self._subject(function)):
                yield from self._in_function(subject, finding, at)

    def _in_function(self, subject: Subject, finding: Diagnostic, at: int) -> Iterator[Proposal]:
        path = subject.function.path
        steps = {self._offset(path, step.line, step.column) for step in finding.trace if step.path == finding.path}
        flaws = [flaw for flaw in subject.flaws if flaw.at == at and flaw.since in {at, *steps}]
        # What was disabled along with a lock is a flaw of its own, at the same place.
        for flaw in sorted(flaws, key=lambda flaw: plain(flaw.family) not in finding.locks)[:1]:
            if finding.rule == "lock-mismatch":
                yield from matching_unlock(subject, flaw)
            elif flaw.kind in (STRAY, "unlock-again"):
                yield from stray_unlock(subject, self._habits, flaw)
            elif flaw.kind in (LEAK, "relock", "relock-shared"):
                jumps = {start_of(jump) for left in subject.function.imbalances for jump in left.jumps}
                jump = max(jumps & steps, default=None)
                yield from missing_unlock(subject, self._habits, flaw, jump, self._earlier(path))

    def _read(self, path: str) -> tuple[str, list[int]]:
        text = self._whole.scheduler.sources.read_or_empty(path).decode()
        return text, list(accumulate((len(line) + 1 for line in text.split("\n")), initial=0))

    def _read_earlier(self, path: str) -> str:
        """Empty if the commit does not have the file, or has the same."""
        text = decode(data) if (data := committed(os.path.realpath(path), self._since)) else ""
        return "" if text == self._text(path)[0] else text

    def _offset(self, path: str, line: int, column: int) -> int:
        starts = self._text(path)[1]
        return starts[min(line, len(starts)) - 1] + column - 1

    def _read_subject(self, function: Function) -> Subject | None:
        """None if a macro writes the function, or its `#if` arms do not parse in a row."""
        whole, path = self._whole, function.path
        analyser, text = whole.scheduler.analyser, self._text(path)[0]
        scope, callees = analyser.scopes.scope(path), callee_summaries(whole, function)
        for body in analyser.bodies(path, function.name):
            if body[2] + len(body[3]) == function.end and text.startswith("{", body[2]):
                try:
                    return Subject(
                        whole.program, function, scope, body, text, lambda new: analyser.trial(path, new, callees)
                    )
                except Unreadable:
                    return None
        return None
