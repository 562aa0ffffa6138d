"""A small credit-like table, and the comparison of a loaded model with its library."""

import json
import pickle

import numpy as np
import pandas as pd

from flipsets.floats import above, below
from flipsets.loaders import load_model
from flipsets.loaders.original import probe_rows, quietly
from flipsets.models import Levels, Trees
from flipsets.models.storage import model_from_json, model_to_json

NUMBERS = ["income", "debt", "cards"]


def applicants(count=400, blanks=False, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": random.integers(1, 100, count) / 10,
            "debt": random.normal(0, 2, count).round(),
            "cards": random.integers(0, 5, count).astype(float),
            "home": random.choice(["own", "rent", "free", "café"], count, p=[0.4, 0.4, 0.15, 0.05]),
        }
    )
    margin = 0.6 * frame.income - 0.5 * frame.debt - 1.2 * (frame.cards % 2) + 1.5 * (frame.home == "own") - 3
    good = (margin + random.logistic(size=count) > 0).to_numpy(int)
    return (frame.mask(random.random(frame.shape) < 0.08) if blanks else frame), good


def columns_of(model, frame):
    text = {item.feature for item in model.inputs if isinstance(item.transform, Levels)}
    return {
        name: np.array([None if pd.isna(v) else v for v in frame[name]], object)
        if name in text
        else frame[name].to_numpy(float)
        for name in model.features
    }


def frame_of(columns):
    text = {
        name: pd.Series(c, dtype=object).fillna(np.nan) for name, c in columns.items() if c.dtype == object
    }
    return pd.DataFrame({**columns, **text})


def on_every_threshold(model, rows):
    """Rows at each split and each edge, and on either side, in float64 and in float32."""
    picked = []
    for index, item in enumerate(model.inputs):
        if not isinstance(item.transform, Levels):
            at = item.transform.arrays[0]
            if isinstance(model.form, Trees) and item.transform.is_affine:
                at = model.form.thresholds(index)
            at = at[abs(at) < 1e15]
            near = np.concatenate([at, above(at), below(at), at.astype(np.float32), at.round(2)])
            picked += [(item.feature, value) for value in near]
    picked = list(dict.fromkeys(picked)) * 3
    result = {name: np.resize(column, max(len(picked), 1)) for name, column in rows.items()}
    for row, (name, value) in enumerate(picked):
        result[name][row] = value
    accepted = ~np.isnan(model.score(result))
    return {name: column[accepted] for name, column in result.items()}


def assert_same(estimator, frame, score):
    """`score(frame)` is the library's own. Trees must match it bit for bit, others within their noise."""
    model = load_model(estimator)
    stored = model_from_json(json.loads(json.dumps(model_to_json(model), allow_nan=False)))
    original = pickle.loads(pickle.dumps(model)).original
    samples = [columns_of(model, frame), probe_rows(model, 200, seed=1)]
    samples.append(on_every_threshold(model, samples[0]))
    for rows in samples:
        ours, full = model.score(rows), frame_of(rows).reindex(columns=frame.columns, fill_value=0)
        with quietly():
            theirs = np.asarray(score(full), float)
        if isinstance(model.form, Trees):
            allowed = 0
        else:
            allowed = model.noise * (
                1 + abs(getattr(model.form, "intercept", 0)) + abs(model.inputs_of(rows)).sum(axis=0)
            )
        assert (abs(ours - theirs) <= allowed).all()
        assert (abs(original.predict("score", rows) - theirs) <= allowed).all()
        assert np.array_equal(stored.score(rows), ours)
        probability = np.array([stored.link(value) for value in ours]) if model.link else None
        if model.link:
            tolerance = 1e-5 if model.link.precision == "float32" else 1e-9 + model.noise
            assert abs(original.predict("probability", rows) - probability).max() <= tolerance
        if classes := stored.classes:
            value = ours if classes.quantity == "score" else probability
            second = value >= classes.cutoff if classes.at_tie else value > classes.cutoff
            clear = (abs(value - classes.cutoff) > 1e-12) | (value == classes.cutoff)
            assert np.array_equal(original.predict("class", rows)[clear], second[clear])
    return model


def margin_of(estimator):
    """The score of a scikit-learn estimator, through its public methods."""
    if not hasattr(estimator, "classes_"):
        return estimator.predict
    if hasattr(estimator, "decision_function"):
        return estimator.decision_function
    return lambda frame: estimator.predict_proba(frame)[:, 1]


def scores(model, **columns):
    """The scores of a few rows, with None where the model rejects one."""
    frame = pd.DataFrame(columns)
    return [None if np.isnan(score) else score for score in model.score(columns_of(model, frame)).tolist()]
