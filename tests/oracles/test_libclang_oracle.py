"""The front end against libclang, on the fixtures. bench/libclang_agreement.py does the same on the kernel."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from agreement import AGREES, CALLS, CLASSES, DIFFERS, EXTENTS, MADE_BY_A_MACRO, NAMED_BY_A_MACRO, TOPICS, compare
from compiler_view import read_file

TESTDATA = Path(__file__).parents[2] / "testdata"

SAMPLE = """
#include "kernel.h"
struct pump { struct mutex lock; struct { spinlock_t lock; } rx; void (*notify)(struct pump *p); };
struct tank { struct mutex lock; struct pump pump; };
static void pump_prime(struct pump *p) { msleep(1); }
void tank_fill(struct tank *t)
{
	mutex_lock(&t->lock);
	mutex_lock(&t->pump.lock);
	spin_lock(&t->pump.rx.lock);
	pump_prime(&t->pump);
	t->pump.notify(&t->pump);
}
"""


@pytest.fixture
def flags(tmp_path):
    shutil.copy(TESTDATA / "kernel.h", tmp_path)
    (tmp_path / ".git").mkdir()
    return ["-std=gnu11", "-fno-builtin", "-w", f"-I{tmp_path}"]


@pytest.mark.skipif(shutil.which("cc") is None, reason="libclang comes without stddef.h, so it needs a compiler's")
def test_the_fixtures_are_read_as_the_compiler_reads_them(flags, tmp_path, tmp_path_factory):
    stubs = tmp_path_factory.mktemp("stubs")
    built_in = subprocess.check_output(["cc", "-print-file-name=include"], text=True).strip()
    shutil.copytree(TESTDATA, tmp_path, dirs_exist_ok=True)
    for file in tmp_path.rglob("*.[ch]"):
        for folder, name in re.findall(r"#include <(\w+)/(\w+\.h)>", file.read_text("utf-8")):
            if target := "kernel.h" if folder == "linux" else next(tmp_path.rglob(name), None):
                (stubs / folder).mkdir(exist_ok=True)
                (stubs / folder / name).write_text(f'#include "{target}"\n')
    example = tmp_path / "example"
    cases = [example, *(p for p in tmp_path.glob("*/*") if p.parent != example and (p.is_dir() or p.suffix == ".c"))]

    verdicts = []
    # The oracle cannot judge these: three define a function twice, and one its own calls with the kernel's names.
    unjudged = ("two-platforms", "ports-of-one-wrapper", "another-programs-definition", "kernel-names.c")
    for case in sorted(case for case in cases if case.name not in unjudged):
        files = sorted(case.rglob("*.c")) if case.is_dir() else [case]
        folders = [f"-I{folder}" for folder in sorted({header.parent for header in case.rglob("*.h")})]
        views = [read_file(file, [*flags, *folders, f"-I{stubs}", "-isystem", built_in]) for file in files]
        assert [error for view in views for error in view.errors] == []
        verdicts += compare([case], views)

    # See docs/oracles.md.
    known = (MADE_BY_A_MACRO, NAMED_BY_A_MACRO)
    wrong = [verdict for verdict in verdicts if verdict.outcome == DIFFERS and verdict.kind not in known]
    assert not wrong, "\n".join(f"{verdict.describe()}: {verdict.topic}: {verdict.kind}" for verdict in wrong)
    for topic in TOPICS:
        assert sum(verdict.topic == topic and verdict.outcome == AGREES for verdict in verdicts) > 100


def test_the_compiler_s_side_is_what_the_source_says(flags, tmp_path):
    (tmp_path / "a.c").write_text(SAMPLE)
    _, fill = read_file(tmp_path / "a.c", flags).functions
    assert SAMPLE[fill.start : fill.end] == SAMPLE[SAMPLE.index("tank_fill") :].rstrip()
    assert [lock.cls for lock in fill.locks] == ["tank.lock", "pump.lock", "pump.lock"]
    assert len({lock.declaration for lock in fill.locks}) == 3
    assert [(call.target, call.indirect) for call in fill.calls[-2:]] == [("pump_prime", False), ("pump.notify", True)]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "", []),
        ("msleep(1); }", "}           ", [(EXTENTS, "ends elsewhere")]),
        ("pump_prime(&", "pump_drain(&", [(CALLS, "missed"), (CALLS, "the compiler has no such call")]),
        ("pump.notify(", "pump.inform(", [(CALLS, "another pointer")]),
        ("(&t->pump.lock)", "(&t->     lock)", [(CLASSES, "another class")]),
        ("pump.rx.lock", "pump.   lock", [(CLASSES, "two locks share a class")]),
    ],
)
def test_a_misreading_would_be_noticed(old, new, expected, flags, tmp_path):
    """lockcheck is given another text than the compiler was."""
    file = tmp_path / "a.c"
    file.write_text(SAMPLE)
    view = read_file(file, flags)
    file.write_text(SAMPLE.replace(old, new))
    assert [(v.topic, v.kind) for v in compare([file], [view]) if v.outcome == DIFFERS] == expected
