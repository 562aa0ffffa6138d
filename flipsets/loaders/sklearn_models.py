"""scikit-learn's final estimators: linear models, trees and their ensembles, and ReLU networks."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import get_tags

from flipsets.errors import ModelError
from flipsets.floats import ALWAYS, before_float32
from flipsets.loaders.assembly import (
    SplitColumns,
    Tree,
    additive_model,
    codes_in_bitset,
    ensemble,
    network_model,
    tree_model,
)
from flipsets.loaders.columns import Column
from flipsets.loaders.sklearn_steps import encode
from flipsets.models import MORE_LIKELY, Classes, Levels, Link, Model, Quantity


def read_fitted(estimator: Any, columns: Sequence[Column]) -> Model:
    name = type(estimator).__name__
    if is_classifier(estimator) and np.shape(estimator.classes_) != (2,):
        raise ModelError(f"{name} must have exactly two classes and one target")
    family = name.removesuffix("Classifier").removesuffix("Regressor")
    is_linear = type(estimator).__module__.startswith("sklearn.linear_model") and hasattr(estimator, "coef_")
    if family in _FAMILIES:
        model = _FAMILIES[family](estimator, columns)
    elif is_linear or name in ("LinearSVC", "LinearSVR", "LinearDiscriminantAnalysis"):
        model = _linear(estimator, columns)
    else:
        raise ModelError(f"{name} is not supported: see docs/models.md for the estimators that are")
    learned = getattr(estimator, "coef_", getattr(estimator, "coefs_", [np.zeros(0)])[0])
    if learned.dtype == np.float32 and all(isinstance(c.shape, Levels) or c.shape.is_step for c in columns):
        model = replace(model, noise=model.noise * 2**29)  # encoders hand such a model float32 columns
    model = replace(model, source=f"scikit-learn {name}")
    return model if is_classifier(estimator) else replace(model, link=None, classes=None)


def predict(estimator: Any, quantity: Quantity, data: Any) -> Any:
    """The score: the margin, or for a tree or a forest the probability, or a regressor's output."""
    if not is_classifier(estimator):
        return estimator.predict(data)
    if hasattr(estimator, "decision_function"):
        return estimator.decision_function(data)
    if hasattr(estimator, "out_activation_"):
        estimator = copy.copy(estimator)
        estimator.out_activation_ = "identity"
    return estimator.predict_proba(data)[:, 1]


def _linear(estimator: Any, columns: Sequence[Column]) -> Model:
    name, weights = type(estimator).__name__, estimator.coef_
    weights = np.ravel(weights.toarray() if hasattr(weights, "toarray") else weights)
    has_link = hasattr(estimator, "_base_loss") and type(estimator._base_loss.link).__name__ != "IdentityLink"
    if len(weights) != len(columns) or (has_link and not is_classifier(estimator)):
        raise ModelError(f"{name} with several targets or a log link is not supported")
    link = Link() if hasattr(estimator, "predict_proba") else None
    if getattr(estimator, "loss", None) == "modified_huber":
        link = Link("identity", knots=((-1.0, 0.0), (1.0, 1.0)))
    model = additive_model(columns, weights.tolist(), np.ravel(estimator.intercept_)[0])
    return replace(model, link=link, classes=Classes())


def _network(estimator: Any, columns: Sequence[Column]) -> Model:
    if estimator.activation != "relu" or estimator.out_activation_ == "exp" or estimator.n_outputs_ != 1:
        raise ModelError(
            f"{type(estimator).__name__} with activation {estimator.activation!r} and output "
            f"{estimator.out_activation_!r} is not supported: it needs 'relu' units and one plain output"
        )
    layers = [
        (w.astype(float), b.astype(float))
        for w, b in zip(estimator.coefs_, estimator.intercepts_, strict=True)
    ]
    return replace(network_model(columns, layers), link=Link(), classes=MORE_LIKELY)


def _trees(
    estimator: Any,
    columns: Sequence[Column],
    members: Any,
    rate: float = 1.0,
    intercept: float = 0.0,
    divisor: float = 1.0,
) -> Model:
    """scikit-learn's trees go left when float32(x) <= threshold."""
    parts = []
    for tree in (member.tree_ for member in members):
        if tree.n_outputs != 1:
            raise ModelError(f"{type(estimator).__name__} with several targets is not supported")
        is_leaf = tree.children_left == -1
        value = np.where(is_leaf, rate * tree.value[:, 0, -1], before_float32(tree.threshold))
        reads = np.where(is_leaf, -1, np.where(tree.feature < 0, len(columns), tree.feature))  # then refused
        children = tree.children_left, tree.children_right
        parts.append(Tree(reads, value, *children, tree.missing_go_to_left, tree.weighted_n_node_samples))
    trees = ensemble(parts, intercept, divisor)
    return tree_model(columns, trees, get_tags(estimator).input_tags.allow_nan and not columns[0].sparse)


def _forest(estimator: Any, columns: Sequence[Column]) -> Model:
    members = getattr(estimator, "estimators_", [estimator])
    model = _trees(estimator, columns, members, divisor=float(len(members)))
    return replace(model, link=Link("identity"), classes=Classes(cutoff=0.5))


def _boosting(estimator: Any, columns: Sequence[Column]) -> Model:
    if estimator.init not in (None, "zero"):
        raise ModelError(f"gradient boosting from init={type(estimator.init).__name__} is not supported")
    intercept = float(estimator._raw_predict_init(np.zeros((1, len(columns)), np.float32))[0, 0])
    model = _trees(
        estimator, columns, estimator.estimators_[:, 0], estimator.learning_rate, intercept=intercept
    )
    link = Link(scale=2.0 if estimator.loss == "exponential" else 1.0)
    return replace(model, link=link, classes=Classes(at_tie=True))


def _histogram_boosting(estimator: Any, columns: Sequence[Column]) -> Model:
    if estimator.loss in ("poisson", "gamma"):
        raise ModelError(f"{type(estimator).__name__} with loss={estimator.loss!r} is not supported")
    if estimator._preprocessor is not None:  # it encodes the categorical columns and moves them to the front
        flagged = list(zip(columns, estimator.is_categorical_, strict=True))
        coded = encode(
            estimator._preprocessor.named_transformers_["encoder"], [c for c, flag in flagged if flag]
        )
        columns = coded + [column for column, flag in flagged if not flag]
    splits, parts = SplitColumns(columns), []
    for (predictor,) in estimator._predictors:
        nodes = predictor.nodes
        reads = np.where(nodes["is_leaf"], -1, nodes["feature_idx"].astype(np.int64))
        value = np.where(nodes["is_leaf"], nodes["value"], nodes["num_threshold"].clip(-ALWAYS, ALWAYS))
        for node in np.flatnonzero((reads >= 0) & (nodes["is_categorical"] > 0)):
            codes = codes_in_bitset(predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]])
            reads[node], value[node] = splits.membership(reads[node], codes, listed_left=True), 0.5
        parts.append(
            Tree(reads, value, nodes["left"], nodes["right"], nodes["missing_go_to_left"], nodes["count"])
        )
    trees = ensemble(parts, float(estimator._baseline_prediction[0, 0]))
    return replace(tree_model(splits.columns, trees), link=Link(), classes=Classes())


_FAMILIES = {
    **dict.fromkeys(["DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees"], _forest),
    "GradientBoosting": _boosting,
    "HistGradientBoosting": _histogram_boosting,
    "MLP": _network,
}
