"""What the names of functions say about locking. The tables are by direction: True is for taking."""

import re

_TAKING = (
    "lock|acquire|begin|start|enter|grab|claim|down|pause|freeze|disable|prepare|pre|get|hold|take|open|first|save"
)
_GIVING = (
    "unlock|release|end|stop|exit|ungrab|unclaim|up|resume|unfreeze|thaw|enable|finish|post|put|drop|leave|done|restore"
)
SAYS = {
    True: re.compile(rf"(?:^|_)(?:{_TAKING}|\w*(?<!un)(?<![bc])lock|locks)(?:_|\d|$)", re.I),
    False: re.compile(rf"(?:^|_)(?:{_GIVING}|\w*unlock|unlocks)(?:_|\d|$)", re.I),
}
LOCKS = {
    True: re.compile(r"(?<!un)(?<![bc])lock(?!ed)|acquire|_begin", re.I),
    False: re.compile(r"unlock(?!ed)|_end$", re.I),
}
NAMED_FOR_IT = {
    True: re.compile(r"(?:^|_|\.)(?:try|re)?(?:lock|acquire)(?:_|@|$)|_locked$|(?<!un)(?<![bc])lock[2n]$", re.I),
    False: re.compile(r"(?:^|_|\.)unlock(?:_|@|$)", re.I),
}


def differ_by_a_word(first: str, second: str) -> bool:
    one, other = (set(name.lower().split("_")) - {""} for name in (first, second))
    return len(one - other) <= 1 and len(other - one) <= 1 and bool(one & other)
