"""Finds the calls that look like locking, though no pack knows them and their code was not read."""

import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import NamedTuple

from lockcheck.ir.facts import Function, Site
from lockcheck.ir.graph import BARE_MACRO, Block, Call, Graph, Unreadable, span_range
from lockcheck.ir.lock_classes import lock_class
from lockcheck.ir.results import Unread, UnreadKind
from lockcheck.ir.terms import CONST, FIELD, GLOBAL, OP, Term, plain
from lockcheck.link.symbols import Symbols
from lockcheck.packs.guessing import DraftCall, Guess, draft_pack, guess, is_a_try, speaks_of_a_lock, words_of
from lockcheck.run.scheduler import Scheduler
from lockcheck.sources.name_search import Question

_FAMILIES_DRAFTED = 4
_CALLS_STUDIED = 5


class _Use(NamedTuple):
    function: Function
    site: Site
    guess: Guess
    argument: int | None
    """The one that may be the lock; None stands for a lock that no argument names."""


_Uses = defaultdict[str, dict[tuple[Function, int], _Use]]


def unknown_locks(symbols: Symbols, paths: list[str], scheduler: Scheduler) -> tuple[list[Unread], str]:
    """An entry for each such call in these files, and a pack for the most used. Only pairs on one lock count."""
    uses, families = _paired(symbols, paths)
    found, sizes = [], Counter[tuple[str, ...]]()
    for name, places in sorted(uses.items()):
        path = min(function.path for function, _ in places)
        reason = f"no pack knows it, and its code was not read ({len(places):,} call{'s' * (len(places) > 1)})"
        if _is_the_kernels(name, path, scheduler):
            reason += "; name the kernel's file that defines it with --context"
        elif name.endswith(BARE_MACRO):
            reason += "; name the folder of its header with -I"
        else:
            sizes[families[name]] += len(places)
        found.append(Unread(UnreadKind.UNKNOWN_LOCK, path, name, reason))
    if not sizes:
        return found, ""

    def drafts(stem: tuple[str, ...]) -> list[DraftCall]:
        names = sorted(name for name in uses if families[name] == stem)
        releases = {name for name in names if not next(iter(uses[name].values())).guess.takes}
        calls = [_draft(list(uses[name].values()), releases, scheduler) for name in names]
        return sorted(calls, key=lambda call: not call.takes)

    chosen = [(stem, drafts(stem)) for stem, _ in sizes.most_common(_FAMILIES_DRAFTED)]
    return found, draft_pack(chosen, symbols.knowledge.kinds)


def wrappers_to_look_for(symbols: Symbols, paths: list[str], scheduler: Scheduler) -> list[Question]:
    """The project may define such calls in a file that was not named."""
    uses, _ = _paired(symbols, paths)
    asked = {(function.path, name) for name, places in uses.items() if name.isidentifier() for function, _ in places}
    own = ((path, name) for path, name in sorted(asked) if not _is_the_kernels(name, path, scheduler))
    return [Question(os.path.dirname(path), name, definition=True) for path, name in own]


def _paired(symbols: Symbols, paths: list[str]) -> tuple[_Uses, dict[str, tuple[str, ...]]]:
    """The uses of each such call, and the words that it shares with its other half."""
    uses: _Uses = defaultdict(dict)
    families: dict[str, tuple[str, ...]] = {}
    for group in _by_lock(symbols, paths):
        # One use stands for all of its name, so that the work does not grow with the square of their number.
        names = {use.site.callee: use.guess for use in group}
        for use in group:
            for other in names.values():
                if other.takes != use.guess.takes and other.pairs_with(use.guess):
                    uses[use.site.callee].setdefault((use.function, use.site.span), use)
                    stem = min(use.guess.stem, other.stem, key=len)
                    families[use.site.callee] = min(families.get(use.site.callee, stem), stem, key=len)
    return uses, families


def files_with_unknown_locks(symbols: Symbols, paths: list[str]) -> set[str]:
    """Those with a call that may be one half of such a pair."""
    return {use.function.path for group in _by_lock(symbols, paths) for use in group}


def _is_the_kernels(name: str, path: str, scheduler: Scheduler) -> bool:
    """What the kernel's own headers declare wraps primitives that the packs know, so it needs no pack."""
    if not (shared := scheduler.includes.shared_reach(path)):
        return False
    scheduler.analyser.scopes.load_shared(shared)
    return scheduler.analyser.scopes.shared_definer(name, shared) is not None


def _by_lock(symbols: Symbols, paths: list[str]) -> list[list[_Use]]:
    """The groups whose lock an argument plainly names come first."""

    @cache
    def guessed(callee: str) -> Guess | None:
        return None if "@" in callee or callee in symbols.knowledge.calls else guess(callee)

    groups: defaultdict[tuple[int, Hashable], list[_Use]] = defaultdict(list)
    for function in (function for path in paths for function in symbols.units[path].functions):
        for site in function.sites:
            if not site.indirect and (meaning := guessed(site.callee)) and not symbols.resolve(site.callee, function):
                # The annotations on a prototype say what it does.
                if not any(_undoes(meaning, hold.through) for hold in site.holding.may):
                    for rank, lock, argument in _candidates(function, site, meaning):
                        groups[rank, lock].append(_Use(function, site, meaning, argument))
    return [groups[key] for key in sorted(groups, key=lambda key: key[0])]


def _undoes(release: Guess, taker: str) -> bool:
    return (taking := guess(plain(taker))) is not None and not release.takes and taking.pairs_with(release)


def _candidates(function: Function, site: Site, meaning: Guess) -> Iterator[tuple[int, Hashable, int | None]]:
    """What the call may lock: how unlikely that is, what another call must share with it, and the argument."""
    for index, argument in enumerate(site.arguments):
        cls = lock_class(argument, ())
        name = argument[2] if argument[0] == FIELD else cls
        if speaks_of_a_lock(plain(name).rpartition(".")[2]):
            # Wrappers take a lock in one function, and release it in another.
            yield 0, cls if cls and meaning.is_plain else (function, argument), index
        elif meaning.is_plain and (argument[0] != CONST or (index == 0 and argument[2])):
            yield 1 if argument[0] in (FIELD, GLOBAL) else 2, (function, argument), index
    # A lock that no argument names may hand a key from the one call to the other.
    if meaning.is_plain and len(site.arguments) <= (not meaning.takes):
        yield 3, function, None


def _draft(uses: list[_Use], releases: set[str], scheduler: Scheduler) -> DraftCall:
    argument = Counter(use.argument for use in uses).most_common(1)[0][0]
    call = DraftCall(uses[0].site.callee, uses[0].guess.takes, argument)
    if call.takes:
        texts = cache(lambda path: scheduler.sources.read_or_empty(path).decode())
        heeded = (use for use in uses if _is_in_an_expression(texts(use.function.path), span_range(use.site.span)[0]))
        for use in islice(heeded, _CALLS_STUDIED):
            call = call._replace(when="nonzero" if is_a_try(call.name) else "zero")
            with suppress(Unreadable, RecursionError):
                for graph in scheduler.analyser.graphs(use.function.path, use.function.name):
                    if success := _success(graph, call.name, releases):
                        return call._replace(when=success[0], success=success[1])
    return call


def _is_in_an_expression(text: str, at: int) -> bool:
    return text[max(at - 80, 0) : at].rstrip().endswith(("(", "=", "!", "&", "|"))


def _success(graph: Graph, name: str, releases: set[str]) -> tuple[str, str] | None:
    """The result after which a function goes on to release the lock, and the unknown constant that stands for it."""
    results = {call.result for block in graph.blocks for call in _calls(block) if call.callee == name}
    for block in graph.blocks:
        test, truth = block.test, True
        while test is not None and test[0] == OP and test[1] == "==" and test[3][:2] == (CONST, 0):
            test, truth = test[2], not truth
        if test is not None and (test in results or (test[0] == OP and not results.isdisjoint(test[2:]))):
            if_true, if_false = (_reaches(successor, name, releases) for successor in block.successors)
            if if_true != if_false:
                return _condition(test, if_true == truth, results)
    return None


def _condition(test: Term, holds: bool, results: set[Term]) -> tuple[str, str]:
    if test not in results:
        other = test[3] if test[2] in results else test[2]
        if test[1] == "<":
            return "nonnegative", ""
        # A name that nothing declares is read as a constant if it is in capitals, and else as a variable.
        name = other[2] if other[0] == CONST and other[1] is None else plain(lock_class(other, ()))
        if name and holds:
            return "zero" if {"true", "pass"}.isdisjoint(words_of(name)) else "nonzero", name
    return "nonzero" if holds else "zero", ""


def _calls(block: Block) -> Iterator[Call]:
    return (instruction for instruction in block.code if isinstance(instruction, Call))


def _reaches(start: Block, taker: str, releases: set[str]) -> bool:
    """Whether a release can follow before the lock is asked for again."""
    queue, seen = [start], {start}
    for block in queue:
        first = next((call.callee for call in _calls(block) if call.callee == taker or call.callee in releases), None)
        if first in releases:
            return True
        if first is None:
            queue += [successor for successor in block.successors if successor not in seen]
            seen.update(block.successors)
    return False
