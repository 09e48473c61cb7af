"""Which `#if` arms are read."""

import pytest

from lockcheck.frontend.text.conditionals import Settings, variants
from lockcheck.frontend.text.index import index_file

NOTHING_SET = Settings({}, frozenset())


def words(body, settings=NOTHING_SET):
    found = variants(f"{{\n{body}\n}}", settings)
    assert {len(code) for code in found} == {len(body) + 4}, "offsets must be kept"
    return [" ".join(code.strip("{}").split()) for code in found]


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
    assert words(f"#{directive}\nyes\n#else\nno\n#endif") == [chosen]


def test_settings_decide():
    body = "#ifdef A\none\n#elif B == 2\ntwo\n#else\nthree\n#endif"
    assert words(body, Settings({"B": "2"}, frozenset("A"))) == ["two"]
    assert words(body, Settings({"B": "3"}, frozenset("A"))) == ["three"]


def test_a_dead_arm_hides_the_groups_in_it():
    assert words("#if 0\n#ifdef A\nlock\n#else\nunlock\n#endif\n#endif\nrest") == ["rest"]


def test_blocks_on_one_condition_flip_together():
    body = "#ifdef A\na\n#else\nlock\n#endif\n#if !defined(A)\nunlock\n#endif"
    assert words(body) == ["a", "lock unlock"]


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
    assert ("take" in index_file(text, Settings({}, frozenset()), frozenset()).functions) == is_read
