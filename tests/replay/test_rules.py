"""Each rule, effect and robustness setting accepts just the actions that docs/rules.md says."""

import math
import operator
from itertools import product

import pytest

import flipsets
from flipsets.certificates import Certifier
from flipsets.models import UNDEFINED, Additive, Curve, Input, Levels, Model, Trees
from flipsets.models.forms import join_trees
from tests.examples import integer, problem, real
from tests.replay.support import assert_accepts, run, stump, today, verdicts, with_model

SMALL = integer(0, 4)
BOOLEAN = {"type": "boolean"}
GRADES = ["low", "mid", "high"]
COMPARISONS = {
    ">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt, "==": operator.eq, "!=": operator.ne,
}  # fmt: skip


def indifferent(features, *others, approve="score >= 0", **settings):
    """A problem whose model approves anything."""
    inputs = (
        Input(
            name,
            Levels({}, 0.0, 0.0)
            if features.get(name, {}).get("values") == GRADES
            else Curve(slopes=(0.0,), missing=0.0),
        )
        for name in (*features, *others)
    )
    return with_model(Model(tuple(inputs), Additive()), features, approve, **settings)


def ruled(rule, features=None, *others):
    return indifferent(features or {"x": SMALL, "y": SMALL}, *others, rules=[rule])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x + 2 * y >= 7", lambda x, y: x + 2 * y >= 7),
        ("x * 2 - y / 4 >= 3.5", lambda x, y: 2 * x - y / 4 >= 3.5),
        ("x + x - y - 1 + y >= 4", lambda x, y: x >= 3),
        ("action(x) >= change(y) + 1", lambda x, y: x - 1 >= y - 1),
        ("changed(x) + changed(y) + changed(z) == 1", lambda x, y: (x != 1) + (y != 2) == 1),
        ("x + action(z) + change(z) >= z + 5", lambda x, y: x >= 2),
        ("x * old(z) + old(y) * y >= 0", lambda x, y: 2 * y >= 3 * x),
        ("x >= old(z) * old(z) - old(y) * 3", lambda x, y: x >= 3),
        ("x >= (old(x) + old(y)) * (old(y) - 1)", lambda x, y: x >= 3),
        ("x / old(y) >= 0.75", lambda x, y: x >= 2),
        ("x >= abs(old(z))", lambda x, y: x >= 3),
        ("x >= abs(old(y))", lambda x, y: x >= 2),
        ("x >= min(old(y), 3)", lambda x, y: x >= 2),
        ("x >= max(old(y), 3)", lambda x, y: x >= 3),
    ],
)
def test_terms(text, expected):
    assert_accepts(ruled({"require": text}, None, "z"), {"x": 1, "y": 2, "z": -3}, expected)


@pytest.mark.parametrize("symbol", COMPARISONS)
def test_a_rule_applies_when_all_its_conditions_hold(symbol):
    stated = ruled({"when": [f"x {symbol} 2", "y >= 1"], "require": "y >= 3"})
    assert_accepts(
        stated, {"x": 0, "y": 0}, lambda x, y: y >= 3 or not (COMPARISONS[symbol](x, 2) and y >= 1)
    )


@pytest.mark.parametrize("symbol", COMPARISONS)
@pytest.mark.parametrize("level", GRADES)
def test_levels_of_an_ordinal(symbol, level):
    stated = ruled({"require": f'g {symbol} "{level}"'}, {"g": {"type": "ordinal", "values": GRADES}})
    assert_accepts(stated, {"g": "low"}, lambda g: COMPARISONS[symbol](GRADES.index(g), GRADES.index(level)))


@pytest.mark.parametrize("symbol", ["==", "!="])
def test_levels_of_a_category_and_quoted_numbers(symbol):
    stated = ruled({"require": f'g {symbol} "mid"'}, {"g": {"type": "category", "values": GRADES}})
    assert_accepts(stated, {"g": "other"}, lambda g: COMPARISONS[symbol](g, "mid"))
    stated = ruled({"require": f'x {symbol} "2"'}, {"x": real(0, 4, step=0.25)})
    assert_accepts(stated, {"x": 0}, lambda x: COMPARISONS[symbol](x, 2))


def test_a_category_can_be_counted_as_changed():
    stated = ruled({"require": "changed(g) <= x"}, {"g": {"type": "category", "values": GRADES}, "x": SMALL})
    assert_accepts(stated, {"g": "low", "x": 0}, lambda g, x: (g != "low") <= x)


@pytest.mark.parametrize("symbol", COMPARISONS)
@pytest.mark.parametrize("start", [1, 3, 5])
def test_a_broken_rule_may_get_no_worse(symbol, start):
    def excess(x):
        return {">": 3 - x, "<": x - 3, "=": abs(x - 3), "!": 0}[symbol[0]]

    stated = ruled({"require": f"x {symbol} 3", "if_broken": "no_worse"}, {"x": integer(0, 6)}, "z")
    holds = COMPARISONS[symbol]
    assert_accepts(
        stated,
        {"x": start, "z": 0},
        lambda x: holds(x, 3) or (not holds(start, 3) and excess(x) <= excess(start)),
    )
    assert today(stated.replace(approve="score > 0"), {"x": start, "z": 0}).broken[f"x {symbol} 3"] != holds(
        start, 3
    )


@pytest.mark.parametrize("applied", [0, 1])
def test_only_a_rule_that_applied_today_was_broken(applied):
    stated = ruled({"when": "y >= 1", "require": "x + action(y) >= 4", "if_broken": "no_worse"})
    assert_accepts(
        stated, {"x": 2, "y": applied}, lambda x, y: y < 1 or x + y - applied >= (2 if applied else 4)
    )


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("one_hot", lambda a, b, c: a + b + c == 1),
        ("at_most_one", lambda a, b, c: a + b + c <= 1),
        ("thermometer", lambda a, b, c: a >= b >= c),
    ],
)
def test_encodings(kind, expected):
    features = {"a": BOOLEAN, "b": integer(0, 1), "c": {"type": "real", "values": [0, 1]}}
    assert_accepts(ruled({kind: ["a", "b", "c"]}, features), {"a": 1, "b": 0, "c": 0}, expected)


def test_an_effect_keeps_an_encoding_from_0_to_1():
    effects = [{"source": "x", "target": target, "per_unit": 1} for target in "ab"]
    stated = indifferent({"x": SMALL}, "a", "b", rules=[{"thermometer": ["a", "b"]}], effects=effects)
    assert_accepts(stated, {"x": 2, "a": 0, "b": 0}, lambda x: x in (2, 3))


def test_transitions():
    moves = [{"from": [1, "low"], "to": [2, "mid"]}, {"from": [0, "low"], "to": [3, "high"]}]
    features = {"x": SMALL, "g": {"type": "category", "values": GRADES}}
    stated = ruled({"features": ["x", "g"], "transitions": moves}, features)
    assert_accepts(stated, {"x": 1, "g": "low"}, lambda x, g: (x, g) in ((1, "low"), (2, "mid")))


@pytest.mark.parametrize(
    ("term", "entry", "needed"),
    [
        ("z", {}, True),
        ("old(z)", {}, True),
        ("action(z)", {}, False),
        ("change(z)", {}, False),
        ("changed(z)", {}, False),
        ("action(z)", {"when_missing": {"to": 1, "cost": 1}}, True),
        ("changed(z)", {"when_missing": {"to": 1, "cost": 1}}, False),
    ],
)
@pytest.mark.parametrize("lacking", [None, -9])
def test_a_rule_that_needs_a_missing_value_is_skipped_or_the_row_invalid(term, entry, needed, lacking):
    features, rule = {"x": SMALL, "z": SMALL | {"special": [-9]} | entry}, {"require": f"x >= 3 + {term}"}
    row = {"x": 0, "z": lacking}
    assert bool(today(ruled(rule, features), row).faults) == needed
    assert verdicts(ruled(rule, features), {"x": 0, "z": None}, {"x": 2}) == [False]
    stated = ruled(rule | {"if_missing": "skip"}, features)
    assert not today(stated, row).faults
    assert verdicts(stated, row, {"x": 2}, {"x": 3}) == [needed, True]
    assert verdicts(stated, {"x": 0, "z": 0}, {"x": 2}, {"x": 3}) == [False, True]


def test_a_rule_on_a_ratio_needs_both_its_parts():
    features = {"x": SMALL, "y": SMALL, "q": {"ratio": ["x", "y"]}}
    for text in ("q >= 9", "change(q) >= 9"):
        for row in ({"x": None, "y": 1}, {"x": 1, "y": None}):
            assert not today(ruled({"require": text}, features), {"x": 1, "y": 1}).faults
            assert "needs a value" in today(ruled({"require": text}, features), row).faults[0]
            assert verdicts(ruled({"require": text, "if_missing": "skip"}, features), row, {}) == [True]


@pytest.mark.parametrize(
    ("title", "settings"),
    [
        ("the rule 'r'", {"rules": [{"name": "r", "require": "x <= 1 / old(z)"}]}),
        ("the knock-out rule 'x <= 1 / old(z)'", {"approve": ["score >= 0", "x <= 1 / old(z)"]}),
        ("the effect of x on y", {"effects": [{"source": "x", "target": "y", "per_unit": "1 / old(z)"}]}),
        ("features.x.max_increase", {"x": {"max_increase": "1 / old(z)"}}),
    ],
)
def test_an_amount_needs_its_values_and_a_divisor(title, settings):
    others = {key: value for key, value in settings.items() if key != "x"}
    others["rules"] = [*others.get("rules", []), {"require": "y >= 0"}]
    stated = problem({"x": 1}, {"x": SMALL | settings.get("x", {}), "y": {}, "z": {}}, **others)
    faults = [today(stated, {"x": 0, "y": 0, "z": z}).faults.get(0) for z in (1, None, 0)]
    assert faults == [None, f"z is missing: {title} needs a value", f"z is 0: {title} divides by zero"]


def test_a_limit_on_a_frozen_feature_needs_nothing():
    limits = {"max_increase": "old(z)", "max_increase_per_period": "old(z)"}
    stated = indifferent({"x": SMALL | limits, "y": SMALL}, time={"horizon": 1, "cost": 1})
    row = {"x": None, "y": 0, "z": None}
    assert not today(stated, row).faults
    assert verdicts(stated, row, {"y": 1}) == [True]


@pytest.mark.parametrize("start", [-1, 2, 6, None])
def test_a_domain_limits_the_final_value(start):
    effects = [{"source": "x", "target": "y", "per_unit": 1}]
    stated = indifferent({"x": integer(-4, 4), "y": {"domain": [0, 4]}}, effects=effects)
    assert_accepts(
        stated, {"x": 0, "y": start}, lambda x: start is None or min(0, start) <= start + x <= max(4, start)
    )


@pytest.mark.parametrize("most", [1, 2, 3])
def test_max_changes_leaves_waiting_out(most):
    stated = indifferent(dict.fromkeys("abc", BOOLEAN), max_changes=most, time={"horizon": 1, "cost": 1})
    assert_accepts(stated, dict.fromkeys("abc", 0), lambda a, b, c, wait: a + b + c <= most)


@pytest.mark.parametrize("values", [[0, 1, 2, 3, 4], [50, 10, 40, 20, 30], None])
def test_a_pace_is_for_each_period_and_by_rank(values):
    entry = {"type": "ordinal", "values": values or GRADES} if values != [0, 1, 2, 3, 4] else SMALL
    paces = {"max_increase_per_period": 1, "max_decrease_per_period": "old(z) / 2"}
    stated, levels = indifferent({"x": entry | paces}, time={"horizon": 2, "cost": 1}), values or GRADES
    assert_accepts(stated, {"x": levels[1], "z": 1}, lambda x, wait: -wait / 2 <= levels.index(x) - 1 <= wait)


def final_values(effect, row, *moves, x=None, **settings):
    features = {"x": x or real(-9, 9, special=[-7]), "y": integer(0, 99, special=[-7])}
    stated = indifferent(features, "z", effects=[{"source": "x", "target": "y", **effect}], **settings)
    assert not today(stated, {"z": 3} | row).faults
    return run(stated, {"z": 3} | row, *moves).items.final[1].tolist()


CURVE = [[0, 1], [2, 5], [5, 6.5]]


@pytest.mark.parametrize(
    ("effect", "added"),
    [
        ({"per_unit": 0.1}, [-0.2, 0, 0.1, 0.3, 0.7]),
        ({"per_unit": "old(z) / 2"}, [-3, 0, 1.5, 4.5, 10.5]),
        ({"per_unit": "old(z) / 2", "if_missing": "skip"}, [-3, 0, 1.5, 4.5, 10.5]),
        ({"curve": CURVE}, [-2, 0, 2, 3, 3.5]),
        ({"curve": CURVE, "of": "change"}, [0, 0, 2, 4.5, 5.5]),
        ({"table": {1: 2, 4: 7}}, [-2, 0, -2, 5, -2]),
    ],
)
def test_effects(effect, added):
    moves = [{"x": x} for x in (-1, 1, 2, 4, 8)]
    assert final_values(effect, {"x": 1, "y": 10}, *moves) == [10 + amount for amount in added]
    assert final_values(effect, {"x": 1, "y": -7}, {"x": 4}) == [-7]
    for lacking in (None, -7):
        assert final_values(effect, {"x": lacking, "y": 10}, {}, {"x": 4}) == [10, 10]


@pytest.mark.parametrize("lacking", [None, -7])
def test_an_effect_with_no_rate_can_be_skipped(lacking):
    effect, row = {"per_unit": "old(z)", "if_missing": "skip"}, {"x": 1, "y": 10, "z": lacking}
    assert final_values(effect, row, {"x": 4}, special=[-7]) == [10]


def test_a_table_of_levels():
    row, x = {"x": "mid", "y": 10}, {"type": "category", "values": GRADES}
    assert final_values({"table": {"mid": 1, "high": 5}}, row, *({"x": g} for g in GRADES), x=x) == [
        9,
        10,
        14,
    ]


@pytest.mark.parametrize(("interventions", "expected"), [("additive", [13, 23]), ("structural", [13, 20])])
def test_acting_on_a_target(interventions, expected):
    moves, row = ({"x": 4}, {"x": 4, "y": 20}), {"x": 1, "y": 10}
    assert final_values({"per_unit": 1}, row, *moves, interventions=interventions) == expected


def test_effects_chain_and_enter_rules():
    effects = [{"source": "x", "target": "y", "per_unit": 2}, {"source": "y", "target": "z", "per_unit": 3}]
    rules = [{"require": "change(z) + action(y) == 12"}]
    stated = indifferent({"x": SMALL, "y": SMALL}, "z", effects=effects, rules=rules)
    assert_accepts(stated, {"x": 0, "y": 0, "z": 5}, lambda x, y: 3 * (2 * x + y) + y == 12)


def test_a_drift_adds_up_over_the_wait():
    stated = indifferent({"x": SMALL, "y": {"drift": "old(z)"}}, time={"horizon": 2, "cost": 1})
    assert run(stated, {"x": 0, "y": 1, "z": 3}, {"wait": 2}).items.final[1].item() == 7


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("q <= 150", lambda x, y: 2 * x <= 3 * y),
        ("2 * q > 50 + old(q)", lambda x, y: 2 * x > y),
        ("change(q) >= 50", lambda x, y: x >= y),
        ("q + x <= 151.5", lambda x, y: 100 * x / y + x <= 151.5),
    ],
)
def test_a_ratio_is_of_final_values_and_keeps_its_divisor_positive(text, expected):
    features = {"x": SMALL, "y": integer(-1, 4), "q": {"ratio": ["x", "y"], "times": 100}}
    stated = indifferent(features, rules=[{"require": text}])
    points = list(product(range(5), range(-1, 5)))
    found = verdicts(stated, {"x": 1, "y": 2}, *({"x": x, "y": y} for x, y in points))
    assert found == [y > 0 and expected(x, y) for x, y in points]


def test_a_rule_on_one_ratio_is_decided_in_floats():
    features = {"x": SMALL, "y": integer(1, 4), "q": {"ratio": ["x", "y"]}}
    assert_accepts(ruled({"require": "q <= 1.5"}, features), {"x": 1, "y": 2}, lambda x, y: 2 * x <= 3 * y)


@pytest.mark.parametrize("row", [{"x": -7, "y": 1}, {"x": 1, "y": -7}, {"x": 1, "y": None}])
def test_a_ratio_of_a_missing_part_is_missing(row):
    model = Model((Input("q", Curve(missing=5.0)),), Additive())
    stated = with_model(
        model, {"x": SMALL, "y": SMALL, "q": {"ratio": ["x", "y"]}}, "score >= 4", special=[-7]
    )
    found = run(stated, row, {})
    assert (found.accepted.item(), found.items.score.item()) == (True, 5)
    assert run(stated, {"x": 1, "y": 2}, {"x": 3}).items.score.item() == 1.5
    assert Certifier not in stated.cache


@pytest.mark.parametrize("missing", [UNDEFINED, 9.0])
def test_a_line_of_a_value_with_effects(missing):
    model = Model((Input("y", Curve(offsets=(1.0,), slopes=(2.0,), missing=missing)),), Additive(0.5))
    effects = [{"source": "x", "target": "y", "per_unit": 3}]
    stated = with_model(model, {"x": SMALL, "y": SMALL}, "score >= 0", effects=effects)
    assert run(stated, {"x": 0, "y": 1}, {"x": 1, "y": 2}).items.score.item() == 11.5
    assert verdicts(stated, {"x": 0, "y": None}, {"x": 1}) == [missing == 9]


@pytest.mark.parametrize("values", [{"low": 1, "mid": 2, "high": 3}, {"low": 1, "high": 3}, {"mid": 2}])
def test_points_of_levels(values):
    features, levels = {"g": {"type": "category", "values": GRADES}}, Levels(values, 7.0, 9.0)
    tree = ([0, -1, -1], [2.5, 0.0, 1.0], [1, -1, -1], [2, -1, -1], [False] * 3)
    for form, score in ((Additive(), float), (Trees(join_trees([tree])), lambda points: points > 2.5)):
        stated = with_model(Model((Input("g", levels),), form), features, "score >= 0")
        for cell, points in (("other", 7), (None, 9)):
            found = run(stated, {"g": cell}, {}, *({"g": g} for g in GRADES)).items.score.tolist()
            assert found == [*map(score, (points, *(values.get(g, 7) for g in GRADES)))]


@pytest.mark.parametrize(
    ("curve", "expected"),
    [
        (Curve(missing=math.nan), [0, 1, 1]),
        (Curve(missing=0.0), [0, 1, 0]),
        (Curve((2.0,), (1.0, 0.0), (0.0, 0.0), missing=math.nan), [1, 0, 1]),
    ],
)
def test_what_a_tree_reads(curve, expected):
    stated = with_model(Model((Input("y", curve),), stump(0.5).form), {"y": SMALL}, "score >= 1")
    assert [*(verdicts(stated, {"y": y}, {})[0] for y in (0, 3, None))] == expected


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("robust", "loss"),
    [
        ({"threshold": 1.5}, lambda x, y: 1.5),
        ({"intercept": 1.5}, lambda x, y: 1.5),
        ({"coefficients": {"x": 0.5, "y": 0}}, lambda x, y: 0.5 * abs(x)),
        ({"relative": 0.25}, lambda x, y: 0.25 * (abs(2 * x) + abs(3 * y))),
    ],
)
def test_robustness(sign, robust, loss):
    features, approve = dict.fromkeys("xy", real(-4, 4, step=0.5)), f"score {'>=' if sign > 0 else '<='} 2"
    stated = problem({"x": 2, "y": -3}, features, approve, intercept=1, robust=robust)
    assert_accepts(stated, {"x": 0, "y": 0}, lambda x, y: sign * (2 * x - 3 * y - 1) >= loss(x, y))
    assert not today(stated, {"x": 2, "y": 1}).denied.item()


def test_every_robust_model_must_approve():
    robust = {"models": [flipsets.linear_model({"x": -1}, 5)]}
    stated = problem({"x": 1}, {"x": SMALL}, "score >= 2", robust=robust)
    assert_accepts(stated, {"x": 0}, lambda x: x in (2, 3))
    assert run(stated, {"x": 0}, {"x": 4}).items.score.item() == 4


def test_an_action_must_clear_a_blurred_edge():
    blurred = Input("y", Curve((2.0,), (0.0, 1.0), (0.0, 0.0), blur=0.5))
    model = Model((blurred, Input("x"), Input("g", Levels({"low": 0.0}))), Additive())
    for approve, expected in (("score >= 1", lambda y: y >= 2.5), ("score <= 0", lambda y: y < 1.5)):
        stated = with_model(model, {"y": real(0, 4, step=0.25)}, approve)
        assert_accepts(stated, {"y": 0, "x": 0, "g": "low"}, expected)


CATEGORY = {"type": "category", "values": GRADES}
RATIO = {"x": SMALL, "y": SMALL, "q": {"ratio": ["x", "y"]}}


@pytest.mark.parametrize(
    ("features", "settings", "message"),
    [
        ({"g": CATEGORY}, {"rules": [{"require": "g >= 1"}]}, r"rules\[1\]: g holds text"),
        ({"g": CATEGORY}, {"rules": [{"require": 'g >= "mid"'}]}, "have an order"),
        ({"g": CATEGORY | {"type": "ordinal"}}, {"rules": [{"require": 'g >= "top"'}]}, "have an order"),
        ({"x": {"type": "ordinal", "values": [1, 2]}}, {"rules": [{"require": 'x >= "1"'}]}, "have an order"),
        (
            {"g": {"type": "ordinal", "actionable": False}},
            {"rules": [{"require": 'g >= "1"'}]},
            "have an order",
        ),
        ({"x": SMALL}, {"rules": [{"require": 'x == "mid"'}]}, "x holds numbers"),
        (
            {"g": CATEGORY, "x": SMALL},
            {"effects": [{"source": "g", "target": "x", "table": {"top": 1}}]},
            "on x: g has no level 'top'",
        ),
        (
            {"g": CATEGORY, "x": SMALL},
            {"effects": [{"source": "g", "target": "x", "per_unit": 1}]},
            "g holds text",
        ),
        (
            {"g": CATEGORY, "x": SMALL},
            {"effects": [{"source": "g", "target": "x", "curve": CURVE}]},
            "g holds text",
        ),
        ({"g": CATEGORY, "x": SMALL, "q": {"ratio": ["g", "x"]}}, {}, "g holds text"),
        (
            RATIO | {"z": SMALL},
            {"effects": [{"source": "q", "target": "z", "per_unit": 1}]},
            "a ratio cannot",
        ),
        ({"x": SMALL}, {"rules": [{"one_hot": ["x"]}]}, "needs type = 'boolean'"),
        ({"x": real(0, 1)}, {"rules": [{"one_hot": ["x"]}]}, "needs type = 'boolean'"),
        (
            {"x": {"type": "real", "values": [0, 2]}},
            {"rules": [{"one_hot": ["x"]}]},
            "needs type = 'boolean'",
        ),
        ({"x": real(0, 1)}, {"rules": [{"require": "changed(x) >= 1"}]}, r"can require changed\(x\)"),
        ({"x": real(0, 1)}, {"rules": [{"require": "old(x) * changed(x) <= 1"}]}, "x needs a step"),
    ],
)
def test_what_has_no_meaning_is_refused(features, settings, message):
    with pytest.raises(flipsets.FlipsetsError, match=message):
        indifferent(features, **settings)


def test_a_continuous_feature_may_be_limited_but_not_curved():
    features, rules = {"x": real(0, 1), "y": SMALL}, [{"require": "changed(x) <= changed(y) + x"}]
    assert verdicts(indifferent(features, rules=rules), {"x": 0, "y": 0}, {"x": 0.5}, {"x": 1}) == [
        False,
        True,
    ]
    curved = Model((Input("x", Curve(function="sqrt")),), Additive())
    with pytest.raises(flipsets.FlipsetsError, match="x needs a step, because the model applies sqrt"):
        with_model(curved, {"x": real(0, 1)}, "score >= 0")
    stated = with_model(
        Model((Input("x"), Input("y", Curve(function="sqrt"))), Additive()), features, "score >= 1.5"
    )
    assert verdicts(stated, {"x": 0, "y": 0}, {"y": 2}, {"y": 3}) == [False, True]


def test_every_value_of_a_rule_is_needed():
    stated = ruled({"require": "old(z) + 1 / old(w) >= action(x)"}, {"x": SMALL})
    faults = [today(stated, {"x": 0, "z": z, "w": w}).faults[0][:6] for z, w in ((None, 1), (1, None))]
    assert faults == ["z is m", "w is m"]


@pytest.mark.parametrize("divisor", ["old(z)", "(0 * old(z))", "(0 * 1)"])
def test_a_rule_that_only_divides(divisor):
    stated = ruled({"require": f"action(x) <= old(z) / {divisor}"}, {"x": SMALL})
    assert "divides by zero" in today(stated, {"x": 0, "z": 0}).faults[0]


def test_with_no_horizon_a_drift_needs_nothing():
    assert not today(indifferent({"x": SMALL | {"drift": "old(z)"}}), {"x": 0, "z": None}).faults


def test_an_effect_with_no_rate_approves_nothing():
    stated = problem({"y": 1}, {"x": SMALL}, effects=[{"source": "x", "target": "y", "per_unit": "old(z)"}])
    assert verdicts(stated, {"x": 0, "y": 1, "z": None}, {"x": 1}) == [False]


def test_no_wrong_level_is_worse_than_another():
    stated = ruled({"require": 'g == "high"', "if_broken": "no_worse"}, {"g": CATEGORY})
    assert_accepts(stated, {"g": "mid"}, lambda g: True)
    assert_accepts(stated, {"g": "high"}, lambda g: g == "high")


def test_an_ordinal_enters_arithmetic_by_rank():
    stated = ruled({"require": "action(g) <= 1"}, {"g": CATEGORY | {"type": "ordinal"}})
    assert_accepts(stated, {"g": "low"}, lambda g: g != "high")


def test_an_effect_cannot_break_an_encoding():
    effects = [{"source": "x", "target": "a", "per_unit": 1}]
    stated = indifferent({"x": SMALL, "b": BOOLEAN}, "a", rules=[{"one_hot": ["a", "b"]}], effects=effects)
    assert_accepts(stated, {"x": 0, "a": 0, "b": 1}, lambda x, b: x + b == 1)
    assert today(stated, {"x": 0, "a": 0, "b": 1}).broken == {}


def test_a_rule_on_what_a_structural_effect_adds():
    effects, rules = (
        [{"source": "x", "target": "y", "per_unit": 1}],
        [{"require": "change(y) - action(y) >= 2"}],
    )
    stated = indifferent({"x": SMALL, "y": SMALL}, effects=effects, rules=rules, interventions="structural")
    assert_accepts(stated, {"x": 0, "y": 0}, lambda x, y: x >= 2 and y == 0)


def test_a_missing_value_has_no_coefficient_to_doubt():
    model = Model((Input("x"), Input("y", Curve(missing=0.0))), Additive())
    stated = with_model(model, {"x": SMALL}, "score >= 2").replace(robust={"coefficients": {"y": 1}})
    assert_accepts(stated, {"x": 0, "y": None}, lambda x: x >= 2)
