"""--since and baselines."""

import os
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
    repository.write("core/pump.c", f"void sound(struct pump *p)\n{{\n\tmutex_lock(&p->lock);\n\t{UNLOCK}\n}}\n")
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
