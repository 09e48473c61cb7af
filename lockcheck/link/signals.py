"""Which signals a handler serves, and where they are blocked."""

from collections.abc import Callable, Collection
from functools import cache

from lockcheck.ir.facts import Function, Site
from lockcheck.ir.graph import Span
from lockcheck.ir.terms import CONST, FUNCTION, Term
from lockcheck.link.handlers import Handler
from lockcheck.link.program import Program


def may_block_signals(program: Program) -> Callable[[Function], bool]:
    """Tells the functions that change which signals are blocked, or have a callee do so, and all that they lead to.

    Once there is one, a function that is only called by way of an unread pointer may be among those.
    """
    blockers = set(_blockers(program))

    def is_among_them(function: Function) -> bool:
        queue, seen = [function] if blockers else [], {function}
        for each in queue:
            is_stored = each in program.pointers.slots_of and not (program.callers(each) or each in program.handlers)
            if each in blockers or is_stored:
                return True
            callers = {edge.caller for edge in program.calls.callers.get(each, ()) if not edge.is_through_parameter}
            callers.update(handler.at.function for handler in program.handlers.get(each, ()))
            queue += callers - seen
            seen |= callers
        return False

    return cache(is_among_them)


def handles_only_faults(program: Program, handler: Handler) -> bool:
    """Whether it serves no signal but those which a thread's own instruction raises."""
    signals = _signals_of(program, handler)
    return bool(signals) and signals <= set(program.knowledge.names.fault_signals)


def doubt_of_arrival(program: Program, handler: Handler) -> str:
    """What is not shown of a handler's running at any point of a live process; empty if nothing."""
    signals, name = _signals_of(program, handler), handler.function.name
    if not signals.isdisjoint(program.knowledge.names.fault_signals):
        return f"that the process is to outlive `{name}`, which also handles its crashes"
    waiting = [callee for callee, call in program.knowledge.calls.items() if call.takes_signals]
    if signals and "?" not in signals and any(program.symbols.primitive_calls(waiting)):
        sites = (site for blocker in _blockers(program) for site in blocker.sites)
        # A signal is added to a set that is named first.
        if signals <= {_name(argument) for site in sites for argument in site.arguments[1:]}:
            return f"that the signal of `{name}` is ever unblocked, in a program that blocks it and waits for signals"
    return ""


def _blockers(program: Program) -> list[Function]:
    blocking = [name for name, call in program.knowledge.calls.items() if call.blocks_signals]
    changes: dict[Function, dict[Span, Site]] = {}
    for blocker, site in program.symbols.primitive_calls(blocking):
        changes.setdefault(blocker, {})[site.span] = site
    direct = set(changes)
    queue, passed = list(changes), set[Function]()
    for function in queue:
        if function not in passed and (function in direct or not _restores(changes[function].values())):
            passed.add(function)
            for edge in program.callers(function):
                changes.setdefault(edge.caller, {})[edge.site.span] = edge.site
                if function not in direct or not _restores(changes[function].values()):
                    queue.append(edge.caller)
    return list(changes)


def _restores(changes: Collection[Site]) -> bool:
    """Two changes of the mask behind the same tests are taken to block and to unblock."""
    return len({(site.guards, site.premises) for site in changes}) < len(changes)


def _signals_of(program: Program, handler: Handler) -> set[str]:
    """The first arguments of the calls that are given it, or else of those that install a struct in which it lies."""
    function = handler.function
    installers = program.storers(function) if handler.at.function is function else [handler.at.function]
    sites = [site for installer in installers for site in installer.sites if len(site.arguments) > 1]
    given = [site for site in sites if (FUNCTION, function.symbol) in site.arguments]
    return {_name(site.arguments[0]) for site in given or _installing(program, sites)}


def _installing(program: Program, sites: list[Site]) -> list[Site]:
    def installs(callee: str) -> bool:
        return callee in program.knowledge.names.installs_signal_actions

    def wraps(callee: str) -> bool:
        wrapper = program.symbols.by_symbol.get(callee)
        return wrapper is not None and any(installs(site.callee) for site in wrapper.sites)

    return [site for site in sites if installs(site.callee) or wraps(site.callee)]


def _name(signal: Term) -> str:
    """`?` where a variable holds it."""
    return str(signal[2] or signal[1]) if signal[0] == CONST else "?"
