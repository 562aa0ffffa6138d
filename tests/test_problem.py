"""Stating a problem: files, stored problems, and one clear line for each mistake."""

import json
import pickle
import random

import pandas as pd
import pytest

import flipsets
from flipsets.actions.expressions import parse_comparison
from tests.examples import APPLICANT, L_APPLICANT, integer, lender, plans, problem, real, two_features
from tests.oracle import Case, plain

FILE = """
approve = "score >= 5"
[model]
coefficients = { income = 2, debt = -1, age = 0 }
[cost]
type = "l1"
[features.income]
type = "real"
min = 0
max = 10
[features.debt]
type = "real"
min = 1
max = 9
[features.age]
immutable = true
"""


def load(tmp_path, text):
    (tmp_path / "p.toml").write_text(text)
    return flipsets.Problem.from_file(tmp_path / "p.toml")


def effect(source, target):
    return f'[[effects]]\nsource = "{source}"\ntarget = "{target}"\nper_unit = 1\n'


def test_a_file_and_python_state_the_same_problem(tmp_path):
    features = {"income": flipsets.Feature(**real(0, 10)), "debt": real(1, 9), "age": {"immutable": True}}
    assert (
        load(tmp_path, FILE).hash == problem({"income": 2, "debt": -1, "age": 0}, features, "score >= 5").hash
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("min = 1", "mni = 1", "features.debt: unknown key 'mni'; did you mean 'min'?"),
        ("min = 1", "min = 10", "features.debt: min (10) is above max (9)"),
        ("min = 1", 'min = "low"', "features.debt: min: expected a number, got 'low'"),
        ("min = 1", "min = -1e15", "past the limit of 1e+12"),
        ("min = 1", "min = -inf", "features.debt: min: expected a finite number"),
        ("min = 1", "", "features.debt: an actionable number needs finite bounds; min is missing"),
        ("min = 1", "min = 1\nstep = 0", "step (0) must be above 0"),
        ("min = 1", "min = 1\nweight = -1", "weight: expected 0 or more, got -1"),
        (
            "min = 1",
            'min = 1\ndirection = "up"',
            "direction: expected 'any', 'increase' or 'decrease', got 'up'",
        ),
        ("min = 1", 'min = 1\nmax_increase = "0.1 * debt"', "write old(debt)"),
        ("min = 1", "min = 1\nmax_increase_per_period = 1", "needs a horizon"),
        ("debt = -1", "debt = inf", "model.coefficients.debt: expected a finite number"),
        (
            "features.debt",
            "features.dept",
            "features.dept: no model, rule or effect uses this feature; did you mean 'debt'?",
        ),
        ("approve", "aprove", "unknown key 'aprove'; did you mean 'approve'?"),
        ('approve = "score >= 5"', "", "approve is required"),
        ("score >= 5", "score == 5", "score cannot be compared with =="),
        ("score >= 5", "probability >= 80", "a number from 0 to 1"),
        ("score >= 5", "class == good", "the model has no class 'good'"),
        ('type = "l1"', "", "cost: type is required"),
        ('"l1"', '"total_percentile"', "needs a population; set reference"),
        ('"l1"', '"total_percentile"\nreference = "none.csv"', "cost.reference: "),
        ("[cost]", "[cost", "cannot be read"),
        (
            "true",
            'true\n[[rules]]\nrequire = "incom <= 3"',
            "rules[1]: unknown feature 'incom'; did you mean 'income'?",
        ),
        ("true", 'true\n[[rules]]\nrequire = "income * debt <= 3"', "not linear"),
        ("true", 'true\n[[rules]]\nrequire = "debt / income <= 3"', "not linear"),
        ("true", 'true\n[[rules]]\nrequire = "changed(debt) >= 1"', "features.debt needs a step"),
        ("true", 'true\n[[rules]]\none_hot = ["income", "debt"]', "needs type = 'boolean'"),
        ("true", "true\nmax_changes = 2", "put it above the first [table]"),
        ("true", 'true\n[[rules]]\nrequire = "debt <= 3 and income <= 4"', "write two rules"),
        ("true", 'true\n[[rules]]\nrequire = "debt <= 50% * old(debt)"', "such as 0.5"),
        ("true", 'true\n[rules]\nrequire = "debt <= 1"', "write [[rules]]"),
        ("true", "true\n" + effect("debt", "age"), "age is immutable"),
        ("true", "true\n" + effect("debt", "income") + effect("income", "debt"), "effects form a cycle: "),
        ("true", "true\n[robust]\ncoefficients = { wage = 1 }", "'wage' has no linear coefficient"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, old, new, message):
    with pytest.raises(flipsets.FlipsetsError) as refusal:
        load(tmp_path, FILE.replace(old, new))
    assert message in str(refusal.value)
    assert "p.toml" in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_a_zero_scale_and_a_levers_percentile_are_refused_by_name():
    reference = pd.DataFrame({"a": [0, 0, 0, 5]})
    with pytest.raises(flipsets.FlipsetsError, match=r"features\.a: its mad is zero.*scale = 1"):
        problem({"a": 1}, {"a": integer(0, 5)}, cost={"type": "l1", "scale": "mad", "reference": reference})
    effects = [{"source": "lever", "target": "a", "per_unit": 1}]
    with pytest.raises(flipsets.FlipsetsError, match=r"features\.lever: a lever has no percentiles"):
        problem(
            {"a": 1},
            {"lever": integer(0, 5, start=0)},
            cost={"type": "total_percentile", "reference": reference},
            effects=effects,
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"items": 0}, "items: expected"),
        ({"cuts": "subset"}, "did you mean 'subsets'"),
        ({"cuts": "subsets"}, "features.income needs a step"),
        ({"solver": "hihgs"}, "did you mean 'highs'"),
        ({"time_limit": 0}, "time_limit: expected"),
        ({"item": 1}, "did you mean 'items'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(flipsets.FlipsetsError, match=message):
        two_features().solve(APPLICANT, **options)


@pytest.mark.parametrize(
    ("income", "reason"), [("lots", "'lots'"), (None, "income is missing"), (1e39, "too large")]
)
def test_a_bad_value_makes_the_row_invalid(income, reason):
    result = lender().solve(L_APPLICANT | {"income": income})
    assert (result.status, result.score) == ("invalid", None)
    assert "income" in result.reason
    assert reason in result.reason


def test_a_missing_value_is_blamed_and_not_the_feature_that_its_effect_moves():
    effects = [{"source": "x", "target": "y", "per_unit": "1 / old(z)"}]
    stated = problem({"y": 1}, {"x": integer(0, 9)}, "score >= 5", effects=effects)
    assert (
        stated.solve({"x": 0, "y": 0, "z": None}).reason == "z is missing: the effect of x on y needs a value"
    )


def test_a_model_without_column_names_says_how_to_give_them():
    with pytest.raises(flipsets.FlipsetsError, match=r"no column names.*features = "):
        problem({"f0": 1, "f1": 2}, {"income": integer(0, 9)}, "score >= 5")


def test_a_problem_is_immutable():
    with pytest.raises(flipsets.FlipsetsError, match="replace"):
        lender().cost = "l2"
    assert plans(lender().replace(approve="score >= 1").solve(L_APPLICANT, items=1)) == [({"income": 18}, 8)]


@pytest.mark.parametrize("seed", range(12))
def test_a_stored_or_pickled_problem_gives_the_same_answers(tmp_path, seed):
    case = Case(seed, "total_percentile", joint=True)
    original = case.problem()
    (tmp_path / "problem.json").write_text(json.dumps(original.document))
    for copy in (flipsets.Problem.from_file(tmp_path / "problem.json"), pickle.loads(pickle.dumps(original))):
        assert copy.hash == copy.replace().hash == original.hash
        assert copy.solve(plain(case.row)) == original.solve(plain(case.row))


def test_the_reference_gives_the_baselines_for_reasons():
    reference = pd.DataFrame({"a": [1, 2, 6], "b": [0, 0, 3]})
    built = problem(
        {"a": 2, "b": 1}, {"a": integer(0, 9)}, "score >= 4", cost={"type": "l1", "reference": reference}
    )
    assert built.population.baselines == {"all": [6, 1], "near_cutoff": [8, 1.5]}


def test_a_new_cutoff_gets_its_own_baselines():
    reference = pd.DataFrame({"a": [1, 2, 6], "b": [0, 0, 3]})
    cost = {"type": "l1", "reference": reference}
    moved = problem({"a": 2, "b": 1}, {"a": integer(0, 9)}, "score >= 4", cost=cost).replace(
        approve="score >= 5"
    )
    assert moved.population.baselines == {"all": [6, 1], "near_cutoff": [12, 3]}


def test_a_range_taken_from_the_bounds_follows_them_when_they_are_replaced():
    narrow = problem({"a": 1}, {"a": integer(0, 10)}, "score >= 5", cost={"type": "l1", "scale": "range"})
    assert narrow.solve({"a": 0}).cost == 0.5
    assert narrow.replace(actions={"a": integer(0, 100)}).solve({"a": 0}).cost == 0.05


def test_a_stored_statistic_serves_only_the_cost_that_it_was_made_for(tmp_path):
    cost = {"type": "l1", "scale": "std", "reference": pd.DataFrame({"a": [0, 4]})}
    original = problem({"a": 1}, {"a": integer(0, 10)}, "score >= 5", cost=cost)
    (tmp_path / "problem.json").write_text(json.dumps(original.document))
    stored = flipsets.Problem.from_file(tmp_path / "problem.json")
    assert stored.replace(actions={"a": integer(0, 100)}).solve({"a": 0}).cost == 2.5
    with pytest.raises(flipsets.FlipsetsError, match="total_percentile needs a population"):
        stored.replace(actions={"a": {**integer(0, 10), "cost": "total_percentile"}})


def test_replace_names_a_misspelt_part():
    with pytest.raises(flipsets.FlipsetsError, match="did you mean 'approve'"):
        lender().replace(aprove="score >= 1")


def test_backticks_and_keywords_are_names():
    odd = problem(
        {"net pay": 1, "class": 1},
        {"net pay": integer(0, 9)},
        "score >= 5",
        rules=[{"require": "`net pay` <= class + 3"}],
    )
    assert [odd.solve({"net pay": 0, "class": value}).status for value in (1, 0)] == [
        "recourse",
        "infeasible",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').system('true') >= 0",
        "a.b <= 1",
        "a[0] <= 1",
        "2 ** a <= 1",
        "(" * 500 + "a" + ")" * 500 + " <= 1",
        "-" * 9000 + "a <= 1",
    ],
)
def test_rules_are_never_python(text):
    with pytest.raises(flipsets.FlipsetsError):
        parse_comparison(text)


def test_any_text_is_a_rule_or_a_clear_error():
    rng, accepted = random.Random(0), 0
    pieces = [
        "a",
        "b",
        "old(a)",
        "action(b)",
        "changed(a)",
        "1",
        "0",
        "0.5",
        "1e308",
        '"x"',
        "`a`",
        "min(1, old(b))",
        "abs(",
        "old(",
    ]
    symbols = ["+", "-", "*", "/", "+", "*", ")", "(", ",", "", "<", "=", "\0", "é"]
    for _ in range(1500):
        left, right = (
            rng.choice(pieces)
            + "".join(rng.choice(symbols) + rng.choice(pieces) for _ in range(rng.randrange(3)))
            for _ in "lr"
        )
        rule = {"require": f"{left} {rng.choice(['<=', '>', '==', '!='])} {right}"}
        try:
            built = problem(
                {"a": 1, "b": 1}, {"a": integer(0, 2), "b": integer(0, 2)}, "score >= 2", rules=[rule]
            )
        except flipsets.FlipsetsError:
            continue
        result = built.solve({"a": 1, "b": 0}, items=1)
        assert result.status in ("recourse", "infeasible", "invalid"), (rule, result.reason)
        accepted += 1
    assert accepted > 100
