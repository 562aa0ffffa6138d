"""Small inputs of the kinds that break recourse tools, on every engine."""

import numpy as np
import pandas as pd
import pytest

from flipsets.solvers import Outcome, Stop, get_solver
from tests.examples import APPLICANT, L_APPLICANT, integer, lender, plans, problem, real, two_features
from tests.oracle import ENGINES

BOOLEAN = {"type": "boolean"}


@pytest.fixture(params=ENGINES)
def solve(request):
    def run(problem, applicant, **options):
        result = problem.solve(applicant, solver=request.param, **options)
        assert result.engine in (request.param, "")
        assert all(item.optimal for item in result.flipset)
        assert result.status != "infeasible" or result.certificate.verify()
        return result

    return run


def test_two_features(solve):
    result = solve(two_features(), APPLICANT)
    assert (result.status, result.score, result.complete) == ("recourse", 4, True)
    assert plans(result) == [({"income": 3.5}, 0.5), ({"debt": 1}, 1)]


def test_weights_change_the_order(solve):
    assert plans(solve(two_features({"weight": 3}), APPLICANT)) == [({"debt": 1}, 1), ({"income": 3.5}, 1.5)]


def test_tight_limits_are_proved_infeasible(solve):
    result = solve(two_features({"max_increase": 0.2}, {"max_decrease": 0.3}), APPLICANT)
    assert result.status == "infeasible"
    assert (result.certificate.best_score, result.certificate.shortfall) == (4.7, 0.3)


def test_strict_threshold_on_a_continuum(solve):
    result = solve(two_features(approve="score > 5"), APPLICANT, items=1)
    assert result.flipset[0].actions == {"income": 3.50000000001}


@pytest.mark.parametrize("solver", ENGINES)
def test_strict_threshold_that_is_only_touched(solver):
    assert (
        two_features({"max": 3.5}, {"min": 2}, "score > 5").solve(APPLICANT, solver=solver).status
        == "infeasible"
    )


def test_unprintable_optimum_is_rounded_towards_approval(solve):
    result = solve(problem({"x": 3}, {"x": real(0, 1)}, intercept=-1), {"x": 0})
    assert result.flipset[0].actions == {"x": 0.333333333334}


@pytest.mark.parametrize("top", [1e6, 1e9, 1e12])
def test_a_loose_bound_costs_no_digits(solve, top):
    result = solve(problem({"x": 3}, {"x": real(0, top)}, intercept=-1), {"x": 0})
    assert result.flipset[0].actions == {"x": 0.333333333334}


def test_l2_shares_the_move(solve):
    (item,) = solve(two_features(cost="l2"), APPLICANT, items=1).flipset
    assert item.cost == pytest.approx(0.2, rel=1e-9)
    assert item.actions == pytest.approx({"income": 3.4, "debt": 1.8}, abs=1e-4)


def test_rescaling_a_feature_changes_nothing_under_mad(solve):
    reference = pd.DataFrame({"income": [1, 2, 3, 5, 8], "debt": [0, 1, 2, 3, 9]})
    answers = []
    for unit in (1, 1000):
        cost = {"type": "l1", "scale": "mad", "reference": reference * [unit, 1]}
        features = {"income": real(0, 10 * unit), "debt": real(0, 10)}
        scaled = problem({"income": 2 / unit, "debt": -1}, features, "score >= 5", cost=cost)
        answers.append(plans(solve(scaled, {"income": 3 * unit, "debt": 2})))
    assert answers == [[({"income": 3.5 * unit}, 0.25), ({"debt": 1}, 1)] for unit in (1, 1000)]


@pytest.mark.parametrize(
    ("case", "actions", "cost"),
    [
        ({}, {"income": 17}, 7),
        ({"approve": "score > 0"}, {"income": 18}, 8),
        ({"approve": "probability >= 0.7"}, {"income": 18}, 8),
        ({"approve": "probability >= 0.5"}, {"income": 17}, 7),
        ({"income": {"immutable": True}}, {"savings": 4, "cards": 1}, 10),
        ({"income": integer(0, 14)}, {"income": 14, "cards": 1}, 8),
    ],
)
def test_lender(solve, case, actions, cost):
    assert plans(solve(lender(**case), L_APPLICANT, items=1)) == [(actions, cost)]


def test_lender_has_two_minimal_items(solve):
    result = solve(lender(), L_APPLICANT, items=5)
    assert [set(item.actions) for item in result.flipset] == [{"income"}, {"savings", "cards"}]
    assert result.complete


def test_max_changes_can_leave_no_recourse(solve):
    assert (
        solve(lender(income=integer(0, 14), settings={"max_changes": 1}), L_APPLICANT).status == "infeasible"
    )


def test_best_score_of_an_infeasible_row(solve):
    result = solve(lender(income=integer(0, 12), savings=None, cards=None), L_APPLICANT)
    assert (result.status, result.certificate.best_score) == ("infeasible", -5)


def test_no_actionable_feature(solve):
    result = solve(lender(income=None, savings=None, cards=None), L_APPLICANT)
    assert (result.status, result.certificate.best_score) == ("infeasible", -7)


@pytest.mark.parametrize("dtype", ["int8", "Int64", "float32"])
def test_order_and_type_of_columns(solve, dtype):
    frame = pd.DataFrame([dict(reversed(L_APPLICANT.items()))]).astype(dtype)
    assert plans(solve(lender(), frame.iloc[0], items=1)) == [({"income": 17}, 7)]


def test_step_rounds_towards_approval(solve):
    result = solve(problem({"x": 3}, {"x": real(0, 1, step=0.01)}, intercept=-1), {"x": 0})
    assert plans(result) == [({"x": 0.34}, 0.34)]


def test_numbers_mean_their_decimals(solve):
    decimals = problem({"a": 0.7, "b": 0.1}, {"b": BOOLEAN}, "score >= 0.8")
    assert solve(decimals, {"a": 1, "b": 1}).status == "approved"
    assert plans(solve(decimals, {"a": 1, "b": 0})) == [({"b": 1}, 1)]
    long = problem({"a": 0.1, "b": 0.2}, {"b": BOOLEAN}, "score >= 0.30000000000000004")
    assert solve(long, {"a": 1, "b": 1}).status == solve(long, {"a": 1, "b": 0}).status == "infeasible"


@pytest.mark.parametrize(
    "threshold", ["1", "1.0000001", "1.0000000001", "1.0000000000001", "1.0000000000000002"]
)
def test_a_shortfall_below_solver_tolerances(solve, threshold):
    booleans = problem({"a": 0.3, "b": 0.5, "c": 0.2}, dict.fromkeys("abc", BOOLEAN), f"score >= {threshold}")
    result = solve(booleans, dict.fromkeys("abc", 0))
    assert result.status == ("recourse" if threshold == "1" else "infeasible")
    assert plans(result) == ([(dict.fromkeys("abc", 1), 3)] if threshold == "1" else [])


def test_a_near_miss_gives_way_to_the_next_cheapest(solve):
    features = {"a": BOOLEAN, "b": BOOLEAN, "c": BOOLEAN | {"weight": 5}}
    near = problem({"a": 0.1, "b": 0.2, "c": 1}, features, "score >= 0.30000000000000004")
    assert plans(solve(near, dict.fromkeys("abc", 0))) == [({"c": 1}, 5)]


def test_tiny_coefficient_on_a_huge_range(solve):
    result = solve(problem({"x": 1e-10}, {"x": integer(0, 10**9)}, "score >= 0.05"), {"x": 0})
    assert result.flipset[0].actions == {"x": 500_000_000}


def test_a_billion_steps(solve):
    fine = problem({"x": 3, "y": 1}, {"x": real(0, 1e7, step=0.01), "y": integer(0, 3)}, "score >= 10000000")
    assert plans(solve(fine, {"x": 5, "y": 0})) == [({"x": 3333333.34}, 3333328.34)]
    second = solve(fine, {"x": 5, "y": 0}, cuts="actions", items=2).flipset[1]
    assert second.actions == {"x": 3333333.35}


def test_equal_costs_prefer_fewer_features_then_smaller_moves(solve):
    features = {"a": integer(0, 1), "b": integer(0, 1), "c": integer(0, 9)}
    assert plans(
        solve(problem(dict.fromkeys("abc", 1), features, "score >= 2"), dict.fromkeys("abc", 0), items=1)
    ) == [({"c": 2}, 2)]
    assert plans(solve(two_features(cost="count"), APPLICANT)) == [({"income": 3.5}, 1), ({"debt": 1}, 1)]


def test_at_most_one(solve):
    colours = problem(
        {"green": 2, "blue": 2},
        dict.fromkeys(["green", "blue"], BOOLEAN),
        intercept=-3,
        rules=[{"at_most_one": ["green", "blue"]}],
    )
    assert solve(colours, {"green": 0, "blue": 0}).status == "infeasible"


@pytest.mark.parametrize("kind", [integer, real])
def test_a_rule_between_two_features(solve, kind):
    features = {name: kind(0, 10, direction="increase") for name in ("paid", "total")}
    tied = problem({"paid": 2, "total": -1}, features, intercept=-5, rules=[{"require": "paid <= total"}])
    assert plans(solve(tied, {"paid": 2, "total": 2}, items=1)) == [({"paid": 5, "total": 5}, 6)]


def test_a_conditional_rule_allows_eight_points_of_nine(solve):
    features = {"a": integer(0, 2), "b": integer(0, 2), "go": BOOLEAN}
    rules = [{"when": "a >= 2", "require": "b >= 1"}]
    result = solve(
        problem({"go": 1}, features, "score >= 1", rules=rules),
        dict.fromkeys(features, 0),
        cuts="actions",
        items=20,
    )
    points = {(item.actions.get("a", 0), item.actions.get("b", 0)) for item in result.flipset}
    assert len(result.flipset) == len(points) == 8
    assert (2, 0) not in points


@pytest.mark.parametrize("step", [{}, {"step": 1}, {"step": 1000}])
def test_salary_moves_the_balance(solve, step):
    model, features = {"salary": 1, "balance": 5}, {"salary": real(0, 200_000, **step)}
    applicant, effects = (
        {"salary": 75_000, "balance": 25_000},
        [{"source": "salary", "target": "balance", "per_unit": 0.3}],
    )
    (item,) = solve(problem(model, features, "score >= 225000", effects=effects), applicant).flipset
    assert (item.actions, item.effects, item.cost) == ({"salary": 85_000}, {"balance": 28_000}, 10_000)
    assert solve(problem(model, features, "score >= 225000"), applicant).flipset[0].actions == {
        "salary": 100_000
    }


def test_knock_out(solve):
    result = solve(lender(["score >= 0", "cards <= 1"]), L_APPLICANT | {"income": 20}, items=1)
    assert (result.failed, plans(result)) == (("cards <= 1",), [({"cards": 1}, 4)])


class Double:
    """A solver that lies."""

    name = "double"

    def __init__(self, lie):
        self.lie = lie

    def solve(self, milp, limits):
        return self.lie(milp, get_solver("highs").solve(milp, limits))


def test_a_false_claim_of_infeasibility_is_never_believed():
    result = lender().solve(L_APPLICANT, solver=Double(lambda milp, true: Outcome(Stop.INFEASIBLE)))
    assert result.status != "infeasible"
    assert not result.complete
    assert result.reason


@pytest.mark.parametrize("lie", [np.zeros_like, np.ones_like, lambda x: np.roll(x, -1), lambda x: 2 * x])
def test_a_false_solution_is_never_returned(lie):
    def lying(milp, true):
        return true if true.values is None else Outcome(Stop.OPTIMAL, values=lie(true.values))

    for item in lender().solve(L_APPLICANT, solver=Double(lying)).flipset:
        assert lender().solve(L_APPLICANT | item.actions).status == "approved"
        assert item.actions.get("income", 0) <= 20


@pytest.mark.parametrize("solver", ENGINES)
def test_a_time_limit_too_short_to_finish(solver):
    result = lender().solve(L_APPLICANT, solver=solver, time_limit=1e-9)
    assert result.status == "none_found" or not result.flipset[-1].optimal
    assert result.timed_out
    assert not result.complete
    assert "time limit" in result.reason
