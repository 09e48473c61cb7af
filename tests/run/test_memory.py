"""Runs that share a memory give what runs without one do."""

import gc
import random
import re
import shutil
from pathlib import Path

import pytest

from lockcheck.cli import main
from lockcheck.config.request import Request
from lockcheck.run import reading
from lockcheck.run.index import answering, claims
from lockcheck.run.index.layout import layout_of
from lockcheck.run.pipeline import analyse
from lockcheck.store import memory as memories
from lockcheck.store.memory import Memory

EXAMPLE = Path(__file__).parents[2] / "testdata/example"
CALLER = b'#include "wait.h"\nvoid tick(spinlock_t *l)\n{\n\tspin_lock(l);\n\tpause();\n\tspin_unlock(l);\n}\n'
SLEEPS, SPINS = (f"static inline void pause(void) {{ {call}; }}\n" for call in ("msleep(10)", "udelay(1)"))


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.setattr(memories, "RIPE_NANOSECONDS", -(10**9))
    monkeypatch.setattr(answering, "SMALL_TREE", 0)
    shutil.copytree(EXAMPLE, root := tmp_path.resolve() / "tree")
    (root / ".git").mkdir()
    return root


@pytest.fixture
def fresh_readings(monkeypatch):
    made, make = [], reading.Reading.__init__

    def counted(self, request):
        made.extend([1] * bool(request.memory))
        make(self, request)

    monkeypatch.setattr(reading.Reading, "__init__", counted)
    return made


def request_for(file, text, memory=None):
    cache = file.parent.parent / "cache"
    return Request((str(file),), cache_dir=str(cache), index_file=True, overlay={str(file): text}, memory=memory)


def index(tree):
    assert main(["index", "--jobs", "1", "--cache-dir", str(tree.parent / "cache"), str(tree)]) == 0


@pytest.mark.parametrize("is_indexed", [False, True])
def test_random_edits(is_indexed, tree, fresh_readings):
    if is_indexed:
        index(tree)
        # The other side must not read what this side has cached.
        shutil.copytree(tree.parent / "cache", tree.parent / "other")
    dice, memory, file = random.Random(1), Memory(), tree / "valve_core.c"
    lines, results = file.read_bytes().splitlines(keepends=True), set()
    for at in dice.sample([at for at, line in enumerate(lines) if b"lock" in line or b"}" in line], 10):
        request = request_for(file, b"".join(lines[:at] + lines[at + 1 :]), memory)
        results.add(result := analyse(request))
        assert result == analyse(request._replace(memory=None, cache_dir=str(tree.parent / "other")))
        assert bool(result.indexed_root) == is_indexed
    assert len(results) > 5 and len(fresh_readings) == 1


def test_typing_on_in_one_function_runs_the_rules_on_the_edited_side_only(tree, monkeypatch):
    index(tree)
    memory, file, unedited_runs, run_rules = Memory(), tree / "valve_core.c", [], claims.Claims
    monkeypatch.setattr(claims, "Claims", lambda *arguments: unedited_runs.append(1) or run_rules(*arguments))
    counts = []
    for typed in (b"/* a */", b"/* ab */\n"):
        text = re.sub(rb"mutex_unlock\(.*\);", b";" + typed, file.read_bytes(), count=1)
        unedited_runs.clear()
        result = analyse(request := request_for(file, text, memory))
        counts.append(len(unedited_runs))
        assert result == analyse(request._replace(memory=None))
    assert counts[0] > counts[1] == 0


@pytest.mark.parametrize(
    ("before", "after", "is_the_same"),
    [
        ("int a;\nint b;\n", "/* one */\nint a; // two\n\n/*\n * three\n */\nint b;\n", True),
        ("#define A \\\nlock(a);\n", "#define A \\\n\nlock(a);\n", False),
        ('#include "a//b.h"\n', '#include "a//c.h"\n', False),
        ("int a;\nint b;\n", "int a;\n// int b;\n", False),
    ],
)
def test_a_comment_between_functions_puts_none_in_doubt(before, after, is_the_same):
    assert (layout_of(before, ()) == layout_of(after, ())) == is_the_same


def test_headers_that_appear_change_and_go(tree):
    memory, header = Memory(), tree / "wait.h"

    def sleeps(text=CALLER):
        return any(found.function == "tick" for found in analyse(request_for(tree / "tick.c", text, memory)).findings)

    assert not sleeps()
    header.write_text(SLEEPS)
    assert sleeps()
    assert not sleeps(CALLER.replace(b"wait.h", b"valve.h"))
    assert sleeps()
    header.write_text(SPINS)
    assert not sleeps()
    header.write_text(SLEEPS)
    assert sleeps()
    header.unlink()
    assert not sleeps()


def test_a_far_header_is_not_read_once_its_include_is_conditional(tree):
    memory, header = Memory(), tree / "lib/a/b/wait.h"
    header.parent.mkdir(parents=True)
    header.write_text(SLEEPS)
    (tree / "Makefile").write_text("all:\n")
    conditional = b"#ifndef N\n#define N 1\n#endif\n#ifdef OTHER\n" + CALLER.replace(b"\n", b"\n#endif\n", 1)
    texts = CALLER, conditional, CALLER
    results = [analyse(request_for(tree / "tick.c", text, memory)).findings for text in texts]
    assert [any(found.function == "tick" for found in findings) for findings in results] == [True, False, True]


def test_a_far_change_shows_once_the_disk_is_looked_at(tree):
    (tree / "lib").mkdir()
    (callee := tree / "lib/wait.c").write_text(SPINS.removeprefix("static inline "))
    index(tree)
    request = request_for(tree / "tick.c", CALLER, memory := Memory())
    assert not analyse(request).findings
    assert not memory.has_the_disk_changed()
    callee.write_text(SLEEPS.removeprefix("static inline "))
    assert memory.has_the_disk_changed()
    assert [found.function for found in analyse(request).findings] == ["tick"]


def test_edits_leave_nothing_behind(tree, monkeypatch):
    # The index's answers pile up until their bound, which these few edits would not reach.
    monkeypatch.setattr("lockcheck.run.index.opening._KEPT_ROWS", 0)
    index(tree)
    memory, file, counts = Memory(), tree / "valve_core.c", []
    for edit in range(24):
        analyse(
            request_for(file, file.read_bytes() + CALLER.partition(b"\n")[2].replace(b"tick", b"t%d" % edit), memory)
        )
        if edit in (3, 23):
            gc.collect()
            counts.append(len(gc.get_objects()))
    assert counts[1] - counts[0] < 200
