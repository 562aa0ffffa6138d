"""HiGHS, in process, through highspy."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import inf
from time import perf_counter
from typing import Any

import highspy
import numpy as np

from flipsets.arrays import Floats
from flipsets.errors import FlipsetsError, suggest
from flipsets.solvers.milp import Milp
from flipsets.solvers.protocol import NO_LIMITS, Limits, Option, Outcome, Stop, with_limits

DEFAULTS: dict[str, Option] = {
    "output_flag": False,
    "threads": 1,
    "parallel": "off",  # with threads that other code has started, its parallel search has crashed the process
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 0.0,
    "mip_feasibility_tolerance": 1e-9,
    "primal_feasibility_tolerance": 1e-9,
    "small_matrix_value": 1e-12,
    "presolve": "off",  # it has cut off the optimum of small big-M models, and callers reduce their own
    # On knapsacks and tree ensembles these cost more time than they save.
    "mip_allow_restart": False,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_pscost_minreliable": 0,
    "mip_pool_soft_limit": 50,
}

#: The relative error of a bound that HiGHS derives, and the least and greatest tolerance that allows for it.
_ROUNDING, _TOLERANCES = 2e-14, (1e-9, 1e-7)
_TINY = 1e-7  # a coefficient, after scaling

_Status = highspy.HighsModelStatus
_STOPS = {
    _Status.kOptimal: Stop.OPTIMAL,
    _Status.kInfeasible: Stop.INFEASIBLE,
    _Status.kObjectiveBound: Stop.CUTOFF,
    _Status.kUnbounded: Stop.UNBOUNDED,
    _Status.kUnboundedOrInfeasible: Stop.UNBOUNDED,
    _Status.kTimeLimit: Stop.TIME_LIMIT,
    _Status.kSolutionLimit: Stop.WORK_LIMIT,  # also the status of the node limit
    _Status.kIterationLimit: Stop.WORK_LIMIT,
}


@dataclass(frozen=True)
class HighsSolver:
    """`options` are HiGHS's own, and override the defaults."""

    options: Mapping[str, Option] = field(default_factory=dict)
    name = "highs"

    def __post_init__(self) -> None:
        configured(self.options)

    def solve(self, milp: Milp, limits: Limits = NO_LIMITS) -> Outcome:
        began, tolerance = perf_counter(), _tolerance(milp)
        outcome = self._run(milp, limits, tolerance)
        if tolerance > _TOLERANCES[0] and _fails_when_rounded(milp, outcome.values):
            left = max(limits.allowed_seconds - (perf_counter() - began), 0.0)
            again = self._run(milp, replace(limits, seconds=left), _TOLERANCES[0])
            return replace(again, nodes=outcome.nodes + again.nodes)
        return outcome

    def _run(self, milp: Milp, limits: Limits, tolerance: float) -> Outcome:
        suited: dict[str, Option] = {"mip_feasibility_tolerance": tolerance}
        if np.abs(milp.coefficients).min(initial=inf) < _TINY:  # its sub-MIP has crashed the process on these
            suited["mip_heuristic_run_rens"] = False
        highs = configured(all_options({**suited, **self.options}, limits))
        load(highs, milp)
        if limits.start is not None:
            highs.setSolution(milp.n_columns, np.arange(milp.n_columns, dtype=np.int32), limits.start)
        if highs.run() == highspy.HighsStatus.kError and highs.getModelStatus() == _Status.kNotset:
            # Other code has started HiGHS's scheduler with another number of threads; 0 accepts it.
            highs.setOptionValue("threads", 0)
            highs.run()
        status, info = highs.getModelStatus(), highs.getInfo()
        found = info.primal_solution_status != highspy.kSolutionStatusNone
        return Outcome(
            _STOPS.get(status, Stop.FAILED),
            np.array(highs.getSolution().col_value) if found else None,
            bound=info.mip_dual_bound if info.mip_node_count >= 0 else -inf,
            nodes=max(info.mip_node_count, 0),
            raw_status=highs.modelStatusToString(status),
        )


def _tolerance(milp: Milp) -> float:
    """A tolerance above the rounding error of the largest whole number.

    HiGHS rounds a derived bound up once it passes a whole number by the tolerance, and would lose that number.
    """
    bounds = np.abs([milp.lower[milp.integer], milp.upper[milp.integer]])
    largest = bounds[np.isfinite(bounds)].max(initial=0.0)
    return float(np.clip(_ROUNDING * largest, *_TOLERANCES))


def _fails_when_rounded(milp: Milp, values: Floats | None) -> bool:
    return (
        values is not None and milp.violation(np.where(milp.integer, values.round(), values)) > _TOLERANCES[1]
    )


def load(highs: Any, milp: Milp) -> None:
    passed = highs.passModel(
        milp.n_columns,
        milp.n_rows,
        len(milp.indices),
        int(highspy.MatrixFormat.kRowwise),
        int(highspy.ObjSense.kMinimize),
        milp.offset,
        milp.cost,
        milp.lower,
        milp.upper,
        milp.row_lower,
        milp.row_upper,
        milp.starts.astype(np.int32),
        milp.indices.astype(np.int32),
        milp.coefficients,
        milp.integer.astype(np.int32),
    )
    if passed == highspy.HighsStatus.kError:
        raise FlipsetsError("HiGHS refused the model: a bound or coefficient is too large; rescale it")


def all_options(options: Mapping[str, Option], limits: Limits) -> dict[str, Option]:
    """The defaults, the user's options and the limits, as HiGHS's options."""
    imposed = {
        "time_limit": limits.allowed_seconds,
        "mip_max_nodes": limits.nodes,
        "objective_bound": limits.cutoff,
    }
    return with_limits({**DEFAULTS, **options}, imposed)


def configured(options: Mapping[str, Option]) -> Any:
    """A new HiGHS object with the defaults and then these options."""
    highs = highspy.Highs()
    for key, value in {**DEFAULTS, **options}.items():
        if highs.setOptionValue(key, value) == highspy.HighsStatus.kError:
            known = [name for name in dir(highs.getOptions()) if not name.startswith("_")]
            if highs.getOptionType(key)[0] == highspy.HighsStatus.kError:
                raise FlipsetsError(f"solver highs: unknown option {key!r}; {suggest(key, known)}")
            raise FlipsetsError(f"solver highs: {key} cannot be {value!r}; see the HiGHS list of options")
    return highs
