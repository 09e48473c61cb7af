"""The functions to which the platform gives a lock, or from which it takes one, with no call to show it."""

from lockcheck.ir.facts import Function, Unit
from lockcheck.ir.terms import FUNCTION
from lockcheck.link.symbols import Symbols


def iterators(symbols: Symbols) -> set[str]:
    slots = {name for name, slot in symbols.knowledge.slots.items() if slot.hands_over}
    setters: list[Unit | Function] = [*symbols.units.values(), *symbols.functions]
    named = ((flow.source, setter.path) for setter in setters for flow in setter.flows if flow.slot in slots)
    return {target.symbol for name, path in named if (target := symbols.resolve_from(name, path, None))}


def release_functions(symbols: Symbols) -> set[str]:
    """They get a lock along with the last reference."""
    calls = symbols.knowledge.calls.items()
    return _handed_to(symbols, {name: call.calls or 0 for name, call in calls if call.hands_over})


def cleanup_handlers(symbols: Symbols) -> set[str]:
    """They may release the locks of a cancelled thread."""
    return _handed_to(symbols, {name: 0 for name, call in symbols.knowledge.calls.items() if call.cleanup == "push"})


def _handed_to(symbols: Symbols, receivers: dict[str, int]) -> set[str]:
    handed = (
        (argument, function)
        for function, site in symbols.primitive_calls(receivers)
        for argument in site.arguments[receivers[site.callee] :][:1]
    )
    return {target.symbol for term, f in handed if term[0] == FUNCTION and (target := symbols.resolve(term[1], f))}
