"""Facts as bytes, for the cache and for the way back from a worker."""

import io
import pickle
import sys
from typing import Any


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
