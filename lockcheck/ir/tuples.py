"""A quick way to build the named tuples of which a run makes millions."""

from collections.abc import Callable
from typing import Any

make: Callable[[type[Any], tuple[Any, ...]], Any] = tuple.__new__
"""`make(Lock, fields)` is three times as fast as `Lock(*fields)`. It fills in no defaults and checks nothing."""
