"""Splits a file into its top-level items, and files their text by name. Nothing is parsed until it is needed."""

import re
from bisect import bisect
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from lockcheck.frontend.text import recovery
from lockcheck.frontend.text.blanking import (
    DIRECTIVE_BODY,
    UNCLOSED,
    without_comments,
    without_directives,
    without_ranges,
)
from lockcheck.frontend.text.brackets import closing_brace, closing_paren, split_commas
from lockcheck.frontend.text.conditionals import (
    DeadArm,
    Directive,
    by_default,
    chosen_code,
    conditionals,
    dead_arms,
    default_dead_arms,
    settings_in,
    with_definitions,
    withdrawn_macros,
    without_impossible_arms,
)
from lockcheck.frontend.text.declarations import BASIC_TYPES, plain_function_name, read_declaration, read_signature
from lockcheck.frontend.text.dialect import Dialect
from lockcheck.frontend.text.settings import Settings
from lockcheck.ir.graph import Span, span_of

_DEFINE = re.compile(rf"#[ \t]*+define[ \t]++(\w++)({DIRECTIVE_BODY})")
_TAGGED = re.compile(r"\b(struct|union|enum)\b((?>\s*+(?:\w++|\(\([^;{}]*\)\)))*+)\s*+(?::[\w\s]*+)?\Z")
_NESTED_TYPE = re.compile(r"\b(?:(?:struct|union)\s++(\w++)|enum\b\s*+\w*+)\s*+\{")
_LINKAGE = re.compile(r'\bextern\s*""\s*\Z')
_ENUMERATOR = re.compile(r"[{,]\s*+([^\W\d]\w*+)")
_PROTOTYPE = re.compile(r"(?>(\w++)[\s*]*+)++\((?!\s*\*)")
_MACRO_ITEM = re.compile(r"\s*+(?>static\s++|const\s++|extern\s++)*+([^\W\d]\w*+)\s*+\((?!\s*\*)")
_OLD_STYLE = re.compile(r"\b\w++\s*+\([\w\s,]*+\)(\s*+\w[^;(){}]*+(?:\([^;{}]*+)?;(?>[^;{}]*+;)*+\s*)\Z")
_STATEMENT = re.compile(r"\breturn\b|->| = |\w\((?!\*)[^;{}]{0,400}+;")
_DECLARATOR = re.compile(r"[\s*]*+(?:__\w++(?:\s*\(\([^;]*?\)\)|\s*\([^;()]*\))?[\s*]++)*(\w+)")
_CAPITALS_CALLED = re.compile(r"\((?<=[A-Z]\()")
_PARAMETER_MACRO = re.compile(r"((?:\w++[\s*]++)+?)(\w++)\s++([A-Z][A-Z\d_]++)\((?!(?!void\b)&?[\w.>-]++\))")
"""A lone name in the parentheses is no parameter, but the lock that guards a variable."""
_NO_TYPES = frozenset(("static", "extern", "inline", "const", "volatile", "struct", "union", "enum"))
_STATEMENT_HEADS = frozenset(("if", "for", "while", "switch"))
_BARE_TAG = re.compile(r"(?:struct|union|enum) \w+\s*")
_WORD = re.compile(r"\w+")
_HEAD_REACH = 4000
_MOST_NESTED = 200
"""A budget: each type inside another is a copy of its text."""

Body = tuple[str, str, int, str]
"""A function's name, its header, the offset of its opening brace, and its body."""


class FileIndex(NamedTuple):
    """Plain values only, so that it is quick to store."""

    macros: dict[str, str]
    """Parameters and replacement, as they follow the name."""
    declarations: dict[str, str]
    """Globals, prototypes and typedefs; under `struct tag` a record's body, under `guard name` a guard's definition.
    `undef name` is there for a macro that the file only undefines."""
    enumerators: dict[str, str]
    """The body of the enum that each belongs to."""
    functions: dict[str, Body]
    others: list[Body]
    """Functions in arms that were not chosen, and later ones of the same name."""
    tables: list[tuple[str, str]]
    """Declarations, with their initialisers."""
    invocations: list[tuple[str, str, int]]
    """Macros at file scope: name, arguments and offset."""
    damaged: list[tuple[str, str]]
    """Functions that could not be told apart from their surroundings, with the reason."""
    directives: list[Directive]
    """Its conditionals, where they bear on a function, and the definitions of the macros that they test."""
    name_spans: dict[int, Span]
    """By the offset of its body, the place of each function whose header is a macro's expansion."""
    unchosen: list[str]
    """Those of `functions` that lie in an arm which was not chosen, as no chosen one has their name."""
    redefined: dict[str, list[tuple[int, str]]]
    """The macros with parameters that it withdraws and defines anew, with the offset and text of each definition."""

    def bodies(self) -> list[Body]:
        return [*self.functions.values(), *self.others]

    def names(self) -> set[str]:
        return {*self.macros, *self.declarations, *self.enumerators, *self.functions}


def empty_index() -> FileIndex:
    return FileIndex({}, {}, {}, {}, [], [], [], [], [], {}, [], {})


class Header(NamedTuple):
    """What the macros before a function's body expand to."""

    name: str
    text: str
    distance: int
    """From the word that stands for the name in the source, to the body."""
    length: int


class Stretch(NamedTuple):
    """The chosen code of a file, or that of one other arm."""

    code: str
    offset: int
    chosen: bool
    gaps: list[tuple[int, int]]
    """The ranges outside all braces."""


def split_file(text: str, settings: Settings, dialect: Dialect) -> "Splitter":
    marked = recovery.with_conflicts_marked(text) if ">>>>>>>" in text or "<<<<<<<" in text else text
    splitter = Splitter(without_comments(text), settings, dialect, half_edited=False)
    if marked == text and UNCLOSED not in splitter.clean:
        if splitter.run():
            return splitter
        if (clean := _with_the_braces_of_macros(splitter.clean)) != splitter.clean:
            splitter = Splitter(clean, settings, dialect, half_edited=False)
            if splitter.run():
                return splitter
    clean = recovery.with_conditionals_marked(without_comments(marked, half_edited=True))
    splitter = Splitter(clean, settings, dialect, half_edited=True)
    splitter.run()
    return splitter


def _with_the_braces_of_macros(clean: str) -> str:
    """Where a macro of the file opens or closes an initialiser, and does nothing else, its braces take its place."""
    braces = {}
    for name, body in _DEFINE.findall(clean):
        surplus = body.count("{") - body.count("}")
        if surplus and abs(surplus) < len(name) and "(" not in body and ";" not in body:
            braces[name] = ("{" * surplus or "0" + "}" * -surplus).ljust(len(name))
    if not braces:
        return clean
    code = without_directives(clean)
    return _WORD.sub(lambda word: braces.get(word[0], word[0]) if code[word.start()] != " " else word[0], clean)


class Splitter:
    def __init__(self, clean: str, settings: Settings, dialect: Dialect, half_edited: bool) -> None:
        self.settings = settings_in(clean, settings)
        self.clean = self.settings.with_options_settled(clean)
        self.dialect = dialect
        self.attributes = dialect.attributes
        self.half_edited = half_edited
        self.index = empty_index()
        self.dead: list[DeadArm] = []
        self.stretches: list[Stretch] = []
        self.headers: Mapping[int, Header] = {}
        self.braced: list[int] = []
        self.balanced = True
        self.chosen = True
        self.has_guards = dialect.guard_definition.search(clean) is not None

    def again(self, clean: str, headers: Mapping[int, Header]) -> FileIndex:
        """The index of an edited text, in which the bodies at these offsets have these headers."""
        splitter = Splitter(clean, self.settings, self.dialect, self.half_edited)
        splitter.headers = headers
        splitter.run()
        return splitter.index

    def of_expansion(self, text: str) -> "Splitter":
        splitter = Splitter(text, self.settings, self.dialect, half_edited=False)
        splitter.run()
        return splitter

    def run(self) -> bool:
        """Fills the index, and says whether the braces and conditionals matched."""
        withdrawn = withdrawn_macros(self.clean)
        settings = self.settings._replace(undefined=self.settings.undefined | withdrawn) if withdrawn else self.settings
        directives = conditionals(self.clean, settings, file_scope=True)
        dead = self.dead = dead_arms(directives, len(self.clean), by_default(settings), file_scope=True)
        if dead and dead[-1].end == len(self.clean) and not self.half_edited:
            return False
        self._macros(dead)
        self.index.declarations.update({f"undef {name}": "" for name in sorted(withdrawn)})
        self._items(chosen_code(self.clean, dead), 0)
        balanced, self.chosen = self.balanced, False
        if self.half_edited and not balanced:
            self.index.damaged.append(("", recovery.UNMATCHED))
        self._other_arms([arm for arm in dead if bisect(self.braced, arm.start) % 2 == 0], 0, 0)
        if any("#" in body[3] for body in self.index.bodies()):
            self.index.directives.extend(with_definitions(directives, self.clean))
        elif any(arm.is_possible for arm in dead):
            self.index.directives.extend(directives)
        return balanced

    def _macros(self, dead: list[DeadArm]) -> None:
        chosen = list(
            zip((0, *(arm.end for arm in dead)), (*(arm.start for arm in dead), len(self.clean)), strict=True)
        )
        found = [definition for start, end in chosen for definition in _DEFINE.findall(self.clean, start, end)]
        self.index.macros.update(reversed(found))
        if len(self.index.macros) < len(found) and "undef" in self.clean:
            definitions: dict[str, list[tuple[int, str]]] = {}
            for match in (match for start, end in chosen for match in _DEFINE.finditer(self.clean, start, end)):
                if match[2].startswith("("):
                    definitions.setdefault(match[1], []).append((match.start(), match[2]))
            self.index.redefined.update((name, each) for name, each in definitions.items() if len(each) > 1)

    def _other_arms(self, arms: list[DeadArm], offset: int, depth: int) -> None:
        for arm in arms:
            start = offset + arm.start
            text = self.clean[start : offset + arm.end]
            if arm.is_possible and ("{" in text or "static" in text) and depth < 8:
                dead = default_dead_arms(text, self.settings)
                code = chosen_code(text, dead)
                if code.count("{") == code.count("}"):
                    self.braced = []
                    self._items(code, start)
                    self._other_arms([a for a in dead if bisect(self.braced, a.start) % 2 == 0], start, depth + 1)

    def _braced(self, code: str) -> Iterator[tuple[int, int, bool]]:
        """Each outermost pair of braces, and whether it was closed properly."""
        if self.half_edited:
            layout = recovery.Layout(code)
            yield from layout.braced()
            self.balanced &= not layout.strays
            return
        linkages = done = 0
        while True:
            opening = code.find("{", done)
            linkages -= code.count("}", done, opening if opening >= 0 else None)
            if linkages < 0:
                linkages, self.balanced = 0, False
            if opening < 0:
                return
            if code.find('"', done, opening) >= 0 and _LINKAGE.search(code, max(0, opening - 40), opening):
                linkages += 1
                done = opening + 1
            elif done := closing_brace(code, opening) + 1:
                yield opening, done, True
            else:
                self.balanced = False
                return

    def _items(self, code: str, offset: int) -> None:
        done = 0
        pending = ""
        gaps: list[tuple[int, int]] = []
        self.stretches.append(Stretch(code, offset, self.chosen, gaps))
        if self.has_guards:
            self._guards(code)
        for start, end, closed in self._braced(code):
            self.braced += (start, end)
            gaps.append((done, start))
            gap = code[done:start]
            cut = gap.rfind(";") + 1
            head = gap[cut:].lstrip()
            if not head and (old := _OLD_STYLE.search(gap, max(0, len(gap) - 1000))):
                cut = max(gap.rfind(";", 0, old.start()), gap.rfind("\n\n", 0, old.start())) + 1
                head = gap[cut:].lstrip()
            head = self._without_parameter_macro(head)
            if cut:
                self._declarations(pending + gap[:cut], offset + done - len(pending))
                pending = ""
            if self.headers and (header := self.headers.get(offset + start)):
                self._file_under_header(header, offset + start, code[start:end], closed)
                pending = ""
            elif name := "" if self.half_edited else plain_function_name(head, self.dialect):
                self._file_function((name, head, offset + start, self.clean[offset + start : offset + end]), False)
                pending = ""
            else:
                following = _DECLARATOR.match(code, end)
                first_name = following[1] if following else ""
                pending = self._braced_item(pending, head, code[start:end], offset + start, closed, first_name)
            done = end
        gaps.append((done, len(code)))
        self._declarations(pending + code[done:], offset + done - len(pending))

    def _without_parameter_macro(self, head: str) -> str:
        """In `void done END_ARGS(struct bio *bio)`, a macro fits the parameters to the kernel, and names nothing."""
        found = _CAPITALS_CALLED.search(head) and _PARAMETER_MACRO.match(head[:_HEAD_REACH])
        if not found or not found[2].islower() or found[2].startswith("_") or found[3] in self.attributes:
            return head
        before = [word for word in _WORD.findall(found[1]) if word not in self.attributes]
        is_typed = before and before[-1] not in _NO_TYPES
        if not is_typed or found[2] in BASIC_TYPES or found[2] in _NO_TYPES or found[2] in self.attributes:
            return head
        return without_ranges(head, [found.span(3)])

    def _braced_item(self, pending: str, head: str, body: str, start: int, closed: bool, first_name: str) -> str:
        """Files one item, and returns the start of a declaration that goes on after the braces."""
        index = self.index
        tail = head[-_HEAD_REACH:].rstrip()
        is_argument = tail.count("(") > tail.count(")")
        is_value = "=" in tail or (pending.endswith("0") and not tail.endswith(")"))
        if (is_argument or is_value or self.half_edited) and (cut := recovery.header_start(tail)) > 0:
            # Something unfinished stands before a function.
            self._note_damage("", tail[:cut])
            return self._braced_item("", head[-_HEAD_REACH:][cut:], body, start, closed, first_name)
        if is_argument or is_value:
            self._note_lost(tail, body, closed)
            if is_argument:
                return (pending + head)[-_HEAD_REACH:] + body.replace(";", ",")
            # The entries of all its arms count, as a slot may hold any of them.
            index.tables.append((pending + tail, self._with_possible_arms(start, body)))
            return (pending + tail)[-_HEAD_REACH:] + " 0"
        if tagged := (tail[-1:] != ")" or tail.endswith("))")) and _TAGGED.search(tail):
            if "return " in body:
                self._note_lost(tail, body, closed)
            elif self.half_edited:
                self._note_damage("", tail + body, closed)
            words = [word for word in _WORD.findall(tagged[2].split("((")[0]) if word not in self.attributes]
            # A struct with no tag goes by its first typedef or variable.
            tag = words[-1] if words else first_name or "anonymous"
            if tagged[1] == "enum":
                index.enumerators.update(dict.fromkeys(_ENUMERATOR.findall(body), body))
            elif self.chosen or f"struct {tag}" not in index.declarations:
                self._file_record(tag, without_directives(self.clean[start : start + len(body)]))
            return f"{tail[: tagged.start()]} {tagged[1]} {tag} "
        head = head[-_HEAD_REACH:]
        signature = read_signature(head, self.dialect) if "(" in tail else None
        name, by_macro = (signature.name, signature.by_macro) if signature else ("", False)
        if self.half_edited and self._note_damage(name, head + body, closed):
            return ""
        if name in _STATEMENT_HEADS:
            return ""  # A block in the argument of a macro.
        if name:
            self._file_function((name, head, start, self.clean[start : start + len(body)]), by_macro)
        elif ";" in body and self.chosen and tail.endswith(")"):
            index.damaged.append(((tail.split() or ["?"])[-1][:40], "its header cannot be read"))
        else:
            self._note_lost(tail, body, closed)
        return ""

    def _with_possible_arms(self, start: int, body: str) -> str:
        whole = self.clean[start : start + len(body)]
        if "#" not in whole:
            return body
        whole = without_directives(without_impossible_arms(whole, self.settings))
        return whole if whole.count("{") == whole.count("}") else body

    def _file_record(self, tag: str, body: str) -> None:
        """The tags and enumerators that are defined inside it belong to the whole file too."""
        self.index.declarations[f"struct {tag}"] = body
        for nested in islice(_NESTED_TYPE.finditer(body), _MOST_NESTED) if body.find("{", 1) > 0 else ():
            inner = body[nested.end() - 1 : closing_brace(body, nested.end() - 1) + 1]
            if not nested[1]:
                self.index.enumerators.update(dict.fromkeys(_ENUMERATOR.findall(inner), inner))
            elif inner and nested[1] not in self.attributes:
                self.index.declarations.setdefault(f"struct {nested[1]}", inner)

    def _file_under_header(self, header: Header, start: int, body: str, closed: bool) -> None:
        if not self._note_damage(header.name, body, closed):
            self._file_function((header.name, header.text, start, self.clean[start : start + len(body)]), False)
            self.index.name_spans[start] = span_of(start - header.distance, start - header.distance + header.length)

    def _file_function(self, function: Body, by_macro: bool) -> None:
        if self.chosen and not by_macro and function[0] not in self.index.functions:
            self.index.functions[function[0]] = function
        else:
            self.index.others.append(function)

    def _note_damage(self, name: str, text: str, closed: bool = True) -> bool:
        reasons = recovery.damage_in(text) + [recovery.UNMATCHED] * (not closed) if self.half_edited else []
        if reasons and self.chosen:
            self.index.damaged.append((name, reasons[0]))
        return bool(reasons)

    def _note_lost(self, tail: str, body: str, closed: bool) -> None:
        """Lists braces that were taken for no function, if they are laid out as one and hold statements."""
        if not self._note_damage("", tail + body, closed) and body.endswith("\n}") and ";" in body:
            if self.chosen and _STATEMENT.search(body):
                words = re.findall(r"\w+", tail.partition("(")[0]) or ["?"]
                self.index.damaged.append((words[-1][:40], "its header cannot be read"))

    def _declarations(self, text: str, offset: int) -> None:
        declarations = self.index.declarations
        if self.half_edited:
            self._note_damage("", text)
        for piece in text.split(";"):
            offset += len(piece) + 1
            piece = piece.lstrip()
            if len(piece) > _HEAD_REACH:
                piece = " ".join(piece.split())[-_HEAD_REACH:]
            if "(" in piece:
                piece = self._without_parameter_macro(piece)
                if macro := _MACRO_ITEM.match(piece):
                    arguments = piece[macro.end() : piece.rfind(")")]
                    self.index.invocations.append((macro[1], arguments, offset - len(piece) - 1 + macro.start(1)))
                    if macro[1] in self.dialect.definers or (
                        macro[1].isupper() and macro[1] not in self.dialect.unexpanded
                    ):
                        for name in split_commas(arguments)[:2]:
                            if name.isidentifier():
                                declarations.setdefault(f"object {name}", piece.strip())
                    continue
                if "typedef" not in piece and (prototype := _PROTOTYPE.match(piece)):
                    if prototype[1] not in self.attributes and not self._is_annotated_variable(piece, prototype):
                        if self.chosen:
                            declarations[prototype[1]] = piece.strip()
                        continue
            elif not piece or _BARE_TAG.fullmatch(piece):
                continue
            for declared in read_declaration(piece, self.attributes):
                if declared.name and (self.chosen or declared.name not in declarations):
                    declarations[declared.name] = piece.strip()

    def _is_annotated_variable(self, text: str, macro: re.Match[str]) -> bool:
        """As in `int count GUARDED_BY(lock)`, which looks like a prototype."""
        if not macro[1].isupper():
            return False
        return read_declaration(text[: macro.start(1)], self.attributes)[0].name.islower()

    def _guards(self, text: str) -> None:
        """Apart from the other items, as the members that a definition lists have semicolons between them."""
        end = 0
        pattern = self.dialect.guard_definition
        while (guard := pattern.search(text, end)) and (end := closing_paren(text, guard.end() - 1)) > 0:
            definer, arguments = self.dialect.guard_definers[guard[1]], split_commas(text[guard.end() : end])
            if len(arguments) > max(definer.enter, definer.exit or 1) and not _WORD.match(text[: guard.start()][-1:]):
                name = arguments[0] + arguments[1] * (definer.exit is None)
                self.index.declarations[f"guard {name}"] = "\0".join((guard[1], *arguments))
