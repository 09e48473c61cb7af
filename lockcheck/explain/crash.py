"""What a kernel report says."""

import re
from enum import StrEnum
from typing import NamedTuple


class Kind(StrEnum):
    BAD_UNLOCK_BALANCE = "bad-unlock-balance"
    CIRCULAR_DEPENDENCY = "circular-dependency"
    RECURSIVE_LOCKING = "recursive-locking"
    INCONSISTENT_STATE = "inconsistent-state"
    HELD_LOCK_FREED = "held-lock-freed"
    LOCK_HELD_ON_RETURN = "lock-held-on-return"
    SLEEP_IN_ATOMIC = "sleep-in-atomic"
    KASAN = "kasan"
    PROTECTION_FAULT = "protection-fault"
    NULL_DEREFERENCE = "null-dereference"


class Role(StrEnum):
    """The part that a lock plays in a report."""

    ACQUIRING = "acquiring"
    RELEASING = "releasing"
    FREED = "freed"
    CONFLICTING = "conflicting"
    """Held, and named as the other half of the problem."""
    CHAIN = "chain"
    HELD = "held"


class Purpose(StrEnum):
    """Why a report shows a stack."""

    CRASH = "crash"
    HISTORY = "history"
    """How a lock was taken earlier, or preemption disabled."""
    ALLOCATION = "allocation"
    FREE = "free"


class Frame(NamedTuple):
    function: str
    path: str = ""
    line: int = 0
    inline: bool = False
    reliable: bool = True
    """False for a `?` frame: an address that merely lay on the stack."""

    @property
    def is_reporting(self) -> bool:
        """Whether it belongs to the code that found and printed the problem."""
        return _REPORTING.match(self.function) is not None


class Stack(NamedTuple):
    purpose: Purpose
    title: str
    frames: tuple[Frame, ...]
    """Innermost first."""


class ReportedLock(NamedTuple):
    name: str
    """As lockdep prints it: the expression that initialised the lock."""
    role: Role
    at: tuple[Frame, ...] = ()
    """The code that takes or releases it, innermost first."""

    @property
    def words(self) -> list[str]:
        """The variables and members in its name: `&(&p->lock)->rlock#2/1` has `p` and `lock`."""
        name = re.sub(r"\[[^\[\]]*\]|^\(\w+\)(?=[(&\w])", "", re.split("[#/]", self.name)[0])
        words = re.findall(r"[A-Za-z_]\w*", name.replace("->", ".").partition("-")[0])
        # Older kernels name the raw lock inside a spinlock_t.
        return words[:-1] if len(words) > 1 and words[-1] == "rlock" else words


class Crash(NamedTuple):
    kind: Kind
    title: str
    locks: tuple[ReportedLock, ...]
    stacks: tuple[Stack, ...]
    """The stack of the crash comes first."""
    cache: str = ""
    """The slab cache of the object that KASAN names."""

    @property
    def culpable_locks(self) -> list[ReportedLock]:
        """Those that the report is about. Some kinds name none but the held ones."""
        named = [lock for lock in self.locks if lock.role is not Role.HELD]
        return named or (list(self.locks) if self.kind in (Kind.SLEEP_IN_ATOMIC, Kind.LOCK_HELD_ON_RETURN) else [])


_REPORTING = re.compile(
    r"_*(?:dump_stack|dump_backtrace|show_stack|unwind_backtrace|k?asan_|check_memory_region|stack_trace_save"
    r"|save_stack|print_(?:report|address_desc|circular|deadlock|unlock_imb|usage_bug|freed_lock|bad_irq|irq_inv)"
    r"|check_(?:prevs?_add|noncircular|deadlock|irq_usage|wait_context)$|valid(?:ate_chain|_state)$"
    r"|mark_(?:lock|usage|lock_irq|held_locks)$|lock_(?:acquire|release)$|debug_check_no_locks|lockdep_"
    r"|might_(?:sleep|resched)$|schedule_(?:bug|debug)$)"
)
