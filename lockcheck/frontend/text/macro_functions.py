"""Adds to a file's index the functions that macros define, and reads the headers that macros write."""

import re
from bisect import bisect
from collections.abc import Callable, Iterator
from functools import cached_property

from lockcheck.frontend.text.blanking import DIRECTIVE_BODY, without_ranges
from lockcheck.frontend.text.brackets import called_names, closing_paren
from lockcheck.frontend.text.declarations import BASIC_TYPES, read_signature
from lockcheck.frontend.text.file_macros import Expander
from lockcheck.frontend.text.index import FileIndex, Header, Splitter, Stretch
from lockcheck.frontend.text.macros import Macro, read_macro
from lockcheck.ir.graph import Unreadable, generated_offset, span_of

_ON_ITS_OWN = re.compile(r";\s*+(\w++)\s*+(?=;|\w++[\s*]++\w)")
_TAKES_A_NAME = re.compile(r"\(\s*+(?!void\b)\w++\s*+[,)(]|\(.*\(", re.S)
_HEADER_AND_BODY = re.compile(r"\)[\w\s\\]*+\{")
_DEFINE = re.compile(rf"#[ \t]*+define[ \t]++(\w++)({DIRECTIVE_BODY})")
_WORD = re.compile(r"\w+")
_PARENTHESIS = re.compile(r"\s*+\(")


def with_macro_functions(split: Splitter, find: Callable[[str], str | None] | None) -> FileIndex:
    """`find` gives the text that follows a macro's name in the headers. Without it, only the file's own are read."""
    index = split.index
    if find is None and not _HEADER_AND_BODY.search("".join(index.macros.values())):
        if not any(_TAKES_A_NAME.search(body[1]) for body in index.bodies()):
            return index
    words = _outer_words(split, own_only=find is None)
    return _FileMacros(split, find or (lambda name: None)).index(words) if words else split.index


def _outer_words(split: Splitter, own_only: bool) -> set[str]:
    """Those outside all braces that may be the use of a macro."""
    index = split.index
    text = ";".join(["", *(stretch.code[start:end] for stretch in split.stretches for start, end in stretch.gaps), ""])
    # Most of it is the blanks that comments and directives left.
    text = text.replace(" " * 32, " ")
    words = {*called_names(text), *_ON_ITS_OWN.findall(text)}
    words -= {*BASIC_TYPES, "struct", "union", "enum"}
    if own_only:
        words = {word for word in words if word in index.macros}
    else:
        words = {w for w in words if w not in index.declarations or w in index.macros or w in index.functions}
    words = {word for word in words if word not in index.functions or _TAKES_A_NAME.search(index.functions[word][1])}
    return {word for word in words if not split.dialect.describes(word)}


class _FileMacros:
    def __init__(self, split: Splitter, find: Callable[[str], str | None]) -> None:
        self._split = split
        self._in_headers = find
        self._macros: dict[str, Macro | None] = {}
        self._place = 0
        """Of the use in hand."""
        self._expanders: dict[int, Expander] = {}
        self._headers: dict[int, Header] = {}
        self._generated: list[tuple[FileIndex, int, int, bool]] = []
        self._damaged: list[tuple[str, str]] = []

    def index(self, words: set[str]) -> FileIndex:
        split = self._split
        macros = sorted(word for word in words if word in self._redefined or self._macro(word))
        if not macros:
            return split.index
        pattern = re.compile(rf"(?:{'|'.join(macros)})\b")
        used = [found for stretch in split.stretches for found in self._read_uses(stretch, pattern)]
        # They refer to this object, and a run does without the cycle collector.
        self._expanders.clear()
        if not self._generated and not self._headers and not self._damaged:
            return split.index
        index = split.index
        if used or self._headers:
            # A use that has no semicolon would spoil the item after it.
            index = split.again(without_ranges(split.clean, sorted(used)), self._headers)
        index.damaged.extend(self._damaged)
        for generated in self._generated:
            _merge(index, *generated)
        return index

    @cached_property
    def _redefined(self) -> dict[str, list[tuple[int, str]]]:
        """The macros with a definition that the index lacks: a later one, or one in another arm."""
        split = self._split
        found: dict[str, list[tuple[int, str]]] = {}
        ranges = [(0, len(split.clean))] if "undef" in split.clean else [arm[:2] for arm in split.dead]
        for start, end in ranges:
            for match in _DEFINE.finditer(split.clean, start, end):
                found.setdefault(match[1], []).append((match.start(), match[2]))
        return {name: texts for name, texts in found.items() if len(texts) > 1 or self._dead_arm(texts[0][0])}

    @cached_property
    def _changes(self) -> list[int]:
        """Between two of these offsets, every macro means one thing."""
        edges = [edge for arm in self._split.dead for edge in arm[:2]]
        return sorted(edges + [offset for definitions in self._redefined.values() for offset, _ in definitions])

    def _macro(self, name: str) -> Macro | None:
        if name not in self._macros:
            text = None
            if not self._split.dialect.describes(name):
                text = self._split.index.macros.get(name)
                text = self._in_headers(name) if text is None else text
            self._macros[name] = None if text is None else read_macro(text)
        return self._macros[name]

    def _macro_here(self, name: str) -> Macro | None:
        """By the last definition before the use in hand that is compiled along with it."""
        if name in self._redefined and not self._split.dialect.describes(name):
            for offset, text in reversed(self._redefined[name]):
                if offset < self._place and self._dead_arm(offset) in (0, self._dead_arm(self._place)):
                    return read_macro(text)
        return self._macro(name)

    def _dead_arm(self, offset: int) -> int:
        """The number of the one that holds `offset`, or 0."""
        dead = self._split.dead
        at = bisect(dead, (offset + 1,))
        return at if at and offset < dead[at - 1].end else 0

    def _expander(self, place: int) -> Expander:
        self._place = place
        return self._expanders.setdefault(bisect(self._changes, place), Expander(self._macro_here))

    def _read_uses(self, stretch: Stretch, macros: re.Pattern[str]) -> Iterator[tuple[int, int]]:
        """Gives the range of each use that is done with."""
        code, offset = stretch.code, stretch.offset
        done = 0
        for start, end in stretch.gaps:
            at = item = max(start, done)
            is_in_header = False
            while word := macros.search(code, at, end):
                first, at = word.span()
                if code[first - 1 : first].isalnum() or code[first - 1 : first] == "_":
                    continue
                item = max(item, code.rfind(";", item, first) + 1)
                before = code[item:first]
                if "=" in before or before.count("(") != before.count(")"):
                    continue
                if opening := _PARENTHESIS.match(code, at):
                    at = closing_paren(code, opening.end() - 1) + 1 or len(code)
                done = at
                # The blanks before it may stand for directives, which must stay.
                lead = first - len(before[before.rfind(")") + 1 :].lstrip())
                is_whole = self._read_use(
                    word[0], code[lead:first], code[word.end() : at], offset + first, stretch.chosen
                )
                if is_whole and not _PARENTHESIS.match(code, at):
                    yield offset + lead, offset + at
                    item = at
                else:
                    is_in_header = code.find(";", at, end) < 0
            if is_in_header and done <= end < len(code):
                head = code[max(item, code.rfind(";", item, end) + 1) : end]
                if header := self._header(self._expander(offset + end), head):
                    self._headers[offset + end] = header

    def _read_use(self, name: str, before: str, arguments: str, place: int, chosen: bool) -> bool:
        """Whether it defines functions, and leaves nothing for the text after it to finish."""
        expander = self._expander(place)
        if not expander.may_define_functions(name, arguments):
            return False
        try:
            text = expander.definitions(f"{before.strip()} {name}{arguments}")
        except Unreadable as error:
            self._damaged.append((name, str(error)))
            return True
        if "{" not in text:
            return False
        piece = self._split.of_expansion(text)
        heads = (
            (body[2], self._header(expander, body[1])) for body in piece.index.bodies() if _TAKES_A_NAME.search(body[1])
        )
        headers = {at: header for at, header in heads if header}
        index = piece.again(text, headers) if headers else piece.index
        if not index.functions and not index.others:
            return False
        self._generated.append((index, place, len(name), chosen))
        return "(" not in _last_item(text)

    def _header(self, expander: Expander, head: str) -> Header | None:
        """What the text before a brace stands for, if that is a function's header and not what it seems."""
        if "=" in head or "(" not in head:
            return None
        try:
            text = _last_item(expander.header(head))
        except Unreadable as error:
            self._damaged.append(("".join(_WORD.findall(head.partition("(")[0])[-1:]), str(error)))
            return None
        signature = None if text.split() == head.split() or "=" in text else read_signature(text, self._split.dialect)
        if signature is None or signature.by_macro or not text[: signature.offset].strip():
            return None
        written = re.search(rf"\b{signature.name}\b", head) or re.search(r"\w++(?=\s*+\()", head)
        return written and Header(signature.name, text, len(head) - written.start(), len(written[0]))


def _last_item(text: str) -> str:
    return text[max(text.rfind("}"), text.rfind(";")) + 1 :].lstrip()


def _merge(index: FileIndex, generated: FileIndex, place: int, length: int, chosen: bool) -> None:
    base = generated_offset(place, length)
    for name, head, offset, body in generated.bodies():
        function = (name, head, base + offset, body)
        # An expanded header may be longer than the text before its body.
        index.name_spans[base + offset] = span_of(base + offset, base + offset)
        if not chosen or index.functions.setdefault(name, function) is not function:
            index.others.append(function)
    for name, text in generated.declarations.items():
        index.declarations.setdefault(name, text)
    for name, text in generated.enumerators.items():
        index.enumerators.setdefault(name, text)
    index.tables.extend(generated.tables)
    index.invocations.extend((name, arguments, base + offset) for name, arguments, offset in generated.invocations)
    index.damaged.extend(generated.damaged)
