"""The benchmark's bookkeeping. No test here depends on how long anything takes."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import metering

ROOT = Path(__file__).parent.parent
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")

# Two processes share one block, and the second adds its own. It ends once the file `seen` is there.
FORKING = """
import os, time
shared = b"x" * 100_000_000
if os.fork():
    os.wait()
else:
    own = b"y" * 50_000_000
    open("ready", "w").close()
    while not os.path.exists("seen"):
        time.sleep(0.01)
"""


def test_memory_counts_grandchildren_and_shared_pages_once(tmp_path, monkeypatch):
    descendants, samples_when_ready = metering._descendants, []

    def watched(root):
        if samples_when_ready:
            (tmp_path / "seen").touch()
        elif (tmp_path / "ready").exists():
            samples_when_ready.append(root)
        return descendants(root)

    monkeypatch.setattr(metering, "_descendants", watched)
    cost, (ended,) = metering.measure([[sys.executable, "-c", FORKING]], tmp_path)
    assert ended.status == 0, ended.errors
    assert 150e6 < cost.memory < 220e6


def test_the_table_has_each_run_and_the_tree_is_left_alone(tmp_path):
    shutil.copytree(ROOT / "testdata/example", tmp_path / "example")
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    command = [sys.executable, ROOT / "bench/performance.py", "example", "--tree", tmp_path, "--rounds=1", "--jobs=2"]

    refused = subprocess.run(command, capture_output=True, text=True)
    run = subprocess.run([*command, "--without=sparse", "--without=coccinelle"], capture_output=True, text=True)

    assert refused.returncode == 2 and "--without" in refused.stderr
    assert run.returncode == 0, run.stderr
    parse, *whole, edited = ([cell.strip() for cell in line.split("|")[1:5]] for line in run.stdout.splitlines()[2:])
    alarms = str(sum(content.count(b"/* expect:") for content in before.values()))
    assert parse == ["Bare tree-sitter parse", "1", "3", ""]
    assert [row[1:] for row in whole] == [[jobs, "3", alarms] for jobs in "1222"]
    assert edited[:3] == ["lockcheck, warm, `valve_core.c` alone after an edit", "2", "1"]
    assert {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()} == before
