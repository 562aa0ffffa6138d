"""Each frame of the audit against the portfolio that `cases` works by hand."""

import numpy as np
import polars as pl
import pytest

from flipsets import ActionSet, FlipsetsError, Problem, linear_model
from flipsets.audit import Audit
from flipsets.audit.groups import levels_of
from flipsets.report import write_report
from flipsets.solving import rows
from tests.audit.cases import PEOPLE, problem, solved, undecide


@pytest.fixture(scope="module")
def audit():
    return Audit(solved())


def test_shares_are_of_the_denied_and_leave_out_invalid_rows(audit):
    line = audit.shares().row(0, named=True)
    counts = [line[key] for key in ("applicants", "approved", "denied", "recourse", "infeasible", "invalid")]
    assert counts == [8, 2, 5, 3, 2, 1]
    assert (line["recourse_share"], line["infeasible_share"], line["none_found_share"]) == (0.6, 0.4, 0)
    assert (line["recourse_share_low"], line["recourse_share_high"]) == pytest.approx(
        (0.2307, 0.8824), abs=1e-4
    )
    assert line["small"]


def test_the_undecided_are_merged_with_neither_side_and_widen_both():
    line = Audit(undecide(solved(), 5)).shares().row(0, named=True)
    assert (line["recourse_share"], line["infeasible_share"], line["none_found_share"]) == (0.6, 0.2, 0.2)
    # Wilson's upper ends for 4 of 5 and for 2 of 5.
    assert (line["recourse_share_high"], line["infeasible_share_high"]) == pytest.approx(
        (0.9638, 0.7693), abs=1e-4
    )


def test_shares_by_group(audit):
    assert audit.shares("region").select("level", "denied", "recourse_share").rows() == [
        ("north", 2, 1.0),
        ("south", 3, 1 / 3),
        ("(missing)", 0, None),
    ]
    with pytest.raises(FlipsetsError, match="did you mean 'region'"):
        audit.shares("regoin")


def test_costs(audit):
    line = audit.costs().select("people", "min", "p25", "median", "p90", "max", "mean", "not_optimal").row(0)
    assert line == pytest.approx((3, 1, 1.5, 2, 4.4, 5, 8 / 3, 0))
    assert audit.costs("region")["median"].to_list() == [1.5, 5, None]


def test_those_with_a_frozen_value_are_counted_apart(audit):
    assert audit.shares("region")["infeasible_frozen"].to_list() == [0, 1, 0]
    assert audit.frozen().rows() == [("all", "income", 1)]


def test_features_in_plans(audit):
    assert audit.features().drop("level", "usual_level").rows() == [
        ("income", "increase", 3, 1.0, 2.0, 3),
        ("savings", "increase", 1, 1 / 3, 1.0, 3),
    ]
    assert audit.features("region").select("level", "feature", "share").rows() == [
        ("north", "income", 1.0),
        ("north", "savings", 0.0),
        ("south", "income", 1.0),
        ("south", "savings", 1.0),
    ]


def test_directions_follow_ranks_and_tell_a_switch_from_a_supplied_value():
    model = linear_model({"grade": {"z": 0, "a": 1}, "home": {"rent": 0, "own": 1}, "debt": -1, "years": 1})
    features = {
        "grade": {"type": "ordinal", "values": ["z", "a"]},
        "home": {"type": "category", "values": ["own", "rent"]},
        "debt": {"type": "integer", "min": 0, "max": 1},
        "years": {
            "type": "integer",
            "min": 0,
            "max": 1,
            "special": [-9],
            "when_missing": {"to": 1, "cost": 1},
        },
    }
    people = pl.DataFrame({"grade": ["z"], "home": ["rent"], "debt": [1], "years": [-9]})
    batch = Problem(model, ActionSet(features), approve="score >= 3", cost="l1").solve_many(people)
    assert Audit(batch).features()["usual_level"].drop_nulls().to_list() == ["own"]
    assert dict(Audit(batch).features()["feature", "direction"].rows()) == {
        "grade": "increase",
        "home": "switch",
        "debt": "decrease",
        "years": "supply",
    }


def test_responsiveness(audit):
    # Of income's three moves, c flips with 3, d with 2, e and f with none; g has no move.
    # The one move of savings flips c and d.
    assert audit.responsiveness().select("feature", "can_move", "can_flip", "responsiveness").rows() == [
        ("savings", 5, 2, pytest.approx(2 / 5)),
        ("income", 4, 2, pytest.approx((1 + 2 / 3) / 5)),
    ]
    north = audit.responsiveness("region").filter(level="north")
    assert north["responsiveness"].to_list() == pytest.approx([1, 5 / 6])


def test_responsiveness_counts_only_moves_that_keep_the_rules_and_includes_effects():
    ruled = problem(
        rules=[{"require": "action(income) <= 2"}],
        effects=[{"source": "savings", "target": "cards", "per_unit": -1}],
    )
    responses = Audit(solved(ruled)).responses.sort("feature", "row")["responsiveness"].to_list()
    assert responses == [1, 0.5, 0, 0, None, 1, 1, 1, 0, 1]


@pytest.mark.parametrize("grid", [{}, {"step": 0.001}])
def test_responsiveness_of_a_continuous_or_fine_feature(grid):
    features = {"x": {"type": "real", "min": 0, "max": 10, "direction": "increase", **grid}}
    stated = Problem(linear_model({"x": 1}), ActionSet(features), approve="score >= 8", cost="l1")
    responses = Audit(stated.solve_many(pl.DataFrame({"x": [2.0, 6.0]}))).responses
    assert responses["responsiveness"].to_list() == pytest.approx([2 / 8, 2 / 4], abs=0.005)


def test_other_cutoffs(audit):
    # The best reachable scores are 17, 15, 14, 13, 11, 9 and 7.
    swept = audit.cutoffs(values=[7, 10, 13]).select(
        "cutoff", "denied", "recourse", "infeasible", "median_cost"
    )
    assert swept.rows() == [(7, 3, 3, 0, 3), (10, 5, 3, 2, 2), (13, 7, 4, 3, 4)]
    assert audit.cutoffs(values=np.array([7, 10, 13])).select(swept.columns).equals(swept)
    assert audit.cutoffs("region", [13])["recourse"].to_list() == [3, 1, 0]
    assert audit.cutoffs()["cutoff"].to_list() == [8.5, 9, 9.5, 10, 10.5, 11, 11.5]


def test_a_row_that_broke_its_solver_is_not_solved_again(monkeypatch, tmp_path):
    def fragile(problem, denied, options, sound=rows.enumerate_items):
        if (denied.values[0] == 8).any():
            raise ZeroDivisionError
        return sound(problem, denied, options)

    monkeypatch.setattr(rows, "enumerate_items", fragile)
    audit = Audit(solved())
    assert audit.cutoffs(values=[10, 13]).select("recourse", "none_found").rows() == [(2, 1), (3, 1)]
    assert write_report(audit, tmp_path / "report.html").exists()


def test_a_name_that_holds_the_separator_stays_one_name():
    features = {"pay; net": {"type": "integer", "min": 0, "max": 9, "special": [-1]}}
    rules = [{"name": name, "require": "b >= 1", "if_broken": "no_worse"} for name in ("x; y", "z")]
    model = linear_model({"pay; net": 1, "b": 1})
    stated = Problem(model, ActionSet(features, rules=rules), approve="score >= 5", cost="l1")
    batch = stated.solve_many([{"pay; net": -1, "b": 0}])
    assert (batch[0].broken, batch[0].frozen) == (("x; y", "z"), ("pay; net",))
    assert Audit(batch).frozen().rows() == [("all", "pay; net", 1)]


def test_limits_that_block_and_free(audit):
    # f needs one more point, from income or savings. g needs savings of 6, past both its limit and its bound.
    limits = audit.limits().filter(kind="limit").select("feature", "examined", "frees", "median_relaxation")
    assert sorted(limits.rows()) == [("income", 2, 1, 1), ("savings", 2, 1, 1)]
    assert audit.limits().filter(feature="savings")["blocks"].sum() == 2
    assert audit.verdicts("region").select("level", "verdict", "people").rows() == [
        ("south", "tight_limits", 2)
    ]


def test_a_sample_limits_only_what_is_solved_again():
    audit = Audit(solved(), sample=2)
    assert audit.shares()["denied"][0] == 5
    assert set(audit.responsiveness()["examined"]) == set(audit.cutoffs()["applicants"]) == {2}


def test_a_gap_that_scores_explain_vanishes_at_similar_scores():
    # Everyone at 9 has recourse and nobody at 2. The north is mostly at 9, and the south mostly at 2.
    counts = {("north", 9): 60, ("north", 2): 20, ("south", 9): 10, ("south", 2): 50}
    rows = [(region, income, 0, 0) for (region, income), count in counts.items() for _ in range(count)]
    people = pl.DataFrame(rows, ["region", "income", "savings", "cards"], orient="row")
    (line,) = Audit(solved(people=people, id=None)).disparities("region").to_dicts()
    assert (line["level"], line["reference"], line["small"], line["small_for_cost"]) == (
        "south",
        "north",
        False,
        True,
    )
    assert line["recourse_gap"] == pytest.approx(10 / 60 - 60 / 80)
    assert line["recourse_gap_high"] < 0 == line["matched_recourse_gap"] < line["matched_recourse_gap_high"]


def test_a_gap_in_cost_at_the_same_score_stays():
    # Both score 9. At the top of its range, income cannot rise, so the south must save instead.
    rows = [("north", 9, 0, 0)] * 40 + [("south", 21, 0, 4)] * 30
    people = pl.DataFrame(rows, ["region", "income", "savings", "cards"], orient="row")
    gaps = Audit(solved(people=people, id=None)).disparities("region")
    assert gaps.select("cost_gap", "matched_cost_gap", "recourse_gap", "small_for_cost").rows() == [
        (2, 2, 0, False)
    ]


def test_levels_are_ordered_and_many_numbers_become_fifths():
    assert levels_of(pl.Series(["10", "9", None, " "])).dtype.categories.to_list() == ["9", "10", "(missing)"]
    fifths = levels_of(pl.Series([*map(str, range(1, 21)), None]))
    assert fifths.unique_counts().to_list() == [4, 4, 4, 4, 4, 1]
    assert fifths.dtype.categories.to_list()[::2] == ["1 to 4", "9 to 12", "17 to 20"]


def test_two_runs_are_compared(audit):
    # Savings now count once, and income may rise by only 1: the best scores of c, d and e are 11, 10 and 8.
    new = Audit(
        solved(problem(coefficients={"savings": 1}, income={"max_increase": 1}), PEOPLE.reverse()[:-1])
    )
    comparison = new.compare(audit)
    assert comparison.lost["id"].to_list() == ["e"]
    assert (comparison.only_old, comparison.only_new, len(comparison.gained)) == (1, 0, 0)
    assert comparison.plans.select("id", "item", "verdict").rows() == [
        ("c", 1, "works"),
        ("c", 2, "works"),
        ("d", 1, "not_allowed"),
        ("d", 2, "not_approved"),
        ("e", 1, "not_allowed"),
    ]
    assert comparison.transitions.filter(old_status="recourse").drop("old_status").rows() == [
        ("infeasible", 1),
        ("recourse", 2),
    ]
    assert audit.compare(new).gained["id"].to_list() == ["e"]


def test_runs_of_other_people_are_refused(audit):
    with pytest.raises(FlipsetsError, match="no id in common"):
        audit.compare(solved(id=None))


def test_a_folder_gives_what_the_batch_gives(audit, tmp_path):
    stored = Audit(solved().save(tmp_path / "run").folder)
    for name in ("shares", "costs", "features", "responsiveness", "reason_shares", "disparities"):
        assert getattr(stored, name)("region").equals(getattr(audit, name)("region")), name
    assert np.array_equal(stored.rows_of(["e", "c"]), [2, 4])


def test_a_stored_cost_function_withholds_only_the_costs_at_other_cutoffs(tmp_path):
    stated = problem(income={"costs": lambda old, new: abs(new - old)})
    audit = Audit(solved(stated).save(tmp_path / "run").folder)
    assert audit.cutoffs(values=[13]).select("recourse", "median_cost").rows() == [(4, None)]
    assert audit.verdicts()["people"].sum() == 2
    assert audit.compare(audit).plans["verdict"].to_list() == ["works"] * 5
