"""What floats may decide, what they must leave open, and the values that a variable takes."""

import math
from fractions import Fraction

import numpy as np
import pytest

from flipsets.applicants import Column
from flipsets.models import Curve
from flipsets.space import Evaluation
from flipsets.space.nodes import ONE, Apply, Constant, Leaf, Operation, Requirement, Row, linear
from flipsets.space.variables import Grid
from tests.examples import integer, problem, real

X = Leaf("old", 0)
YES, NO, OPEN = (True, True), (False, False), (False, True)


def at(*values):
    return Evaluation([Column("x")], np.array([values], float))


def at_least(bound, strict=False):
    return Row(linear([(1, X), (-bound, ONE)]), strict)


def verdicts(alternatives, *values):
    with np.errstate(all="ignore"):
        return list(zip(*at(*values).holds(Requirement("rule", "", alternatives)), strict=True))


@pytest.mark.parametrize(("strict", "tie"), [(False, YES), (True, NO)])
def test_only_a_near_miss_is_left_open(strict, tie):
    values = 0.2, math.nextafter(0.3, 0), 0.3, 0.1 + 0.2, 0.4, math.nan, math.inf
    assert verdicts(((at_least(0.3, strict),),), *values) == [NO, OPEN, tie, OPEN, YES, NO, NO]


def test_alternatives_of_conjunctions():
    between = at_least(1), Row(linear([(-1, X), (2, ONE)]))
    assert verdicts((between, (at_least(5),)), 0, 1, 3, 5) == [NO, YES, NO, YES]


def test_a_constant_with_no_short_decimal_is_never_exact():
    close = Constant(Fraction(1, 2) + Fraction(1, 10**30))
    assert verdicts(((Row(linear([(1, X), (-1, close)])),),), 0.5) == [OPEN]


def test_a_smooth_curve_is_never_exact():
    assert at(4).places(Apply(Curve(function="sqrt"), X)) == np.inf


SMALL = linear([(1, X), (-1000, ONE)])  # 0.1, with the rounding error of 1000.1


@pytest.mark.parametrize(
    ("node", "exact"),
    [
        (Apply(Curve(slopes=(1e6,)), SMALL), 1e5),
        (Apply(Curve(function="log10"), SMALL), -1),
        (Apply(Curve(function="log10"), linear([(1, X), (-1000.0999, ONE)])), -4),
        (Apply(Curve(function="square", slopes=(1e6,)), SMALL), 1e4),
        (Apply(Curve(offsets=(0.1,), slopes=(1e-20,)), X), 0.10000000000000002),
        (Operation("/", linear([(1e9, ONE)]), SMALL), 1e10),
        (Operation("/", linear([(1e-9, ONE)]), SMALL), 1e-8),
    ],
)
def test_the_error_bound_holds_and_is_small(node, exact):
    today = at(1000.1)
    assert abs(today.value(node) - exact) <= today.error(node) < 1e-5 * abs(exact)


def test_only_values_that_floats_cannot_place_are_near_an_edge():
    values = 0.2, 0.3, 0.1 + 0.2, 1 / 3, 0.30000000000001
    assert at(*values).near_edge(X, np.array([0.3])).tolist() == [False, False, True, False, False]


def variable(entry):
    return problem({"x": 1}, {"x": entry}).space.variables[0]


def test_a_grid():
    stepped = variable(real(0.1, 0.45, step=0.1))
    assert stepped.ladder.tolist() == [0.1, 0.2, 0.3, 0.4]
    assert stepped.snap(np.array([0.21]), 1) == 0.3


def test_a_grid_too_fine_for_float_arithmetic():
    grid, steps = Grid(Fraction(1, 1000), Fraction(7, 1000), 10**16), range(2 * 10**15, 2 * 10**15 + 50)
    assert grid.at(np.array(steps)).tolist() == [(1 + 7 * k) / 1000 for k in steps]


@pytest.mark.parametrize("filled", [{}, {"when_missing": {"to": 7, "cost": 1}}])
def test_allowed_moves(filled):
    limited = variable(integer(0, 5, max_increase=2, special=[-9], **filled))
    allowed = limited.allows(at(1, 1, 1, 1, -9, math.nan), np.array([1, 3, 4, 7, 0, 0.0]))
    assert allowed.tolist() == [False, True, False, False, False, False]


def test_a_window_is_only_a_rounding_error_wide_of_its_limit():
    high = variable(real(0, 2000, max_increase=0.1)).window(at(1000.3))[1]
    assert 1000.4 <= high < 1000.4 + 1e-9


@pytest.mark.parametrize("limit", [0.58, 1.13, 2.01, 4.02, 8.04, 1024.1])
def test_a_window_always_holds_the_exact_limit(limit):
    olds = [k / 100 for k in range(-300, 300)]
    ends = [float(Fraction(repr(old)) + Fraction(repr(limit))) for old in olds]
    assert (variable(real(-9, 2000, max_increase=limit)).window(at(*olds))[1] >= ends).all()
