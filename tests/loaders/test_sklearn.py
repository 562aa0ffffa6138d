"""scikit-learn's estimators, transformers and wrappers score as the library does, or are refused by name."""

import numpy as np
import pytest
from sklearn import ensemble, linear_model, preprocessing, tree
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, MissingIndicator, SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import LinearSVC

from flipsets.errors import ModelError
from flipsets.loaders import load_model
from flipsets.loaders.wrappers import calibrates_logits
from tests.loaders.support import NUMBERS, applicants, assert_same, columns_of, margin_of, scores

pytestmark = pytest.mark.filterwarnings("ignore")

LOGISTIC = linear_model.LogisticRegression()
BOOSTED = ensemble.GradientBoostingClassifier(n_estimators=8, random_state=0)
FOREST = ensemble.RandomForestClassifier(7, max_depth=5, random_state=0, n_jobs=1)
HISTOGRAM = ensemble.HistGradientBoostingClassifier(max_iter=8, min_samples_leaf=5)
ESTIMATORS = [
    LOGISTIC,
    BOOSTED,
    FOREST,
    HISTOGRAM,
    linear_model.SGDClassifier(loss="modified_huber", random_state=0),
    linear_model.SGDClassifier(loss="log_loss", random_state=0),
    linear_model.RidgeClassifier(),
    linear_model.LinearRegression(),
    linear_model.Lasso(alpha=0.2),
    LinearSVC(),
    LinearDiscriminantAnalysis(),
    tree.DecisionTreeClassifier(random_state=0),
    tree.DecisionTreeRegressor(max_depth=5, random_state=0),
    ensemble.ExtraTreesClassifier(5, max_depth=5, random_state=0),
    ensemble.RandomForestRegressor(5, max_depth=4, random_state=0),
    ensemble.GradientBoostingClassifier(
        loss="exponential", n_estimators=30, n_iter_no_change=2, random_state=0
    ),
    ensemble.GradientBoostingRegressor(loss="huber", n_estimators=5, init="zero"),
    ensemble.HistGradientBoostingRegressor(max_iter=5),
    MLPRegressor(hidden_layer_sizes=(6, 4), max_iter=20, random_state=0),
]


def name(value):
    return type(value).__name__


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name)
def test_estimator(estimator):
    frame, good = applicants()
    fitted = clone(estimator).fit(frame[NUMBERS], good)
    assert assert_same(fitted, frame[NUMBERS], margin_of(fitted)).features == tuple(NUMBERS)


def test_the_score_of_a_network_is_its_last_unit():
    frame, good = applicants()
    fitted = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["home"]), remainder=StandardScaler()),
        MLPClassifier(hidden_layer_sizes=(8, 8), max_iter=30, random_state=0),
    ).fit(frame, good)
    model = load_model(fitted)
    probability = [model.link(score) for score in model.score(columns_of(model, frame))]
    assert probability == pytest.approx(fitted.predict_proba(frame)[:, 1], abs=1e-13)
    assert_same(fitted, frame, lambda rows: model.original.predict("score", columns_of(model, rows)))
    assert model.features == tuple(frame)
    assert 0 < model.noise < 1e-11


@pytest.mark.parametrize("estimator", [FOREST, HISTOGRAM], ids=name)
def test_missing_values_follow_their_branch(estimator):
    frame, good = applicants(blanks=True)
    fitted = clone(estimator).fit(frame[NUMBERS], good | frame.debt.isna())
    assert_same(fitted, frame[NUMBERS], margin_of(fitted))


def test_native_categories_of_histogram_boosting():
    frame, good = applicants(blanks=True)
    fitted = clone(HISTOGRAM).set_params(categorical_features=["cards", "home"]).fit(frame, good)
    assert_same(fitted, frame, fitted.decision_function)


NUMERIC_STEPS = {
    "standard": StandardScaler(),
    "min-max": preprocessing.MinMaxScaler(feature_range=(-1, 3), clip=True),
    "max-abs": preprocessing.MaxAbsScaler(),
    "robust": preprocessing.RobustScaler(),
    "bins": make_pipeline(StandardScaler(), preprocessing.KBinsDiscretizer(4)),
    "ranks": preprocessing.KBinsDiscretizer(6, encode="ordinal", strategy="uniform", dtype=np.float32),
    "binary": preprocessing.Binarizer(threshold=1.0),
    "codes": OneHotEncoder(handle_unknown="ignore", max_categories=4),
    "marker": SimpleImputer(missing_values=0, add_indicator=True),
    "union": make_union(StandardScaler(), FunctionTransformer(np.square), MissingIndicator(missing_values=2)),
    "selection": make_pipeline(StandardScaler(), SelectKBest(k=2)),
    "log": make_pipeline(FunctionTransformer(lambda x: np.log(np.maximum(x, 0) + 1)), StandardScaler()),
    "falling": FunctionTransformer(lambda x: 3 - x / 7),
    "absolute": FunctionTransformer(np.abs),
    "flag": FunctionTransformer(lambda x: (x >= 2).astype(int)),
    "clip": FunctionTransformer(np.clip, kw_args={"a_min": 1, "a_max": None}),
}
TEXT_STEPS = {
    "one-hot": OneHotEncoder(),
    "dropped": OneHotEncoder(drop="first", handle_unknown="ignore", sparse_output=False),
    "infrequent": OneHotEncoder(min_frequency=0.15, handle_unknown="infrequent_if_exist"),
    "ordinal": OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2),
    "target": make_pipeline(preprocessing.TargetEncoder(), StandardScaler()),
    "imputed": make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder()),
    "constant": make_pipeline(SimpleImputer(strategy="constant"), OrdinalEncoder()),
}


@pytest.mark.parametrize("estimator", [LOGISTIC, BOOSTED], ids=name)
@pytest.mark.parametrize("step", [*NUMERIC_STEPS, *TEXT_STEPS])
def test_pipeline_step(step, estimator):
    frame, good = applicants(blanks=True)
    numeric = make_pipeline(SimpleImputer(strategy="median"), NUMERIC_STEPS.get(step, "passthrough"))
    columns = make_column_transformer((numeric, NUMBERS), (TEXT_STEPS.get(step, "drop"), ["home"]))
    fitted = clone(make_pipeline(columns, estimator)).fit(frame, good)
    model = assert_same(fitted, frame, fitted.decision_function)
    assert model.noise < (1e-3 if step == "ranks" else 1e-11)
    assert model.features == (*NUMBERS, "home")[: 3 + (step in TEXT_STEPS)]


def test_scalers_and_imputers_fold_into_one_plain_input_for_each_feature():
    frame, good = applicants(blanks=True)
    for estimator in (LOGISTIC, FOREST):
        steps = [SimpleImputer(add_indicator=estimator is LOGISTIC), StandardScaler(), clone(estimator)]
        model = load_model(make_pipeline(*steps).fit(frame[NUMBERS], good))
        assert [(item.feature, item.transform.is_affine) for item in model.inputs] == [
            (n, True) for n in NUMBERS
        ]


@pytest.mark.parametrize(
    ("imputer", "expected"),
    [
        (SimpleImputer(strategy="most_frequent"), {}),
        (SimpleImputer(strategy="constant"), {"home": ("missing_value",)}),
        (SimpleImputer(strategy="most_frequent", missing_values="free"), {"home": ("free",)}),
    ],
)
def test_levels_that_stand_for_a_missing_value_are_kept(imputer, expected, tmp_path):
    frame, good = applicants()
    fitted = make_pipeline(imputer, OneHotEncoder(), clone(LOGISTIC)).fit(frame[["home"]], good)
    load_model(fitted).save(tmp_path / "model.json")
    assert load_model(tmp_path / "model.json").stand_ins == expected


def test_a_value_that_a_step_rejects_has_no_score():
    frame, good = applicants()
    columns = make_column_transformer((FunctionTransformer(np.log), ["income"]), (OneHotEncoder(), ["home"]))
    rows = {"income": np.array([1, 0, -1, np.nan, 1]), "home": np.array(["own"] * 4 + ["boat"], object)}
    for estimator in (LOGISTIC, BOOSTED):
        model = load_model(clone(make_pipeline(columns, estimator)).fit(frame, good))
        assert np.isnan(model.score(rows)).tolist() == [False, True, True, True, True]


def test_trees_follow_any_chain_of_functions():
    frame, good = applicants()
    chain = FunctionTransformer(lambda x: np.sqrt(np.exp(-((x - 1) ** 2) / 9) + 2))
    fitted = make_pipeline(chain, clone(FOREST)).fit(frame[NUMBERS], good)
    assert_same(fitted, frame[NUMBERS], margin_of(fitted))


MONOTONE = {
    "yeo-johnson": preprocessing.PowerTransformer(),
    "box-cox": make_pipeline(
        FunctionTransformer(lambda x: x + 10), preprocessing.PowerTransformer("box-cox", standardize=False)
    ),
    "uniform": preprocessing.QuantileTransformer(n_quantiles=50).set_output(transform="pandas"),
    "normal": preprocessing.QuantileTransformer(output_distribution="normal"),
}


@pytest.mark.parametrize(
    "final",
    [FOREST, HISTOGRAM, make_pipeline(SimpleImputer(), preprocessing.KBinsDiscretizer(4), LOGISTIC)],
    ids=name,
)
@pytest.mark.parametrize("step", MONOTONE)
def test_thresholds_are_moved_back_through_power_and_quantile_transforms(step, final):
    frame, good = applicants(blanks=True)
    fitted = clone(make_pipeline(MONOTONE[step], final)).fit(frame[NUMBERS], good)
    assert_same(fitted, frame[NUMBERS], margin_of(fitted))


def test_a_power_transform_rejects_what_the_library_cannot_score():
    frame, good = applicants()
    frame = frame[["income"]].assign(rare=(frame.debt > 4) * 1.0)
    steep = make_pipeline(preprocessing.PowerTransformer(), clone(FOREST)).fit(frame, good)
    positive = make_pipeline(preprocessing.PowerTransformer("box-cox"), clone(FOREST)).fit(frame + 1, good)
    for fitted, rejected in ((steep, -1e6), (positive, 0.0)):
        model = assert_same(fitted, frame + 1, margin_of(fitted))
        assert scores(model, income=1.0, rare=[rejected]) == [None]
        with pytest.raises(ValueError, match=r"infinity|positive"):
            fitted.predict(frame.assign(rare=rejected))


WRAPPERS = {
    "search": lambda inner: GridSearchCV(inner, {"random_state": [0, 1]}, cv=2),
    "tuned": lambda inner: TunedThresholdClassifierCV(inner, cv=2, thresholds=10),
    "fixed": lambda inner: FixedThresholdClassifier(inner, threshold=0.3, pos_label="bad"),
    "sigmoid": lambda inner: CalibratedClassifierCV(inner, cv=2, ensemble=False),
    "isotonic": lambda inner: CalibratedClassifierCV(inner, method="isotonic", cv=2, ensemble=False),
    "both": lambda inner: FixedThresholdClassifier(
        CalibratedClassifierCV(inner, cv=2, ensemble=False), threshold=0.7
    ),
}


@pytest.mark.parametrize(
    "estimator", [LOGISTIC, FOREST, MLPClassifier((4,), max_iter=40, random_state=0)], ids=name
)
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_wrapper(wrapper, estimator):
    frame, good = applicants(200)
    frame, labels = frame[NUMBERS], np.array(["bad", "good"])[good]
    fitted = make_pipeline(StandardScaler(), WRAPPERS[wrapper](clone(estimator))).fit(frame, labels)
    if calibrates_logits() and wrapper in ("sigmoid", "both") and estimator is not LOGISTIC:
        with pytest.raises(ModelError, match="isotonic"):
            load_model(fitted)
        return
    model = load_model(fitted)
    assert_same(fitted, frame, lambda rows: model.original.predict("score", columns_of(model, rows)))
    assert model.classes.labels == ("bad", "good")
    assert np.array_equal(
        model.original.predict("class", columns_of(model, frame)), fitted.predict(frame) == "good"
    )


def test_temperature_and_margin_thresholds_around_a_frozen_pipeline():
    frame, good = applicants()
    inner = make_pipeline(StandardScaler(), LinearSVC()).fit(frame[NUMBERS], good)
    for outer in (
        CalibratedClassifierCV(FrozenEstimator(inner), method="temperature"),
        FixedThresholdClassifier(FrozenEstimator(inner), threshold=0.4, pos_label=0),
    ):
        assert_same(outer.fit(frame[NUMBERS], good), frame[NUMBERS], inner.decision_function)


@pytest.mark.parametrize("frozen", [False, True])
def test_the_remedy_for_a_calibrated_ensemble_works(frozen):
    frame, good = applicants(200)
    inner = FrozenEstimator(clone(FOREST).fit(frame[NUMBERS], good)) if frozen else FOREST
    calibrated = CalibratedClassifierCV(inner, cv=2, ensemble=True).fit(frame[NUMBERS], good)
    with pytest.raises(ModelError, match=r"2 models.*ensemble=False") as refusal:
        load_model(calibrated)
    calibrated.set_params(
        ensemble=False, method="isotonic" if "isotonic" in str(refusal.value) else "sigmoid"
    )
    calibrated.fit(frame[NUMBERS], good)
    assert_same(calibrated, frame[NUMBERS], margin_of(calibrated.calibrated_classifiers_[0].estimator))


def test_columns_without_names():
    frame, good = applicants()
    fitted = clone(LOGISTIC).fit(frame[NUMBERS].to_numpy(), good)
    assert load_model(fitted).features == ("x0", "x1", "x2")
    model = load_model(fitted, features=NUMBERS)
    assert model.original.predict("score", columns_of(model, frame)) == pytest.approx(
        fitted.decision_function(frame[NUMBERS].to_numpy())
    )


def cap_in_place(frame):
    frame = frame.copy()
    frame.clip(upper=50_000, inplace=True)
    return frame


def cap_only_frames(values):
    return values.clip(upper=50_000) if hasattr(values, "columns") else values


class Shifted(linear_model.LogisticRegression):
    def decision_function(self, X):
        return super().decision_function(X) + 1


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([PCA(2), LOGISTIC], "PCA"),
        ([preprocessing.PolynomialFeatures(), LOGISTIC], "PolynomialFeatures"),
        ([KNNImputer(), FOREST], "KNNImputer"),
        ([FunctionTransformer(np.tanh), LOGISTIC], "tanh"),
        ([FunctionTransformer(lambda x: x - x.mean()), LOGISTIC], "FunctionTransformer.*mean"),
        ([FunctionTransformer(lambda x: x * x[::-1].to_numpy()), LOGISTIC], "FunctionTransformer"),
        ([FunctionTransformer(cap_in_place), LOGISTIC], "clip with inplace"),
        ([FunctionTransformer(cap_only_frames), LOGISTIC], "on a test row"),
        ([StandardScaler(), FunctionTransformer(np.square), LOGISTIC], "'income'.*rescaled"),
        ([KNeighborsClassifier()], "KNeighborsClassifier"),
        ([MLPClassifier((2,), activation="tanh", max_iter=1)], "tanh"),
        ([linear_model.PoissonRegressor()], "log link"),
        ([preprocessing.PowerTransformer(), LOGISTIC], "'income'.*power or quantile.*bin the result"),
        ([preprocessing.QuantileTransformer(), MLPClassifier((2,), max_iter=1)], "power or quantile"),
        ([OneHotEncoder(), preprocessing.QuantileTransformer(), FOREST], "sparse"),
        ([Shifted()], "Shifted"),
    ],
)
def test_refused_by_name(steps, words):
    frame, good = applicants(60)
    with pytest.raises(ModelError, match=words):
        load_model(clone(make_pipeline(*steps)).fit(frame[NUMBERS], good))


def test_refused_when_unfitted_multiclass_or_contradicted_by_the_library():
    frame, good = applicants(60)
    with pytest.raises(ModelError, match="is it fitted"):
        load_model(clone(LOGISTIC))
    with pytest.raises(ModelError, match="two classes"):
        load_model(clone(FOREST).fit(frame[NUMBERS], frame.cards))
    patched = clone(LOGISTIC).fit(frame[NUMBERS], good)
    patched.decision_function = lambda rows: np.zeros(len(rows))
    with pytest.raises(ModelError, match="cannot be read exactly"):
        load_model(patched)
