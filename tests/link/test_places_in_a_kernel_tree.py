"""Where code lies in a kernel tree changes no finding."""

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
    "path",
    ["drivers/den/den.c", "drivers/den/tests/nap.c", "drivers/den/selftest_nap.c", "lib/nap-selftest.c", "init/main.c"],
)
def test_a_sleep_is_an_error_in_tests_and_at_boot_too(path, check):
    assert check({path: SLEEPER, "lib/rest.c": REST}) == [("sleep-in-atomic", "error")]


@pytest.mark.parametrize("path", ["lib/knot.c", "lib/knot-selftest.c"])
def test_a_cycle_is_a_warning_in_a_test_too(path, check):
    nest = "void {0}{1}(void) {{ mutex_lock(&{0}); mutex_lock(&{1}); mutex_unlock(&{1}); mutex_unlock(&{0}); }}\n"
    text = "DEFINE_MUTEX(left);\nDEFINE_MUTEX(right);\n" + nest.format("left", "right") + nest.format("right", "left")

    assert check({path: text}) == [("lock-order", "warning")]


@pytest.mark.parametrize("folder", ["drivers", "arch/x86", "arch/alpha"])
def test_a_realtime_fault_names_the_build_that_it_needs_on_any_architecture(folder, check):
    text = """
        DEFINE_RAW_SPINLOCK(outer);
        DEFINE_SPINLOCK(inner);
        void poke(void) { raw_spin_lock(&outer); spin_lock(&inner); spin_unlock(&inner); raw_spin_unlock(&outer); }
    """

    assert check({f"{folder}/poke.c": text}) == [("sleep-in-atomic", "error")]
    assert "PREEMPT_RT" in lockcheck.check(folder).findings[0].assumes[0]


def test_a_static_lock_is_the_one_that_packs_name(check):
    owner = (
        "static DEFINE_MUTEX(rtnl_mutex);\nvoid inspect(void) { mutex_lock(&rtnl_mutex); mutex_unlock(&rtnl_mutex); }\n"
    )
    user = "void inspect(void);\nvoid survey(void) { rtnl_lock(); inspect(); rtnl_unlock(); }\n"

    assert check({"net/owner.c": owner, "net/user.c": user}) == [("double-lock", "error")]


@pytest.mark.parametrize(
    "home, other, severity",
    [("drivers/slow", "drivers/quick", "error"), ("arch/x86", "arch/alpha", "error"), ("arch/x86", "drivers", "note")],
)
def test_an_architecture_that_alone_fills_a_slot_need_not_build_its_caller(home, other, severity, check):
    header = HEADER + "struct den_ops { void (*rest)(struct den *d); };\n"
    target = "#include <linux/kernel.h>\nstatic void r(struct den *d) {{ {}; }}\nstruct den_ops {} = {{ .rest = r }};\n"
    caller = SLEEPER.replace("rest(d)", "ops->rest(d)").replace("den *d", "den *d, struct den_ops *ops")
    files = {f"{home}/a.c": target.format("msleep(1)", "a"), f"{other}/b.c": target.format("poke(d)", "b")}

    assert check({"include/linux/kernel.h": header, "lib/nap.c": caller, **files}) == [("sleep-in-atomic", severity)]
