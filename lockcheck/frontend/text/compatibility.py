"""Sorts out the conditional definitions of code that is built in many ways, or against many kernels or systems."""

import re
from collections.abc import Callable, Iterator, Mapping

from lockcheck.frontend.text.blanking import DIRECTIVE_BODY, without_ranges
from lockcheck.frontend.text.brackets import called_names
from lockcheck.frontend.text.conditionals import DeadArm, conditionals, default_dead_arms
from lockcheck.frontend.text.index import FileIndex, Splitter
from lockcheck.frontend.text.macros import read_macro
from lockcheck.packs.schema import Primitive

_MACRO_WITH_PARAMETERS = re.compile(rf"#[ \t]*+define[ \t]++(\w++)(\({DIRECTIVE_BODY})")
_INCLUDE_GUARD = re.compile(r"\s*+#\s*+(?:ifndef|if\s*+!\s*+defined)[\s(]*+(\w++)[\s)]*+#\s*+define\s++\1(?![\w(])")
_NOTHING = re.compile(r"(?>do|while|void|[\s(){};01])*+")
_WORD = re.compile(r"\w++")
_DEEPEST = 8


def drop_stand_ins(index: FileIndex, split: Splitter, in_kernel: Callable[[str], bool]) -> None:
    """What a header defines under an `#if`, and the kernel defines too, is meant for kernels that lack it."""
    clashes = [name for name in index.names() if not name.startswith("undef ") and in_kernel(name)]
    if not clashes:
        return
    always = undefined_in(split) | unconditional_index(split).names()
    for name in clashes:
        if name not in always:
            for table in (index.macros, index.functions, index.declarations, index.enumerators):
                table.pop(name, None)


def undefined_in(split: Splitter) -> set[str]:
    return set(re.findall(r"#[ \t]*+undef[ \t]++(\w++)", split.clean))


def unconditional_index(split: Splitter) -> FileIndex:
    ranges = _conditional_ranges(split)
    return split.of_expansion(without_ranges(split.clean, ranges)).index if ranges else split.index


def _conditional_ranges(split: Splitter) -> list[tuple[int, int]]:
    """The outermost `#if` groups, other than the include guard."""
    outer = 1 if _INCLUDE_GUARD.match(split.clean) else 0
    ranges, starts = [], []
    for start, end, word, _ in conditionals(split.clean, split.settings):
        if word == "if":
            starts.append(start)
        elif word == "endif" and starts:
            first = starts.pop()
            if len(starts) == outer:
                ranges.append((first, end))
    return ranges


def add_definitions_of_other_arms(index: FileIndex, split: Splitter, is_known: Callable[[str], bool]) -> None:
    """Code that calls a name is built with a definition of it, so one in an arm that was not chosen beats none."""
    own = index.names()
    for body in list(index.others) if split.dead else ():
        if body[0] not in own and "static" in _WORD.findall(body[1]) and not is_known(body[0]):
            own.add(body[0])
            index.others.remove(body)
            index.functions[body[0]] = body
            index.unchosen.append(body[0])
    for macros in _macros_of_other_arms(split):
        for name, rest in macros.items():
            if name not in own and not is_known(name):
                index.macros.setdefault(name, rest)


def with_names_of_other_arms(index: FileIndex, split: Splitter) -> FileIndex:
    """Of a C file. The code of an unchosen arm uses that arm's macros and static functions, so they are filed too.

    A name that the chosen code uses means what it did.
    """
    macros = {name: rest for arm in reversed(list(_macros_of_other_arms(split))) for name, rest in arm.items()}
    statics = {body[0]: body for body in reversed(index.others) if "static" in _WORD.findall(body[1])}
    new = (macros.keys() | statics.keys()) - index.macros.keys() - index.functions.keys()
    if not new:
        return index
    declared = {name for name in new if "static" in _WORD.findall(index.declarations.get(name, ""))}
    new -= set(_WORD.findall(split.stretches[0].code)) - (declared & statics.keys())
    functions = {name: body for name, body in statics.items() if name in new}
    return index._replace(
        macros=index.macros | {name: rest for name, rest in macros.items() if name in new and name not in functions},
        functions=index.functions | functions,
        others=[body for body in index.others if functions.get(body[0]) is not body],
        unchosen=sorted(functions),
    )


def prefer_macros_that_lock(split: Splitter, calls: Mapping[str, Primitive]) -> None:
    """Where the chosen arm makes the lock macros do nothing, as for a build with no threads, another arm's are read."""
    index = split.index
    for macros in _macros_of_other_arms(split):
        called = [calls[name] for name in called_names(" ".join(macros.values())) if name in calls]
        if any(call.acquire for call in called) and any(call.release for call in called):
            chosen = {name: index.macros[name] for name in macros if name in index.macros}
            locking = [name for name in chosen if not calls.keys().isdisjoint(called_names(macros[name]))]
            is_idle = all(_NOTHING.fullmatch(read_macro(chosen[name]).body) for name in locking)
            if locking and is_idle and index.functions.keys().isdisjoint(macros):
                index.macros.update(macros)


def _macros_of_other_arms(split: Splitter) -> Iterator[dict[str, str]]:
    """Those with parameters, for each arm that some build may choose."""
    pending: list[tuple[str, list[DeadArm], int]] = [(split.clean, split.dead, 0)]
    for text, arms, depth in pending:
        for arm in arms:
            inner = text[arm.start : arm.end]
            if arm.is_possible and depth < _DEEPEST and _MACRO_WITH_PARAMETERS.search(inner):
                dead = default_dead_arms(inner, split.settings)
                pending.append((inner, dead, depth + 1))
                yield dict(reversed(_MACRO_WITH_PARAMETERS.findall(without_ranges(inner, [a[:2] for a in dead]))))
