"""The output depends on the input alone. Each run is a new process, since the hash seed is fixed at its start."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lockcheck.config.registry import load_rules

TESTDATA = Path(__file__).parent.parent / "testdata"
PATHS = ["example", "founding", "idioms", "rules"]


@pytest.fixture(scope="module")
def lockcheck(tmp_path_factory):
    root = tmp_path_factory.mktemp("determinism") / "tree"
    shutil.copytree(TESTDATA, root)
    (root / ".git").mkdir()

    def run(*words, seed=0):
        environment = {**os.environ, "PYTHONHASHSEED": str(seed)}
        command = [sys.executable, "-m", "lockcheck", *map(str, words)]
        done = subprocess.run(command, cwd=root, env=environment, capture_output=True)
        assert done.returncode in (0, 1), done.stderr
        return done.returncode, done.stdout, done.stderr

    return run


@pytest.fixture(scope="module")
def check(lockcheck):
    return lambda *words, **settings: lockcheck("check", "--format", "json", *words, **settings)


@pytest.fixture(scope="module")
def expected(check):
    output = check(*PATHS, "--no-cache", "--jobs", 1)
    assert {finding["rule"] for finding in json.loads(output[1])["findings"]} == set(load_rules())
    return output


@pytest.mark.parametrize("jobs", [2, 5])
def test_jobs(jobs, check, expected):
    assert check(*PATHS, "--no-cache", "--jobs", jobs) == expected


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_hash_seed(seed, check, expected):
    assert check(*PATHS, "--no-cache", "--jobs", 1, seed=seed) == expected


def test_order_and_spelling_of_arguments(check, expected):
    assert check("--jobs", 1, "--no-cache", *reversed(PATHS)) == expected
    overlapping = ["rules/lock-order.c", "./idioms/", "example/../founding", "rules", "example", "idioms/namesakes"]
    assert check(*overlapping, "--no-cache", "--jobs", 1) == expected


def test_states_of_the_cache(check, expected, tmp_path):
    cache = ("--cache-dir", tmp_path)
    assert check(*PATHS, *cache, "--jobs", 2, seed=4) == expected, "empty"
    assert check(*PATHS, *cache, "--jobs", 1, seed=5) == expected, "full"

    store = max(tmp_path.iterdir(), key=lambda file: file.stat().st_size)
    content = store.read_bytes()
    third = len(content) // 3
    store.write_bytes(content[:third] + bytes(third) + content[2 * third :])
    assert check(*PATHS, *cache, "--jobs", 1) == expected, "damaged"

    shutil.rmtree(tmp_path)
    check("idioms", "rules/lock-order.c", *cache, "--jobs", 1, "--select", "lock-leak", seed=6)
    assert check(*PATHS, *cache, "--jobs", 2, seed=7) == expected, "partly filled, by another run"


@pytest.mark.parametrize(
    "command",
    ["check --verbose", "check --format sarif", "check --format html", "states --format json", "graph --format json"],
)
def test_other_outputs(command, lockcheck, tmp_path):
    first = lockcheck(*command.split(), "example", "founding", "--no-cache", "--jobs", 1, seed=1)
    assert b"valve" in first[1]
    assert lockcheck(*command.split(), "founding", "example", "--cache-dir", tmp_path, "--jobs", 2, seed=2) == first
