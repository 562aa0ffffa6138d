"""The greatest value of a form in a box, against brute force."""

import math
import random
from fractions import Fraction
from itertools import product

import pytest

from flipsets.certificates import checker
from flipsets.certificates.checker import LINEAR, Box, Form, Kind, Quantity, Shape, maximise
from tests.certificates.checker.quantities import QUARTERS, random_quantity, random_span, values_of

INF, TINY = math.inf, Fraction(1, 10**9)
SQUARE = Shape(lambda x, _: x * x, [0], Kind.CURVED)
seeded = pytest.mark.parametrize("seed", range(8))


def random_shape(rng):
    """Lines that jump at the breaks, where the value is that of neither side."""
    breaks = sorted(rng.sample(QUARTERS[::2], rng.randint(0, 3)))
    lines = [(rng.randint(-2, 2), rng.randint(-1, 1)) for _ in range(2 * len(breaks) + 1)]

    def at(x, inside):
        offset, slope = lines[sum((b < inside) + (b <= inside) for b in breaks)]
        return offset + slope * x

    return Shape(at, breaks, Kind.LINE)


@seeded
def test_the_greatest_value_of_a_sum_of_lines_is_exact(seed):
    rng = random.Random(seed)
    for _ in range(15):
        quantity, span = random_quantity(rng), random_span(rng)
        shapes = rng.sample([LINEAR, checker.RELU, random_shape(rng), random_shape(rng)], rng.randint(1, 2))
        terms = [(shape, rng.choice([-2, 1, Fraction(1, 2)])) for shape in shapes]
        if not (points := values_of(quantity, span)):
            with pytest.raises(checker.Empty):
                maximise(quantity, span, terms)
            continue
        near = [(x, x + d) for x in QUARTERS for d in (TINY, -TINY) if values_of(quantity, span, [x + d])]
        ends = [
            (3 + sum(c * shape.at(x, inside) for shape, c in terms), -(x != inside))
            for x, inside in [*zip(points, points, strict=True), *near]
        ]
        box = Box({quantity: quantity.hull(span)}, {})
        form = checker.total([3, *(Form({(quantity, shape): c}) for shape, c in terms)])
        assert box.peak(form) == max(ends)
        least, most = box.extent(form)
        assert least <= min(ends)[0] <= max(ends)[0] <= most
        assert len(terms) > 1 or (least, most) == (min(ends)[0], max(ends)[0])


@seeded
def test_curved_terms_are_bounded_closely(seed):
    rng = random.Random(seed)
    for _ in range(2):
        quantity, span, top = random_quantity(rng), random_span(rng), rng.choice(QUARTERS[8:-8])
        points = values_of(quantity, span, [x + d for x in QUARTERS for d in (0, TINY, -TINY)])
        terms = [(SQUARE, -(c := rng.choice([1, 100]))), (LINEAR, 2 * c * top)]
        if points:
            most = max(sum(c * shape(x) for shape, c in terms) for x in points)
            assert (most, 0) <= maximise(quantity, span, terms).bound <= (most + 1e-5, 0)


@seeded
def test_a_shape_of_a_form_in_one_quantity_needs_no_new_one(seed):
    rng, quantity = random.Random(seed), Quantity("x", ((-3, 0), (3, 0)))
    box, system = Box({quantity: quantity.window}, {}), checker.System()
    for slope, offset in product([1, 2, Fraction(-1, 2)], [0, 1]):
        shape, ends = random_shape(rng), [slope * x + offset for x in (-3, 3)]
        argument = Quantity("y", ((min(ends), 0), (max(ends), 0)))
        for sign in 1, -1:
            composed = sign * system.apply(shape, slope * quantity.form + offset, "y")
            assert box.peak(composed) == maximise(argument, argument.window, [(shape, sign)]).bound
    steps = Form({(quantity, checker.table({1: 2, 2: -1})): 3}, 1)
    assert box.extent(system.apply(SQUARE, steps, "y")) == (1, 49)
    assert not system.quantities


@pytest.mark.parametrize(("slope", "bound"), [(1, (INF, 0)), (0, (5, 0)), (-1, (5, -1))])
@pytest.mark.parametrize("way", [-1, 1])
@pytest.mark.parametrize("edge", [-7, 0, 7])
def test_a_range_with_one_end(edge, way, slope, bound):
    """The shape is 0 at the edge, and goes on from 5 beyond it."""
    span = ((edge, 0), (INF, 0)) if way > 0 else ((-INF, 0), (edge, 0))

    def at(x, inside):
        return 5 + slope * way * (x - edge) if way * (inside - edge) > 0 else 0

    assert maximise(Quantity("x"), span, [(Shape(at, [edge], Kind.LINE), 1)]).bound == bound


def test_a_range_with_no_end():
    free, level = Quantity("x"), Shape(lambda x, _: 4, [], Kind.LINE)
    assert maximise(free, free.window, [(level, 1)]).bound == (4, 0)
    for terms in [(LINEAR, 1)], [(LINEAR, -1)], [(SQUARE, -1), (LINEAR, 1)]:
        assert maximise(free, free.window, terms).bound[0] == INF


@pytest.mark.parametrize(
    ("peak", "strict", "refuted"),
    [(-1, False, True), (0, False, False), (0, True, True), (Fraction(1, 2), True, False)],
)
def test_a_row_is_refuted_if_it_fails_all_over_the_box(peak, strict, refuted):
    x, y = Quantity("x"), Quantity("y")
    closed = Box({x: ((0, 0), (1, 0)), y: ((0, 0), (1, 0))}, {})
    half_open = Box({**closed.limits, x: ((0, 0), (1, -1))}, {})
    for form in peak, x.form + y.form + (peak - 2), y.form + x.form + (peak - 2):
        assert closed.refutes(checker.Row(form, strict)) == refuted
        assert half_open.refutes(checker.Row(form, strict)) == (refuted or (peak == 0 and form != 0))


def three_values(first, middle, last):
    """A curved shape, of which a bound on the cell from 0 to 2 may know no more."""
    return Shape(lambda x, _: {0: first, 1: middle, 2: last}[x], [], Kind.CURVED)


OPEN, RUN = checker.Cell((0, 1), (2, -1), 1), checker.Cell((0, 0), (2, 0), 0)


def test_a_curved_sum_is_at_most_its_chord_plus_each_concave_terms_bulge_and_error():
    """The chord falls from 2 to -2. Two terms bulge, by 2 and 8, and the ends' sizes add up to 36."""
    terms = [(three_values(-9, -4, -1), 1), (three_values(-1, -2, 1), -2), (three_values(14, 5, 2), 1)]
    terms.append((three_values(-5, -3, -1), 1))
    assert checker.peak_in(OPEN, terms).bound == (2 + 2 + 8 + Fraction(36, 2**48), 0)


def test_halving_ends_where_it_can_gain_no_more_than_the_error_except_on_a_grid():
    def is_tight(cell, bulge):
        return checker.peak_in(cell, [(three_values(0, 1 + bulge / 2, 2), 1), (LINEAR, -1)]).is_tight

    error = Fraction(2, 2**48)
    assert [is_tight(OPEN, error), is_tight(OPEN, 2 * error), is_tight(RUN, error)] == [True, False, False]
    assert checker.peak_in(RUN, [(three_values(0, 3, 4), 1)]) == ((4, 0), True, RUN)


@pytest.mark.parametrize("top", [-700, 1, 500, 999])
def test_a_curved_sum_on_a_grid_is_bounded_exactly(top):
    quantity = Quantity("x", points=checker.Grid(-1000, 1000, 1))
    assert maximise(quantity, quantity.window, [(SQUARE, -1), (LINEAR, 2 * top)]).bound == (top * top, 0)


def test_at_most_512_cells_are_halved():
    """These terms cancel, but no bound that takes them one by one can tell."""
    seen = set()
    watched = Shape(lambda x, inside: seen.add((x, inside)) or x * x, [], Kind.CURVED)
    maximise(Quantity("x"), ((0, 1), (1, -1)), [(watched, 1), (SQUARE, -1)])
    assert len({inside for x, inside in seen if x != inside}) == 1 + 2 * 512


def test_among_equal_peaks_today_is_named():
    quantity, level = Quantity("x", ((0, 0), (9, 0)), today=4), Shape(lambda x, _: 1, [])
    assert maximise(quantity, quantity.window, [(level, 1)]).cell.inside == 4


@seeded
def test_a_quantity_with_few_points_and_many_breaks(seed):
    rng, tried = random.Random(seed), 0
    shapes = [
        checker.table({x: Fraction(rng.randint(-9, 9), rng.randint(1, 6)) for x in QUARTERS}) for _ in "ab"
    ]
    while tried < 5:
        quantity, span = random_quantity(rng), random_span(rng)
        terms = [(shape, Fraction(rng.randint(1, 9), rng.choice([-4, 1, 7]))) for shape in (*shapes, LINEAR)]
        if quantity.points and (points := values_of(quantity, span)):
            most = max(sum(c * shape(x) for shape, c in terms) for x in points)
            assert checker.greatest(quantity, span, terms) == (most, 0)
            tried += 1


def test_a_large_grid_is_never_listed():
    seen, quantity = set(), Quantity("x", points=checker.Grid(0, 512, 1))
    watched = Shape(lambda x, _: seen.add(x) or 0, range(1000))
    assert checker.greatest(quantity, ((3, 0), (4, 0)), [(watched, 1)]) == (0, 0)
    assert seen == {3, 4}


@pytest.mark.parametrize(("breaks", "cells"), [(3, 3), (4, 4)])
def test_the_points_of_a_grid_form_runs_only_if_they_outnumber_the_breaks(breaks, cells):
    quantity = Quantity("x", points=checker.Grid(0, 3, 1))
    assert len(quantity.cells(quantity.window, [Shape(min, [1])] * breaks)) == cells


def test_equal_terms_cancel():
    x, system = Quantity("x"), checker.System()
    assert system.apply(checker.RELU, x.form, "y") - system.apply(checker.RELU, x.form, "y") == 0
    assert 0 * x.form == 0
