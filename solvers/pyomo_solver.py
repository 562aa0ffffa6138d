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
from flipsets.solvers.protocol import NO_LIMITS, SENSES, Limits, Option, Outcome, Stop, with_limits

# The termination conditions of both of Pyomo's interfaces.
_STOPS = {
    "optimal": Stop.OPTIMAL,
    "globallyOptimal": Stop.OPTIMAL,
    "convergenceCriteriaSatisfied": Stop.OPTIMAL,
    "infeasible": Stop.INFEASIBLE,
    "provenInfeasible": Stop.INFEASIBLE,
    "objectiveLimit": Stop.CUTOFF,
    "unbounded": Stop.UNBOUNDED,
    "infeasibleOrUnbounded": Stop.UNBOUNDED,
    "maxTimeLimit": Stop.TIME_LIMIT,
    "feasible": Stop.TIME_LIMIT,  # GLPK, out of time with an incumbent
    "iterationLimit": Stop.WORK_LIMIT,
    "maxIterations": Stop.WORK_LIMIT,
    "maxEvaluations": Stop.WORK_LIMIT,
}

# Solvers whose default gap is not zero, and to which Pyomo does not pass the time limit:
# their default options, and their names for the fields of Limits.
_DIALECTS: dict[str, tuple[dict[str, Option], dict[str, str]]] = {
    "gurobi": (
        {"MIPGap": 0, "IntFeasTol": 1e-9, "FeasibilityTol": 1e-9, "Threads": 1},
        {"TimeLimit": "allowed_seconds", "NodeLimit": "nodes"},
    ),
    "cplex": (
        {"mip_tolerances_mipgap": 0, "mip_tolerances_integrality": 1e-9, "threads": 1},
        {"timelimit": "allowed_seconds"},
    ),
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
        if self.solver == "highs":
            return _highs(_model(milp, limits), self.options, limits)
        if self.solver == "cbc":
            return _cbc(_model(cbc.widened(milp), limits), self.options, limits)
        return _other(self.solver, _model(milp, limits), self.options, limits)


def _other(name: str, model: Any, options: Mapping[str, Option], limits: Limits) -> Outcome:
    from pyomo.environ import SolverFactory

    solver = SolverFactory(name)
    defaults, fields = _DIALECTS.get(name.removeprefix("appsi_").partition("_")[0], ({}, {}))
    imposed = {key: getattr(limits, field) for key, field in fields.items()}
    solver.options.update(with_limits({**defaults, **options}, imposed))
    if name.endswith("_persistent"):
        solver.set_instance(model)
    seconds = ceil(limits.allowed_seconds) if limits.allowed_seconds < inf else None
    results = solver.solve(model, timelimit=seconds, load_solutions=False)
    nodes = results.solver.statistics.branch_and_bound.number_of_created_subproblems
    outcome = _outcome(str(results.solver.termination_condition), results.problem.lower_bound, nodes)
    return _loaded(outcome, model, results)


def _cbc(model: Any, options: Mapping[str, Option], limits: Limits) -> Outcome:
    """Pyomo loses the reason for a stop without an incumbent, so the log is read instead."""
    from pyomo.environ import SolverFactory

    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "cbc.log")
        results = SolverFactory("cbc", executable=cbc.executable()).solve(
            model,
            options=cbc.all_options(options, limits),
            warmstart=limits.start is not None,
            logfile=str(log),
            load_solutions=False,
        )
        return _loaded(cbc.read_log(log.read_text(errors="replace"), limits), model, results)


def _highs(model: Any, options: Mapping[str, Option], limits: Limits) -> Outcome:
    """Through Pyomo's newer interface, which keeps the node count and can pass a start."""
    from pyomo.contrib.solver.solvers.highs import Highs

    solver = Highs()
    solver.config.warmstart_discrete_vars = limits.start is not None
    results = solver.solve(
        model,
        solver_options=highs.all_options(options, limits),
        load_solutions=False,
        raise_exception_on_nonoptimal_result=False,
    )
    nodes = results.extra_info.get("mip_node_count")
    outcome = _outcome(results.termination_condition.name, results.objective_bound, nodes and nodes.value())
    if results.incumbent_objective is None:
        return outcome
    results.solution_loader.load_vars()
    return _with_values(outcome, model)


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
    for _, terms, sense, side in milp.constraints():
        if terms:
            model.rows.add(SENSES[sense](pyo.quicksum(value * columns[j] for j, value in terms), side))
    return model


def _outcome(condition: str, bound: object, nodes: object) -> Outcome:
    """Pyomo gives a placeholder for a figure that the solver did not report."""
    return Outcome(
        _STOPS.get(condition, Stop.FAILED),
        bound=float(bound) if isinstance(bound, int | float) else -inf,
        nodes=int(str(nodes)) if str(nodes).isdigit() else 0,
        raw_status=condition,
    )


def _loaded(outcome: Outcome, model: Any, results: Any) -> Outcome:
    if not len(results.solution) or outcome.stop in (Stop.INFEASIBLE, Stop.UNBOUNDED, Stop.FAILED):
        return outcome
    model.solutions.load_from(results)
    return _with_values(outcome, model)


def _with_values(outcome: Outcome, model: Any) -> Outcome:
    return replace(outcome, values=np.array([column.value for column in model.x.values()], np.float64))
