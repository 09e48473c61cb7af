"""An object is written although its state exchange fails.

The exchange says that this caller has no right to the object, but the damage is done:

    memcpy(&id->key, key, sizeof(*key));    /* id may be in a tree, under its old key */
    if (!exchange(id, BOUND, QUERY))
        return -EINVAL;

Pass the gate first, and write after it. Objects that nobody else has yet are exempt. It is a warning when
the write and the gate stand in one function. The claim stays open when one of them is in a callee, when the
function ends the same way whether or not it passes, or when what is exchanged is no named state.
"""

from collections.abc import Iterator

from lockcheck.api import Assumes, Claim, Place, Program, Requires, Step, Unless, plain, rule


@rule("write-before-gate", cwe=(696,))
def check(program: Program) -> Iterator[Claim]:
    for function in program.functions:
        for write in function.gated_writes:
            at, gate = Place(function, write.span), f"`{plain(write.state)}`"
            is_a_state = any(step.exchange for _, step in program.machines.get(write.field, ()))
            yield Claim(
                at,
                f"`{function.name}` writes `{write.name}` before its exchange on {gate}, which may fail",
                key=(write.field, write.state),
                steps=(
                    Step(at, "written here"),
                    Step(Place(function, write.gate), f"the gate fails when the state is not {write.old}"),
                    Step(Place(function, write.exit), "returns with the object changed"),
                    Unless(program.is_private(function, write.address), "every caller has only just made the object"),
                    Requires(
                        write.direct and write.old.isidentifier() and not is_a_state,
                        "that the exchange is meant to guard this write",
                    ),
                    Assumes("another task is using the object, and so the gate fails"),
                ),
                help="pass the gate first, and write only when it has succeeded",
                fields=(write.field, write.state),
            )
