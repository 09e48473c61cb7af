#!/usr/bin/env python3
"""Lists the kernel's functions that bear on locking, and of which a check of one driver knows nothing.

It reads core folders, and takes each exported function, and each inline one of include/, that lockcheck finds to lock,
unlock, assert, sleep or register a callback. It leaves out those that a pack describes, and those whose headers show
all that they do. The rest are candidates for a pack, the most called first. Check each against its source.
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from lockcheck.config.request import Request
from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function
from lockcheck.ir.graph import parameter_slot
from lockcheck.ir.terms import PARAM, plain
from lockcheck.link.chains import Chain
from lockcheck.link.primitive_effects import SLEEP
from lockcheck.link.program import Program
from lockcheck.run.pipeline import linked

_CALLED = re.compile(rb"[^\w.>]([a-z_]\w++)\(")


class Gap(NamedTuple):
    name: str
    does: str
    evidence: str
    path: str


def gaps(program: Program) -> Iterator[Gap]:
    callbacks = _callbacks(program)
    for function in program.functions:
        is_public = "/include/" in function.path or program.symbols.is_exported(function)
        if is_public and not function.variant and function.name not in program.knowledge.calls:
            found = [*_sleeping(program, function), *_locking(program, function)]
            if not _is_inline(function):
                found += _demands(function) + callbacks.get(function.symbol, [])
            yield from (Gap(function.name, does, evidence, function.path) for does, evidence in dict.fromkeys(found))


def _is_inline(function: Function) -> bool:
    return function.path.endswith(".h")


def _sleeping(program: Program, function: Function) -> Iterator[tuple[str, str]]:
    ways = [way for way in program.effects_of(function, SLEEP) if not way[0].dropped]
    if ways and function.name not in program.knowledge.names.known_sleepers:
        effect, chain = min(ways, key=lambda way: (bool(way[0].guards or way[1].cost), way[1].weakness))
        if not all(_is_inline(link.function) for link in chain.links()):
            yield "may sleep" if effect.guards or chain.cost else "sleeps", _route(chain)


def _route(chain: Chain) -> str:
    return " > ".join([*(edge.callee.name for edge in chain.edges()), chain.end.label.replace("`", "")])


def _locking(program: Program, function: Function) -> Iterator[tuple[str, str]]:
    if not all(map(_is_inline, reachable([function], lambda caller: _lock_helpers(program, caller)))):
        for outcome in function.summary.outcomes:
            yield from (("locks", f"{lock.kind} {plain(lock.cls)}") for lock in outcome.acquired)
            yield from (("unlocks", f"{lock.kind} {plain(lock.cls)}") for lock in outcome.released)


def _lock_helpers(program: Program, function: Function) -> list[Function]:
    return [callee for callee in program.calls.direct_callees(function) if callee.summary.outcomes]


def _demands(function: Function) -> list[tuple[str, str]]:
    return [("asserts", plain(d.lock.cls) or d.name) for d in function.demands if not (d.guards or d.premises)]


def _callbacks(program: Program) -> dict[str, list[tuple[str, str]]]:
    """By symbol: the parameters that are kept in a struct or registered, there or in a callee."""
    knowledge, copies = program.knowledge, program.pointers.copies
    ends = {slot: plain(slot) for slot in program.pointers.registered}
    for function, site in program.symbols.primitive_calls({n for n, call in knowledge.calls.items() if call.registers}):
        for entry in knowledge.calls[site.callee].registers:
            for argument in site.arguments[entry.function :][:1] if isinstance(entry.function, int) else ():
                if argument[0] == PARAM:
                    ends[parameter_slot(function.symbol, argument[1])] = f"{site.callee}, {entry.context}"
    found: dict[str, list[tuple[str, str]]] = {}
    for slot in sorted(slot for slot in {*copies, *ends} if "#" in slot):
        symbol, _, index = slot.partition("#")
        onward = reachable([slot], lambda source: copies.get(source, ()) if "#" in source else ())
        for end in sorted(ends[each] for each in onward if each in ends):
            if end not in knowledge.slots:
                found.setdefault(symbol, []).append(("registers", f"argument {index}: {end}"))
    return found


def calling_files(folders: Iterable[Path]) -> Counter[str]:
    """For each name, how many C files call it."""
    counts: Counter[bytes] = Counter()
    for path in (path for folder in folders for path in folder.rglob("*.c")):
        counts.update(set(_CALLED.findall(path.read_bytes())))
    return Counter({name.decode(): count for name, count in counts.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("core", nargs="+", help="the files and folders to read, such as kernel lib mm net/core")
    parser.add_argument("--callers", nargs="+", type=Path, default=[], help="folders whose calls rank the list")
    parser.add_argument("--cache-dir")
    arguments = parser.parse_args()
    with linked(Request(tuple(arguments.core), cache_dir=arguments.cache_dir)) as whole:
        found = list(gaps(whole.program))
    counts = calling_files(arguments.callers)
    for gap in sorted(found, key=lambda gap: (-counts[gap.name], gap)):
        print(counts[gap.name], gap.name, gap.does, gap.evidence, Path(gap.path).name, sep="\t")


if __name__ == "__main__":
    main()
