"""A progress bar on standard error, for a run long enough to need one."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from lockcheck.cli.output import is_terminal
from lockcheck.config.request import Progress

_QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1
_CELLS = 24
_ERASE_LINE = "\r\x1b[K"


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
        self._next_draw = clock() + _QUIET_SECONDS
        self._visible = False
        self._phase = ""
        self._phase_start = 0.0
        self._done_at_start = 0
        self._done = 0

    def update(self, phase: str, done: int, total: int) -> None:
        now = self._clock()
        is_new = phase != self._phase or done < self._done
        if is_new:
            self._phase, self._phase_start, self._done_at_start = phase, now, done
        self._done = done
        if now >= self._next_draw or (is_new and self._visible):
            self._next_draw = now + _REDRAW_SECONDS
            self._visible = True
            self._draw(self._line(total, now - self._phase_start)[: self._columns() - 1])

    def erase(self) -> None:
        if self._visible:
            self._visible = False
            self._draw("")

    def _line(self, total: int, elapsed: float) -> str:
        if total <= 0:
            return self._phase
        filled = _CELLS * min(self._done, total) // total
        line = f"{self._phase} [{'#' * filled:-<{_CELLS}}] {self._done:,}/{total:,}"
        advance = self._done - self._done_at_start
        if advance > 0 and elapsed >= _QUIET_SECONDS and self._done < total:
            minutes, seconds = divmod(max(round(elapsed / advance * (total - self._done)), 1), 60)
            line += f", {minutes}:{seconds:02} left"
        return line

    def _columns(self) -> int:
        try:
            return os.get_terminal_size(self._stream.fileno()).columns or 80
        except OSError:
            return 80

    def _draw(self, line: str) -> None:
        with suppress(OSError):
            self._stream.write(_ERASE_LINE + line)
            self._stream.flush()
