import json
import os
from pathlib import Path

import pytest

from lockcheck.filters.baseline import read_baseline, write_baseline
from lockcheck.filters.matching import Known, recognise
from lockcheck.ir.errors import InputError
from lockcheck.ir.results import Severity

LEAK = Known("/gone/a.c", "probe", "lock-leak", Severity.WARNING, "held", ("a.lock",), "code", "calls", ("one", "two"))


def test_it_is_sorted_a_line_to_an_entry_and_relative_to_itself(tmp_path: Path) -> None:
    entries = [LEAK._replace(path=str(tmp_path / name)) for name in ("z.c", "sub/é\n\udce9.c")]
    write_baseline(str(tmp_path / "b.json"), entries)
    lines = (tmp_path / "b.json").read_text().splitlines()
    assert [json.loads(line.rstrip(","))["path"] for line in lines[3:-2]] == ["sub/é\n\udce9.c", "z.c"]
    assert read_baseline(str(tmp_path / "b.json")) == entries[::-1]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "latin-1"])
def test_it_reads_the_same_however_it_was_saved(tmp_path: Path, encoding: str) -> None:
    entry = LEAK._replace(path=str(tmp_path / "é.c"))
    text = json.dumps({"version": 2, "accepted": [entry._asdict()]}, indent=1, ensure_ascii=False)
    (tmp_path / "b.json").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_baseline(str(tmp_path / "b.json")) == [entry]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "it is empty"),
        ('{"version": 1,', "line 1 column 15"),
        ("[" * 100_000, "not a baseline"),
        ("{\n<<<<<<< HEAD\n", "merge conflict markers"),
        ('{"version": 1, "findings": []}', "missing required field `accepted`"),
        ('{"version": 3, "accepted": []}', "has version 3"),
        ('{"version": 1, "accepted": [3]}', "Expected `object`, got `int`"),
        ('{"version": 1, "accepted": [{"path": "a.c"}]}', "entry 1: .*missing required field `function`"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_one_is_named(tmp_path: Path, text: str, complaint: str) -> None:
    (tmp_path / "b.json").write_text(text)
    with pytest.raises(InputError, match=rf"b\.json: .*{complaint}"):
        read_baseline(str(tmp_path / "b.json"))


def test_an_interrupted_write_leaves_the_old_file(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    def interrupt(descriptor: int) -> None:
        raise KeyboardInterrupt

    (tmp_path / "b.json").write_text("old")
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_baseline(str(tmp_path / "b.json"), [LEAK])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_of_two_alike_the_unchanged_one_is_old() -> None:
    assert recognise([LEAK._replace(code="other"), LEAK], [LEAK], set()) == ({1}, [])


def test_an_edit_of_the_place_or_of_the_way_there_is_old_and_of_both_new() -> None:
    assert recognise([LEAK._replace(code="other", message="other")], [LEAK], set()) == ({0}, [])
    assert recognise([LEAK._replace(steps=("one", "other"))], [LEAK], set()) == ({0}, [])
    assert recognise([LEAK._replace(code="other", steps=("one", "other"))], [LEAK], set()) == (set(), [LEAK])


def test_a_finding_that_got_graver_is_new() -> None:
    assert recognise([LEAK._replace(severity=Severity.ERROR)], [LEAK], set()) == (set(), [LEAK])
    assert recognise([LEAK._replace(severity=Severity.NOTE)], [LEAK], set()) == ({0}, [])


def test_a_move_is_old_and_a_copy_is_new() -> None:
    elsewhere, standing = LEAK._replace(path="/gone/b.c"), LEAK._replace(path=__file__)
    assert recognise([elsewhere], [LEAK], set())[0] == {0}
    assert recognise([elsewhere], [standing], {__file__})[0] == {0}
    assert recognise([elsewhere], [standing], set())[0] == set()
    assert recognise([elsewhere, standing], [standing], {__file__})[0] == {1}
