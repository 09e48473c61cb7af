"""Facts as bytes, for the cache and for the way back from a worker."""

import io
import os
import pickle
import sys
from collections.abc import Iterable
from hashlib import sha1
from importlib.util import find_spec
from typing import Any

import lockcheck


class _FactsOnly(pickle.Unpickler):
    """A cache folder may come from elsewhere, as in CI, so it can name only this program's own data types."""

    def find_class(self, module: str, name: str) -> Any:
        if module in ("lockcheck.ir.facts", "lockcheck.ir.summary", "lockcheck.ir.graph", "lockcheck.ir.results"):
            found = getattr(sys.modules[module], name, None)
            if isinstance(found, type) and found.__module__ == module:
                return found
        raise pickle.UnpicklingError(f"{module}.{name} is no fact")


def pack(value: object) -> bytes:
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


def unpack(data: bytes | None) -> Any:
    """None if there is nothing, or nothing sound."""
    try:
        return _FactsOnly(io.BytesIO(data)).load() if data else None
    except Exception:
        return None


def key(*parts: bytes | str) -> bytes:
    joined = b"\0".join(part if isinstance(part, bytes) else os.fsencode(part) for part in parts)
    return sha1(joined, usedforsecurity=False).digest()


def room_files(*rooms: str) -> list[str]:
    folders = [os.path.join(os.path.dirname(lockcheck.__file__), room) for room in rooms]
    return sorted(os.path.join(folder, name) for folder in folders for name in os.listdir(folder) if name[-3:] == ".py")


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
