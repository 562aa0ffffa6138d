"""scikit-learn's transformers, as changes to a list of columns."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import get_tags

from flipsets.errors import ModelError
from flipsets.floats import before_float32, below
from flipsets.loaders.columns import REACH, Column, Operation
from flipsets.loaders.pieces import step_curve
from flipsets.loaders.tracing import Traced, operate, trace
from flipsets.loaders.wrappers import package_of
from flipsets.models import UNDEFINED
from flipsets.tables.cells import is_null


def transform(step: Any, columns: Sequence[Column], dropped: list[Column]) -> list[Column]:
    """The columns after a fitted step. Those that it discards are added to `dropped`."""
    name, library = type(step).__name__, package_of(step)
    if step is None or (isinstance(step, str) and step == "passthrough"):
        return list(columns)
    if library == "optbinning" and name == "BinningProcess":
        from flipsets.loaders.optbinning import binning_process

        dropped += [column for column, kept in zip(columns, step.get_support(), strict=True) if not kept]
        return binning_process(step, columns)
    if library == "sklearn":
        if name in ("Pipeline", "FrozenEstimator"):
            for part in [part for _, part in step.steps] if name == "Pipeline" else [step.estimator]:
                columns = transform(part, columns, dropped)
            return list(columns)
        if name in ("ColumnTransformer", "FeatureUnion"):
            return _side_by_side(step, columns, dropped)
        if name in _STEPS:
            return _STEPS[name](step, columns)
        if hasattr(step, "get_support"):
            return _select(step, columns, dropped)
    raise ModelError(f"the transformer {name} is not supported: see docs/models.md for those that are")


def _select(step: Any, columns: Sequence[Column], dropped: list[Column]) -> list[Column]:
    blank, result = np.nan if get_tags(step).input_tags.allow_nan else UNDEFINED, list[Column]()
    for column, kept in zip(columns, step.get_support(), strict=True):
        (result if kept else dropped).append(column.fill(blank))
    return result


def _side_by_side(step: Any, columns: Sequence[Column], dropped: list[Column]) -> list[Column]:
    is_union, result, used = hasattr(step, "transformer_list"), [], set[int]()
    for name, part, *_ in step.transformer_list if is_union else step.transformers_:
        indices = range(len(columns)) if is_union else step._transformer_to_input_indices[name]
        if len(indices) and not (isinstance(part, str) and part == "drop"):
            used.update(indices)
            outputs = transform(part, [columns[index] for index in indices], dropped)
            weight = (step.transformer_weights or {}).get(name)
            result += outputs if weight is None else [column.affine(weight, 0.0) for column in outputs]
    dropped += [column for index, column in enumerate(columns) if index not in used]
    sparse = any(column.sparse for column in result) if is_union else step.sparse_output_
    return [replace(column, sparse=bool(sparse)) for column in result]


def _standardise(columns: Sequence[Column], centres: Any, scales: Any) -> list[Column]:
    def one(column: Column, centre: float, scale: float) -> Column:
        if column.sparse:
            return column.affine(1 / scale, 0.0)
        return column.affine(1 / scale, -centre / scale, lambda x: (x - centre) / scale)

    centres = np.zeros(len(columns)) if centres is None else centres
    scales = np.ones(len(columns)) if scales is None else scales
    return list(map(one, columns, centres.tolist(), scales.tolist()))


def _min_max(step: Any, columns: Sequence[Column]) -> list[Column]:
    scaled = map(Column.affine, columns, step.scale_, step.min_)
    return [column.clip(*step.feature_range) if step.clip else column for column in scaled]


def _max_abs(step: Any, columns: Sequence[Column]) -> list[Column]:
    scaled = _standardise(columns, None, step.scale_)
    return [column.clip(-1.0, 1.0) if getattr(step, "clip", False) else column for column in scaled]


def _alone(step: Any, **parameters: Any) -> Operation:
    """What the step does to one column, given that column's fitted parameters."""
    single = copy.copy(step)
    vars(single).pop("feature_names_in_", None)
    vars(single).update(parameters, n_features_in_=1)

    def operation(x: Any) -> Any:
        rows = np.append(x, 1.0)[:, None]  # scikit-learn refuses a table with no rows
        return np.asarray(single.transform(rows))[:-1, 0].clip(-1e200, 1e200)  # an overflow keeps its sign

    return operation


def _power(step: Any, columns: Sequence[Column]) -> list[Column]:
    if step.method == "box-cox":
        columns = [column.within(0.0, np.inf) for column in columns]
    result = [
        column.monotone(_alone(step, lambdas_=step.lambdas_[[index]], standardize=False))
        for index, column in enumerate(columns)
    ]
    if step.standardize:
        result = _standardise(result, step._scaler.mean_, step._scaler.scale_)
    # A steep power can take an ordinary number past the float32 that trees read.
    return [column.within(-REACH, REACH) for column in result]


def _quantile(step: Any, columns: Sequence[Column]) -> list[Column]:
    if any(column.sparse for column in columns):
        raise ModelError("QuantileTransformer on a sparse matrix is not supported: give it dense columns")
    return [
        column.monotone(_alone(step, quantiles_=step.quantiles_[:, [index]]))
        for index, column in enumerate(columns)
    ]


def _blanked(column: Column, marker: Any) -> Column:
    """With an imputer's marker as the missing value. Such an imputer rejects NaN."""
    return column if is_null(marker) else column.fill(UNDEFINED).blank_out(float(marker), float(marker))


def _impute(step: Any, columns: Sequence[Column]) -> list[Column]:
    marker, result = step.missing_values, []
    is_text = [isinstance(value, str) for value in step.statistics_]
    for column, value, text in zip(columns, step.statistics_, is_text, strict=True):
        stand_ins = (marker, value) if step.strategy == "constant" else (marker,)
        column.raw.stand_ins += tuple(str(each) for each in stand_ins if not is_null(each))
        if text:
            column.raw.blank = None if marker is None else column.raw.blank
            result.append(
                replace(column, renamed={None if is_null(marker) else marker: value, **column.renamed})
            )
        elif not is_null(value):  # a column that was empty in training is dropped
            filling = np.array(value).astype(getattr(step, "_fill_dtype", float)).item()
            result.append(_blanked(column, marker).fill(filling))
    for index in step.indicator_.features_ if step.add_indicator else []:
        if is_text[index]:
            flagged = {"": 0.0} if is_null(marker) else {marker: 1.0}
            result.append(columns[index].lookup(flagged, 0.0, float(is_null(marker))))
        else:
            result.append(operate(np.isnan, _blanked(columns[index], marker)))
    return result


def _indicate(step: Any, columns: Sequence[Column]) -> list[Column]:
    return [operate(np.isnan, _blanked(columns[index], step.missing_values)) for index in step.features_]


def encode(step: Any, columns: Sequence[Column]) -> list[Column]:
    """Any encoder, by asking it: so dropped, infrequent, unknown and missing categories are its own."""
    known = [categories.tolist() for categories in step.categories_]
    numeric = all(categories.dtype.kind in "biuf" for categories in step.categories_)
    widths = getattr(step, "_n_features_outs", [1] * len(columns))
    result = []

    def outputs(index: int, values: list[Any]) -> Any:
        rows = np.array([[levels[0] for levels in known]] * len(values), float if numeric else object)
        rows[:, index] = values
        try:
            encoded = step.transform(rows)
        except (ValueError, TypeError):
            return np.full((len(values), widths[index]), UNDEFINED)
        if encoded.shape[1] != sum(widths):
            raise ModelError(f"{type(step).__name__} for several classes is not supported")
        start = sum(widths[:index])
        encoded = encoded.toarray() if hasattr(encoded, "toarray") else np.asarray(encoded, float)
        return encoded[:, start : start + widths[index]].astype(float)

    for index, (column, categories) in enumerate(zip(columns, known, strict=True)):
        levels = [level for level in categories if not is_null(level)]
        if any(level is None for level in categories):
            column.raw.blank = None
        is_text = any(isinstance(level, str) for level in levels)
        unseen = max(map(str, levels)) + "?" if is_text else 2.0 * abs(max(levels, default=0)) + 1
        table, other, missing = (outputs(index, values) for values in (levels, [unseen], [column.raw.blank]))
        for k in range(widths[index]):
            coded = column.lookup(dict(zip(levels, table[:, k], strict=True)), other[0, k], missing[0, k])
            result.append(replace(coded, sparse=getattr(step, "sparse_output", False)))
    return result


def _discretise(step: Any, columns: Sequence[Column]) -> list[Column]:
    result = []
    for column, bounds in zip(columns, step.bin_edges_, strict=True):
        inner = bounds[1:-1].astype(float)
        edges = np.unique(before_float32(below(inner)) if step.dtype == np.float32 else below(inner))
        bins = np.append(0, inner.searchsorted(np.unique(inner), side="right"))
        outputs = [bins] if step.encode == "ordinal" else [bins == k for k in range(len(inner) + 1)]
        for values in outputs:
            result.append(
                replace(column.then(step_curve(edges, values, UNDEFINED)), sparse=step.encode == "onehot")
            )
    return result


def _function(step: Any, columns: Sequence[Column]) -> list[Column]:
    if step.validate:
        columns = [column.fill(UNDEFINED) for column in columns]
    if step.func is None:
        return list(columns)
    what = f"FunctionTransformer({getattr(step.func, '__name__', type(step.func).__name__)})"
    return trace(what, partial(step.func, Traced(columns), **(step.kw_args or {})))


_STEPS: dict[str, Callable[[Any, Sequence[Column]], list[Column]]] = {
    "StandardScaler": lambda s, columns: _standardise(columns, s.mean_ if s.with_mean else None, s.scale_),
    "RobustScaler": lambda s, columns: _standardise(columns, s.center_, s.scale_),
    "MinMaxScaler": _min_max,
    "MaxAbsScaler": _max_abs,
    "PowerTransformer": _power,
    "QuantileTransformer": _quantile,
    "SimpleImputer": _impute,
    "MissingIndicator": _indicate,
    **dict.fromkeys(["OneHotEncoder", "OrdinalEncoder", "TargetEncoder"], encode),
    "KBinsDiscretizer": _discretise,
    "Binarizer": lambda s, columns: [c.then(step_curve([s.threshold], [0, 1], UNDEFINED)) for c in columns],
    "FunctionTransformer": _function,
}
