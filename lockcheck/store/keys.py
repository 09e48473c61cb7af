"""Cache keys: digests of content, lockcheck's own code included."""

import os
import sys
from collections.abc import Iterable
from hashlib import sha1
from importlib.util import find_spec

_PACKAGE = os.path.dirname(os.path.dirname(__file__))


def key(*parts: bytes | str) -> bytes:
    joined = b"\0".join(part if isinstance(part, bytes) else os.fsencode(part) for part in parts)
    return sha1(joined, usedforsecurity=False).digest()


def room_files(*rooms: str) -> list[str]:
    walks = (os.walk(os.path.join(_PACKAGE, room)) for room in rooms)
    return sorted(
        os.path.join(at, name) for walk in walks for at, _, names in walk for name in names if name[-3:] == ".py"
    )


def parser_digest() -> bytes:
    """Of the compiled parts of tree-sitter and its grammar, which is quicker than asking for their versions."""
    binaries = []
    for package in ("tree_sitter", "tree_sitter_c"):
        spec = find_spec(package)
        for folder in (spec and spec.submodule_search_locations) or ():
            binaries += [os.path.join(folder, name) for name in os.listdir(folder) if name.endswith((".so", ".pyd"))]
    return code_digest(sorted(binaries))


def code_digest(files: Iterable[str]) -> bytes:
    """So that no change of code meets an old result."""
    contents = [sys.version.encode()]
    for path in files:
        with open(path, "rb") as file:
            contents.append(file.read())
    return key(*contents)
