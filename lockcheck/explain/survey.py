"""What the HTML report draws beside its findings."""

from collections.abc import Iterable
from typing import NamedTuple

from lockcheck.explain.lock_graph import Cycle
from lockcheck.explain.machines import Machine, Move
from lockcheck.ir.results import Diagnostic


class Survey(NamedTuple):
    machines: tuple[Machine, ...] = ()
    cycles: tuple[Cycle, ...] = ()

    def as_reported(self, findings: Iterable[Diagnostic]) -> "Survey":
        """Without the cycles and revert marks whose findings were suppressed, accepted or never made."""
        reported = {finding.fingerprint: finding for finding in findings}
        reverting = {(f.function, field) for f in reported.values() if f.rule == "state-revert" for field in f.fields}

        def shown(machine: Machine, move: Move) -> Move:
            return move if (move.at.function, machine.field) in reverting else move._replace(reverts=())

        return Survey(
            tuple(m._replace(moves=tuple(shown(m, move) for move in m.moves)) for m in self.machines),
            tuple(
                cycle._replace(finding=reported[cycle.finding.fingerprint])
                for cycle in self.cycles
                if cycle.finding and cycle.finding.fingerprint in reported
            ),
        )
