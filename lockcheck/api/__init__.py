"""All that a rule may import. `docs/writing-rules.md` says which attributes of these types are promised.

It may import `verify` and the rooms below it.
"""

import sys
from collections.abc import Callable, Iterable
from typing import NamedTuple

from lockcheck.ir.facts import (
    LAST_PUT,
    Access,
    Fault,
    Function,
    Hold,
    Holding,
    Imbalance,
    Requirement,
    Site,
    StaleCheck,
    StaleUse,
    Succession,
    Transition,
)
from lockcheck.ir.lock_classes import is_private_name
from lockcheck.ir.results import Severity
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import PARAM, object_of, plain
from lockcheck.link.awaited import awaitable, takers
from lockcheck.link.blank_locks import FORGOTTEN, Origin, never_initialised
from lockcheck.link.chains import Chain
from lockcheck.link.early_uses import Use, after_destruction, before_init, before_the_only_init
from lockcheck.link.expected_locks import Expected, expected_locks
from lockcheck.link.gates import gates
from lockcheck.link.guards import Guarded, does_harm, guard_of, guarded_fields
from lockcheck.link.halves import drops_without_the_lock, silent_pairs
from lockcheck.link.handlers import Handler
from lockcheck.link.instance_order import InstanceOrder, Nesting
from lockcheck.link.interrupts import (
    SIGNAL,
    Exposure,
    Taker,
    exposures,
    runs_in_a_process,
    taken_in_interrupts,
)
from lockcheck.link.lock_lives import DESTROY, INITIALISE
from lockcheck.link.lock_order import Dependency
from lockcheck.link.offences import Offence, cannot_fault, relocks, sleeps, unmaskings
from lockcheck.link.places import Place, Step
from lockcheck.link.primitive_effects import ACQUIRE, BH, FREE, IRQ, REENTER, SLEEP, UNMASK, WAIT, Effect
from lockcheck.link.program import Program
from lockcheck.link.removals import Removal, Removals
from lockcheck.link.requirements import requirements
from lockcheck.link.rivals import Locked, locked_accesses, other_locks, unlocked_changes
from lockcheck.link.signals import doubt_of_arrival, may_block_signals
from lockcheck.link.tasks import Touch
from lockcheck.link.thread_races import Race, thread_races
from lockcheck.link.unlocked_paths import Unmet, unlocked_paths, unmet
from lockcheck.verify.balance import Follows, Unbalanced
from lockcheck.verify.claims import AnyOf, Assumes, Claim, Configured, Need, Requires, Unless
from lockcheck.verify.cycles import beside, cycles, gated, harmless, order_need, passed_by_readers
from lockcheck.verify.identity import OneLock, are_set_up_apart, share_a_module
from lockcheck.verify.lives import After, Always, GivesUp, Later, OnAnyInterrupt, Outlives
from lockcheck.verify.nestings import Interchangeable, Nests
from lockcheck.verify.order_paths import OrderPath, OrderPaths, path_needs
from lockcheck.verify.pairs import SkipsItsHalf
from lockcheck.verify.publication import Published
from lockcheck.verify.reach import Reaches
from lockcheck.verify.sharing import (
    Unguarded,
    expects_company,
    follows_its_init,
    helps_to_set_up,
    runs_at_any_time,
    runs_beside,
    takes_it_elsewhere,
)
from lockcheck.verify.targets import RunsFor
from lockcheck.verify.threads import AtOnce
from lockcheck.verify.waits import Awaits, lies_beside, may_await
from lockcheck.verify.wording import CONTEXTS, branch_steps, held, is_section, listed, lock_name, taken

__all__ = [
    "ACQUIRE",
    "BH",
    "CONTEXTS",
    "DESTROY",
    "FORGOTTEN",
    "FREE",
    "INITIALISE",
    "IRQ",
    "LAST_PUT",
    "PARAM",
    "REENTER",
    "SIGNAL",
    "SLEEP",
    "UNMASK",
    "WAIT",
    "Access",
    "After",
    "Always",
    "AnyOf",
    "Assumes",
    "AtOnce",
    "Awaits",
    "Chain",
    "Claim",
    "Configured",
    "Dependency",
    "Effect",
    "Expected",
    "Exposure",
    "Fault",
    "Finding",
    "Follows",
    "Function",
    "GivesUp",
    "Guarded",
    "Handler",
    "Hold",
    "Holding",
    "Imbalance",
    "InstanceOrder",
    "Interchangeable",
    "Later",
    "Lock",
    "Locked",
    "Need",
    "Nesting",
    "Nests",
    "Offence",
    "OnAnyInterrupt",
    "OneLock",
    "OrderPath",
    "OrderPaths",
    "Origin",
    "Outlives",
    "Place",
    "Program",
    "Published",
    "Race",
    "Reaches",
    "Removal",
    "Removals",
    "Requirement",
    "Requires",
    "Rule",
    "RunsFor",
    "Severity",
    "Site",
    "SkipsItsHalf",
    "StaleCheck",
    "StaleUse",
    "Step",
    "Succession",
    "Taker",
    "Touch",
    "Transition",
    "Unbalanced",
    "Unguarded",
    "Unless",
    "Unmet",
    "Use",
    "after_destruction",
    "are_set_up_apart",
    "awaitable",
    "before_init",
    "before_the_only_init",
    "beside",
    "branch_steps",
    "cannot_fault",
    "cycles",
    "does_harm",
    "doubt_of_arrival",
    "drops_without_the_lock",
    "expected_locks",
    "expects_company",
    "exposures",
    "follows_its_init",
    "gated",
    "gates",
    "guard_of",
    "guarded_fields",
    "harmless",
    "held",
    "helps_to_set_up",
    "is_private_name",
    "is_section",
    "lies_beside",
    "listed",
    "lock_name",
    "locked_accesses",
    "may_await",
    "may_block_signals",
    "never_initialised",
    "object_of",
    "order_need",
    "other_locks",
    "passed_by_readers",
    "path_needs",
    "plain",
    "relocks",
    "requirements",
    "rule",
    "runs_at_any_time",
    "runs_beside",
    "runs_in_a_process",
    "share_a_module",
    "silent_pairs",
    "sleeps",
    "taken",
    "taken_in_interrupts",
    "takers",
    "takes_it_elsewhere",
    "thread_races",
    "unlocked_changes",
    "unlocked_paths",
    "unmaskings",
    "unmet",
]


class Finding(NamedTuple):
    """Reported as it stands, with the severity that its rule gives it. A `Claim` is verified first."""

    severity: Severity
    at: Place
    message: str
    key: tuple[str, ...] = ()
    """What tells it from the rule's other findings in the same function. No position belongs here."""
    steps: tuple[Step, ...] = ()
    help: str = ""
    locks: tuple[str, ...] = ()
    details: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()


Check = Callable[[Program], Iterable[Claim | Finding]]


class Rule(NamedTuple):
    name: str
    severity: Severity
    """The gravest that it reports."""
    summary: str
    documentation: str
    check: Check
    cwe: tuple[int, ...] = ()
    """The weaknesses that it finds, by their numbers in MITRE's list."""


def rule(name: str, severity: Severity = Severity.WARNING, cwe: tuple[int, ...] = ()) -> Callable[[Check], Rule]:
    """Makes a rule of a function. Its docstring, or else its module's, is the documentation."""

    def define(check: Check) -> Rule:
        from inspect import cleandoc

        text = cleandoc(check.__doc__ or sys.modules[check.__module__].__doc__ or name)
        return Rule(name, severity, text.partition("\n")[0], text, check, cwe)

    return define
