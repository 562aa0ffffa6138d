"""Loaded models under every engine: the traps of each library, and brute force through its own predict."""

import itertools

import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import xgboost
from optbinning import BinningProcess, Scorecard
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    OneHotEncoder,
    PowerTransformer,
    QuantileTransformer,
    StandardScaler,
    TargetEncoder,
)
from sklearn.tree import DecisionTreeClassifier

from flipsets import ActionSet, FlipsetsError, Problem, load_model
from flipsets.loaders.wrappers import calibrates_logits
from flipsets.models import Network
from tests.loaders import documents
from tests.loaders.support import applicants

pytestmark = pytest.mark.filterwarnings("ignore")
COUNT = {"type": "integer", "min": 0, "max": 10}
HUNDREDTHS = {"type": "real", "min": 0, "max": 1, "step": 0.01}


@pytest.fixture(params=["search", "highs", "cbc"])
def solver(request):
    return request.param


@pytest.fixture
def solve(solver):
    def solve_row(model, features, approve, row, **actions):
        problem = Problem(model, ActionSet(features, **actions), approve=approve, cost="l1")
        return problem.solve(row, solver=solver, items=1)

    return solve_row


def advice(result):
    assert result.status == "recourse", result.reason
    return {change.feature: change.new for change in result.flipset[0].changes}


def test_each_library_s_side_of_a_split_at_5(solve, load):
    stump = DecisionTreeClassifier().fit(pd.DataFrame({"x": [4, 6]}), [0, 1])
    light = load(documents.LIGHTGBM.replace("1.0000000180025095e-35", "5"))
    for model, expected in ((load(documents.XGBOOST), 5), (stump, 6), (light, 6)):
        assert advice(solve(model, {"x": COUNT}, "class == 1", {"x": 3, "home": "own"})) == {"x": expected}


def test_scikit_learn_s_float32_cast(solve):
    stump = DecisionTreeClassifier().fit(pd.DataFrame({"x": [0.1, 0.2]}), [0, 1])
    assert advice(solve(stump, {"x": HUNDREDTHS}, "class == 1", {"x": 0.1})) == {"x": 0.15}


def test_lightgbm_s_split_at_zero_is_never_free(solve, load):
    result = solve(load(documents.LIGHTGBM), {"x": HUNDREDTHS}, "class == 1", {"x": 0, "home": "own"})
    assert advice(result) == {"x": 0.01}


def test_xgboost_s_base_score_counts(solve, load):
    model = load(documents.XGBOOST.replace("5E-1", "[2E-1]"))
    result = solve(model, {"x": COUNT}, "probability >= 0.5", {"x": 3})
    assert result.status == "infeasible"
    assert model.score({"x": np.array([10.0])})[0] == pytest.approx(-0.386, abs=5e-4)


def test_an_immutable_nan_follows_the_default_branch(solve, load):
    features = {"x": {"immutable": True}, "home": {"type": "category", "values": ["own", "rent"]}}
    model, row = (
        load(documents.LIGHTGBM.replace("decision_type=2", "decision_type=8")),
        {"x": np.nan, "home": "rent"},
    )
    assert advice(solve(model, features, "score >= 2", row)) == {"home": "own"}
    model = load(documents.LIGHTGBM.replace("decision_type=2", "decision_type=10"))
    assert solve(model, features, "score >= 2", row).status == "infeasible"


def test_a_move_to_the_dropped_level_is_one_change(solve):
    frame = pd.DataFrame({"home": ["free", "own", "rent"] * 20})
    fitted = make_pipeline(OneHotEncoder(drop="first"), LogisticRegression()).fit(frame, frame.home == "free")
    features = {"home": {"type": "category", "values": ["free", "own", "rent"]}}
    result = solve(fitted, features, "class == True", {"home": "rent"}, max_changes=1)
    assert (advice(result), result.flipset[0].cost) == ({"home": "free"}, 1)


def test_a_count_goes_below_the_edge_and_never_to_a_special_code(solve, load):
    model, features = load(documents.SCORECARDPY), {"count": COUNT | {"min": -10}}
    row = {"count": 4, "home": "own"}
    assert advice(solve(model, features, "score >= 420", row, special=[-9])) == {"count": 2}
    assert solve(model, features, "score >= 450", row, special=[-9]).status == "infeasible"
    with pytest.raises(FlipsetsError, match="special"):
        solve(model, features, "score >= 420", row)


def test_an_optbinning_edge_from_the_object_and_from_its_printed_table(solve, tmp_path):
    frame = pd.DataFrame({"x": np.linspace(0, 0.25, 100)})
    process = BinningProcess(
        ["x"], binning_fit_params={"x": {"user_splits": [0.1251], "user_splits_fixed": [True]}}
    )
    card = Scorecard(process, LogisticRegression()).fit(frame, (frame.x < 0.1251) ^ (frame.index % 10 == 0))
    card.table(style="detailed").to_csv(tmp_path / "card.csv")
    features = {"x": HUNDREDTHS | {"step": 0.001}}
    assert advice(solve(card, features, "score > 0", {"x": 0.2})) == {"x": 0.125}
    assert advice(solve(tmp_path / "card.csv", features, "score > 0", {"x": 0.2})) == {"x": 0.124}


def prepared(numbers, text, final):
    return make_pipeline(make_column_transformer((text, ["home"]), remainder=numbers), final)


def scaled(final):
    return prepared(make_pipeline(SimpleImputer(), StandardScaler()), OneHotEncoder(drop="first"), final)


FAMILIES = {
    "logistic": lambda: scaled(LogisticRegression()),
    "binned": lambda: prepared(
        make_pipeline(SimpleImputer(), KBinsDiscretizer(4)), TargetEncoder(cv=2), LogisticRegression()
    ),
    "curved": lambda: prepared(
        make_pipeline(SimpleImputer(), FunctionTransformer(np.square)), OneHotEncoder(), LogisticRegression()
    ),
    "tree": lambda: scaled(DecisionTreeClassifier(max_depth=5, random_state=0)),
    "forest": lambda: scaled(RandomForestClassifier(6, max_depth=4, random_state=0)),
    "monotone": lambda: prepared(
        make_union(PowerTransformer(), QuantileTransformer(output_distribution="normal")),
        OneHotEncoder(),
        RandomForestClassifier(6, max_depth=4, random_state=0),
    ),
    "boosting": lambda: scaled(
        FixedThresholdClassifier(GradientBoostingClassifier(n_estimators=10, random_state=0), threshold=0.6)
    ),
    "network": lambda: scaled(MLPClassifier((4, 3), solver="lbfgs", max_iter=40, random_state=0)),
    "calibrated": lambda: scaled(
        CalibratedClassifierCV(
            xgboost.XGBClassifier(n_estimators=6, max_depth=3),
            method="isotonic" if calibrates_logits() else "sigmoid",
            ensemble=False,
            cv=2,
        )
    ),
    "histogram": lambda: HistGradientBoostingClassifier(max_iter=10, max_depth=3),
    "xgboost": lambda: xgboost.XGBClassifier(n_estimators=8, max_depth=3, enable_categorical=True),
    "lightgbm": lambda: lightgbm.LGBMClassifier(
        n_estimators=10, num_leaves=6, zero_as_missing=True, min_data_per_group=5, verbose=-1
    ),
    "scorecard": lambda: Scorecard(
        BinningProcess(["income", "debt", "cards", "home"], max_n_prebins=5), LogisticRegression()
    ),
}
HOMES = ["cafe", "free", "own", "rent"]
FEATURES = {
    "income": {"type": "real", "min": 0, "max": 6, "step": 0.3, "direction": "increase", "max_increase": 2},
    "cards": {"type": "integer", "min": 0, "max": 4, "weight": 0.7},
    "home": {"type": "category", "values": HOMES, "weight": 1.25},
    "debt": {"immutable": True},
}


@pytest.fixture(scope="module", params=[*FAMILIES, "formula"])
def family(request):
    """A fitted model, some applicants, and each one's least cost by trying every action on the library."""
    frame, good = applicants(blanks=request.param != "formula")
    frame["home"] = frame.home.replace("café", "cafe").fillna("rent")
    kind = pd.CategoricalDtype(HOMES) if request.param in ("histogram", "xgboost", "lightgbm") else object
    if request.param == "formula":
        fitted = smf.probit("good ~ np.sqrt(income) + debt + C(cards) + home", frame.assign(good=good)).fit(
            disp=0
        )
    else:
        fitted = FAMILIES[request.param]().fit(frame.astype({"home": kind}), good)
    rows, costs = frame[fitted.predict(frame.astype({"home": kind})) <= 0.5].head(12), []
    for row in rows.itertuples():
        incomes = [v for v in np.round(np.arange(21) * 0.3, 1) if 0 < round(v - row.income, 9) <= 2]
        counts = [row.cards] if np.isnan(row.cards) else range(5)
        moves = pd.DataFrame(
            itertools.product([row.income, *incomes], [row.debt], counts, HOMES), columns=frame.columns
        )
        cost = (moves.income - row.income).fillna(0) + 0.7 * abs(moves.cards - row.cards).fillna(0)
        cost += 1.25 * (moves.home != row.home)
        costs.append(cost[fitted.predict(moves.astype({"home": kind, "cards": float})) > 0.5].min())
    return load_model(fitted), rows, costs


def test_the_least_cost_is_that_of_brute_force(family, solver):
    model, rows, costs = family
    if solver == "search" and isinstance(model.form, Network):
        solver = "auto"
    problem = Problem(model, FEATURES, approve="class == 1", cost="l1")
    count = 4 if solver == "cbc" else len(rows)
    for row, cost in zip(rows.to_dict("records")[:count], costs, strict=False):
        result = problem.solve(row, solver=solver, items=1)
        assert result.status == ("infeasible" if np.isnan(cost) else "recourse"), result.reason
        assert np.isnan(cost) or result.flipset[0].cost == pytest.approx(cost)
    assert not np.isnan(costs[:count]).all()
