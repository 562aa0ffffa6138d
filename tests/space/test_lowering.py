"""The shape of a lowered problem, which the engines rely on. tests/replay/test_rules.py tests its meaning."""

import math
from fractions import Fraction

from flipsets.models import Curve, Input, Model
from flipsets.space.nodes import ONE, Leaf, Operation, Printed, as_ratio, constant, linear, product
from flipsets.space.values import level_curve
from tests.examples import integer, problem
from tests.replay.support import stump, with_model

X, SMALL = Leaf("own", 0), integer(0, 4)


def test_a_sum_merges_what_is_constant():
    terms = linear([(0.1, linear([(2, X), (3, constant(4))])), (1, ONE), (-0.2, X)]).terms
    assert [(coefficient.exact, atom) for coefficient, atom in terms] == [(Fraction(11, 5), ONE)]
    assert product(ONE, X) is product(X, ONE) is X


def test_a_ratio_is_a_division_that_an_action_moves():
    ratio, known = Operation("/", X, ONE), Operation("/", Leaf("old", 0), ONE)
    nodes = ratio, Printed(ratio), known, Operation("*", ONE, X), X
    assert [*map(as_ratio, nodes)] == [ratio, ratio, None, None, None]


def test_a_walk_meets_each_node_once():
    square, seen = Operation("*", X, X), set()
    assert [*square.walk(seen), *square.walk(seen)] == [X, square]


def test_coefficients_are_known_and_atoms_are_shared():
    rules = [{"require": "x * old(z) + action(z) + y <= y + 5"}]
    space = problem({"x": 1, "y": 1, "z": 1}, {"x": SMALL, "y": SMALL}, rules=rules).space
    assert [atom.support for _, atom in space.requirements[1].rows[0].slack.terms] == [set(), {0}]
    assert space.requirements[0] is space.decision[0]


def test_each_requirement_has_its_kind_and_none_is_idle():
    features = {
        "x": SMALL | {"domain": [0, 9], "max_increase": 2, "max_increase_per_period": 1},
        "y": SMALL,
        "z": SMALL | {"actionable": False, "max_increase": 1},
        "q": {"ratio": ["x", "y"]},
    }
    settings = {"rules": [{"require": "x == y"}], "time": {"horizon": 1, "cost": 1}}
    for most, counted in ((1, ["max_changes"]), (2, [])):
        stated = problem({"q": 1, "z": 1}, features, ["score >= 0", "x <= 3"], max_changes=most, **settings)
        kinds = [each.kind for each in stated.space.requirements]
        assert kinds == ["score", "knock_out", "rule", *counted, "domain", "limit", "pace", "ratio"]
        assert [each.kind for each in stated.space.requirements if each.equality] == ["rule"]


def test_only_a_radius_adds_a_term():
    stated = problem({"x": 1}, {"x": SMALL}, robust={"coefficients": {"x": 0}})
    assert len(stated.space.requirements[0].rows[0].slack.terms) == 1


def test_neighbouring_levels_share_an_edge():
    curve = level_curve({0.0: 5.0, 1.0: 6.0, 2.0: 7.0, 4.0: 8.0}, 0.0, 0.0)
    assert (curve.edges, curve.offsets) == ((-0.5, 0.5, 1.5, 2.5, 3.5, 4.5), (0, 5, 6, 7, 0, 8, 0))


def test_the_thresholds_behind_steps_are_no_edges_of_the_value():
    model = Model((Input("y", Curve((2.0,), (0.0, 1.0), (0.0, 0.0))),), stump(0.5).form)
    stated = with_model(
        model, {"x": SMALL}, "score >= 1", effects=[{"source": "x", "target": "y", "per_unit": 1}]
    )
    assert [edges.tolist() for edges in stated.space.requirements[0].edges.values()] == [[2]]


def test_a_tree_reads_a_plain_value_directly():
    stated = with_model(stump(0.5, missing=math.nan), {"y": SMALL}, "score >= 1")
    assert stated.space.inputs[0] == stated.space.finals
