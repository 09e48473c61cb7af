"""What a path asks of the arguments of its function, and of the objects that they point to."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import product
from typing import NamedTuple, TypeVar

from lockcheck.ir.ranges import NONZERO, Range, constraint
from lockcheck.ir.terms import CONST, OP, Term

NEW_OBJECT = -1
"""Stands in for a parameter: the object that the function makes for its caller."""
ALL_BITS = -1
_MOST_WAYS = 4
"""A budget: of more alternatives, only what they all ask for is kept."""
_WIDTHS = (0xFF, 0xFFFF, 0xFFFFFFFF, (1 << 64) - 1)


class Numbers(NamedTuple):
    listed: frozenset[int]
    excluded: bool
    """The set is all numbers but those listed."""

    def has(self, number: int) -> bool:
        """A negative number may have been stored in an unsigned type of any width."""
        forms = (number, *(number & width for width in _WIDTHS)) if number < 0 else (number,)
        return any((form in self.listed) != self.excluded for form in forms)

    def complement(self) -> "Numbers":
        return Numbers(self.listed, not self.excluded)

    def common(self, other: "Numbers") -> "Numbers":
        if self.excluded:
            return Numbers(self.listed | other.listed, True) if other.excluded else other.common(self)
        return Numbers(self.listed - other.listed if other.excluded else self.listed & other.listed, False)

    def union(self, other: "Numbers") -> "Numbers":
        return self.complement().common(other.complement()).complement()


NOT_ZERO = Numbers(frozenset((0,)), True)
ONLY_ZERO = NOT_ZERO.complement()
ANOTHER_OBJECT = Numbers(frozenset(), True)
"""Of a member: anything but the address of the object that it lies in."""


class Question(NamedTuple):
    """Whether a value, or a member that is reached from it, can be one of some numbers."""

    numbers: Numbers
    bits: int = ALL_BITS
    """Those that are looked at."""
    path: tuple[str, ...] = ()
    """The fields that are loaded, each from the value before it."""
    homes: int = 0
    """If any: the value must point into one of these."""
    function: str = ""
    """If any: the value must be this one."""

    @property
    def stored(self) -> "Question":
        """What is asked of a value that is stored in the first member."""
        return self._replace(path=self.path[1:])

    @property
    def is_of_an_object(self) -> bool:
        return bool(self.path or self.homes)

    def is_met_by(self, number: int) -> bool:
        return not (self.path or self.homes or self.function) and self.numbers.has(number & self.bits)


class Ask(NamedTuple):
    parameter: int
    question: Question


class Ways(NamedTuple):
    """Any of them would do."""

    ways: frozenset[frozenset[Ask]]


Wish = frozenset[Ask | Ways]
"""All of them must be met. None stands for a wish that nothing meets."""
NO_WISH: Wish = frozenset()
_Item = TypeVar("_Item", bound=Ask | Ways | frozenset[Ask])


def asked_by(test: Term, truth: bool) -> tuple[Term, Question] | None:
    """What an outcome of a test asks of one term. None for a comparison of sizes."""
    term, values = constraint(test, truth)
    if (numbers := _numbers(values)) is None:
        return None
    if term[:2] == (OP, "&") and term[3][0] == CONST and term[3][1]:
        return term[2], Question(numbers if numbers.has(0) else NOT_ZERO, term[3][1])
    return term, Question(numbers)


def _numbers(values: Range) -> Numbers | None:
    if values[0] == values[1]:
        return Numbers(frozenset(values[:1]), False)
    return Numbers(values[2], True) if values[:2] == NONZERO[:2] else None


@lru_cache(maxsize=50_000)
def in_order(items: frozenset[_Item]) -> list[_Item]:
    """What `either` keeps depends on what it is given first, and must not depend on hashes."""
    return sorted(items, key=_spelt)


@lru_cache(maxsize=50_000)
def _spelt(item: Ask | Ways | frozenset[Ask]) -> str:
    if isinstance(item, Ask):
        listed, excluded = item.question.numbers
        return repr((item.parameter, sorted(listed), excluded, item.question[1:]))
    return repr(sorted(map(_spelt, item.ways if isinstance(item, Ways) else item)))


def _asks(wish: Wish) -> frozenset[Ask]:
    return frozenset(item for item in wish if isinstance(item, Ask))


@lru_cache(maxsize=50_000)
def both(first: Wish | None, second: Wish | None) -> Wish | None:
    if first is None or second is None:
        return None
    if not first or not second or first == second:
        return first or second
    merged: dict[object, Ask] = {}
    asks = _asks(first | second)
    for parameter, question in asks:
        # A member may change between two tests.
        key = (
            (parameter, question)
            if question.path
            else (parameter, question.bits, question.function, not question.homes)
        )
        if other := merged.get(key):
            numbers, homes = question.numbers.common(other.question.numbers), question.homes & other.question.homes
            if not (numbers.listed or numbers.excluded) or (question.homes and not homes):
                return None
            question = question._replace(numbers=numbers, homes=homes)
        merged[key] = Ask(parameter, question)
    return (first | second).difference(asks).union(merged.values())


@lru_cache(maxsize=50_000)
def common(first: Wish | None, second: Wish | None) -> Wish | None:
    """What both ask for."""
    if first is None or second is None:
        return second if first is None else first
    found = set(first & second)
    for (parameter, ours), (other, theirs) in product(_asks(first - second), _asks(second - first)):
        if parameter != other:
            continue
        if ours.homes and theirs.homes and ours.path == theirs.path:
            found.add(Ask(parameter, ours._replace(homes=ours.homes | theirs.homes)))
        elif ours[1:] == theirs[1:] and (numbers := ours.numbers.union(theirs.numbers)).listed:
            found.add(Ask(parameter, ours._replace(numbers=numbers)))
    return frozenset(found)


@lru_cache(maxsize=50_000)
def either(first: Wish | None, second: Wish | None) -> Wish | None:
    """Also that one of the rests is met, where those are few."""
    shared = common(first, second)
    if first is None or second is None or shared is None or first <= second or second <= first:
        return shared
    ways = {*_ways(first - second), *_ways(second - first)}
    ways = {way for way in ways if not any(other < way for other in ways)}
    is_always_so = any(frozenset((_opposite(*way),)) in ways for way in ways if len(way) == 1)
    return shared if is_always_so or not all(ways) or len(ways) > _MOST_WAYS else shared | {Ways(frozenset(ways))}


def _opposite(ask: Ask) -> Ask:
    return Ask(ask.parameter, ask.question._replace(numbers=ask.question.numbers.complement()))


def _ways(wish: Wish) -> frozenset[frozenset[Ask]]:
    if not (asks := _asks(wish)) and len(wish) == 1 and isinstance(only := next(iter(wish)), Ways):
        return only.ways
    return frozenset((asks,))


def only_if(is_possible: object) -> Wish | None:
    return NO_WISH if is_possible else None


def any_of(
    wishes: Iterable[Wish | None], join: Callable[[Wish | None, Wish | None], Wish | None] = either
) -> Wish | None:
    found = None
    for wish in wishes:
        if (found := join(found, wish)) == NO_WISH:
            break
    return found


def all_of(wishes: Iterable[Wish | None]) -> Wish | None:
    found: Wish | None = NO_WISH
    for wish in wishes:
        if (found := both(found, wish)) is None:
            break
    return found
