"""Tells a function that hands a lock over by contract from one that loses it.

An effect is a contract if an annotation or a pack declares it, the function does nothing else, or a caller undoes it.
`slot_contracts` adds those that show only through function pointers.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Mapping
from functools import cached_property

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function, Imbalance, Site
from lockcheck.ir.graph import BARE_MACRO, Span
from lockcheck.ir.lock_classes import is_private_name
from lockcheck.ir.summary import Summary
from lockcheck.ir.terms import FUNCTION, GLOBAL, LOAD, PARAM, PHI, VALUE, root_of
from lockcheck.link.borrowing import Borrowing
from lockcheck.link.disputes import is_disputed
from lockcheck.link.symbols import Symbols

NetEffect = tuple[str, str, bool]
"""A function's symbol, a lock family, and whether the function acquires it."""
Evidence = Callable[[Function, Imbalance], str]
"""What shows that an effect is a contract; empty if nothing does."""


class Contracts:
    def __init__(self, symbols: Symbols, earlier: Contracts | None = None) -> None:
        self.symbols = symbols
        self.uneven = [function for function in symbols.functions if function.imbalances]
        self.reasons: dict[NetEffect, str] = {}
        """The contracts, each with what shows it to be one."""
        self.muted: dict[str, frozenset[str]] = earlier.muted if earlier else {}
        """For each function at fault, the lock families that its callers are not to hear of."""
        self._by_effect: dict[tuple[str, bool], list[Function]] = {}
        for function in self.uneven:
            for effect in dict.fromkeys((i.hold.lock.family, i.acquired) for i in function.imbalances):
                self._by_effect.setdefault(effect, []).append(function)
        self._undoers: dict[tuple[str, bool], list[tuple[Function, str, str]]] = {}
        for caller in symbols.functions:
            for name, family, acquires, by in caller.undoes:
                if callee := symbols.resolve(name, caller):
                    self._undoers.setdefault((callee.symbol, acquires), []).append((caller, family, by))
        self._disputed: set[NetEffect] = set()
        self._borrowing = Borrowing(symbols)
        self._infer_from_callers(earlier.reasons if earlier else {})

    def _infer_from_callers(self, earlier: dict[NetEffect, str]) -> None:
        # A fault that has been mended since may have been all that spoke for a plain effect.
        plain = {_effect(f, i) for f in self.uneven for i in f.imbalances if self.is_plain(f, i)}
        given = {effect: reason for effect, reason in earlier.items() if effect not in plain}
        settled = self.symbols.elsewhere.contracts
        given |= {(symbol, *effect): why for symbol, known in settled.items() for effect, why in known.items()}
        while True:
            self.reasons = dict(given)
            # A wrapper counts only once its callee has a contract.
            for evidence in (self.declaration, self._undoing, self._as_its_twin, self.declaration):
                self.infer(evidence)
            disputed = {effect for effect in self.reasons.keys() - given.keys() if is_disputed(self, effect)}
            if not disputed:
                break
            self._disputed |= disputed
        self._disputed.clear()

    def infer(self, evidence: Evidence) -> None:
        """One contract may be the other half of another, so this goes on until no more are found."""
        known = -1
        while known < len(self.reasons):
            known = len(self.reasons)
            for function in self.uneven:
                for imbalance in function.imbalances:
                    if not (imbalance.stranded or self.reason(function, imbalance)) and (
                        reason := evidence(function, imbalance)
                    ):
                        self._accept(function, imbalance, reason)

    def reason(self, function: Function, imbalance: Imbalance) -> str:
        """Empty for an effect that is no contract."""
        return "" if imbalance.stranded else self.reasons.get(_effect(function, imbalance), "")

    def uneven_in(self, family: str, acquired: bool) -> list[Function]:
        """The functions that may end with such a lock taken, or else released."""
        return self._by_effect.get((family, acquired), [])

    def has_fixed_class(self, imbalance: Imbalance) -> bool:
        """A caller may know a better class for a lock that is passed by pointer, or lies in a generic struct."""
        lock = imbalance.hold.lock
        generic = lock.cls.partition(".")[0] in self.symbols.knowledge.names.containers
        return bool(lock.cls) and lock.address[0] != LOAD and not generic and "()" not in lock.cls

    def declaration(self, function: Function, imbalance: Imbalance) -> str:
        lock, knowledge = imbalance.hold.lock, self.symbols.knowledge
        primitive = knowledge.calls.get(function.name)
        if primitive is not None and (primitive.lock is not None or primitive.named or primitive.hands_over):
            return "a pack describes it"
        if lock.kind in knowledge.kinds and knowledge.kinds[lock.kind].travels:
            return "such a lock travels with its object"
        if function.name in knowledge.names.inert and not function.static:
            return "a pack describes it"
        if function in self.paired and self.has_a_partner(function, imbalance, self.paired, {}):
            return f"the platform calls a partner that {'releases' if imbalance.acquired else 'takes'} it"
        verb, opposite = ("acquires", "releases") if imbalance.acquired else ("releases", "acquires")
        others = {i.hold.lock.cls for i in function.imbalances if i.acquired == imbalance.acquired} - {lock.cls}
        for said, cls in function.annotated:
            if (
                said == verb
                and (opposite, cls) not in function.annotated
                and (cls not in others or lock.cls == lock.kind)
            ):
                return "it is annotated so"
        is_to_keep = ("must_hold", lock.cls) in function.annotated
        fails_with_it = any(other.acquired and other.on_error for other in function.imbalances)
        if (
            function.only_locks
            and not (is_to_keep or fails_with_it or self.is_even_elsewhere(function, lock.family))
            and self.is_own(function, imbalance)
            and not self._calls_a_worker(function, imbalance)
        ):
            return "it does nothing else"
        return ""

    def is_even_elsewhere(self, function: Function, family: str) -> bool:
        """Whether, under other choices of `#if`, it takes such a lock and releases it too."""
        forms = (other for other in self.symbols.variants(function.symbol) if other.span == function.span)
        return any(
            any(a.hold.lock.family == family for a in form.acquisitions) and not form.imbalances for form in forms
        )

    def _calls_a_worker(self, function: Function, imbalance: Imbalance) -> bool:
        """Whether a callee under its own lock changes some lock, and yet is no part of the same half."""
        hold, acquired = imbalance.hold, imbalance.acquired
        parts = {i.hold.through for i in function.imbalances if i.acquired == acquired and not i.hold.lock.loose}
        for site in function.sites if not hold.through else ():
            if site.holding.may_have(hold) if acquired else hold.lock.family not in site.holding.dropped:
                callee = self.symbols.resolve(site.callee, function) if site.callee not in parts else None
                if callee and callee.summary.outcomes and not callee.only_locks:
                    return True
        return False

    def has_a_partner(
        self, function: Function, imbalance: Imbalance, halves: Container[object], tables: Mapping[Function, list[str]]
    ) -> bool:
        """Whether another of `halves` does the opposite. A lock that any module may take ties no two together."""
        lock, own = imbalance.hold.lock, set(tables.get(function, ()))
        is_anyones = lock.address[0] == GLOBAL and not is_private_name(lock.cls)
        others = self.uneven_in(lock.family, not imbalance.acquired)
        return any(
            not is_anyones or other.path == function.path or not own.isdisjoint(tables.get(other, ()))
            for other in others
            if other in halves and other.symbol != function.symbol
        )

    def _undoing(self, function: Function, imbalance: Imbalance) -> str:
        family, acquired, kinds = imbalance.hold.lock.family, imbalance.acquired, self.symbols.knowledge.kinds
        is_plain = self.is_plain(function, imbalance)
        undoers = self._undoers.get((function.symbol, acquired), ())
        # Callers that each pass over its failure still pair it with the other half. One caller may be chance.
        is_trusted = _fails_without_it(function, imbalance) and len({c.symbol for c, _, by in undoers if by}) > 1
        for caller, theirs, by in undoers:
            is_renamed = not self.has_fixed_class(imbalance) and (theirs not in kinds or kinds[theirs].excludes)
            if theirs != family and not is_renamed:
                continue
            if self._borrowing.drops_what_it_lacks(caller, function, theirs, acquired):
                continue
            is_meant = not by and self._fails_for(caller, function, theirs, imbalance)
            if is_trusted or is_meant or not _is_upset(caller, function, theirs, imbalance, is_plain):
                other = self.symbols.resolve(by, caller) if by else None
                if other is None or self._are_halves(caller, function, other, theirs, acquired):
                    return f"`{caller.name}` {'releases' if acquired else 'takes'} it for this call"
        return ""

    def _as_its_twin(self, function: Function, imbalance: Imbalance) -> str:
        """A build chooses between two definitions of one name, and the callers of one are those of the other."""
        effect, folder = _effect(function, imbalance)[1:], function.path.rpartition("/")[0]
        twins = () if function.static else self.symbols.definitions(function.name)
        is_alike = any(t.path.rpartition("/")[0] == folder and (t.symbol, *effect) in self.reasons for t in twins)
        return "its other definition does the same" if is_alike else ""

    def _fails_for(self, caller: Function, callee: Function, family: str, release: Imbalance) -> bool:
        """Whether it lets go only as it fails, for a caller whose contract is to keep the lock."""
        failing = [o.result[1] < 0 for o in callee.summary.outcomes if any(k.family == family for k in o.released)]
        is_kept = (caller.symbol, family, True) in self.reasons and not caller.leaves(family, False)
        return is_kept and not release.acquired and bool(failing) and all(failing)

    def is_plain(self, function: Function, imbalance: Imbalance) -> bool:
        """Whether it looks just like a lost half: one known lock, never the opposite, and no flag to tell of it."""
        hold, outcomes = imbalance.hold, function.summary.outcomes
        is_vague = hold.lock.loose or hold.plural or not self.has_fixed_class(imbalance)
        return not (is_vague or imbalance.counterpart or any(outcome.stores for outcome in outcomes))

    def undoing_callers(self, function: Function, acquired: bool) -> set[Function]:
        return {caller for caller, _, _ in self._undoers.get((function.symbol, acquired), ())}

    @cached_property
    def paired(self) -> set[Function | None]:
        """The functions that are given to the platform as one half of a pair."""
        flows = [(path, flow) for path, unit in self.symbols.units.items() for flow in unit.flows]
        flows += [(function.path, flow) for function in self.symbols.functions for flow in function.flows]
        slots = set(filter(self.symbols.knowledge.is_half_of_a_pair, {flow.slot for _, flow in flows}))
        slots |= {flow.source for _, flow in flows if flow.from_slot and flow.slot in slots}
        given = ((path, flow) for path, flow in flows if flow.slot in slots and not flow.from_slot)
        return {self.symbols.resolve_from(flow.source, path, None) for path, flow in given} | self._given_together()

    def _given_together(self) -> set[Function | None]:
        symbols = self.symbols
        calls = symbols.primitive_calls([name for name, call in symbols.knowledge.calls.items() if call.pairs])
        return {symbols.resolve(a[1], caller) for caller, site in calls for a in site.arguments if a[0] == FUNCTION}

    def _are_halves(self, caller: Function, function: Function, other: Function, family: str, acquired: bool) -> bool:
        """Two faults can cancel out by chance.

        So one must be a contract already, or the first return what the second is given, or all calls be undone. Or
        else the lock is only ever taken through wrappers, which stay so though some callers lose it or hand it over.
        """
        if other is function:
            return False
        if (other.symbol, family, not acquired) in self.reasons:
            return True
        if (function if acquired else other).returns_locked and _passes_a_result(
            caller, other if acquired else function
        ):
            return True
        halves = ((function, acquired), (other, not acquired))
        if all(self._is_always_undone(half, family, acquires) for half, acquires in halves):
            return True
        pairing = self.undoing_callers(function, acquired) & self.undoing_callers(other, not acquired)
        is_shared = len(pairing) > 1 and family not in self.symbols.knowledge.kinds
        return is_shared and family not in self.taken_for_their_own_use

    @cached_property
    def taken_for_their_own_use(self) -> set[str]:
        """The families that some function takes with no wrapper, and also releases."""
        takings = ((f, taking.hold) for f in self.symbols.functions for taking in f.acquisitions)
        return {hold.lock.family for f, hold in takings if not (hold.through or f.leaves(hold.lock.family, True))}

    def _is_always_undone(self, function: Function, family: str, acquired: bool) -> bool:
        """So must the calls be of the functions whose effect it passes on, unless memory decides what those do."""
        passed = (i for i in function.imbalances if _effect(function, i)[1:] == (family, acquired))
        below = {f for i in passed for f, origin in self.all_origins(function, i) if not self.reason(f, origin)}
        sure = (callee for callee in below if not callee.summary.asks_memory)
        return all(
            caller in below or self.undoing_callers(caller, acquired) or not caller.leaves(family, acquired)
            for callee in (function, *sure)
            for caller in set(self.symbols.direct_callers(callee.symbol)) - self.undoing_callers(callee, acquired)
            if caller not in self.paired
        )

    def _accept(self, function: Function, imbalance: Imbalance, reason: str) -> None:
        """What a contract passes on from its callees is a contract there too."""
        pending = [(function, imbalance, reason)]
        while pending:
            function, imbalance, reason = pending.pop()
            effect = _effect(function, imbalance)
            is_decided = effect in self.reasons or function.symbol in self.symbols.elsewhere.contracts
            if not (is_decided or effect in self._disputed or imbalance.stranded):
                self.reasons[effect] = reason
                for variant in self.symbols.variants(function.symbol):
                    for same in (same for same in variant.imbalances if _effect(variant, same) == effect):
                        reason = f"it does that for `{function.name}`"
                        pending += [(*origin, reason) for origin in self.origins(variant, same)]

    def origins(self, function: Function, imbalance: Imbalance) -> list[tuple[Function, Imbalance]]:
        """The callee's imbalances that it passes on."""
        callee = self.symbols.resolve(imbalance.hold.through, function) if imbalance.hold.through else None
        if callee is None:
            return []
        alike = [inner for inner in callee.imbalances if inner.acquired == imbalance.acquired]
        same = [inner for inner in alike if inner.hold.lock.family == imbalance.hold.lock.family]
        return [(callee, inner) for inner in same or (i for i in alike if not self.has_fixed_class(i))]

    def all_origins(self, function: Function, imbalance: Imbalance) -> set[tuple[Function, Imbalance]]:
        return reachable(self.origins(function, imbalance), lambda origin: self.origins(*origin))

    def is_own(self, function: Function, imbalance: Imbalance) -> bool:
        """Whether it is more than the echo of a callee's fault."""
        return all(self.reason(*origin) for origin in self.origins(function, imbalance))

    def is_exact(self, function: Function, imbalance: Imbalance) -> bool:
        """Whether each callee that it comes through tells its caller on which paths it happens."""
        found = self.all_origins(function, imbalance)
        return not any(origin.ambiguous or origin.hold.lock.loose for _, origin in found)

    def is_by_wrappers(self, function: Function, imbalance: Imbalance) -> bool:
        """Whether it comes through callees, and all of those do nothing else."""
        found = self.all_origins(function, imbalance)
        return bool(found) and all(callee.only_locks and self._calls_only_wrappers(callee) for callee, _ in found)

    def _calls_only_wrappers(self, function: Function) -> bool:
        callees = (self.symbols.resolve(name, function) for name in self.symbols.called_names(function))
        return all(callee.only_locks or not callee.sites for callee in callees if callee)

    def is_unconditional(self, function: Function, imbalance: Imbalance) -> bool:
        """Whether each callee that it comes through does it on every path, or does nothing else."""
        found = self.all_origins(function, imbalance)
        return all(
            (callee.only_locks and not origin.ambiguous)
            or (origin.everywhere and len({(o.acquired, o.released) for o in callee.summary.outcomes}) == 1)
            for callee, origin in found
        )

    def faulty(self) -> dict[str, frozenset[str]]:
        """For each function with an effect that is no contract, the families of those locks."""
        found = {}
        for function in self.uneven:
            families = frozenset(i.hold.lock.family for i in function.imbalances if not self.reason(function, i))
            if families and function.variant == 0:
                found[function.symbol] = families
        return found

    def is_at_fault(self, function: Function, family: str) -> bool:
        return family in self.muted.get(function.symbol, ())

    def summary(self, function: Function) -> Summary:
        """As its callers are told it."""
        return function.summary.without(self.muted.get(function.symbol, frozenset()))

    def imbalances(self) -> Iterator[tuple[Function, Imbalance]]:
        """The paths that end out of balance, each in the function where that starts."""
        for function in self.uneven:
            for imbalance in function.imbalances:
                if imbalance.alone and not imbalance.hold.lock.loose and self.is_own(function, imbalance):
                    yield function, imbalance

    def lost_holds(self) -> dict[Function, dict[Span, bool]]:
        """Where locks are taken that a path does not release, and whether others show how long they are to be held."""
        found: dict[Function, dict[Span, bool]] = {}
        for function in self.uneven:
            for imbalance in function.imbalances:
                if imbalance.acquired and not self.reason(function, imbalance):
                    # Where a callee took it, the likelier cause is a release that its summaries do not show.
                    is_bounded = not (imbalance.everywhere or imbalance.hold.through)
                    found.setdefault(function, {})[imbalance.hold.span] = is_bounded
        for function in self.symbols.functions:
            for fault in function.faults:
                if fault.kind == "relock" and not fault.detail and not fault.hold.borrowed:
                    found.setdefault(function, {})[fault.hold.span] = False
        return found

    def unread_sites(self, function: Function, imbalance: Imbalance) -> Iterator[Site]:
        """The calls that were not followed, and were handed the lock's object."""
        root, symbols = root_of(imbalance.hold.lock.address), self.symbols
        for site in function.sites:
            if site.indirect or not (site.callee in symbols.knowledge.calls or symbols.resolve(site.callee, function)):
                if root[0] != PARAM or site.callee.endswith(BARE_MACRO) or root in map(root_of, site.arguments):
                    yield site

    def open_questions(self, named: Container[str]) -> list[tuple[str, str, bool]]:
        """The unread code that could clear a named file: where to start, a name, and whether its body is wanted."""
        questions = []
        for function in (function for function in self.uneven if function.path in named):
            for imbalance in function.imbalances:
                if not self.reason(function, imbalance) and not imbalance.hold.lock.loose:
                    sites = self.unread_sites(function, imbalance)
                    questions += [(function.path, s.callee, True) for s in sites if s.callee.isidentifier()]
                    questions += [(function.path, name, False) for name in self._public_names(function)]
        return list(dict.fromkeys(questions))

    def _public_names(self, function: Function) -> list[str]:
        """The names by which other files can reach a function's effect."""
        callers = reachable([function], lambda f: (c for c in self.symbols.direct_callers(f.symbol) if c.imbalances))
        return sorted(f.name for f in callers if not f.static or f.path.endswith(".h"))


def _passes_a_result(caller: Function, callee: Function) -> bool:
    return any(root_of(argument)[0] in (VALUE, PHI) for site in caller.calls_of(callee) for argument in site.arguments)


def _is_upset(caller: Function, callee: Function, family: str, effect: Imbalance, is_plain: bool) -> bool:
    """Whether it does its half on a path where the callee did nothing, and so cannot be relying on the callee.

    That proves little if the callee's effect is not plain, if two wrappers each ask the object, or if the callee's
    result says that it has taken the lock back and the caller's result says the same.
    """
    acquired = not effect.acquired
    halves = [i for i in caller.imbalances if (i.hold.lock.family, i.acquired) == (family, acquired)]
    retakes = effect.acquired and _is_told(effect) and not effect.on_error
    firm = [
        half for half in halves if not (half.hold.lock.loose or (retakes and _is_told(half) and caller.returns_value))
    ]
    if is_plain and any(not (half.hold.through and callee.summary.asks_memory) for half in firm):
        return True
    return any(not half.asked for half in firm) and not caller.leaves(family, not acquired)


def _fails_without_it(function: Function, imbalance: Imbalance) -> bool:
    """Whether it keeps the lock just when it returns no error."""
    failures = [not outcome.acquired for outcome in function.summary.outcomes if outcome.result[1] < 0]
    return imbalance.acquired and not imbalance.ambiguous and bool(failures) and all(failures)


def _is_told(imbalance: Imbalance) -> bool:
    """Whether other paths end in balance, and a caller can tell which it was."""
    return bool(imbalance.counterpart) and not imbalance.ambiguous


def _effect(function: Function, imbalance: Imbalance) -> NetEffect:
    return function.symbol, imbalance.hold.lock.family, imbalance.acquired
