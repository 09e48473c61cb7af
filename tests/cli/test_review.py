"""`lockcheck review`, from patches and commits to its formats."""

import email
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

UNLOCK = "\t\tmutex_unlock(&p->lock);\n"
SERIES = [("drop an unlock", ["fill"], []), ("add a note", [], []), ("put it back", [], ["fill"])]


def commit(project, subject):
    project.git("add", "-A")
    project.git("commit", "-m", subject)


def outline(project, *words, status=1):
    run = project.run("review", "--format", "json", *words)
    assert run.status == status, run.err
    return [
        (patch["subject"], [f["function"] for f in patch["findings"]], [f["function"] for f in patch["fixed"]])
        for patch in json.loads(run.out)["patches"]
    ]


def snapshot(root):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in root.rglob("*") if path.is_file()}


@pytest.fixture
def series(repository):
    """Three commits on `topic`, also saved in `../out`. `main` is checked out."""
    repository.driver("src/pump.c", "fill", "drain")
    commit(repository, "start")
    repository.git("checkout", "-b", "topic")
    repository.edit("src/pump.c", UNLOCK, "")
    commit(repository, "drop an unlock")
    repository.edit("src/pump.c", "\nint fill", "\n/* a note */\nint fill")
    commit(repository, "add a note")
    repository.edit("src/pump.c", "99) {\n", "99) {\n" + UNLOCK)
    commit(repository, "put it back")
    repository.git("format-patch", "--cover-letter", "--thread", "-o", "../out", "main")
    repository.git("checkout", "main")
    return repository


def test_commits_and_their_mail_get_one_review_and_nothing_is_touched(series, monkeypatch):
    before = snapshot(series.root)
    monkeypatch.chdir("src")
    assert outline(series, "main..topic") == SERIES
    assert outline(series, *sorted(map(str, series.root.parent.glob("out/*")), reverse=True)) == SERIES
    assert outline(series, "topic", status=0) == SERIES[2:]
    assert snapshot(series.root) == before


def test_a_bug_that_a_later_patch_mends_breaks_bisection(series):
    document = json.loads(series.run("review", "--format", "json", "../out").out)
    first = document["patches"][0]
    assert first["breaks_bisection"] == [{"fingerprint": first["findings"][0]["fingerprint"], "fixed_by": 3}]
    for name in ("text", "short", "sarif", "github", "gitlab", "html", "reply"):
        run = series.run("review", "--format", name, "../out")
        assert run.status == 1 and "1 patch breaks bisection" in run.err
        assert "breaks bisection" in run.out


def test_annotations_lie_at_the_lines_of_the_last_commit(series):
    document = json.loads(series.run("review", "--format", "json", "main..topic~").out)
    assert document["findings"][0]["line"] == document["patches"][0]["findings"][0]["line"] + 1


def test_the_reply_quotes_the_hunk(series):
    sent = email.message_from_bytes(next(series.root.parent.glob("out/0001*")).read_bytes())
    reply = email.message_from_string(series.run("review", "--format", "reply", "../out").out)
    assert (reply["Subject"], reply["In-Reply-To"]) == ("Re: [PATCH 1/3] drop an unlock", sent["Message-Id"])
    assert f"> -{UNLOCK}>  \t\treturn -1;\n\n`fill` returns with `p->lock` held" in reply.get_payload()


def test_the_base(series):
    Path("../based").write_text(series.git("format-patch", "--stdout", "--base=main", "main..topic"))
    series.driver("src/pump.c", "leak_instead")
    series.edit("src/pump.c", "99", "7")
    assert outline(series, "../out") == SERIES
    commit(series, "rewrite")
    run = series.run("review", "../out")
    assert run.status == 2 and not run.out
    assert "[PATCH 1/3] drop an unlock: hunk 1 (`@@ -4,7 +4,6 @@" in run.err and "src/pump.c:4" in run.err
    assert outline(series, "--base", "main~", "../out") == outline(series, "../based") == SERIES


def test_changes_that_the_tree_has_already(series, monkeypatch):
    series.edit("src/pump.c", UNLOCK, "")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(series.git("diff").encode())))
    assert outline(series, "-") == [("standard input", ["fill"], [])]


def test_a_tree_without_git_and_with_other_line_ends(series):
    shutil.rmtree(".git")
    file = Path("src/pump.c")
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert outline(series, "../out") == SERIES
    assert series.run("review", "main..topic").status == 2


@pytest.mark.parametrize("names", [("src/pump.c.orig", "src/pump.c"), ("old/src/pump.c", "new/src/pump.c")])
def test_a_plain_diff(project, names):
    project.driver("src/pump.c", "fill")
    hunk = f"@@ -6,3 +6,2 @@\n \tif (p->strokes > 99) {{\n-{UNLOCK} \t\treturn -1;"
    project.write("fix.diff", f"--- {names[0]}\t2024-01-01\n+++ {names[1]}\t2024-01-02\n{hunk}")
    assert outline(project, "fix.diff") == [("fix.diff", ["fill"], [])]


def test_every_kind_of_change_to_a_file(repository):
    repository.driver("old name.c", "leak_old", "one", "two")
    repository.write("gone/gone.c", "void f(struct gate *g) { if (g->a) return; g->b++; mutex_lock(&g->m); g->c++; }\n")
    repository.write("tool.sh", "true\n")
    os.symlink("../..", "up")
    commit(repository, "start")
    os.renames("old name.c", "moved/née.c")
    os.remove("gone/gone.c")
    os.rename("up", "above")
    os.chmod("tool.sh", 0o755)
    os.symlink("/", "link.c")
    repository.write("empty.h", "")
    Path("logo.bin").write_bytes(bytes(range(256)))
    commit(repository, "shuffle")
    repository.driver("new/new.c", "leak_new")
    commit(repository, "add")
    repository.git("format-patch", "-2", "-o", "../out")
    expected = outline(repository, "HEAD~2..")
    assert [patch[:2] for patch in expected] == [("shuffle", []), ("add", ["leak_new"])]
    assert outline(repository, "--base", "HEAD~2", "../out") == outline(repository, "../out") == expected


def test_a_merge_answers_only_for_what_neither_side_had(series):
    series.edit("src/pump.c", "struct pump {", "/* pumps */\nstruct pump {")
    commit(series, "aside")
    series.git("merge", "--no-commit", "topic~2")
    series.edit("src/pump.c", UNLOCK, "")
    commit(series, "merge")
    assert outline(series, "HEAD~..") == [SERIES[0], ("merge", ["drain"], [])]


@pytest.mark.parametrize("name", ["../outside.c", "away/outside.c", ".git/new.c"])
def test_no_path_leaves_the_tree(repository, name):
    os.symlink("..", "away")
    repository.write("bad.diff", f"diff --git a/{name} b/{name}\n--- /dev/null\n+++ b/{name}\n@@ -0,0 +1 @@\n+int x;\n")
    run = repository.run("review", "bad.diff")
    assert run.status == 2 and "leads out of the tree" in run.err


def test_no_program_of_the_repository_runs(series):
    mark = series.root.parent / "ran"
    for key in ("filter.x.clean", "filter.x.smudge", "diff.x.textconv", "diff.x.command", "core.fsmonitor"):
        series.git("config", key, f"touch {mark}; cat")
    series.write(".git/info/attributes", "* filter=x diff=x\n")
    os.utime("src/pump.c")
    assert outline(series, "main..topic") == outline(series, "--base", "main", "../out") == SERIES
    assert not mark.exists()


@pytest.mark.parametrize(
    ("kept_out", "words"),
    [
        ("blob:none", "review main..origin/topic"),
        ("blob:none", "review origin/topic~2"),
        ("blob:none", "--since origin/topic~2 src"),
        ("tree:0", "review --base origin/topic~2 ../out/0002-add-a-note.patch"),
    ],
)
def test_a_partial_clone_fetches_nothing_and_says_what_would(series, monkeypatch, kept_out, words):
    mark = series.root.parent / "ran"
    series.git("config", "uploadpack.allowFilter", "true")
    series.git("clone", f"--filter={kept_out}", series.root.as_uri(), "../partial")
    monkeypatch.chdir("../partial")
    series.git("config", "remote.origin.uploadpack", f"touch {mark}; git upload-pack")
    run = series.run(*words.split())
    assert run.status == 2 and "this partial clone lacks" in run.err
    assert not mark.exists()
    subprocess.run(shlex.split(re.search("run `(.*)` first", run.err)[1]), check=True, capture_output=True)
    assert series.run(*words.split()).status != 2


def test_the_baseline_accepts_a_finding_but_not_its_copy(series):
    series.git("checkout", "topic~")
    series.run("--write-baseline", "accepted.json", "src")
    series.write("lockcheck.toml", 'baseline = "accepted.json"\n')
    run = series.run("review", "main..HEAD")
    assert run.status == 0 and "1 in the baseline" in run.err
    assert outline(series, "--no-baseline", "main..HEAD") == SERIES[:2]
    assert series.run("review", "--baseline", "lost.json", "HEAD").status == 2
    series.edit("src/pump.c", UNLOCK, "")
    commit(series, "drop another")
    assert outline(series, "HEAD") == [("drop another", ["drain"], [])]


def test_a_subject_stays_text(series):
    file = next(series.root.parent.glob("out/0001*"))
    file.write_text(file.read_text().replace("drop an unlock", "=?utf-8?q?a=1B[2J=0ABcc:_b?="))
    for name in ("text", "reply"):
        out = series.run("review", "--format", name, str(file)).out
        assert r"a\x1b[2J\nBcc: b" in out


def test_bad_input(series):
    series.write("notes.txt", "no diff here\n")
    for words, cause in (
        (["notes.txt"], "notes.txt: it holds neither mail nor a unified diff"),
        (["lost.patch"], "lost.patch: no such file"),
        (["main..topik"], "did you mean `topic`"),
        (["../out/0000-cover-letter.patch"], "no mail there holds a patch"),
        (["notes.txt", "-o", "notes.txt"], "it is a patch of this run"),
    ):
        run = series.run("review", *words)
        assert run.status == 2 and cause in run.err


def test_the_history_script_lists_the_failed_commits_and_resumes(series):
    source = Path(__file__).parents[2]
    command = [sys.executable, source / "bench/review_history.py", ".git", "../failed.jsonl", "--ref=topic", "-n3"]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join((str(source), str(source / "rules")))}
    first, second = (
        subprocess.run(command + more, env=environment, capture_output=True, text=True) for more in (["--slice=2:"], [])
    )
    assert first.stdout.startswith("1 of 1 commits failed") and second.stdout.startswith("1 of 3 commits failed")
    [record] = map(json.loads, Path("../failed.jsonl").read_text().splitlines())
    assert (record["subject"], [finding["function"] for finding in record["findings"]]) == SERIES[0][:2]
