"""A progress bar on standard error, for a run long enough to need one."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from lockcheck.cli.output import is_terminal
from lockcheck.config.request import Progress

_QUIET_SECONDS = 0.5
_FORMAT = "{desc} |{bar:24}| {n:,}/{total:,}, {remaining} left"


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    if not is_terminal(sys.stderr):
        yield None
        return
    bar = ProgressBar(sys.stderr)
    try:
        yield bar.update
    finally:
        bar.erase()


class ProgressBar:
    def __init__(self, stream: TextIO, clock: Callable[[], float] = time.monotonic) -> None:
        self._stream = stream
        self._clock = clock
        self._quiet_until = clock() + _QUIET_SECONDS
        self._bar: Any = None

    def update(self, phase: str, done: int, total: int) -> None:
        bar = self._bar
        if bar is not None and (bar.desc, bar.total) == (phase, total) and done >= bar.n:
            bar.update(done - bar.n)
        elif self._clock() >= self._quiet_until:
            self.erase()
            self._bar = _new_bar(self._stream, phase, done, total)

    def erase(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


def _new_bar(stream: TextIO, phase: str, done: int, total: int) -> object:
    from threading import RLock

    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        # Workers are forked, which is not safe beside the thread that tqdm would start.
        monitor_interval = 0

    # Only this process draws, and the default lock between processes needs shared memory.
    Bar.set_lock(RLock())
    shape = _FORMAT if total > 1 else "{desc}"
    return Bar(
        desc=phase,
        total=total,
        initial=done,
        file=stream,
        bar_format=shape,
        leave=False,
        miniters=1,
        dynamic_ncols=True,
    )
