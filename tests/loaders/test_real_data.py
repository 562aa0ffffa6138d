"""Other people's model files, and models fitted on raw credit data with text, blanks and special codes."""

import json

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from flipsets.errors import ModelError
from flipsets.loaders import load_model
from flipsets.models import Curve, Input, Model
from tests.loaders.support import assert_same, columns_of, margin_of

pytestmark = pytest.mark.filterwarnings("ignore")
RAW = {"german": "german/german_text.csv", "hmeq": "hmeq/hmeq.csv", "heloc": "heloc/heloc_raw.csv"}


@pytest.mark.parametrize(
    ("file", "rows", "tolerance"),
    [
        ("xgboost/BinomialClassificationAudit.json", "Audit.input.csv", 3e-7),
        ("xgboost/BinomialClassificationAuditNA.json", "AuditNA.input.csv", 1e-7),
        ("lightgbm/ClassificationAudit.txt", "Audit.input.csv", 1e-15),
        ("lightgbm/ClassificationAuditNA.txt", "AuditNA.input.csv", 1e-15),
        ("pmml/DecisionTreeAudit.pmml", "input.csv", 1e-13),
        ("pmml/GeneralRegressionAudit.pmml", "input.csv", 1e-12),
        ("pmml/LogisticRegressionAudit.pmml", "input.csv", 1e-10),
    ],
)
def test_probabilities_and_classes(data, file, rows, tolerance):
    path = data / "models" / file
    model, expected = (
        load_model(path),
        pd.read_csv(path.with_suffix(".expected.csv"), float_precision="round_trip"),
    )
    scores = model.score(columns_of(model, pd.read_csv(path.parent / rows)))
    probability = np.array([model.link(score) for score in scores])
    assert abs(probability - expected.iloc[:, -1].to_numpy()).max() <= tolerance
    value = scores if model.classes.quantity == "score" else probability
    assert np.array_equal(value > model.classes.cutoff, expected.iloc[:, -3] == 1)


def test_a_feature_map_may_accompany_stored_categories(data):
    model = load_model(
        "BinomialClassificationAudit.json", base=data / "models/xgboost", feature_map="Audit.fmap"
    )
    assert len(model.features) == 9


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("lightgbm/LinearTreeClassificationAudit.txt", "linear leaves"),
        ("pmml/dmg_regression_interaction.pmml", "PredictorTerm"),
    ],
)
def test_refused_by_name(data, file, words):
    with pytest.raises(ModelError, match=words):
        load_model(data / "models" / file)


def test_pmml_scorecards_and_reason_codes(data):
    folder = data / "models/pmml"
    cases = json.loads((folder / "dmg_expected.json").read_text())
    cases |= json.loads((folder / "reason_codes_expected.json").read_text())
    del cases["ComplexPartialScoreTest.pmml"]  # only its cases are there
    for name, (case,) in cases.items():
        model = load_model(folder / name)
        rows = columns_of(model, pd.DataFrame([case["input"]]))
        assert model.score(rows).tolist() == [case["score"]]
        assert [code for code, _ in model.ranked_reasons(rows)[0]] == case["reason_codes"]


def test_pmml_regressions(data):
    linear = load_model(data / "models/pmml/dmg_regression_linear.pmml")
    rows = columns_of(linear, pd.DataFrame([{"age": 30, "salary": 1000, "car_location": "street"}]))
    assert linear.score(rows)[0] == pytest.approx(132.37 + 213 + 10 + 325.03)
    logistic = load_model(data / "models/pmml/dmg_regression_logistic.pmml")
    assert logistic.classes.labels == ("yes", "no")
    assert logistic.score({"x1": np.ones(1), "x2": np.ones(1)})[0] == pytest.approx(76.4840056)


@pytest.mark.parametrize(
    "name",
    [
        "optbinning_german",
        "optbinning_german_pandas3",
        "optbinning_heloc",
        "scorecardpy_german",
        "scorecardpy_hmeq",
    ],
)
def test_points_tables(data, name):
    """A table gives its library's score, or brackets it where a value lies within a rounded edge."""
    model = load_model(data / f"models/points/{name}.csv")
    if "heloc" in name:
        with pytest.raises(ModelError, match="special codes"):
            model.for_special_codes({})
    model = model.for_special_codes(dict.fromkeys(model.features, (-9, -8, -7) if "heloc" in name else ()))
    rows = columns_of(model, pd.read_csv(data / RAW[name.split("_")[1]]))
    expected = pd.read_csv(data / f"models/points/{name}.expected.csv").score.to_numpy()
    for sign in (1, -1):
        worst = [
            Input(i.feature, i.transform.worst_case(sign)) if isinstance(i.transform, Curve) else i
            for i in model.inputs
        ]
        assert (sign * (expected - Model(tuple(worst), model.form).score(rows)) > -1e-9).all()
    assert abs(model.score(rows) - expected).max() < 1e-9


def test_toad_table(data):
    path = data / "models/points/lendingclub_toad_style.csv"
    model, table = load_model(path), pd.read_csv(path)
    last = table.groupby("name").last()
    rows = {
        name: np.array([1e12]) if "~" in label else np.array(label.split(",")[:1], object)
        for name, label in last.value.items()
    }
    assert model.score(rows)[0] == pytest.approx(last.score.sum())


@pytest.mark.parametrize(
    ("name", "target"), [("german", "creditability"), ("hmeq", "BAD"), ("heloc", "RiskPerformance")]
)
@pytest.mark.parametrize("family", ["logistic", "forest", "xgboost", "lightgbm"])
def test_pipelines_on_raw_data(data, name, target, family):
    frame = pd.read_csv(data / RAW[name]).sample(800, random_state=0)
    good = pd.factorize(frame.pop(target))[0]
    numbers = list(frame.select_dtypes("number"))
    impute = [SimpleImputer(add_indicator=True)] if family in ("logistic", "forest") else []
    columns = make_column_transformer(
        (make_pipeline(*impute, StandardScaler()), numbers), remainder=OneHotEncoder(handle_unknown="ignore")
    )
    final, keyword = {
        "logistic": (LogisticRegression(), None),
        "forest": (RandomForestClassifier(5, max_depth=6, random_state=0), None),
        "xgboost": (xgboost.XGBClassifier(n_estimators=8, n_jobs=1), "output_margin"),
        "lightgbm": (lightgbm.LGBMClassifier(n_estimators=8, n_jobs=1, verbose=-1), "raw_score"),
    }[family]
    fitted = make_pipeline(columns, final).fit(frame, good)
    assert_same(
        fitted,
        frame,
        (lambda rows: fitted.predict(rows, **{keyword: True})) if keyword else margin_of(fitted),
    )
