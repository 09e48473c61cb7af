"""What libclang says of one C file: its functions, their calls, and the locks that they name. It uses no lockcheck."""

import ctypes
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from clang import cindex
from clang.cindex import Cursor, CursorKind, Diagnostic, LinkageKind, SourceLocation, SourceRange, TranslationUnit

# Lock operations are found in the text, since many are macros. The match ends where the lock's expression starts.
_LOCK_CALL = re.compile(
    rb"\b(?:(?:(?:raw_)?spin|(?:rt_|pthread_)?mutex|read|write)_(?:un|try)?lock"
    rb"(?:_irq|_bh|_irqsave|_irqrestore|_interruptible|_killable)?(?:_nested)?"
    rb"|(?:down|up)(?:_read|_write)?(?:_trylock|_interruptible|_killable|_nested)?"
    rb"|guard\(\w+\))\(\s*"
)
_NAME = re.compile(rb"\w*")
_WRAPPERS = (
    CursorKind.UNEXPOSED_EXPR,
    CursorKind.PAREN_EXPR,
    CursorKind.CSTYLE_CAST_EXPR,
    CursorKind.UNARY_OPERATOR,
    CursorKind.ARRAY_SUBSCRIPT_EXPR,
)
_LOCK_EXPRESSIONS = {*_WRAPPERS[1:], CursorKind.MEMBER_REF_EXPR, CursorKind.DECL_REF_EXPR, CursorKind.CALL_EXPR}
_NEXT_SIBLING, _DESCEND = 1, 2


class CallSite(NamedTuple):
    offset: int
    """Of the function's or the pointer's name."""
    target: str
    """A function; or for a pointer, `struct.field`, a global, or nothing."""
    indirect: bool
    home: str
    """The file with the function's body, if the compiler saw one."""


class LockSite(NamedTuple):
    offset: int
    cls: str
    """`struct.field` or a global; empty for a local variable, a parameter or the result of a call."""
    declaration: str
    """Where that is declared, which tells namesakes apart."""


class Definition(NamedTuple):
    name: str
    start: int
    """Of its name."""
    end: int
    public: bool
    written: bool
    """False if its body comes from a macro."""
    calls: list[CallSite]
    locks: list[LockSite]


class FileView(NamedTuple):
    path: str
    functions: list[Definition]
    inactive: list[tuple[int, int]]
    """What `#if` leaves out."""
    errors: list[str]


class _Ranges(ctypes.Structure):
    _fields_ = (("count", ctypes.c_uint), ("ranges", ctypes.POINTER(SourceRange)))


def _bind(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    """For the parts of libclang that its Python package leaves out."""
    return ctypes.CFUNCTYPE(result, *arguments)((name, cindex.conf.lib))


_file_location = _bind("clang_getFileLocation", None, SourceLocation, *[ctypes.c_void_p] * 4)
_skipped_ranges = _bind("clang_getSkippedRanges", ctypes.POINTER(_Ranges), TranslationUnit, cindex.File)
_dispose_ranges = _bind("clang_disposeSourceRangeList", None, ctypes.POINTER(_Ranges))


def read_file(path: Path, flags: list[str]) -> FileView:
    unit = TranslationUnit.from_source(str(path), flags, options=TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD)
    text = path.read_bytes()
    functions = [
        _definition(cursor, text)
        for cursor in _find(unit.cursor, {CursorKind.FUNCTION_DECL}, deep=False)
        if cursor.is_definition() and cursor.location.file.name == str(path)
    ]
    skipped = _skipped_ranges(unit, unit.get_file(str(path)))
    inactive = [(extent.start.offset, extent.end.offset) for extent in skipped[0].ranges[: skipped[0].count]]
    _dispose_ranges(skipped)
    errors = [found.format() for found in unit.diagnostics if found.severity >= Diagnostic.Error]
    return FileView(str(path), functions, inactive, errors)


def _find(root: Cursor, kinds: set[CursorKind], deep: bool) -> list[Cursor]:
    """Outermost first. `walk_preorder` would take minutes over the expansions of the kernel's macros."""
    found, wanted, size_of = [], {kind.value for kind in kinds}, CursorKind.CXX_UNARY_EXPR.value

    def visit(cursor: Cursor, _parent: Cursor, _data: None) -> int:
        if cursor._kind_id in wanted:
            cursor._tu = root._tu
            found.append(cursor)
        return _DESCEND if deep and cursor._kind_id != size_of else _NEXT_SIBLING

    cindex.conf.lib.clang_visitChildren(root, cindex.callbacks["cursor_visit"](visit), None)
    return found


def _offset(location: SourceLocation) -> int:
    """For a token of a macro's argument, where it is written; for one of its body, where the macro is used."""
    offset = ctypes.c_uint()
    _file_location(location, None, None, None, ctypes.byref(offset))
    return offset.value


def _is_written(cursor: Cursor, text: bytes) -> bool:
    match = _NAME.match(text, _offset(cursor.location))
    return match is not None and match[0].decode() == cursor.spelling


def _definition(function: Cursor, text: bytes) -> Definition:
    start, end = _offset(function.location), _offset(function.extent.end)
    written = text[end - 1 : end] == b"}"
    calls = sorted(set(_calls(function, text))) if written else []
    locks = list(_locks(function, text, start, end)) if written else []
    return Definition(function.spelling, start, end, function.linkage == LinkageKind.EXTERNAL, written, calls, locks)


def _core(expression: Cursor) -> Cursor:
    """Without parentheses, casts, `&`, `*` and subscripts."""
    while expression.kind in _WRAPPERS and (children := list(expression.get_children())):
        expression = children[-1 if expression.kind == CursorKind.CSTYLE_CAST_EXPR else 0]
    return expression


def _calls(function: Cursor, text: bytes) -> Iterator[CallSite]:
    for call in _find(function, {CursorKind.CALL_EXPR}, deep=True):
        callee = _core(next(call.get_children()))
        if callee.kind in (CursorKind.DECL_REF_EXPR, CursorKind.MEMBER_REF_EXPR) and _is_written(callee, text):
            declaration, offset = callee.referenced, _offset(callee.location)
            if declaration.kind == CursorKind.FUNCTION_DECL:
                body = declaration.get_definition()
                yield CallSite(offset, declaration.spelling, False, "" if body is None else _file_of(body))
            else:
                yield CallSite(offset, _storage_name(declaration), True, "")


def _locks(function: Cursor, text: bytes, start: int, end: int) -> Iterator[LockSite]:
    pending = {match.end() for match in _LOCK_CALL.finditer(text, start, end)}
    for expression in _find(function, _LOCK_EXPRESSIONS, deep=True) if pending else ():
        offset = _offset(expression.extent.start)
        if offset in pending and text[_offset(expression.extent.end) :].lstrip()[:1] in (b",", b")"):
            pending.remove(offset)
            core = _core(expression)
            named = core.kind in (CursorKind.DECL_REF_EXPR, CursorKind.MEMBER_REF_EXPR)
            if named and (cls := _storage_name(core.referenced)):
                yield LockSite(offset, cls, _identity(core.referenced))
            else:
                yield LockSite(offset, "", "")


def _storage_name(declaration: Cursor) -> str:
    """A field goes by the nearest struct around it that has a name."""
    if declaration.kind == CursorKind.FIELD_DECL:
        record = declaration.semantic_parent
        while record.is_anonymous() and record.semantic_parent.kind in (CursorKind.STRUCT_DECL, CursorKind.UNION_DECL):
            record = record.semantic_parent
        return f"{'' if record.is_anonymous() else record.spelling}.{declaration.spelling}"
    is_global = declaration.kind == CursorKind.VAR_DECL and declaration.linkage != LinkageKind.NO_LINKAGE
    return str(declaration.spelling) if is_global else ""


def _identity(declaration: Cursor) -> str:
    if declaration.kind == CursorKind.VAR_DECL and declaration.linkage == LinkageKind.EXTERNAL:
        return str(declaration.spelling)
    first = declaration.canonical
    return f"{_file_of(first)}:{first.location.offset}:{first.spelling}"


def _file_of(cursor: Cursor) -> str:
    return os.path.realpath(str(cursor.location.file.name))
