"""`lockcheck locks`."""

from pathlib import Path

import pytest

SOURCE = """\
struct loom { struct mutex lock; spinlock_t spin; int rows; };
static DEFINE_MUTEX(mill_lock);

static void weave(struct loom *l)
{
	l->rows++;			/* callee */
	msleep(1);			/* sleeper */
}
static void grab(struct loom *l) { mutex_lock(&l->lock); }
void run_quietly(struct loom *l)
{
	grab(l);			/* taking */
	weave(l);			/* wrapped */
	mutex_unlock(&l->lock);
}
void run_loudly(struct loom *l, int fast)
{
	int turns = 0;

	mutex_lock(&mill_lock);
	mutex_lock(&l->lock);
	weave(l);
	if (fast) {
		spin_lock(&l->spin);
		turns++;		/* last in its block */
	}
	l->rows = turns;		/* joined */
	if (fast)
		spin_unlock(&l->spin);
	if (l->rows) {
		mutex_unlock(&l->lock);
		goto out;		/* jump */
	}
	mutex_unlock(&l->lock);
out:
	mutex_unlock(&mill_lock);
	return;				/* balanced */
}
static void pause_loom(struct loom *l)
{
	spin_unlock(&l->spin);
	l->rows = 0;			/* dropped */
	spin_lock(&l->spin);
}
void hold_loom(struct loom *l) { spin_lock(&l->spin); pause_loom(l); spin_unlock(&l->spin); }
void guarded(struct loom *l)
{
	guard(mutex)(&l->lock);
	l->rows = 2;			/* guarded */
}
static void count_row(struct loom *l)
{
	l->rows++;			/* interrupt */
}
static irqreturn_t loom_irq(int irq, void *data) { count_row(data); return 1; }
int start(struct loom *l) { return request_irq(1, loom_irq, 0, "loom", l); }
"""


def place(comment: str) -> str:
    Path("loom.c").write_text(SOURCE)
    return f"loom.c:{SOURCE[: SOURCE.index(f'/* {comment} */')].count(chr(10)) + 1}"


@pytest.mark.parametrize(
    ("comment", "must", "may", "sleeping"),
    [
        ("callee", "loom.lock", "mill_lock", "allowed"),
        ("taking", "", "", "allowed"),
        ("wrapped", "loom.lock", "", "allowed"),
        ("last in its block", "mill_lock loom.lock loom.spin", "", "forbidden"),
        ("joined", "mill_lock loom.lock", "loom.spin", "sometimes-forbidden"),
        ("jump", "mill_lock", "", "allowed"),
        ("balanced", "", "", "allowed"),
        ("dropped", "", "", "allowed"),
        ("guarded", "loom.lock", "", "allowed"),
        ("interrupt", "", "", "forbidden"),
    ],
)
def test_what_is_held(lockcheck, comment: str, must: str, may: str, sleeping: str) -> None:
    found = lockcheck("locks", place(comment), "--format", "json").json
    names = (" ".join(lock["lock"] for lock in found[key]) for key in ("must", "may"))
    assert (found["version"], *names, found["sleeping"]) == (1, must, may, sleeping)


def test_text_names_the_caller_that_brought_each_lock(lockcheck) -> None:
    out = " ".join(lockcheck("locks", place("sleeper") + ":3:").out.split())
    assert "May be held: mill_lock (mutex) loom.c:20 run_loudly: takes `mill_lock` loom.c:22 run_loudly: calls" in out
    assert "This line can sleep: loom.c:7 weave: `msleep` may sleep" in out and "not read" not in out


def test_an_interrupt_is_not_followed_through_a_pointer_into_code_that_holds_a_mutex(lockcheck) -> None:
    Path("a.c").write_text(
        "struct job { void (*done)(struct job *); struct mutex lock; int n; };\n"
        "static void count(struct job *j) { j->n++; }\n"
        "static void slow(struct job *j) { mutex_lock(&j->lock); count(j); mutex_unlock(&j->lock); }\n"
        "static void quick(struct job *j) { j->n--; }\n"
        "static irqreturn_t irq(int n, void *data) { struct job *j = data; j->done(j); return 1; }\n"
        "void start(struct job *a, struct job *b) { a->done = quick; b->done = slow; request_irq(1, irq, 0, 0, a); }\n"
    )
    contexts = [lockcheck("locks", f"a.c:{line}", "--format", "json").json["contexts"] for line in (2, 4)]
    assert [[context["name"] for context in own] for own in contexts] == [[], ["hard interrupt"]]


def test_text_owns_up_to_what_it_does_not_know(lockcheck) -> None:
    out = lockcheck("locks", place("jump")).out
    assert "(as just after line 31)" in out and "Code that was not read may call `run_loudly`" in out


@pytest.mark.parametrize(
    ("where", "complaint"),
    [
        ("loom.c", "not a file and a line"),
        ("loom.c:0", "not a file and a line"),
        ("loom.c:2", "loom.c:2: this line is in no function"),
        ("loom.c:999", "the file ends at line 56"),
        ("kiln:3", "it is a folder"),
        ("gone.c:3", "gone.c"),
    ],
)
def test_bad_places(lockcheck, where: str, complaint: str) -> None:
    place("callee")
    status, out, err = lockcheck("locks", where)
    assert (status, out) == (2, "") and complaint in err and "internal" not in err
