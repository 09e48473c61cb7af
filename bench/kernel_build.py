"""Configures a kernel for the tools that need it, and asks kbuild how it would call them. Nothing is compiled."""

import shlex
import subprocess
from pathlib import Path

_NOT_BUILT = {"arch", "include", "rust", "scripts", "tools", "usr"}
# These need programs beyond a C compiler, or turn warnings into failures.
_LEFT_OFF = ("GCC_PLUGINS", "RUST", "WERROR")


def default_tree() -> Path:
    return Path(subprocess.check_output([Path(__file__).with_name("kernel-tree"), "6.12"], text=True).strip())


def _make(tree: Path, build: Path, *words: str) -> list[str]:
    return ["make", "--silent", "-C", str(tree), f"O={build}", *words]


def configure(tree: Path, build: Path) -> None:
    """With every driver on. Only `build` is written to, and a second call reuses it."""
    build.mkdir(parents=True, exist_ok=True)
    if not (build / ".config").exists():
        (build / "fixed.config").write_text("".join(f"CONFIG_{name}=n\n" for name in _LEFT_OFF))
        subprocess.run(_make(tree, build, f"KCONFIG_ALLCONFIG={build}/fixed.config", "allmodconfig"), check=True)
    subprocess.run(_make(tree, build, "prepare"), check=True)


def commands(tree: Path, build: Path, folder: Path, program: str) -> dict[Path, list[str]]:
    """For each C file that kbuild would build under `folder`, its `gcc` or `sparse` command, to be run in `build`."""
    targets = [f"{folder}/"]
    if folder == Path():
        tops = sorted(makefile.parent.name for makefile in tree.glob("*/Makefile"))
        targets = ["arch/x86/", *(f"{name}/" for name in tops if name not in _NOT_BUILT)]
    found = {}
    dry_run = _make(tree, build, "--dry-run", "--keep-going", "C=2", *targets)
    with subprocess.Popen(dry_run, stdout=subprocess.PIPE, text=True) as make:
        for line in make.stdout or ():
            if f"; {program} " in line:
                words = shlex.split(program + " " + line.partition(f"; {program} ")[2].partition(" ; ")[0])
                source = Path(words[-1])
                if source.suffix == ".c" and source.is_relative_to(tree / folder):
                    found[source.resolve()] = words
    if not found:
        raise SystemExit(f"kbuild builds no C file under {folder}")
    return dict(sorted(found.items()))
