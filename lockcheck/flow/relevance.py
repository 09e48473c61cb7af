"""Works out for how long each fact can still decide something, so that the solver may forget the others."""

from bisect import bisect
from collections.abc import Iterable, Mapping, Sequence

from lockcheck.ir.graph import Block, Call, Instruction, Read, Snapshot, Write
from lockcheck.ir.ranges import constraint
from lockcheck.ir.terms import CONST, OP, PARAM, PHI, VALUE, Term, object_of, parts

_NEVER = -1


def _keys(term: Term) -> list[Term]:
    """The terms whose facts or bindings say something about `term`."""
    if term[0] == CONST:
        return []
    if len(term) == 2 and type(term[1]) is int:
        return [term]
    atom = constraint(term, True)[0] if term[0] == OP else term
    return [atom, *[part for part in parts(atom)[1:] if part[0] == PHI]]


class Relevance:
    def __init__(self, blocks: list[Block], steps: Mapping[int, Sequence[Instruction]], accesses: bool = False) -> None:
        self.last: dict[Term, int] = {}
        """The last block in which a term matters."""
        self.first: dict[Term, int] = {}
        """The block where it gets its value, or else the first that tests it."""
        loops: dict[int, int] = {}
        sources: dict[Term, list[Term]] = {}
        for block in blocks:
            index = block.index
            for instruction in steps.get(index, ()):
                if type(instruction) is Call:
                    self._use(instruction.arguments, index)
                    self.first.setdefault((VALUE, instruction.number), index)
                    for output in instruction.outputs:
                        self._use((output.before,), index)
                        self.first.setdefault(output.after, index)
                elif type(instruction) is Snapshot:
                    self._use((instruction.source,), index)
                    self.first.setdefault(instruction.value, index)
                elif type(instruction) is Write:
                    self._use((instruction.value,), index)
                if accesses and (type(instruction) is Read or type(instruction) is Write):
                    self._use((object_of(instruction.address),), index)
            if block.test is not None:
                self._use((block.test,), index)
            elif block.result is not None:
                self._use((block.result,), index)
            elif block.successors and block.successors[0].index <= index:
                loops[block.successors[0].index] = index
            for phi, value in block.moves:
                sources.setdefault(phi, []).append(value)
                if phi not in self.first:
                    self.first[phi] = index
        self._follow(sources)
        if loops:
            self._stretch(sorted(loops.items()))
            self._follow(sources)

    def _use(self, terms: Iterable[Term], index: int) -> None:
        """Blocks come in order, so this one is the last so far."""
        for term in terms:
            for key in _keys(term):
                self.last[key] = index
                self.first.setdefault(key, 0 if key[0] == PARAM else index)

    def _follow(self, sources: dict[Term, list[Term]]) -> None:
        last = self.last
        pending = [phi for phi in sources if phi in last]
        while pending:
            phi = pending.pop()
            for value in sources[phi]:
                for key in _keys(value):
                    if last.get(key, _NEVER) < last[phi]:
                        last[key] = last[phi]
                        if key in sources:
                            pending.append(key)

    def _stretch(self, loops: list[tuple[int, int]]) -> None:
        """What comes from before a loop and matters in it, matters until its end."""
        heads = [head for head, _ in loops]
        for term, last in self.last.items():
            for head, end in loops[bisect(heads, self.first.get(term, _NEVER)) : bisect(heads, last)]:
                if head <= last < end:
                    last = self.last[term] = end
