"""Spreads work over forked processes. One that dies costs only the item that it was working on."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Item = TypeVar("Item")
_AHEAD = 2


class Death(NamedTuple):
    reason: str


class _Worker(NamedTuple):
    pid: int
    owes: deque[int]


def can_fork(jobs: int) -> bool:
    return jobs > 1 and hasattr(os, "fork")


def spread(work: Callable[[Item], bytes], items: Sequence[Item], jobs: int) -> Iterator[tuple[Item, bytes | Death]]:
    """Each item with its result, as they finish. Workers see all that this process knew when it forked them."""
    from multiprocessing.connection import wait

    waiting = deque(range(len(items)))
    workers: dict[Connection, _Worker] = {}
    try:
        while waiting or any(worker.owes for worker in workers.values()):
            while waiting and len(workers) < min(jobs, len(items)):
                _start(workers, lambda index: work(items[index]))
            for depth in range(_AHEAD):
                for connection, worker in workers.items():
                    if waiting and len(worker.owes) <= depth:
                        worker.owes.append(waiting.popleft())
                        with suppress(OSError):
                            connection.send(worker.owes[-1])
            ready = wait(list(workers))
            for connection in [connection for connection in workers if connection in ready]:
                worker = workers[connection]
                try:
                    result: bytes | Death = connection.recv_bytes()
                except (EOFError, OSError):
                    del workers[connection]
                    connection.close()
                    result = Death(_cause(os.waitpid(worker.pid, 0)[1]))
                    waiting.extendleft(list(worker.owes)[1:])
                if worker.owes:
                    yield items[worker.owes.popleft()], result
    finally:
        for connection, worker in workers.items():
            connection.close()
            with suppress(OSError):
                os.kill(worker.pid, signal.SIGKILL)
                os.waitpid(worker.pid, 0)


def _start(workers: "dict[Connection, _Worker]", work: Callable[[int], bytes]) -> None:
    from multiprocessing.connection import Pipe

    ours, theirs = Pipe()
    # Ctrl-C is the parent's to handle, and must not come before the worker is on its list.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        if pid := os.fork():
            workers[ours] = _Worker(pid, deque())
            theirs.close()
            return
        try:
            for connection in (ours, *workers):
                connection.close()
            while True:
                theirs.send_bytes(work(theirs.recv()))
        finally:
            os._exit(1)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _cause(status: int) -> str:
    if not os.WIFSIGNALED(status):
        return "the process that was analysing it failed"
    name = signal.Signals(os.WTERMSIG(status)).name
    return f"the process that was analysing it died of {name}" + ", perhaps for lack of memory" * (name == "SIGKILL")
