"""Gathers all that the code declares must be held: by assertions, annotations, prototypes and comments."""

from collections.abc import Iterator
from functools import cached_property

from lockcheck.ir.facts import STATE, WRITER, Function, Premises, Requirement
from lockcheck.ir.lock_classes import lock_class, owner_of
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import ANY, FIELD, GLOBAL, PARAM, Term, plain, with_arguments
from lockcheck.link.program import Program


def requirements(program: Program) -> Iterator[tuple[Function, Requirement]]:
    """Only of locks whose acquisition is understood."""
    locks = _Locks(program)
    declared = (*_in_bodies(program, locks), *_on_prototypes(program, locks), *_in_comments(program))
    for function, needed in declared:
        known = [locks.as_taken(lock, needed) for lock in needed.locks]
        if all(known) and not function.variant:
            yield function, needed._replace(locks=tuple(lock for each in known for lock in each))


class _Locks:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.checked = {r.locks[0].cls for f in program.functions for r in f.requirements if r.is_checked}
        """The classes that an annotation names as a guard."""

    @cached_property
    def _through_callees(self) -> dict[str, Term]:
        """The classes that wrappers take, and the structs that wrap a lock, each with the address of one such lock."""
        found: dict[str, Term] = {}
        for function in self.program.functions:
            holdings = [site.holding for site in function.sites] + [r.holding for r in function.requirements]
            for address in (hold.lock.address for holding in holdings for hold in holding.may if not hold.borrowed):
                found[lock_class(address, self.program.knowledge.names.containers)] = ANY
                if address[0] == FIELD and address[1][0] in (FIELD, GLOBAL):
                    found.setdefault(lock_class(address[1], ()), address)
        return found

    def as_taken(self, lock: Lock, needed: Requirement) -> tuple[Lock, ...]:
        """The names under which a lock can be held; none if nobody is seen to take it."""
        program = self.program
        if not lock.cls:
            return (lock,) if lock.address[0] == PARAM and len(needed.locks) == 1 else ()
        if needed.by in program.knowledge.iterators:
            return (lock,)
        is_of_a_call = needed.by in program.knowledge.calls
        if program.takers(lock.cls) or (is_of_a_call and lock.cls in program.named_kinds):
            return (lock,) if is_of_a_call or program.excludes(lock.cls) else ()
        if needed.is_checked and (taken := self._through_callees.get(lock.cls)):
            return (lock,) if taken == ANY else (Lock((FIELD, lock.address, taken[2]), taken[2], ""), lock)
        return (lock,) if is_of_a_call and program.knowledge.calls[needed.by].drops else ()


def _in_bodies(program: Program, locks: _Locks) -> Iterator[tuple[Function, Requirement]]:
    for function in program.functions:
        for lock, name, guards, premises, span, mode in function.demands:
            if lock.cls:
                is_annotation = span == function.span
                is_checked = is_annotation and (bool(mode) or lock.cls in locks.checked)
                if is_annotation and not mode and (is_checked or _writes_under(function, lock.cls)):
                    mode = WRITER
                needed = Requirement((lock,), name, function.name, span, mode=mode, is_checked=is_checked)
                yield function, needed._replace(guards=guards, premises=premises, doubt=_exception(function, premises))
        for needed in function.requirements:
            yield function, needed


def _exception(function: Function, premises: Premises) -> str:
    """A test that skips nothing but the assertion says that some callers need no lock."""
    own = set(premises).difference(*(site.premises for site in function.sites))
    name = next((premise.name for premise in premises if premise.kind == STATE and premise in own), "")
    return f"that `{plain(name)}` does not excuse this caller" if name and function.sites else ""


def _writes_under(function: Function, cls: str) -> bool:
    """Whether it changes the lock's struct under that lock alone. Older annotations do not tell the mode."""
    return any(a.write and a.holding.must == {cls} and owner_of(a.field) == owner_of(cls) for a in function.accesses)


def _on_prototypes(program: Program, locks: _Locks) -> Iterator[tuple[Function, Requirement]]:
    symbols = program.symbols
    demands: dict[str, dict[tuple[Lock, str], None]] = {}
    for unit in symbols.units.values():
        for name, lock, mode in unit.prototype_demands:
            demands.setdefault(name, {})[lock, mode] = None
    for name, demanded in sorted(demands.items()):
        for caller in (caller for caller in symbols.callers_by_name(name) if symbols.resolve(name, caller) is None):
            for site in (site for site in caller.sites if site.callee == name and not site.fresh):
                for lock, mode in demanded:
                    address = with_arguments(lock.address, site.arguments)
                    cls = lock.cls or lock_class(address, program.knowledge.names.containers)
                    is_checked = bool(mode) or cls in locks.checked
                    mode = mode or WRITER * is_checked
                    needed = Requirement((Lock(address, cls, ""),), plain(cls), name, site.span, site.holding, mode)
                    yield caller, needed._replace(is_checked=is_checked, guards=site.guards, premises=site.premises)


def _in_comments(program: Program) -> Iterator[tuple[Function, Requirement]]:
    """A comment's word stands for the one lock of that name which callers hold, or else which its file takes.

    "The lock" names none, and stands for the only one that any caller holds.
    """
    for path, unit in program.symbols.units.items():
        for name, word in unit.documented_demands:
            if (function := program.symbols.resolve_from(name, path, None)) is None or function.path != path:
                continue
            held = {cls for edge in program.callers(function) for cls in program.entry.at(edge)}
            taken = {a.hold.lock.cls for f in unit.functions for a in f.acquisitions}
            named = [cls for cls in held if _is_called(cls, word)] or [cls for cls in taken if _is_called(cls, word)]
            named = named if word else list(filter(program.excludes, held))
            own = {a.hold.lock.cls for a in function.acquisitions} | {demand.lock.cls for demand in function.demands}
            if len(named) == 1 and named[0] not in own:
                lock = Lock(ANY, named[0], "")
                needed = Requirement((lock,), plain(lock.cls), function.name, function.span, is_comment=True)
                yield function, needed._replace(doubt=_doubt(function, lock.cls in held))


def _doubt(function: Function, is_obeyed: bool) -> str:
    """Nothing checks a comment, so it may be out of date. And a read without the lock is often harmless."""
    if not is_obeyed:
        return "that the comment still holds, as no caller obeys it"
    changes = function.sets or any(access.write for access in function.accesses)
    return "" if changes else f"that it matters, as `{function.name}` itself changes nothing"


def _is_called(cls: str, word: str) -> bool:
    return plain(cls).rpartition(".")[2] == word
