"""Every way that a command can end, as a message and an exit status."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # `typing` would double the time of `lockcheck --version`.
if TYPE_CHECKING:
    from collections.abc import Callable

CLEAN = 0
FINDINGS = 1
TROUBLE = 2
INTERRUPTED = 130


def guarded(command: Callable[[], int]) -> int:
    try:
        return command()
    except KeyboardInterrupt:
        return INTERRUPTED
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else TROUBLE
    except Exception as error:
        if os.environ.get("LOCKCHECK_TRACEBACK"):
            sys.excepthook(type(error), error, error.__traceback__)
        from lockcheck.cli.output import complain

        complain(_explanation(error))
        return TROUBLE


def _explanation(error: Exception) -> str:
    from lockcheck.ir.errors import InputError

    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory; try fewer --jobs or fewer paths"
    try:
        os.getcwd()
    except OSError:
        return "the working directory no longer exists"
    return f"internal error: {type(error).__name__}: {error} (LOCKCHECK_TRACEBACK=1 shows where)"
