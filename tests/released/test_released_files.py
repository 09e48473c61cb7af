"""Files that were written for release 0.1.0 keep their meaning. They are frozen: mend the product, never them."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from lockcheck.cli import main
from lockcheck.config.loader import load_config
from lockcheck.packs.loader import load_packs

HERE = Path(__file__).parent
SETTINGS = HERE / "settings"


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    shutil.copytree(SETTINGS, tmp_path / "project")
    monkeypatch.chdir(tmp_path / "project")

    def run(*words):
        status = main([*words, "--no-cache", "--jobs", "1", "--format", "json"])
        findings = json.loads(capsys.readouterr().out)["findings"]
        return status, {(finding["function"], finding["rule"], finding["severity"]) for finding in findings}

    return run


def test_the_configuration_and_the_pack_give_the_findings_that_they_did(check):
    leaking = ("leaks", "leaks_through_expansion", "leaks_in_legacy")
    sleeping = ("sleeps_through_header", "sleeps_through_context", "sleeps_if_asked", "sleeps_if_defined")
    assert check("drivers", "vendor") == (
        1,
        {
            *((function, "lock-leak", "warning") for function in leaking),
            *((function, "sleep-in-atomic", "error") for function in sleeping),
            ("locks_under_its_guard", "double-lock", "error"),
        },
    )


def test_a_warning_fails_nothing_but_skipped_code_does(check):
    assert check("drivers/legacy") == (0, {("leaks_in_legacy", "lock-leak", "warning")})
    Path("drivers/legacy/blob.c").write_bytes(bytes(64))
    assert check("drivers/legacy")[0] == 1


def test_the_macros_of_the_configuration():
    config = load_config(str(SETTINGS / "lockcheck.toml"))
    assert (config.defines, config.undefines) == ((("CONFIG_SLUICE", "1"), ("SLUICE_GATES", "4")), ("SLUICE_DEBUG",))


def holds(loaded, written):
    if isinstance(written, dict):
        part = loaded.__getitem__ if isinstance(loaded, dict) else loaded.__getattribute__
        return all(holds(part(key), value) for key, value in written.items())
    if isinstance(written, list):
        return len(loaded) == len(written) and all(map(holds, loaded, written))
    return loaded == written


def test_every_value_of_the_pack_arrives():
    content = (SETTINGS / "sluice.toml").read_bytes()
    written = tomllib.loads(content.decode())
    del written["version"]
    assert holds(load_packs([("sluice.toml", content)]), written)


def test_the_example_rule_reports_its_marked_lines(tmp_path):
    example = HERE / "eeprom-rule"
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=example, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    (tmp_path / "project/.git").mkdir(parents=True)
    shutil.copy(example / "fan.c", tmp_path / "project")
    path = os.pathsep.join(map(str, (tmp_path / "site", HERE.parents[1], HERE.parents[1] / "rules")))
    run = subprocess.run(
        [sys.executable, "-B", "-m", "lockcheck", "--no-cache", "--format", "json", "fan.c"],
        cwd=tmp_path / "project",
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    lines = (example / "fan.c").read_text().splitlines()
    marked = [(number, "eeprom-under-lock") for number, line in enumerate(lines, 1) if "expect:" in line]
    assert marked and run.returncode == 1, run.stderr
    assert [(finding["line"], finding["rule"]) for finding in json.loads(run.stdout)["findings"]] == marked
