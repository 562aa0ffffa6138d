"""One applicant's calls to the solver: their limits, their statistics, and how they end."""

from dataclasses import dataclass, field
from math import inf
from time import perf_counter
from typing import Any

import numpy as np

from flipsets.arrays import Floats
from flipsets.engine import End
from flipsets.options import Options
from flipsets.solvers import Limits, Milp, Outcome, Solver, Stop
from flipsets.solvers.protocol import Refuted

#: The default limit on work per row. A node counts as its MILP's coefficients, plus a fixed part.
_WORK, _NODE_WORK = 4e8, 2_000
_SECONDS_OF_EFFORT = 10.0
#: Of each inequality, for a second opinion: more than a solver's tolerance, less than a margin.
_WIDENING = 1e-8
_LIMITS = {Stop.TIME_LIMIT: End.TIME_LIMIT, Stop.WORK_LIMIT: End.WORK_LIMIT, Stop.GAP_LIMIT: End.WORK_LIMIT}
_FAILURES = {
    None: End.FAILED,
    Refuted.SOLUTION: End.BAD_ACTION,
    Refuted.INFEASIBILITY: End.FALSE_INFEASIBLE,
    Refuted.OPTIMALITY: End.FALSE_OPTIMAL,
}


class Stopped(Exception):
    """A row cannot go on."""

    def __init__(self, end: End, reason: str) -> None:
        self.end, self.reason = end, reason


@dataclass
class SolverCalls:
    """Rows take turns, so `seconds` counts only the time since each `resume`."""

    solver: Solver
    settings: Options
    nodes: int = 0
    rejected: int = 0  # solutions that failed the replay
    work: float = 0.0
    seconds: float = 0.0
    solve_seconds: float = 0.0
    #: What the solver said, if its last solve was infeasible.
    verdict: dict[str, Any] | None = None
    _resumed: float = field(default_factory=perf_counter)

    def resume(self) -> None:
        self._resumed = perf_counter()

    def pause(self) -> None:
        self.seconds += perf_counter() - self._resumed

    @property
    def effort(self) -> float:
        """The effort for probing, which no clock interrupts: less under a short time limit."""
        return min(self.settings.effort, (self.settings.time_limit or inf) / _SECONDS_OF_EFFORT)

    @property
    def seconds_left(self) -> float | None:
        limit = self.settings.time_limit
        return None if limit is None else limit - self.seconds - (perf_counter() - self._resumed)

    def solve(self, milp: Milp, cutoff: float | None = None, start: Floats | None = None) -> Outcome:
        """The solver's outcome, unless it failed, or stopped at a limit with no solution of its own."""
        per_node = len(milp.coefficients) + _NODE_WORK
        nodes = int((_WORK * self.settings.effort - self.work) // per_node)
        outcome = self.solver.solve(milp, Limits(self.seconds_left, nodes, cutoff, start))
        self.nodes += outcome.nodes
        self.work += per_node * max(outcome.nodes, 1)
        self.solve_seconds += outcome.seconds
        verdict = {"solver": self.solver.name, "status": outcome.raw_status}
        self.verdict = verdict if outcome.stop is Stop.INFEASIBLE else None
        if outcome.stop in (Stop.FAILED, Stop.UNBOUNDED):
            raise self.failure(_FAILURES[outcome.refuted], f"failed: {outcome.raw_status or outcome.stop}")
        if outcome.values is None or (start is not None and np.array_equal(outcome.values, start)):
            self.check_limits(outcome)
        return outcome

    def second_opinion(self, milp: Milp, cutoff: float | None, first: Outcome) -> Outcome:
        """`first`, unless slightly wider rows show that the solver missed a better solution.

        Solvers lose regions of a continuum that are as thin as their tolerance.
        """
        verdict = self.verdict
        try:
            second = self.solve(milp.widened(_room(milp)), cutoff)
        except Stopped as stopped:
            if stopped.end is End.TIME_LIMIT:
                raise
            second = first
        if second.stop is Stop.OPTIMAL and second.objective + 1e-6 * abs(second.objective) < first.objective:
            return second
        self.verdict = verdict
        return first

    def check_limits(self, outcome: Outcome) -> None:
        """Stop the row if the solver stopped at a limit."""
        if outcome.stop in _LIMITS:
            raise Stopped(
                _LIMITS[outcome.stop], f"{self.solver.name} stopped at its {outcome.stop.replace('_', ' ')}"
            )

    def failure(self, end: End, what: str) -> Stopped:
        return Stopped(end, f"{self.solver.name} {what}")


def _room(milp: Milp) -> Floats:
    """How far a second opinion widens each row.

    Rows that only tie columns to their binaries get no room, as it would be multiplied by the length of a piece.
    """
    sizes, rows = np.abs(milp.coefficients), milp.entry_rows
    largest = np.zeros(milp.n_rows)
    np.maximum.at(largest, rows, sizes)
    all_ones = np.bincount(rows, sizes != 1, milp.n_rows) == 0
    is_pair = (np.diff(milp.starts) == 2) & (milp.row_upper == 0)
    return np.where(all_ones | is_pair, 0.0, _WIDENING * np.minimum(largest, 1.0))
