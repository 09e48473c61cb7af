"""Where code lies in a kernel tree bears on how far a finding is believed."""

import pytest

import lockcheck

SLEEPER = """
#include <linux/kernel.h>

void nap(struct den *d)
{
    spin_lock(&d->lock);
    rest(d);
    spin_unlock(&d->lock);
}
"""
REST = "#include <linux/kernel.h>\nvoid rest(struct den *d) { msleep(1); }\n"
HEADER = "typedef struct { long word; } spinlock_t;\nstruct den { spinlock_t lock; };\nvoid rest(struct den *d);\n"


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOCKCHECK_CACHE_DIR", str(tmp_path / "cache"))

    def run(files):
        for name, text in {"include/linux/kernel.h": HEADER, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return [(finding.rule, str(finding.severity)) for finding in lockcheck.check(list(files)).findings]

    return run


@pytest.mark.parametrize(
    ("path", "severity"),
    [
        ("drivers/den/den.c", "error"),
        ("drivers/den/tests/nap.c", "note"),
        ("drivers/den/selftest_nap.c", "note"),
        ("lib/nap-selftest.c", "note"),
        ("init/main.c", "note"),
    ],
)
def test_the_kernels_own_tests_and_its_boot_get_notes(path, severity, check):
    assert check({path: SLEEPER, "lib/rest.c": REST}) == [("sleep-in-atomic", severity)]


@pytest.mark.parametrize(("path", "severity"), [("lib/knot.c", "warning"), ("lib/knot-selftest.c", "note")])
def test_a_cycle_that_a_test_makes_is_a_note(path, severity, check):
    nest = "void {0}{1}(void) {{ mutex_lock(&{0}); mutex_lock(&{1}); mutex_unlock(&{1}); mutex_unlock(&{0}); }}\n"
    text = "DEFINE_MUTEX(left);\nDEFINE_MUTEX(right);\n" + nest.format("left", "right") + nest.format("right", "left")

    assert check({path: text}) == [("lock-order", severity)]


@pytest.mark.parametrize(
    ("folder", "severity"), [("drivers", "warning"), ("arch/x86", "warning"), ("arch/alpha", "note")]
)
def test_a_realtime_fault_is_a_note_where_no_realtime_kernel_runs(folder, severity, check):
    text = """
        DEFINE_RAW_SPINLOCK(outer);
        DEFINE_SPINLOCK(inner);
        void poke(void) { raw_spin_lock(&outer); spin_lock(&inner); spin_unlock(&inner); raw_spin_unlock(&outer); }
    """

    assert check({f"{folder}/poke.c": text}) == [("sleep-in-atomic", severity)]


def test_a_static_lock_is_the_one_that_packs_name(check):
    owner = (
        "static DEFINE_MUTEX(rtnl_mutex);\nvoid inspect(void) { mutex_lock(&rtnl_mutex); mutex_unlock(&rtnl_mutex); }\n"
    )
    user = "void inspect(void);\nvoid survey(void) { rtnl_lock(); inspect(); rtnl_unlock(); }\n"

    assert check({"net/owner.c": owner, "net/user.c": user}) == [("double-lock", "error")]
