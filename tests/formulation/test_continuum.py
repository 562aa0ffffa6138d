"""Continuous features where a solver's tolerance and scaling matter."""

import math
import random

import polars
import pytest

import flipsets
from flipsets.models import Curve, Input, Model, Trees
from flipsets.models.forms import join_trees
from tests.examples import plans, problem, real


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("step", [{}, {"step": 0.01}])
def test_a_ratio_whose_divisor_may_fall_to_zero(seed, step):
    rng = random.Random(seed)
    limit, weight = rng.choice([20, 25, 40]), rng.choice([1, 0.1])
    debt, income = rng.randint(1900, 3000), rng.randint(2000, 4500)
    features = {
        "debt": real(0, 5000, **step),
        "income": real(0, 20000, weight=weight, **step),
        "dti": {"ratio": ["debt", "income"], "times": 100},
    }
    result = problem({"dti": -1}, features, f"score >= -{limit}").solve(
        {"debt": debt, "income": income}, items=1
    )
    least = min(debt - limit * income / 100, weight * (100 * debt / limit - income))
    assert result.cost == pytest.approx(least, rel=1e-9)


def test_the_largest_cost_on_a_continuum():
    cost = {"type": "max_percentile", "reference": polars.DataFrame({"x": [1.0, 1.5]})}
    stated = problem({"x": 3}, {"x": real(1, 1.5, fixed_cost=0.5)}, "score >= 3.2", cost=cost)
    assert plans(stated.solve({"x": 1}, solver="highs")) == [({"x": 1.06666666667}, 0.56666666667)]


def test_only_the_end_of_a_range_is_approved():
    stated = problem({"x": 3, "y": 1}, {"x": real(0, 1.5)}, "score <= -1.7", cost="l2")
    assert plans(stated.solve({"x": 0.5, "y": -1.7}, solver="highs")) == [({"x": 0}, 0.25)]


def test_a_last_digit_crosses_an_edge_through_an_effect():
    tree = ([0, -1, -1], [0.0, 0.0, 1.0], [1, -1, -1], [2, -1, -1], [False] * 3)
    model = Model((Input("y", Curve(missing=math.nan)),), Trees(join_trees([tree])))
    actions = flipsets.ActionSet(
        {"x": real(-1, 0), "y": real(0, 1, direction="decrease")},
        effects=[{"source": "x", "target": "y", "per_unit": 1}],
    )
    stated = flipsets.Problem(model, actions, approve="score >= 1", cost="l1")
    assert plans(stated.solve({"x": -0.5, "y": 0}, solver="highs", items=1)) == [
        ({"x": -0.499999999999}, 1e-12)
    ]


@pytest.mark.parametrize("solver", ["search", "highs"])
def test_an_equality_with_a_coefficient(solver):
    rules = [{"require": "action(x) + 0.37 * action(y) == 0"}]
    stated = problem(
        {"x": 1.3, "y": -0.1}, {name: real(0, 50000) for name in "xy"}, "score >= 1000", rules=rules
    )
    result = stated.solve({"x": 100, "y": 20000.5}, solver=solver)
    assert result.cost == pytest.approx(1.37 * 2870.05 / 0.581, rel=1e-9)


def test_a_ratio_that_helps_more_as_its_divisor_falls():
    features = {"a": real(0, 0.4, fixed_cost=5), "b": real(0, 4), "q": {"ratio": ["a", "b"], "times": 100}}
    result = problem({"b": 1, "q": -0.01}, features, "score <= -2.9").solve({"a": 0.3, "b": 1.07}, items=1)
    assert result.flipset[0].actions == {"b": pytest.approx(0.1, rel=1e-9)}
