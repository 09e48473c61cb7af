"""--since and baselines."""

import json
import os
import shutil
from pathlib import Path

import pytest

UNLOCK = "mutex_unlock(&p->lock);"


@pytest.fixture(params=["since", "baseline"])
def accept(request, repository):
    """Takes the findings so far as old, and gives the options that leave them out."""

    def accept() -> tuple[str, ...]:
        repository.commit()
        if request.param == "since":
            return "--since", "HEAD"
        assert repository.run("--write-baseline", "accepted.json", ".")[:2] == (0, "")
        return "--baseline", "accepted.json"

    return accept


def test_a_deleted_unlock_is_new_and_moved_lines_are_not(repository, accept) -> None:
    repository.driver("pump.c", "leak", "sound")
    old = accept()
    assert repository.found(*old, ".") == []
    repository.edit("pump.c", "\nint leak", "\n\n/* moved */\nint leak")
    assert repository.found(*old, "pump.c") == []
    repository.driver("pump.c", "leak", "sound", "leak_too")
    assert repository.found(*old, "pump.c") == ["pump.c:leak_too"]


@pytest.mark.parametrize("path", [".", "new", "new/b.c"])
@pytest.mark.parametrize("staged", [False, True])
def test_a_renamed_file_keeps_its_old_findings(repository, accept, path: str, staged: bool) -> None:
    repository.driver("old/a.c", "leak")
    old = accept()
    os.remove("old/a.c")
    os.rmdir("old")
    repository.driver("new/b.c", "leak", "leak_too")
    if staged:
        repository.git("add", "-A")
    assert repository.found(*old, path) == ["new/b.c:leak_too"]


@pytest.mark.parametrize("path", [".", "a/pump.c"])
def test_a_copied_bug_is_new(repository, accept, path: str) -> None:
    repository.driver("b/pump.c", "leak")
    old = accept()
    repository.driver("a/pump.c", "leak")
    assert repository.found(*old, path) == ["a/pump.c:leak"]


def test_equal_findings_stay_old_in_a_run_on_one_of_them(repository, accept) -> None:
    repository.driver("a/pump.c", "leak")
    repository.driver("b/pump.c", "leak")
    old = accept()
    repository.edit("b/pump.c", "99", "98")
    assert repository.found(*old, "b/pump.c") == []


def test_a_removed_suppression_uncovers_a_new_finding(repository, accept) -> None:
    repository.driver("pump.c", "leak")
    repository.edit("pump.c", "return -1;", "return -1; /* lockcheck: ignore[lock-leak] */")
    old = accept()
    repository.driver("pump.c", "leak")
    assert repository.found(*old, ".") == ["pump.c:leak"]


def test_a_changed_header_breaks_an_untouched_file(repository, accept) -> None:
    repository.driver("pump.c", "sound")
    repository.edit("pump.c", UNLOCK, "pump_done(p);")
    repository.edit("pump.c", "struct pump {", '#include "pump.h"\nstruct pump {')
    repository.write("pump.h", f"#define pump_done(p) {UNLOCK[:-1]}\n")
    old = accept()
    repository.write("pump.h", "#define pump_done(p) do { } while (0)\n")
    assert repository.found(*old, "pump.c") == ["pump.c:sound"]


def test_an_old_bug_that_a_change_brings_into_view_is_not_new(repository) -> None:
    body = f"\tmutex_lock(&p->lock);\n\tp->strokes++;\n\t{UNLOCK}\n"
    repository.write("core/pump.c", f"void sound(struct pump *p)\n{{\n{body}}}\n")
    repository.write(
        "user/user.c",
        """\
void twice(struct pump *p)
{
	mutex_lock(&p->lock);
	sound(p);
	mutex_unlock(&p->lock);
}
""",
    )
    repository.commit()
    # The leak makes the run look up the function's callers, which it had no reason to read before.
    repository.edit("core/pump.c", UNLOCK, "")
    assert "user/user.c:twice" in repository.found("core/pump.c")
    assert repository.found("--since", "HEAD", "core/pump.c") == ["core/pump.c:sound"]


def test_stale_entries_are_counted_and_a_partial_rewrite_keeps_the_rest(project) -> None:
    project.driver("a/pump.c", "leak_a")
    project.driver("b/pump.c", "leak_b")
    project.write("lockcheck.toml", "baseline = 'accepted.json'")
    assert "(2 written to the baseline)" in project.run("--write-baseline", "accepted.json", ".").err
    project.driver("a/pump.c", "sound")
    assert "(1 in the baseline, 1 stale baseline entry)" in project.run(".").err
    assert "stale" not in project.run("b").err + project.run("--select", "double-lock", ".").err
    project.run("--write-baseline", "accepted.json", "a")
    assert "(1 in the baseline)" in project.run(".").err
    assert project.found("--no-baseline", ".") == ["b/pump.c:leak_b"]


def test_another_file_is_never_overwritten_with_a_baseline(project) -> None:
    project.driver("pump.c", "leak")
    notes = project.write("notes", "precious")
    assert project.run("--write-baseline", "notes", ".").status == 2
    assert notes.read_text() == "precious"


def test_before_the_first_commit_everything_is_new(repository) -> None:
    repository.driver("pump.c", "leak")
    repository.git("add", "-A")
    assert repository.found("--since", "HEAD", ".") == ["pump.c:leak"]


def test_since_works_from_any_folder_with_odd_names(repository, monkeypatch) -> None:
    name = 'a *b/"é", \n.c'
    repository.driver(name, "leak")
    repository.commit()
    repository.driver(name, "leak", "leak_too")
    monkeypatch.chdir("a *b")
    assert repository.found("--since", "main", ".") == ['"é", \n.c:leak_too']
    monkeypatch.chdir("/dev")
    assert repository.found("--since", "main", str(repository.root)) == [f"{repository.root / name}:leak_too"]


def test_since_changes_nothing_and_starts_none_of_the_repositorys_programs(repository) -> None:
    def contents() -> dict[Path, bytes]:
        return {file: file.read_bytes() for file in repository.root.rglob("*") if file.is_file()}

    repository.driver("pump.c", "leak")
    repository.write(".gitattributes", "*.c filter=mark\n")
    repository.commit()
    repository.git("config", "core.fsmonitor", "touch ran")
    repository.git("config", "filter.mark.clean", "touch ran; cat")
    repository.git("config", "filter.mark.required", "true")
    # An index older than its files makes git compare their contents.
    os.utime(".git/index", (1, 1))
    before = contents()
    assert repository.found("--since", "HEAD", ".") == []
    assert contents() == before


def test_a_revision_that_cannot_be_had_is_explained(repository, monkeypatch) -> None:
    def complaint(ref: str, path: str = ".") -> str:
        status, _, err = repository.run(f"--since={ref}", path)
        assert status == 2
        return err

    for function in ("one", "two"):
        repository.driver("pump.c", function)
        repository.commit()
    assert "no such commit; did you mean `main`?" in complaint("mian")
    assert all("no such commit" in complaint(ref) for ref in ("", "--all", "HEAD~1..HEAD", "HEAD:pump.c"))
    repository.git("clone", "--depth=1", repository.root.as_uri(), "../shallow")
    assert "this clone is shallow" in complaint("HEAD~1", "../shallow")
    repository.driver("../loose/pump.c", "one")
    monkeypatch.setenv("LC_ALL", "C")
    assert "not a git repository" in complaint("HEAD", "../loose")
    monkeypatch.setenv("PATH", "")
    assert "cannot run git" in complaint("HEAD")


PUMP = "struct pump { struct mutex lock, other; spinlock_t spin; int level; };\n"
RELEASED = Path(__file__).parents[1] / "released"


def function(name: str, body: str) -> str:
    return f"int {name}(struct pump *p)\n{{\n{body}\treturn 0;\n}}\n"


def leaking(name: str, *levels: int, lock: str = "lock") -> str:
    exits = "".join(f"\tif (p->level == {level})\n\t\treturn -EIO;\n" for level in levels)
    return function(name, f"\tmutex_lock(&p->{lock});\n{exits}\tmutex_unlock(&p->{lock});\n")


def spinning(name: str, call: str) -> str:
    return function(name, f"\tspin_lock(&p->spin);\n\t{call};\n\tspin_unlock(&p->spin);\n")


REST = function("rest", "\tmsleep(1);\n")
CHANGES = {
    "a fourth leak": (leaking("run", 1, 2, 3), leaking("run", 4, 1, 2, 3), 1),
    "a leak less": (leaking("run", 1, 2, 3), leaking("run", 2, 3), 0),
    "another sleeper": (REST + spinning("a", "rest(p)"), REST + spinning("a", "rest(p)") + spinning("b", "rest(p)"), 1),
    "another sleep": (REST + spinning("a", "rest(p)"), REST + spinning("a", "rest(p); rest(p)"), 1),
    "one sleep for another": (spinning("a", "msleep(1)"), spinning("a", "schedule()"), 1),
    "a renamed function": (leaking("run", 1), leaking("walk", 1), 0),
    "a renamed callee": (REST + spinning("a", "rest(p)"), (REST + spinning("a", "rest(p)")).replace("rest", "nap"), 0),
    "a renamed variable": (leaking("run", 1), leaking("run", 1).replace("p->", "q->").replace("*p", "*q"), 0),
    "another layout": (leaking("run", 1), leaking("run", 1).replace("(&", "( /* ours */\n\t\t&"), 0),
    "a sleep moved into a helper": (spinning("a", "msleep(1)"), REST + spinning("a", "rest(p)"), 0),
    "a leak mended and another made": (leaking("run", 1) + leaking("b"), leaking("run") + leaking("b", 2), 1),
    "another lock": (leaking("run", 1), leaking("run", 1, lock="other"), 1),
}


@pytest.mark.parametrize("change", CHANGES)
def test_findings_are_matched_by_what_they_are_about(repository, accept, change) -> None:
    before, after, new = CHANGES[change]
    repository.write("pump.c", PUMP + before)
    old = accept()
    repository.write("pump.c", PUMP + after)
    assert len(repository.found(*old, ".")) == new


@pytest.mark.parametrize("place", ["\tif (p->level == 1)", "\tif (p->level == 2)", "\tif (p->level == 3)"])
def test_a_suppression_on_a_test_hides_the_one_leak_behind_it(project, place) -> None:
    project.write("pump.c", PUMP + leaking("run", 1, 2, 3).replace(place, f"// lockcheck: ignore[lock-leak]\n{place}"))
    assert len(project.found(".")) == 2


@pytest.mark.parametrize("partial", [("--exclude", "b", "."), ("a",), (".",)])
def test_a_rewrite_keeps_the_entries_of_what_it_did_not_read(project, partial) -> None:
    for folder in ("a", "b", ".c"):
        project.driver(f"{folder}/pump.c", f"leak_{folder[-1]}")
    project.run("--write-baseline", "accepted.json", "a", "b", ".c")
    project.run("--write-baseline", "accepted.json", *partial)
    assert project.found("--baseline", "accepted.json", "a", "b", ".c") == []


def test_a_released_baseline_accepts_all_that_it_did(project) -> None:
    shutil.copytree(RELEASED / "baseline", project.root, dirs_exist_ok=True)
    assert len({line.split("[")[-1] for line in project.run("--format", "short", ".").out.splitlines()}) >= 15
    status, out, err = project.run("--baseline", "accepted.json", "--fail-on", "warning", ".")
    assert (status, "--write-baseline" in err) == (0, True), out
    project.run("--write-baseline", "accepted.json", ".")
    assert json.loads(Path("accepted.json").read_text())["version"] == 2
    status, _, err = project.run("--baseline", "accepted.json", ".")
    assert (status, "--write-baseline" in err) == (0, False)


def test_an_entry_of_version_1_hides_its_rule_and_lock_in_its_function(project) -> None:
    message = "`run` returns with `p->lock` held; for a reason that is no longer given"
    entry = {
        "path": "a.c",
        "function": "run",
        "rule": "lock-leak",
        "severity": "note",
        "message": message,
        "fingerprint": "",
        "code": "",
    }
    project.write("accepted.json", json.dumps({"version": 1, "accepted": [entry]}))
    project.write("a.c", PUMP + leaking("run", 1, 2, 3) + leaking("walk", 1))
    assert project.found("--baseline", "accepted.json", ".") == ["a.c:walk"]
    project.driver("b/pump.c", "sound")
    project.run("--write-baseline", "accepted.json", "b")
    assert project.found("--baseline", "accepted.json", ".") == ["a.c:walk"]
    project.write("a.c", PUMP + leaking("run", 1, lock="other"))
    assert project.found("--baseline", "accepted.json", ".") == ["a.c:run"]
