"""A claim with more paths than a search may follow."""

import pytest

import lockcheck

FLAGS = [f"flag{number}" for number in range(14)]


@pytest.mark.parametrize(("speed", "claims"), [(0, 0), (1, 1)])
def test_a_callee_that_is_a_dead_end_for_all_paths_refutes_it(tmp_path, speed, claims):
    tests = "".join(f"if (mill->{flag}) tick();\n" for flag in FLAGS)
    members = "".join(f"int {flag}; " for flag in FLAGS)
    (tmp_path / "mill.c").write_text(
        f"struct mill {{ spinlock_t lock; {members}}};\n"
        "static int gear(int speed) { if (speed) return 5; return 1; }\n"
        f"void nudge(struct mill *mill) {{ {tests}if (gear({speed}) > 2) msleep(1); }}\n"
        f"void grind(struct mill *mill) {{ spin_lock(&mill->lock);\n{tests}nudge(mill); spin_unlock(&mill->lock); }}\n"
    )
    assert len(lockcheck.check(tmp_path, cache=False, config=False).findings) == claims
