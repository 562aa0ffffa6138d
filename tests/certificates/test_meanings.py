"""Corners of what a problem means to the checker, each with a verdict on either side of it."""

import copy
import math
from dataclasses import replace

import pytest

from flipsets import Problem, linear_model
from flipsets.certificates import certifier
from flipsets.models import Additive, Curve, Input, Model, Trees
from flipsets.models.forms import join_trees
from flipsets.population import Population
from tests.certificates.test_checker import SCORE, claim, fault_of_document, stump, with_model
from tests.examples import integer, problem, real

BEST, FLAG = ["best"], {"type": "boolean"}
HOME = {"type": "category", "values": ["owns", "rents", "other"]}
RATIO = {"y": integer(1, 9), "r": {"ratio": ["x", "y"]}}


def curve_model(*arguments, **options):
    return Model((Input("x", Curve(*arguments, **options)),), Additive())


@pytest.mark.parametrize(
    ("features", "rule", "today", "allowed", "refused"),
    [
        ({"y": HOME}, {"require": 'y == "rents"'}, {"y": "owns"}, {"y": "rents"}, {"y": "other"}),
        ({"y": HOME}, {"require": 'y != "rents"'}, {"y": "owns"}, {"y": "other"}, {"y": "rents"}),
        ({"y": integer(0, 9)}, {"require": "y / 1 <= 3"}, {"y": 0}, {"y": 3}, {"y": 4}),
        ({"y": integer(0, 9)}, {"require": "y <= 1", "if_broken": "no_worse"}, {"y": 5}, {"y": 4}, {"y": 6}),
        (
            {"y": integer(0, 9)},
            {"require": "y <= 1", "when": "y >= 4", "if_broken": "no_worse"},
            {"y": 5},
            {"y": 4},
            {"y": 6},
        ),
        (
            {"x": integer(0, 9), "y": integer(0, 9)},
            {"require": "y <= 1", "when": "x >= 4", "if_broken": "no_worse"},
            {"y": 5},
            {"x": 4, "y": 1},
            {"x": 4},
        ),
        ({"y": FLAG, "z": FLAG}, {"thermometer": ["y", "z"]}, {"y": 0, "z": 0}, {"y": 1}, {"z": 1}),
        (RATIO, {"require": "r >= old(r)"}, {"y": 4}, {"y": 3}, {"y": 5}),
        ({"y": integer(0, 9)}, {"require": "changed(y) <= 1"}, {"y": None}, {}, {"y": None}),
        (
            {"y": real(1e14, 1e14 + 1, step=0.003)},
            {"require": "y >= 0"},
            {"y": 0},
            {"y": 1e14 + 0.015625},
            {"y": 1},
        ),
    ],
)
def test_rules(features, rule, today, allowed, refused):
    check = certifier(problem({"x": 1}, features, rules=[rule])).check_action
    assert check({"x": 1} | today, allowed) is None
    assert check({"x": 1} | today, refused)


def test_an_effect_cannot_push_a_member_of_an_encoding_past_1():
    effects = [{"source": "x", "target": "y", "per_unit": 1}]
    posed = problem(
        {"x": 1}, {"x": integer(0, 9), "y": {}, "z": {}}, rules=[{"thermometer": ["y", "z"]}], effects=effects
    )
    assert [certifier(posed).check_action({"x": 0, "y": 0, "z": 0}, {"x": x}) for x in (1, 2)] == [
        None,
        "rule 1 is not met",
    ]


@pytest.mark.parametrize(("y", "gain"), [(-2, 0), (2, 3), (4, 7), (9, 9)])
def test_a_curve_of_effects_is_level_beyond_its_ends(y, gain):
    effects = [{"source": "y", "target": "x", "curve": [[1, 1], [3, 7], [6, 10]]}]
    for operator, fault in (">=", None), (">", "score is not met"):
        posed = problem({"x": 1}, {"y": integer(-9, 9)}, f"score {operator} {gain}", effects=effects)
        assert certifier(posed).check_action({"x": 0, "y": 0}, {"y": y}) == fault


def test_a_log_percentile_cost():
    population = Population({"x": {"values": [0.0, 4.0], "percentiles": [0.25, 0.625]}})
    features = {"x": integer(0, 4, cost="log_percentile", scale=2)}
    posed = Problem(linear_model({"x": 1}), features, approve="score >= 4", cost="l1", population=population)
    assert certifier(posed).cheapest({"x": 0}, [], {"x": 4})["cost"] == pytest.approx(math.log(2) / 2)


def test_terms_that_cancel_leave_a_constant_row():
    posed = problem({"x": 1}, {"x": integer(0, 1)}, rules=[{"require": "x - x > 0"}])
    assert claim(posed, {"x": 0}, [["cases", "rule 1"]]) is None


@pytest.mark.parametrize(
    ("high", "today", "listed"), [(511, 0, True), (512, 0, False), (510, 0.5, True), (511, 0.5, False)]
)
def test_a_group_of_up_to_512_moves_is_listed(high, today, listed):
    posed = problem({"x": 1}, {"x": real(0, high, step=1)}, "score >= 6", rules=[{"require": "x <= 5"}])
    assert (claim(posed, {"x": today}, [BEST]) is None) == listed


def test_a_logarithm_on_a_grid_that_crosses_its_pole():
    posed = with_model(curve_model(function="log1p"), {"x": real(-3, 0, step=0.001)}, "score <= -6")
    assert claim(posed, {"x": 0}, [SCORE])
    assert claim(posed.replace(approve="score <= -7"), {"x": 0}, [SCORE]) is None


@pytest.mark.parametrize(
    ("bins", "relative", "top"), [((1.0, 2.0), 0.25, 1.5), ((3.0, 0.0), 2, 0), ((2.0, 1.0), 0, 2)]
)
def test_the_best_score_over_a_blurred_edge(bins, relative, top):
    model = curve_model((math.nextafter(0.13, 0),), bins, (0.0, 0.0), blur=0.005)
    features = {"x": real(0.126, math.nextafter(0.135, 0))}
    posed = with_model(model, features, f"score > {top}", robust={"relative": relative})
    best = {"action": {}, "score": top, "shortfall": 0, "proved": True}
    assert claim(posed, {"x": math.nextafter(0.135, 0)}, [SCORE], best=best) is None
    assert claim(posed.replace(approve=f"score >= {top}"), {"x": 0.13}, [SCORE])


@pytest.mark.parametrize("features", [{}, {"x": integer(0, 0)}])
def test_the_worst_of_eight_leaves_can_be_the_only_one_reached(features):
    tree = (
        [0] * 7 + [-1] * 8,
        [3, 1, 5, 0, 2, 4, 6, *range(8)],
        [*range(1, 14, 2), *[-1] * 8],
        [*range(2, 15, 2), *[-1] * 8],
        [True] * 15,
    )
    other = ([1, -1, -1], [0, 0, 1], [1, -1, -1], [2, -1, -1], [True] * 3)
    inputs = tuple(Input(name, Curve(missing=math.nan)) for name in "xy")
    for trees in [tree, other], [other, tree]:
        model = Model(inputs, Trees(join_trees(trees)))
        for operator, closed in (">", True), (">=", False):
            posed = with_model(model, {"y": integer(0, 1), **features}, f"score {operator} 1")
            assert (claim(posed, {"x": 0, "y": 0}, [SCORE]) is None) == closed


def test_one_curved_input_among_those_of_a_tree():
    document = copy.deepcopy(with_model(stump(5.0), {}).document)
    document["model"]["inputs"].append(document["model"]["inputs"][0] | {"function": "log"})
    assert "curved" in fault_of_document(document)


@pytest.mark.parametrize(
    ("above", "low", "least", "most"), [(0.5, 1, 0.125, 0.5), (-0.5, 1, -0.5, -0.125), (0, 0, 0, 0)]
)
def test_the_range_of_a_ratio(above, low, least, most):
    features = {"a": {}, "b": real(low, 4), "x": {"ratio": ["a", "b"]}}
    for operator, end in ("<", least), (">", most):
        strict, weak = (problem({"x": 1}, features, f"score {operator}{equal} {end}") for equal in ("", "="))
        assert claim(strict, {"a": above, "b": 1}, [SCORE]) is None
        assert claim(weak, {"a": above, "b": 1}, [SCORE])
        for corner in range(1, 5):
            assert claim(weak, {"a": above, "b": 1}, [["sum", {f"product for final(x)#{corner}": 1}]])


@pytest.mark.parametrize("above", [1, -1])
def test_a_ratio_of_an_unbounded_ratio(above):
    features = {"a": {}, "b": real(0, 1), "r": {"ratio": ["a", "b"]}, "x": {"ratio": ["r", "b"]}}
    posed = problem({"x": above}, features, "score >= 100")
    assert claim(posed, {"a": above, "b": 1}, [SCORE])
    assert claim(posed, {"a": above, "b": 1}, [["<=", "final(x)", 0], ["sum", {}], ["sum", {}]])
    assert certifier(posed).check_action({"a": above, "b": 1}, {"b": 0.1}) is None


@pytest.mark.parametrize(("own", "cost"), [({}, 1), ({"cost": "l1"}, 4)])
def test_a_move_that_a_table_of_costs_leaves_out(own, cost):
    posed = problem({"x": 1}, {"x": integer(0, 4, costs={1: 9}, **own)}, "score >= 4")
    assert certifier(posed).cheapest({"x": 0}, [], {"x": 4})["cost"] == cost


def test_trees_have_no_band_of_noise():
    posed = with_model(replace(stump(5.0), noise=0.5), {"x": integer(0, 9)}, "score >= 1.1")
    assert claim(posed, {"x": 0}, [SCORE]) is None


def test_a_best_score_is_proved_only_by_an_action_that_passes_the_knock_outs():
    posed = problem({"x": 1, "y": 0}, {"x": integer(0, 1), "y": integer(0, 1)}, ["score >= 2", "y >= 1"])
    for action, proved in ({"x": 1}, False), ({"x": 1, "y": 1}, True):
        best = {"action": action, "score": 1, "shortfall": 1, "proved": proved}
        assert claim(posed, {"x": 0, "y": 0}, [SCORE], best=best) is None


def test_a_ratio_whose_first_part_has_no_floor():
    features = {
        "a": {},
        "b": real(0, 1),
        "c": real(1, 2),
        "r": {"ratio": ["a", "b"]},
        "x": {"ratio": ["r", "c"]},
    }
    posed = problem({"x": 1}, features, "score >= 100", rules=[{"require": "x <= 5"}])
    assert (
        claim(posed, {"a": -1, "b": 1, "c": 1}, [["<=", "final(x)", 50], SCORE, ["sum", {"rule 1": 1}]])
        is None
    )


def test_the_longest_rule():
    posed = problem({"x": 1}, {}, rules=[{"require": "x <= 1".rjust(20_000)}])
    assert certifier(posed).check_action({"x": 1}, {}) is None
