"""Which objects a pointer may point into.

Objects are told apart by their *home*: a local variable, or the last call that returns them while they are new. So what
a framework makes for one client is not taken for what it makes for another. A set of homes is a number, with a bit
for each.
"""

import os
from collections.abc import Iterable, Iterator
from functools import cache, reduce
from operator import or_

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.fixpoints import Fixpoint
from lockcheck.ir.lock_classes import owner_of
from lockcheck.ir.terms import CONST, FUNCTION, GLOBAL, LOAD, LOCAL, PARAM, Term, object_of
from lockcheck.link.sorts.bodies import Bodies
from lockcheck.link.sorts.body import Body, Store, field_of, folder_of, members_of

UNREAD, STATIC, _UNKNOWN = 1, 2, 4
"""The objects of code that was not read, and the global ones. The last stands for any that was lost sight of."""
_KNOWN = ~(UNREAD | STATIC | _UNKNOWN)


def union(sets: Iterable[int | None]) -> int:
    return reduce(or_, filter(None, sets), 0)


class Homes:
    def __init__(self, bodies: Bodies) -> None:
        self.bodies = bodies
        self._ask = Fixpoint[int](lambda first, second: union((first, second))).ask
        self._bits: dict[tuple[Body, Term], int] = {}
        self._last = _UNKNOWN
        self._clients = self._clients_by_framework()
        self._for_a_client: dict[str, dict[str, int]] = {}
        """By the framework's file: the homes of what it makes by itself, for the client that it hands them to."""
        self.of, self.is_new = cache(self._of), cache(self._is_new)
        self.is_followed, self.is_all_seen = cache(self._is_followed), cache(self._is_all_seen)
        self._stored_in, self._makers = cache(self._homes_stored_in), cache(self._folders_making)
        self._stores: dict[str, list[Store]] = {}
        """By the struct."""
        self._made: set[str] = set()
        """The structs that read code makes and fills."""
        for field, stores in bodies.stores.items():
            for store in stores if field else ():
                for struct in set(map(owner_of, members_of(store.address))):
                    self._stores.setdefault(struct, []).append(store)
                if self.is_made_in(store.point.body, object_of(store.address)):
                    self._made.add(owner_of(field))
        # Bits are given out in this order, as wishes are sorted by them.
        for body in bodies.of.values():
            lent = (each for item in body.kept for each in body.objects(item.pointer))
            for whole in (*body.stores, *body.uses, *body.results, *body.returned, *lent):
                if self.is_made_in(body, whole):
                    self.made(body, whole)
        kept = ((body, item) for body in bodies.of.values() for item in body.kept)
        self.given_away = [(body, item.pointer) for body, item in kept if not self.is_followed(item.field)]
        returned = [(body, each) for body in bodies.open for each in body.returned if each[0] != PARAM]
        self._lost = union(self._into(*each) for each in (*self.given_away, *returned)) | UNREAD | STATIC

    def _of(self, body: Body, pointer: Term) -> int:
        return self._resolved(self._into(body, pointer))

    def found(self, body: Body, whole: Term) -> int:
        """Those of an object, unless it is new."""
        return self._resolved(self._ask(self._found, body, whole) or 0)

    def strangers(self, body: Body) -> int:
        """What code that was not read may pass to a function."""
        return self._resolved(self._strangers(body))

    def made(self, body: Body, whole: Term) -> int:
        """Those of a local or a new object."""
        return self._ask(self._made_for, body, whole) or 0

    def passed_down(self, body: Body, pointer: Term) -> int:
        """Those that it comes from by calls alone. A member may be a `void *` that holds objects of every type."""
        return union(self._ask(self._given, body, each) for each in body.objects(pointer))

    def variables(self) -> int:
        return union(bits for (_, whole), bits in self._bits.items() if whole[0] == LOCAL)

    def of_other_clients(self, callback: str) -> int:
        """Those that a framework hands to another client than the one with this function."""
        target = self.bodies.symbols.by_symbol.get(callback)
        path = target.path if target else ""
        asked = ((_client(path, framework), homes) for framework, homes in self._for_a_client.items())
        return union(bits for own, homes in asked if own in homes for client, bits in homes.items() if client != own)

    def is_for_a_caller(self, body: Body, whole: Term) -> bool:
        """Whether a new object is returned, or a framework's function attaches it to one of its client's."""
        if whole[0] == LOCAL or body not in self.bodies.callers:
            return False
        return whole in body.returned or (whole in body.attached and self.bodies.symbols.is_exported(body.function))

    def handed_back(self, item: tuple[Body, Term]) -> list[tuple[Body, Term]]:
        """The results as which callers get a new object."""
        callers = self.bodies.callers[item[0]] if self.is_for_a_caller(*item) else ()
        return [(point.body, call.result) for point, call in callers]

    def returned_for(self, item: tuple[Body, Term]) -> Iterator[tuple[Body, Term]]:
        """The objects that callees give for a result."""
        body, whole = item
        targets = self.bodies.targets.get(body.results[whole][1], ()) if whole in body.results else ()
        return ((target, each) for target in targets for each in target.returned)

    def is_made_in(self, body: Body, whole: Term) -> bool:
        return whole[0] == LOCAL or self.is_new(body, whole)

    def is_allocated(self, body: Body, whole: Term) -> bool:
        """By a primitive, and with nothing in it."""
        primitive = self.bodies.primitive(body.results[whole][1]) if whole in body.results else None
        return bool(primitive and primitive.blank)

    def is_late(self, store: Store) -> bool:
        """Whether it may be to an object that neither its function has made, nor a caller that passes it down."""
        body = store.point.body
        return any(self._ask(self._old, body, each) for each in body.objects(store.address))

    def is_static(self, field: str) -> bool:
        """Whether its struct may have an initialiser at file scope, which is not read."""
        return bool(self._stored_in(owner_of(field)) & STATIC)

    def with_a(self, struct: str) -> int:
        """The homes that are known to have one. Any other may be taken for it by a cast."""
        return self._stored_in(struct) & _KNOWN

    def _is_new(self, body: Body, whole: Term) -> bool:
        """Whether it may be."""
        return any(self.is_allocated(*each) for each in reachable([(body, whole)], self.returned_for))

    def _is_followed(self, field: str) -> bool:
        """Whether the code that makes and changes its struct was read. Other code is taken to have its own objects."""
        return not self.bodies.is_hidden(field) and (self.bodies.is_private(field) or owner_of(field) in self._made)

    def _is_all_seen(self, field: str) -> bool:
        """Whether no unread code stores in it: it is private, or only those who make its struct set it."""
        if not self.is_followed(field) or self.bodies.is_private(field):
            return self.is_followed(field)
        setters = {folder_of(s.point.body.function) for s in self.bodies.stores[field] if s.value[0] != CONST}
        return bool(setters) and setters <= self._makers(owner_of(field))

    def _homes_stored_in(self, struct: str) -> int:
        return union(self.passed_down(store.point.body, store.address) for store in self._stores.get(struct, ()))

    def _folders_making(self, struct: str) -> set[str]:
        filled = {(store.point.body, object_of(store.address)) for store in self._stores[struct]}
        return {folder_of(each[0].function) for each in filled if self.is_new(*each) and self.is_for_a_caller(*each)}

    def _clients_by_framework(self) -> dict[str, set[str]]:
        """For each file that alone stores some registered callback: whose functions those are."""
        found: dict[str, set[str]] = {}
        for slot in self.bodies.pointers.registered & self.bodies.stores.keys():
            framework, *others = {store.point.body.function.path for store in self.bodies.stores[slot]}
            paths = {function.path for function in self.bodies.pointers.of(slot)} - {framework}
            if paths and not others:
                found.setdefault(framework, set()).update(_client(path, framework) for path in paths)
        return found

    def _new_bit(self) -> int:
        self._last <<= 1
        return self._last

    def _made_for(self, body: Body, whole: Term) -> int:
        if self.is_for_a_caller(body, whole):
            unread = UNREAD if body in self.bodies.open else 0
            return union(self.made(*each) for each in self.handed_back((body, whole))) | unread
        if (body, whole) not in self._bits:
            self._bits[body, whole] = 0
            homes = self._for_a_client.setdefault(body.function.path, {}) if body.function.path in self._clients else {}
            for client in ("", *(sorted(self._clients.get(body.function.path, ())) if whole[0] != LOCAL else ())):
                homes[client] = homes.get(client, 0) | self._new_bit()
                self._bits[body, whole] |= self._last
        return self._bits[body, whole]

    def _resolved(self, homes: int) -> int:
        return (homes | self._lost) & ~_UNKNOWN if homes & _UNKNOWN else homes

    def _into(self, body: Body, pointer: Term) -> int:
        made = (self.made(body, each) for each in body.objects(pointer) if self.is_made_in(body, each))
        return union(made) | union(self._ask(self._found, body, each) for each in body.objects(pointer))

    def _given(self, body: Body, whole: Term) -> int:
        if self.is_made_in(body, whole):
            return self.made(body, whole)
        given = (self.passed_down(point.body, term) for point, term in self.bodies.given(body, whole))
        return STATIC if whole[0] == GLOBAL else union(given)

    def _old(self, body: Body, whole: Term) -> int:
        if whole[0] != PARAM:
            return self._ask(self._found, body, whole) or 0
        return self._strangers(body) | union(self._ask(self._old, *each) for each in self.bodies.passed((body, whole)))

    def _strangers(self, body: Body) -> int:
        return _UNKNOWN if body in self.bodies.called_back else UNREAD if body in self.bodies.open else 0

    def _found(self, body: Body, whole: Term) -> int:
        if whole[0] == PARAM:
            given = self.bodies.given(body, whole)
            return union(self._into(point.body, term) for point, term in given) | self._strangers(body)
        if whole[0] == LOAD:
            return self._ask(self._kept_in, field_of(whole[1])) or 0
        if whole[0] in (LOCAL, FUNCTION) or self.is_allocated(body, whole):
            return 0
        if whole not in body.results or (call := body.results[whole][1]) not in self.bodies.targets:
            return STATIC if whole[0] == GLOBAL else _UNKNOWN
        return union(
            self._into(body, call.arguments[each[1]])
            if each[0] == PARAM and each[1] < len(call.arguments)
            else self._ask(self._found, target, each)
            for target, each in self.returned_for((body, whole))
        )

    def _kept_in(self, field: str) -> int:
        stores = self.bodies.stores_in(field) if field else ()
        own = union(UNREAD if self._is_a_handle(s) else self._into(s.point.body, s.value) for s in stores)
        return own | (0 if self.is_all_seen(field) else UNREAD if self.is_followed(field) else _UNKNOWN)

    def _is_a_handle(self, store: Store) -> bool:
        """What unread code returns, and is put into a `void *` as it is, is taken to be that code's own."""
        _, call = store.point.body.results.get(store.value, (None, None))
        return bool(call and not (call in self.bodies.targets or self.bodies.primitive(call) or store.retargets))


def _client(path: str, framework: str) -> str:
    """A module's folder, or its file if it lies beside the framework."""
    return path if os.path.dirname(path) == os.path.dirname(framework) else os.path.dirname(path)
