import shlex

from lockcheck.cli.kbuild import main
from lockcheck.ir.results import Result

FLAGS = shlex.split(
    """-D__linux__ -Wbitwise --arch=x86 -m64 -Wp,-MMD,.pump.o.d -nostdinc -I./include -I second -isystem third
    -include config.h -D LEVEL=2 -UOLD -O2 -o pump.o -v --param asan-stack=1 --target=x86_64-linux-gnu -std=gnu11
    -mllvm -Ignored -DKBUILD_MODNAME='"pump"'"""
)


def test_it_uses_the_include_folders_and_macros(project, monkeypatch) -> None:
    requests = []
    monkeypatch.setattr("lockcheck.run.pipeline.analyse", lambda r: requests.append(r) or Result((), (), 1, 1))
    assert project.run("--select", "lock-leak", *FLAGS, "--no-cache", "pump.c", command=main) == (0, "", "")
    (request,) = requests
    assert (request.paths, request.rules, request.jobs, request.cache_dir) == (("pump.c",), {"lock-leak"}, 1, None)
    assert request.include_dirs == tuple(str(project.root / name) for name in ("include", "second", "third"))
    assert (request.defines, request.undefines) == ((("LEVEL", "2"), ("__linux__", "1")), ("OLD",))


def test_findings_fail_the_build_only_on_request(project) -> None:
    project.driver("pump.c", "leak")
    status, out, err = project.run(*FLAGS, "pump.c", command=main)
    assert (status, err) == (0, "") and out.startswith("pump.c:8:3: error: ")
    assert project.run("--fail-on", "warning", *FLAGS, "pump.c", command=main).status == 1


def test_a_forced_header_is_read(project) -> None:
    project.write("conf/compat.h", "#define ENTER(p) mutex_lock(&(p)->lock)\n")
    project.driver("src/pump.c", "leak")
    project.edit("src/pump.c", "mutex_lock(&p->lock)", "ENTER(p)")
    assert "lock-leak" not in project.run("src/pump.c", command=main).out
    for flags in ("-include conf/compat.h", "-includeconf/compat.h", "-Iconf -include compat.h"):
        assert "lock-leak" in project.run(*flags.split(), "src/pump.c", command=main).out
    project.write("conf/compat.h", "")
    assert "lock-leak" not in project.run("-include", "conf/compat.h", "src/pump.c", command=main).out
    assert "gone.h" in project.run("--verbose", "-include", "gone.h", "src/pump.c", command=main).err


def test_the_probe_gets_silence(project) -> None:
    project.driver("tmp.x1Yz", "leak")
    assert project.run("--fail-on=error", "tmp.x1Yz", command=main) == (0, "", "")


def test_a_missing_file_is_an_error(project) -> None:
    assert [project.run(*words, command=main).status for words in ((), ("-O2",), ("absent.c",))] == [2, 2, 2]
    assert "make C=1" in project.run("--help", command=main).out
