"""Lowers a function for the question where a value comes from, which `graph` asks of the whole program."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import lru_cache

from tree_sitter import Node

from lockcheck.frontend.lower.exact import ExactLowering
from lockcheck.frontend.lower.expressions import Frame
from lockcheck.frontend.names.call_kinds import call_kind
from lockcheck.frontend.names.records import Record
from lockcheck.frontend.names.scope import Scope
from lockcheck.frontend.text.brackets import called_names
from lockcheck.frontend.text.declarations import Declared
from lockcheck.ir.graph import Graph, Span, Write
from lockcheck.ir.terms import ANY, APPLY, ASSIGNED, CONST, FIELD, LOAD, LOCAL, OP, UNSET, ZERO, Term, const
from lockcheck.packs.schema import Iterator, Primitive

_INT = (const(-1 << 31), const((1 << 31) - 1))
_UPDATE = r"\s*+(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)"
_DEEPEST_MACRO = 3


def _stores(scope: Scope, name: str, depth: int) -> bool:
    macro = scope.symbol(name).macro
    return macro is not None and (
        _assigns(macro.body, tuple(macro.parameters or ()))
        or (depth > 0 and any(_stores(scope, inner, depth - 1) for inner in _called(macro.body)))
    )


@lru_cache(maxsize=10_000)
def _assigns(text: str, parameters: tuple[str, ...]) -> bool:
    """To a member, or to an argument."""
    targets = re.findall(rf"(->|\.)?\s*+(\w++)\)*+(?:\[[^]]*+\])?{_UPDATE}", text)
    return any(member or name in parameters for member, name in targets)


_called = lru_cache(maxsize=10_000)(called_names)


class OriginLowering(ExactLowering):
    """An exact graph that also tells an error number from an object, and says which bits an update sets."""

    __slots__ = ("unset",)

    def __init__(self, graph: Graph, scope: Scope, frame: Frame, accessor: Callable[[Scope, str], Term | None]) -> None:
        super().__init__(graph, scope, frame, accessor)
        self.unset: set[Term | None] = set()
        """What the variables with no initialiser start with."""

    def declare_plain(self, declared: Declared, constant: Term | None = None) -> None:
        super().declare_plain(declared, constant)
        if constant is None:
            self.unset.add(self.variables.get(declared.name))

    def declare_object(self, declared: Declared, record: Record | None, static: bool) -> None:
        """A write that changes nothing says which struct it is."""
        super().declare_object(declared, record, static)
        if record is not None and not static:
            self.block.code.append(Write((FIELD, (LOCAL, declared.name), record.key("")), UNSET, 0, True, False))

    def _iterate(
        self,
        macro: str,
        node: Node,
        body: Node,
        iterator: Iterator,
        cursors: list[int],
        arguments: list[str],
        span: Span,
    ) -> None:
        """The head of such a loop is not expanded, and may keep its state in a struct that it is given."""
        for at, name in enumerate(text.removeprefix("&") for text in arguments):
            is_given = name in self.variables and self.types.get(name) and at not in (iterator.cursor, *cursors)
            if name in self.objects or (is_given and iterator.collection is None):
                state = self.objects[name].address if name in self.objects else self.variables[name]
                self.block.code.append(Write(state, ANY, span, True, False))
        super()._iterate(macro, node, body, iterator, cursors, arguments, span)

    def _assigned(self, name: str, term: Term) -> Term:
        converted = super()._assigned(name, term)
        if converted is term and term[0] != CONST:
            words = self._basic_type(name)
            if "int" in words and "long" not in words:
                return (APPLY, ASSIGNED, term, *_INT)
        return converted

    def emit_call(self, callee: str, values: tuple[Term, ...], span: Span, used: bool, repeatable: bool) -> Term:
        """Two calls that look alike may make two objects."""
        for at, output in enumerate(self.outputs):
            if output.before in self.unset:
                self.outputs[at] = output._replace(before=UNSET)
        return super().emit_call(callee, values, span, used, False)

    def _inert(self, name: str, node: Node, arguments: Node) -> Term:
        """A macro that does nothing to locks may still store."""
        if call_kind(self.scope, name) == "inert macro" and _stores(self.scope, name, _DEEPEST_MACRO):
            return self._macro_call(name, node, arguments, False, 0)
        return super()._inert(name, node, arguments)

    def given_to_inert(self, values: list[Term], arguments: Node) -> None:
        name = self.source(arguments.prev_sibling) if arguments.prev_sibling else ""
        is_worked_out = name.isupper() and arguments.parent != self.discarded
        if not (
            is_worked_out or any(fnmatchcase(name, pattern) for pattern in self.language.knowledge.names.only_read)
        ):
            super().given_to_inert(values, arguments)

    def unwanted_value(self, node: Node) -> Term:
        is_an_operand = node is self.kept
        return self.value(node) if is_an_operand else super().unwanted_value(node)

    def store(self, target: Node, term: Term, op: str) -> Term:
        result = super().store(target, term, op)
        for write in self.block.code[-1:] if op in ("|", "&") else ():
            if type(write) is Write and write.span == self.span(target):
                write.value = (OP, op, UNSET, term)
        return result

    def _declare(self, declared: Declared, record: Record | None, static: bool, initial: Node | None) -> bool:
        is_automatic = super()._declare(declared, record, static, initial)
        if initial is None:
            self.unset.add(self.variables.get(declared.name))
        return is_automatic

    def _touch(self, primitive: Primitive, values: list[Term], span: Span) -> None:
        """What links or unlinks an element changes no member that a test could ask about."""
        if (
            primitive.unlinks is not None
            or len(values) == 1
            or (primitive.writes in ((0, 1), (1,)) and len(values) == 2)
        ):
            return
        value = ZERO if primitive.writes == (0,) and values[1:2] == [ZERO] and len(values) == 3 else ANY
        if (primitive.writes, primitive.reads, len(values)) == ((0,), (1,), 3) and values[0][0] != FIELD:
            value = (LOAD, values[1])
        self.block.code += [Write(values[at], value, span, True, False) for at in primitive.writes if at < len(values)]
