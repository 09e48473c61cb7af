"""All the runs of a generated program at once, as z3 formulas over pycparser's tree. It shares no code with lockcheck.

Every statement is executed under `live`, the condition for a run to get there. Numbers that are known stay Python's.
A place is a tuple of names, and a pointer maps each place that it may point to to the condition for that.
"""

import operator
from itertools import count

import z3
from pycparser import CParser, c_ast

ARITHMETIC = {"+": operator.add, "&": lambda value, one: value % 2}
COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, ">": operator.gt, ">=": operator.ge}
WIDTHS = {"unsigned char": (0, 1 << 8), "short": (-1 << 15, 1 << 16), "unsigned": (0, 1 << 32)}
INT = (-1 << 31, 1 << 32)
LARGEST_INPUT = 1 << 20
"""No sum overflows."""
PART = [("x",), ("y",)]
MEMBERS = [*PART, *((name, *inner) for name in ("in", "out") for inner in PART), ("row", 0), ("row", 1)]


def both(first, second):
    if first is False or second is False:
        return False
    return second if first is True else first if second is True else z3.And(first, second)


def either(first, second):
    if first is True or second is True:
        return True
    return second if first is False else first if second is False else z3.Or(first, second)


def negated(condition):
    return not condition if isinstance(condition, bool) else z3.Not(condition)


def chosen(condition, first, second):
    if isinstance(condition, bool):
        return first if condition else second
    if isinstance(first, dict):
        return {place: chosen(condition, first.get(place, False), second.get(place, False)) for place in first | second}
    return first if first is second else z3.If(condition, first, second)


def converted(value, name):
    if name == "bool":
        return chosen(value != 0, 1, 0)
    low, size = WIDTHS.get(name, INT)
    if name == "int" and not isinstance(value, int):
        return z3.If(value >= low + size, value - size, value)
    return (value - low) % size + low


def type_name(node):
    is_integer = isinstance(node, c_ast.TypeDecl) and isinstance(node.type, c_ast.IdentifierType)
    return " ".join(node.type.names) if is_integer else None


class Runs:
    def __init__(self, text, owner):
        self.functions = {n.decl.name: n for n in CParser().parse(text).ext if isinstance(n, c_ast.FuncDef)}
        self.owner = owner
        self.solver, self.numbers = z3.SimpleSolver(), count()
        self.events = {}
        """When each fault happens, by its rule and the line in `owner`; and each sleep, by its calls' lines."""
        self.memory = {(name, *member): self.input() for name in ("one", "two") for member in MEMBERS}
        self.memory |= {("mode",): self.input(), ("cell",): self.input()}
        self.types, self.frame, self.lines, self.jumps = {}, None, (), {}
        self.live, self.held, self.sound = True, False, True
        """A run is sound up to its first fault with the lock. What happens to the lock afterwards means nothing."""
        e, r = self.either_of(("one",), ("two",)), self.either_of(("one", "x"), ("cell",))
        self.run(list(self.functions)[-1], [{("one",): True}, e, r, self.input(), self.input(), self.input()])

    def can_happen(self, *event):
        return self.solver.check(z3.And(self.events.get(event, False))) != z3.unsat

    def input(self):
        value = z3.Int(f"input{next(self.numbers)}")
        self.solver.add(value >= -LARGEST_INPUT, value <= LARGEST_INPUT)
        return value

    def either_of(self, first, second):
        return chosen(z3.Bool(f"alias{next(self.numbers)}"), {first: True}, {second: True})

    def note(self, event, condition):
        self.events[event] = either(self.events.get(event, False), both(self.live, condition))

    def fault(self, rule, line, condition):
        self.note((rule, (*self.lines, line)[0]), both(self.sound, condition))
        if rule != "sleep-in-atomic":
            self.sound = both(self.sound, negated(both(self.live, condition)))

    def run(self, name, arguments):
        function, outer, live = self.functions[name], (self.frame, self.jumps), self.live
        self.frame, self.jumps = (name, next(self.numbers)), {}
        for parameter, value in zip(function.decl.type.args.params, arguments, strict=True):
            self.declare(parameter, value)
        self.memory[result := (self.frame, "return")] = 0
        self.execute(function.body)
        (self.frame, self.jumps), self.live = outer, live
        return self.memory[result]

    def declare(self, node, value):
        place = (self.frame, node.name)
        self.types[place] = name = type_name(node.type)
        self.memory[place] = converted(value, name) if name else value

    def execute(self, node):
        match node:
            case None | c_ast.EmptyStatement():
                pass
            case _ if self.live is False:
                pass
            case c_ast.Compound():
                for item in node.block_items or ():
                    self.execute(item)
            case c_ast.Decl(init=c_ast.InitList()):
                given = {(entry.name[0].name,): self.value(entry.expr) for entry in node.init.exprs}
                self.memory |= {(self.frame, node.name, *member): given.get(member, 0) for member in MEMBERS}
            case c_ast.Decl():
                self.declare(node, self.value(node.init))
            case c_ast.If():
                self.fork(self.test(node.cond), lambda: self.execute(node.iftrue), lambda: self.execute(node.iffalse))
            case c_ast.For():
                self.loop(node)
            case c_ast.Switch():
                self.switch(node)
            case c_ast.Break() | c_ast.Continue():
                self.jumps[type(node)], self.live = either(self.jumps[type(node)], self.live), False
            case c_ast.Return():
                self.store({(self.frame, "return"): True}, self.value(node.expr))
                if self.frame[0] == self.owner:
                    self.fault("lock-leak", node.coord.line, self.held)
                self.live = False
            case _:
                self.value(node)

    def fork(self, condition, *arms):
        before, after, results = self.live, False, []
        unchanged = True
        for truth, arm in zip((condition, negated(condition)), arms, strict=True):
            self.live = entered = both(before, truth)
            results.append(arm())
            after, unchanged = either(after, self.live), unchanged and self.live is entered
        self.live = before if unchanged else after
        return results

    def loop(self, node):
        """Its counter is known in each turn, for all the runs that are still in it."""
        outer, self.jumps = self.jumps, {c_ast.Break: False}
        for turn in range(self.value(node.init.rvalue), self.value(node.cond.right)):
            self.memory[self.frame, node.init.lvalue.name], self.jumps[c_ast.Continue] = turn, False
            self.execute(node.stmt)
            self.live = either(self.live, self.jumps[c_ast.Continue])
        self.live, self.jumps = either(self.live, self.jumps[c_ast.Break]), outer

    def switch(self, node):
        value, cases, before = self.value(node.cond), node.stmt.block_items, self.live
        matches = {case: value == self.value(case.expr) for case in cases if isinstance(case, c_ast.Case)}
        unmatched = before
        for match in matches.values():
            unmatched = both(unmatched, negated(match))
        outer, self.jumps[c_ast.Break], self.live = self.jumps.get(c_ast.Break), False, False
        for case in cases:
            self.live = either(self.live, both(before, matches[case]) if case in matches else unmatched)
            for item in case.stmts:
                self.execute(item)
        self.live = either(either(self.live, self.jumps[c_ast.Break]), len(matches) == len(cases) and unmatched)
        self.jumps[c_ast.Break] = outer

    def address(self, node):
        match node:
            case c_ast.ID():
                return {(self.frame, node.name) if node.name != "mode" else ("mode",): True}
            case c_ast.UnaryOp(op="*"):
                return self.value(node.expr)
            case c_ast.StructRef():
                base = self.value(node.name) if node.type == "->" else self.address(node.name)
                return {(*place, node.field.name): condition for place, condition in base.items()}
            case c_ast.ArrayRef():
                base, index = self.address(node.name), self.value(node.subscript)
                return {(*place, at): both(when, index == at) for place, when in base.items() for at in (0, 1)}
        raise NotImplementedError(type(node).__name__)

    def members(self, pointer):
        """The ways on from a struct to its numbers. A number has the empty one."""
        place = next(iter(pointer))
        return (
            [()] if place in self.memory else [key[len(place) :] for key in self.memory if key[: len(place)] == place]
        )

    def load(self, pointer, member=()):
        (place, _), *others = pointer.items()
        value = self.memory[*place, *member]
        for place, condition in others:
            value = chosen(condition, self.memory[*place, *member], value)
        return value

    def store(self, pointer, value, member=()):
        for place, condition in pointer.items():
            key = (*place, *member)
            new = value if isinstance(value, dict) else converted(value, self.types.get(key, "int"))
            self.memory[key] = chosen(both(self.live, condition), new, self.memory[key])

    def test(self, node):
        match node:
            case c_ast.UnaryOp(op="!"):
                return negated(self.test(node.expr))
            case c_ast.BinaryOp(op="&&"):
                left = self.test(node.left)
                return both(left, self.fork(left, lambda: self.test(node.right), bool)[0])
            case c_ast.BinaryOp(op="||"):
                left = self.test(node.left)
                return either(left, self.fork(left, bool, lambda: self.test(node.right))[1])
            case c_ast.BinaryOp() if node.op in COMPARISONS:
                return COMPARISONS[node.op](self.value(node.left), self.value(node.right))
        return self.value(node) != 0

    def value(self, node):
        match node:
            case c_ast.Constant():
                return int(node.value)
            case c_ast.UnaryOp(op="-"):
                return -self.value(node.expr)
            case c_ast.UnaryOp(op="&"):
                return self.address(node.expr)
            case c_ast.BinaryOp() if node.op in ARITHMETIC:
                return ARITHMETIC[node.op](self.value(node.left), self.value(node.right))
            case c_ast.UnaryOp(op="!") | c_ast.BinaryOp():
                return chosen(self.test(node), 1, 0)
            case c_ast.TernaryOp():
                return chosen(self.test(node.cond), self.value(node.iftrue), self.value(node.iffalse))
            case c_ast.Cast():
                return converted(self.value(node.expr), type_name(node.to_type.type))
            case c_ast.Assignment():
                return self.assign(node)
            case c_ast.FuncCall():
                return self.call(node.name.name, node.args.exprs if node.args else [], node.coord.line)
        return self.load(self.address(node))

    def assign(self, node):
        target = self.address(node.lvalue)
        if (members := self.members(target)) != [()]:
            for member in members:
                self.store(target, self.load(self.address(node.rvalue), member), member)
            return None
        value = self.value(node.rvalue)
        self.store(target, self.load(target) + value if node.op == "+=" else value)
        return self.load(target)

    def call(self, name, arguments, line):
        match name:
            case "spin_lock":
                self.fault("double-lock", line, self.held)
                self.held = either(self.held, self.live)
            case "spin_unlock":
                self.fault("unbalanced-unlock", line, negated(self.held))
                self.held = both(self.held, negated(self.live))
            case "msleep":
                self.fault("sleep-in-atomic", line, self.held)
                self.note(("sleep", *self.lines, line), True)
            case "memset":
                for member in self.members(target := self.value(arguments[0])):
                    self.store(target, 0, member)
            case "coin":
                return self.input()
            case "work":
                # Code that is not read may change whatever it can reach.
                self.store({("one", "x"): True}, self.input())
            case _:
                values, outer = [self.value(argument) for argument in arguments], self.lines
                self.lines = () if name == self.owner else (*outer, line)
                result, self.lines = self.run(name, values), outer
                return result
        return 0
