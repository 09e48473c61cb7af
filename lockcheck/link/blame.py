"""Tells a function that hands a lock over by design from one that loses it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

from lockcheck.ir.facts import Function, Imbalance
from lockcheck.ir.graph import Span
from lockcheck.ir.terms import LOAD
from lockcheck.link.doubts import doubt_about, unread_sites
from lockcheck.link.licences import cleanup_handlers, iterators, release_functions
from lockcheck.link.naming import LOCKS, SAYS, differ_by_a_word
from lockcheck.link.symbols import Symbols

Effect = tuple[str, str, bool]
"""A function's symbol, a lock family, and whether the function acquires it."""

_CUSTOM = 4
_MAJORITY = 3
_MASKS = {"irq", "bh", "preempt"}


class Culprit(NamedTuple):
    function: Function
    imbalance: Imbalance
    doubt: str
    """Why unread code may explain it; empty if there is no reason to think so."""


class Blame:
    def __init__(self, symbols: Symbols, earlier: Blame | None = None) -> None:
        self.symbols = symbols
        self.uneven = [function for function in symbols.functions if function.imbalances]
        self.contracts: set[Effect] = set(earlier.contracts) if earlier else set()
        self._undone: dict[tuple[str, bool], set[str]] = {}
        for function in [function for function in symbols.functions if function.undoes]:
            uneven = {i.hold.lock.family for i in function.imbalances if not i.hold.lock.loose}
            for name, family, acquires, by in function.undoes:
                if by and family in uneven:
                    continue
                callee = symbols.resolve(name, function)
                if not by or callee is None or self._go_together(callee, symbols.resolve(by, function), acquires):
                    self._undone.setdefault((callee.symbol if callee else name, acquires), set()).add(family)
        self._by_effect: dict[tuple[str, bool], list[Function]] = {}
        for function in self.uneven:
            for effect in dict.fromkeys((i.hold.lock.family, i.acquired) for i in function.imbalances):
                self._by_effect.setdefault(effect, []).append(function)
        self._iterators = iterators(symbols)
        self._licensed = self._iterators | release_functions(symbols)
        self._cleanup_handlers = cleanup_handlers(symbols)
        self._accept_all(self._is_declared)
        self._accept_all(self._has_partner)
        self._keepers = Counter(
            family
            for function in self.uneven
            for family in {i.hold.lock.family for i in function.imbalances if self._keeps_a_callees(function, i)}
        )
        self._accept_all(self._is_the_custom)

    def uneven_in(self, family: str, acquired: bool) -> list[Function]:
        """The functions that may end with such a lock taken, or else released."""
        return self._by_effect.get((family, acquired), [])

    def starts_in(self, function: Function, family: str, acquired: bool) -> bool:
        """Whether such an imbalance is the function's own, and no echo of a callee's."""
        alike = (i for i in function.imbalances if i.acquired == acquired and i.hold.lock.family == family)
        return any(not i.hold.lock.loose and self._is_own(function, i) for i in alike)

    def is_undone(self, function: Function, family: str, acquired: bool) -> bool:
        """Whether a caller was seen to be its other side."""
        return family in self._undone.get((function.symbol, acquired), ())

    def is_licensed(self, function: Function) -> bool:
        """Whether the platform does the other half."""
        return function.symbol in self._licensed or function.symbol in self._cleanup_handlers

    def _accept_all(self, is_contract: Callable[[Function, Imbalance], bool]) -> None:
        for function in self.uneven:
            for imbalance in function.imbalances:
                if _effect(function, imbalance) not in self.contracts and is_contract(function, imbalance):
                    self._accept(function, imbalance)

    def _go_together(self, function: Function, other: Function | None, acquires: bool) -> bool:
        """Two faults can cancel out by chance, so a pair of callees must look like one, or mostly be called as one."""
        if other is function:
            return False
        if other is None or differ_by_a_word(function.name, other.name):
            return True
        says = (SAYS[acquires].search(function.name), SAYS[not acquires].search(other.name))
        if all(says):
            return True
        if LOCKS[acquires].search(function.name) or LOCKS[not acquires].search(other.name):
            return True
        if all(len(side.sites) <= 1 and not side.accesses for side in (function, other)):
            return True
        if not any(says):
            return False
        callers = self.symbols.direct_callers(function.symbol)
        return 2 * sum(bool(caller.imbalances) for caller in callers) <= len(callers)

    def _is_own(self, function: Function, imbalance: Imbalance) -> bool:
        """Whether it is more than the echo of a callee's fault."""
        return not any(self._is_unexplained(*origin) for origin in self._origins(function, imbalance))

    def _keeps_a_callees(self, function: Function, imbalance: Imbalance) -> bool:
        hold = imbalance.hold
        keeps = imbalance.acquired and not imbalance.on_error and bool(hold.through) and not hold.lock.loose
        return keeps and self._is_own(function, imbalance)

    def _is_declared(self, function: Function, imbalance: Imbalance) -> bool:
        """A caller undoes it, or an annotation or a pack announces it."""
        lock = imbalance.hold.lock
        calls = self.symbols.knowledge.calls
        primitive = calls.get(function.name) or (None if function.static else calls.get(function.name.lstrip("_")))
        if primitive is not None and (primitive.lock is not None or primitive.named or primitive.hands_over):
            return True
        if function.name in self.symbols.knowledge.names.inert and not function.static:
            return True
        if function.symbol in self._licensed and self._is_within_licence(function, imbalance):
            return True
        if function.symbol in self._cleanup_handlers and not imbalance.acquired:
            return True
        families = self._undone.get((function.symbol, imbalance.acquired), ())
        if lock.family in families or (set(families) - _MASKS and not self._has_fixed_class(imbalance)):
            if not self._is_outvoted(function, lock.family, imbalance.acquired):
                return True
        verb, opposite = ("acquires", "releases") if imbalance.acquired else ("releases", "acquires")
        others = {i.hold.lock.cls for i in function.imbalances if i.acquired == imbalance.acquired} - {lock.cls}
        return any(
            said == verb and (opposite, cls) not in function.annotated and (cls not in others or lock.cls in _MASKS)
            for said, cls in function.annotated
        )

    def _is_outvoted(self, function: Function, family: str, acquired: bool) -> bool:
        """Where most callers expect no effect, and the name promises none, the odd one undoes it by chance."""
        if SAYS[acquired].search(function.name.rpartition("_")[2]) or LOCKS[acquired].search(function.name):
            return False
        callers = self.symbols.direct_callers(function.symbol)
        ignoring = sum(c.leaves(family, acquired) and not self.is_undone(c, family, acquired) for c in callers)
        if ignoring < _MAJORITY or ignoring < _MAJORITY * (len(callers) - ignoring):
            return False
        undoings = (u for caller in callers for u in caller.undoes if u.callee in (function.symbol, function.name))
        return not any(undoing.by for undoing in undoings)

    def _is_within_licence(self, function: Function, imbalance: Imbalance) -> bool:
        """What one of an iterator's functions takes, another gives back. A release function only gives back."""
        if function.symbol not in self._iterators:
            return not imbalance.acquired
        lock = imbalance.hold.lock
        return not self._has_fixed_class(imbalance) or (lock.family, not imbalance.acquired) in self._by_effect

    def _has_partner(self, function: Function, imbalance: Imbalance) -> bool:
        """Another function does the opposite, and the two look like a pair."""
        family, acquired = imbalance.hold.lock.family, imbalance.acquired
        is_mask = imbalance.hold.lock.cls == imbalance.hold.lock.kind
        if imbalance.on_error and acquired and imbalance.counterpart:
            return False
        for other in self._by_effect.get((family, not acquired), ()):
            alike = differ_by_a_word(function.name, other.name)
            if other.symbol == function.symbol:
                continue
            if other.path != function.path:
                if alike and LOCKS[acquired].search(function.name) and LOCKS[not acquired].search(other.name):
                    return True
            elif alike and SAYS[acquired].search(function.name) and SAYS[not acquired].search(other.name):
                return True
            elif (alike or not is_mask) and self._is_own(function, imbalance):
                if self._is_wanted(other, family, not acquired):
                    return True
        return False

    def _is_wanted(self, function: Function, family: str, acquired: bool) -> bool:
        """Whether it seems to hand a lock over on purpose, and no caller was seen to be the other side."""
        if self.is_licensed(function):
            return False
        if any(caller.path != function.path for caller in self.symbols.direct_callers(function.symbol)):
            return False
        return (function.symbol, acquired) not in self._undone and any(
            (i.acquired, i.hold.lock.family) == (acquired, family)
            and not (i.on_error and acquired and i.counterpart)
            and not (i.hold.lock.loose and i.hold.through)
            and self._is_own(function, i)
            for i in function.imbalances
        )

    def _is_the_custom(self, function: Function, imbalance: Imbalance) -> bool:
        """Many functions release it on failure and keep it on success, so something unseen takes it over."""
        return self._keeps_a_callees(function, imbalance) and self._keepers[imbalance.hold.lock.family] >= _CUSTOM

    def _accept(self, function: Function, imbalance: Imbalance) -> None:
        """What a contract passes on from its callees is a contract there too."""
        pending = [(function, imbalance)]
        while pending:
            function, imbalance = pending.pop()
            effect = _effect(function, imbalance)
            if effect not in self.contracts:
                self.contracts.add(effect)
                for variant in self.symbols.variants(function.symbol):
                    for same in variant.imbalances:
                        if _effect(variant, same) == effect:
                            pending += self._origins(variant, same)

    def _origins(self, function: Function, imbalance: Imbalance) -> list[tuple[Function, Imbalance]]:
        callee = self.symbols.resolve(imbalance.hold.through, function) if imbalance.hold.through else None
        if callee is None:
            return []
        alike = [inner for inner in callee.imbalances if inner.acquired == imbalance.acquired]
        same = [inner for inner in alike if inner.hold.lock.family == imbalance.hold.lock.family]
        return [(callee, inner) for inner in same or (i for i in alike if not self._has_fixed_class(i))]

    def _has_fixed_class(self, imbalance: Imbalance) -> bool:
        """A caller may know a better class for a lock that is passed by pointer, or lies in a generic struct."""
        lock = imbalance.hold.lock
        generic = lock.cls.partition(".")[0] in self.symbols.knowledge.names.containers
        return bool(lock.cls) and lock.address[0] != LOAD and not generic and "()" not in lock.cls

    def _is_unexplained(self, function: Function, imbalance: Imbalance) -> bool:
        return _effect(function, imbalance) not in self.contracts

    def faulty(self) -> dict[str, frozenset[str]]:
        """For each function with an effect that is no contract, the families of those locks."""
        found = {}
        for function in self.uneven:
            families = frozenset(i.hold.lock.family for i in function.imbalances if self._is_unexplained(function, i))
            if families and function.variant == 0:
                found[function.symbol] = families
        return found

    def _starts_here(self, function: Function) -> Iterator[Imbalance]:
        for imbalance in function.imbalances:
            if imbalance.alone and not imbalance.hold.lock.loose:
                if self._is_unexplained(function, imbalance):
                    if self._is_own(function, imbalance) and not self._may_be_evened_below(function, imbalance):
                        yield imbalance
                elif imbalance.contradicts and self._keeps_it_on_success(function, imbalance):
                    yield imbalance

    def _may_be_evened_below(self, function: Function, imbalance: Imbalance) -> bool:
        """Whether a callee does something to this lock that was too vague, or too far down, for its summary."""
        family = imbalance.hold.lock.family
        callees = (self.symbols.resolve(name, function) for name in self.symbols.called_names(function))
        return any(
            family in callee.unsettled
            and not any(lock.family == family for o in callee.summary.outcomes for lock in o.acquired + o.released)
            and not callee.leaves(family, imbalance.acquired)
            for callee in callees
            if callee is not None and callee.symbol != function.symbol
        )

    def _keeps_it_on_success(self, function: Function, imbalance: Imbalance) -> bool:
        family = imbalance.hold.lock.family
        return any(i.acquired and not i.on_error and i.hold.lock.family == family for i in function.imbalances)

    def culprits(self) -> Iterator[Culprit]:
        kinds = self.symbols.knowledge.kinds
        for function in self.uneven:
            for imbalance in self._starts_here(function):
                hold = imbalance.hold
                if hold.lock.kind in kinds and not kinds[hold.lock.kind].owned:
                    # Only an error path that differs from the rest is even suspect.
                    if imbalance.acquired and imbalance.on_error and not imbalance.everywhere:
                        yield Culprit(function, imbalance, "a semaphore may be handed over freely")
                elif (hold.through or _is_offered_to_others(function, imbalance)) and self._keepers[
                    hold.lock.family
                ] >= _CUSTOM:
                    yield Culprit(
                        function, imbalance, "this lock is commonly handed over in a way that was not followed"
                    )
                else:
                    takers = self.uneven_in(hold.lock.family, True)
                    yield Culprit(function, imbalance, doubt_about(self.symbols, function, imbalance, takers))

    def lost_holds(self) -> dict[Function, set[Span]]:
        """Where locks are taken whose release was not seen. Nothing is sure about how long those are held."""
        found: dict[Function, set[Span]] = {}
        for function in self.uneven:
            for imbalance in function.imbalances:
                if imbalance.acquired and self._is_unexplained(function, imbalance):
                    found.setdefault(function, set()).add(imbalance.hold.span)
        for function in self.symbols.functions:
            for fault in function.faults:
                if fault.kind == "relock" and not fault.detail and not fault.hold.borrowed:
                    found.setdefault(function, set()).add(fault.hold.span)
        return found

    def open_questions(self, named: Container[str]) -> list[tuple[str, str, bool]]:
        """The unread code that could clear a named file: where to start, a name, and whether its body is wanted."""
        questions = []
        for function in self.uneven:
            if function.path in named:
                for imbalance in function.imbalances:
                    if self._is_unexplained(function, imbalance) and not imbalance.hold.lock.loose:
                        sites = unread_sites(self.symbols, function, imbalance)
                        questions += [(function.path, s.callee, True) for s in sites if s.callee.isidentifier()]
                        questions += [(function.path, name, False) for name in self._public_names(function)]
        return list(dict.fromkeys(questions))

    def _public_names(self, function: Function) -> list[str]:
        """The names by which other files can reach a function's effect."""
        queue = [function]
        for current in queue:
            if len(queue) < 20:
                queue += [f for f in self.symbols.direct_callers(current.symbol) if f.imbalances and f not in queue]
        return [f.name for f in queue if not f.static or f.path.endswith(".h")]


def _is_offered_to_others(function: Function, imbalance: Imbalance) -> bool:
    return imbalance.acquired and not imbalance.counterpart and not function.static


def _effect(function: Function, imbalance: Imbalance) -> Effect:
    return function.symbol, imbalance.hold.lock.family, imbalance.acquired
