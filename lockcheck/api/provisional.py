"""Internal. What the built-in rules use beyond the promised API; any release may change it."""

from lockcheck.flow.matching import same_instance
from lockcheck.ir.facts import Access, Demand, Fault, Holding, Succession, Trail, Transition
from lockcheck.ir.terms import object_of
from lockcheck.program.blame import Culprit
from lockcheck.program.calls import CROWDED, Edge
from lockcheck.program.effects import ACQUIRE, BH, IRQ, SLEEP, WAIT, Chain, Effect, describe
from lockcheck.program.handlers import Handler
from lockcheck.program.linked import Encounter
from lockcheck.program.order import Dependency, node

__all__ = [
    "ACQUIRE",
    "BH",
    "CROWDED",
    "IRQ",
    "SLEEP",
    "WAIT",
    "Access",
    "Chain",
    "Culprit",
    "Demand",
    "Dependency",
    "Edge",
    "Effect",
    "Encounter",
    "Fault",
    "Handler",
    "Holding",
    "Succession",
    "Trail",
    "Transition",
    "describe",
    "node",
    "object_of",
    "same_instance",
]
