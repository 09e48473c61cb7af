"""A lock is used before its initialisation or after its destruction, or is initialised while it is held.

    dev = kzalloc(sizeof(*dev), GFP_KERNEL);
    request_irq(irq, dev_irq, IRQF_SHARED, "dev", dev);     /* dev_irq takes dev->lock */
    spin_lock_init(&dev->lock);

Initialise each lock right after the allocation, before any handler or thread can get at it, and destroy it last.
To initialise it again drops its owner and its waiters. Zeroed memory is no kernel lock, so one that nothing
initialises is reported too. A zeroed POSIX mutex works in the common C libraries, and that claim stays open,
unless the code that makes the object initialises its other locks.
"""

from collections.abc import Hashable, Iterator

from lockcheck.api import (
    FORGOTTEN,
    INITIALISE,
    After,
    Always,
    Assumes,
    Claim,
    Lock,
    Need,
    OnAnyInterrupt,
    Origin,
    Place,
    Program,
    Reaches,
    Requires,
    Severity,
    Step,
    Use,
    after_destruction,
    before_init,
    before_the_only_init,
    listed,
    lock_name,
    never_initialised,
    plain,
    rule,
    taken,
)


@rule("uninitialized-lock", Severity.ERROR, cwe=(665, 667, 908))
def check(program: Program) -> Iterator[Claim]:
    for hold, (effect, chain, holding) in program.lives.while_held(INITIALISE):
        if program.kind(hold.lock).owned:
            yield Claim(
                chain.place,
                f"`{hold.name}` is initialised while `{chain.function.name}` holds it",
                key=(lock_name(hold), "held"),
                steps=(Reaches(chain, "{} initialises it", hold, effect, holding),),
                help="initialise it once, before its first use",
                locks=(lock_name(hold),),
            )
    never = list(never_initialised(program))
    # The initialisation has to go before the first call that gets at the lock, so that call is the cause.
    causes: dict[Hashable, Hashable] = {hold.lock.cls: hold.lock.cls for _, hold, _ in never}
    for use, made, source, inits, is_bypassed, is_known in before_init(program):
        is_plain = not is_bypassed or not (use.chain.premises or use.chain.cost)
        yield _early(
            use,
            causes,
            *_blank(program, use.lock, source),
            Requires(is_known, "that no call of the platform initialises it"),
            *_used(use),
            Requires(is_plain, "that the state which leads there occurs where the initialisation is passed by"),
            *[Always(use.chain)] * is_bypassed,
            After(made.span, use.chain, inits),
        )
    for use, init in before_the_only_init(program):
        yield _early(
            use,
            causes,
            _needs_init(program, use.lock, "zeroed"),
            *_used(use),
            Requires(not use.chain.cost, "that it goes this way the first time too"),
            After(use.chain.span, init.chain),
            *init.chain.steps("the only initialisation comes later"),
        )
    for end, use, inits in after_destruction(program):
        yield Claim(
            use.chain.place,
            f"`{use.name}` is taken after it is destroyed",
            key=(use.lock.cls or use.name, "destroyed"),
            steps=(
                *end.chain.steps("destroyed here"),
                Always(end.chain),
                After(end.chain.span, use.chain, inits, use.lock.address),
                *_used(use),
            ),
            help="destroy it after its last use",
            locks=(use.lock.cls or use.name,),
            cause=(end.chain.function.path, end.chain.span, use.lock.cls),
        )
    for function, hold, source in never:
        yield Claim(
            Place(function, hold.span),
            f"`{hold.name}` is taken, and nothing initialises `{plain(hold.lock.cls)}`",
            key=(hold.lock.cls,),
            steps=(*_blank(program, hold.lock, source), taken(function, hold)),
            help="initialise it where its object is made" if source.at else "define it with a static initialiser",
            locks=(hold.lock.cls,),
            cause=hold.lock.cls,
        )


def _early(use: Use, causes: dict[Hashable, Hashable], *steps: Step | Need) -> Claim:
    cls, function = use.lock.cls or use.name, use.chain.function
    edges = (use.handler[2] if use.handler else use.chain).edges()
    is_direct = Requires(not any(edge.site.indirect for edge in edges), "that the function pointer is set by then")
    how = f"`{use.handler[0].function.name}` can take `{use.name}`" if use.handler else f"`{use.name}` is taken"
    return Claim(
        use.chain.place,
        f"{how} before it is initialised",
        key=(cls,),
        steps=(*steps, is_direct),
        help="initialise it first",
        locks=(cls,),
        cause=causes.get(cls) or causes.setdefault((function, cls), (function.path, use.chain.span)),
    )


def _used(use: Use) -> Iterator[Step | Need]:
    if use.handler is None:
        yield Reaches(use.chain, "`{}` is taken", effect=use.effect)
    else:
        handler, effect, chain = use.handler
        yield Reaches(use.chain, f"{{}} lets `{handler.function.name}` run", effect=use.effect)
        yield Reaches(chain, "`{}` is taken", effect=effect, from_entry=True)
        yield Assumes(f"`{handler.function.name}` runs at once")
        if handler.channel == "irq":
            yield OnAnyInterrupt(handler, chain)


def _blank(program: Program, lock: Lock, source: Origin) -> Iterator[Step | Need]:
    if source.at and source.contents == FORGOTTEN:
        yield Step(source.at, "another lock of the new object is initialised here")
    elif source.at:
        yield Step(source.at, f"the memory is {'zeroed' if source.contents == 'zeroed' else 'not even zeroed'}")
    yield _needs_init(program, lock, source.contents)
    yield Requires(not source.unread, f"that unread code ({listed(map(plain, source.unread))}) does not initialise it")


def _needs_init(program: Program, lock: Lock, contents: str) -> Need:
    return Requires(contents != "zeroed" or program.kind(lock).needs_init, "that zeroed memory is no such lock")
