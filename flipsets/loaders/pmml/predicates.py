"""PMML's predicates, as columns that are 1, 0, or NaN for unknown."""

from functools import reduce
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from flipsets.floats import ALWAYS, below
from flipsets.loaders.columns import Column, combine
from flipsets.loaders.pieces import step_curve
from flipsets.loaders.pmml.elements import array, parts, unsupported
from flipsets.loaders.pmml.fields import Fields
from flipsets.models import UNDEFINED

_INFINITIES = {"INF": ALWAYS, "-INF": -ALWAYS}  # exporters write these for a split on being missing


class Inequality(NamedTuple):
    """`field <= threshold`, or its opposite if not `at_most`."""

    field: str
    threshold: float
    at_most: bool

    def opposite(self) -> "Inequality":
        return self._replace(at_most=not self.at_most)


def inequality(fields: Fields, element: Element) -> Inequality | None:
    """The predicate, if it puts a numeric field in order with a constant."""
    name, operator, text = (element.get(key, "") for key in ("field", "operator", "value"))
    is_order = operator in ("lessThan", "lessOrEqual", "greaterThan", "greaterOrEqual")
    if not is_order or (kind := fields.type(name)) == "string":
        return None
    value = _INFINITIES.get(text) or fields.constant(text, kind)
    threshold = float(below(value)) if operator in ("lessThan", "greaterOrEqual") else value
    return Inequality(name, threshold, operator.startswith("less"))


def first_match(fields: Fields, options: list[Element], unknown: int | None = None) -> Column | int:
    """The position of the first option whose predicate holds, or the number of options if none does.

    If `unknown` is given, it is the result once a predicate is unknown. The options must read one feature.
    """
    tests = [predicate(fields, parts(option)[0]) for option in options]
    columns = [test for test in tests if isinstance(test, Column)]
    if not columns:
        return [*tests, True].index(True)

    def rule(truths: Any, _: Any) -> tuple[Any, float]:
        table = _table([*tests, True], truths)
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
    if (test := inequality(fields, element)) is None:
        raise unsupported(f"operator {operator} on {name}")
    return fields[name].then(step_curve([test.threshold], [test.at_most, not test.at_most]))


def _compound(operator: str | None, operands: list[Column | bool]) -> Column | bool:
    if operator not in ("and", "or", "xor", "surrogate") or not operands:
        raise unsupported(f"booleanOperator {operator}")
    columns = [operand for operand in operands if isinstance(operand, Column)]

    def join(a: Any, b: Any) -> Any:
        """Three-valued logic: an unknown operand matters only if the other does not decide."""
        if operator == "surrogate":
            return np.where(np.isnan(a), b, a)
        if operator == "xor":
            return abs(a - b)
        decisive = float(operator == "or")
        return np.where((a == decisive) | (b == decisive), decisive, a + 0 * b)

    def rule(truths: Any, _: Any) -> tuple[Any, float]:
        joined = reduce(join, _table(operands, truths))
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


def _table(tests: list[Column | bool], truths: Any) -> Any:
    """The truth of each test in each cell, given `truths` for the tests that are not constant."""
    rows, cells = iter(truths), truths.shape[1]
    return np.array([next(rows) if isinstance(t, Column) else np.full(cells, float(t)) for t in tests])
