"""Proposes fixes, and keeps those that a recheck bears out."""

import gc
import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

from lockcheck.config.request import Request
from lockcheck.ir.graph import Unreadable
from lockcheck.ir.results import Diagnostic, Edit, Fix, Result
from lockcheck.run.diagnostics import shown_path
from lockcheck.run.pipeline import analyse, linked
from lockcheck.sources.editing import SavedText
from lockcheck.sources.files import Sources

_RULES = frozenset(("lock-leak", "unbalanced-unlock", "double-lock", "lock-mismatch", "sleep-in-atomic"))
_MOST_PROPOSALS = 2

Batch = dict[Fix, list[Diagnostic]]
"""Fixes to be made together, each with the findings that it is to mend."""


def with_fixes(request: Request, findings: Sequence[Diagnostic], since: str | None = None) -> tuple[Diagnostic, ...]:
    """The findings in their order, each with its fix if it has one. They may be any part of what `request` finds."""
    return Fixer(request, since).with_fixes(findings)


class Fixer:
    def __init__(self, request: Request, since: str | None = None) -> None:
        """`since` is the commit whose code says where an unlock stood, if not HEAD."""
        self._since = since or "HEAD"
        # A fix must bring in no finding of any rule, whichever the user has asked for.
        self._request = request._replace(rules=None, keep_refuted=False)
        self.saved: dict[str, SavedText] = {}
        """By the path of an edit, the text that it was made for."""

    def with_fixes(self, findings: Sequence[Diagnostic], only_to_make: bool = False) -> tuple[Diagnostic, ...]:
        """With `only_to_make`, no recheck is spent on a finding that can have no safe fix."""
        waiting = self._proposed([finding for finding in findings if finding.rule in _RULES and not finding.open])
        if only_to_make:
            waiting = {finding: fixes for finding, fixes in waiting.items() if any(fix.safe for fix in fixes)}
        chosen: dict[Diagnostic, Fix] = {}
        while waiting := {finding: fixes for finding, fixes in waiting.items() if fixes and finding not in chosen}:
            asked: Batch = {}
            for finding, fixes in waiting.items():
                asked.setdefault(fixes[0], []).append(finding)
            batch = compatible(asked)
            for fix in self.holding(batch):
                chosen |= dict.fromkeys(batch[fix], fix)
            for tried in batch.values():
                waiting |= {finding: waiting[finding][1:] for finding in tried}
        return tuple(finding._replace(fix=chosen.get(finding)) for finding in findings)

    def _proposed(self, findings: list[Diagnostic]) -> dict[Diagnostic, list[Fix]]:
        if not findings:
            return {}
        from lockcheck.run.proposing import Proposer

        sources, found = Sources(self._request.overlay), {}
        # Read first, so that a file which is saved during the run is seen to have changed.
        for path in {path for path, _ in _reach(findings)}:
            try:
                self.saved[path] = SavedText(sources.read_as_saved(os.path.realpath(path)))
            except Unreadable:
                continue
        with linked(self._request) as whole:
            proposer = Proposer(whole, self._since)
            for finding in findings:
                found[finding] = [
                    Fix(title, safe, tuple(self.saved[path].edit(path, *change) for change in changes))
                    for title, safe, real, changes in islice(proposer.proposals(finding), _MOST_PROPOSALS)
                    if (path := shown_path(real)) in self.saved
                ]
        return found

    def edited(self, fixes: Iterable[Fix]) -> dict[str, bytes]:
        """The new contents, by the path of their edits."""
        edits: dict[str, set[Edit]] = {}
        for edit in (edit for fix in fixes for edit in fix.edits):
            edits.setdefault(edit.path, set()).add(edit)
        return {path: self.saved[path].edited(edits[path]) for path in sorted(edits)}

    def holding(self, batch: Batch) -> list[Fix]:
        """Those of the fixes that, made together, end their findings and bring in no other."""
        if not batch:
            return []
        contents = {os.path.realpath(path): data for path, data in self.edited(batch).items()}
        # The command runs with the collector off, and each recheck leaves a program behind.
        gc.collect()
        after = analyse(self._request._replace(overlay={**self._request.overlay, **contents}))
        was, now = _tally(self._before), _tally(after)
        new = [finding for finding in after.findings if any(now[key] > was[key] for key in _keys(finding))]
        lost = {entry[:2] for entry in after.skipped} - {entry[:2] for entry in self._before.skipped}
        kept = Counter(_keys(finding)[0] for findings in batch.values() for finding in findings) - (was - now)
        if not (new or lost or kept):
            return list(batch)
        if len(batch) == 1:
            return []
        if len(alone := _apart(batch)) < len(batch):
            return self.holding(alone) + self.holding({fix: batch[fix] for fix in batch if fix not in alone})
        left = {fix: findings for fix, findings in batch.items() if not any(kept[_keys(f)[0]] for f in findings)}
        if not (new or lost):
            return list(left)
        suspects = _suspects(batch, new, lost)
        if not 0 < len(suspects) < len(batch):
            halves = list(batch.items())
            return self.holding(dict(halves[::2])) + self.holding(dict(halves[1::2]))
        # A suspect is dropped if a new finding lies in its own function. Any other may only be on the way to one.
        placed = lost | {(finding.path, finding.function) for finding in new}
        cleared = {fix: findings for fix, findings in left.items() if fix not in suspects}
        doubted = {fix: left[fix] for fix in suspects if fix in left and placed.isdisjoint(_reach(left[fix]))}
        return self.holding(cleared) + self.holding(doubted)

    @cached_property
    def _before(self) -> Result:
        return analyse(self._request)


def compatible(batch: Batch) -> Batch:
    """As many as touch no line that another does, unless they make the same edit there."""
    taken: dict[tuple[str, int], set[Edit]] = {}
    found = {}
    for fix, findings in batch.items():
        lines = {(edit.path, line) for edit in fix.edits for line in range(edit.line, edit.end_line + 1)}
        if all(taken.get(line, set()) <= set(fix.edits) for line in lines):
            found[fix] = findings
            for edit in fix.edits:
                for line in range(edit.line, edit.end_line + 1):
                    taken.setdefault((edit.path, line), set()).add(edit)
    return found


def _suspects(batch: Batch, new: list[Diagnostic], lost: set[tuple[str, str]]) -> Batch:
    """For each new finding, the fixes on its way. With none, those of its locks, or else of its file or folder."""
    found = {fix for fix, findings in batch.items() if not lost.isdisjoint(_reach(findings))}
    for finding in new:
        for marks in _TIES:
            own = set(marks(finding))
            if near := {fix for fix in batch if any(not own.isdisjoint(marks(other)) for other in batch[fix])}:
                found |= near
                break
    return {fix: findings for fix, findings in batch.items() if fix in found}


def _apart(batch: Batch) -> Batch:
    """As many as have no function in common, so that a recheck can tell what each has done."""
    taken: set[tuple[str, str]] = set()
    found = {}
    for fix, findings in batch.items():
        if taken.isdisjoint(reach := _reach(findings)):
            found[fix] = findings
            taken |= reach
    return found


def _reach(findings: list[Diagnostic]) -> set[tuple[str, str]]:
    return {function for finding in findings for function in _functions(finding)}


def _functions(finding: Diagnostic) -> Iterator[tuple[str, str]]:
    yield finding.path, finding.function
    yield from ((step.path, step.function) for step in finding.trace)


_TIES: tuple[Callable[[Diagnostic], Iterable[object]], ...] = (
    _functions,
    lambda finding: finding.locks,
    lambda finding: (finding.path,),
    lambda finding: (os.path.dirname(finding.path),),
)
"""What two findings may have in common, the closest first."""


def _keys(finding: Diagnostic) -> list[Hashable]:
    """What it is counted under, with no line in it. An open claim that comes to be shown is new too."""
    about = (finding.rule, finding.path, finding.function, finding.locks, finding.fields)
    return [about] if finding.open else [about, (about, "shown")]


def _tally(result: Result) -> Counter[Hashable]:
    return Counter(key for finding in result.findings for key in _keys(finding))
