"""With an index, a run prints what `--context ROOT` prints. INDEX_SEEDS=100 tries more series of edits."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from editable_tree import FILES, Tree

from lockcheck.run.index import answering
from lockcheck.store import index_file

EXAMPLE = Path(__file__).parents[2] / "testdata/example"
PUMP = """
struct pump { spinlock_t lock; };
void pump_stroke(struct pump *p)
{
	spin_lock(&p->lock);
	settle();
	spin_unlock(&p->lock);
}
"""
SLEEPS = ["drivers/pump.c:pump_stroke"]


@pytest.fixture(params=["linked whole", "by difference"])
def either_way(request, monkeypatch):
    if request.param == "by difference":
        monkeypatch.setattr(answering, "SMALL_TREE", 0)


@pytest.fixture
def indexed(project):
    project.write("drivers/pump.c", PUMP)
    project.write("lib/settle.c", "void settle(void) { msleep(1); }\n")
    assert project.run("index").status == 0
    return project


def the_index():
    (file,) = Path(os.environ["LOCKCHECK_CACHE_DIR"]).glob("index-*")
    return file


def assert_as_with_context(project, *words, history=()):
    with_index = project.run("--format", "json", "-j1", *words)
    without = project.run("--format", "json", "-j1", "--no-index", "--context", ".", *words)
    assert "with the index" in with_index.err, with_index.err
    mine, theirs = (json.loads(run.out) for run in (with_index, without))
    lines = [{f"{f['path']}:{f['line']}: {f['message']}" for f in each["findings"]} for each in (mine, theirs)]
    assert mine == theirs, "\n".join((*history, *lines[0] ^ lines[1]))
    return with_index.out


@pytest.mark.parametrize("seed", range(int(os.environ.get("INDEX_SEEDS", 2))))
def test_random_edits_deletions_and_renames(seed, project, either_way):
    (project.root / ".git").mkdir()
    tree, dice, history, outputs = Tree(project.root), random.Random(seed), [], set()
    pack = ("--pack", "board.toml")
    project.run("index", "-j1", *pack)
    for _ in range(12):
        history.append(tree.edit_at_random(dice))
        for path in [path for path in project.root.glob("drivers/*/*.c") if path.name != "main.c"]:
            if path.with_suffix(".2.c").exists():
                path.with_suffix(".2.c").unlink()
            elif str(path.relative_to(project.root)) in FILES and dice.random() < 0.1:
                history.append(f"rename {path.rename(path.with_suffix('.2.c'))}")
        if "board.toml" in history[-1] or dice.random() < 0.4 or "with the index" not in project.run(".", *pack).err:
            history.append(project.run("index", "-j1", *pack).err)
        named = dice.choice(("drivers/pump/main.c", "drivers/pump", "."))
        outputs.add(assert_as_with_context(project, named, *pack, history=history))
    assert len(outputs) > 3


@pytest.mark.parametrize("seed", range(int(os.environ.get("INDEX_SEEDS", 2))))
def test_random_lines_deleted_from_the_example(seed, project, monkeypatch):
    """The example brings in every rule."""
    monkeypatch.setattr(answering, "SMALL_TREE", 0)
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True)
    dice, history = random.Random(seed), []
    project.run("index", "-j1")
    for _ in range(10):
        file = dice.choice(sorted(project.root.glob("*.c")))
        lines = file.read_text().splitlines(keepends=True)
        calls = [at for at, line in enumerate(lines) if line.startswith("\t") and ");" in line]
        history.append(f"{file.name}: {lines.pop(dice.choice(calls))}")
        file.write_text("".join(lines))
        if dice.random() < 0.5:
            history.append(project.run("index", "-j1").err)
        assert_as_with_context(project, ".", history=history)


def test_a_callee_in_another_folder_is_seen_as_it_is_now(indexed, either_way):
    assert indexed.found("drivers/pump.c") == SLEEPS
    assert indexed.found("drivers/pump.c", "--no-index") == indexed.found("drivers/pump.c", "--no-cache") == []
    indexed.edit("lib/settle.c", "msleep", "udelay")
    assert indexed.found("drivers/pump.c") == []
    os.unlink("lib/settle.c")
    indexed.write("mm/new/settle.c", "void settle(void) { schedule(); }\n")
    assert indexed.found("drivers/pump.c") == SLEEPS


def test_of_two_variants_with_one_finding_the_same_one_stands(project):
    project.write(
        "pump.c",
        """
struct pump { struct mutex lock; int strokes; };
void pump_count(struct pump *p) { lockdep_assert_held(&p->lock); }
void pump_start(struct pump *p)
{
#ifdef CONFIG_PUMP_STATISTICS
	p->strokes = 0;
#endif
	pump_count(p);
	mutex_lock(&p->lock);
	mutex_unlock(&p->lock);
}
""",
    )
    assert project.run("index").status == 0
    assert "missing-lock" in assert_as_with_context(project, "pump.c")


INN = """
struct guest { struct list_head link; int room; };
struct inn { spinlock_t lock; struct list_head guests; int failed; };
extern int verbose;
"""
LISTED = {
    "check_in": "void check_in(struct inn *i, struct guest *g)"
    " { spin_lock(&i->lock); list_add(&g->link, &i->guests); spin_unlock(&i->lock); }",
    "check_out": "void check_out(struct inn *i, struct guest *g)"
    " { spin_lock(&i->lock); list_del(&g->link); spin_unlock(&i->lock); }",
    "show": "static int show(struct seq_file *out, void *item) { struct inn *i = out->private; struct guest *g;"
    " list_for_each_entry(g, &i->guests, link) knock(g->room); return 0; }\n"
    "int open_guests(void *file, struct inn *i) { return single_open(file, show, i); }",
}
SET = {
    "complain": "void write_down(void) { if (verbose) msleep(1); }\n"
    "void complain(struct inn *i) { if (i->failed) write_down(); }",
    "ring": "void ring(struct inn *i) { spin_lock(&i->lock); complain(i); spin_unlock(&i->lock); }",
    "speak_up": "void speak_up(int level) { verbose = level; }",
}


@pytest.mark.parametrize(
    ("parts", "edited"), [(LISTED, "check_out"), (LISTED, "show"), (SET, "ring"), (SET, "speak_up")]
)
def test_a_far_function_that_a_verdict_rests_on_comes_and_goes(parts, edited, project, monkeypatch):
    monkeypatch.setattr(answering, "SMALL_TREE", 0)
    project.write("inn.h", INN)
    for name, text in parts.items():
        project.write(f"{name}.c", f'#include "inn.h"\n{text * (name != edited)}\n')
    outputs = set()
    for text in (parts[edited], ""):
        project.run("index", "--rebuild")
        project.write(f"{edited}.c", f'#include "inn.h"\n{text}\n')
        outputs.add(str(json.loads(assert_as_with_context(project, "."))["findings"]))
    assert len(outputs) == 2


TILL = "struct till {\n\tstruct mutex lock;\n\tstruct list_head sales; /* protected by lock */\n};\n"
SELLS = "(struct till *t, struct list_head *sale)"
LOCKED_SALE = "mutex_lock(&t->lock); list_add(sale, &t->sales); mutex_unlock(&t->lock);"
COUNTED = {
    **{f"sell{n}": f"void sell{n}{SELLS} {{ {LOCKED_SALE} }}" for n in range(6)},
    "slip": f"void slip{SELLS} {{ mutex_lock(&t->lock); mutex_unlock(&t->lock); list_add(sale, &t->sales); «»}}",
    "stock0": f"void stock0{SELLS} {{ list_add(sale, &t->sales); }}",
    **{f"stock{n + 1}": f"void stock{n + 1}{SELLS} {{ stock{n}(t, sale); }}" for n in range(6)},
    "unpack": f"void unpack{SELLS} {{ mutex_init(&t->lock); stock6(t, sale); }}",
}
HANDED = {
    "tidy": "void tidy(struct kref *count) { «»}",
    "drop": "void drop(struct kref *count) { kref_put(count, tidy); }",
    "close": "void close_up(struct till *t, struct kref *c) { spin_lock(&drawer); drop(c); spin_unlock(&drawer); }",
}


@pytest.mark.parametrize("updates", [False, True], ids=["laid over", "updated"])
@pytest.mark.parametrize(
    ("parts", "added", "said"),
    [(COUNTED, "rest();", "locked at 6 of 7 accesses, and its comment"), (HANDED, "msleep(1);", "`drawer`")],
    ids=["a use that only set-up leads to", "a caller that hands it over"],
)
def test_callers_count_however_far_they_are(parts, added, said, updates, project, monkeypatch):
    def write(statement):
        for name, text in parts.items():
            project.write(f"{name}.c", f'#include "till.h"\n{text.replace("«»", statement)}\n')

    monkeypatch.setattr(answering, "SMALL_TREE", 0)
    project.write("till.h", f"extern spinlock_t drawer;\nvoid tidy(struct kref *count);\n{TILL}")
    write("")
    project.run("index", "-j1")
    write(added)
    if updates:
        assert project.run("index", "-j1").err.startswith("Read 1 file anew")
    assert said in assert_as_with_context(project, ".")


def test_an_unlock_that_moves_down_brings_a_far_wait_under_its_lock(project, monkeypatch):
    def write(name, text):
        project.write(f"{name}.c", f'#include "mill.h"\n{text}\n')

    monkeypatch.setattr(answering, "SMALL_TREE", 0)
    project.write("mill.h", "struct mill { struct mutex lock; struct work_struct work; };\nextern struct mill mill;\n")
    write("grind", "void grind(void) { mutex_lock(&mill.lock); mutex_unlock(&mill.lock); }")
    write("start", "static void run(void *w) { grind(); }\nvoid start(void) { INIT_WORK(&mill.work, run); }")
    write("halt", "void halt(void) { cancel_work_sync(&mill.work); }")
    write("stop", "void stop(void) { mutex_lock(&mill.lock); mutex_unlock(&mill.lock); halt(); }")
    project.run("index", "-j1")
    write("stop", "void stop(void) { mutex_lock(&mill.lock); halt(); mutex_unlock(&mill.lock); }")
    assert "wait-under-lock" in assert_as_with_context(project, ".")


def test_a_call_means_the_function_that_is_added_beside_it(indexed, monkeypatch):
    monkeypatch.setattr(answering, "SMALL_TREE", 0)
    indexed.edit("drivers/pump.c", "void pump_stroke", "static void settle(void) { udelay(1); }\n\nvoid pump_stroke")
    assert "sleep-in-atomic" not in assert_as_with_context(indexed, ".")


def test_a_far_header_gets_a_namesake_and_loses_it(project, monkeypatch):
    monkeypatch.setattr(answering, "SMALL_TREE", 0)
    project.write("Makefile", "all:\n")
    project.write("drivers/pump/pump.c", f'#include "settle.h"\n{PUMP}')
    project.write("lib/a/b/settle.h", "#define settle() msleep(1)\n")
    project.run("index")
    project.write("lib/c/d/settle.h", "#define settle() udelay(1)\n")
    assert "sleep-in-atomic" not in assert_as_with_context(project, "drivers")
    project.run("index", "--rebuild")
    os.unlink("lib/c/d/settle.h")
    assert "sleep-in-atomic" in assert_as_with_context(project, "drivers")


def test_since_compares_two_states_of_the_whole_tree(indexed, either_way):
    indexed.git("init")
    indexed.edit("lib/settle.c", "msleep", "udelay")
    indexed.commit()
    indexed.edit("lib/settle.c", "udelay", "msleep")
    assert indexed.found("--since", "HEAD", "lib/settle.c") == SLEEPS
    indexed.commit()
    assert indexed.found("--since", "HEAD", "lib/settle.c") == []


@pytest.mark.parametrize("words", [("locks", "lib/settle.c:1"), ("graph", "lib"), ("states", "lib")])
def test_the_other_commands_use_it(words, indexed, either_way):
    run = indexed.run(*words)
    assert run.status == 0
    assert "with the index of this folder" in run.err
    assert ("pump_stroke" in run.out) == (words[0] == "locks")


def test_an_update_reads_only_what_changed(indexed, monkeypatch):
    monkeypatch.setattr(answering, "SMALL_TREE", 0)
    assert indexed.run("index").err.startswith("Up to date: 2 files and 2 functions")
    indexed.driver("lib/new.c", "leak")
    assert indexed.run("index").err.startswith("Read 1 file anew, of 3 files and 3 functions")
    assert indexed.run("index").err.startswith("Up to date")
    assert indexed.run("index", "--rebuild").err.startswith("Indexed 3 files")


def test_too_many_changes_or_other_settings_go_without_it(indexed, monkeypatch):
    assert "other settings" in indexed.run("drivers", "-DX").err
    assert indexed.found("drivers", "-DX") == []
    monkeypatch.setattr(answering, "SMALL_TREE", 0)
    monkeypatch.setattr(answering, "MOST_REREAD", 1)
    indexed.driver("a.c", "fine")
    indexed.driver("b.c", "leak")
    run = indexed.run("b.c")
    assert (run.status, "is out of date, so it was not used" in run.err, "with the index" in run.err) == (
        1,
        True,
        False,
    )


def test_a_run_without_one_says_when_it_would_help(project):
    project.write(
        "a.c", "struct s { struct mutex m; };\nvoid f(struct s *p) { mutex_lock(&p->m); hand(&p->m); p->x++; }\n"
    )
    assert "An index would close them" in project.run("a.c").err
    project.run("index")
    assert "An index would" not in project.run("a.c").err


def test_another_clone_reads_it_and_leaves_it_alone(indexed, tmp_path, monkeypatch, either_way):
    indexed.write(
        "lib/private.c", "static DEFINE_MUTEX(own);\nvoid other(void) { mutex_lock(&own); mutex_unlock(&own); }\n"
    )
    shared = tmp_path / "shared" / "tree.index"
    indexed.run("index", "--index", str(shared))
    before = shared.read_bytes()
    assert os.fsencode(indexed.root) not in before
    indexed.root = indexed.root.rename(tmp_path / "clone")
    monkeypatch.chdir(indexed.root / "drivers")
    assert indexed.found("--index", str(shared), "pump.c") == ["pump.c:pump_stroke"]
    indexed.edit("lib/settle.c", "msleep(1)", "other()")
    assert "private.c" in indexed.run("--index", str(shared), "--no-cache", "pump.c").out
    assert (shared.read_bytes(), os.listdir(shared.parent)) == (before, [shared.name])


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 3]) + data[at + 1 :]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "is damaged"),
        (lambda data: data[: len(data) // 2], "is damaged"),
        (lambda data: flip(data, len(data) - 9), "is damaged"),
        (lambda data: flip(data, 71), "has format version 2, and this lockcheck reads version 1"),
    ],
)
def test_a_damaged_one_gives_a_message_and_no_wrong_result(damage, message, indexed):
    assert indexed.found("drivers") == SLEEPS
    the_index().write_bytes(damage(the_index().read_bytes()))
    named = indexed.run("--index", str(the_index()), "drivers")
    assert (named.status, named.out) == (2, "")
    assert f"{the_index()}: this index {message}" in named.err
    assert message in indexed.run("drivers").err
    assert indexed.run("index").status == 0
    assert indexed.found("drivers") == SLEEPS


def test_bad_arguments(indexed):
    assert "no such folder" in indexed.run("index", "nowhere").err
    assert "does not exist" in indexed.run("--index", "nothing", ".").err
    assert "it is no index, so it is not replaced" in indexed.run("index", "--index", "drivers/pump.c").err
    assert Path("drivers/pump.c").read_text() == PUMP


def test_a_reader_and_a_second_writer_meet_a_whole_index_during_an_update(indexed):
    with pytest.raises(KeyboardInterrupt), index_file.writing(str(the_index())):
        assert indexed.found("drivers") == SLEEPS
        assert indexed.run("index", "--rebuild").status == 0
        assert len(list(Path(os.environ["LOCKCHECK_CACHE_DIR"]).glob("index-*"))) == 2
        raise KeyboardInterrupt
    assert indexed.found("--index", str(the_index()), "drivers") == SLEEPS


def test_a_killed_update_leaves_it_whole_and_is_cleaned_up(indexed):
    script = (
        "import os, sys; from lockcheck.store.index_file import writing\n"
        "with writing(sys.argv[1]): os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, the_index()]).returncode == -signal.SIGKILL
    assert indexed.found("drivers") == SLEEPS
    indexed.run("index", "--rebuild")
    assert the_index().is_file()


def test_a_full_disk_leaves_it_whole(indexed):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    command = [sys.executable, "-m", "lockcheck", "index", "--rebuild"]
    run = subprocess.run(command, preexec_fn=no_room, capture_output=True, text=True)
    assert (run.returncode, "cannot write the index" in run.stderr) == (2, True)
    assert indexed.found("--index", str(the_index()), "drivers") == SLEEPS


LOCK, UNLOCK = "mutex_lock(&d->lock);", "mutex_unlock(&d->lock);"
HAND_OVERS = {
    "a gap far below the holder": {
        "drop": f"d->n++; work(d); {UNLOCK}",
        "take": f"{LOCK} d->n++; work(d);",
        "gap": "drop(d); rest(); take(d);",
        "inner": "gap(d);",
        "outer": "inner(d);",
        "holder": f"{LOCK} outer(d); {UNLOCK}",
    },
    "callers that disagree": {
        "take": f"{LOCK} d->n++; work(d);",
        "carry": "take(d);",
        "keep": f"carry(d); d->n--; {UNLOCK}",
        "forget": "carry(d); work(d);",
        "neglect": "carry(d); work(d); d->n = 2;",
    },
}


@pytest.mark.parametrize(("case", "edited"), [(case, name) for case in HAND_OVERS for name in HAND_OVERS[case]])
@pytest.mark.parametrize("is_added", [True, False], ids=["added", "removed"])
def test_a_contract_is_decided_anew_for_an_edit_further_up(case, edited, is_added, project, monkeypatch):
    def write(name, is_there):
        function = f"void {name}(struct d *d)\n{{\n{HAND_OVERS[case][name]}\n}}\n"
        project.write(f"{name}.c", f'#include "d.h"\n{function * is_there}')

    monkeypatch.setattr(answering, "SMALL_TREE", 0)
    project.write("d.h", "struct d { struct mutex lock; int n; };\n")
    for name in HAND_OVERS[case]:
        write(name, name != edited or not is_added)
    project.run("index", "-j1")
    write(edited, is_added)
    assert_as_with_context(project, ".")
