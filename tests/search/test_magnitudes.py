"""The search on amounts like real money, with loose bounds and weights that lie far apart."""

import polars as pl
import pytest

from flipsets import Problem
from flipsets.models import Additive, Curve, Input, Model, Trees
from flipsets.models.forms import join_trees
from tests.examples import integer, plans, problem, real


def actions(stated, applicant, **options):
    result = stated.solve(applicant, **options)
    assert all(item.optimal for item in result.flipset)
    return [item.actions for item in result.flipset]


def test_a_dear_feature_that_is_never_used_does_not_change_the_answer():
    features = {
        "income": real(0, 1e6, weight=0.00018),
        "util": real(0, 1, weight=0.14),
        "debt": real(0, 1e6, step=100, weight=1e6, fixed_cost=1.6e9),
    }
    coefficients = {"income": 5.96e-5, "debt": -2.68e-6, "util": -0.0698, "cards": -0.485}
    stated = problem(coefficients, features | {"cards": integer(0, 12, weight=12)}, "score >= -0.11829705")
    (found,) = actions(stated, {"income": 16422, "debt": 14100, "util": 0.117, "cards": 4}, items=1)
    assert found == pytest.approx({"income": (0.485 * 4 + 2.68e-6 * 14100 - 0.11829705) / 5.96e-5, "util": 0})


def test_a_loose_bound_does_not_hide_a_solution_of_an_equality():
    features = {
        "debt": real(0, 80000, step=1, weight=2.4e-6),
        "savings": real(0, 1e9, direction="increase", weight=2.1e-7),
        "cards": integer(0, 1000, weight=0.00011),
    }
    coefficients = {"debt": -5.78e-5, "savings": 0.000692, "cards": -0.273}
    rules = [{"require": "action(debt) == -action(savings)"}]
    stated = problem(coefficients, features, "score > 1.05276537", cost="l2", rules=rules)
    found = actions(stated, {"debt": 13508, "savings": 3500, "cards": 8}, cuts="disjoint")
    assert found == [{"cards": 2}, {"debt": 11380, "savings": 5628}]


def test_a_move_that_rounding_undoes_leaves_no_cut_behind():
    features = {
        "savings": real(0, 1e7, weight=2.4e-7),
        "debt": real(0, 1e6, step=100, weight=2.1e-8),
        "months": integer(0, 1000, weight=0.0014),
        "util": real(0, 100, weight=3.8),
    }
    coefficients = {"savings": 0.000471, "debt": -0.000101, "util": -0.762, "months": 0.0408}
    rules = [{"require": "action(savings) == -action(debt)"}]
    stated = problem(coefficients, features, "score >= 1.208132", cost="l2", rules=rules)
    applicant = {"savings": 2946.83, "debt": 9221.26, "util": 0.463, "months": 27}
    assert actions(stated, applicant, items=2, cuts="disjoint")[1] == {"savings": 2968.09, "debt": 9200}


@pytest.mark.parametrize("top", [1e5, 1e9])
def test_a_squared_cost_pads_no_item_with_a_last_digit(top):
    features = {"debt": real(0, top, weight=0.73), "savings": real(0, 1e6, step=100, weight=1.1)}
    stated = problem({"debt": -7.35e-5, "savings": 0.000878}, features, "score >= 2.761644", cost="l2")
    assert plans(stated.solve({"debt": 4083.73, "savings": 1700})) == [({"savings": 3500}, 3_564_000)]


def test_a_squared_cost_keeps_its_digits_on_the_way_down():
    """Half a unit down from 1e9 costs 0.25, which is lost in 1e18 if it is measured from the lower bound."""
    features = {"a": real(0, 2e9), "b": integer(0, 1, weight=0.26), "c": integer(0, 1, weight=0.24)}
    stated = problem({"a": -1, "b": 1, "c": 1}, features, "score >= -999999999.5", cost="l2")
    found = actions(stated, {"a": 1e9, "b": 0, "c": 0}, items=3)
    assert found == [{"c": 1}, {"a": 999_999_999.5}, {"b": 1}]


@pytest.mark.parametrize("kind", ["bins", "trees"])
def test_a_ratio_is_compared_exactly_with_an_edge(kind):
    edge = 0.3333333333333333
    model = Model((Input("share", Curve((edge,), (0.0, 1.0), (0.0, 0.0))),), Additive())
    if kind == "trees":
        stump = ([0, -1, -1], [edge, 0.0, 1.0], [1, 0, 0], [2, 0, 0], [False] * 3)
        model = Model((Input("share"),), Trees(join_trees([stump])))
    features = {"share": {"ratio": ["paid", "due"]}, "paid": integer(0, 9), "due": integer(1, 9, weight=5)}
    result = Problem(model, features, approve="score >= 1", cost="l1").solve({"paid": 0, "due": 3}, items=1)
    assert (result.engine, plans(result)) == ("search", [({"paid": 1}, 1)])


def test_a_cap_that_leans_on_the_rounding_allowance_is_raised():
    reference = pl.DataFrame({"income": [10_000, 20_000, 60_000], "savings": [0, 2_000, 9_000]})
    features = {"income": real(0, 1e9), "savings": real(0, 1e9)}
    cost = {"type": "max_percentile", "reference": reference}
    stated = problem({"income": 1e-5, "savings": 1e-4}, features, "score >= 0.73", cost=cost)
    result = stated.solve({"income": 20_000, "savings": 2_000}, items=1)
    assert (result.engine, result.flipset[0].optimal) == ("search", True)
    assert result.flipset[0].actions == pytest.approx({"income": 32_000, "savings": 4_100}, rel=1e-10)
