"""Before Python 3.11.5, as on Debian 12, `(?:x)*+` keeps what a failed last turn matched. `(?>x)*+` does not."""

import importlib
import pkgutil
import re
from re import _parser

import pytest

import lockcheck
import lockcheck_rules


def patterns():
    for package in (lockcheck, lockcheck_rules):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.name.endswith("__main__"):
                for name, value in vars(importlib.import_module(module.name)).items():
                    members = value.values() if isinstance(value, dict) else value if type(value) is tuple else [value]
                    for member in members if name.isupper() else ():
                        text = member.pattern if isinstance(member, re.Pattern) else member
                        if isinstance(text, bytes):
                            text = text.decode("latin-1")
                        if isinstance(text, str) and re.search(r"[*+?}]\+", text):
                            yield f"{module.name}.{name}", text


def is_unsafe(tree):
    if not isinstance(tree, _parser.SubPattern | tuple | list):
        return False
    if isinstance(tree, tuple) and tree and tree[0] is _parser.POSSESSIVE_REPEAT:
        body = tree[1][2]
        one_step = (_parser.LITERAL, _parser.NOT_LITERAL, _parser.ANY, _parser.IN, _parser.ATOMIC_GROUP)
        if len(body) > 1 or body[0][0] not in one_step:
            return True
    return any(map(is_unsafe, tree))


@pytest.mark.parametrize(
    ("text", "unsafe"), [("(?:ab?c)*+", True), ("x|((?:a|bc){0,2}+)", True), ("(?>ab?c)*+", False), (r"\w++", False)]
)
def test_an_unsafe_repeat_is_recognised(text, unsafe):
    assert is_unsafe(_parser.parse(text)) == unsafe


def test_every_possessive_repeat_of_a_group_is_atomic():
    found = dict.fromkeys(patterns())
    assert len(found) > 30
    assert [name for name, text in found if is_unsafe(_parser.parse(text))] == []
