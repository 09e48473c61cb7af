"""Lowers a function for the search for races, which needs every access to memory that a thread could share.

The usual graph keeps only the reads that a lock may be meant for, and treats each scalar local as a value.
"""

import re
from collections.abc import Callable

from tree_sitter import Node

from lockcheck.frontend.lower.expressions import Frame
from lockcheck.frontend.lower.statement_macros import StatementMacros
from lockcheck.frontend.names.records import Record
from lockcheck.frontend.names.scope import Scope
from lockcheck.frontend.text.declarations import Declared, read_declaration
from lockcheck.ir.graph import Graph, Read, Span, Write
from lockcheck.ir.terms import ADDRESSES, ANY, GLOBAL, INDEX, LOAD, LOCAL, Term, parts
from lockcheck.packs.schema import Primitive

_QUALIFIER = r"\b(?:_Atomic|atomic_\w+|sig_atomic_t|volatile|__thread|_Thread_local|thread_local)\b"
_PER_THREAD = frozenset(("__thread", "_Thread_local", "thread_local"))
_ADDRESS_TAKEN = re.compile(r"(?<![&\w\]])&(\w++)(?!\s*+(?:->|\[))")
_NUMBER = re.compile(r"enum \w*|u?int\w+_t|s?size_t|(?:time|off|pid)_t")
"""Enumerations, and the integer types of the C library, whose headers may be out of reach."""
_DEEPEST_TYPEDEF = 8


class AccessLowering(StatementMacros):
    """An atomic variable is announced by a read that is both `unordered` and `guardable`."""

    __slots__ = ("exposed", "numbers", "qualified", "volatile")

    def __init__(self, graph: Graph, scope: Scope, frame: Frame, accessor: Callable[[Scope, str], Term | None]) -> None:
        super().__init__(graph, scope, frame, lambda home, name: None)
        body = scope.index.functions.get(graph.name)
        self.qualified = {
            word[0]: declaration[: word.end()]
            for declaration in reversed(re.findall(rf"{_QUALIFIER}[^;{{}}=]*", body[3] if body else ""))
            for word in re.finditer(r"\w+", declaration)
        }
        """Each local that has a qualifier, with its declaration from there on."""
        self.exposed = frozenset(_ADDRESS_TAKEN.findall(frame.parsed.text))
        self.volatile: set[Term] = set()
        self.numbers: set[Term] = set()

    def declare(self, name: str, record: Record | None, term: Term) -> None:
        """A variable whose address is taken lives in memory."""
        if name in self.exposed:
            self.declare_object(Declared(name, ""), record, False)
            self.block.code.append(Write((LOCAL, name), term, 0, True, False))
        else:
            super().declare(name, record, term)

    def initialise(self, address: Term, record: Record | None, initial: Node) -> None:
        """Pointers in an initialiser are followed. Nothing else can see the object yet."""
        for entry in initial.named_children if initial.type == "initializer_list" else (initial,):
            is_named = entry.type == "initializer_pair" and entry.child_count == 3
            value = self.value(entry.children[2] if is_named else entry)
            if is_named and record is not None and (name := self.source(entry.children[0])[1:].strip()).isidentifier():
                self.type = record
                self.block.code.append(Write(self.member_of(address, name), value, 0, True, False))

    def named_address(self, name: str, span: Span) -> Term:
        address = super().named_address(name, span)
        if name in self.objects:
            words = self._qualifiers(f"{self.qualified.get(name, '')} {self.objects[name].declared.base}")
            self._note_type(address, self.objects[name].declared if address[0] == GLOBAL else None)
        elif address[0] == GLOBAL:
            # What no header in reach declares may be a macro for a thread's own variable, as `errno` is.
            words = self._qualifiers(self.scope.prototype(name) or "thread_local")
            if self.scope.home(f"object {name}"):
                words = set()
            self._note_type(address, self.scope.symbol(name).declared)
        else:
            return address
        self.guardable = True
        return self._qualified(address, words) if words.isdisjoint(_PER_THREAD) else (LOCAL, f"{name} of this thread")

    def member_of(self, address: Term, name: str) -> Term:
        """A member whose declaration cannot be read may be atomic."""
        declaration = self.type.declaration(name) if self.type else ""
        words = self._qualifiers(declaration or "_Atomic") if self.type else set()
        address = super().member_of(address, name)
        self._note_type(address, self._declared(name, declaration))
        return self._qualified(address, words)

    def _note_type(self, address: Term, declared: Declared | None) -> None:
        for _ in range(_DEEPEST_TYPEDEF):
            if declared is None or declared.pointer or declared.array or declared.callable:
                return
            if _NUMBER.fullmatch(name := declared.base) or (declared.keywords and not name):
                return self.numbers.add(address)
            declared = self._declared(name, self.scope.prototype(name).partition("typedef")[2])

    def _declared(self, name: str, text: str) -> Declared | None:
        return next((each for each in read_declaration(text, self.language.attributes) if each.name == name), None)

    def _qualifiers(self, declaration: str) -> set[str]:
        """Its own, and those of the typedefs that it uses."""
        texts = [declaration.partition("=")[0]]
        for text in texts:
            named = (self.scope.prototype(word) for word in re.findall(r"\w+", text) if len(texts) < _DEEPEST_TYPEDEF)
            texts += [each for each in named if "typedef" in each and "{" not in each and each not in texts]
        return set(re.findall(_QUALIFIER, " ".join(texts)))

    def _qualified(self, address: Term, words: set[str]) -> Term:
        if words == {"volatile"}:
            self.volatile.add(address)
        elif words:
            self.block.code.append(Read(address, 0, True, True))
        return address

    def _is_marked(self, address: Term) -> bool:
        return self.unordered or (bool(self.volatile) and not self.volatile.isdisjoint(parts(address)))

    def value(self, node: Node) -> Term:
        text = self.source(node)
        if node.type == "identifier" and ("-" in text or "." in text) and "(" not in text:
            return self.load(self.path_address(text, self.span(node)), self.span(node))
        return super().value(node)

    def unwanted_value(self, node: Node) -> Term:
        return self.value(node)

    def load(self, address: Term, span: Span) -> Term:
        if self.is_array:
            return address
        self.block.code.append(Read(address, span, self._is_marked(address), False))
        return (LOAD, address)

    def store(self, target: Node, term: Term, op: str) -> Term:
        """To load or store a volatile variable is taken to be lockless on purpose. To update one is still two steps."""
        term = super().store(target, term, op)
        if self.block.code and type(write := self.block.code[-1]) is Write and write.span == self.span(target):
            write.unordered = self.unordered if write.updates else self._is_marked(write.address)
            write.is_number = write.address in self.numbers
        return term

    def _pointer_call(self, node: Node, pointer: Term, arguments: Node) -> Term:
        if pointer[0] == LOAD and pointer[1][0] == GLOBAL and self.source(node.children[0]) not in self.variables:
            self.block.code.append(Read(pointer[1], self.span(node), self.unordered, False))
        return super()._pointer_call(node, pointer, arguments)

    def _touch(self, primitive: Primitive, values: list[Term], span: Span) -> None:
        code, unordered = self.block.code, self.unordered
        code += [Read(values[at], span, unordered, False) for at in primitive.reads if at < len(values)]
        code += [Write(values[at], ANY, span, unordered, False) for at in primitive.writes if at < len(values)]

    def given_to_inert(self, values: list[Term], arguments: Node) -> None:
        """It may be an atomic operation or a signal, by which two threads take turns."""
        for value in values:
            if value[0] in ADDRESSES or value[0] == INDEX:
                self.block.code += (Read(value, 0, True, False), Write(value, ANY, self.span(arguments), True, False))
