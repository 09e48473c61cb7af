"""Which providers fail a test of what they say of themselves.

A framework has each provider describe itself through some operation, and by the operations that it has. Its clients
test that description.
"""

import os
from collections.abc import Iterator
from functools import cache

from lockcheck.ir.facts import Function
from lockcheck.ir.lock_classes import owner_of
from lockcheck.ir.terms import PARAM, ZERO
from lockcheck.link.sorts.body import Store, field_of, folder_of
from lockcheck.link.sorts.members import Members
from lockcheck.link.sorts.wishes import NOT_ZERO, Question

Folders = frozenset[str]
"""A provider is taken to lie within one."""
NOBODY: Folders = frozenset()


class Descriptions:
    def __init__(self, members: Members) -> None:
        self.members, self.bodies, self.providers = members, members.bodies, members.bodies.providers
        self._linked: dict[str, set[str]] = {}
        """For each folder, those that its files are linked against, and itself."""
        for function in {body.function.path: body.function for body in self.bodies.of.values()}.values():
            folders = map(os.path.dirname, self.providers.linked_with(function))
            self._linked.setdefault(folder_of(function), set()).update(folders)
        self._peers = cache(self._peers_of)
        self._slots = {field: slot for field in self.bodies.stores if (slot := self._describing(field))}
        self.rivals = {owner_of(slot): self._peers(owner_of(slot)) for slot in self._slots.values()}
        """For each table of operations through which providers describe themselves, those providers."""
        self.failing = cache(self._failing)

    def served(self, folder: str, peers: Folders) -> Folders:
        """The providers that a folder's code may work for: itself, those built on it, or the one it is built on."""
        return frozenset(peer for peer in peers if folder in self._linked[peer]) or peers & self._linked.get(
            folder, set()
        )

    def _peers_of(self, table: str) -> Folders:
        """A library that fills in operations for others is no provider itself."""
        slots = [slot for slot in self.bodies.pointers.targets if owner_of(slot) == table]
        framework = {folder_of(f) for slot in slots for f in self.providers.graph.through(slot)}
        folders = {folder_of(f) for slot in slots for f in self.bodies.pointers.of(slot)} & self._linked.keys()
        used = {other for folder in folders for other in self._linked[folder] if other != folder}
        return frozenset(folders - used) if framework & used else NOBODY

    def _describing(self, field: str) -> str:
        """The operation whose targets store a field in what they are given, if others leave it to the providers."""
        if self.bodies.is_hidden(field) or self.bodies.is_private(field):
            return ""
        pointers, stores = self.bodies.pointers, self.bodies.stores[field]
        setters = (store.point.body.function for store in stores if store.address[1][0] == PARAM)
        for slot in sorted({slot for f in setters for slot in pointers.slots_of.get(f, ())} - pointers.registered):
            peers = self._peers(owner_of(slot)) if self._fills_a_member(slot, field) else NOBODY
            served = (self.served(folder_of(store.point.body.function), peers) for store in stores)
            if len(peers) > 1 and all(NOBODY < each < peers for each in served):
                return slot
        return ""

    def _fills_a_member(self, slot: str, field: str) -> bool:
        """Whether the framework keeps the answer in an object of its own."""
        stores = (store for store in self.bodies.stores[field] if self._is_by(slot, store))
        given = (term for store in stores for _, term in self.bodies.given(store.point.body, store.address[1]))
        return self.bodies.is_all_read(slot) and any(map(field_of, given))

    def _is_by(self, slot: str, store: Store) -> bool:
        return store.address[1][0] == PARAM and store.point.body.function in self.bodies.pointers.of(slot)

    def _failing(self, field: str, question: Question) -> Folders:
        if question.numbers.has(0) or not field:
            return NOBODY
        if field in self._slots:
            peers = self.rivals[owner_of(self._slots[field])]
            givers = [*self._givers(field, question, ()), *self._copiers(field)]
        elif (
            question == Question(NOT_ZERO)
            and self.bodies.pointers.of(field)
            and field not in self.bodies.pointers.registered
        ):
            peers, givers = self.rivals.get(owner_of(field), NOBODY), list(self.bodies.pointers.of(field))
        else:
            return NOBODY
        return peers.difference(*(self.served(folder_of(giver), peers) or peers for giver in givers))

    def _givers(self, field: str, question: Question, passed: tuple[str, ...]) -> Iterator[Function]:
        """The functions that store such a value. A library may take it from a member that its users fill."""
        for store in self.bodies.stores[field]:
            source = field_of(store.point.body.read_from(store.value))
            users = (folder_of(s.point.body.function) for s in self.bodies.stores.get(source, ()))
            is_theirs = all(folder_of(store.point.body.function) in self._linked.get(user, ()) for user in users)
            if not self.bodies.is_hidden(source) and is_theirs and source not in passed:
                yield from self._givers(source, question, (*passed, field))
            elif self.members.to_store(store, question) is not None:
                yield store.point.body.function

    def _copiers(self, field: str) -> Iterator[Function]:
        """The operations that may fill the description as a whole, and not from one that was filled by member."""
        slot = self._slots[field]
        places = {store.address[1] for store in self.bodies.stores[field] if self._is_by(slot, store)}
        for function in self.bodies.pointers.of(slot):
            body = self.bodies.of.get(function)
            if body is None or any(self._is_raw(s) for place in places for s in body.stores.get(place, ())):
                yield function

    def _is_raw(self, store: Store) -> bool:
        if field_of(store.address) or store.value == ZERO:
            return False
        source = field_of(store.point.body.read_from(store.value))
        return not source or any(s.value != ZERO and not s.lent for s in self.bodies.stores.get(source, ()))
