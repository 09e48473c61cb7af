"""Puts an unlock back where an earlier version of the function had it."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import chain, takewhile
from typing import NamedTuple

from lockcheck.fixes.changes import Changes, joined
from lockcheck.fixes.evidence import Evidence, Stance
from lockcheck.fixes.layout import JUMPS, Gap, Layout
from lockcheck.fixes.subject import CALLED, NAME, Flaw, Subject
from lockcheck.frontend.lower.outline import Statement, outline
from lockcheck.frontend.text.blanking import without_comments
from lockcheck.frontend.text.index import split_file
from lockcheck.ir.graph import Unreadable

_HARMLESS = (Stance.INDIFFERENT, Stance.AVOIDS, Stance.FORBIDS)
"""Of a new statement that comes after the old place."""


class _Step(NamedTuple):
    """A simple statement, or the head of a branch. Braces are none, as they come and go with an unlock."""

    statement: Statement
    key: str
    depth: int


def put_back(subject: Subject, evidence: Evidence, flaw: Flaw, near: int, earlier: str) -> tuple[str, Changes] | None:
    """Of the calls of the file's `earlier` text that mend the flaw, the last before `near`, or the first after."""
    lost = dict(_mending(subject, evidence, flaw.family, earlier))
    if not (own := [changes for changes in lost if flaw in subject.mended_by(changes)]):
        return None
    best = min(own, key=lambda changes: (changes[0].start > near, abs(changes[0].start - near)))
    # A lock that no path releases is one finding, however many unlocks it has lost.
    if not any(left.counterpart for left in subject.function.imbalances if left.hold.lock.family == flaw.family):
        if flaw in subject.mended_by(together := joined(chain(*lost))):
            return lost[best], together
    return lost[best], best


def _mending(subject: Subject, evidence: Evidence, family: str, earlier: str) -> Iterator[tuple[Changes, str]]:
    """The lost calls that mend something, unless new work follows that may be meant to have the lock."""
    layout, steps = subject.layout, _steps(subject.layout)
    names = set(NAME.findall(subject.header + layout.code_of(layout.body)))
    for old in _versions(subject, earlier):
        old_steps = _steps(old)
        edits = _edits([step.key for step in old_steps], [step.key for step in steps])
        written = [steps[at].statement for _, new in edits for at in new]
        for lost, at in _lost(old_steps, edits):
            call = " ".join(old.code_of(lost.statement).split())
            head = CALLED.match(call)
            # Strings are blanked, and a variable may be gone.
            if not head or re.search("[\"'#]", call) or not names.issuperset(NAME.findall(call, head.end())):
                continue
            for gap in _gaps_at(layout, steps, at, lost.depth):
                changes = layout.inserted(gap, call)
                if any(flaw.family == family for flaw in subject.mended_by(changes)):
                    if all(evidence.stance(new) in _HARMLESS for new in written if _may_follow(gap, new)):
                        yield changes, call[:-1]
                    break


def _versions(subject: Subject, text: str) -> Iterator[Layout]:
    language, code = subject.scope.language, without_comments(text)
    for name, _, offset, body in split_file(text, subject.scope.settings, language.dialect).index.bodies():
        if name == subject.function.name:
            try:
                yield Layout(text, code, outline(body, offset, language))
            except Unreadable:
                continue


def _steps(layout: Layout) -> list[_Step]:
    def key(statement: Statement) -> str:
        end = statement.parts[0].start if statement.parts else statement.end
        return "".join(layout.code[statement.start : end].split())

    return [_Step(s, key(s), _depth(layout, s)) for s in layout.statements if s.sort not in ("block", "empty")]


def _depth(layout: Layout, statement: Statement) -> int:
    return sum(around.sort == "branch" for around in layout.around(statement))


def _edits(old: list[str], new: list[str]) -> list[tuple[range, range]]:
    # The ends are paired first, or the longest match could pair one way out with another that is written alike.
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail], autojunk=False)
    return [
        (range(head + start, head + end), range(head + new_start, head + new_end))
        for tag, start, end, new_start, new_end in matcher.get_opcodes()
        if tag != "equal"
    ]


def _shared(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new)))


def _lost(old_steps: list[_Step], edits: list[tuple[range, range]]) -> Iterator[tuple[_Step, int]]:
    """Each with the number of today's steps before it. That is known if its neighbours are kept, gone or rewritten."""
    for old, new in edits:
        if not new or len(new) == len(old) - 1:
            for at in (at for at in old if old_steps[at].statement.sort == "plain"):
                yield old_steps[at], new.start + min(at - old.start, len(new))


def _gaps_at(layout: Layout, steps: list[_Step], at: int, depth: int) -> Iterator[Gap]:
    start = steps[at - 1].statement.start if at else layout.body.start
    end = steps[at].statement.start if at < len(steps) else layout.body.end
    for gap in layout.gaps():
        if start < gap.offset <= end and _depth(layout, gap.parent) + (gap.parent.sort == "branch") == depth:
            yield gap


def _may_follow(gap: Gap, statement: Statement) -> bool:
    last = gap.parent.parts[-1:] if gap.parent.sort == "block" else (gap.previous or gap.following,)
    leaves = any(part and part.sort in JUMPS for part in last)
    return gap.offset <= statement.start and not (leaves and statement.start >= gap.parent.end)
