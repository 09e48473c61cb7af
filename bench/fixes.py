#!/usr/bin/env python3
"""Runs `lockcheck --fix` on the unlocks that `score mutants` deletes, and compares the result with the original.

A function is restored if it has the original's statements in the original's order, and so the same locks at each.
A jump to a label that only unlocks and returns counts as those statements. Any other difference counts against it.
The locks that it deletes are planted too, and no fix may be applied to those.
With --committed, the tree is a git repository whose last commit has the originals, as after a developer's own edit.
"""

import argparse
import json
import random
import re
import runpy
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import kernel_build
from lockcheck.frontend.text.blanking import without_comments

SCORE = runpy.run_path(str(Path(__file__).with_name("score")))
_UNLOCKS = r"(?:\w*(?:unlock|up_read|up_write)\w* \( [^;]* \) ; )"
Json = dict[str, Any]


class Mutant(NamedTuple):
    path: str
    function: str
    line: int
    original: str
    text: str
    is_unlock: bool


def mutants(tree: Path, folders: list[str], seed: int) -> Iterator[Mutant]:
    """The draw of `score mutants`."""
    dice = random.Random(seed)
    for file in sorted(file for folder in folders for file in (tree / folder).rglob("*.c")):
        text = file.read_text("latin-1")
        if choices := list(SCORE["deletions"](text)):
            name, call = dice.choice(choices)
            mutated, line = text[: call.start(1)] + ";" + text[call.end() :], text.count("\n", 0, call.start()) + 1
            yield Mutant(str(file.relative_to(tree)), name, line, text, mutated, call.re is SCORE["UNLOCK"])


def statements(text: str, function: str) -> str:
    """A function's tokens, without empty statements, and with short ways out written in place of the jumps to them."""
    body = "".join(text[start:end] for name, start, end in SCORE["bodies"](text) if name == function)
    body = re.sub(r"(?m)^[ \t]*#.*", r"\g<0>;", without_comments(body))
    code = " ".join(re.findall(r"\w+|\S", body)) + " "
    code = re.sub(r"(?<=[;{}:] )(?:; )+", "", code)
    code = re.sub(r"\} $", "return ; } ", code)
    for label, tail in re.findall(rf"(?=\b(\w+) : (?:\w+ : )*({_UNLOCKS}*(?:\w+ : )*return [-\w ]*; ))", code):
        code = code.replace(f"goto {label} ; ", re.sub(r"\w+ : ", "", tail))
    for label, unlock, onward in re.findall(rf"(?=\b(\w+) : ({_UNLOCKS})(\w+) : )", code):
        code = code.replace(f"goto {label} ; ", f"{unlock}goto {onward} ; ")
    code = re.sub(rf"\b(\w+) = ([-\w ]+); ({_UNLOCKS}*)return \1 ; ", r"\3return \2; ", code)
    return code


def run(root: Path, *words: str) -> list[Json]:
    command = [sys.executable, "-m", "lockcheck", "--format", "json", "--no-index", *words]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    return list(json.loads(done.stdout)["findings"])


def commit_originals(root: Path, drawn: list[Mutant]) -> None:
    for mutant in drawn:
        (root / mutant.path).write_text(mutant.original, "latin-1")
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "commit.gpgsign=false"]
    for words in (
        ["init"],
        ["add", "--", *(mutant.path for mutant in drawn)],
        ["commit", "--no-verify", "-m", "originals"],
    ):
        subprocess.run([*git, *words], cwd=root, check=True, capture_output=True)
    for mutant in drawn:
        (root / mutant.path).write_text(mutant.text, "latin-1")


def is_changed(mutant: Mutant, mended: str) -> bool:
    return statements(mended, mutant.function) != statements(mutant.text, mutant.function)


def verdict(mutant: Mutant, mended: str, left: list[Json]) -> str:
    wanted = statements(mutant.original, mutant.function)
    if is_changed(mutant, mended):
        return "restored" if statements(mended, mutant.function) == wanted else "differs"
    own = [f for f in left if (f["path"], f["function"]) == mutant[:2] and f["rule"] in SCORE["BALANCE"]]
    if not (fix := next((finding["fix"] for finding in own if "fix" in finding), None)):
        return "no fix" if any(finding["severity"] != "note" for finding in own) else "no alarm"
    lines = mended.split("\n")
    for edit in reversed(fix["edits"]):
        first, last = edit["line"] - 1, edit["end_line"] - 1
        lines[first : last + 1] = [
            lines[first][: edit["column"] - 1] + edit["text"] + lines[last][edit["end_column"] - 1 :]
        ]
    return "shown, would restore" if statements("\n".join(lines), mutant.function) == wanted else "shown, would differ"


def compiles(tree: Path, build: Path, root: Path, paths: list[str], size: int) -> tuple[int, int]:
    """Of the first `size` files that kbuild builds, how many compile with no warning."""
    kernel_build.configure(tree, build)
    passed = tried = 0
    for path in paths:
        if tried < size and (words := kernel_build.commands(tree, build, Path(path).parent, "gcc").get(tree / path)):
            flags = [word for word in words[: words.index("-o")] if not word.startswith("-Wp,-M")]
            command = [*flags, "-Werror", "-fsyntax-only", "-iquote", str((tree / path).parent), str(root / path)]
            tried, passed = tried + 1, passed + (subprocess.run(command, cwd=build).returncode == 0)
    return passed, tried


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", metavar="FOLDER", nargs="*", default=["drivers/infiniband"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", default="1")
    parser.add_argument("--committed", action="store_true", help="let --fix see the originals in git")
    parser.add_argument("--compile", type=int, default=10, metavar="N", help="compile so many of the mended files")
    parser.add_argument("--build", type=Path, help="keep the kernel's configuration in this folder")
    parser.add_argument("--need", type=float, default=80, help="the least share, in percent, to be restored")
    parser.add_argument(
        "--allow", type=float, default=2, help="the share of applied fixes that differ stays below this"
    )
    arguments = parser.parse_args()
    tree = kernel_build.default_tree().resolve()
    drawn = list(mutants(tree, arguments.folders, arguments.seed))
    planted, locks = ([mutant for mutant in drawn if mutant.is_unlock == wanted] for wanted in (True, False))
    with SCORE["edited"](tree, arguments.folders, {mutant.path: mutant.text for mutant in drawn}) as root:
        if arguments.committed:
            commit_originals(root, drawn)
        left = run(root, "--fix", "--jobs", arguments.jobs, *arguments.folders)
        verdicts = {mutant: verdict(mutant, (root / mutant.path).read_text("latin-1"), left) for mutant in planted}
        for mutant, found in verdicts.items():
            if found != "restored":
                print(f"{found}: {mutant.path}:{mutant.line} {mutant.function}")
        harmed = [mutant for mutant in locks if is_changed(mutant, (root / mutant.path).read_text("latin-1"))]
        for mutant in harmed:
            print(f"changed for a missing lock: {mutant.path}:{mutant.line} {mutant.function}")
        mended = [mutant.path for mutant, found in verdicts.items() if found in ("restored", "differs")]
        random.Random(arguments.seed).shuffle(mended)
        passed = tried = 0
        if arguments.compile:
            with tempfile.TemporaryDirectory() as scratch:
                passed, tried = compiles(
                    tree, Path(arguments.build or scratch).resolve(), root, mended, arguments.compile
                )
    counts = Counter(verdicts.values())
    restored, differing = 100 * counts["restored"] / len(planted), 100 * counts["differs"] / max(len(mended), 1)
    print(", ".join(f"{found}: {number}" for found, number in counts.most_common()))
    print(f"restored {counts['restored']}/{len(planted)} ({restored:.0f}%)")
    print(f"applied and differing {counts['differs']}/{len(mended)} ({differing:.1f}%); compiled {passed}/{tried}")
    print(f"changed for a missing lock {len(harmed)}/{len(locks)}")
    return int(restored < arguments.need or bool(harmed) or differing >= arguments.allow or passed < tried)


if __name__ == "__main__":
    sys.exit(main())
