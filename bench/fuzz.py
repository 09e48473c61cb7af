#!/usr/bin/env python3
"""Feeds mutated input to lockcheck's own parsers, and saves each one that crashes or hangs them. POSIX only."""

import argparse
import random
import re
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lockcheck.config.registry import read_packs
from lockcheck.config.request import Request
from lockcheck.explain.crash_reader import read_crashes
from lockcheck.frontend.names.records import read_record
from lockcheck.frontend.text.blanking import without_comments
from lockcheck.frontend.text.constants import evaluate
from lockcheck.frontend.text.declarations import plain_function_name, read_declaration, read_signature
from lockcheck.frontend.text.dialect import KEYWORDS, Dialect
from lockcheck.frontend.text.index import split_file
from lockcheck.frontend.text.macro_functions import with_macro_functions
from lockcheck.frontend.text.macros import assigned_parameters, expand, read_macro
from lockcheck.frontend.text.settings import Settings
from lockcheck.frontend.text.surroundings import Surroundings
from lockcheck.frontend.text.variants import Variants
from lockcheck.ir.graph import Unreadable
from lockcheck.packs.loader import load_packs
from lockcheck.run.pipeline import analyse
from lockcheck.sources.text import decode

ROOT = Path(__file__).parent.parent
_DIALECT = Dialect(load_packs(read_packs(())))
_SETTINGS = Settings({}, frozenset())
_TOKEN = re.compile(r"\w+|->|\s+|.", re.S)
_SPLINTERS = (
    *"(){}[];,*&=:?.#\"'\\\n$@!<>-+/%~0 ",
    *("/*", "*/", "//", "\\\n", "->", "...", "##", "&&", "()", "({", "})", "(*", "\n}\n", "\n{\n", "\xe9", "\r", "\f"),
    *("\n#if 0\n", "\n#ifdef A\n", "\n#elif ", "\n#else\n", "\n#endif\n", "\n#define ", "\n#define A(x) ", "\n#if "),
    *("\n<<<<<<< a\n", "\n=======\n", "\n>>>>>>> b\n", 'extern "C" {', "$0", "$a", "0x", "09", "1<<99", "1/0"),
    *(f" {word} " for word in ("struct", "enum", "typedef", "static", "case", "default:", "goto", "else", "do", "A")),
    *(f" {word}(" for word in ("typeof", "sizeof", "asm goto", "__attribute__(", "__releases", "container_of", "if")),
    *(f" {word}(" for word in ("guard", "scoped_guard", "CLASS", "DEFINE_GUARD", "__free", "list_for_each_entry")),
    *(f" {word}()" for word in ("mutex_lock", "spin_lock_irqsave", "cmpxchg", "list_first_entry", "INIT_WORK")),
)


class Hang(BaseException):
    """No `Exception`, which the engine would take for an error of its own."""


class Target(NamedTuple):
    seeds: Callable[[], list[str]]
    feed: Callable[[str], None]


class Failure(NamedTuple):
    text: str
    cause: str


@cache
def _sources() -> list[str]:
    return [file.read_text("latin-1") for file in sorted((ROOT / "testdata").rglob("*.[ch]"))]


def _pieces(pattern: str) -> list[str]:
    return sorted({piece for text in _sources() for piece in re.findall(pattern, without_comments(text), re.M)})


def _reports() -> list[str]:
    return [file.read_text("utf-8") for file in sorted((ROOT / "tests/explain/data/reports").iterdir())]


def prepare_source(text: str) -> None:
    clean = without_comments(text)
    assert len(clean) == len(without_comments(text, half_edited=True)) == len(text), "blanking moved the offsets"
    split = split_file(text, _SETTINGS, _DIALECT)
    index = split.index
    for _, _, start, body in (*index.functions.values(), *index.others):
        assert text[start] == "{" and text[start + len(body) - 1] == "}", "a body does not lie where it is said to"
        variants = Variants(body, start, Surroundings(index.directives, _SETTINGS, lambda name: None))
        assert all(len(code) == len(body) for code, _ in variants), "a variant moved the offsets"
    with_macro_functions(split, None)


def learn_macro(text: str) -> None:
    macro = read_macro(text)
    assigned_parameters(macro)
    for arguments in ([], ["p"], ["&p->lock", "", "(1, 2)"]):
        with suppress(Unreadable):
            evaluate(expand(macro, arguments), lambda name, values: len(name))


def read_declarations(text: str) -> None:
    read_declaration(text, KEYWORDS)
    read_record("tag", "", f"{{{text}}}", _DIALECT, bool).member("a")
    signature = read_signature(text, _DIALECT)
    assert plain_function_name(text, _DIALECT) in ("", signature and signature.name), "two readers disagree"
    assert not signature or text.startswith(signature.name, signature.offset), "a name is not at its offset"


def read_report(text: str) -> None:
    read_crashes(decode(text.encode("latin-1", "replace")))


def check_source(text: str) -> None:
    with tempfile.TemporaryDirectory(prefix="lockcheck-fuzz-") as folder:
        Path(folder, ".git").mkdir()
        Path(folder, "a.c").write_text(text, "latin-1")
        faults = [entry.reason for entry in analyse(Request(paths=(folder,))).skipped if entry.internal]
    assert not faults, faults[0]


TARGETS = {
    "preparation": Target(_sources, prepare_source),
    "macros": Target(lambda: _pieces(r"^#define \w+((?:.*\\\n)*.+)"), learn_macro),
    "declarations": Target(lambda: _pieces(r"^struct \w+ \{[^}]*\}|^\w[^;{}]*"), read_declarations),
    "reports": Target(_reports, read_report),
    "whole-check": Target(_sources, check_source),
}


def mutate(text: str, rng: random.Random, repeats: int) -> str:
    """A few edits of whole tokens. One input in four has a piece said `repeats` times, to show superlinear time."""
    tokens = _TOKEN.findall(text)
    for _ in range(rng.randint(1, 3 + len(tokens) // 100)):
        at, length = rng.randint(0, len(tokens)), rng.choice((1, 1, 2, 3, 8))
        source = rng.randint(0, len(tokens))
        new = rng.choice(([], [rng.choice(_SPLINTERS)], [rng.choice(_SPLINTERS)], tokens[source : source + length]))
        tokens[at : at + rng.choice((0, length))] = new
    if rng.random() < 0.25:
        at = rng.randint(0, len(tokens))
        piece = rng.choice((tokens[at : at + rng.randint(1, 6)], rng.choices(_SPLINTERS, k=rng.randint(1, 2))))
        tokens.insert(at, "".join(piece) * repeats)
    return "".join(tokens)


@contextmanager
def _patience(seconds: float) -> Iterator[None]:
    """In CPU time, which a busy machine does not use up."""

    def give_up(*_: object) -> None:
        raise Hang

    before = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def failure(name: str, text: str, seconds: float) -> Failure | None:
    try:
        with _patience(seconds):
            TARGETS[name].feed(text)
    except (Exception, Hang) as error:
        frame = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name != "give_up"][-1]
        return Failure(text, f"{Path(frame.filename).name}:{frame.lineno}: {error!r}")
    return None


def failures(name: str, seed: int, rounds: int, repeats: int, seconds: float) -> Iterator[Failure]:
    rng, seeds = random.Random(f"{name} {seed}"), TARGETS[name].seeds()
    for _ in range(rounds):
        if found := failure(name, mutate(rng.choice(seeds), rng, repeats), seconds):
            yield found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to save one input for each cause of failure")
    parser.add_argument("--only", choices=TARGETS, action="append", help="fuzz only this target")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=1000, help="inputs for each target")
    parser.add_argument("--repeats", type=int, default=10_000, help="how often a repeated piece is said")
    parser.add_argument("--seconds", type=float, default=5, help="the CPU time after which an input counts as a hang")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    causes: set[str] = set()
    for name in arguments.only or TARGETS:
        for text, cause in failures(name, arguments.seed, arguments.rounds, arguments.repeats, arguments.seconds):
            if cause not in causes:
                causes.add(cause)
                file = arguments.folder / f"{name}-{arguments.seed}-{len(causes)}.txt"
                file.write_text(text, "latin-1", "replace")
                print(f"{file}: {cause}", flush=True)
    print(f"{len(causes)} causes of failure")
    return bool(causes)


if __name__ == "__main__":
    sys.exit(main())
