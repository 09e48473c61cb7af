"""Whether an object can be seen by other tasks yet, or still."""

from lockcheck.ir.facts import Function, Site
from lockcheck.ir.lock_classes import lock_class, owner_of
from lockcheck.ir.terms import PARAM, Term, object_of, plain
from lockcheck.link.call_graph import CallGraph


def is_private(graph: CallGraph, function: Function, address: Term) -> bool:
    """Whether `address` lies in a parameter for which every caller passes an object that it has just made."""
    queue = [(graph.symbols.by_symbol[function.symbol], object_of(address))]
    seen = set(queue)
    for callee, target in queue:
        if target[0] != PARAM or not (edges := graph.callers.get(callee)):
            return False
        for edge in edges:
            if target[1] >= len(edge.arguments):
                return False
            passed = (graph.symbols.by_symbol[edge.caller.symbol], object_of(edge.arguments[target[1]]))
            if not edge.site.fresh >> target[1] & 1 and passed not in seen:
                seen.add(passed)
                queue.append(passed)
    return True


class LifeCycles:
    """The functions that run while an object is being set up or torn down."""

    def __init__(self, graph: CallGraph) -> None:
        self.graph = graph
        symbols, knowledge = graph.symbols, graph.symbols.knowledge
        self._by_the_platform = {
            function
            for name in graph.pointers.targets
            if (slot := knowledge.slot(name)) and slot.alone
            for function in graph.pointers.of(name)
        }
        self._setting_up: dict[str, set[Function]] = {}
        initialisers = {name: call.lock or 0 for name, call in knowledge.calls.items() if call.initialises}
        for function, site in symbols.primitive_calls(initialisers):
            for lock in site.arguments[initialisers[site.callee] :][:1]:
                owner = owner_of(lock_class(lock, knowledge.names.containers))
                self._setting_up.setdefault(owner, set()).add(function)
        self._with_callers: dict[str, dict[Function, list[Site]]] = {}

    def setting_up(self, cls: str) -> set[Function]:
        """The functions that initialise a lock in what holds such a lock."""
        return self._setting_up.get(owner_of(cls), set())

    def _makers(self, cls: str) -> dict[Function, list[Site]]:
        """Those functions, and their callers, each with its calls of them."""
        if (owner := owner_of(cls)) not in self._with_callers:
            found = self._with_callers[owner] = {}
            for edge in (edge for f in self.setting_up(cls) for edge in self.graph.callers.get(f, ())):
                found.setdefault(edge.caller, []).append(edge.site)
            found.update((function, []) for function in self.setting_up(cls))
        return self._with_callers[owner]

    def runs_alone(self, function: Function, cls: str) -> bool:
        """Whether every way into it starts in, or passes, code that sets up or tears down what holds such a lock."""
        makers, callers = self._makers(cls), self.graph.callers
        # Other modules and devices come and go while a global lock is in use.
        is_global = bool(cls) and "." not in plain(cls)
        if is_global and self.graph.symbols.is_exported(function) and function not in makers:
            return False

        def is_a_start(current: Function, call: Site | None) -> bool:
            # A dispatcher that sets something up in one arm does not do so in the others.
            if current in makers and not (
                call and makers[current] and all(_are_apart(call, s) for s in makers[current])
            ):
                return True
            return current.runs_once or (current in self._by_the_platform and not is_global)

        pending, seen = [function] * (not is_a_start(function, None)), {function}
        while pending:
            if (current := pending.pop()) not in callers:
                return False
            for edge in callers[current]:
                if edge.caller not in seen and not is_a_start(edge.caller, edge.site):
                    seen.add(edge.caller)
                    pending.append(edge.caller)
        return True


def _are_apart(first: Site, second: Site) -> bool:
    """Whether each call needs a test to go one way, and the other does not."""
    ours, theirs = ({*site.premises, *site.guards} for site in (first, second))
    return not (ours <= theirs or theirs <= ours)
