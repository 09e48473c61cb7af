"""Internal. The `lockcheck` command: arguments to calls. It may import every room.

A command is a module with `add_arguments(parser)` and `run(arguments) -> int`, and a line in `COMMANDS`.
"""

import sys

from lockcheck.cli.failures import guarded
from lockcheck.version import __version__

COMMANDS = {
    "check": ("lockcheck.cli.check", "report lock bugs in C files and folders (the default)"),
    "review": ("lockcheck.cli.review", "say what each patch or commit brings in, and what it fixes"),
    "index": ("lockcheck.cli.index", "index a tree, so that every run there knows all of it"),
    "rules": ("lockcheck.cli.rules", "list the rules, or explain one"),
    "triage": ("lockcheck.cli.triage", "find the cause of a kernel crash or lockdep report"),
    "states": ("lockcheck.cli.states", "show the state machines, as a table or a picture"),
    "graph": ("lockcheck.cli.graph", "show the order in which locks are taken, and its cycles"),
    "locks": ("lockcheck.cli.locks", "show the locks that are held at a line"),
    "server": ("lockcheck.cli.server", "check what is typed in an editor, over the Language Server Protocol"),
    "dump": ("lockcheck.cli.dump", "show how a function was understood"),
}


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    return guarded(lambda: _dispatch(words))


def console() -> None:
    """The installed command. It skips the freeing of a run's millions of objects, which takes seconds."""
    import gc
    import os

    gc.disable()
    status = main()
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except (OSError, AttributeError):
            continue
    os._exit(status)


def _dispatch(words: list[str]) -> int:
    if words == ["--version"]:
        print(f"lockcheck {__version__}")
        return 0
    from importlib import import_module

    from lockcheck.cli.parser import Parser

    if words and words[0] in COMMANDS:
        module, summary = COMMANDS[words[0]]
        parser = Parser(f"lockcheck {words[0]}", f"{summary[0].upper()}{summary[1:]}.")
        words = words[1:]
    else:
        module = COMMANDS["check"][0]
        parser = Parser("lockcheck", _overview())
    command = import_module(module)
    command.add_arguments(parser)
    status: int = command.run(parser.parse(words))
    return status


def _overview() -> str:
    commands = "\n".join(f"  {name:<8} {summary}" for name, (_, summary) in COMMANDS.items())
    return f"Find lock bugs in C code, without building it.\n\ncommands (each has its own --help):\n{commands}"
