"""A kernel's `.config` settles the tests of its options."""

import json

import pytest

from lockcheck.cli import main

CONFIG = '# Linux\n\nCONFIG_ON=y\nCONFIG_MOD=m\n# CONFIG_OFF is not set\nCONFIG_SIZE=0x40\nCONFIG_NAME="a;b"\n'
LEAK = "if (n) return -1;"


@pytest.fixture
def leaks(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".config").write_text(CONFIG)

    def run(code, *words, before=""):
        body = f"mutex_lock(m);\n{code}\nmutex_unlock(m);\nreturn 0;"
        (tmp_path / "a.c").write_text(f"{before}\nint run(struct mutex *m, int n)\n{{\n{body}\n}}\n")
        main(["a.c", "--format", "json", "--cache-dir", "cache", *words])
        return bool(json.loads(capsys.readouterr().out)["findings"])

    return run


@pytest.mark.parametrize(
    ("test", "holds"),
    [
        ("IS_ENABLED(CONFIG_ON)", True),
        ("IS_ENABLED(CONFIG_MOD)", True),
        ("IS_BUILTIN(CONFIG_MOD)", False),
        ("IS_MODULE(CONFIG_MOD)", True),
        ("IS_MODULE(CONFIG_ON)", False),
        ("IS_ENABLED(CONFIG_OFF) || IS_ENABLED(CONFIG_ABSENT)", False),
        ("CONFIG_SIZE > 63", True),
    ],
)
@pytest.mark.parametrize("form", ["#if {}\n{}\n#endif", "if ({}) {}"])
def test_both_ways_are_settled(leaks, form, test, holds):
    assert leaks(form.format(test, LEAK), "--kconfig", ".config") == holds
    assert leaks(form.format(f"!({test})", LEAK), "--kconfig", ".config") != holds


@pytest.mark.parametrize(
    ("name", "is_defined"), [("ON", True), ("MOD", False), ("MOD_MODULE", True), ("NAME", True), ("ABSENT", False)]
)
def test_ifdef(leaks, name, is_defined):
    assert leaks(f"#ifdef CONFIG_{name}\n{LEAK}\n#endif", "--kconfig", ".config") == is_defined


def test_flags_and_the_source_win(leaks):
    assert leaks(f"#ifdef CONFIG_OFF\n{LEAK}\n#endif", "--kconfig", ".config", "-DCONFIG_OFF")
    assert not leaks(f"#if IS_ENABLED(CONFIG_MOD)\n{LEAK}\n#endif", "--kconfig", ".config", "-UCONFIG_MOD")
    assert leaks(f"#ifdef CONFIG_OWN\n{LEAK}\n#endif", "--kconfig", ".config", before="#define CONFIG_OWN")


def test_the_key_and_the_cache(leaks, tmp_path):
    code = f"#ifdef CONFIG_OFF\n{LEAK}\n#endif"
    assert leaks(code)
    (tmp_path / "lockcheck.toml").write_text('kconfig = ".config"\n')
    assert not leaks(code)
    (tmp_path / ".config").write_text("CONFIG_OFF=y\n")
    assert leaks(code)


@pytest.mark.parametrize(
    ("text", "cause"), [(None, "cannot read"), ("", "no kernel configuration"), ("CONFIG_A=y\nall: a.o\n", "bad:2:")]
)
def test_a_bad_file_is_refused(tmp_path, monkeypatch, capsys, text, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.c").write_text("")
    if text is not None:
        (tmp_path / "bad").write_text(text)
    assert main(["a.c", "--kconfig", "bad"]) == 2
    assert cause in capsys.readouterr().err
