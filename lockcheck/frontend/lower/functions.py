"""Turns one function's text into its control-flow graphs."""

import re
from collections.abc import Iterator
from functools import lru_cache

from lockcheck.frontend.lower.accesses import AccessLowering
from lockcheck.frontend.lower.bodies import ParsedBody, parse_body
from lockcheck.frontend.lower.calls import returned_expression
from lockcheck.frontend.lower.exact import ExactLowering
from lockcheck.frontend.lower.expressions import Frame
from lockcheck.frontend.lower.origins import OriginLowering
from lockcheck.frontend.lower.statement_macros import StatementMacros
from lockcheck.frontend.names.annotations import annotations_in
from lockcheck.frontend.names.scope import Scope
from lockcheck.frontend.text.declarations import Declared, Signature, read_declaration, read_signature
from lockcheck.frontend.text.index import Body
from lockcheck.frontend.text.variants import Variants
from lockcheck.ir.facts import EITHER, WRITER
from lockcheck.ir.graph import Annotation, Graph, Needs, Read, Unreadable, source_range, span_of
from lockcheck.ir.results import UnreadKind
from lockcheck.ir.terms import ANY, FIELD, GLOBAL, LOAD, PARAM, Term, is_exportable

_Lowering = type[StatementMacros]
_LONGEST_ACCESSOR = 400
_MODES = {"must_hold_shared": EITHER, "must_hold_exclusively": WRITER}
_PLAIN_HEADER = re.compile(r"(?>[a-z]\w*+|[\s*]++)*+\([^()]*+\)\s*+")
_NULL_SAFE_CAST = re.compile(r"\{\s*+return\s++(\w++)\s*+\?\s*+(\w++\(\1,[^?:;()]*+\))\s*+:\s*+(?:NULL|0)\s*+;\s*+\}")
_NOT_AN_ACCESSOR = re.compile(r"\b(?:if|for|while|switch|goto)\b|[?#]|&&|\|\|")


def signature_of(scope: Scope, body: Body) -> Signature:
    signature = read_signature(body[1], scope.language.dialect)
    if signature is None:
        raise Unreadable("its header cannot be read")
    return signature


def lower(scope: Scope, body: Body, signature: Signature, parsed_body: ParsedBody | None = None) -> list[Graph]:
    """One graph for the default choice of `#if` arms, and then as many as it takes to cover the other arms."""
    is_chosen = scope.index.functions.get(body[0]) is body and body[0] not in scope.index.unchosen
    if is_chosen and body[0] in scope.probed:
        return [scope.probed.pop(body[0])]
    if "#" in body[3] or not is_chosen:
        return list(_lower_variants(scope, body, signature))
    graph = _lower(scope, body, signature, parsed_body or parse_body(body[3], scope))
    if body[0] not in scope.accessors:
        returned = returned_expression(graph)
        scope.accessors[body[0]] = returned if returned and _may_be_an_accessor(body[3]) else None
        if returned:
            _note_needs(scope, graph)
    return [graph]


def lower_exactly(scope: Scope, body: Body) -> Iterator[Graph]:
    """The same graphs, as `verify` needs them."""
    return _lower_variants(scope, body, signature_of(scope, body), ExactLowering)


def lower_accesses(scope: Scope, body: Body) -> Iterator[Graph]:
    """The same graphs, as the search for races needs them."""
    return _lower_variants(scope, body, signature_of(scope, body), AccessLowering)


def lower_origins(scope: Scope, body: Body) -> Iterator[Graph]:
    """The same graphs, as `graph` needs them."""
    return _lower_variants(scope, body, signature_of(scope, body), OriginLowering)


def _lower_variants(
    scope: Scope, body: Body, signature: Signature, kind: _Lowering = StatementMacros
) -> Iterator[Graph]:
    """Once all are made, the first lists the arms that none has."""
    variants = Variants(body[3], source_range(body[2], body[2])[0], scope.surroundings())
    first = None
    for code, choices in variants:
        try:
            graph = _lower(scope, body, signature, parse_body(code, scope, kind is AccessLowering), kind)
        except Unreadable:
            if first is None:
                raise
            variants.reject()
            continue
        graph.choices, first = choices, first or graph
        yield graph
    assert first is not None
    first.unread += ((UnreadKind.IF_CHOICE, f"{arm} is not analysed") for arm in variants.unread())


def lower_prototype(scope: Scope, name: str) -> Graph | None:
    """A graph that holds only the annotations of a function whose body is elsewhere."""
    head = scope.prototype(name)
    dialect = scope.language.dialect
    signature = read_signature(head, dialect) if head.count("(") > 1 else None
    if signature is None or not _annotations(scope, head):
        return None
    return _lower(scope, (name, head, len(head), "{}"), signature, parse_body("{}", scope))


def _lower(
    scope: Scope, body: Body, signature: Signature, parsed_body: ParsedBody, kind: _Lowering = StatementMacros
) -> Graph:
    name, head, offset, _ = body
    start = offset - len(head) + signature.offset
    span = scope.index.name_spans.get(offset) or span_of(start, start + len(name))
    graph = Graph(name, name + scope.file_mark, span, signature.returns.pointer)
    graph.returns_value = graph.returns_pointer or "void" not in head[: signature.offset].split()
    plain_locals, parsed = parsed_body
    code = parsed.text
    lowering = kind(graph, scope, Frame(parsed, offset), _accessor_or_cast if kind is OriginLowering else _accessor)
    attributes = scope.language.attributes
    for index, text in enumerate(_parameters(signature, head)):
        declared = _parameter(text, attributes)
        lowering.declare_parameter(declared, (PARAM, index))
        if not declared.pointer and not declared.array:
            graph.flags |= 1 << index
    _annotate(lowering, signature, head, scope)
    for declared, constant in plain_locals:
        lowering.declare_plain(declared, constant)
    lowering.statements_in(parsed.root)
    lowering.finish(ANY, span_of(offset + len(code) - 1, offset + len(code)))
    for label, exits in lowering.gotos.items():
        # One macro may jump to a label in another's head, to try again. Such a path is not followed.
        if any(block.index >= 0 for block, _ in exits):
            if re.search(rf"\b{re.escape(label)}\b", code):
                raise Unreadable(f"the label `{label}` was not found")
            graph.unread.append((UnreadKind.MACRO_JUMP, f"a macro's jump to `{label}` is not followed"))
    return graph


@lru_cache(maxsize=20_000)
def _parameter(text: str, attributes: frozenset[str]) -> Declared:
    return (read_declaration(text, attributes) or [Declared("", "")])[0]


def _parameters(signature: Signature, head: str) -> list[str]:
    if ";" not in head:
        return signature.parameters
    # An old-style definition declares its parameters after the parentheses.
    declarations = head[head.index(")", signature.offset) + 1 :].split(";")
    found = {}
    for text in declarations:
        for declared in read_declaration(text, frozenset(("const", "register"))):
            found[declared.name] = f"{declared.base or 'int'} {'*' * declared.pointer}{declared.name}"
    return [found.get(name, f"int {name}") for name in signature.parameters]


def _annotations(scope: Scope, head: str) -> list[tuple[str, str]]:
    return [] if not head or _PLAIN_HEADER.fullmatch(head) else annotations_in(scope, head)


def _annotate(lowering: StatementMacros, signature: Signature, head: str, scope: Scope) -> None:
    name = signature.name
    annotations = _annotations(scope, head) or _annotations(
        scope, scope.index.declarations.get(name, "") if signature.static else scope.prototype(name)
    )
    code = lowering.block.code
    for verb, text in annotations:
        lowering.graph.is_unchecked |= verb == "unchecked"
        if verb not in ("acquires", "releases", "must_hold", *_MODES):
            continue
        lock = lowering.text_value(text, lowering.graph.span) if re.fullmatch(r"[\w\s&*.>\[\]-]+", text) else ANY
        if lock[0] == LOAD and lock[1][0] in (FIELD, GLOBAL) and not lowering.is_pointer:
            # The `&` is often left out.
            lock = lock[1]
        if verb in _MODES:
            lowering.graph.modes[lock], verb = _MODES[verb], "must_hold"
        lowering.graph.annotations.append(Annotation(verb, lock))
    code.clear()


def _may_be_an_accessor(code: str) -> bool:
    if len(code) > _LONGEST_ACCESSOR or "return" not in code:
        return False
    return "\tif (" not in code and not _NOT_AN_ACCESSOR.search(code)


def _accessor(home: Scope, name: str) -> Term | None:
    """What a small function returns, if that is all it does. Its calls are replaced by that."""
    if name not in home.accessors:
        home.accessors[name] = None
        body = home.index.functions[name]
        if _may_be_an_accessor(body[3]):
            try:
                graph = _lower(home, body, signature_of(home, body), parse_body(body[3], home))
            except Unreadable:
                return None
            home.accessors[name] = returned_expression(graph)
            if home.accessors[name] is None:
                home.probed[name] = graph
            else:
                _note_needs(home, graph)
    return home.accessors[name]


def _accessor_or_cast(home: Scope, name: str) -> Term | None:
    """Also a function that goes from a member to its struct, and lets a null pointer through."""
    body = home.index.functions[name]
    if found := _NULL_SAFE_CAST.fullmatch(body[3]):
        cast = parse_body(f"{{return {found[2]};}}", home)
        return returned_expression(_lower(home, body, signature_of(home, body), cast))
    return _accessor(home, name)


def _note_needs(home: Scope, accessor: Graph) -> None:
    """Its calls vanish, so its callers must take over what it needs."""
    reads = (read for read in accessor.blocks[0].code if type(read) is Read)
    needs = [read.needs or accessor.guards.get(read.address) for read in reads]
    needs += [Needs(accessor.name, (lock,)) for verb, lock in accessor.annotations if verb == "must_hold"]
    if any(needs) and not accessor.is_unchecked:
        home.accessor_needs[accessor.name] = [each for each in needs if each and all(map(is_exportable, each.locks))]
