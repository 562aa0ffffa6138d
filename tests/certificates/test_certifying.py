"""What the certifier returns, and that the checker reads problems as Flipsets stores them."""

import math
from dataclasses import replace

import pytest

from flipsets import ActionSet, Problem, linear_model
from flipsets.certificates import certifier, checker
from flipsets.models import Additive, Classes, Curve, Input, Link, Model, Trees
from flipsets.models.forms import join_trees
from tests.examples import APPLICANT, L_APPLICANT, integer, lender, real, two_features


def one_curve(curve, features, approve, robust=None, **settings):
    model, actions = Model((Input("x", curve),), Additive()), ActionSet(features, **settings)
    return certifier(Problem(model, actions, approve=approve, cost="l1", robust=robust))


def test_a_record_of_infeasibility_holds_the_best_action():
    posed = two_features({"max_increase": 0.2}, {"max_decrease": 0.3})
    record = certifier(posed).infeasible(APPLICANT)
    assert record["best"] == {
        "action": {"income": 3.2, "debt": 1.7},
        "score": 4.7,
        "shortfall": 0.3,
        "proved": True,
    }
    other = certifier(posed.replace(model=linear_model({"income": 2.1, "debt": -1})))
    assert "another problem" in other.check_record(record)


@pytest.mark.parametrize(
    ("curve", "x", "top"),
    [
        (Curve(offsets=(2.0,), slopes=(-3.0,)), -1.5, 2 + 3 * 1.5),
        (Curve((0.0,), (0.0, 1.0), (0.0, 2.0)), 2.5, 1 + 2 * 2.5),
        (Curve((0.0,), (7.0, 0.0), (0.0, 1.0), function="log"), -1.5, 7),
        (Curve((0.0,), (math.inf, 0.0), (1.0, 2.0)), 2.5, 2 * 2.5),
        (Curve(slopes=(-1.0,), function="log1p"), -0.5, -math.log1p(-0.5)),
    ],
)
def test_the_best_piece_of_a_curve_is_found(curve, x, top):
    """x moves from -1.5 to 2.5 in whole steps, and a quarter of its term is in doubt."""
    features, robust = {"x": real(-1.5, 2.5, step=1)}, {"relative": 0.25}
    beyond, within = (one_curve(curve, features, f"score >= {top * 0.75 + d}", robust) for d in (1e-9, -1e-9))
    assert beyond.infeasible({"x": 0.5})["best"]["action"] == {"x": x}
    assert within.infeasible({"x": 0.5}).action == {"x": x}


@pytest.mark.parametrize(("function", "pole"), [("log", 0), ("log1p", -1)])
def test_an_action_next_to_the_pole_of_a_logarithm_is_found(function, pole):
    features = {"a": real(0, 1, step=0.25), "x": integer(pole, 2)}
    effects = [{"source": "a", "target": "x", "per_unit": 1e-3}]
    prover = one_curve(Curve(function=function), features, "score <= -3", effects=effects)
    assert prover.infeasible({"a": 0, "x": 1}).action["x"] == pole


def test_a_claim_that_turns_on_a_blurred_edge_has_no_certificate():
    curve = Curve((math.nextafter(0.13, 0),), (1.0, -1.0), (0.0, 0.0), blur=0.005)
    wide, narrow = (one_curve(curve, {"x": real(low, 1, step=0.001)}, "score > 0") for low in (0, 0.134))
    assert wide.cheapest({"x": 0.5}, [], {"x": 0.124})["cost"] == 0.376
    assert "blurred" in narrow.infeasible({"x": 0.5}).reason


def test_a_cost_function_cannot_be_certified():
    prover = certifier(lender(income=integer(0, 20, costs=lambda old, new: 1)))
    assert "Python function" in prover.cheapest(L_APPLICANT, [], {"income": 17}).reason


LINKS = [
    Link(),
    Link("probit"),
    Link("identity"),
    Link(scale=-2.0, shift=0.5),
    Link(scale=2.0),
    Link(precision="float32"),
    Link("identity", knots=((-1.0, 0.1), (0.0, 0.3), (0.5, 0.3), (2.0, 0.9))),
    Link(platt=(-3.0, 1.0)),
]
PROBABILITIES = ">= 0.8", "> 0.3", "<= 0.3", "< 0.5", "> 0.95", ">= 0.05", "<= 0.85", ">= 0.9"
DECISIONS = [
    *(f"probability {x}" for x in PROBABILITIES),
    "score < 2",
    "class == good",
    "class != 'good'",
    "class == 1.0",
]


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("shift", [0, 0.05])
def test_the_checker_accepts_the_cutoffs_that_flipsets_stores(link, shift):
    nodes = join_trees([([0, -1, -1], [1.0, -1.0, 1.0], [1, -1, -1], [2, -1, -1], [True] * 3)])
    stump = Model((Input("x", Curve(missing=math.nan)),), Trees(nodes))
    for text, at_tie in zip(DECISIONS, [True, False] * 6, strict=True):
        classes = Classes(("True", "good"), "probability" if at_tie else "score", 0.4, at_tie)
        model = replace(
            stump if "0.5" in text and shift else linear_model({"x": 1}), link=link, classes=classes
        )
        posed = Problem(model, {}, approve=text, cost="l1", robust={"threshold": shift})
        assert checker.fault_of(checker.Checker, posed.document) is None, text
