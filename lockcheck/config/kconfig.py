"""Reads a kernel's `.config` into the macros that its build defines."""

import re
from collections.abc import Collection

from lockcheck.config.request import BuildOptions
from lockcheck.ir.errors import InputError
from lockcheck.sources.paths import shown
from lockcheck.sources.user_files import read_text

_PREFIX = "CONFIG_"
_AS_MODULE = "_MODULE"
_SET = re.compile(rf"({_PREFIX}\w+)=(.*)", re.A)
_NOT_SET = re.compile(rf"# ({_PREFIX}\w+) is not set", re.A)


def read_kconfig(path: str, overridden: Collection[str]) -> BuildOptions:
    """Leaves out the options that are `overridden`."""
    options: dict[str, str] = {}
    for number, line in enumerate(map(str.strip, read_text(path, "kernel configuration").split("\n")), 1):
        if option := _SET.fullmatch(line):
            options[option[1]] = option[2]
        elif option := _NOT_SET.fullmatch(line):
            options[option[1]] = "n"
        elif line and line[0] != "#":
            raise InputError(f"{shown(path)}:{number}: expected `{_PREFIX}NAME=VALUE` or a comment")
    if not options:
        raise InputError(f"{shown(path)}: it is no kernel configuration: it names no `{_PREFIX}` option")
    macros = (_macro(*option) for option in options.items() if option[1] != "n" and option[0] not in overridden)
    return BuildOptions(_PREFIX, tuple(sorted(macro for macro in macros if macro[0] not in overridden)))


def _macro(name: str, value: str) -> tuple[str, str]:
    if value in ("y", "m"):
        return name + _AS_MODULE * (value == "m"), "1"
    return name, '""' if value[:1] == '"' else value
