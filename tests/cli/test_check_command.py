import json
import os
import pty
import subprocess
import sys

import pytest

from lockcheck.ir.results import Result, Skipped
from lockcheck.report.formats import FORMATS
from lockcheck.version import __version__

ANALYSE = "lockcheck.run.pipeline.analyse"
COMMAND = (sys.executable, "-m", "lockcheck")


def test_a_bug_fails_the_run_and_shows_its_source(project) -> None:
    project.driver("pump.c", "leak", "sound")
    status, out, err = project.run("pump.c")
    assert status == 1
    assert out.startswith("error[lock-leak]: ") and "--> pump.c:8:3" in out and "mutex_lock(&p->lock);" in out
    assert err == "Checked 1 file and 2 functions, skipped none: 1 error.\n"
    assert os.listdir() == ["pump.c"]


def test_options_may_stand_anywhere(project) -> None:
    project.driver("a/one.c", "leak_one")
    project.driver("-two.c", "leak_two")
    assert project.run("check", "a", "--format", "short", "./-two.c") == project.run(
        "--format=short", "--", "-two.c", "a"
    )
    assert project.run("--ignore", "double-lock,lock-leak", ".")[:2] == (0, "")
    assert project.found("--select", "lock-leak", "--exclude", "*two.c", ".") == ["a/one.c:leak_one"]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("", "name a C file or a folder"),
        ("pmup.c", "pump.c"),
        ("pump.c --formt json", "unknown option `--formt`; did you mean `--format`?"),
        ("pump.c --format jsn", "did you mean `json`?"),
        ("pump.c --select lock-leek", "--select: unknown rule `lock-leek`; did you mean `lock-leak`?"),
        ("pump.c --select=", "no rule to run"),
        ("pump.c --jobs 0", "at least 1"),
        ("pump.c --output no/where", "there is no folder `no`"),
        ("--output pump.c .", "pump.c: cannot write the output: that is the name of a C file"),
        ("pump.c --output /dev/full", "/dev/full: cannot write the output"),
        ("pump.c --config none.toml", "none.toml: cannot read the configuration"),
        ("pump.c --baseline none.json", "none.json: cannot read the baseline"),
        ("pump.c --write-baseline b.json --since HEAD", "cannot go with --since"),
        ("rules lock-leek", "did you mean `lock-leak`?"),
        ("dump cfg pump.c leak", "must be one of ir, summary"),
        ("dump ir pump.c absent", "absent"),
    ],
)
def test_bad_usage_is_one_line_and_status_2(project, words: str, complaint: str) -> None:
    project.driver("pump.c", "leak")
    status, out, err = project.run(*words.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert complaint in err and "internal error" not in err


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_goes_to_a_file_as_to_standard_output(project, name: str) -> None:
    project.driver('a, b: 5% "é".c', "leak")
    printed = project.run("--format", name, ".").out
    assert project.run("--format", name, "--output", "../out", ".")[:2] == (1, "")
    assert (project.root.parent / "out").read_text("utf-8") == printed and "lock-leak" in printed


def test_severity_and_fail_on(project) -> None:
    project.driver("pump.c", "leak")
    project.write("lockcheck.toml", "[severity]\nlock-leak = 'note'")
    status, out, _ = project.run(".")
    assert status == 0 and out.startswith("pump.c:8:3: note: ")
    assert project.run(".", "--verbose").out.startswith("note[lock-leak]")
    assert project.run(".", "--fail-on", "note").status == 1
    project.write("lockcheck.toml", "fail-on = 'error'\n[severity]\nlock-leak = 'warning'")
    assert (project.run(".").status, project.run(".", "--fail-on", "warning").status) == (0, 1)


def test_naming_only_excluded_files_passes_and_says_so(project) -> None:
    project.driver("vendor/pump.c", "leak")
    project.write("lockcheck.toml", "exclude = ['vendor']")
    status, _, err = project.run("vendor/pump.c")
    assert status == 0 and "(1 path excluded)" in err


def test_suppressions_and_their_mistakes(project) -> None:
    project.driver("pump.c", "leak_a", "leak_b", "leak_c")
    project.edit("pump.c", "mutex_lock(&p->lock);", "mutex_lock(&p->lock); // lockcheck: ignore[lock-leak] on purpose")
    project.write("lockcheck.toml", "[[suppress]]\nfunction = 'leak_b'\n[[suppress]]\npath = 'old'")
    assert project.found(".") == ["pump.c:leak_c"]
    err = project.run(".", "--unused-suppressions").err
    assert "lockcheck.toml: `suppress[2]` is an unused" in err and "(2 suppressed, 1 unused suppression)" in err

    project.edit("pump.c", "ignore[lock-leak]", "ignore[leak]")
    status, out, err = project.run(".")
    assert status == 2 and "leak_c" in out and "pump.c:5: unknown rule `leak`" in err


def test_skipped_code_is_listed_and_fails_only_when_strict(project, monkeypatch) -> None:
    skipped = tuple(Skipped("a.c", f"f{number}", "too deep") for number in range(25))
    monkeypatch.setattr(ANALYSE, lambda _: Result((), skipped, 1, 30))
    status, _, err = project.run("a.c")
    assert status == 0 and "a.c: skipped `f0`: too deep" in err and "5 more" in err and "skipped 25 functions" in err
    status, _, err = project.run("a.c", "--strict", "--verbose")
    assert status == 1 and "`f24`" in err


def test_an_internal_error_exits_2_after_the_findings(project, monkeypatch) -> None:
    from lockcheck.run.pipeline import analyse

    fault = Skipped("pump.c", "other", "KeyError: 3", internal=True)
    monkeypatch.setattr(ANALYSE, lambda request: analyse(request)._replace(skipped=(fault,)))
    project.driver("pump.c", "leak")
    status, out, err = project.run("pump.c")
    assert status == 2 and "lock-leak" in out and "skipped `other`: internal error: KeyError: 3" in err


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [(KeyboardInterrupt(), 130, ""), (ValueError("\x1b"), 2, "lockcheck: internal error: ValueError: \\x1b")],
)
def test_no_traceback(project, monkeypatch, fault: BaseException, status: int, message: str) -> None:
    def fail(request: object) -> None:
        raise fault

    monkeypatch.setattr(ANALYSE, fail)
    run = project.run("a.c")
    assert (run.status, run.err.partition(" (")[0]) == (status, message)


def test_a_closed_pipe_is_quiet(project) -> None:
    project.driver("pump.c", "leak")
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([*COMMAND, "."], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr) == (1, b"")


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(project, no_color: str, coloured: bool) -> None:
    project.driver("pump.c", "leak")
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run([*COMMAND, "--format=short", "."], stdout=terminal, stderr=subprocess.DEVNULL, env=environment)
    os.close(terminal)
    shown = os.read(screen, 4096)
    os.close(screen)
    assert b"error:" in shown and (b"\x1b[" in shown) == coloured


def test_an_ascii_terminal_gets_escapes(project) -> None:
    project.driver("é.c", "leak")
    run = subprocess.run([*COMMAND, "."], capture_output=True, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert run.returncode == 1 and b"--> \\xe9.c" in run.stdout


def test_ci_formats_from_a_subfolder(repository, monkeypatch) -> None:
    repository.driver("sub/pump.c", "leak")
    summary = repository.write("../summary.md", "earlier\n")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    monkeypatch.chdir("sub")
    assert repository.run("--format=github", ".").out.startswith("::error file=sub/pump.c,line=8,")
    assert summary.read_text().startswith("earlier\n### lockcheck") and "return -1;" in summary.read_text()
    (run,) = json.loads(repository.run("--format=sarif", ".").out)["runs"]
    assert run["tool"]["driver"]["rules"][run["results"][0]["ruleIndex"]]["id"] == "lock-leak"


def test_rules_and_dump(project) -> None:
    project.driver("pump.c", "sound")
    assert ["lock-leak", "error"] in [line.split()[:2] for line in project.run("rules").out.splitlines()]
    assert project.run("rules", "lock-leak").out.startswith("lock-leak (error)\n\n")
    assert "mutex_lock" in project.run("dump", "ir", "pump.c", "sound").out
    assert project.run("dump", "summary", "pump.c", "sound").status == 0


def test_version_and_help(project) -> None:
    assert project.run("--version") == (0, f"lockcheck {__version__}\n", "")
    status, out, _ = project.run("--help")
    assert status == 0 and all(word in out for word in ("rules", "dump", "--since", "exit status"))


@pytest.mark.parametrize(
    ("word", "unwanted"),
    [
        ("--version", {"argparse", "typing", "lockcheck.run"}),
        ("--help", {"sqlite3", "lockcheck.run.pipeline"}),
        ("pump.c", {"lockcheck.sources.git", "lockcheck.filters.baseline", "lockcheck.report.sarif", "difflib"}),
    ],
)
def test_it_imports_only_what_it_uses(project, word: str, unwanted: set[str]) -> None:
    project.driver("pump.c", "leak")
    script = "import sys; a = set(sys.modules); from lockcheck.cli import main; main(); print(*sys.modules.keys() - a)"
    out = subprocess.run([sys.executable, "-c", script, word], capture_output=True, text=True, check=True).stdout
    imported = set(out.splitlines()[-1].split())
    assert "lockcheck.cli" in imported and not imported & unwanted
