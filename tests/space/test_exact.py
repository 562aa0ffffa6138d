"""Rational evaluation at edges, codes and missing values, where the random expressions do not go."""

import math
from fractions import Fraction

import numpy as np
import pytest

from flipsets.applicants import Column
from flipsets.models import Curve, Input, Model, Network
from flipsets.space import Evaluation
from flipsets.space.exact import exact_value, holds_exactly
from flipsets.space.nodes import (
    ONE,
    ZERO,
    Apply,
    Constant,
    Leaf,
    Operation,
    Requirement,
    Row,
    Score,
    constant,
    linear,
)
from tests.replay.support import stump

X, COLUMNS = Leaf("old", 0), [Column("x")]
SUM = linear([(1, X), (0.2, ONE)])  # 0.3 at x = 0.1, but above that in floats
BINS = Curve((0.3,), (1.0, 2.0), (0.0, 0.0), missing=7.0)
NETWORK = Model(
    (Input("x"), Input("y")), Network(((np.ones((2, 1)), np.zeros(1)), (np.ones((1, 1)), np.zeros(1))))
)
REJECTED = Apply(Curve(), X)


@pytest.mark.parametrize(
    ("node", "x", "expected"),
    [
        (Apply(BINS, SUM), 0.1, 1),
        (Apply(BINS, SUM), math.nextafter(0.1, 1), 2),
        (Apply(BINS, SUM), math.nan, 7),
        (Apply(Curve(codes={0.3: 0.7}), SUM), 0.1, Fraction(7, 10)),
        (Apply(Curve(codes={0.3: 0.7}), SUM), 0.2, Fraction(4, 10)),
        (Apply(Curve(function="sqrt", slopes=(0.1,)), X), 9, Fraction(3, 10)),
        (Apply(Curve(function="log", offsets=(5.0,), slopes=(0.0,)), X), 0, 5),
        (Operation("otherwise", X, ONE), math.nan, 1),
        (Operation("/", ZERO, X), 2, 0),
        (Operation("*", X, ZERO), 2, 0),
        (Leaf("action", 0), math.nan, 0),
        (Constant(Fraction(1, 3)), 0, Fraction(1, 3)),
        (Score(stump(0.3), (SUM,)), 0.1, 0),
        (Score(stump(0.3), (linear([(1, X), (0.3, ONE)]),)), 1e-30, 1),
        (Score(stump(0.3), (X,)), math.nan, 1),
    ],
)
def test_values(node, x, expected):
    found = exact_value(node, Evaluation(COLUMNS, np.array([x], float)))
    assert (found, isinstance(found, float)) == (expected, False)


@pytest.mark.parametrize(
    "node",
    [
        X,
        REJECTED,
        Operation("min", ONE, X),
        Operation("/", ONE, REJECTED),
        Operation("max", constant(-1), Operation("min", REJECTED, ONE)),
        Operation("/", ONE, ZERO),
        Score(stump(0.3), (REJECTED,)),
        Score(NETWORK, (X, ONE)),
    ],
)
def test_what_is_no_number_fails_either_way(node):
    assert not math.isfinite(exact_value(node, Evaluation(COLUMNS, np.array([math.nan]))))
    rows = [Row(linear([(sign, node)])) for sign in (1, -1)]
    assert not holds_exactly(
        Requirement("rule", "", tuple((row,) for row in rows)), COLUMNS, np.array([math.nan])
    )


def test_one_alternative_must_hold_in_all_its_rows():
    tie = linear([(1, SUM), (-0.3, ONE)])
    yes, no = Row(tie), Row(tie, strict=True)
    above = Row(linear([(1, X)]), strict=True)
    cases = {((yes, above),): True, ((no,),): False, ((yes, no),): False, ((no,), (yes,)): True}
    for alternatives, expected in cases.items():
        assert holds_exactly(Requirement("rule", "", alternatives), COLUMNS, np.array([0.1])) == expected
