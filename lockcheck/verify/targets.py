"""Whether the pointers that a chain of calls goes through can have the targets that it needs."""

from collections.abc import Iterator

from lockcheck.ir.facts import Function, Hold
from lockcheck.ir.lock_classes import is_private_name
from lockcheck.ir.terms import ANY, FIELD, Term, is_exportable, object_of, parts, plain, with_arguments
from lockcheck.link.call_graph import Edge
from lockcheck.link.chains import Chain
from lockcheck.link.program import Program

_MOST_ANCESTORS = 30


def unshown_targets(program: Program, chain: Chain, hold: Hold | None) -> Iterator[str]:
    """Code that makes the call itself, on whatever object it is given, gets every target in turn.

    Code that hands a particular object to a framework gets that object's, and nothing here says which that is.
    """
    links = list(chain.links())
    for at, link in enumerate(links):
        edge = link.edge
        if edge is not None and edge.choices > 1:
            is_its_own_call = at == 0 or is_private_name(edge.site.callee) or _is_of_the_locked(links[: at + 1], hold)
            if not is_its_own_call or any(_serves_another_table(program, k.function, edge) for k in links[: at + 1]):
                yield f"that `{plain(edge.site.callee)}` holds `{edge.callee.name}` for this object"


def _is_of_the_locked(links: list[Chain], hold: Hold | None) -> bool:
    """Whether the pointer is reached from the very object whose lock is held, and not from one that it uses."""
    edge = links[-1].edge
    pointer: Term = (edge and edge.site.pointer) or ANY
    for link in reversed(links[:-1]):
        pointer = with_arguments(pointer, link.edge.arguments) if link.edge and is_exportable(pointer) else ANY
    holders = [object_of(part) for part in parts(pointer) if part[0] == FIELD]
    return hold is not None and object_of(hold.lock.address) in holders[:2]


def _serves_another_table(program: Program, function: Function, edge: Edge) -> bool:
    """Whether it is part of one set of operations, and that set has another function in the slot."""
    pointers, slot = program.pointers, edge.site.callee
    if slot in pointers.registered:
        return False
    queue, filled = [function], []
    for current in queue:
        tables = (pointers.tables[table] for table in pointers.tables_of.get(current, ()))
        if own := [table[slot] for table in tables if slot in table]:
            filled += own
        elif len(queue) < _MOST_ANCESTORS:
            callers = (e.caller for e in program.callers(current) if not e.site.indirect)
            queue += [caller for caller in dict.fromkeys(callers) if caller not in queue]
    return bool(filled) and not any(edge.callee in targets for targets in filled)
