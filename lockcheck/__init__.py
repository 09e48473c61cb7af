"""A static checker for C lock discipline."""

from __future__ import annotations

# Every command imports this module, so it imports nothing itself: not even `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from os import PathLike

    from lockcheck.ir.errors import InputError
    from lockcheck.ir.results import Diagnostic, Result, Severity, Skipped, TraceStep, Unread, UnreadKind

    _Path = str | PathLike[str]

__all__ = ["Diagnostic", "InputError", "Result", "Severity", "Skipped", "TraceStep", "Unread", "UnreadKind", "check"]


def check(
    paths: _Path | Iterable[_Path],
    *,
    select: Iterable[str] | None = None,
    context: _Path | Iterable[_Path] = (),
    config: _Path | bool = True,
    cache: _Path | bool = True,
    jobs: int = 1,
) -> Result:
    """Check C files and folders, as the `lockcheck` command does. Prints nothing.

    `select` names the rules to run, and `context` code to read without reporting on it. `config` is a configuration
    file and `cache` a folder; for both, True means the command's default, and False none. More than one job forks.

    Raises `InputError` for bad input. Code that could not be analysed is listed in the result's `skipped`,
    and code that was passed by in its `unread`.
    """
    import os

    from lockcheck.config.options import Options
    from lockcheck.ir.errors import InputError
    from lockcheck.run.check import History, run_check

    def strings(given: _Path | Iterable[_Path]) -> tuple[str, ...]:
        return tuple(os.fspath(item) for item in ([given] if isinstance(given, str | os.PathLike) else given))

    options = Options(
        paths=strings(paths),
        select=None if select is None else strings(select),
        context=strings(context),
        config=config if isinstance(config, bool) else os.fspath(config),
        cache=cache if isinstance(cache, bool) else os.fspath(cache),
        jobs=jobs,
    )
    outcome = run_check(options, History())
    if outcome.mistakes:
        raise InputError("\n".join(outcome.mistakes))
    return outcome.result


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("lockcheck.ir.errors" if name == "InputError" else "lockcheck.ir.results"), name)
