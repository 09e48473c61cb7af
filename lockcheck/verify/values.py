"""The values and the memory of one path through calls.

A load is a term with the version of its field. Two loads agree until a store, or a call that may write, comes between.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from lockcheck.ir.facts import Function
from lockcheck.ir.graph import Block, Call, Graph
from lockcheck.ir.ranges import Range, constraint, contains, meet, range_of
from lockcheck.ir.terms import (
    ANY,
    APPLY,
    ASSIGNED,
    CONST,
    FIELD,
    GLOBAL,
    INDEX,
    LOAD,
    LOCAL,
    ONE,
    OP,
    OPAQUE,
    OUTER,
    PARAM,
    PHI,
    VALUE,
    ZERO,
    Term,
    binary,
    member,
    object_of,
    outer,
    parts,
    place_name,
    size,
)
from lockcheck.verify.bindings import Bindings

_LARGEST_TERM = 80
_FACT, _MEMORY, _EPOCH, _LOCAL_EPOCH, TURNS = "fact", "memory", "epoch", "local epoch", "turns"
_EXPOSED = "exposed"
_SAME, _COVERS, _OVERLAPS, _APART = "same", "covers", "may overlap", "apart"


class _Store(NamedTuple):
    address: Term
    value: Term
    stamp: Term
    """The version of whatever it may have changed."""


@dataclass(slots=True, eq=False, repr=False)
class Frame:
    """One call of a function. Terms hold frames, and are put in order by their `repr`, so that must be short."""

    function: Function
    graph: Graph
    stop: int
    """Its place in the route; -1 for a call beside the route, which returns."""
    caller: Frame | None = None
    resumes: tuple[Block, int] | None = None
    """The call in `caller` that it returns to."""
    heads: list[Block] = field(default_factory=list)
    """Those of its loops."""
    flags: set[Term] = field(default_factory=set)


class Values(Bindings):
    def __init__(self, volatile: bool, clear: frozenset[str]) -> None:
        super().__init__()
        self.clear = clear
        self.volatile = volatile
        """Whether any call, and any other task while this one waits or holds no lock, may write any field."""
        self.place: Hashable = None
        """The step that is being taken. What nothing is known of is a new value at each."""
        self._turn_keys: dict[tuple[Frame, int], list[Hashable]] = {}

    def fresh(self, frame: Frame, name: Hashable, number: int = 1 << 30) -> Term:
        """A value that is another in each turn of the loops that lie before `number`."""
        if not frame.heads:
            return (VALUE, (frame, name))
        keys = self._turn_keys.get((frame, number))
        if keys is None:
            keys = self._turn_keys[frame, number] = [(TURNS, frame, h) for h in frame.heads if h.first_value <= number]
        self.read.update(keys)
        return (VALUE, (frame, name, *[len(turns) if turns else 0 for turns in map(self.values.get, keys)]))

    def of(self, frame: Frame, term: Term) -> Term:
        """A term of a frame's graph, as it is now."""
        tag = term[0]
        if tag == CONST and term[1] is not None:
            return term
        if tag == FIELD:
            return member(self.of(frame, term[1]), term[2])
        if tag == LOAD:
            return self._load(self.of(frame, term[1]))
        if tag == PARAM:
            return self.get((frame, term), term)  # type: ignore[no-any-return]
        if tag in (VALUE, PHI):
            return self.get((frame, term)) or self.fresh(frame, term[1], term[1])
        if tag == OP:
            left, right = self.of(frame, term[2]), self.of(frame, term[3])
            if left == right and term[1] in ("==", "<"):
                if not self.volatile and left[0] in (LOAD, APPLY):
                    # Code that compares memory with what it read there before expects a change.
                    return self.fresh(frame, (self.place, term))
                return ONE if term[1] == "==" else ZERO
            return binary(term[1], left, right)
        if tag == OUTER:
            return outer(self.of(frame, term[1]), term[2])
        if tag == INDEX:
            return (INDEX, self.of(frame, term[1]), self.of(frame, term[2]))
        if tag == APPLY:
            return self.get((frame, term)) or self.applied(frame, term[1], [self.of(frame, t) for t in term[2:]])
        if tag == LOCAL:
            return (LOCAL, term[1], frame)
        if tag == OPAQUE or term[1:] == (None, ""):
            self.place = (self.place, term)
            return self.fresh(frame, self.place)
        return term

    def applied(self, frame: Frame, name: str, arguments: list[Term]) -> Term:
        """The answer of a predicate, which may read whatever its arguments point to."""
        if name == ASSIGNED:
            return self._assigned(*arguments)
        if self.volatile and name[0] != "(":
            self.place = (self.place, name)
            return self.fresh(frame, self.place)
        read = [self._load(a) for a in arguments if a[0] in (FIELD, LOCAL) and name[0] != "("]
        return (APPLY, name, *arguments, *read)

    def _assigned(self, value: Term, least: Term, greatest: Term) -> Term:
        """A value mostly fits the variable that it is given to, but only a refutation needs that shown."""
        if not self.volatile or (value[:2] == (APPLY, ASSIGNED) and value[3:] == (least, greatest)):
            return value
        low, high, _ = self.range_of(value)
        is_named = value[0] == CONST and value[1] is None
        fits = is_named or least[1] <= low <= high <= greatest[1]
        return value if fits else (APPLY, ASSIGNED, value, least, greatest)

    def bind(self, frame: Frame, term: Term, value: Term) -> None:
        self.put((frame, term), value if size(value) <= _LARGEST_TERM else self.fresh(frame, (self.place, term)))

    def range_of(self, value: Term) -> Range:
        return range_of(value, lambda term: self.get((_FACT, term)))

    def assume(self, value: Term, wanted: Range) -> bool:
        """False if the value cannot be one of those wanted."""
        if value[0] == OP and value[1] in ("==", "<"):
            may_fail, may_hold = contains(wanted, 0), contains(wanted, 1)
            if may_fail == may_hold:
                return may_hold
            value, wanted = constraint(value, may_hold)
        while value[0] == OUTER:
            value = value[1]
        known = self.range_of(value)
        common = meet(known, wanted)
        if common is not None and common != known and value[:3] != (CONST, None, ""):
            self.put((_FACT, value), common)
        return common is not None

    def ask_again(self, test: Term) -> None:
        """What is known of the memory and the predicates that it reads may no longer be so."""
        for part in parts(test):
            if part[0] in (LOAD, APPLY, OP):
                self.put((_FACT, part), None)

    def facts(self) -> list[Term]:
        """The terms that the path has learnt something about."""
        return [key[1] for key, known in self.values.items() if known and type(key) is tuple and key[0] == _FACT]

    def store(self, frame: Frame, address: Term, value: Term) -> None:
        stamp = self.fresh(frame, self.place)
        if self.volatile:
            self._forget_aliases(frame, address)
            self.expose(value)
        region, epoch, version, stores = self._region(address)
        if region[0] == LOCAL:
            kept = [store for store in stores if _relation(address, store.address) not in (_SAME, _COVERS)]
        else:
            # A field of another pointer may be this very one.
            kept, version = [store for store in stores if _relation(address, store.address) == _APART], stamp
        stored = _Store(address, value if size(value) <= _LARGEST_TERM else ANY, stamp)
        self.put((_MEMORY, region), (epoch, version, (*kept, stored)))

    def _forget_aliases(self, frame: Frame, address: Term) -> None:
        """A pointer to a number may point to any field, and one of unknown origin into any exposed local."""
        root, name, stamp = object_of(address), _name_of(address), self.fresh(frame, self.place)
        if root[0] not in (LOCAL, PARAM, GLOBAL):
            for local in (*self.get(_EXPOSED, ()), *(part for part in parts(root) if part[0] == LOCAL)):
                self.forget(frame, local)
        if root[0] != LOCAL and not name:
            self.put(_EPOCH, stamp)
            return
        is_exposed = root[0] == LOCAL and root in self.get(_EXPOSED, ())
        for region in ("", name) if is_exposed else ("",):
            self.put((_MEMORY, (FIELD, region)), (self.get(_EPOCH), stamp, ()))

    def expose(self, pointer: Term) -> None:
        """From now on, a pointer of unknown origin may be this one."""
        root = object_of(pointer)
        if self.volatile and root[0] == LOCAL and root not in (exposed := self.get(_EXPOSED, ())):
            self.put(_EXPOSED, (*exposed, root))

    def forget(self, frame: Frame, address: Term) -> None:
        """All of the field, or of the local object, may have changed."""
        region, epoch, _, _ = self._region(address)
        self.put((_MEMORY, region), (epoch, self.fresh(frame, self.place), ()))

    def let_time_pass(self, frame: Frame, locals_too: bool = False) -> None:
        if self.volatile:
            self.begin()
            for key in (_EPOCH, _LOCAL_EPOCH) if locals_too else (_EPOCH,):
                self.put(key, self.fresh(frame, self.place))

    def escape(self, call: Call, frame: Frame, arguments: list[Term]) -> None:
        """A callee that is not followed may change the local objects that it is given."""
        for argument in arguments:
            if object_of(argument)[0] == LOCAL:
                self.forget(frame, argument)
                self.expose(argument)
        for output in call.outputs:
            if output.address not in call.arguments and not self.volatile:
                self.bind(frame, output.after, self.of(frame, output.before))
            else:
                self.bind(frame, output.after, self.fresh(frame, output.after[1], output.after[1]))

    def _region(self, address: Term) -> tuple[Term, Hashable, Hashable, tuple[_Store, ...]]:
        """The memory that may overlap with an address: its epoch, its version, and what is known to be in it."""
        root = object_of(address)
        name = _name_of(address) if self.volatile else place_name(address) or ""
        region = root if root[0] == LOCAL else (FIELD, name)
        epoch = self.get(_LOCAL_EPOCH if root[0] == LOCAL else _EPOCH) if self.volatile else None
        known = self.get((_MEMORY, region))
        return (region, epoch, known[1], known[2]) if known and known[0] == epoch else (region, epoch, None, ())

    def _load(self, address: Term) -> Term:
        _, epoch, version, stores = self._region(address)
        for stored, value, stamp in reversed(stores):
            relation = _relation(stored, address)
            if (relation == _SAME and value != ANY) or (relation == _COVERS and value == ZERO):
                return value
            if relation != _APART:
                return (LOAD, address, epoch, stamp)
        return ZERO if self.clear and place_name(address) in self.clear else (LOAD, address, epoch, version)


def _name_of(address: Term) -> str:
    """The field or the global that an address lies in. Empty for what a pointer to a number points to."""
    while address[0] == INDEX:
        address = address[1]
    return address[-1] if address[0] in (FIELD, GLOBAL) else ""


def _steps(address: Term) -> list[Term]:
    """From the object to the address: the object, then each member or index."""
    steps = []
    while address[0] in (FIELD, INDEX):
        steps.append((address[0], address[2]))
        address = address[1]
    return [address, *reversed(steps)]


def _relation(first: Term, second: Term) -> str:
    """Only parts of one object are known to be apart: two pointers may lead to one object."""
    if first == second:
        return _SAME
    if first[0] == second[0] == FIELD and first[1] == second[1]:
        return _APART if _owner(first[2]) == _owner(second[2]) else _OVERLAPS
    ours, theirs = _steps(first), _steps(second)
    for at, (one, other) in enumerate(zip(ours, theirs, strict=False)):
        if one != other:
            return _APART if at and _are_siblings(one, other) else _OVERLAPS
    return _COVERS if len(ours) < len(theirs) else _OVERLAPS


def _owner(field: str) -> str:
    return field.partition(".")[0]


def _are_siblings(first: Term, second: Term) -> bool:
    if first[0] == second[0] == FIELD:
        return _owner(first[1]) == _owner(second[1])
    indices = {step[1][1] for step in (first, second) if step[0] == INDEX and step[1][0] == CONST}
    return len(indices - {None}) == 2
