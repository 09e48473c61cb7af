"""Carries summaries across files, until every caller has seen the last word on its callees."""

from collections.abc import Iterable

from lockcheck.ir.facts import Function
from lockcheck.ir.summary import NO_EFFECT, Summary
from lockcheck.program.symbols import Symbols
from lockcheck.workspace.workshop import Workshop

_MOST_ROUNDS = 10


class Rounds:
    def __init__(self, workshop: Workshop, symbols: Symbols) -> None:
        self.workshop = workshop
        self.symbols = symbols
        self.muted: dict[str, frozenset[str]] = {}
        """For each function at fault, the lock families that its callers are not to hear of."""

    def summary(self, function: Function) -> Summary:
        muted, summary = self.muted.get(function.symbol), function.summary
        if not muted:
            return summary
        outcomes = tuple(
            outcome._replace(
                acquired=tuple(lock for lock in outcome.acquired if lock.family not in muted),
                released=tuple(lock for lock in outcome.released if lock.family not in muted),
            )
            for outcome in summary.outcomes
        )
        return summary._replace(
            outcomes=outcomes if any(o.acquired or o.released or o.exchanges for o in outcomes) else ()
        )

    def admit(self, paths: Iterable[str]) -> None:
        """Lets newly read files and the earlier ones see each other's summaries."""
        new = set(paths)
        symbols = self.symbols
        dirty = [
            caller
            for function in symbols.functions
            if not function.static and function.summary.changes_callers
            for caller in symbols.callers_by_name(function.name)
            if (function.path in new or caller.path in new) and symbols.resolve(function.name, caller) is function
        ]
        self._settle(dirty)

    def mute(self, faulty: dict[str, frozenset[str]]) -> None:
        """A fault is reported where it starts, so its callers are analysed as if it were mended."""
        self.muted = faulty
        self._settle([caller for symbol in faulty for caller in self.symbols.direct_callers(symbol)])

    def _settle(self, dirty: list[Function]) -> None:
        symbols = self.symbols
        for _ in range(_MOST_ROUNDS):
            if not dirty:
                return
            files: dict[str, dict[str, dict[str, Summary]]] = {}
            for function in dict.fromkeys(dirty):
                files.setdefault(function.path, {})[function.name] = self._callees(function.symbol)
            jobs = [
                (path, tuple((name, tuple(sorted(callees.items()))) for name, callees in sorted(names.items())))
                for path, names in sorted(files.items())
            ]
            changed = []
            for functions in self.workshop.revise(jobs):
                for function in functions:
                    old = symbols.variant(function)
                    if old is not None:
                        before = self.summary(old)
                        symbols.update(old, function)
                        after = self.summary(old)
                        if old.variant == 0 and before[:3] != after[:3]:
                            changed.append(old.symbol)
            dirty = [caller for symbol in changed for caller in symbols.direct_callers(symbol)]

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
