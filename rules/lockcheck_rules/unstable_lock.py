"""A lock is reached through a pointer that can change while it is held.

The unlock reads the pointer again, so it may release another object's lock:

    mutex_lock(&job->queue->lock);
    mutex_unlock(&job->queue->lock);    /* elsewhere: job->queue = other; */

Holding that lock in the writer is no cure: a waiter has already chosen the old one. Read the pointer once,
or hold a second lock on both sides. It is a warning in a registered callback, unless the writer lies in another
folder or seems to be setting the object up, and otherwise a note.
"""

import os
from collections.abc import Iterator

from lockcheck.api import Finding, Function, Place, Program, Severity, Step, plain, rule
from lockcheck.api.provisional import Access
from lockcheck_rules._shared import best, is_set_up_or_tear_down, lock_name


@rule("unstable-lock", cwe=(667, 362))
def check(program: Program) -> Iterator[Finding]:
    fields = {section.field for function in program.functions for section in function.sections}
    stores: dict[str, list[tuple[Function, Access]]] = {}
    for function in program.functions:
        for access in function.accesses:
            if access.retargets and access.field in fields and program.replaces_a_pointer(function, access):
                stores.setdefault(access.field, []).append((function, access))
    findings = []
    for function in program.functions:
        for section in function.sections:
            hold, field = section.hold, section.field
            pins = set(filter(program.excludes, section.others | program.entry.must(function))) - {hold.lock.cls}
            rivals = (
                (writer, store)
                for writer, store in stores.get(field, ())
                if pins.isdisjoint(program.must_hold(writer, store.holding))
            )
            # A writer that looks at the old pointer first is moving the object, where another may be setting it up.
            for writer, store in sorted(rivals, key=lambda rival: (not rival[1].replaces, not rival[1].holding.may))[
                :1
            ]:
                moves = store.replaces or bool(store.holding.may) or not writer.sites
                is_near = os.path.dirname(writer.path) == os.path.dirname(function.path)
                knowing = is_near and _moves_it(writer, store, hold.lock.cls)
                release, name = Place(function, section.release), plain(field)
                finding = Finding(
                    Severity.WARNING if program.is_callback(function) and knowing else Severity.NOTE,
                    release,
                    f"`{hold.name}` may not be the lock that was taken: `{writer.name}` rewrites `{name}`",
                    key=(field, lock_name(hold)),
                    steps=(
                        Step(Place(function, hold.span), f"locked through `{name}`"),
                        Step(Place(writer, store.span), f"`{writer.name}` rewrites `{name}`"),
                        Step(release, f"`{name}` is read again"),
                    ),
                    help="read the pointer once, or hold a second lock on both sides",
                    locks=(lock_name(hold),),
                    fields=(field,),
                )
                findings += [finding] * moves
    # One note tells of the hazard; each callback that is exposed to it is a finding of its own.
    yield from best(
        findings, lambda f: (f.key, f.at.function if f.severity == Severity.WARNING else None), lambda f: (0,)
    )


def _moves_it(writer: Function, store: Access, cls: str) -> bool:
    """It looks at the old pointer, locks both the old and the new place, or is a plain setter."""
    holds = (*store.holding.may, *(taking.hold for taking in writer.acquisitions))
    locks_both = len({hold.lock.address for hold in holds if hold.lock.cls == cls}) > 1
    is_setter = not (writer.sites or writer.demands or writer.returns_value)
    return (store.replaces or locks_both or is_setter) and not is_set_up_or_tear_down(writer, removal=False)
