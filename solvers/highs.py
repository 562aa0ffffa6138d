"""HiGHS, in process, through highspy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Any

import highspy
import numpy as np

from flipsets.errors import FlipsetsError, suggest
from flipsets.solvers.milp import Milp
from flipsets.solvers.protocol import NO_LIMITS, Limits, Option, Outcome, Stop, with_limits

DEFAULTS: dict[str, Option] = {
    "output_flag": False,
    "threads": 1,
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
        highs = configured(all_options(self.options, limits))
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
