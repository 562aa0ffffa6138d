"""What rules mean, for one action and inside a proof."""

import pytest

from tests.certificates.checker.documents import (
    BEST,
    FLAG,
    action_fault,
    additive,
    allowed,
    integer,
    is_bound,
    levels,
    linear,
    problem,
    proof_fault,
    proves,
    requiring,
)

HOME = {"type": "category", "values": ["owns", "rents", "other"]}
GRADE = {"type": "ordinal", "values": ["low", "mid", "high"]}
DIGIT = integer(0, 9)


def taken(rule, features=(), today=(), **keys):
    """The values from 0 to 9 that y, which is 5 today, can have under a rule."""
    rule = {"require": rule} if isinstance(rule, str) else rule
    posed = problem(linear(y=0.0), {"y": DIGIT, **dict(features)}, rules=[rule], **keys)
    applicant = {"y": 5, "z": 4, **dict(today)}
    found = allowed(posed, applicant, "y", range(10))
    assert proves(posed, applicant, [BEST]) == (not found)
    return found


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("y <= 2", [0, 1, 2]),
        ("y < 2", [0, 1]),
        ("y >= 8", [8, 9]),
        ("y > 8", [9]),
        ("y > 9", []),
        ("y == 3", [3]),
        ("2 * y != y + 1", [0, *range(2, 10)]),
        ("`y` / 2 == 1.5", [3]),
        ("y / 1 == .3e1", [3]),
        ("-y + 1 - (2 - old(z)) * 3 == +4", [3]),
        ("y * max(old(z), 2, 1) == min(8, 12) + abs(-4)", [3]),
        ("action(y) == -2", [3]),
        ("change(y) == 2", [7]),
        ("old(y) + y == 8", [3]),
        ("changed(y) == 0", [5]),
        ("y == '3'", [3]),
        ("'2' > y", [0, 1]),
        ("y - y > 0", []),
        ("1 >= 2", []),
        ("0 * y + y == 3", [3]),
        ("y" + " + y" * 1199 + " == 3600", [3]),
        ("y == 3".rjust(20_000), [3]),
    ],
    ids=lambda value: value.strip()[:40] if isinstance(value, str) else "",
)
def test_comparisons(text, values):
    assert taken(text) == values


@pytest.mark.parametrize(
    ("operator", "values"),
    [
        ("<=", [4, 5]),
        ("<", [3, 4, 5]),
        (">=", [0, 1, 2]),
        (">", [0, 1, 2, 3]),
        ("==", [0, 1, 2, 4, 5]),
        ("!=", [3]),
    ],
)
def test_a_rule_applies_only_when_all_its_conditions_hold(operator, values):
    rule = {"require": "1 >= 2", "when": [f"y {operator} 3", "old(z) == 4"]}
    assert taken(rule, {"y": integer(0, 5)}) == values
    assert taken(rule, today={"z": 0}) == [*range(10)]


@pytest.mark.parametrize(
    ("require", "when", "values"),
    [
        ("y <= 1", [], [0, 1, 2, 3, 4, 5]),
        ("y > 7", [], [5, 6, 7, 8, 9]),
        ("y >= 3", [], [3, 4, 5, 6, 7, 8, 9]),
        ("y == 3", [], [1, 2, 3, 4, 5]),
        ("y == '7'", [], [5, 6, 7, 8, 9]),
        ("y != 5", [], [*range(10)]),
        ("y != 3", [], [0, 1, 2, *range(4, 10)]),
        ("y + 9 * changed(y) + action(y) <= 1", [], [0, 5]),
        ("y <= 1", ["y >= 4"], [0, 1, 2, 3, 4, 5]),
        ("y <= 1", ["y <= 4", "y >= 0"], [0, 1, 5, 6, 7, 8, 9]),
    ],
)
def test_a_rule_that_is_broken_today_may_stay_broken_but_no_further(require, when, values):
    assert taken({"require": require, "when": when, "if_broken": "no_worse"}) == values


@pytest.mark.parametrize(
    ("entry", "text", "levels_taken"),
    [
        (HOME, 'g == "rents"', ["rents"]),
        (HOME, 'g != "rents"', ["owns", "other"]),
        (HOME, "'other' == g", ["other"]),
        (HOME, 'g == "boat"', []),
        (GRADE, 'g >= "mid"', ["mid", "high"]),
        (GRADE, '"mid" > g', ["low"]),
        (GRADE, '"mid" < g', ["high"]),
    ],
)
def test_tests_of_a_level(entry, text, levels_taken):
    posed = problem(linear(), {"g": entry}, rules=requiring(text))
    applicant = {"g": entry["values"][0]}
    assert allowed(posed, applicant, "g", entry["values"]) == levels_taken


@pytest.mark.parametrize(("operator", "top"), [("==", 1), ("!=", 2)])
def test_a_test_of_a_level_is_one_row(operator, top):
    scorer = additive(levels("g", {"owns": 2.0, "rents": 1.0 if operator == "==" else 5.0, "other": 0.0}))
    step, rules = ["sum", {"score": 1, "rule 1": 9}], requiring(f"g {operator} 'rents'")
    assert is_bound(top, [step], scorer, {"g": HOME}, {"g": "other"}, rules=rules)


def test_a_column_that_only_rules_name_holds_text():
    posed = problem(linear(), {}, rules=requiring("old(g) != 'boat'", "old(g) != 'van'"))
    assert [action_fault(posed, {"g": g}, {}) for g in ("van", "tent")] == ["rule 2 is not met", None]


def test_a_number_in_quotes_does_not_make_a_column_text():
    posed = problem(linear(x=1.0), {}, "score >= 3", rules=requiring("x == '3'"))
    assert action_fault(posed, {"x": 3}, {}) is None
    listed = problem(linear(), {"x": {"type": "real", "values": [7, 3]}}, rules=requiring("x < '5'"))
    assert allowed(listed, {"x": 7}, "x", [3, 7]) == [3]


@pytest.mark.parametrize(
    ("kind", "pairs"),
    [
        ("one_hot", [(0, 1), (1, 0)]),
        ("at_most_one", [(0, 0), (0, 1), (1, 0)]),
        ("thermometer", [(0, 0), (1, 0), (1, 1)]),
    ],
)
def test_encodings(kind, pairs):
    posed = problem(linear(), {"a": FLAG, "b": FLAG}, rules=[{kind: ["a", "b"]}])
    moves = [(a, b) for a in (0, 1) for b in (0, 1)]
    assert [(a, b) for a, b in moves if not action_fault(posed, {"a": 1, "b": 0}, {"a": a, "b": b})] == pairs


def test_an_effect_must_keep_a_member_of_an_encoding_from_0_to_1():
    for member in "ab":
        effects = [{"source": "y", "target": member, "per_unit": 1}]
        assert taken({"at_most_one": ["a", "b"]}, today={"a": 0, "b": 0}, effects=effects) == [5, 6]
    assert taken({"thermometer": ["a"]}, today={"a": 0}, effects=[effects[0] | {"target": "a"}]) == [5, 6]


def test_transitions():
    moves = [
        ([5, "tent"], [7, "owns"]),
        ([5, "tent"], [6, "tent"]),
        ([5, "van"], [8, "owns"]),
        ([4, "tent"], [9, "owns"]),
    ]
    rule = {"features": ["y", "g"], "transitions": [{"from": old, "to": new} for old, new in moves]}
    posed = problem(linear(y=1.0), {"y": DIGIT, "g": HOME}, rules=[rule])
    actions = [{"y": y} | g for y in range(10) for g in ({}, {"g": "owns"}, {"g": "rents"})]
    found = [action for action in actions if not action_fault(posed, {"y": 5, "g": "tent"}, action)]
    assert found == [{"y": 5}, {"y": 6}, {"y": 7, "g": "owns"}]
    assert is_bound(7, [BEST], posed["model"], posed["features"], {"y": 5, "g": "tent"}, rules=[rule])
    assert is_bound(5, [BEST], posed["model"], posed["features"], {"y": 5, "g": "cave"}, rules=[rule])


@pytest.mark.parametrize(
    ("text", "features", "today"),
    [
        ("y <= old(z)", {}, {"z": None}),
        ("y <= z", {"z": {"special": [4]}}, {}),
        ("y <= 1 / old(z)", {}, {"z": 0}),
        ("y <= action(z)", {"z": integer(0, 9, when_missing={"to": 1, "cost": 1})}, {"z": None}),
        ("y <= change(r)", {"r": {"ratio": ["y", "z"]}}, {"z": None}),
    ],
)
def test_a_rule_that_cannot_be_worked_out_proves_nothing_unless_it_is_skipped(text, features, today):
    posed = problem(linear(), {"y": DIGIT, **features}, "score > 0", rules=requiring(text))
    assert proof_fault(posed, {"y": 5, "z": 4} | today, [BEST]).startswith("applicant")
    assert taken({"require": text, "if_missing": "skip"}, features, today) == [*range(10)]


def test_a_frozen_feature_does_not_change():
    assert taken("y == action(z) + change(z) + changed(z)", {"z": DIGIT}, {"z": None}) == [0]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("y ** 2 <= 1", "malformed"),
        ("y % 2 <= 1", "holds '%'"),
        ("y <= 1".rjust(20_001), "too long"),
        ("(" * 5000 + "y" + ")" * 5000 + " <= 1", "malformed"),
        ("y * y <= 1", "not linear"),
        ("1 / y <= 1", "malformed"),
        ("max(y, 1) <= 1", "malformed"),
        ("exec(1) <= 1", "malformed"),
        ("0 <= y <= 1", "cannot be read"),
        ("(y, y) <= 1", "cannot be read"),
    ],
    ids=lambda value: value.strip()[:20],
)
def test_a_rule_that_cannot_be_read(text, fault):
    posed = problem(linear(), {"y": DIGIT}, "score > 0", rules=requiring(text))
    assert fault in proof_fault(posed, {"y": 5}, [BEST])


def test_an_encoding_is_a_row_of_a_proof_and_needs_its_members():
    scorer, features = linear(a=1.0, b=1.0), {"a": FLAG, "b": FLAG}
    step, rules = ["sum", {"score": 1, "rule 1": 1}], [{"at_most_one": ["a", "b"]}]
    assert is_bound(1, [step], scorer, features, {"a": 0, "b": 0}, rules=rules)
    assert "needs a" in action_fault(problem(linear(), features, rules=rules), {"a": None, "b": 0}, {})


def test_a_transition_needs_a_value_for_each_feature():
    rule = {"features": ["a", "b"], "transitions": [{"from": [0, 0], "to": [1]}]}
    assert "malformed" in action_fault(
        problem(linear(), {"a": FLAG}, rules=[rule]), {"a": 0, "b": 0}, {"a": 1}
    )


def test_the_rules_of_every_group_count():
    posed = problem(linear(), {"a": FLAG, "b": FLAG}, rules=requiring("a <= 0", "b <= 0"))
    assert action_fault(posed, {"a": 0, "b": 0}, {"a": 1, "b": 1}) == "rule 1 is not met"
    assert action_fault(posed, {"a": 0, "b": 0}, {"b": 1}) == "rule 2 is not met"
