"""Whether a value can be what a test asks for, by where it comes from.

A member that is only ever stored while its object is being made says what sort of object that is. So a question about
it goes back, through arguments, results and the private fields that keep the object, to the code that made it.
"""

from collections.abc import Iterator, Sequence

from lockcheck.ir.fixpoints import Fixpoint
from lockcheck.ir.graph import Block, Call, Output
from lockcheck.ir.lock_classes import outermost_field, owner_of
from lockcheck.ir.ranges import NEGATIVE, constraint
from lockcheck.ir.terms import (
    ANY,
    ASSIGNED,
    CONST,
    FIELD,
    FUNCTION,
    INDEX,
    LOAD,
    LOCAL,
    OP,
    OUTER,
    PARAM,
    UNSET,
    ZERO,
    Term,
    object_of,
    parts,
    size,
    tags_in,
    with_arguments,
)
from lockcheck.link.sorts.bodies import Bodies
from lockcheck.link.sorts.body import (
    Body,
    Point,
    Store,
    Use,
    dominates,
    field_of,
    folder_of,
    is_a_number,
    is_conversion,
    untyped,
)
from lockcheck.link.sorts.ownership import Ownership
from lockcheck.link.sorts.wishes import (
    ALL_BITS,
    ANOTHER_OBJECT,
    HOLE,
    NO_WISH,
    NOT_ZERO,
    ONLY_ZERO,
    Ask,
    Question,
    Ways,
    Wish,
    all_of,
    any_of,
    asked_by,
    both,
    common,
    either,
    in_order,
)

_GREATEST_INT = (1 << 31) - 1
_MOST_LOADS = 3
_LARGEST_STEP = 7
"""Budgets: a member that lies further from a pointer may hold anything."""


def _if(is_possible: object) -> Wish | None:
    return NO_WISH if is_possible else None


def _fields(step: Term) -> list[str]:
    """The member that it leads to, and then those in which that is embedded."""
    return [part[2] for part in parts(step) if part[0] == FIELD]


def _about_the_value(question: Question) -> Question:
    """What is asked of a value that is stored in the first member of the path."""
    return question._replace(path=question.path[1:], is_kept=len(question.path) > 1, is_live=False)


class Origins:
    """Each answer is what must be so of the function's own arguments. It is None if nothing would do."""

    def __init__(self, bodies: Bodies) -> None:
        self.bodies = bodies
        self.ownership = Ownership(bodies)
        self._primitives = bodies.symbols.knowledge.calls
        self._ask = Fixpoint[Wish](either).ask

    def to_reach(self, point: Point) -> Wish | None:
        return self._ask(self._to_enter, point.body, point.block)

    def to_pass(self, point: Point, arguments: Sequence[Term], wish: Wish | None) -> Wish | None:
        """To make a call so that the callee's wish is met."""
        if wish is None:
            return None
        return both(self.to_reach(point), self._given(point, arguments, wish))

    def _given(self, point: Point, arguments: Sequence[Term], wish: Wish) -> Wish | None:
        return all_of(
            self._value(point, (*arguments[item.parameter :], ANY)[0], item.question)
            if isinstance(item, Ask)
            else any_of(self._given(point, arguments, way) for way in in_order(item.ways))
            for item in in_order(wish)
        )

    def can_be_met(self, body: Body, wish: Wish | None) -> bool:
        """By some caller, whether or not that was read."""
        return wish is not None and all(
            self._ask(self._from_callers, body, *item) is not None
            if isinstance(item, Ask)
            else any(self.can_be_met(body, way) for way in in_order(item.ways))
            for item in in_order(wish)
        )

    def to_store(self, body: Body, parameter: int, question: Question) -> Wish | None:
        """To leave such a member in what a parameter points to."""
        return self._ask(self._by_callee, body, parameter, question, True)

    def _to_enter(self, body: Body, block: Block) -> Wish | None:
        ways = list(body.ways_into(block))
        wishes = (self._to_leave(body.end_of(before), block) for before in ways)
        return any_of(wishes, common) if ways else NO_WISH

    def _to_leave(self, end: Point, arm: Block) -> Wish | None:
        wish, test = self.to_reach(end), end.block.test
        if wish is not None:
            used = (each for each in end.body.followed_in(end.block) if self.ownership.may_be_null(end.body, each))
            wish = both(wish, all_of(self._value(end, pointer, Question(NOT_ZERO)) for pointer in used))
        if wish is None or test is None:
            return wish
        return both(wish, self._outcome(end, test, arm is end.block.successors[0]))

    def _outcome(self, point: Point, test: Term, truth: bool) -> Wish | None:
        if (asked := asked_by(test, truth)) is None:
            return NO_WISH
        term, question = asked
        if term[:2] == (OP, "==") and question == Question(ONLY_ZERO):
            for one, other in (term[2:], term[:1:-1]):
                if one[0] == LOAD and one[1][:2] == (FIELD, other):
                    return self._value(point, one, Question(ANOTHER_OBJECT))
        return NO_WISH if term[:2] in ((OP, "=="), (OP, "<")) else self._value(point, term, question)

    def _from_callers(self, body: Body, parameter: int, question: Question) -> Wish | None:
        given = self.bodies.given(body, (PARAM, parameter))
        return _if(body in self.bodies.open or any(self._ever(point, term, question) for point, term in given))

    def _ever(self, point: Point, term: Term, question: Question) -> bool:
        return self.can_be_met(point.body, self._at(point, term, question))

    def _at(self, point: Point, term: Term, question: Question) -> Wish | None:
        """To get to a point, and to have such a value there."""
        wish = self._value(point, term, question)
        return None if wish is None else both(wish, self.to_reach(point))

    def _value(self, point: Point, term: Term, question: Question) -> Wish | None:
        body, tag = point.body, term[0]
        if body.is_tangled:
            return NO_WISH
        if tag == CONST:
            return _if(term[1] is None or question.is_met_by(term[1]))
        if term == UNSET or (question.path and _is_an_error(point.block, term)):
            return None
        if term in body.sources:
            # A member may have been stored since the pointer to it was chosen.
            if question.path and any(each in body.stores or each in body.uses for each in body.objects(term)):
                question = question._replace(is_kept=True)
            return self._ask(self._sources, body, term, question)
        if tag == LOAD:
            return self._load(point, term[1], question)
        if is_conversion(term):
            return self._converted(point, term, question)
        if question.path:
            is_a_step = tag in (FIELD, OUTER, INDEX)
            return self._step(point, term, question) if is_a_step else self._member(point, term, question)
        if tag == OP:
            return self._operation(point, term, question)
        if tag in (FIELD, OUTER) and question.numbers == NOT_ZERO:
            # The member comes first, or else a run that has no object ends as it uses the address.
            return self._value(point, term[1], question)
        if tag == PARAM:
            return frozenset((Ask(term[1], question),))
        if tag in (LOCAL, FUNCTION):
            return _if(question != Question(ONLY_ZERO))
        if term in body.outputs:
            return self._ask(self._output, *body.outputs[term], question)
        return self._result(*body.results[term], question) if term in body.results else NO_WISH

    def _converted(self, point: Point, term: Term, question: Question) -> Wish | None:
        if question.path:
            return None if is_a_number(term) else self._value(point, term[2], question)
        least, greatest = (term[3][1], term[4][1]) if term[1] == ASSIGNED else (-1, 0)
        if greatest >= _GREATEST_INT or question.numbers == NOT_ZERO:
            return self._value(point, term[2], question)
        return NO_WISH if least else self._value(point, term[2], question._replace(bits=question.bits & greatest))

    def _output(self, point: Point, call: Call, output: Output, question: Question) -> Wish | None:
        """Of a variable whose address was taken."""
        if self.ownership.has_escaped(point.body, output.address, (len(point.body.graph.blocks), 0)):
            return NO_WISH
        if output.address not in call.arguments:
            return self._value(point, output.before, question)
        if call not in self.bodies.targets or call.arguments.count(output.address) != 1:
            return NO_WISH
        lent = Use(point, call, call.arguments.index(output.address))
        return either(self._value(point, output.before, question), self._through(lent, question))

    def _stored(self, store: Store, question: Question) -> Wish | None:
        if question == Question(ANOTHER_OBJECT):
            return None if store.address[:2] == (FIELD, store.value) else self.to_reach(store.point)
        return self._through(store.lent, question) if store.lent else self._at(store.point, store.value, question)

    def _through(self, lent: Use, question: Question) -> Wish | None:
        point, call, position = lent
        wishes = (self._ask(self._put_out, target, position, question) for target in self.bodies.targets[call])
        return self.to_pass(point, call.arguments, any_of(wishes))

    def _put_out(self, body: Body, parameter: int, question: Question) -> Wish | None:
        pointer = (PARAM, parameter)
        if pointer in body.escapes:
            return NO_WISH
        passed_on = (Store(use.point, pointer, ANY, use) for use in body.uses.get(pointer, ()))
        return any_of(self._stored(store, question) for store in (*body.stores.get(pointer, ()), *passed_on))

    def _sources(self, body: Body, term: Term, question: Question) -> Wish | None:
        return any_of(self._at(point, source, question) for point, source in body.sources[term])

    def _operation(self, point: Point, term: Term, question: Question) -> Wish | None:
        _, op, left, right = term
        if op in ("==", "<"):
            return any_of(self._outcome(point, term, truth) for truth in (False, True) if question.is_met_by(truth))
        if question.numbers != NOT_ZERO or op not in ("&", "|"):
            return NO_WISH
        if op == "|":
            return any_of(self._value(point, side, question) for side in (left, right))
        bits = question.bits & (right[1] if right[0] == CONST and right[1] is not None else ALL_BITS)
        return self._value(point, left, question._replace(bits=bits)) if bits else None

    def _result(self, point: Point, call: Call, question: Question) -> Wish | None:
        if call not in self.bodies.targets or (call.indirect and not question.path):
            return NO_WISH
        question = question._replace(is_kept=False)
        wishes = (self._ask(self._returned, target, question) for target in self._targets(call, question))
        return any_of(self.to_pass(point, call.arguments, wish) for wish in wishes)

    def _targets(self, call: Call, question: Question) -> list[Body]:
        """An object with a provider's private member is made and set up by that provider's operations."""
        targets = self.bodies.targets[call]
        home = self._home(question.path) if call.indirect else None
        return [target for target in targets if folder_of(target.function) == home] or targets if home else targets

    def _home(self, path: tuple[Term, ...]) -> str | None:
        """The folder to which a member on the path is private."""
        private = (field for step in path for field in _fields(step) if self.bodies.is_private(field))
        return next((folder_of(s.point.body.function) for f in private for s in self.bodies.stores.get(f, ())), None)

    def _is_written_whole(self, pointer: str, step: Term) -> bool:
        """Only a provider's own code gets from a shared object to the private one around it."""
        folders = self.ownership.overwritten.get(pointer, ())
        home = self._home((step,)) if OUTER in tags_in(step) else None
        return home in folders if home else bool(folders)

    def _returned(self, body: Body, question: Question) -> Wish | None:
        is_replaceable = body.function.path.endswith(".h") or not body.function.static
        if is_replaceable and len(body.graph.blocks) == 1 and [term[0] for _, term in body.returns] == [CONST]:
            return NO_WISH  # A stub, which another build replaces.
        return any_of(self._at(point, result, question) for point, result in body.returns)

    def _load(self, point: Point, address: Term, question: Question) -> Wish | None:
        # Most members start at zero, so it seldom pays to ask for that.
        if address[0] != FIELD or (not question.path and question.numbers == ONLY_ZERO):
            return NO_WISH
        if question.is_live or (question.path and self._is_written_whole(address[2], question.path[0])):
            return NO_WISH
        field, stored = address[2], question._replace(is_kept=bool(question.path))
        is_closed = question.path and self.ownership.is_all_seen(field)
        if is_closed and self._ask(self._in_any_object, field, stored) is None:
            return None
        if len(question.path) >= _MOST_LOADS or self.bodies.is_hidden(field):
            return NO_WISH
        is_live = not self.ownership.is_owned(field) or self._ask(self._in_a_live_object, field, stored) is not None
        path = ((FIELD, HOLE, field), *question.path)
        return self._value(point, address[1], question._replace(path=path, is_kept=False, is_live=is_live))

    def _step(self, point: Point, term: Term, question: Question) -> Wish | None:
        step = with_arguments(question.path[0], ((term[0], HOLE, ANY if term[0] == INDEX else term[2]),))
        # Another's struct may lie in a union, and be filled as another.
        if size(step) > _LARGEST_STEP or (term[0] == FIELD and not self.ownership.is_owned(_fields(step)[0])):
            return NO_WISH
        if term[0] == FIELD and term[2] in _fields(step) and self._ask(self._is_overwritten, term[2]) is not None:
            return NO_WISH
        return self._value(point, term[1], question._replace(path=(step, *question.path[1:])))

    def _in_any_object(self, field: str, question: Question) -> Wish | None:
        stores = self.bodies.stores_in(field)
        return _if(self.bodies.is_hidden(field) or any(self._is_ever_stored(store, question) for store in stores))

    def _in_a_live_object(self, field: str, question: Question) -> Wish | None:
        """Whether such a value may be stored in an object that was made earlier, and so in any."""
        stores = self.bodies.stores_in(field)
        live = [store for store in stores if self.ownership.is_live(store)]
        is_never_set_up = len(live) == len(stores)
        return _if(is_never_set_up or any(self._is_ever_stored(store, question) for store in live))

    def _is_ever_stored(self, store: Store, question: Question) -> bool:
        wish = self._stored(store, question)
        is_nothing_new = any(_is_there_already(item, store, question) for item in wish or ())
        return not is_nothing_new and self.can_be_met(store.point.body, wish)

    def _is_overwritten(self, field: str) -> Wish | None:
        """Whether an embedded struct may be, as a whole, in an object that was made earlier."""
        stores = self.bodies.stores.get(field, ())
        return _if(any(not store.lent and self.ownership.is_live(store) for store in stores))

    def _member(self, point: Point, whole: Term, question: Question) -> Wish | None:
        is_traced = whole[0] in (PARAM, LOCAL) or whole in point.body.results
        if is_traced and not _is_cast(point.body, whole, question.path[0]):
            return self._ask(self._member_of, point, whole, question)
        return NO_WISH

    def _member_of(self, point: Point, whole: Term, question: Question) -> Wish | None:
        body, step = point.body, question.path[0]
        address = with_arguments(step, (whole,))
        stores = body.stores.get(whole, ())
        sure = [store.point for store in stores if _precedes(store.point, point) and _fills(store, address)]
        first = max((each.order for each in sure), default=(-1, 0))
        is_timeless = question.is_kept or point.block.index in body.looping
        last = (len(body.graph.blocks), 0) if is_timeless else point.order
        if sum(use.point == point for use in body.uses.get(whole, ())) > 1:
            last = max(last, (point.block.index, point.at + 1))
        if question.is_live and (question.is_kept or self.ownership.has_escaped(body, whole, last)):
            return NO_WISH
        wish = any_of(self._writes(body, whole, question, OUTER not in tags_in(step), first, last))
        if wish != NO_WISH and (not sure or (question.is_live and whole[0] != LOCAL)):
            wish = either(wish, self._at_first(body, whole, question))
        if wish != NO_WISH and question.is_kept and whole[0] != PARAM and body.hands_back(whole):
            wish = either(wish, self._ask(self._after_return, body, question))
        return wish

    def _at_first(self, body: Body, whole: Term, question: Question) -> Wish | None:
        if whole[0] == PARAM:
            return frozenset((Ask(whole[1], question),))
        is_zero_enough = _about_the_value(question).is_met_by(0)
        if whole[0] == LOCAL:
            return _if(is_zero_enough)
        point, call = body.results[whole]
        if call.indirect or (primitive := self._primitives.get(call.callee)) is None:
            return self._result(point, call, question)
        # A device may fill memory that the code does not take for a struct.
        is_a_struct = body.hands_back(whole) or any(field_of(store.address) for store in body.stores.get(whole, ()))
        return _if(not (primitive.blank and is_a_struct) or is_zero_enough)

    def _after_return(self, body: Body, question: Question) -> Wish | None:
        for (caller, _, _), call in self.bodies.callers.get(body, ()):
            if self.can_be_met(caller, any_of(self._writes(caller, call.result, question, True))):
                return NO_WISH
            if caller.hands_back(call.result) and self._ask(self._after_return, caller, question) is not None:
                return NO_WISH
        return None

    def _by_callee(self, body: Body, parameter: int, question: Question, is_inside: bool) -> Wish | None:
        return any_of(self._writes(body, (PARAM, parameter), question, is_inside))

    def _writes(
        self,
        body: Body,
        whole: Term,
        question: Question,
        is_inside: bool,
        first: tuple[int, int] = (0, 0),
        last: tuple[int, int] | None = None,
    ) -> Iterator[Wish | None]:
        """With `is_inside`, the member lies in what `whole` points to, and not just around it."""
        field, *around = _fields(question.path[0])
        stored = _about_the_value(question)
        for store in body.stores.get(whole, ()):
            point, address, value, lent = store
            if first <= point.order and (last is None or point.order < last):
                if (name := field_of(address)) in (field, untyped(field)):
                    yield self._stored(store, stored)
                elif not lent and (name in around if name else is_inside):
                    yield self._at(point, ZERO if value == ZERO else ANY, stored)
        for point, call, position in body.uses.get(whole, ()):
            if first <= point.order and (last is None or point.order < last):
                name = field_of(call.arguments[position])
                inside = name in around if name else is_inside or call.arguments[position][0] == OUTER
                names = (field, untyped(field), *around, *([""] if inside else ()))
                for target in self._targets(call, question):
                    if any((target, (PARAM, position)) in self.bodies.writers(name) for name in names):
                        wish = self._ask(self._by_callee, target, position, question._replace(is_kept=False), inside)
                        yield self.to_pass(point, call.arguments, wish)


def _is_there_already(item: Ask | Ways, store: Store, question: Question) -> bool:
    """Whether a store gives such a value only to a member that has had one."""
    if not isinstance(item, Ask) or not item.question.path:
        return False
    (step, *rest), parameter = item.question.path, (PARAM, item.parameter)
    is_the_same = with_arguments(step, (parameter,)) == store.address and tuple(rest) == question.path
    return is_the_same and item.question[:2] == question[:2]


def _is_cast(body: Body, whole: Term, step: Term) -> bool:
    """Whether a function may take an object for another struct than that of the member."""
    addresses = (store.address for store in body.stores.get(whole, ()) if OUTER not in tags_in(store.address))
    structs = set(map(owner_of, filter(None, map(outermost_field, addresses))))
    if whole[0] == LOCAL:
        return OUTER in tags_in(step) or structs != {owner_of(outermost_field(step))}
    return OUTER not in tags_in(step) and not structs <= {owner_of(outermost_field(step))}


def _precedes(first: Point, second: Point) -> bool:
    """On every path."""
    return first.order < second.order and dominates(first.block, second.block)


def _fills(store: Store, address: Term) -> bool:
    """Whether it surely replaces what was at an address."""
    is_whole = store.value == ZERO and store.address == object_of(address) and store.address[0] == LOCAL
    is_an_update = store.value == ANY or UNSET in store.value
    return is_whole or (store.address == address and INDEX not in tags_in(address) and not is_an_update)


def _is_an_error(block: Block, pointer: Term) -> bool:
    known = (constraint(condition.test, condition.truth) for condition in block.conditions())
    return (pointer, NEGATIVE) in known and LOAD not in tags_in(pointer)
