"""Spreads work over forked processes. One that dies costs only the job that it was working on."""

import gc
import os
import signal
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from lockcheck.ir.errors import InputError

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Job = TypeVar("Job")
# A larger job is sent only to a worker that is listening, or each side could wait for the other to read.
_FITS_THE_PIPE = 4000


class Death(NamedTuple):
    reason: str
    internal: bool = False


class _Worker:
    def __init__(self) -> None:
        self.pid = 0
        self.connection: Connection | None = None
        self.waiting: deque[int] = deque()
        self.owes: deque[int] = deque()


def can_fork(jobs: int) -> bool:
    return jobs > 1 and hasattr(os, "fork")


class Pool(Generic[Job]):
    """Workers live until `close`, so that what one has learnt about a file serves that file's later jobs."""

    def __init__(self, work: Callable[[Job], bytes], size: int, ahead: int = 2) -> None:
        """`ahead` is how many jobs a worker is sent at once. No other can take those over."""
        self._work = work
        self._ahead = ahead
        self._workers = [_Worker() for _ in range(size)]
        self._homes: dict[Hashable, _Worker] = {}

    def run(self, jobs: Sequence[Job], subject: Callable[[Job], Hashable]) -> Iterator[tuple[int, bytes | Death]]:
        """Each job's index with its result, as they finish. Neighbouring jobs mostly go to the same worker."""
        from multiprocessing.connection import wait

        workers = self._workers
        for index, job in enumerate(jobs):
            self._homes.get(subject(job), workers[index * len(workers) // len(jobs)]).waiting.append(index)
        while any(worker.waiting or worker.owes for worker in workers):
            for worker in workers:
                self._feed(worker, jobs)
            ready = wait([worker.connection for worker in workers if worker.connection and worker.owes])
            for worker in workers:
                if worker.connection in ready:
                    index, result = self._receive(worker)
                    self._homes[subject(jobs[index])] = worker
                    yield index, result

    def renew(self) -> None:
        """Replaces the workers, which gives back all the memory that they have filled."""
        self.close()
        self._workers, self._homes = [_Worker() for _ in self._workers], {}
        for worker in self._workers:
            self._start(worker)

    def close(self) -> None:
        running = []
        for worker in self._workers:
            if worker.connection is not None:
                worker.connection.close()
                worker.connection = None
                with suppress(OSError):
                    os.kill(worker.pid, signal.SIGKILL)
                    running.append(worker.pid)
        for pid in running:
            with suppress(OSError):
                os.waitpid(pid, 0)

    def _feed(self, worker: _Worker, jobs: Sequence[Job]) -> None:
        import pickle

        if not worker.waiting and not worker.owes:
            busiest = max(self._workers, key=lambda other: len(other.waiting)).waiting
            worker.waiting.extendleft([busiest.pop() for _ in range((len(busiest) + 1) // 2)])
        while worker.waiting and len(worker.owes) < self._ahead:
            message = pickle.dumps(jobs[worker.waiting[0]])
            if worker.owes and len(message) > _FITS_THE_PIPE:
                return
            connection = worker.connection or self._start(worker)
            worker.owes.append(worker.waiting.popleft())
            with suppress(OSError):
                connection.send_bytes(message)

    def _receive(self, worker: _Worker) -> tuple[int, bytes | Death]:
        connection, index = worker.connection, worker.owes.popleft()
        assert connection is not None
        try:
            return index, connection.recv_bytes()
        except (EOFError, OSError):
            connection.close()
            worker.connection = None
            worker.waiting.extendleft(worker.owes)
            worker.owes.clear()
            return index, Death(_cause(os.waitpid(worker.pid, 0)[1]))

    def _start(self, worker: _Worker) -> "Connection":
        """The worker sees all that this process knows now."""
        from multiprocessing.connection import Pipe

        ours, theirs = Pipe()
        # Ctrl-C is the parent's to handle, and must not come before the worker is on its list.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            if pid := _fork():
                worker.pid, worker.connection = pid, ours
                theirs.close()
                return ours
            try:
                # To look at the parent's objects would be to copy them.
                gc.freeze()
                for connection in (ours, *(other.connection for other in self._workers if other.connection)):
                    connection.close()
                while True:
                    theirs.send_bytes(self._work(theirs.recv()))
            finally:
                os._exit(1)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _fork() -> int:
    try:
        return os.fork()
    except OSError as error:
        raise InputError(f"cannot start a worker: {error.strerror}; try --jobs 1") from None


def _cause(status: int) -> str:
    if not os.WIFSIGNALED(status):
        return "the process that was analysing it failed"
    number = os.WTERMSIG(status)
    name = next((known.name for known in signal.Signals if known == number), f"signal {number}")
    return f"the process that was analysing it died of {name}" + ", perhaps for lack of memory" * (name == "SIGKILL")
