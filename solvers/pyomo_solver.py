"""Any solver that Pyomo can drive."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import ceil, inf
from pathlib import Path
from typing import Any

import numpy as np

from flipsets.errors import FlipsetsError
from flipsets.solvers import cbc, highs
from flipsets.solvers.milp import Milp
from flipsets.solvers.protocol import NO_LIMITS, Limits, Option, Outcome, Stop

_STOPS = {
    "optimal": Stop.OPTIMAL,
    "globallyOptimal": Stop.OPTIMAL,
    "infeasible": Stop.INFEASIBLE,
    "minFunctionValue": Stop.CUTOFF,
    "unbounded": Stop.UNBOUNDED,
    "maxTimeLimit": Stop.TIME_LIMIT,
    "maxIterations": Stop.WORK_LIMIT,
    "maxEvaluations": Stop.WORK_LIMIT,
}


@dataclass(frozen=True)
class PyomoSolver:
    """`solver` is a name for Pyomo's `SolverFactory`. Pyomo is not thread-safe: run it isolated."""

    solver: str
    options: Mapping[str, Option] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"pyomo:{self.solver}"

    def __post_init__(self) -> None:
        if self.solver == "highs":
            highs.configured(self.options)
        elif self.solver == "cbc":
            cbc.check_options(self.options)
        elif not _installed(self.solver):
            raise FlipsetsError(
                f"solver {self.name}: Pyomo cannot find it; install it, or use one of: "
                "highs, cbc, pyomo:highs, pyomo:cbc"
            )

    def solve(self, milp: Milp, limits: Limits = NO_LIMITS) -> Outcome:
        from pyomo.environ import SolverFactory

        model = _model(milp, limits)
        if self.solver == "cbc":
            # Pyomo loses the reason for a stop without an incumbent, so the log is read instead.
            log = Path(tempfile.gettempdir(), "cbc.log")
            results = SolverFactory("cbc", executable=cbc.executable()).solve(
                model,
                options=cbc.all_options(self.options, limits),
                warmstart=limits.start is not None,
                logfile=str(log),
                load_solutions=False,
            )
            outcome = cbc.read_log(log.read_text(errors="replace"), limits)
        elif self.solver == "highs":
            solver = SolverFactory("highs")
            # A start is only used through this setting, which older versions of Pyomo lack.
            if "warmstart_discrete_vars" in solver.config:
                solver.config.warmstart_discrete_vars = limits.start is not None
            results = solver.solve(
                model, options=highs.all_options(self.options, limits), load_solutions=False
            )
            outcome = _outcome(results, milp)
        else:
            seconds = ceil(limits.allowed_seconds) if limits.allowed_seconds < inf else None
            solver = SolverFactory(self.solver)
            solver.options.update(self.options)
            results = solver.solve(model, timelimit=seconds, load_solutions=False)
            outcome = _outcome(results, milp)
        if not len(results.solution) or outcome.stop in (Stop.INFEASIBLE, Stop.FAILED):
            return outcome
        model.solutions.load_from(results)
        return replace(outcome, values=np.array([column.value for column in model.x.values()], np.float64))


def _installed(name: str) -> bool:
    from pyomo.common.log import LoggingIntercept
    from pyomo.environ import SolverFactory

    with LoggingIntercept(module="pyomo"):
        return bool(SolverFactory(name).available(exception_flag=False))


def _model(milp: Milp, limits: Limits) -> Any:
    import pyomo.environ as pyo

    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(milp.n_columns))
    columns = list(model.x.values())
    # Pyomo leaves out a column that nothing uses, which then keeps the value that it is given here.
    values = np.clip(0.0, milp.lower, milp.upper) if limits.start is None else limits.start
    for index, column in enumerate(columns):
        column.domain = pyo.Integers if milp.integer[index] else pyo.Reals
        column.bounds = (float(milp.lower[index]), float(milp.upper[index]))
        column.value = float(values[index])
    model.cost = pyo.Objective(
        expr=pyo.quicksum(c * x for c, x in zip(milp.cost.tolist(), columns, strict=True))
    )
    model.rows = pyo.ConstraintList()
    for index, (lower, upper) in enumerate(
        zip(milp.row_lower.tolist(), milp.row_upper.tolist(), strict=True)
    ):
        if (terms := milp.row(index)) and (lower > -inf or upper < inf):
            body = pyo.quicksum(value * columns[column] for column, value in terms)
            model.rows.add(body == lower if lower == upper else (lower, body, upper))
    return model


def _outcome(results: Any, milp: Milp) -> Outcome:
    condition = str(results.solver.termination_condition)
    stop = _STOPS.get(condition, Stop.FAILED)
    if condition == "infeasibleOrUnbounded":
        stop = Stop.UNBOUNDED
    bound = results.problem.lower_bound
    nodes = results.solver.statistics.branch_and_bound.number_of_created_subproblems
    return Outcome(
        stop,
        bound=float(bound) if isinstance(bound, int | float) else -inf,
        nodes=int(nodes) if str(nodes).isdigit() else 0,
        raw_status=condition,
    )
