"""The call graph: direct calls, calls through pointers, and functions that are handed over to be called."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lockcheck.ir.facts import LAST_PUT, Function, Site
from lockcheck.ir.graph import parameter_slot
from lockcheck.ir.terms import ANY, FUNCTION, Term
from lockcheck.link.pointer_targets import Pointers
from lockcheck.link.symbols import Symbols

CROWDED = 24
"""A slot with more targets than this says little about any one call."""
_HOPELESS = 64


@dataclass(slots=True, eq=False)
class Edge:
    caller: Function
    site: Site
    callee: Function
    arguments: tuple[Term, ...]
    """As the callee gets them."""
    doubt: int
    """That of the site, and what is added by not being sure that it calls this function."""
    choices: int = 0
    """How many functions the pointer can hold; 0 for a direct call."""
    last_put: bool = False
    """The callee runs only when the last reference goes."""

    @property
    def is_through_parameter(self) -> bool:
        """Which function that is depends on the caller's caller, and the call is drawn from there as well."""
        return self.site.indirect and "#" in self.site.callee


class CallGraph:
    def __init__(self, symbols: Symbols, pointers: Pointers) -> None:
        self.symbols = symbols
        self.pointers = pointers
        self._slot_callers: dict[str, dict[Function, None]] = {}
        for function in symbols.functions:
            for site in function.sites:
                if site.indirect:
                    self._slot_callers.setdefault(site.callee, {})[function] = None
        self._invoked = self._invoked_parameters()
        self.callers: dict[Function, list[Edge]] = {}
        for function in symbols.functions:
            for site in function.sites:
                for edge in self.edges(function, site):
                    self.callers.setdefault(edge.callee, []).append(edge)

    def _invoked_parameters(self) -> set[str]:
        """The parameters whose function is called before the return, there or in a callee, and under its locks."""
        invoked = {
            site.callee
            for function in self.symbols.functions
            for site in function.sites
            if site.indirect and "#" in site.callee and not site.holding.dropped
        }
        for _ in range(4):
            invoked |= {
                slot for slot, onward in self.pointers.copies.items() if "#" in slot and not invoked.isdisjoint(onward)
            }
        return invoked

    def through(self, slot: str) -> Iterable[Function]:
        """The functions that call through a slot, however many targets it has."""
        return self._slot_callers.get(slot, ())

    def is_followed(self, slot: str) -> bool:
        return slot in self._slot_callers and 0 < len(self.pointers.of(slot)) <= _HOPELESS

    def edges(self, caller: Function, site: Site) -> Iterator[Edge]:
        resolve, arguments = self.symbols.resolve, site.arguments
        if site.indirect:
            targets = self.pointers.of(site.callee)
            if len(targets) <= _HOPELESS:
                doubt = site.doubt + (0 if len(targets) < 2 else 1 if len(targets) <= CROWDED else 3)
                for target in targets:
                    if target.realm == caller.realm:
                        yield Edge(caller, site, target, arguments, doubt, len(targets))
        elif callee := resolve(site.callee, caller):
            if site.callee not in self.symbols.knowledge.calls:
                yield Edge(caller, site, callee, arguments, site.doubt)
                for index, argument in enumerate(arguments):
                    if argument[0] == FUNCTION and parameter_slot(callee.symbol, index) in self._invoked:
                        if handed := resolve(argument[1], caller):
                            yield Edge(caller, site, handed, (), site.doubt)
                return
        if not site.indirect and (primitive := self.symbols.knowledge.calls.get(site.callee)):
            called = primitive.calls
            if called is not None and called < len(arguments) and arguments[called][0] == FUNCTION:
                if handed := resolve(arguments[called][1], caller):
                    passed = tuple(arguments[at] if 0 <= at < len(arguments) else ANY for at in primitive.passes)
                    doubt = site.doubt + LAST_PUT * primitive.last_put
                    yield Edge(caller, site, handed, passed, doubt, last_put=primitive.last_put)
