"""What the names in one file mean: macros, constants, types, globals and functions."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import lru_cache, partial

from msgspec import Struct

from lockcheck.frontend.names.lock_types import LockTypes
from lockcheck.frontend.names.records import CALLABLE, ENUM, Member, Record, read_record
from lockcheck.frontend.text.brackets import nested, split_commas
from lockcheck.frontend.text.constants import evaluate, number
from lockcheck.frontend.text.declarations import (
    BASIC_TYPES,
    Declared,
    function_result,
    plain_result,
    read_declaration,
)
from lockcheck.frontend.text.dialect import Dialect, Patterns
from lockcheck.frontend.text.index import FileIndex
from lockcheck.frontend.text.macros import Macro, assigned_names, expand, read_macro
from lockcheck.frontend.text.settings import Settings
from lockcheck.frontend.text.surroundings import Surroundings
from lockcheck.ir.graph import Graph, Needs
from lockcheck.ir.terms import CONST, FUNCTION, GLOBAL, Term, const
from lockcheck.packs.schema import Knowledge

_CALLED = re.compile(r"(?<![\w.>])([^\W\d]\w*)\s*\(")
_WHOLE_CALL = re.compile(rf"(?<![\w.>])([^\W\d]\w*+)\s*+\({nested(4)}\)")
_MAY_WRITE = re.compile(r"[(,]\s*+&[\w()]++->\w++\s*+[,)]|(?<![=!<>])=(?!=)")
_STORES_THROUGH = re.compile(r"\A[({ ]*+(?:do ?\{ ?)?\* ?\(?(\w++)\)? ?=(?!=)")
_ENDS_IN_A_CAST = re.compile(r"\( ?(\w++) ?\) ?\( ?(\w++)[ )]++\Z")
_RETURNS_A_CALL = re.compile(r"\{\s*+return\s++(\w++)\([\w\s&>.,-]*+\);\s*+\}")
_PICKS_AN_OBJECT = re.compile(r"->|[.\[?]|(?:^|\()\s*+&")
_OPERATOR = re.compile(r"[&*!<>]|==")
_WORD = re.compile(r"\w+")
_NAME = re.compile(r"(?<!\w)[^\W\d]")
_JUMP = re.compile(r"\b(?:return|goto)\b")
_LOOP_JUMP = re.compile(r"\b(?:break|continue)\b")
_NOT_CALLS = frozenset(
    [
        "if",
        "while",
        "for",
        "switch",
        "sizeof",
        "typeof",
        "__typeof__",
        "__typeof",
        "offsetof",
        "asm",
        "__asm__",
        "_Generic",
    ]
)
_DEEPEST = 24
_DEEPEST_WRAPPER = 2
_LONGEST_ACCESSOR = 160


class Language:
    """What holds for every file of a run."""

    def __init__(self, knowledge: Knowledge, settings: Settings) -> None:
        self.knowledge = knowledge
        self.settings = settings
        self.dialect = Dialect(knowledge)
        self.attributes = self.dialect.attributes
        self.lock_types = LockTypes(knowledge, self.attributes)
        self.context_tests = frozenset(knowledge.names.context_tests)
        self.transparent = {
            n for n, p in knowledge.calls.items() if p.expands in ("($0)", "!!($0)") and not p.unordered
        }
        """The macros that, as a condition, are their argument."""
        varieties = (name.split("@") for name in knowledge.calls if "@" in name)
        self.contested = {name for name, variety, *_ in varieties if variety in knowledge.platforms}
        """The calls that mean something else on one of the run's platforms."""
        self.imitated = {kind for other in knowledge.kinds.values() for kind in other.imitates}
        self._inert = Patterns((*knowledge.names.inert, *_NOT_CALLS, *BASIC_TYPES, *self.attributes, "__builtin_*"))
        self._answers: dict[str, bool] = {}
        self.decrements = Patterns(knowledge.names.decrements)
        self.post_decrements = Patterns(knowledge.names.post_decrements)

    def is_inert(self, name: str) -> bool:
        answer = self._answers.get(name)
        if answer is None:
            answer = self._answers[name] = name not in self.knowledge.calls and name in self._inert
        return answer


class Symbol(Struct, eq=False):
    """What an identifier that is no local stands for."""

    term: Term | None = None
    """A constant, a function, or a global's address."""
    declared: Declared | None = None
    """A global's type, or a function's result."""
    macro: Macro | None = None
    home: Scope | None = None
    """The file that holds a function's body, or a macro's definition."""
    annotated: str = ""
    """A variable's declaration, if that may name a guard."""


class Scope:
    def __init__(
        self,
        path: str,
        index: FileIndex,
        language: Language,
        find: Callable[[str], Scope | None],
        file_mark: str,
        type_mark: str,
    ) -> None:
        """`find` gives the header that defines a name. The marks qualify this file's statics and struct tags."""
        self.path = path
        self.index = index
        self.language = language
        self.file_mark = file_mark
        self.type_mark = type_mark
        self.names = index.names()
        statics = (body for body in index.others if "static" in body[1].split()) if path.endswith(".c") else ()
        self.in_other_arms = {body[0]: body[1] for body in statics if body[0] not in index.functions}
        """The headers of the statics that only unchosen arms of `#if` define. Any other meaning comes first."""
        self.platforms: Callable[[], Iterable[str]] = tuple
        self.settings = language.settings
        """For its `#if`s."""
        self._find = find
        self._symbols: dict[str, Symbol] = {}
        self._types: dict[str, Record | None] = {"": None}
        self._enums: dict[str, int | None] = {}
        self._effective: dict[str, bool] = {}
        self._open: set[str] = set()
        self.accessors: dict[str, Term | None] = {}
        """For each function of this file that was looked at, what it returns if it does nothing else."""
        self.accessor_needs: dict[str, list[Needs]] = {}
        """The locks that those need, over their parameters."""
        self.probed: dict[str, Graph] = {}
        """The graphs of those that proved to do more, until they are analysed."""
        self.constants: dict[str, Term] = {}
        """The symbols so far that are constants."""
        self.decrements: dict[str, int | None] = {}
        self.call_kinds: dict[str, str] = {}
        self.lock_effects: dict[tuple[str, int], int] = {}
        self._lock_types: dict[str, bool] = {}
        self._surroundings: Surroundings | None = None

    def release(self) -> None:
        """Forgets its look-ups. They refer to scopes, so this one could not be freed without the cycle collector."""
        self._symbols.clear()
        self._types = {"": None}
        self.constants.clear()
        self.call_kinds.clear()
        self._surroundings = None

    def home(self, name: str) -> Scope | None:
        """The file that defines or declares a name."""
        return self if name in self.names else self._find(name) or (self if name in self.in_other_arms else None)

    def symbol(self, name: str) -> Symbol:
        symbol = self._symbols.get(name)
        if symbol is None:
            language = self.language
            if name in language.knowledge.constants:
                symbol = Symbol(const(language.knowledge.constants[name]))
            elif name in language.settings.defined and name not in self.index.macros:
                symbol = self._macro_symbol(name, read_macro(" " + language.settings.defined[name]))
            elif name in self.names:
                symbol = self._own_symbol(name)
            elif home := self._find(name):
                symbol = home._symbols.get(name) or home.symbol(name)
                if symbol.macro and f"undef {name}" in self.names and self.path.endswith(".c"):
                    symbol = Symbol((FUNCTION, name))
            else:
                symbol = self._own_symbol(name) if name in self.in_other_arms else self._undeclared(name)
            self._symbols[name] = symbol
            if symbol.term is not None and symbol.term[0] == CONST:
                self.constants[name] = symbol.term
        return symbol

    def _own_symbol(self, name: str) -> Symbol:
        index = self.index
        if name in index.macros and name not in index.functions and (text := index.macros[name].strip()) != name:
            if (value := number(text)) is not None:
                return Symbol((CONST, value, name))
            return self._macro_symbol(name, read_macro(index.macros[name]))
        if name in index.enumerators:
            return Symbol((CONST, self.enumerator(name), name))
        dialect = self.language.dialect
        if name in index.functions:
            result = function_result(index.functions[name][1], dialect)
            return Symbol((FUNCTION, name + self.file_mark), result, home=self)
        text = index.declarations.get(name, "")
        if name in self.in_other_arms and (not text or "static" in text.split()):
            return Symbol((FUNCTION, name + self.file_mark), function_result(self.in_other_arms[name], dialect))
        if result := plain_result(text, name, dialect):
            return Symbol((FUNCTION, name), result)
        declared = next((d for d in read_declaration(text, dialect.attributes) if d.name == name), None)
        if declared is None or (declared.callable and "(*" not in "".join(text.partition(name)[0].split())):
            return Symbol((FUNCTION, name), function_result(text, dialect))
        address = (GLOBAL, self._qualified(name) if "static" in text.split() else name)
        return Symbol(address, declared, annotated=text if "(" in text and not declared.callable else "")

    def _qualified(self, static: str) -> str:
        return static if static in self.language.knowledge.names.statics else static + self.file_mark

    def _undeclared(self, name: str) -> Symbol:
        """A name that only a macro declares, or that no header which was found does."""
        if home := self.home(f"object {name}"):
            text = home.index.declarations[f"object {name}"]
            first = split_commas(text.partition("(")[2])[0]
            typed = read_declaration(f"{first} {name}", self.language.attributes) if "," in text else []
            declared = typed[0] if typed and first != name else None
            return Symbol((GLOBAL, home._qualified(name) if text.startswith("static") else name), declared)
        return Symbol((CONST, None, name) if name.isupper() else (GLOBAL, name))

    def _macro_symbol(self, name: str, macro: Macro) -> Symbol:
        if macro.parameters is not None:
            return Symbol(macro=macro, home=self)
        value = _evaluate(self, macro.body, {}, (name,))
        if value is None and (macro.body.isidentifier() or self.has_effect(name, macro) or "&" in macro.body[:2]):
            return Symbol(macro=macro, home=self)
        return Symbol((CONST, value, name))

    def _enumerator(self, name: str) -> int | None:
        if name not in self._enums:
            value: int | None = -1
            for entry in split_commas(self.index.enumerators[name][1:-1]):
                key, _, text = entry.partition("=")
                key = (key.split() or [""])[0]
                value = _evaluate(self, text, self._enums, (key,)) if text else None if value is None else value + 1
                self._enums[key] = value
        return self._enums.get(name)

    def has_effect(self, name: str, macro: Macro) -> bool:
        """Whether a macro of this file is worth expanding: it calls, jumps, stores, or reaches into a struct."""
        if name not in self._effective:
            self._effective[name] = self._has_effect(name, macro, 0)
        return self._effective[name]

    def _has_effect(self, name: str, macro: Macro, depth: int) -> bool:
        jumps = _LOOP_JUMP.search(macro.body) and not re.search(r"\b(?:for|switch|do)\b", macro.body)
        stores = not set(_STORES_THROUGH.findall(macro.body)).isdisjoint(macro.parameters or ())
        sets_a_variable = not assigned_names(macro.body) <= set(macro.parameters or ())
        if jumps or stores or sets_a_variable or name in self.index.redefined or self._is_accessor(macro, depth):
            return True
        return _calls_something(self, macro, {name})

    def macro_at(self, name: str, offset: int) -> Macro | None:
        """Of one that this file defines several times, the definition in force there."""
        earlier = [text for start, text in self.index.redefined.get(name, ()) if start < offset]
        return read_macro(earlier[-1]) if earlier else None

    def _is_accessor(self, macro: Macro, depth: int) -> bool:
        """It is short, and its value is a member or depends on an argument. What an inert call gives is not known."""
        body = macro.body
        if len(body) > _LONGEST_ACCESSOR or ";" in body:
            return False
        if (cast := _ENDS_IN_A_CAST.search(body)) and set(cast.groups()) <= set(macro.parameters or ()):
            return True  # It is given both the type and the value.
        if "sizeof" in body:
            return False
        calls = self.language.knowledge.calls
        if (call := _CALLED.match(body.lstrip("( "))) and call[1] in calls and calls[call[1]].expands == "($0)":
            return True  # A hint for the compiler, which leaves the value as it is.
        if "->" not in body and not (macro.parameters and _OPERATOR.search(body) and "<<" not in body):
            return False
        if depth > _DEEPEST_WRAPPER or _MAY_WRITE.search(body):
            return True
        rest = _WHOLE_CALL.sub(lambda call: "0" if self._gives_nothing_known(call[1], depth) else call[0], body)
        if rest == body or _PICKS_AN_OBJECT.search(rest):
            return True
        return not set(macro.parameters or ()).isdisjoint(_WORD.findall(rest))

    def _gives_nothing_known(self, name: str, depth: int) -> bool:
        if (
            name in self.language.knowledge.calls
            or name in _NOT_CALLS
            or name in self.language.knowledge.names.bit_masks
        ):
            return False
        if self.language.is_inert(name):
            return True
        found = self.raw_macro(name)
        return bool(found and found[1].parameters and not found[0]._has_effect(name, found[1], depth + 1))

    def guard(self, name: str) -> list[str] | None:
        """The form and the arguments of the macro that defines a guard class."""
        home = self.home(f"guard {name}")
        return home.index.declarations[f"guard {name}"].split("\0") if home else None

    def surroundings(self) -> Surroundings:
        if self._surroundings is None:
            self._surroundings = Surroundings(self.index.directives, self.settings, self._is_defined)
        return self._surroundings

    def _is_defined(self, name: str) -> bool | None:
        """True if a file in reach defines a macro, and False if one undefines it and none defines it."""
        return True if self.home(name) else False if self.home(f"undef {name}") else None

    def prototype(self, name: str) -> str:
        """A function's declaration apart from its body."""
        home = self if name in self.index.declarations else self._find(name)
        return home.index.declarations.get(name, "") if home else ""

    def type_of(self, declared: Declared | None) -> Record | None:
        if declared is None:
            return None
        if declared.callable:
            return CALLABLE
        return self._types[declared.base] if declared.base in self._types else self.record(declared.base)

    def member_type(self, member: Member) -> Record | None:
        return member.inner or self.record(member.base)

    def record(self, base: str) -> Record | None:
        """The type behind `struct tag` or a typedef's name."""
        if base not in self._types:
            # A typedef may lead back to itself.
            self._types[base] = None
            self._types[base] = self._read_type(base)
        return self._types[base]

    def _read_type(self, base: str) -> Record | None:
        if base.startswith("enum "):
            return ENUM
        home = self.home(base)
        if base.startswith("struct "):
            if home is None:
                return Record(base[7:], "" if self.path.endswith(".c") else self.type_mark)
            if home is not self:
                return home.record(base)
            return read_record(
                base[7:], self.type_mark, self.index.declarations[base], self.language.dialect, self.has_lock
            )
        text = home.index.declarations.get(base, "") if home else ""
        return self.type_of(_typedef(text, base, self.language.attributes)) if "typedef" in text else None

    def has_lock(self, bases: list[str]) -> bool:
        return not self.language.lock_types.listed.isdisjoint(bases) or any(map(self._is_lock, bases))

    def _is_lock(self, base: str) -> bool:
        if base not in self._lock_types:
            home = self.home(base) or self
            is_lock = self.language.lock_types.is_lock(base, self._definer) if home is self else home._is_lock(base)
            self._lock_types[base] = is_lock
        return self._lock_types[base]

    def _definer(self, name: str) -> FileIndex | None:
        home = self.home(name)
        return home.index if home else None

    def raw_macro(self, name: str) -> tuple[Scope, Macro] | None:
        home = self.home(name)
        if home is None or name not in home.index.macros or name in home.index.functions:
            return None
        return home, read_macro(home.index.macros[name])

    def enum_home(self, name: str) -> Scope | None:
        home = self.home(name)
        return home if home and name in home.index.enumerators else None

    def enumerator(self, name: str) -> int | None:
        """None too while its own enum is being worked out, so that no answer depends on what was asked first."""
        body = self.index.enumerators[name]
        if body in self._open:
            return self._enums.get(name)
        self._open.add(body)
        try:
            return self._enumerator(name)
        finally:
            self._open.remove(body)


@lru_cache(maxsize=2000)
def _typedef(text: str, name: str, attributes: frozenset[str]) -> Declared | None:
    return next((declared for declared in read_declaration(text, attributes) if declared.name == name), None)


def _evaluate(scope: Scope, text: str, known: dict[str, int | None], active: tuple[str, ...]) -> int | None:
    text = text.strip()
    return _Evaluation(known).within(scope, text, active) if _NAME.search(text) else _arithmetic(text)


@lru_cache(maxsize=10_000)
def _arithmetic(text: str) -> int | None:
    return evaluate(text, lambda name, arguments: None)


class _Evaluation:
    def __init__(self, known: dict[str, int | None]) -> None:
        self.known = known
        self.steps = 0

    def within(self, scope: Scope, text: str, active: tuple[str, ...]) -> int | None:
        return evaluate(text, partial(self._value, scope, active))

    def _value(self, scope: Scope, active: tuple[str, ...], name: str, arguments: tuple[int, ...] | None) -> int | None:
        self.steps += 1
        if name in self.known:
            return self.known[name]
        if name in scope.language.knowledge.constants:
            return scope.language.knowledge.constants[name]
        if name in scope.language.settings.defined and name not in scope.index.macros:
            return scope.language.settings.value(name, arguments)
        if arguments and len(arguments) == 1 and name in scope.language.knowledge.names.bit_masks:
            return 1 << (arguments[0] & 63)
        if self.steps > 200 or name in active or len(active) > _DEEPEST:
            return None
        if home := scope.enum_home(name):
            return home.enumerator(name)
        if (found := scope.raw_macro(name)) and (found[1].parameters is None) == (arguments is None):
            return self.within(found[0], expand(found[1], [str(a) for a in arguments or ()]), (*active, name))
        return None


def _calls_something(scope: Scope, macro: Macro, seen: set[str]) -> bool:
    language = scope.language
    pending = [(scope, macro)]
    for scope, macro in pending:
        if _JUMP.search(macro.body):
            return True
        called = [macro.body] if macro.body.isidentifier() and macro.parameters is None else _CALLED.findall(macro.body)
        for name in called:
            if name in (macro.parameters or ()):
                # It calls what it is given, or a name that it makes of that. A long one is a list for another macro.
                if len(macro.body) <= _LONGEST_ACCESSOR:
                    return True
                continue
            if name in seen or language.is_inert(name):
                continue
            seen.add(name)
            if primitive := language.knowledge.calls.get(name):
                if primitive.expands is None and primitive.returns != "pure":
                    return True
                if primitive.expands:
                    pending.append((scope, Macro((), False, primitive.expands)))
            elif name not in language.knowledge.names.container_of and (found := scope.raw_macro(name)):
                pending.append(found)
            elif not ('""' in macro.body and _only_names_something(scope, name)):
                return True
    return False


def _only_names_something(scope: Scope, name: str) -> bool:
    """Whether a function in a message does no more than return what an inert call gives, such as a device's name."""
    home = scope.home(name)
    function = home and home.index.functions.get(name)
    returned = _RETURNS_A_CALL.fullmatch(function[3]) if function else None
    return returned is not None and scope.language.is_inert(returned[1])
