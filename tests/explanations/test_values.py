"""An explanation offers only values that an applicant can really have."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from flipsets import Problem
from flipsets.explanations import Verdict
from tests.examples import integer, problem


def fitted(cells, good, *steps, classifier=None, **features):
    """A model that approves by the feature `f` alone: `good` says so for each of its `cells`."""
    rows = pd.DataFrame({"f": list(cells) * 20, "x": np.arange(20).repeat(len(cells)) % 2})
    columns = make_column_transformer((make_pipeline(*steps), ["f"]), remainder="passthrough")
    model = make_pipeline(columns, classifier or LogisticRegression()).fit(rows, list(good) * 20)
    return Problem(model, {"x": integer(0, 1), **features}, approve="probability >= 0.5", cost="l1")


def offered(explanation):
    return [each.needed for each in (*explanation.relaxations, *explanation.fixed)]


@pytest.mark.parametrize("features", [{}, {"f": {"type": "category", "values": ["rents", "owns"]}}])
def test_an_imputers_fill_level_is_no_way_out(features):
    steps = SimpleImputer(strategy="constant"), OneHotEncoder()
    found = fitted(["rents", "owns", np.nan], [0, 0, 1], *steps, **features).explain({"f": "rents", "x": 0})
    assert (found.verdict, offered(found)) == (Verdict.SHUT_OUT, [])


def test_a_real_level_is_a_way_out_even_if_missing_values_become_it():
    steps = SimpleImputer(strategy="most_frequent"), OneHotEncoder()
    stated = fitted(["rents", "owns", "owns", np.nan], [0, 1, 1, 1], *steps)
    assert offered(stated.explain({"f": "rents", "x": 0})) == ["owns"]


@pytest.mark.parametrize(("good", "expected"), [([0, 0, 0, 1], []), ([0, 0, 1, 1], [7])])
def test_a_numeric_category_becomes_only_another_of_its_codes(good, expected):
    steps = SimpleImputer(strategy="constant", fill_value=0), OneHotEncoder(handle_unknown="ignore")
    assert offered(fitted([1, 2, 7, np.nan], good, *steps).explain({"f": 2, "x": 0})) == expected


@pytest.mark.parametrize(
    ("cell", "imputer"),
    [
        (np.nan, SimpleImputer(strategy="constant", fill_value=-999)),
        (999, SimpleImputer(missing_values=999, add_indicator=True)),
    ],
    ids=["fill", "marker"],
)
def test_a_number_that_stands_for_a_missing_value_is_no_way_out(cell, imputer):
    stated = fitted(
        [20, 30, 40, cell], [0, 0, 0, 1], imputer, classifier=DecisionTreeClassifier(random_state=0)
    )
    assert offered(stated.explain({"f": 20, "x": 0})) == []


def test_a_fixed_feature_keeps_to_its_listed_values():
    features = {"x": integer(0, 1), "term": {"immutable": True, "values": [12, 36, 60]}}
    stated = problem({"x": 1, "term": 1}, features, "score >= 30")
    assert [each.needed for each in stated.explain({"x": 0, "term": 12}).fixed] == [36]


def test_a_value_in_place_of_a_missing_one_has_no_effects():
    """Raising a from 0 to 5 would give b 5, but to have a at 5 today gives b nothing."""
    effects = [{"source": "a", "target": "b", "per_unit": 1}]
    stated = problem({"a": 0, "b": 1}, {"a": integer(0, 9)}, "score >= 5", effects=effects, special=[-9])
    assert stated.explain({"a": -9, "b": 0}).relaxations == ()
