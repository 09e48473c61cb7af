"""A report's names in the tree at hand: which functions and locks they are, and what is held along each stack."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from lockcheck.explain.crash import Crash, Frame, ReportedLock, Stack
from lockcheck.explain.naming import Locator, Note, member, owner
from lockcheck.ir.facts import Function, Holding, Site
from lockcheck.ir.graph import Span
from lockcheck.ir.terms import plain
from lockcheck.link.program import Program

_MOST_INLINED = 3
"""Calls that may be missing between two frames: the compiler inlined them, or the code has changed since."""
_MOST_SEARCHED = 2_000


class PlacedFrame(NamedTuple):
    frame: Frame
    at: Note | None = None
    """Its call to the next frame, or failing that its definition. None if the tree has no such function."""
    held: tuple[str, ...] = ()
    """The classes that it and the frames outside it hold there on every path."""
    maybe_held: tuple[str, ...] = ()


class _Call(NamedTuple):
    span: Span
    holdings: tuple[Holding, ...]
    """In the frame's own function, and then in each that the stack leaves out."""


class Tree:
    def __init__(self, program: Program, locator: Locator) -> None:
        self.program = program
        self._locator = locator
        self._named: dict[str, list[Function]] = {}
        for function in program.functions:
            if not function.variant:
                self._named.setdefault(function.name, []).append(function)

    def function(self, frame: Frame) -> Function | None:
        """Of several with one name, the one whose path ends most like the frame's."""
        wanted = frame.path.split("/")[::-1]

        def likeness(function: Function) -> int:
            pairs = zip(function.path.split("/")[::-1], wanted, strict=False)
            return next((at for at, (mine, theirs) in enumerate(pairs) if mine != theirs), len(wanted))

        return max(self._named.get(frame.function, ()), key=likeness, default=None)

    @cached_property
    def _spellings(self) -> dict[str, dict[str, set[str]]]:
        """By member and class, the ways in which the code writes a lock."""
        found: dict[str, dict[str, set[str]]] = {}
        for function in self.program.functions:
            for acquisition in function.acquisitions:
                if cls := plain(acquisition.hold.lock.cls):
                    spelling = "." + acquisition.hold.name.replace("->", ".")
                    found.setdefault(member(cls), {}).setdefault(cls, set()).add(spelling)
        return found

    def classes(self, lock: ReportedLock, crash: Crash) -> list[str]:
        """Lockdep names a variable where a class names a struct, so the best evidence at hand decides."""
        words = lock.words
        candidates = self._spellings.get(words[-1], {}) if words else {}
        if len(words) == 1 and words[0] in candidates:
            return words
        fields = [cls for cls in candidates if owner(cls)]
        mentions = [other for other in crash.locks if other.words == words]
        takers = [function for other in mentions for function in map(self.function, other.at) if function]
        taken = {plain(acquisition.hold.lock.cls) for function in takers for acquisition in function.acquisitions}
        ending = "." + ".".join(words[-2:])
        spelt = [cls for cls in fields if len(words) > 1 and any(s.endswith(ending) for s in candidates[cls])]
        alike = [cls for cls in fields if len(words) > 1 and words[-2] in (owner(cls), *owner(cls).split("_"))]
        # A function that this tree has, or a rare name, is needed: every subsystem has a `dev->lock`.
        if mentions and any(other.at for other in mentions) and not takers and len(fields) != 1:
            return []
        for evidence in (taken.intersection(spelt), taken.intersection(fields), set(spelt) & set(alike), spelt, alike):
            if evidence:
                return sorted(evidence)
        return fields if len(fields) == 1 and "_" in words[-1] else []

    def follow(self, stack: Stack, crash: Crash) -> list[PlacedFrame]:
        """Innermost first, without the frames that only lay on the stack."""
        frames = [frame for frame in stack.frames if frame.reliable]
        functions = [self.function(frame) for frame in frames]
        must: dict[str, None] = {}
        may: dict[str, None] = {}
        placed = []
        for index in reversed(range(len(frames))):
            if (function := functions[index]) is None:
                placed.append(PlacedFrame(frames[index]))
                continue
            inner = [frame.function for frame in reversed(frames[:index])]
            call = self._call(function, inner) or self._acquisition(function, crash)
            for holding in call.holdings if call else ():
                must = {family: None for family in must if family not in holding.dropped}
                for hold in holding.may:
                    sure = hold.lock.family in holding.must and not hold.lock.loose
                    (must if sure else may)[hold.lock.family] = None
            at = self._locator.note(function, call.span if call else function.span)
            unsure = tuple(plain(family) for family in may if family not in must)
            placed.append(PlacedFrame(frames[index], at, tuple(map(plain, must)), unsure))
        return placed[::-1]

    def _call(self, function: Function, inner: list[str]) -> _Call | None:
        """The nearest way from a function to the next frame inside it, or to the one after if that was renamed."""
        for name in inner[:2]:
            level: list[tuple[Function, _Call | None]] = [(function, None)]
            seen = {function}
            for _ in range(_MOST_INLINED + 1):
                arrivals, onward = [], []
                for caller, way in level:
                    for site, called, callee in self._callees(caller):
                        call = _Call(way.span if way else site.span, (*(way.holdings if way else ()), site.holding))
                        if called == name:
                            arrivals.append(call)
                        elif callee and not site.indirect and callee not in seen and len(seen) < _MOST_SEARCHED:
                            seen.add(callee)
                            onward.append((callee, call))
                if arrivals:
                    return _merged(arrivals)
                level = list(onward)
        return None

    def _callees(self, function: Function) -> Iterator[tuple[Site, str, Function | None]]:
        for site in function.sites:
            edges = list(self.program.calls.edges(function, site))
            yield from ((site, edge.callee.name, edge.callee) for edge in edges)
            if not edges and not site.indirect:
                yield site, plain(site.callee), None

    def _acquisition(self, function: Function, crash: Crash) -> _Call | None:
        """Where the innermost frame takes a lock that the report is about."""
        members = {lock.words[-1] for lock in crash.culpable_locks if lock.words}
        found = [a for a in function.acquisitions if member(plain(a.hold.lock.cls)) in members]
        return _Call(found[-1].hold.span, (found[-1].holding,)) if found else None


def _merged(calls: list[_Call]) -> _Call:
    """A stack does not say which of several calls it went through."""
    if len(calls) == 1:
        return calls[0]
    holdings = [holding for call in calls for holding in call.holdings]
    must = frozenset.intersection(*(frozenset().union(*(h.must for h in call.holdings)) for call in calls))
    may = tuple(hold for holding in holdings for hold in holding.may)
    return _Call(calls[0].span, (Holding(may, must, frozenset().union(*(h.dropped for h in holdings))),))
