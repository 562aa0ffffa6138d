"""LightGBM: its text format, which fitted objects are also read through.

LightGBM goes left when x <= threshold in float64, sends listed categories left, and reads any number within
1e-35 of zero as zero.
"""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from flipsets import limits
from flipsets.errors import ModelError
from flipsets.floats import ALWAYS, below
from flipsets.loaders.assembly import SplitColumns, Tree, codes_in_bitset, ensemble, tree_model
from flipsets.loaders.columns import Column
from flipsets.loaders.options import Options
from flipsets.models import MORE_LIKELY, Link, Model, Quantity

ZERO = float(np.float32(1e-35))
MISSING_IS_ZERO, ZERO_IS_MISSING = 0, 1  # a split's missing type; under the third, only NaN is missing
PLAIN = ("regression", "regression_l1", "huber", "fair", "quantile", "mape", "custom")


def read_text(text: str, options: Options) -> Model:
    options.allow("a LightGBM file", "features", "categories")
    text = text.replace("\r\n", "\n")
    names = _fields(text.partition("\nTree=")[0])["feature_names"].split(" ")
    return _read(text, options.columns(names))


def read_fitted(estimator: Any, columns: Sequence[Column]) -> Model:
    model = _read(getattr(estimator, "booster_", estimator).model_to_string(), columns)
    is_regressor = hasattr(estimator, "booster_") and not hasattr(estimator, "classes_")
    return replace(model, classes=None) if is_regressor else model


def column_names(estimator: Any) -> tuple[list[str], bool]:
    return getattr(estimator, "booster_", estimator).feature_name(), False  # it goes by position


def predict(estimator: Any, quantity: Quantity, data: Any) -> Any:
    booster = getattr(estimator, "booster_", estimator)
    if quantity != "score":
        return booster.predict(data) > 0.5 if quantity == "class" else booster.predict(data)
    rounds = booster.best_iteration if booster.best_iteration > 0 else booster.current_iteration()
    is_forest = "\naverage_output" in booster.model_to_string(num_iteration=1)
    return booster.predict(data, raw_score=True) / (rounds if is_forest else 1)


def _read(text: str, columns: Sequence[Column]) -> Model:
    body, end, footer = text.partition("\nend of trees")
    if not end:
        raise ModelError("the LightGBM model is cut short: it has no 'end of trees' line")
    header, *trees = map(_fields, body.split("\nTree="))
    limits.check_limit("trees in the model", len(trees), limits.TREES)
    objective, *settings = header.get("objective", "custom").split()
    if int(header["num_class"]) != 1:
        raise ModelError("a LightGBM model with several classes is not supported")
    if objective not in ("binary", "cross_entropy", *PLAIN) or "sqrt" in settings:
        raise ModelError(f"the LightGBM objective {header['objective']!r:.40} is not supported")
    if any(tree.get("is_linear", "0") != "0" for tree in trees):
        raise ModelError("a LightGBM model with linear leaves (linear_tree) is not supported")
    categories = _categories(header, footer, columns)
    columns = [c.encode(categories[c.raw.name], math.nan) if c.raw.name in categories else c for c in columns]
    splits = _Splits(columns)
    parts = [_tree(tree, splits) for tree in trees]
    divisor = float(len(trees)) if "average_output" in header else 1.0
    model = replace(tree_model(splits.columns, ensemble(parts, divisor=divisor)), source="LightGBM")
    if objective in PLAIN:
        return model
    scale = float(settings[0].removeprefix("sigmoid:")) if objective == "binary" else 1.0
    return replace(model, link=Link(scale=scale), classes=MORE_LIKELY)


def _fields(block: str) -> dict[str, str]:
    return {key: value for key, _, value in (line.partition("=") for line in block.split("\n"))}


def _categories(header: dict[str, str], footer: str, columns: Sequence[Column]) -> dict[str, list[Any]]:
    """The levels of each category column, in code order.

    The file lists the levels of pandas columns in order, but not which columns those were. They are taken to
    be those with categorical splits, which fails for ordered categories: LightGBM splits these as numbers.
    """
    given = {column.raw.name: column.raw.categories for column in columns if column.raw.categories}
    stored = json.loads(footer.partition("\npandas_categorical:")[2] or "null")
    if given and stored and list(given.values()) != stored:
        raise ModelError(
            f"model.categories: give all {len(stored)} category columns the levels that the model holds for "
            f"them, in order: {stored!r:.200}"
        )
    if given or not stored:
        return given
    declared = re.search(r"^\[categorical_feature: ([\d,]+)\]", footer, re.MULTILINE)
    last_codes = dict.fromkeys(map(int, declared[1].split(",") if declared else []), 0)
    for index, seen in enumerate(header["feature_infos"].split()):  # [least:greatest], or code:code:...
        if seen[0] != "[" and seen != "none":
            last_codes[index] = max(map(int, seen.split(":")))
    paired = dict(zip(sorted(last_codes), stored, strict=False))
    if len(last_codes) != len(stored) or any(last_codes[j] >= len(levels) for j, levels in paired.items()):
        raise ModelError(
            "the LightGBM model does not say which columns its pandas categories belong to: list "
            "each category column's levels, in order, as model.categories"
        )
    return {columns[index].raw.name: levels for index, levels in paired.items()}


class _Splits(SplitColumns):
    """Also has a copy of each column on which some split takes zero to be missing."""

    def __init__(self, columns: Sequence[Column]) -> None:
        # LightGBM truncates a number to get its code, so all of (-1, 1) is the code 0.
        super().__init__(columns, lambda codes: np.where(codes == 0, -1.0, below(codes)))
        self._without_zero: dict[int, int] = {}

    def without_zero(self, index: int) -> int:
        if index not in self._without_zero:
            self._without_zero[index] = len(self.columns)
            self.columns.append(self.columns[index].blank_out(-ZERO, ZERO))
        return self._without_zero[index]


def _tree(tree: dict[str, str], splits: _Splits) -> Tree:
    """Splits, then leaves. A child of ~k in the file is leaf k."""

    def array(key: str, kind: type = np.int64) -> Any:
        return np.array(tree.get(key, "").split(), kind)

    leaves, reads, decision = array("leaf_value", float), array("split_feature"), array("decision_type")
    if len(leaves) != int(tree["num_leaves"]) or not ((reads >= 0) & (reads < splits.width)).all():
        raise ModelError("a LightGBM tree reads an unknown column, or lacks a leaf")
    is_category, default_left, missing_type = decision & 1 > 0, decision & 2 > 0, decision >> 2 & 3
    given = array("threshold", float)
    near_zero = (
        (given >= -ZERO) & (given < ZERO) & (not splits.columns[0].sparse)
    )  # sparse keeps tiny numbers
    value = np.where(near_zero, np.where(given < 0, below(-ZERO), ZERO), given)
    missing_left = np.where(missing_type == MISSING_IS_ZERO, given >= 0, default_left) & ~is_category
    for node in np.flatnonzero((missing_type == ZERO_IS_MISSING) & ~is_category):
        reads[node] = splits.without_zero(reads[node])
    bounds, words = array("cat_boundaries"), array("cat_threshold")
    for node in np.flatnonzero(is_category):
        bitset = int(given[node])
        codes = codes_in_bitset(words[bounds[bitset] : bounds[bitset + 1]])
        reads[node], value[node] = splits.membership(reads[node], codes, listed_left=True), 0.5
    left, right = (np.where(c < 0, len(reads) + ~c, c) for c in (array("left_child"), array("right_child")))
    absent = np.full(len(leaves), -1)
    return Tree(
        input=np.append(reads, absent),
        value=np.append(value.clip(-ALWAYS, ALWAYS), leaves),
        left=np.append(left, absent),
        right=np.append(right, absent),
        missing_left=np.append(missing_left, np.zeros(len(leaves), bool)),
        cover=np.append(array("internal_count", float), array("leaf_count", float)) if len(reads) else [1.0],
    )
