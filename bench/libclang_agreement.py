#!/usr/bin/env python3
"""Compares lockcheck's functions, call targets and lock classes with libclang's, on a folder of a configured kernel.

Run it with the Python that has lockcheck and its `dev` extra. docs/oracles.md has the method.
"""

import argparse
import contextlib
import pickle
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from itertools import pairwise
from pathlib import Path

import compiler_view
import kernel_build
from agreement import AGREES, CLASSES, DIFFERS, TOPICS, Verdict, compare
from compiler_view import FileView

# The other flags choose warnings and code generation, and many are GCC's alone.
_KEPT_FLAGS = ("-I", "-D", "-U", "-std=", "-nostdinc", "-m64", "-fshort-wchar", "-funsigned-char", "-fms-extensions")


def clang_flags(command: list[str]) -> list[str]:
    # Some of the kernel's headers insist on optimisation.
    flags = ["-w", "-O2", "-ferror-limit=0"]
    for word, following in pairwise(command):
        if word in ("-include", "-I"):
            flags += [word, following]
        elif word.startswith(_KEPT_FLAGS):
            flags.append(word)
    return flags


def read_files(commands: dict[Path, list[str]], build: Path) -> Iterator[FileView]:
    """The answers are kept in `build`, so that after a change to lockcheck only its side runs again."""
    reader = Path(compiler_view.__file__).read_bytes()
    for done, (path, command) in enumerate(commands.items(), 1):
        flags = clang_flags(command)
        kept = build / f"view-{sha256(repr((reader, path, path.read_bytes(), flags)).encode()).hexdigest()}.pickle"
        if not kept.exists():
            print(f"libclang: {done} of {len(commands)}: {path.name}", file=sys.stderr)
            with contextlib.chdir(build):
                kept.write_bytes(pickle.dumps(compiler_view.read_file(path, flags)))
        yield pickle.loads(kept.read_bytes())


def print_kinds(verdicts: list[Verdict], examples: int, tree: Path) -> None:
    kinds: dict[tuple[str, str, str], list[Verdict]] = {}
    for verdict in verdicts:
        if verdict.outcome != AGREES:
            kinds.setdefault((verdict.topic, verdict.outcome, verdict.kind), []).append(verdict)
    for (topic, outcome, kind), alike in sorted(kinds.items()):
        print(f"{topic}, {outcome}: {kind} ({len(alike)})")
        counts = Counter(verdict.detail for verdict in alike)
        first = {verdict.detail: verdict for verdict in reversed(alike)}
        for detail, count in counts.most_common(examples if outcome == DIFFERS else 0):
            print(f"  {count:4} {first[detail].describe().replace(f'{tree}/', '')}")


def print_table(verdicts: list[Verdict]) -> dict[str, float]:
    counts, shares = Counter((verdict.topic, verdict.outcome) for verdict in verdicts), {}
    print("\n| | Compared | Differ | Agreement |\n|---|---:|---:|---:|")
    for topic in TOPICS:
        if compared := counts[topic, AGREES] + counts[topic, DIFFERS]:
            shares[topic] = 100 * counts[topic, AGREES] / compared
            print(f"| {topic.capitalize()} | {compared:,} | {counts[topic, DIFFERS]:,} | {shares[topic]:.2f}% |")
    return shares


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default="drivers/infiniband", help="relative to the tree")
    parser.add_argument("--tree", type=Path, help="the kernel's source (default: `kernel-tree 6.12`)")
    parser.add_argument("--build", type=Path, help="keep the configuration and libclang's answers in this folder")
    parser.add_argument("--examples", type=int, default=5, help="how many to show of each kind of difference")
    parser.add_argument("--need", type=float, default=99, help="the least agreement on lock classes, in percent")
    arguments = parser.parse_args()
    tree = (arguments.tree or kernel_build.default_tree()).resolve()
    if not (tree / arguments.folder).is_dir():
        parser.error(f"{tree / arguments.folder} is not a folder")
    with tempfile.TemporaryDirectory() as scratch:
        build = Path(arguments.build or scratch).resolve()
        kernel_build.configure(tree, build)
        views = list(read_files(kernel_build.commands(tree, build, arguments.folder, "gcc"), build))
    for view in views:
        if view.errors:
            print(f"left out, as libclang refuses it: {view.path}: {view.errors[0]}")
    sound = [view for view in views if not view.errors]
    verdicts = compare([tree / arguments.folder], sound)
    print_kinds(verdicts, arguments.examples, tree)
    shares = print_table(verdicts)
    print(f"\n{len(sound)} of {len(views)} files were compared.")
    return int(shares.get(CLASSES, 0) < arguments.need)


if __name__ == "__main__":
    sys.exit(main())
