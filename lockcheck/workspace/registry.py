"""Finds the installed rules and packs. The built-in ones come by the same entry point as anyone's."""

import importlib
import os
from functools import cache
from types import ModuleType

from lockcheck.api import Rule
from lockcheck.ir.errors import InputError

GROUP = "lockcheck.rules"
_BUILT_IN = "lockcheck_rules"


@cache
def _packages() -> list[ModuleType]:
    from importlib.metadata import entry_points

    found = []
    for name in dict.fromkeys((_BUILT_IN, *sorted(entry.module for entry in entry_points(group=GROUP)))):
        try:
            found.append(importlib.import_module(name))
        except Exception as error:
            raise InputError(f"the rules in `{name}` cannot be loaded: {type(error).__name__}: {error}") from None
    return found


@cache
def rule_modules() -> list[ModuleType]:
    modules = []
    for package in _packages():
        modules.append(package)
        for folder in getattr(package, "__path__", ()):
            names = sorted(name[:-3] for name in os.listdir(folder) if name.endswith(".py") and name[:2] != "__")
            modules += [importlib.import_module(f"{package.__name__}.{name}") for name in names]
    return modules


def load_rules() -> dict[str, Rule]:
    rules = (value for module in rule_modules() for value in vars(module).values() if isinstance(value, Rule))
    return {rule.name: rule for rule in sorted(rules, key=lambda rule: rule.name)}


def read_packs(extra: tuple[str, ...]) -> list[tuple[str, bytes]]:
    """The packs that come with the rules, and then the user's."""
    folders = [os.path.join(folder, "packs") for package in _packages() for folder in getattr(package, "__path__", ())]
    paths = [
        os.path.join(f, n) for f in folders if os.path.isdir(f) for n in sorted(os.listdir(f)) if n.endswith(".toml")
    ]
    packs = []
    for path in (*paths, *extra):
        if not os.path.isfile(path):
            raise InputError(f"{path}: no such pack")
        try:
            with open(path, "rb") as file:
                packs.append((path, file.read()))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
    return packs
