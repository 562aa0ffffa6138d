"""The wrapper that holds every back end, built in or a user's, to one contract."""

from dataclasses import dataclass, replace
from math import inf
from time import perf_counter

import numpy as np

from flipsets.arrays import Floats
from flipsets.solvers.milp import Milp
from flipsets.solvers.protocol import NO_LIMITS, Limits, Outcome, Refuted, Solver, Stop, failure
from flipsets.solvers.scaling import scaled

# Wider than the solvers' own tolerances: this tells a solution from a non-solution, and proves nothing.
_TOLERANCE = 1e-6
# Narrower than theirs, or a start that just misses a row would beat the true optimum.
_START_TOLERANCE = 1e-12
_EVIDENCE = {
    Refuted.SOLUTION: "gave no feasible solution",
    Refuted.INFEASIBILITY: "there is a solution",
    Refuted.OPTIMALITY: "a cheaper solution exists",
}


@dataclass(frozen=True)
class CheckedSolver:
    """Scales the model, settles trivial cases, calls the back end and checks its answer. Never raises.

    An incumbent is within its bounds, exactly whole in its integer columns, and meets each row within
    tolerance. Its objective is recomputed. `Stop.OPTIMAL` always comes with one.
    """

    backend: Solver
    name: str

    def solve(self, milp: Milp, limits: Limits = NO_LIMITS) -> Outcome:
        began = perf_counter()
        try:
            outcome = self._solve(milp, limits)
        except Exception as error:
            outcome = failure(error)
        return replace(outcome, seconds=perf_counter() - began)

    def _solve(self, original: Milp, limits: Limits) -> Outcome:
        milp, factor = scaled(original)
        cutoff = inf if limits.cutoff is None else (limits.cutoff - original.offset) * factor
        cutoff += _tie(cutoff)
        start = _incumbent(milp, limits.start, _START_TOLERANCE)
        if start is not None and milp.objective(start) > cutoff:
            start = None
        nodes = None if limits.nodes is None else min(int(limits.nodes), 2**31 - 1)
        limits = Limits(limits.allowed_seconds, nodes, cutoff if cutoff < inf else None, start)
        outcome = _with_checked_values(
            milp, _settled(milp, limits) or self.backend.solve(milp, limits), cutoff
        )
        if start is not None:
            outcome = _against_start(milp, outcome, start)
        outcome = _with_checked_bound(outcome, cutoff)
        objective = inf if outcome.values is None else original.objective(outcome.values)
        bound = objective if outcome.stop is Stop.OPTIMAL else outcome.bound / factor + original.offset
        return replace(outcome, objective=objective, bound=min(bound, objective))


def _tie(cutoff: float) -> float:
    """What is added to a cutoff, as solvers differ on whether a tie is cut off."""
    return _TOLERANCE + 1e-9 * abs(cutoff)


def _refuted(outcome: Outcome, claim: Refuted) -> Outcome:
    status = f"said {outcome.stop}, but {_EVIDENCE[claim]} ({outcome.raw_status})"
    return replace(outcome, stop=Stop.FAILED, raw_status=status, refuted=claim)


def _with_checked_values(milp: Milp, claim: Outcome, cutoff: float) -> Outcome:
    """The back end's outcome, with an incumbent only if that is a solution within the cutoff."""
    stop = Stop(claim.stop)
    no_solution = stop in (Stop.INFEASIBLE, Stop.CUTOFF, Stop.UNBOUNDED)  # solvers fill in values anyway
    values = None if no_solution else _incumbent(milp, claim.values, _TOLERANCE)
    empty = Outcome(stop, bound=claim.bound, nodes=claim.nodes, raw_status=claim.raw_status)
    if values is not None and (objective := milp.objective(values)) <= cutoff:
        return replace(empty, values=values, objective=objective)
    if stop is not Stop.OPTIMAL:
        return empty
    if values is None:
        return _refuted(empty, Refuted.SOLUTION)
    return replace(
        empty, stop=Stop.GAP_LIMIT if -inf < claim.bound < cutoff - 2 * _tie(cutoff) else Stop.CUTOFF
    )


def _against_start(milp: Milp, outcome: Outcome, start: Floats) -> Outcome:
    """A feasible start is the incumbent unless the solver has beaten it, and it can refute the solver."""
    objective = milp.objective(start)
    if outcome.stop is Stop.UNBOUNDED or outcome.objective <= objective:
        return outcome
    is_worse = outcome.objective - objective > _TOLERANCE * (1 + abs(objective))
    if outcome.stop in (Stop.INFEASIBLE, Stop.CUTOFF):
        outcome = _refuted(outcome, Refuted.INFEASIBILITY)
    elif outcome.stop is Stop.OPTIMAL and is_worse and not -inf < outcome.bound <= objective + _TOLERANCE:
        outcome = _refuted(outcome, Refuted.OPTIMALITY)
    return replace(outcome, values=start, objective=objective)


def _with_checked_bound(outcome: Outcome, cutoff: float) -> Outcome:
    """The bound that a stop implies. An optimum with an open gap is none."""
    if outcome.stop in (Stop.INFEASIBLE, Stop.CUTOFF):
        return replace(outcome, stop=Stop.CUTOFF if cutoff < inf else outcome.stop, bound=cutoff)
    if outcome.stop is Stop.FAILED:
        return replace(outcome, bound=-inf)
    has_gap = -inf < outcome.bound < outcome.objective - _TOLERANCE * (1 + abs(outcome.objective))
    return replace(outcome, stop=Stop.GAP_LIMIT) if outcome.stop is Stop.OPTIMAL and has_gap else outcome


def _settled(milp: Milp, limits: Limits) -> Outcome | None:
    """The outcome of the cases that need no solver, and on which solvers disagree."""
    empty = milp.starts[1:] == milp.starts[:-1]
    broken = (milp.row_lower > milp.row_upper) | empty & ((milp.row_lower > 0) | (milp.row_upper < 0))
    if broken.any() or (milp.lower > milp.upper).any():
        return Outcome(Stop.INFEASIBLE, raw_status="crossed bounds, or an empty row that excludes zero")
    if not (~empty & ((milp.row_lower > -inf) | (milp.row_upper < inf))).any():
        idle = np.clip(0.0, milp.lower, milp.upper)
        values = np.where(milp.cost > 0, milp.lower, np.where(milp.cost < 0, milp.upper, idle))
        if np.isfinite(values).all():
            return Outcome(Stop.OPTIMAL, values, raw_status="no row binds")
        return Outcome(Stop.UNBOUNDED, raw_status="no row binds")
    if limits.allowed_seconds <= 0:
        return Outcome(Stop.TIME_LIMIT, raw_status="no time was left")
    if limits.nodes is not None and limits.nodes <= 0:
        return Outcome(Stop.WORK_LIMIT, raw_status="no nodes were left")
    return None


def _incumbent(milp: Milp, proposed: Floats | None, tolerance: float) -> Floats | None:
    """The values, rounded and clipped, or None if they are not a solution within tolerance."""
    if proposed is None:
        return None
    proposed = np.asarray(proposed, np.float64)
    if proposed.shape != milp.cost.shape or not np.isfinite(proposed).all():
        return None
    values: Floats = np.where(milp.integer, proposed.round(), proposed).clip(milp.lower, milp.upper) + 0.0
    slack = tolerance * np.where(milp.integer, 10, 1 + np.abs(values))
    if (np.abs(values - proposed) > slack).any() or milp.violation(values) > tolerance:
        return None
    return values
