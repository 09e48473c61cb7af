"""What the flow pass learnt about one function: all that is kept once its graph is gone.

A tree has millions of calls, accesses and premises. Each is a `Struct`, which is a quarter smaller than a named tuple.
"""

from typing import NamedTuple

from msgspec import Struct

from lockcheck.ir.graph import Flow, Span
from lockcheck.ir.results import Unread
from lockcheck.ir.summary import NO_EFFECT, Lock, Summary
from lockcheck.ir.terms import Term

Trail = tuple[tuple[Span, str], ...]
"""Steps along a path through one function."""
Guards = tuple[tuple[Term, bool], ...]
"""Tests on the parameters that must go a given way for an event to happen."""
STATE, CHOICE, CONTEXT, LAST_PUT, FIRST_GET, OPTIONAL = (
    "state",
    "choice",
    "context",
    "last put",
    "first get",
    "optional",
)


class Premise(Struct, frozen=True, gc=False):
    """A fact about the run-time state on which an event depends, and which no argument settles."""

    kind: str
    """STATE: a field or a predicate has some value. CHOICE: a flag picks one of two ways to do the work.
    CONTEXT: the code asks whether it may sleep. LAST_PUT, FIRST_GET: no other reference exists.
    OPTIONAL: the same work is done with and without the lock."""
    name: str
    """The field, variable or predicate."""
    span: Span
    value: str = ""
    """The named constant that it must equal, if that is the test."""
    others: tuple[str, ...] = ()
    """Those that would do as well. An empty one stands for any other way to pass the test."""
    is_global: bool = False
    """It tests nothing but a global variable."""


Premises = tuple[Premise, ...]


class Hold(NamedTuple):
    """A lock, and the place where this function took it or gave it up."""

    lock: Lock
    span: Span
    name: str
    """The lock as this function spells it."""
    through: str = ""
    """The callee that did it, where no primitive did."""
    borrowed: bool = False
    """The caller holds it."""
    flags: Term | None = None
    reloads: tuple[str, ...] = ()
    plural: bool = False
    """A loop did it to many locks."""


class Holding(NamedTuple):
    """The locks at one point, over all paths that reach it."""

    may: tuple[Hold, ...] = ()
    must: frozenset[str] = frozenset()
    """The classes that every path holds."""
    dropped: frozenset[str] = frozenset()
    """The caller's classes that some path has released."""

    def may_have(self, hold: Hold) -> bool:
        """Whether what was taken at that place is still held on some path."""
        return any(other.span == hold.span for other in self.may)


NOTHING_HELD = Holding()


class Site(Struct, frozen=True, gc=False):
    """A call."""

    callee: str
    arguments: tuple[Term, ...]
    holding: Holding
    guards: Guards
    premises: Premises
    span: Span
    indirect: bool = False
    fresh: int = 0
    """A bit for each argument that points into an object which nobody else has yet."""
    pointer: Term | None = None
    """What an indirect call goes through."""


class Acquisition(NamedTuple):
    hold: Hold
    waits: bool
    holding: Holding
    guards: Guards
    premises: Premises


class Unmasking(NamedTuple):
    """Interrupts or bottom halves are enabled, whatever they were before."""

    kind: str
    callee: str
    holding: Holding
    """What is still held afterwards."""
    guards: Guards
    premises: Premises
    span: Span


class Allocation(NamedTuple):
    """A call that makes an object: an allocator, or a function that returns a fresh object."""

    callee: str
    span: Span
    pointers: tuple[Term, ...]
    """Its result, and the loads from where that is stored."""
    contents: str
    """`zeroed` or `raw`; empty for a copy, and where a constructor may have run. A function has its own say too."""
    member: str
    """One of the object's fields, which tells its struct."""
    is_returned: bool
    uses: tuple[tuple[Span, Span], ...]
    """The calls that are given a part of the object, each with the last such call that every path to it passes."""


class Demand(NamedTuple):
    """An assertion or annotation of a lock that this function did not take itself."""

    lock: Lock
    name: str
    guards: Guards
    premises: Premises
    span: Span
    mode: str = ""


READER, WRITER, EITHER = "reader", "writer", "either"
"""The modes in which a lock can be demanded. An empty one says nothing of modes."""


class Requirement(NamedTuple):
    """A place at which, by the code's own word, one of some locks must be held."""

    locks: tuple[Lock, ...]
    name: str
    """Of the first lock."""
    by: str
    """The call, variable or function that needs it."""
    span: Span
    holding: Holding = NOTHING_HELD
    mode: str = ""
    is_checked: bool = False
    """It is written for a compiler's analysis, under which a function that expects a lock must say so."""
    guards: Guards = ()
    premises: Premises = ()
    is_comment: bool = False
    doubt: str = ""
    """What the code does not show, of a comment."""


COLLECTION, RETARGETS, REPLACES, CLEARS, WALKS, FILLS, LOOPS, UPDATES = (1 << bit for bit in range(8))


class Access(Struct, frozen=True, gc=False):
    field: str
    address: Term
    write: bool
    holding: Holding
    span: Span
    private: bool
    """The object is fresh, or about to be freed."""
    manner: int = 0
    """A bit for each of the properties below."""
    guards: Guards = ()
    """Of a write."""

    @property
    def collection(self) -> bool:
        """A list or table operation."""
        return self.manner & COLLECTION != 0

    @property
    def retargets(self) -> bool:
        """It sets a pointer to a struct."""
        return self.manner & RETARGETS != 0

    @property
    def replaces(self) -> bool:
        """The function has read the old pointer."""
        return self.manner & REPLACES != 0

    @property
    def clears(self) -> bool:
        """It sets a pointer to NULL."""
        return self.manner & CLEARS != 0

    @property
    def walks(self) -> bool:
        """It goes through a collection, or looks an element up in it."""
        return self.manner & WALKS != 0

    @property
    def loops(self) -> bool:
        """It walks as a loop's test, and does not only look at one element."""
        return self.manner & LOOPS != 0

    @property
    def updates(self) -> bool:
        """The new value is worked out from the old one, or is stored after a test of that under the same locks."""
        return self.manner & UPDATES != 0

    @property
    def fills(self) -> bool:
        """It sets a pointer that every path to it has found null."""
        return self.manner & FILLS != 0


class Imbalance(NamedTuple):
    """A path that ends with one lock more or less than it began with."""

    hold: Hold
    acquired: bool
    exit: Span
    trail: Trail
    counterpart: Span
    """Where other paths do the opposite; 0 if none does."""
    on_error: bool
    everywhere: bool
    """No path through its operation is balanced."""
    contradicts: bool
    """Another failing path differs, and a caller could not tell the two apart."""
    alone: bool
    """False for disabled interrupts that only follow an unbalanced lock."""
    ambiguous: bool = False
    """Another path ends otherwise, with nothing in the result or the arguments to tell the two apart."""
    asked: Span = 0
    """A test on the way that may well ask whether the lock is held."""
    stranded: bool = False
    """Its saved interrupt flags never leave the function, or never came in, so no caller can do the other half."""
    jumps: tuple[Span, ...] = ()
    """Where other paths reach the same exit in balance: the jumps by which unbalanced ones join them."""
    with_a_status: bool = False
    """It returns a positive number."""
    first_release: Span = 0
    """Of a lock that it has taken back before this release: where it first let go, unless it says that it has it."""


class Undoing(NamedTuple):
    """A callee's effect on a lock is evened out."""

    callee: str
    family: str
    acquires: bool
    by: str
    """The other callee that does it; empty for a primitive."""


class Fault(NamedTuple):
    """Something wrong on one path, whoever calls the function."""

    kind: str
    hold: Hold
    span: Span
    trail: Trail
    detail: str = ""
    asked: Span = 0
    """A test before the second lock or unlock that may well ask whether the lock is held."""


class Section(NamedTuple):
    """A critical section whose lock and unlock both read the pointer `field`."""

    hold: Hold
    release: Span
    field: str
    others: frozenset[str]
    """The classes that are held throughout."""


class Transition(NamedTuple):
    field: str
    old: str
    """A constant's name or value; `*` if it is not constant, or not tested."""
    new: str
    span: Span
    holding: Holding
    exchange: bool


class Succession(NamedTuple):
    """Two exchanges that succeed on one path, the second from the state that the first set."""

    field: str
    states: tuple[str, str, str]
    first: Span
    second: Span
    across: frozenset[str]
    """The classes that are held from the first to the second."""
    trail: Trail
    heeded: bool
    """The result of the second is looked at."""


class GatedWrite(NamedTuple):
    """A write on a path where the object's exchange then fails."""

    field: str
    address: Term
    name: str
    span: Span
    state: str
    old: str
    gate: Span
    exit: Span
    direct: bool
    """Write and gate both stand in this function's text, and the failure ends it differently."""


class StaleUse(NamedTuple):
    """An element that was found under a lock, and is relied on after that is released."""

    how: str
    """`use`, or `walk` when a loop goes on from it."""
    name: str
    collection: str
    field: str
    hold: Hold
    found: Span
    unlock: Span
    span: Span
    trail: Trail
    is_own: bool = False
    """The function looks for the element that names the running thread."""


class StaleCheck(NamedTuple):
    """A field is changed under its lock, on the strength of what was read there before that lock was taken."""

    read: Span
    earlier: Hold | None
    """The same lock, if it was held for the read and released since."""
    hold: Hold
    write: Access
    relied: Span = 0
    """The test or store that uses the old value under the lock. Without one, the write fills what was found missing."""


class Function(Struct, eq=False, gc=False):
    name: str
    symbol: str
    path: str
    span: Span
    """Of its name."""
    end: int
    """The offset just past its body."""
    static: bool
    variant: int = 0
    """Not 0 for what other `#if` arms make of it. Calls are linked to variant 0."""
    realm: str = ""
    """The root of its tree. Calls are not linked from one to another."""
    is_stranger: bool = False
    """Its file lies in a kernel module's folder, and is for another system or for user space."""
    annotated: tuple[tuple[str, str], ...] = ()
    """The verb and the lock class of each annotation."""
    summary: Summary = NO_EFFECT
    sites: tuple[Site, ...] = ()
    acquisitions: tuple[Acquisition, ...] = ()
    unmaskings: tuple[Unmasking, ...] = ()
    handles: tuple[tuple[Span, Term], ...] = ()
    """For each call that starts a thread or makes a work queue: its result, and the addresses where that is stored."""
    allocations: tuple[Allocation, ...] = ()
    demands: tuple[Demand, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    is_unchecked: bool = False
    """An attribute turns the checking of annotations off in it."""
    accesses: tuple[Access, ...] = ()
    flows: tuple[Flow, ...] = ()
    imbalances: tuple[Imbalance, ...] = ()
    returns_value: bool = True
    never_fails: bool = False
    """It always returns zero."""
    ahead_of: tuple[str, ...] = ()
    """The callees that lead back to it, and whose summaries were not yet known when it was analysed."""
    runs_once: bool = False
    """An attribute says that it runs only as its module is loaded or unloaded."""
    returns_locked: bool = False
    """It keeps a lock just when it returns an object."""
    only_locks: bool = False
    """It does nothing but take or release locks, by itself or through callees."""
    flags: int = 0
    """A bit for each parameter that is neither a pointer nor a struct."""
    sets: frozenset[str] = frozenset()
    """The fields in which it stores a constant, a parameter or a choice, or that a primitive changes for it.
    The globals in which it stores anything. A named constant is also there as `field=NAME`."""
    unsettled: frozenset[str] = frozenset()
    """The lock families that it may leave changed, whether or not its summary says so."""
    withheld: frozenset[str] = frozenset()
    """Those that it surely leaves changed, and that a budget keeps out of its summary."""
    undoes: tuple[Undoing, ...] = ()
    faults: tuple[Fault, ...] = ()
    sections: tuple[Section, ...] = ()
    transitions: tuple[Transition, ...] = ()
    successions: tuple[Succession, ...] = ()
    gated_writes: tuple[GatedWrite, ...] = ()
    stale_uses: tuple[StaleUse, ...] = ()
    stale_checks: tuple[StaleCheck, ...] = ()
    enclosed: tuple[tuple[Span, str], ...] = ()
    """If it has imbalances: the uses of macros that begin with a lock and end with an unlock, and their symbols."""
    choices: tuple[str, ...] = ()
    """The answers to `#if` that this variant needs, other than the default ones. Each is a short phrase."""

    def calls_of(self, callee: "Function") -> list[Site]:
        """Those that name it."""
        return [site for site in self.sites if site.callee in (callee.symbol, callee.name)]

    def leaves(self, family: str, acquired: bool) -> bool:
        """Whether some path ends with such a lock taken, or else released."""
        return any(i.acquired == acquired and i.hold.lock.family == family for i in self.imbalances)


class Registration(NamedTuple):
    """A handler that a macro at file scope hands to the platform."""

    symbol: str
    context: str
    channel: str | None
    object: str | None
    span: Span


class Unit(NamedTuple):
    """One analysed file."""

    path: str
    functions: tuple[Function, ...] = ()
    inlines: tuple[Function, ...] = ()
    """The functions of headers that it reaches."""
    skipped: tuple[tuple[str, str, bool], ...] = ()
    """Function, reason, and whether the fault is lockcheck's."""
    flows: tuple[Flow, ...] = ()
    registrations: tuple[Registration, ...] = ()
    exports: frozenset[str] = frozenset()
    documented_guards: tuple[tuple[str, str], ...] = ()
    """Fields, each with the class of the lock that a comment says protects it."""
    recursive_locks: frozenset[str] = frozenset()
    """The classes that a static initialiser makes recursive."""
    unread: tuple[Unread, ...] = ()
    blank_statics: frozenset[str] = frozenset()
    """The static variables that are or hold locks, and have no initialiser."""
    initialised_structs: frozenset[str] = frozenset()
    """The structs with locks of which a variable has an initialiser."""
    prototype_demands: tuple[tuple[str, Lock, str], ...] = ()
    """Callees whose bodies are elsewhere, each with a lock that its prototype demands, and the mode."""
    documented_demands: tuple[tuple[str, str], ...] = ()
    """Functions, each with the name of a lock that its comment says the caller must hold; empty for "the lock"."""
    defined_counts: tuple[tuple[str, bool], ...] = ()
    """The semaphores that macros define, each with whether it starts at 1."""
