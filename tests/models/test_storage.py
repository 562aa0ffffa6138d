"""The JSON form: version 1 files open in every release, and malformed ones are refused."""

import json
from pathlib import Path

import numpy as np
import pytest

from flipsets.errors import ModelError
from flipsets.models.storage import model_from_json, model_to_json

SAMPLES = Path(__file__).parents[1] / "samples" / "v1"


def sample(form):
    return json.loads((SAMPLES / f"model_{form}.json").read_text())


@pytest.mark.parametrize(
    ("form", "expected"),
    [("additive", [114, 127, 110]), ("trees", [-1, 1, -1]), ("network", [0.5, 2.5, np.nan])],
)
def test_version_1_samples_keep_their_scores(form, expected):
    model = model_from_json(sample(form))
    rows = {"x": np.array([0, 10, np.nan]), "home": np.array(["own", "rent", "own"], object)}
    assert np.array_equal(model.score(rows), expected, equal_nan=True)
    assert model_to_json(model_from_json(model_to_json(model))) == model_to_json(model)


@pytest.mark.parametrize(
    ("form", "path", "value", "words"),
    [
        ("additive", ["version"], 2, "version 2.*upgrade"),
        ("additive", ["format"], "other", "not a Flipsets model"),
        ("additive", ["surprise"], 1, "surprise"),
        ("additive", ["form", "intercept"], float("nan"), "intercept"),
        ("additive", ["form", "intercept"], "1", "intercept"),
        ("additive", ["inputs", 0, "edges", 0], 1e9, "rising"),
        ("additive", ["inputs", 0, "slopes"], [1], "one more piece"),
        ("additive", ["inputs", 0, "missing"], "missing", "not a number"),
        ("additive", ["inputs", 0, "function"], "eval", "unknown function"),
        ("additive", ["inputs", 1, "feature"], "x", "both as a number and as text"),
        ("additive", ["reason_codes", "characteristics", 0, "input"], 5, "fits no input"),
        ("trees", ["form", "trees", 0, "left", 0], 0, "cycle"),
        ("trees", ["form", "trees", 0, "left", 0], 3, "shared"),
        ("trees", ["form", "trees", 0, "left", 0], 9, "outside"),
        ("trees", ["form", "trees", 0, "input", 0], 9, "unknown input"),
        ("trees", ["form", "trees", 0, "value"], [1], "differ in length"),
        ("trees", ["form", "divisor"], 0, "divisor"),
        ("trees", ["inputs", 0, "slopes", 0], 2, "as is"),
        ("trees", ["link", "knots"], [[0, 0], [1, 1], [2, 0]], "monotone"),
        ("trees", ["link", "scale"], float("inf"), "scale"),
        ("network", ["form", "layers", 0, "weights"], [[1, 1]], "shape"),
        ("network", ["form", "layers", 1, "biases"], [1, 2], "shape"),
    ],
)
def test_malformed(form, path, value, words):
    document = part = sample(form)
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    with pytest.raises(ModelError, match=words):
        model_from_json(document)


def test_a_cycle_apart_from_the_root_is_refused():
    document = sample("trees")
    document["form"]["trees"] = [
        {
            "input": [-1, 0, 0, -1, -1],
            "value": [0] * 5,
            "left": [-1, 2, 1, -1, -1],
            "right": [-1, 3, 4, -1, -1],
            "missing_left": [True] * 5,
        }
    ]
    with pytest.raises(ModelError, match="cycle"):
        model_from_json(document)
