"""Nodes in rational arithmetic, for the rare row that floats cannot decide.

A number is a `Fraction`. What is missing or rejected is a float, NaN or infinity, and spreads as one.
"""

import math
import operator
from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from flipsets.applicants import Column
from flipsets.arrays import Floats
from flipsets.models import UNDEFINED, Curve, Model, Network
from flipsets.models.inputs import FUNCTIONS
from flipsets.space.evaluation import Evaluation
from flipsets.space.nodes import Apply, Constant, Leaf, Node, Operation, Printed, Requirement, Row, Score, Sum

_OPERATORS: dict[str, Any] = {"*": operator.mul, "/": operator.truediv, "min": min, "max": max}
_POWERS = {"square": 2, "cube": 3}


def holds_exactly(requirement: Requirement, columns: Sequence[Column], old: Floats) -> bool:
    """Whether one applicant meets a requirement today."""
    today = Evaluation(columns, old)

    def holds(row: Row) -> bool:
        slack = exact_value(row.slack, today)
        return not isinstance(slack, float) and (slack > 0 if row.strict else slack >= 0)

    return any(all(map(holds, rows)) for rows in requirement.alternatives)


def exact_value(root: Node, floats: Evaluation) -> Any:
    """A node's value for the one row that `floats` holds."""

    @cache
    def exact(node: Node) -> Any:
        match node:
            case Constant(value):
                return value
            case Leaf("action", column) if floats.value(node):
                return _rational(floats.own[column]) - _rational(floats.old[column])
            case Sum(terms):
                return sum(exact(coefficient) * exact(atom) for coefficient, atom in terms)
            case Operation(name, left, right):
                return _operate(name, exact(left), exact(right))
            case Printed(argument):
                return exact(argument)
            case Apply(curve, argument):
                return _apply(curve, exact(argument))
            case Score(model, inputs):
                return _score(model, [*map(exact, inputs)])
        return _rational(floats.value(node))

    return exact(root)


def _rational(value: Any) -> Any:
    """A float's shortest decimal."""
    return Fraction(repr(float(value))) if math.isfinite(value) else float(value)


def float_above(x: Any) -> float:
    """The least float whose decimal is at least x, which is on the same side of every threshold."""
    nearest = float(x)
    return math.nextafter(nearest, math.inf) if _rational(nearest) < x else nearest


def _operate(name: str, left: Any, right: Any) -> Any:
    if name == "otherwise":
        return right if isinstance(left, float) else left
    if isinstance(left, float) or isinstance(right, float) or (name == "/" and not right):
        return math.nan
    return _OPERATORS[name](left, right)


def _apply(curve: Curve, x: Any) -> Any:
    """Powers are exact. Any other function is its float result."""
    if isinstance(x, float):
        return _rational(curve.missing)
    for code, result in curve.codes.items():
        if _rational(code) == x:
            return _rational(result)
    piece = bisect_left(curve.edges, x, key=_rational)
    offset, slope = _rational(curve.offsets[piece]), _rational(curve.slopes[piece])
    if curve.function in _POWERS:
        x **= _POWERS[curve.function]
    elif curve.function and slope:
        x = _rational(FUNCTIONS[curve.function](np.array([float(x)]))[0])
    return offset + slope * x


def _score(model: Model, inputs: list[Any]) -> Any:
    if UNDEFINED in inputs:
        return UNDEFINED
    if not isinstance(model.form, Network):  # trees are defined by their own float arithmetic
        return _rational(model.form(np.array([[float_above(x)] for x in inputs]))[0])
    if any(isinstance(x, float) for x in inputs):
        return math.nan
    rationals, units = np.vectorize(_rational), np.array(inputs)
    for depth, (weights, biases) in enumerate(model.form.layers):
        units = (np.maximum(units, 0) if depth else units) @ rationals(weights) + rationals(biases)
    return units[0]
