"""Turns what went wrong in an analysis into an entry for the list of skipped code."""

import os

from lockcheck.ir.facts import Function
from lockcheck.ir.graph import Unreadable

Problem = tuple[str, str, bool]
"""A function's name or an empty one, the reason, and whether the fault is lockcheck's own."""


def problem(name: str, error: Exception) -> Problem:
    if isinstance(error, Unreadable):
        return name, str(error), False
    if isinstance(error, RecursionError):
        return name, "its expressions, statements or definitions nest too deeply", False
    if isinstance(error, MemoryError):
        return name, "there is not enough memory", False
    if os.environ.get("LOCKCHECK_TRACEBACK"):
        import traceback

        traceback.print_exception(error)
    return name, f"internal error: {type(error).__name__}: {error}", True


def function_in_hand(error: Exception) -> Function | None:
    """The function that the code nearest to an error was looking at. A rule does not say which one it is on."""
    found, step = None, error.__traceback__
    while step is not None:
        values = step.tb_frame.f_locals.values()
        found = next((value for value in values if isinstance(value, Function)), found)
        step = step.tb_next
    return found
