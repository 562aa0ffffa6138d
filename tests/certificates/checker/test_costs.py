"""What an action costs, and proofs that none is cheaper."""

import math
from fractions import Fraction

import pytest

from flipsets.certificates import checker
from tests.certificates.checker.documents import (
    FLAG,
    SCORE,
    action_fault,
    additive,
    curve,
    integer,
    linear,
    problem,
    proof_fault,
    proves,
    real,
)

X = linear(x=1.0)
LADDER = {"x": {"values": [0.0, 4.0, 8.0], "percentiles": [0.25, 0.5, 0.875]}}


def costs(entry, today, targets, kind="l1", **keys):
    reader = checker.Checker(problem(linear(), {"x": entry}, cost=kind, **keys))
    return [max(reader.check_action({"x": today}, {"x": x}).costs().values()) for x in targets]


def cheapest(action, cost):
    return {"claim": "cheapest", "items": [action], "cuts": "minimal", "cost": cost}


@pytest.mark.parametrize(
    ("kind", "keys", "statistics", "expected"),
    [
        ("l1", {}, {}, [3, 2]),
        ("l2", {}, {}, [9, 4]),
        ("count", {}, {}, [1, 1]),
        ("l1", {}, {"x": {"scale": 4.0}}, [0.75, 0.5]),
        ("l2", {"scale": 2}, {"x": {"scale": 4.0}}, [2.25, 1]),
        ("count", {"scale": 2}, {}, [1.5, 1]),
        ("l1", {"cost": "l2"}, {}, [9, 4]),
        ("l1", {"weight": 3, "fixed_cost": 0.5}, {}, [9.5, 6.5]),
        ("l1", {"weight": 3, "weight_increase": 5}, {}, [9, 10]),
        ("l1", {"weight_decrease": 5}, {}, [15, 2]),
        ("total_percentile", {}, LADDER, [0.1875, 0.1875]),
        ("max_percentile", {"weight": 0.5}, LADDER, [0.09375, 0.09375]),
        ("l2", {"costs": [[2, 0], [4, 3], [5, 10]]}, {}, [3, 7]),
        ("l2", {"costs": {"6": 9}, "weight": 2}, {}, [2, 18]),
        ("l2", {"costs": {"6": 9}, "cost": "l1"}, {}, [3, 9]),
        ("l1", {"costs": {"1": 7, "6": 9, "4": {"6": 8}, "3": {"1": 5}}}, {}, [7, 8]),
    ],
)
def test_the_cost_of_going_from_4_to_1_and_to_6(kind, keys, statistics, expected):
    assert costs(integer(0, 9, **keys), 4, [1, 6, 4], kind, statistics=statistics) == [*expected, 0]


def test_a_log_percentile_cost():
    found = costs(integer(0, 9, cost="log_percentile", scale=2), 4, [0, 8], statistics=LADDER)
    assert found == pytest.approx([math.log(1.5) / 2, math.log(4) / 2], rel=1e-15)


def test_a_category_costs_its_weight_and_an_ordinal_moves_by_rank():
    assert costs({"type": "category", "values": ["a", "b", "c"], "weight": 3}, "a", ["c"]) == [3]
    ordinal = {"type": "ordinal", "values": [9, 5, 7, 1], "weight_increase": 2}
    assert costs(ordinal, 5, [9, 1]) == [1, 4]
    assert costs(ordinal, 5, [1], "total_percentile", statistics=LADDER) == [0.25]


def test_filling_in_and_waiting_have_their_own_costs():
    features = {"x": integer(0, 9, weight=7, when_missing={"to": 4, "cost": 2})}
    scorer, time = additive(curve("x", missing=0.0)), {"name": "wait", "horizon": 3, "cost": 0.5}
    after = checker.Checker(problem(scorer, features, cost="l2", time=time)).check_action(
        {"x": None}, {"x": 4, "wait": 3}
    )
    assert after.costs() == {"cost": 3.5}


@pytest.mark.parametrize(
    ("stated", "fault"),
    [
        ([[0, 5], [9, 0]], "falls"),
        ([[9, 0], [0, 5]], "falls"),
        ([[0, 0], [9, 5, 1]], "malformed"),
        ("python function", "Python function"),
    ],
)
def test_a_cost_that_cannot_be_certified(stated, fault):
    posed = problem(X, {"x": integer(0, 9, costs=stated)})
    assert action_fault(posed, {"x": 0}, {"x": 1}) is None
    assert fault in proof_fault(posed, {"x": 0}, [], **cheapest({"x": 1}, 1))


@pytest.mark.parametrize(("x", "proved"), [(3.5, True), (3.5000000005, True), (3.500000000501, False)])
def test_cheapest_means_within_one_part_in_a_billion(x, proved):
    posed, step = problem(X, {"x": real(0, 9)}, "score >= 3.5"), ["sum", {"score": 1, "cost": 1}]
    assert proves(posed, {"x": 3}, [step], **cheapest({"x": x}, x - 3)) == proved


@pytest.mark.parametrize(
    ("stated", "right"),
    [(10, True), (10.00000001, True), (9.99999999, True), (10.000000011, False), (9.999999989, False)],
)
def test_the_stated_cost_is_the_items(stated, right):
    posed, step = problem(X, {"x": integer(0, 20)}, "score >= 10"), ["sum", {"score": 1, "cost": 1}]
    assert proof_fault(posed, {"x": 0}, [step], **cheapest({"x": 10}, stated)) == (
        None if right else "cost: the item costs 10.0"
    )


@pytest.mark.parametrize(
    ("kind", "step"), [("l1", ["sum", {"cost": 1}]), ("max_percentile", ["cases", "cost"])]
)
def test_nothing_is_cheaper_than_free(kind, step):
    posed = problem(X, {"x": integer(0, 9, weight=0)}, "score >= 1", cost=kind, statistics=LADDER)
    assert proves(posed, {"x": 0}, [step], **cheapest({"x": 1}, 0))


@pytest.mark.parametrize(
    ("kind", "entry", "statistics", "cost", "multiplier"),
    [
        ("l2", real(0, 9), {}, 9, 6),
        ("l2", real(0, 9, step=0.001), {}, 9, 6),
        ("total_percentile", integer(0, 8), LADDER, Fraction(7, 32), "3/32"),
        ("l1", integer(0, 9, costs={"8": 9, "6": 4}, cost="l1"), {}, 3, "1/2"),
    ],
)
def test_a_proof_that_an_item_is_cheapest_fails_for_a_dearer_one(kind, entry, statistics, cost, multiplier):
    """x goes from 2 to 5. The multiplier is a slope of the cost there."""
    posed = problem(X, {"x": entry}, "score >= 5", cost=kind, statistics=statistics)
    proof = [["<", "x", 2], SCORE, ["sum", {"score": multiplier, "cost": 1}]]
    if "costs" in entry:
        proof[2:] = ["<", "x", 5], SCORE, ["sum", {"cost": 1}]
    assert proves(posed, {"x": 2}, proof, **cheapest({"x": 5}, float(cost)))
    (dearer,) = costs(entry, 2, [6], kind, statistics=statistics)
    assert not proves(posed, {"x": 2}, proof, **cheapest({"x": 6}, float(dearer)))


def test_a_cheap_value_in_a_table_of_costs_is_not_overlooked():
    posed = problem(X, {"x": integer(0, 99, costs={"50": 0.5}, cost="l1")}, "score >= 5")
    assert not proves(posed, {"x": 2}, [["<", "x", 5], SCORE, ["sum", {"cost": 1}]], **cheapest({"x": 5}, 3))


def test_under_max_percentile_each_term_must_be_cheaper():
    features, statistics = {"x": integer(0, 4), "y": integer(0, 4)}, dict.fromkeys("xy", LADDER["x"])
    posed = problem(
        linear(x=1.0, y=1.0), features, "score >= 4", cost="max_percentile", statistics=statistics
    )
    step = ["sum", {"score": 1, "cost of x": 16, "cost of y": 16}]
    assert proves(posed, {"x": 0, "y": 0}, [step], **cheapest({"x": 2, "y": 2}, 0.125))
    assert not proves(posed, {"x": 0, "y": 0}, [step], **cheapest({"x": 3, "y": 1}, 0.1875))


def test_the_cheapest_level_of_an_ordinal_need_not_be_the_nearest_number():
    entry = {"type": "ordinal", "values": [0, 7, 1, 2, 3, 4, 5, 6, 8, 9]}
    posed, proof = problem(X, {"x": entry}, "score >= 5"), [["<", "x", 5], SCORE, ["sum", {"cost": 1}]]
    assert proves(posed, {"x": 0}, proof, **cheapest({"x": 7}, 1))
    assert not proves(posed, {"x": 0}, proof, **cheapest({"x": 5}, 6))


def test_staying_is_free_whatever_a_move_costs():
    """x must move, at a cost of 6 or 7. The other features need not, or cannot."""
    features = {"x": integer(0, 2, fixed_cost=5), "y": integer(0, 2, fixed_cost=5), "z": {}}
    posed = problem(linear(x=1.0, y=0.0, z=0.0), features, "score >= 1")
    applicant, proof = dict.fromkeys("xyz", 0), [["<", "x", 1], SCORE, ["sum", {"cost": 1}]]
    assert proves(posed, applicant, proof, **cheapest({"x": 1}, 6))
    assert not proves(posed, applicant, proof, **cheapest({"x": 2}, 7))


def test_filling_in_is_a_variable_from_0_to_1_with_its_cost():
    features = {"x": integer(0, 9, when_missing={"to": 4, "cost": 2}), "y": integer(0, 9), "z": FLAG}
    posed = problem(
        additive(curve("x", missing=0.0), curve("y"), curve("z", missing=0.0)), features, "score >= 4"
    )
    applicant, proof = {"x": None, "y": 0, "z": None}, [["<=", "x", 1], ["sum", {"score": 0.5, "cost": 1}]]
    assert proves(posed, applicant, proof, **cheapest({"x": 4}, 2))
    assert not proves(posed, applicant, proof, **cheapest({"y": 4}, 4))
    assert "no quantity 'z'" in proof_fault(posed, applicant, [["<=", "z", 0]])


def test_a_log_percentile_cost_is_not_taken_for_a_line():
    """The cost of 0.9 is log(10). A chord from 0 to 0.9 would hide that half the score costs only 0.6."""
    statistics = {name: {"values": [0.0, 0.9], "percentiles": [0.0, 0.9]} for name in "xy"}
    features = dict.fromkeys("xy", real(0, 0.9))
    posed = problem(
        linear(x=1.0, y=1.0), features, "score >= 0.9", cost="log_percentile", statistics=statistics
    )
    step = ["sum", {"score": math.log(10) / 0.9, "cost": 1}]
    assert not proves(posed, {"x": 0, "y": 0}, [step], **cheapest({"x": 0.9}, math.log(10)))
    step = ["sum", {"score": 1 / 0.55, "cost": 1}]
    assert proves(posed, {"x": 0, "y": 0}, [step], **cheapest({"x": 0.45, "y": 0.45}, -2 * math.log(0.55)))
