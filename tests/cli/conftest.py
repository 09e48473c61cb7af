"""A scratch project to run the command in."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from lockcheck.cli import main

_FUNCTION = """
int {name}(struct pump *p)
{{
	mutex_lock(&p->lock);
	if (p->strokes > 99) {{
		{unlock}
		return -1;
	}}
	p->strokes++;
	mutex_unlock(&p->lock);
	return 0;
}}
"""


class Run(NamedTuple):
    status: int
    out: str
    err: str


class Project:
    def __init__(self, root: Path, capture: pytest.CaptureFixture[str]) -> None:
        self.root = root
        self._capture = capture

    def write(self, name: str, text: str) -> Path:
        file = self.root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")
        return file

    def driver(self, name: str, *functions: str) -> Path:
        """A C file with these functions. Those whose names start with `leak` leak a lock."""
        bodies = (
            _FUNCTION.format(name=function, unlock="" if function.startswith("leak") else "mutex_unlock(&p->lock);")
            for function in functions
        )
        return self.write(name, "struct pump { struct mutex lock; int strokes; };\n" + "".join(bodies))

    def edit(self, name: str, old: str, new: str) -> None:
        text = (self.root / name).read_text("utf-8")
        assert old in text
        self.write(name, text.replace(old, new, 1))

    def run(self, *words: str, command=main) -> Run:
        status = command(list(words))
        return Run(status, *self._capture.readouterr())

    def found(self, *words: str) -> list[str]:
        """Each finding as `path:function`."""
        run = self.run("--format", "json", *words)
        assert run.status in (0, 1), run.err
        return [f"{finding['path']}:{finding['function']}" for finding in json.loads(run.out)["findings"]]

    def git(self, *words: str) -> str:
        return subprocess.run(["git", *words], check=True, capture_output=True, text=True).stdout

    def commit(self) -> None:
        self.git("add", "-A")
        self.git("commit", "--no-verify", "-m", "change")


@pytest.fixture
def project(tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]) -> Project:
    for name in list(os.environ):
        if name.startswith(("GIT_", "GITHUB_", "LOCKCHECK_", "PRE_COMMIT")) or name.endswith("_COLOR"):
            monkeypatch.delenv(name)
    settings = tmp_path / "gitconfig"
    settings.write_text("[user]\nname = test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    monkeypatch.setenv("LOCKCHECK_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    # One folder down, so that a search for callers that goes outward does not reach other tests' files at once.
    root = tmp_path / "project"
    root.mkdir()
    monkeypatch.chdir(root)
    return Project(root, capsys)


@pytest.fixture
def repository(project: Project) -> Project:
    project.git("init")
    return project
