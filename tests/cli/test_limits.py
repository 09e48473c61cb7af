"""Past each stated limit, the function or file is listed with the reason, and the rest is still checked."""

import json
import resource
import subprocess
import sys

import pytest

MEMORY_CAP = 2 << 30
# Far above what any case needs. It only keeps a hang from holding up the tests.
CPU_CAP = 60


def numbered(count, text):
    """`count` copies, with `@` as the number of each and `$` as the next."""
    return "".join(text.replace("@", str(at)).replace("$", str(at + 1)) for at in range(count))


def function(body, before=""):
    return f"{before}\nint subject(struct pump *p, int n)\n{{\nmutex_lock(&gate);\n{body}\nmutex_unlock(&gate);\n}}\n"


def check(project):
    """The functions with a finding, and each skipped one with its reason."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_CAP, CPU_CAP))

    project.driver("sound.c", "leak")
    command = [sys.executable, "-m", "lockcheck", ".", "--format", "json", "--jobs", "1"]
    run = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)
    assert run.returncode == 1, run.stderr
    report = json.loads(run.stdout)
    skipped = {entry["function"] or entry["path"]: entry["reason"] for entry in report["skipped"]}
    return {finding["function"] for finding in report["findings"]}, skipped


PAST = {
    "it is longer than 1 MB": lambda: function("g();" * 300_000),
    "brackets nest more than 500 deep": lambda: function("n = " + "(" * 100_000 + "1" + ")" * 100_000 + ";"),
    "loops nest more than 500 deep": lambda: function("while (n--) " * 600 + "g();"),
    "its expressions, statements or definitions nest too deeply": lambda: function("n = " + "!" * 100_000 + "n;"),
    "macros nest more than 32 deep": lambda: function(
        "M0(p);", numbered(40, "#define M@(x) M$(x)\n") + "#define M40(x) g(x)"
    ),
    "macros expand more than 20000 times": lambda: function(
        "M0(p);", numbered(30, "#define M@(x) M$(x); M$(x)\n") + "#define M30(x) g(x)"
    ),
    "a macro expands to more than 100000 characters": lambda: function(
        "M0(p);", numbered(30, "#define M@(x) M$(g(x, x, x))\n")
    ),
    "its macros expand to more than 1000000 characters": lambda: function(
        "M(p);" * 10_000, "#define M(x) " + f"{'g' * 50}(x);" * 1000
    ),
    "it holds more than 96 locks at once": lambda: function(numbered(3000, "mutex_lock(&l@);\n")),
    "more than 96 guards and cleanups are in force at once": lambda: function(
        numbered(3000, "guard(mutex)(&l@); if (g()) return 1;\n")
    ),
    "it has too many paths that differ in their locks": lambda: function(
        numbered(40, "if (c@) mutex_lock(&l@);\n") + numbered(40, "if (c@) mutex_unlock(&l@);\n")
    ),
}

WITHIN = {
    "brackets": lambda: function("{" * 490 + "if (n) return 1;" + "}" * 490),
    "else-if": lambda: function(numbered(3000, "if (n == @) g(); else ") + "return 1;"),
    "cases": lambda: function("switch (n) {" + numbered(3000, "case @: g(); break;\n") + "default: return 1; }"),
    "labels": lambda: function(numbered(2000, "l@: n++; if (g()) goto l@;\n") + "if (n) return 1;"),
    "returns": lambda: function(numbered(3000, "if (g(@)) return @;\n")),
    "macros": lambda: function("if (n) M0(1);", numbered(30, "#define M@(x) M$(x)\n") + "#define M30(x) return x"),
    "sections": lambda: function(numbered(3000, "spin_lock(&l@); g(); spin_unlock(&l@);\n") + "if (n) return 1;"),
    "conditionals": lambda: function(numbered(3000, "#ifdef A@\n") + "if (n) return 1;\n" + "#endif\n" * 3000),
}


@pytest.mark.parametrize("reason", PAST)
def test_a_function_past_a_limit(project, reason):
    project.write("a.c", PAST[reason]())
    assert check(project) == ({"leak"}, {"subject": reason})


@pytest.mark.parametrize("shape", WITHIN)
def test_a_huge_function_within_the_limits(project, shape):
    project.write("a.c", WITHIN[shape]())
    assert check(project) == ({"leak", "subject"}, {})


def test_a_file_past_the_limit_is_not_read(project):
    with open("huge.c", "wb") as file:
        file.truncate(3 << 30)
    assert check(project) == ({"leak"}, {"huge.c": "it is larger than 64 MB"})


def test_includes_may_be_deep_and_circular(project):
    depth = 1500
    for at in range(depth):
        project.write(f".headers/{at}.h", f'#include "{at + 1}.h"\n')
    project.write(f".headers/{depth}.h", '#include "0.h"\n#define GIVE_UP return 1\n')
    project.write("a.c", function("if (n) GIVE_UP;", '#include ".headers/0.h"'))
    assert check(project) == ({"leak", "subject"}, {})


@pytest.mark.parametrize("depth", [15, 300])
def test_a_sleep_is_seen_however_far_down(project, depth):
    calls = numbered(depth - 1, "void f@(void) { f$(); }\n") + f"void f{depth - 1}(void) {{ msleep(1); }}\n"
    project.write("a.c", function("spin_lock(&s); f0(); spin_unlock(&s);", calls))
    run = project.run("--format", "short", "a.c")
    assert run.status == 1 and run.out.endswith("[sleep-in-atomic]\n") and run.err.endswith("none: 1 error.\n")


def test_what_is_not_read(project):
    leak = "int leak(int n) { mutex_lock(&gate); if (n) return 1; mutex_unlock(&gate); return 0; }"
    project.write("a.c", f"#if 0\n{leak}\n#endif\n")
    for name in (".hidden/b.c", "c.cpp", "d.inc"):
        project.write(name, leak)
    unread = "1 included file, 1 C++ file, 1 hidden folder"
    assert project.run(".").err == f"Checked 1 file and 0 functions, skipped none: no findings. Not read: {unread}.\n"
    assert project.found(".hidden") == [".hidden/b.c:leak"]
