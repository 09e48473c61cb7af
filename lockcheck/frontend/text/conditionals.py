"""Chooses among `#if` arms. With no configuration to go by, whatever is tested is taken to be defined."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from lockcheck.frontend.text.blanking import DIRECTIVE_BODY, starts_line, without_directives, without_ranges
from lockcheck.frontend.text.constants import evaluate, number

_CONDITIONAL = re.compile(rf"#[ \t]*+(if(?:n?def)?|elif(?:n?def)?|else|endif)\b({DIRECTIVE_BODY})")
_DEFAULT = re.compile(r"\s*#\s*define\s+(\w+)")
_DEFINED = re.compile(r"#[ \t]*+define[ \t]++(\w++)")
_UNDEFINED = re.compile(r"#[ \t]*+undef[ \t]++(\w++)")
_WORD = re.compile(r"[^\W\d]\w*+")
_ASKED = re.compile(r"\b(?:defined|IS_[A-Z]+)\b\s*(?:\(\s*(\w+)\s*\)|(\w+))")
_ONLY_ASKED = re.compile(r"(!?)defined\s++([^\W\d]\w*+)\s*+")
_ATOM = re.compile(r"[^\s!&|()\\](?:[^&|()!]|!=|\([^()&|]*\)|&(?!&)|\|(?!\|))*")
_MATTERS = re.compile(
    r"lock|mutex|guard|\b(?:return|goto|break|continue|up|down)\b|\b(?:up|down)_|_(?:en|dis)able", re.I
)
_MOST_VARIANTS = 4


class Settings(NamedTuple):
    defined: Mapping[str, str]
    undefined: frozenset[str]

    def without(self, names: frozenset[str]) -> "Settings":
        """With these taken as not defined, unless the user says that they are."""
        return Settings(self.defined, self.undefined | (names - self.defined.keys())) if names else self


class DeadArm(NamedTuple):
    start: int
    end: int
    atoms: tuple[str, ...]
    """The open questions that decided against it. None are left for `#if 0`."""


@dataclass(slots=True)
class _Group:
    enclosed: bool
    taken: bool = False
    dead_since: int = -1
    atoms: tuple[str, ...] = ()


def dead_arms(
    text: str, settings: Settings, flipped: frozenset[str] = frozenset(), file_scope: bool = False
) -> list[DeadArm]:
    """The outermost arms that are not chosen. `flipped` are the questions to answer the other way.

    At file scope, an `#if` that is not closed leaves an arm that ends with the text, if only an empty one.
    """
    directives = _conditionals(text)
    fallbacks = _fallbacks(text, directives, settings) if file_scope else set()
    dead: list[DeadArm] = []
    stack: list[_Group] = []
    for match in directives:
        word = match[1]
        if word[0] == "i":
            stack.append(_Group(bool(stack) and (stack[-1].enclosed or stack[-1].dead_since >= 0)))
        elif not stack:
            # The text began inside the chosen arm.
            stack.append(_Group(False, taken=True))
        group = stack.pop() if word == "endif" else stack[-1]
        if group.enclosed:
            continue
        if group.dead_since >= 0:
            dead.append(DeadArm(group.dead_since, match.start(), group.atoms))
            group.dead_since = -1
        if word == "endif":
            continue
        chosen = not group.taken
        if word == "ifndef" and (match in fallbacks or _sets_a_default(match)):
            pass
        elif word != "else":
            condition = match[2] if word.endswith("if") else f"{'!' * word.endswith('ndef')}defined {match[2]}"
            holds, atoms = _decide(condition, settings, flipped)
            chosen, group.atoms = chosen and holds, group.atoms + atoms
        if chosen:
            group.taken = True
        else:
            group.dead_since = match.end()
    end = len(text)
    dead += [DeadArm(group.dead_since, end, group.atoms) for group in stack if group.dead_since >= 0]
    return [*dead, DeadArm(end, end, ())] if stack and file_scope else dead


def _conditionals(text: str) -> list[re.Match[str]]:
    return [match for match in _CONDITIONAL.finditer(text) if starts_line(text, match.start())]


def withdrawn_macros(text: str) -> frozenset[str]:
    """Those that a file undefines and never defines: switches that only an edit can turn on."""
    names = frozenset(_UNDEFINED.findall(text) if "undef" in text else ())
    return names.difference(_DEFINED.findall(text)) if names else names


def settings_for(
    body: str, settings: Settings, own: Mapping[str, str], is_withdrawn: Callable[[str], bool]
) -> Settings:
    """Adds what the source itself settles about the conditions in a function. `own` are the macros of its file."""
    names = {name for _, condition in _CONDITIONAL.findall(body) for name in _WORD.findall(condition)}
    defined = {name: own[name].strip() for name in names if name in own and name not in settings.undefined}
    withdrawn = {name for name in names if name not in settings.defined and is_withdrawn(name)}
    return Settings({**defined, **settings.defined}, settings.undefined | withdrawn)


def unclosed_conditionals(text: str) -> list[tuple[int, int]]:
    """The range of each directive of the groups that have no `#endif`, in order."""
    stack: list[list[tuple[int, int]]] = []
    for match in _conditionals(text):
        if match[1] == "endif":
            del stack[-1:]
            continue
        if match[1][0] == "i" or not stack:
            stack.append([])
        stack[-1].append(match.span())
    return [directive for group in stack for directive in group]


def _sets_a_default(ifndef: re.Match[str]) -> bool:
    default = _DEFAULT.match(ifndef.string, ifndef.end())
    return default is not None and default[1] == ifndef[2].strip()


def _fallbacks(text: str, directives: list[re.Match[str]], settings: Settings) -> set[re.Match[str]]:
    """Each `#ifndef` with no other arm, on a name that is no option and that the file has not defined."""
    lone: list[re.Match[str]] = []
    stack: list[re.Match[str]] = []
    for match in directives:
        if match[1][0] == "i":
            stack.append(match)
        elif stack and match[1] != "endif":
            stack[-1] = match
        elif stack and (opening := stack.pop())[1] == "ifndef":
            name = opening[2].strip()
            if not name[:1].isupper() and name not in settings.defined and not _sets_a_default(opening):
                lone.append(opening)
    defined = {match[1]: match.start() for match in reversed(list(_DEFINED.finditer(text)))} if lone else {}
    return {opening for opening in lone if defined.get(opening[2].strip(), len(text)) > opening.start()}


def _decide(condition: str, settings: Settings, flipped: frozenset[str]) -> tuple[bool, tuple[str, ...]]:
    if (only := _ONLY_ASKED.fullmatch(condition)) and only[2] not in settings.defined:
        name = only[2]
        is_open = name not in settings.undefined
        return (is_open and name not in flipped) != bool(only[1]), (name,) * is_open
    atoms: list[str] = []

    def known(name: str, arguments: tuple[int, ...] | None) -> int | None:
        return 0 if name in settings.undefined else number(settings.defined.get(name, ""))

    def answer(match: re.Match[str]) -> str:
        atom = "".join(match[0].replace("\\", "").split())
        if (value := evaluate(atom, known)) is not None:
            return str(int(bool(value)))
        atoms.append(atom)
        return "0" if atom in flipped else "1"

    def asked(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        return "1" if name in settings.defined else name

    if len(condition) > 2000:
        return True, ()
    return evaluate(_ATOM.sub(answer, _ASKED.sub(asked, condition)), known) != 0, tuple(atoms)


def chosen_code(text: str, dead: list[DeadArm]) -> str:
    return without_ranges(without_directives(text), [(arm.start, arm.end) for arm in dead])


def variants(body: str, settings: Settings) -> list[str]:
    """The code of a function body: as chosen, and then with each other arm that may differ in locking."""
    if "#" not in body:
        return [body]
    dead = dead_arms(body, settings)
    found = [chosen_code(body, dead)]
    for arm in dead:
        if len(found) < _MOST_VARIANTS and _MATTERS.search(body, arm.start, arm.end):
            for flipped in (*({atom} for atom in arm.atoms), arm.atoms):
                others = dead_arms(body, settings, frozenset(flipped))
                if all(other.start != arm.start for other in others):
                    code = chosen_code(body, others)
                    if code not in found and code.count("{") == code.count("}"):
                        found.append(code)
                    break
    return found
