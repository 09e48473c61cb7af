"""Runs commands, and measures their processes together: CPU time, wall time and peak memory. Linux only."""

import os
import resource
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_SAMPLE_SECONDS = 0.02
# Reading PSS walks a process's pages, so big processes are sampled less often.
_REST_FACTOR = 20


class Ended(NamedTuple):
    status: int
    output: str
    errors: str


class Cost(NamedTuple):
    cpu: float
    wall: float
    memory: int
    """The peak of the processes' summed PSS, in bytes. A page that they share counts once."""


def measure(commands: Iterable[Sequence[str]], folder: Path, at_once: int = 1) -> tuple[Cost, list[Ended]]:
    """Every descendant of this process counts, so it must have no other children meanwhile."""
    peak, finished = 0, threading.Event()

    def sample() -> None:
        nonlocal peak
        pause = _SAMPLE_SECONDS
        while not finished.wait(pause):
            began = time.thread_time()
            peak = max(peak, sum(map(_pss, _descendants(os.getpid()))))
            pause = max(_SAMPLE_SECONDS, _REST_FACTOR * (time.thread_time() - began))

    sampler = threading.Thread(target=sample)
    cpu, wall = _children_cpu(), time.perf_counter()
    sampler.start()
    pool = ThreadPoolExecutor(at_once)
    try:
        ended = list(pool.map(lambda command: _run(command, folder), commands))
        wall = time.perf_counter() - wall
    finally:
        pool.shutdown(cancel_futures=True)
        finished.set()
        sampler.join()
    return Cost(_children_cpu() - cpu, wall, peak), ended


def _run(command: Sequence[str], folder: Path) -> Ended:
    # With files in place of pipes, the command never waits for this process.
    with tempfile.TemporaryFile("w+", errors="replace") as out, tempfile.TemporaryFile("w+", errors="replace") as err:
        status = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=out, stderr=err).returncode
        out.seek(0)
        err.seek(0)
        return Ended(status, out.read(), err.read())


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _descendants(root: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            parent = file.read().rpartition(b")")[2].split()[1]
            children.setdefault(int(parent), []).append(int(name))
    found = [root]
    for process in found:
        found += children.get(process, ())
    return found[1:]


def _pss(process: int) -> int:
    """0 for a process that has just ended."""
    with suppress(OSError), open(f"/proc/{process}/smaps_rollup", "rb") as file:
        return sum(int(line.split()[1]) << 10 for line in file if line.startswith(b"Pss:"))
    return 0
