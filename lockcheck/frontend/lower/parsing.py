"""Parses a function body, after rewriting what the C grammar cannot take. Every rewrite keeps all offsets."""

import re

import tree_sitter
import tree_sitter_c
from msgspec import Struct
from tree_sitter import Node

from lockcheck.frontend.names.scope import Language
from lockcheck.frontend.text.blanking import spaces
from lockcheck.frontend.text.brackets import CALLED, braced, closing_brace, closing_paren, nested
from lockcheck.frontend.text.dialect import KEYWORDS
from lockcheck.ir.graph import Unreadable

GRAMMAR = tree_sitter.Language(tree_sitter_c.language())
DEEPEST_NESTING = 500
# A tree takes hundreds of times the memory of its text, and the parser aborts the process when it gets none.
LONGEST_BODY = 1 << 20
_PARSER = tree_sitter.Parser(GRAMMAR)

_STATEMENT_FOLLOWS = r"(?=\s*+(?:[{\w]|(?<=\s)[*(]|\+\+\w|--\w))"
_NOT_MACROS = r"(?!(?:if|for|while|switch|return|sizeof|else|do|case|typeof|__typeof__|__attribute__|asm|void|int)\b)"
_MACRO_HEAD = rf"\s*+(?=\w++\s*+\(){_NOT_MACROS}([A-Za-z_]\w++)\s*+\(({nested(5)})\){_STATEMENT_FOLLOWS}"
_LOOP_MACRO = re.compile(rf"[;{{}}):]{_MACRO_HEAD}", re.A)
# A pattern that begins with a literal is searched for many times faster than one that begins with `\b` or a choice.
_LOOP_AFTER_ELSE = re.compile(rf"else(?<!\welse)\s{_MACRO_HEAD}", re.A)
_LOOP_AFTER_DO = re.compile(rf"do(?<!\wdo)\s{_MACRO_HEAD}", re.A)
_NO_CONTROL = r"(?<!\Wif \()(?<!\Wfor \()(?<!\Wwhile \()(?<!\Wswitch \()(?<![=,(] \()"
_MAY_BE_A_LOOP = re.compile(rf"\({_NO_CONTROL}{nested(5)}\){_STATEMENT_FOLLOWS}", re.A)
_TYPE_ARGUMENTS = {tag: re.compile(rf"{tag}\s++\w++[\s*]*+(?=[,)])") for tag in ("struct", "union", "enum")}
_ANY_TYPE_ARGUMENT = re.compile(r"(?:,|\w\s*\()\s*+((?>\w++\s++)*+\w++[\s*]*+(?:\[\w*\])?)(?=[,)])", re.A)
_DUNDER = re.compile(r"__\w++", re.A)
_TYPEOF = re.compile(r"\b(?:__)?typeof(?:__|_unqual)?\s*\(", re.A)
_CASE_RANGE = re.compile(r"\.\.\.(?>[^:;\[\].]++|\.(?!\.\.)|\[[^:;\[\]]*+\])*+(?=[:\]])")
_DO_BLOCK = re.compile(r"\bdo\s*+\{", re.A)
_MACRO_AFTER_DO = re.compile(rf"\}}\s*+(?!while\b)(\w++\s*+\({nested(4)}\))\s*+;", re.A)
_MACRO_IN_FOR = re.compile(rf"\bfor\s*+\(\s*+(\w++)\s*+\(({nested(4)})\)\s*+\)", re.A)
_BARE_LABEL = re.compile(r":\s(?=\s*\})", re.A)
_STATIC_MACRO = re.compile(r"static\s++(?=(?:const\s++)?\w++\s*+\((?!\s*+\*))(?:const\b)?", re.A)
_ASM = re.compile(r"\b(?:__)?asm(?:__|_inline|_volatile_goto|_goto_output)?\b(?>\s*+\w++){0,8}+\s*+\(", re.A)
_STRINGS = re.compile(rf'(?>\b\w++(?:\({nested(2)}\))?\s*+)*+""(?>\s*+(?:""|\w++(?:\({nested(2)}\))?))*+')
_EMPTY_ARGUMENT = re.compile(r"(?<=[(,])\s(?=\s*,)|(?<=,)\s(?=\s*\))", re.A)
_BARE_WORD = re.compile(r"[;{}]\s*+([A-Za-z_]\w*+)[ \t]*+\n\s*+(?=\{|(?:if|for|while|return|goto|switch|do)\b)", re.A)
_BARE_MACROS = re.compile(r"[;{}]\s*+((?>[A-Z_][A-Z_\d]++[ \t]*+\n\s*+)++)(?=\}|(?:if|for|while|return)\b)", re.A)
_OPERATOR_ARGUMENT = re.compile(r",\s*+([=!<>]=|[<>])(?=\s*+,)", re.A)
_DECORATED_DECLARATION = re.compile(r"(?:while|if)\(0\)\s*+(?=(?!(?:return|goto|do|else)\b)\w++[\s*]++\w)", re.A)
_WORD_BEFORE_A_DECLARATION = re.compile(r"[;{}]\s*+([A-Z_][A-Z_\d]++)\s++(?=(?>\w++\s*+)++[*\s]++\w++\s*+=)", re.A)
_POINTER_DECLARATION = re.compile(r"\s*+(?!(?:else|do|return)\b)(?>\w++\s*+)++[*\s]++\w++\s*+=(?!=)", re.A)
# The last step stays where a name could be taken for a function's, or for a type's in a cast.
_JOINED = r"(?=[A-Za-z_]\w*+\s*+(?!\(|\)\s*+[-+*&(]))"
_ARROW = re.compile(rf"->(?<=\w->){_JOINED}", re.A)
_DOT = re.compile(rf"\.(?<=[A-Za-z_]\.){_JOINED}", re.A)
# An argument such as `100baseT`, which a macro pastes onto a prefix.
_PASTED_NAME = re.compile(r"(?<![\w.])\d(?=\d*+(?:_|[a-wyz][a-z]{3}))", re.A)
_LAST_WITHOUT_SEMICOLON = re.compile(
    rf"(?:[;}}]|(?:\(|\b(?:if|while|for)\s*+\({nested(4)}\)|\belse|\bdo)\s*+\{{|(?:while|if)\(0\))"
    rf"\s*+\w++\s*+\({nested(4)}\)\s(?=\s*+\}})",
    re.A,
)
_OFFSETOF = re.compile(rf"\boffsetof\s*+\({nested(4)}\)", re.A)
_LOCAL_RECORD = re.compile(rf"\b(?:struct|union)\b\s*+\w*+\s*+({braced(4)})", re.A)
_INITIALISER = re.compile(rf"=\s*+({braced(8)})", re.A)
_JUMP = re.compile(r"\b(?:return|goto|break|continue)\b", re.A)
_BRACKET = re.compile(r"[(){}]")
# The parser's recovery takes quadratic time on a run of statements that are only operators.
_BARE_OPERATORS = re.compile(r";\s*+(?:[-+*&!~][-+*&!~\s]*+;\s*+){2}")
_QUICK_TO_PARSE = 2000
_MOST_REPAIRS = 12


class Parsed(Struct, eq=False):
    root: Node
    """The compound statement."""
    text: str
    """As it was given."""
    loops: dict[int, tuple[str, int, int]]
    """The macros that head a statement, by offset: name, and the range of the arguments."""
    asm_labels: dict[int, list[str]]


class _Rewritten(Struct):
    code: str
    loops: dict[int, tuple[str, int, int]]
    asm_labels: dict[int, list[str]]


def kind_id(name: str) -> int:
    number = GRAMMAR.id_for_node_kind(name, True)
    assert number is not None, name
    return number


def parse(text: str, language: Language) -> Parsed:
    """`text` runs from brace to brace, and holds no comment or directive."""
    rewritten = _rewrite(text, language)
    return _parsed(text, rewritten, _tree(_with_paths_joined(rewritten.code)), language)


def parse_together(texts: list[str], language: Language) -> list[Parsed | None]:
    """None for each that needs repairs."""
    rewritten = [_rewrite(text, language) for text in texts]
    roots = list(map(_tree, [_with_paths_joined(each.code) for each in rewritten]))
    return [
        None if root.has_error else _parsed(text, each, root, language)
        for text, each, root in zip(texts, rewritten, roots, strict=True)
    ]


def _parsed(text: str, rewritten: _Rewritten, root: Node, language: Language) -> Parsed:
    code, loops, asm_labels = rewritten.code, rewritten.loops, rewritten.asm_labels
    if root.has_error:
        if code.count('"') % 2:
            raise Unreadable("a string is not closed")
        code = _rewrite_harder(code, language, loops)
        root = _tree(code)
        for _ in range(_MOST_REPAIRS):
            if not root.has_error:
                break
            code = _without_error(code, root, language)
            root = _tree(code)
    body = root.child(0)
    if root.has_error or body is None or body.end_byte != len(text):
        raise Unreadable("it does not parse as C")
    if not text.isascii():
        loops = {at: (text[at : at + len(name)], start, end) for at, (name, start, end) in loops.items()}
    return Parsed(body, text, loops, asm_labels)


def _with_paths_joined(code: str) -> str:
    """Makes one identifier of `a->b.c`. Lowering reads such a path from the text, so its nodes would be wasted."""
    return _DOT.sub("_", _ARROW.sub("__", code))


def _tree(code: str) -> Node:
    return _PARSER.parse(code.encode("ascii", "replace")).root_node


def _check_limits(text: str) -> None:
    if len(text) > LONGEST_BODY:
        raise Unreadable(f"it is longer than {LONGEST_BODY >> 20} MB")
    if text.count("(") + text.count("{") > DEEPEST_NESTING:
        _check_nesting(text)
    if len(text) > _QUICK_TO_PARSE and _BARE_OPERATORS.search(text):
        raise Unreadable("it does not parse as C")


def _check_nesting(text: str) -> None:
    depth = 0
    for bracket in _BRACKET.findall(text):
        depth += 1 if bracket in "({" else -1
        if depth > DEEPEST_NESTING:
            raise Unreadable(f"brackets nest more than {DEEPEST_NESTING} deep")


class _Edits:
    def __init__(self, text: str) -> None:
        self.text = text
        self.changes: list[tuple[int, int, str]] = []

    def put(self, start: int, end: int, replacement: str = "") -> None:
        self.changes.append((start, end, replacement.ljust(end - start)))

    def applied(self) -> str:
        if not self.changes:
            return self.text
        pieces: list[str] = []
        done = 0
        for start, end, replacement in sorted(self.changes):
            if start >= done:
                pieces += (self.text[done:start], replacement)
                done = end
        return "".join(pieces) + self.text[done:]


def _rewrite(text: str, language: Language) -> _Rewritten:
    if len(text) > DEEPEST_NESTING:
        _check_limits(text)
    loops: dict[int, tuple[str, int, int]] = {}
    asm_labels: dict[int, list[str]] = {}
    if "\\" in text:
        text = text.replace("\\", " ")
    if not text.isascii():
        # One byte for each character keeps the parser's offsets those of the text, from which names are read.
        text = re.sub(r"[^\0-\x7f]", "_", text)
    edits = _Edits(text)
    if "__" in text:
        for word in _DUNDER.finditer(text):
            if word[0] in language.attributes and not text[word.start() - 1].isalnum():
                _drop_attribute(edits, word)
    if "typeof" in text:
        for match in _TYPEOF.finditer(text):
            end = closing_paren(text, match.end() - 1) + 1 or match.end()
            edits.put(match.start(), end, "_" * (end - match.start()))
    if "asm" in text:
        for match in _ASM.finditer(text):
            if (end := closing_paren(text, match.end() - 1)) > 0:
                edits.put(match.start(), end + 1, "0")
                if "goto" in match[0]:
                    asm_labels[match.start()] = re.findall(r"\w+", text[match.end() : end].rpartition(":")[2])
    if edits.changes:
        text = edits.applied()
        edits = _Edits(text)
    for pattern in (_LOOP_MACRO, _LOOP_AFTER_ELSE, _LOOP_AFTER_DO) if _MAY_BE_A_LOOP.search(text) else ():
        at = 0
        while loop := pattern.search(text, at):
            at = loop.end() - 1
            # `guard(kind) (lock)` is one declaration, with or without the space.
            if language.knowledge.guard_uses.get(loop[1]) != "declaration":
                _mark_loop(edits, loop, loops)
    for tag, pattern in _TYPE_ARGUMENTS.items():
        for argument in pattern.finditer(text) if tag in text else ():
            start = argument.start()
            before = text[max(0, start - 80) : start].rstrip()
            if before[-1:] == "," or (before[-1:] == "(" and _is_call(before[:-1].rstrip())):
                edits.put(start, argument.end(), "T")
    if "static" in text:
        for match in _STATIC_MACRO.finditer(text):
            edits.put(*match.span())
    text = edits.applied()
    return _Rewritten(_CASE_RANGE.sub(spaces, text) if "..." in text else text, loops, asm_labels)


def _is_call(before: str) -> bool:
    return (before[-1:].isalnum() or before[-1:] == "_") and not before.endswith(("sizeof", "return", "else"))


def _drop_attribute(edits: _Edits, word: re.Match[str]) -> None:
    text, end = edits.text, word.end()
    if text[end : end + 2].lstrip()[:1] == "(" and text[end : end + 3].replace(" ", "")[:2] != "(*":
        end = closing_paren(text, text.index("(", end)) + 1 or end
    edits.put(word.start(), end)


def _mark_loop(edits: _Edits, loop: re.Match[str], loops: dict[int, tuple[str, int, int]]) -> None:
    """`name(arguments) statement` becomes `if(0) statement`, or a `while` where that fits."""
    text, start, end = edits.text, loop.start(1), loop.end()
    if text[loop.start()] == ")" and not _follows_control(text, loop.start(), loops):
        return
    if text[loop.start()] == ":" and text[end : end + 9].lstrip()[:1] in ("*", "("):
        return
    if loop[2].strip().isidentifier() and _POINTER_DECLARATION.match(text, end):
        edits.put(start, end)  # It heads no statement.
    elif end - start >= 5:
        loops[start] = (loop[1], loop.start(2), loop.end(2))
        edits.put(start, end, "while(0)" if end - start >= 8 else "if(0)")


def _follows_control(text: str, close: int, loops: dict[int, tuple[str, int, int]]) -> bool:
    """Whether the parenthesis at `close` ends the head of a statement, and not a cast."""
    depth = 0
    for at in range(close, max(-1, close - 2000), -1):
        depth += (text[at] == ")") - (text[at] == "(")
        if depth == 0:
            return _is_call(text[max(0, at - 40) : at].rstrip())
    return False


def _rewrite_harder(code: str, language: Language, loops: dict[int, tuple[str, int, int]]) -> str:
    code = _BARE_LABEL.sub(":;", code)
    for block in _DO_BLOCK.finditer(code):
        if macro := _MACRO_AFTER_DO.match(code, closing_brace(code, block.end() - 1)):
            if len(macro[1]) >= len("while(_)"):
                code = code[: macro.start(1)] + "while(_)".ljust(len(macro[1])) + code[macro.end(1) :]
    # A macro that brings its own semicolon may end a block.
    code = _LAST_WITHOUT_SEMICOLON.sub(lambda match: match[0][:-1] + ";", code)
    code = _PASTED_NAME.sub("_", code)
    # The grammar takes only a member's plain name there.
    code = _OFFSETOF.sub(lambda match: "sizeof(0)".ljust(len(match[0])), code)
    code = _EMPTY_ARGUMENT.sub("0", code)
    code = re.sub(r"goto\s*\*", lambda match: "return".ljust(len(match[0])) if len(match[0]) > 5 else match[0], code)
    edits = _Edits(code)
    for match in _MACRO_IN_FOR.finditer(code):
        # The macro supplies all three clauses.
        loops[match.start()] = (match[1], *match.span(2))
        edits.put(*match.span(), "while(0)")
    for match in _STRINGS.finditer(code) if '""' in code else ():
        if match[0] != '""' and not match[0].startswith(("return", "else", "case")):
            edits.put(*match.span(), '""')
    for match in _ANY_TYPE_ARGUMENT.finditer(code):
        words = match[1].split()
        spelt = len(words) > 1 or "*" in match[1] or words[0] in ("int", "long", "char", "void", "unsigned", "short")
        if spelt and words[0] != "sizeof" and not code.endswith("return", 0, match.start() + 1):
            edits.put(*match.span(1), "T")
    for match in _LOCAL_RECORD.finditer(code):
        if "(" in match[1] or ":" in match[1]:
            edits.put(match.start(1) + 1, match.end() - 1)
    for match in _BARE_WORD.finditer(code):
        if match[1] not in ("else", "do"):
            edits.put(*match.span(1))
    for match in _BARE_MACROS.finditer(code):
        # In an initialiser or an enum, the last entry looks the same.
        if not (match[0][0] == "{" and code[match.end()] == "}"):
            edits.put(*match.span(1), re.sub(r"(?<=\w)\s", ";", match[1]))
    for match in _WORD_BEFORE_A_DECLARATION.finditer(code):
        if not code[match.end() :].startswith("const"):
            edits.put(*match.span(1))
    for match in _OPERATOR_ARGUMENT.finditer(code):
        edits.put(*match.span(1), "0")
    for match in _DECORATED_DECLARATION.finditer(code):
        # A macro before a declaration is an attribute, and heads no loop.
        if loops.pop(match.start(), None):
            edits.put(*match.span())
    for match in re.finditer(r"\b[A-Za-z_]\w*+", code):
        if match[0] in language.attributes and match[0] not in KEYWORDS:
            _drop_attribute(edits, match)
    return edits.applied()


def _without_error(code: str, root: Node, language: Language) -> str:
    """Blanks the smallest argument list, initialiser or statement around the first error, unless it locks or jumps."""
    node = root
    while inner := next((child for child in node.children if child.has_error or child.is_missing), None):
        node = inner
    at = node.start_byte - node.is_missing
    start = max(code.rfind(mark, 0, at + 1 - (code[at : at + 1] in ";{}")) for mark in ";{}") + 1
    end = min((found for mark in ";{}" if (found := code.find(mark, at)) >= 0), default=len(code))
    filler = ""
    openings = [i for i in range(max(start, at - 2000), min(at + 1, len(code))) if code[i] == "("]
    for opening in reversed(openings):
        close = closing_paren(code, opening)
        if close >= at and code[opening + 1 : close].strip() not in ("", "0"):
            start, end, filler = opening + 1, close, "0"
            break
    for match in _INITIALISER.finditer(code) if not filler else ():
        if match.start(1) < at < match.end() and code[match.start(1) + 1 : match.end() - 1].strip() not in ("", "0"):
            start, end, filler = match.start(1) + 1, match.end() - 1, "0"
    lost = code[start:end]
    calls = language.knowledge.calls
    for name in CALLED.findall(lost):
        if name in calls and (calls[name].acquire or calls[name].release):
            raise Unreadable(f"the code around `{name}` does not parse as C")
    if not lost.strip() or _JUMP.search(lost) or (not filler and re.search(r"\b(?:if|else|while|for|case)\b", lost)):
        raise Unreadable("it does not parse as C")
    return code[:start] + filler.ljust(end - start) + code[end:]
