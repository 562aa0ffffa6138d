"""Floats mean their shortest decimals, and a grid's values are the floats nearest to its points."""

import math
from fractions import Fraction

import pytest

from flipsets.certificates import checker
from tests.certificates.checker.documents import FLAG, action_fault, decimal, linear, problem


def test_decimals_are_exact():
    posed = problem(linear(a=0.7, b=0.1), {"a": FLAG, "b": FLAG}, "score >= 0.8")
    assert action_fault(posed, {"a": 0, "b": 0}, {"a": 1, "b": 1}) is None
    assert checker.exact(1e23) == 10**23
    assert checker.exact(int(1e23)) == 99999999999999991611392


@pytest.mark.parametrize(
    ("written", "value"),
    [(0.1, Fraction(1, 10)), (-3, -3), ("-10/30", Fraction(-1, 3)), ("9" * 2000, 10**2000 - 1)],
    ids=["float", "whole", "fraction", "longest"],
)
def test_numbers_in_a_proof(written, value):
    assert checker.rational(written) == value


@pytest.mark.parametrize(
    "written",
    ["1e999999999", "0.5", "1/0", " 1", "", "9" * 2001, math.nan, math.inf, True, None],
    ids=lambda x: repr(x)[:12],
)
def test_what_is_no_number_in_a_proof(written):
    assert checker.fault_of(checker.rational, written)


def test_the_least_float_above_a_number():
    after, tiny = math.nextafter(0.1, 1), Fraction(1, 10**30)
    assert checker.float_above(Fraction(1, 10)) == 0.1
    assert checker.float_above(Fraction(1, 10) - tiny, strictly=True) == 0.1
    assert checker.float_above(Fraction(1, 10), strictly=True) == after
    assert checker.float_above(Fraction(1, 10) + tiny) == after
    assert checker.float_above(-math.inf, strictly=True) == -math.inf


@pytest.mark.parametrize(
    ("start", "stop", "step"),
    [
        (0, 1, 0.1),
        (-3, 3, 2),
        (5, 5, 1),
        (0.1 + 0.2, 1, 0.1),
        (0, 1, 1 / 3),
        (1e15, 1e15 + 2, 0.3),
        (1e14, 1e14 + 0.125, 0.003),
        (-1e16 - 10, -1e16, 1),
        (9.00000000000001e15, 9.00000000000002e15, 0.5),
        (9.1e15, 9.1e15 + 10, 1),
        (-9.9e16, 1, 1e16 + 2),
        (1, 9.9e16, 1e16 + 2),
        (0, 1e-322, 5e-324),
    ],
)
def test_a_grid_lists_the_nearest_floats(start, stop, step):
    start, stop, step = map(decimal, (start, stop, step))
    points = [decimal(float(start + k * step)) for k in range(100) if start + k * step <= stop]
    grid = checker.Grid(start, stop, step)
    assert [grid[k] for k in range(len(grid))] == points
    for x in [
        *points,
        *(x + step / 3 for x in points),
        start - 5 * step,
        stop + 5 * step,
        -math.inf,
        math.inf,
    ]:
        for side in -1, 0, 1:
            assert checker.count_below(grid, (x, side)) == sum((point, 0) < (x, side) for point in points)


def test_a_grid_of_up_to_15_digits_is_searched_by_arithmetic():
    assert checker.Grid(Fraction(1, 100), 10**13 - 1, Fraction(1, 100)).is_short
    assert not checker.Grid(Fraction(1, 100), 10**13, Fraction(1, 100)).is_short


def test_interpolation_is_exact_next_to_a_knot():
    tiny = Fraction(1, 10**30)
    found = [checker.interpolate([0, 1, 2], [0, 3, 3], 1 + way * tiny) for way in (-1, 0, 1)]
    assert found == [3 - 3 * tiny, 3, 3]
