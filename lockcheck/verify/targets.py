"""Whether the pointers that a chain of calls goes through can have the targets that it needs."""

from collections.abc import Iterator

from lockcheck.ir.facts import Hold
from lockcheck.ir.lock_classes import is_private_name
from lockcheck.ir.terms import ANY, FIELD, Term, is_exportable, object_of, parts, plain, with_arguments
from lockcheck.link.chains import Chain
from lockcheck.link.program import Program


def unshown_targets(program: Program, chain: Chain, hold: Hold | None) -> Iterator[str]:
    """Code that makes the call itself, on whatever object it is given, gets every target in turn.

    Code that hands a particular object to a framework gets that object's, and nothing here says which that is.
    """
    links = list(chain.links())
    for at, link in enumerate(links):
        edge = link.edge
        if edge is not None and edge.choices > 1:
            is_its_own_call = at == 0 or is_private_name(edge.site.callee) or _is_of_the_locked(links[: at + 1], hold)
            if not is_its_own_call or any(program.tables.serves_another(k.function, edge) for k in links[: at + 1]):
                yield f"that `{plain(edge.site.callee)}` holds `{edge.callee.name}` for this object"


def _is_of_the_locked(links: list[Chain], hold: Hold | None) -> bool:
    """Whether the pointer is reached from the very object whose lock is held, and not from one that it uses."""
    edge = links[-1].edge
    pointer: Term = (edge and edge.site.pointer) or ANY
    for link in reversed(links[:-1]):
        pointer = with_arguments(pointer, link.edge.arguments) if link.edge and is_exportable(pointer) else ANY
    holders = [object_of(part) for part in parts(pointer) if part[0] == FIELD]
    return hold is not None and object_of(hold.lock.address) in holders[:2]
