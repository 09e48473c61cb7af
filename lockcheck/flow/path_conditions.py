"""Sorts the tests that lead to a block: those that a caller's arguments answer, and those about run-time state."""

from functools import cached_property
from typing import NamedTuple

from lockcheck.flow.counts import emptied_count
from lockcheck.flow.plan import Plan
from lockcheck.ir.facts import CHOICE, CONTEXT, FIRST_GET, LAST_PUT, STATE, Guards, Premise, Premises
from lockcheck.ir.graph import Block, Call, Condition
from lockcheck.ir.ranges import IS_ZERO, NONZERO, Range, constraint
from lockcheck.ir.terms import (
    APPLY,
    CONST,
    GLOBAL,
    LOAD,
    OP,
    PARAM,
    PHI,
    VALUE,
    ZERO,
    Term,
    const,
    object_of,
    parts,
    place_name,
    tags_in,
)
from lockcheck.ir.tuples import make

_MOST_GUARDS = 4
_MOST_PREMISES = 8
"""Both bound what is kept for each call. `verify` reads every test."""
_OF_PARAMETERS = frozenset((PARAM, CONST, OP))


class PathCondition(NamedTuple):
    guards: Guards = ()
    premises: Premises = ()
    present: tuple[tuple[Term, Premise], ...] = ()
    """The premises that only say that a pointer is there, each with that pointer."""

    def premises_of(self, arguments: tuple[Term, ...], slot: str = "") -> Premises:
        """To make sure that there is something to pass, or to call, says nothing about the caller."""
        if not self.present:
            return self.premises
        objects = list(map(object_of, arguments))
        checks = [premise for pointer, premise in self.present if pointer in objects or premise.name == slot]
        return tuple([premise for premise in self.premises if premise not in checks])


_UNCONDITIONAL = PathCondition()


def compares_sizes(test: Term) -> bool:
    """Some input meets a bound, whoever the caller is."""
    while test[0] == OP and test[1] == "==" and test[2][0] == OP:
        test = test[2]
    return test[:2] == (OP, "<")


def tested_global(test: Term) -> str:
    """The global variable whose value is all that a test looks at, if there is one."""
    while test[0] == OP and test[3][0] == CONST:
        test = test[2]
    return str(test[1][1]) if test[0] == LOAD and test[1][0] == GLOBAL else ""


class PathConditions(dict[Condition | None, PathCondition]):
    """By the innermost condition. Each is worked out when it is first asked for."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self[None] = _UNCONDITIONAL

    def __missing__(self, condition: Condition) -> PathCondition:
        pending = [condition]
        while (before := pending[-1].before) not in self:
            assert before is not None
            pending.append(before)
        path = self[before]
        for condition in reversed(pending):
            path = self[condition] = self._further(path, condition)
        return path

    def _further(self, path: PathCondition, condition: Condition) -> PathCondition:
        test = condition.test
        tags = tags_in(test)
        if PARAM in tags and tags <= _OF_PARAMETERS:
            is_full = len(path.guards) >= _MOST_GUARDS
            return path if is_full else PathCondition((*path.guards, (test, condition.truth)), *path[1:])
        atom, values = constraint(test, condition.truth)
        kind, name = self._subject(condition, atom, values)
        if not kind:
            return path
        span = 0
        if condition.block >= 0:
            block = self._plan.graph.blocks[condition.block]
            span, other = block.span, block.successors[condition.truth]
            if kind == STATE and self._only_fails(other):
                return path
            if kind == STATE and values in (IS_ZERO, NONZERO) and self._does_work(other):
                kind = CHOICE
        premise = Premise(kind, name, span, *_wanted(condition), tested_global(atom) == name)
        present = (*path.present, (atom, premise)) if atom[0] == LOAD and values == NONZERO else path.present
        premises = (*path.premises, premise)
        if len(premises) > _MOST_PREMISES:
            premises, present = (*sorted(premises, key=lambda p: p.kind == STATE)[:_MOST_PREMISES],), present[-1:]
        further: PathCondition = make(PathCondition, (path.guards, premises, present))
        return further

    def _subject(self, condition: Condition, atom: Term, values: Range) -> tuple[str, str]:
        """The kind of premise that a test is, if any, and what it is about."""
        plan, knowledge = self._plan, self._plan.knowledge
        if atom[0] == OP and atom[1] == "&" and atom[3] == const(knowledge.blocking_bit) and values == NONZERO:
            return CONTEXT, "the allocation flags"
        if plan.references and values == IS_ZERO and atom in plan.references:
            return FIRST_GET, ""
        tester = plan.graph.blocks[condition.block] if condition.block >= 0 else None
        if count := emptied_count(plan, atom, values, tester):
            return LAST_PUT, place_name(count) or ""
        if atom[0] == PHI:
            return (STATE, plan.graph.names.get(atom, "")) if values == NONZERO else ("", "")
        found = ""
        for part in parts(atom):
            if part[0] == LOAD:
                if part[1][0] == GLOBAL and part[1][1] in knowledge.names.context_tests:
                    return CONTEXT, part[1][1]
                found = found or place_name(part[1]) or "memory"
            elif part[0] in (APPLY, VALUE) and (call := self._calls.get(part)):
                if call in plan.summaries and plan.summaries[call].asks_context:
                    return CONTEXT, call.callee
                if states := self._exchanged(call):
                    return STATE, states[0]
                if call not in plan.idle:
                    if part is atom and 0 < values[0] == values[1]:
                        return CHOICE, call.callee
                    # How a piece of work went is no state that a caller could know of.
                    break
                found = found or call.callee
            elif part[0] == APPLY:
                primitive = knowledge.calls.get(part[1])
                if primitive and primitive.last_put:
                    return (LAST_PUT, "") if values == NONZERO else ("", "")
                if part[1] in knowledge.names.context_tests:
                    return CONTEXT, part[1]
                found = found or next(filter(None, map(place_name, part[2:])), part[1])
        return (STATE, found) if found and not compares_sizes(condition.test) else ("", "")

    def _exchanged(self, call: Call) -> list[str]:
        """The fields whose state the callee tests and sets."""
        outcomes = self._plan.summaries[call].outcomes if call in self._plan.summaries else ()
        return [name for outcome in outcomes for e in outcome.exchanges if (name := place_name(e.address))]

    @cached_property
    def _calls(self) -> dict[Term, Call]:
        return {i.result: i for block in self._plan.graph.blocks for i in block.code if type(i) is Call and i.used}

    def _only_fails(self, arm: Block) -> bool:
        """Whether it leads straight to an error or a refusal. A caller that means to succeed gets past that."""
        while arm.result is None:
            if any(is_error(value) or (arm.span and _is_a_status(value)) for _, value in arm.moves):
                return True
            if len(arm.successors) != 1 or arm.successors[0].index <= arm.index or not self._is_alone(arm):
                return False
            arm = arm.successors[0]
        return (
            is_error(arm.result)
            or _is_a_status(arm.result)
            or (self._plan.graph.returns_pointer and arm.result == ZERO)
        )

    def _is_alone(self, arm: Block) -> bool:
        """Whether what follows is more of the same arm, or where a jump leads, and not the code after the `if`."""
        after = arm.successors[0].condition
        return bool(arm.span) or (after is not None and after.block < 0)

    def _does_work(self, arm: Block) -> bool:
        is_an_exit = arm.result is not None or (arm.test is None and arm.span)
        calls = [i for i in arm.code if type(i) is Call]
        primitives = self._plan.knowledge.calls
        works = any(call.callee not in primitives or not primitives[call.callee].release for call in calls)
        return works or (arm.is_busy and not is_an_exit)


def _is_a_status(value: Term) -> bool:
    return bool(value[0] == CONST and value[1] != 0)


def _wanted(condition: Condition) -> tuple[str, tuple[str, ...]]:
    test, truth = condition.test, condition.truth
    while test[:2] == (OP, "==") and test[2][0] == OP and test[3] == ZERO:
        test, truth = test[2], not truth
    others = []
    while test[:2] == (OP, "|") and condition.block < 0:
        others.append(test[3])
        test = test[2]
    if not truth or test[:2] != (OP, "==") or test[3][0] != CONST:
        return "", ()
    names = [other[3][2] if other[:3] == test[:3] and other[3][0] == CONST else "" for other in others]
    return test[3][2], (*names,) if test[2][0] == LOAD else ("",)


def is_error(value: Term) -> bool:
    if value[0] == CONST:
        return (value[1] or 0) < 0
    return value[:3] == (OP, "-", ZERO) and value[3][0] == CONST


def leads_to_an_error(arm: Block) -> bool:
    """Whether it leads straight to an error, or does not return."""
    while arm.result is None and len(arm.successors) == 1 and arm.successors[0].index > arm.index:
        if any(is_error(value) for _, value in arm.moves):
            return True
        arm = arm.successors[0]
    return is_error(arm.result) if arm.result is not None else not arm.successors
