import pytest

from lockcheck.config.file import ConfiguredSuppression
from lockcheck.filters.suppressions import Suppressions
from lockcheck.ir.results import Diagnostic, Severity, TraceStep
from lockcheck.sources.excerpts import SourceText

IGNORE = "lockcheck: ignore[lock-leak] déjà vu"


def leak(line: int, *trace: TraceStep) -> Diagnostic:
    return Diagnostic("lock-leak", Severity.ERROR, "/src/a.c", line, 1, line, 2, "f", "m", (), "print", trace)


def is_hidden(found: Suppressions, finding: Diagnostic) -> bool:
    return not found.visible([finding])


def suppressions(text: str, encoding: str = "utf-8") -> Suppressions:
    return Suppressions((), SourceText({"/src/a.c": text.encode(encoding)}))


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (f"a;\nb; /* {IGNORE} */\nc;", [2]),
        (f"a;\n/* {IGNORE} */ b;\nc;", [2]),
        (f"a;\n// {IGNORE}\n\n/* more */\nb;\nc;", [5]),
        (f"a;\n/*\n * {IGNORE}\n */\nb;\nc;", [5]),
        (f"a; /* x */ /* {IGNORE}\n   more */\nb;", [1]),
        (f"a('\"'); /* {IGNORE} */", [1]),
        (f'a("/*");\nb("") // {IGNORE}', [2]),
        ("a; /*lockcheck:ignore [ double-lock,lock-leak ]*/", [1]),
        ("a; /* lockcheck: ignore[double-lock] */", []),
        (f'a("/* {IGNORE} */");', []),
        ("a; /* lockcheck: a fine program */", []),
    ],
)
def test_the_line_that_a_comment_speaks_for(text: str, lines: list[int]) -> None:
    found = suppressions(text)
    assert [line for line in range(1, 8) if is_hidden(found, leak(line))] == lines
    assert found.mistakes(["/src/a.c"]) == ()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_comments_read_the_same_however_they_were_saved(encoding: str, newline: str) -> None:
    found = suppressions(f"a;\f\n// {IGNORE}\nb;\nc;".replace("\n", newline), encoding)
    assert [line for line in range(1, 6) if is_hidden(found, leak(line))] == [3]


def test_a_comment_on_any_line_of_any_step_counts() -> None:
    found = suppressions(f"a(1,\n  2); /* {IGNORE} */")
    assert is_hidden(found, leak(9, TraceStep("/src/a.c", 1, 1, 2, 5, "g", ""))._replace(path="/src/b.c"))


@pytest.mark.parametrize(
    ("comment", "complaint"),
    [
        ("lockcheck: ignore[lock-leek]", "unknown rule `lock-leek`; did you mean `lock-leak`?"),
        ("lockcheck: ignore", "a suppression must read"),
        ("lockcheck: ignore[]", "a suppression must read"),
        ("lockcheck: ignore[lock-leak", "a suppression must read"),
        ("lockcheck: disable[lock-leak]", "a suppression must read"),
    ],
)
def test_a_bad_comment_is_named_and_hides_nothing(comment: str, complaint: str) -> None:
    found = suppressions(f"a;\n/*\n * {comment}\n */\nb;")
    (mistake,) = found.mistakes(["/src/a.c"])
    assert mistake.startswith(f"/src/a.c:3: {complaint}")
    assert not is_hidden(found, leak(5))


def test_path_and_function_must_meet_at_one_step() -> None:
    def hides(rules: tuple[str, ...] = (), paths: tuple[str, ...] = (), functions: tuple[str, ...] = ()) -> bool:
        found = Suppressions((ConfiguredSuppression("", rules, paths, functions),), SourceText())
        return is_hidden(found, leak(1, TraceStep("/other/b.c", 1, 1, 1, 2, "get_one", "")))

    assert hides(rules=("lock-leak",)) and hides(paths=("/src",)) and hides(paths=("/other",), functions=("get_*",))
    assert not hides(rules=("double-lock",), paths=("/src",)) and not hides(paths=("/src",), functions=("get_*",))


def test_unused_ones_are_listed_if_their_rule_ran() -> None:
    text = f"a; // {IGNORE}\nb; // lockcheck: ignore[lock-leak, double-lock]"
    entry = ConfiguredSuppression("the entry", ("double-lock",), (), ())
    found = Suppressions((entry,), SourceText({"/src/a.c": text.encode()}))
    assert is_hidden(found, leak(1))
    assert found.unused(["/src/a.c"], frozenset({"lock-leak"})) == ("/src/a.c:2: unused suppression of `lock-leak`",)
    assert found.unused(["/src/a.c"], None)[1:] == (
        "/src/a.c:2: unused suppression of `double-lock`",
        "the entry is an unused suppression",
    )
