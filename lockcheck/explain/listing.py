"""Graphs and summaries as text, for `lockcheck dump`."""

from collections.abc import Mapping

from lockcheck.ir.facts import Function
from lockcheck.ir.graph import Call, Found, Graph, Instruction, Read, Snapshot, Write
from lockcheck.ir.ranges import EVERYTHING, describe
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import ANY, PARAM, Term, plain, spell, spell_place


def list_graph(graph: Graph) -> str:
    names = {
        term: name if term[0] == PARAM else f"{name}.{term[1]}"
        for term, name in graph.names.items()
        if len(term) == 2 and isinstance(term[1], int)
    }
    lines = [f"{graph.name}:"]
    for block in graph.blocks:
        lines.append(f"  block {block.index}{' (loop)' * bool(block.first_value)}:")
        lines += [f"    {_instruction(instruction, names)}" for instruction in block.code]
        lines += [f"    {spell(phi, names)} = {spell(value, names)}" for phi, value in block.moves]
        targets = [successor.index for successor in block.successors]
        if block.test is not None:
            lines.append(f"    if {spell(block.test, names)} goto {targets[0]} else {targets[1]}")
        elif block.result is not None:
            lines.append("    return" if block.result == ANY else f"    return {spell(block.result, names)}")
        else:
            lines.append(f"    goto {targets[0]}" if targets else "    stop")
    return "\n".join(lines) + "\n"


def _instruction(instruction: Instruction, names: Mapping[Term, str]) -> str:
    match instruction:
        case Call(callee=callee, arguments=arguments, result=result):
            call = f"{'*' * instruction.indirect}{plain(callee)}({', '.join(spell(a, names) for a in arguments)})"
            return f"{spell(result, names)} = {call}" if instruction.used else call
        case Read(address=address):
            return f"read {spell_place(address, names)}"
        case Write(address=address, value=value):
            return f"{spell_place(address, names)} = {spell(value, names)}"
        case Snapshot(value=value, source=source):
            return f"{spell(value, names)} = {spell(source, names)}"
        case Found(value=value, collection=collection):
            return f"{spell(value, names)} is in {spell_place(collection, names)}"


def list_summary(function: Function, names: Mapping[Term, str]) -> str:
    names = {term: name for term, name in names.items() if term[0] == PARAM}
    summary = function.summary

    def lock(lock: Lock) -> str:
        traits = (lock.kind, plain(lock.cls), "shared" * lock.shared, "perhaps" * lock.loose)
        return f"{spell(lock.address, names)} ({', '.join(filter(None, traits))})"

    lines = [f"{function.name}{' (other #if arms)' * bool(function.variant)}:"]
    for outcome in summary.outcomes:
        tests = [f"{spell(term, names)} {describe(values)}" for term, values in outcome.conditions]
        tests += [f"result {describe(outcome.result)}"] * (outcome.result != EVERYTHING)
        effects = [f"releases {lock(k)}" for k in outcome.released] + [f"acquires {lock(k)}" for k in outcome.acquired]
        effects += [
            f"{'exchanges' if e.succeeded else 'fails to exchange'} {spell_place(e.address, names)}"
            f" from {spell(e.old, names)} to {spell(e.new, names)}"
            for e in outcome.exchanges
        ]
        lines.append(
            f"  when {' and '.join(tests)}:" if tests else "  on some path:" if summary.outcomes[1:] else "  always:"
        )
        lines += [f"    {effect}" for effect in effects or ["nothing"]]
    lines += ["  never returns"] * summary.never_returns + ["  leaves locks as it found them"] * (not summary.outcomes)
    lines += (
        [f"  returns {spell(summary.value, names)}"] if summary.value else ["  returns a fresh object"] * summary.fresh
    )
    lines += [f"  requires {lock(demand.lock)}" for demand in function.demands]
    lines += dict.fromkeys(f"  takes {lock(acquisition.hold.lock)}" for acquisition in function.acquisitions)
    return "\n".join(lines) + "\n"
