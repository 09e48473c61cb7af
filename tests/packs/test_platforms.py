"""How the packs of platforms are chosen, and how they combine with the others."""

from pathlib import Path

import pytest

from lockcheck.cli import main
from lockcheck.config.registry import read_packs, read_platform_packs
from lockcheck.config.request import Request
from lockcheck.packs.loader import load_packs, with_platforms
from lockcheck.run.pipeline import analyse

KNOWLEDGE = load_packs(read_packs(()))
TRY = "int f{0}(void *m) {{ if (mtx_trylock(m) {1} 0) return 1; mtx_unlock(m); return 0; }}\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)


def chosen(text, **options):
    Path("a.c").write_text(text)
    return [platform.name for platform in analyse(Request(("a.c",), **options)).platforms]


@pytest.mark.parametrize("name", KNOWLEDGE.platforms)
def test_each_platform_has_a_pack_that_releases_what_it_takes(name):
    knowledge, added = with_platforms(KNOWLEDGE, [(name, *read_platform_packs()[name])], [])
    calls = [call for key, call in knowledge.calls.items() if key not in KNOWLEDGE.calls]
    assert added == [name]
    assert calls
    assert {call.acquire for call in calls} == {call.release for call in calls}


def test_a_header_of_the_project_chooses_and_a_comment_does_not():
    Path("os.h").write_text("#include <zephyr/kernel.h>\n")
    assert chosen('#include "os.h"\n/* kmutex_t\n#include <glib.h> */\n') == ["zephyr"]


def test_each_file_reads_a_contested_name_by_its_own_platform(capsys):
    Path("bsd.c").write_text("#include <sys/lock.h>\n#include <sys/mutex.h>\n" + TRY.format(1, "=="))
    Path("c11.c").write_text("#include <threads.h>\n" + TRY.format(2, "!="))
    assert main([".", "-v", "--no-cache", "--fail-on", "note"]) == 0
    assert "platform freebsd: 1 file, such as bsd.c by `sys/lock.h` and `sys/mutex.h`" in capsys.readouterr().err


def test_a_users_pack_for_a_platform_takes_its_place():
    Path("p.toml").write_text('version = 1\n[calls]\nmutex_enter = { acquire = "mutex", lock = 0 }\n')
    assert chosen("kmutex_t lock;\n") == ["illumos"]
    assert chosen("kmutex_t lock;\n", packs=("p.toml",)) == []


def test_a_ports_headers_may_lie_in_a_mirror_of_its_folder():
    for path, text in (("include/os/bsd/port.h", "struct sx big;\n"), ("src/os/bsd/a.c", "#include <port.h>\n")):
        Path(path).parent.mkdir(parents=True)
        Path(path).write_text(text)
    assert [platform.name for platform in analyse(Request(("src",))).platforms] == ["freebsd"]
