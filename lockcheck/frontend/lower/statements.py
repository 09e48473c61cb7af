"""Lowers statements: blocks, branches, loops, jumps and declarations."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

from msgspec import Struct, field
from tree_sitter import Node

from lockcheck.frontend.lower.calls import Calls
from lockcheck.frontend.lower.expressions import COMPOUND, IDENTIFIER, Frame, Object, child, handle
from lockcheck.frontend.lower.graph_builder import Exit, LoopHead
from lockcheck.frontend.lower.parsing import DEEPEST_NESTING, Parsed, kind_id
from lockcheck.frontend.names.annotations import cleanup_in
from lockcheck.frontend.names.lock_calls import calls_a_lock
from lockcheck.frontend.names.records import CALLABLE, Record
from lockcheck.frontend.names.scope import Scope
from lockcheck.frontend.text.assignments import assigned_names, last_assignments
from lockcheck.frontend.text.brackets import split_commas
from lockcheck.frontend.text.declarations import Declared, read_declaration
from lockcheck.ir.graph import BARE_MACRO, Block, Call, Graph, Span, Unreadable, span_of
from lockcheck.ir.terms import ANY, CONST, FUNCTION, GLOBAL, LOCAL, Term, binary

EXPRESSION_STATEMENT, CASE, IF, INITIALISED = (
    kind_id(name) for name in ("expression_statement", "case_statement", "if_statement", "init_declarator")
)
_HOLDS_CASES = (CASE, COMPOUND, kind_id("labeled_statement"))
_PLAIN_DECLARATION = re.compile(r"[\w\s*]++;?")
_SPECIAL_STORAGE = re.compile("static|extern|typeof|cleanup|__")
_STATEMENT_END = re.compile(r"[;{}]\s*+")
_LONGEST_ATTRIBUTE = 200
MOST_CLEANUPS = 96
"""Each is lowered again at every way out of its scope."""


class Cleanup(NamedTuple):
    """C to run whenever a scope is left."""

    text: str
    span: Span
    start: int
    end: int
    """With `start`, the part of the function's text in which it is armed."""


class Target(Struct):
    """Where `break` or `continue` goes."""

    cleanups: int
    exits: list[Exit] = field(default_factory=list)


@lru_cache(maxsize=20_000)
def _declared(text: str, attributes: frozenset[str]) -> Declared:
    return read_declaration(text, attributes)[0]


@lru_cache(maxsize=20_000)
def _plain_declaration(start: str, attributes: frozenset[str]) -> tuple[Declared, bool] | None:
    """The one automatic variable that a declaration names up to its first `=`, and whether there is such a sign."""
    if not _PLAIN_DECLARATION.fullmatch(start) or _SPECIAL_STORAGE.search(start):
        return None
    return read_declaration(start.removesuffix(";"), attributes)[0], start[-1] != ";"


def _lives_in_memory(declared: Declared, record: Record | None) -> bool:
    if declared.array or declared.pointer:
        return declared.array
    return record is not None and record is not CALLABLE and declared.base.startswith("struct ")


class Statements(Calls):
    __slots__ = ("body", "breaks", "cases", "cleanups", "continues", "gotos", "labels", "scope_end", "shadowed")
    statements: ClassVar[dict[int, Callable[[Any, Node], None]]] = {}

    def __init__(self, graph: Graph, scope: Scope, frame: Frame, accessor: Callable[[Scope, str], Term | None]) -> None:
        super().__init__(graph, scope, frame, accessor)
        self.body = frame
        self.cleanups: list[Cleanup] = []
        self.breaks: list[Target] = []
        self.continues: list[Target] = []
        self.gotos: dict[str, list[Exit]] = {}
        self.labels: dict[str, LoopHead] = {}
        self.shadowed: list[tuple[str, Term | None, Record | None, Object | None]] = []
        self.scope_end = len(self.text)
        self.cases: list[dict[int, list[Exit]]] = []

    def macro_loop(self, node: Node, body: Node, name: str, arguments: list[str], span: Span) -> None:
        raise NotImplementedError

    def statement(self, node: Node) -> None:
        if handler := _HANDLERS.get(node.kind_id):
            handler(self, node)

    def _expression_statement(self, node: Node) -> None:
        inner = self.discarded = child(node, 0)
        if self.frame.parsed.asm_labels:
            self._asm_goto(node)
        if inner.kind_id == IDENTIFIER and self._is_unread_macro(name := self.source(inner)):
            self.emit_call(name + BARE_MACRO, (), self.span(inner), used=False, repeatable=False)
        else:
            _VALUES[inner.kind_id](self, inner)

    def _is_unread_macro(self, name: str) -> bool:
        """A name that is a whole statement, and that nothing in reach declares, can be little else."""
        if not name.isidentifier() or name in self.variables or name in self.objects or self.frame is not self.body:
            return False
        is_known = self.language.is_inert(name) or name in self.language.settings.defined
        return not is_known and self.scope.home(name) is None

    def _asm_goto(self, node: Node) -> None:
        for label in self.frame.parsed.asm_labels.get(node.start_byte, ()):
            true, false = self.fork(self.unknown(), self.span(node))
            self.join(true)
            self.goto(label, node)
            self.join(false)

    def _block(self, node: Node) -> None:
        opened = self.open_scope(node)
        self.statements_in(node)
        self.close_scope(opened)

    def statements_in(self, block: Node) -> None:
        for inner in block.children:
            kind = inner.kind_id
            if kind in _HANDLERS:
                _HANDLERS[kind](self, inner)

    def open_scope(self, node: Node) -> tuple[int, int, int]:
        opened = len(self.shadowed), len(self.cleanups), self.scope_end
        if self.frame is self.body:
            self.scope_end = node.end_byte
        return opened

    def close_scope(self, opened: tuple[int, int, int]) -> None:
        shadowed, cleanups, self.scope_end = opened
        if len(self.cleanups) > cleanups:
            self.run_cleanups(self.cleanups[cleanups:])
            del self.cleanups[cleanups:]
        while len(self.shadowed) > shadowed:
            name, term, self.types[name], in_memory = self.shadowed.pop()
            self.variables.pop(name, None)
            self.objects.pop(name, None)
            if term is not None:
                self.variables[name] = term
                self.changes.append(name)
            if in_memory is not None:
                self.objects[name] = in_memory

    def run_cleanups(self, cleanups: list[Cleanup]) -> None:
        record = self.type
        for cleanup in reversed(cleanups):
            self.text_value(cleanup.text, cleanup.span, used=False)
        self.type = record

    def arm(self, text: str, span: Span) -> None:
        if len(self.cleanups) >= MOST_CLEANUPS:
            raise Unreadable(f"more than {MOST_CLEANUPS} guards and cleanups are in force at once")
        self.cleanups.append(Cleanup(text, span, self.offset_of(span), self.scope_end))

    def offset_of(self, span: Span) -> int:
        return span // span_of(1, 1) - self.body.offset

    def block_value(self, node: Node) -> Term:
        opened = self.open_scope(node)
        term = self._last_value(node.named_children, address=False, used=True)
        self.close_scope(opened)
        return term

    def inline(self, parsed: Parsed, address: bool, used: bool) -> Term:
        return self._last_value(parsed.root.named_children, address, used)

    def _last_value(self, nodes: list[Node], address: bool, used: bool) -> Term:
        for node in nodes[:-1]:
            self.statement(node)
        if nodes and nodes[-1].kind_id == EXPRESSION_STATEMENT and (used or address):
            last = child(nodes[-1], 0)
            self.discarded = None
            return self.address(last) if address else self.assigned_value(last)
        for node in nodes[-1:]:
            self.statement(node)
        return self.unknown()

    def _declaration(self, node: Node) -> None:
        text = self.text
        head = text[node.start_byte : node.end_byte].partition("=")[0]
        # An attribute or a macro before it was kept from the parser.
        lead = text[max(0, node.start_byte - _LONGEST_ATTRIBUTE) : node.start_byte].rstrip()
        lead = "" if lead[-1:] in ";{}(:" else _STATEMENT_END.split(lead)[-1]
        cleanup = cleanup_in(self.scope, f"{lead} {head}") if lead or "cleanup" in head else ""
        if lead and not cleanup and calls_a_lock(self.scope, lead):
            self.text_value(lead, self.span(node), used=False)
        if not cleanup and (plain := _plain_declaration(head, self.language.attributes)):
            declared, initialised = plain
            if not initialised:
                self.declare_plain(declared)
                return
            children = node.children
            if children[-3].type != ",":
                self._declare(declared, self.scope.type_of(declared), False, child(children[-2], 2))
                return
        declarators = node.children_by_field_name("declarator")
        if not declarators:
            return
        specifiers = text[node.start_byte : declarators[0].start_byte]
        for declarator in declarators:
            initial = child(declarator, 2) if declarator.kind_id == INITIALISED else None
            spelling = self.source(child(declarator, 0) if initial else declarator)
            if "typeof" in specifiers or "{" in specifiers:
                declared = _declared("int " + spelling, self.language.attributes)
                record = self.named_type(specifiers) if "typeof" in specifiers else None
            else:
                declared = _declared(f"{specifiers} {spelling}", self.language.attributes)
                record = self.scope.type_of(declared)
            if "extern" in specifiers or (declared.callable and not declared.pointer):
                # With an initialiser it is no prototype: a macro makes up the variable's name.
                if initial is not None:
                    self.value(initial)
                continue
            if self._declare(declared, record, "static" in specifiers, initial) and cleanup:
                self.arm(f"{cleanup}(&{declared.name})", self.span(node))

    def declare_plain(self, declared: Declared, constant: Term | None = None) -> None:
        """An automatic variable whose initialiser, if it has one, computes nothing."""
        record = self.scope.type_of(declared)
        if (record or declared.array) and _lives_in_memory(declared, record):
            self.declare_object(declared, record, False)
        else:
            self.declare(declared.name, record, constant or self.unknown())

    def _declare(self, declared: Declared, record: Record | None, static: bool, initial: Node | None) -> bool:
        if static or _lives_in_memory(declared, record):
            if initial is not None and not static:
                self.initialise((LOCAL, declared.name), record, initial)
            self.declare_object(declared, record, static)
            return not static
        term = self.unknown() if initial is None else self.assigned_value(initial)
        self.declare(declared.name, record or (self.type if declared.base == "__auto_type" else None), term)
        return True

    def initialise(self, address: Term, record: Record | None, initial: Node) -> None:
        """Lowers the initialiser of a struct or an array."""
        for entry in initial.named_children if initial.type == "initializer_list" else (initial,):
            is_named = entry.type == "initializer_pair" and entry.child_count == 3
            term = self.value(child(entry, 2) if is_named else entry)
            if is_named and record is not None and (term[0] == FUNCTION or (term[0] == CONST and term[2])):
                key = record.key(self.source(child(entry, 0)).lstrip(". "))
                if term[0] == FUNCTION:
                    self.flow_into(key, term)
                else:
                    self.graph.initial.append(f"{key}={term[2]}")

    def declare(self, name: str, record: Record | None, term: Term) -> None:
        self.shadowed.append((name, self.variables.get(name), self.types.get(name), self.objects.pop(name, None)))
        self.types[name] = record
        self.set_variable(name, term)

    def declare_parameter(self, declared: Declared, term: Term) -> None:
        name = declared.name or declared.base
        self.types[name] = self.scope.type_of(declared)
        self.variables[name] = term
        self.graph.names[term] = name

    def declare_object(self, declared: Declared, record: Record | None, static: bool) -> None:
        name = declared.name
        self.shadowed.append((name, self.variables.pop(name, None), self.types.get(name), self.objects.get(name)))
        self.types[name] = record
        address = (GLOBAL, f"{name}{self.scope.file_mark}:{self.graph.name}") if static else (LOCAL, name)
        self.objects[name] = Object(address, declared)

    def define(self, name: str, node: Node, arguments: Node) -> Term:
        texts = split_commas(self.source(arguments)[1:-1])
        at = self.language.knowledge.definers[name].name
        if at < len(texts):
            static = self.text[max(0, node.start_byte - 20) : node.start_byte].rstrip().endswith("static")
            self.declare_object(Declared(texts[at], ""), None, static)
        return ANY

    def _if(self, node: Node) -> None:
        if node.start_byte in self.frame.parsed.loops:
            self._while(node)
            return
        ends: list[Exit] = []
        while True:
            children = node.children
            before = self.block.condition
            true, false = self.branch(children[1])
            self.join(true, alternatives=True)
            arm = self.block
            self.statement(children[2])
            ends.append((self.block, self.variables))
            if len(children) == 3:
                if self.block is self.dead and self._is_fatal(arm):
                    # An assertion always holds, so what follows does not depend on it.
                    for block, _ in false:
                        block.condition = before
                ends += false
                break
            self.join(false, alternatives=True)
            node = child(children[3], 1)
            # A chain of `else if` is flattened, so that its length costs no stack.
            if node.kind_id != IF or node.start_byte in self.frame.parsed.loops:
                self.statement(node)
                ends.append((self.block, self.variables))
                break
        self.join(ends)

    def _is_fatal(self, block: Block) -> bool:
        last = block.code[-1] if block.code else None
        primitive = self.primitives.get(last.callee) if type(last) is Call else None
        return primitive is not None and primitive.returns == "never"

    def _loop_start(self, node: Node) -> LoopHead:
        if len(self.continues) >= DEEPEST_NESTING:
            raise Unreadable(f"loops nest more than {DEEPEST_NESTING} deep")
        return self.loop_head(assigned_names(self.source(node)))

    def loop(
        self,
        node: Node,
        body: Node,
        test: Callable[[], tuple[list[Exit], list[Exit]]] | None,
        step: Callable[[], object] | None = None,
    ) -> None:
        head = self._loop_start(node)
        false: list[Exit] = []
        if test:
            true, false = test()
            self.join(true)
        left = self._loop_body(body)
        if step:
            step()
        self.loop_back(head)
        self.join(false + left)

    def _loop_body(self, body: Node) -> list[Exit]:
        """Ends where `continue` goes, and returns the exits of `break`."""
        self.breaks.append(Target(len(self.cleanups)))
        self.continues.append(Target(len(self.cleanups)))
        self.statement(body)
        self.join([(self.block, self.variables), *self.continues.pop().exits])
        return self.breaks.pop().exits

    def _while(self, node: Node) -> None:
        _, condition, body = node.children[:3]
        if macro := self.frame.parsed.loops.get(node.start_byte):
            name, start, end = macro
            span = self.frame.pinned or span_of(self.frame.offset + node.start_byte, self.frame.offset + end + 1)
            self.macro_loop(node, body, name, split_commas(self.text[start:end]), span)
        else:
            self.loop(node, body, lambda: self.branch(condition))

    def _for(self, node: Node) -> None:
        opened = self.open_scope(node)
        start, condition, update, body = map(node.child_by_field_name, ("initializer", "condition", "update", "body"))
        if start is not None:
            (self.statement if start.type == "declaration" else self.value)(start)
        if body is not None:
            test = (lambda: self.branch(condition)) if condition else None
            self.loop(node, body, test, (lambda: self.value(update)) if update else None)
        self.close_scope(opened)

    def _do(self, node: Node) -> None:
        body, condition = child(node, 1), child(node, 3)
        if self.source(condition).strip("() \t\n") in ("0", "false"):
            left = self._loop_body(body)
            self.join([(self.block, self.variables), *left])
            return
        head = self._loop_start(node)
        left = self._loop_body(body)
        true, false = self.branch(condition)
        self.join(true)
        self.loop_back(head)
        self.join(false + left)

    def _switch(self, node: Node) -> None:
        _, condition, body = node.children
        chosen = self.assigned_value(child(condition, 1))
        entries: dict[int, list[Exit]] = {}
        default = None
        for case in _cases(body):
            label = child(case, 1)
            if label.type == ":":
                default = case.id
                continue
            highest = self.text[label.end_byte : child(case, 2).start_byte].partition("...")[2]
            span = self.frame.pinned or span_of(self.frame.offset + case.start_byte, self.frame.offset + label.end_byte)
            if highest:
                true, false = self.fork(binary(">=", chosen, self.value(label)), span)
                self.join(true)
                entries[case.id], above = self.fork(binary("<=", chosen, self.text_value(highest.strip(), span)), span)
                false += above
            else:
                entries[case.id], false = self.fork(binary("==", chosen, self.value(label)), span)
            self.join(false)
        unmatched = [self.leave()]
        if default is not None:
            entries[default], unmatched = unmatched, []
        self.cases.append(entries)
        self.breaks.append(Target(len(self.cleanups)))
        self.statement(body)
        self.cases.pop()
        self.join([(self.block, self.variables), *self.breaks.pop().exits, *unmatched])

    def _case(self, node: Node) -> None:
        entry = self.cases[-1].pop(node.id, []) if self.cases else []
        self.join([*entry, (self.block, self.variables)], alternatives=True)
        for inner in node.named_children:
            self.statement(inner)

    def _jump(self, node: Node) -> None:
        targets = self.breaks if self.text[node.start_byte] == "b" else self.continues
        if not targets:
            raise Unreadable("a `break` or `continue` stands outside any loop that could be read")
        self.run_cleanups(self.cleanups[targets[-1].cleanups :])
        self.block.span = self.span(node)
        targets[-1].exits.append(self.leave())

    def _return(self, node: Node) -> None:
        returned = self.kept = child(node, 1)
        self.finish(self.value(returned) if returned.is_named else ANY, self.span(node))

    def finish(self, result: Term, span: Span) -> None:
        if self.cleanups:
            self.run_cleanups(self.cleanups)
        self.block.result, self.block.span = result, span
        self.block = self.dead

    def _goto(self, node: Node) -> None:
        self.goto(self.source(child(node, 1)), node)

    def goto(self, label: str, node: Node) -> None:
        if self.cleanups and (found := re.search(rf"\b{re.escape(label)}\s*:", self.body.parsed.text)):
            self.run_cleanups([c for c in self.cleanups if not c.start <= found.start() < c.end])
        self.block.span = self.span(node)
        if label in self.labels:
            self.loop_back(self.labels[label])
        else:
            self.gotos.setdefault(label, []).append(self.leave())

    def _label(self, node: Node) -> None:
        while node.type == "labeled_statement":
            name = self.source(child(node, 0))
            self.join([(self.block, self.variables), *self.gotos.pop(name, ())])
            if self._is_jumped_back_to(name, node.start_byte + len(name)):
                self.labels[name] = self.loop_head(self._changed_on_return(name, node.start_byte))
            node = child(node, node.child_count - 1)
        self.statement(node)

    def _changed_on_return(self, label: str, start: int) -> list[str]:
        """The variables that are set further down, or that differ on a path which jumps past the label and back."""
        last, end = last_assignments(self.text), self.text.rfind(label)
        passing = [exits for target, exits in self.gotos.items() if 0 <= self.text.find(f"{target}:", start) < end]
        others = [variables for exits in passing for _, variables in exits]
        return [
            name
            for name, value in self.variables.items()
            if last.get(name, -1) >= start or any(other.get(name, value) != value for other in others)
        ]

    def _is_jumped_back_to(self, label: str, start: int) -> bool:
        text = self.text
        while (start := text.find(label, start) + 1) > 0:
            before, after = text[start - 2], text[start + len(label) - 1]
            if before not in "_>." and not before.isalnum() and (after in ";,)" or after.isspace()):
                return True
        return False


def _cases(body: Node) -> list[Node]:
    """The labels of one switch, also where they stand in a block or after another label."""
    found = []
    pending = body.named_children[::-1]
    while pending:
        node = pending.pop()
        kind = node.kind_id
        if kind == CASE:
            found.append(node)
        if kind in _HOLDS_CASES:
            pending += node.named_children[::-1]
    return found


_VALUES, _HANDLERS = Statements.handlers, Statements.statements
handle(
    _HANDLERS,
    {
        "expression_statement": Statements._expression_statement,
        "compound_statement": Statements._block,
        "declaration": Statements._declaration,
        "if_statement": Statements._if,
        "while_statement": Statements._while,
        "for_statement": Statements._for,
        "do_statement": Statements._do,
        "switch_statement": Statements._switch,
        "case_statement": Statements._case,
        "break_statement": Statements._jump,
        "continue_statement": Statements._jump,
        "return_statement": Statements._return,
        "goto_statement": Statements._goto,
        "labeled_statement": Statements._label,
        "attributed_statement": lambda self, node: self.statement(node.named_children[-1]),
    },
)
