"""Refuses to write a report or a baseline where it would destroy something, or outside the tree by a link in it."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from lockcheck.config.file import FILE_NAMES
from lockcheck.config.options import Options, config_path, prepare
from lockcheck.config.request import Request
from lockcheck.ir.errors import InputError
from lockcheck.sources.boundary import BUILD_FILES, ConfinedSources, outward_link, trees_of
from lockcheck.sources.discovery import is_source_name, select_files
from lockcheck.sources.files import SOURCE_SUFFIXES, Sources
from lockcheck.sources.includes import Includes
from lockcheck.sources.paths import shown
from lockcheck.sources.user_files import is_stream

_BASELINE = re.compile(rb'\s*\{\s*(?:"version"\s*:\s*\d+\s*,\s*)?"accepted"\s*:')
_PACK = re.compile(rb"^version\s*=\s*\d+\s*(?:#.*)?$", re.M)
_REPORT = re.compile(
    rb'<!doctype html>|\{\n  "(?:version|\$schema)"|(?:error|warning|note)\[[\w-]+\]: |::(?:error|warning|notice) file='
    rb"|.*:\d+:\d+: (?:error|warning|note): "
)
_C = re.compile(
    rb'^[ \t]*#[ \t]*(?:include[ \t]*["<]|define[ \t]+\w|ifn?def[ \t]+\w)|^\w[\w \t\n*]{0,200}+\([^;{}]{0,500}\)\s*\{',
    re.M,
)


def check_destination(path: str, what: str, options: Options, others: Mapping[str, str | None]) -> None:
    """`what` is `output` or `baseline`. `others` are more files of this run, by what they are to it."""
    if cause := _objection(path, what, options, others):
        raise InputError(f"{path}: cannot write the {what}: {cause}")


def _objection(path: str, what: str, options: Options, others: Mapping[str, str | None]) -> str:
    request, config = prepare(options)
    if not path or os.path.isdir(path):
        return "it is a folder"
    if link := outward_link(path, trees_of((".", *request.paths))):
        return f"`{shown(link)}` is a link that leads out of the tree"
    if is_stream(path):
        return ""
    real = os.path.realpath(path)
    if not os.path.isdir(folder := os.path.dirname(real)):
        return f"there is no folder `{shown(folder)}`"
    if path.lower().endswith(SOURCE_SUFFIXES) or real.lower().endswith(SOURCE_SUFFIXES):
        return "that is the name of a C file"
    if not {os.path.basename(path), os.path.basename(real)}.isdisjoint(FILE_NAMES):
        return "that is the name of a configuration file"
    inputs = [
        *others.items(),
        ("the configuration", config_path(options)),
        *(("a pack", pack) for pack in request.packs),
    ]
    inputs += (("the kernel configuration", kconfig) for kconfig in (options.kconfig, config.kconfig))
    inputs += [("the baseline", config.baseline)] * (what != "baseline")
    inputs += (("a source file", source) for source in (*request.paths, *request.context))
    if role := next((role for role, other in inputs if other and _is_same(real, other)), ""):
        return f"it is {role} of this run"
    return _value_of(path, real, what, request) if os.path.isfile(real) else ""


def _value_of(path: str, real: str, what: str, request: Request) -> str:
    """Why an existing file must stay."""
    if ".git" in real.split(os.sep) and ".git" not in os.path.abspath(path).split(os.sep):
        return "it leads into git's own folder"
    if is_source_name(real) or real.endswith((".S", ".s")) or os.path.basename(real) in BUILD_FILES:
        return "it is a source file"
    data = Sources({}).read_or_empty(real)
    if _BASELINE.match(data):
        return "" if what == "baseline" else "it is a baseline"
    if _REPORT.match(data):
        return ""
    if real.endswith(".toml") or _PACK.search(data):
        return "it is a configuration or a pack"
    if _C.search(data) or any(_is_same(real, source) for source in _sources(request)):
        return "it is a source file"
    return ""


def _sources(request: Request) -> Iterator[str]:
    """The files that the run reads as C, less the kernel's own headers."""
    sources = ConfinedSources({}, request.paths, (*request.context, *request.include_dirs))
    includes = Includes(sources, request.include_dirs, False, request.forced_includes)
    # The run itself says what is wrong with its paths.
    with suppress(InputError):
        selection = select_files(request.paths, request.context, (), sources)
        yield from includes.with_private_headers(selection.named + selection.context)


def _is_same(real: str, other: str) -> bool:
    try:
        return os.path.samefile(real, other)
    except OSError:
        return real == os.path.realpath(other)
