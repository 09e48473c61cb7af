"""Lowers calls: to primitives, functions, macros and function pointers."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from tree_sitter import Node

from lockcheck.frontend.lower.expressions import CALL, IDENTIFIER, PARENTHESIZED, Expressions, Frame, child, handle
from lockcheck.frontend.lower.parsing import Parsed, parse
from lockcheck.frontend.names.call_kinds import call_kind
from lockcheck.frontend.names.decrements import result_at_zero
from lockcheck.frontend.names.entries import case_name, entry_name
from lockcheck.frontend.names.records import CALLABLE
from lockcheck.frontend.names.scope import Language, Scope, Symbol
from lockcheck.frontend.text.brackets import CALLED, nested, split_commas
from lockcheck.frontend.text.macros import assigned_names, expand
from lockcheck.ir.graph import (
    Annotation,
    Call,
    Found,
    Graph,
    Needs,
    Read,
    Span,
    Unreadable,
    Write,
    parameter_slot,
    span_range,
)
from lockcheck.ir.terms import (
    ANY,
    APPLY,
    CONST,
    FIELD,
    FUNCTION,
    GLOBAL,
    LOAD,
    LOCAL,
    PARAM,
    PHI,
    VALUE,
    Term,
    member,
    outer,
    parts,
    plain,
    with_arguments,
)
from lockcheck.packs.schema import Primitive

DEEPEST_EXPANSION = 32
MOST_EXPANSIONS = 20_000
MOST_EXPANDED = 1_000_000
_MEMBER_ADDRESS = re.compile(r"&[a-z]\w*+(?>(?:->|\.)\w++)++")
_PLACEHOLDER = re.compile(r"(?<![\w)])(?<!if )\((\$\d)\)")
_CHOICE_OF_NAMES = re.compile(r"\(([^?]++)\?\s*+([^\W\dA-Z]\w*+)\s*+:\s*+([^\W\dA-Z]\w*+)\s*+\)")
_ATTRIBUTE = rf"(?>__attribute__ ?\({nested(3)}\) ?)?+"
_MADE_NAME = re.compile(
    rf"[{{;] ?{_ATTRIBUTE}(?!else |do |return )(?>\w++ )++\**+(\w++\([\w, ]*+\)) ?{_ATTRIBUTE}=(?!=)"
)
"""A variable whose name a macro makes up, as from the line's number."""
_STATEMENTS = re.compile(r"[;{]|\b(?:return|goto|break|continue)\b")
_EFFECT_FREE = re.compile(r"[^(=+]*+(?>(?:==|!=|<=|>=|\+(?![+=])|sizeof\s*\(|(?<![\w\s])\s*\()[^(=+]*+)*+")


@lru_cache(maxsize=2000)
def snippet(text: str, language: Language) -> Parsed | None:
    """A macro's replacement, parsed as the statements of a block."""
    for number, made in enumerate(_MADE_NAME.findall(f";{text}") if "=" in text else ()):
        text = text.replace(made, f"made_name_{number}")
    try:
        return parse(f"{{{text};}}", language)
    except Unreadable:
        return None


@lru_cache(maxsize=1024)
def _template(text: str) -> str | None:
    """A pack's expansion as it can be parsed once for all uses. None if an argument may be a type or a bare name."""
    if "typeof" in text or re.search(r"(?:\.|->|\*|\w)\$|\$\d\(", text):
        return None
    # `($0) & x` could be read as a cast.
    return _PLACEHOLDER.sub(r"\1", text)


def _argument_text(texts: list[str], placeholder: re.Match[str]) -> str:
    """`*$0` of `&name` is `name`, so that the variable's address does not count as taken."""
    star, _, index = placeholder[0].partition("$")
    text = "".join(texts[int(index) :][:1])
    return text if not star else text[1:] if text.startswith("&") else f"*({text})"


def _count_among(values: list[Term]) -> Term | None:
    """A macro may be given the member itself, and take its address."""
    members = (value[1] if value[0] == LOAD else value for value in values)
    return next((each for each in members if each[0] == FIELD), values[0] if values and values[0][0] == PARAM else None)


def listed(arguments: Node) -> list[Node]:
    """`named_children`, which would make a node of every comma and parenthesis too."""
    count = arguments.child_count
    if count == 3:
        return [child(arguments, 1)]
    if count == 5:
        return [child(arguments, 1), child(arguments, 3)]
    return arguments.children[1:-1:2]


class Calls(Expressions):
    __slots__ = ("accessor", "discarded", "expanded", "expanding", "expansions", "lock_calls", "primitives")

    def __init__(self, graph: Graph, scope: Scope, frame: Frame, accessor: Callable[[Scope, str], Term | None]) -> None:
        super().__init__(graph, scope, frame)
        self.primitives = self.language.knowledge.calls
        self.accessor = accessor
        self.expanding: list[str] = []
        self.expansions = self.expanded = 0
        self.lock_calls: list[bool] = []
        """For each lock or unlock so far, whether it is a lock."""
        self.discarded: Node | None = None
        """The expression that is a statement by itself."""

    def guard_statement(self, node: Node) -> bool:
        """Lowers `guard(kind)(lock)` and its kin, if that is what `node` is."""
        raise NotImplementedError

    def cleanup_handler(self, name: str, pushes: bool, node: Node, arguments: Node) -> Term:
        """Lowers the push or the pop of a thread's cleanup handler."""
        raise NotImplementedError

    def exit_thread(self, span: Span) -> None:
        raise NotImplementedError

    def inline(self, parsed: Parsed, address: bool, used: bool) -> Term:
        """Lowers the statements of a snippet, and returns the last one's value."""
        raise NotImplementedError

    def text_value(self, text: str, span: Span, address: bool = False, used: bool = True) -> Term:
        """Lowers C that does not stand in the function as such."""
        if text in self.variables and not address:
            self.type = self.types.get(text)
            return self.variables[text]
        if _MEMBER_ADDRESS.fullmatch(text) and not address:
            return self.path_address(text[1:], span)
        parsed = snippet(text, self.language)
        if parsed is None:
            self._refuse_if_it_locks(text)
            self.type = None
            return self.unknown()
        before = self.enter(Frame(parsed, 0, span))
        term = self.inline(parsed, address, used)
        self.enter(before)
        return term

    def _refuse_if_it_locks(self, text: str) -> None:
        found = [self.primitives[name] for name in re.findall(r"\b(\w++)\s*+\(", text) if name in self.primitives]
        if any(p.acquire for p in found) != any(p.release for p in found):
            raise Unreadable("a macro that locks or unlocks does not parse as C")

    def _expand(self, name: str, text: str, span: Span, address: bool, used: bool) -> Term:
        self.expansions += 1
        self.expanded += len(text)
        if len(self.expanding) >= DEEPEST_EXPANSION:
            raise Unreadable(f"macros nest more than {DEEPEST_EXPANSION} deep")
        if self.expansions > MOST_EXPANSIONS:
            raise Unreadable(f"macros expand more than {MOST_EXPANSIONS} times")
        if self.expanded > MOST_EXPANDED:
            raise Unreadable(f"its macros expand to more than {MOST_EXPANDED} characters")
        self.expanding.append(name)
        term = self.text_value(text, span, address, used)
        self.expanding.pop()
        return term

    def macro_value(self, name: str, symbol: Symbol, span: Span, address: bool) -> Term:
        macro = symbol.macro
        if macro is not None and macro.parameters is None and name not in self.expanding:
            return self._expand(name, macro.body, span, address, used=True)
        self.type = None
        return (GLOBAL, name) if address else (LOAD, (GLOBAL, name))

    def call_address(self, node: Node) -> Term:
        return self._call(node, address=True)

    def _call(self, node: Node, address: bool = False) -> Term:
        callee, arguments = node.children
        if callee.kind_id != IDENTIFIER:
            return self._computed_call(node, callee, arguments)
        name = self.text[callee.start_byte : callee.end_byte]
        if name in self.variables or name[0] == "$":
            return self._pointer_call(node, self.value(callee), arguments)
        return self._named_call(name, node, arguments, address, 0)

    def _named_call(self, name: str, node: Node, arguments: Node, address: bool, aliases: int) -> Term:
        match self.scope.call_kinds.get(name) or call_kind(self.scope, name):
            case "function":
                return self._named_function(name, node, arguments)
            case "primitive":
                name = self._entry(name, arguments)
                return self._primitive(name, self.primitives[name], node, arguments, address)
            case "inert":
                return self._inert(name, node, arguments)
            case "inert macro" if not (address or self._matters_here(name, node, arguments)):
                return self._inert(name, node, arguments)
            case "macro" | "inert macro":
                return self._macro_call(name, node, arguments, address, aliases)
            case "container_of":
                return self._container_of(node, arguments)
            case "definer":
                return self.define(name, node, arguments)
            case "pointer":
                return self._pointer_call(node, (LOAD, self.scope.symbol(name).term), arguments)
        return (APPLY, name)

    def _matters_here(self, name: str, node: Node, arguments: Node) -> bool:
        """Whether a macro that calls nothing is given statements or a local to set, or may pass a call's result on."""
        text, macro = self.source(arguments), self.scope.symbol(name).macro
        if macro and (assigned := assigned_names(macro.body)):
            given = zip(macro.parameters or (), split_commas(text[1:-1]), strict=False)
            if any(parameter in assigned and value.strip() in self.variables for parameter, value in given):
                return True
        called = CALLED.findall(text) if node is not self.discarded else ()
        return ";" in text or any(call_kind(self.scope, callee) in ("function", "primitive") for callee in called)

    def _entry(self, name: str, arguments: Node) -> str:
        own = entry_name(self.scope, name)
        # Code that spans two platforms may mean the other one's call, which takes fewer arguments.
        if own != name and (self.primitives[own].lock or 0) < arguments.named_child_count:
            name = own
        primitive = self.primitives[name]
        if primitive.by is None or primitive.by >= len(nodes := listed(arguments)):
            return name
        text = self.source(nodes[primitive.by])
        if (value := self.variables.get(text)) is not None:
            text = (value[2] or str(value[1])) if value[0] == CONST else ""
        return case_name(self.scope, name, primitive, text)

    def _macro_call(self, name: str, node: Node, arguments: Node, address: bool, aliases: int) -> Term:
        symbol = self.scope.symbol(name)
        macro = symbol.macro
        if name in self.scope.index.redefined:
            macro = self.scope.macro_at(name, span_range(self.span(node))[0]) or macro
        if macro is None or name in self.expanding:
            return self._named_function(name, node, arguments)
        if macro.parameters is not None:
            given, earlier = self.source(arguments)[1:-1], len(self.lock_calls)
            text = expand(macro, split_commas(given))
            # A macro is not expanded again inside its own body, but it is inside its arguments.
            hidden = "" if name in given and name not in macro.body else name
            term = self._expand(hidden, text, self.span(node), address, node is not self.discarded)
            made = self.lock_calls[earlier:]
            if made and made[0] and not made[-1] and symbol.home and not _STATEMENTS.search(given):
                self.graph.enclosed.setdefault(self.span(node), name + symbol.home.file_mark)
            return term
        if not macro.body.isidentifier() or aliases >= DEEPEST_EXPANSION:
            return self._pointer_call(node, self.macro_value(name, symbol, self.span(node), False), arguments)
        if self._is_only_a_link_name(macro.body) and self.scope.prototype(name):
            return self._function(name, node, arguments, None, name)
        return self._named_call(macro.body, node, arguments, address, aliases + 1)

    def _named_function(self, name: str, node: Node, arguments: Node) -> Term:
        symbol = self.scope.symbol(name)
        term, used = symbol.term, node is not self.discarded
        target = term[1] if term is not None and term[0] == FUNCTION else name
        result = self._function(target, node, arguments, symbol.home if symbol.macro is None else None, name)
        self.type = self.scope.type_of(symbol.declared) if used else None
        return result

    def _is_only_a_link_name(self, name: str) -> bool:
        """A macro may rename a function for the linker, while all the source goes on using the old name."""
        symbol = self.scope.symbol(name)
        return name not in self.primitives and symbol.term == (GLOBAL, name) and symbol.declared is None

    def define(self, name: str, node: Node, arguments: Node) -> Term:
        """A macro that defines a variable, used inside a function."""
        raise NotImplementedError

    def _function(self, target: str, node: Node, arguments: Node, home: Scope | None, name: str) -> Term:
        kept, used = node is self.kept, node is not self.discarded
        values: list[Term] = []
        earlier = len(self.outputs)
        for argument in listed(arguments):
            term = self.value(argument)
            if self.type is CALLABLE:
                self.flow_into(parameter_slot(target, len(values)), term)
            values.append(term)
        if used and home is not None and (returned := self.accessor(home, name)) is not None:
            for by, locks in home.accessor_needs.get(name, ()):
                needs = Needs(by, tuple(with_arguments(lock, tuple(values)) for lock in locks))
                self.block.code.append(Read(ANY, self.span(node), False, False, needs=needs))
            return self._accessed(with_arguments(returned, tuple(values)), node)
        if home is not None:
            self.graph.callees[target] = home.path
        result = self.emit_call(target, tuple(values), self.span(node), used, repeatable=used and not kept)
        if len(self.outputs) > earlier and type(call := self.block.code[-1]) is Call:
            call.outputs += tuple(output for output in self.outputs[earlier:] if output.address in values)
        return result

    def _accessed(self, term: Term, node: Node) -> Term:
        term = self.bounded(term)
        if term[0] == LOAD and term[1][0] == FIELD:
            self.block.code.append(Read(term[1], self.span(node), True, False))
        return term

    def emit_call(self, callee: str, values: tuple[Term, ...], span: Span, used: bool, repeatable: bool) -> Term:
        self.values += 1
        number = self.values
        result = self.bounded((APPLY, callee, *values)) if repeatable else (VALUE, number)
        self.block.code.append(Call(callee, values, result, number, span, False, used))
        return result

    def _inert(self, name: str, node: Node, arguments: Node) -> Term:
        nodes = listed(arguments)
        may_be_constant = name.isupper() and node is not self.discarded and not self._varies(nodes)
        values = list(map(self.value if may_be_constant else self.unwanted_value, nodes))
        self.type = None
        names = self.language.knowledge.names
        if values and (name in names.feigned_unlocks or name in names.feigned_locks):
            # To feign an unlock is to say that the function keeps the lock on purpose, and the other way round.
            verb = "acquires" if name in names.feigned_unlocks else "releases"
            self.graph.annotations.append(Annotation(verb, values[0]))
        self.block.is_busy = True
        self.given_to_inert(values, arguments)
        if may_be_constant and all(value[0] == CONST for value in values):
            if name in names.bit_masks and values and values[0][1] is not None:
                return (CONST, 1 << (values[0][1] & 63), "")
            return (APPLY, name, *values)
        result = self.unknown()
        if node is not self.discarded and (count := _count_among(values)):
            if (at_zero := result_at_zero(self.scope, name)) is not None:
                self.graph.countdowns[result] = count, at_zero
        return result

    def given_to_inert(self, values: list[Term], arguments: Node) -> None:
        for value in values:
            if value[0] == FIELD and value[1][0] in (VALUE, PHI, PARAM):
                span, callee = self.span(arguments), arguments.prev_sibling
                if callee and self.source(callee) in self.language.knowledge.names.only_read:
                    self.block.code.append(Read(value, span, True, False))
                else:
                    # A bit or counter operation may be how an element is claimed.
                    self.block.code.append(Write(value, ANY, span, True, False))

    def _varies(self, arguments: list[Node]) -> bool:
        """Whether the last argument is plainly no constant."""
        text = self.source(arguments[-1]) if arguments else ""
        return self.variables[text][0] != CONST if text in self.variables else "->" in text and "(" not in text

    def _container_of(self, node: Node, arguments: Node) -> Term:
        texts = split_commas(self.source(arguments)[1:-1])
        if len(texts) != 3:
            return self._inert("container_of", node, arguments)
        pointer = self.value(child(arguments, 1))
        record = self.type = self.named_type(texts[1])
        names = texts[2:] if texts[2].isidentifier() else re.findall(r"\w+", re.sub(r"\[.*?\]", "", texts[2]))
        keys = [self.member_of(ANY, name)[2] for name in names]
        for key in reversed(keys):
            pointer = outer(pointer, key)
        self.type = record
        return pointer

    def _computed_call(self, node: Node, callee: Node, arguments: Node) -> Term:
        if callee.kind_id == CALL and self.guard_statement(node):
            return self.unknown()
        if callee.kind_id == PARENTHESIZED and (choice := _CHOICE_OF_NAMES.fullmatch(self.source(callee))):
            passed = self.source(arguments)
            return self.text_value(f"{choice[1]} ? {choice[2]}{passed} : {choice[3]}{passed}", self.span(node))
        if callee.kind_id == PARENTHESIZED and child(callee, 1).kind_id == IDENTIFIER:
            name = self.source(child(callee, 1))
            term = self.scope.symbol(name).term
            if (
                name not in self.variables
                and arguments.named_child_count == 1
                and "typedef" in self.scope.prototype(name)
            ):
                value = self.value(child(arguments, 1))
                self.type = self.scope.record(name)
                return value
            if name not in self.variables and (term is None or term[0] == FUNCTION or name in self.primitives):
                return self._named_call(name, node, arguments, False, 0)
        return self._pointer_call(node, self.value(callee), arguments)

    def _pointer_call(self, node: Node, pointer: Term, arguments: Node) -> Term:
        if pointer[0] == FUNCTION:
            name = plain(pointer[1])
            symbol = self.scope.symbol(name)
            return self._function(pointer[1], node, arguments, symbol.home if symbol.term == pointer else None, name)
        slot = self.slot_of(pointer)
        if pointer[0] == PHI:
            slot = f"{self.graph.symbol}.{self.graph.names.get(pointer, '')}"
            self.flow_into(slot, pointer)
        values = tuple([self.value(argument) for argument in arguments.named_children])
        result = self.unknown()
        self.block.code.append(Call(slot or "?", values, result, result[1], self.span(node), True, pointer=pointer))
        self.type = None
        return result

    def _primitive(self, name: str, primitive: Primitive, node: Node, arguments: Node, address: bool) -> Term:
        was_unordered = self.unordered
        self.unordered = was_unordered or primitive.unordered
        if primitive.cleanup is not None:
            term = self.cleanup_handler(name, primitive.cleanup == "push", node, arguments)
        elif primitive.expands is not None:
            term = self._pack_expansion(name, primitive.expands, node, arguments, address)
            if primitive.returns == "found":
                term = self._found(term, self._quiet_value(child(arguments, 1)), self.span(node), primitive.unordered)
        else:
            term = self._plain_primitive(name, primitive, node, arguments)
        self.unordered = was_unordered
        return term

    def _quiet_value(self, node: Node) -> Term:
        """A second look at an argument that has been lowered already."""
        record, code = self.type, self.block.code
        length = len(code)
        term = self.value(node) if _EFFECT_FREE.fullmatch(self.source(node)) else self.unknown()
        del code[length:]
        self.type = record
        return term

    def _pack_expansion(self, name: str, text: str, node: Node, arguments: Node, address: bool) -> Term:
        used = node is not self.discarded
        names_a_type = any(name in text for name in self.language.knowledge.names.container_of)
        template = None if names_a_type else _template(text)
        nodes = arguments.named_children
        primitive = self.primitives[name]
        if primitive.needs or primitive.or_if is not None:
            self._note_needs(name, primitive, nodes, self.span(node))
        for index, argument in enumerate(nodes):
            if f"${index}" not in text and "(" in self.source(argument) and index != primitive.or_if:
                self.value(argument)
        if template is None:
            texts = split_commas(self.source(arguments)[1:-1])
            text = re.sub(r"\*?\$\d", partial(_argument_text, texts), text)
            return self._expand(name, text, self.span(node), address, used)
        parsed = snippet(template, self.language)
        if parsed is None or name in self.expanding[:-8]:
            return self._inert(name, node, arguments)
        self.expanding.append(name)
        before = self.enter(Frame(parsed, 0, self.span(node), tuple(nodes), self.frame))
        term = self.inline(parsed, address, used)
        self.enter(before)
        self.expanding.pop()
        return term

    def _note_needs(self, name: str, primitive: Primitive, nodes: list[Node], span: Span) -> None:
        if any(isinstance(at, int) and at >= len(nodes) for at in (*primitive.needs, primitive.or_if)):
            return
        locks = [(GLOBAL, at) if isinstance(at, str) else self._quiet_value(nodes[at]) for at in primitive.needs]
        code, length = self.block.code, len(self.block.code)
        others = [] if primitive.or_if is None else self._tested_locks(nodes[primitive.or_if])
        if others is not None and (locks or others):
            code.insert(length, Read(ANY, span, False, False, needs=Needs(name, (*others, *locks))))

    def _tested_locks(self, condition: Node) -> list[Term] | None:
        """Lowers a condition. None unless it asks nothing but whether locks are held."""
        if "(" not in self.source(condition):
            return [] if self.source(condition) in ("0", "false") else None
        first, length, count = self.block, len(self.block.code), len(self.graph.blocks)
        result = self.value(condition)
        later = self.graph.blocks[count:]
        asked: dict[Term, Term] = {}
        for call in (*first.code[length:], *(instruction for block in later for instruction in block.code)):
            if type(call) is Call and (test := self.primitives.get(call.callee)) and test.tests:
                given = (GLOBAL, test.named) if test.lock is None else (*call.arguments[test.lock :], ANY)[0]
                asked[call.result] = given
        answers = [block.test for block in (first, *later) if block.test is not None] or [result]
        is_choice = not later or all(value[0] == CONST for value in self.sources.get(result, [ANY]))
        return list(asked.values()) if is_choice and all(answer in asked for answer in answers) else None

    def _plain_primitive(self, name: str, primitive: Primitive, node: Node, arguments: Node) -> Term:
        used = node is not self.discarded
        values: list[Term] = []
        reloads: tuple[str, ...] = ()
        code = self.block.code
        for index, argument in enumerate(listed(arguments)):
            before = len(code)
            if index == 1 and primitive.exchange == "bool":
                expected = self.variables.get(self.source(argument)[1:])
                values.append(self.value(argument))
                values[1] = expected or self.unknown()
            else:
                values.append(self.address(argument) if index == primitive.flags else self.value(argument))
            if index == primitive.lock:
                if len(code) > before:
                    reloads = _reloaded(code[before:], values[-1])
                values[-1] = self._lock_address(values[-1], primitive)
        span = self.span(node)
        self.type = None
        self._touch(primitive, values, span)
        if primitive.acquire or primitive.release:
            self.lock_calls.append(bool(primitive.acquire))
        if primitive.last_put and primitive.calls is None and not primitive.acquire:
            return (APPLY, name, self.unknown())
        if primitive.returns == "pure":
            return self.bounded((APPLY, name, *values))
        result = self.emit_call(name, tuple(values), span, used, repeatable=False)
        call = self.block.code[-1]
        if isinstance(call, Call):
            call.reloads = reloads
        if primitive.returns == "never":
            self.leave()
        elif primitive.returns == "exits":
            self.exit_thread(span)
        elif primitive.returns == "found" and values:
            self.block.code.append(Found(result, values[0], span))
        return result

    def _lock_address(self, term: Term, primitive: Primitive) -> Term:
        if term[0] == LOAD and primitive.asserts and self.type is not None and not self.is_pointer:
            term = term[1]
        for field in primitive.member:
            term = member(term, field)
        return term

    def _touch(self, primitive: Primitive, values: list[Term], span: Span) -> None:
        code = self.block.code
        for index in primitive.reads:
            if index < len(values):
                code.append(Read(values[index], span, self.unordered, True))
        for index in primitive.writes:
            if index < len(values) and values[index][0] != LOCAL:
                code.append(Write(values[index], ANY, span, self.unordered, True))

    def _found(self, term: Term, collection: Term, span: Span, lockless: bool) -> Term:
        """Each look into a collection may give another element."""
        element = self.unknown()
        self.block.code += (
            Read(collection, span, lockless, True, True),
            Found(element, collection, span, lockless=lockless),
        )
        return element


def _reloaded(code: Sequence[object], address: Term) -> tuple[str, ...]:
    loaded = {part[1] for part in parts(address) if part[0] == LOAD}
    return tuple(i.address[2] for i in code if isinstance(i, Read) and i.address in loaded and i.address[0] == FIELD)


def returned_expression(graph: Graph) -> Term | None:
    """What a function returns, if it only works that out from its parameters."""
    block = graph.blocks[0]
    if (
        block.result is None
        or block.result is ANY
        or not all(isinstance(instruction, Read) for instruction in block.code)
    ):
        return None
    found = parts(block.result)
    if any(part[0] in (VALUE, PHI, LOCAL) for part in found) or not any(part[0] in (PARAM, GLOBAL) for part in found):
        return None
    return block.result


handle(Calls.handlers, {"call_expression": Calls._call})
