"""Generates small C programs. Each is written in balance, and half are then damaged at random."""

import random
import re
from itertools import count
from typing import NamedTuple

LOCKS = "abc"
FLAGS = ("f0", "f1", "f2", "f3")
ARGUMENTS = range(-1, 4)
"""Parameters are compared with 0, 1 and 2 only, so these values stand for all."""

# Each wrapper comes with a caller that undoes it, which makes its effect a contract.
WRAPPERS = {
    "take": ("void take_@(DEV) { mutex_lock(&d->@); }", "take_@(d); mutex_unlock(&d->@);"),
    "give": ("void give_@(DEV) { mutex_unlock(&d->@); }", "mutex_lock(&d->@); give_@(d);"),
    "attempt": (
        "int attempt_@(DEV) { if (!mutex_trylock(&d->@)) return -16; return 0; }",
        "if (!attempt_@(d)) mutex_unlock(&d->@);",
    ),
    "takeif": (
        "void takeif_@(DEV, int wanted) { if (wanted) mutex_lock(&d->@); }",
        "takeif_@(d, 1); mutex_unlock(&d->@);",
    ),
}


class Context(NamedTuple):
    free: str
    """The locks that may be taken here."""
    flags: tuple[str, ...]
    releases: tuple[str, ...]
    """The statements that undo what is held, outermost first."""
    jumps: tuple[tuple[str, int], ...]
    """Each jump that is legal here, and how many of `releases` are still due at its target."""
    depth: int

    def towards(self, *jumps):
        kept = tuple(jump for jump in self.jumps if jump[0] not in jumps)
        return self._replace(jumps=kept + tuple((jump, len(self.releases)) for jump in jumps))


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.numbers = count()

    def coin(self):
        return f"coin({next(self.numbers)})"

    def stable_test(self):
        name = self.pick(("p", "q"))
        return self.pick((name, f"!{name}", f"{name} {self.pick(('==', '!=', '<', '>='))} {self.pick((0, 1, 2))}"))

    def test(self):
        first, second = (self.pick((self.coin, self.stable_test))() for _ in range(2))
        return self.pick((first, first, first, f"{first} && {second}", f"{first} || {second}"))

    def block(self, context):
        if context.depth == 0:
            return ["work();"]
        inner = context._replace(depth=context.depth - 1)
        kinds = [self.branch, self.loop, self.switch, self.label, self.escape, self.escape]
        kinds += [self.section] * 6 * bool(context.free)
        return [line for _ in range(self.pick((1, 1, 2))) for line in self.pick(kinds)(inner)]

    def leave(self, context):
        jump, due = self.pick(context.jumps)
        return [*reversed(context.releases[due:]), jump]

    def escape(self, context):
        return [f"if ({self.test()}) {{", *self.leave(context), "}"]

    def branch(self, context):
        return [f"if ({self.test()}) {{", *self.block(context), "} else {", *self.block(context), "}"]

    def loop(self, context):
        body, coin = self.block(context.towards("break;", "continue;")), self.coin()
        head, tail = self.pick(
            ((f"while ({coin}) {{", "}"), ("do {", f"}} while ({coin});"), (f"for (work(); {coin}; work()) {{", "}"))
        )
        return [head, *body, tail]

    def switch(self, context):
        lines = [f"switch ({self.pick('pq')}) {{"]
        for label in self.random.sample(("case 0: ;", "case 1: ;", "case 2: ;", "default: ;"), 2):
            lines += [label, *self.block(context.towards("break;")), *self.pick(([], ["break;"]))]
        return [*lines, "}"]

    def label(self, context):
        name = f"mark{next(self.numbers)}"
        body = self.block(context.towards(f"goto {name};"))
        return self.pick(([*body, f"{name}: ;"], [f"{name}: ;", *body]))

    def section(self, context):
        lock = self.pick(context.free)
        take = self.pick((f"mutex_lock(&d->{lock});",) * 2 + (f"take_{lock}(d);",))
        give = self.pick((f"mutex_unlock(&d->{lock});",) * 2 + (f"give_{lock}(d);",))
        flag, test, trylock = context.flags[0], self.stable_test(), f"mutex_trylock(&d->{lock})"
        fallible = self.pick((f"mutex_lock_interruptible(&d->{lock})", f"attempt_{lock}(d)"))
        enter, release = self.pick(
            (
                ([take], give),
                ([take, f"while ({self.coin()}) {{", give, take, "}"], give),
                ([f"if (!{trylock}) {{", *self.leave(context), "}"], give),
                ([f"while (!{trylock}) {{", "}"], give),
                (
                    [f"{flag} = {fallible};", f"if ({flag} {self.pick(('<', '!='))} 0) {{", *self.leave(context), "}"],
                    give,
                ),
                ([f"if ({test}) {take}"], f"if ({test}) {give}"),
                ([f"takeif_{lock}(d, {test});"], f"if ({test}) {give}"),
                ([f"{flag} = {trylock};"], f"if ({flag}) {give}"),
                ([f"{flag} = 0;", f"if ({self.test()}) {{", take, f"{flag} = 1;", "}"], f"if ({flag}) {give}"),
            )
        )
        inner = context._replace(
            free=context.free.replace(lock, ""), flags=context.flags[1:], releases=(*context.releases, release)
        )
        return [*enter, *self.block(inner), release]

    def damage(self, lines):
        at = self.pick([at for at, line in enumerate(lines) if line.endswith(";") and not re.search("[:}]", line)])
        lock, flag = self.pick(LOCKS), self.pick(FLAGS)
        extra = (
            f"mutex_lock(&d->{lock});",
            f"mutex_unlock(&d->{lock});",
            f"{flag} = {self.pick((0, 1))};",
            "return 0;",
        )
        stray = self.pick((*extra, *(line for line in lines if line.startswith("goto"))))
        lines[at : at + 1] = self.pick(([], [], [lines[at]] * 2, [f"if ({self.test()}) {stray}", lines[at]]))


def program(seed):
    """Its entry is the last function. Names carry the seed, so that programs can be checked side by side."""
    writer = Writer(seed)
    body = [*writer.section(Context(LOCKS, FLAGS, (), (("return 0;", 0), ("return -1;", 0)), 3)), "return 0;"]
    if seed % 2:
        body.pop()
        writer.damage(body)
        body.append("return 0;")
    lines = ["struct mutex { int word; };", f"struct dev{seed} {{ struct mutex {', '.join(LOCKS)}; }};"]
    for name, lock in sorted(set(re.findall(rf"\b({'|'.join(WRAPPERS)})_(\w)", "\n".join(body)))):
        wrapper, use = (text.replace("@", lock) for text in WRAPPERS[name])
        lines += [f"static {wrapper}", f"static void uses{name}{lock}(DEV) {{ {use} }}"]
    lines += [f"int entry{seed}(DEV, int p, int q)", "{", *(f"int {flag} = 0;" for flag in FLAGS), *body, "}", ""]
    return "\n".join(lines).replace("DEV", f"struct dev{seed} *d")
