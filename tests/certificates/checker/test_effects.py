"""Final values: effects, domains, ratios and time."""

from fractions import Fraction

import pytest

from flipsets.certificates import checker
from tests.certificates.checker.documents import (
    BEST,
    EMPTY,
    FLAG,
    SCORE,
    action_fault,
    additive,
    allowed,
    curve,
    integer,
    is_bound,
    linear,
    problem,
    problem_fault,
    proof_fault,
    proves,
    real,
    requiring,
    score_after,
)

X = linear(x=1.0)
CURVE = [[1, 1], [3, 7], [6, 10]]
TIME = {"name": "wait", "horizon": 3, "cost": 0.5}


def on_x(**effect):
    return [{"source": "y", "target": "x", **effect}]


@pytest.mark.parametrize(
    ("effect", "gains"),
    [
        ({"per_unit": 0.5}, [-2, 0, 1, 3.5]),
        ({"per_unit": "old(z)"}, [-12, 0, 6, 21]),
        ({"curve": CURVE}, [-3, 0, 4, 6]),
        ({"curve": CURVE, "of": "change"}, [0, 0, 3, 9]),
        ({"curve": [[-1, -1], [1, 1]], "of": "change"}, [-1, 0, 1, 1]),
        ({"table": {"2": 1, "4": 5}}, [-1, 0, 4, -1]),
    ],
)
def test_what_an_effect_adds(effect, gains):
    """y goes from 2 to -2, 2, 4 or 9."""
    features, applicant, effects = {"y": integer(-2, 9)}, {"x": 10, "y": 2, "z": 3}, on_x(**effect)
    assert [
        score_after(X, features, applicant, {"y": y}, effects=effects) - 10 for y in (-2, 2, 4, 9)
    ] == gains
    assert is_bound(10 + max(gains), [SCORE], X, features, applicant, effects=effects)
    assert is_bound(10 + min(gains), [SCORE], X, features, applicant, "<", effects=effects)


def test_the_effect_of_a_level_that_only_its_table_names():
    features, effects = {"y": {"type": "category", "values": ["a"]}}, on_x(table={"a": 5, "b": 2})
    assert [score_after(X, features, {"x": 0, "y": y}, {"y": "a"}, effects=effects) for y in "bc"] == [3, 5]


@pytest.mark.parametrize(
    ("points", "fault"), [(CURVE[::-1], "out of order"), ([*CURVE, [7, 8, 9]], "malformed")]
)
def test_an_effects_curve_that_cannot_be_read(points, fault):
    posed = problem(X, {"y": FLAG}, effects=on_x(curve=points))
    assert fault in action_fault(posed, {"x": 0, "y": 0}, {})


def test_effects_chain_and_add_to_the_action():
    effects = [
        *on_x(curve=CURVE),
        {"source": "a", "target": "y", "per_unit": 2},
        {"source": "a", "target": "x", "per_unit": 1},
    ]
    features, applicant = {"a": FLAG, "y": integer(0, 2), "x": FLAG}, {"a": 0, "y": 0, "x": 0}
    assert score_after(X, features, applicant, {"a": 1, "y": 2, "x": 1}, effects=effects) == 1 + 7 + 1
    assert is_bound(9, [["<=", "cause(y)", 4], SCORE, EMPTY], X, features, applicant, effects=effects)
    rules = requiring("action(y) == 1", "change(y) == 3")
    assert (
        action_fault(problem(X, features, effects=effects, rules=rules), applicant, {"a": 1, "y": 1}) is None
    )


def test_missing_values_take_no_part_in_effects():
    scorer, features = (
        additive(curve("x", missing=7.0)),
        {"y": integer(0, 9, when_missing={"to": 4, "cost": 1})},
    )
    assert score_after(scorer, features, {"x": 1, "y": None}, {"y": 4}, effects=on_x(per_unit=1)) == 1
    assert score_after(scorer, features, {"x": None, "y": 0}, {"y": 4}, effects=on_x(per_unit=1)) == 7
    applicant = {"x": 1, "y": 0, "z": None}
    assert (
        score_after(X, features, applicant, {"y": 4}, effects=on_x(per_unit="old(z)", if_missing="skip")) == 1
    )
    assert "needs z" in action_fault(problem(X, features, effects=on_x(per_unit="old(z)")), applicant, {})


@pytest.mark.parametrize(("today", "ys"), [(5, [-1, 0, 1, 2]), (1, [0, 1, 2, 3]), (9, [-3, -2, -1, 0])])
def test_a_domain_limits_the_final_value_but_a_value_outside_it_may_stay(today, ys):
    posed = problem(X, {"y": integer(-3, 3), "x": {"domain": [4, 7]}}, effects=on_x(per_unit=1))
    assert allowed(posed, {"x": today, "y": 0}, "y", range(-3, 4)) == ys


STRUCTURAL = {"interventions": "structural", "effects": on_x(per_unit=2)}


def test_a_structural_intervention_cuts_a_feature_off_from_its_causes():
    features, applicant = {"x": integer(0, 4), "y": integer(-1, 3)}, {"x": 1, "y": 0}
    scores = [
        score_after(X, features, applicant, action, **STRUCTURAL) for action in ({"y": 3}, {"y": 3, "x": 2})
    ]
    assert scores == [7, 2]
    assert is_bound(10, [SCORE], X, features, applicant, **STRUCTURAL)
    assert is_bound(-2, [SCORE], X, features, applicant, "<", **STRUCTURAL)
    assert is_bound(7, [["<=", "x", 1], SCORE, SCORE], X, features, applicant, **STRUCTURAL)
    assert is_bound(7, [BEST], X, features, applicant, **STRUCTURAL)
    for name, top in ("y", 7), ("x", 4):
        posed = problem(X, {name: features[name]}, "score > 9", **STRUCTURAL)
        assert is_bound(top, [SCORE], X, posed["features"], applicant, **STRUCTURAL)
        assert "no quantity" in proof_fault(posed, applicant, [["<=", "received(x)", 0]])


def test_the_product_rows_of_a_structural_effect():
    """Row 3 is (1 - untouched) * (effects + 2) >= 0, and row 2 is untouched * (6 - effects) >= 0."""
    features, applicant = {"x": integer(0, 4), "y": integer(-1, 3)}, {"x": 1, "y": 0}
    rows = {"score": 1, "product for received(x)#2": 1, "definition of untouched(x)#2": 6}
    assert is_bound(7, [["sum", rows]], X, features, applicant, **STRUCTURAL)
    split = ["<=", "effects(x)", 6]
    assert is_bound(10, [split, SCORE, EMPTY], X, features, applicant, **STRUCTURAL)


def test_an_unbounded_effect_on_a_feature_that_is_acted_on_is_zero():
    features = {"x": integer(0, 4), "b": real(0, 1), "y": {"ratio": ["a", "b"]}}
    posed = problem(X, features, "score > 4", rules=requiring("x >= 1", "action(x) >= 1"), **STRUCTURAL)
    proof = [["<=", "x", 0], ["sum", {"rule 2": 1}], ["<=", "received(x)", 0], SCORE, EMPTY]
    assert proves(posed, {"x": 0, "a": -1, "b": 1}, proof)
    assert proves(posed, {"x": 0, "a": 1, "b": 1}, proof)
    unbounded = [["sum", {"product for received(x)#1": 1}]]
    assert "no row" in proof_fault(posed, {"x": 0, "a": -1, "b": 1}, unbounded)


RATIO = {"x": {"ratio": ["a", "b"]}}


def test_a_ratio_is_computed_exactly_from_final_values():
    features = {"a": integer(0, 9), "b": integer(-1, 9), "x": {"ratio": ["a", "b"], "times": 100}}
    assert score_after(X, features, {"a": 1, "b": 4}, {"a": 2, "b": 3}) == Fraction(200, 3)
    posed = problem(linear(), features, rules=requiring("change(x) + action(x) == 50", "old(x) == 25"))
    assert allowed(posed, {"a": 1, "b": 4}, "a", range(10)) == [3]
    assert allowed(problem(linear(), features), {"a": 1, "b": 4}, "b", [-1, 0, 1]) == [1]
    assert "x divides by zero" in action_fault(posed, {"a": 1, "b": 0}, {"b": 1})
    assert score_after(additive(curve("x", missing=7.0)), features, {"a": None, "b": 4}, {}) == 7


@pytest.mark.parametrize(
    ("a", "low", "least", "most"),
    [
        (real(0.5, 1), 2, 0.125, 0.5),
        (real(-1, -0.5), 2, -0.5, -0.125),
        (real(-0.5, 0.75), 2, -0.25, 0.375),
        (real(0, 0), 0, 0, 0),
    ],
)
def test_the_range_of_a_ratio(a, low, least, most):
    features, applicant = {"a": a, "b": real(low, 4), **RATIO}, {"a": a["min"], "b": 3}
    assert is_bound(least, [SCORE], X, features, applicant, "<")
    assert is_bound(most, [SCORE], X, features, applicant)
    assert is_bound(a["max"] / 2, [SCORE], X, {"a": a, **RATIO}, applicant | {"b": 2})


@pytest.mark.parametrize(("sign", "way"), [(1, ">"), (-1, "<")])
def test_a_ratio_is_unbounded_as_its_divisor_nears_zero(sign, way):
    features, applicant = {"b": real(-1, 1), **RATIO}, {"a": sign, "b": 1}
    posed = problem(X, features, f"score {way} {sign * 1e6}")
    assert not proves(posed, applicant, [SCORE])
    assert not proves(posed, applicant, [BEST])
    assert action_fault(posed, applicant, {"b": 1e-7}) is None
    assert action_fault(posed, applicant, {"b": 0}) == "divisor of x is not met"
    assert is_bound(-sign, [SCORE], X, features, {"a": -sign, "b": 1}, way)


@pytest.mark.parametrize("parts", [["r", "c"], ["c", "r"]])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_ratio_with_an_unbounded_part_is_unbounded_until_it_is_split(parts, sign):
    features = {"b": real(0, 1), "c": real(1, 2), "r": {"ratio": ["a", "b"]}, "x": {"ratio": parts}}
    applicant = {"a": sign if parts[0] == "r" else 1, "b": 1, "c": 1}
    posed = problem(linear(x=sign), features, "score >= 100", rules=requiring(f"{sign} * x <= 5"))
    cases = [SCORE, ["sum", {"rule 1": 1}]][::sign]
    assert proves(posed, applicant, [["<=", "final(x)", 50 * sign], *cases])
    assert not proves(posed, applicant, [SCORE])


def test_a_divisor_that_cannot_be_positive_leaves_no_action():
    posed = problem(X, {"b": real(-3, -1), **RATIO})
    assert proves(posed, {"a": -1, "b": -2}, [EMPTY])
    assert "divisor(x) can take no value" in proof_fault(posed, {"a": -1, "b": -2}, [BEST])


@pytest.mark.parametrize(
    ("corner", "rule", "way", "bound"),
    [(1, "a <= 4", ">", 2), (2, "a >= 6", "<", 1.5), (3, "a >= 6", "<", -1), (4, "a <= 4", ">", 3)],
)
def test_the_product_rows_of_a_ratio(corner, rule, way, bound):
    """x = a / b lies from 0.5 to 4, and b from 2 to 4. Each row is weighed so that x cancels."""
    features = {"a": real(2, 8), "b": real(2, 4), **RATIO}
    weight = ["1/2", "1/4", "1/2", "1/4"][corner - 1]
    step = ["sum", {"score": 1, f"product for final(x)#{corner}": weight, "rule 1": weight}]
    assert is_bound(bound, [step], X, features, {"a": 5, "b": 3}, way, rules=requiring(rule))


@pytest.mark.parametrize(("depth", "refused"), [(8, False), (9, True), (500, True)])
def test_ratios_of_ratios_cannot_hang_the_checker(depth, refused):
    features = {f"r{k}": {"ratio": [f"r{k + 1}"] * 2} for k in range(depth)}
    assert (problem_fault(problem(linear(r0=1.0), features)) is not None) == refused


def test_waiting_is_a_lever_that_makes_features_drift():
    features = {"x": {"drift": "old(z) / 2"}}
    assert allowed(problem(X, features, time=TIME), {"x": 9, "z": 1}, "wait", [-1, 0, 0.5, 1, 3, 4]) == [
        0,
        1,
        3,
    ]
    assert score_after(X, features, {"x": 9, "z": 1}, {"wait": 1}, time=TIME) == 9.5
    assert is_bound(10.5, [SCORE], X, features, {"x": 9, "z": 1}, time=TIME)
    assert is_bound(9, [BEST], X, features, {"x": 9, "z": 1})


@pytest.mark.parametrize(
    ("entry", "taken"),
    [
        (integer(0, 9, max_increase_per_period=1), [0, 1, 2, 3, 4, 5]),
        (integer(0, 9, max_decrease_per_period="old(z) / 2"), [2, 3, 4, 5, 6]),
        (integer(0, 9, max_increase_per_period="-old(z)", max_decrease_per_period=1), [1, 2, 3]),
        ({"type": "ordinal", "values": [6, 3, 0, 5], "max_increase_per_period": 0.5}, [0, 3, 6]),
    ],
)
def test_the_pace_of_a_feature_in_two_periods(entry, taken):
    posed = problem(X, {"x": entry}, time=TIME)
    assert [x for x in range(7) if not action_fault(posed, {"x": 3, "z": 1}, {"x": x, "wait": 2})] == taken


def test_a_pace_is_a_row_of_a_proof():
    step = ["sum", {"score": 1, "x.max_increase_per_period": 1}]
    assert is_bound(9, [step], X, {"x": integer(0, 99, max_increase_per_period=2)}, {"x": 3}, time=TIME)


def test_a_product_has_no_rows_at_an_end_that_is_infinite():
    posed = problem(X, {"b": real(0, 1), **RATIO}, "score < -9")
    faults = [
        proof_fault(posed, {"a": -1, "b": 1}, [["sum", {f"product for final(x)#{k}": 1}]]) for k in (1, 3)
    ]
    assert "no row" in faults[0]
    assert "not negative" in faults[1]


@pytest.mark.parametrize(
    ("x_split", "b_split", "strict"), [("<=", "<=", True), ("<", "<=", False), ("<=", "<", False)]
)
def test_a_product_row_is_strict_only_between_two_open_ends(x_split, b_split, strict):
    reader = checker.Checker(problem(X, {"a": real(0, 9), "b": real(1, 4), **RATIO}))
    system = reader.system({"claim": "infeasible", "applicant": {"a": 1, "b": 1}})
    box = checker.first_case(system)
    for step in [x_split, "final(x)", 1], [b_split, "divisor(x)", 2]:
        _, box = checker.branches(system, box, step)
    rows = checker.envelope(system, box, "product for final(x)")
    assert [row.strict for row in rows.values()] == [strict, False, False, False]


def test_each_group_has_its_own_products():
    features = {
        "a": real(2, 8),
        "b": real(2, 4),
        "x#1": RATIO["x"],
        "d": real(1, 2),
        "y": {"ratio": ["c", "d"]},
    }
    step = ["sum", {"score": 1, "product for final(x#1)#1": 0.5, "rule 1": 0.5}]
    assert is_bound(
        2, [step], linear(**{"x#1": 1.0}), features, dict.fromkeys("abcd", 2), rules=requiring("a <= 4")
    )


def test_the_effect_of_a_feature_that_is_bent_by_another_effect():
    """y is 0 at both ends of a's range, and 4 in the middle."""
    effects = [
        {"source": "a", "target": "y", "curve": [[0, 0], [1, 4], [2, 0]]},
        *on_x(curve=[[0, 0], [2, 5], [4, 0]]),
    ]
    assert is_bound(5, [SCORE], X, {"a": real(0, 2)}, dict.fromkeys("axy", 0), effects=effects)


def test_a_feature_that_cannot_be_acted_on_has_no_pace():
    posed = problem(X, {"x": integer(0, 9, actionable=False, max_increase_per_period="old(z)")}, time=TIME)
    assert action_fault(posed, {"x": 3, "z": None}, {}) is None
