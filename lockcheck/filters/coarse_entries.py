"""Baseline entries of version 1. They cannot tell findings apart, so each accepts its rule and lock in its function."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from lockcheck.filters.matching import may_have_moved
from lockcheck.ir.results import Diagnostic, Severity

_QUOTED = re.compile(r"`([^`]+)`")
_SECTIONS = {"irq": "interrupts disabled", "bh": "bottom halves disabled", "preempt": "preemption disabled"}


class CoarseEntry(NamedTuple):
    path: str
    """Real and absolute."""
    function: str
    rule: str
    severity: Severity
    message: str
    """The only place where it names its lock."""
    fingerprint: str


def accept(
    findings: Sequence[Diagnostic], entries: Sequence[CoarseEntry], in_view: set[str]
) -> tuple[set[int], list[CoarseEntry]]:
    """The indices of the findings that are accepted, and the entries that accept none."""
    passing: dict[tuple[str, str], list[int]] = defaultdict(list)
    for index, finding in enumerate(findings):
        # A cycle may be reported at any of its edges.
        on_a_cycle = [step.function for step in finding.trace] if len(finding.locks) > 1 else []
        for function in {finding.function, *on_a_cycle}:
            passing[finding.rule, function].append(index)
    accepted: set[int] = set()
    unmatched = []
    for entry in entries:
        alike = [at for at in passing[entry.rule, entry.function] if _is_about(entry, findings[at])]
        here = [at for at in alike if entry.path in _files(findings[at])]
        if not here and may_have_moved(entry.path, in_view):
            here = [at for at in alike if findings[at].path == findings[alike[0]].path]
        subjects = {(findings[at].path, findings[at].function, findings[at].locks) for at in here}
        accepted.update(
            at
            for at in passing[entry.rule, entry.function]
            if (findings[at].path, findings[at].function, findings[at].locks) in subjects
        )
        unmatched += [entry] * (not here)
    return accepted, unmatched


def _files(finding: Diagnostic) -> set[str]:
    paths = {finding.path, *(step.path for step in finding.trace if len(finding.locks) > 1)}
    return set(map(os.path.realpath, paths))


def _is_about(entry: CoarseEntry, finding: Diagnostic) -> bool:
    if entry.fingerprint == finding.fingerprint:
        return True
    named = [any(name in entry.message for name in _spellings(lock, finding)) for lock in finding.locks]
    if entry.function != finding.function:
        return all(named)
    names_a_lock = any(name in finding.message for lock in finding.locks for name in _spellings(lock, finding))
    return any(named) or not names_a_lock


def _spellings(lock: str, finding: Diagnostic) -> list[str]:
    """How a message may name a lock: by its class, by an expression that ends in its member, or in words."""
    if lock in _SECTIONS or lock.startswith("rcu"):
        return [_SECTIONS.get(lock, "an RCU read section"), f"`{lock}`"]
    member = re.compile(rf"\b{re.escape(lock.rpartition('.')[2].removesuffix('()'))}(?:[\[(].*)?$")
    quoted = _QUOTED.findall(" ".join((finding.message, *(step.message for step in finding.trace))))
    return [f"`{lock}`", f"`{lock}/", *(f"`{name}`" for name in quoted if member.search(name))]
