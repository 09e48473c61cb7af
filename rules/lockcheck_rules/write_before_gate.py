"""An object is written although its state exchange fails.

The exchange says that this caller has no right to the object, but the damage is done:

    memcpy(&id->key, key, sizeof(*key));    /* id may be in a tree, under its old key */
    if (!exchange(id, BOUND, QUERY))
        return -EINVAL;

Pass the gate first, and write after it. Objects that nobody else has yet are exempt. It is a warning when
the write and the gate stand in one function. It is a note when one of them is in a callee, when the function
ends the same way whether or not it passes, or when what is exchanged looks like a count or a pointer.
"""

from collections.abc import Iterator

from lockcheck.api import Finding, Place, Program, Severity, Step, plain, rule


@rule("write-before-gate", cwe=(696,))
def check(program: Program) -> Iterator[Finding]:
    for function in program.functions:
        for write in function.gated_writes:
            if program.is_private(function, write.address):
                continue
            at, gate = Place(function, write.span), f"`{plain(write.state)}`"
            is_a_machine = write.old.isidentifier() or "stat" in plain(write.state).rpartition(".")[2]
            yield Finding(
                Severity.WARNING
                if write.direct and is_a_machine and all(t.new == "*" for _, t in program.machines.get(write.field, ()))
                else Severity.NOTE,
                at,
                f"`{function.name}` writes `{write.name}` before its exchange on {gate}, which may fail",
                key=(write.field, write.state),
                steps=(
                    Step(at, "written here"),
                    Step(Place(function, write.gate), f"the gate fails when the state is not {write.old}"),
                    Step(Place(function, write.exit), "returns with the object changed"),
                ),
                help="pass the gate first, and write only when it has succeeded",
                fields=(write.field, write.state),
            )
