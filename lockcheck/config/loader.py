"""Reads `lockcheck.toml`, and checks every key. It is data: it names no program, and no place to write."""

import os
import tomllib
from typing import Annotated, Any, TypeVar

from msgspec import Meta, field

from lockcheck.config.file import Config, ConfiguredSuppression, known_rules, parse_define
from lockcheck.ir.errors import InputError, suggestion
from lockcheck.ir.results import Severity
from lockcheck.packs.decoding import Mismatch, Table, UnknownKey, convert
from lockcheck.sources.paths import shown
from lockcheck.sources.patterns import anchored
from lockcheck.sources.user_files import read_text

VERSION = 1

T = TypeVar("T")
Word = Annotated[str, Meta(pattern=r"\A[^\0]+\Z", description="must not be empty, or hold a NUL")]
Words = Word | tuple[Word, ...]
"""One string stands for a list of one."""


class _Settings(Table, frozen=True, rename="kebab"):
    select: Words | None = None
    ignore: Words = ()
    fail_on: Severity = Severity.WARNING
    strict: bool = False
    exclude: Words = ()
    include_dirs: Words = ()
    defines: Words = ()
    undefines: Words = ()
    kconfig: Word | None = None
    context: Words = ()
    packs: Words = ()
    baseline: Annotated[str, Meta(pattern=r"\A[^\0]*\Z", description="must not hold a NUL")] = ""
    severity: dict[str, Any] = field(default_factory=dict)
    suppress: tuple[Any, ...] = ()
    version: Any = VERSION


class _Suppress(Table, frozen=True):
    rule: Words = ()
    path: Words = ()
    function: Words = ()
    reason: str = ""


_MISPLACED = "belongs above the first [table]"


def load_config(path: str) -> Config:
    try:
        written = tomllib.loads(read_text(path, "configuration"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{shown(path)}: not valid TOML: {error}") from None
    try:
        return _config(_settings(written), shown(path), os.path.dirname(os.path.abspath(path)))
    except Mismatch as error:
        raise InputError(f"{shown(path)}: {error}") from None


def _settings(written: dict[str, Any]) -> _Settings:
    # The version comes first: a newer file's keys would otherwise be blamed as typing errors.
    if (version := written.get("version", VERSION)) != VERSION:
        raise Mismatch(f"this lockcheck reads version {VERSION}, not {version!r}", "version")
    if isinstance(written.get("suppress"), dict):
        raise Mismatch("expected a list of tables; start each with [[suppress]]", "suppress")
    return _table(written, _Settings)


def _table(written: object, kind: type[T], *keys: str) -> T:
    try:
        return convert(written, kind, *keys)
    except UnknownKey as error:
        if error.keys[-1] in _Settings.__struct_encode_fields__:
            raise Mismatch(_MISPLACED, *error.keys) from None
        if "cache" in str(error.keys[-1]):
            raise Mismatch("only the command line and the environment choose the cache", *error.keys) from None
        raise


def _config(settings: _Settings, name: str, folder: str) -> Config:
    return Config(
        select=None if settings.select is None else known_rules(_listed(settings.select), f"{name}: `select`"),
        ignore=known_rules(_listed(settings.ignore), f"{name}: `ignore`"),
        fail_on=settings.fail_on,
        strict=settings.strict,
        excludes=_patterns(settings.exclude, folder),
        include_dirs=_existing(settings.include_dirs, folder, "include-dirs"),
        defines=tuple(parse_define(text, f"{name}: `defines`") for text in _listed(settings.defines)),
        undefines=_listed(settings.undefines),
        kconfig=settings.kconfig and _existing(settings.kconfig, folder, "kconfig")[0],
        context=_existing(settings.context, folder, "context"),
        packs=_existing(settings.packs, folder, "packs"),
        baseline=_resolved(settings.baseline, folder) if settings.baseline else None,
        severities=_severities(settings.severity, name),
        suppressions=tuple(
            _suppression(entry, f"suppress[{number}]", name, folder)
            for number, entry in enumerate(settings.suppress, 1)
        ),
    )


def _severities(written: dict[str, Any], name: str) -> dict[str, Severity]:
    for key in written:
        if key in _Settings.__struct_encode_fields__:
            raise Mismatch(_MISPLACED, "severity", key)
    rules = known_rules(written, f"{name}: `severity`")
    return {rule: convert(written[rule], Severity, "severity", rule) for rule in rules}


def _suppression(written: object, key: str, name: str, folder: str) -> ConfiguredSuppression:
    entry = _table(written, _Suppress, key)
    if not (entry.rule or entry.path or entry.function):
        raise Mismatch("would hide every finding; give it a rule, a path or a function", key)
    rules = known_rules(_listed(entry.rule), f"{name}: `{key}.rule`")
    return ConfiguredSuppression(f"{name}: `{key}`", rules, _patterns(entry.path, folder), _listed(entry.function))


def _listed(words: Words) -> tuple[str, ...]:
    return (words,) if isinstance(words, str) else words


def _patterns(words: Words, folder: str) -> tuple[str, ...]:
    return tuple(anchored(pattern, folder) for pattern in _listed(words))


def _resolved(path: str, folder: str) -> str:
    return os.path.normpath(os.path.join(folder, path))


def _existing(words: Words, folder: str, key: str) -> tuple[str, ...]:
    for word in _listed(words):
        if not os.path.exists(path := _resolved(word, folder)):
            parent, base = os.path.split(path)
            neighbours = os.listdir(parent) if os.path.isdir(parent) and os.access(parent, os.R_OK) else ()
            raise Mismatch(f"names `{word}`, which does not exist{suggestion(base, neighbours)}", key)
    return tuple(_resolved(word, folder) for word in _listed(words))
