"""XGBoost: its JSON format, which fitted objects are also read through.

XGBoost goes left when float32(x) < threshold, sends listed categories right, and adds leaves in float32.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from flipsets import limits
from flipsets.compiled import kernel
from flipsets.errors import ModelError
from flipsets.floats import before_float32, below
from flipsets.loaders.assembly import SplitColumns, Tree, additive_model, ensemble, tree_model
from flipsets.loaders.columns import Column, Raw
from flipsets.loaders.options import Options
from flipsets.models import MORE_LIKELY, UNDEFINED, Classes, Link, Model, Quantity

LOGISTIC = ("binary:logistic", "reg:logistic")
PLAIN = (
    "reg:squarederror", "reg:linear", "reg:squaredlogerror", "reg:pseudohubererror", "reg:absoluteerror",
    "reg:quantileerror", "binary:logitraw", "binary:hinge",
)  # fmt: skip


def read_document(document: dict[str, Any], options: Options) -> Model:
    """A saved model. By default it has the trees that the object which saved it would predict with."""
    options.allow("an XGBoost file", "features", "categories", "feature_map", "trees")
    learner = document["learner"]
    count = int(learner["learner_model_param"]["num_feature"])
    limits.check_limit("features of the model", count, limits.FEATURES)
    entries = _feature_map(options)
    if len(entries) == count and "c" not in learner.get("feature_types", []):
        options.allow("an XGBoost file whose columns a feature map names", "feature_map", "trees")
        columns = _mapped_columns(entries, learner)
    else:
        columns = options.columns(learner.get("feature_names") or [f"f{index}" for index in range(count)])
    categories: dict[str, list[Any]] = {}
    for name, level in entries:
        if level is not None:
            categories.setdefault(name, []).append(level)
    if entries and {name for name, _ in entries} != {column.raw.name for column in columns}:
        raise ModelError("model.feature_map: its features are not those of the model")
    wrapped = "scikit_learn" in learner.get("attributes", {})
    best = options.trees == "best" if options.trees else wrapped
    coded = categories if "c" in learner.get("feature_types", []) else {}
    return _read(learner, columns, coded, best)


def read_fitted(estimator: Any, columns: Sequence[Column]) -> Model:
    wrapped = hasattr(estimator, "get_booster")
    booster = estimator.get_booster() if wrapped else estimator
    if wrapped and callable(estimator.objective):
        raise ModelError("an XGBoost model with a custom objective is not supported")
    missing = float(np.float32(estimator.missing)) if wrapped else math.nan
    if not math.isnan(missing):
        columns = [column.blank_out(missing, missing, single=True) for column in columns]
    # A sparse matrix does not store its zeros, and XGBoost takes what is not stored to be missing.
    columns = [column.blank_out(0.0, 0.0) if column.sparse else column for column in columns]
    model = _read(json.loads(booster.save_raw("json"))["learner"], columns, {}, best=wrapped)
    return model if not wrapped or hasattr(estimator, "classes_") else replace(model, classes=None)


def column_names(estimator: Any) -> tuple[list[str], bool]:
    booster = estimator.get_booster() if hasattr(estimator, "get_booster") else estimator
    names = booster.feature_names
    return names or [f"f{index}" for index in range(booster.num_features())], bool(names)


def predict(estimator: Any, quantity: Quantity, data: Any) -> Any:
    if hasattr(estimator, "get_booster"):
        return estimator.predict(data, output_margin=quantity == "score")
    result = estimator.inplace_predict(data, predict_type="margin" if quantity == "score" else "value")
    return result > 0.5 if quantity == "class" else result


def _read(
    learner: dict[str, Any], columns: Sequence[Column], categories: dict[str, Any], best: bool
) -> Model:
    parameters, booster = learner["learner_model_param"], learner["gradient_booster"]
    objective = learner["objective"]["name"]
    if int(parameters["num_class"]) > 1 or int(parameters.get("num_target", 1)) > 1:
        raise ModelError("an XGBoost model with several classes or targets is not supported")
    if objective not in LOGISTIC + PLAIN:
        raise ModelError(f"the XGBoost objective {objective!r:.40} is not supported")
    base = np.float32(parameters["base_score"].strip("[]"))
    intercept = float(_logit32(base) if objective in LOGISTIC else base)
    if booster["name"] == "gblinear":
        *weights, bias = np.array(booster["model"]["weights"], np.float32).tolist()
        model = additive_model([column.fill(0.0) for column in columns], weights, intercept + bias)
        model = replace(model, noise=model.noise + 2.0**-24 * (len(weights) + 4) * (1 + abs(bias)))
    else:
        model = _forest(learner, _encoded(columns, learner, categories), intercept, best)
    if objective in LOGISTIC:
        model = replace(model, link=Link(precision="float32"), classes=MORE_LIKELY)
    elif objective.startswith("binary"):
        model = replace(model, classes=Classes(cutoff=0.5 if objective == "binary:logitraw" else 0.0))
    return replace(model, source="XGBoost")


def _booster_model(learner: dict[str, Any]) -> dict[str, Any]:
    """The part that holds the trees. DART wraps an ordinary booster."""
    booster = learner["gradient_booster"]
    model: dict[str, Any] = booster.get("gbtree", booster)["model"]
    return model


def _forest(learner: dict[str, Any], columns: Sequence[Column], intercept: float, best: bool) -> Model:
    """`best` keeps only the rounds up to the best one of early stopping."""
    booster, forest = learner["gradient_booster"], _booster_model(learner)
    trees = forest["trees"]
    if best and "best_iteration" in learner.get("attributes", {}):
        per_round = int(forest["gbtree_model_param"].get("num_parallel_tree", 1))
        trees = trees[: max(int(learner["attributes"]["best_iteration"]) + 1, 0) * per_round]
    limits.check_limit("trees in the model", len(trees), limits.TREES)
    weights = booster.get("weight_drop") or forest.get("weight_drop") or [1.0] * len(trees)
    base = np.float32(intercept if booster["name"] == "dart" else 0.0)
    splits = SplitColumns(columns, lambda codes: before_float32(below(codes)))
    parts = [_tree(tree, splits, base, np.float32(weights[index])) for index, tree in enumerate(trees)]
    return tree_model(splits.columns, ensemble(parts, intercept, precision="float32"))


@kernel
def _logit32(probability: np.float32) -> float:
    """Compiled, so that it calls the C library's logf as XGBoost does; NumPy's differs in the last bit."""
    return -math.log(np.float32(1) / probability - np.float32(1))


def _tree(tree: dict[str, Any], splits: SplitColumns, base: np.float32, weight: np.float32) -> Tree:
    """DART adds each leaf to `base`, takes that off again, and applies the tree's weight, all in float32."""
    left, right = (np.array(tree[side], np.int64) for side in ("left_children", "right_children"))
    value = np.array(tree["split_conditions"], np.float32)
    reads = np.where(left < 0, -1, np.array(tree["split_indices"], np.int64))
    if reads.max() >= splits.width or int(tree["tree_param"].get("size_leaf_vector", 1)) > 1:
        raise ModelError("an XGBoost tree reads an unknown column, or has vector leaves")
    value = np.where(left < 0, (base + value - base) * weight, before_float32(below(value.astype(float))))
    keys = ("categories_nodes", "categories_segments", "categories_sizes")
    for node, start, size in zip(*(tree.get(key, []) for key in keys), strict=True):
        if left[node] >= 0:
            codes = tree["categories"][start : start + size]
            reads[node], value[node] = splits.membership(reads[node], codes, listed_left=False), 0.5
    whole = Tree(
        reads, value, left, right, np.array(tree["default_left"], bool), np.array(tree["sum_hessian"], float)
    )
    if not int(tree["tree_param"].get("num_deleted", 0)):
        return whole
    kept = np.isin(np.arange(len(left)), [0, *left, *right])  # pruning leaves its nodes behind
    position = np.cumsum(kept) - 1
    return Tree._make(array[kept] for array in whole._replace(left=position[left], right=position[right]))


def _encoded(columns: Sequence[Column], learner: dict[str, Any], mapped: dict[str, Any]) -> list[Column]:
    """Category columns as codes. Files from XGBoost 3.1 on hold the categories themselves."""
    forest, result = _booster_model(learner), list(columns)
    # In a frame, which gives the model its names, categories are not their own codes.
    from_frame = learner.get("feature_types", []) if learner.get("feature_names") else []
    stored = forest.get("cats", {}).get("enc") or [{"values": []}] * len(columns)
    for index, (column, entry) in enumerate(zip(columns, stored, strict=True)):
        name, levels, stated = column.raw.name, entry["values"], column.raw.categories
        if offsets := entry.get("offsets"):
            # XGBoost counts characters but stores bytes, which cuts non-ASCII names short.
            if all(0 <= byte < 128 for byte in levels):
                levels = [bytes(levels[start:end]).decode() for start, end in pairwise(offsets)]
            elif len(levels := stated or mapped.get(name, [])) != len(offsets) - 1:
                raise ModelError(
                    f"XGBoost does not store the non-ASCII categories of {name!r} faithfully: list all "
                    f"{len(offsets) - 1}, in order, as model.categories"
                )
        if levels and stated and levels != stated:
            raise ModelError(f"model.categories: the model holds other categories for {name!r}")
        if levels := levels or stated or mapped.get(name):
            result[index] = column.encode(levels, other=UNDEFINED)
        elif "cats" not in forest and from_frame[index : index + 1] == ["c"]:
            raise ModelError(
                f"this XGBoost model does not hold the categories of {name!r}: list them, in order, as "
                "model.categories"
            )
    return result


def _feature_map(options: Options) -> list[tuple[str, str | None]]:
    """The feature and, for an indicator written as `feature=level`, the level, of each line."""
    if options.feature_map is None:
        return []
    entries: list[tuple[str, str | None]] = []
    for number, line in enumerate(options.feature_map.read_text(encoding="utf-8-sig").splitlines(), 1):
        if len(cells := line.split("\t")) != 3:
            raise ModelError(f"model.feature_map, line {number}: expected an index, a name and a type")
        name, equals, level = cells[1].partition("=")
        entries.append((name, level) if equals and cells[2] == "i" else (cells[1], None))
    return entries


def _mapped_columns(entries: list[tuple[str, str | None]], learner: dict[str, Any]) -> list[Column]:
    """The columns of a model that was trained on indicators of 0 and 1."""
    for tree in _booster_model(learner).get("trees", []):
        splits = zip(tree["left_children"], tree["split_indices"], tree["split_conditions"], strict=True)
        if any(left >= 0 and entries[j][1] is not None and not 0 < at <= 1 for left, j, at in splits):
            raise ModelError("model.feature_map: indicators from a sparse matrix are not supported")
    raws = {name: Column(Raw(name)) for name, _ in entries}
    return [
        raws[name]
        if level is None
        else raws[name].lookup({own: own == level for of, own in entries if of == name}, UNDEFINED, UNDEFINED)
        for name, level in entries
    ]
