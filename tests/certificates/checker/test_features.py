"""The values that a feature can be moved to, and problems that cannot be read."""

import math

import pytest

from tests.certificates.checker.documents import (
    BEST,
    FLAG,
    SCORE,
    action_fault,
    additive,
    allowed,
    bins,
    curve,
    integer,
    is_bound,
    levels,
    linear,
    problem,
    proof_fault,
    proves,
    real,
    stump,
)

INDIFFERENT = additive(curve("x", slopes=[0.0], missing=0.0))
GRADES = {"type": "ordinal", "values": [3, 0, 2, 1]}
FILL = {"when_missing": {"to": 4, "cost": 1}}


@pytest.mark.parametrize(
    ("entry", "taken", "refused"),
    [
        (real(0, 1e7, step=0.01), [0.34, 1e7, 0], [0.335, 1e7 + 0.01, -0.01]),
        (real(0.1 + 0.2, 1, step=0.1), [0.30000000000000004, 0.4, 0.9, 2], [0.3, 1.0, 0.45]),
        (integer(3, 3), [3], [4]),
        (integer(3, 7), [3, 4, 7], [3.5, 8]),
        (FLAG, [0, 1], [-1, 0.5, 3]),
        (real(-10, 10, special=[-9, "n/a"]), [-9.5, 10, -10], [-9, 10.000000000000002, None]),
        ({"type": "real", "values": [1, 4, 9, -5], "min": 2, "max": 8}, [4], [1, 9, 5, -5]),
        ({"type": "integer", "values": [9, 1, 4, -5]}, [4, -5, 9], [3]),
        (integer(0, 5, immutable=True), [], [1, 2]),
        (integer(0, 5, actionable=False), [], [1, 2]),
        ({}, [], [1, 2]),
        (integer(0, 5, direction="increase"), [3, 5], [1, 6]),
        (integer(0, 5, direction="decrease"), [0, 1], [-1, 3]),
        (integer(4, 5, direction="increase"), [4], [3]),
        (integer(0, 0, direction="decrease"), [0], [1]),
        (real(-9, 9, max_increase=1, max_decrease="0.5 * old(z)"), [3, -1], [3.01, -1.01]),
        (real(0, 3, max_increase=5, max_decrease=5), [0, 3], [-1, 4]),
        (real(-9, 9, max_increase="-old(z)"), [1.5], [2.5]),
        (integer(0, 9, **FILL), [3, 4], [10]),
        (GRADES, [0, 1, 3], [4]),
        (GRADES | {"direction": "increase"}, [1], [0, 3]),
        (GRADES | {"max_decrease": 1}, [0, 1], [3]),
        (GRADES | {"max_increase": 1}, [3, 1], []),
        (GRADES | {"special": [3]}, [0], [3]),
    ],
)
def test_moves_from_2(entry, taken, refused):
    assert allowed(problem(INDIFFERENT, {"x": entry}), {"x": 2, "z": 6}, "x", taken + refused) == taken


@pytest.mark.parametrize("today", [None, -9])
def test_a_missing_value_or_a_special_code_can_only_be_filled_in(today):
    for entry, taken in ({}, []), (FILL, [4]), (FILL | {"actionable": False}, []):
        posed = problem(INDIFFERENT, {"x": integer(0, 9, **entry)}, special=[-9])
        assert allowed(posed, {"x": today}, "x", [0, 1, 3, 4, None]) == taken
        scorer = additive(curve("x", slopes=[2.0], missing=-18.0))
        features = {"x": integer(0, 9, **entry)}
        assert is_bound(8 if taken else -18, [BEST], scorer, features, {"x": today}, special=[-9])
        assert is_bound(-18, [BEST], scorer, features, {"x": today}, "<", special=[-9])


def test_a_features_own_special_codes_replace_the_problems_and_a_lever_has_none():
    for entry, taken in ({}, [1, 3]), ({"special": [3, 1]}, [2]), ({"start": 0}, [1, 2, 3]):
        posed = problem(INDIFFERENT, {"x": integer(0, 9, **entry)}, special=[2])
        assert allowed(posed, {"x": 0}, "x", [1, 2, 3]) == taken


def test_today_is_a_value_even_outside_the_bounds():
    assert is_bound(20, [SCORE], linear(x=1.0), {"x": integer(0, 9)}, {"x": 20})
    assert is_bound(2.5, [SCORE], linear(x=1.0), {"x": integer(0, 9, direction="decrease")}, {"x": 2.5})
    assert is_bound(7, [SCORE], linear(x=1.0), {"x": integer(0, 9, start=7, direction="decrease")}, {})


def test_moves_between_levels():
    scorer = additive(levels("g", {"a": 0.0, "c": 0.0}, other=0.0, missing=0.0))
    entry = {
        "type": "category",
        "values": ["a", "b"],
        "special": ["n/a"],
        "when_missing": {"to": "d", "cost": 1},
    }
    posed, names = problem(scorer, {"g": entry}), ["a", "b", "c", "d", "n/a", "other"]
    assert allowed(posed, {"g": "unheard of"}, "g", names) == ["a", "b"]
    assert allowed(posed, {"g": None}, "g", names) == ["d"]
    assert allowed(posed, {"g": "n/a"}, "g", names) == ["d", "n/a"]


def test_an_unknown_feature_cannot_be_acted_on():
    assert action_fault(problem(INDIFFERENT, {}), {"x": 0}, {"y": 1}) == "y cannot be acted on"
    assert "malformed" in action_fault(problem(INDIFFERENT, {}), {"x": 0}, None)


def test_an_ordinal_must_hold_one_of_its_levels():
    assert "none of its levels" in proof_fault(
        problem(linear(x=1.0), {"x": GRADES}, "score > 9"), {"x": 5}, [SCORE]
    )


def test_max_changes_counts_features_but_not_waiting():
    posed = problem(
        linear(a=1.0, b=1.0),
        {"a": FLAG, "b": FLAG},
        max_changes=1,
        time={"name": "wait", "horizon": 2, "cost": 1},
    )
    assert action_fault(posed, {"a": 0, "b": 0}, {"a": 1, "b": 0, "wait": 2}) is None
    assert action_fault(posed, {"a": 0, "b": 0}, {"a": 1, "b": 1}) == "max_changes is not met"
    assert action_fault(posed | {"max_changes": 0}, {"a": 0, "b": 0}, {"a": 1}) == "max_changes is not met"
    step = ["sum", {"score": 1, "max_changes": 1}]
    assert is_bound(1, [step], posed["model"], posed["features"], {"a": 0, "b": 0}, max_changes=1)


@pytest.mark.parametrize(
    ("path", "value", "fault"),
    [
        (["format"], "other", "not a stored problem"),
        (["version"], 2, "upgrade"),
        (["model", "noise"], -0.5, "noise"),
        (["model", "form", "divisor"], 0, "divisor"),
        (["model", "form", "precision"], "float16", "malformed"),
        (["model", "form", "trees", 0, "left", 0], 0, "do not form a tree"),
        (["model", "form", "trees", 0, "value", 0], math.nan, "malformed"),
        (["model", "form", "trees", 0, "value"], [5.0, -1.0, 1.0, 1.0], "malformed"),
        (["model", "inputs", 0, "edges"], [2, 1], "do not rise"),
        (["model", "inputs"], [curve("x"), curve("x", function="log")], "curved"),
        (["model", "inputs"], [levels("x", {"3": 1.0})], "lists no levels"),
        (["model", "inputs"], [curve("x"), bins("x", [9.0], [0.0, 9.0], blur=0.5)], "blurred"),
        (["interventions"], "other", "malformed"),
        (["features", "x", "max_increase"], "old(x) + 0 * x", "old(...)"),
        (["effects"], [{"source": "x", "target": "y", "per_unit": "changed(x)"}], "old(...)"),
        (["features", "x", "step"], -1, "grid"),
        (["features", "x", "step"], 0, "grid"),
        (["features", "x", "max"], -1, "grid"),
        (["effects"], [{"source": "x", "target": "x", "per_unit": 1}], "malformed"),
    ],
)
def test_a_problem_that_flipsets_would_refuse(path, value, fault):
    part = document = problem(stump(5.0), {"x": integer(0, 4)})
    assert proves(document, {"x": 3}, [SCORE])
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    assert fault in proof_fault(document, {"x": 3}, [SCORE])
