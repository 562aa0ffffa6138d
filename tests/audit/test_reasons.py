"""Principal reasons by each method."""

import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from flipsets import ActionSet, FlipsetsError, Problem, linear_model, load_model
from flipsets.audit import Audit
from flipsets.models import Curve
from flipsets.models.scorecards import Characteristic, ReasonCodes
from flipsets.population import Population
from tests.audit.cases import problem, solved


def reasons(audit, id):
    return [
        (name, pytest.approx(points))
        for name, points in audit.reasons().filter(id=id)["reason", "points"].rows()
    ]


def test_shortfalls_against_those_just_above_the_cutoff_include_what_cannot_change():
    # a and b average an income of 11, no savings and no cards.
    audit = Audit(solved())
    assert reasons(audit, "f") == [("income", 4), ("cards", 3)]
    assert reasons(audit, "g") == [("income", 12)]
    assert reasons(audit, "a") == []
    assert audit.reason_shares().select("reason", "first", "share").rows() == [
        ("income", 5, 1),
        ("cards", 0, 0.2),
    ]
    assert "this run's applicants at or just above" in audit.attributions.method


def test_shortfalls_against_all_applicants():
    # The seven valid rows average 51/7 points of income, 6/7 of savings and -3/7 of cards.
    audit = Audit(solved(), reasons="all")
    assert reasons(audit, "f") == [("cards", 18 / 7), ("savings", 6 / 7), ("income", 2 / 7)]


def test_a_stored_reference_comes_before_the_run():
    stated = problem().replace(population=Population({}, {"near_cutoff": [8.0, 2.0, 0.0]}))
    audit = Audit(solved(stated))
    assert reasons(audit, "f") == [("cards", 3), ("savings", 2), ("income", 1)]
    assert "reference population" in audit.attributions.method


def test_where_a_low_score_is_good_the_reasons_are_what_raises_it():
    mirrored = problem("score <= -10", coefficients={"income": -1, "savings": -2, "cards": 3})
    assert reasons(Audit(solved(mirrored)), "f") == [("income", 4), ("cards", 3)]


def test_a_passing_score_that_is_knocked_out_has_no_scored_reason():
    audit = Audit(solved(problem(["score >= 4", "cards <= 0"])))
    assert audit.shares()["infeasible"][0] == 1
    assert audit.reasons().is_empty()


def test_a_scorecards_own_codes_come_first():
    def always(code):
        return Curve(offsets=(code,), slopes=(0.0,))

    codes = ReasonCodes(
        ("R1", "R2"), (Characteristic(0, 8.0, always(0.0)), Characteristic(2, 0.0, always(1.0)))
    )
    stated = problem()
    audit = Audit(solved(stated.replace(model=replace(stated.model, reason_codes=codes))))
    assert reasons(audit, "f") == [("R2", 3), ("R1", 1)]


def test_a_ratio_can_be_a_reason():
    actions = ActionSet({"burden": {"ratio": ["debt", "income"]}, "debt": {}, "income": {}})
    stated = Problem(linear_model({"burden": -10}), actions, approve="score >= -3", cost="l1")
    batch = stated.solve_many(pl.DataFrame({"debt": [1, 3], "income": [4, 4]}))
    assert reasons(Audit(batch), "2") == [("burden", 5)]


def test_a_method_that_does_not_fit_is_refused():
    with pytest.raises(FlipsetsError, match="use near_cutoff or all"):
        Audit(solved(), reasons="shap")


@pytest.fixture(scope="module")
def boosted():
    lightgbm = pytest.importorskip("lightgbm")
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 6, (200, 3)).astype(float)
    good = rows[:, 0] * rows[:, 1] - 2 * rows[:, 2] + rng.normal(size=200) > 1
    rows[::9, 2] = np.nan
    settings = {"objective": "binary", "num_leaves": 5, "verbose": -1, "num_threads": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset(rows, good, feature_name=list("xyz")), 6)
    return booster, rows


def audit_of(model, rows):
    stated = Problem(model, ActionSet(), approve="score > 0", cost="l1")
    return Audit(stated.solve_many(pl.DataFrame(rows, list("xyz"))))


def test_tree_shap_equals_the_model_librarys_own(boosted):
    pytest.importorskip("shap")
    booster, rows = boosted
    found = audit_of(booster, rows).attributions
    assert len(found.rows) > 50
    assert pytest.approx(-booster.predict(rows[found.rows], pred_contrib=True)[:, :3]) == found.points.T


def test_trees_without_cover_are_explained_against_the_run(boosted):
    pytest.importorskip("shap")
    booster, rows = boosted[0], boosted[1][:60]
    model = load_model(booster)
    found = audit_of(replace(model, form=replace(model.form, cover=None)), rows).attributions
    scores = booster.predict(rows, raw_score=True)
    assert found.points.sum(axis=0) == pytest.approx(scores.mean() - scores[found.rows], abs=1e-6)


def test_without_shap_the_error_says_how_to_get_it(boosted, monkeypatch):
    monkeypatch.setitem(sys.modules, "shap", None)
    with pytest.raises(FlipsetsError, match=r"pip install .*shap"):
        audit_of(boosted[0], boosted[1][:10]).reasons()
