"""What the front end passes over, to save time, holds nothing that matters."""

import pytest

import lockcheck
from lockcheck.frontend.text.assignments import assigned_names, last_assignments
from lockcheck.frontend.text.blanking import without_directives

PRELUDE = """
struct pump { struct mutex lock; spinlock_t fast; struct list_head node; atomic_t users; int rate; };
#define say(p, text, ...) dev_dbg(&(p)->dev, "pump: " text, ##__VA_ARGS__)
#define say_slowly(p, text) do { msleep(1); pr_info(text); } while (0)
#define RATE(p) le32_to_cpu((p)->rate)
#define BITS(p) (le32_to_cpu((p)->rate) & 3)
#define LOCK_OF(p) (&(p)->locks[hash_32((p)->rate, 4)])
#define BUCKET_LOCK(n) (&buckets[hash_32(n, 4)])
#define SLOT(n) slots[n]
#define SLOT_LOCK(n) (&SLOT(n).lock)
static struct mutex buckets[16];
static struct pump slots[16];
static int settle(struct pump *p) { msleep(1); return 0; }
static const char *who(struct pump *p) { return dev_name(&p->dev); }
static int how(struct pump *p) { return settle(p); }
#define say_who(p, text) pr_info("%s: " text, who(p))
#define say_how(p, text) pr_info("%d: " text, how(p))
"""


def findings(tmp_path, code):
    path = tmp_path / "pump.c"
    path.write_text(PRELUDE + code)
    result = lockcheck.check(path, cache=False)
    assert not result.skipped
    return result.findings


@pytest.mark.parametrize(
    ("statements", "sleeps"),
    [
        ('pr_info("%d", p->rate);', False),
        ('say(p, "%d", RATE(p));', False),
        ('pr_info("%d", settle(p));', True),
        ('say(p, "%d", min(settle(p), 1));', True),
        ('say_slowly(p, "ready");', True),
        ('if (settle(p)) pr_err("stuck");', True),
        ('if (n) pr_err("stuck"); else settle(p);', True),
        ('pr_info("a"), settle(p);', True),
        ('n = 0; pr_info("%d", n++); if (n) settle(p);', True),
        ('n = 0; sscanf("1", "%d", &n); if (n) settle(p);', True),
        ('for (n = 0; strcmp(who(p), "pump"); n = abs(n)) n++; settle(p);', True),
        ('for (; strcmp(p->name, "pump"); p++) n++; settle(p);', True),
        ('say_who(p, "ready");', False),
        ('say_how(p, "ready");', True),
        ("int slow = 0, *none = NULL; bool on = true; if (slow || none || !on) settle(p);", False),
        ("int i, slow = -1; if (slow) settle(p);", True),
        ("n = RATE(settle(p));", True),
        ("n = BITS(settle(p));", True),
        ("n = min(MOST, (settle(p) | 1) << 2);", True),
        ("p->rate |= FAST | settle(p);", True),
        ("n = 0; n = max(1, n && settle(p));", False),
        ("n = 2; if (BIT(n) != 4) settle(p);", False),
    ],
)
def test_no_call_is_lost(tmp_path, statements, sleeps):
    code = (
        f"static void report(struct pump *p, int n) {{ {statements} }}\n"
        "void stroke(struct pump *p, int n) { spin_lock(&p->fast); report(p, n); spin_unlock(&p->fast); }\n"
    )
    assert [finding.rule for finding in findings(tmp_path, code)] == ["sleep-in-atomic"] * sleeps


@pytest.mark.parametrize(
    ("macro", "lock"), [("LOCK_OF(p)", "p->locks"), ("BUCKET_LOCK(n)", "buckets"), ("SLOT_LOCK(n)", "slots")]
)
def test_a_macro_that_picks_a_lock_is_expanded(tmp_path, macro, lock):
    code = f"int stroke(struct pump *p, int n) {{ mutex_lock({macro}); p->rate = n; return 0; }}\n"
    assert lock in findings(tmp_path, code)[0].message


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("a = 1; b += 2; c <<= 3; d\n\t|= 4;", {"a", "b", "c", "d"}),
        ("a++; --b; f(&c);", {"a", "b", "c"}),
        ("if (a == b || c != d || e <= f || g >= h) use(&p->x, &q.y, &r[0]);", set()),
    ],
)
def test_assigned_names(code, names):
    assert set(assigned_names(code)) == last_assignments(code).keys() == names


def test_the_last_of_several_assignments_counts():
    code = "a = 1; b = 2; again: a = 3;"
    last = last_assignments(code)
    assert last["b"] < code.index("again") < last["a"]


def test_only_a_line_that_starts_with_a_hash_is_a_directive():
    assert without_directives("a # b\n  #c \\\nd\ne").split() == ["a", "#", "b", "e"]
