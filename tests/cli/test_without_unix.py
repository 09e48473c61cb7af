"""The commands, in a Python that lacks what only Unix or Linux has."""

import subprocess
import sys

import pytest

_WITHOUT = """
import os, signal, sys
from importlib import import_module
from pkgutil import walk_packages

for module, names in (
    (os, "{os}"),
    (signal, "{signal}"),
):
    for name in names.split():
        vars(module).pop(name, None)
sys.modules.update(dict.fromkeys("{modules}".split()))

import lockcheck
from lockcheck.cli import console

for module in walk_packages(lockcheck.__path__, "lockcheck."):
    if module.name != "lockcheck.__main__":
        import_module(module.name)
console()
"""
SYSTEMS = {
    "macOS": {"os": "sched_getaffinity pipe2 O_PATH O_TMPFILE", "signal": "", "modules": ""},
    "Windows": {
        "os": "fork register_at_fork sched_getaffinity uname getuid geteuid killpg wait4 mkfifo fchmod sysconf pread "
        "O_NONBLOCK O_NOFOLLOW O_CLOEXEC O_DIRECTORY WIFSIGNALED WTERMSIG",
        "signal": "SIGKILL SIGPIPE SIGHUP SIGALRM SIG_BLOCK SIG_SETMASK pthread_sigmask alarm setitimer",
        "modules": "fcntl termios resource pwd grp",
    },
}


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("words", [(".",), ("graph", "."), ("locks", "a.c:7")], ids=lambda words: words[0])
def test_a_command_gives_the_same_cold_and_warm(project, system, words):
    project.driver("a.c", "leak")
    project.driver("b.c", "sound")
    project.write("lockcheck.toml", "strict = true")
    usual = project.run(*words, "--no-cache")
    assert usual.status in (0, 1) and usual.out + usual.err
    for jobs in (("--jobs", "2"), ()):
        command = [sys.executable, "-c", _WITHOUT.format(**SYSTEMS[system]), *words, *jobs]
        run = subprocess.run(command, capture_output=True, text=True)
        assert (run.returncode, run.stdout, run.stderr) == usual
