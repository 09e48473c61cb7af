"""Wording and small judgements that several rules share."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

from lockcheck.api import Function, Hold, Place, Program, Severity, Step, plain
from lockcheck.api.provisional import ANY, Chain, Culprit, Edge, Fault, Trail

Item = TypeVar("Item")

_FEW_OFFENDERS = 3
_NEAR_PUT = 2
_SECTIONS = {"irq": "interrupts disabled", "bh": "bottom halves disabled", "preempt": "preemption disabled"}
CONTEXTS = {"hardirq": "hard interrupt", "softirq": "soft interrupt", "atomic": "atomic"}


_SET_UP = (
    "init|initialize|initialise|probe|create|alloc|new|setup|attach|construct|ctor|open|start|resume|load|restore"
    "|hw_params"
)
_TEAR_DOWN = "exit|destroy|cleanup|fini|deinit|uninit|teardown|shutdown|unload|evict_inode|dtor|suspend|stop"
_REMOVAL = "remove|free|release|detach|close|disconnect"
_LIFE_CYCLE = {
    False: re.compile(rf"(?:^|_)(?:{_SET_UP}|{_TEAR_DOWN})(?:_|$)"),
    True: re.compile(rf"(?:^|_)(?:{_SET_UP}|{_TEAR_DOWN}|{_REMOVAL})(?:_|$)"),
}
_TESTS = re.compile(r"/(?:tests|selftests|kunit)/|/(?:selftest_|test[-_.])[^/]*$|[-_](?:self)?test\.c$|_kunit\.c$")


def is_set_up_or_tear_down(function: Function, removal: bool = True) -> bool:
    """Going by its name, whether it runs while nobody else uses the object."""
    return _LIFE_CYCLE[removal].search(function.name) is not None


def path_in_kernel(function: Function) -> str:
    """From the tree's root, with a leading slash. Empty outside a kernel tree."""
    path, root = function.path, function.realm
    return path[len(root) :] if root and path.startswith(root) else ""


def is_a_test(function: Function) -> bool:
    """The kernel's own tests misuse locks on purpose, and run alone."""
    return _TESTS.search(path_in_kernel(function)) is not None


def lock_name(hold: Hold) -> str:
    """For a finding's `locks`: the class, or the expression where none is known."""
    return hold.lock.cls or hold.name


def is_section(hold: Hold) -> bool:
    return hold.lock.kind in _SECTIONS and hold.lock.cls == hold.lock.kind


def held(hold: Hold) -> str:
    """Completes "with ..."."""
    if is_section(hold):
        return _SECTIONS[hold.lock.kind]
    return "an RCU read section open" if hold.lock.kind.startswith("rcu") else f"`{hold.name}` held"


def taken(function: Function, hold: Hold) -> Step:
    if hold.borrowed:
        message = f"the caller holds `{hold.name}`"
    else:
        message = held(hold) if is_section(hold) else f"`{hold.name}` is taken"
        message += f" by `{plain(hold.through)}`" if hold.through else " here"
    return Step(Place(function, hold.span), message)


def branch_steps(function: Function, trail: Trail) -> list[Step]:
    return [Step(Place(function, span), message) for span, message in trail]


def faults(program: Program, *kinds: str) -> Iterator[tuple[Function, Fault]]:
    return ((function, fault) for function in program.functions for fault in function.faults if fault.kind in kinds)


def imbalance_severity(culprit: Culprit) -> Severity:
    """An error where the function's own other paths show what it should have done."""
    imbalance = culprit.imbalance
    is_ambient = is_section(imbalance.hold) or (imbalance.hold.lock.kind == "rcu" and not imbalance.acquired)
    # Low-level code switches these on and off for its callers as a matter of course.
    is_an_early_exit = imbalance.counterpart and imbalance.acquired and imbalance.exit < imbalance.counterpart
    if culprit.doubt or is_a_test(culprit.function):
        return Severity.NOTE
    if is_ambient and not imbalance.hold.lock.masks and not is_an_early_exit:
        return Severity.NOTE
    return Severity.ERROR if imbalance.counterpart and not imbalance.hold.through else Severity.WARNING


def by_doubt(chain: Chain, certain: int = 0, probable: int = 2) -> Severity:
    """The more tests of run-time state a chain of calls must pass, the likelier it is that one forbids it."""
    doubt = chain.inner_doubt
    if ((doubt or chain.shaky) and chain.contradicts_itself) or is_a_test(chain.function):
        return Severity.NOTE
    return Severity.ERROR if doubt <= certain else Severity.WARNING if doubt <= probable else Severity.NOTE


def trodden(chains: Iterable[Chain]) -> set[Place]:
    """The ends of so many functions' chains that the code could not run at all if those were possible."""
    starts: dict[Place, set[Function]] = {}
    for chain in chains:
        if chain.inner_doubt:
            starts.setdefault(chain.end.place, set()).add(chain.function)
    return {place for place, functions in starts.items() if len(functions) > _FEW_OFFENDERS}


def asks_before_locking(program: Program, chain: Chain) -> bool:
    """Whether the callee that locks first tests what its callers may well have settled, such as a flag or a list."""
    end = chain.end
    tests = end.tests if chain.rest and end.doubt else ()
    written = {access.field for edge in chain.edges() for access in edge.caller.accesses if access.write}
    return any(
        field in program.knowledge.calls or (against != ANY and (field in written or against[-1]))
        for field, against, _ in tests
    )


def hangs_on_a_far_put(chain: Chain) -> bool:
    """The further down a reference is dropped, the likelier it is that someone on the way holds another."""
    return any(link.edge and link.edge.last_put for link in list(chain.links())[_NEAR_PUT:])


def changes_backend(program: Program, chain: Chain) -> bool:
    """Whether a chain joins code that is hardly built together, or one table of operations with another's."""
    home = chain.function.path
    if "/arch/" not in home and any(_is_one_machines(edge) for edge in chain.edges()):
        return True
    return any(
        edge.choices > 1
        and edge.callee.path != home
        and edge.site.callee not in program.pointers.registered
        and any(target.path == home for target in program.pointers.of(edge.site.callee))
        for edge in chain.edges()
    )


def _is_one_machines(edge: Edge) -> bool:
    path = path_in_kernel(edge.callee)
    return path.startswith("/arch/") and (edge.site.indirect or not path.startswith("/arch/x86/"))


def passes_a_callback(program: Program, chain: Chain) -> bool:
    return any(edge.site.indirect and edge.site.callee in program.pointers.registered for edge in chain.edges())


def best(
    items: Iterable[Item], group: Callable[[Item], Hashable], weakness: Callable[[Item], tuple[int, ...]]
) -> list[Item]:
    """The least weak item of each group."""
    chosen: dict[Hashable, Item] = {}
    for item in items:
        key = group(item)
        if key not in chosen or weakness(item) < weakness(chosen[key]):
            chosen[key] = item
    return list(chosen.values())


def listed(names: Iterable[str], most: int = 6) -> str:
    quoted = [f"`{name}`" for name in dict.fromkeys(names)]
    if len(quoted) > most:
        return f"{', '.join(quoted[:most])} and {len(quoted) - most} more"
    return " and ".join(filter(None, (", ".join(quoted[:-1]), *quoted[-1:])))
