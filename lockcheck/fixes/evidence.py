"""What the rest of the program says about running a statement under a lock."""

import re
from collections.abc import Iterator
from enum import Enum
from functools import cached_property

from lockcheck.fixes.habits import Habit, Habits
from lockcheck.fixes.subject import CALLED, NAME, Subject, start_of
from lockcheck.frontend.lower.outline import Statement
from lockcheck.frontend.text.brackets import closing_paren
from lockcheck.ir.facts import Function, Hold, Site
from lockcheck.ir.terms import object_of
from lockcheck.link.chains import Chain
from lockcheck.link.primitive_effects import ACQUIRE, FREE, SLEEP, WAIT

_READS_MEMORY = re.compile(r"->|\[|(?:^|[^\w\s)]|\breturn)\s*+\*")
_PATH = re.compile(r"(?<![\w.>])[^\W\d]\w*+(?>(?:->|\.)\w++|\[[^]]*+\])++")
_ASSIGNED = re.compile(r"(?<![\w.>])(\w++)\s*+=(?!=)")
_RESULT = re.compile(r"(?<![\w.>])(\w++)\s*+=\s*+(?=\w++\s*+\()")
_CONSTANT = re.compile(r"\w++\s*+=\s*+-?(?:[A-Z_\d]++|true|false)\s*+;")
_CHANGED = r"\s*+(?:\+\+|--|(?:[-+|&^]|<<|>>)?=(?!=))"
_KEYWORDS = frozenset(
    ("if", "else", "return", "break", "continue", "true", "false", "struct", "const", "unsigned", "int", "long")
)


class Stance(Enum):
    NEEDS = "needs the lock"
    FAVOURS = "is more likely meant to have it than not"
    CONTINUES = "goes on with what was begun under it"
    INDIFFERENT = "does the same either way"
    UNKNOWN = "unknown"
    AVOIDS = "is usually done without it"
    FORBIDS = "must not run under it"


class Evidence:
    def __init__(self, subject: Subject, habits: Habits, hold: Hold) -> None:
        self._subject, self._habits, self._hold = subject, habits, hold
        self._program, self._function = subject.program, subject.function
        parameters = NAME.findall(subject.header.partition(subject.function.name)[2])
        automatic = (v.name for v, s in subject.variables if not subject.layout.code_of(s).startswith("static"))
        self._locals = {*parameters, *automatic, *_KEYWORDS}

    def stance_of(self, statements: list[Statement]) -> Stance:
        """Of a stretch, for an unlock that would follow it."""
        stances = [stance for stance in map(self.stance, statements) if stance is not Stance.INDIFFERENT]
        if Stance.FORBIDS in stances:
            return Stance.FORBIDS
        if stances and statements[-1].sort == "label":
            return Stance.NEEDS
        return stances[-1] if stances else Stance.INDIFFERENT

    def stance(self, statement: Statement) -> Stance:
        inside = range(statement.start, statement.end)
        sites = [site for site in self._function.sites if start_of(site.span) in inside]
        harms = [chain for site in sites for chain in self._harms(site)]
        if any(not chain.cost for chain in harms) or self._takes_a_sleeping_lock(inside):
            return Stance.FORBIDS
        if (other := self.released_by(statement)) and other.span < self._hold.span:
            return Stance.FORBIDS
        code = self._subject.layout.code_of(statement)
        accesses = [a for a in self._function.accesses if start_of(a.span) in inside and not a.private]
        if self.is_indifferent(statement):
            # A message may print what is gone after the unlock.
            is_printed = self._follows_what_was_found(statement, code.partition('"')[2])
            return Stance.NEEDS if is_printed else Stance.INDIFFERENT
        callees = [(site, f) for site in sites if (f := self._program.symbols.resolve(site.callee, self._function))]
        calls = [self._call_habit(site) for site, _ in callees]
        fields = [self._field_habit(access.field) for access in accesses]
        inner = [habit for _, callee in callees for habit in self._habits_in(callee)]
        if (
            any(habit.is_a_rule for habit in (*fields, *inner))
            or any(habit.is_firm for habit in (*calls, *(self._field_habit(a.field) for a in accesses if a.write)))
            or any(map(self._expects_the_lock, sites))
        ):
            # The rest of the program shows that what a callee does only in some states is no obstacle.
            return Stance.NEEDS
        if harms:
            return Stance.FORBIDS
        if self._writes_back(statement):
            return Stance.NEEDS
        if (
            any(habit.is_usual for habit in (*fields, *calls))
            or any(habit.is_firm for habit in inner)
            or self._keeps_alive(statement)
            or self._changes_the_owner(statement)
        ):
            return Stance.FAVOURS
        if statement.sort == "plain" and any(map(self._winds_up, sites)):
            return Stance.AVOIDS
        # Read after the unlock, a result could be another than the function has just seen or set.
        if (statement.sort == "return" and not sites and self._memory(code)) or self._follows_on(statement, code):
            return Stance.CONTINUES
        if (calls and all(habit.is_never for habit in calls)) or self._takes_another_lock(inside, sites):
            return Stance.AVOIDS
        return Stance.UNKNOWN

    def is_needy(self, statement: Statement) -> bool:
        return any(statement.start <= offset < statement.end for offset in self.needy)

    @cached_property
    def needy(self) -> set[int]:
        """The offsets of the accesses that are mostly made under the lock, and of the calls that demand it."""
        function = self._function
        spans = [a.span for a in function.accesses if not a.private and self._field_habit(a.field).is_usual]
        spans += [site.span for site in function.sites if self._expects_the_lock(site)]
        return set(map(start_of, spans))

    def _expects_the_lock(self, site: Site) -> bool:
        cls = self._hold.lock.cls
        callee = self._program.symbols.resolve(site.callee, self._function)
        return callee is not None and any(demand.lock.cls == cls for demand in callee.demands)

    def _field_habit(self, field: str) -> Habit:
        return self._habits.of_field(field, self._hold.lock.cls, self._function)

    def _call_habit(self, site: Site) -> Habit:
        return self._habits.of_call(site.callee, self._hold.lock.cls, self._function)

    def _habits_in(self, callee: Function) -> Iterator[Habit]:
        """Of the fields that it uses without taking the lock itself."""
        cls = self._hold.lock.cls
        fields = {a.field for a in callee.accesses if not a.private and cls not in a.holding.must}
        return (self._habits.of_field(field, cls, callee) for field in fields)

    def _since_the_lock(self, statement: Statement) -> str:
        layout = self._subject.layout
        return layout.code[layout.at(start_of(self._hold.span)).end : statement.start]

    def _follows_on(self, statement: Statement, code: str) -> bool:
        """It uses memory that has been used since the lock."""
        is_shared = not self._memory(code).isdisjoint(self._memory(self._since_the_lock(statement)))
        return is_shared or self._follows_what_was_found(statement, code)

    def _follows_what_was_found(self, statement: Statement, code: str) -> bool:
        """It follows a pointer that has been set since the lock."""
        assigned = set(_ASSIGNED.findall(self._since_the_lock(statement)))
        return any(path.partition("->")[0] in assigned for path in self._memory(code))

    def _writes_back(self, statement: Statement) -> bool:
        """It writes what has been read since the lock: in memory, or by a call with the reading call's arguments."""
        earlier, code = self._since_the_lock(statement), self._subject.layout.code_of(statement)
        if any(re.search(re.escape(path) + _CHANGED, code) for path in set(_PATH.findall(earlier))):
            return True
        call = self._subject.call_at(statement.start + (result.end() if (result := _RESULT.match(code)) else 0))
        offset = statement.start - len(earlier)
        reads = ((read[1], self._subject.call_at(offset + read.end())) for read in _RESULT.finditer(earlier))
        return (
            call is not None
            and not self._subject.scope.language.is_inert(call.name)
            and any(
                read
                and read.arguments
                and {*read.arguments} < {*call.arguments}
                and value in NAME.findall(" ".join({*call.arguments} - {*read.arguments}))
                for value, read in reads
            )
        )

    def _memory(self, code: str) -> set[str]:
        """The access paths and the globals."""
        names = set(NAME.findall(_PATH.sub("", code))) - set(CALLED.findall(code)) - self._locals
        return {*_PATH.findall(code), *(name for name in names if not name.isupper())}

    def _keeps_alive(self, statement: Statement) -> bool:
        """It takes a reference, which is what lets an object be used after the unlock."""
        calls = self._program.knowledge.calls
        last = self._subject.lone_call(list(statement.walk())[-1])
        return last is not None and last.name in calls and calls[last.name].gets is not None

    def _changes_the_owner(self, statement: Statement) -> bool:
        """It writes to the object that holds the lock, and not to a field that is mostly used without."""
        owner, arrow, _ = self._hold.name.partition("->")
        member = rf"(?<![\w.>*]){re.escape(owner)}->"
        writes = rf"(?:\+\+|--){member}|{member}(?:\w|\.|->|\[[^]]*+\])++{_CHANGED}"
        inside = range(statement.start, statement.end)
        written = (a.field for a in self._function.accesses if a.write and start_of(a.span) in inside)
        is_written = arrow and re.search(writes, self._subject.layout.code_of(statement))
        return bool(is_written) and all(habit.under >= habit.without for habit in map(self._field_habit, written))

    def _harms(self, site: Site) -> Iterator[Chain]:
        """The ways in which a call sleeps under a spinlock, takes the lock again or frees it."""
        lock = self._hold.lock
        if any(hold.lock.family == lock.family for hold in site.holding.may):
            for effect, chain in self._program.effects.at(self._function, site):
                if lock.cls not in effect.dropped and (
                    (effect.what == SLEEP and self._program.kind(lock).atomic)
                    or (effect.what == ACQUIRE and effect.lock.cls == lock.cls)
                    or (effect.what == FREE and effect.lock.address == object_of(lock.address))
                ):
                    yield chain

    def _winds_up(self, site: Site) -> bool:
        """It frees, drops a reference, starts other work or waits for that, which is usually left until after."""
        call = self._program.knowledge.calls.get(site.callee)
        if call and (call.last_put or (call.frees, call.queues, call.completes) != (None, None, None)):
            return True
        return any(effect.what == WAIT for effect, _ in self._program.effects.at(self._function, site))

    def _takes_another_lock(self, inside: range, sites: list[Site]) -> bool:
        effects = (effect for site in sites for effect, _ in self._program.effects.at(self._function, site))
        is_direct = any(start_of(a.hold.span) in inside for a in self._function.acquisitions)
        return is_direct or any(effect.what == ACQUIRE for effect in effects)

    def _takes_a_sleeping_lock(self, inside: range) -> bool:
        taken = (a.hold.lock for a in self._function.acquisitions if a.waits and start_of(a.hold.span) in inside)
        return self._program.kind(self._hold.lock).atomic and any(self._program.kind(lock).sleeps for lock in taken)

    def released_by(self, statement: Statement) -> Hold | None:
        """Of interest as locks are released in the opposite order to that in which they were taken."""
        subject, calls = self._subject, self._program.knowledge.calls
        call = subject.lone_call(statement)
        if not (call and call.name in calls and (release := calls[call.name]).release):
            return None
        for hold in (a.hold for a in reversed(self._function.acquisitions) if start_of(a.hold.span) < statement.start):
            lock = subject.call_at(start_of(hold.span))
            if lock and lock.name in calls and calls[lock.name].acquire == release.release:
                if lock.arguments[:1] == call.arguments[:1]:
                    return hold
        return None

    def is_indifferent(self, statement: Statement) -> bool:
        """It only logs, or works on the function's own variables."""
        if statement.sort in ("label", "case", "goto", "leave"):
            return True
        code = "".join(self._without_messages(statement))
        called = set(CALLED.findall(code))
        names = set(NAME.findall(code)) - called - self._locals
        return not _READS_MEMORY.search(code) and all(map(self._only_computes, called)) and all(map(str.isupper, names))

    def _only_computes(self, name: str) -> bool:
        call = self._program.knowledge.calls.get(name)
        if call and call.expands:
            return not _READS_MEMORY.search(call.expands) and not NAME.search(call.expands)
        return name in _KEYWORDS or (self._subject.scope.language.is_inert(name) and name.isupper())

    def sets_a_constant(self, statement: Statement) -> bool:
        return _CONSTANT.fullmatch(self._subject.layout.code_of(statement)) is not None

    def _without_messages(self, statement: Statement) -> Iterator[str]:
        code, done = self._subject.layout.code, statement.start
        for part in (part for part in statement.walk() if part.sort == "plain"):
            head = CALLED.match(code, part.start)
            if head and self._subject.scope.language.is_inert(head[1]) and '"' in code[part.start : part.end]:
                yield code[done : part.start]
                done = max(closing_paren(code, head.end() - 1), part.start)
        yield code[done : statement.end]
