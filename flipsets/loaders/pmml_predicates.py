"""PMML's predicates, as columns that are 1, 0, or NaN for unknown."""

import math
from functools import reduce
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from flipsets.loaders.columns import Column, combine
from flipsets.loaders.floats import below
from flipsets.loaders.pieces import step_curve
from flipsets.loaders.pmml_fields import Fields, array, parts, unsupported
from flipsets.models import UNDEFINED

COMPARISONS = {
    "equal": np.equal, "notEqual": np.not_equal, "lessThan": np.less, "lessOrEqual": np.less_equal,
    "greaterThan": np.greater, "greaterOrEqual": np.greater_equal,
}  # fmt: skip


def first_match(fields: Fields, options: list[Element], unknown: int | None = None) -> Column | int:
    """The position of the first option whose predicate holds, or the number of options if none does.

    If `unknown` is given, it is the result once a predicate is unknown. The options must read one feature.
    """
    tests = [predicate(fields, parts(option)[0]) for option in options]
    columns = [test for test in tests if isinstance(test, Column)]
    if not columns:
        return [*tests, True].index(True)

    def rule(truths: Any, _: Any) -> tuple[Any, float]:
        rows = iter(truths)
        table = np.array(
            [
                next(rows) if isinstance(t, Column) else np.full(truths.shape[1], float(t))
                for t in [*tests, True]
            ]
        )
        first = ((table == 1) | (np.isnan(table) & (unknown is not None))).argmax(axis=0)
        chosen = np.where(np.isnan(table[first, np.arange(len(first))]), unknown or 0, first)
        return np.where(np.isinf(truths).any(axis=0), UNDEFINED, chosen), 0.0

    return combine(columns, rule)


def predicate(fields: Fields, element: Element) -> Column | bool:
    name, operator = element.get("field", ""), element.get("operator") or element.get("booleanOperator")
    if element.tag in ("True", "False"):
        return element.tag == "True"
    if element.tag == "CompoundPredicate":
        return _compound(operator, [predicate(fields, part) for part in parts(element)])
    if operator in ("isMissing", "isNotMissing"):
        return fields[name].then(step_curve([], [operator != "isMissing"], operator == "isMissing"))
    if operator in ("isIn", "isNotIn", "equal", "notEqual"):
        texts = (
            [element.attrib["value"]]
            if element.tag == "SimplePredicate"
            else array(element.findtext("Array"))
        )
        found = fields.among(name, texts)
        return found if operator in ("isIn", "equal") else found.affine(-1.0, 1.0)
    if operator not in COMPARISONS or fields.type(name) == "string":
        raise unsupported(f"operator {operator} on {name}")
    value = fields.constant(element.get("value"), fields.type(name))
    edges = [below(value), value]
    return fields[name].then(step_curve(edges, COMPARISONS[operator]([*edges, math.inf], value)))


def _compound(operator: str | None, operands: list[Column | bool]) -> Column | bool:
    if operator not in ("and", "or", "xor", "surrogate") or not operands:
        raise unsupported(f"booleanOperator {operator}")
    columns = [operand for operand in operands if isinstance(operand, Column)]

    def join(a: Any, b: Any) -> Any:
        if operator == "surrogate":
            return np.where(np.isnan(a), b, a)
        if operator == "xor":
            return abs(a - b)
        decisive = float(operator == "or")
        return np.where((a == decisive) | (b == decisive), decisive, a + 0 * b)

    def rule(truths: Any, _: Any) -> tuple[Any, float]:
        rows = iter(truths)
        joined = reduce(
            join, [next(rows) if isinstance(operand, Column) else float(operand) for operand in operands]
        )
        return np.where(np.isinf(truths).any(axis=0), UNDEFINED, joined), 0.0

    if not columns:
        return bool(reduce(join, [float(operand is True) for operand in operands]))
    if (
        operator == "surrogate"
        and len({column.raw.name for column in columns}) > 1
        and operands[0] is columns[0]
    ):
        return columns[0].fill(UNDEFINED)  # the stand-ins read other features, so such rows are refused
    return combine(columns, rule)
