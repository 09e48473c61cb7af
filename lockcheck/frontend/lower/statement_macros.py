"""Lowers the macros that act as statements: iterators, scope-bound guards and cleanup handlers."""

import re
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace
from tree_sitter import Node

from lockcheck.frontend.lower.calls import DEEPEST_EXPANSION
from lockcheck.frontend.lower.expressions import Frame, child
from lockcheck.frontend.lower.graph_builder import Exit
from lockcheck.frontend.lower.statements import Statements, Target
from lockcheck.frontend.names.lock_calls import calls_a_lock
from lockcheck.frontend.names.scope import Scope
from lockcheck.frontend.names.statement_heads import head_of
from lockcheck.frontend.text.brackets import closing_paren, split_commas
from lockcheck.frontend.text.macros import assigned_parameters, expand
from lockcheck.ir.graph import Found, Graph, Needs, Read, Span
from lockcheck.ir.terms import GLOBAL, ONE, THREAD_EXIT, ZERO, Term, binary, negation
from lockcheck.packs.schema import Iterator

_STARTS_WITH_A_CALL = re.compile(r"[^\W\d]\w*\s*\(")
_FOR = re.compile(r"for\b")
_ONE_CALL = re.compile(r"(?!(?:for|while|if)\b)(\w+)\s*\(")
_HANDLER_NAME = re.compile(r"(?:.*\))?[\s(&]*(\w+)[\s)]*", re.S)
# The index keeps a macro's argument with commas for its semicolons.
_GIVES_A_VARIABLE = re.compile(r"\(\s*\{(.*)[,;]\s*(\w+)\s*[,;]\s*\}\s*\)", re.S)
_GUARD_SUCCESS = {"$==0": "zero", "!$": "zero", "$>=0": "nonnegative"}


class GuardText(NamedTuple):
    enter: str
    exit: str
    taken_when: str | None
    """For a guard that may fail: `zero` or `nonzero`."""


class StatementMacros(Statements):
    __slots__ = ("handlers_pushed",)

    def __init__(self, graph: Graph, scope: Scope, frame: Frame, accessor: Callable[[Scope, str], Term | None]) -> None:
        super().__init__(graph, scope, frame, accessor)
        self.handlers_pushed: list[str] = []

    def macro_loop(
        self, node: Node, body: Node, name: str, arguments: list[str], span: Span, renamed: tuple[str, ...] = ()
    ) -> None:
        use = self.language.knowledge.guard_uses.get(name, "declaration")
        if use != "declaration" and arguments:
            failure = arguments.pop(1) if use == "block_or_else" and len(arguments) > 1 else ""
            self._scoped_guard(node, body, arguments, failure, span)
            return
        iterator = self.language.knowledge.iterators.get(name)
        macro = None if iterator else self.scope.symbol(name).macro
        head = "loop" if _FOR.match(self.text, node.start_byte) else head_of(self.scope, name)
        if macro is not None and head != "statement" and len(renamed) < DEEPEST_EXPANSION:
            text = expand(macro, arguments)
            inner = _ONE_CALL.match(text)
            if inner and closing_paren(text, inner.end() - 1) == len(text) - 1 and inner[1] not in renamed:
                # It is another such macro under a new name.
                self.macro_loop(node, body, inner[1], split_commas(text[inner.end() : -1]), span, (*renamed, name))
                return
        if head == "block":
            self._scoped_guard(node, body, [name, *filter(_STARTS_WITH_A_CALL.match, arguments)], "", span)
        elif head == "loop":
            cursors = assigned_parameters(macro) if macro else []
            if macro and calls_a_lock(self.scope, macro.body):
                self._note_unseen_locking(name, span)
            iterator = iterator or Iterator(cursors[0] if cursors else 0)
            if self._fetches_the_next_anew(iterator, arguments, body):
                iterator = replace(iterator, lookahead=None)
            self._iterate(name, node, body, iterator, cursors, arguments, span)
        else:
            # A whole statement, whose semicolon is in its definition.
            self.text_value(f"{name}({', '.join(arguments)})", span, used=False)
            self.statement(body)

    def _note_unseen_locking(self, name: str, span: Span) -> None:
        """A statement's head that is not followed counts as a call that may lock."""
        self.emit_call(f"{name}.lock", (), span, used=False, repeatable=False)

    def _fetches_the_next_anew(self, iterator: Iterator, arguments: list[str], body: Node) -> bool:
        """Such a walk depends only on the element in hand."""
        if iterator.lookahead is None or iterator.lookahead >= len(arguments):
            return False
        text = self.source(body)
        if any(re.search(rf"{name}\s*\(", text) for name in self.language.knowledge.names.resets_lookahead):
            return True
        return re.search(rf"[\s;{{}}]{re.escape(arguments[iterator.lookahead])}\s*=(?!=)", text) is not None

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
        collection = None
        if iterator.collection is not None and iterator.collection < len(arguments):
            collection = self.text_value(arguments[iterator.collection], span)
        for at, text in enumerate(arguments):
            if at != iterator.collection and _STARTS_WITH_A_CALL.match(text):
                self.text_value(text, span)
        indices = (iterator.cursor, iterator.lookahead, *cursors)
        changing = [arguments[i] for i in indices if i is not None and i < len(arguments)]
        # An index often comes before the cursor.
        changing += [text for at, text in enumerate(arguments[: iterator.cursor]) if at != iterator.collection]
        changing = [name for name in dict.fromkeys(changing) if name in self.variables]
        needs = Needs(macro, ((GLOBAL, iterator.needs),)) if iterator.needs else None

        def test() -> tuple[list[Exit], list[Exit]]:
            for name in changing:
                self.set_variable(name, self.unknown())
            element = self.variables.get(changing[0]) if changing else None
            if collection is not None:
                self.block.code.append(Read(collection, span, iterator.lockless, True, True, needs))
            true, false = self.fork(self.unknown(), span)
            if element is not None and iterator.ends_null and false:
                self.join(false)
                false, _ = self.fork(binary("==", element, ZERO), 0)
            if element is None or collection is None or not true:
                return true, false
            # The body sees an element; after the loop the cursor may be NULL, or no element at all.
            self.join(true)
            true, _ = self.fork(binary("<", ZERO, element), 0)
            self.join(true)
            walk = 0 if iterator.by_index else span
            self.block.code.append(
                Found(element, collection, span, walk, iterator.lookahead is not None, iterator.lockless)
            )
            return [self.leave()], false

        self.loop(node, body, test)

    def cleanup_handler(self, name: str, pushes: bool, node: Node, arguments: Node) -> Term:
        """Push and pop pair up in the text, like braces, so the stack of handlers is known here."""
        span = self.span(node)
        if pushes and arguments.named_child_count == 2:
            self.handlers_pushed.append(self._push(name, child(arguments, 1), child(arguments, 3), span))
        elif not pushes and arguments.named_child_count == 1 and self.handlers_pushed:
            call = self.handlers_pushed.pop()
            true, false = self.branch(child(arguments, 1))
            self.join(true)
            self.text_value(call, span, used=False)
            self.join([(self.block, self.variables), *false])
        return self.unknown()

    def exit_thread(self, span: Span) -> None:
        for call in reversed(self.handlers_pushed):
            self.text_value(call, span, used=False)
        self.finish(THREAD_EXIT, span)

    def _push(self, name: str, function: Node, argument: Node, span: Span) -> str:
        """Returns the C that runs the handler."""
        handler = self.value(function)
        named = _HANDLER_NAME.fullmatch(self.source(function))
        # A primitive, or a function whose header was not found, is known by its name alone.
        callee = named[1] if named and named[1] not in self.variables else self._holder(handler)
        value = self.value(argument)
        call = f"{callee}({self._holder(value)})"
        self.emit_call(name, (handler, value), span, used=False, repeatable=False)
        return call

    def _holder(self, term: Term) -> str:
        """A hidden variable that keeps the value which was just worked out."""
        holder = f"_guard{self.unknown()[1]}"
        named = self.graph.names.get(term)
        self.declare(holder, self.type, term)
        if named is None:
            self.graph.names.pop(term, None)
        return holder

    def guard_statement(self, node: Node) -> bool:
        head, arguments = node.children
        name = self.source(child(head, 0))
        words = split_commas(self.source(child(head, 1))[1:-1])
        if self.language.knowledge.guard_uses.get(name) != "declaration" or not words:
            return False
        span = self.span(node)
        texts = split_commas(self.source(arguments)[1:-1])
        entered = self._enter_guard(words[0], texts, span)
        if len(words) > 1:
            # The variable of a guard that may fail says whether it has the lock.
            self.declare(words[1], self.type, entered[0] if entered and entered[0] != ONE else self.unknown())
        if entered is not None:
            taken, exit_text = entered
            if taken != ONE:
                holder = f"_guard{self.unknown()[1]}"
                self.declare(holder, None, taken)
                exit_text = f"if ({holder}) {{ {exit_text}; }}"
            self.arm(exit_text, span)
        return True

    def _scoped_guard(self, node: Node, body: Node, arguments: list[str], failure: str, span: Span) -> None:
        outer = self.open_scope(node)
        entered = self._enter_guard(arguments[0], arguments[1:], span)
        if entered is None:
            self._note_unseen_locking(arguments[0], span)
        true, false = self.fork(entered[0] if entered else ONE, span)
        self.join(false)
        if failure:
            self.text_value(failure, span, used=False)
        skipped = self.leave()
        self.join(true)
        # It is a `for` loop underneath, so `break` and `continue` both just leave it.
        left = Target(len(self.cleanups))
        inner = self.open_scope(node)
        if entered:
            self.arm(entered[1], span)
        self.breaks.append(left)
        self.continues.append(left)
        self.statement(body)
        self.breaks.pop()
        self.continues.pop()
        self.close_scope(inner)
        self.join([(self.block, self.variables), skipped, *left.exits])
        self.close_scope(outer)

    def _enter_guard(self, kind: str, arguments: list[str], span: Span) -> tuple[Term, str] | None:
        """Takes the lock. Returns whether that worked, and the C that releases it."""
        holders = [self._holder(self.text_value(text, span)) for text in arguments]
        guard = self._guard_text(kind, holders)
        if guard is None:
            return None
        result = self.text_value(guard.enter, span, used=guard.taken_when is not None)
        taken = {"zero": negation(result), "nonzero": result, "nonnegative": binary(">=", result, ZERO)}
        return taken.get(guard.taken_when or "", ONE), guard.exit

    def _guard_text(self, kind: str, holders: list[str]) -> GuardText | None:
        first = "".join(holders[:1])
        if known := self.language.knowledge.guards.get(kind):
            primitive = self.primitives[known.enter]
            when = primitive.when if primitive.must_check else None
            return GuardText(f"{known.enter}({first})", known.exit and f"{known.exit}({first})", when)
        definition = self.scope.guard(kind)
        if definition is None:
            return None
        definer, texts = self.language.knowledge.guard_definers[definition[0]], definition[1:]
        itself = re.escape(definer.object)

        def bound(text: str) -> str:
            if not definer.members:
                return re.sub(rf"\b{itself}\b", first, text)
            fields = dict(zip(definer.members, holders, strict=False))
            return re.sub(rf"\b{itself}\s*->\s*(\w+)", lambda state: fields.get(state[1], f"{first}_{state[1]}"), text)

        enter = texts[definer.enter]
        if definer.exit is None:
            plain = self._guard_text(texts[0], holders) if texts[0] != kind else None
            test = "" if definer.success is None else "".join("".join(texts[definer.success :]).split())
            success = _GUARD_SUCCESS.get(test.replace(definer.result, "$"), "nonzero")
            return plain and GuardText(bound(enter), plain.exit, success)
        if definer.constructs:
            given = _GIVES_A_VARIABLE.fullmatch(enter)
            if given is None or given[2] != definer.object or len(texts) != definer.enter + 2:
                return None
            enter = given[1]
        return GuardText(bound(enter), bound(texts[definer.exit]), None)
