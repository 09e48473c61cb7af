"""Lowers a function for `verify`, which must not rule out a path that can be taken.

The usual graph lets a variable stand for the memory that it was read from. Here each such value is taken at its own
moment, and the graph also says what casts, initialisers and inert calls do.
"""

from tree_sitter import Node

from lockcheck.frontend.lower.expressions import child
from lockcheck.frontend.lower.graph_builder import LoopHead
from lockcheck.frontend.lower.statement_macros import StatementMacros
from lockcheck.frontend.names.records import Record
from lockcheck.ir.graph import Call, Output, Snapshot, Span, Write
from lockcheck.ir.terms import ADDRESSES, ANY, APPLY, CONST, INDEX, LOAD, LOCAL, ZERO, Term, binary, tags_in

_KEEPS_VALUES = ("long", "int", "void")
_FITS_ANY_TYPE = range(128)


class ExactLowering(StatementMacros):
    __slots__ = ()

    def set_variable(self, name: str, term: Term) -> Term:
        if not tags_in(term).isdisjoint((LOAD, APPLY)):
            source, term = term, self.unknown()
            self.block.code.append(Snapshot(term, source))
        return super().set_variable(name, term)

    def converted(self, term: Term, target: str) -> Term:
        if target in ("bool", "_Bool"):
            return binary("!=", term, ZERO)
        if "*" in target or target in _KEEPS_VALUES or (term[0] == CONST and term[1] in _FITS_ANY_TYPE):
            return term
        return (APPLY, f"({target})", term)

    def given_to_inert(self, values: list[Term], arguments: Node) -> None:
        span = self.span(arguments)
        self.block.code += [Write(v, ANY, span, True, False) for v in values if v[0] in ADDRESSES or v[0] == INDEX]

    def initialise(self, address: Term, record: Record | None, initial: Node) -> None:
        """A write of zero to the whole object stands for the members that are left out."""
        entries = initial.named_children if initial.type == "initializer_list" else [initial]
        named = [e for e in entries if e.type == "initializer_pair" and e.child_count == 3 and self.source(e)[0] == "."]
        is_whole = initial.type == "initializer_list" and all(e in named or self.source(e) == "0" for e in entries)
        span = self.span(initial)
        self.block.code.append(Write(address, ZERO if is_whole else ANY, span, True, False))
        for entry in entries:
            value = self.value(child(entry, 2) if entry in named else entry)
            if entry in named:
                self.type = record
                member = self.follow(address, self.source(child(entry, 0))[1:].strip(), span)
                self.block.code.append(Write(member, value, span, True, False))

    def emit_call(self, callee: str, values: tuple[Term, ...], span: Span, used: bool, repeatable: bool) -> Term:
        """Any callee may set a variable whose address was put away."""
        outputs = [Output((LOCAL, name), self.variables[name], self.unknown()) for name in self._exposed(values)]
        for output in outputs:
            self.set_variable(output.address[1], output.after)
        result = super().emit_call(callee, values, span, used, repeatable)
        if type(call := self.block.code[-1]) is Call:
            call.outputs = tuple(outputs)
        return result

    def loop_head(self, assigned: list[str]) -> LoopHead:
        return super().loop_head([*assigned, *self._exposed(())])

    def _exposed(self, passed: tuple[Term, ...]) -> list[str]:
        addresses = dict.fromkeys(output.address for output in self.outputs)
        return [address[1] for address in addresses if address not in passed and address[1] in self.variables]
