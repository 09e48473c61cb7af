"""The graphs of all functions, filed by the objects and the fields that their instructions are about."""

import os
from collections.abc import Callable, Iterable, Iterator

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function
from lockcheck.ir.graph import Call, Graph, Snapshot, Write
from lockcheck.ir.lock_classes import mark_of
from lockcheck.ir.terms import ANY, FUNCTION, LOCAL, PARAM, Term, plain
from lockcheck.link.call_graph import MOST_TARGETS
from lockcheck.link.providers import Providers
from lockcheck.link.sorts.body import Body, Point, Store, Use, field_of, folder_of, untyped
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
        self.open = {body for body in self.of.values() if self._is_open(body)}
        """Those that code which was not read may call."""
        self._writers: dict[str, set[tuple[Body, Term]]] = {}

    def is_private(self, name: str) -> bool:
        """To a file or a folder whose graphs are here."""
        return "@" + name.partition("@")[2].partition(".")[0] in self._marks

    def is_hidden(self, field: str) -> bool:
        """Whether it may change with no store that is known to be to it."""
        return field in self.exposed or field not in self.stores

    def stores_in(self, field: str) -> list[Store]:
        """With those to a namesake in a struct that is not known, where the struct can be seen."""
        own, unknown = self.stores.get(field, []), self.stores.get(untyped(field), [])
        if self.is_private(field):
            folders = {folder_of(store.point.body.function) for store in own}
            unknown = [store for store in unknown if folder_of(store.point.body.function) in folders]
        return own + unknown

    def with_passers(self, objects: Iterable[tuple[Body, Term]]) -> set[tuple[Body, Term]]:
        return reachable(objects, lambda item: self.passed(*item))

    def passed(self, body: Body, term: Term) -> Iterator[tuple[Body, Term]]:
        """The objects that callers pass for a parameter."""
        return ((point.body, each) for point, given in self.given(body, term) for each in point.body.objects(given))

    def writers(self, field: str) -> set[tuple[Body, Term]]:
        """The objects in which a function stores that field, by itself or through callees."""
        if field not in self._writers:
            stores = ((store.point.body, store.address) for store in self.stores.get(field, ()))
            own = ((body, each) for body, address in stores for each in body.objects(address))
            self._writers[field] = self.with_passers(own)
        return self._writers[field]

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
                    self._let_go(Point(body, block, at), step.value)
                    kept.append(step.value)
                elif type(step) is Call:
                    self._file_call(Point(body, block, at), step)
                elif type(step) is Snapshot:
                    kept.append(step.source)
            self.exposed.update(map(field_of, kept))

    def _let_go(self, point: Point, pointer: Term) -> None:
        for each in point.body.objects(pointer):
            point.body.escapes.setdefault(each, point)

    def _add(self, store: Store) -> None:
        body = store.point.body
        self.stores.setdefault(field_of(store.address), []).append(store)
        for each in body.objects(store.address):
            body.stores.setdefault(each, []).append(store)

    def _file_call(self, point: Point, call: Call) -> None:
        body = point.body
        primitive = None if call.indirect else self.symbols.knowledge.calls.get(call.callee)
        called = [] if primitive else self._called(body.function, call)
        targets = [self.of[function] for function in called if function in self.of]
        for target in targets:
            self.callers.setdefault(target, []).append((point, call))
        if is_read := bool(targets) and len(targets) == len(called):
            self.targets[call] = targets
        for position, argument in enumerate(call.arguments):
            if argument[0] == FUNCTION:
                self._handed.add(self.symbols.resolve(argument[1], body.function))
            elif is_read:
                for each in body.objects(argument):
                    body.uses.setdefault(each, []).append(Use(point, call, position))
                if field_of(argument):
                    self._add(Store(point, argument, ANY, Use(point, call, position)))
            else:
                if _may_keep(primitive, position, argument):
                    self._let_go(point, argument)
                if _may_write(primitive, argument):
                    self._add(Store(point, argument, ANY))

    def _called(self, caller: Function, call: Call) -> list[Function]:
        if call.callee in self._inlines:
            return [self._inlines[call.callee]]
        if not call.indirect:
            found = [callee] if (callee := self.symbols.resolve(call.callee, caller)) else []
        elif self._is_all_read(call.callee):
            found = list(self.pointers.of(call.callee))
        else:
            found = []
        return [variant for function in found for variant in self.symbols.variants(function.symbol)]

    def _is_all_read(self, slot: str) -> bool:
        """Whether the code that calls through a slot was read, and not just some that fills it."""
        if "#" in slot or slot in self.pointers.incomplete:
            return False
        is_known = 0 < len(self.pointers.of(slot)) == self.pointers.count(slot) <= MOST_TARGETS
        return is_known and (self.is_private(slot) or self.providers.has_a_framework(slot))

    def _is_open(self, body: Body) -> bool:
        function = self.symbols.by_symbol.get(body.function.symbol, body.function)
        callers = self.providers.graph.callers.get(function, ())
        slots = self.pointers.slots_of.get(function, ())
        if body not in self.callers or function in self._handed or not all(map(self._is_all_read, slots)):
            return True
        if function.symbol in self.symbols.elsewhere.entries:
            return True
        if folder_of(function) not in self._folders or any(edge.caller not in self.of for edge in callers):
            return True
        if function.static:
            return False
        folders = {folder_of(edge.caller) for edge in callers if not edge.site.indirect}
        is_of_one_module = self._exports_are_marked and folders <= {folder_of(function)}
        return not is_of_one_module or self.symbols.is_exported(function)
