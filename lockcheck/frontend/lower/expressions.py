"""Lowers expressions to terms, and the reads and writes in them to instructions."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

from msgspec import Struct
from tree_sitter import Node

from lockcheck.frontend.lower.graph_builder import Builder, Exit
from lockcheck.frontend.lower.parsing import DEEPEST_NESTING, GRAMMAR, Parsed, kind_id
from lockcheck.frontend.names.annotations import annotations_in
from lockcheck.frontend.names.member_macros import member_path
from lockcheck.frontend.names.records import CALLABLE, Record
from lockcheck.frontend.names.scope import Scope, Symbol
from lockcheck.frontend.text.constants import number
from lockcheck.frontend.text.declarations import Declared, read_declaration
from lockcheck.ir.graph import (
    LONGEST_SPAN,
    SPAN_BITS,
    Flow,
    Graph,
    Needs,
    Output,
    Read,
    Snapshot,
    Span,
    Write,
    parameter_slot,
)
from lockcheck.ir.terms import (
    ANY,
    APPLY,
    CONST,
    FIELD,
    FUNCTION,
    GLOBAL,
    INDEX,
    LOAD,
    LOCAL,
    ONE,
    OP,
    OUTER,
    PARAM,
    PHI,
    ZERO,
    Term,
    binary,
    const,
    mentions,
    negation,
    outer,
    parts,
    place_name,
    size,
)

IDENTIFIER, PARENTHESIZED, BINARY, UNARY, MEMBER, POINTER, SUBSCRIPT, CALL, COMPOUND = (
    kind_id(name)
    for name in (
        "identifier",
        "parenthesized_expression",
        "binary_expression",
        "unary_expression",
        "field_expression",
        "pointer_expression",
        "subscript_expression",
        "call_expression",
        "compound_statement",
    )
)
_LITERAL = frozenset(map(kind_id, ("number_literal", "string_literal", "sizeof_expression")))
_PATH = re.compile(r"[^\W\d]\w*(?:(?:->|\.)\w+)+")
_OFFSET = re.compile(r"(?:__builtin_)?offsetof\s*+\(([\w\s]++),\s*+(\w++)\s*+\)")
_BYTES = re.compile(r"\(\s*+(?>const\s++|unsigned\s++)*+(?:char|void)\s*+\*\s*+\)")
_TYPEOF = re.compile(r"typeof(?:__)?\s*\(\s*(.*)\)", re.S)
_COMPOSITE = frozenset((OP, LOAD, APPLY, INDEX, FIELD, OUTER))
_LARGEST_TERM = 40
_CHOICE = "?"
"""The variable that carries the value of `?:`, `&&` and `||` through their join."""

Handler = Callable[[Any, Node], Term]


class Frame(Struct, eq=False):
    """The text that is being lowered: a function's body, or a macro's."""

    parsed: Parsed
    offset: int
    pinned: Span = 0
    """In a macro, everything is placed at its use."""
    arguments: tuple[Node, ...] = ()
    """What a pack's `$0`, `$1`... stand for, in the frame `outer`."""
    outer: Frame | None = None


def _owner(address: Term) -> str:
    struct = address[1] if address[0] == FIELD else ANY
    return place_name(struct[1] if struct[0] == LOAD else struct) or ""


class Object(NamedTuple):
    """A local that lives in memory: a struct, an array or a static."""

    address: Term
    declared: Declared


@lru_cache(maxsize=4096)
def _literal(text: str) -> Term:
    value = number(text)
    return (CONST, None, text) if value is None else const(value)


def _operation(op: str, left: Term, right: Term) -> Term:
    return (INDEX, left, right) if op == "+" and left[0] in (FIELD, GLOBAL) else binary(op, left, right)


child: Callable[[Node, int], Node] = Node.child
"""For children that the grammar guarantees."""


class Expressions(Builder):
    """After each method, `type` is the record that its result is or points to."""

    __slots__ = (
        "frame",
        "guardable",
        "held_loads",
        "is_array",
        "is_pointer",
        "kept",
        "language",
        "objects",
        "outputs",
        "scope",
        "text",
        "type",
        "types",
        "unordered",
    )
    handlers: ClassVar[dict[int, Handler]] = {}

    def __init__(self, graph: Graph, scope: Scope, frame: Frame) -> None:
        super().__init__(graph)
        self.scope = scope
        self.language = scope.language
        self.types: dict[str, Record | None] = {}
        self.objects: dict[str, Object] = {}
        self.type: Record | None = None
        self.is_array = False
        self.is_pointer = False
        self.guardable = False
        self.unordered = False
        self.held_loads: set[Term] = set()
        """The addresses whose content a variable was ever given, whole or as an operand."""
        self.outputs: list[Output] = []
        """The variables whose address was taken."""
        self.kept: Node | None = None
        """The expression whose value goes straight into a variable."""
        self.frame = frame
        self.text = frame.parsed.text

    def enter(self, frame: Frame) -> Frame:
        outer, self.frame, self.text = self.frame, frame, frame.parsed.text
        return outer

    def source(self, node: Node) -> str:
        return self.text[node.start_byte : node.end_byte]

    def span(self, node: Node) -> Span:
        frame, start = self.frame, node.start_byte
        length = node.end_byte - start
        return frame.pinned or (frame.offset + start) << SPAN_BITS | (length if length < LONGEST_SPAN else LONGEST_SPAN)

    def value(self, node: Node) -> Term:
        """To the parser a whole access path is one identifier, and so is `typeof(...)`."""
        kind = node.kind_id
        if kind != IDENTIFIER:
            return _HANDLERS[kind](self, node)
        name = self.text[node.start_byte : node.end_byte]
        if name in self.variables:
            self.type = self.types[name]
            return self.variables[name]
        if ("-" in name or "." in name) and "(" not in name:
            span = self.span(node)
            address = self.path_address(name, span)
            if self.is_array:
                return address
            if address[0] == FIELD or self.guardable:
                self.block.code.append(Read(address, span, self.unordered, self.guardable))
            return (LOAD, address)
        constant = self.scope.constants.get(name)
        if constant is None or name in self.objects:
            return self.named_value(name, self.span(node))
        self.type = None
        return constant

    def unwanted_value(self, node: Node) -> Term:
        """Lowers the reads and calls in an expression. Constants are not looked up, so the result may be ANY."""
        kind = node.kind_id
        if kind == IDENTIFIER:
            name = self.text[node.start_byte : node.end_byte]
            if name in self.variables:
                return self.variables[name]
            if name.isidentifier() and name not in self.scope.index.declarations:
                return ANY
        elif kind in _LITERAL:
            return ANY
        elif kind == PARENTHESIZED and (inner := child(node, 1)).kind_id != COMPOUND:
            return self.unwanted_value(inner)
        elif kind == BINARY and node.descendant_count < DEEPEST_NESTING:
            left, operator, right = node.children
            if operator.type not in ("&&", "||", "+"):
                self.unwanted_value(left)
                self.unwanted_value(right)
                return ANY
        return self.value(node)

    def macro_value(self, name: str, symbol: Symbol, span: Span, address: bool) -> Term:
        """The value or address of a macro that takes no parentheses."""
        raise NotImplementedError

    def call_address(self, node: Node) -> Term:
        raise NotImplementedError

    def block_value(self, node: Node) -> Term:
        """A statement expression."""
        raise NotImplementedError

    def argument(self, name: str) -> tuple[Node, Frame] | None:
        """What a placeholder in a pack's expansion stands for."""
        frame = self.frame
        if frame.outer is not None and name[0] == "$" and int(name[1:]) < len(frame.arguments):
            return frame.arguments[int(name[1:])], frame.outer
        return None

    def within(self, argument: tuple[Node, Frame], lower: Callable[[Node], Any]) -> Any:
        inner = self.enter(argument[1])
        result = lower(argument[0])
        self.enter(inner)
        return result

    def named_value(self, name: str, span: Span) -> Term:
        """The value of an identifier that is no plain local."""
        if name not in self.objects:
            if name[0] == "$":
                argument = self.argument(name)
                return self.within(argument, self.value) if argument else self.unknown()
            symbol = self.scope.symbol(name)
            term = symbol.term
            if term is None:
                return self.macro_value(name, symbol, span, address=False)
            if term[0] != GLOBAL:
                self.type = CALLABLE if term[0] == FUNCTION else None
                return term
        return self.load(self.named_address(name, span), span)

    def named_address(self, name: str, span: Span) -> Term:
        self.is_array = self.is_pointer = self.guardable = False
        if name in self.variables:
            self.type = self.types.get(name)
            return (LOCAL, name)
        if name in self.objects:
            address, declared = self.objects[name]
            self.type, self.is_array = self.types.get(name), declared.array
            return address
        if argument := self.argument(name):
            return self.within(argument, self.address)  # type: ignore[no-any-return]
        symbol = self.scope.symbol(name)
        if symbol.term is None:
            return self.macro_value(name, symbol, span, address=True)
        if symbol.annotated:
            self._note_guard(symbol.term, name, symbol.annotated, None)
        self.type = CALLABLE if symbol.term[0] == FUNCTION else self.scope.type_of(symbol.declared)
        self.guardable = "@" in name + str(symbol.term[1])
        if symbol.declared:
            self.is_array, self.is_pointer = symbol.declared.array, symbol.declared.pointer
        return symbol.term

    def load(self, address: Term, span: Span) -> Term:
        if self.is_array:
            return address
        if address[0] == FIELD or self.guardable or self.graph.guards:
            self.block.code.append(Read(address, span, self.unordered, self.guardable))
        return (LOAD, address)

    def _loaded(self, node: Node) -> Term:
        return self.load(self.address(node), self.span(node))

    def _member(self, node: Node) -> Term:
        return self.load(self._member_address(node), self.span(node))

    def address(self, node: Node) -> Term:
        """Where an lvalue lies. Also sets `is_array`, `is_pointer` and `guardable`."""
        kind = node.kind_id
        if kind == IDENTIFIER:
            name, span = self.text[node.start_byte : node.end_byte], self.span(node)
            is_path = ("-" in name or "." in name) and "(" not in name
            return self.path_address(name, span) if is_path else self.named_address(name, span)
        if kind == MEMBER:
            return self._member_address(node)
        if kind == PARENTHESIZED and child(node, 1).kind_id != COMPOUND:
            return self.address(child(node, 1))
        if kind == CALL:
            return self.call_address(node)
        if kind == SUBSCRIPT:
            base = self.value(child(node, 0))
            element = self.type
            address: Term = (INDEX, base, self.value(child(node, 2)))
            self.type = element
        elif kind == POINTER and self.text[node.start_byte] == "*":
            address = self.value(child(node, 1))
        else:
            self.value(node)
            address = self.unknown()
        self.is_array = self.is_pointer = self.guardable = False
        return address

    def _member_address(self, node: Node) -> Term:
        text = self.text[node.start_byte : node.end_byte]
        if _PATH.fullmatch(text):
            return self.path_address(text, self.span(node))
        left, operator, field = node.children
        base = self.value(left) if operator.type == "->" else self.address(left)
        return self.follow(base, self.source(field), self.span(node))

    def path_address(self, text: str, span: Span) -> Term:
        """Of `a->b.c`, which is taken apart without visiting its nodes."""
        root, _, rest = text.partition("->")
        if root in self.variables:
            address, self.type = self.variables[root], self.types[root]
        elif "." in root:
            root, _, rest = text.partition(".")
            address = self.named_address(root, span)
        else:
            address = self.named_value(root, span)
        return self.follow(address, rest, span) if "." in rest or "-" in rest else self.member_of(address, rest)

    def follow(self, address: Term, members: str, span: Span) -> Term:
        """The address of `b.c->d` in the record `type`."""
        if len(members) > DEEPEST_NESTING and members.count(".") + members.count("-") >= DEEPEST_NESTING:
            raise RecursionError
        for name in members.replace("->", ".>.").split("."):
            address = self.load(address, span) if name == ">" else self.member_of(address, name)
        return address

    def member_of(self, address: Term, name: str) -> Term:
        """The address of one member of the record `type`."""
        record = self.type
        if record is None or (found := record.known.get(name) or record.member(name)) is None:
            if record is not None and (steps := member_path(self.scope, record, name)):
                return self._along(address, steps)
            key = record.key(name) if record else f"?.{name}"
            self.type = None
            self.is_array = self.is_pointer = self.guardable = False
        else:
            key = found.key
            if found.annotated:
                self._note_guard((FIELD, address, key), name, found.annotated, record)
            self.type = self.scope.record(found.base) if found.base else found.inner
            self.is_array, self.is_pointer, self.guardable = found.is_array, found.is_pointer, found.guardable
        return address[1] if address[0] == OUTER and address[2] == key else (FIELD, address, key)

    def _note_guard(self, address: Term, name: str, declaration: str, record: Record | None) -> None:
        """The lock that a member's declaration names is its sibling, or else a global."""
        for verb, text in annotations_in(self.scope, declaration):
            place = address if verb == "guarded_by" else (LOAD, address)
            path = text.lstrip("&* ")
            root = path.partition("->")[0].partition(".")[0]
            if not verb.endswith("guarded_by") or place in self.graph.guards:
                continue
            # The way to the lock may lead through this very variable.
            self.graph.guards[place] = Needs(name, ())
            length, self.type = len(self.block.code), record
            if not (path.isidentifier() or _PATH.fullmatch(path)):
                continue
            if record is not None and record.member(root):
                lock = self.follow(address[1], path, 0)
            elif root in self.variables or root in self.objects:
                continue
            else:
                lock = self.named_address(path, 0) if path == root else self.path_address(path, 0)
            del self.block.code[length:]
            self.graph.guards[place] = Needs(name, ((LOAD, lock) if self.is_pointer else lock,))
        self.is_array = self.is_pointer = False

    def _along(self, address: Term, steps: list[str]) -> Term:
        for step in steps:
            if step.isdigit():
                address = (INDEX, address if self.is_array else (LOAD, address), const(int(step)))
                self.is_array = self.is_pointer = self.guardable = False
            else:
                address = (LOAD, address) if step == "->" else self.member_of(address, step)
        return address

    def _pointer(self, node: Node) -> Term:
        if self.text[node.start_byte] == "*":
            address = self.address(node)
            return address if self.type is CALLABLE else self.load(address, self.span(node))
        address = self.address(child(node, 1))
        if address[0] == LOCAL and address[1] in self.variables:
            # Whoever gets the address may set the variable.
            self.outputs.append(Output(address, self.variables[address[1]], self.unknown()))
            self.set_variable(address[1], self.outputs[-1].after)
        return address

    def _parenthesized(self, node: Node) -> Term:
        inner = child(node, 1)
        return self.block_value(inner) if inner.kind_id == COMPOUND else self.value(inner)

    def _number(self, node: Node) -> Term:
        self.type = None
        return _literal(self.text[node.start_byte : node.end_byte])

    def _unary(self, node: Node) -> Term:
        operator = self.text[node.start_byte]
        operand = self.value(child(node, 1))
        self.type = None
        if operator == "!":
            # As in `assert(!"why")`.
            return ZERO if self.text[node.start_byte + 1] == '"' else negation(operand)
        if operator == "~":
            return binary("^", operand, const(-1))
        return binary("-", ZERO, operand) if operator == "-" else operand

    def _binary(self, node: Node) -> Term:
        left, operator, right = node.children
        op = operator.type
        if op in ("&&", "||"):
            true, false = self.branch(node)
            for exits, truth in ((true, ONE), (false, ZERO)):
                for _, variables in exits:
                    variables[_CHOICE] = truth
            return self._choose(true + false)
        if left.kind_id != BINARY:
            term = self.value(left)
            if op == "-" and (offset := _OFFSET.fullmatch(self.source(right))) and _BYTES.match(self.source(left)):
                # A `container_of` that is spelt out.
                self.type = self.named_type(offset[1])
                term, self.type = outer(term, self.member_of(ANY, offset[2])[2]), None
                return term
            record = self.type
            other = self.value(right)
            self.type = record if op in "+-" else None
            return _operation("!=" if op == ">" and other == ZERO and self.is_unsigned(left) else op, term, other)
        pending = [(op, right)]
        while left.kind_id == BINARY and (op := child(left, 1).type) not in ("&&", "||"):
            # A long sum or mask leans left, and must not use up the stack.
            pending.append((op, child(left, 2)))
            left = child(left, 0)
        term = self.value(left)
        record = self.type
        for op, operand in reversed(pending):
            term = _operation(op, term, self.value(operand))
            if len(pending) > 4:
                term = self.bounded(term)
        self.type = record if op in "+-" else None
        return term

    def _choose(self, exits: list[Exit]) -> Term:
        self.changes.append(_CHOICE)
        self.join(exits)
        return self.variables.pop(_CHOICE, None) or self.unknown()

    def _conditional(self, node: Node) -> Term:
        children = node.children
        if len(children) == 4:
            chosen = self.value(children[0])
            true, false = self.fork(chosen, self.span(children[0]))
            self.join(true)
        else:
            true, false = self.branch(children[0])
            self.join(true)
            chosen = self.value(children[2])
        record = self.type
        self.variables[_CHOICE] = chosen
        first = self.leave()
        self.join(false)
        chosen = self.value(children[-1])
        self.variables[_CHOICE] = chosen
        self.type = record or self.type
        return self._choose([first, self.leave()])

    def branch(self, node: Node) -> tuple[list[Exit], list[Exit]]:
        """Lowers a condition straight into its true and its false exits."""
        kind = node.kind_id
        while kind == PARENTHESIZED and (inner := child(node, 1)).kind_id != COMPOUND:
            node, kind = inner, inner.kind_id
        if kind == UNARY and self.text[node.start_byte] == "!":
            operand = child(node, 1)
            if operand.kind_id == PARENTHESIZED or operand.kind_id == UNARY:
                return self.branch(operand)[::-1]
        elif kind == CALL:
            callee, arguments = node.children
            if self.source(callee) in self.language.transparent and arguments.named_child_count == 1:
                return self.branch(child(arguments, 1))
        elif kind == BINARY and (op := child(node, 1).type) in ("&&", "||"):
            operands = []
            while node.kind_id == BINARY and child(node, 1).type == op:
                operands.append(child(node, 2))
                node = child(node, 0)
            true, false = self.branch(node)
            for operand in reversed(operands):
                self.join(true if op == "&&" else false)
                more_true, more_false = self.branch(operand)
                true, false = (more_true, false + more_false) if op == "&&" else (true + more_true, more_false)
            return true, false
        return self.fork(self.value(node), self.span(node))

    def _cast(self, node: Node) -> Term:
        _, target, _, operand = node.children
        term = self.value(operand)
        text = self.source(target)
        self.type = self.named_type(text)
        return self.unknown() if text in self.variables else self.converted(term, text, operand)

    def is_unsigned(self, operand: Node) -> bool:
        """Whether that is known. Only the search of paths needs it."""
        return False

    def converted(self, term: Term, target: str, operand: Node) -> Term:
        """The result of a cast. Locks are found through casts, and balance does not hang on an integer's width."""
        return term

    def named_type(self, text: str) -> Record | None:
        """The record in a type as a cast or a macro's argument spells it."""
        if "typeof" in text and (match := _TYPEOF.search(text)):
            names = re.findall(r"\w+", match[1])
            record = (
                (self.types.get(names[0]) or self.scope.type_of(self.scope.symbol(names[0]).declared))
                if names
                else None
            )
            for name in names[1:]:
                found = record.member(name) if record else None
                record = self.scope.member_type(found) if found else None
            return record
        return self.scope.record(_base_of(text, self.language.attributes))

    def _comma(self, node: Node) -> Term:
        while node.type == "comma_expression":
            self.value(child(node, 0))
            node = child(node, 2)
        return self.value(node)

    def _assignment(self, node: Node) -> Term:
        left = child(node, 0)
        right = self.kept = child(node, 2)
        end = left.end_byte
        op = "" if self.text[end : end + 2] == " =" else child(node, 1).type[:-1]
        if (name := self.text[left.start_byte : end]) in self.variables:
            term = self.value(right)
            if op:
                term = binary(op, self.variables.get(name, term), term)
            self.type = self.types.get(name)
            return self.set_variable(name, term)
        is_member = op and ("->" in name or "." in name) and "(" not in name
        return self.store(left, self.unwanted_value(right) if is_member else self.value(right), op)

    def assigned_value(self, node: Node) -> Term:
        """A call's result that is kept is a value of its own: the next call may give another."""
        self.kept = node
        return self.value(node)

    def _update(self, node: Node) -> Term:
        prefix = self.text[node.start_byte] in "+-"
        op = self.text[node.start_byte if prefix else node.end_byte - 1]
        operand = child(node, int(prefix))
        before = self.variables.get(self.source(operand))
        after = self.store(operand, ONE, op)
        if prefix:
            return after
        old = before or self.unknown()
        if not before and after in self.graph.countdowns:
            self.graph.countdowns[old] = self.graph.countdowns[after][0], 1
        return old

    def store(self, target: Node, term: Term, op: str) -> Term:
        source_type = self.type
        address = self.address(target)
        if address[0] == LOCAL and address[1] in self.variables:
            return self.set_variable(address[1], binary(op, self.variables[address[1]], term) if op else term)
        if op:
            is_a_decrement, term = op == "-" and term == ONE, self.unknown()
            if is_a_decrement:
                self.graph.countdowns[term] = address, 0
        elif (term[0] == FUNCTION or self.type is CALLABLE or source_type is CALLABLE) and (
            slot := place_name(address)
        ):
            self.flow_into(slot, term, _owner(address))
        if self.held_loads and address in self.held_loads:
            self._snapshot((LOAD, address))
        retargets = self.is_pointer and self.type is not None and self.type is not CALLABLE
        span, updates = self.span(target), bool(op) or (term[0] == OP and mentions(term, (LOAD, address)))
        self.block.code.append(Write(address, term, span, self.unordered, self.guardable, retargets, updates))
        return term

    def _snapshot(self, load: Term) -> None:
        """Variables that were read from a place keep their value when it is overwritten."""
        for name, term in self.variables.items():
            if mentions(term, load) if term[0] == OP else term[0] == LOAD and term == load:
                kept = self.variables[name] = self.unknown()
                self.changes.append(name)
                self.graph.names[kept] = name
                self.block.code.append(Snapshot(kept, term))

    def set_variable(self, name: str, term: Term) -> Term:
        tag = term[0]
        if tag != CONST:
            if tag in _COMPOSITE:
                if size(term) > _LARGEST_TERM:
                    term = self.unknown()
                elif tag == LOAD:
                    self.held_loads.add(term[1])
                elif tag == OP:
                    self.held_loads.update([part[1] for part in parts(term) if part[0] == LOAD])
            if tag != FIELD and tag != GLOBAL and tag != LOCAL:
                self.graph.names.setdefault(term, name)
        self.variables[name] = term
        self.changes.append(name)
        return term

    def bounded(self, term: Term) -> Term:
        return term if size(term) <= _LARGEST_TERM else self.unknown()

    def flow_into(self, slot: str, term: Term, owner: str = "") -> None:
        for source in self.sources.get(term, ()) if term[0] == PHI else (term,):
            if source[0] == FUNCTION:
                self.graph.flows.append(Flow(slot, source[1], owner=owner))
            elif origin := self.slot_of(source):
                self.graph.flows.append(Flow(slot, origin, from_slot=True))

    def slot_of(self, pointer: Term) -> str | None:
        if pointer[0] == PARAM:
            return parameter_slot(self.graph.symbol, pointer[1])
        return place_name(pointer[1]) if pointer[0] == LOAD else None

    def _unknown_constant(self, node: Node) -> Term:
        self.type = None
        return (CONST, None, "")

    def _null(self, node: Node) -> Term:
        self.type = None
        return ZERO

    def _other(self, node: Node) -> Term:
        kind = node.type
        if kind in ("initializer_list", "initializer_pair", "compound_literal_expression", "extension_expression"):
            for inner in node.named_children:
                self.value(inner)
        self.type = None
        if kind == "true":
            return ONE
        return (CONST, None, "") if kind.endswith(("literal", "string", "of_expression")) else self.unknown()


@lru_cache(maxsize=10_000)
def _base_of(text: str, attributes: frozenset[str]) -> str:
    return read_declaration(text + " x", attributes)[0].base


def handle(table: dict[int, Any], handlers: dict[str, Any]) -> None:
    table.update({kind_id(name): handler for name, handler in handlers.items()})


_HANDLERS = Expressions.handlers
_HANDLERS.update(dict.fromkeys(range(GRAMMAR.node_kind_count), Expressions._other))
handle(
    _HANDLERS,
    {
        "identifier": Expressions.value,
        "field_expression": Expressions._member,
        "subscript_expression": Expressions._loaded,
        "pointer_expression": Expressions._pointer,
        "parenthesized_expression": Expressions._parenthesized,
        "number_literal": Expressions._number,
        "string_literal": Expressions._unknown_constant,
        "sizeof_expression": Expressions._unknown_constant,
        "null": Expressions._null,
        "false": Expressions._null,
        "unary_expression": Expressions._unary,
        "binary_expression": Expressions._binary,
        "conditional_expression": Expressions._conditional,
        "cast_expression": Expressions._cast,
        "comma_expression": Expressions._comma,
        "assignment_expression": Expressions._assignment,
        "update_expression": Expressions._update,
    },
)
