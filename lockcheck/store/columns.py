"""Many values of one annotated type, as columns of scalars, and back.

The annotations drive it, so a type that gains a field needs no code here. Each step handles a whole column at the
speed of C, and checks on the way back that the column has the annotated type.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from enum import Enum
from functools import cache, partial
from itertools import chain, compress, islice, repeat, starmap
from operator import attrgetter, ne
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

from msgspec import NODEFAULT, structs

from lockcheck.ir.terms import Term
from lockcheck.store.interning import Interner, Sharing, sharing_of
from lockcheck.store.messagepack import decode_trees, encode_trees


class Layout(NamedTuple):
    split: Callable[[Sequence[Any]], Any]
    """Values to nested sequences of scalars."""
    join: Callable[[Any, Interner | None], Sequence[Any]]
    """The reverse, from nested lists. It raises an exception if they do not fit."""


@cache
def layout(kind: Any) -> Layout:
    origin, arguments = get_origin(kind), get_args(kind)
    share = sharing_of(kind)
    if kind in (int, bool):
        return _as_they_are(int, bool, share=share)
    if kind in (float, bytes, NoneType):
        return _as_they_are(kind, int) if kind is float else _as_they_are(kind)
    if kind is str:
        return _once_each(_as_they_are(str), share, by_value=True)
    if kind == Term:
        are_tuples = _as_they_are(tuple).join
        trees = Layout(encode_trees, lambda data, _: are_tuples(decode_trees(data), None))
        return _once_each(trees, share, by_value=True)
    if origin is Literal:
        return _choice(arguments)
    if origin in (Union, UnionType):
        return _union(arguments)
    if origin is dict:
        return _mapping(*arguments)
    if origin in (list, set):
        return _collection(origin, arguments[0])
    if origin is frozenset or (origin is tuple and arguments[-1] is ...):
        return _once_each(_collection(origin, arguments[0]), share, by_value=origin is frozenset)
    if origin is tuple:
        return _fixed_tuple(arguments)
    if isinstance(kind, type) and issubclass(kind, Enum):
        return _choice(tuple(kind))
    if hasattr(kind, "_fields") or hasattr(kind, "__struct_fields__"):
        return _once_each(_record(kind), share, by_value=False)
    raise TypeError(f"{kind} cannot be stored")


def _late(kind: Any) -> Callable[[], Layout]:
    """Looked up late, since a type may hold itself, and only once, since annotations are slow to hash."""
    return cache(partial(layout, kind))


def _as_they_are(*types: type, share: Sharing | None = None) -> Layout:
    are_allowed = frozenset(types).issuperset

    def join(values: Any, interner: Interner | None) -> Any:
        if type(values) is not list or not are_allowed(map(type, values)):
            raise ValueError(f"expected a column of {types[0].__name__}")
        return share(interner, values) if interner and share else values

    return Layout(lambda values: values, join)


def _once_each(inner: Layout, share: Sharing | None, by_value: bool) -> Layout:
    """What was one object comes back as one, or a run's facts would take several times the memory."""
    split_inner, join_inner = inner

    def split(values: Sequence[Any]) -> Any:
        if len(values) > 1:
            known: dict[Any, int] = {}
            numbers = [known.setdefault(key, len(known)) for key in (values if by_value else map(id, values))]
            if len(known) < len(values):
                return split_inner(
                    [*known] if by_value else [*dict(zip(numbers, values, strict=True)).values()]
                ), numbers
        return split_inner(values), None

    def join(stored: Any, interner: Interner | None) -> Sequence[Any]:
        distinct, numbers = stored
        values = join_inner(distinct, interner)
        if interner and share:
            values = share(interner, values)
        return values if numbers is None else list(map(values.__getitem__, numbers))

    return Layout(split, join)


def _choice(choices: tuple[Any, ...]) -> Layout:
    return Layout(
        lambda values: list(map(choices.index, values)), lambda stored, _: list(map(choices.__getitem__, stored))
    )


def _union(kinds: tuple[Any, ...]) -> Layout:
    """Its members are told apart by their class."""
    classes = [type(get_args(k)[0]) if get_origin(k) is Literal else get_origin(k) or k for k in kinds]
    if len(set(classes)) < len(classes):
        raise TypeError(f"values of {kinds} cannot be told apart")

    members = list(map(_late, kinds))

    @cache
    def tag_of(cls: type) -> int:
        return next(classes.index(base) for base in cls.__mro__ if base in classes)

    def split(values: Sequence[Any]) -> Any:
        tags = list(map(tag_of, map(type, values)))
        groups: list[list[Any]] = [[] for _ in kinds]
        for tag, value in zip(tags, values, strict=True):
            groups[tag].append(value)
        return tags, [member().split(group) if group else None for member, group in zip(members, groups, strict=True)]

    def join(stored: Any, interner: Interner | None) -> Sequence[Any]:
        tags, groups = stored
        pairs = zip(members, groups, strict=True)
        rest = [iter(member().join(group, interner) if group else ()) for member, group in pairs]
        return _counted(map(next, map(rest.__getitem__, tags)), len(tags))

    return Layout(split, join)


def _collection(make: Callable[[Iterable[Any]], Any], item: Any) -> Layout:
    of_items = _late(item)

    def split(values: Sequence[Collection[Any]]) -> Any:
        items = [*values[0]] if len(values) == 1 else [*chain.from_iterable(values)]
        return [*map(len, values)], of_items().split(items) if items else None

    def join(stored: Any, interner: Interner | None) -> Sequence[Any]:
        lengths, columns = stored
        items = () if columns is None else of_items().join(columns, interner)
        if sum(lengths) != len(items):
            raise ValueError("the lengths do not add up")
        return [make(items)] if len(lengths) == 1 else list(map(make, map(islice, repeat(iter(items)), lengths)))

    return Layout(split, join)


def _mapping(key: Any, value: Any) -> Layout:
    keys, values = _collection(tuple, key), _collection(tuple, value)

    def split(mappings: Sequence[dict[Any, Any]]) -> Any:
        return keys.split(mappings), values.split(list(map(dict.values, mappings)))

    def join(stored: Any, interner: Interner | None) -> Sequence[Any]:
        pairs = zip(keys.join(stored[0], interner), values.join(stored[1], interner), strict=True)
        return [dict(zip(*pair, strict=True)) for pair in pairs]

    return Layout(split, join)


def _fixed_tuple(kinds: tuple[Any, ...]) -> Layout:
    parts = list(map(_late, kinds))

    def split(values: Sequence[Any]) -> Any:
        return [part().split(column) for part, column in zip(parts, zip(*values, strict=True), strict=True)]

    def join(stored: Any, interner: Interner | None) -> Sequence[Any]:
        columns = [part().join(column, interner) for part, column in zip(parts, stored, strict=True)]
        return list(zip(*columns, strict=True))

    return Layout(split, join)


def _record(record: Any) -> Layout:
    """A named tuple or a struct. Most fields are mostly at their default, and such a column is left out."""
    is_tuple = issubclass(record, tuple)
    if is_tuple:
        defaults = {name: record._field_defaults.get(name, NODEFAULT) for name in record._fields}
    else:
        defaults = {field.name: field.default for field in structs.fields(record)}
    hints = get_type_hints(record)
    fields = [_late(hints[name]) for name in defaults]
    usual = list(defaults.values())
    required = {index for index, default in enumerate(usual) if default is NODEFAULT}
    row_of = attrgetter(*defaults)
    positions = range(len(fields))

    def split(values: Sequence[Any]) -> Any:
        count = len(values)
        rows = values if is_tuple else map(row_of, values) if len(fields) > 1 else zip(map(row_of, values))
        if count == 1:
            (row,) = rows
            columns = [(at, fields[at]().split((row[at],))) for at in compress(positions, map(ne, row, usual))]
        else:
            columns = [
                (at, fields[at]().split(column))
                for at, column in enumerate(zip(*rows, strict=True))
                if column[0] != usual[at] or column.count(usual[at]) < count
            ]
        # A byte for each row, so that no short input can ask for a vast table.
        return bytes(count), columns

    def join(stored: Any, interner: Interner | None) -> Sequence[Any]:
        ticks, given = stored
        count = len(ticks)
        columns: list[Iterable[Any]] = list(map(repeat, usual, repeat(count)))
        missing = required.copy()
        for index, column in given:
            columns[index] = fields[index]().join(column, interner)
            missing.discard(index)
        if missing:
            raise ValueError(f"a field of {record.__name__} is missing")
        rows = zip(*columns, strict=True)
        return list(map(tuple.__new__, repeat(record), rows) if is_tuple else starmap(record, rows))

    return Layout(split, join)


def _counted(values: Iterable[Any], count: int) -> list[Any]:
    found = list(values)
    if len(found) != count:
        raise ValueError("a column is too short")
    return found
