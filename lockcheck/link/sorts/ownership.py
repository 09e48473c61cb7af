"""Who can have an object when it is stored in: only the code that is making it, or any."""

from collections.abc import Iterator
from functools import cache, cached_property

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.fixpoints import Fixpoint, or_else
from lockcheck.ir.lock_classes import owner_of
from lockcheck.ir.terms import CONST, LOAD, LOCAL, PARAM, ZERO, Term, object_of
from lockcheck.link.sorts.bodies import Bodies
from lockcheck.link.sorts.body import Body, Store, field_of, folder_of


class Ownership:
    def __init__(self, bodies: Bodies) -> None:
        self.bodies = bodies
        self._ask = Fixpoint[bool](or_else).ask
        self._keepers = bodies.with_passers((body, each) for body in bodies.of.values() for each in body.escapes)
        self.is_all_seen = cache(self._is_all_seen)
        self.overwritten = self._overwritten()
        """The pointer fields whose objects may be written as a whole, each with the folders where that is done."""

    def is_owned(self, field: str) -> bool:
        """Whether the code that makes and changes its struct was read."""
        return self.bodies.is_private(field) or owner_of(field) in self._made

    def _is_all_seen(self, field: str) -> bool:
        """Whether no unread code stores in it: it is private, or only those who make or export its struct set it."""
        stores = [store for store in self.bodies.stores.get(field, ()) if store.value[0] != CONST]
        return self.bodies.is_private(field) or (bool(stores) and all(map(self._is_by_its_owner, stores)))

    def is_live(self, store: Store) -> bool:
        """Whether it may be to an object that neither its function has made, nor a caller that passes it down."""
        body = store.point.body
        return any(self._ask(self._is_old, body, each) for each in body.objects(store.address))

    def has_escaped(self, body: Body, whole: Term, by: tuple[int, int]) -> bool:
        """Whether the function or a callee may have let others get hold of an object, before some point."""
        if whole in body.escapes and body.escapes[whole].order < by:
            return True
        uses = (use for use in body.uses.get(whole, ()) if use.point.order < by)
        return any((to, (PARAM, use.position)) in self._keepers for use in uses for to in self.bodies.targets[use.call])

    def may_be_null(self, body: Body, pointer: Term) -> bool:
        """Whether the function or a caller writes a null pointer for it."""
        return self._ask(self._is_given_null, body, pointer) is not None

    @cached_property
    def _made(self) -> set[str]:
        """The structs that some function allocates and fills."""
        stores = (store for field, stores in self.bodies.stores.items() if field for store in stores)
        own = (store for store in stores if store.address[1] in store.point.body.results and not self.is_live(store))
        return {owner_of(field_of(store.address)) for store in own}

    def _is_by_its_owner(self, store: Store) -> bool:
        body = store.point.body
        is_made_here = object_of(store.address) in body.results and not self.is_live(store)
        return is_made_here or self.bodies.symbols.is_exported(body.function)

    def _is_old(self, body: Body, whole: Term) -> bool | None:
        if whole[0] != PARAM:
            return None if whole[0] == LOCAL else self._is_found(body, whole)
        passed = self.bodies.passed(body, whole)
        # In unread code an inline function's store is that code's own.
        is_open = body in self.bodies.open and not (body.function.path.endswith(".h") and body in self.bodies.callers)
        return is_open or any(self._ask(self._is_old, *item) for item in passed) or None

    def _is_found(self, body: Body, whole: Term) -> bool | None:
        """None for the result of a call that makes an object."""
        if whole not in body.results:
            return True
        call = body.results[whole][1]
        if call not in self.bodies.targets:
            primitive = None if call.indirect else self.bodies.symbols.knowledge.calls.get(call.callee)
            return None if primitive and primitive.returns == "fresh" else True
        targets = self.bodies.targets[call]
        returned = ((to, each) for to in targets for _, result in to.returns for each in to.objects(result))
        return any(self._ask(self._is_found, *item) for item in returned) or None

    def _is_given_null(self, body: Body, pointer: Term) -> bool | None:
        choices = body.choices(pointer)
        given = ((point.body, object_of(term)) for choice in choices for point, term in self.bodies.given(body, choice))
        return ZERO in choices or any(self._ask(self._is_given_null, *item) for item in given) or None

    def _overwritten(self) -> dict[str, set[str]]:
        def wholes(body: Body, pointer: Term) -> Iterator[tuple[Body, Term]]:
            return ((body, each) for each in body.objects(pointer) if not field_of(pointer))

        def passers(item: tuple[Body, Term]) -> Iterator[tuple[Body, Term]]:
            return (whole for point, given in self.bodies.given(*item) for whole in wholes(point.body, given))

        written: dict[str, list[tuple[Body, Term]]] = {}
        for (body, block, at), address, _, _ in self.bodies.stores.get("", ()):
            # The stores of a pointer's targets count as live, wherever those were read.
            if not getattr(block.code[at], "indirect", False):
                written.setdefault(folder_of(body.function), []).extend(wholes(body, address))
        found: dict[str, set[str]] = {}
        for folder, own in written.items():
            for _, whole in reachable(own, passers):
                if whole[0] == LOAD:
                    found.setdefault(field_of(whole[1]), set()).add(folder)
        return found
