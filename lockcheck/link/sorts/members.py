"""In which homes a member can be what a test asks for.

A store counts for the homes whose callers can get to it with such a value. When it happens is left aside.
"""

from collections.abc import Iterator
from functools import cache

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.graph import Block
from lockcheck.ir.lock_classes import outermost_field, owner_of
from lockcheck.ir.terms import ANY, CONST, FIELD, INDEX, LOAD, LOCAL, OUTER, PARAM, Term, object_of
from lockcheck.link.sorts.bodies import Bodies
from lockcheck.link.sorts.body import Body, Point, Store, field_of, members_of
from lockcheck.link.sorts.contents import Contents
from lockcheck.link.sorts.homes import STATIC, UNREAD, Homes, union
from lockcheck.link.sorts.lists import Lists
from lockcheck.link.sorts.values import Values
from lockcheck.link.sorts.wishes import (
    NEW_OBJECT,
    NO_WISH,
    NOT_ZERO,
    Ask,
    Question,
    Wish,
    any_of,
    asked_by,
    both,
    in_order,
    only_if,
)

_MOST_LOADS = 2
"""A budget: a member that lies further from a pointer may hold anything."""
ANYWHERE = -1


class Members(Values):
    def __init__(self, bodies: Bodies) -> None:
        super().__init__(bodies)
        self._lists = Lists(bodies)
        self.homes = Homes(bodies)
        self._contents = Contents(self.homes)
        self.may_be_undone, self._setters = cache(self._may_be_undone), cache(self._objects_set)

    def wanted(self, question: Question) -> int:
        """The homes that answer a question about an object."""
        return self.surely(question) | ((question.path and self._ask(self._by_arguments, question)) or 0)

    def surely(self, question: Question) -> int:
        """Those that do so whatever the arguments of the function that has them."""
        return (self._ask(self._holding, question) or 0) if question.path else question.homes

    def can_be_met(self, body: Body, wish: Wish | None) -> bool:
        """By some caller, whether or not that was read."""
        if wish is None:
            return False
        homes: dict[int, int] = {}
        for item in in_order(wish):
            if not isinstance(item, Ask):
                if not any(self.can_be_met(body, way) for way in in_order(item.ways)):
                    return False
                continue
            if item.question.is_of_an_object:
                homes[item.parameter] = homes.get(item.parameter, ANYWHERE) & self.wanted(item.question)
            if not homes.get(item.parameter, ANYWHERE) or self._ask(self._from_callers, body, item) is None:
                return False
        return True

    def _from_callers(self, body: Body, ask: Ask) -> Wish | None:
        wishes = ((at.body, self.to_run(at, call, body, frozenset((ask,)))) for at, call in self.bodies.calls_of(body))
        return only_if(self._strangers(body, ask) or any(self.can_be_met(*each) for each in wishes))

    def _strangers(self, body: Body, ask: Ask) -> bool:
        """Whether code that was not read may meet it."""
        if ask.question.is_of_an_object:
            return bool(self.homes.strangers(body) & self.wanted(ask.question))
        return body in self.bodies.open and (not ask.question.function or self.bodies.is_shared(ask.question.function))

    def _to_enter(self, body: Body, block: Block) -> Wish | None:
        """An element is only used if there is one."""
        wish, start = super()._to_enter(body, block), Point(body, block, 0)
        for lists in self._lists.used_in(body, block):
            wish = both(wish, any_of(self._load(start, filled, Question(NOT_ZERO)) for filled in lists))
        return wish

    def _load(self, point: Point, address: Term, question: Question) -> Wish | None:
        field = field_of(address)
        if len(question.path) >= _MOST_LOADS or not self.homes.is_followed(field):
            return NO_WISH
        whole = object_of(address)
        if self.homes.is_allocated(point.body, whole) and point.body.is_untouched(whole, address, point):
            return only_if(question.is_met_by(0))
        store = self.bodies.last_store(point, address, not question.is_met_by(0))
        if store and (question.is_of_an_object or self._is_only_early(field, question)):
            return self.to_store(store, question)
        if question.is_met_by(0) and self.homes.is_made_in(point.body, whole):
            return NO_WISH
        question = question._replace(path=(field, *question.path))
        if not self.wanted(question):
            return None
        surely = self.surely(question)
        if surely and not self.homes.with_a(owner_of(field)) & ~surely and not self.may_be_undone(question):
            return NO_WISH
        while address[0] == INDEX:
            address = address[1]
        return self._value(point, address[1], question)

    def _value(self, point: Point, term: Term, question: Question) -> Wish | None:
        """Most questions about an object need not be followed, as they hold for all of its homes."""
        if self.may_be_undone(question):
            store = self.bodies.last_store(point, (FIELD, term, question.path[0]), not question.stored.is_met_by(0))
            if store and self._setters(question).isdisjoint((point.body, each) for each in point.body.objects(term)):
                return self.to_store(store, question.stored)
        elif question.is_of_an_object and term[0] != CONST:
            if (homes := self.homes.of(point.body, term)) and not homes & ~self.surely(question):
                return NO_WISH
        return super()._value(point, term, question)

    def _may_be_undone(self, question: Question) -> bool:
        """Whether a member is made as asked along with its object, and later only set to other constants."""
        if len(question.path) != 1 or question.homes or question.function:
            return False
        field, stored = question.path[0], question.stored
        late = any(store.value[0] == CONST and self.homes.is_late(store) for store in self.bodies.stores[field])
        return late and self._is_only_early(field, stored)

    def _objects_set(self, question: Question) -> set[tuple[Body, Term]]:
        """Those that a function, or a callee that is given them, may make as asked."""
        stores = self._giving(question.path[0], question.stored)
        objects = [(point.body, each) for point, address, *_ in stores for each in point.body.objects(address)]
        return reachable(objects, self.bodies.passed)

    def _giving(self, field: str, question: Question) -> list[Store]:
        stores = self.bodies.stores_in(field)
        return [s for s in stores if s.value[0] != CONST or s.value[1] is None or question.is_met_by(s.value[1])]

    def _is_only_early(self, field: str, question: Question) -> bool:
        """Whether no task can make a member of an existing object so."""
        is_shared = not self.bodies.is_private(field)
        copies = is_shared and self._contents.overwritten_around(field) & self.homes.with_a(owner_of(field))
        return (
            self.homes.is_all_seen(field)
            and not copies
            and not any(map(self.homes.is_late, self._giving(field, question)))
        )

    def _pointer(self, point: Point, pointer: Term, question: Question) -> Wish | None:
        body, homes = point.body, self.homes
        if pointer[0] in (FIELD, OUTER, INDEX):
            overwritten = self._contents.overwritten.get(pointer[2], 0) if pointer[0] == FIELD else 0
            ways = (question, Question(NOT_ZERO, homes=overwritten)) if overwritten else (question,)
            return any_of(self._value(point, pointer[1], way) for way in ways)
        if pointer[0] == LOCAL or homes.is_allocated(body, pointer):
            return self._made(body, pointer, question)
        return only_if(homes.of(body, pointer) & self.wanted(question))

    def _made(self, body: Body, whole: Term, question: Question) -> Wish | None:
        if self.homes.is_for_a_caller(body, whole):
            return frozenset((Ask(NEW_OBJECT, question),))
        if self.homes.made(body, whole) & self.surely(question):
            return NO_WISH
        return self._ask(self._by_its_function, body, whole, question) if question.path else None

    def _by_its_function(self, body: Body, whole: Term, question: Question) -> Wish | None:
        stores = (store for store in body.stores.get(whole, ()) if field_of(store.address) == question.path[0])
        return any_of(self.to_store(store, question.stored) for store in stores)

    def _is_at_home(self, store: Store) -> bool:
        body, whole = store.point.body, object_of(store.address)
        is_made = whole[0] == LOCAL or self.homes.is_allocated(body, whole)
        return is_made and not self.homes.is_for_a_caller(body, whole)

    def _by_arguments(self, question: Question) -> int:
        stored = question.stored
        stores = filter(self._is_at_home, self.bodies.stores_in(question.path[0]))
        return union(self._where(store.point, store.address, self.to_store(store, stored)) for store in stores)

    def _holding(self, question: Question) -> int:
        field, stored = question.path[0], question.stored
        known = self.homes.with_a(owner_of(field))
        # A copy or a device gives a pointer no new target, so only the stores count for that.
        if stored.function:
            is_closed = stored.function not in self.bodies.in_tables and not self.bodies.is_shared(stored.function)
        else:
            is_closed = stored.is_of_an_object and self.homes.is_all_seen(field) and not self.homes.is_static(field)
        overwritten = self._contents.overwritten_around(field) & known
        found = 0 if is_closed else ~known | overwritten | (self._contents.blank(field) if stored.is_met_by(0) else 0)
        for store in self.bodies.stores_in(field):
            fitting = self.homes.with_a(owner_of(outermost_field(store.address))) or ANYWHERE
            if not self.homes.of(store.point.body, store.address) & (fitting | ~known) & ~found:
                continue
            wish = self.to_store(store, stored)
            if not (wish and self._is_at_home(store)):
                found |= self._where(store.point, store.address, wish) & (fitting | ~known)
        found |= self._contents.clones_of(found) if is_closed and found else 0
        others = self.homes.of_other_clients(stored.function) if stored.function else 0
        return found and (found | overwritten) & ~others

    def _where(self, point: Point, pointer: Term, wish: Wish | None) -> int:
        """Its homes, when the function's wish is met."""
        return union(self._parts(point, pointer, wish)) if wish is not None else 0

    def _parts(self, point: Point, pointer: Term, wish: Wish) -> Iterator[int]:
        body = point.body
        for whole in body.objects(pointer):
            if whole[0] == PARAM:
                yield self._of_callers(body, whole[1], wish)
                continue
            if self.homes.is_made_in(body, whole):
                yield self._where_made(body, whole, wish)
            if (found := self.homes.found(body, whole)) and self.can_be_met(body, wish):
                if whole[0] == LOAD and (store := self.bodies.last_store(point, whole[1], True)):
                    found &= self.homes.of(body, store.value)
                elif whole[0] == LOAD and self.homes.is_all_seen(field_of(whole[1])):
                    found &= self._ask(self._kept_in, field_of(whole[1])) or 0
                yield found & (self._ask(self._passing, body, point.block, body.one_object(pointer)) or 0)

    def _kept_in(self, field: str) -> int:
        """What a member may point into."""
        stores = self.bodies.stores_in(field)
        return union(self._where(store.point, store.value, self.to_reach(store.point)) for store in stores) | STATIC

    def _passing(self, body: Body, block: Block, whole: Term) -> int:
        """The homes that can pass the tests of an object on the way to a block. So a state needs the one before it."""

        def past(before: Block) -> int:
            homes, address = self._ask(self._passing, body, before, whole) or 0, body.tested[whole].get(before)
            asked = asked_by(before.test or ANY, block is before.successors[0])
            if not (homes and address and asked and self.homes.is_followed(address[2])):
                return homes
            overwritten = union(map(self._contents.overwritten.get, members_of(address[1])))
            return homes & (self.wanted(asked[1]._replace(path=(address[2],))) | overwritten)

        ways = list(body.ways_into(block))
        return union(map(past, ways)) if ways and whole in body.tested else ANYWHERE

    def _where_made(self, body: Body, whole: Term, wish: Wish | None) -> int:
        if wish is not None and self.homes.is_for_a_caller(body, whole):
            return self._of_callers(body, NEW_OBJECT, wish)
        return self.homes.made(body, whole) if self.can_be_met(body, wish) else 0

    def _of_callers(self, body: Body, parameter: int, wish: Wish) -> int:
        """Each part of a wish is followed by itself, so that many wishes share the work."""
        found = ANYWHERE if wish else self._ask(self._passed, body, parameter, None) or 0
        for item in in_order(wish):
            if isinstance(item, Ask):
                found &= self._ask(self._passed, body, parameter, item) or 0
            else:
                found &= union(self._of_callers(body, parameter, way) for way in in_order(item.ways))
            if not found:
                break
        return found

    def _passed(self, body: Body, parameter: int, ask: Ask | None) -> int:
        found = 0
        if body in self.bodies.open and (ask is None or self._strangers(body, ask)):
            found = UNREAD if parameter == NEW_OBJECT else self.homes.strangers(body)
        for point, call in self.bodies.calls_of(body):
            wish = self.to_run(point, call, body, frozenset((ask,) if ask else ()))
            if parameter == NEW_OBJECT:
                found |= self._where_made(point.body, call.result, wish)
            elif parameter < len(call.arguments):
                found |= self._where(point, call.arguments[parameter], wish)
        is_about_itself = ask and ask.parameter == parameter and ask.question.is_of_an_object
        return found & self.wanted(ask.question) if ask and is_about_itself else found
