"""Continuous features where a solver's tolerance and scaling matter."""

import math
import random

import polars
import pytest

import flipsets
from flipsets.models import Additive, Curve, Input, Model, Trees
from flipsets.models.forms import join_trees
from tests.examples import integer, plans, problem, real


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


def shrinking_divisor(slope, weight=1e5, **options):
    """score = slope / b + c must reach 1: either b falls from 10,000 to `slope`, or c is switched on."""
    features = {"b": real(0, 1e6), "c": {"type": "boolean", "weight": weight}, "q": {"ratio": ["a", "b"]}}
    stated = problem({"q": slope, "c": 1}, features | {"a": {"actionable": False}}, "score >= 1")
    return stated.solve({"a": 1, "b": 1e4, "c": 0}, **options)


@pytest.mark.parametrize("solver", ["highs", "cbc"])
def test_the_best_divisor_may_be_a_tiny_share_of_todays(solver):
    result = shrinking_divisor(0.5, solver=solver)
    assert [item.cost for item in result.flipset] == pytest.approx([9999.5, 1e5], rel=1e-9)
    assert all(item.optimal for item in result.flipset) and result.complete


@pytest.mark.parametrize(("weight", "optimal"), [(1e5, False), (5, True)])
def test_nothing_is_claimed_about_divisors_under_the_lowest_floor(weight, optimal):
    """Taking b to 1e-12 costs about 10,000, and is an item that is not found."""
    result = shrinking_divisor(1e-12, weight)
    assert [(item.actions, item.optimal) for item in result.flipset] == [({"c": 1}, optimal)]
    assert not result.complete and "give the divisor a min above 0" in result.reason


@pytest.mark.parametrize("top", [2e4, 1e10])
def test_a_loose_bound_on_a_divisor_changes_nothing(top):
    features = {
        "debt": real(0, 5000),
        "income": real(0, top),
        "dti": {"ratio": ["debt", "income"], "times": 100},
    }
    result = problem({"dti": -1}, features, "score >= -40").solve({"debt": 2000, "income": 3000})
    assert plans(result) == [({"debt": 1200}, 800), ({"income": 5000}, 2000)] and result.complete


@pytest.mark.parametrize("low", [0, 500])
def test_a_short_fall_of_a_divisor_that_could_rise_a_millionfold(low):
    features = {
        "a": integer(-1, 2, weight=4000),
        "b": real(low, 2e9),
        "c": {"type": "boolean", "weight": 1000},
    }
    stated = problem({"q": 2000, "c": 5}, features | {"q": {"ratio": ["a", "b"]}}, "score >= 2.5")
    assert stated.solve({"a": 2, "b": 2000, "c": 0}, items=1).cost == pytest.approx(400, rel=1e-9)


@pytest.mark.parametrize(("cap", "first"), [(1e4, {"b": pytest.approx(0.001)}), (500, {"c": 1})])
def test_a_capped_ratio_is_followed_up_to_its_cap(cap, first):
    """min(1 / b, cap) must reach 1,000. Past the cap a smaller divisor gains nothing, so the list is complete."""
    inputs = Input("q", Curve((cap,), (0.0, cap), (1.0, 0.0))), Input("c", Curve(slopes=(1000.0,)))
    features = {"a": {"actionable": False}, "b": real(0, 2), "c": {"type": "boolean", "weight": 9}}
    stated = flipsets.Problem(
        Model(inputs, Additive()), features | {"q": {"ratio": ["a", "b"]}}, approve="score >= 1000", cost="l1"
    )
    result = stated.solve({"a": 1, "b": 1, "c": 0})
    assert result.flipset[0].actions == first and result.flipset[0].optimal and result.complete


def test_refinement_converges_for_a_ratio_inside_a_curve():
    """3 * a / b must reach 6.5, on the first piece of a curve whose second is far away."""
    curve = Curve((1e4 / 3,), (0.0, 3e4), (3.0, -6.0))
    features = {"a": integer(-1, 2, weight=6), "b": real(0, 3000), "q": {"ratio": ["a", "b"]}}
    model = Model((Input("q", curve),), Additive())
    stated = flipsets.Problem(model, features, approve="score >= 6.5", cost="l1")
    (item,) = stated.solve({"a": 2, "b": 3}, items=1).flipset
    assert item.optimal and item.cost == pytest.approx(3 - 6 / 6.5, rel=1e-9)


def test_an_optimum_under_a_loose_bound_is_confirmed_without_the_far_values():
    """With a at 2, 400 / b - b / 2000 must reach -0.4, which is a quadratic."""
    features = {
        "a": integer(-1, 2, weight=0.1),
        "b": real(0, 2e9, weight=1 / 2000),
        "q": {"ratio": ["a", "b"]},
    }
    features["c"] = {"type": "boolean", "weight": 3}
    stated = problem({"q": 200, "b": -1 / 2000, "c": 5}, features, "score >= -0.4")
    result = stated.solve({"a": 1, "b": 2000, "c": 0}, items=1)
    assert result.cost == pytest.approx(1.1 - (400 + math.sqrt(960_000)) / 2000, rel=1e-8)
