"""The values that an applicant can really have, for an explanation to offer.

A model also scores things that no one is: an imputer's stand-in for a missing value, or a special code.
"""

import math

import numpy as np

from flipsets.actions import Feature
from flipsets.applicants import Cell, Column
from flipsets.models import UNDEFINED, Curve, Levels, Trees
from flipsets.problem import Problem
from flipsets.spec import show

#: The most values of a number that are tried.
_TRIED = 8


def real_levels(problem: Problem, name: str) -> list[str]:
    """A text feature's listed levels, and then the others that every model scores and none has as a stand-in."""
    column = next(column for column in problem.columns if column.name == name)
    tables = [each for each in _transforms(problem, name) if isinstance(each, Levels)]
    stand_ins = _stand_ins(problem, name)
    listed = {column.encode(value) for value in problem.actions[name].values or ()}
    return [
        level
        for code, level in enumerate(column.levels or ())
        if code not in column.special
        and (code in listed or level not in stand_ins)
        and all(table([level])[0] != UNDEFINED for table in tables)
    ]


def numeric_levels(problem: Problem, column: Column) -> list[float] | None:
    """If the models read a number as a category, the codes that they know and that stand for no missing value."""
    transforms = _transforms(problem, column.name)
    curves = [each for each in transforms if isinstance(each, Curve) and each.is_step and not each.edges]
    codes = {code for curve in curves for code in curve.codes}
    if not codes or len(curves) < len(transforms):
        return None
    stand_ins = {text.removesuffix(".0") for text in _stand_ins(problem, column.name)}
    return sorted(code for code in codes - set(column.special) if show(code) not in stand_ins)


def other_values(problem: Problem, column: Column, today: Cell, reach: float) -> list[Cell]:
    """For a feature that cannot be acted on: its other levels, or a few numbers, nearest first."""
    if column.levels is not None:
        return [level for level in real_levels(problem, column.name) if level != today]
    feature, edges = problem.actions[column.name], _thresholds(problem, column.name)
    here = today if isinstance(today, float) and today not in column.special else None
    is_unbounded = feature.min is None and feature.max is None
    if (listed := feature.values or numeric_levels(problem, column)) is not None:
        values = [float(x) for x in listed]
    elif column.boolean or (here in (0, 1) and is_unbounded and all(0 <= x <= 1 for x in edges)):
        values = [0.0, 1.0]  # such a number is taken to be a flag
    else:
        values = _numbers(feature, edges, here, reach)
    values = sorted(set(values) - {here, *column.special})
    spread = {values[round(k)] for k in np.linspace(0, len(values) - 1, min(_TRIED, len(values)))}
    return [*sorted(spread, key=lambda x: (abs(x - (here or 0)), x))]


def _numbers(feature: Feature, edges: list[float], today: float | None, reach: float) -> list[float]:
    """The stated bounds, and both sides of each threshold or else `reach` times today's size either way.

    Without a stated `min`, a number goes below zero only if it is there today. A model's thresholds there often
    do no more than set apart an imputer's fill, such as -999.
    """
    unit = 1.0 if today is None or today.is_integer() else 10.0 ** (math.floor(math.log10(abs(today))) - 2)
    values = [float(f"{(math.floor(edge / unit) + side) * unit:.12g}") for edge in edges for side in (0, 1)]
    low = feature.min if feature.min is not None else -math.inf if today and today < 0 else 0.0
    high = feature.max if feature.max is not None else math.inf
    if today is not None and not edges:
        room = reach * abs(today or 1)
        values = [max(today - room, 0.0) if today >= 0 else today - room, today + room]
    stated = [bound for bound in (feature.min, feature.max) if bound is not None]
    return [x for x in (*values, *stated) if low <= x <= high]


def _stand_ins(problem: Problem, name: str) -> set[str]:
    return {level for model in problem.models for level in model.stand_ins.get(name, ())}


def _transforms(problem: Problem, name: str) -> list[Curve | Levels]:
    return [each.transform for model in problem.models for each in model.inputs if each.feature == name]


def _thresholds(problem: Problem, name: str) -> list[float]:
    """Where the deciding model's score can jump, but for the two edges around an imputer's missing marker."""
    if (key := ("thresholds", name)) not in problem.cache:
        model, edges = problem.model, set[float]()
        for read, item in enumerate(model.inputs):
            if item.feature == name and isinstance(item.transform, Curve):
                edges.update(item.transform.edges)
                if isinstance(model.form, Trees) and item.transform.is_affine:
                    edges.update(model.form.nodes.value[model.form.nodes.input == read].tolist())
        markers = {x for x in edges if {math.nextafter(x, -math.inf), math.nextafter(x, math.inf)} & edges}
        problem.cache[key] = sorted(edge for edge in edges - markers if abs(edge) < 1e30)
    thresholds: list[float] = problem.cache[key]
    return thresholds
