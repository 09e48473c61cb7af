"""What an edit changes among the findings.

The rules run twice on the same part of the tree: as it was, and as it is. A part makes some claims that the whole
does not, and lacks others, but those are the same both times. So only the difference is taken from it.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from lockcheck.api import Rule
from lockcheck.ir.terms import plain
from lockcheck.link.lock_order import Pair
from lockcheck.link.program import Program
from lockcheck.run.diagnostics import Locations
from lockcheck.run.index.layout import moved
from lockcheck.run.index.mentions import Mention, differing, tested_globals
from lockcheck.run.index.neighbourhood import Neighbourhood
from lockcheck.run.index.rereading import Edits
from lockcheck.run.index.rows import CauseRow, Link, Row
from lockcheck.run.index.surroundings import Surroundings
from lockcheck.run.judging import Cause, Judge
from lockcheck.run.scheduler import Scheduler
from lockcheck.store.memory import recalled

_Screening = tuple[str, bool, tuple[str, ...], tuple[str, ...]]
"""A claim's message, whether the linked facts refute it, what they leave open, and the functions of its steps."""
_Screenings = dict[str, set[_Screening]]


def identities(cause: Cause) -> list[str]:
    claims = [cause.finding] if cause.finding else cause.claims
    return ["\0".join((cause.rule.name, claim.at.function.symbol, *map(str, claim.key))) for claim in claims]


class Claims:
    """All that the rules say of a program."""

    def __init__(self, program: Program, scheduler: Scheduler, rules: list[Rule]) -> None:
        self.judge = Judge(scheduler, program, Locations(scheduler.sources))
        self.causes: dict[str, list[Cause]] = {}
        self.screenings: _Screenings = {}
        for cause in self._of_all(rules):
            try:
                for identity, (claim, verdict) in zip(identities(cause), cause.screenings(program), strict=True):
                    steps = tuple(step.at.function.symbol for step in verdict.steps)
                    screening = claim.message, bool(verdict.refuted), verdict.unknown, steps
                    self.screenings.setdefault(identity, set()).add(screening)
                    self.causes.setdefault(identity, []).append(cause)
            except Exception as error:
                self.judge.fail(cause.rule, error, cause.function)

    def _of_all(self, rules: list[Rule]) -> Iterator[Cause]:
        for done, rule in enumerate(rules):
            self.judge.scheduler.progress("checking", done, len(rules))
            yield from self.judge.causes(rule)

    def of(self, identities: Iterable[str]) -> list[Cause]:
        return list({id(cause): cause for name in sorted(identities) for cause in self.causes.get(name, ())}.values())


def _says(screenings: _Screenings, row: CauseRow) -> bool:
    return row.diagnostic.message in (screening[0] for name in row.claims for screening in screenings.get(name, ()))


class _Unedited:
    """The loaded part as the index has it. The next edit to the same function mostly loads the same part."""

    def __init__(self, near: Neighbourhood, scheduler: Scheduler) -> None:
        self._scheduler, self._memory = scheduler, scheduler.request.memory
        self._program = near.program(is_edited=False)
        self._key = near.index.file.checksum, near.index.places, frozenset((*near.rows, *near.units, *near.shown))

    def order(self) -> set[Pair]:
        return recalled(self._memory, "order", self._key, lambda: set(self._program.order.witnesses))

    def screenings(self, rules: list[Rule]) -> _Screenings:
        key = self._key, *(rule.name for rule in rules)
        return recalled(self._memory, "claims", key, lambda: Claims(self._program, self._scheduler, rules).screenings)


class Difference(NamedTuple):
    judge: Judge
    """Of the part of the tree as it is."""
    made: list[Cause]
    """Yet to be verified."""
    outdated: dict[int, CauseRow]


def difference(
    near: Neighbourhood, edits: Edits, scheduler: Scheduler, rules: list[Rule], is_wanted: Callable[[str], bool]
) -> Difference:
    """`is_wanted` says of a real path whether the causes that touch it matter."""
    index, around, names = near.index, Surroundings(near), {rule.name for rule in rules}

    def stored(link: Link, keys: Iterable[str]) -> dict[int, CauseRow]:
        return {key: row for key, row in index.causes(link, sorted(keys)).items() if row.diagnostic.rule in names}

    def matters(row: CauseRow) -> bool:
        return any(is_wanted(index.places.real(path)) for path in row.paths)

    shaken = {key: row for key, row in stored(Link.RESTS_ON, edits.shaken | edits.changed).items() if matters(row)}
    around.of(edits.changed, _changed_names(near, edits))
    for row in shaken.values():
        _load_cause(around, row.functions, row.diagnostic.locks + row.diagnostic.fields)
    old, new = _Unedited(near, scheduler), near.program(is_edited=True)
    loaded = len(near.rows)
    around.cycles(new.order.witnesses.keys() - old.order())
    if len(near.rows) > loaded:
        old, new = _Unedited(near, scheduler), near.program(is_edited=True)

    def compared(old: _Unedited, new: Program, rules: list[Rule]) -> Difference:
        before, after = old.screenings(rules), Claims(new, scheduler, rules)
        found = _compare(before, after, shaken, lambda identities: stored(Link.CLAIMS, identities))
        return found._replace(made=[c for c in found.made if any(is_wanted(f.path) for f in c.functions(new))])

    first, loaded = compared(old, new, rules), len(near.rows)
    # A verdict reads the callers and callees of the functions that its claim passes through.
    for row in filter(matters, first.outdated.values()):
        _load_cause(around, row.functions, ())
    known = {name for row in first.outdated.values() for name in row.claims}
    for cause in (cause for cause in first.made if not known.issuperset(identities(cause))):
        _load_cause(around, {function.symbol for function in cause.functions(new)}, ())
    if len(near.rows) == loaded:
        return first
    affected = {cause.rule.name for cause in first.made} | {row.diagnostic.rule for row in first.outdated.values()}
    again = [rule for rule in rules if rule.name in affected]
    second = compared(_Unedited(near, scheduler), near.program(is_edited=True), again)
    second.judge.failures += (failure for failure in first.judge.failures if failure not in second.judge.failures)
    return second


def _changed_names(near: Neighbourhood, edits: Edits) -> set[Mention]:
    names = set().union(*(differing(near.before(s), near.after(s), near.knowledge) for s in edits.changed))
    for path, new in near.units.items():
        old = near.index.unit(path)
        things = {
            name
            for name, _ in {*old.documented_guards, *old.defined_counts} ^ {*new.documented_guards, *new.defined_counts}
        }
        things |= (old.recursive_locks ^ new.recursive_locks) | (old.blank_statics ^ new.blank_statics)
        names |= {(Link.USES, name) for name in things}
        names |= {(Link.CALLS, flow.slot) for flow in set(old.flows) ^ set(new.flows)}
    for symbol in edits.changed:
        before, after = ({flow for f in side for flow in f.flows} for side in (near.before(symbol), near.after(symbol)))
        names |= {(link, flow.slot) for flow in before ^ after for link in (Link.CALLS, Link.REFERS)}
    return names


def _load_cause(around: Surroundings, symbols: Iterable[str], things: tuple[str, ...]) -> None:
    near, functions = around.near, sorted(symbols)
    near.load_symbols(functions)
    for symbol in functions:
        near.callees(symbol)
    around.callers(functions, 2)
    used = (access.field for symbol in functions for f in near.after(symbol) for access in f.accesses)
    tested = (name for symbol in functions for f in near.after(symbol) for name in tested_globals(f))
    for name in sorted({name for name in used if plain(name) in things}.union(tested)):
        near.linked(Link.USES, name)


def _compare(
    before: _Screenings,
    after: Claims,
    shaken: dict[int, CauseRow],
    stored: Callable[[Iterable[str]], dict[int, CauseRow]],
) -> Difference:
    names = before.keys() | after.screenings.keys()
    differ = {name for name in names if before.get(name) != after.screenings.get(name)}
    # What this part could not say as the whole tree did, it cannot correct either.
    outdated = {key: row for key, row in stored(differ).items() if _says(before, row)}
    outdated |= {key: row for key, row in shaken.items() if not names.isdisjoint(row.claims)}
    redone = differ.difference(before).union(*(row.claims for row in outdated.values()))
    made = after.of(redone)
    outdated |= stored({name for cause in made for name in identities(cause)})
    return Difference(after.judge, made, outdated)


def surviving(rows: dict[int, CauseRow], near: Neighbourhood, edits: Edits) -> dict[int, CauseRow | None]:
    """With the lines that they have now. None for one that has a step in changed text."""
    layouts = {near.index.places.stored(path): pair for path, pair in edits.layouts.items()}
    found = {key: moved(row.diagnostic, layouts) for key, row in rows.items()}
    return {key: diagnostic and rows[key]._replace(diagnostic=diagnostic) for key, diagnostic in found.items()}


def cause_key(row: CauseRow) -> int:
    at = row.diagnostic
    return Row.CAUSE.key(repr((row.claims, at.path, at.line, at.column, at.message, at.trace, bool(at.refuted))))
