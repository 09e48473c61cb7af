"""How many processes this machine, or the container on it, has room for."""

import os
import re
from collections.abc import Iterator

from lockcheck.sources.paths import upward

_BYTES_PER_JOB = 1 << 30
_BYTES_FOR_LINKING = 2 << 30
"""Both leave some slack in a run on the whole kernel."""
_JOBS_DESPITE_MEMORY = 2
"""A run that fits into so little memory is small, and so are its workers."""


def default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return jobs_that_fit(cores, "")


def jobs_that_fit(cores: int, root: str) -> int:
    """`root` holds `proc` and `sys`. A limit that cannot be read there does not count."""
    by_memory = (max(_JOBS_DESPITE_MEMORY, (size - _BYTES_FOR_LINKING) // _BYTES_PER_JOB) for size in _memory(root))
    return min([cores, *_cpu_quotas(root), *by_memory])


def _memory(root: str) -> Iterator[int]:
    if available := re.search(r"^MemAvailable: *(\d+) kB", _text(f"{root}/proc/meminfo"), re.M):
        yield int(available[1]) << 10
    for group in _control_groups(root, "memory"):
        yield from _numbers(f"{group}/memory.max") or _numbers(f"{group}/memory.limit_in_bytes")


def _cpu_quotas(root: str) -> Iterator[int]:
    """A container sees all its host's cores, however little time it gets on them."""
    for group in _control_groups(root, "cpu"):
        match _numbers(f"{group}/cpu.max") or _numbers(f"{group}/cpu.cfs_quota_us", f"{group}/cpu.cfs_period_us"):
            case [quota, period] if quota and period:
                yield -(-quota // period)


def _control_groups(root: str, controller: str) -> Iterator[str]:
    """The folders of this process's group and those above it, in both versions of the interface."""
    for controllers, path in re.findall(r"^\d+:([^:\n]*):(/.*)", _text(f"{root}/proc/self/cgroup"), re.M):
        if not controllers or controller in controllers.split(","):
            yield from (f"{root}/sys/fs/cgroup/{controllers}{group}" for group in upward(path))


def _numbers(*paths: str) -> list[int]:
    """Leaves out `max` and -1, which stand for no limit."""
    return [int(word) for path in paths for word in _text(path).split() if word.isdecimal()]


def _text(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""
