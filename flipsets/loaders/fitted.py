"""Fitted objects: wrappers and pipelines are peeled off, and the final estimator goes to its reader."""

import importlib
from dataclasses import replace
from typing import Any

import numpy as np

from flipsets.errors import FlipsetsError, ModelError
from flipsets.loaders.columns import Column, Raw
from flipsets.loaders.options import Options
from flipsets.loaders.original import Fitted, quietly, reconcile
from flipsets.loaders.pieces import IDENTITY
from flipsets.loaders.wrappers import Unwrapped, package_of, unwrap
from flipsets.models import Input, Levels, Model, Network, Trees
from flipsets.models.scorecards import SpecialBin
from flipsets.models.validation import checked

#: Each module has `read_fitted(estimator, columns)` and `predict(estimator, quantity, data)`, and
#: `column_names(estimator)` unless the library names its columns as scikit-learn does.
READERS = {
    "sklearn": "flipsets.loaders.sklearn_models",
    "xgboost": "flipsets.loaders.xgboost",
    "lightgbm": "flipsets.loaders.lightgbm",
    "statsmodels": "flipsets.loaders.statsmodels",
    "optbinning": "flipsets.loaders.optbinning",
}


def read_object(source: Any, options: Options) -> Model:
    options.allow("a fitted object", "features", "categories")
    try:
        with quietly():
            return _read(source, options)
    except FlipsetsError:
        raise
    except Exception as error:  # from the library: most often the object was never fitted
        reason = str(error).partition("\n")[0]
        raise ModelError(f"{type(source).__name__} cannot be read (is it fitted?): {reason:.200}") from error


def _read(source: Any, options: Options) -> Model:
    parts = unwrap(source)
    library = package_of(parts.final)
    if library not in READERS:
        raise ModelError(
            f"{type(parts.final).__name__} is not supported: pass a model file, or a fitted model from "
            "scikit-learn, XGBoost, LightGBM, statsmodels or optbinning"
        )
    reader = importlib.import_module(READERS[library])
    names, named = _column_names(parts, reader)
    columns = options.columns(names)
    raws, dropped = tuple(column.raw for column in columns), list[Column]()
    if options.categories and (library not in ("lightgbm", "xgboost") or parts.steps):
        raise ModelError("model.categories applies only to LightGBM or XGBoost outside a pipeline")
    if parts.steps:
        from flipsets.loaders.sklearn_steps import transform

        for step in parts.steps:
            columns = transform(step, columns, dropped)
    model = _in_order(_with_dropped(reader.read_fitted(parts.final, columns), dropped), raws)
    for adjust in reversed(parts.adjustments):
        model = adjust(model)
    if model.classes and hasattr(source, "classes_"):
        first, second = (
            f"{c:g}" if isinstance(c, float) else str(c) for c in np.asarray(source.classes_).tolist()
        )
        model = replace(model, classes=replace(model.classes, labels=(first, second)))
    original = Fitted(
        source, tuple(parts.steps), parts.final, reader.predict, raws, tuple(names) if named else None
    )
    used = [raw for raw in raws if raw.name in model.features]
    special = {raw.name: SpecialBin(raw.special) for raw in used if raw.special}
    stand_ins = {raw.name: raw.stand_ins for raw in used if raw.stand_ins}
    model = checked(replace(model, original=original, special_bins=special, stand_ins=stand_ins))
    reconcile(model, original)
    return model


def _column_names(parts: Unwrapped, reader: Any) -> tuple[list[str], bool]:
    """The raw columns' names, and whether the library knows them by those names."""
    first = [*parts.steps, parts.final][0]
    if not parts.steps and hasattr(reader, "column_names"):
        names: tuple[list[str], bool] = reader.column_names(first)
        return names
    for attribute in ("feature_names_in_", "variable_names"):
        if (own := getattr(first, attribute, None)) is not None:
            return list(map(str, own)), True
    return [f"x{index}" for index in range(first.n_features_in_)], False


def _with_dropped(model: Model, dropped: list[Column]) -> Model:
    """A feature that is transformed and then discarded adds nothing, but the pipeline still needs it."""
    guards = {}
    for column in dropped:
        if column.raw.name not in model.features and (column.renamed or column.shape is not IDENTITY):
            zero = Levels({}, 0.0, 0.0) if column.renamed else column.zeroed().shape
            guards[column.raw.name] = Input(column.raw.name, zero)
    form = model.form
    if isinstance(form, Network):
        (weights, biases), *rest = form.layers
        form = Network(((np.pad(weights, ((0, len(guards)), (0, 0))), biases), *rest))
    return replace(model, inputs=(*model.inputs, *guards.values()), form=form)


def _in_order(model: Model, raws: tuple[Raw, ...]) -> Model:
    """With its features in the order of the fitted columns, which is how an array of applicants is read."""
    position = {raw.name: index for index, raw in enumerate(raws)}
    order = np.argsort([position[item.feature] for item in model.inputs], kind="stable")
    form = model.form
    if isinstance(form, Trees):
        moved = np.append(np.argsort(order), -1)  # a leaf's -1 stays
        form = replace(form, nodes=form.nodes._replace(input=moved[form.nodes.input]))
    elif isinstance(form, Network):
        (weights, biases), *rest = form.layers
        form = Network(((weights[order], biases), *rest))
    return replace(model, inputs=tuple(model.inputs[index] for index in order), form=form)
