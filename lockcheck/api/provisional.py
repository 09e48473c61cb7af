"""Internal. What the built-in rules use beyond the promised API; any release may change it."""

from lockcheck.flow.matching import same_instance
from lockcheck.ir.facts import (
    LAST_PUT,
    OPTIONAL_LOCK,
    Access,
    Demand,
    Fault,
    Holding,
    StaleUse,
    Succession,
    Trail,
    Transition,
)
from lockcheck.ir.graph import span_range
from lockcheck.ir.terms import ANY, FIELD, INDEX, LOAD, OUTER, PARAM, object_of, parts, place_name, root_of
from lockcheck.program.blame import Culprit
from lockcheck.program.calls import CROWDED, Edge
from lockcheck.program.chains import Chain, describe
from lockcheck.program.effects import ACQUIRE, BH, FREE, IRQ, SLEEP, WAIT, Effect
from lockcheck.program.guarding import Guarded, guard_of, guarded_fields
from lockcheck.program.handlers import Handler
from lockcheck.program.linked import Encounter
from lockcheck.program.order import Dependency, node
from lockcheck.program.unlocked import Unlocked, unlocked_path

__all__ = [
    "ACQUIRE",
    "ANY",
    "BH",
    "CROWDED",
    "FIELD",
    "FREE",
    "INDEX",
    "IRQ",
    "LAST_PUT",
    "LOAD",
    "OPTIONAL_LOCK",
    "OUTER",
    "PARAM",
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
    "Guarded",
    "Handler",
    "Holding",
    "StaleUse",
    "Succession",
    "Trail",
    "Transition",
    "Unlocked",
    "describe",
    "guard_of",
    "guarded_fields",
    "node",
    "object_of",
    "parts",
    "place_name",
    "root_of",
    "same_instance",
    "span_range",
    "unlocked_path",
]
