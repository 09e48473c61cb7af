"""`lockcheck.toml`: finding it, and the settings that it gives."""

import os
import re
from collections.abc import Collection, Mapping
from types import MappingProxyType
from typing import NamedTuple

from lockcheck.ir.errors import InputError, suggestion
from lockcheck.ir.results import Severity
from lockcheck.sources.paths import shown, upward

FILE_NAMES = ("lockcheck.toml", ".lockcheck.toml")


class ConfiguredSuppression(NamedTuple):
    """A `[[suppress]]` table. An empty field matches anything."""

    origin: str
    rules: tuple[str, ...]
    paths: tuple[str, ...]
    functions: tuple[str, ...]


class Config(NamedTuple):
    """Paths and patterns are absolute."""

    select: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    fail_on: Severity = Severity.WARNING
    strict: bool = False
    excludes: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    defines: tuple[tuple[str, str], ...] = ()
    undefines: tuple[str, ...] = ()
    kconfig: str | None = None
    context: tuple[str, ...] = ()
    packs: tuple[str, ...] = ()
    baseline: str | None = None
    severities: Mapping[str, Severity] = MappingProxyType({})
    suppressions: tuple[ConfiguredSuppression, ...] = ()


def find_config(folder: str) -> str | None:
    for parent in upward(folder):
        found = [path for name in FILE_NAMES if os.path.lexists(path := os.path.join(parent, name))]
        if len(found) > 1:
            raise InputError(f"{shown(found[0])}: `{FILE_NAMES[1]}` stands beside it; keep one of the two")
        if found:
            return found[0]
    return None


def parse_define(text: str, origin: str) -> tuple[str, str]:
    """`NAME` or `NAME=VALUE`, as a compiler's -D takes it."""
    name, equals, value = text.partition("=")
    if not re.fullmatch(r"[A-Za-z_$][\w$]*(\([\w\s,.]*\))?", name.strip()):
        raise InputError(f"{origin}: `{text}` is not NAME or NAME=VALUE")
    return name.strip(), value.strip() if equals else "1"


def known_rules(names: Collection[str], origin: str) -> tuple[str, ...]:
    """`names`, once each is known to be a rule."""
    if names:
        from lockcheck.config.registry import load_rules

        rules = load_rules()
        for name in names:
            if name not in rules:
                hint = suggestion(name, rules) or "; `lockcheck rules` lists them"
                raise InputError(f"{origin}: unknown rule `{name}`{hint}")
    return tuple(names)
