"""The values that a variable takes, and the sizes of its moves."""

import math
from fractions import Fraction

import numpy as np
import pytest

from flipsets.applicants import Column
from flipsets.space import Evaluation
from flipsets.space.variables import Grid, tie_per_change
from tests.examples import integer, problem, real


def at(*values):
    return Evaluation([Column("x")], np.array([values], float))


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


@pytest.mark.parametrize(
    "limit", [0.58, 1.13, 8.04, "old(x) + 1000.1 - 1000 - old(x)", "old(x) * 1e-3 + 1000.1 - 1000"]
)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_window_holds_a_computed_limit_and_little_more(limit, sign):
    def exact(old):
        return (
            Fraction(repr(limit))
            if isinstance(limit, float)
            else Fraction(1, 10) + ("e" in limit) * old / 1000
        )

    olds = [Fraction(k, 100) for k in range(-9000, 9000, 37)]
    limited = variable(real(-999, 999, max_increase=limit, max_decrease=limit))
    ends = limited.window(at(*olds))[sign > 0]
    room = sign * (ends - [float(old + sign * exact(old)) for old in olds])
    assert 0 <= room.min() <= room.max() < 1e-10


def test_a_limit_is_within_the_bounds_and_the_direction():
    both = {"max_increase": 3, "max_decrease": 3}
    assert variable(real(0, 2, **both)).window(at(1)) == (0, 2)
    assert variable(real(0, 2, direction="increase", **both)).window(at(1)) == (1, 2)


FILL = {"when_missing": {"to": 12.25, "cost": 1}}


@pytest.mark.parametrize(
    ("entry", "ladder", "size", "magnitude", "places"),
    [
        (integer(-3, -1), [-3, -2, -1], 3, 3, 0),
        (real(0, 0.5, step=0.25), [0, 0.25, 0.5], 3, 0.5, 2),
        (real(0, 1, step=0.5, **FILL), [0, 0.5, 1, 12.25], 3, 12.25, 2),
        ({"type": "real", "values": [0.5, -0.125]}, [-0.125, 0.5], 2, 0.5, 3),
        ({"type": "ordinal", "values": [30, 10]}, [10, 30], 2, 30, 0),
        ({"type": "boolean"}, [0, 1], 2, 1, 0),
        (real(0, 0.5), None, math.inf, 0.5, math.inf),
    ],
)
def test_its_values(entry, ladder, size, magnitude, places):
    found = variable(entry)
    assert (found.size, found.magnitude, found.places) == (size, magnitude, places)
    assert ladder is None or found.ladder.tolist() == ladder


@pytest.mark.parametrize(
    ("entry", "value", "snapped"),
    [
        (real(0, 1e9), 1 / 30, 0.0333333333333),
        (real(0, 1e9), 1 / 3000, 0.0003333333333),
        (real(0, 1e-3), 1 / 3e8, 3.33333333333e-9),
        (real(0, 0), 1 / 3e8, 3.33333333e-9),
        (integer(1, 9, step=2), 3.9, 3),
    ],
)
def test_snapping(entry, value, snapped):
    assert variable(entry).snap(np.array([value])) == snapped


@pytest.mark.parametrize(
    ("start", "step", "size", "index"),
    [
        (Fraction(-(2**53) - 1, 3), Fraction(1, 3), 9, 0),
        (Fraction(2**53 - 1, 3), Fraction(1, 3), 1, 2),
        (Fraction(1, 10**23), Fraction(2, 10**23), 9, 0),
        (Fraction(1, 4), Fraction(1, 10), 9, 3),
    ],
)
def test_a_grid_value_is_the_nearest_float(start, step, size, index):
    found = Grid(start, step, size).at(np.array([index, math.nan]))
    np.testing.assert_array_equal(found, [float(start + index * step), math.nan])
    assert not len(Grid(start, step, size).at(np.zeros(0)))


@pytest.mark.parametrize(
    ("entry", "old", "new", "size"),
    [
        (integer(2, 10), 4, 6, 0.25),
        (integer(2, 10), 6, 4, 0.25),
        (integer(2, 10), 1000, 2, 4),
        (integer(2, 10), -1000, 10, 4),
        (integer(2, 10), math.nan, 2, 4),
        (integer(2, 2), 4, 2, 2),
        ({"type": "ordinal", "values": [30, 10, 40]}, 30, 10, 0.5),
        ({"type": "category", "values": [30, 10, 40]}, 30, 40, 1),
    ],
)
def test_the_size_of_a_move(entry, old, new, size):
    assert variable(entry).move_size(np.array([old], float), np.array([new], float)).tolist() == [size]


def test_one_more_change_outweighs_the_largest_moves():
    largest = variable(integer(2, 10)).move_size(np.array([1e9]), np.array([2.0])).item()
    assert tie_per_change(3) == 3 * largest + 1


def test_prices():
    priced = variable(real(0, 2000, when_missing={"to": 5, "cost": 7}))
    old, new = np.array([1000.1, math.nan]), np.array([1000.3, 5])
    assert priced.price(old, new).tolist() == [1000.3 - 1000.1, 7]
    assert priced.price(old, new, shown=True).tolist() == [0.2, 7]


def test_a_cost_function_is_asked_about_allowed_moves():
    priced = variable(integer(0, 9, costs=lambda old, new: new))
    assert priced.price(np.array([1.0]), np.array([3.0])).tolist() == [3]
