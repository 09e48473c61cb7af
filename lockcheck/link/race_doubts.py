"""What the walk of the threads has not shown about one side of a race: that it is reached, and holds no more."""

from collections.abc import Iterator

from lockcheck.ir.digraphs import reachable
from lockcheck.ir.facts import Function
from lockcheck.ir.ranges import IS_ZERO, constraint
from lockcheck.ir.summary import Lock
from lockcheck.ir.terms import CONST, FIELD, GLOBAL, LOAD, OP, Term, object_of, plain
from lockcheck.link.task_walk import TaskWalk
from lockcheck.link.tasks import UNFOLLOWED, Touch, lent, signal_name


class Doubts:
    def __init__(self, walk: TaskWalk) -> None:
        self._walk = walk
        self._early: dict[Function, bool] = {}
        self._owners = {
            signal_name(touch.address)
            for task in walk.tasks
            for touch in task.touches
            if touch.value and touch.locks and _may_name_a_thread(touch.value)
        }
        """The places in which the holder of a lock may leave its name."""

    def of(self, touch: Touch, rival: Touch, guards: set[Lock]) -> Iterator[str]:
        """`guards` are the locks that are held at some access to the place."""
        if touch.is_fatal:
            yield "that the process is not already ending on a fatal error"
        if owner := self._owner_tested(touch):
            yield f"that the test of `{plain(owner)}` does not tell that this thread holds the lock"
        if _is_the_last_user(touch):
            yield "that another thread still uses the object when its count has come to zero"
        if _fills_a_blank(touch) and self._may_have_run(touch.at.function):
            yield "that no earlier call has set it up"
        if claimed := _claimed_before(touch):
            yield f"that the exchange on `{plain(claimed)}` does not keep the other thread out"
        observed = touch.moment.observed
        if UNFOLLOWED in observed and (rival.locks or UNFOLLOWED in rival.moment.observed):
            yield "that no call through a pointer has taken the lock"
        if any(lent(address) in observed for lock in guards for address in _with_wrapper(lock.address)):
            yield "that unread code, which is given the lock, has not taken it"

    def _owner_tested(self, touch: Touch) -> str:
        for test, truth in touch.tests:
            atom, values = constraint(test, truth)
            if atom[:2] == (OP, "!=" if values == IS_ZERO else "=="):
                for place, value in (atom[2:], atom[:1:-1]):
                    if place[0] == LOAD and place[1] != touch.address and _may_name_a_thread(value):
                        if (name := signal_name(place[1])) in self._owners:
                            return name
        return ""

    def _may_have_run(self, function: Function) -> bool:
        """Whether it is also called before the threads start, or by code that may run before their starter."""
        if function not in self._early:
            walk, program = self._walk, self._walk.program
            above = reachable([function], lambda f: (e.caller for e in program.callers(f) if not e.site.indirect))
            is_first = walk.tasks[0].function.name in program.knowledge.names.entry_points
            self._early[function] = not above.isdisjoint(walk.called_alone) or not (is_first or above <= walk.followed)
        return self._early[function]


def _may_name_a_thread(value: Term) -> bool:
    """A constant is the same for all, and arithmetic makes a count."""
    return value[0] not in (CONST, OP)


def _is_the_last_user(touch: Touch) -> bool:
    """Whether its thread has lowered a count in some object, and found that it has come to zero."""
    tested, countdowns = (constraint(*test) for test in touch.tests), touch.task.countdowns
    is_global = object_of(touch.address)[0] == GLOBAL
    return not is_global and any(countdowns.get(atom) == values[1] for atom, values in tested)


def _fills_a_blank(touch: Touch) -> bool:
    """Whether it writes a global only while that is still zero."""
    blank = ((LOAD, touch.address), IS_ZERO)
    is_global = touch.value is not None and object_of(touch.address)[0] == GLOBAL
    return is_global and any(constraint(*test) == blank for test in touch.tests)


def _claimed_before(touch: Touch) -> str:
    """The global that a writer's way has moved on from one state by an exchange, as for work that is done once."""
    steps = ((step, at) for at in (*touch.calls, touch.at) if touch.value for step in at.function.transitions)
    earlier = (step for step, at in steps if step.exchange and step.span < at.span and step.old != "*")
    return next((step.field for step in earlier if "." not in step.field), "")


def _with_wrapper(lock: Term) -> tuple[Term, ...]:
    return (lock, lock[1]) if lock[0] == FIELD and lock[1][0] in (FIELD, GLOBAL) else (lock,)
