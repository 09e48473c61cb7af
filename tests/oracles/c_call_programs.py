"""Generates C programs whose paths turn on values that cross calls. Every loop ends within three turns.

A program uses few variables and constants, so that its tests often bear on one another.
"""

import random
from itertools import count

TYPES = """typedef struct { int word; } spinlock_t;
typedef _Bool bool;
struct PART { int x; int y; };
struct DEV { spinlock_t lock; int x; int y; struct PART in; struct PART out; int row[2]; };
static int GLOBAL;"""
LOCALS = ("int f = 0;", "int g = 1;", "int i = 0;", "int j = 0;", "int *to = &g;", "struct DEV s = { .y = 1 };")
PLACES = (
    ("p", "q", "f"),
    ("p", "f", "g"),
    ("p", "d->x", "f"),
    ("d->x", "d->y", "p"),
    ("d->x", "e->x", "GLOBAL"),
    ("d->x", "*r", "f"),
    ("f", "g", "*to"),
    ("d->in.x", "d->out.x", "e->in.x"),
    ("s.x", "s.y", "p"),
    ("s.in.x", "s.out.x", "f"),
    ("d->row[0]", "d->row[1]", "d->row[p & 1]"),
    ("s.row[0]", "s.row[p & 1]", "s.x"),
    ("p", "n", "f"),
)
NARROW = ("bool", "unsigned char", "short", "unsigned", "int")
TAKE, GIVE, SLEEP = "spin_lock(&d->lock);", "spin_unlock(&d->lock);", "msleep(1);"


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.places = self.pick(PLACES)
        self.narrow = self.pick(NARROW)
        self.constants = (0, 1, self.pick((0, 1, 2, -1, 256)))
        self.numbers = count()
        self.functions = []
        self.calls_left = 4

    def place(self):
        return self.pick(self.places)

    def integer(self):
        """No unsigned value meets a signed one, so no operator converts its operands."""
        return self.pick([place for place in self.places if place != "n"])

    def value(self):
        constant, place = self.pick(self.constants), self.integer()
        rare = (f"!{place}", f"{place} + 1", f"({self.narrow}){place}", f"{place} & 1", f"{place} ? {constant} : 1")
        return self.pick((constant, constant, constant, self.place(), self.place(), self.pick(rare)))

    def comparison(self):
        place, operator = self.place(), self.pick(("==", "!=", "<", ">", ">="))
        constant = abs(self.pick(self.constants))
        rare = (
            f"({self.narrow}){place} {operator} {constant}",
            f"{self.integer()} {operator} {self.integer()}",
            f"({place} & 1)",
            f"({self.integer()} = !{self.integer()})",
            f"coin({next(self.numbers)})",
        )
        return self.pick((place, place, f"!{place}", f"!{place}", f"{place} {operator} {constant}", self.pick(rare)))

    def test(self):
        first, second = self.comparison(), self.comparison()
        return self.pick((first, first, first, f"{first} && {second}", f"{first} || {second}"))

    def function(self, body, result="0"):
        """Defines a function, and gives a call of it. `r` is the pointer by which it can pass a value back."""
        name, lines = f"step{next(self.numbers)}", body()
        self.define(f"static int {name}", [*lines, f"return {result};"])
        back = self.pick([place for place in self.places if place not in ("n", "p", "q")])
        p, q, n = (self.pick((name, name, self.pick(self.constants), self.place())) for name in "pqn")
        return f"{name}(d, {self.pick('de')}, &{back}, {p}, {q}, {n})"

    def define(self, head, body):
        parameters = f"struct DEV *d, struct DEV *e, int *r, int p, int q, {self.narrow} n"
        self.functions += [f"{head}({parameters})", "{", *LOCALS, *body, "}"]

    def change(self):
        place, rare = self.place(), [f"{self.integer()} += 1;", "work();"]
        if "*to" in self.places:
            rare += [f"to = {self.comparison()} ? &f : &g;"] * 3
        for whole in ("d->", "s."):
            if f"{whole}in.x" in self.places:
                rare += [f"{whole}in = {whole}out;", f"memset(&{whole}in, 0, sizeof({whole}in));"]
        if "d->y" in self.places:
            rare += ["*d = *e;"]
        return [self.pick((f"{place} = {self.value()};",) * 2 + (self.pick(rare),))]

    def block(self, depth, leave):
        kinds = [self.change] * 2 + [lambda: [f"if ({self.test()})", SLEEP]] * 2
        if depth:
            nested = (self.branch, self.loop, self.switch, self.escape, *[self.call, self.episode] * 2)
            kinds += [lambda kind=kind: kind(depth - 1, leave) for kind in nested]
        return [line for _ in range(self.pick((1, 2, 3))) for line in self.pick(kinds)()]

    def episode(self, depth, leave):
        """Every place gets a known value, some change, and a test follows, here or in a callee."""
        known = [(place, abs(self.pick(self.constants))) for place in self.random.sample(self.places, 3)]
        tested = " && ".join(f"{place} == {value}" for place, value in known[: self.pick((1, 2, 3))])
        stored = [f"{place} = {value};" for place, value in known]
        changes = [line for _ in range(self.pick((0, 1, 2))) for line in self.change()]
        sleeps = [line for _ in range(2) for line in (f"if ({self.comparison()})", SLEEP)]
        rest = [*changes, *self.pick((lambda: sleeps, lambda: [f"{self.function(lambda: sleeps)};"]))()]
        return self.pick(([*stored, *rest], [f"if ({tested}) {{", *rest, "}"]))

    def branch(self, depth, leave):
        return [f"if ({self.test()}) {{", *self.block(depth, leave), "} else {", *self.change(), "}"]

    def escape(self, depth, leave):
        return [f"if ({self.test()}) {{", *leave, f"return {self.pick(self.constants)};", "}"]

    def loop(self, depth, leave):
        counter, jump = "ij"[depth], self.pick(([], [], [f"if ({self.test()}) {self.pick(('break', 'continue'))};"]))
        head = f"for ({counter} = 0; {counter} < {self.pick((2, 3))}; {counter}++) {{"
        return [head, *jump, *self.block(depth, leave), "}"]

    def switch(self, depth, leave):
        lines = [f"switch ({self.place()}) {{"]
        for label in self.random.sample(("case 0:", "case 1:", "case 2:", "default:"), 2):
            lines += [label, *self.block(0, leave), *self.pick(([], ["break;"]))]
        return [*lines, "}"]

    def call(self, depth, leave):
        self.calls_left -= 1
        if self.calls_left < 0:
            return self.change()
        relock = self.pick(([], [], [f"if ({self.test()}) {{", TAKE, GIVE, "}"]))
        call = self.function(lambda: [*relock, *self.block(depth, [])], self.value())
        return [self.pick((f"{call};", f"{call};", f"f = {call};"))]

    def wrapper(self, body, use):
        """With a caller that undoes it, which makes its effect a contract."""
        name = f"step{next(self.numbers)}"
        self.define(f"static int {name}", body)
        call = f"{name}(d, e, &held, p, q, n)"
        self.define(
            f"static int uses{name}", ["int held = 0;", *(line.replace("@", call) for line in use), "return 0;"]
        )
        return call

    def section(self):
        """The statements that take the lock, and those that release it."""
        test, other = self.test(), self.test()
        if_held = [f"if (held) {GIVE}"]
        match self.pick(range(8)):
            case 0:
                return [f"if ({test}) {TAKE}"], [f"if ({self.pick((test, test, other))}) {GIVE}"]
            case 1:
                body = ["*r = 0;", f"if ({test}) {{", TAKE, "*r = 1;", "}", "return 0;"]
                return [self.wrapper(body, ["@;", *if_held]) + ";"], if_held
            case 2:
                body = [f"if ({test})", "return -1;", TAKE, *self.change(), "return 0;"]
                return [f"if ({self.wrapper(body, [f'if (!@) {GIVE}'])})", "return 1;"], [GIVE]
            case 3:
                body = [f"if ({test}) {{", GIVE, "*r = 0;", "}", "return 0;"]
                call = self.wrapper(body, [TAKE, "held = 1;", "@;", *if_held])
                return [TAKE, "held = 1;"], [f"{call};", *if_held]
            case 4:
                return [f"if ({test}) {{", TAKE, "held = 1;", "}"], if_held
            case 5:
                return [TAKE, *self.change(), GIVE, TAKE], [GIVE]
        return [TAKE], [GIVE]


def program(seed):
    """Runs start in the last function, and `entry` holds the lock. Names of types and of the entry carry the seed."""
    writer = Writer(seed)
    enter, leave = writer.section()
    body = [*writer.block(0, []), *enter, *writer.block(2, leave), *writer.episode(0, leave), *leave]
    operations = [at for at, line in enumerate(body) if line in (TAKE, GIVE)]
    if seed % 2 and operations:
        at = writer.pick(operations)
        body[at] = writer.pick((";", f"if ({writer.test()}) {body[at]}", f"if ({writer.test()}) {body[at]}"))
    has_callers = seed % 3 == 0
    writer.define(f"{'static ' * has_callers}int entry{seed}", ["int held = 0;", *body, "return 0;"])
    if has_callers:
        p, q, n = (writer.pick((name, *writer.constants)) for name in "pqn")
        call = f"entry{seed}(d, e, r, {p}, {q}, {n});"
        writer.define(f"int start{seed}", [*writer.change(), f"if ({writer.test()})", call, "return 0;"])
    text = "\n".join([TYPES, *writer.functions, ""])
    return text.replace("DEV", f"dev{seed}").replace("PART", f"part{seed}").replace("GLOBAL", "mode")
