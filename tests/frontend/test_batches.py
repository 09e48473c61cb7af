"""Functions are parsed in batches. What goes wrong with one is still its own, and is never lost."""

import lockcheck
from lockcheck.frontend.lower import bodies
from lockcheck.frontend.names import headers

LEAK = "int stroke(struct mutex *m) { mutex_lock(m); if (ready()) return 1; mutex_unlock(m); return 0; }\n"


def test_a_function_past_a_limit_costs_only_itself(tmp_path):
    path = tmp_path / "pump.c"
    path.write_text(f"int deep(void) {{ return {'(' * 600}1{')' * 600}; }}\n{LEAK}")
    result = lockcheck.check(path, cache=False)
    assert [entry.function for entry in result.skipped] == ["deep"]
    assert [finding.function for finding in result.findings] == ["stroke"]


def test_a_fault_in_a_header_is_listed(tmp_path, monkeypatch):
    split_file = headers.split_file

    def failing(text, *rest):
        if "define say" in text:
            raise ValueError("broken")
        return split_file(text, *rest)

    monkeypatch.setattr(headers, "split_file", failing)
    (tmp_path / "pump.h").write_text("#define say(text) pr_info(text)\n")
    (tmp_path / "pump.c").write_text('#include "pump.h"\nvoid greet(void) { say("hello"); }\n')
    result = lockcheck.check(tmp_path / "pump.c", cache=False, jobs=1)
    assert [(entry.function, entry.internal) for entry in result.skipped] == [("greet", True)]


def test_the_size_of_a_batch_changes_nothing(tmp_path, monkeypatch):
    path = tmp_path / "pump.c"
    path.write_text("".join(LEAK.replace("stroke", f"stroke{number}") for number in range(5)))
    expected = lockcheck.check(path, cache=False)
    assert len(expected.findings) == 5
    for length in (1, 2 * len(LEAK)):
        monkeypatch.setattr(bodies, "_BATCH_LENGTH", length)
        assert lockcheck.check(path, cache=False) == expected
