"""A definition decides what a name means, and a pack does for a platform's own. Its spelling does not."""

import json

import pytest

from lockcheck.cli import main
from lockcheck.config.request import Request
from lockcheck.ir.graph import Read
from lockcheck.run.pipeline import linked


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def rules(folder, capsys):
    def run(code, pack=""):
        (folder / "a.c").write_text(code)
        (folder / "own.toml").write_text(f"version = 1\n{pack}")
        main(["a.c", "--no-cache", "--format", "json", "--pack", "own.toml"])
        report = json.loads(capsys.readouterr().out)
        assert not report["skipped"]
        return [finding["rule"] for finding in report["findings"]]

    return run


def reads(folder, code, *packs):
    (folder / "a.c").write_text(code)
    with linked(Request(("a.c",), packs=packs)) as whole:
        (graph,) = whole.scheduler.analyser.graphs(*whole.selection.named, "run")
    return [step for block in graph.blocks for step in block.code if isinstance(step, Read)]


@pytest.mark.parametrize(
    ("statement", "is_kept"),
    [("int block;", False), ("mutex_unlock(m);", True), ("leave(m);", True), ("both(m);", False)],
)
def test_a_message_is_kept_where_a_lock_changes(folder, statement, is_kept):
    helpers = "void leave(void *m) { mutex_unlock(m); }\nvoid both(void *m) { mutex_lock(m); leave(m); }\n"
    code = f'{helpers}void run(struct item *p, void *m) {{ {statement} pr_info("%d", p->size); }}'
    assert bool(reads(folder, code)) == is_kept


@pytest.mark.parametrize(
    ("member", "is_lock"),
    [
        ("spinlock_t a", True),
        ("volatile struct mutex a[2]", True),
        ("gate_t a", True),
        ("struct door a", True),
        ("struct mutex *a", False),
        ("struct clock a", False),
        ("struct assembly a", False),
    ],
)
def test_a_lock_is_known_by_its_type(folder, member, is_lock):
    types = "typedef pthread_mutex_t gate_t; struct door { gate_t g; int owner; }; struct clock { int ticks; };\n"
    (read,) = reads(
        folder, f"{types}struct item {{ {member}; int size; }};\nint run(struct item *p) {{ return p->size; }}"
    )
    assert read.guardable == is_lock


def test_any_type_may_be_a_lock_of_a_kind_that_names_none(folder):
    (folder / "own.toml").write_text("version = 1\n[kinds.gate]\n")
    code = "struct item { os_gate a; int size; };\nint run(struct item *p) { return p->size; }"
    assert reads(folder, code, "own.toml")[0].guardable


@pytest.mark.parametrize(
    ("prototype", "leaks"),
    [
        ("void stop(int n) __attribute__((noreturn));", False),
        ("#define FATAL __attribute__((__noreturn__))\nFATAL void stop(int n);", False),
        ("void __noreturn stop(int n);", False),
        ("#define NORETURN\nNORETURN void stop(int n);", True),
        ("void stop(int noreturn);", True),
    ],
)
def test_a_prototype_says_that_a_call_is_fatal(rules, prototype, leaks):
    body = "mutex_lock(m); if (n) { stop(n); return -1; } mutex_unlock(m); return 0;"
    assert rules(f"{prototype}\nint run(struct mutex *m, int n) {{ {body} }}") == ["lock-leak"] * leaks


@pytest.mark.parametrize("name", ["for_each_turn", "scoped_turn", "TURN"])
@pytest.mark.parametrize(
    ("head", "repeats"), [("for (int done = 0; !done; done = 1)", False), ("for (i = 0; i < count(); i++)", True)]
)
def test_a_macro_loops_if_its_definition_does(rules, name, head, repeats):
    macros = f"#define inner(i) {head}\n#define {name}(i) inner(i)\n"
    body = f"int i; mutex_lock(m); {name}(i) {{ mutex_unlock(m); }}"
    assert bool(rules(f"{macros}void run(struct mutex *m) {{ {body} }}")) == repeats


def test_a_table_holds_a_function_of_any_case(rules):
    table = "struct ops { void (*go)(void); };\nvoid NAP(void) { msleep(1); }\nstruct ops all = { .go = NAP };\n"
    code = table + "void run(struct ops *o, spinlock_t *s) { spin_lock(s); o->go(); spin_unlock(s); }"
    assert rules(code) == ["sleep-in-atomic"]


def test_a_macro_of_any_name_registers_through_its_definition(rules):
    code = (
        "#define ticker(name) static DEFINE_TIMER(name##_timer, name)\nvoid tick(void *t) { msleep(1); }\nticker(tick);"
    )
    assert rules(code) == ["sleep-in-atomic"]


def test_a_pack_teaches_guards_and_annotations(rules):
    pack = """
        annotations = { TAKES = "acquires" }
        guard_uses = { with = "block" }
        guard_definers = { HOLDER = { object = "it", enter = 1, exit = 2 } }
    """
    guarded = "HOLDER(fast, spin_lock(it), spin_unlock(it));\nvoid run(spinlock_t *s) { with(fast, s) { msleep(1); } }"
    assert (rules(guarded), rules(guarded, pack)) == ([], ["sleep-in-atomic"])
    annotated = "struct pump { struct mutex lock; };\nvoid take(struct pump *p) TAKES(&p->lock);\n"
    annotated += "int run(struct pump *p, int n) { take(p); if (n) return -1; mutex_unlock(&p->lock); return 0; }"
    assert "lock-leak" not in rules(annotated) and rules(annotated, pack) == ["lock-leak"]


@pytest.mark.parametrize(("head", "end"), [("for (i = 0; i < 9; i++) { count(i);", "}"), ("i = 0; do", "while (i++)")])
def test_a_loop_that_another_macro_closes(rules, head, end):
    macros = f"#define all(i) {head}\n#define end(i) {end}\n"
    body = "int i; mutex_lock(m); all(i) { if (i) break; } end(i); mutex_unlock(m);"
    assert rules(f"{macros}void run(struct mutex *m) {{ {body} }}") == []
