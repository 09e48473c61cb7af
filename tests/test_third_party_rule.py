"""The worked example of docs/writing-rules.md, built into a wheel and found by its entry point."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "examples/eeprom-rule"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=EXAMPLE, check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture
def lockcheck(wheel, tmp_path):
    """Runs the command beside a copy of fan.c, with the wheel unpacked in tmp_path/site."""
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    (tmp_path / "project/.git").mkdir(parents=True)
    shutil.copy(EXAMPLE / "fan.c", tmp_path / "project")

    def run(*words, installed=True):
        environment = {**os.environ, "LOCKCHECK_CACHE_DIR": str(tmp_path / "cache"), "NO_COLOR": "1"}
        if installed:
            environment["PYTHONPATH"] = str(tmp_path / "site")
        command = [sys.executable, "-B", "-m", "lockcheck", *words]
        return subprocess.run(command, cwd=tmp_path / "project", env=environment, capture_output=True, text=True)

    return run


def test_it_reports_the_marked_lines_only_when_installed(lockcheck):
    lines = (EXAMPLE / "fan.c").read_text().splitlines()
    marked = [(number, "eeprom-under-lock") for number, line in enumerate(lines, 1) if "expect:" in line]
    for installed, expected in ((False, []), (True, marked), (False, [])):
        run = lockcheck("--format", "json", "fan.c", installed=installed)
        assert run.returncode == bool(expected), run.stderr
        assert [(finding["line"], finding["rule"]) for finding in json.loads(run.stdout)["findings"]] == expected


def test_it_is_listed_and_explained(lockcheck):
    assert "The EEPROM is written with a lock held." in lockcheck("rules").stdout
    assert "Copy the value under the lock" in lockcheck("rules", "eeprom-under-lock").stdout


def test_editing_the_rule_outdates_the_cache(lockcheck, tmp_path):
    assert "writes the EEPROM" in lockcheck("fan.c").stdout
    source = tmp_path / "site/lockcheck_eeprom/eeprom_under_lock.py"
    source.write_text(source.read_text().replace("writes the EEPROM", "stalls"))
    assert "`fan_save_speed` stalls" in lockcheck("fan.c").stdout


def test_the_manual_shows_its_real_code_and_output(lockcheck):
    manual = (ROOT / "docs/writing-rules.md").read_text()
    assert (EXAMPLE / "lockcheck_eeprom/eeprom_under_lock.py").read_text() in manual
    first_finding = lockcheck("fan.c").stdout.partition("\n\n")[0]
    assert first_finding.startswith("warning[eeprom-under-lock]") and first_finding in manual
