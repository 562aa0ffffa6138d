"""Variables that are never listed, against answers that can be worked out by hand."""

import math

import numpy as np
import polars
import pytest

import flipsets
from flipsets.formulation import formulate
from flipsets.models import Additive, Curve, Input, Model
from flipsets.solvers import get_solver
from flipsets.tables import one_applicant
from tests.examples import integer, plans, problem, real

pytestmark = pytest.mark.parametrize("solver", ["highs", "cbc"])


def first(stated, row, solver):
    (item,) = stated.solve(row, items=1, solver=solver).flipset
    assert item.optimal
    return item


@pytest.mark.parametrize("amount", [0.01, 0.37, 1234567.89, 9999999.99])
def test_a_billion_steps(solver, amount):
    stated = problem({"x": 1}, {"x": real(0, 1e7, step=0.01)}, f"score >= {amount}")
    assert first(stated, {"x": 0}, solver).actions == {"x": amount}
    assert formulate(stated, one_applicant({"x": 0}, stated.columns), 0).n_columns < 10


@pytest.mark.parametrize("top", [10, 1e6])
def test_squared_cost_is_the_distance_to_a_plane(solver, top):
    stated = problem(
        {"x": 1, "y": 2, "z": -3}, dict.fromkeys("xyz", real(-top, top)), "score >= 5", cost="l2"
    )
    row = dict.fromkeys("xyz", 0)
    assert first(stated, row, solver).cost == pytest.approx(25 / 14, rel=1e-9)
    whole = formulate(stated, one_applicant(row, stated.columns), 0)
    assert get_solver(solver).solve(whole).objective == pytest.approx(25 / 14, rel=1e-8)


@pytest.mark.parametrize("cost", ["total_percentile", "max_percentile", "log_percentile"])
def test_percentiles_with_thirty_thousand_knots(solver, cost):
    """On the line x + y = 9, the cost is least at a knot, at a kink of the maximum, or very near one."""
    rng = np.random.default_rng(1)
    reference = polars.DataFrame({"x": rng.gamma(2, 2, 30_000), "y": rng.normal(4, 2, 30_000)})
    features = dict.fromkeys("xy", real(0, 12, direction="increase"))
    stated = problem({"x": 1, "y": 1}, features, "score >= 9", cost={"type": cost, "reference": reference})
    x = np.concatenate([reference["x"], 9 - reference["y"].to_numpy(), np.linspace(2, 6, 400_001)]).clip(2, 6)
    parts = np.array([stated.costs["x"](np.array([2.0]), x), stated.costs["y"](np.array([3.0]), 9 - x)])
    least = (parts.max(axis=0) if cost == "max_percentile" else parts.sum(axis=0)).min()
    assert least * (1 - 1e-4) <= first(stated, {"x": 2, "y": 3}, solver).cost <= least * (1 + 1e-9)


def test_a_logarithm_of_a_million_values(solver):
    model = Model((Input("x", Curve(function="log")),), Additive())
    stated = flipsets.Problem(model, {"x": integer(0, 10**6)}, approve="score >= 11", cost="l1")
    assert first(stated, {"x": 1000}, solver).actions == {"x": math.ceil(math.exp(11))}


def test_a_ratio_in_a_linear_term_with_both_parts_continuous(solver):
    """With debt at its floor of 4, 4 / income <= 0.2 + 0.01 income is a quadratic."""
    features = {"debt": real(4, 10, weight=0.1), "income": real(1, 50), "dti": {"ratio": ["debt", "income"]}}
    stated = problem({"dti": -1, "income": 0.01}, features, "score >= -0.2")
    cost = first(stated, {"debt": 6, "income": 8}, solver).cost
    assert cost == pytest.approx(0.2 + math.sqrt(500) - 10 - 8, rel=1e-8)


def test_a_strict_condition_needs_a_real_move(solver):
    """x < 2 is not met by staying at 2, however close to it the solver thinks it is."""
    features = {"x": real(0, 5, fixed_cost=1), "y": real(0, 5)}
    stated = problem(
        {"x": 0, "y": 1}, features, "score >= 3", rules=[{"when": "x >= 2", "require": "y <= 1"}]
    )
    item = first(stated, {"x": 2, "y": 0}, solver)
    assert item.cost == pytest.approx(4, rel=1e-9) and item.actions["x"] < 2


def test_equal_costs_go_to_fewer_features_and_then_smaller_moves(solver):
    features = {"x": real(0, 4), "y": real(0, 40), "z": real(0, 8)}
    stated = problem(dict.fromkeys("xyz", 1), features, "score >= 3")
    result = stated.solve(dict.fromkeys("xyz", 0), solver=solver)
    assert plans(result) == [({"y": 3}, 3), ({"z": 3}, 3), ({"x": 3}, 3)] and result.complete


@pytest.mark.parametrize("cost", ["total_percentile", "log_percentile"])
def test_a_cost_above_its_secant_is_refined_too(solver, cost):
    """Going down through a thinning population, x's cost is concave: y is cheaper, but not than a secant."""
    reference = polars.DataFrame({"x": np.linspace(0, 1, 2000) ** 0.25})
    features = {"x": real(0, 1), "y": {"type": "boolean", "cost": "count"}}
    stated = problem(
        {"x": -1, "y": 1}, features, "score >= -0.3", cost={"type": cost, "reference": reference}
    )
    by_x = stated.costs["x"](np.array([0.45]), np.array([0.3])).item()
    features["y"]["weight"] = by_x * 0.999
    assert first(stated.replace(actions=features), {"x": 0.45, "y": 0}, solver).actions == {"y": 1}


def test_a_continuous_value_is_exact_whatever_the_solvers_tolerance(solver):
    effects = [{"source": "x", "target": "y", "curve": [[0, 0], [2, 4], [5, 5]], "of": "change"}]
    stated = problem({"y": 1}, {"x": real(0, 60)}, "score >= 14.5", effects=effects)
    assert first(stated, {"y": 10, "x": 30}, solver).actions == {"x": 33.5}
