"""Keeps the answers that many claims about one program ask for."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import TypeVar, TypeVarTuple
from weakref import WeakKeyDictionary

from lockcheck.link.program import Program

Question = TypeVarTuple("Question")
Answer = TypeVar("Answer")


def per_program(function: Callable[[Program, *Question], Answer]) -> Callable[[Program, *Question], Answer]:
    """As `functools.cache`, but it keeps no program alive."""
    answers: WeakKeyDictionary[Program, dict[Hashable, Answer]] = WeakKeyDictionary()

    @wraps(function)
    def remembered(program: Program, /, *question: *Question) -> Answer:
        try:
            return answers[program][question]
        except KeyError:
            pass
        answer = answers.setdefault(program, {})[question] = function(program, *question)
        return answer

    return remembered
