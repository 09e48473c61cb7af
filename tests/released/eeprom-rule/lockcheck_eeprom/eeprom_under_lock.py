"""The EEPROM is written with a lock held.

A write takes milliseconds, and every task that wants the lock waits for it:

    board_lock(&fan->lock);
    eeprom_write(FAN_SPEED, fan->speed);

Copy the value under the lock, and write it after the unlock.
"""

from collections.abc import Iterator

from lockcheck.api import Finding, Place, Program, Severity, Step, plain, rule


@rule("eeprom-under-lock", Severity.WARNING)
def check(program: Program) -> Iterator[Finding]:
    for function in program.functions:
        for site in function.sites:
            if plain(site.callee) != "eeprom_write":
                continue
            call = Place(function, site.span)
            for lock in sorted(program.must_hold(function, site.holding)):
                here = [hold for hold in site.holding.may if hold.lock.cls == lock]
                steps = [Step(Place(function, hold.span), f"`{hold.name}` is taken here") for hold in here]
                yield Finding(
                    Severity.WARNING,
                    call,
                    f"`{function.name}` writes the EEPROM with `{plain(lock)}` held",
                    key=(lock,),
                    steps=(*steps, Step(call, "written here" if here else "every caller holds the lock")),
                    help="write after the unlock",
                    locks=(lock,),
                )
