"""PMML's rules for fields, first matches, missing values and classes."""

import numpy as np
import pytest

from flipsets.errors import ModelError
from tests.loaders.documents import (
    REGRESSION,
    REGRESSION_BODY,
    SCORECARD,
    TREE,
    TREE_BODY,
    TREE_SETTINGS,
    pmml,
)
from tests.loaders.support import scores


def test_a_scorecard_takes_the_first_match_and_no_match_is_invalid(load):
    model = load(SCORECARD)
    assert scores(model, x=[9, 10, 50, 51, np.nan, -9, -1], home="own") == [
        114,
        134,
        114,
        None,
        110,
        110,
        None,
    ]
    assert scores(model, x=0, home=["for free", "rent", None, "boat"]) == [114, 107, 107, None]


def test_reason_codes_rank_the_points_lost(load, tmp_path):
    load(SCORECARD).save(tmp_path / "saved.json")
    rows = {"x": np.array([0.0, 30, 10, 99]), "home": np.array(["rent", "rent", "own", "rent"], object)}
    assert load((tmp_path / "saved.json").read_text()).ranked_reasons(rows) == [
        [("low", 15), ("home", 7)],
        [("home", 7), ("middle", 5)],
        [],
        [],
    ]
    assert load(SCORECARD.replace("pointsBelow", "pointsAbove")).ranked_reasons(rows)[2] == [("middle", 5)]


def test_a_regression_scores_the_second_class_through_derived_fields(load):
    model = load(REGRESSION)
    assert model.classes.labels == ("bad", "good")
    assert scores(model, x=[2, 10, 10, np.nan], home=["own", "rent", "for free", "own"]) == [-5, 16, 19, None]


@pytest.mark.parametrize(
    ("treatment", "expected"),
    [
        ("", [None, None]),
        ('missingValueReplacement="10"', [19, None]),
        ('missingValueReplacement="10" invalidValueTreatment="asMissing"', [19, 19]),
        ('invalidValueTreatment="asIs" outliers="asExtremeValues" lowValue="0" highValue="10"', [None, 19]),
        ('invalidValueTreatment="asValue" invalidValueReplacement="10"', [None, 19]),
    ],
)
def test_missing_and_invalid_values(load, treatment, expected):
    settings = 'functionName="classification" normalizationMethod="softmax"'
    model = load(pmml("RegressionModel", settings, REGRESSION_BODY, x=treatment))
    assert scores(model, x=[np.nan, 100], home="for free") == expected


@pytest.mark.parametrize(
    ("strategy", "x_missing", "home_missing"),
    [("none", 6, 3), ("lastPrediction", 1, 3), ("defaultChild", 5, 4)],
)
def test_tree(load, strategy, x_missing, home_missing):
    model = load(pmml("TreeModel", f'{TREE_SETTINGS} missingValueStrategy="{strategy}"', TREE_BODY))
    assert scores(model, x=[9, 10, 50, 51, np.nan], home="rent") == [2, 5, 5, 6, x_missing]
    assert scores(model, x=20, home=["own", "for free", None]) == [4, 3, home_missing]


def test_the_children_of_a_node_may_read_different_fields(load):
    model = load(TREE.replace('"x" operator="lessThan" value="10"', '"home" operator="equal" value="rent"'))
    assert scores(model, x=[99, 50, 51, np.nan], home=["rent", "own", "own", None]) == [2, 4, 6, 6]


def derived(expression, kind="double"):
    """The tree, reading a field that is derived from `x` in its place."""
    field = f'<DerivedField name="z" dataType="{kind}" optype="continuous">{expression}</DerivedField>'
    body = TREE_BODY.replace('field="x"', 'field="z"')
    return pmml("TreeModel", TREE_SETTINGS, f"<LocalTransformations>{field}</LocalTransformations>{body}")


def test_the_root_of_a_negative_number_is_invalid_and_not_missing(load):
    less = '<Apply function="-"><FieldRef field="x"/><Constant>5</Constant></Apply>'
    model = load(derived(f'<Apply function="sqrt">{less}</Apply>'))
    assert scores(model, x=[4, 5, np.nan], home="own") == [None, 2, 6]


def test_arithmetic_has_the_type_of_its_operands(load):
    def shifted(kind, function, constant):
        operands = f'<FieldRef field="x"/><Constant>{constant}</Constant>'
        text = derived(f'<Apply function="{function}">{operands}</Apply>')
        return load(
            text.replace('optype="continuous" dataType="double">\n<Interval', f'dataType="{kind}"><Interval')
        )

    assert scores(shifted("double", "+", 9), x=[0.9999999], home="own") == [2]
    assert scores(shifted("float", "+", 9), x=[0.9999999], home="own") == [4]  # the sum rounds to 10
    assert scores(shifted("integer", "/", 2.0), x=[19, 20], home="own") == [2, 4]
    with pytest.raises(ModelError, match="division of an integer"):
        shifted("integer", "/", 2)


@pytest.mark.parametrize(("treatment", "expected"), [("asValue", {"home": ("for free",)}), ("asMode", {})])
def test_only_a_constant_replacement_stands_for_a_missing_value(load, treatment, expected):
    home = f'missingValueReplacement="for free" missingValueTreatment="{treatment}"'
    assert load(pmml("TreeModel", TREE_SETTINGS, TREE_BODY, home=home)).stand_ins == expected


def test_a_float_field_is_compared_in_float32(load):
    single = TREE.replace('dataType="double"', 'dataType="float"')
    assert scores(load(single), x=[9.9999999], home="rent") == [5]
    assert scores(load(TREE), x=[9.9999999], home="rent") == [2]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TREE.replace("TreeModel", "NeuralNetwork"), "NeuralNetwork"),
        (
            TREE.replace("returnLastPrediction", "returnNullPrediction"),
            "no prediction for some values of home",
        ),
        (
            SCORECARD.replace('"x" operator="isMissing"', '"home" operator="isMissing"'),
            "joins the features",
        ),
        (
            TREE.replace("<Node score", '<Targets><Target rescaleFactor="2"/></Targets><Node score'),
            "rescaleFactor",
        ),
        (REGRESSION.replace("NormDiscrete", "NormContinuous"), "NormContinuous"),
        (REGRESSION.replace('"rents" dataType="double"', '"worth" dataType="double"'), "two definitions"),
        (derived('<FieldRef field="x"/>', "integer"), "cast of x from double to integer"),
        (REGRESSION.replace('exponent="2"', 'exponent="4"'), "power with 4"),
        (
            REGRESSION.replace('<Value value="bad"/>', '<Value value="bad"/><Value value="fair"/>'),
            "two classes",
        ),
        (SCORECARD[:-3], "not well-formed"),
    ],
    ids=lambda value: value[:25],
)
def test_refused_by_name(load, text, words):
    with pytest.raises(ModelError, match=words):
        load(text)


def test_entities_are_not_expanded(load, tmp_path):
    (tmp_path / "level.txt").write_text("own")
    for entity in ('"own"', f'SYSTEM "{(tmp_path / "level.txt").as_uri()}"'):
        with pytest.raises(ModelError, match="entities"):
            load(f"<!DOCTYPE PMML [<!ENTITY level {entity}>]>" + SCORECARD.replace(">own ", ">&level; "))
