"""Dying workers, lack of memory, internal errors and Ctrl-C: each costs no more than it must, and is told."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from lockcheck.run import file_analysis
from lockcheck.run.file_analysis import Analyser

NAMES = ["a", "b", "c", "d"]
LEAKS = [f"{name}.c:leak_{name}" for name in NAMES]
WRAPPER = "void pump_lock(struct pump *p)\n{\n\tmutex_lock(&p->lock);\n}\n"
USER = "void use(struct pump *p)\n{\n\tpump_lock(p);\n\tmutex_unlock(&p->lock);\n}\n"

each_pool = pytest.mark.parametrize("jobs", ["1", "2"])


@pytest.fixture(autouse=True)
def drivers(project):
    for name in NAMES:
        project.driver(f"{name}.c", f"leak_{name}")


def check(project, jobs, *paths):
    """The status, the findings, and the reason for each thing that was skipped."""
    run = project.run(*(paths or ["."]), "--format", "json", "--jobs", jobs)
    report = json.loads(run.out)
    found = [f"{finding['path']}:{finding['function']}" for finding in report["findings"]]
    return run.status, found, {f"{entry['path']}:{entry['function']}": entry["reason"] for entry in report["skipped"]}


def sabotage(patch, owner, name, applies, fault):
    real = getattr(owner, name)
    patch.setattr(owner, name, lambda *arguments: fault() if applies(*arguments) else real(*arguments))


def die_of(number):
    """Kills a worker of this process, and never this process."""
    parent = os.getpid()

    def die():
        assert os.getpid() != parent
        os.kill(os.getpid(), number)

    return die


def of_function(name):
    return lambda graph, *_: graph.name == name


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGUSR1])
def test_a_killed_worker_costs_one_file_and_only_in_that_run(project, monkeypatch, number):
    with monkeypatch.context() as patch:
        sabotage(patch, file_analysis, "analyse", of_function("leak_b"), die_of(number))
        status, found, skipped = check(project, "2")
    assert (status, found, list(skipped)) == (1, LEAKS[:1] + LEAKS[2:], ["b.c:"])
    assert number.name in skipped["b.c:"]
    assert check(project, "2") == (1, LEAKS, {})


@each_pool
def test_lack_of_memory_costs_one_file_and_only_in_that_run(project, monkeypatch, jobs):
    with monkeypatch.context() as patch:
        sabotage(patch, file_analysis, "analyse", of_function("leak_b"), lambda: bytes(1 << 60))
        assert check(project, jobs) == (1, LEAKS[:1] + LEAKS[2:], {"b.c:": "there is not enough memory"})
    assert check(project, jobs) == (1, LEAKS, {})


@each_pool
def test_an_internal_error_names_its_function(project, monkeypatch, jobs):
    project.driver("b.c", "broken", "leak_b")
    sabotage(monkeypatch, file_analysis, "analyse", of_function("broken"), lambda: 1 // 0)
    for _cold_then_warm in range(2):
        status, found, skipped = check(project, jobs)
        assert (status, found, list(skipped)) == (2, LEAKS, ["b.c:broken"])
        assert skipped["b.c:broken"].startswith("internal error: ZeroDivisionError")


@each_pool
def test_an_internal_error_outside_any_function_names_its_file(project, monkeypatch, jobs):
    sabotage(monkeypatch, file_analysis, "exported_names", lambda scope: scope.path.endswith("b.c"), lambda: 1 // 0)
    status, found, skipped = check(project, jobs)
    assert (status, found, list(skipped)) == (2, LEAKS[:1] + LEAKS[2:], ["b.c:"])


def test_an_internal_error_in_a_header_is_listed_with_its_user(project, monkeypatch):
    project.write("pump.h", f"static inline {WRAPPER}")
    project.write("user.c", f'#include "pump.h"\n{USER}')
    sabotage(monkeypatch, file_analysis, "analyse", of_function("pump_lock"), lambda: 1 // 0)
    status, _, skipped = check(project, "1", "user.c")
    assert (status, list(skipped)) == (2, ["user.c:pump_lock"])


@each_pool
def test_an_internal_error_in_a_second_analysis(project, monkeypatch, jobs):
    project.write("wrapper.c", WRAPPER)
    project.write("user.c", USER)

    def knows_the_wrapper(graph, function, knowledge, callees):
        return graph.name == "use" and callees("pump_lock").outcomes

    sabotage(monkeypatch, file_analysis, "analyse", knows_the_wrapper, lambda: 1 // 0)
    for _cold_then_warm in range(2):
        status, found, skipped = check(project, jobs)
        assert (status, found[:4], list(skipped)) == (2, LEAKS, ["user.c:use"])


def test_a_worker_killed_in_a_second_analysis(project, monkeypatch):
    project.write("wrapper.c", WRAPPER)
    project.write("user.c", USER)
    with monkeypatch.context() as patch:
        sabotage(patch, Analyser, "revise", lambda *_: True, die_of(signal.SIGKILL))
        _, found, skipped = check(project, "2")
    assert (found[:4], list(skipped)) == (LEAKS, ["user.c:use"])
    assert check(project, "2") == (1, LEAKS, {})


def test_an_internal_error_in_a_rule_names_rule_and_function(project, monkeypatch):
    from lockcheck_rules import lock_leak

    project.write("twice.c", "void twice(void)\n{\n\tspin_lock(&a);\n\tspin_lock(&a);\n\tspin_unlock(&a);\n}\n")
    sabotage(monkeypatch, lock_leak, "taken", lambda function, _: function.name == "leak_c", lambda: 1 // 0)
    status, found, skipped = check(project, "1")
    assert (status, found) == (2, [*LEAKS[:2], "twice.c:twice"])
    assert skipped["<rule lock-leak>:"].endswith("at `leak_c` in c.c")


def test_an_internal_error_in_verifying_a_claim_costs_only_that_claim(project, monkeypatch):
    from lockcheck.verify.balance import Unbalanced

    sabotage(monkeypatch, Unbalanced, "check", lambda need, *_: need.function.name == "leak_b", lambda: 1 // 0)
    status, found, skipped = check(project, "1")
    assert (status, found) == (2, [LEAKS[0], *LEAKS[2:]])
    assert skipped["<rule lock-leak>:"].endswith("at `leak_b` in b.c")


_STUCK_AT_THE_LAST_FUNCTION = """
import os, time
from lockcheck.cli import console
from lockcheck.run import file_analysis

def analyse(graph, *rest, real=file_analysis.analyse):
    if graph.name == "leak_d":
        os.write(1, b"stuck\\n")
        time.sleep(600)
    real(graph, *rest)

file_analysis.analyse = analyse
console()
"""


@each_pool
def test_ctrl_c_leaves_no_process_and_no_damage(project, jobs):
    assert project.run("a.c", "--write-baseline", "accepted.json", "--no-cache").status == 0
    before = {file.name: file.read_bytes() for file in project.root.iterdir()}
    words = [".", "--jobs", jobs, "--write-baseline", "accepted.json"]
    with subprocess.Popen(
        [sys.executable, "-c", _STUCK_AT_THE_LAST_FUNCTION, *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        # A test run in the background has inherited an order to ignore it.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        try:
            assert run.stdout.readline() == b"stuck\n"
            # As a terminal does, to the whole group.
            os.killpg(run.pid, signal.SIGINT)
            assert (*run.communicate(timeout=60), run.returncode) == (b"", b"", 130)
            with pytest.raises(ProcessLookupError):
                os.killpg(run.pid, 0)
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)
            raise
    assert {file.name: file.read_bytes() for file in project.root.iterdir()} == before
    assert check(project, jobs) == (1, LEAKS, {})
