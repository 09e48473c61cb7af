"""Lowers a function for `verify`, which must not rule out a path that can be taken.

The usual graph lets a variable stand for the memory that it was read from. Here each such value is taken at its own
moment, and the graph also says what casts, initialisers and inert calls do.
"""

from collections.abc import Callable

from tree_sitter import Node

from lockcheck.frontend.lower.expressions import Frame, child
from lockcheck.frontend.lower.graph_builder import LoopHead
from lockcheck.frontend.lower.statement_macros import StatementMacros
from lockcheck.frontend.names.integers import basic_type
from lockcheck.frontend.names.records import CALLABLE, Record
from lockcheck.frontend.names.scope import Scope
from lockcheck.frontend.text.declarations import Declared, read_declaration
from lockcheck.ir.graph import Call, Graph, Output, Snapshot, Span, Write
from lockcheck.ir.terms import (
    ADDRESSES,
    ANY,
    APPLY,
    ASSIGNED,
    CONST,
    INDEX,
    LOAD,
    LOCAL,
    PHI,
    VALUE,
    ZERO,
    Term,
    binary,
    const,
    object_of,
    tags_in,
)

_KEEPS_VALUES = ("long", "int", "void")
_FITS_ANY_TYPE = range(128)


class ExactLowering(StatementMacros):
    __slots__ = ("_addresses", "_outputs_seen", "declarations")

    def __init__(self, graph: Graph, scope: Scope, frame: Frame, accessor: Callable[[Scope, str], Term | None]) -> None:
        super().__init__(graph, scope, frame, accessor)
        self._addresses: dict[Term, None] = {}
        self._outputs_seen = 0
        self.declarations: list[tuple[int, Declared]] = []
        """Of the variables in scope, each with its place in `shadowed`."""

    def declare_parameter(self, declared: Declared, term: Term) -> None:
        super().declare_parameter(declared, term)
        self.declarations.append((-1, declared))
        if declared.name:
            self.variables[declared.name] = self._assigned(declared.name, term)

    def declare_plain(self, declared: Declared, constant: Term | None = None) -> None:
        self.declarations.append((len(self.shadowed), declared))
        super().declare_plain(declared, constant)

    def _declare(self, declared: Declared, record: Record | None, static: bool, initial: Node | None) -> bool:
        self.declarations.append((len(self.shadowed), declared))
        return super()._declare(declared, record, static, initial)

    def close_scope(self, opened: tuple[int, int, int]) -> None:
        super().close_scope(opened)
        self.declarations = [entry for entry in self.declarations if entry[0] < len(self.shadowed)]

    def _basic_type(self, name: str) -> list[str]:
        declared = next((declared for _, declared in reversed(self.declarations) if declared.name == name), None)
        return basic_type(declared, self.scope) if declared else []

    def _assigned(self, name: str, term: Term) -> Term:
        """What a variable holds once it is given a value."""
        words = self._basic_type(name)
        if "bool" in words or "_Bool" in words:
            return binary("!=", term, ZERO)
        bits = 8 if "char" in words else 16 if "short" in words else 64 if "long" in words else 32
        if bits >= 32 and "unsigned" not in words:
            return term
        low = 0 if "unsigned" in words else -1 << bits - 1
        if term[0] == CONST:
            return (
                term
                if term[1] is None or 0 <= term[1] - low < 1 << bits
                else const((term[1] - low) % (1 << bits) + low)
            )
        return (APPLY, ASSIGNED, term, const(low), const(low + (1 << bits) - 1))

    def is_unsigned(self, operand: Node) -> bool:
        return "unsigned" in self._basic_type(self.source(operand))

    def set_variable(self, name: str, term: Term) -> Term:
        # What a callee left in the variable has its type already.
        is_output = any(term == output.after for output in self.outputs[-1:])
        return super().set_variable(name, self._as_it_is_now(term if is_output else self._assigned(name, term)))

    def _as_it_is_now(self, term: Term) -> Term:
        if not tags_in(term).isdisjoint((LOAD, APPLY)):
            source, term = term, self.unknown()
            self.block.code.append(Snapshot(term, source))
        return term

    def load(self, address: Term, span: Span) -> Term:
        if address[0] == LOCAL and address[1] in self.variables:
            return self.variables[address[1]]
        self._spill(address)
        return super().load(address, span)

    def store(self, target: Node, term: Term, op: str) -> Term:
        term = super().store(target, self._as_it_is_now(term), op)
        code = self.block.code
        if code and type(write := code[-1]) is Write and write.span == self.span(target):
            code.pop()
            if self.type is not None and self.type is not CALLABLE and not self.is_pointer:
                self._write_anywhere(write.address)
            spilled = self._spill(write.address)
            code.append(write)
            for name in spilled:
                self.set_variable(name, (LOAD, (LOCAL, name)))
        return term

    def _spill(self, pointer: Term) -> list[str]:
        """Puts the variables that a pointer may point to into memory."""
        names = self._exposed(()) if pointer[0] in (PHI, VALUE, LOAD) else []
        self.block.code += [Write((LOCAL, name), self.variables[name], 0, True, False) for name in names]
        return names

    def _write_anywhere(self, whole: Term) -> None:
        """Memory is kept by field, and a write to a whole struct names none of them."""
        if object_of(whole)[0] not in (LOCAL, CONST):
            self.block.code.append(Write(ANY, ANY, 0, True, False))

    def converted(self, term: Term, target: str, operand: Node) -> Term:
        if target in ("bool", "_Bool"):
            return binary("!=", term, ZERO)
        if "*" in target or target in _KEEPS_VALUES or (term[0] == CONST and term[1] in _FITS_ANY_TYPE):
            return term
        own = self._basic_type(self.source(operand))
        named = read_declaration(f"{target} x", self.scope.language.attributes) if own else ()
        is_its_own = any(basic_type(declared, self.scope) == own for declared in named)
        return term if is_its_own else (APPLY, f"({target})", term)

    def given_to_inert(self, values: list[Term], arguments: Node) -> None:
        span = self.span(arguments)
        self.block.code += [Write(v, ANY, span, True, False) for v in values if v[0] in ADDRESSES or v[0] == INDEX]
        if values and values[0] != ANY:
            # As with `memset`, what is written comes first.
            self._write_anywhere(values[0])

    def initialise(self, address: Term, record: Record | None, initial: Node) -> None:
        """A write of zero to the whole object stands for the members that are left out."""
        entries = initial.named_children if initial.type == "initializer_list" else [initial]
        named = [e for e in entries if e.type == "initializer_pair" and e.child_count == 3 and self.source(e)[0] == "."]
        is_whole = initial.type == "initializer_list" and all(e in named or self.source(e) == "0" for e in entries)
        span = self.span(initial)
        self.block.code.append(Write(address, ZERO if is_whole else ANY, span, True, False))
        for entry in entries:
            given = child(entry, 2) if entry in named else entry
            is_nested = entry in named and given.type == "initializer_list"
            value = ANY if is_nested else self.value(given)
            if entry in named:
                self.type = record
                member = self.follow(address, self.source(child(entry, 0))[1:].strip(), span)
                if is_nested:
                    self.initialise(member, self.type, given)
                else:
                    self.block.code.append(Write(member, value, span, True, False))

    def emit_call(self, callee: str, values: tuple[Term, ...], span: Span, used: bool, repeatable: bool) -> Term:
        """Any callee may set a variable whose address was put away."""
        outputs = [Output((LOCAL, name), self.variables[name], self.unknown()) for name in self._exposed(values)]
        for output in outputs:
            super().set_variable(output.address[1], output.after)
        result = super().emit_call(callee, values, span, used, repeatable)
        if type(call := self.block.code[-1]) is Call:
            call.outputs = tuple(outputs)
        return result

    def loop_head(self, assigned: list[str]) -> LoopHead:
        return super().loop_head([*assigned, *self._exposed(())])

    def _exposed(self, passed: tuple[Term, ...]) -> list[str]:
        for output in self.outputs[self._outputs_seen :]:
            self._addresses[output.address] = None
        self._outputs_seen = len(self.outputs)
        return [address[1] for address in self._addresses if address not in passed and address[1] in self.variables]
