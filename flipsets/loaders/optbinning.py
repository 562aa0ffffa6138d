"""optbinning: a fitted Scorecard, and a BinningProcess in a pipeline. Bins are closed on the left."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from flipsets.errors import ModelError
from flipsets.floats import above, below
from flipsets.loaders.assembly import additive_model
from flipsets.loaders.columns import Column
from flipsets.loaders.pieces import IDENTITY, inside, step_curve
from flipsets.models import UNDEFINED, Classes, Levels, Link, Model, Quantity


def column_names(scorecard: Any) -> tuple[list[str], bool]:
    if type(scorecard).__name__ != "Scorecard":
        raise ModelError(f"optbinning's {type(scorecard).__name__} is not a model: pass a Scorecard")
    return list(map(str, scorecard.binning_process_.variable_names)), True


def binning_process(process: Any, columns: Sequence[Column]) -> list[Column]:
    """What the process gives by default, with each variable's own transform parameters."""
    defaults = {"metric_special": 0, "metric_missing": 0}
    return [
        _binned(b, c, partial(b.transform, **settings))
        for _, b, c, settings in _variables(process, columns, defaults)
    ]


def read_fitted(scorecard: Any, columns: Sequence[Column]) -> Model:
    """The score is the points total. The probability follows from it, unless the points were rounded."""
    table, process = scorecard.table(style="detailed"), scorecard.binning_process_
    defaults = {"metric_special": scorecard._metric_special, "metric_missing": scorecard._metric_missing}
    points, evidence = [], []
    for name, binning, column, settings in _variables(process, columns, defaults):
        if any(settings[key] != "empirical" for key in defaults if key in _own_settings(process, name)):
            raise ModelError(f"a Scorecard with fixed binning_transform_params for {name!r} is not supported")
        own = table.loc[table["Variable"] == name, "Points"].to_numpy(float)
        index = partial(
            binning.transform, metric="indices", metric_special="empirical", metric_missing="empirical"
        )
        # optbinning scores an unseen category as missing but predicts with another value, so it is refused.
        points.append(_binned(binning, column, partial(_points, index, np.append(own, UNDEFINED))))
        evidence.append(_binned(binning, column, partial(binning.transform, **settings)))
    model = replace(
        additive_model(points, [1.0] * len(points), scorecard.intercept_), source="optbinning Scorecard"
    )
    if scorecard.rounding or type(scorecard.estimator_).__name__ not in (
        "LogisticRegression",
        "LogisticRegressionCV",
    ):
        return model
    totals, margins = (
        np.full(2, float(scorecard.intercept_)),
        np.full(2, np.ravel(scorecard.estimator_.intercept_)[0]),
    )
    for paid, woe, weight in zip(points, evidence, scorecard.estimator_.coef_[0], strict=True):
        rows = _cells(paid)
        ends = rows[[paid.shape(rows).argmin(), paid.shape(rows).argmax()]]
        totals, margins = totals + paid.shape(ends), margins + weight * woe.shape(ends)
    scale = float((margins[1] - margins[0]) / (totals[1] - totals[0]))
    link = Link(scale=scale, shift=float(margins[0] - scale * totals[0]))
    first, second = map(str, scorecard.estimator_.classes_)
    return replace(model, link=link, classes=Classes((first, second), "probability", 0.5))


def predict(scorecard: Any, quantity: Quantity, data: Any) -> Any:
    if quantity == "class":
        return scorecard.predict(data) == scorecard.estimator_.classes_[1]
    return scorecard.score(data) if quantity == "score" else scorecard.predict_proba(data)[:, 1]


def _points(index: Callable[[Any], Any], points: Any, values: Any) -> Any:
    return points[index(values)]


def _cells(column: Column) -> Any:
    """Raw values that between them fall in every ordinary bin."""
    if isinstance(column.shape, Levels):
        return np.array(list(column.shape.values), object)
    values = np.append(inside(column.shape.arrays[0]), list(column.shape.codes))
    return values[np.isfinite(column.shape(values))]


def _own_settings(process: Any, name: str) -> dict[str, Any]:
    return dict((process.binning_transform_params or {}).get(name, {}))


def _variables(
    process: Any, columns: Sequence[Column], defaults: dict[str, Any]
) -> list[tuple[str, Any, Column, Any]]:
    return [
        (name, process.get_binned_variable(name), column, defaults | _own_settings(process, name))
        for name, column, kept in zip(process.variable_names, columns, process.get_support(), strict=True)
        if kept
    ]


def _binned(binning: Any, column: Column, transform: Callable[[Any], Any]) -> Column:
    """The column after binning, by asking `transform` about one value from each bin."""
    if type(binning).__name__ not in ("OptimalBinning", "ContinuousOptimalBinning"):
        raise ModelError(f"optbinning's {type(binning).__name__} is not supported")
    special = [] if binning.special_codes is None else binning.special_codes
    groups = special.values() if isinstance(special, dict) else [special]
    codes = [code for group in groups for code in np.ravel(np.array(group, object)).tolist()]
    if binning.dtype == "categorical":
        levels = [level for group in binning.splits for level in np.asarray(group).tolist()]
        is_text = any(isinstance(level, str) for level in levels)
        levels += [code for code in codes if isinstance(code, str) == is_text]
        unseen = max(levels) + ("?" if is_text else 1)
        *values, other, missing = transform(np.array([*levels, unseen, np.nan], object if is_text else float))
        return column.lookup(dict(zip(levels, values, strict=True)), other, missing)
    numbers, edges = [float(code) for code in codes if not isinstance(code, str)], below(binning.splits)
    ordinary = inside(edges)
    if len(edges) and ordinary[-1] in numbers:
        ordinary[-1] = above(ordinary[-1])
    values = transform(np.concatenate([ordinary, numbers, [np.nan]]))
    # The table counts the training rows in each bin, then in the special bins, then the missing ones.
    if (
        column.shape is IDENTITY
        and binning.binning_table.build(add_totals=False)["Count"].iloc[len(ordinary) : -1].any()
    ):
        column.raw.special = tuple(numbers)
    at_codes = dict(zip(numbers, values[len(ordinary) : -1].tolist(), strict=True))
    return column.then(step_curve(edges, values[: len(ordinary)], values[-1], at_codes))
