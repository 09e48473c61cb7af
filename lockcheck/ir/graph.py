"""One function as a control-flow graph, in static single assignment form.

A run makes millions of its parts, and a `Struct` is several times quicker to make than a dataclass.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct, field

from lockcheck.ir.results import UnreadKind
from lockcheck.ir.terms import Term

Span = int
"""A stretch of a file's text: its offset and its length, in one number."""

SPAN_BITS = 10
LONGEST_SPAN = (1 << SPAN_BITS) - 1
_NAME_BITS, _TEXT_BITS = 6, 20
_LONGEST_NAME = (1 << _NAME_BITS) - 1
BARE_MACRO = ";"
"""Ends the callee that stands for an unread macro with no arguments, which may reach any variable."""
LONGEST_GENERATED = 1 << _TEXT_BITS
_GENERATED = 1 << 52


def span_of(start: int, end: int) -> Span:
    length = end - start
    return start << SPAN_BITS | (length if length < LONGEST_SPAN else LONGEST_SPAN)


def generated_offset(use: int, length: int) -> int:
    """Where the text that a macro writes at file scope is taken to start: past every file, so that its spans differ.

    The number holds the offset and length of the macro's name, and leaves room for offsets in that text.
    """
    return _GENERATED | (use << _NAME_BITS | min(length, _LONGEST_NAME)) << _TEXT_BITS


def source_range(start: int, end: int) -> tuple[int, int]:
    """In the file. For text that a macro writes, that of the macro's name."""
    if start < _GENERATED:
        return start, end
    use = (start - _GENERATED) >> _TEXT_BITS
    return use >> _NAME_BITS, (use >> _NAME_BITS) + (use & _LONGEST_NAME)


def span_range(span: Span) -> tuple[int, int]:
    return source_range(span >> SPAN_BITS, (span >> SPAN_BITS) + (span & LONGEST_SPAN))


class Unreadable(Exception):
    """A function or file cannot be analysed. The message says why."""


class Output(NamedTuple):
    """A variable that a callee can set, because it has its address."""

    address: Term
    before: Term
    after: Term


class Call(Struct, eq=False, gc=False):
    callee: str
    """A primitive's name, a function's symbol, or a slot."""
    arguments: tuple[Term, ...]
    result: Term
    number: int
    """Of the VALUE that stands for this one execution."""
    span: Span
    indirect: bool = False
    used: bool = True
    reloads: tuple[str, ...] = ()
    """The pointer fields that the text of its lock argument reads."""
    outputs: tuple[Output, ...] = ()
    pointer: Term | None = None
    """What an indirect call goes through."""


class Needs(NamedTuple):
    """One of some locks must be held."""

    by: str
    """The call or the variable that says so."""
    locks: tuple[Term, ...]


class Read(Struct, eq=False, gc=False):
    address: Term
    span: Span
    unordered: bool
    guardable: bool
    """A lock may well be meant for it: it lies beside one, is a global, or is a collection."""
    walks: bool = False
    needs: Needs | None = None


class Write(Struct, eq=False, gc=False):
    address: Term
    value: Term
    span: Span
    unordered: bool
    guardable: bool
    retargets: bool = False
    """It sets a pointer to a struct."""
    updates: bool = False
    """The new value is worked out from the old one."""
    is_number: bool = False
    """It sets one number. Only the graphs with all accesses tell."""


class Snapshot(Struct, eq=False, gc=False):
    """`value` keeps what `source` is now, before a write changes it."""

    value: Term
    source: Term


class Found(Struct, eq=False, gc=False):
    """`value` is an element of a collection, on which no reference was taken."""

    value: Term
    collection: Term
    span: Span
    walk: Span = 0
    """The loop that goes on from this element, if any."""
    lookahead: bool = False
    lockless: bool = False


Instruction = Call | Read | Write | Snapshot | Found


class Condition(Struct, eq=False, gc=False):
    """A test that every path to a block has passed, and the one before it."""

    test: Term
    truth: bool
    before: Condition | None
    depth: int
    block: int = -1
    """The index of the block that makes the test; -1 where one of several tests has passed."""


class Block(Struct, eq=False):
    """Blocks are numbered so that only the edges into a loop's head go backward."""

    index: int
    condition: Condition | None
    dominator: Block | None = None
    """The last block that every path to this one has passed."""
    code: list[Instruction] = field(default_factory=list)
    moves: tuple[tuple[Term, Term], ...] = ()
    """The PHI terms that are set on leaving, with their values."""
    successors: tuple[Block, ...] = ()
    """With a `test`, the true one and then the false one. With none and no `result`, the path dies."""
    test: Term | None = None
    result: Term | None = None
    span: Span = 0
    """Of the test, the return or the jump."""
    is_busy: bool = False
    """It has a statement that leaves no instruction, such as a write to a register."""
    first_value: int = 0
    """On a loop's head: values with this number or a higher one change with each turn."""

    def __repr__(self) -> str:
        """Its fields would spell out the whole graph, once for each path."""
        return f"Block({self.index})"

    def dominators(self) -> Iterator[Block]:
        """The nearest first."""
        block = self.dominator
        while block is not None:
            yield block
            block = block.dominator

    def conditions(self) -> Iterator[Condition]:
        """The tests that every path to it has passed, the last one first."""
        condition = self.condition
        while condition is not None:
            yield condition
            condition = condition.before


class Annotation(NamedTuple):
    verb: str
    """`acquires`, `releases` or `must_hold`."""
    lock: Term


class Flow(NamedTuple):
    """A function pointer gets into a slot: from a function's symbol, or from another slot."""

    slot: str
    source: str
    from_slot: bool = False
    table: str = ""
    """The variable whose initialiser puts it there, along with its fellow operations."""
    owner: str = ""
    """The field or global that is, or points to, the struct into which a statement stores it."""


def parameter_slot(symbol: str, index: int) -> str:
    return f"{symbol}#{index}"


class Graph(Struct, eq=False):
    name: str
    symbol: str
    """The name, qualified by the file that defines it."""
    span: Span
    returns_pointer: bool
    returns_value: bool = True
    blocks: list[Block] = field(default_factory=list)
    names: dict[Term, str] = field(default_factory=dict)
    """The variable that first held each value, for messages."""
    annotations: list[Annotation] = field(default_factory=list)
    modes: dict[Term, str] = field(default_factory=dict)
    """How the locks of `must_hold` are to be held, where the annotation says so."""
    guards: dict[Term, Needs] = field(default_factory=dict)
    """The addresses that it uses and whose declarations name a guard."""
    is_unchecked: bool = False
    """An attribute turns the checking of annotations off in it."""
    flows: list[Flow] = field(default_factory=list)
    countdowns: dict[Term, tuple[Term, int]] = field(default_factory=dict)
    """The results of decrements, each with the count's address and the value that says that it has come to zero."""
    initial: list[str] = field(default_factory=list)
    """The named constants that initialisers give to members, as `field=NAME`."""
    callees: dict[str, str] = field(default_factory=dict)
    """The functions that it calls and whose body is in reach, each with the file that holds it."""
    enclosed: dict[Span, str] = field(default_factory=dict)
    """The uses of macros that begin with a lock and end with an unlock, each with the macro's symbol."""
    flags: int = 0
    """A bit for each parameter that is neither a pointer nor a struct."""
    unread: list[tuple[UnreadKind, str]] = field(default_factory=list)
    """What the front end or the flow pass left out of this function, each with the reason."""
    choices: tuple[str, ...] = ()
    """The answers to `#if` that it needs, other than the default ones. Each is a short phrase."""

    _predecessors: dict[Block, list[Block]] | None = None

    @property
    def predecessors(self) -> dict[Block, list[Block]]:
        if self._predecessors is None:
            self._predecessors = {}
            for block in self.blocks:
                for successor in block.successors:
                    self._predecessors.setdefault(successor, []).append(block)
        return self._predecessors

    def dismantle(self) -> None:
        """Cuts the loops, so that the blocks are freed without the cycle collector."""
        for block in self.blocks:
            block.successors = ()
