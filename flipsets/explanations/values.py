"""Other values that a feature which cannot be acted on might have had."""

import math

import numpy as np

from flipsets.applicants import Cell, Column
from flipsets.models import Curve, Trees
from flipsets.problem import Problem

#: The most values of a number that are tried.
TRIED = 8


def other_values(problem: Problem, column: Column, today: Cell, reach: float) -> list[Cell]:
    """Levels; or numbers, nearest first, among the stated bounds and both sides of the model's thresholds.

    A number with no stated bound goes `reach` times its size either way, and never across zero. Such a number
    that is 0 or 1 today is taken to be a flag, unless the model has thresholds outside those.
    """
    feature = problem.actions[column.name]
    if column.levels is not None:
        return [x for code, x in enumerate(column.levels) if x != today and code not in column.special]
    if (edges := problem.cache.get(("thresholds", column.name))) is None:
        edges = problem.cache["thresholds", column.name] = _thresholds(problem, column.name)
    here = today if isinstance(today, float) and today not in column.special else None
    if feature.values:
        values = [float(x) for x in feature.values]
    elif column.boolean or (
        here in (0, 1) and feature.min is feature.max is None and all(0 <= x <= 1 for x in edges)
    ):
        values = [0.0, 1.0]
    else:
        unit = 1.0 if here is None or here.is_integer() else 10.0 ** (math.floor(math.log10(abs(here))) - 2)
        values = [
            float(f"{(math.floor(edge / unit) + side) * unit:.12g}") for edge in edges for side in (0, 1)
        ]
        if here is not None and not edges:
            room = reach * abs(here or 1)
            values = [max(here - room, 0.0) if here >= 0 else here - room, here + room]
        low, high = (
            -math.inf if feature.min is None else feature.min,
            math.inf if feature.max is None else feature.max,
        )
        values = [x for x in (*values, low, high) if low <= x <= high and math.isfinite(x)]
    values = sorted(set(values) - {here, *column.special})
    spread = {values[round(k)] for k in np.linspace(0, len(values) - 1, min(TRIED, len(values)))}
    return [*sorted(spread, key=lambda x: (abs(x - (here or 0)), x))]


def _thresholds(problem: Problem, name: str) -> list[float]:
    model, edges = problem.model, set[float]()
    for read, item in enumerate(model.inputs):
        if item.feature == name and isinstance(item.transform, Curve):
            edges.update(item.transform.edges)
            if isinstance(model.form, Trees) and item.transform.is_affine:
                edges.update(model.form.nodes.value[model.form.nodes.input == read].tolist())
    return sorted(edge for edge in edges if abs(edge) < 1e30)
