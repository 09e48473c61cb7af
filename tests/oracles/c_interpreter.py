"""Runs every path of a generated program over pycparser's tree. It shares no code with lockcheck."""

import operator
from itertools import product
from typing import NamedTuple

from pycparser import CParser, c_ast

COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, ">=": operator.ge}
RESULTS = {"mutex_trylock": (1, 0), "mutex_lock_interruptible": (0, -4)}
"""On success, and on failure."""


class Fault(NamedTuple):
    lock: str
    rule: str
    line: int


class State(NamedTuple):
    variables: frozenset
    held: frozenset = frozenset()
    spoilt: frozenset = frozenset()
    """Locks that have had a fault on this path. What happens to them afterwards means nothing."""

    def setting(self, name, value):
        return self._replace(variables=frozenset({**dict(self.variables), name: value}.items()))


class Interpreter:
    """Statements map sets of states to sets of states. There are finitely many, so loops end."""

    def __init__(self, text, arguments):
        self.functions = {n.decl.name: n for n in CParser().parse(text).ext if isinstance(n, c_ast.FuncDef)}
        self.faults = set()
        self.retried = set()
        """Locks that some path tries for while it holds them."""
        self.echoes = set()
        """Unlocks after a fault. In unlock, lock, unlock, either one can be called the wrong one."""
        """The line of each call to a wrapper, with the locks that one path holds there."""
        self.call_line = 0
        entry = list(self.functions.values())[-1]
        starts = {State(frozenset({("d", 0), ("p", p), ("q", q)})) for p, q in product(arguments, repeat=2)}
        for state, _, line in self.run(entry, starts):
            self.faults |= {Fault(lock, "lock-leak", line) for lock in state.held}

    def run(self, function, starts):
        """Every way to return: a state, a result and a line."""
        jumps, before = {"return": set()}, None
        while before != (before := sum(map(len, jumps.values()))):
            ends = self.execute(function.body, starts, jumps)
        return jumps["return"] | {(state, 0, 0) for state in ends}

    def execute(self, node, states, jumps):
        match node:
            case None | c_ast.EmptyStatement():
                return states
            case c_ast.Compound():
                for item in node.block_items or ():
                    states = self.execute(item, states, jumps)
                return states
            case c_ast.Decl():
                return {after.setting(node.name, value) for after, value in self.values(node.init, states)}
            case c_ast.If():
                true, false = self.split(node.cond, states)
                return self.execute(node.iftrue, true, jumps) | self.execute(node.iffalse, false, jumps)
            case c_ast.While() | c_ast.DoWhile() | c_ast.For():
                return self.loop(node, states, jumps)
            case c_ast.Switch():
                return self.switch(node, states, jumps)
            case c_ast.Label():
                return self.execute(node.stmt, states | jumps.get(node.name, set()), jumps)
            case c_ast.Goto():
                jumps.setdefault(node.name, set()).update(states)
            case c_ast.Break() | c_ast.Continue():
                jumps[type(node)].update(states)
            case c_ast.Return():
                jumps["return"].update((*pair, node.coord.line) for pair in self.values(node.expr, states))
            case _:
                return {after for after, _ in self.values(node, states)}
        return set()

    def loop(self, node, states, jumps):
        outer = {kind: jumps.pop(kind, set()) for kind in (c_ast.Break, c_ast.Continue)}
        left = jumps[c_ast.Break] = set()
        states = self.execute(getattr(node, "init", None), states, jumps)
        if not isinstance(node, c_ast.DoWhile):
            states, false = self.split(node.cond, states)
            left |= false
        seen = set()
        # The body runs even with no state, since a goto may enter it.
        while True:
            seen |= states
            jumps[c_ast.Continue] = set()
            ends = self.execute(node.stmt, states, jumps) | jumps[c_ast.Continue]
            true, false = self.split(node.cond, self.execute(getattr(node, "next", None), ends, jumps))
            left |= false
            if not (states := true - seen):
                jumps.update(outer)
                return left

    def switch(self, node, states, jumps):
        outer, jumps[c_ast.Break] = jumps.get(c_ast.Break, set()), set()
        cases = {int(c.expr.value) if isinstance(c, c_ast.Case) else None: c for c in node.stmt.block_items}
        entries = [(state, value if value in cases else None) for state, value in self.values(node.cond, states)]
        running = set()
        for label, case in cases.items():
            running = running | {state for state, value in entries if value == label}
            for item in case.stmts:
                running = self.execute(item, running, jumps)
        left, jumps[c_ast.Break] = jumps[c_ast.Break], outer
        return running | left | {state for state, value in entries if value not in cases}

    def split(self, test, states):
        results = self.values(test, states)
        return {state for state, value in results if value}, {state for state, value in results if not value}

    def values(self, node, states):
        return [result for state in states for result in self.evaluate(node, state)]

    def evaluate(self, node, state):
        """Each state and value that an expression can give."""
        match node:
            case c_ast.Constant():
                return [(state, int(node.value))]
            case c_ast.ID():
                return [(state, dict(state.variables)[node.name])]
            case c_ast.UnaryOp(op="!" | "-"):
                return [(s, -v if node.op == "-" else int(not v)) for s, v in self.evaluate(node.expr, state)]
            case c_ast.BinaryOp(op="&&" | "||"):
                true, false = self.split(node.left, {state})
                decided, undecided = (false, true) if node.op == "&&" else (true, false)
                rest = [(s, int(bool(v))) for s, v in self.values(node.right, undecided)]
                return [(s, int(node.op == "||")) for s in decided] + rest
            case c_ast.BinaryOp():
                compare, lefts = COMPARISONS[node.op], self.evaluate(node.left, state)
                return [(t, int(compare(a, b))) for s, a in lefts for t, b in self.evaluate(node.right, s)]
            case c_ast.Assignment(op="="):
                return [(s.setting(node.lvalue.name, v), v) for s, v in self.evaluate(node.rvalue, state)]
            case c_ast.FuncCall():
                return self.call(node, state)
        raise NotImplementedError(type(node).__name__)

    def call(self, node, state):
        name, line = node.name.name, self.call_line or node.coord.line
        if name.startswith("mutex_"):
            return self.primitive(name, node.args.exprs[0].expr.field.name, state, line)
        if name not in self.functions:
            return [(state, value) for value in {"coin": (0, 1), "work": (0,)}[name]]
        function = self.functions[name]
        # The arguments of a wrapper have one value each, and no effects.
        values = [self.evaluate(argument, state)[0][1] for argument in node.args.exprs]
        names = [parameter.name for parameter in function.decl.type.args.params]
        outer, self.call_line = self.call_line, line
        ends = self.run(function, {state._replace(variables=frozenset(zip(names, values, strict=True)))})
        self.call_line = outer
        return [(end._replace(variables=state.variables), value) for end, value, _ in ends]

    def primitive(self, name, lock, state, line):
        success, *failure = RESULTS.get(name, (0,))
        held, after = lock in state.held, state
        if lock in state.spoilt:
            if name == "mutex_unlock":
                self.echoes.add(Fault(lock, "unbalanced-unlock", line))
        elif held == (name == "mutex_unlock"):
            after = state._replace(held=state.held ^ {lock})
        else:
            if name == "mutex_trylock":
                self.retried.add(lock)
            else:
                self.faults.add(Fault(lock, "double-lock" if held else "unbalanced-unlock", line))
            after = state._replace(held=state.held - {lock}, spoilt=state.spoilt | {lock})
        return [(after, success), *((state, value) for value in failure)]
