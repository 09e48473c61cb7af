"""Files as people save, name and link them give the findings of clean ones. What is no C file is listed."""

import codecs
import json
import os
import shutil
from pathlib import Path

import pytest

from lockcheck.report.formats import FORMATS

TESTS = Path(__file__).parent.parent
EXAMPLE = TESTS.parent / "testdata/example"
KILN = TESTS / "explain/data"

SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed-ends": lambda text: text.replace(";\n", ";\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "latin-1": lambda text: text.encode("latin-1"),
    "bom-then-latin-1": lambda text: codecs.BOM_UTF8 + text.encode("latin-1"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16-unmarked": lambda text: text.encode("utf-16-le"),
    "utf-16-be-unmarked": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "no-final-newline": lambda text: text.rstrip("\n").encode(),
    "dos-end-mark": lambda text: text.encode() + b"\x1a",
    "padded-with-nuls": lambda text: text.encode() + bytes(100),
}
SOURCE_SAVINGS = {
    **SAVINGS,
    "form-feeds": lambda text: text.replace("\n\n", "\n\f\n").encode(),
    "form-feeds-before-directives": lambda text: text.replace("\n#", "\n\f#").encode(),
    "trailing-blanks": lambda text: text.replace("\n", " \t\n").encode(),
    "no-break-spaces": lambda text: text.replace("\t", "\xa0").encode(),
    "joined-with-boms": lambda text: text.replace("\n\n", "\n\ufeff\n").encode(),
    "extern-c": lambda text: (text.replace("\n", ' extern "C" {\n', 1) + "}\n").encode(),
}
ODD_NAMES = ["a b.c", "-x.c", "é 中.c", "a\nb.c", "a%20#?.c", "[a]*.c", "a'\"<b>&.c", "a\\b.c", "a:1,.c", "\udce9.c"]


def report(project, *words):
    run = project.run("--format", "json", "--jobs", "1", *words)
    assert run.status in (0, 1), run.err
    return json.loads(run.out)


def skipped(project, *words):
    return {entry["path"]: entry["reason"] for entry in report(project, *words)["skipped"]}


@pytest.mark.parametrize("saving", SOURCE_SAVINGS)
def test_sources(project, saving):
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True)
    clean = report(project, ".")
    for file in project.root.iterdir():
        text = file.read_text("utf-8").replace("/* ", "/* Jürgen's ", 1)
        file.write_bytes(SOURCE_SAVINGS[saving](text))
    assert clean["findings"]
    assert report(project, ".") == clean


@pytest.mark.parametrize("saving", SAVINGS)
def test_configuration_pack_baseline_and_suppression(project, saving):
    def save(name, text):
        (project.root / name).write_bytes(SAVINGS[saving](text))

    leak = "int {}(int n)\n{{\n\tgrab(&gate);\n\tif (n)\n\t\treturn 1;{}\n\tdrop(&gate);\n\treturn 0;\n}}\n"
    save("lockcheck.toml", '# Jürgen\npacks = ["own.toml"]\n')
    calls = 'grab = { acquire = "mutex", lock = 0 }\ndrop = { release = "mutex", lock = 0 }\n'
    save("own.toml", f"# Jürgen\nversion = 1\n[calls]\n{calls}")
    save("a.c", leak.format("old", ""))
    assert project.run("a.c", "--write-baseline", "accepted.json").status == 0
    save("accepted.json", (project.root / "accepted.json").read_text("utf-8"))
    excuse = " /* lockcheck: ignore[lock-leak] */"
    save("a.c", leak.format("old", "") + leak.format("excused", excuse) + leak.format("new", ""))
    assert project.found("a.c", "--baseline", "accepted.json") == ["a.c:new"]


@pytest.mark.parametrize("saving", SAVINGS)
def test_kernel_reports(project, saving):
    def triage(data):
        (project.root / "log").write_bytes(data)
        return json.loads(project.run("triage", "log", "kiln", "--format", "json", "--jobs", "1").out)

    shutil.copytree(KILN / "kiln", project.root / "kiln")
    text = "Jürgen wrote:\n" + (KILN / "reports/circular-dependency.txt").read_text("utf-8")
    clean = triage(text.encode())
    assert clean["findings"]
    assert triage(SAVINGS[saving](text)) == clean


def test_one_stray_byte_among_utf8_loses_no_finding(project):
    file = project.driver("a.c", "leak")
    file.write_bytes(b"/* J\xfcrgen */ " + file.read_bytes().replace(b"return -1;", "/* é */ return -1;".encode()))
    assert project.found("a.c") == ["a.c:leak"]


@pytest.mark.parametrize("name", ODD_NAMES, ids=ascii)
def test_odd_names(project, name):
    project.driver(f"{name[:-2]}/{name}", "leak")
    path = f"{name[:-2]}/{name}"
    assert project.found(".") == project.found("--", path) == [f"{path}:leak"]
    for form in FORMATS:
        assert project.run(".", "--format", form).status == 1
    assert project.run(".", "--format", "short").out.count("\n") == 1
    assert project.run(".", "--write-baseline", "accepted.json").status == 0
    assert project.found(".", "--baseline", "accepted.json") == []


def test_overlapping_paths_and_links_give_each_finding_once(project):
    project.driver("src/a.c", "leak")
    os.symlink("..", "src/up")
    os.symlink("a.c", "src/twin.c")
    os.symlink("src", "alias")
    found = report(project, ".", "src", "src/", "src/a.c", "alias/a.c", "src/up/src/twin.c", str(project.root))
    assert [finding["path"] for finding in found["findings"]] == ["src/a.c"]
    assert (found["stats"]["files"], found["skipped"]) == (1, [])


@pytest.mark.parametrize("named", [False, True], ids=["found", "named"])
def test_what_is_no_source_is_listed(project, named):
    project.driver("a.c", "leak")
    (project.root / "binary.c").write_bytes(b"\x7fELF\2\1\1\0\0\0" + bytes(range(256)))
    os.mkfifo("fifo.c")
    os.symlink("nowhere.c", "dangling.c")
    os.symlink("loop.c", "loop.c")
    paths = sorted(os.listdir()) if named else ["."]
    assert project.found(*paths) == ["a.c:leak"]
    assert skipped(project, *paths) == {
        "binary.c": "it is a binary file",
        "dangling.c": "it is a link to nothing",
        "fifo.c": "it is not a regular file",
        "loop.c": "too many levels of symbolic links",
    }


def test_a_named_file_of_another_language_is_listed(project):
    project.write("p.h", "int f(void);\n")
    project.driver("x.cpp", "leak")
    assert skipped(project, "p.h", "x.cpp") == {"x.cpp": "its name does not end in .c or .h"}
    assert project.run("p.h", "x.cpp", "--strict").status == 1
    assert project.run("x.cpp").status == 2


def test_a_link_to_a_folder_outside_is_listed(project):
    project.git("init")
    project.driver("src/a.c", "sound")
    project.driver("elsewhere/b.c", "leak")
    os.symlink("../elsewhere", "src/linked")
    assert skipped(project, "src") == {"src/linked": "it is a link to a folder; name it to have it checked"}
    assert skipped(project, ".") == skipped(project, "src", "src/linked") == {}
    assert project.found("src", "src/linked") == ["elsewhere/b.c:leak"]


def test_a_fifo_holds_up_no_file_that_includes_it(project):
    project.driver("a.c", "leak")
    project.edit("a.c", "struct", '#include "fifo.h"\nstruct')
    for name in ("fifo.h", "fifo.c", "Makefile"):
        os.mkfifo(name)
    assert project.found("a.c") == ["a.c:leak"]


@pytest.mark.parametrize("what", ["configuration", "baseline", "pack"])
@pytest.mark.parametrize("kind", ["fifo", "dangling", "binary"])
def test_a_setting_that_is_no_text_file_is_refused_by_name(project, what, kind):
    project.driver("a.c", "sound")
    name = "lockcheck.toml" if what == "configuration" else "other"
    if what != "configuration":
        project.write("lockcheck.toml", 'baseline = "other"' if what == "baseline" else 'packs = ["other"]')
    if kind == "binary":
        (project.root / name).write_bytes(bytes(range(256)))
    else:
        os.mkfifo(name) if kind == "fifo" else os.symlink("nowhere", name)
    run = project.run("a.c")
    assert (run.status, run.err.count("\n")) == (2, 1)
    assert name in run.err and "internal" not in run.err


@pytest.mark.parametrize(
    "header",
    [
        "int leak(p, n)\n\tstruct pump *p;\n\tint n;\n{",
        "leak(p, n) struct pump *p; {",
        "static int\nleak(p, n, done)\nregister struct pump *p;\nint n, (*done)();\n{",
        'extern "C" int leak(struct pump *p, int n) {',
        '#ifdef __cplusplus\nextern "C"\n#endif\nint leak(struct pump *p, int n)\n{',
    ],
)
def test_old_style_and_linkage(project, header):
    project.driver("a.c", "leak", "leak_after")
    project.edit("a.c", "int leak(struct pump *p)\n{", header)
    found = report(project, "a.c")
    assert [(f["function"], f["locks"]) for f in found["findings"]] == [
        ("leak", ["pump.lock"]),
        ("leak_after", ["pump.lock"]),
    ]
    assert found["skipped"] == []
