"""Finds where an unlock is missing.

If an earlier version had it, it goes back there. Otherwise every place after the lock is tried, those that put the
function in balance are kept, and `extent` chooses among them.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from lockcheck.fixes.changes import Changes, Proposal, offset_before
from lockcheck.fixes.evidence import Evidence
from lockcheck.fixes.exits import jump_to_the_unlock, unlock_within
from lockcheck.fixes.extent import Extent, Place
from lockcheck.fixes.habits import Habits
from lockcheck.fixes.history import put_back
from lockcheck.fixes.layout import JUMPS, MARKS
from lockcheck.fixes.neighbours import Neighbours
from lockcheck.fixes.subject import CALLED, LEAK, Flaw, Subject, start_of
from lockcheck.fixes.unlock_calls import unlocks_for
from lockcheck.frontend.lower.outline import Statement
from lockcheck.ir.facts import Function, Hold

MOST_PLACES = 300
"""Those nearest to the finding are tried."""


def missing_unlock(subject: Subject, habits: Habits, flaw: Flaw, jump: int | None, earlier: str) -> Iterator[Proposal]:
    """`jump` is the offset of the one jump that is meant, where several lead to the same exit.

    `earlier` is the file as it was committed, or empty.
    """
    hold = subject.holds[flaw]
    evidence = Evidence(subject, habits, hold)
    if earlier and (lost := put_back(subject, evidence, flaw, jump or flaw.at, earlier)):
        # To delete an unlock is also how a hand-over is made.
        yield subject.proposal(f"put `{lost[0]}` back", not _may_be_released_elsewhere(subject, hold), lost[1])
        return
    if not (lock := subject.call_at(flaw.since)) or subject.layout.at(flaw.since) is subject.layout.body:
        return
    # If every caller holds the lock, then what is missing comes before this acquisition.
    held_by_callers = _held_by_callers(subject, hold)
    if flaw.kind == LEAK and held_by_callers == {True}:
        return
    for unlock in unlocks_for(subject, lock):
        places = _balancing(subject, evidence, flaw, jump, unlock)
        if any(place.changes and not place.follows_the_lock(flaw) for place in places):
            best, last, is_settled = Extent(subject, evidence, Neighbours(subject, unlock), flaw, places).end()
            is_settled &= True not in held_by_callers and not _may_be_released_elsewhere(subject, hold)
            for at in dict.fromkeys((best, last)):
                is_safe = is_settled and at == best and not _exposes(subject, evidence, hold, places[at].changes)
                yield _proposal(subject, evidence, flaw, places[at], unlock, is_safe)
            return


def _balancing(subject: Subject, evidence: Evidence, flaw: Flaw, jump: int | None, unlock: str) -> list[Place]:
    """The places where one unlock mends the flaw, and the most others with it."""
    layout, contracts = subject.layout, subject.program.contracts
    meant = {
        start_of(left.exit)
        for left in subject.function.imbalances
        if left.acquired and left.hold.lock.family == flaw.family and contracts.reason(subject.function, left)
    } - {flaw.at}
    start = min(other.since for other in subject.flaws if other.family == flaw.family)
    gaps = [
        gap for gap in layout.gaps() if gap.offset > start and subject.means_the_same(unlock, flaw.since, gap.offset)
    ]
    gaps = sorted(islice(sorted(gaps, key=lambda gap: abs(gap.offset - flaw.at)), MOST_PLACES), key=lambda g: g.offset)
    scored: list[tuple[int, Place]] = []
    before: dict[Statement | None, Counter[Flaw]] = {}
    for gap in gaps:
        changes = layout.inserted(gap, f"{unlock};")
        is_alike = (
            gap.previous and gap.previous in before and not gap.is_late and _is_neutral(subject, gap.previous, unlock)
        )
        mended = before[gap.following] = before[gap.previous] if is_alike else subject.mended_by(changes)
        if flaw in mended and not any(other.kind == LEAK and other.at in meant for other in mended):
            if jump is None or gap.offset <= jump or mended[flaw] == subject.flaws[flaw]:
                scored.append((mended.total(), Place(gap, changes, gap.previous)))
    most = max((score for score, _ in scored), default=0)
    places = [place for score, place in scored if score == most]
    # A lock that each turn of a loop takes is released in that turn, though one unlock after the loop seems to balance.
    for around in layout.around(layout.at(flaw.since)):
        if around.sort == "branch":
            places = [place for place in places if place.gap.offset < around.end] or places
    if jump is not None and (own := [place for place in places if layout.at(jump) in place.gap.parent.parts]):
        places = own if places[-1].gap.offset <= jump else places
    if places and (leaving := places[-1].gap.following) and leaving.sort == "return":
        if not evidence.is_indifferent(leaving):
            changes = unlock_within(subject, leaving, f"{unlock};") or ()
            places.append(Place(places[-1].gap, changes, leaving, is_within=True))
    return places


def _is_neutral(subject: Subject, statement: Statement, unlock: str) -> bool:
    """Whether an unlock balances after it just as before it, which saves a trial."""
    code, calls = subject.layout.code_of(statement), subject.program.knowledge.calls
    if "#" in code or any(part.sort in (*JUMPS, *MARKS) for part in statement.walk()):
        return False
    for name in CALLED.findall(code):
        if name in calls and (calls[name].acquire or calls[name].release or calls[name].returns or calls[name].expands):
            return False
        if name not in calls and subject.scope.raw_macro(name) and not subject.scope.language.is_inert(name):
            return False
    sites = (site for site in subject.function.sites if statement.start <= start_of(site.span) < statement.end)
    callees = (subject.program.symbols.resolve(site.callee, subject.function) for site in sites)
    assigned = set(re.findall(r"(\w++)\s*+(?:[-+]?=(?!=)|\+\+|--)", code))
    return assigned.isdisjoint(re.findall(r"\w+", unlock)) and not any(c and c.summary.changes_callers for c in callees)


def _held_by_callers(subject: Subject, hold: Hold) -> set[bool]:
    program = subject.program
    return {hold.lock.family in program.entry.at(edge) for edge in program.callers(subject.function)}


def _may_be_released_elsewhere(subject: Subject, hold: Hold) -> bool:
    """No path here releases it, and some other function does so without taking it."""
    family, function = hold.lock.family, subject.function
    if any(left.counterpart or left.stranded for left in function.imbalances if left.hold.lock.family == family):
        return False
    return any(
        left.hold.lock.family == family
        and not left.acquired
        and left.everywhere
        and not left.stranded
        and not _is_provided_for(subject, other, family)
        for other in subject.program.functions
        for left in other.imbalances
    )


def _is_provided_for(subject: Subject, releaser: Function, family: str) -> bool:
    """Its callers are known, and take what it releases."""
    program = subject.program
    callers = program.callers(releaser)
    is_known = bool(callers) and not program.is_callback(releaser)
    return is_known and not any(edge.site.indirect or edge.caller.leaves(family, False) for edge in callers)


def _exposes(subject: Subject, evidence: Evidence, hold: Hold, changes: Changes) -> bool:
    """Whether something that needs the lock, and has it now, would run without."""
    cls = hold.lock.cls
    before, after = subject.variants[0], subject.analysed(changes)[0]
    had = {start_of(e.span) for events in (before.accesses, before.sites) for e in events if cls in e.holding.must}
    has = {start_of(e.span) for events in (after.accesses, after.sites) for e in events if cls in e.holding.must}
    return not evidence.needy.isdisjoint(had - {offset_before(offset, changes) for offset in has})


def _proposal(subject: Subject, evidence: Evidence, flaw: Flaw, place: Place, unlock: str, is_safe: bool) -> Proposal:
    leaving = place.gap.following
    if leaving and leaving.sort in ("return", "goto") and (place.is_within or evidence.is_indifferent(leaving)):
        if (jump := jump_to_the_unlock(subject, leaving, unlock)) and flaw in subject.mended_by(jump[1]):
            return subject.proposal(f"leave through `{jump[0]}`, which unlocks", is_safe, jump[1])
    return subject.proposal(f"add `{unlock}`", is_safe, place.changes)
