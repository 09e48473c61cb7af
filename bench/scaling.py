#!/usr/bin/env python3
"""Shows how time and memory grow with each dimension of the input, as ratios within one run. Linux only."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

SCALES = (1, 10, 100)
_HEADER = "struct pump { struct mutex lock; spinlock_t gate; int mode, level, dial[64]; struct pump *next; };\n"
_LEAK = "int leak(struct pump *p)\n{\n\tmutex_lock(&p->lock);\n\tif (p->mode)\n\t\treturn 1;\n"
_LEAK += "\tmutex_unlock(&p->lock);\n\treturn 0;\n}\n"
# Less than this over an empty run is lost in the allocator's and the clock's noise.
_LEAST_BYTES = 1 << 20
_LEAST_SECONDS = 0.02

Files = Iterator[Iterator[str]]
"""Each file as a stream of pieces: a child's peak memory counts from that of this process, which must stay small."""


class Dimension(NamedTuple):
    usual: int
    unit: str
    files: Callable[[int], Files]


class Cost(NamedTuple):
    cpu: float
    memory: int


def _function(name: str, body: Iterator[str]) -> Iterator[str]:
    yield f"int {name}(struct pump *p, int n)\n{{\n\tint err = 0;\n\n\tmutex_lock(&p->lock);\n"
    yield from body
    yield "out:\n\tmutex_unlock(&p->lock);\n\treturn err;\n}\n\n"


def _statements(lines: int) -> Iterator[str]:
    for at in range(lines // 5):
        yield f"\terr = read_dial(p, {at});\n\tspin_lock(&p->gate);\n\tp->dial[{at % 64}] = err + n;\n"
        yield "\tspin_unlock(&p->gate);\n\twrite_dial(p->next, err);\n"


def _branches(count: int) -> Iterator[str]:
    """The lock that depends on `n` keeps the quick walk from settling the function."""
    yield "\tif (n)\n\t\tspin_lock(&p->gate);\n\tp->level = 0;\n\tif (n)\n\t\tspin_unlock(&p->gate);\n"
    for at in range(count // 2):
        yield f"\terr = read_dial(p, {at});\n\tif (err < 0)\n\t\tgoto out;\n"
        yield f"\tif (p->dial[{at}] > n) {{\n\t\tspin_lock(&p->gate);\n\t\tp->level++;\n"
        yield "\t\tspin_unlock(&p->gate);\n\t}\n"


def _copies(count: int, body: Callable[[], Iterator[str]], prefix: str = "step") -> Iterator[str]:
    for at in range(count):
        yield from _function(f"{prefix}{at}", body())


def _chains(count: int, depth: int) -> Iterator[str]:
    """The lock is taken at the top of each chain, and the call that sleeps is at its bottom."""
    for chain in range(count):
        yield f"static void link{chain}_0(struct pump *p)\n{{\n\tmsleep(1);\n}}\n"
        for at in range(1, depth):
            yield f"static void link{chain}_{at}(struct pump *p)\n{{\n\tp->level++;\n\tlink{chain}_{at - 1}(p);\n}}\n"
        yield from _function(f"top{chain}", iter([f"\tlink{chain}_{depth - 1}(p);\n"]))


def _linked_files(count: int) -> Files:
    """Each calls into another, so that the calls form a tree."""
    for at in range(count):
        yield _linked_file(at)


def _linked_file(at: int) -> Iterator[str]:
    yield from _copies(4, lambda: _branches(2), f"part{at}_")
    yield f"void entry{at}(struct pump *p)\n{{\n\tpart{at}_0(p, 1);\n\t{f'entry{at // 2}(p)' if at else ''};\n}}\n"


def _variables(count: int) -> Iterator[str]:
    """Each is set in a branch of its own."""
    yield from (f"\tint v{at} = n + {at};\n" for at in range(count))
    yield from (f"\tif (p->dial[{at % 64}] > {at})\n\t\tv{at} = read_dial(p, v{at});\n" for at in range(count))


def _nested_locks(count: int) -> Iterator[str]:
    """A chain of calls that each hold one more lock."""
    yield "void nest0(void);\n"
    for at in range(1, count + 1):
        yield f"DEFINE_MUTEX(m{at});\nvoid nest{at}(void)\n{{\n\tmutex_lock(&m{at});\n\tnest{at - 1}();\n"
        yield f"\tmutex_unlock(&m{at});\n}}\n"


def _knotted_locks(count: int) -> Iterator[str]:
    """All the classes lie on cycles with one another, though a gate keeps those from deadlocking."""
    yield "DEFINE_MUTEX(gate);\n"
    yield from (f"DEFINE_MUTEX(m{at});\n" for at in range(count))
    for at in range(1, count):
        for way, (outer, inner) in enumerate(((0, at), (at, 0), (at, at // 2))):
            yield f"void order{at}_{way}(void)\n{{\n\tmutex_lock(&gate);\n"
            yield f"\tmutex_lock(&m{outer});\n\tmutex_lock(&m{inner});\n\tmutex_unlock(&m{inner});\n"
            yield f"\tmutex_unlock(&m{outer});\n\tmutex_unlock(&gate);\n}}\n"


DIMENSIONS = {
    "function length": Dimension(50, "lines", lambda n: iter([_copies(40, lambda: _statements(n))])),
    "branch count": Dimension(10, "branches", lambda n: iter([_copies(20, lambda: _branches(n))])),
    "call depth": Dimension(10, "calls", lambda n: iter([_chains(60, n)])),
    "file size": Dimension(100, "functions", lambda n: iter([_copies(n, lambda: _branches(2))])),
    "file count": Dimension(30, "files", _linked_files),
    "variables and branches": Dimension(50, "of each", lambda n: iter([_copies(10, lambda: _variables(n))])),
    "nested locks": Dimension(100, "locks", lambda n: iter([_nested_locks(n)])),
    "locks on cycles": Dimension(50, "locks", lambda n: iter([_knotted_locks(n)])),
}


def write_program(folder: Path, files: Files) -> None:
    """Adds one leak, which a sound run finds alone."""
    (folder / ".git").mkdir()
    (folder / "pump.h").write_text(_HEADER)
    (folder / "leak.c").write_text(f'#include "pump.h"\n{_LEAK}')
    for number, pieces in enumerate(files):
        with open(folder / f"part{number}.c", "w") as file:
            file.write('#include "pump.h"\n')
            file.writelines(pieces)


def measure(files: Files, rounds: int) -> Cost:
    with tempfile.TemporaryDirectory(prefix="lockcheck-scaling-") as folder:
        write_program(Path(folder), files)
        costs = [_run(folder) for _ in range(rounds)]
    return Cost(min(cost.cpu for cost in costs), min(cost.memory for cost in costs))


def _run(folder: str) -> Cost:
    command = [sys.executable, "-m", "lockcheck", ".", "--no-cache", "--jobs", "1", "--format", "json"]
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile("w+") as err:
        process = subprocess.Popen(command, cwd=folder, stdout=out, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        report = json.load(out) if process.returncode == 1 else None
        # A run that gave up would look fast.
        if not report or report["skipped"] or [finding["function"] for finding in report["findings"]] != ["leak"]:
            sys.exit(f"lockcheck did not find the one leak and nothing else:\n{err.read()}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss << 10)


def growth(values: list[float], least: float) -> str:
    """Each value over the one before it."""
    return ", ".join(f"{after / before:.1f}" if before >= least else "-" for before, after in pairwise(values))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=DIMENSIONS, action="append", help="measure only this dimension")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each size, of which the cheapest counts")
    arguments = parser.parse_args()
    empty = measure(iter([]), arguments.rounds)
    print("| Dimension | Sizes | CPU s | CPU ratios | MB | Memory ratios |\n|---|---|---|---|---|---|")
    for name in arguments.only or DIMENSIONS:
        usual, unit, files = DIMENSIONS[name]
        costs = [measure(files(usual * scale), arguments.rounds) for scale in SCALES]
        cpu = [max(0.0, cost.cpu - empty.cpu) for cost in costs]
        memory = [max(0.0, cost.memory - empty.memory) for cost in costs]
        cells = (
            name.capitalize(),
            f"{', '.join(str(usual * scale) for scale in SCALES)} {unit}",
            ", ".join(f"{seconds:.2f}" for seconds in cpu),
            growth(cpu, _LEAST_SECONDS),
            ", ".join(f"{size / (1 << 20):.0f}" for size in memory),
            growth(memory, _LEAST_BYTES),
        )
        print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\nAn empty run takes {empty.cpu:.2f} s and {empty.memory >> 20} MB, which these figures leave out.")


if __name__ == "__main__":
    main()
