"""Every format, on findings made by hand. UPDATE_SNAPSHOTS=1 rewrites the snapshots."""

import json
import os
import re
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote, unquote_to_bytes

import pytest

from lockcheck.ir.results import Diagnostic, Result, Severity, Skipped, TraceStep
from lockcheck.report import github
from lockcheck.report.formats import Report, render
from lockcheck.report.tally import closing_line
from lockcheck.version import __version__

FORMATS = ("text", "short", "json", "sarif", "github", "gitlab")
SOURCES = {
    "pump.c": [
        "int pump_stroke(struct pump *p)",
        "{",
        "\tmutex_lock(&p->lock);",
        "\tif (p->strokes > 99)",
        "\t\treturn -1;",
        "\tvalve_open(p->valve,",
        "\t\t   FULLY);",
        "\tp->notify(p);",
    ],
    "lib/valve.c": [""] * 99 + ["\t/* 弁 */ mutex_lock(&v->lock); mutex_lock(&v->pump->lock);"],
}
RULES = {
    name: SimpleNamespace(name=name, summary="In brief.", severity=severity, documentation=documentation, cwe=(77, 667))
    for name, severity, documentation in (
        ("lock-leak", Severity.ERROR, "In brief.\n\nAt more\nlength.\n\nFor one:\n\n    lock(a);\n"),
        ("lock-order", Severity.WARNING, "In brief.\n\n" + "Long. " * 200),
        ("handler-under-lock", Severity.NOTE, "In brief."),
    )
}


def step(path: str, line: int, part: str, message: str) -> TraceStep:
    column = SOURCES[path][line - 1].index(part) + 1
    function = "pump_stroke" if path == "pump.c" else "valve_open"
    return TraceStep(path, line, column, line, column + len(part), function, message)


def finding(rule: str, at: TraceStep, *trace: TraceStep, **rest: object) -> Diagnostic:
    return Diagnostic(rule, RULES[rule].severity, *at, ("pump.lock",), f"{rule}-print", trace, **rest)


TAKEN = step("pump.c", 3, "mutex_lock(&p->lock)", "taken here")
CALL = step("pump.c", 6, "valve_open", "calls `valve_open`")._replace(end_line=7, end_column=12)
RESULT = Result(
    findings=(
        finding(
            "lock-order",
            step("lib/valve.c", 100, "mutex_lock(&v->pump->lock)", "two locks are taken in both orders"),
            TAKEN,
            CALL,
            step("lib/valve.c", 100, "mutex_lock(&v->lock)", "first this"),
            step("lib/valve.c", 100, "mutex_lock(&v->pump->lock)", "then this"),
            details=("CPU 0         CPU 1", "lock(pump)    lock(valve)"),
            help="choose one order",
            assumes=("these orders are taken at once", "`FAST` is not defined"),
        ),
        finding(
            "lock-leak",
            step("pump.c", 5, "return -1;", "`pump_stroke` returns with `p->lock` held"),
            TAKEN,
            step("pump.c", 4, "p->strokes > 99", "when this is true"),
            step("pump.c", 5, "return -1;", "still held"),
            help="unlock before returning",
        ),
        finding("handler-under-lock", step("pump.c", 8, "p->notify(p)", "`notify` runs under `pump.lock`"), TAKEN),
        finding(
            "lock-leak",
            step("pump.c", 8, "p->notify(p)", "`pump_stroke` ends with `p->lock` held"),
            TAKEN,
            open=("that `notify` does not release it", "that no caller does"),
        )._replace(severity=Severity.NOTE, fingerprint="open-print"),
    ),
    skipped=(Skipped("blob.c", "", "binary data"), Skipped("pump.c", "pump_init", "too many paths")),
    files=3,
    functions=1200,
)


def report_of(result: Result = RESULT, line: str | None = None) -> Report:
    def source_line(path: str, number: int) -> str:
        return SOURCES[path][number - 1] if line is None else line

    return Report(result, source_line, lambda: RULES, os.getcwd())


def report_on(path: str, line: str = "x", message: str = "m", column: int = 1) -> Report:
    at = TraceStep(path, 1, column, 1, column + 1, "f", message)
    return report_of(Result((finding("lock-leak", at, at),), (Skipped(path, "", "why"),), 1, 1), line)


def assert_snapshot(name: str, text: str) -> None:
    file = Path(__file__).parent / "snapshots" / f"{name}.txt"
    text = text.replace(f'"{__version__}"', '"VERSION"').replace("\x1b", "\\e")
    if os.environ.get("UPDATE_SNAPSHOTS"):
        file.write_text(text, "utf-8")
    assert text == file.read_text("utf-8")


@pytest.mark.parametrize("name", FORMATS)
def test_snapshot(name: str) -> None:
    assert_snapshot(name, render(name, report_of()))


def test_snapshot_of_verbose_colour() -> None:
    assert_snapshot("text-verbose-colour", render("text", report_of()._replace(colour=True, verbose=True)))


def test_snapshot_of_job_summary() -> None:
    assert_snapshot("github-summary", github.job_summary(report_of(), closing_line(RESULT, ["2 suppressed"])))


def test_no_findings() -> None:
    report = report_of(Result((), (), 1, 1))
    assert [render(name, report) for name in ("text", "short", "github", "gitlab")] == ["", "", "", "[]\n"]
    assert json.loads(render("sarif", report))["runs"][0]["results"] == []
    assert closing_line(report.result) == "Checked 1 file and 1 function, skipped none: no findings."


@pytest.mark.parametrize("name", ["a,b.c", "c:d::e.c", "100%25 %0A.c", ' it\'s "q" .c', "żółć/弁.c", "#?[x]\\.c"])
def test_odd_names_and_lines_come_through_whole(name: str) -> None:
    report = report_on(name, line=f"x /* {name} */", message=f"about {name}")
    assert f"--> {name}:1:1\n" in render("text", report)
    assert f"x /* {name} */\n" in render("text", report)
    assert render("short", report) == f"{name}:1:1: error: about {name} [lock-leak]\n"
    assert json.loads(render("json", report))["findings"][0]["path"] == name
    assert json.loads(render("gitlab", report))[0]["location"]["path"] == name

    uri = sarif_uri(report)
    assert re.fullmatch(r"[\w%/.~-]+", uri, re.ASCII) and unquote(uri) == name

    _, command, message = render("github", report).split("\n")[0].split("::", 2)
    properties = dict(pair.split("=", 1) for pair in command.removeprefix("error ").split(","))
    assert unquote(properties["file"]) == name
    assert unquote(message) == f"about {name}\n{name}:1: about {name}"


def sarif_uri(report: Report) -> str:
    (result,) = json.loads(render("sarif", report))["runs"][0]["results"]
    return result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]


@pytest.mark.parametrize("name", FORMATS)
def test_control_characters_never_come_through_raw(name: str) -> None:
    hostile = "\x1b[2J\x07\x7f\x9b\u202e\r\n::error::forged\udce9"
    report = report_on(f"{hostile}.c", line=hostile, message=hostile)
    for line in (render(name, report) + github.job_summary(report, "")).split("\n"):
        assert line.isprintable() and not line.startswith("::error::")


def test_a_name_that_is_no_utf8() -> None:
    report = report_on(os.fsdecode(b"caf\xe9.c"))
    assert render("short", report).startswith("caf\\xe9.c:1:1:")
    assert os.fsencode(json.loads(render("json", report))["findings"][0]["path"]) == b"caf\xe9.c"
    assert unquote_to_bytes(sarif_uri(report)) == b"caf\xe9.c"
    assert json.loads(render("gitlab", report))[0]["location"]["path"] == "caf\\xe9.c"


def test_the_mark_stays_under_its_character() -> None:
    for lead in ("\x1b\t", "a" * 5000):
        text = render("text", report_on("a.c", f"{lead}X{'b' * 5000}", column=len(lead) + 1))
        source, mark = text.split("\n")[3:5]
        assert source.index("X") == mark.index("^") and len(source) < 220


def test_ci_paths_are_relative_to_the_repository(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (tmp_path / "sub").mkdir()
    monkeypatch.chdir(tmp_path / "sub")
    report = report_on("./a.c")._replace(root=str(tmp_path))
    assert sarif_uri(report) == "sub/a.c"
    assert json.loads(render("gitlab", report))[0]["location"]["path"] == "sub/a.c"
    assert render("github", report).startswith("::error file=sub/a.c,")
    assert sarif_uri(report_on("/else where/a.c")) == "file:///else%20where/a.c"


def test_source_cannot_become_a_link_or_leave_its_fence() -> None:
    report = report_on("a.c", line="````<img>", message="`table[i](1)` and {0}")
    (result,) = json.loads(render("sarif", report))["runs"][0]["results"]
    assert result["message"]["text"] == "`table\\[i\\](1)` and {{0}}"
    assert "\n`````text\n" in github.job_summary(report, "")


def test_a_large_job_summary_gets_briefer_and_then_is_cut(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(github, "SUMMARY_BYTES", 400)
    summary = github.job_summary(report_of(), "")
    assert "-->" not in summary and all(f"[{rule}]" in summary for rule in RULES)
    monkeypatch.setattr(github, "SUMMARY_BYTES", 100)
    summary = github.job_summary(report_of(), "")
    assert "[lock-leak]" in summary and "no room for 5 more lines" in summary


def test_sarif_has_cwe_tags_and_leaves_the_line_hash_to_github() -> None:
    (run,) = json.loads(render("sarif", report_of()._replace(mistakes=("a.c:1: bad",))))["runs"]
    assert run["tool"]["driver"]["rules"][0]["properties"]["tags"][2:] == [
        "external/cwe/cwe-077",
        "external/cwe/cwe-667",
    ]
    assert run["results"][0]["partialFingerprints"] == {"lockcheck/v1": "lock-leak-print"}
    assert not run["invocations"][0]["executionSuccessful"]


def test_sarif_descriptions_fit_code_scanning() -> None:
    rules = json.loads(render("sarif", report_of()))["runs"][0]["tool"]["driver"]["rules"]
    assert max(len(rule["fullDescription"]["text"]) for rule in rules) == 1024


@pytest.mark.skipif("SARIF_SCHEMA" not in os.environ, reason="SARIF_SCHEMA names no copy of the OASIS schema")
def test_sarif_is_valid() -> None:
    from jsonschema import Draft4Validator

    validator = Draft4Validator(json.loads(Path(os.environ["SARIF_SCHEMA"]).read_bytes()))
    for report in (report_of(), report_on("/a b,%.c"), report_of(Result((), (), 0, 0))):
        assert [error.message for error in validator.iter_errors(json.loads(render("sarif", report)))] == []
