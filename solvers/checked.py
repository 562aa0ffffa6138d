"""The wrapper that holds every back end, built in or a user's, to one contract."""

from dataclasses import dataclass, replace
from math import inf
from time import perf_counter

import numpy as np

from flipsets.arrays import Floats
from flipsets.solvers.milp import Milp
from flipsets.solvers.protocol import NO_LIMITS, Limits, Outcome, Solver, Stop, failure
from flipsets.solvers.scaling import scaled

# Wider than the solvers' own tolerances: this tells a solution from a non-solution, and proves nothing.
_TOLERANCE = 1e-6
# Narrower than theirs, or a start that just misses a row would beat the true optimum.
_START_TOLERANCE = 1e-12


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
        tie = _TOLERANCE + 1e-9 * abs(cutoff)  # solvers differ on whether a tie is cut off
        cutoff += tie
        start = _incumbent(milp, limits.start, _START_TOLERANCE)
        if start is not None and milp.objective(start) > cutoff:
            start = None
        nodes = None if limits.nodes is None else min(int(limits.nodes), 2**31 - 1)
        limits = Limits(limits.allowed_seconds, nodes, cutoff if cutoff < inf else None, start)
        claim = _settled(milp, limits) or self.backend.solve(milp, limits)

        stop, status = Stop(claim.stop), claim.raw_status
        no_solution = stop in (Stop.INFEASIBLE, Stop.CUTOFF, Stop.UNBOUNDED)  # solvers fill in values anyway
        values = None if no_solution else _incumbent(milp, claim.values, _TOLERANCE)
        if stop is Stop.OPTIMAL and values is None:
            stop, status = Stop.FAILED, f"said optimal, but gave no feasible solution ({status})"
        if values is not None and milp.objective(values) > cutoff:
            values = None
            if stop is Stop.OPTIMAL:
                stop = Stop.GAP_LIMIT if -inf < claim.bound < cutoff - 2 * tie else Stop.CUTOFF
        if (
            start is not None
            and stop is not Stop.UNBOUNDED
            and (values is None or milp.objective(start) < milp.objective(values))
        ):
            if stop is Stop.OPTIMAL and values is not None:
                worse = milp.objective(values) - milp.objective(start) > _TOLERANCE * (
                    1 + abs(milp.objective(start))
                )
                if worse and not -inf < claim.bound <= milp.objective(start) + _TOLERANCE:
                    stop, status = Stop.FAILED, f"said optimal, but a cheaper solution exists ({status})"
            values = start
        if stop in (Stop.INFEASIBLE, Stop.CUTOFF):
            if values is not None:
                stop, status = Stop.FAILED, f"said {stop}, but there is a solution ({status})"
            elif limits.cutoff is not None:
                stop = Stop.CUTOFF

        objective = inf if values is None else original.objective(values)
        bound = {Stop.INFEASIBLE: inf, Stop.CUTOFF: cutoff, Stop.FAILED: -inf}.get(stop, claim.bound)
        if stop is Stop.OPTIMAL and values is not None:
            reached = milp.objective(values)
            if not -inf < bound < reached - _TOLERANCE * (1 + abs(reached)):
                return Outcome(stop, values, objective, objective, claim.nodes, status)
            stop = Stop.GAP_LIMIT
        bound = min(bound / factor + original.offset, objective)
        return Outcome(stop, values, objective, bound, claim.nodes, status)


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
