"""Which `#if` arms are read."""

import pytest

import lockcheck
from lockcheck.config.request import Request
from lockcheck.frontend.text.dialect import Dialect
from lockcheck.frontend.text.index import split_file
from lockcheck.frontend.text.settings import Settings
from lockcheck.frontend.text.surroundings import Surroundings
from lockcheck.frontend.text.variants import Variants
from lockcheck.packs.loader import load_packs
from lockcheck.run.pipeline import linked

PLAIN_C = Dialect(load_packs([]))
NOTHING_SET = Settings({}, frozenset(), "", {"IS_ENABLED": ("", "_MODULE")}, {"VERSION": "($0) * 100 + ($1)"})


def variants(body, settings=NOTHING_SET, before="", after=""):
    index = split_file(f"{before}\nvoid run(void) {{\n{body}\n}}\n{after}", settings, PLAIN_C).index
    ((_, _, offset, text),) = (*index.functions.values(), *index.others)
    found = list(Variants(text, offset, Surroundings(index.directives, settings, lambda name: None)))
    assert {len(code) for code, _ in found} == {len(body) + 4}, "offsets must be kept"
    return [(" ".join(code.strip("{}").split()), *choices) for code, choices in found]


def words(*arguments, **keywords):
    return [variant[0] for variant in variants(*arguments, **keywords)]


@pytest.mark.parametrize(
    ("directive", "chosen"),
    [
        ("ifdef A", "yes"),
        ("ifndef A", "no"),
        ("if 0", "no"),
        ("if IS_ENABLED(A) && !defined(B)", "no"),
        ("if !defined A || \\\n B > 2", "yes"),
    ],
)
def test_whatever_is_tested_counts_as_defined(directive, chosen):
    assert words(f"#{directive}\nyes\n#else\nno\n#endif")[0] == chosen


def test_settings_decide():
    body = "#ifdef A\none\n#elif B == 2\ntwo\n#else\nthree\n#endif"
    assert words(body, Settings({"B": "2"}, frozenset("A"))) == ["two"]
    assert words(body, Settings({"B": "3"}, frozenset("A"))) == ["three"]


def test_a_dead_arm_hides_the_groups_in_it():
    assert words("#if 0\n#ifdef A\nlock\n#else\nunlock\n#endif\n#endif\nrest") == ["rest"]


def test_blocks_on_one_condition_flip_together():
    body = "#ifdef A\na\n#else\nlock\n#endif\n#if !defined(A)\nunlock\n#endif"
    assert words(body) == ["a", "lock unlock"]


def test_each_arm_is_read_with_only_the_choices_that_it_needs():
    body = "#if defined A\na\n#elif B > 2\nb\n#else\n#ifndef C\nc\n#endif\n#endif\n#ifdef D\nd\n#endif"
    assert variants(body) == [
        ("a d",),
        ("b d", "`A` is not defined"),
        ("d", "`A` is not defined", "`B > 2` is false"),
        ("c d", "`A` is not defined", "`B > 2` is false", "`C` is not defined"),
        ("a", "`D` is not defined"),
    ]


@pytest.mark.parametrize(
    ("first", "same"),
    [
        ("defined(A)", "IS_ENABLED( A )"),
        ("A", "defined A"),
        ("A > 2", "!(A <= 2)"),
        ("A >= 3", "2 < A"),
        ("A < B", "!(B <= A)"),
        ("A >= VERSION(5, 1)", "!(A < 501)"),
        ("defined A && !defined B", "!(defined(B) || !defined(A))"),
        ("A & 4", "(A&4) "),
    ],
)
def test_equal_tests_get_equal_answers(first, same):
    assert sorted(words(f"#if {first}\nlock\n#endif\n#if {same}\nunlock\n#endif")) == ["", "lock unlock"]


def test_one_macro_has_one_value():
    assert variants("#if A == 1\none\n#endif\n#if A == 2\ntwo\n#endif\n#if A > 1\nmany\n#endif")[0] == ("one",)
    assert set(words("#if A == 1\none\n#endif\n#if A == 2\ntwo\n#endif")) == {"one", "two"}
    assert words("#ifdef A\n#if !A\nzero\n#endif\n#endif\n#if B > 3 && B < 2\nnever\n#endif") == ["", "zero"]


def test_a_function_agrees_with_the_arm_that_holds_it():
    body = "#ifdef A\nyes\n#else\nno\n#endif"
    assert variants(body, before="#ifdef A", after="#endif") == [("yes",)]
    assert variants(body, before="#ifdef A\n#else", after="#endif") == [("no", "`A` is not defined")]


def test_a_macro_of_the_file_follows_the_conditions_of_its_definitions():
    before = "#ifdef A\n#define WAYS 2\n#define SHARED\n#else\n#define WAYS 1\n#endif"
    body = "#ifdef SHARED\nlock\n#endif\n#if WAYS > 1\nunlock\n#else\nalone\n#endif"
    assert variants(body, before=before) == [("lock unlock",), ("alone", "`A` is not defined")]
    assert words(body, before=f"{before}\n#undef SHARED") == ["unlock", "alone"]


def test_many_arms_share_their_variants():
    found = words("".join(f"#ifndef A{n}\narm{n}\n#endif\n" for n in range(500)))
    assert len(found) <= 25 and len({word for variant in found for word in variant.split()}) == 500


def test_functions_carry_their_choices(tmp_path):
    path = tmp_path / "a.c"
    path.write_text("#ifdef A\nvoid f(void) {}\n#else\nvoid f(void) {\n#ifndef B\ng();\n#endif\n}\n#endif\n")
    with linked(Request((str(path),))) as whole:
        found = [(function.variant, function.choices) for function in whole.program.symbols.functions]
    assert found == [(0, ()), (100, ("`A` is not defined",)), (101, ("`A` is not defined", "`B` is not defined"))]


def test_an_unlock_that_a_build_can_leave_out_is_a_leak(tmp_path):
    path = tmp_path / "a.c"
    unlock = "#ifdef A\nmutex_unlock(m);\n#endif\n"
    path.write_text(
        f"int f(struct mutex *m, int n) {{ mutex_lock(m); if (n) {{\n{unlock}return -1; }} mutex_unlock(m); }}"
    )
    assert [finding.rule for finding in lockcheck.check(path, cache=False).findings] == ["lock-leak"]


@pytest.mark.parametrize(
    ("text", "is_read"),
    [
        ("#ifndef take\nvoid take(void) {}\n#endif", True),
        ("#ifndef __GENERATING\nvoid take(void) {}\n#endif", True),
        ("#define take other\n#ifndef take\nvoid take(void) {}\n#endif", False),
        ("#ifndef take\nvoid take(void) {}\n#else\nint taken;\n#endif", False),
        ("#ifndef OPTION\nvoid take(void) {}\n#endif", False),
    ],
)
def test_a_fallback_at_file_scope_is_chosen(text, is_read):
    assert ("take" in split_file(text, NOTHING_SET, PLAIN_C).index.functions) == is_read
