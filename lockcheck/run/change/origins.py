"""Where the pointers of one function come from. Its facts do not say, so its graph is built again."""

from collections.abc import Iterator

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function
from lockcheck.ir.graph import Call, Found, Read, Snapshot, Span, Write
from lockcheck.ir.terms import CONST, LOAD, Term, object_of, place_name
from lockcheck.link.program import Program

Origin = Found | Call | Term
"""An element of a collection, the result of another call, or any other value."""


class Origins:
    """Its terms are numbered otherwise than those of the facts, so places are told by their spans."""

    def __init__(self, program: Program, function: Function) -> None:
        graph = program.access_graph(function)
        blocks = graph.blocks if graph else []
        self._code = [instruction for block in blocks for instruction in block.code]
        self.lookups = [step for step in self._code if isinstance(step, Found)]
        self._makers: dict[Term, Origin] = {call.result: call for call in self._code if isinstance(call, Call)}
        self._makers |= {found.value: found for found in self.lookups}
        copies = [move for block in blocks for move in block.moves]
        copies += [(step.value, step.source) for step in self._code if isinstance(step, Snapshot)]
        copies += [((LOAD, step.address), step.value) for step in self._code if isinstance(step, Write)]
        self._sources: dict[Term, list[Term]] = {}
        for copy, source in copies:
            self._sources.setdefault(copy, []).append(object_of(source))

    def of(self, address: Term) -> list[Origin]:
        """Of the object that it lies in, on any path."""
        values = sorted(reachable([object_of(address)], lambda value: self._sources.get(value, ())), key=str)
        return [self._makers.get(value, value) for value in values if value[0] != CONST and value not in self._sources]

    def accessed(self, span: Span, field: str) -> list[Origin]:
        accesses = (step for step in self._accesses() if step.span == span and place_name(step.address) == field)
        return [origin for access in accesses for origin in self.of(access.address)]

    def passed(self, span: Span, index: int) -> list[Origin]:
        calls = (call for call in self._code if isinstance(call, Call) and call.span == span)
        return [origin for call in calls for argument in call.arguments[index:][:1] for origin in self.of(argument)]

    def follows(self, field: str) -> bool:
        """Whether it uses what this pointer field points to."""
        targets = (object_of(access.address) for access in self._accesses())
        return any(target[0] == LOAD and place_name(target[1]) == field for target in targets)

    def updates(self, span: Span) -> bool:
        """Whether the store there adds to the old value, or follows a read of it."""
        read = set()
        for access in self._accesses():
            if isinstance(access, Read):
                read.add(access.address)
            elif access.span == span and (access.updates or access.address in read):
                return True
        return False

    def _accesses(self) -> Iterator[Read | Write]:
        return (step for step in self._code if isinstance(step, Read | Write))
