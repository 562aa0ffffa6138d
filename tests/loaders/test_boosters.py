"""XGBoost and LightGBM, as objects and as files, give the library's score bit for bit."""

import json

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from flipsets.errors import ModelError
from flipsets.loaders import load_model
from flipsets.loaders.wrappers import calibrates_logits
from tests.loaders.support import NUMBERS, applicants, assert_same, columns_of

pytestmark = pytest.mark.filterwarnings("ignore")
LEVELS = ["own", "rent", "free", "cafe"]


def xgb(kind=xgboost.XGBClassifier, **settings):
    return kind(**{"n_estimators": 10, "n_jobs": 1, **settings})


def lgb(kind=lightgbm.LGBMClassifier, **settings):
    return kind(**{"n_estimators": 10, "n_jobs": 1, "verbose": -1, "min_child_samples": 5, **settings})


def categorical(frame):
    home = frame.home.replace("café", "cafe")
    return frame.assign(
        home=pd.Categorical(home.where(home.isin(LEVELS)), LEVELS),
        cards=pd.Categorical(frame.cards.where(frame.cards.isin(range(5))).astype("Int64"), [4, 3, 2, 1, 0]),
    )


def assert_file_agrees(path, model, frame, **options):
    rows = columns_of(model, frame)
    assert np.array_equal(load_model(path, **options).score(rows), model.score(rows))


@pytest.mark.parametrize(
    "estimator",
    [
        xgb(),
        xgb(base_score=0.2),
        xgb(missing=2.0),
        xgb(tree_method="exact", gamma=3),
        xgb(objective="binary:logitraw"),
        xgb(booster="dart", rate_drop=0.3),
        xgb(booster="gblinear"),
        xgb(xgboost.XGBRegressor),
        xgb(xgboost.XGBRFClassifier),
    ],
)
def test_xgboost(estimator):
    frame, good = applicants(blanks=True)
    fitted = estimator.fit(frame[NUMBERS], good)
    assert_same(fitted, frame[NUMBERS], lambda rows: fitted.predict(rows, output_margin=True))


def test_every_base_score_gives_the_library_s_intercept():
    frame, good = applicants(20)
    document = json.loads(xgb(n_estimators=1).fit(frame[NUMBERS], good).get_booster().save_raw("json"))
    document["learner"]["gradient_booster"]["model"]["trees"][0]["split_conditions"] = [0.0] * len(
        document["learner"]["gradient_booster"]["model"]["trees"][0]["split_conditions"]
    )
    for base in np.random.default_rng(0).random(40):
        document["learner"]["learner_model_param"]["base_score"] = f"[{base:.7E}]"
        booster = xgboost.Booster(model_file=bytearray(json.dumps(document), "utf-8"))
        assert (
            load_model(booster).form.intercept
            == booster.inplace_predict(frame[NUMBERS], predict_type="margin")[0]
        )


def test_xgboost_categories(tmp_path):
    frame, good = applicants(blanks=True)
    frame = categorical(frame)
    fitted = xgb(enable_categorical=True, max_cat_to_onehot=1).fit(frame, good)
    model = assert_same(fitted, frame, lambda rows: fitted.predict(categorical(rows), output_margin=True))
    fitted.save_model(tmp_path / "model.json")
    assert_file_agrees(tmp_path / "model.json", model, frame)
    document = json.loads((tmp_path / "model.json").read_text())
    with pytest.raises(ModelError, match="other categories for 'home'"):
        load_model(tmp_path / "model.json", categories={"home": LEVELS[::-1]})
    del document["learner"]["gradient_booster"]["model"]["cats"]  # as before XGBoost 3.1
    (tmp_path / "old.json").write_text(json.dumps(document))
    with pytest.raises(ModelError, match="does not hold the categories of 'cards'"):
        load_model(tmp_path / "old.json")
    assert_file_agrees(
        tmp_path / "old.json", model, frame, categories={"home": LEVELS, "cards": [4, 3, 2, 1, 0]}
    )


def test_xgboost_categories_as_codes_or_beyond_ascii():
    frame, good = applicants(blanks=True)
    coded = xgb(enable_categorical=True, feature_types=["q", "q", "c"]).fit(frame[NUMBERS].to_numpy(), good)
    numbers = frame[NUMBERS].set_axis(["f0", "f1", "f2"], axis=1)
    assert_same(coded, numbers, lambda rows: coded.predict(rows.to_numpy(), output_margin=True))
    frame = frame.astype({"home": "category"})
    fitted = xgb(enable_categorical=True).fit(frame, good)
    with pytest.raises(ModelError, match="non-ASCII categories of 'home'"):
        load_model(fitted)
    model = load_model(fitted, categories={"home": list(frame.home.cat.categories)})
    assert np.array_equal(model.score(columns_of(model, frame)), fitted.predict(frame, output_margin=True))


def test_xgboost_feature_map(tmp_path):
    frame, good = applicants()
    wide = pd.get_dummies(frame, prefix_sep="=", dtype=float)
    fitted = xgb().fit(wide.to_numpy(), good)
    fitted.save_model(tmp_path / "model.json")
    lines = [f"{j}\t{name}\t{'i' if '=' in name else 'q'}\n" for j, name in enumerate(wide)]
    (tmp_path / "map.txt").write_text("".join(lines), encoding="utf-8")
    model = load_model("model.json", base=tmp_path, feature_map="map.txt")
    assert np.array_equal(
        model.score(columns_of(model, frame)), fitted.predict(wide.to_numpy(), output_margin=True)
    )


def test_early_stopping_follows_the_object_that_predicts(tmp_path):
    (frame, good), (held, held_good) = applicants(), applicants(seed=1)
    frame = frame[NUMBERS]
    fitted = xgb(n_estimators=60, early_stopping_rounds=5, learning_rate=0.8)
    fitted.fit(frame, good, eval_set=[(held[NUMBERS], held_good)], verbose=False)
    booster = fitted.get_booster()
    best = assert_same(fitted, frame, lambda rows: fitted.predict(rows, output_margin=True))
    whole = assert_same(
        booster, frame, lambda rows: booster.predict(xgboost.DMatrix(rows), output_margin=True)
    )
    assert len(best.form.nodes.roots) + 5 == len(whole.form.nodes.roots)
    fitted.save_model(tmp_path / "wrapper.json")
    booster.save_model(tmp_path / "booster.json")
    assert_file_agrees(tmp_path / "wrapper.json", best, frame)
    assert_file_agrees(tmp_path / "booster.json", whole, frame)
    assert_file_agrees(tmp_path / "booster.json", best, frame, trees="best")
    light = lgb(n_estimators=60, early_stopping_rounds=3, learning_rate=0.8)
    light.fit(frame, good, eval_set=[(held[NUMBERS], held_good)])
    assert (
        len(assert_same(light, frame, lambda rows: light.predict(rows, raw_score=True)).form.nodes.roots) < 60
    )


@pytest.mark.parametrize("sparse", [0.0, 1.0])
@pytest.mark.parametrize(("make", "margin"), [(xgb, "output_margin"), (lgb, "raw_score")])
def test_in_a_pipeline_where_sparse_zeros_are_missing_to_xgboost(make, margin, sparse):
    frame, good = applicants(blanks=True)
    parts = (OneHotEncoder(handle_unknown="ignore"), ["home"]), (StandardScaler(), ["income"])
    fitted = make_pipeline(
        make_column_transformer(*parts, remainder="passthrough", sparse_threshold=sparse), make()
    )
    fitted.fit(frame, good)
    assert_same(fitted, frame, lambda rows: fitted.predict(rows, **{margin: True}))


@pytest.mark.parametrize(
    "wrap",
    [
        CalibratedClassifierCV,
        lambda inner: CalibratedClassifierCV(inner, method="isotonic"),
        lambda inner: FixedThresholdClassifier(inner, threshold=0.3),
    ],
)
@pytest.mark.parametrize(("make", "margin"), [(xgb, "output_margin"), (lgb, "raw_score")])
def test_wrapped(make, margin, wrap):
    frame, good = applicants()
    inner = make().fit(frame[NUMBERS], good)
    outer = wrap(FrozenEstimator(inner)).fit(frame[NUMBERS], good)
    if calibrates_logits() and wrap is CalibratedClassifierCV:
        with pytest.raises(ModelError, match="isotonic"):
            load_model(outer)
        return
    assert_same(outer, frame[NUMBERS], lambda rows: inner.predict(rows, **{margin: True}))


@pytest.mark.parametrize("blanks", [False, True])
@pytest.mark.parametrize(
    "estimator",
    [
        lgb(),
        lgb(zero_as_missing=True),
        lgb(use_missing=False),
        lgb(sigmoid=0.7),
        lgb(min_child_samples=1000),
        lgb(lightgbm.LGBMRegressor),
    ],
)
def test_lightgbm(estimator, blanks):
    frame, good = applicants(blanks=blanks)
    fitted = estimator.fit(frame[NUMBERS], good)
    assert_same(fitted, frame[NUMBERS], lambda rows: fitted.predict(rows, raw_score=True))


def test_a_lightgbm_forest_scores_the_mean_of_its_trees():
    frame, good = applicants()
    fitted = lgb(lightgbm.LGBMRegressor, boosting_type="rf", subsample=0.5, subsample_freq=1).fit(
        frame[NUMBERS], good
    )
    assert_same(fitted, frame[NUMBERS], fitted.predict)


def test_lightgbm_categories(tmp_path):
    frame, good = applicants(blanks=True)
    settings = {"min_data_per_group": 5, "max_cat_to_onehot": 1, "cat_smooth": 1}
    coded = lgb(**settings).fit(frame[NUMBERS], good, categorical_feature=["cards"])
    assert_same(coded.booster_, frame[NUMBERS], lambda rows: coded.predict(rows, raw_score=True))
    frame = categorical(frame)
    fitted = lgb(**settings).fit(frame, good)
    model = assert_same(fitted, frame, lambda rows: fitted.predict(categorical(rows), raw_score=True))
    fitted.booster_.save_model(tmp_path / "model.txt")
    assert_file_agrees(tmp_path / "model.txt", model, frame)


def test_lightgbm_ordered_categories_and_names_with_spaces():
    frame, good = applicants()
    frame = categorical(frame).rename(columns={"income": "net income"})
    frame["cards"] = frame.cards.cat.as_ordered()
    fitted = lgb().fit(frame, good)
    categories = {"cards": [4, 3, 2, 1, 0], "home": LEVELS}
    with pytest.raises(ModelError, match=r"model\.categories"):
        load_model(fitted)
    model = load_model(fitted, features=list(frame), categories=categories)
    assert np.array_equal(model.score(columns_of(model, frame)), fitted.predict(frame, raw_score=True))


def test_lightgbm_categories_that_contradict_the_model_are_refused():
    frame, good = applicants()
    fitted = lgb().fit(categorical(frame), good)
    for categories in ({"home": LEVELS}, {"cards": [4, 3, 2, 1, 0], "home": sorted(LEVELS)}):
        with pytest.raises(ModelError, match=r"all 2 category columns.*'own', 'rent'"):
            load_model(fitted, categories=categories)


def test_lightgbm_s_ordered_categories_are_not_given_to_a_column_of_codes():
    frame, good = applicants()
    frame = frame[NUMBERS].assign(debt=pd.Categorical(np.where(frame.debt > 0, 20, 10), ordered=True))
    fitted = lgb(min_data_per_group=5).fit(frame, good, categorical_feature=["cards"])
    with pytest.raises(ModelError, match="does not say which columns"):
        load_model(fitted)
    model = load_model(fitted, categories={"debt": [10, 20]})
    assert np.array_equal(model.score(columns_of(model, frame)), fitted.predict(frame, raw_score=True))


@pytest.mark.parametrize(
    ("estimator", "target", "words"),
    [
        (lgb(linear_tree=True), 2, "linear leaves"),
        (lgb(), 3, "several classes"),
        (xgb(), 3, "several classes"),
        (lgb(lightgbm.LGBMRegressor, objective="poisson"), 3, "poisson"),
        (xgb(xgboost.XGBRegressor, objective="count:poisson"), 3, "count:poisson"),
    ],
)
def test_refused_by_name(estimator, target, words):
    frame, _ = applicants(100)
    with pytest.raises(ModelError, match=words):
        load_model(estimator.fit(frame[NUMBERS], frame.cards % target))
