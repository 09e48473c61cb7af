"""Which alarms bench/sample.py draws to be judged."""

import json
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

SAMPLE = Path(__file__).parent.parent / "bench/sample.py"


def alarm(path, function="f", rule="lock-leak", severity="error", line=1):
    place = {"path": path, "line": line, "column": 1, "function": function}
    return {"rule": rule, "severity": severity, **place, "fingerprint": f"{rule} {function}"}


@pytest.fixture
def draw(tmp_path):
    def run(*words, **reports):
        for name, findings in reports.items():
            (tmp_path / f"{name}.json").write_text(json.dumps({"findings": findings}))
        printed = subprocess.check_output([sys.executable, SAMPLE, "draw", *words], cwd=tmp_path, text=True)
        return [json.loads(line) for line in printed.splitlines()]

    return run


def test_the_parts_split_the_folders_and_tuned_code_is_in_no_sealed_one(draw):
    folders = [f"drivers/d{n}" for n in range(8)] + ["drivers/infiniband-other"]
    tuned = [f"drivers/infiniband/hw/d{n}" for n in range(8)]
    alarms = [alarm(f"{folder}/{name}") for folder in folders + tuned for name in ("a.c", "b.c")]
    for part in range(4):
        drawn = draw("all.json", "--part", str(part), "--size", "99", all=alarms)
        wanted = [folder for folder in folders if zlib.crc32(folder.encode()) % 4 == part] + tuned * (part == 0)
        assert wanted and sorted(record["path"][:-4] for record in drawn) == sorted(wanted * 2)


def test_only_an_older_alarm_of_the_same_rule_path_and_function_leaves_one_out(draw):
    old = [alarm("a.c", "moved", severity="warning", line=9), alarm("a.c", "promoted", severity="note")]
    old += [alarm("b.c", "elsewhere"), alarm("a.c", "other_rule", rule="double-lock")]
    new = [alarm("a.c", name) for name in ("moved", "promoted", "elsewhere", "other_rule")]
    drawn = draw("new.json", "--not-in", "old.json", new=[*new, alarm("a.c", "open", severity="note")], old=old)
    assert sorted(record["function"] for record in drawn) == ["elsewhere", "other_rule", "promoted"]
    assert {record["drawn_from"] for record in drawn} == {3}


def test_reports_are_pooled_and_the_seed_alone_decides(draw):
    alarms = [alarm(f"{folder}/a.c", line=line) for folder in ("fs", "net") for line in range(20)]
    drawn = draw("one.json", "two.json", "--size", "10", one=alarms[:25], two=alarms[15:])
    assert len(drawn) == 10 and {record["drawn_from"] for record in drawn} == {40}
    assert {record["report"] for record in drawn} == {"one.json", "two.json"}
    assert draw("two.json", "one.json", "--size", "10") == drawn
    assert draw("one.json", "two.json", "--size", "10", "--seed", "2") != drawn
    assert {record["path"] for record in draw("one.json", "two.json", "net/")} == {"net/a.c"}


def test_edges_are_drawn_alike_in_whatever_order_their_graphs_are_named(tmp_path):
    for name in "ab":
        step = {"path": f"{name}.c", "line": 7, "function": "f", "message": "takes it"}
        edges = [{"from": name, "to": str(n), "witness": [step]} for n in range(9)]
        (tmp_path / name).write_text(json.dumps({"edges": edges}))
    command = [sys.executable, SAMPLE, "edges", "--root", "tree", "--size", "12"]
    first, second = (subprocess.check_output([*command, *names], cwd=tmp_path, text=True) for names in ("ab", "ba"))
    assert first == second
    assert first.count("\nroot: tree\n") == first.count(".c:7, `f`: takes it") == 12
    assert "- a.c" in first and "- b.c" in first


def test_each_judged_alarm_is_followed_into_a_newer_report(tmp_path):
    def found(path, function, step=0, **rest):
        return {**alarm(path, function, **rest), "trace": [{"path": "a.c", "line": step}]}

    names = ["stays", "in_a_cycle", "renamed", "demoted", "other_rule", "gone"]
    verdicts = [{**alarm("a.c", name, line=line), "verdict": "true"} for line, name in enumerate(names, 1)]
    verdicts[2]["same_bug"] = {"rule": "double-lock"}
    verdicts += [{**alarm("b.c", name), "verdict": "false"} for name in ("noisy", "refuted")]
    findings = [found("a.c", "stays", line=90), found("c.c", "closes_it", step=2), found("b.c", "noisy")]
    findings += [found("a.c", name, step=5, rule="double-lock") for name in ("renamed", "other_rule")]
    findings += [{**found("a.c", "demoted", severity="note"), "open": ["that it runs"]}]
    (tmp_path / "new.json").write_text(json.dumps({"findings": findings}))
    (tmp_path / "old.jsonl").write_text("\n".join(map(json.dumps, verdicts)))
    printed = subprocess.check_output(
        [sys.executable, SAMPLE, "kept", "new.json", "old.jsonl"], cwd=tmp_path, text=True
    )
    assert "| True | 1 | 2 | 1 | 2 |\n| False | 1 | 0 | 0 | 1 |\n" in printed
    assert "a.c:2 `in_a_cycle` [lock-leak]: c.c:1 `closes_it`" in printed
    assert "`demoted` [lock-leak]: that it runs" in printed
    assert "`stays`" not in printed and "`refuted`" not in printed
