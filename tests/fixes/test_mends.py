"""What is proposed, and whether it counts as safe. `mends.diff` is a file before and after `--fix`."""

from pathlib import Path

from lockcheck.config.request import Request
from lockcheck.ir.results import Edit
from lockcheck.run import fixing
from lockcheck.run.fixing import Fixer, with_fixes
from lockcheck.run.mending import mend
from lockcheck.run.pipeline import analyse

DOUBTFUL = """\
struct pump { struct mutex lock; spinlock_t spin; int strokes; int rate; };
#define CHECK(x) do { if (!(x)) return -1; } while (0)
void set(struct pump *p) { mutex_lock(&p->lock); p->strokes = 1; mutex_unlock(&p->lock); }
int return_in_a_macro(struct pump *p) { mutex_lock(&p->lock); CHECK(p->rate); mutex_unlock(&p->lock); return 0; }
void unknown_extent(struct pump *p) { spin_lock(&p->spin); prime(p); announce(p); }
void weak_lock(struct pump *p) { unsigned long f; spin_lock(&p->spin); prime(p); spin_unlock_irqrestore(&p->spin, f); }
static void give_back(struct pump *p) { announce(p); spin_lock(&p->spin); p->rate = 0; }
void finish(struct pump *p) { spin_lock(&p->spin); give_back(p); spin_unlock(&p->spin); }
void lock_is_missing(struct pump *p, int n)
{
	if (n) { p->strokes = n; mutex_unlock(&p->lock); return; }
	mutex_lock(&p->lock);
	p->strokes = 0;
	mutex_unlock(&p->lock);
}
"""


def unsaved(tmp_path, text):
    path = str(tmp_path.resolve() / "src" / "pump.c")
    request = Request((path,), overlay={path: text.encode()})
    return request, analyse(request).findings


def test_the_safe_fixes(tmp_path):
    lines = Path(__file__).with_name("mends.diff").read_text().splitlines(keepends=True)
    before, after = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
    request, findings = unsaved(tmp_path, before)
    [file] = mend(request, findings, request.paths).files
    assert file.new.decode() == after


def test_what_has_no_one_right_mend_is_not_safe(tmp_path):
    found = with_fixes(*unsaved(tmp_path, DOUBTFUL))
    assert {f.function: f.fix and f.fix.safe for f in found if f.rule != "missing-lock"} == {
        "return_in_a_macro": None,
        "unknown_extent": False,
        "weak_lock": False,
        "give_back": None,
        "finish": None,
        "lock_is_missing": None,
    }


def test_a_shared_result_is_read_before_the_unlock(tmp_path):
    text = """\
static pthread_mutex_t m = PTHREAD_MUTEX_INITIALIZER;
static int count;
int add(int n) { pthread_mutex_lock(&m); if (!n) return count; count += n; pthread_mutex_unlock(&m); return 0; }
"""
    request, findings = unsaved(tmp_path, text)
    fixer = Fixer(request)
    [mended] = fixer.edited(finding.fix for finding in fixer.with_fixes(findings)).values()
    assert b"if (!n) { ret = count; pthread_mutex_unlock(&m); return ret; }" in mended


def test_a_fix_that_brings_in_a_finding_is_dropped_and_the_others_stay(tmp_path):
    text = """\
struct pump { struct mutex lock; int strokes; };
int worn(struct pump *p) { mutex_lock(&p->lock); if (p->strokes) return 1; mutex_unlock(&p->lock); return 0; }
void scrap(struct pump *p) { mutex_lock(&p->lock); if (p->strokes) return; mutex_unlock(&p->lock); }
"""
    request, findings = unsaved(tmp_path, text)
    fixer = Fixer(request)
    first, second = fixer.with_fixes(findings)
    unlock = "mutex_unlock(&p->lock);"
    edits = tuple(edit._replace(text=edit.text.replace(unlock, unlock * 2)) for edit in second.fix.edits)
    twice = second.fix._replace(edits=edits)
    assert fixer.holding({first.fix: [first], twice: [second]}) == [first.fix]


def test_a_fix_is_blamed_for_a_new_finding_of_its_lock_with_no_search(tmp_path, monkeypatch):
    leaks = "".join(
        f"static DEFINE_MUTEX(m{n});\nvoid f{n}(int x) {{ mutex_lock(&m{n}); if (x) return; mutex_unlock(&m{n}); }}\n"
        for n in range(16)
    )
    request, findings = unsaved(tmp_path, leaks + "void other(void) { mutex_lock(&m3); mutex_unlock(&m3); }\n")
    fixer = Fixer(request)
    batch = {finding.fix: [finding] for finding in fixer.with_fixes(findings)}
    guilty = list(batch)[3]
    harm = Edit(guilty.edits[0].path, 33, 20, 33, 20, "mutex_lock(&m3); ")
    batch[guilty._replace(edits=(*guilty.edits, harm))] = batch.pop(guilty)
    runs = []
    monkeypatch.setattr(fixing, "analyse", lambda request: runs.append(request) or analyse(request))
    assert fixer.holding(batch) == list(batch)[:-1]
    assert len(runs) == 3
