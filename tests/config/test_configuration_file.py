import os
from pathlib import Path

import pytest

from lockcheck.config.file import find_config
from lockcheck.config.loader import load_config
from lockcheck.config.options import Options, prepare
from lockcheck.ir.errors import InputError
from lockcheck.ir.results import Severity
from lockcheck.sources.patterns import covers

FULL = """\
# Für die Pumpe
version = 1
select = ["lock-leak", "double-lock"]
ignore = "double-lock"
fail-on = "note"
strict = true
exclude = ["vendor/", "*/gen_*.c"]
include-dirs = ["café"]
context = ["café"]
defines = ["A", "B=2"]
undefines = ["C"]
baseline = "accepted.json"

[severity]
lock-leak = "warning"

[[suppress]]
function = ["f", "g*"]
reason = "why not"
"""


@pytest.fixture
def file(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    folder = tmp_path / "a [project]"
    (folder / "café").mkdir(parents=True)
    monkeypatch.chdir(folder)
    (folder / "lockcheck.toml").write_text(FULL, "utf-8")
    return folder / "lockcheck.toml"


def test_every_key_is_read_relative_to_the_file(file: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir("/")
    request, config = prepare(Options((str(file.parent / "café" / "a.c"),), cache=False))
    assert request.rules == {"lock-leak"}
    assert request.context == request.include_dirs == (str(file.parent / "café"),)
    assert (request.defines, request.undefines) == ((("A", "1"), ("B", "2")), ("C",))
    assert (config.fail_on, config.strict, config.baseline) == ("note", True, str(file.parent / "accepted.json"))
    assert config.severities == {"lock-leak": Severity.WARNING}
    assert config.suppressions[0].functions == ("f", "g*")
    names = ("vendor/x/a.c", "x/y/gen_a.c", "x/vendor/a.c", "vendor.c")
    assert [covers(request.excludes, str(file.parent / name)) for name in names] == [True, True, False, False]


def test_options_win(file: Path) -> None:
    request, _ = prepare(Options((".",), select=("double-lock",), defines=("B=3", "C"), undefines=("A",)))
    assert (request.rules, request.defines, request.undefines) == ({"double-lock"}, (("B", "3"), ("C", "1")), ("A",))
    assert prepare(Options((".",), config=False))[0].rules is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "latin-1"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_it_reads_the_same_however_it_was_saved(file: Path, encoding: str, newline: str) -> None:
    plain = load_config(str(file))
    file.write_bytes(FULL.replace("\n", newline).rstrip().encode(encoding))
    assert load_config(str(file)) == plain


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("select = [", "not valid TOML"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("version = 2\nnovelty = 1", "`version`: this lockcheck reads version 1, not 2"),
        ("excludes = []", "`excludes`: unknown key; did you mean `exclude`?"),
        ("cache-dir = 'x'", "only the command line and the environment choose the cache"),
        ("ignore = ['lock-leek']", "`ignore`: unknown rule `lock-leek`; did you mean `lock-leak`?"),
        ("fail-on = 'warn'", "did you mean `warning`?"),
        ("strict = 'yes'", "`strict`: expected true or false, found a string"),
        ("exclude = [1]", "`exclude[0]`: expected a string, found an integer"),
        ('packs = ["\\u0000"]', "`packs[0]`: must not be empty, or hold a NUL"),
        ("undefines = ''", "`undefines`: must not be empty"),
        ("novelty = 1", "`novelty`: unknown key; the keys are select, ignore, fail-on,"),
        ("[[suppress]]\nstrict = true", "`suppress[1].strict`: belongs above the first [table]"),
        ("context = ['cafe']", "`context`: names `cafe`, which does not exist; did you mean `café`?"),
        ("defines = ['-DX']", "`-DX` is not NAME or NAME=VALUE"),
        ("severity = 'note'", "`severity`: expected a table"),
        ("[severity]\nlock-leak = 'low'", "`severity.lock-leak`: expected one of error, warning, note"),
        ("[severity]\nstrict = true", "`severity.strict`: belongs above the first [table]"),
        ("[suppress]\nrule = 'lock-leak'", "start each with [[suppress]]"),
        ("[[suppress]]\nreason = 'x'", "`suppress[1]`: would hide every finding"),
        ("[[suppress]]\nfunctions = 'f'", "`suppress[1].functions`: unknown key; did you mean `function`?"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_names_file_key_and_cure(file: Path, text: str, complaint: str) -> None:
    file.write_text(text)
    with pytest.raises(InputError) as error:
        load_config(str(file))
    assert str(error.value).startswith("lockcheck.toml: ") and complaint in str(error.value)


def test_the_nearest_file_wins_and_twins_are_refused(file: Path) -> None:
    inner = file.parent / "café"
    (inner / ".lockcheck.toml").touch()
    assert find_config(str(inner)) == str(inner / ".lockcheck.toml")
    (inner / "lockcheck.toml").touch()
    with pytest.raises(InputError, match="keep one of the two"):
        find_config(str(inner))


def test_a_fifo_is_refused_and_not_waited_for(file: Path) -> None:
    file.unlink()
    os.mkfifo(file)
    with pytest.raises(InputError, match="cannot read the configuration: not a regular file"):
        prepare(Options((".",)))
