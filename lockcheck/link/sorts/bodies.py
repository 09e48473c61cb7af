"""The graphs of all functions, filed by the objects and the fields that their instructions are about."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function
from lockcheck.ir.fixpoints import Fixpoint, or_else
from lockcheck.ir.graph import Call, Graph, Snapshot, Write
from lockcheck.ir.lock_classes import mark_of
from lockcheck.ir.terms import ANY, FUNCTION, LOCAL, PARAM, ZERO, Term, object_of, plain
from lockcheck.link.call_graph import MOST_TARGETS
from lockcheck.link.providers import Providers
from lockcheck.link.sorts.body import Body, Kept, Point, Store, Use, field_of, folder_of, members_of, untyped
from lockcheck.packs.schema import Primitive


def _may_keep(primitive: Primitive | None, position: int, argument: Term) -> bool:
    if primitive is None:
        return True
    is_a_lock_call = primitive.initialises or primitive.acquire or primitive.release or primitive.asserts
    is_filled = position in primitive.writes and (bool(primitive.reads) or not field_of(argument))
    return not (is_a_lock_call or is_filled or position in primitive.reads)


def _may_write(primitive: Primitive | None, argument: Term) -> bool:
    """Where a pack says what is written, that is in the graph already."""
    if primitive is None:
        return True
    is_described = primitive.writes or primitive.frees is not None
    return not is_described and bool(primitive.sleeps or primitive.takes or field_of(argument) or argument[0] == LOCAL)


class Bodies:
    def __init__(self, providers: Providers, graphs: Callable[[Function], Graph | None]) -> None:
        self.providers, self.symbols, self.pointers = providers, providers.graph.symbols, providers.pointers
        self.of = {f: Body(f, graph) for f in self.symbols.functions if (graph := graphs(f))}
        self._inlines: dict[str, Function] = {}
        """The functions of headers that have no facts, and so are not in the program."""
        queue = list(self.of.values())
        for body in queue:
            for symbol, path in body.graph.callees.items():
                if symbol not in self.symbols.by_symbol and symbol not in self._inlines:
                    inline = self._inlines[symbol] = Function(plain(symbol), symbol, path, 0, 0, True)
                    if path.endswith(".h") and (graph := graphs(inline)):
                        queue.append(self.of.setdefault(inline, Body(inline, graph)))
        files = {function.path for function in self.of if not function.path.endswith(".h")}
        self._folders = set(map(os.path.dirname, files))
        self._marks = {mark_of(path, self.symbols.base) for path in (*files, *self._folders)}
        self.stores: dict[str, list[Store]] = {}
        """By the field."""
        self.exposed: set[str] = set()
        """The fields that may change with no store that names them."""
        self.callers: dict[Body, list[tuple[Point, Call]]] = {}
        self.targets: dict[Call, list[Body]] = {}
        """Of the calls whose targets were all read."""
        self._handed: set[Function | None] = set()
        self._exports_are_marked = any(unit.exports for unit in self.symbols.units.values())
        for body in self.of.values():
            self._file(body)
        self.called_back = {body for body in self.of.values() if self._is_called_back(body)}
        """Those that code which was not read may call, with any object."""
        self.open = self.called_back | {body for body in self.of.values() if self._is_offered(body)}
        """Also those that it may call for objects of its own."""
        kept = ((body, each) for body in self.of.values() for item in body.kept for each in body.objects(item.pointer))
        self.escaped = reachable(kept, self.passed)
        """The objects to which a function, or a callee, keeps a pointer."""
        flows = ((path, flow) for path, unit in self.symbols.units.items() for flow in unit.flows)
        listed = (self.symbols.resolve_from(flow.source, path, None) for path, flow in flows if not flow.from_slot)
        self.in_tables = {function.symbol for function in listed if function}
        """The functions that an initialiser at file scope puts into a slot."""
        self._storing = cache(self._storing_in)
        self._ask = Fixpoint[bool](or_else).ask

    def is_private(self, name: str) -> bool:
        """To a file or a folder whose graphs are here."""
        return "@" + name.partition("@")[2].partition(".")[0] in self._marks

    def is_hidden(self, field: str) -> bool:
        """Whether it may change with no store that is known to be to it."""
        return not field or field in self.exposed or field not in self.stores

    def stores_in(self, field: str) -> list[Store]:
        """With those to a namesake in a struct that is not known, where the struct can be seen."""
        own, unknown = self.stores.get(field, []), self.stores.get(untyped(field), [])
        if self.is_private(field):
            folders = {folder_of(store.point.body.function) for store in own}
            unknown = [store for store in unknown if folder_of(store.point.body.function) in folders]
        return own + unknown

    def last_store(self, point: Point, address: Term, unless_zero: bool) -> Store | None:
        """The one that has just filled a member, if no call since may store in its field."""
        body, around = point.body, {"", *members_of(address)}
        own = (s for s in body.stores.get(object_of(address), ()) if field_of(s.address) in around)
        last = max((s for s in own if s.point.order < point.order), key=lambda s: s.point.order, default=None)
        if not (last and last.address == address and last.replaces and last.point.precedes(point)):
            return None
        storing = self._storing(field_of(address), unless_zero)
        calls = (call for at, call in body.results.values() if last.point.order < at.order < point.order)
        is_changed = any(not storing.isdisjoint(self.targets.get(call, ())) for call in calls)
        return None if is_changed or point.block.index in body.looping else last

    def _storing_in(self, field: str, unless_zero: bool) -> set[Body]:
        setters = (store.point.body for store in self.stores_in(field) if not (unless_zero and store.value == ZERO))
        return reachable(setters, lambda body: (point.body for point, _ in self.calls_of(body)))

    def primitive(self, call: Call) -> Primitive | None:
        return None if call.indirect else self.symbols.knowledge.calls.get(call.callee)

    def calls_of(self, body: Body) -> Sequence[tuple[Point, Call]]:
        return self.callers.get(body, ())

    def is_shared(self, symbol: str) -> bool:
        """Whether code that was not read can name a function."""
        function = self.symbols.by_symbol.get(symbol)
        return (
            function is None
            or function.path.endswith(".h")
            or not (function.static or self._is_of_one_module(function))
        )

    def may_be_null(self, body: Body, pointer: Term) -> bool:
        """Whether the function or a caller writes a null pointer for it."""
        return self._ask(self._is_given_null, body, pointer) is not None

    def _is_given_null(self, body: Body, pointer: Term) -> bool | None:
        choices = body.choices(pointer)
        given = ((point.body, object_of(term)) for choice in choices for point, term in self.given(body, choice))
        return ZERO in choices or any(self._ask(self._is_given_null, *item) for item in given) or None

    def passed(self, item: tuple[Body, Term]) -> Iterator[tuple[Body, Term]]:
        """The objects that callers pass for a parameter."""
        return ((point.body, each) for point, given in self.given(*item) for each in point.body.objects(given))

    def given(self, body: Body, term: Term) -> Iterator[tuple[Point, Term]]:
        """What the callers that were read pass for a parameter."""
        for point, call in self.callers.get(body, ()) if term[0] == PARAM else ():
            yield point, call.arguments[term[1]] if term[1] < len(call.arguments) else ANY

    def _file(self, body: Body) -> None:
        for block in body.graph.blocks:
            kept = [block.result or ANY, *(value for _, value in block.moves)]
            self._handed.update(self.symbols.resolve(term[1], body.function) for term in kept if term[0] == FUNCTION)
            for at, step in enumerate(block.code):
                if type(step) is Write and step.address != ANY:
                    self._add(Store(Point(body, block, at), step.address, step.value))
                    body.kept.append(Kept(Point(body, block, at), step.value, field_of(step.address)))
                    kept.append(step.value)
                elif type(step) is Call:
                    self._file_call(Point(body, block, at), step)
                elif type(step) is Snapshot:
                    kept.append(step.source)
            self.exposed.update(map(field_of, kept))

    def _add(self, store: Store) -> None:
        body = store.point.body
        self.stores.setdefault(field_of(store.address), []).append(store)
        for each in body.objects(store.address):
            body.stores.setdefault(each, []).append(store)

    def _file_call(self, point: Point, call: Call) -> None:
        body = point.body
        primitive = self.primitive(call)
        called = [] if primitive else self._called(body.function, call)
        targets = [self.of[function] for function in called if function in self.of]
        for target in targets:
            self.callers.setdefault(target, []).append((point, call))
        if is_read := bool(targets) and len(targets) == len(called):
            self.targets[call] = targets
        for position, argument in enumerate(call.arguments):
            if argument[0] == FUNCTION:
                if call.indirect or not is_read:
                    self._handed.add(self.symbols.resolve(argument[1], body.function))
            elif is_read:
                for each in body.objects(argument):
                    body.uses.setdefault(each, []).append(Use(point, call, position))
                if field_of(argument):
                    self._add(Store(point, argument, ANY, Use(point, call, position)))
            else:
                if _may_keep(primitive, position, argument):
                    body.kept.append(Kept(point, argument))
                if _may_write(primitive, argument):
                    self._add(Store(point, argument, ANY))

    def _called(self, caller: Function, call: Call) -> list[Function]:
        if call.callee in self._inlines:
            return [self._inlines[call.callee]]
        if not call.indirect:
            found = [callee] if (callee := self.symbols.resolve(call.callee, caller)) else []
        elif self.is_all_read(call.callee):
            found = list(self.pointers.of(call.callee))
        else:
            found = []
        return [variant for function in found for variant in self.symbols.variants(function.symbol)]

    def is_all_read(self, slot: str) -> bool:
        """Whether the code that calls through a slot was read, and not just some that fills it."""
        if "#" in slot or slot in self.pointers.incomplete:
            return False
        is_known = 0 < len(self.pointers.of(slot)) == self.pointers.count(slot) <= MOST_TARGETS
        return is_known and (self.is_private(slot) or self.providers.has_a_framework(slot))

    def _is_called_back(self, body: Body) -> bool:
        function = self.symbols.by_symbol.get(body.function.symbol, body.function)
        callers = self.providers.graph.callers.get(function, ())
        if function in self._handed or any(map(self._may_leak, self.pointers.slots_of.get(function, ()))):
            return True
        if function.symbol in self.symbols.elsewhere.entries or any(edge.caller not in self.of for edge in callers):
            return True
        return body not in self.callers and not self.symbols.is_exported(function)

    def _may_leak(self, slot: str) -> bool:
        """A parameter of a function that was read does not, if it is only passed on or stored."""
        symbol, mark, _ = slot.partition("#")
        if not mark:
            return not self.is_all_read(slot)
        is_read = self.symbols.by_symbol.get(symbol) in self.of and slot not in self.pointers.incomplete
        return not is_read or any(self.providers.graph.through(slot))

    def _is_offered(self, body: Body) -> bool:
        function = self.symbols.by_symbol.get(body.function.symbol, body.function)
        return folder_of(function) not in self._folders or not (function.static or self._is_of_one_module(function))

    def _is_of_one_module(self, function: Function) -> bool:
        callers = self.providers.graph.callers.get(function, ())
        folders = {folder_of(edge.caller) for edge in callers if not edge.site.indirect}
        return self._exports_are_marked and folders <= {folder_of(function)} and not self.symbols.is_exported(function)
