"""Whether the pointers that a chain of calls goes through can have the targets that it needs."""

from collections.abc import Iterator

from lockcheck.ir.facts import Function, Hold
from lockcheck.ir.terms import ANY, FIELD, Term, is_exportable, object_of, parts, plain, with_arguments
from lockcheck.link.call_graph import Edge
from lockcheck.link.chains import Chain
from lockcheck.link.program import Program


def unshown_targets(program: Program, chain: Chain, hold: Hold | None) -> Iterator[str]:
    """A framework that makes the call itself, on whatever object it is given, gets every target in turn.

    Code that hands a particular object to a framework gets that object's, and nothing here says which that is.
    """
    links = list(chain.links())
    is_first = True
    for at, link in enumerate(links):
        if (edge := link.edge) is not None and edge.site.indirect:
            functions = [link.function for link in links[: at + 1]]
            is_shown = edge.callee not in functions
            if is_shown and edge.choices > 1:
                is_locked = _is_of_the_locked(links[: at + 1], hold)
                is_shown = is_first and (at == 0 or is_locked)
                is_shown = is_shown and not any(program.tables.serves_another(function, edge) for function in functions)
                is_shown = is_shown and ((is_locked and at == 0) or not _has_its_own_target(program, functions, edge))
                is_first = False
            if not is_shown:
                yield f"that `{plain(edge.site.callee)}` holds `{edge.callee.name}` for this object"


def _has_its_own_target(program: Program, callers: list[Function], edge: Edge) -> bool:
    """Whether the callers' module fills the slot too, and so is one client of a framework, and the callee another."""
    theirs = frozenset[str]().union(*map(program.private_types, callers))
    if not theirs or not theirs.isdisjoint(program.private_types(edge.callee)):
        return False
    targets = program.pointers.of(edge.site.callee)
    return any(not theirs.isdisjoint(program.private_types(target)) for target in targets)


def _is_of_the_locked(links: list[Chain], hold: Hold | None) -> bool:
    """Whether the pointer is reached from the very object whose lock is held, and not from one that it uses."""
    edge = links[-1].edge
    pointer: Term = (edge and edge.site.pointer) or ANY
    for link in reversed(links[:-1]):
        pointer = with_arguments(pointer, link.edge.arguments) if link.edge and is_exportable(pointer) else ANY
    holders = [object_of(part) for part in parts(pointer) if part[0] == FIELD]
    return hold is not None and object_of(hold.lock.address) in holders[:2]
