"""What a member may hold with no store that names it: zero at first, or anything once its struct is overwritten."""

from collections.abc import Iterator
from functools import cache

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.terms import ANY, LOAD, LOCAL, OUTER, PARAM, ZERO, Term, object_of
from lockcheck.link.sorts.body import Body, Store, field_of, folder_of
from lockcheck.link.sorts.homes import Homes, union

_Pointer = tuple[Body, Term]


class Contents:
    def __init__(self, homes: Homes) -> None:
        self.homes, self.bodies = homes, homes.bodies
        self.blank = cache(self._blank)
        stores = [store for stores in self.bodies.stores.values() for store in stores]
        self._copied = union(homes.made(store.point.body, store.address) for store in filter(_fills_a_local, stores))
        self._clones = [clone for store in self.bodies.stores.get("", ()) for clone in self._cloned(store)]
        """The new objects that only a copy fills, so that no store tells their struct. Each with its originals."""
        self.overwritten = self._reached([(s.point.body, s.address) for s in stores if self._may_overwrite(s)])
        """The homes in which a part may be written as a whole. It is an embedded struct, a provider's folder for the
        struct that it puts around a shared one, or empty for all of the object."""
        # Whoever gets hold of a local may fill it.
        given_away = self._reached(homes.given_away)
        variables = homes.variables()
        for part, found in given_away.items():
            self.overwritten[part] = self.overwritten.get(part, 0) | found & variables

    def clones_of(self, originals: int) -> int:
        return union(clone for source, clone in self._clones if source & originals)

    def overwritten_around(self, field: str) -> int:
        """What a provider does to its own struct is not done to a rival's, nor to the shared one inside it."""
        stores = self.bodies.stores[field] if self.bodies.is_private(field) else ()
        folders = {folder_of(store.point.body.function) for store in stores}
        return union(map(self.overwritten.get, ("", *folders))) | self._copied & self.blank(field)

    def _blank(self, field: str) -> int:
        """The homes in which it may not have been set when the object is first used."""
        homes = self.homes

        def is_set(body: Body, whole: Term) -> bool:
            return homes.is_made_in(body, whole) and body.sets_first(whole, field)

        def left_unset(item: _Pointer) -> Iterator[_Pointer]:
            return (each for each in homes.returned_for(item) if homes.is_new(*each) and not is_set(*each))

        def is_always_set(home: _Pointer) -> bool:
            return is_set(*home) or not any(homes.is_allocated(*each) for each in reachable([home], left_unset))

        setters = ((point.body, object_of(address)) for point, address, *_ in self.bodies.stores.get(field, ()))
        made = reachable([each for each in setters if is_set(*each)], homes.handed_back)
        return ~union(homes.made(*each) for each in made if not homes.is_for_a_caller(*each) and is_always_set(each))

    def _cloned(self, store: Store) -> Iterator[tuple[int, int]]:
        """Bytes that a call copies from who knows where are taken to be a buffer's."""
        body, homes = store.point.body, self.homes
        source = body.read_from(store.value)
        is_a_clone = homes.is_allocated(body, store.address) and len(body.stores[store.address]) == 1
        if is_a_clone and source != ANY and not field_of(source):
            is_by_a_call = getattr(store.step, "span", None) in body.calls
            yield (homes.passed_down if is_by_a_call else homes.of)(body, source), homes.made(body, store.address)

    def _may_overwrite(self, store: Store) -> bool:
        """The stores of a pointer's targets count by themselves, and a wiped object is as a new one."""
        is_through_a_pointer = getattr(store.step, "indirect", False)
        is_wiped = store.value == ZERO and self.homes.is_made_in(store.point.body, object_of(store.address))
        return not (store.lent or is_through_a_pointer or is_wiped or _fills_a_local(store))

    def _reached(self, pointers: list[_Pointer]) -> dict[str, int]:
        """Their homes, by the part that they point to. One that is not known is taken to lead to a buffer."""
        found: dict[str, int] = {}
        for body, pointer in reachable(pointers, self._sources):
            part, whole = self._part(body, pointer), object_of(pointer)
            if part or (whole[0] != PARAM and body.inputs(whole) is None):
                homes = self.homes.of(body, pointer) if field_of(pointer) else self.homes.passed_down(body, pointer)
                found[part] = found.get(part, 0) | homes
        return found

    def _part(self, body: Body, pointer: Term) -> str:
        is_a_providers = pointer[0] == OUTER and self.bodies.is_private(pointer[2])
        return folder_of(body.function) if is_a_providers else field_of(pointer)

    def _sources(self, item: _Pointer) -> Iterator[_Pointer]:
        """What a module reads from a `void *` is what it has put there."""
        body, whole = item[0], object_of(item[1])
        if not self._part(*item):
            yield from ((body, each) for each in body.inputs(whole) or ())
            yield from ((point.body, term) for point, term in self.bodies.given(body, whole))
            field = field_of(whole[1]) if whole[0] == LOAD else ""
            for store in self.bodies.stores.get(field, ()) if field else ():
                if store.retargets or folder_of(store.point.body.function) == folder_of(body.function):
                    yield store.point.body, store.value


def _fills_a_local(store: Store) -> bool:
    return store.address[0] == LOCAL and store.replaces and store.value != ZERO
