"""Reads the files of a run, and links them into one program."""

import gc
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from lockcheck.config.request import Request
from lockcheck.ir.facts import Function
from lockcheck.ir.results import Result, Unread
from lockcheck.link.contracts import Contracts
from lockcheck.link.program import Program
from lockcheck.link.symbols import Symbols
from lockcheck.link.worklist import Worklist
from lockcheck.run.diagnostics import Locations
from lockcheck.run.scheduler import Scheduler
from lockcheck.run.unknown_locks import wrappers_to_look_for
from lockcheck.run.unread_files import unread_files
from lockcheck.sources.discovery import Selection, select_files
from lockcheck.sources.name_search import Question, look_up

_STACK_DEPTH = 12_000

Focus = Callable[[str], Collection[int]]
"""The lines of a file whose functions a question is about."""


class Linked(NamedTuple):
    program: Program
    scheduler: Scheduler
    selection: Selection
    worklist: Worklist
    locations: Locations
    questions: list[Question]
    looked_up: list[str]
    unread_files: list[Unread]
    result: Result | None = None
    """From the index. The program then holds only what lies around the named files."""
    indexed_root: str = ""
    unused_index: str = ""
    """Both as in `Result`."""
    widen: Callable[[Collection[str]], Program] | None = None
    """Of a program from the index: makes one that also has what lies around these functions."""


@contextmanager
def working(request: Request) -> Iterator[Scheduler]:
    """The run makes millions of objects and hardly any garbage, so the cycle collector would only cost time."""
    collecting, depth = gc.isenabled(), sys.getrecursionlimit()
    gc.disable()
    sys.setrecursionlimit(max(depth, _STACK_DEPTH))
    scheduler = None
    try:
        scheduler = Scheduler(request)
        yield scheduler
    finally:
        if scheduler is not None:
            scheduler.close()
        sys.setrecursionlimit(depth)
        if collecting:
            gc.enable()


def select(scheduler: Scheduler) -> Selection:
    request = scheduler.request
    return select_files(request.paths, request.context, request.excludes, scheduler.sources)


def with_the_files_of(selection: Selection, functions: Iterable[Function]) -> Selection:
    """A question about a function is also one about the findings in its file."""
    paths = {function.path for function in functions if function.path.endswith(".c")}.difference(selection.named)
    return selection._replace(named=[*selection.named, *sorted(paths)])


def answering_files(scheduler: Scheduler, selection: Selection, questions: Iterable[Question]) -> list[str]:
    return look_up(questions, {*selection.named, *selection.context}, scheduler.sources, scheduler.request.excludes)


def link(scheduler: Scheduler, selection: Selection) -> Linked:
    scheduler.choose_platforms(selection.named + selection.context)
    symbols = Symbols(scheduler.knowledge, scheduler.base)
    worklist = Worklist(symbols, scheduler.revise)

    def read(paths: list[str]) -> Contracts:
        symbols.add(scheduler.units(paths))
        worklist.admit(paths)
        return Contracts(symbols)

    contracts = read(selection.named + selection.context)
    asked = contracts.open_questions(set(selection.named))
    questions = [Question(os.path.dirname(path), name, definition) for path, name, definition in asked]
    questions += wrappers_to_look_for(symbols, selection.named, scheduler)
    if looked_up := answering_files(scheduler, selection, questions):
        contracts = read(looked_up)
    contracts.muted = contracts.faulty()
    worklist.mute(contracts.muted)
    files = unread_files(scheduler, selection)
    scheduler.rest()
    scheduler.progress("linking", 0, 1)
    program = Program(symbols, Contracts(symbols, contracts))
    # The cycle through the scheduler leaves millions of objects to the collector, which the command never runs.
    scheduler.keepsake = (program, worklist)
    return Linked(program, scheduler, selection, worklist, Locations(scheduler.sources), questions, looked_up, files)
