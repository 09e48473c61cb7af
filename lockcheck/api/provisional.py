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
from lockcheck.link.blame import Culprit
from lockcheck.link.call_graph import CROWDED, Edge
from lockcheck.link.chains import Chain, describe
from lockcheck.link.effects import ACQUIRE, BH, FREE, IRQ, SLEEP, WAIT, Effect
from lockcheck.link.guards import Guarded, guard_of, guarded_fields
from lockcheck.link.handlers import Handler
from lockcheck.link.lock_order import Dependency, node
from lockcheck.link.program import Encounter
from lockcheck.link.unlocked_paths import Unlocked, unlocked_path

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
