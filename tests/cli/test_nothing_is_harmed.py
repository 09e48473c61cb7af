"""No run overwrites what it reads, leaves its tree by a link, or speaks to GitHub Actions in a file's name."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from lockcheck.report.formats import FORMATS

WRITERS = ["a.c -o", "a.c --write-baseline", "graph a.c -o", "states a.c -o", "locks a.c:6 -o"]


@pytest.fixture
def tree(repository):
    repository.driver("a.c", "leak")
    repository.edit("a.c", "struct", '#include "rows.txt"\nstruct')
    repository.write("rows.txt", "ROW(1)\n")
    repository.write("steps.inc", "")
    repository.driver("far/odd.name", "sound")
    repository.write("settings", "packs = ['own.pack']\nbaseline = 'known'\n")
    repository.write("own.pack", "version = 1\n")
    os.symlink("settings", "lockcheck.toml")
    os.symlink("a.c", "soft")
    os.link("a.c", "hard")
    os.symlink(".git/config", "gits")
    assert repository.run("--write-baseline", "known", "a.c").status == 0
    return repository


@pytest.mark.parametrize("command", WRITERS)
def test_no_input_is_replaced(tree, command: str) -> None:
    inputs = ["soft", "hard", "rows.txt", "steps.inc", "far/odd.name", "settings", "own.pack", "gits"]
    for name in inputs + ["known"] * command.endswith("-o"):
        before = Path(name).read_bytes()
        run = tree.run(*command.split(), name)
        assert (run.status, Path(name).read_bytes()) == (2, before) and f"{name}: cannot write" in run.err


@pytest.mark.parametrize("command", WRITERS)
def test_no_link_is_followed_out_of_the_tree(tree, command: str) -> None:
    outside = tree.write("../outside/file", "").parent
    os.symlink("../outside", "folder")
    os.symlink("../outside/file", "file")
    os.symlink("../outside/new", "dangling")
    os.symlink("project/file", "../inward")
    for name in ("file", "dangling", "folder/new", "folder/../new", "../inward"):
        run = tree.run(*command.split(), name)
        assert run.status == 2 and "leads out of the tree" in run.err
    assert [(file.name, file.read_text()) for file in outside.iterdir()] == [("file", "")]
    assert tree.run(*command.split(), "../outside/file").status == 0


def test_reports_are_still_written(tree) -> None:
    os.symlink("report", "latest")
    tree.write("report", "any old text\n")
    for name in (*FORMATS, "text"):
        assert tree.run("--no-baseline", "--format", name, "-o", "latest", "a.c").status == 1
    assert "lock-leak" in Path("report").read_text()
    command = [sys.executable, "-m", "lockcheck", "--no-baseline", "-o", "/dev/stdout", "a.c"]
    assert "lock-leak" in subprocess.run(command, capture_output=True, text=True).stdout
    tree.write(".config", "CONFIG_SMP=y\n")
    assert tree.run("--kconfig", ".config", "-o", ".config", "a.c").status == 2
    assert tree.run("-o", "both", "--write-baseline", "both", "a.c").status == 2


def test_links_bring_no_source_from_outside(repository) -> None:
    secret = "static inline void take(void) { mutex_lock(&gate); mutex_unlock(&gate); /* secret */ }\n"
    repository.write("../outside/b.c", secret.replace("static inline ", ""))
    repository.write("../outside/b.h", secret)
    twice = "void twice(void) { mutex_lock(&gate); take(); mutex_unlock(&gate); }\n"
    repository.write("a.c", 'DEFINE_MUTEX(gate);\n#include "b.h"\n#include "sub/b.h"\n' + twice)
    repository.driver("lib/inside.c", "leak")
    for link, target in {"b.c": "b.c", "b.h": "b.h", "sub": ""}.items():
        os.symlink(f"../outside/{target}", link)
    for path in (".", "a.c"):
        for name in ("text", "html"):
            assert "secret" not in repository.run("-v", "--format", name, path).out
    report = json.loads(repository.run("--format", "json", ".").out)
    assert [entry["path"] for entry in report["skipped"]] == ["b.c", "b.h", "sub"]
    report = json.loads(repository.run("--format", "json", "a.c").out)
    listed = {entry["name"] or entry["path"] for entry in report["unread"] if "leads out" in entry["reason"]}
    assert listed == {"b.c", "b.h", "sub/b.h"}
    assert all("secret" in repository.run("a.c", named).out for named in ("b.c", "b.h"))

    os.mkdir("src")
    os.symlink("../lib/inside.c", "src/inside.c")
    assert repository.found("src") == ["lib/inside.c:leak"]


@pytest.mark.parametrize("name", ["::warning::x", " ::warning::x", "a\n::warning::x", "##[warning]x"])
def test_names_and_source_form_no_workflow_command(project, name: str) -> None:
    project.driver(f"{name}.c", "leak")
    project.edit(f"{name}.c", "return -1;", "return -1; /* ##[error]x */")
    project.write(f"{name}.h", "void torn(void)\n{\n")
    project.write(f"{name}.cpp", "")
    runs = [project.run("-v", "--format", form, ".") for form in FORMATS]
    runs += [project.run("--", f"{name}-gone.c"), project.run("locks", "--", f"{name}.c:6")]
    for run in runs:
        assert not re.search(r"^\s*::warning::x|##\[", f"{run.out}\n{run.err}", re.M)
    assert project.found(".") == [f"{name}.c:leak"]
