"""The need that a wait is for one particular handler."""

from dataclasses import dataclass

from lockcheck.ir.facts import Function, Hold
from lockcheck.ir.lock_classes import is_private_name, owner_of
from lockcheck.ir.terms import (
    ANY,
    FIELD,
    GLOBAL,
    LOAD,
    OUTER,
    PARAM,
    Term,
    object_of,
    parts,
    plain,
    root_of,
)
from lockcheck.link.chains import Chain
from lockcheck.link.handlers import BY_OBJECT, Handler, awaited_name
from lockcheck.link.primitive_effects import Effect
from lockcheck.link.private_types import terms_of
from lockcheck.link.program import Program
from lockcheck.verify.claims import Need, Verdict


def may_await(program: Program, wait: Effect, chain: Chain, handler: Handler, hold: Hold) -> bool:
    """Whether anything ties the handler to the wait: the object's name, or a lock that only their module knows."""
    if wait.lock.kind in BY_OBJECT or (wait.lock.kind == "thread" and program.handlers_of("thread", wait.lock.cls)):
        return wait.lock.cls == handler.object
    return is_private_name(hold.lock.cls) or not program.private_types(chain.end.function).isdisjoint(
        program.private_types(handler.function)
    )


@dataclass(frozen=True)
class Awaits(Need):
    wait: Effect
    chain: Chain
    handler: Handler

    def screen(self, program: Program) -> Verdict:
        wait, handler = self.wait.lock, self.handler
        unknown = Verdict(unknown=(f"that `{handler.function.name}` is the function that is waited for",))
        if wait.kind == "queue" and (maker := self._maker(program)):
            return Verdict(unknown=(f"that any work is on the queue, which `{maker.name}` has only just made",))
        if wait.kind == "completion" and self._only_drops_a_reference(program):
            return Verdict(unknown=(f"that `{handler.function.name}` has its reference by the time it wants the lock",))
        if wait.kind in ("queue", "completion", "srcu"):
            return Verdict()
        if wait.kind in BY_OBJECT or (wait.kind == "thread" and wait.cls == handler.object):
            # Modules that share a struct each put their own function into its work item or timer.
            rivals = [
                h for h in program.handlers_of(handler.channel, handler.object) if h.function is not handler.function
            ]
            shared = program.private_types(self.chain.function) & _types_of(program, handler)
            return Verdict() if not rivals or shared.difference(*(_types_of(program, r) for r in rivals)) else unknown
        if wait.kind == "thread" or not self._is_of_its_kind(program):
            return unknown
        return Verdict(assumes=(f"`{handler.function.name}` is among the functions that are waited for",))

    def _only_drops_a_reference(self, program: Program) -> bool:
        function, span = self.handler.at
        return not any(site.span == span and site.callee in program.knowledge.calls for site in function.sites)

    def _maker(self, program: Program) -> Function | None:
        for link in self.chain.links():
            function = link.function
            made = (awaited_name(handle, "queue", function, program.knowledge) for _, handle in function.handles)
            if self.wait.lock.cls in made and function is not self.handler.at.function:
                return function
        return None

    def _is_of_its_kind(self, program: Program) -> bool:
        """Interrupts and attributes are known only by the private types that both sides work on."""
        end, handler, kind = self.chain.end, self.handler, self.wait.lock.kind
        arguments = [argument for site in end.sites for argument in site.arguments]
        named = [plain(root_of(argument)[1]) for argument in arguments[1:2] if root_of(argument)[0] == GLOBAL]
        if kind == "sysfs" and handler.object in named and handler.function.path == end.function.path:
            return True
        if program.private_types(end.function).isdisjoint(_types_of(program, handler)):
            return False
        if kind != "sysfs":
            # An interrupt is freed by the pointer with which it was requested.
            given = next((argument[2] for argument in arguments[-1:] if argument[0] == FIELD), "")
            return not (is_private_name(given) and program.handlers_of(kind, given)) or handler.object == given
        members = {owner_of(part[2]) for file in arguments[1:2] for part in parts(file) if part[0] == FIELD}
        if not members.isdisjoint(program.private_types(handler.at.function)) and not handler.object:
            return True  # The attribute lies in a private struct, and the handler was put into one of those.
        if members and arguments[1][0] == FIELD and not named:
            return False  # It lies in another struct than this handler's.
        if any(edge.arguments[:1] == (ANY,) for edge in self.chain.edges()) or _is_given_the_files(arguments[1:2]):
            return False
        if handler.object and named and any(program.handlers_of(kind, name) for name in named):
            return handler.object in named
        removed = (
            {self.wait.lock.cls}
            if "." in self.wait.lock.cls
            else _embedded(end.function)
            if not self.wait.lock.cls
            else set()
        )
        # An embedded device's own callbacks find the struct around it by the same member.
        return not removed or not removed.isdisjoint(_embedded(handler.function))


def _types_of(program: Program, handler: Handler) -> frozenset[str]:
    return program.private_types(handler.function) | program.private_types(handler.at.function)


def _is_given_the_files(arguments: list[Term]) -> bool:
    """Whether the attributes to remove are another object's."""
    loads = (sum(part[0] == LOAD for part in parts(a)) for a in arguments if root_of(a)[0] == PARAM)
    return any(count > 1 for count in loads)


def _embedded(function: Function) -> set[str]:
    """The members by which a function gets from its arguments to the structs around them."""
    return {p[2] for term in terms_of(function) for p in parts(term) if p[0] == OUTER and root_of(p)[0] == PARAM}


def lies_beside(hold: Hold, wait: Effect, taking: Effect) -> bool:
    """They are one lock if the work lies beside the held one, and finds its own lock beside itself."""
    owner = object_of(hold.lock.address)
    return owner == object_of(wait.lock.address) and owner != ANY and object_of(taking.lock.address)[0] == PARAM
