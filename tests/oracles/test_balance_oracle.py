"""The balance rules against an interpreter. ORACLE_PROGRAMS=5000 runs more programs than the suite does."""

import os
import runpy
from pathlib import Path

import pytest

from lockcheck.config.request import Request
from lockcheck.ir.results import Severity
from lockcheck.run.pipeline import analyse

HERE = Path(__file__).parent
PROGRAMS = runpy.run_path(str(HERE / "c_programs.py"))
Interpreter = runpy.run_path(str(HERE / "c_interpreter.py"))["Interpreter"]
RULES = frozenset(("lock-leak", "unbalanced-unlock", "double-lock", "lock-mismatch"))
BATCH = 100


def disagreements(truth, findings):
    for lock in sorted(set(PROGRAMS["LOCKS"]) - truth.retried):
        faults = sorted((fault.rule, fault.line) for fault in truth.faults if fault.lock == lock)
        mine = [f for f in findings if f.locks[0].endswith(f".{lock}")]
        alarms = [(f.rule, f.line) for f in mine if f.severity != Severity.NOTE]
        rules = {rule for rule, _ in faults}
        echoes = [(echo.rule, echo.line) for echo in truth.echoes if echo.lock == lock and echo.rule in rules]
        if mine and not faults:
            yield f"false alarm on {lock}: {[(f.rule, f.line) for f in mine]}"
        elif not faults:
            continue
        elif not alarms:
            yield f"miss on {lock}: {faults}"
        elif set(alarms).isdisjoint(faults + echoes):
            yield f"misplaced on {lock}: {alarms}, not {faults}"


@pytest.mark.parametrize("first", range(0, int(os.environ.get("ORACLE_PROGRAMS", 300)), BATCH))
def test_the_rules_agree_with_the_interpreter(first, tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
    truths = {}
    for seed in range(first, first + BATCH):
        text = PROGRAMS["program"](seed)
        (tmp_path / f"{seed}.c").write_text(text)
        truths[f"{seed}.c"] = Interpreter(text, PROGRAMS["ARGUMENTS"])

    result = analyse(Request(paths=(".",), rules=RULES))

    assert result.skipped == ()
    faulty = [name for name, truth in truths.items() if truth.faults]
    assert len(faulty) > BATCH // 8
    assert all(int(name[:-2]) % 2 for name in faulty), "only damaged programs can have faults"
    wrong = [
        f"{tmp_path / name}: {problem}"
        for name, truth in truths.items()
        for problem in disagreements(truth, [f for f in result.findings if f.path == name])
    ]
    assert not wrong, "\n".join(wrong)
