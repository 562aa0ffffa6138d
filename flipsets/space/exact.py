"""Today's verdict in rational arithmetic, for the rare row that floats cannot decide."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from flipsets.applicants import Column
from flipsets.arrays import Floats
from flipsets.models import Network
from flipsets.space.evaluation import Evaluation
from flipsets.space.nodes import Apply, Constant, Node, Operation, Printed, Requirement, Score, Sum


def _rational(value: float) -> Any:
    """A float's shortest decimal. NaN and infinity stay floats, and spread through sums as such."""
    return Fraction(repr(float(value))) if np.isfinite(value) else float(value)


def holds_exactly(requirement: Requirement, columns: Sequence[Column], old: Floats) -> bool:
    floats = Evaluation(columns, old[:, None])

    def exact(node: Node) -> Any:
        approximate = float(np.ravel(floats.value(node))[0])
        match node if np.isfinite(approximate) else None:
            case Constant(value):
                return value
            case Sum(terms):
                return sum(exact(coefficient) * exact(atom) for coefficient, atom in terms)
            case Operation("otherwise", left, right):
                return exact(left) if isinstance(exact(left), Fraction) else exact(right)
            case Operation(operator, left, right):
                a, b = exact(left), exact(right)
                return (
                    a * b
                    if operator == "*"
                    else a / b
                    if operator == "/"
                    else (min if operator == "min" else max)(a, b)
                )
            case Printed(argument):
                return exact(argument)
            case Apply(curve, argument) if (
                curve.function is None
                and isinstance(x := exact(argument), Fraction)
                and float(x) not in curve.codes
            ):
                piece = sum(_rational(edge) < x for edge in curve.edges)
                return _rational(curve.offsets[piece]) + _rational(curve.slopes[piece]) * x
            case Score(model, inputs) if isinstance(model.form, Network):
                rationals, units = (
                    np.vectorize(_rational, otypes=[object]),
                    np.array([exact(item) for item in inputs]),
                )
                for depth, (weights, biases) in enumerate(model.form.layers):
                    units = (np.maximum(units, 0) if depth else units) @ rationals(weights) + rationals(
                        biases
                    )
                return units[0]
        return _rational(approximate)

    def holds(slack: Any, strict: bool) -> bool:
        return not isinstance(slack, float) and bool(slack > 0 if strict else slack >= 0)

    return any(all(holds(exact(row.slack), row.strict) for row in rows) for rows in requirement.alternatives)
