"""Least fixed points of questions that depend on each other, worked out as they are asked."""

from collections import deque
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

Answer = TypeVar("Answer")
_Key = tuple[Any, ...]

_DEEPEST = 16
"""Questions that are nested deeper wait in a queue, and so leave the stack alone."""


class Fixpoint(Generic[Answer]):
    """None is the least answer. Outside any question, `ask` gives the final one."""

    def __init__(self, join: Callable[[Answer | None, Answer | None], Answer | None]) -> None:
        self._join = join
        self._answers: dict[_Key, Answer | None] = {}
        self._askers: dict[_Key, dict[_Key, None]] = {}
        """For each answer that may still grow, the questions that have used it."""
        self._stack: list[_Key] = []
        self._queue: deque[_Key] = deque()
        self._queued: set[_Key] = set()

    def ask(self, question: Callable[..., Answer | None], *arguments: Hashable) -> Answer | None:
        key = (question, *arguments)
        if key not in self._answers:
            self._answers[key], self._askers[key] = None, {}
            if len(self._stack) < _DEEPEST:
                self._work_out(key)
            else:
                self._postpone(key)
            if not self._stack:
                self._settle()
        if key in self._askers:
            self._askers[key][self._stack[-1]] = None
        return self._answers[key]

    def _work_out(self, key: _Key) -> None:
        self._stack.append(key)
        found = key[0](*key[1:])
        self._stack.pop()
        if (answer := self._join(self._answers[key], found)) != self._answers[key]:
            self._answers[key] = answer
            for asker in self._askers[key]:
                self._postpone(asker)

    def _postpone(self, key: _Key) -> None:
        if key not in self._queued:
            self._queued.add(key)
            self._queue.append(key)

    def _settle(self) -> None:
        while self._queue:
            self._queued.remove(key := self._queue.popleft())
            self._work_out(key)
        self._askers.clear()


def or_else(first: bool | None, second: bool | None) -> bool | None:
    """Joins the answers to a question that is answered with True or None."""
    return first or second
