"""Carries summaries across files, until every caller has seen the last word on its callees."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from lockcheck.ir.facts import Function
from lockcheck.ir.summary import NO_EFFECT, Revision, Summary
from lockcheck.link.symbols import Symbols

_MOST_REVISIONS = 8
"""Of one function. Summaries in a cycle of calls need not come to rest."""
_ORDERLY_ROUNDS = 24
"""After these, no function waits for its callees: a chain of calls may be very long."""
_MOST_ROUNDS = 40

Reviser = Callable[[Sequence[tuple[str, Revision]]], Iterable[list[Function]]]
"""Analyses functions again, file by file."""


class Worklist:
    def __init__(self, symbols: Symbols, revise: Reviser, revisable: Collection[str] | None = None) -> None:
        """With `revisable`, the functions of other symbols keep their facts."""
        self._revisable = revisable
        self._analyse_again = revise
        self.symbols = symbols
        self.muted: dict[str, frozenset[str]] = {}
        """For each function at fault, the lock families that its callers are not to hear of."""
        self.outdated: set[str] = set()
        """The functions that a budget kept from hearing the last word on a callee."""

    def summary(self, function: Function) -> Summary:
        return function.summary.without(self.muted.get(function.symbol, frozenset()))

    def admit(self, paths: Iterable[str]) -> None:
        """Lets newly read files and the earlier ones see each other's summaries."""
        new = set(paths)
        symbols = self.symbols
        dirty = [
            caller
            for function in symbols.functions
            if not function.static and function.summary.changes_callers
            for caller in symbols.callers_by_name(function.name)
            if (function.path in new or caller.path in new)
            and _matters_to(caller, NO_EFFECT, function.summary)
            and symbols.resolve(function.name, caller) is function
        ]
        # A file's first analysis does not follow the calls of what only another arm of `#if` defines.
        admitted = [function for function in symbols.functions if function.path in new]
        others = (f for f in admitted if f.choices and f.static and not f.variant)
        dirty += [caller for f in others if f.summary.changes_callers for caller in symbols.callers_by_name(f.symbol)]
        self._close_cycles([function for function in admitted if function.ahead_of])
        self.revisit(dirty)

    def _close_cycles(self, early: list[Function]) -> None:
        """In a cycle of calls within one file, some function had to be analysed before its callee.

        What it then seemed to do has gone round the cycle. That is taken back before it hears of the callee.
        """
        missed = {function: families for function in early if (families := self._missed_families(function))}
        muted, callers = self.muted, [c for f in missed for c in self.symbols.direct_callers(f.symbol)]
        self.muted = muted | {function.symbol: families for function, families in missed.items()}
        self.revisit(caller for caller in callers if caller not in missed)
        self.revisit(missed)
        self.muted = muted
        self.revisit(callers)

    def _missed_families(self, function: Function) -> frozenset[str]:
        callees = filter(None, (self.symbols.resolve(name, function) for name in function.ahead_of))
        return frozenset(i.hold.lock.family for callee in callees for i in callee.imbalances if not i.hold.through)

    def mute(self, faulty: dict[str, frozenset[str]]) -> None:
        """A fault is reported where it starts, so its callers are analysed as if it were mended."""
        self.muted = faulty
        self.revisit([caller for symbol in faulty for caller in self.symbols.direct_callers(symbol)])

    def revisit(self, functions: Iterable[Function]) -> None:
        dirty = {function.symbol for function in functions}
        revisions: Counter[str] = Counter()
        for number in range(_MOST_ROUNDS):
            if self._revisable is not None:
                dirty = {symbol for symbol in dirty if symbol in self._revisable}
            if not dirty:
                return
            ready = (dirty - self._waiting(dirty) if number < _ORDERLY_ROUNDS else None) or dirty
            revisions.update(ready)
            stirred = {caller.symbol for caller in self._revise(ready)}
            spent = {symbol for symbol in stirred if revisions[symbol] >= _MOST_REVISIONS}
            self.outdated = self.outdated - ready | spent
            dirty = dirty - ready | stirred - spent
        self.outdated |= dirty

    def _waiting(self, dirty: set[str]) -> set[str]:
        """The callers of what may be about to change. They would only spread summaries that must be taken back."""
        waiting: set[str] = set()
        queue, shaky = list(dirty), set(dirty)
        for symbol in queue:
            for caller in self.symbols.direct_callers(symbol):
                if caller.symbol != symbol:
                    waiting.add(caller.symbol)
                    if caller.summary.outcomes and caller.symbol not in shaky:
                        shaky.add(caller.symbol)
                        queue.append(caller.symbol)
        return waiting

    def _revise(self, ready: set[str]) -> Iterator[Function]:
        """Gives the callers that must hear of the changes."""
        symbols = self.symbols
        files: dict[str, dict[str, tuple[tuple[str, Summary], ...]]] = {}
        before: dict[Function, Summary] = {}
        for symbol in ready:
            function = symbols.by_symbol[symbol]
            files.setdefault(function.path, {})[function.name] = tuple(sorted(self._callees(symbol).items()))
            if function.variant == 0:
                before[function] = self.summary(function)
        jobs = [(path, tuple(sorted(names.items()))) for path, names in sorted(files.items())]
        for functions in self._analyse_again(jobs):
            for function in functions:
                if old := symbols.variant(function):
                    symbols.update(old, function)
        for function, summary in before.items():
            if (after := self.summary(function))[:3] != summary[:3]:
                yield from (c for c in symbols.direct_callers(function.symbol) if _matters_to(c, summary, after))

    def _callees(self, symbol: str) -> dict[str, Summary]:
        found = {}
        for function in self.symbols.variants(symbol):
            for name in self.symbols.called_names(function):
                callee = self.symbols.resolve(name, function)
                if callee is not None and callee.symbol != symbol:
                    found[name] = self.summary(callee)
                elif "@" in name:
                    found[name] = NO_EFFECT
        return found


def _matters_to(caller: Function, before: Summary, after: Summary) -> bool:
    """Which address a callee returns is worth a second look only where there is locking or an exchange."""
    if before.outcomes != after.outcomes or before.never_returns != after.never_returns:
        return True
    return bool(
        caller.acquisitions
        or caller.demands
        or caller.imbalances
        or caller.transitions
        or caller.undoes
        or caller.summary.outcomes
    )
