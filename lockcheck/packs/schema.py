"""What a pack can say. Each class is a TOML table, each attribute a key; arguments count from 0."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

from lockcheck.packs.decoding import Table

FORMAT_VERSION = 1
NO_FAULTS = "no_faults"
"""The section inside which the calls of `user_access` do not sleep."""
UNCHECKED = "unchecked"
"""The section inside which a callee's demand for a lock is not checked."""

Argument = Annotated[int, Meta(ge=0, description="arguments count from 0")]
PassedArgument = Annotated[int, Meta(ge=-1, description="arguments count from 0, and -1 stands for another value")]
Context = Literal["hardirq", "softirq", "interrupt", "atomic", "process", "signal"]
"""Where a handler runs. `interrupt` is a soft one at least, and interrupts may be off. `atomic` only may not sleep."""
Channel = Literal["work", "timer", "tasklet", "napi", "irq", "thread", "sysfs", "rcu", "queue", "completion", "srcu"]
"""A family of deferred code that can be waited for."""
Verb = Literal[
    "acquires", "releases", "must_hold", "must_hold_shared", "must_hold_exclusively", "guarded_by", "pt_guarded_by",
    "unchecked",
]  # fmt: skip


class Kind(Table, frozen=True):
    """`[kinds.NAME]`: a family of locks. The engine gives meaning to the names `irq`, `bh` and `preempt`."""

    sleeps: bool = False
    """Waiting for it may sleep."""
    atomic: bool = False
    """Its holder may not sleep."""
    raw: bool = False
    """It spins on PREEMPT_RT too."""
    sleeps_on_rt: bool = False
    """It spins, except on PREEMPT_RT, so it may not be taken inside a raw lock."""
    nests: bool = False
    """Its holder may take it again."""
    readers_nest: bool = False
    """A reader never waits behind a waiting writer, so it may take it again."""
    readers_queue: bool = False
    """With `readers_nest`: that holds only in an interrupt, or with bottom halves disabled."""
    excludes: bool = True
    """False for a section that keeps no other task out: RCU, or disabled interrupts."""
    owned: bool = True
    """False where one task may release what another took, as with a counting semaphore."""
    counts: bool = False
    """It is a semaphore, and `owned` only where the code shows that it serves as a lock: see `count` and `makes`."""
    travels: bool = False
    """It passes between functions with its object, as no contract shows. Its order counts, and not its balance."""
    in_user_space: bool = False
    """A signal's handler can interrupt its holder."""
    defers_frees: bool = False
    """What is found inside it is not freed until it ends, as under RCU."""
    touched_after_unlock: bool = False
    """The unlock may still use it after another task has taken it."""
    needs_init: bool = False
    """Zeroed memory is not yet such a lock."""
    joins_a_transaction: bool = False
    """It is taken for a transaction, which releases all its locks as it ends."""
    imitates: tuple[str, ...] = ()
    """Kinds whose calls a program may define in terms of this one. Such a definition beats the pack's entry."""
    types: tuple[str, ...] | None = None
    """The C types of such locks, as `name_t` or `struct name`. If they are not given, any type may be one."""


class Mode(Table, frozen=True):
    """A flag in an argument that moves a handler, or the items of a work queue, to another context."""

    argument: Argument
    flag: str
    """The constant whose bit is tested."""
    context: Context


class Handler(Table, frozen=True):
    """An entry of `registers`: a function that the platform will call later."""

    function: Argument | str
    """The argument that holds the function, or the `struct.field` of `object` in which the code stores it."""
    context: Context
    channel: Channel | None = None
    object: Argument | None = None
    """The argument by which it is later waited for: the work item, the timer, or an interrupt's cookie."""
    mode: Mode | None = None
    passes: Argument | None = None
    """For a thread: the argument that its function gets. Such threads are searched for races."""
    holds: tuple[str, ...] = ()
    """Global locks that are held during every call."""


class Primitive(Table, frozen=True):
    """`[calls]`: one function or macro. Its body and its `#define` are never read."""

    acquire: str | None = None
    """The kind that it takes."""
    release: str | None = None
    downgrade: str | None = None
    """The kind that it turns from write-held to read-held."""
    upgrades: bool = False
    """It tries to turn the lock from read-held to write-held, and returns non-zero if it has."""
    either_mode: bool = False
    """With `release`: it serves readers and writers, though the kind has a release for each too."""
    asserts: bool = False
    """It demands that the lock is held."""
    held_as: Literal["reader", "writer"] | None = None
    """With `asserts`: the other mode does not do."""
    needs: tuple[Argument | str, ...] = ()
    """With `expands`: one of these must be held: a global lock, a section, or what an argument points to."""
    or_if: Argument | None = None
    """With `expands`: the argument with a condition, which says what other locks would do."""
    tests: bool = False
    """Its result says whether the lock is held."""
    initialises: Literal["plain", "recursive"] | None = None
    """It sets the lock up, so the object around it is not shared yet."""
    takes_a_type: bool = False
    """With `initialises`: a later argument may make the lock recursive, so one that is no constant leaves that open."""
    count: Argument | None = None
    """With `initialises`: the argument with the count at which a semaphore starts."""
    makes: Literal["mutex", "binary", "signal"] | None = None
    """With `returns = "fresh"`: its result is a mutex, a semaphore that starts at 1, or any other."""
    destroys: bool = False
    """It ends the lock's life."""
    splits: bool = False
    """It gives the lock a lockdep class of its own."""
    lock: Argument | None = None
    """The argument that points to the lock."""
    member: tuple[str, ...] = ()
    """Embedded `struct.field` steps from that argument to the lock."""
    named: str | None = None
    """The global lock or section, where no argument names it."""
    shared: bool = False
    """It takes or releases the lock as a reader."""
    when: Literal["zero", "nonzero", "nonnegative"] | None = None
    """The result that means that the lock was taken. Any other means that it was not."""
    fails_with: str | None = None
    """With `when`: the constant that it returns when a correct program does not get the lock."""
    fails_positive: bool = False
    """With `when`: it fails with an error number, and never returns a negative one."""
    succeeds_with: str | None = None
    """With `when`: the constant that it returns when it has taken the lock."""
    returns_zero: bool = False
    """With `release`: it returns 0 to the holder, and fails only where it releases nothing."""
    must_check: bool = True
    """With `when`: ignoring the result is a bug. If false, an ignored result means success."""
    waits: bool = True
    """False for a trylock, where no lock-order edge ends."""
    subclass: Argument | None = None
    """The argument that gives lockdep's subclass or nest lock."""
    masks: Literal["irq", "irqsave", "bh"] | None = None
    """What it disables along with taking the lock, or enables along with releasing it."""
    flags: Argument | None = None
    """The argument in which interrupt flags are saved, or from which they are restored."""

    sleeps: bool = False
    defers: bool = False
    """With `sleeps`: in an interrupt, it leaves its work for later instead."""
    enables_interrupts: bool = False
    """With `sleeps`: it may be called with interrupts disabled, as it enables them itself."""
    spins_for_softirq: bool = False
    """With `sleeps` and `waits_for`: it spins instead, if that work item runs in a soft interrupt."""
    sleeps_if: Argument | None = None
    """It sleeps when this argument is not zero."""
    gfp: Argument | None = None
    """It sleeps when this argument has the bit of the constant `__GFP_DIRECT_RECLAIM`, or is left out."""
    until: Argument | None = None
    """It returns only once this argument, a condition, is true."""
    drops: bool = False
    """It wants the lock held, and releases it while it sleeps."""
    wants_interrupts: bool = False
    """It must not be called with interrupts disabled."""
    blocks_signals: bool = False
    takes_signals: bool = False
    """It receives signals that are blocked, in place of their handlers."""
    takes: tuple[str, ...] = ()
    """Global sleeping locks that it always takes and releases inside."""
    takes_own: str | None = None
    """The kind of the lock (`lock`, `member`, `masks`) that it takes and releases inside."""

    calls: Argument | None = None
    """The argument that it calls before it returns."""
    passes: tuple[PassedArgument, ...] = ()
    """With `calls`: the arguments that it passes on, in order; -1 for some other value."""
    once: bool = False
    """With `calls`: only the first call of all runs that function."""
    last_put: bool = False
    """It drops a reference. When the last one goes it returns true or, with `calls`, makes that call."""
    hands_over: bool = False
    """With `calls`: that function gets a lock, and is to release it."""
    pairs: bool = False
    """One of the functions that it is given may take locks that the others release."""
    cleanup: Literal["push", "pop"] | None = None
    """`push` takes a function and its argument. The matching `pop` calls it, unless its own argument is zero."""
    registers: tuple[Handler, ...] = ()
    queues: Argument | None = None
    """The argument that holds the work item which it puts on the queue in the argument before."""
    queue: str | None = None
    """With `queues`, or a wait for a queue: the global queue, where no argument names it."""
    makes_queue: Mode | None = None
    """It returns a new work queue."""
    completes: Argument | None = None
    """The argument that points to the completion which it signals."""
    waits_for: Channel | None = None
    """It waits until that family's code has finished."""
    object: Argument | None = None
    """With `waits_for`: the argument that says which. Without it, the result of the registering call does."""

    exchange: Literal["old", "bool"] | None = None
    """Compare and set, on (address, old, new). `old` returns the earlier value; `bool` takes &old and tells success."""
    returns: Literal["fresh", "found", "pure", "never", "exits"] | None = None
    """`fresh`: an object that nobody else has. `found`: an element of the collection in argument 0, with no reference
    taken. `pure`: the same for the same arguments, with no effect. `never`: it does not return. `exits`: it ends
    the thread, and the others go on."""
    blank: Literal["zeroed", "raw"] | None = None
    """With `returns = "fresh"`: the memory is no copy, and no constructor has run on it."""
    expands: str | None = None
    """A C expression or statement to read in its place, with `$0`, `$1`... for the arguments."""
    since: str | None = None
    """With `expands`: a name that came with this behaviour. Headers with the call, and not that name, are older."""
    unordered: bool = False
    """Accesses inside its arguments are lockless on purpose."""
    reads: tuple[Argument, ...] = ()
    """Arguments whose target it reads."""
    writes: tuple[Argument, ...] = ()
    """Arguments whose target it changes, with no locking of its own."""
    unlinks: Argument | None = None
    """The argument that it takes out of a collection: the element's link, or the collection itself."""
    for_readers: bool = False
    """With `unlinks`: lockless readers may still be on the element."""
    gets: Argument | None = None
    """The argument on whose object it takes a reference."""
    frees: Argument | None = None
    by: Argument | None = None
    """The argument that picks one of `cases`."""
    cases: tuple[str, ...] = ()
    """Constants with which it acts otherwise. A pack gives the keys that differ, and each becomes an entry."""
    unless: str | None = None
    """A name that only those headers define in which the call means something else. Their definition is read."""
    checked_by: str | None = None
    """A call that some architectures' definitions make. The code of one whose own does not gets that definition."""
    weak: bool = False
    """The name is a common one, so any definition or prototype in reach beats this entry."""


class Guard(Table, frozen=True):
    """`[guards]`: a class of `guard()` and `scoped_guard()`. Both calls get the guard's argument."""

    enter: str
    exit: str = ""


class GuardDefiner(Table, frozen=True):
    """`[guard_definers]`: a macro that defines a class of guard, whose name is its first argument."""

    enter: Argument
    """The argument with the code that locks."""
    object: str
    """The variable by which that code refers to the guard."""
    exit: Argument | None = None
    """The argument with the code that unlocks. With none, it adds a form that may fail to the class that it names,
    and its second argument is the suffix of that form's name."""
    members: tuple[str, ...] = ()
    """The members of `object` that hold the guard's arguments. With none, `object` is its one argument."""
    constructs: bool = False
    """The code that locks also gives the object. It is a guard only if that is its argument."""
    success: Argument | None = None
    """The argument with a test of `result` that says that the lock was taken. Without one, not zero does."""
    result: str = ""


class Iterator(Table, frozen=True):
    """`[iterators]`: a loop macro. One that is not listed is learnt from its `#define`."""

    cursor: Argument = 0
    collection: Argument | None = None
    """The argument that points to the list or table."""
    lookahead: Argument | None = None
    """The argument that holds the next element, in a walk that is safe against removal."""
    lockless: bool = False
    """It is made for RCU readers."""
    needs: str | None = None
    """The named section that it must be in, unless some lock is held."""
    ends_null: bool = False
    """The cursor is NULL once the walk has run out."""
    by_index: bool = False
    """Each turn looks its element up afresh, so the last one may be gone by then."""


class Slot(Table, frozen=True):
    """`[slots]`: how the platform calls a function pointer, named `struct.field`."""

    context: Context | None = None
    channel: Channel | None = None
    holds: tuple[str, ...] = ()
    """Global locks that are held during every call."""
    under: str | None = None
    """The kind of a lock of the platform's own that is held during every call."""
    hands_over: bool = False
    """Its function may leave locks to another, as an iterator's `start` does to `stop`."""
    interrupts_may_be_off: bool = False
    """Some of the platform's calls are made with interrupts disabled, as the device below has it."""
    alone: bool = False
    """Its function sets its object up or tears it down, while nothing else uses that."""


class Upcall(Table, frozen=True):
    """`[upcalls]`: where the platform may call a function pointer, named `struct.field`."""

    by: tuple[str, ...] = ()
    """For `graph`: the functions that may call it before they return."""
    reentered_by: tuple[str, ...] = ()
    """Functions that a driver calls, and that may call this operation of the same driver before they return."""
    inside: tuple[str, ...] = ()
    """For `graph`: the lock classes that the platform holds during some calls."""


class ImpliedLock(Table, frozen=True):
    """`[implied_locks]`: a sleeping lock, named by its class, that some calls may take and so count as taking."""

    calls: tuple[str, ...] = ()
    allocating: str | None = None
    """Every call with `gfp` that may sleep takes it too, if its flags have the bit of this constant."""
    unless: tuple[str, ...] = ()
    """The sections and global locks inside which it is not taken."""


class Definer(Table, frozen=True):
    """`[definers]`: a macro that defines a variable."""

    name: Argument = 0
    """The argument that names the variable."""
    prefix: str = ""
    """What the macro puts before that name."""
    registers: tuple[Handler, ...] = ()
    count: Argument | None = None
    """The argument with the count at which a semaphore starts."""
    suffixes: tuple[str, ...] = ()
    """It registers, on the `sysfs` channel, the functions that are called NAME plus each suffix."""


class Platform(Table, frozen=True):
    """`[platforms]`: the signs of code for which the pack `platforms/NAME.toml` is loaded. One is enough."""

    includes: tuple[str, ...] = ()
    """Each is a header, or several with spaces between that one file must all include. A last `*` matches any text."""
    types: tuple[str, ...] = ()


def qualified(call: str, variety: str) -> str:
    """The name of the entry that describes a call on one platform, or in one of its cases."""
    return f"{call}@{variety}"


class Names(Table, frozen=True):
    """`[names]`: plain lists."""

    sleeps: tuple[str, ...] = ()
    """Short for `{ sleeps = true }`."""
    known_sleepers: tuple[str, ...] = ()
    """Functions that may sleep, and whose bodies are still followed where they are read."""
    inert: tuple[str, ...] = ()
    """Calls that mean nothing for locking, such as logging and arithmetic. A `*` at either end matches any text."""
    only_read: tuple[str, ...] = ()
    """Inert calls that change nothing that they are given."""
    attributes: tuple[str, ...] = ()
    """Words in declarations that the parser is to pass over, with their arguments if they have any."""
    undefined: tuple[str, ...] = ()
    """Macros that `#if` takes as not defined."""
    own_thread: tuple[str, ...] = ()
    """Pure calls that say which thread is running."""
    containers: tuple[str, ...] = ()
    """Structs whose lock belongs to whatever embeds them, as an xarray's does."""
    many_classes: tuple[str, ...] = ()
    """Lock classes that lockdep splits at run time, so that an order among them proves little."""
    quiet_slots: tuple[str, ...] = ()
    """Slots, or whole structs of them, whose function starts or stops its object, and may count on its being idle."""
    balanced_slots: tuple[str, ...] = ()
    """Slots, or whole structs of them, whose function is to leave the locks as it found them."""
    statics: tuple[str, ...] = ()
    """Global locks that calls name, and that are static in the file which defines them."""
    ends_waiting: tuple[str, ...] = ()
    """Calls after which nobody waits for the handler that makes them."""
    warns_with_interrupts_off: tuple[str, ...] = ()
    """Sleeping calls that seldom do sleep, but complain whenever interrupts are disabled."""
    user_access: tuple[str, ...] = ()
    """Sleeping calls that fail instead while the section `no_faults` is open."""
    realtime_architectures: tuple[str, ...] = ()
    """Part of version 1 of the format. Nothing reads it."""
    runs_once: tuple[str, ...] = ()
    """Attributes of functions that run only as their module is loaded or unloaded."""
    item_members: tuple[str, ...] = ()
    """Members, as `struct.field`, that stand for the whole work item or timer in which they lie."""
    waits_for_others: tuple[str, ...] = ()
    """Sleeping calls that wait until another task says so."""
    mask_bottom_halves: tuple[str, ...] = ()
    """Named sections that keep soft interrupts out as well."""
    exact_sections: tuple[str, ...] = ()
    """Named read sections that a call which `needs` them must be in. For the others, any atomic section will do."""
    softirq_queues: tuple[str, ...] = ()
    """Work queues whose items run in a soft interrupt."""
    initialisers: tuple[str, ...] = ()
    """Calls with `registers` that also stand in static initialisers."""
    recursive: tuple[str, ...] = ()
    """Constants that make a mutex recursive: as its static initialiser, or passed to a call with `initialises`."""
    start_handlers: tuple[str, ...] = ()
    """Calls with `registers` whose interrupt handler or thread may run at once."""
    start_disabled: tuple[str, ...] = ()
    """Flags that leave an interrupt disabled when its handler is registered."""
    shares_line: tuple[str, ...] = ()
    """Flags that let other devices use an interrupt's line, so that its handler may run before its own device asks."""
    entry_points: tuple[str, ...] = ()
    """Functions that run once, and whose return ends the program."""
    context_tests: tuple[str, ...] = ()
    """Calls and global variables that tell whether the code may sleep, or runs in an interrupt."""
    positive_errors: tuple[str, ...] = ()
    """Constants that a function returns, as they are, when it fails."""
    kernel_marks: tuple[str, ...] = ()
    """Macros that are defined just when code is built for a kernel."""
    foreign_marks: tuple[str, ...] = ()
    """Macros by which a compiler says that it builds for another system than this kernel."""
    foreign_headers: tuple[str, ...] = ()
    """Headers of other systems and of user space, in lower case."""
    sleeps_at_times: tuple[str, ...] = ()
    """Calls that sleep only for some of what they are given. That counts as one more test on a chain."""
    opt_ins: tuple[str, ...] = ()
    """A framework's flags that are clear unless the object's own driver has them set."""
    interposed: tuple[str, ...] = ()
    """Functions of the system's library. A project's own definition of one may be meant for other programs."""
    never_null: tuple[str, ...] = ()
    """Calls whose result is never NULL, as they fail with an error pointer."""
    decrements: tuple[str, ...] = ()
    """Inert calls that lower the count that they are given, and return its new value. They may hold a `*`."""
    post_decrements: tuple[str, ...] = ()
    """Those that return its old value."""
    installs_signal_actions: tuple[str, ...] = ()
    """Calls that are given a signal, and then a struct that holds its handler."""
    fault_signals: tuple[str, ...] = ()
    """The signals that a thread gets only from an instruction of its own."""
    exports: tuple[str, ...] = ()
    """Macros that let code outside the tree call the function in their first argument. They may hold a `*`."""
    unexpanded: tuple[str, ...] = ()
    """Macros at file scope that define no variable, and no function that is to be read. They may hold a `*`."""
    member_groups: tuple[str, ...] = ()
    """Macros in a struct whose last arguments are members of that struct."""
    member_arrays: tuple[str, ...] = ()
    """Macros in a struct that declare an array, named by their first argument."""
    container_of: tuple[str, ...] = ()
    """Macros that take a pointer to a member, a type and the member's name, and give the object around it."""
    bit_masks: tuple[str, ...] = ()
    """Macros that give 1 shifted left by their argument."""
    feigned_locks: tuple[str, ...] = ()
    """Calls that only tell a checker that a lock is taken. The function that makes one releases that lock."""
    feigned_unlocks: tuple[str, ...] = ()
    """Calls that only tell a checker that a lock is released. The function that makes one keeps that lock."""
    resets_lookahead: tuple[str, ...] = ()
    """Macros that fetch the `lookahead` of a walk anew."""
    never_returns: tuple[str, ...] = ()
    """Words in a prototype that say that the function does not return."""
    atomic_flags: tuple[str, ...] = ()
    """Allocation flags that do not allow sleeping. A fix offers the last."""
    fallback_headers: tuple[str, ...] = ()
    """The paths of shared headers whose definitions yield to any other's. They may hold a `*`."""

    def is_quiet(self, slot: str) -> bool:
        return slot in self.quiet_slots or slot.partition(".")[0] in self.quiet_slots

    def is_balanced(self, slot: str) -> bool:
        return slot in self.balanced_slots or slot.partition(".")[0] in self.balanced_slots


class Knowledge(NamedTuple):
    """All packs of a run, merged. `[constants]` gives integer values by name."""

    kinds: dict[str, Kind]
    calls: dict[str, Primitive]
    guards: dict[str, Guard]
    iterators: dict[str, Iterator]
    slots: dict[str, Slot]
    definers: dict[str, Definer]
    constants: dict[str, int]
    names: Names
    option_tests: dict[str, tuple[str, ...]]
    """Macros that ask whether their argument is defined, with one of these suffixes."""
    annotations: dict[str, Verb]
    """Macros in a function's header that say what it does with the locks in their arguments."""
    guard_uses: dict[str, Literal["declaration", "block", "block_or_else"]]
    """Macros that put a guard in force: to the end of the scope, or for the statement that they head."""
    guard_definers: dict[str, GuardDefiner]
    implied_locks: dict[str, ImpliedLock]
    upcalls: dict[str, Upcall]
    platforms: dict[str, Platform]

    def slot(self, name: str) -> Slot | None:
        """A struct that is no part of the kernel's headers bears the mark of its folder, and a pack knows none."""
        return self.slots.get(name.partition("@")[0])

    def is_half_of_a_pair(self, slot: str) -> bool:
        described = self.slot(slot)
        return described is not None and described.hands_over

    @property
    def sleeping_kind(self) -> str:
        """The kind of the locks that `takes` names."""
        return next((name for name, kind in self.kinds.items() if kind.sleeps and kind.owned and not kind.nests), "")

    @property
    def blocking_bit(self) -> int:
        """The allocation flag that allows sleeping."""
        return self.constants.get("__GFP_DIRECT_RECLAIM", 0)
