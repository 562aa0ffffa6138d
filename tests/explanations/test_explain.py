"""Explanations: verdicts, blocking limits and least relaxations."""

import json
import random
from itertools import product

import pytest

from flipsets import FlipsetsError, Problem, linear_model
from flipsets.explanations import Verdict, explain_many
from flipsets.models import Additive, Curve, Input, Model
from tests.examples import APPLICANT, L_APPLICANT, integer, lender, problem, two_features

TIGHT = {"income": {"max_increase": 0.2}, "debt": {"max_decrease": 0.3}}


def eased(explanation):
    return {each.limit.key: each.needed for each in explanation.relaxations}


def blocking(explanation):
    return [limit.key for limit in explanation.blocking]


@pytest.mark.parametrize("solver", ["auto", "highs"])
def test_the_two_feature_example(solver):
    found = two_features(**TIGHT).solve(APPLICANT).explain(solver=solver)
    assert (found.verdict, found.score, found.best_score, found.shortfall) == (
        Verdict.TIGHT_LIMITS,
        4,
        4.7,
        0.3,
    )
    assert eased(found) == {"features.income.max_increase": 0.35, "features.debt.max_decrease": 0.6}
    assert [each.amount for each in found.relaxations] == [0.15, 0.3]
    assert blocking(found) == list(eased(found))
    assert "a rise of 0.35 in income, to 3.35" in repr(found)
    assert json.loads(json.dumps(found.to_dict()))["relaxations"][1]["action"] == {"income": 3.2, "debt": 1.4}


def test_a_tight_bound_and_an_immutable_feature():
    found = lender(income=integer(0, 12), savings=None, cards=None).explain(L_APPLICANT)
    assert (found.best_score, eased(found)) == (-5, {"features.income.max": 17})
    assert "only at values outside them" in found.summary
    assert {each.limit.feature: each.needed for each in found.fixed} == {"cards": 0, "age": 40}


def test_reach_says_how_far_a_bound_is_lifted():
    posed = problem({"x": 1}, {"x": integer(0, 10)}, "score >= 25")
    assert posed.explain({"x": 0}).verdict == Verdict.SHUT_OUT
    assert eased(posed.explain({"x": 0}, reach=2)) == {"features.x.max": 25}
    with pytest.raises(FlipsetsError, match="reach"):
        posed.explain({"x": 0}, reach=0)


def test_a_model_that_shuts_a_person_out():
    points = (
        Input("x", Curve((5.0,), (0.0, 1.0), (0.0, 0.0))),
        Input("age", Curve((24.5,), (0.0, 3.0), (0.0, 0.0))),
    )
    posed = Problem(
        Model(points, Additive()), {"x": integer(0, 9, max_increase=1)}, approve="score >= 2", cost="l1"
    )
    found = posed.explain({"x": 0, "age": 20})
    assert (found.verdict, found.blocking, found.relaxations) == (Verdict.SHUT_OUT, (), ())
    assert [each.text for each in found.fixed] == ["age being 25 instead of 20"]
    assert posed.explain({"x": 0, "age": 20}, fixed=False).fixed == ()


@pytest.mark.parametrize(
    ("features", "settings", "expected"),
    [
        ({"a": integer(0, 9)}, {"rules": [{"require": "1000 * action(a) <= 3500"}]}, {"rules[1]": 5000}),
        ({"a": integer(0, 9)}, {"rules": [{"when": "a >= 2", "require": "a == 2"}]}, {"rules[1]": None}),
        ({"a": integer(0, 9, domain=[0, 3])}, {}, {"features.a.domain.max": 5}),
        ({"a": integer(0, 9, direction="decrease")}, {}, {"features.a.direction": 5}),
        ({"a": integer(0, 9, max_increase="2 + old(b)")}, {}, {"features.a.max_increase": 5}),
        (
            {"a": {"type": "ordinal", "values": [0, 2, 7, 9], "max_increase": 1}},
            {},
            {"features.a.max_increase": 2},
        ),
        (
            {"a": {"type": "real", "values": [0, 3]}, "b": {"type": "real", "values": [0, 3]}},
            {"max_changes": 1},
            {"max_changes": 2},
        ),
        ({"a": {"drift": 1}}, {"time": {"horizon": 3, "cost": 1}}, {"time.horizon": 5}),
        (
            {"a": integer(0, 9, max_increase_per_period=1)},
            {"time": {"horizon": 4, "cost": 1}},
            {"features.a.max_increase_per_period": 1.25, "time.horizon": 5},
        ),
        (
            {"a": integer(0, 9)},
            {"rules": [{"features": ["a"], "transitions": [{"from": [0], "to": [1]}]}]},
            {"rules[1]": None},
        ),
        ({"a": {"type": "real", "values": [0, 5]}}, {"robust": {"threshold": 1}}, {"robust": None}),
    ],
)
def test_each_kind_of_limit(features, settings, expected):
    found = problem({"a": 1, "b": 1}, features, "score >= 5", **settings).explain({"a": 0, "b": 0})
    assert (found.verdict, eased(found)) == (Verdict.TIGHT_LIMITS, expected)
    assert set(blocking(found)) >= expected.keys()


def test_a_limit_in_todays_values_is_eased_from_its_figure_for_that_person():
    posed = problem({"a": 1}, {"a": integer(0, 9, max_increase="old(a)", unit="$")}, "score >= 7")
    (found,) = posed.explain({"a": 2}).relaxations
    assert (found.needed, found.amount) == (5, 3)
    assert found.text.startswith("a rise of 5 $ in a, to 7")


def test_a_level_that_is_not_listed():
    model = linear_model({"home": {"rents": 0, "family": 1, "owns": 5}})
    posed = Problem(
        model, {"home": {"type": "category", "values": ["family", "rents"]}}, approve="score >= 5", cost="l1"
    )
    assert eased(posed.explain({"home": "rents"})) == {"features.home.values": "owns"}


def test_a_value_that_is_beyond_its_bound_today():
    """From 8, the model wants 6 or less and the rule 5 or more, but an action may lead no higher than 4."""
    posed = problem({"a": 1}, {"a": integer(0, 4)}, "score <= 6", rules=[{"require": "a >= 5"}])
    assert blocking(posed.explain({"a": 8})) == ["features.a.max", "rules[1]"]


def test_a_knock_out():
    found = lender(["score >= 0", "age >= 32"]).explain(L_APPLICANT)
    assert (found.verdict, blocking(found), eased(found)) == (
        Verdict.KNOCKED_OUT,
        ["approve[2]"],
        {"approve[2]": 30},
    )


def test_a_special_code_that_freezes_a_feature():
    posed = problem(
        {"a": 1, "b": 0}, {"a": integer(0, 9, max_increase=1), "b": integer(0, 1)}, "score >= 5", special=[-9]
    )
    found = posed.explain({"a": -9, "b": -9})
    assert (found.verdict, eased(found)) == (Verdict.MISSING_VALUES, {"features.a.when_missing": 5})
    assert blocking(found) == ["features.a.when_missing"]


def test_rows_that_are_not_stuck_and_batches():
    import polars as pl

    posed, frame = (
        two_features(**TIGHT),
        pl.DataFrame({"income": [9.0, 3.4, None, 3.0, 1.0], "debt": [2.0] * 5}),
    )
    found = explain_many(posed, frame)
    assert [each.verdict for each in found] == [Verdict.NOT_STUCK] * 3 + [Verdict.TIGHT_LIMITS] * 2
    assert "income is missing" in found[2].summary
    assert found[3:] == [posed.explain(row) for row in frame[3:].to_dicts()]


@pytest.mark.parametrize("seed", range(12))
def test_blocking_limits_are_irreducible_and_relaxations_least(seed):
    rng = random.Random(seed)
    weights, caps = ({name: rng.randint(1, 3) for name in "abc"} for _ in range(2))
    budget, most = rng.randint(2, 6), rng.randint(1, 2)
    uses = {f"features.{name}.max_increase": lambda x, name=name: x[name] for name in "abc"}
    uses |= {f"features.{name}.max": lambda x, name=name: x[name] for name in "abc"}
    uses |= {"rules[1]": lambda x: x["a"] + 2 * x["b"], "max_changes": lambda x: sum(map(bool, x.values()))}
    stated = dict(zip(uses, [*caps.values(), 4, 4, 4, budget, most], strict=True))
    points = [dict(zip("abc", x, strict=True)) for x in product(range(9), repeat=3)]

    def within(keys, cutoff=0):
        kept = [x for x in points if all(uses[key](x) <= stated[key] for key in keys)]
        return [x for x in kept if sum(weights[name] * x[name] for name in x) >= cutoff]

    cutoff = max(sum(weights[name] * x[name] for name in x) for x in within(uses)) + rng.randint(1, 6)
    features = {name: integer(0, 4, max_increase=cap) for name, cap in caps.items()}
    posed = problem(
        weights,
        features,
        f"score >= {cutoff}",
        rules=[{"require": f"a + 2 * b <= {budget}"}],
        max_changes=most,
    )
    found = posed.explain(dict.fromkeys("abc", 0))
    keys = set(blocking(found))
    assert not within(keys, cutoff)
    assert all(within(keys - {key}, cutoff) for key in keys)
    opened = {key: within(uses.keys() - {key}, cutoff) for key in uses}
    assert eased(found) == {key: min(map(uses[key], xs)) for key, xs in opened.items() if xs}
