"""What floats may decide, and what they must leave open."""

import math
from fractions import Fraction

import numpy as np
import pytest

from flipsets.applicants import Column
from flipsets.models import Curve
from flipsets.space import Evaluation
from flipsets.space.nodes import (
    ONE,
    Apply,
    Constant,
    Leaf,
    Operation,
    Printed,
    Requirement,
    Row,
    linear,
)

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


@pytest.mark.parametrize(
    ("node", "places"),
    [
        (X, 2),
        (Leaf("own", 0), 3),
        (Leaf("action", 0), 3),
        (Leaf("usable", 0), 0),
        (Leaf("changed", 0), 0),
        (linear([(0.5, X), (7, ONE)]), 3),
        (linear([]), 0),
        (Operation("*", X, X), 4),
        (Operation("/", X, X), 0),
        (Operation("/", ONE, X), math.inf),
        *((Operation(name, ONE, X), 2) for name in ("min", "max", "otherwise")),
        (Apply(Curve((0.0,), (0.5, 1.0), (0.0, 0.0)), X), 1),
        (Apply(Curve((0.0,), (0.5, 1.0), (1.0, 0.5)), X), 3),
        (Apply(Curve(codes={1.0: 0.0625}), X), 4),
        (Apply(Curve(missing=0.0625), X), 4),
        (Printed(linear([(1, X)])), 2),
    ],
)
def test_the_places_that_a_value_needs(node, places):
    assert Evaluation([Column("x")], np.array([[0.25]]), {0: np.array([0.125])}).places(node) == places


def test_an_action_needs_the_places_of_todays_value():
    for own in ({}, {0: np.array([1.0])}):
        assert Evaluation([Column("x")], np.array([[0.25]]), own).places(Leaf("action", 0)) == 2


def test_a_slack_of_nothing_but_zeros_is_a_tie():
    assert verdicts(((Row(linear([(Constant(Fraction(1, 3)), X)])),),), 0) == [YES]


def test_a_tie_needs_room_for_the_error_on_both_sides():
    """The slack is one last place from zero, which is as close as floats of this size can tell."""
    for digits in range(11, 15):
        for k in range(1, 9):
            bound = float(f"{k}.{'0' * (digits - 1)}1")
            row = Row(linear([(1, X), (-bound, ONE), *((0.25 * sign, Leaf("old", 0)) for sign in (1, -1))]))
            assert verdicts(((row,),), k)[0] in (NO, OPEN)


def near_edges(value, edges, *rows):
    curve = Curve(edges, (0.0,) * (len(edges) + 1), (0.0,) * (len(edges) + 1))
    requirement = Requirement("rule", "", ((Row(linear([(1, Apply(curve, Printed(value)))])),),))
    with np.errstate(all="ignore"):
        return (
            Evaluation([Column("x"), Column("y")], np.array(rows, float).T).near_edges(requirement).tolist()
        )


Y = Leaf("old", 1)


def test_only_sums_that_floats_cannot_place_are_near_an_edge():
    clear = [(0.1, 0.1), (0.1, 0.2), (0.1, 0.20000000001), (1 / 3, 0), (0.5, 0.4), (math.nan, 0), (0, 0)]
    near = [(0.1, math.nextafter(0.2, 0)), (0.1 + 0.2, 0), (0.3, 1e-20), (0.1, math.nextafter(0.7, 1))]
    found = near_edges(linear([(1, X), (1, Y)]), (0.0, 0.3, 0.8), *clear, *near)
    assert found == [False] * len(clear) + [True] * len(near)


def test_a_sum_too_small_to_round_is_near_an_edge():
    rows = [(1e-11, float(f"{k}e-11")) for k in range(1, 9)]
    edges = tuple(float(f"{k + 1}e-11") for k in range(1, 9))
    noisy = [x + y != edge for (x, y), edge in zip(rows, edges, strict=True)]
    assert any(noisy)
    assert near_edges(linear([(1, X), (1, Y)]), edges, *rows) == noisy


def test_only_ratios_that_floats_cannot_place_are_near_an_edge():
    clear = [(0.9, 3), (0.09, 0.3), (0, 1 / 3), (1, 7), (3e6, 1e7), (-0.9, -3)]
    near = [(1, 3), (0.1 + 0.2, 1), (0.3, math.nextafter(1, 2)), (0.3e15 + 1, 1e15 + 3), (-0.1 - 0.2, -1)]
    near += [(0.299999999999999, 0.999999999999997), (29999999999.9999, 99999999999.9997)]
    found = near_edges(Operation("/", X, Y), (0.0, 0.3, 1 / 3), *clear, *near)
    assert found == [False] * len(clear) + [True] * len(near)
