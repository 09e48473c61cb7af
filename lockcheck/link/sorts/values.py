"""What the arguments of a function must be, for one of its values to be what a test asks for."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from lockcheck.ir.fixpoints import Fixpoint
from lockcheck.ir.graph import Block, Call, Output
from lockcheck.ir.terms import (
    ANY,
    ASSIGNED,
    CONST,
    FIELD,
    FUNCTION,
    LOAD,
    LOCAL,
    OP,
    OUTER,
    PARAM,
    PHI,
    UNSET,
    Term,
)
from lockcheck.link.sorts.bodies import Bodies
from lockcheck.link.sorts.body import Body, Point, Store, Use, is_a_number, is_conversion
from lockcheck.link.sorts.wishes import (
    ALL_BITS,
    ANOTHER_OBJECT,
    NEW_OBJECT,
    NO_WISH,
    NOT_ZERO,
    ONLY_ZERO,
    Ask,
    Question,
    Wish,
    all_of,
    any_of,
    asked_by,
    both,
    common,
    either,
    in_order,
    only_if,
)

_GREATEST_INT = (1 << 31) - 1


def _joined(first: Any, second: Any) -> Any:
    """An answer is a wish, or a set of homes."""
    return (first or 0) | second if isinstance(second, int) else either(first, second)


class Values(ABC):
    """Each answer is what must be so of the function's own arguments. It is None if nothing would do."""

    def __init__(self, bodies: Bodies) -> None:
        self.bodies = bodies
        self._fixpoint = Fixpoint[Any](_joined)
        self._ask = self._fixpoint.ask

    @abstractmethod
    def _load(self, point: Point, address: Term, question: Question) -> Wish | None: ...

    @abstractmethod
    def _pointer(self, point: Point, pointer: Term, question: Question) -> Wish | None:
        """For a question about the object that it points into."""

    @abstractmethod
    def _made(self, body: Body, whole: Term, question: Question) -> Wish | None:
        """The same, if that object is a local or new."""

    def to_reach(self, point: Point) -> Wish | None:
        return self._ask(self._to_enter, point.body, point.block)

    def to_pass(self, point: Point, call: Call, arguments: Sequence[Term], wish: Wish | None) -> Wish | None:
        """To make a call so that the callee's wish is met."""
        if wish is None or (anyway := self.to_reach(point)) is None:
            return None
        return both(anyway, self._given(point, call, arguments, wish))

    def to_run(self, point: Point, call: Call, callee: Body, wish: Wish | None) -> Wish | None:
        """Also that the pointer, if the call goes through one, holds this callee."""
        passed = self.to_pass(point, call, call.arguments, wish)
        if passed is None or call.pointer is None:
            return passed
        return both(passed, self._value(point, call.pointer, Question(NOT_ZERO, function=callee.function.symbol)))

    def to_store(self, store: Store, question: Question) -> Wish | None:
        if question == Question(ANOTHER_OBJECT):
            return None if store.address[:2] == (FIELD, store.value) else self.to_reach(store.point)
        return self._through(store.lent, question) if store.lent else self._at(store.point, store.value, question)

    def _given(self, point: Point, call: Call, arguments: Sequence[Term], wish: Wish) -> Wish | None:
        def given(ask: Ask) -> Wish | None:
            if ask.parameter == NEW_OBJECT:
                return self._made(point.body, call.result, ask.question)
            return self._value(point, (*arguments[ask.parameter :], ANY)[0], ask.question)

        return all_of(
            given(item)
            if isinstance(item, Ask)
            else any_of(all_of(map(given, in_order(way))) for way in in_order(item.ways))
            for item in in_order(wish)
        )

    def _to_enter(self, body: Body, block: Block) -> Wish | None:
        ways = list(body.ways_into(block))
        wishes = (self._to_leave(body.end_of(before), block) for before in ways)
        if (wish := any_of(wishes, common) if ways else NO_WISH) is None:
            return None
        used = (each for each in body.followed_in(block) if self.bodies.may_be_null(body, each))
        return both(wish, all_of(self._value(body.end_of(block), pointer, Question(NOT_ZERO)) for pointer in used))

    def _to_leave(self, end: Point, arm: Block) -> Wish | None:
        wish, test = self.to_reach(end), end.block.test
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

    def _at(self, point: Point, term: Term, question: Question) -> Wish | None:
        """To get to a point, and to have such a value there."""
        wish = self._value(point, term, question)
        return None if wish is None else both(wish, self.to_reach(point))

    def _value(self, point: Point, term: Term, question: Question) -> Wish | None:
        body, tag = point.body, term[0]
        if tag == CONST:
            return only_if(term[1] is None or question.is_met_by(term[1]))
        if term == UNSET or (question.is_of_an_object and point.has_failed(term)):
            return None
        if term in body.sources:
            if tag != PHI and body.sources[term][0][1][0] == LOAD:
                return self._value(*body.sources[term][0], question)
            return self._ask(self._sources, body, term, question)
        if tag == LOAD:
            return self._load(point, term[1], question)
        if is_conversion(term):
            return self._converted(point, term, question)
        if tag == PARAM:
            return frozenset((Ask(term[1], question),))
        if term in body.results and (call := body.results[term][1]) in self.bodies.targets:
            return self._result(body.results[term][0], call, question)
        if question.is_of_an_object:
            return self._pointer(point, term, question)
        if tag == OP:
            return self._operation(point, term, question)
        if tag in (FIELD, OUTER) and question.numbers == NOT_ZERO:
            # The member comes first, or else a run that has no object ends as it uses the address.
            return self._value(point, term[1], question)
        if tag == FUNCTION and question.function:
            function = self.bodies.symbols.resolve(term[1], body.function)
            return only_if(function and function.symbol == question.function)
        if tag in (LOCAL, FUNCTION):
            return only_if(question != Question(ONLY_ZERO))
        return self._ask(self._output, *body.outputs[term], question) if term in body.outputs else NO_WISH

    def _converted(self, point: Point, term: Term, question: Question) -> Wish | None:
        if question.is_of_an_object:
            return None if is_a_number(term) else self._value(point, term[2], question)
        least, greatest = (term[3][1], term[4][1]) if term[1] == ASSIGNED else (-1, 0)
        if greatest >= _GREATEST_INT or question.numbers == NOT_ZERO:
            return self._value(point, term[2], question)
        return NO_WISH if least else self._value(point, term[2], question._replace(bits=question.bits & greatest))

    def _output(self, point: Point, call: Call, output: Output, question: Question) -> Wish | None:
        """Of a variable whose address was taken."""
        if (point.body, output.address) in self.bodies.escaped:
            return NO_WISH
        if output.address not in call.arguments:
            return self._value(point, output.before, question)
        if call not in self.bodies.targets or call.arguments.count(output.address) != 1:
            return NO_WISH
        lent = Use(point, call, call.arguments.index(output.address))
        return either(self._value(point, output.before, question), self._through(lent, question))

    def _through(self, lent: Use, question: Question) -> Wish | None:
        point, call, position = lent
        wishes = (self._ask(self._put_out, target, position, question) for target in self.bodies.targets[call])
        return self.to_pass(point, call, call.arguments, any_of(wishes))

    def _put_out(self, body: Body, parameter: int, question: Question) -> Wish | None:
        pointer = (PARAM, parameter)
        if (body, pointer) in self.bodies.escaped:
            return NO_WISH
        passed_on = (Store(use.point, pointer, ANY, use) for use in body.uses.get(pointer, ()))
        return any_of(self.to_store(store, question) for store in (*body.stores.get(pointer, ()), *passed_on))

    def _sources(self, body: Body, term: Term, question: Question) -> Wish | None:
        return any_of(self._at(point, source, question) for point, source in body.sources[term])

    def _operation(self, point: Point, term: Term, question: Question) -> Wish | None:
        _, op, left, right = term
        if op in ("==", "<"):
            return any_of(self._outcome(point, term, truth) for truth in (False, True) if question.is_met_by(truth))
        if question.numbers != NOT_ZERO or question.function or op not in ("&", "|"):
            return NO_WISH
        if op == "|":
            return any_of(self._value(point, side, question) for side in (left, right))
        bits = question.bits & (right[1] if right[0] == CONST and right[1] is not None else ALL_BITS)
        return self._value(point, left, question._replace(bits=bits)) if bits else None

    def _result(self, point: Point, call: Call, question: Question) -> Wish | None:
        if call.indirect and not question.is_of_an_object:
            return NO_WISH
        wishes = (self._ask(self._returned, target, question) for target in self.bodies.targets[call])
        return any_of(self.to_pass(point, call, call.arguments, wish) for wish in wishes)

    def _returned(self, body: Body, question: Question) -> Wish | None:
        if body.is_a_stub:
            return NO_WISH
        return any_of(self._at(point, result, question) for point, result in body.returns)
