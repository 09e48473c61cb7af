import json
from pathlib import Path

import pytest

import lockcheck


def test_it_gives_what_the_command_gives_and_prints_nothing(project, capsys) -> None:
    project.driver("pump.c", "leak_a", "leak_b")
    project.write("lockcheck.toml", "[[suppress]]\nfunction = 'leak_b'")
    result = lockcheck.check("pump.c")
    assert capsys.readouterr() == ("", "")
    assert isinstance(result, lockcheck.Result) and result.findings[0].severity is lockcheck.Severity.ERROR
    printed = json.loads(project.run("--format=json", "pump.c").out)["findings"]
    assert [finding.fingerprint for finding in result.findings] == [finding["fingerprint"] for finding in printed]
    assert len(lockcheck.check([Path("pump.c")], config=False, cache=False, jobs=2).findings) == 2
    assert lockcheck.check(Path(), select=["double-lock"]).findings == ()


def test_bad_input_raises(project) -> None:
    project.write("bad.c", "/* lockcheck: ignore */")
    for paths, complaint in (([], "no path"), ("absent.c", "absent.c"), ("bad.c", "bad.c:1: a suppression")):
        with pytest.raises(lockcheck.InputError, match=complaint):
            lockcheck.check(paths)
