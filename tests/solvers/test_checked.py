"""No claim of a back end reaches the caller unchecked."""

import numpy as np
import pytest

from flipsets.solvers import Limits, MilpBuilder, Outcome, Stop, get_solver
from tests.solvers.doubles import Breaks, Says
from tests.solvers.instances import cover


@pytest.mark.parametrize("values", [None, [1, 0.8, 0], [0, 1, 0], [0, 2, 0], [1, 1], [1, 1, np.nan]])
@pytest.mark.parametrize(("said", "stop"), [(Stop.OPTIMAL, Stop.FAILED), (Stop.TIME_LIMIT, Stop.TIME_LIMIT)])
def test_a_non_solution_is_never_an_incumbent(values, said, stop):
    outcome = get_solver(Says(Outcome(said, values))).solve(cover())
    assert (outcome.stop, outcome.values) == (stop, None)


def test_values_are_made_whole_and_the_objective_is_recomputed():
    outcome = get_solver(Says(Outcome(Stop.OPTIMAL, [1 + 1e-8, 1 - 1e-8, -1e-9], objective=-5))).solve(
        cover()
    )
    assert (outcome.values.tolist(), outcome.objective, outcome.bound) == ([1, 1, 0], 3, 3)


def test_a_start_refutes_a_claim_of_infeasibility():
    outcome = get_solver(Says(Outcome(Stop.INFEASIBLE))).solve(cover(), Limits(start=np.ones(3)))
    assert (outcome.stop, outcome.objective, outcome.bound) == (Stop.FAILED, 6, -np.inf)


def test_an_exception_is_an_outcome():
    outcome = get_solver(Breaks()).solve(cover())
    assert (outcome.stop, outcome.raw_status) == (Stop.FAILED, "RuntimeError: out of licences")
    assert get_solver(Says(None)).solve(cover()).stop is Stop.FAILED


def test_trivial_models_do_not_reach_the_back_end():
    solver, builder = get_solver(Breaks()), MilpBuilder()
    builder.add_columns(3, cost=[1, -1, 0], lower=0.5, upper=2.5, integer=True)
    assert solver.solve(builder.build()).values.tolist() == [1, 2, 1]
    builder.add_column(cost=-1)
    assert solver.solve(builder.build()).stop is Stop.UNBOUNDED
    builder.add_column(lower=0.2, upper=0.8, integer=True)
    assert solver.solve(builder.build()).stop is Stop.INFEASIBLE
