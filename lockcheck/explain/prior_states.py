"""The states that a plain store can start from, as the function's own tests and earlier stores tell them."""

from collections.abc import Iterator

from lockcheck.ir.graph import Block, Graph, Span, Write
from lockcheck.ir.terms import CONST, LOAD, OP, Term

States = frozenset[str] | None
"""None stands for any."""


def prior_states(graph: Graph, span: Span) -> States:
    """For the store at `span`. This sees through `a != X && a != Y`, and through cases that share their code."""
    stores = ((b, i) for b in graph.blocks for i in b.code if type(i) is Write and i.span == span)
    home, store = next(stores, (None, None))
    if home is None or store is None:
        return None
    entering: dict[Block, States] = {graph.blocks[0]: None}
    pending = [graph.blocks[0]]
    while pending:
        block = pending.pop()
        for successor, states in _leaving(block, _after(block, entering[block], store.address), store.address):
            known = entering.get(successor, frozenset())
            joined = None if known is None or states is None else known | states
            if successor not in entering or joined != known:
                entering[successor] = joined
                pending.append(successor)
    return _after(home, entering.get(home), store.address, store) or None


def _after(block: Block, states: States, address: Term, until: Write | None = None) -> States:
    for instruction in block.code:
        if instruction is until:
            break
        if type(instruction) is Write and instruction.address == address:
            name = _name(instruction.value)
            states = frozenset((name,)) if name else None
    return states


def _leaving(block: Block, states: States, address: Term) -> Iterator[tuple[Block, States]]:
    name, equal = _comparison(block.test, (LOAD, address)) if block.test else ("", True)
    for successor, truth in zip(block.successors, (True, False), strict=False):
        if not name:
            yield successor, states
        elif truth == equal:
            yield successor, frozenset((name,))
        else:
            # Code that expects none of the known states knows that a callee or another task changes them.
            yield successor, (states and states - {name}) or None


def _comparison(test: Term, load: Term) -> tuple[str, bool]:
    """The state that a test compares with, and whether the test is true when they are equal."""
    equal = True
    while test[:2] == (OP, "==") and test[2][0] == OP and test[3][:2] == (CONST, 0):
        test, equal = test[2], not equal
    if test[:2] == (OP, "==") and load in test[2:]:
        return _name(test[3] if test[2] == load else test[2]), equal
    return "", equal


def _name(value: Term) -> str:
    return str(value[2] or "") if value[0] == CONST else ""
