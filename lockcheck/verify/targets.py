"""Whether the pointers that a chain of calls goes through can have the targets that it needs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lockcheck.ir.facts import Function, Hold
from lockcheck.ir.lock_classes import is_private_name
from lockcheck.ir.ranges import NONZERO, constraint
from lockcheck.ir.terms import (
    ANY,
    APPLY,
    FIELD,
    FUNCTION,
    LOAD,
    PARAM,
    PHI,
    VALUE,
    Term,
    object_of,
    parts,
    plain,
    root_of,
    with_arguments,
)
from lockcheck.ir.trees import architecture
from lockcheck.link.call_graph import Edge
from lockcheck.link.chains import Chain
from lockcheck.link.program import Program
from lockcheck.verify.claims import Need, Verdict
from lockcheck.verify.routes import Path


def unshown_targets(program: Program, chain: Chain, hold: Hold | None) -> Iterator[str]:
    """A framework that makes the call itself, on whatever object it is given, gets every target in turn.

    Code that hands a particular object to a framework gets that object's, and nothing here says which that is.
    """
    links = list(chain.links())
    for at, link in enumerate(links):
        edge = link.edge
        # A function that is handed down the chain by name is no choice.
        if edge and edge.choices and not _is_shown(program, [k.function for k in links[: at + 1]], edge, hold):
            if not _was_given_to_it(program, links[:at], edge):
                yield f"that `{plain(edge.site.callee)}` holds `{edge.callee.name}` for this object"


@dataclass(frozen=True)
class RunsFor(Need):
    """A framework's handler works on the object of the code that starts or awaits it, and calls that one's own."""

    clients: tuple[Function, ...]
    chains: tuple[Chain, ...]

    def screen(self, program: Program) -> Verdict:
        edges = (edge for chain in self.chains for edge in chain.edges() if edge.choices > 1)
        return Verdict(
            unknown=tuple(
                f"that `{plain(edge.site.callee)}` holds `{edge.callee.name}` for the object of `{client.name}`"
                for edge in edges
                for client in self.clients
                if _brings_its_own(program, client, edge)
            )[:1]
        )


def _brings_its_own(program: Program, client: Function, edge: Edge) -> bool:
    """Whether it, its table or its module has another function for the slot."""
    named = {program.symbols.resolve(flow.source, client) for flow in client.flows if not flow.from_slot}
    if not named.isdisjoint(program.pointers.of(edge.site.callee)):
        return edge.callee not in named
    return program.tables.serves_another(client, edge) or _is_another_client(program, client, edge)


def _was_given_to_it(program: Program, callers: list[Chain], edge: Edge) -> bool:
    """Whether the pointer lies in a member of a client's own struct, which was set up with this very function."""
    pointer = edge.site.pointer or ANY
    if edge.slot not in program.pointers.registered or pointer[0] != LOAD or pointer[1][0] != FIELD:
        return False
    holder = pointer[1][1]
    for link in reversed(callers):
        if holder[0] == PARAM and link.edge:
            holder = with_arguments(holder, link.edge.arguments)
    if holder[0] != FIELD or not is_private_name(holder[2]):
        return False
    sites = (site for storer in program.storers(edge.callee) for site in storer.sites)
    given = (site.arguments for site in sites if (FUNCTION, edge.callee.symbol) in site.arguments)
    return any(argument[0] == FIELD and argument[2] == holder[2] for arguments in given for argument in arguments)


def unshown_tables(program: Program, chain: Chain, path: Path) -> Iterator[str]:
    """A call that is made only if a fellow operation is there gets no target from a table that lacks it."""
    links, pointers = list(chain.links()), program.pointers
    for test in path.tests:
        edge = links[test.stop].edge
        atom, values = constraint(test.block.test or ANY, test.truth)
        if edge and edge.choices > 1 and values == NONZERO and (slot := _fellow(atom, edge.site.pointer or ANY)):
            tables = [pointers.tables[name] for name in pointers.tables_of.get(edge.callee, ())]
            if tables and pointers.of(slot) and all(slot not in table for table in tables):
                yield f"that a table which holds `{edge.callee.name}` also fills `{plain(slot)}`"


def _fellow(tested: Term, called: Term) -> str:
    """The member that is tested, if it lies in the same struct as the pointer that is called."""
    are_members = all(term[0] == LOAD and term[1][0] == FIELD for term in (tested, called))
    return str(tested[1][2]) if are_members and tested != called and tested[1][1] == called[1][1] else ""


def _is_shown(program: Program, callers: list[Function], edge: Edge, hold: Hold | None) -> bool:
    first, *below = callers
    if edge.callee in callers:
        return False  # A function passes a call on to another object's operation, never to itself.
    if edge.choices > 1 and any(program.tables.serves_another(caller, edge) for caller in callers):
        return False
    if edge.slot in program.pointers.saved and not _are_kin(program, callers, edge.callee):
        return False  # It holds whatever the object came with.
    if edge.choices > 1 and _is_of_one_architecture(program, callers, edge):
        return False
    if not below and (_is_made_by_a_provider(program, first, edge) or _is_a_lower_table(program, first, edge)):
        return False
    if not below:
        is_a_callback = edge.site.callee in program.pointers.registered
        return (is_a_callback and _is_of_the_locked(edge, hold)) or not _is_another_client(program, first, edge)
    if edge.choices == 1 and (is_private_name(edge.site.callee) or _are_kin(program, callers, edge.callee)):
        return True
    # A framework keeps its clients' tables in a struct of its own, and calls them through helpers of its own.
    fields = [part[2] for part in parts(edge.site.pointer or ANY) if part[0] == FIELD]
    is_the_framework = any(map(is_private_name, fields[1:2])) and _are_kin(program, [below[-1]], first)
    return is_the_framework and not _are_kin(program, program.pointers.of(edge.site.callee), first)


def _is_of_one_architecture(program: Program, callers: list[Function], edge: Edge) -> bool:
    """Nothing says that it builds generic code as that was read. A slot that several fill is meant for them all."""

    def named(functions: Iterable[Function]) -> set[str]:
        return {name for function in functions if (name := architecture(function.realm, function.path))}

    own = named([edge.callee])
    return bool(own) and not named(callers) and named(program.pointers.of(edge.site.callee)) == own


def _are_kin(program: Program, functions: Iterable[Function], other: Function) -> bool:
    return any(not program.private_types(function).isdisjoint(program.private_types(other)) for function in functions)


def _is_another_client(program: Program, caller: Function, edge: Edge) -> bool:
    """Whether the caller's module fills the slot too, and so is one client of a framework, and the callee another."""
    targets = program.pointers.of(edge.site.callee)
    return not _are_kin(program, [caller], edge.callee) and _are_kin(program, targets, caller)


def _is_made_by_a_provider(program: Program, caller: Function, edge: Edge) -> bool:
    """Whether the object is a call's result, and the caller has a framework's helper ask one of the providers."""
    if edge.choices < 2 or root_of(edge.site.pointer or ANY)[0] not in (VALUE, APPLY, PHI):
        return False
    helpers = (program.symbols.resolve(site.callee, caller) for site in caller.sites)
    asked = (site for helper in helpers if helper and helper.path != caller.path for site in helper.sites)
    makers = (maker for site in asked if site.indirect for maker in program.pointers.of(site.callee))
    providers = {target.path for target in program.pointers.of(edge.site.callee)}
    is_a_stranger = caller.path != edge.callee.path and not _are_kin(program, [caller], edge.callee)
    return is_a_stranger and any(maker.path in providers for maker in makers)


def _is_a_lower_table(program: Program, caller: Function, edge: Edge) -> bool:
    """A driver that has such operations itself keeps a table of them in its own struct to call those of another."""
    fields = [part[2] for part in parts(edge.site.pointer or ANY) if part[0] == FIELD]
    is_kept = program.knowledge.slot(edge.site.callee) is not None and any(map(is_private_name, fields[1:2]))
    return is_kept and _are_kin(program, [caller], edge.callee)


def _is_of_the_locked(edge: Edge, hold: Hold | None) -> bool:
    """Whether the pointer is reached from the very object whose lock is held, and not from one that it uses."""
    holders = [object_of(part) for part in parts(edge.site.pointer or ANY) if part[0] == FIELD]
    return hold is not None and object_of(hold.lock.address) in holders[:2]
