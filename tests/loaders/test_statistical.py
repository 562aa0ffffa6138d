"""statsmodels results and optbinning scorecards score as their libraries do."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula
import statsmodels.formula.api as smf
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from flipsets.errors import ModelError
from flipsets.loaders import load_model
from tests.loaders.support import NUMBERS, applicants, assert_same, columns_of

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize(
    "kind", [sm.Logit, sm.Probit, lambda y, x: sm.GLM(y, x, family=sm.families.Binomial())]
)
def test_arrays_with_a_constant(kind):
    frame, good = applicants()
    fitted = kind(good, sm.add_constant(frame[NUMBERS])).fit(disp=0)
    assert_same(
        fitted,
        frame[NUMBERS],
        lambda x: fitted.predict(sm.add_constant(x, has_constant="add"), which="linear"),
    )


@pytest.mark.parametrize("engine", ["patsy", "formulaic"])
@pytest.mark.parametrize(
    "formula",
    [
        "income + debt + home",
        "0 + home + np.log(income) + I(debt ** 2) + debt",
        "C(cards) + I(income > 3) + C(home, Treatment('rent')) + center(debt)",
        "standardize(income) + Q('cards') + C(home, Sum)",
    ],
)
def test_formula(formula, engine, monkeypatch):
    monkeypatch.setattr(statsmodels.formula.options, "formula_engine", engine)
    frame, good = applicants()
    fitted = smf.logit(f"good ~ {formula}", frame.assign(good=good)).fit(disp=0)
    assert_same(fitted, frame, lambda rows: fitted.predict(rows, which="linear"))


def test_least_squares_has_no_probability():
    frame, good = applicants()
    fitted = smf.ols("good ~ income + home", frame.assign(good=good)).fit()
    assert assert_same(fitted, frame, fitted.predict).link is None


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("income * home", "interaction"),
        ("I(income / (1 + cards))", "joins several"),
        ("bs(income, df=3)", "bs"),
    ],
)
def test_refused_terms(formula, words):
    frame, good = applicants()
    with pytest.raises(ModelError, match=words):
        load_model(smf.logit(f"good ~ {formula}", frame.assign(good=good)).fit(disp=0))


def process(frame, special):
    return BinningProcess(
        list(frame), categorical_variables=["cards"], max_n_prebins=5, special_codes=special
    )


@pytest.mark.parametrize(
    ("settings", "metric", "special"),
    [
        (
            {
                "scaling_method": "pdo_odds",
                "scaling_method_params": {"pdo": 20, "odds": 50, "scorecard_points": 600},
            },
            0,
            [-9],
        ),
        ({"intercept_based": True}, "empirical", {"none": [-9], "unused": -88}),
        (
            {
                "scaling_method": "pdo_odds",
                "scaling_method_params": {"pdo": 20, "odds": 50, "scorecard_points": 600},
                "rounding": True,
            },
            0,
            [-9],
        ),
    ],
)
def test_scorecard_and_its_printed_table(settings, metric, special, tmp_path):
    frame, good = applicants(blanks=True)
    frame.loc[::9, "income"] = -9
    card = Scorecard(process(frame, special), LogisticRegression(), **settings)
    card.fit(frame, good, metric_special=metric, metric_missing=metric)
    model = assert_same(card, frame, card.score)
    assert (model.link is None) == ("rounding" in settings)
    with pytest.raises(ModelError, match=r"'income', which are not declared: add special = \[.*-9"):
        model.for_special_codes({})
    card.table(style="detailed").to_csv(tmp_path / "card.csv")
    options = {"special_bins": {"none": [-9]}} if isinstance(special, dict) else {}
    table = load_model(tmp_path / "card.csv", intercept=float(card.intercept_), **options)
    table = table.for_special_codes(dict.fromkeys(frame, (-9.0,)))
    assert table.score(columns_of(table, frame)) == pytest.approx(card.score(frame), abs=1e-9)


def test_binning_process_in_a_pipeline():
    frame, good = applicants(blanks=True)
    fitted = make_pipeline(process(frame, None), LogisticRegression()).fit(frame, good)
    assert_same(fitted, frame, fitted.decision_function)
    assert np.isfinite(
        load_model(fitted).score(columns_of(load_model(fitted), frame.assign(home="boat")))
    ).all()
