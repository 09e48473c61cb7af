"""Expands the macros that stand outside functions. Those in a function's body are left to its lowering."""

import re
from collections.abc import Callable
from functools import lru_cache

from lockcheck.frontend.text.brackets import closing_brace, closing_paren, split_commas
from lockcheck.frontend.text.macros import Macro, expand
from lockcheck.ir.graph import LONGEST_GENERATED, Unreadable

_TOKEN = re.compile(r"\b([^\W\d]\w*+)(\s*+\()?|\{")
_WORD = re.compile(r"\b[^\W\d]\w*+")
_BEFORE_A_BODY = re.compile(r"\)[\w\s#]*+\Z")
_PASTED_CALL = re.compile(r"##\s*+\w++\s*+\(")
_PARAMETERS = re.compile(r"\s*+(?:void\s*+\Z|\Z|\w++[\s*]++(?>\w++[\s*]*+)*+(?:[,\[]|\(\s*+\*|\Z))")
_DEEPEST = 64
_MOST_EXPANSIONS = 20_000


@lru_cache(maxsize=5000)
def _outline(body: str) -> tuple[bool, frozenset[str]]:
    """Whether a macro's own text may give a function, and the words outside its braces."""
    outside, at = [], 0
    while (opening := body.find("{", at)) >= 0:
        outside.append(body[at:opening])
        at = closing_brace(body, opening) + 1 or len(body)
    text = " ".join((*outside, body[at:]))
    has_body = any(_BEFORE_A_BODY.search(piece[-200:]) for piece in outside)
    return has_body or _PASTED_CALL.search(text) is not None, frozenset(_WORD.findall(text))


class Expander:
    """For one place in a file."""

    def __init__(self, find: Callable[[str], Macro | None]) -> None:
        self._find = find
        self._makers: dict[str, bool] = {}
        self._expansions = 0

    def may_define_functions(self, name: str, arguments: str = "") -> bool:
        """By its own text, the macros that it uses, or what it is given."""
        if name not in self._makers:
            self._makers[name] = self._leads_to_a_body(name)
        return self._makers[name] or "{" in arguments or any(map(self.may_define_functions, _WORD.findall(arguments)))

    def _leads_to_a_body(self, name: str) -> bool:
        reached, seen = [name], {name}
        for word in reached:
            if macro := self._find(word):
                has_body, words = _outline(macro.body)
                if has_body:
                    return True
                new = words.difference(seen, macro.parameters or ())
                reached += new
                seen |= new
        return False

    def definitions(self, text: str) -> str:
        """With the macros expanded that may define functions."""
        self._expansions = 0
        return self._expanded(text, (), in_header=False)

    def header(self, text: str) -> str:
        """With the macros expanded that write a function's header, or a part of it."""
        self._expansions = 0
        return self._expanded(text, (), in_header=True)

    def _expanded(self, text: str, active: tuple[str, ...], in_header: bool) -> str:
        pieces: list[str] = []
        done = at = length = 0
        has_a_type = False
        while token := _TOKEN.search(text, at):
            name, start = token[1], token.start()
            if name is None:
                at = closing_brace(text, start) + 1 or len(text)
                continue
            at = (closing_paren(text, token.end() - 1) + 1 or len(text)) if token[2] else token.end()
            has_a_type |= not token[2]
            macro = None if name in active else self._find(name)
            if macro is None or (macro.parameters is not None and not token[2]):
                continue
            arguments = text[token.end() : at - 1] if token[2] else ""
            if not self.may_define_functions(name, arguments):
                if not in_header or macro.parameters is None:
                    continue
                # A function may share its name with a macro that stands in for it in another configuration.
                if has_a_type and _PARAMETERS.match(arguments) and text[at:].lstrip()[:1] != "(":
                    continue
            replacement = self._replacement(macro, arguments, (*active, name))
            if macro.parameters is None:
                replacement += text[token.end(1) : at]
            pieces += (text[done:start], self._expanded(replacement, (*active, name), in_header))
            done, length = at, length + len(pieces[-1])
            if length + len(text) > LONGEST_GENERATED:
                raise Unreadable(f"it expands to more than {LONGEST_GENERATED} characters")
        return " ".join((*pieces, text[done:]))

    def _replacement(self, macro: Macro, arguments: str, active: tuple[str, ...]) -> str:
        self._expansions += 1
        if len(active) > _DEEPEST:
            raise Unreadable(f"macros nest more than {_DEEPEST} deep")
        if self._expansions > _MOST_EXPANSIONS:
            raise Unreadable(f"macros expand more than {_MOST_EXPANSIONS} times")
        values = split_commas(arguments)
        if "{" not in macro.body and "##" not in macro.body:
            # It may pass them on to be pasted, which is how a name is made from a macro's value.
            values = [self._as_one_word(value, active[:-1]) for value in values]
        return expand(macro, values)

    def _as_one_word(self, text: str, active: tuple[str, ...]) -> str:
        """What `text` expands to, if that is a name or a number."""
        token = _TOKEN.match(text)
        macro = self._find(token[1]) if token and token[1] and token[1] not in active else None
        if token is None or macro is None or (macro.parameters is None) != (token[2] is None):
            return text
        if (closing_paren(text, token.end() - 1) + 1 if token[2] else token.end()) != len(text):
            return text
        active = (*active, token[1])
        word = self._as_one_word(self._replacement(macro, text[token.end() : -1], active), active)
        return word if f"_{word}".isidentifier() and word else text
