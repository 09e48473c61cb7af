"""A scratch folder that holds the kiln driver and its reports."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from lockcheck.cli import main

DATA = Path(__file__).parent / "data"


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self) -> Any:
        assert self.status in (0, 1), self.err
        return json.loads(self.out)


@pytest.fixture
def lockcheck(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> Callable[..., Run]:
    """Runs the command in that folder."""
    monkeypatch.chdir(shutil.copytree(DATA, tmp_path / "project"))
    monkeypatch.delenv("FORCE_COLOR", raising=False)

    def run(*words: str) -> Run:
        return Run(main([*words, "--jobs", "1", "--no-cache"]), *capsys.readouterr())

    return run


@pytest.fixture
def needs_dot() -> None:
    if not shutil.which("dot"):
        pytest.skip("Graphviz is not installed")
