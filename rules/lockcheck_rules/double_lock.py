"""A lock is taken by a task that holds it already, directly or through calls.

The task waits for itself:

    spin_lock(&pool->lock);
    item = pool_alloc(pool);    /* takes pool->lock too */

Split the callee into a part that locks and one that expects the lock. The second acquisition may hide in a
release callback, as with `kref_put`, or in a core function that takes a global lock, as `register_netdev`
takes the RTNL mutex. A second read lock on a semaphore counts too: a waiting writer comes between the two.
"""

from collections.abc import Iterator

from lockcheck.api import Finding, Function, Hold, Place, Program, Severity, Step, rule
from lockcheck.api.provisional import ACQUIRE, Chain, Fault, object_of
from lockcheck_rules._relocks import relocks
from lockcheck_rules._shared import (
    asks_before_locking,
    best,
    branch_steps,
    by_doubt,
    changes_backend,
    faults,
    hangs_on_a_far_put,
    is_a_test,
    lock_name,
    passes_a_callback,
    taken,
    trodden,
)

_NEAR = 2
_HELP = "release it first, or call a variant that expects the lock to be held"


@rule("double-lock", Severity.ERROR, cwe=(764, 833))
def check(program: Program) -> Iterator[Finding]:
    through_calls = list(_through_calls(program))
    explained = {finding.at for finding in through_calls if finding.severity != Severity.NOTE}
    within = [finding for finding in _within_a_function(program) if finding.at not in explained]
    sure = {finding.at for finding in within}
    yield from within
    yield from (finding for finding in through_calls if finding.at not in sure)
    yield from _in_handlers(program)


def _within_a_function(program: Program) -> Iterator[Finding]:
    for function, fault in faults(program, "relock", "relock-shared"):
        hold, at = fault.hold, Place(function, fault.span)
        if program.is_recursive(hold.lock) or (fault.detail and not _waits_in(program, function, fault.detail)):
            continue
        severity = Severity.ERROR if fault.kind == "relock" else Severity.WARNING
        unsure = function.blurred or fault.hedged or program.hand_overs.may_be_gone(function, hold, fault.span)
        unsure = unsure or _is_released_between_turns(program, function, fault)
        yield Finding(
            Severity.NOTE if unsure or hold.lock.subclass == "?" or is_a_test(function) else severity,
            at,
            f"`{function.name}` takes `{hold.name}` while it holds it",
            key=(lock_name(hold),),
            steps=(taken(function, hold), *branch_steps(function, fault.trail), Step(at, "taken again")),
            help="release it first",
            locks=(lock_name(hold),),
        )


def _is_released_between_turns(program: Program, function: Function, fault: Fault) -> bool:
    """Whether a thread takes it when told to, while a neighbour releases it for the thread."""
    if all(handler.channel != "thread" for handler in program.handlers.get(function, ())):
        return False
    releasers = program.hand_overs.unseen.uneven(fault.hold.lock.family, acquired=False)
    return any(other is not function and other.path == function.path for other in releasers)


def _waits_in(program: Program, function: Function, wrapper: str) -> bool:
    """To try for a lock that one holds is no deadlock."""
    callee = program.symbols.resolve(wrapper, function)
    return callee is not None and bool(callee.acquisitions) and all(taking.waits for taking in callee.acquisitions)


def _through_calls(program: Program) -> Iterator[Finding]:
    found = relocks(program)
    common = trodden(relock.chain for relock in found)
    found = best(found, lambda r: (r.chain.place, r.hold.lock.family), lambda r: (r.chain.inner_doubt, r.chain.cost))
    for hold, effect, chain in found:
        # One call that meets itself in a loop is the flow pass's to judge.
        if not passes_a_callback(program, chain) and hold.span != chain.span:
            function = chain.function
            puts = [edge for edge in chain.edges() if edge.last_put]
            if puts and _dies_with_the_object(hold, chain):
                continue
            unlikely = (
                _hangs_on_a_guess(program, hold, chain)
                or hangs_on_a_far_put(chain)
                or (chain.inner_doubt and chain.end.place in common)
                or any(hold.lock.family in edge.callee.unsettled and edge.callee.sites for edge in chain.edges())
                or asks_before_locking(program, chain)
                or _happens_once(chain)
                or (chain.inner_doubt > 1 and not puts and (chain.end.doubt > 1 or len(chain.edges()) > _NEAR))
                or not _is_always_held(hold, chain)
                or (puts and _undoes_its_own_get(program, chain))
            )
            severity = Severity.NOTE if unlikely else by_doubt(chain, probable=3 if puts else 2)
            if severity == Severity.ERROR and hold.lock.shared and effect.lock.shared:
                severity = Severity.WARNING
            yield Finding(
                severity,
                chain.place,
                f"`{function.name}` holds `{hold.name}`, and "
                + (f"`{chain.end.function.name}` takes it again" if chain.rest else "this call takes it again"),
                key=(lock_name(hold), chain.end.function.name),
                steps=(taken(function, hold), *chain.steps("taken again")),
                help=_HELP,
                locks=(lock_name(hold),),
            )


def _hangs_on_a_guess(program: Program, hold: Hold, chain: Chain) -> bool:
    """A global lock is the same for every target of an operation, so one that takes it at once is at fault."""
    guesses = [link for link in chain.links() if link.edge and link.edge.choices > 1]
    if len(guesses) != 1 or "." in hold.lock.cls:
        return bool(guesses)
    return chain.inner_doubt > 1 or guesses[0].rest is not chain.end or changes_backend(program, chain)


def _happens_once(chain: Chain) -> bool:
    """Whether a callee goes on only if a global is not yet set, and sets it. An earlier call may well have done so."""
    for link in list(chain.links())[1:]:
        unset = {field for field, _, answer in link.tests if "." not in field and not answer}
        if any(access.write and access.field in unset for access in link.function.accesses):
            return True
    return False


def _undoes_its_own_get(program: Program, chain: Chain) -> bool:
    """Whether the function took a reference on the same object before, so that this one is not the last."""
    function, calls = chain.function, program.knowledge.calls
    dropped = {object_of(argument) for argument in chain.edge.site.arguments[:1]} if chain.edge else set()
    for site in function.sites:
        if site.span < chain.span and not dropped.isdisjoint(map(object_of, site.arguments)):
            callee = program.symbols.resolve(site.callee, function)
            names = [site.callee, *(inner.callee for inner in (callee.sites[:1] if callee else ()))]
            if any(name in calls and calls[name].gets is not None for name in names):
                return True
    return False


def _is_always_held(hold: Hold, chain: Chain) -> bool:
    """Or else the callee may well ask what decided about the lock, unless it locks at once."""
    return chain.edge is None or len(chain.edges()) == 1 or hold.lock.family in chain.edge.site.holding.must


def _dies_with_the_object(hold: Hold, chain: Chain) -> bool:
    """Whoever drops a reference under the object's own lock has another, or could not unlock it afterwards."""
    owner = object_of(hold.lock.address)
    return chain.edge is not None and any(object_of(argument) == owner for argument in chain.edge.site.arguments)


def _in_handlers(program: Program) -> Iterator[Finding]:
    for function, handlers in program.handlers.items():
        for handler in (handler for handler in handlers[:1] if handler.holds):
            for effect, chain in program.effects_of(function, ACQUIRE):
                cls = effect.lock.cls
                if cls in handler.holds and cls not in effect.dropped and not effect.guards:
                    yield Finding(
                        by_doubt(chain, probable=1),
                        chain.place,
                        f"`{function.name}` is called with `{cls}` held, and takes it again",
                        key=(cls, chain.end.function.name),
                        steps=(Step(handler.at, f"`{handler.how}` runs under `{cls}`"), *chain.steps("taken again")),
                        help=_HELP,
                        locks=(cls,),
                    )
                    break
