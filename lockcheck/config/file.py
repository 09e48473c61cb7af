"""`lockcheck.toml`: finding it, and checking every key. It is data: it names no program, and no place to write."""

import os
import re
from collections.abc import Collection, Mapping
from types import MappingProxyType
from typing import NamedTuple, NoReturn

from lockcheck.ir.errors import InputError, suggestion
from lockcheck.ir.results import Severity
from lockcheck.sources.paths import shown, upward
from lockcheck.sources.patterns import anchored
from lockcheck.sources.user_files import read_text

FILE_NAMES = ("lockcheck.toml", ".lockcheck.toml")
VERSION = 1

_KEYS = (
    *("version", "select", "ignore", "fail-on", "strict", "exclude", "include-dirs", "defines", "undefines"),
    *("context", "packs", "baseline", "severity", "suppress"),
)
_SUPPRESS_KEYS = ("rule", "path", "function", "reason")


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


def load_config(path: str) -> Config:
    import tomllib

    try:
        top = _Table(path, "", tomllib.loads(read_text(path, "configuration")))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{shown(path)}: not valid TOML: {error}") from None
    if (version := top.values.get("version", VERSION)) != VERSION:
        top.fail("version", f"is {version!r}, but this lockcheck reads version {VERSION}")
    top.allow(_KEYS)
    baseline = top.string("baseline")
    return Config(
        select=top.rules("select") if "select" in top.values else None,
        ignore=top.rules("ignore"),
        fail_on=top.severity("fail-on") if "fail-on" in top.values else Severity.WARNING,
        strict=top.flag("strict"),
        excludes=top.patterns("exclude"),
        include_dirs=top.existing_paths("include-dirs"),
        defines=tuple(parse_define(text, top.place("defines")) for text in top.strings("defines")),
        undefines=top.strings("undefines"),
        context=top.existing_paths("context"),
        packs=top.existing_paths("packs"),
        baseline=top.resolve(baseline) if baseline else None,
        severities=_severities(top),
        suppressions=_suppressions(top),
    )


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


class _Table:
    """A TOML table whose readers name the file and key of a mistake."""

    def __init__(self, path: str, prefix: str, values: dict[str, object]) -> None:
        self.path = path
        self.prefix = prefix
        self.values = values
        self.folder = os.path.dirname(os.path.abspath(path))

    def place(self, key: str) -> str:
        return f"{shown(self.path)}: `{self.prefix}{key}`"

    def fail(self, key: str, cause: str) -> NoReturn:
        raise InputError(f"{self.place(key)} {cause}")

    def allow(self, keys: Collection[str]) -> None:
        for key in self.values:
            if key in keys:
                continue
            if key in _KEYS:
                self.fail(key, "belongs above the first [table]")
            if "cache" in key:
                self.fail(key, "is not a setting; only the command line and the environment choose the cache")
            self.fail(key, "is not a setting" + (suggestion(key, keys) or f"; the settings are {', '.join(keys)}"))

    def flag(self, key: str) -> bool:
        value = self.values.get(key, False)
        return value if isinstance(value, bool) else self.fail(key, "must be true or false, without quotes")

    def string(self, key: str) -> str:
        value = self.values.get(key, "")
        return value if isinstance(value, str) and "\0" not in value else self.fail(key, "must be a string")

    def strings(self, key: str) -> tuple[str, ...]:
        value = self.values.get(key, [])
        items = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str) and item and "\0" not in item for item in items):
            self.fail(key, 'must be a list of strings, none of them empty, such as ["a", "b"]')
        return tuple(map(str, items))

    def rules(self, key: str) -> tuple[str, ...]:
        return known_rules(self.strings(key), self.place(key))

    def severity(self, key: str) -> Severity:
        word = self.string(key)
        if word not in tuple(Severity):
            self.fail(key, f"must be error, warning or note, not `{word}`{suggestion(word.lower(), Severity)}")
        return Severity(word)

    def patterns(self, key: str) -> tuple[str, ...]:
        return tuple(anchored(pattern, self.folder) for pattern in self.strings(key))

    def resolve(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.folder, path))

    def existing_paths(self, key: str) -> tuple[str, ...]:
        for name in self.strings(key):
            if not os.path.exists(path := self.resolve(name)):
                folder, base = os.path.split(path)
                neighbours = os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else ()
                self.fail(key, f"names `{name}`, which does not exist{suggestion(base, neighbours)}")
        return tuple(map(self.resolve, self.strings(key)))


def _severities(top: _Table) -> dict[str, Severity]:
    values = top.values.get("severity", {})
    if not isinstance(values, dict):
        top.fail("severity", 'must be a table: [severity], then lines such as lock-order = "note"')
    table = _Table(top.path, "severity.", values)
    if misplaced := next((key for key in values if key in _KEYS), None):
        table.fail(misplaced, "belongs above the first [table]")
    return {rule: table.severity(rule) for rule in known_rules(values, top.place("severity"))}


def _suppressions(top: _Table) -> tuple[ConfiguredSuppression, ...]:
    entries = top.values.get("suppress", [])
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        top.fail("suppress", "must be a list of tables: start each with [[suppress]]")
    suppressions = []
    for number, entry in enumerate(entries, 1):
        name = f"suppress[{number}]"
        table = _Table(top.path, f"{name}.", entry)
        table.allow(_SUPPRESS_KEYS)
        table.string("reason")
        scope = table.rules("rule"), table.patterns("path"), table.strings("function")
        if not any(scope):
            top.fail(name, "would hide every finding; give it a rule, a path or a function")
        suppressions.append(ConfiguredSuppression(top.place(name), *scope))
    return tuple(suppressions)
