"""What the checker accepts and rejects, on hand-written problems and proofs."""

import copy
import json
import math
from dataclasses import replace
from itertools import product

import pytest

from flipsets import ActionSet, Problem, linear_model
from flipsets.certificates import Unproved, certifier, checker
from flipsets.models import Additive, Classes, Curve, Input, Link, Model, Trees
from flipsets.models.forms import join_trees
from tests.examples import APPLICANT, L_APPLICANT, integer, lender, problem, real, two_features

TIGHT = {"income": {"max_increase": 0.2}, "debt": {"max_decrease": 0.3}}
SCORE = ["sum", {"score": 1}]


def claim(posed, applicant, proof, **fields):
    """The checker's fault for a hand-written record."""
    record = {
        "version": 1,
        "claim": "infeasible",
        "problem": posed.hash,
        "applicant": applicant,
        "proof": proof,
    }
    return certifier(posed).check_record(record | fields)


def with_model(model, features, approve="score >= 0", **more):
    return Problem(model, ActionSet(features), approve=approve, cost="l1", **more)


def stump(threshold, low=-1.0, high=1.0, **form):
    nodes = join_trees([([0, -1, -1], [threshold, low, high], [1, -1, -1], [2, -1, -1], [True] * 3)])
    return Model((Input("x", Curve(missing=math.nan)),), Trees(nodes, **form))


def fault_of_document(document):
    return checker.fault_of(checker.Checker, document)


@pytest.mark.parametrize("proof", [[["best"]], [SCORE], [["<=", "income", 3], SCORE, SCORE]])
@pytest.mark.parametrize(
    ("changed", "applicant"),
    [
        ({}, {"income": 3.5, "debt": 2}),
        ({"income": {"max_increase": 0.35}}, APPLICANT),
        ({"debt": {"max_decrease": 0.6}}, APPLICANT),
        ({"approve": "score >= 4.7"}, APPLICANT),
    ],
)
def test_a_proof_holds_only_for_its_own_applicant_and_limits(proof, changed, applicant):
    assert claim(two_features(**TIGHT), APPLICANT, proof) is None
    assert claim(two_features(**TIGHT, approve="score > 4.7"), APPLICANT, proof) is None
    assert claim(two_features(**TIGHT | changed), applicant, proof).startswith("proof step")


def test_a_changed_coefficient_is_caught_by_the_hash_and_by_the_proof():
    posed = two_features(**TIGHT)
    record = certifier(posed).infeasible(APPLICANT)
    other = posed.replace(model=linear_model({"income": 2.1, "debt": -1}))
    assert "another problem" in certifier(other).check_record(record)
    assert certifier(other).check_record(record | {"problem": other.hash}).startswith("proof step 1")


@pytest.mark.parametrize(
    "change",
    [
        {"score": 4.8},
        {"shortfall": 0.1},
        {"proved": False},
        {"action": {"income": 3.2}},
        {"action": {"income": 9}},
    ],
)
def test_the_best_score_is_checked(change):
    prover = certifier(two_features(**TIGHT))
    record = prover.infeasible(APPLICANT)
    assert record["best"] == {
        "action": {"income": 3.2, "debt": 1.7},
        "score": 4.7,
        "shortfall": 0.3,
        "proved": True,
    }
    assert prover.check_record(record | {"best": record["best"] | change}).startswith("best")


def test_a_best_action_must_keep_the_rules_but_may_fail_a_knock_out():
    best = {"action": {"income": 3.2, "debt": 1.7}, "score": 4.7, "shortfall": 0.3, "proved": False}
    ruled = two_features(**TIGHT, rules=[{"require": "income <= 3.1"}])
    assert claim(ruled, APPLICANT, [SCORE], best=best) == "best: rule 1 is not met"
    knocked = two_features(**TIGHT, approve=["score >= 4.5", "debt <= 1"])
    proof = [["sum", {"knock-out 1": 1}]]
    assert claim(knocked, APPLICANT, proof, best=best | {"shortfall": 0.0}) is None
    assert claim(knocked, APPLICANT, proof, best=best | {"shortfall": 0.0, "proved": True}).startswith("best")


PARITY = problem(
    {"a": 1, "b": 1},
    {"a": integer(0, 1), "b": integer(0, 1)},
    "score >= 1",
    rules=[{"require": "a == b"}, {"require": "a + b != 2"}],
)
PARITY_PROOF = [
    ["cases", "rule 2"],
    ["sum", {"rule 2": 1}],
    ["<", "a", 1],
    ["sum", {"score": 1, "rule 1#1": 1}],
    ["sum", {"rule 2": "1/2", "rule 1#2": 0.5}],
]


@pytest.mark.parametrize(
    ("proof", "fault"),
    [
        (PARITY_PROOF, None),
        (PARITY_PROOF[:-1], "1 case(s) are still open"),
        ([], "1 case(s) are still open"),
        ([*PARITY_PROOF, SCORE], "step 6: every case is closed"),
        (PARITY_PROOF[1:], "step 1: no row 'rule 2'"),
        ([*PARITY_PROOF[:3], *PARITY_PROOF[:2:-1]], "step 4: the sum"),
        ([*PARITY_PROOF[:2], ["<=", "a", 1], *PARITY_PROOF[3:]], "step 4: the sum"),
        ([["cases", "rule 3"]], "no open requirement"),
        ([["<=", "c", 0]], "no quantity"),
        ([[">", "a", 0], SCORE, SCORE], "step 1: malformed"),
        ([["sum", {}]], "step 1: the sum"),
        ([["sum", {"score": -1}]], "not positive"),
        ([["sum", {"score": 0}]], "not positive"),
        ([["sum", {"score": "1e999999999"}]], "not a fraction"),
        ([["sum", {"score": "1/0"}]], "malformed"),
        ([["sum", {"score": math.nan}]], "malformed"),
        ([["best"], ["best"]], "step 1"),
    ],
)
def test_every_case_must_be_closed(proof, fault):
    found = claim(PARITY, {"a": 0, "b": 0}, proof)
    assert found is None if fault is None else fault in found


def test_the_claim_and_its_version_and_size(monkeypatch):
    posed = two_features(**TIGHT)
    assert "upgrade Flipsets" in claim(posed, APPLICANT, [SCORE], version=2)
    assert "unknown" in claim(posed, APPLICANT, [SCORE], claim="optimal", items=[])
    assert claim(posed, APPLICANT, [["best"]], claim="complete", items=[]).startswith("proof step 1")
    monkeypatch.setattr(checker, "MAX_STEPS", 1)
    assert claim(posed, APPLICANT, [SCORE]) is None
    assert "more than 1 steps" in claim(posed, APPLICANT, [["<=", "income", 3], SCORE, SCORE])


@pytest.mark.parametrize(
    ("steps", "closed"),
    [
        ([["<", "x", 1], SCORE, ["sum", {"rule 1": 1}]], True),
        ([["<=", "x", 1], SCORE, ["sum", {"rule 1": 1}]], False),
        ([["<", "x", 0.5], SCORE, ["sum", {"rule 1": 1}]], False),
        ([["sum", {"score": 1, "rule 1": 1}]], True),
    ],
)
@pytest.mark.parametrize("rule", ["x < 1", "x + 0 * changed(x) < 1"])
def test_open_ends(steps, closed, rule):
    posed = problem({"x": 1}, {"x": real(0, 2)}, "score >= 1", rules=[{"require": rule}])
    assert (claim(posed, {"x": 0}, steps) is None) == closed
    eased = problem({"x": 1}, {"x": real(0, 2)}, "score >= 1", rules=[{"require": "x <= 1"}])
    assert claim(eased, {"x": 0}, steps)


@pytest.mark.parametrize(("slope", "closed"), [(1.0, True), (0.0, False)])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_score_that_is_approached_but_never_reached(slope, closed, sign):
    """Above 1 the score is 1 - slope * (x - 1), and at 1 it is 0."""
    curve = Curve((1.0,), (0.0, sign * (1.0 + slope)), (0.0, -sign * slope))
    posed = with_model(
        Model((Input("x", curve),), Additive()),
        {"x": real(0, 2)},
        f"score {'>=' if sign > 0 else '<='} {sign}",
    )
    assert (claim(posed, {"x": 0}, [SCORE]) is None) == closed


@pytest.mark.parametrize(
    ("entry", "allowed", "refused"),
    [
        (real(0, 1e7, step=0.01), [0.34, 1e7, 0], [0.335, 1e7 + 0.01, -0.01]),
        (real(0.1 + 0.2, 1, step=0.1), [0.30000000000000004, 0.4, 0.9], [0.3, 1.0, 0.45]),
        (real(0, 1, step=1 / 3), [1 / 3, 2 / 3, 0.9999999999999999], [1.0, 0.3]),
        (real(1e15, 1e15 + 1, step=0.3), [1e15, 1e15 + 0.25, 1e15 + 0.875], [1e15 + 0.5, 1e15 + 1]),
        (integer(3, 3), [3], [4]),
        (real(-10, 10, special=[-9]), [-9.5, 10, -10], [-9, 10.000000000000002, None]),
        ({"type": "real", "values": [1, 4, 9, -5], "min": 2, "max": 8}, [4], [1, 9, 5, -5]),
        ({"type": "real", "values": [1, 4, -5]}, [4, -5], [3]),
        ({"immutable": True, **integer(0, 5)}, [], [1]),
        ({"actionable": False, **integer(0, 5)}, [], [1]),
    ],
)
def test_allowed_values(entry, allowed, refused):
    check = certifier(problem({"x": 0}, {"x": entry})).check_action
    assert [check({"x": 2}, {"x": x}) for x in allowed] == [None] * len(allowed)
    assert all("x" in check({"x": 2}, {"x": x}) for x in refused)


def test_decimals_are_exact():
    posed = problem({"a": 0.7, "b": 0.1}, {"a": integer(0, 1), "b": integer(0, 1)}, "score >= 0.8")
    assert certifier(posed).check_action({"a": 0, "b": 0}, {"a": 1, "b": 1}) is None
    huge = problem({"x": 1}, {"x": real(1e23, 1e23)}, "score > 0", rules=[{"require": "x >= 1e22 * 10"}])
    assert (
        certifier(huge).check_action({"x": 0}, {"x": 1e23}) is None
    )  # whose float is 99999999999999991611392


def test_a_rule_that_cannot_be_worked_out_proves_nothing():
    for rule, applicant in (("x <= old(y)", {"x": 0, "y": None}), ("x <= 1 / old(y)", {"x": 0, "y": 0})):
        posed = problem({"x": 1}, {"x": integer(0, 1)}, "score >= 5", rules=[{"require": rule}])
        assert claim(posed, applicant, [SCORE]).startswith("applicant")
    ranked = problem({"x": 1}, {"x": {"type": "ordinal", "values": [1, 2]}}, "score >= 5")
    assert "none of its levels" in claim(ranked, {"x": 3}, [SCORE])


@pytest.mark.parametrize(("most", "closed"), [(5, True), (5.000000000000001, False)])
def test_a_value_on_a_threshold_goes_left(most, closed):
    posed = with_model(stump(5.0), {"x": real(0, most)})
    assert (claim(posed, {"x": 3}, [SCORE]) is None) == closed
    assert (certifier(posed).check_action({"x": 3}, {"x": most}) is None) != closed
    assert "not additive" in claim(posed, {"x": 3}, [["best"]])


def test_a_computed_value_is_compared_with_a_threshold_exactly():
    features = {"a": integer(0, 1), "b": {}, "x": {"ratio": ["a", "b"]}}
    for threshold, approved in ((1 / 3, True), (math.nextafter(1 / 3, 1), False)):
        posed = with_model(stump(threshold), features)
        assert (certifier(posed).check_action({"a": 0, "b": 3}, {"a": 1}) is None) == approved
        assert (claim(posed, {"a": 0, "b": 3}, [SCORE]) is None) != approved


@pytest.mark.parametrize(("precision", "approved"), [("float32", False), ("float64", True)])
def test_trees_are_summed_in_their_own_precision(precision, approved):
    posed = with_model(
        stump(5.0, high=1e-9, intercept=1.0, precision=precision), {"x": integer(0, 9)}, "score > 1"
    )
    assert (certifier(posed).check_action({"x": 3}, {"x": 6}) is None) == approved
    assert (claim(posed, {"x": 3}, [SCORE]) is None) != approved


@pytest.mark.parametrize(("short", "closed"), [(0.0599, False), (0.06, False), (0.0601, True)])
@pytest.mark.parametrize("proof", [[["best"]], [SCORE]])
def test_a_proof_must_clear_the_noise_that_an_action_may_lie_in(short, closed, proof):
    """The band is 0.01 * (1 + 2 + 3)."""
    model = replace(linear_model({"x": -1}, -2), noise=0.01)
    posed = with_model(model, {"x": integer(-3, 0)}, f"score >= {1 + short}")
    assert (claim(posed, {"x": 0}, proof) is None) == closed
    assert (certifier(posed).check_action({"x": 0}, {"x": -3}) is None) != closed


@pytest.mark.parametrize("sign", [1, -1])
def test_actions_take_the_worst_case_of_a_blurred_edge_and_proofs_the_best(sign):
    curve = Curve((math.nextafter(0.13, 0),), (sign * 1.0, -sign * 1.0), (0.0, 0.0), blur=0.005)

    def posed(low):
        return with_model(
            Model((Input("x", curve),), Additive()),
            {"x": real(low, 1, step=0.001)},
            f"score {'>' if sign > 0 else '<'} 0",
        )

    prover, applicant = certifier(posed(0)), {"x": 0.5}
    assert prover.check_action(applicant, {"x": 0.124}) is None
    assert prover.check_action(applicant, {"x": 0.125}) == "score is not met"
    assert prover.cheapest(applicant, [], {"x": 0.124})["cost"] == 0.376
    assert "blurred" in certifier(posed(0.134)).infeasible(applicant).reason
    for proof in [["best"]], [SCORE]:
        assert claim(posed(0.134), applicant, proof)
        assert claim(posed(0.135), applicant, proof) is None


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


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("shift", [0, 0.05])
def test_the_stored_cutoff_must_follow_from_the_approve_text(link, shift):
    texts = [
        "probability >= 0.8",
        "probability > 0.3",
        "probability <= 0.3",
        "probability < 0.5",
        "probability > 0.95",
        "probability >= 0.05",
        "probability <= 0.85",
    ]
    texts += ["probability >= 0.9", "score < 2", "class == good", "class != 'good'", "class == 1.0"]
    for text, at_tie in zip(texts, [True, False] * 6, strict=True):
        classes = Classes(("True", "good"), "probability" if at_tie else "score", 0.4, at_tie)
        model = replace(
            stump(1.0) if "0.5" in text and shift else linear_model({"x": 1}), link=link, classes=classes
        )
        document = with_model(model, {}, text, robust={"threshold": shift}).document
        assert fault_of_document(document) is None, text
        for place, key, way in [*product([0, 1], ["value"], [1, -1]), (0, "sign", 1), (1, "strict", 1)]:
            altered = copy.deepcopy(document)
            cutoff = [altered["resolved"]["cutoff"], *altered["resolved"]["targets"]][place]
            value = cutoff["value"] + way * 1e-5 if abs(cutoff["value"]) < 1e299 else 0.0
            cutoff[key] = {"value": value, "sign": -cutoff["sign"], "strict": not cutoff["strict"]}[key]
            assert "does not follow" in fault_of_document(altered), (text, key)


def test_a_class_that_the_model_lacks():
    document = copy.deepcopy(with_model(linear_model({"x": 1}), {}, "class == 0").document)
    assert "no such class" in fault_of_document(document | {"approve": ["class == 2"]})


@pytest.mark.parametrize(
    ("path", "value", "fault"),
    [
        (["format"], "other", "not a stored problem"),
        (["version"], 2, "upgrade"),
        (["model", "noise"], -1, "noise"),
        (["model", "form", "divisor"], 0, "divisor"),
        (["model", "form", "trees", 0, "left", 0], 0, "do not form a tree"),
        (["model", "inputs", 0, "edges"], [2, 1], "do not rise"),
        (["model", "inputs", 0, "function"], "log", "curved"),
        (["features", "x", "step"], -1, "grid"),
        (["features", "x", "max"], -1, "grid"),
        (["rules"], [{"require": "x ** 2 <= 1"}], "malformed"),
        (["rules"], [{"require": "x % 2 <= 1"}], "holds '%'"),
        (["rules"], [{"require": "x" + " + x" * 5000 + " <= 1"}], "too long"),
        (["rules"], [{"require": "(" * 5000 + "x" + ")" * 5000 + " <= 1"}], "malformed"),
        (["rules"], [{"require": "x * x <= 1"}], "not linear"),
        (["effects"], [{"source": "x", "target": "x", "per_unit": 1}], "malformed"),
    ],
)
def test_a_problem_that_flipsets_would_refuse(path, value, fault):
    part = document = json.loads(json.dumps(with_model(stump(5.0), {"x": integer(0, 4)}).document))
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value

    def check():
        reader = checker.Checker(document)
        reader.check_record(
            {
                "version": 1,
                "claim": "infeasible",
                "problem": reader.problem.hash,
                "applicant": {"x": 3},
                "proof": [SCORE],
            }
        )

    assert fault in checker.fault_of(check)


def test_listed_items_are_checked_too():
    prover, first, second = certifier(lender()), {"income": 17}, {"savings": 4, "cards": 1}
    record = prover.cheapest(L_APPLICANT, [first], second)
    assert prover.check_record(record) is None
    assert prover.check_record(record | {"cost": 10.001}) == "cost: the item costs 10.0"
    assert prover.check_record(record | {"cost": 9.999}) == "cost: the item costs 10.0"
    assert prover.check_record(record | {"items": [{"income": 16}, second]}) == "item 1: score is not met"
    assert "item 2: an earlier item's cut" in prover.check_record(record | {"items": [first, {"income": 20}]})
    assert prover.check_record(record | {"items": [second]}).startswith("proof")
    assert prover.check_record(record | {"cuts": "actions"}).startswith("proof")


@pytest.mark.parametrize(("income", "proved"), [(3.5, True), (3.5000000005, True), (3.500000001, False)])
def test_cheapest_means_within_one_part_in_a_billion(income, proved):
    fields = {"claim": "cheapest", "items": [{"income": income}], "cuts": "minimal", "cost": income - 3}
    assert (
        claim(two_features(), APPLICANT, [["sum", {"score": 0.5, "cost": 1}]], **fields) is None
    ) == proved


def test_a_cost_function_cannot_be_certified():
    found = certifier(lender(income=integer(0, 20, costs=lambda old, new: 1))).cheapest(
        L_APPLICANT, [], {"income": 17}
    )
    assert isinstance(found, Unproved)
    assert "Python function" in found.reason


@pytest.mark.parametrize(
    ("function", "weight", "slope", "peak"),
    [
        ("log", 100.0, -1.0, 100 * math.log(100) - 100),
        ("log1p", 100.0, -1.0, 100 * math.log(100) - 99),
        ("sqrt", 20.0, -1.0, 100),
        ("square", -1.0, 300.0, 22500),
        ("cube", -1.0, 30000.0, 2e6),
        ("exp", -1.0, math.exp(3), 2 * math.exp(3)),
    ],
)
def test_a_curved_input_on_a_huge_grid_peaks_inside_its_range(function, weight, slope, peak):
    inputs = Input("x", Curve(slopes=(weight,), function=function)), Input("x", Curve(slopes=(slope,)))
    features = {"x": real(0.001, 700, step=0.001)}
    for cutoff, closed in ((peak * (1 + 1e-12), True), (peak * (1 - 1e-12), False)):
        posed = with_model(Model(inputs, Additive()), features, f"score >= {cutoff!r}")
        assert (claim(posed, {"x": 1}, [SCORE]) is None) == closed


@pytest.mark.parametrize(("function", "pole"), [("log", 0), ("log2", 0), ("log10", 0), ("log1p", -1)])
def test_a_logarithm_has_no_floor_near_its_pole(function, pole):
    features = {"a": real(0, 1, step=0.25), "x": integer(pole, 2)}
    actions = ActionSet(features, effects=[{"source": "a", "target": "x", "per_unit": 1e-3}])
    model = Model((Input("x", Curve(slopes=(1.0,), function=function)),), Additive())
    prover = certifier(Problem(model, actions, approve="score <= -3", cost="l1"))
    assert prover.infeasible({"a": 0, "x": 1}).action["x"] == pole
    assert claim(prover.problem, {"a": 0, "x": 1}, [SCORE])
    assert "accepts x" in prover.check_action({"a": 0, "x": 1}, {"x": pole})


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("bend", [(), (1.0,)])
def test_a_ratio_is_unbounded_as_its_divisor_nears_zero(sign, bend):
    features = {"a": {}, "b": real(0, 1), "x": {"ratio": ["a", "b"]}}
    curve = Curve(bend, (0.0,) * (len(bend) + 1), (sign * 1.0,) * (len(bend) + 1))
    posed, applicant = (
        with_model(Model((Input("x", curve),), Additive()), features, "score >= 1000"),
        {"a": sign, "b": 1},
    )
    assert claim(posed, applicant, [SCORE])
    assert claim(posed, applicant, [["best"]])
    assert certifier(posed).check_action(applicant, {"b": 0.001}) is None
    assert certifier(posed).check_action(applicant, {"b": 0}) == "divisor of x is not met"
    assert claim(posed, {"a": -sign, "b": 1}, [SCORE]) is None


def test_a_strict_row_counts_only_with_a_positive_multiplier():
    posed = problem({"x": 1}, {"x": integer(0, 1)}, "score >= 1", rules=[{"require": "x > 0"}])
    assert claim(posed, {"x": 0}, [["sum", {"score": 1, "rule 1": 0}]])


def test_each_part_of_a_record_is_checked_by_itself():
    posed = two_features(**TIGHT, rules=[{"require": "income <= 3.1"}])
    assert claim(posed, APPLICANT, [SCORE], problem="0" * 64)
    assert claim(
        posed,
        APPLICANT,
        [SCORE],
        best={"action": {"income": 3.2}, "score": 4.4, "shortfall": 0.6, "proved": False},
    )
    best = {"action": {"x": 4}, "score": -1.0, "shortfall": 1.0, "proved": False}
    assert claim(with_model(stump(5.0), {"x": integer(0, 4)}), {"x": 3}, [SCORE], best=best) is None


@pytest.mark.parametrize("rule", ["x >= 2", "1 >= 2"])
def test_a_rule_that_no_action_meets(rule):
    posed = problem({"x": 1, "y": 1}, {"x": integer(0, 1)}, rules=[{"require": rule}])
    assert claim(posed, {"x": 0, "y": 0}, [["best"]]) is None
    assert certifier(posed).check_action({"x": 0, "y": 0}, {}) == "rule 1 is not met"


@pytest.mark.parametrize(
    ("features", "settings", "applicant", "action", "score"),
    [
        (
            {"x": integer(0, 9), "y": {}, "r": {"ratio": ["x", "y"], "times": 100}},
            {"rules": [{"require": "change(r) == 50"}]},
            {"x": 1, "y": 4},
            {"x": 3},
            3,
        ),
        (
            {"x": integer(0, 9), "y": integer(0, 9)},
            {"rules": [{"require": "action(y) + change(y) == 0"}]},
            {"x": 1, "y": None},
            {},
            1,
        ),
        (
            {"y": integer(0, 9)},
            {"effects": [{"source": "y", "target": "x", "per_unit": "old(z)", "if_missing": "skip"}]},
            {"x": 1, "y": 0, "z": None},
            {"y": 1},
            1,
        ),
        (
            {"y": integer(0, 9, start=0)},
            {"effects": [{"source": "y", "target": "x", "per_unit": 2}], "special": [0]},
            {"x": 1},
            {"y": 1},
            3,
        ),
        (
            {"y": {}},
            {"rules": [{"require": "y == 'own'"}, {"require": "y != 'rent'"}]},
            {"x": 1, "y": "own"},
            {},
            1,
        ),
        ({}, {"rules": [{"require": "x == '1'"}]}, {"x": 1}, {}, 1),
    ],
)
def test_what_an_action_leads_to(features, settings, applicant, action, score):
    for operator, fault in (">=", None), (">", "score is not met"):
        posed = problem({"x": 1}, features, f"score {operator} {score}", **settings)
        assert certifier(posed).check_action(applicant, action) == fault


def test_an_effect_that_needs_a_missing_value():
    posed = problem(
        {"x": 1}, {"y": integer(0, 9)}, effects=[{"source": "y", "target": "x", "per_unit": "old(z)"}]
    )
    assert "needs z" in certifier(posed).check_action({"x": 1, "y": 0, "z": None}, {"y": 1})


@pytest.mark.parametrize(
    ("curve", "top"),
    [
        (Curve(offsets=(2.0,), slopes=(-3.0,)), 2 + 3 * 1.5),
        (Curve((0.0,), (0.0, 1.0), (0.0, 2.0)), 1 + 2 * 2.5),
        (Curve((0.0,), (7.0, 0.0), (0.0, 1.0), function="log"), 7),
        (Curve((0.0,), (math.inf, 0.0), (1.0, 2.0)), 2 * 2.5),
        (Curve(slopes=(-1.0,), function="log1p"), -math.log1p(-0.5)),
    ],
)
def test_each_piece_of_a_curve_is_reached(curve, top):
    """x moves from -1.5 to 2.5 in whole steps, and the model also takes the absolute value of its term."""
    for cutoff, closed in (top * 0.75 + 1e-9, True), (top * 0.75 - 1e-9, False):
        model, features = Model((Input("x", curve),), Additive()), {"x": real(-1.5, 2.5, step=1)}
        posed = with_model(model, features, f"score >= {cutoff}", robust={"relative": 0.25})
        assert (claim(posed, {"x": 0.5}, [["best"]]) is None) == closed
        assert isinstance(certifier(posed).infeasible({"x": 0.5}), Unproved) != closed


@pytest.mark.parametrize("costs", [[[0, 5], [9, 0]], [[9, 0], [0, 5]]])
def test_a_cost_curve_that_falls(costs):
    document = copy.deepcopy(problem({"x": 1}, {"x": integer(0, 9)}).document)
    document["features"]["x"]["costs"] = costs
    assert "falls" in checker.fault_of(checker.Checker(document).check_action({"x": 0}, {"x": 1}).costs)


@pytest.mark.parametrize(("depth", "refused"), [(8, False), (9, True), (500, True)])
def test_ratios_of_ratios_cannot_hang_the_checker(depth, refused):
    document = copy.deepcopy(problem({"r0": 1}, {}).document)
    document["features"] = {f"r{k}": {"ratio": [f"r{k + 1}"] * 2} for k in range(depth)}
    assert (fault_of_document(document) is not None) == refused
