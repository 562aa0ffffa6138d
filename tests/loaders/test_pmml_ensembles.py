"""PMML ensembles, in the layouts that exporters write, decide as the model that they were written from."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier

from flipsets import Problem
from flipsets.errors import ModelError
from flipsets.loaders.original import probe_rows
from tests.loaders.documents import CHAIN, LOW_X, OWNS, STUMPS, pmml, segmentation, stump
from tests.loaders.support import NUMBERS, applicants, frame_of, on_every_threshold, scores

ROWS = {"x": [9, 9, 10, 10], "home": ["rent", "own", "rent", "own"]}
SCHEMA = "<MiningSchema>{}</MiningSchema>".format("".join(f'<MiningField name="{n}"/>' for n in NUMBERS))


def approved(model, frame, approve):
    problem = Problem(model, {model.features[0]: {"immutable": True}}, approve=approve, cost="l1")
    return [problem.solve(row).status == "approved" for row in frame.to_dict("records")]


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("sum", [-2, -1, 4, 5]),
        ("average", [-1, -0.5, 2, 2.5]),
        ("weightedSum", [-0.25, 0.125, 0.5, 0.875]),
        ("weightedAverage", [-0.5, 0.25, 1, 1.75]),
    ],
)
def test_regression_trees(load, method, expected):
    body = segmentation(method, *STUMPS, weights=[0.125, 0.375])
    assert scores(load(pmml("MiningModel", 'functionName="regression"', body)), **ROWS) == expected


def test_votes_give_a_class_only_if_they_cannot_tie(load):
    by_x, by_home = (
        stump("classification", LOW_X, "bad", "good"),
        stump("classification", OWNS, "good", "bad"),
    )

    def vote(method, *trees, **weights):
        return load(
            pmml("MiningModel", 'functionName="classification"', segmentation(method, *trees, **weights))
        )

    odd, even = vote("majorityVote", by_x, by_home, by_x), vote("majorityVote", by_x, by_home)
    assert approved(odd, pd.DataFrame(ROWS), "class == good") == [False, False, True, True]
    assert (scores(even, **ROWS), even.classes) == ([0, 0.5, 0.5, 1], None)
    assert scores(vote("weightedMajorityVote", by_x, by_home, weights=[1, 3]), **ROWS) == [0, 0.75, 0.25, 1]


def test_a_chain_scores_the_margin_of_the_second_class(load):
    model = load(CHAIN)
    assert scores(model, **ROWS) == [-1, 0, 5, 6]
    assert model.link(5) == pytest.approx(1 / (1 + np.exp(-5)))
    actions = {"x": {"type": "integer", "min": 0, "max": 20}}
    problem = Problem(model, actions, approve="class == good", cost="l1")
    (change,) = problem.solve({"x": 3, "home": "own"}).flipset[0].changes  # the first table wins the tie
    assert (change.feature, change.new) == ("x", 10)


def exported_tree(tree, kind, flat):
    """`flat` lifts each right child's children into its parent, as sklearn2pmml does."""

    def test(node, operator):
        # The field is a float32, so its threshold is rounded down to one.
        at = np.float32(tree.threshold[node])
        at = np.nextafter(at, np.float32(-np.inf)) if at > tree.threshold[node] else at
        return f'<SimplePredicate field="{NUMBERS[tree.feature[node]]}" operator="{operator}" value="{at}"/>'

    def children(node):
        left, right = tree.children_left[node], tree.children_right[node]
        if flat and tree.children_left[right] >= 0:
            return element(left, test(node, "lessOrEqual")) + children(right)
        return element(left, test(node, "lessOrEqual")) + element(
            right, "<True/>" if flat else test(node, "greaterThan")
        )

    def element(node, condition):
        values = tree.value[node, 0]
        if tree.children_left[node] >= 0:
            return f"<Node>{condition}{children(node)}</Node>"
        if kind == "regression":
            return f'<Node score="{values[0]}">{condition}</Node>'
        shares = (
            f'<ScoreDistribution value="{k}" recordCount="1" probability="{p}"/>'
            for k, p in enumerate(values)
        )
        return f'<Node score="{values.argmax()}">{condition}{"".join(shares)}</Node>'

    settings = f'functionName="{kind}" missingValueStrategy="nullPrediction"'
    return f"<TreeModel {settings}>{SCHEMA}{element(0, '<True/>')}</TreeModel>"


def exported(fitted, flat):
    if isinstance(fitted, RandomForestClassifier):
        body = segmentation("average", *(exported_tree(t.tree_, "classification", flat) for t in fitted))
    else:
        trees = segmentation("sum", *(exported_tree(t.tree_, "regression", flat) for (t,) in fitted))
        body = segmentation(
            "modelChain",
            f"""<MiningModel functionName="regression">{SCHEMA}<Output><OutputField name="margin"/></Output>
            <Targets><Target rescaleFactor="{fitted.learning_rate}"/></Targets>{trees}</MiningModel>""",
            """<RegressionModel functionName="classification" normalizationMethod="logit">
            <RegressionTable targetCategory="1" intercept="0"><NumericPredictor name="margin" coefficient="1"/>
            </RegressionTable><RegressionTable targetCategory="0" intercept="0"/></RegressionModel>""",
        )
    fields = "".join(f'<DataField name="{name}" optype="continuous" dataType="float"/>' for name in NUMBERS)
    return f"""<PMML version="4.4"><DataDictionary>{fields}</DataDictionary>
    <MiningModel functionName="classification">{SCHEMA}{body}</MiningModel></PMML>"""


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize(
    "estimator",
    [RandomForestClassifier(4, random_state=0), GradientBoostingClassifier(n_estimators=6, init="zero")],
    ids=["forest", "boosted"],
)
def test_an_export_decides_as_its_library_at_every_threshold(load, estimator, flat):
    frame, good = applicants(120)
    fitted = estimator.fit(frame[NUMBERS], good)
    model = load(exported(fitted, flat))
    rows = on_every_threshold(model, probe_rows(model, 200))
    is_forest = isinstance(fitted, RandomForestClassifier)
    theirs = (
        fitted.predict_proba(frame_of(rows))[:, 1] if is_forest else fitted.decision_function(frame_of(rows))
    )
    assert np.array_equal(model.score(rows), theirs)
    assert not is_forest or (theirs == 0.5).any()
    assert approved(model, frame_of(rows), "class == 1") == (fitted.predict(frame_of(rows)) == 1).tolist()
    assert scores(model, income=[np.nan], debt=0, cards=0) == [None]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"sum"', '"median"', "multipleModelMethod median"),
        ('"modelChain"', '"selectFirst"', "multipleModelMethod selectFirst"),
        ("<True/><TreeModel", f"<SimplePredicate {OWNS}/><TreeModel", "with a condition"),
        ("RegressionModel", "NeuralNetwork", "modelChain of MiningModel, NeuralNetwork"),
        ("TreeModel", "Scorecard", "sum of a Scorecard"),
        ('function="*"', 'function="pow"', "not linear"),
        ('name="margin" coefficient', 'name="x" coefficient', "'x' is neither active nor derived"),
        ('<MiningField name="x"/>', '<MiningField name="x" missingValueReplacement="1"/>', "its own missing"),
        ('rescaleConstant="1"', 'max="1"', "Target with max"),
    ],
)
def test_refused_by_name(load, old, new, words):
    with pytest.raises(ModelError, match=words):
        load(CHAIN.replace(old, new))
