"""Functions that macros define at file scope, or whose header they write."""

import pytest

import lockcheck
from lockcheck.cli import main
from lockcheck.config.request import Request
from lockcheck.ir.graph import span_range
from lockcheck.run.pipeline import linked

LEAKY = "(struct mutex *m, int n) { mutex_lock(m); if (n) return -1; mutex_unlock(m); return 0; }"
TAKER = "#define TAKER(name) static inline void take_##name(struct mutex *m) { mutex_lock(m); mutex_unlock(m); }\n"
RELOCK = "void run(struct mutex *m) { mutex_lock(m); take_one(m); mutex_unlock(m); }\n"


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(files, *named):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        results = [lockcheck.check(named or "a.c", cache=cache) for cache in (False, "cache", "cache")]
        assert results[0] == results[1] == results[2]
        return results[0]

    return run


@pytest.mark.parametrize(
    ("macros", "use"),
    [
        (f"#define MAKE(name) int name{LEAKY}", "MAKE(made)"),
        (f"#define MAKE(name) int name{LEAKY}", "static MAKE(made);"),
        (f"#define MAKE int made{LEAKY}", "MAKE\nint other(void) { return 0; }"),
        (f"#define make_a(name) int name{LEAKY}\n#define make(kind) make_##kind(made)", "make(a)"),
        (f"#define MAKE(type, name) type name{LEAKY}", "MAKE(unsigned int, made)"),
        ("#define HEAD(name) int name(struct mutex *m, int n)", "HEAD(made) {" + LEAKY.partition("{")[2]),
        ("#define NAME(end) ma##end", f"int NAME(de){LEAKY}"),
        ("#define BOTH(name) int name(void) { return 0; } int name##de", f"BOTH(ma){LEAKY}"),
    ],
)
def test_the_finding_is_at_the_use(check, macros, use):
    result = check({"a.h": macros, "a.c": f'#include "a.h"\n\n{use}\n'})
    assert [(f.rule, f.function, f.path, f.line) for f in result.findings] == [("lock-leak", "made", "a.c", 3)]
    assert not result.skipped and not result.unread


def test_a_function_keeps_the_name_that_it_shares_with_a_macro(check):
    result = check({"a.h": "#define made(m, n) other(m)", "a.c": f'#include "a.h"\nint __printf(1, 2) made{LEAKY}'})
    assert [finding.function for finding in result.findings] == ["made"]


@pytest.mark.parametrize(
    "headers",
    [
        {"one.h": '#include "taker.h"\nTAKER(one)', "taker.h": TAKER},
        {"include/linux/kernel.h": "", "include/one.h": TAKER + "TAKER(one)"},
    ],
)
def test_those_of_a_header_can_be_called(check, headers):
    result = check({**headers, "a.c": f'#include "one.h"\n{RELOCK}'})
    assert [(finding.rule, finding.function) for finding in result.findings] == [("double-lock", "run")]


def test_a_shared_header_is_checked_with_the_macros_of_another(check):
    files = {"include/linux/kernel.h": f"#define MAKE(name) int name{LEAKY}"}
    result = check({**files, "include/a.h": "#include <linux/kernel.h>\nMAKE(made)"}, "include/a.h")
    assert [finding.function for finding in result.findings] == ["made"]


def test_each_arm_uses_its_own_definition(check):
    arms = "#ifdef A\n#define MAKE(f) void f(void) {}\nMAKE(made)\n"
    arms += f"#else\n#define MAKE(f) int f{LEAKY}\nMAKE(made)\n#endif"
    assert [finding.line for finding in check({"a.c": arms}).findings] == [6]


def test_a_macro_that_grows_without_end_is_skipped(check):
    doubling = "".join(f"#define M{n}(x) M{n + 1}(x) M{n + 1}(x)\n" for n in range(40))
    result = check({"a.c": f"{doubling}#define M40(x) void x(void) {{}}\nM0(f)\nint made{LEAKY}"})
    assert [entry.function for entry in result.skipped] == ["M0"] and len(result.findings) == 1


def test_spans_differ_and_keep_their_order(check, capsys):
    text = "#define MAKE void made(void) { one(); two(); three(); }\nMAKE\n"
    check({"a.c": text})
    with linked(Request(("a.c",))) as whole:
        spans = [
            call.span for call in whole.scheduler.analyser.graphs(*whole.selection.named, "made")[0].blocks[0].code
        ]
    assert len(set(spans)) == 3 and spans == sorted(spans)
    assert {span_range(span) for span in spans} == {(len(text) - 5, len(text) - 1)}
    assert main(["locks", "a.c:2", "--no-cache"]) == 0 and "made" in capsys.readouterr().out


def test_locking_between_macros_that_write_the_braces_is_not_called_clean(check):
    macros = "#define OPEN_HANDLER int handler(void) {\n#define CLOSE_HANDLER return 0; }\n"
    result = check({"a.h": macros, "a.c": '#include "a.h"\nOPEN_HANDLER\nprepare();\nmutex_lock(&m);\nCLOSE_HANDLER\n'})
    assert [entry.function for entry in result.skipped] == ["mutex_lock"]
