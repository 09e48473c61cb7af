"""Finds the kernel reports in a log, and reads their locks and stacks.

Every repetition in these patterns is bounded or possessive, which keeps the time linear in the log's size.
"""

import re
from collections.abc import Iterator

from lockcheck.explain.crash import Crash, Frame, Kind, Purpose, ReportedLock, Role, Stack
from lockcheck.explain.pasting import streams

_LONGEST_REPORT = 200_000
_LONGEST_CLASS = 200
_MOST_FRAMES = 200
_MOST_PARTS = 64
"""Of locks, and of stacks. Lockdep itself follows no more than 48 held locks."""

_HEADINGS = {
    Kind.BAD_UNLOCK_BALANCE: r"bad unlock balance detected",
    Kind.CIRCULAR_DEPENDENCY: r"possible circular locking dependency detected",
    Kind.RECURSIVE_LOCKING: r"possible recursive locking detected",
    Kind.INCONSISTENT_STATE: r"inconsistent lock state(?! in )|possible irq lock inversion dependency detected"
    r"|(?:HARD|SOFT)IRQ-(?:READ-)?safe -> (?:HARD|SOFT)IRQ-(?:READ-)?unsafe lock order detected",
    Kind.HELD_LOCK_FREED: r"held lock freed(?=!)",
    Kind.LOCK_HELD_ON_RETURN: r"lock held when returning to user space(?=!)|still has locks held(?=!)"
    r"|workqueue leaked (?:lock or atomic|atomic, lock or RCU)(?=:)",
    Kind.SLEEP_IN_ATOMIC: r"sleeping function called from invalid context(?= at )|scheduling while atomic(?=:)"
    r"|Invalid wait context(?= \])",
    Kind.KASAN: r"BUG: KASAN: [\w-]{1,40}(?: or invalid-free)?(?= in | on )",
    Kind.PROTECTION_FAULT: r"general protection fault(?=[:,] (?:[0-9a-f]{4} |probably |maybe ))"
    r"|[Uu]nable to handle (?:kernel paging request(?= at )|page fault(?= for ))",
    Kind.NULL_DEREFERENCE: r"kernel NULL pointer dereference(?=, address| at | on )",
}
_KINDS = list(_HEADINGS)
_HEADING = re.compile("|".join(f"({pattern})" for pattern in _HEADINGS.values()))
_END = re.compile(r"\[ end trace|\[ cut here \]|Kernel panic - |INFO: task |Memory state around|WARNING: |BUG: (?!KAS)")
_CACHE = re.compile(r"belongs to the cache ([\w-]{1,60})")

_STACKS = {
    r"Call [Tt]race:|[Bb]acktrace:": Purpose.CRASH,
    r"Allocated by task \d{1,10}|Allocated(?=:)|page last allocated": Purpose.ALLOCATION,
    r"Freed by task \d{1,10}|Freed(?=:)|page last free": Purpose.FREE,
    r"\{[A-Z-]{1,20}\} state was registered|which became [\w-]{1,30}|Preemption disabled(?= at)": Purpose.HISTORY,
}
_ROLES = {
    r"trying to (?:acquire )?lock:|\] takes:|just changed the state of lock:|trying to acquire:": Role.ACQUIRING,
    r"already holding(?: lock)?:|lock in the past:|irq-(?:un)?safe lock:": Role.CONFLICTING,
    r"with a lock still held there": Role.FREED,
    r"locks? held by |locks still held": Role.HELD,
}
_UNRELATED = (
    r"potentially related work creation|irq event stamp|irqs last |Possible (?:interrupt )?unsafe locking"
    r"|other info that might|the (?:shortest )?dependencies between|The buggy address|Code disassembly"
)
_SECTIONS: list[Purpose | Role | None] = [*_STACKS.values(), *_ROLES.values(), None]
_FILE = r"[\w./+-]{1,200}\.(?:[chS]|rs)"
_EVENT = re.compile(
    "|".join(f"({pattern})" for pattern in (*_STACKS, *_ROLES, _UNRELATED))
    + r"|(?P<chain>-> #\d{1,3})(?= \()|(?P<usage>\) ?\{[-+.?]{2,8}\})|(?P<release>to release lock \()"
    + r"|(?P<register>\b(?:lr :|LR is at|LR:?|ra :) \S++)"
    + r"|(?P<doubt>\? )?(?<![\w./-])(?P<function>[A-Za-z_]\w{0,127}+)(?>\.\w{1,24}+){0,8}+"
    + r"(?P<offset>\+0x[0-9a-f]{1,8}/0x[0-9a-f]{1,8})?(?: \[(?!inline)[\w -]{1,100}\])?"
    + rf"(?: (?P<decoded>\()?(?P<path>{_FILE}):(?P<line>\d{{1,7}})(?::\d{{1,4}})?(?P<inline> \[inline\])?)?"
    + r"(?(offset)|(?(path)|(?!)))"
)


def read_crashes(log: str) -> list[Crash]:
    """The reports in the order of the log, each once. A title with neither stack nor lock is no report."""
    found = [(stream.position(at), crash) for stream in streams(log) for at, crash in _crashes(stream.text)]
    return list(dict.fromkeys(crash for _, crash in sorted(found, key=lambda item: item[0])))


def _crashes(text: str) -> Iterator[tuple[int, Crash]]:
    headings = list(_headings(text))
    for index, heading in enumerate(headings, 1):
        start = heading.end()
        end = min(headings[index].start() if index < len(headings) else len(text), start + _LONGEST_REPORT)
        if stop := _END.search(text, start, end):
            end = stop.start()
        crash = _Reader(text[start:end]).read(_KINDS[(heading.lastindex or 1) - 1], heading[0].removeprefix("BUG: "))
        if crash.stacks or crash.locks:
            yield start, crash


def _headings(text: str) -> Iterator[re.Match[str]]:
    """KASAN repeats its heading for each inlined function; only the first one starts a report."""
    previous = None
    for heading in _HEADING.finditer(text):
        if not (previous and previous[0] == heading[0] and text.endswith("[inline] ", 0, heading.start())):
            yield heading
        previous = heading


class _Reader:
    """Reads one report. Frames go to whichever stack or lock was named last."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._faulting: list[Frame] = []
        """What the heading and the instruction pointer name, before any stack."""
        self._stacks: list[tuple[Purpose, str, list[Frame]]] = []
        self._locks: dict[tuple[str, Role], list[Frame]] = {}
        self._frames = self._faulting
        self._role: Role | None = None
        self._link = ""
        self._last_end = 0

    def read(self, kind: Kind, title: str) -> Crash:
        for event in _EVENT.finditer(self._text):
            if event["function"]:
                self._frame(event)
            elif event["chain"]:
                self._role, self._link = Role.CHAIN, event["chain"].removeprefix("-> ")
            elif event["usage"]:
                self._lock(self._class_before(event.start()), self._role)
            elif event["release"]:
                self._lock(self._class_after(event.end()), Role.RELEASING)
            elif not event["register"]:
                self._section(_SECTIONS[(event.lastindex or 1) - 1], event[0])
            self._last_end = event.end()
        cache = _CACHE.search(self._text)
        locks = [ReportedLock(name, role, tuple(dict.fromkeys(at))) for (name, role), at in self._locks.items()]
        return Crash(kind, title, tuple(locks[:_MOST_PARTS]), self._finished_stacks(), cache[1] if cache else "")

    def _section(self, section: Purpose | Role | None, title: str) -> None:
        self._role = section if isinstance(section, Role) else None
        self._frames = []
        if section is Purpose.CRASH:
            # `stack backtrace:` is followed by `Call Trace:`. A second trace belongs to another task or report.
            if not any(purpose is section and frames for purpose, _, frames in self._stacks[:_MOST_PARTS]):
                self._stacks.append((section, "call trace", self._frames))
        elif isinstance(section, Purpose):
            self._stacks.append((section, title[0].lower() + title[1:], self._frames))

    def _lock(self, name: str, role: Role | None) -> None:
        self._frames = []
        if name and role is Role.CHAIN:
            self._stacks.append((Purpose.HISTORY, f"{self._link} takes {name}", self._frames))
            self._locks.setdefault((name, role), [])
        elif name and role:
            self._frames = self._locks.setdefault((name, role), [])

    def _frame(self, event: re.Match[str]) -> None:
        # Prose has `word file.c:12` too, so that alone is a frame only where it directly follows another.
        certain = event["offset"] or event["inline"] or event["decoded"]
        follows = event.start() - self._last_end <= 1 and event["function"] not in ("at", "in")
        if (certain or follows) and len(self._frames) < _MOST_FRAMES:
            place = event["path"] or "", int(event["line"] or 0)
            self._frames.append(Frame(event["function"], *place, bool(event["inline"]), not event["doubt"]))

    def _class_before(self, close: int) -> str:
        depth = 0
        for at in range(close, max(close - _LONGEST_CLASS, self._last_end - 1), -1):
            depth += (self._text[at] == ")") - (self._text[at] == "(")
            if not depth:
                return self._text[at + 1 : close]
        return ""

    def _class_after(self, start: int) -> str:
        name, closed, _ = self._text[start : start + _LONGEST_CLASS].partition(") at:")
        return name.strip() if closed else ""

    def _finished_stacks(self) -> tuple[Stack, ...]:
        stacks = [Stack(purpose, title, tuple(frames)) for purpose, title, frames in self._stacks if frames]
        trace = next((stack.frames for stack in stacks if stack.purpose is Purpose.CRASH), ())
        # An oops prints the instruction pointer again after the trace, and KASAN's heading repeats the trace's top.
        while trace and len(trace) > len(self._faulting) and trace[-1] in self._faulting:
            trace = trace[:-1]
        traced = {frame.function for frame in trace if frame.reliable}
        trace = (*dict.fromkeys(frame for frame in self._faulting if frame.function not in traced), *trace)
        others = [stack for stack in stacks if stack.purpose is not Purpose.CRASH]
        return (*([Stack(Purpose.CRASH, "call trace", trace)] if trace else ()), *others[:_MOST_PARTS])
