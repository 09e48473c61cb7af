"""Declarations and function headers."""

import pytest
from msgspec.structs import astuple

from lockcheck.config.registry import read_packs
from lockcheck.frontend.text.declarations import read_declaration, read_signature
from lockcheck.frontend.text.dialect import Dialect
from lockcheck.packs.loader import load_packs

DIALECT = Dialect(load_packs(read_packs(())))
ATTRIBUTES = frozenset(("static", "const", "inline", "__init", "__rcu"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("struct pump *a, b[4]", [("a", "struct pump", True, False, False), ("b", "struct pump", False, True, False)]),
        ("const struct pump __rcu *next", [("next", "struct pump", True, False, False)]),
        ("spinlock_t lock ____cacheline_aligned", [("lock", "spinlock_t", False, False, False)]),
        ("unsigned int ready : 1", [("ready", "", False, False, False)]),
        ("int (*hooks[2])(int a, int b)", [("hooks", "", True, True, True)]),
    ],
)
def test_declarations(text, expected):
    assert [astuple(declared)[:5] for declared in read_declaration(text, ATTRIBUTES)] == expected


@pytest.mark.parametrize(
    ("head", "name", "parameters"),
    [
        ("static int __init start(void)", "start", ["void"]),
        ("MODULE_THING(x)\nstruct pump *find(int id, char *name)", "find", ["int id", "char *name"]),
        ("void (*handler_for(int id))(int)", "handler_for", ["int id"]),
        ("SYSCALL_DEFINE2(pour, int, from, int, to)", "pour", ["int from", "int to"]),
    ],
)
def test_headers(head, name, parameters):
    signature = read_signature(head, DIALECT)
    assert (signature.name, signature.parameters) == (name, parameters)
    assert head[signature.offset :].startswith(name)


def test_annotations_are_not_the_name():
    signature = read_signature("void nap(struct pump *p) __releases(&p->lock) __acquires(&p->lock)", DIALECT)
    assert (signature.name, signature.annotations) == ("nap", [("releases", "&p->lock"), ("acquires", "&p->lock")])


def test_each_declarator_has_the_keywords_of_its_basic_type():
    declared = read_declaration("static unsigned char low, high = 1", ATTRIBUTES)
    assert [each.keywords for each in declared] == ["unsigned char"] * 2


@pytest.mark.parametrize("head", ["static void matches(nap_f) nap(void)", "static int cold() nap(struct pump *p)"])
def test_an_attribute_may_stand_between_result_and_name(head):
    signature = read_signature(head, DIALECT)
    assert (signature.name, signature.static) == ("nap", True)
