"""`--fix`, `--diff` and `--show-fixes`, on files as people keep them."""

import codecs
import json
import os

import pytest

from lockcheck.cli import fixing

LEAKY = """\
/* Größe */
struct pump { struct mutex lock; int strokes; };
int stroke(struct pump *p)
{
	mutex_lock(&p->lock);
	if (p->strokes > 99) /* é */
		return -1;
	p->strokes++;
	mutex_unlock(&p->lock);
	return 0;
}
"""
MENDED = LEAKY.replace("99)", "99) {").replace("\t\treturn -1;\n", "\t\tmutex_unlock(&p->lock);\n\t\treturn -1;\n\t}\n")
SLEEPY = """\
struct pump { spinlock_t lock; void *buffer; };
void fill(struct pump *p)
{
	spin_lock(&p->lock);
	p->buffer = kmalloc(8, GFP_KERNEL);
	spin_unlock(&p->lock);
}
"""
SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed": lambda text: text.replace("\n", "\r\n", 3).encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "latin-1": lambda text: text.encode("latin-1"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "spaces": lambda text: text.replace("\t", "  ").encode(),
    "no-last-newline": lambda text: text.rstrip().encode(),
    "end-mark": lambda text: text.encode() + b"\x1a",
}


def test_every_other_byte_and_the_mode_are_kept(project):
    for name, saved in SAVED_AS.items():
        (project.root / f"{name}.c").write_bytes(saved(LEAKY.replace("stroke(", f"stroke{len(name)}{name[0]}(")))
    (project.root / "crlf.c").chmod(0o750)
    run = project.run("--fix", "-j1", ".")
    assert (run.status, run.out) == (0, "")
    assert "Fixed 10 findings in 10 files." in run.err
    for name, saved in SAVED_AS.items():
        wanted = saved(MENDED.replace("stroke(", f"stroke{len(name)}{name[0]}("))
        assert (project.root / f"{name}.c").read_bytes() == wanted, name
    assert (project.root / "crlf.c").stat().st_mode & 0o777 == 0o750
    assert len(os.listdir(project.root)) == len(SAVED_AS)


def test_a_private_file_stays_private_while_it_is_replaced(project, monkeypatch):
    project.write("a.c", LEAKY).chmod(0o600)
    modes = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: modes.append(os.fstat(descriptor).st_mode & 0o777))
    assert project.run("--fix", "--no-cache", "a.c").status == 0
    assert modes == [0o600]


def test_the_diff_applies_and_changes_nothing_itself(repository):
    names = {"crlf": "a b.c", "latin-1": 'q"\t.c', "no-last-newline": "c.c", "bom": "d.c"}
    for form, name in names.items():
        (repository.root / name).write_bytes(SAVED_AS[form](LEAKY))
    run = repository.run("--diff", "-j1", "-o", "fixes.patch", ".")
    assert (run.status, run.err) == (1, "Would fix 4 findings in 4 files, and leave 0 findings.\n")
    assert (repository.root / "c.c").read_bytes() == SAVED_AS["no-last-newline"](LEAKY)
    repository.git("apply", "fixes.patch")
    for form, name in names.items():
        assert (repository.root / name).read_bytes() == SAVED_AS[form](MENDED)
    assert repository.run("--diff", "-j1", ".")[:2] == (0, "")


def test_a_diff_in_a_job_log_holds_no_command(project, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    project.write("a.c", LEAKY.replace("/* é */", "/* \x1b[2J\n::error::x */"))
    out = project.run("--diff", "a.c").out
    assert "+\t\tmutex_unlock" in out
    assert "\x1b" not in out
    assert not any(line.lstrip().startswith("::") for line in out.splitlines())


def test_a_change_of_behaviour_is_shown_and_not_made(project):
    file = project.write("a.c", SLEEPY)
    run = project.run("--fix", "a.c")
    assert (run.status, file.read_text()) == (1, SLEEPY)
    assert "made by hand: allocate with `GFP_ATOMIC`" in run.out
    assert "+     p->buffer = kmalloc(8, GFP_ATOMIC);" in run.out
    run = project.run("--diff", "a.c")
    assert (run.status, run.out) == (0, "")
    assert "a.c:5: fix, to be checked" in run.err


def test_fixes_in_json_and_sarif(project):
    project.write("a.c", SLEEPY)
    [finding] = json.loads(project.run("--format", "json", "a.c").out)["findings"]
    assert "fix" not in finding
    [finding] = json.loads(project.run("--format", "json", "--show-fixes", "a.c").out)["findings"]
    edit = {"path": "a.c", "line": 5, "column": 25, "end_line": 5, "end_column": 35, "text": "GFP_ATOMIC"}
    assert finding["fix"] == {"title": "allocate with `GFP_ATOMIC`", "safe": False, "edits": [edit]}
    [result] = json.loads(project.run("--format", "sarif", "a.c").out)["runs"][0]["results"]
    region = {"startLine": 5, "startColumn": 25, "endLine": 5, "endColumn": 35}
    [change] = result["fixes"][0]["artifactChanges"]
    assert change["replacements"] == [{"deletedRegion": region, "insertedContent": {"text": "GFP_ATOMIC"}}]


def test_a_link_stays_one_and_another_name_keeps_its_text(project):
    file = project.write("real/a.c", LEAKY)
    (project.root / "link.c").symlink_to("real/a.c")
    os.link(file, project.root / "copy.txt")
    assert project.run("--fix", "link.c").status == 0
    assert (project.root / "link.c").is_symlink()
    assert (file.read_text("utf-8"), (project.root / "copy.txt").read_text("utf-8")) == (MENDED, LEAKY)


def test_only_what_lies_under_the_named_paths_is_written(repository):
    others = [
        repository.write(name, LEAKY.replace("stroke(", f"{name[4]}(")) for name in ("lib/b.c", "lib/c.h", "lib/d.c")
    ]
    named = repository.write("src/a.c", '#include "../lib/c.h"\n' + LEAKY)
    (repository.root / "src/d.c").symlink_to("../lib/d.c")
    before = [file.read_bytes() for file in others]
    repository.run("--fix", "-j1", "--context", "lib", "src")
    assert named.read_text("utf-8").endswith(MENDED)
    assert [file.read_bytes() for file in others] == before


def test_a_read_only_file_is_refused_and_the_others_are_mended(project):
    project.write("a.c", LEAKY).chmod(0o444)
    project.write("b.c", LEAKY)
    run = project.run("--fix", "-j1", ".")
    assert run.status == 2
    assert "a.c: cannot write the fix: it is read-only" in run.err
    assert [(project.root / name).read_text("utf-8") for name in ("a.c", "b.c")] == [LEAKY, MENDED]


def test_a_file_that_is_saved_meanwhile_is_left_alone(project, monkeypatch):
    file, mend = project.write("a.c", LEAKY), fixing.mend

    def mend_and_save(*arguments, **options):
        mending = mend(*arguments, **options)
        file.write_text(LEAKY + "int more;\n", "utf-8")
        return mending

    monkeypatch.setattr(fixing, "mend", mend_and_save)
    run = project.run("--fix", "a.c")
    assert (run.status, file.read_text("utf-8")) == (2, LEAKY + "int more;\n")
    assert "a.c: cannot write the fix: it has changed since it was read" in run.err


@pytest.mark.parametrize("words", [("--since", "HEAD"), ("--baseline", "old.json"), ()])
def test_what_is_set_aside_is_not_mended(repository, words):
    repository.driver("a.c", "leak_old")
    repository.commit()
    repository.run("--write-baseline", "old.json", "a.c")
    repository.driver("a.c", "leak_old", "leak_new")
    if not words:
        repository.edit("a.c", "return -1;", "return -1; /* lockcheck: ignore[lock-leak] on purpose */")
    assert repository.run("--fix", *words, "a.c").status == 0
    old, new = (repository.root / "a.c").read_text().split("leak_new")
    assert (old.count("mutex_unlock"), new.count("mutex_unlock")) == (1, 2)


@pytest.mark.parametrize("words", ["--fix --diff", "--diff --format json", "--fix --write-baseline b.json"])
def test_options_that_do_not_go_together(project, words):
    file = project.write("a.c", LEAKY)
    assert (project.run(*words.split(), "a.c").status, file.read_text("utf-8")) == (2, LEAKY)


def test_an_unlock_goes_back_where_the_commit_of_since_had_it(repository):
    text = "void f(struct pump *p)\n{\n\tspin_lock(&p->lock);\n\tprime(p);\n\tspin_unlock(&p->lock);\n\trest(p);\n}\n"
    file = repository.write("a.c", text)
    repository.commit()
    repository.edit("a.c", "\tspin_unlock(&p->lock);\n", "")
    repository.commit()
    assert repository.run("--fix", "a.c").status == 1
    assert repository.run("--fix", "--since", "HEAD~", "a.c").status == 0
    assert file.read_text() == text
