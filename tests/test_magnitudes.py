"""The MILP on amounts like real money: loose bounds, steps of a cent, and weights that lie far apart."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from flipsets import ActionSet, Problem
from flipsets.models import Additive, Curve, Input, Model
from flipsets.solvers.highs import configured
from tests.examples import integer, problem, real

TYPICAL = {"income": 30_000, "debt": -8_000, "savings": 2_000}  # signed by the way that helps


def items(stated, applicant, **options):
    result = stated.solve(applicant, **options)
    assert all(item.optimal for item in result.flipset) and not result.reason
    return result.flipset


def draw(seed):
    """A linear problem whose bounds are far beyond any sensible move, and a denied applicant."""
    rng = random.Random(seed)
    power = rng.choice([1, 2])
    coefficients, features, applicant = {}, {}, {}
    for name, size in TYPICAL.items():
        coefficients[name] = float(f"{rng.uniform(0.2, 2) / size:.3g}")
        weight = float(f"{rng.uniform(0.5, 2) * 10 ** rng.randint(-3, 3) / abs(size) ** power:.2g}")
        features[name] = real(0, rng.choice([1e7, 1e9]), weight=weight)
        if step := rng.choice([None, 0.01, 100]):
            features[name]["step"] = step
        applicant[name] = round(abs(size) * rng.uniform(0.5, 2), 2)
    needed = sum(coefficients[name] * applicant[name] for name in TYPICAL) + rng.uniform(0.01, 0.5)
    return problem(coefficients, features, f"score >= {needed:.3f}", cost=f"l{power}"), applicant


@pytest.mark.parametrize("seed", range(12))
def test_the_engines_agree_under_loose_bounds(seed):
    stated, applicant = draw(seed)
    by_search, by_milp = (
        [item.cost for item in items(stated, applicant, items=2, cuts="disjoint", solver=solver)]
        for solver in ("search", "highs")
    )
    assert by_milp == pytest.approx(by_search, rel=1e-8)


@pytest.mark.parametrize("top", [1e5, 1e9])
def test_a_loose_bound_does_not_hide_a_small_move(top):
    """A rise of 200 meets the need, and a cent's fall in debt cuts off the effect that would undo it."""
    features = {
        "income": real(0, top, step=0.01, weight=2e-9),
        "debt": real(0, top, step=0.01, weight=1),
        "cards": integer(0, 1000, weight=0.05),
    }
    effects = [{"source": "income", "target": "debt", "per_unit": 8}]
    stated = problem({"income": 8e-6, "debt": -1e-6, "cards": -0.1}, features, "score >= -0.0184", cost="l2")
    stated = stated.replace(actions=ActionSet(features, effects=effects, interventions="structural"))
    flipset = items(stated, {"income": 36250, "debt": 10000.01, "cards": 3}, items=2)
    assert [item.actions for item in flipset] == [{"income": 36450, "debt": 10000}, {"cards": 2}]


def test_a_move_of_a_hundred_million_steps_is_least():
    """Each unit of income gains 3.91e-7 + 0.064 * 4.5e-6, and 0.679 is needed."""
    features = {
        "income": real(0, 2e7, step=0.01, scale=1e7),
        "debt": real(17500, 2e6, step=100, max_increase=760, weight=0),
    }
    effects = [{"source": "income", "target": "debt", "per_unit": -0.064}]
    stated = problem({"income": 3.91e-7, "debt": -4.5e-6}, features, "score >= 0.62714")
    stated = stated.replace(actions=ActionSet(features, effects=effects, interventions="structural"))
    (item,) = items(stated, {"income": 40000, "debt": 15000}, items=1)
    assert item.actions == {"income": 1_040_000}


def test_a_continuous_value_can_rest_on_the_edge_of_a_bin():
    model = Model((Input("savings", Curve((2274.33,), (1.0, 0.0), (0.0, 0.0))), Input("months")), Additive())
    features = {"debt": real(0, 1e9), "savings": real(0, 1e9), "months": integer(0, 1000, weight=5000)}
    actions = ActionSet(features, effects=[{"source": "debt", "target": "savings", "per_unit": 0.046}])
    stated = Problem(model, actions, approve="score >= 24", cost="l1")
    (item,) = items(stated, {"debt": 2875, "savings": 3654, "months": 23}, items=1)
    assert item.actions == {"savings": 2274.33}


def test_a_limit_is_met_exactly_beside_a_large_number():
    limit = "min(190, 1000000000 - old(savings))"
    features = {"savings": real(0, 1e9, weight=0.1, max_increase=limit), "debt": real(0, 1e5)}
    stated = problem({"savings": 1, "debt": -1}, features, "score >= -5000")
    (item,) = items(stated, {"savings": 2400, "debt": 13492}, items=1)
    assert item.actions == {"savings": 2590, "debt": 7590}


def test_an_easing_is_least_under_loose_bounds():
    features = {"savings": real(0, 1e9, max_increase=190), "debt": real(0, 1e7, max_decrease=210)}
    stated = problem({"savings": 1, "debt": -1}, features, "score >= -5000")
    explanation = stated.explain({"savings": 2400, "debt": 13492})
    assert {each.limit.feature: each.needed for each in explanation.relaxations} == {
        "savings": 5882,
        "debt": 5902,
    }


def test_a_billion_cent_steps_do_not_hide_an_item():
    features = {
        "savings": real(0, 1e6, direction="increase", weight=0.00062, fixed_cost=0.25),
        "debt": real(0, 1e9, step=0.01, weight=0.12, fixed_cost=190),
        "util": real(0, 2, step=0.01, weight=7.6e-6, fixed_cost=7.6e-7),
        "cards": integer(0, 12, weight=1.8e-5, fixed_cost=1.5e-5),
    }
    coefficients = {"savings": 1.6e-5, "debt": -0.00023, "util": -2.18, "cards": -0.123}
    rules = [{"require": "debt >= 11000", "when": "savings > 3900"}]
    stated = problem(coefficients, features, "score > -2.5", rules=rules)
    applicant = {"savings": 3089.9, "debt": 7678.07, "util": 0.914, "cards": 5}
    by_search, by_milp = (
        [item.cost for item in items(stated, applicant, items=3, solver=solver)]
        for solver in ("search", "highs")
    )
    assert by_milp == pytest.approx(by_search, rel=1e-8)


@pytest.mark.parametrize("threads", [1, 2])
def test_tiny_coefficients_do_not_crash_highs(threads):
    rng = random.Random(1)
    reference = {
        name: [round(abs(size) * rng.lognormvariate(0, 0.8), -1) for _ in range(200)]
        for name, size in TYPICAL.items()
    }
    features = {
        "debt": real(0, 1e7, max_increase=1200, weight=1.8e-6),
        "income": real(0, 1e9, step=100, direction="increase", max_increase=31000, weight=0.073),
        "savings": real(0, 1e6, step=1, direction="increase", weight=1400),
    }
    coefficients = {"debt": -5.01e-7, "income": 3.25e-5, "savings": 0.000187}
    cost = {"type": "log_percentile", "reference": reference}
    effects = [{"source": "debt", "target": "income", "per_unit": -0.0098}]
    stated = problem(coefficients, features, "score > 1.502139", cost=cost, effects=effects)
    row = {"debt": 2442, "income": 27229, "savings": 1632.3}
    with ThreadPoolExecutor(1) as fresh:  # the first solve on a thread fixes how many threads HiGHS has there
        fresh.submit(configured({"threads": threads}).run).result()
        flipset = fresh.submit(items, stated, row, items=3, solver="highs").result()
    assert [item.actions for item in flipset][::2] == [{"income": 36900}, {"savings": 3308}]
