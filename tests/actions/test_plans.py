"""Rules, effects, missing values, ratios, time, robustness and costs, each on a case worked by hand."""

import pandas as pd
import pytest

import flipsets
from flipsets.models import Additive, Curve, Input, Model
from tests.examples import L_APPLICANT, integer, lender, plans, problem, real
from tests.oracle import ENGINES

BOOLEAN = {"type": "boolean"}
SUM = {"a": 1, "b": 1}


@pytest.fixture(params=ENGINES)
def solve(request):
    def run(problem, applicant, items=1, **options):
        result = problem.solve(applicant, items=items, solver=request.param, **options)
        assert result.status != "none_found", result.reason
        return result

    return run


def test_one_hot_moves_two_columns(solve):
    names = ["owns", "rents", "other"]
    housing = problem(
        {"owns": 2, "rents": 1, "other": 0},
        dict.fromkeys(names, BOOLEAN),
        "score >= 2",
        rules=[{"one_hot": names}],
    )
    assert plans(solve(housing, {"owns": 0, "rents": 1, "other": 0})) == [({"owns": 1, "rents": 0}, 2)]
    broken = solve(housing, {"owns": 1, "rents": 1, "other": 0})
    assert broken.status == "invalid"
    assert broken.reason == "owns is 1, rents is 1, other is 0: this breaks the one_hot encoding"


def test_thermometer_fills_from_the_bottom(solve):
    levels = problem(
        {"a": 0, "b": 1}, dict.fromkeys("ab", BOOLEAN), "score >= 1", rules=[{"thermometer": ["a", "b"]}]
    )
    assert plans(solve(levels, {"a": 0, "b": 0})) == [({"a": 1, "b": 1}, 2)]
    assert solve(levels, {"a": 0, "b": 1}).status == "invalid"


def test_transitions_allow_only_listed_moves(solve):
    rules = [{"features": ["a", "b"], "transitions": [{"from": [0, 0], "to": [1, 1]}]}]
    moves = problem({"a": 1, "b": 0}, dict.fromkeys("ab", BOOLEAN), "score >= 1", rules=rules)
    assert plans(solve(moves, {"a": 0, "b": 0})) == [({"a": 1, "b": 1}, 2)]
    assert solve(moves, {"a": 0, "b": 1}).status == "infeasible"


def test_limits_and_rules_use_the_applicants_own_values(solve):
    features = {"a": real(0, 100, max_increase="0.1 * old(a)"), "b": real(0, 100, weight=2)}
    own = problem(SUM, features, "score >= 40", rules=[{"require": "action(b) <= old(cash)"}])
    assert plans(solve(own, {"a": 30, "b": 5, "cash": 2})) == [({"a": 33, "b": 7}, 7)]
    assert solve(own, {"a": 30, "b": 5, "cash": 1.99}).status == "infeasible"
    assert (
        solve(own, {"a": 30, "b": 5, "cash": None}).reason
        == "cash is missing: the rule 'action(b) <= old(cash)' needs a value"
    )


def test_a_rule_can_be_skipped_where_a_value_is_missing(solve):
    rules = [{"require": "action(a) <= old(cash)", "if_missing": "skip"}]
    skipped = problem({"a": 1}, {"a": integer(0, 9)}, "score >= 5", rules=rules, special=[-9])
    assert [solve(skipped, {"a": 0, "cash": cash}).status for cash in (1, None, -9)] == [
        "infeasible",
        "recourse",
        "recourse",
    ]


def test_a_rule_broken_today(solve):
    def answer(**policy):
        rules = [{"name": "cap", "require": "b <= 3", **policy}]
        return solve(
            problem(SUM, {"a": integer(0, 9, weight=2), "b": integer(0, 9)}, "score >= 6", rules=rules),
            {"a": 0, "b": 5},
        )

    assert (plans(answer()), answer().broken) == ([({"a": 3, "b": 3}, 8)], ("cap",))
    assert (plans(answer(if_broken="no_worse")), answer(if_broken="no_worse").broken) == (
        [({"a": 1}, 2)],
        ("cap",),
    )


def test_a_special_code_freezes_a_feature_and_is_never_a_target(solve):
    coded = problem({"a": -1, "b": 1}, {"a": integer(-10, 9), "b": integer(0, 1)}, "score >= 9", special=[-9])
    assert plans(solve(coded, {"a": 0, "b": 0}, items=5, cuts="actions"))[:2] == [
        ({"a": -8, "b": 1}, 9),
        ({"a": -10}, 10),
    ]
    frozen = solve(coded, {"a": -9, "b": -1})
    assert (frozen.frozen, plans(frozen)) == (("a",), [({"b": 0}, 1)])


def test_when_missing_is_the_only_way_out_of_a_missing_value(solve):
    model = Model((Input("a", Curve(missing=0.0)),), Additive())

    def answer(**entry):
        return solve(
            flipsets.Problem(model, {"a": integer(0, 99, **entry)}, approve="score >= 30", cost="l1"),
            {"a": None},
        )

    assert (answer().status, answer().frozen) == ("infeasible", ("a",))
    assert answer(when_missing={"to": 35, "cost": 1}).flipset[0].changes == (flipsets.Change("a", None, 35),)
    assert answer(when_missing={"to": 35, "cost": 1}).cost == 1
    assert answer(when_missing={"to": 20, "cost": 1}).status == "infeasible"


@pytest.mark.parametrize(
    ("interventions", "actions", "cost"), [("additive", {"a": 2, "b": 1}, 3), ("structural", None, None)]
)
def test_acting_on_a_structural_target_cuts_it_off_from_its_causes(solve, interventions, actions, cost):
    effects = [{"source": "a", "target": "b", "per_unit": 1}]
    linked = problem(
        {"a": 0, "b": 1},
        {"a": integer(0, 2), "b": integer(0, 1)},
        "score >= 3",
        effects=effects,
        interventions=interventions,
    )
    assert plans(solve(linked, {"a": 0, "b": 0})) == ([(actions, cost)] if actions else [])


def test_effects_chain_from_a_lever_and_stop_at_a_domain(solve):
    def answer(top):
        features = {"course": integer(0, 3, start=0), "skill": {"domain": [0, top]}}
        effects = [
            {"source": "course", "target": "skill", "per_unit": 2},
            {"source": "skill", "target": "pay", "per_unit": "10 / old(age)"},
        ]
        return solve(
            problem({"pay": 1}, features, "score >= 2", effects=effects), {"pay": 1, "skill": 1, "age": 40}
        )

    (item,) = answer(5).flipset
    assert (item.actions, item.effects, item.cost) == ({"course": 2}, {"pay": 2, "skill": 5}, 2)
    assert answer(4).status == "infeasible"


def test_effects_as_a_table_and_as_a_curve(solve):
    features = {"degree": {"type": "ordinal", "values": ["none", "college", "masters"]}}
    table = [{"source": "degree", "target": "pay", "table": {"college": 5, "masters": 7}}]
    (item,) = solve(
        problem({"pay": 1}, features, "score >= 12", effects=table), {"pay": 10, "degree": "college"}
    ).flipset
    assert (item.actions, item.effects) == ({"degree": "masters"}, {"pay": 12})
    curve = [{"source": "hours", "target": "pay", "curve": [[0, 0], [2, 4], [5, 5]], "of": "change"}]
    (item,) = solve(
        problem({"pay": 1}, {"hours": real(0, 60)}, "score >= 14.5", effects=curve), {"pay": 10, "hours": 30}
    ).flipset
    assert (item.actions, item.effects) == ({"hours": 33.5}, {"pay": 14.5})


def test_a_ratio_stays_exact_when_both_parts_move(solve):
    features = {
        "debt": integer(0, 60, max_decrease=4),
        "income": integer(50, 200, weight=3),
        "dti": {"ratio": ["debt", "income"], "times": 100},
    }
    for coefficients, approve in (({"dti": -1}, "score >= -45"), ({"debt": 0}, ["score >= 0", "dti <= 45"])):
        (item,) = solve(problem(coefficients, features, approve), {"debt": 49, "income": 98}).flipset
        assert (item.actions, item.effects, item.cost) == ({"debt": 45, "income": 100}, {"dti": 45}, 10)
    assert (
        solve(problem({"dti": -1}, features), {"debt": 1, "income": 0}).reason
        == "income is 0: the ratio dti needs it above 0"
    )


def test_waiting_costs_drifts_and_paces(solve):
    def answer(horizon):
        features = {"age": {"drift": 0.5}, "savings": integer(0, 99, max_increase_per_period=2)}
        return solve(
            problem({"age": 1, "savings": 1}, features, "score >= 40", time={"horizon": horizon, "cost": 2}),
            {"age": 30, "savings": 0},
        )

    (item,) = answer(12).flipset
    assert (item.actions, item.effects, item.periods, item.cost) == (
        {"savings": 8, "wait": 4},
        {"age": 32},
        4,
        16,
    )
    assert answer(3).status == "infeasible"
    assert (
        solve(problem({"age": 1}, {"age": {"drift": 1}}, "score >= 31"), {"age": 30}).status == "infeasible"
    )


@pytest.mark.parametrize(
    ("robust", "income"),
    [
        ({"threshold": 2}, 19),
        ({"coefficients": {"income": 0.1}}, 19),
        ({"intercept": 0.5}, 18),
        ({"relative": 0.02}, 18),
        ({"models": [flipsets.linear_model({"income": 0.5, "age": 0.7}, -30)]}, 18),
    ],
)
def test_robust_actions_go_further_and_report_their_margin(solve, robust, income):
    sturdy = lender(savings=None, cards=None, settings={"robust": robust})
    (item,) = solve(sturdy, L_APPLICANT).flipset
    assert (item.actions, item.margin) == ({"income": income}, income - 17)
    assert solve(sturdy, L_APPLICANT | {"income": 17}).status == "approved"


@pytest.mark.parametrize(
    ("entry", "cost"),
    [
        ({"weight_increase": 2, "weight_decrease": 9}, 6),
        ({"fixed_cost": 10}, 13),
        ({"scale": 4}, 0.75),
        ({"cost": "l2"}, 9),
        ({"costs": {"3": 7, "4": 9, "5": 9}}, 7),
        ({"costs": [[0, 0], [2, 1], [5, 10]]}, 4),
        ({"costs": lambda old, new: (new - old) ** 3, "direction": "increase"}, 27),
    ],
)
def test_a_features_own_cost(solve, entry, cost):
    assert plans(solve(problem({"a": 1}, {"a": integer(-1, 5, **entry)}, "score >= 3"), {"a": 0})) == [
        ({"a": 3}, cost)
    ]


def test_a_table_of_costs_between_levels(solve):
    entry = {"type": "category", "values": ["rent", "own", "free"], "costs": {"rent": {"own": 8, "free": 3}}}
    housing = problem(
        {"housing": {"rent": 0, "own": 1, "free": 1, "boat": 0}}, {"housing": entry}, "score >= 1"
    )
    assert plans(solve(housing, {"housing": "rent"})) == [({"housing": "free"}, 3)]
    assert solve(housing, {"housing": "boat"}).cost == 1
    assert solve(housing, {"housing": "tent"}).reason == "housing is 'tent': the model cannot score that"


def test_percentiles_leave_out_missing_and_special_values(solve):
    reference = pd.DataFrame({"a": [0, 2, 2, 4, None, -9]})  # Q is 1/8 at 0, 4/8 at 2 and 7/8 at 4
    ranked = problem(
        {"a": 1},
        {"a": integer(0, 9)},
        "score >= 3",
        cost={"type": "total_percentile", "reference": reference},
        special=[-9],
    )
    assert solve(ranked, {"a": 0}).cost == 4.5 / 8
