"""The replay's verdicts, on actions that no engine would propose."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import polars
import pytest

import flipsets
from flipsets.certificates import Certifier
from flipsets.models import Additive, Curve, Input, Model, Network
from flipsets.replay import action_of, replay
from flipsets.solving.triage import triage
from flipsets.tables import one_applicant
from tests.examples import integer, problem, real
from tests.replay.support import above, assert_accepts, below, bins, run, stump, today, verdicts, with_model

pytestmark = pytest.mark.filterwarnings("error")

ORDINAL = {"type": "ordinal", "values": [30, 10, 40, 20]}
FILLED = real(0, 5, step=1, when_missing={"to": 7.5, "cost": 2}, special=[-9])


@pytest.mark.parametrize(
    ("entry", "today", "allowed", "refused"),
    [
        (real(0.1, 1.05, step=0.1), 0.25, [0.1, 0.3, 1, 0.25], [0, 0.35, 0.1 + 0.2, 1.05, 1.1, math.nan]),
        (real(1, 2), 5, [1, 2, 1.234, 5], [below(1), above(2), 4, math.inf, math.nan]),
        (integer(1, 9, step=2), 0, [1, 9], [2, -1, 11, 3.5]),
        (real(1e-17, 1, step=0.25), 0.1, [1e-17, 0.25, 0.75], [0, 0.3]),
        (real(2, 2), 1, [2], [below(2), above(2)]),
        ({"type": "boolean"}, 0, [1], [2, -1, 0.5]),
        ({"type": "real", "values": [5, 1, 3, 9], "min": 2, "max": 8}, 4, [3, 5], [1, 2, 9]),
        ({"type": "category", "values": [5, 1]}, 4, [1, 5], [3]),
        (real(0, 9, direction="increase"), 3, [above(3), 9], [below(3), 0]),
        (real(0, 9, direction="decrease"), 3, [below(3), 0], [above(3), 9]),
        (real(0, 9, direction="increase"), -2, [0], [-1]),
        (real(0, 9, direction="decrease"), 12, [9], [10]),
        (real(0, 9, max_increase=0.1), 0.7, [0.8, 0], [above(0.8), 9]),
        (real(0, 9, max_decrease=0.1), 0.8, [0.7, 9], [below(0.7), 0]),
        (real(1, 2, max_increase=5, max_decrease=5), 1.5, [1, 2], [0, 3]),
        (real(0, 9, max_increase="old(x) / 3"), 0.3, [0.4], [above(0.4)]),
        (real(0, 9, max_increase="old(x) - 1000.1 + 1000"), 0.3, [0.5], [above(0.5)]),
        (real(0, 9, max_increase="old(x) - 5"), 3, [2], [above(3)]),
        (ORDINAL | {"direction": "increase"}, 10, [40, 20], [30, 15]),
        (ORDINAL | {"max_increase": 1}, 10, [30, 40], [20]),
        (integer(0, 5, special=[2]), 1, [3], [2]),
        (integer(0, 5, special=[2]), 2, [2], [1, 3]),
        (integer(0, 5), None, [math.nan], [0, 3]),
        (FILLED, None, [7.5], [3]),
        (FILLED, -9, [7.5], [3, math.nan]),
        (FILLED, 1, [3], [7.5]),
        (real(0, 9, step=1, when_missing={"to": 2.5, "cost": 2}), 1, [3], [2.5]),
        (real(0, 9, domain=[2, 4]), 3, [2, 4], [below(2), above(4)]),
        (real(0, 9, domain=[2, 4]), 0.7, [0.8], [below(0.7)]),
    ],
)
def test_moves(entry, today, allowed, refused):
    indifferent = Model((Input("x", Curve(slopes=(0.0,), missing=0.0)),), Additive())
    stated = with_model(indifferent, {"x": entry}, "score >= 0")
    found = verdicts(stated, {"x": today}, *({"x": value} for value in allowed + refused))
    assert found == [True] * len(allowed) + [False] * len(refused)


@pytest.mark.parametrize(
    ("comparison", "expected"),
    [
        (">=", [0, 1, 1]),
        (">", [0, 0, 1]),
        ("<=", [1, 1, 0]),
        ("<", [1, 0, 0]),
        ("==", [0, 1, 0]),
        ("!=", [1, 0, 1]),
    ],
)
@pytest.mark.parametrize(
    ("left", "x", "y", "right"),
    [
        ("x + y", 0.7, 0.1, 0.8),
        ("x + y", 0.1, 0.2, 0.3),
        ("x - y", 1000000.3, 1000000.2, 0.1),
        ("x / 3 + y", 0.3, 0.2, 0.3),
        ("x + y", 0.1234567890123456, 0.1, 0.2234567890123456),
        ("old(y) * x", 0.7, 0.1, 0.07),
        ("x / old(y)", 0.3, 0.1, 3),
        ("x / (old(y) - 1000)", 0.3, 1000.1, 3),
        ("x + max(old(y) - 1000, 0)", 0.2, 1000.1, 0.3),
        ("x + min(5, old(y) - 1000)", 0.2, 1000.1, 0.3),
        ("action(x) + y", 1000.3, 0.1, 0.3),
        ("q", 0.3, 0.1, 3),
    ],
)
def test_rules_at_a_tie_and_one_float_either_side(left, x, y, right, comparison, expected):
    features = {"x": real(0, 2e6), "q": {"ratio": ["x", "y"]}}
    stated = problem({"x": 0, "y": 0, "q": 0}, features, rules=[{"require": f"{left} {comparison} {right}"}])
    values = (x / 2, below(x), x, above(x), 1.5 * x)
    found = verdicts(stated, {"x": 1000.1, "y": y}, *({"x": value} for value in values))
    assert found == [expected[0], *expected, expected[2]]


@pytest.mark.parametrize(
    ("left", "x", "y", "right"),
    [
        ("x + y", 1, 1e-17, 1),
        ("x + y", 1e-17, 1, 1),
        ("x + 1e-9 * y", 1, 1e-9, 1),
        ("x + old(y) * old(y) * x", 1, 1e-9, 1),
        ("x + max(old(y), 0)", 1, 1e-17, 1),
        ("x + 1 / old(y)", 1, 1e17, 1),
        ("action(x) + y", 1e-17, 6, 1),
        ("x / 3 + y", 1, 0, 0.3333333333333333),
    ],
)
def test_a_difference_that_floats_lose_still_counts(left, x, y, right):
    for comparison, holds in ((">", True), ("<=", False)):
        stated = problem(
            {"x": 0, "y": 0}, {"x": real(0, 9)}, rules=[{"require": f"{left} {comparison} {right}"}]
        )
        assert verdicts(stated, {"x": 5, "y": y}, {"x": x}) == [holds]


def test_every_requirement_must_hold():
    rules = [{"when": "x >= 3", "require": "y >= 2"}]
    features = {name: integer(0, 9) for name in "xyz"}
    stated = problem({"x": 1, "y": 1, "z": 1}, features, ["score >= 2", "z <= 4"], rules=rules, max_changes=2)
    row = {"x": 0, "y": 0, "z": 0}
    assert all(verdicts(stated, row, {"x": 2}, {"x": 3, "y": 2}, {"z": 4}))
    assert not any(verdicts(stated, row, {}, {"x": 1}, {"x": 3}, {"z": 5}, {"x": 1, "y": 1, "z": 1}))


def test_a_missing_value_is_not_changed_and_takes_no_effect():
    model = Model((Input("x"), Input("y", Curve(missing=0.0))), Additive())
    stated = with_model(
        model,
        {"x": integer(0, 9), "y": integer(0, 9, special=[1], when_missing={"to": 4, "cost": 1})},
        "score >= 5",
        max_changes=1,
        effects=[{"source": "y", "target": "x", "per_unit": 1}],
    )
    assert verdicts(stated, {"x": 0, "y": None}, {"x": 5}, {"x": 4}, {"x": 5, "y": 4}) == [True, False, False]
    assert verdicts(stated, {"x": 0, "y": 1}, {"y": 4}) == [False]
    assert verdicts(stated, {"x": 1, "y": None}, {"y": 4}) == [True]


@pytest.mark.parametrize("model", [bins, stump, lambda edge: stump(edge, missing=math.nan)])
@pytest.mark.parametrize(
    ("rate", "x", "edge"), [(1, 0.2, 0.3), ("1 / 3", 0.6, 0.3), (1, 0.7, 0.8), (0.01, 20, 0.3)]
)
def test_an_effect_lands_on_the_right_side_of_an_edge(model, rate, x, edge):
    effects = [{"source": "x", "target": "y", "per_unit": rate}]
    moves = [{"x": value} for value in (x / 2, below(x), x, above(x), 2 * x)]
    stated = with_model(model(edge), {"x": real(0, 99)}, "score <= 0", effects=effects)
    assert verdicts(stated, {"x": 0, "y": 0.1}, *moves) == [True, True, True, False, False]


@pytest.mark.parametrize(
    "model",
    [
        Model((Input("x", Curve((0.0,), (0.0, -1000.0), (0.0, 1.0))),), Additive()),
        Model(
            (Input("x"),), Network(((np.ones((1, 1)), np.array([-1000.0])), (np.ones((1, 1)), np.zeros(1))))
        ),
    ],
)
def test_cancellation_inside_a_model_is_decided_exactly(model):
    for approve, expected in (("score >= 0.3", [0, 1, 1]), ("score <= 0.3", [1, 1, 0])):
        stated = with_model(model, {"x": real(0, 2000)}, approve)
        assert (
            verdicts(stated, {"x": 0}, *({"x": x} for x in (below(1000.3), 1000.3, above(1000.3))))
            == expected
        )


def test_a_value_that_the_model_rejects_is_never_approved():
    for form in (Additive(), stump(0.5).form):
        stated = with_model(
            Model((Input("x", Curve(function="log")),), form), {"x": integer(0, 9)}, "score >= 1"
        )
        assert verdicts(stated, {"x": 1}, {"x": 0}, {"x": 1}, {"x": 3}) == [0, 0, 1]


@pytest.mark.parametrize(("cost", "expected"), [("l1", 0.07), ("l2", 0.0049)])
def test_costs_scores_and_margins_have_no_float_noise(cost, expected):
    stated = problem({"x": 1, "y": 1}, {"x": real(0, 2e6, step=0.01)}, "score >= 1000000.22", cost=cost)
    row = {"x": 1000000.1, "y": 0.07}
    items = run(stated, row, {"x": 1000000.17}).items
    assert (items.cost.item(), items.score.item(), items.margin.item()) == (expected, 1000000.24, 0.02)
    assert triage(stated, one_applicant(row, stated.columns)).score.item() == 1000000.17


def test_clear_cases_and_decimal_ties_need_no_checker():
    effects = [{"source": "x", "target": "y", "per_unit": 1}]
    rules = [{"when": "x >= 0.1", "require": "x <= 0.5"}]
    stated = with_model(bins(0.3), {"x": real(0, 9, step=0.1)}, "score >= 1", effects=effects, rules=rules)
    assert verdicts(stated, {"x": 0, "y": 0.1}, *({"x": k / 10} for k in (1, 2, 3, 5, 6))) == [0, 0, 1, 1, 0]
    assert Certifier not in stated.cache


def test_an_action_names_only_what_moved():
    stated = problem({"x": 1, "y": 1, "z": 1}, {name: integer(0, 9) for name in "xyz"})
    assert action_of(stated, np.array([1, 2, math.nan]), np.array([3, 2, math.nan])) == {"x": 3}


def test_the_peak_cost_is_the_largest_term():
    cost = {"type": "max_percentile", "reference": polars.DataFrame({"x": [0, 2], "y": [0, 2]})}
    stated = problem({"x": 1, "y": 1}, {name: integer(0, 9) for name in "xy"}, cost=cost)
    assert run(stated, {"x": 0, "y": 0}, {"x": 2, "y": 1}).items.cost.item() == 0.5


def test_one_rejected_input_rejects_a_tree():
    model = Model((Input("x"), Input("y", Curve(function="log"))), stump(0.5).form)
    stated = with_model(model, {"y": integer(0, 9)}, "score >= 1")
    assert verdicts(stated, {"x": 1, "y": 1}, {"y": 0}, {"y": 2}) == [False, True]


def test_a_strict_cutoff_on_trees():
    stated = with_model(stump(0.5), {"y": integer(0, 9)}, "score > 0")
    assert verdicts(stated, {"y": 5}, {"y": 0}, {"y": 1}) == [False, True]


@pytest.mark.parametrize("model", [bins, stump, lambda edge: stump(edge, missing=math.nan)])
def test_an_action_just_past_an_edge_is_approved_and_scored_there(model):
    effects = [{"source": "x", "target": "y", "per_unit": 1}]
    stated = with_model(model(0.3), {"x": real(0, 9)}, "score >= 1", effects=effects)
    found = run(stated, {"x": 0, "y": 0.1}, *({"x": x} for x in (0.1, below(0.2), 0.2, above(0.2), 1)))
    assert found.accepted.tolist() == found.items.score.tolist() == [0, 0, 0, 1, 1]
    assert found.items.margin.tolist() == [-1, -1, -1, 0, 0]


def ratio_model(model, approve="score >= 1"):
    features = {"x": integer(0, 9), "y": {"ratio": ["x", "z"]}, "z": {"immutable": True}}
    return with_model(model, features, approve)


@pytest.mark.parametrize("model", [bins, stump])
@pytest.mark.parametrize("x", [1, 2, 5])
@pytest.mark.parametrize("edge", [below, float, above])
def test_a_ratio_with_no_end_falls_on_its_exact_side_of_an_edge(model, x, edge):
    stated, expected = ratio_model(model(edge(x / 3))), Fraction(x, 3) > Fraction(repr(edge(x / 3)))
    assert verdicts(stated, {"x": 0, "z": 3}, {"x": x}) == [expected]
    position = today(stated, {"x": x, "z": 3})
    assert (position.denied.item(), position.score.item()) == (not expected, expected)


def test_a_ratio_is_shown_whole_or_without_noise():
    final = run(ratio_model(bins(0)), {"x": 0, "z": 0.3}, {"x": 1}, {"x": 2.1}).items.final
    assert {column: values.tolist() for column, values in final.items()} == {0: [1 / 0.3, 7]}


def test_only_what_an_action_can_move_has_a_final_value():
    stated = problem({"x": 1, "q": 1}, {"x": integer(0, 9), "q": {"ratio": ["a", "b"]}, "a": {}, "b": {}})
    assert run(stated, {"x": 0, "a": 1, "b": 2}, {"x": 1}).items.final == {}


def test_a_value_that_takes_no_effect_keeps_every_digit():
    effects = [{"source": "x", "target": "y", "per_unit": 1}]
    stated = problem({"x": 1, "y": 1}, {"x": integer(0, 9)}, effects=effects)
    assert run(stated, {"x": 0, "y": 1 / 3}, {}).items.final[1].item() == 1 / 3


def test_a_special_code_is_an_edge():
    model = Model((Input("y", Curve(slopes=(0.0,), codes={0.3: 1.0})),), Additive())
    effects = [{"source": "x", "target": "y", "per_unit": 1}]
    stated = with_model(model, {"x": real(0, 9)}, "score >= 1", effects=effects)
    assert verdicts(stated, {"x": 0, "y": 0.1}, *({"x": x} for x in (below(0.2), 0.2, above(0.2)))) == [
        0,
        1,
        0,
    ]


def test_every_reader_of_a_value_adds_its_edges():
    model = Model((*bins(0.3).inputs, *bins(0.8).inputs), Additive())
    effects = [{"source": "x", "target": "y", "per_unit": 1}]
    for approve, x in (("score >= 1", 0.2), ("score >= 2", 0.7)):
        stated = with_model(model, {"x": real(0, 9)}, approve, effects=effects)
        assert verdicts(stated, {"x": 0, "y": 0.1}, {"x": x}, {"x": above(x)}) == [False, True]


def test_a_divisor_that_is_zero_but_for_float_noise_fails_the_rule():
    rules = [{"require": "x <= 1 / (old(a) + old(b) - old(c))"}]
    stated, row = (
        problem({"x": 1}, {"x": integer(0, 9)}, "score >= 1", rules=rules),
        {"x": 0, "a": 0.1, "b": 0.2, "c": 0.3},
    )
    assert verdicts(stated, row, {"x": 3}) == [False]
    assert all(today(stated, row).broken.values())


@pytest.mark.parametrize("sign", [1, -1])
def test_the_margin_is_the_distance_past_the_cutoff(sign):
    stated = problem({"x": sign}, {"x": integer(0, 9)}, f"score {'>=' if sign > 0 else '<='} {5 * sign}")
    items = run(stated, {"x": 0}, {"x": 3}, {"x": 5}, {"x": 8}).items
    assert list(map(repr, items.margin.tolist())) == ["-2.0", "0.0", "3.0"]
    assert not items.optimal.any()


def test_a_refused_action_at_the_cutoff_has_no_negative_zero():
    stated = problem({"x": 1}, {"x": integer(0, 9)}, "score < 5")
    assert repr(run(stated, {"x": 9}, {"x": 5}).items.margin.item()) == "0.0"


def test_an_approved_action_has_no_negative_margin():
    stated = problem({"x": 1, "y": 1}, {"x": real(0, 9)}, "score >= 0.30000000000000004")
    found = run(stated, {"x": 0, "y": 0.1}, {"x": 0.20000000000000004})
    assert (found.accepted.item(), found.items.margin.item()) == (True, 0)


@pytest.mark.parametrize(("weight", "cost"), [(1, 0.3), (1e-9, 3e-10), (1e-30, 1e-30 * 0.1 + 1e-30 * 0.2)])
def test_costs_add_up_as_decimals_and_never_round_to_zero(weight, cost):
    stated = problem({"x": 1, "y": 1}, {name: real(0, 9, weight=weight) for name in "xy"})
    assert run(stated, {"x": 0, "y": 0}, {"x": 0.1, "y": 0.2}).items.cost.item() == cost


def test_a_cost_has_twelve_digits_and_counts_allowed_moves_only():
    stated = problem({"x": 1, "y": 1}, {"x": real(0, 9, weight=1e-9), "y": integer(0, 9)})
    assert run(stated, {"x": 0, "y": 0}, {"x": 1 / 3, "y": 10}).items.cost.item() == 3.33333333333e-10


def test_each_action_belongs_to_its_own_applicant():
    stated = problem({"x": 1}, {"x": integer(0, 9, max_increase="old(y)")})
    people = replace(one_applicant({"x": 0, "y": 0}, stated.columns), values=np.array([[1.0, 4], [1, 3]]))
    found = replay(stated, people, np.array([0, 0, 1, 1]), np.array([[1.0, 3, 7, 8]]))
    assert (found.accepted.tolist(), found.items.cost.tolist()) == ([1, 0, 1, 0], [0, 0, 3, 0])


def test_a_score_that_floats_define_is_shown_as_it_is():
    noisy = replace(flipsets.linear_model({"x": 1, "y": 1}), noise=1e-16)
    trees = Model((Input("x"), Input("y")), replace(stump(0.0).form, intercept=0.1, divisor=3.0))
    for model, score in ((noisy, 0.2 + 0.1), (trees, 1.1 / 3)):
        stated = with_model(model, {"x": real(0, 9)}, "score >= 0")
        assert run(stated, {"x": 0, "y": 0.1}, {"x": 0.2}).items.score.item() == score


def test_a_tree_at_its_cutoff_needs_no_checker():
    model = replace(stump(0.5), form=replace(stump(0.5).form, divisor=3.0))
    assert_accepts(with_model(model, {"y": integer(0, 2)}, f"score >= {1 / 3}"), {"y": 0}, lambda y: y > 0)


def test_a_ratio_clear_of_the_edge_is_denied_today():
    assert [today(ratio_model(bins(0.5)), {"x": x, "z": 3}).denied.item() for x in (1, 2)] == [True, False]


def test_a_network_reads_a_ratio():
    network = Network(((np.ones((1, 1)), np.zeros(1)),) * 2)
    stated = ratio_model(Model((Input("y", Curve(missing=0.0)),), network))
    assert verdicts(stated, {"x": 0, "z": 3}, {"x": 2}, {"x": 3}) == [False, True]


def test_a_value_on_a_threshold_needs_no_checker():
    assert_accepts(with_model(stump(1.0), {"y": integer(0, 2)}, "score >= 1"), {"y": 0}, lambda y: y > 1)
