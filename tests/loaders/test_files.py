"""Telling files apart, refusing what could run code, options, limits, and damaged files."""

import json
import pickle
import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import skops.io
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from flipsets import limits
from flipsets.errors import FlipsetsError, ModelError
from flipsets.loaders import load_model
from flipsets.loaders.original import probe_rows
from flipsets.models.storage import model_from_json, model_to_json
from tests.loaders import documents
from tests.loaders.support import NUMBERS, applicants, columns_of

SAMPLES = Path(__file__).parents[1] / "samples" / "v1"
TEXTS = documents.ALL | {path.stem: path.read_text() for path in sorted(SAMPLES.glob("model_*.json"))}


class Marker:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_is_refused_with_the_lines_that_convert_it(load, tmp_path):
    with pytest.raises(ModelError, match="pickle"):
        load(pickle.dumps(Marker(tmp_path / "ran")))
    assert not (tmp_path / "ran").exists()
    frame, good = applicants()
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(LogisticRegression().fit(frame[NUMBERS], good)))
    with pytest.raises(ModelError) as refusal:
        load_model(tmp_path / "model.pkl")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        exec(str(refusal.value).partition("in Python: ")[2])
    assert load_model(tmp_path / "model.json").features == tuple(NUMBERS)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "final",
    [
        GridSearchCV(LogisticRegression(), {"C": [1]}, cv=2),
        RandomForestClassifier(3),
        GradientBoostingClassifier(n_estimators=3),
        HistGradientBoostingClassifier(max_iter=3, categorical_features=[0]),
        MLPClassifier((3,), max_iter=3),
        CalibratedClassifierCV(LogisticRegression(), ensemble=False),
        CalibratedClassifierCV(LogisticRegression(), ensemble=False, method="isotonic"),
        TunedThresholdClassifierCV(LogisticRegression(), cv=2, thresholds=5),
    ],
    ids=lambda final: type(final).__name__,
)
def test_skops(load, final):
    frame, good = applicants(150, blanks=True)
    numbers = make_pipeline(SimpleImputer(), FunctionTransformer(np.square))
    columns = make_column_transformer((OneHotEncoder(sparse_output=False), ["home"]), remainder=numbers)
    fitted = make_pipeline(columns, clone(final)).fit(frame, good)
    model = load(skops.io.dumps(fitted))
    rows = columns_of(model, frame)
    assert np.array_equal(model.score(rows), load_model(fitted).score(rows))


def test_a_skops_file_with_a_foreign_function_is_refused(load):
    with pytest.raises(ModelError, match=r"json\.dumps.*could run code"):
        load(skops.io.dumps(FunctionTransformer(json.dumps)))


def test_files_are_read_without_their_libraries(tmp_path):
    for name, text in TEXTS.items():
        (tmp_path / name).write_text(text)
    code = (
        "import sys, pathlib; from flipsets.loaders import load_model;"
        "[load_model(path) for path in pathlib.Path().iterdir()];"
        "print(*{'sklearn', 'xgboost', 'lightgbm', 'pandas', 'optbinning'} & set(sys.modules))"
    )
    result = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert result.stdout.strip() == ""


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"feature": ["a"]}, "did you mean 'features'"),
        ({"intercept": 3}, "does not apply to an XGBoost file"),
        ({"features": "a"}, r"model\.features: .*list"),
        ({"features": ["a", "b"]}, "2 names for a model with 1 column"),
        ({"categories": {"z": ["a"]}}, "unknown feature 'z'"),
        ({"categories": {"z": ["a"]}, "features": ["f0"]}, "no column names.*features = "),
        ({"trees": "some"}, "'best' or 'all'"),
        ({"feature_map": "absent.fmap"}, "absent.fmap: No such file"),
    ],
)
def test_bad_options(load, options, words):
    with pytest.raises(ModelError, match=words):
        load(documents.XGBOOST, **options)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "not a model file"),
        (b"{L\x00\x00", "save_model"),
        (b'[{"nodeid": 0}]', "save_model"),
        (b"\xff\xfe\x00", "UTF-8"),
        (b"PK\x03\x04", "damaged"),
        (b"[" * 100_000, "damaged"),
        (documents.LIGHTGBM[:300].encode(), "cut short"),
        (documents.XGBOOST.replace("[2, -1, -1]", "[0, -1, -1]").encode(), "cycle"),
    ],
    ids=lambda value: str(value[:12]),
)
def test_bad_content(load, content, words):
    with pytest.raises(ModelError, match=words):
        load(content)


@pytest.mark.parametrize(
    ("limit", "name"),
    [
        ("FILE_BYTES", "toad"),
        ("FEATURES", "toad"),
        ("LEVELS", "toad"),
        ("TREES", "xgboost"),
        ("TREE_DEPTH", "lightgbm"),
        ("NEURONS", "model_network"),
    ],
)
def test_limits(load, monkeypatch, limit, name):
    monkeypatch.setattr(limits, limit, 0)
    with pytest.raises(ModelError, match="past the limit"):
        load(TEXTS[name])


TOKEN = re.compile(r"-?\d[\d.eE+-]*|\w+|\s+|.")
ODD = ["-1", "0", "1", "2", "7", "1e999", "1e40", "-1e308", "nan", "NaN", "inf", "99999999999999999999",
       "2147483647", "0.5", "null", "true", '""', "[]", "{}", "", "\x00", "\x1b", "é"]  # fmt: skip


def mutate(text, generator):
    tokens = TOKEN.findall(text)
    words = [index for index, token in enumerate(tokens) if token[-1].isalnum()]
    for _ in range(generator.choice([1, 1, 2, 4])):
        index, kind = generator.choice(words), generator.random()
        if kind < 0.1:
            tokens[generator.randrange(len(tokens))] = ""
        else:
            tokens[index] = generator.choice(ODD) if kind < 0.6 else tokens[generator.choice(words)]
    lines = "".join(tokens).split("\n")
    if generator.random() < 0.2:
        lines[generator.randrange(len(lines))] = generator.choice(["", *lines])
    return "\n".join(lines)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", TEXTS)
def test_a_mutated_file_gives_a_usable_model_or_one_clear_line(load, name, rounds=150):
    generator, loaded = random.Random(name), 0
    for _ in range(rounds):
        try:
            model = load(mutate(TEXTS[name], generator))
            rows = probe_rows(model, 8)
        except FlipsetsError as error:
            assert str(error).isprintable() and len(str(error)) < 600
            continue
        stored = model_from_json(json.loads(json.dumps(model_to_json(model), allow_nan=False)))
        assert np.isfinite(model.score(rows)).all()
        assert np.array_equal(stored.score(rows), model.score(rows))
        loaded += 1
    assert 0 < loaded < rounds
