"""The part of `missing-lock` that checks what the code itself says must be held."""

from collections.abc import Iterator

from lockcheck.api import (
    Claim,
    Follows,
    Function,
    Lock,
    Place,
    Program,
    Reaches,
    Requirement,
    Requires,
    Step,
    Unmet,
    expects_company,
    follows_its_init,
    lock_name,
    plain,
    requirements,
    unmet,
)

_SHARED = "that the object is shared by then"


def declared_locks(program: Program) -> Iterator[Claim]:
    for function, fault in program.faults("asserted-after-unlock"):
        hold, at = fault.hold, Place(function, fault.span)
        steps = (Step(Place(function, hold.span), "released here"), Follows(function, fault), Step(at, "needed"))
        message = f"`{hold.name}` is asserted after it was released"
        yield Claim(at, message, (lock_name(hold),), steps, "keep it held", (lock_name(hold),))
    declared = list(requirements(program))
    documented = {(function, needed.locks[0].cls) for function, needed in declared if needed.is_comment}

    def declares(function: Function, lock: Lock) -> bool:
        return (function, lock.cls) in documented or any(demand.lock.cls == lock.cls for demand in function.demands)

    for function, needed in declared:
        if needed.is_comment or (function, needed.locks[0].cls) not in documented:
            yield from _broken(program, function, needed, unmet(program, function, needed, declares))


def _broken(program: Program, function: Function, needed: Requirement, paths: Iterator[Unmet]) -> Iterator[Claim]:
    cls, is_own = needed.locks[0].cls or needed.name, needed.by == function.name
    # Such a class is named after whichever struct leads to the container, and a cursor is one of those.
    is_in_a_container = plain(cls).count(".") > 1
    for why, chain, hold in paths:
        start, links = chain.function, list(chain.links())
        if chain.rest is None and is_own and (needed.span == function.span or needed.premises):
            continue
        # An assertion fails during set-up too, but a comment or an annotation may not be meant for it.
        is_weak = needed.is_comment or (needed.by not in program.knowledge.calls and not is_own)
        is_weak |= why.at.span == start.span or (needed.span == function.span and why.at.function is start)
        is_alone = (
            is_weak
            and not hold
            and (program.life_cycles.runs_alone(start, cls) or follows_its_init(program, chain, cls))
        )
        is_alone |= needed.is_comment and not expects_company(program, start)
        mode = f" for {'writing' if hold.lock.shared else 'reading'}" if hold else ""
        fault = f"holds it for {'reading' if hold.lock.shared else 'writing'}" if hold else "gets there without it"
        source = ", says its comment" * needed.is_comment
        yield Claim(
            chain.place,
            f"`{needed.by}` needs `{needed.name}`{mode}{source}, and `{start.name}` {fault}",
            key=(cls, needed.by),
            steps=(
                *[why] * (not hold or hold.borrowed),
                Reaches(chain, "`{}` must be held" + mode, hold if hold and not hold.borrowed else None),
                Requires(not is_alone, _SHARED),
                Requires(not (is_in_a_container and chain.rest), "that its caller does not hold it by another name"),
                Requires(not needed.doubt, needed.doubt),
            ),
            help=f"take the lock{mode} around " + ("the call" if chain.rest else "this"),
            locks=(cls,),
            cause=(links[-2].place if chain.rest else function, cls),
        )
