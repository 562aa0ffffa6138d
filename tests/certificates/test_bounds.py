"""The checker's bounds against brute force: on sums of shapes, on ensembles, and with payments."""

import math
import random
from fractions import Fraction
from itertools import product

import pytest

from flipsets.certificates import checker

INF, TINY = math.inf, Fraction(1, 10**9)
QUARTERS = [Fraction(k, 4) for k in range(-16, 17)]
seeded = pytest.mark.parametrize("seed", range(4))


def random_quantity(rng, special=True):
    low, high = sorted(rng.choices(range(-3, 4), k=2))
    points = rng.choice(
        [None, None, checker.Grid(-3, 3, Fraction(1, 2)), checker.Grid(-3, 3, 1), (-3, -1, 0, 2)]
    )
    today = rng.choice([None, -4, Fraction(1, 2), low, 0])
    codes = [x for x in (-1, 2) if special and rng.random() < 0.3 and x != today]
    return checker.Quantity("x", ((low, 0), (high, 0)), points, today, codes)


def random_span(rng):
    low, high = sorted(rng.choices([-4, -4, *QUARTERS[::2], 4, 4], k=2))
    return (low, rng.choice([0, 1])), (high, rng.choice([0, -1]))


def values_of(quantity, span, candidates=QUARTERS):
    def allowed(x):
        listed = quantity.points is None or x in [quantity.points[k] for k in range(len(quantity.points))]
        return listed and quantity.window[0][0] <= x <= quantity.window[1][0] and x not in quantity.special

    return [x for x in candidates if span[0] <= (x, 0) <= span[1] and (x == quantity.today or allowed(x))]


def random_shape(rng):
    """Lines that jump at the breaks, where the value is that of neither side."""
    breaks = sorted(rng.sample(QUARTERS[::2], rng.randint(0, 3)))
    lines = [(rng.randint(-2, 2), rng.randint(-1, 1)) for _ in range(2 * len(breaks) + 1)]

    def at(x, m):
        offset, slope = lines[sum((b < m) + (b <= m) for b in breaks)]
        return offset + slope * x

    return checker.Shape(at, breaks, checker.Kind.LINE)


@seeded
def test_the_greatest_value_of_a_sum_of_lines_is_exact(seed):
    rng = random.Random(seed)
    for _ in range(40):
        quantity, span = random_quantity(rng), random_span(rng)
        terms = [
            (rng.choice([checker.LINEAR, random_shape(rng)]), rng.choice([-2, 1, Fraction(1, 2)]))
            for _ in range(rng.randint(1, 2))
        ]
        if not (points := values_of(quantity, span)):
            with pytest.raises(checker.Empty):
                checker.maximise(quantity, span, terms)
            continue
        near = [
            (x, x + way * TINY)
            for x in QUARTERS
            for way in (1, -1)
            if values_of(quantity, span, [x + way * TINY])
        ]
        ends = [
            (sum(c * shape.at(x, m) for shape, c in terms), -(x != m))
            for x, m in [*zip(points, points, strict=True), *near]
        ]
        bound = checker.maximise(quantity, span, terms).bound
        assert bound == max(ends)
        box = checker.Box({quantity: quantity.hull(span)}, {})
        form = checker.total([3, *(checker.Form({(quantity, shape): c}) for shape, c in terms)])
        assert box.peak(form) == (3 + bound[0], bound[1])
        assert box.extent(form)[0] <= 3 + min(ends)[0] <= 3 + bound[0] <= box.extent(form)[1]


@seeded
def test_curved_terms_are_bounded_closely(seed):
    rng = random.Random(seed)
    for _ in range(4):
        quantity, span, top = (
            random_quantity(rng, special=False),
            random_span(rng),
            rng.choice(QUARTERS[8:-8]),
        )
        points = values_of(quantity, span, [x + way * TINY for x in QUARTERS for way in (0, 1, -1)])
        square = checker.Shape(lambda x, m: (x + 5) ** 2, [], checker.Kind.CURVED)
        terms = [(square, -(c := rng.choice([1, 100]))), (checker.LINEAR, 2 * c * (top + 5))]
        if points:
            most = max(sum(c * shape.at(x, x) for shape, c in terms) for x in points)
            bound = checker.maximise(quantity, span, terms)[0]
            assert (most, 0) <= bound <= (most + 1e-5, 0)


@seeded
def test_a_shape_of_a_form_in_one_quantity(seed):
    rng, quantity = random.Random(seed), checker.Quantity("x", ((-3, 0), (3, 0)))
    box, system = checker.Box({quantity: quantity.window}, {}), checker.System()
    for slope, offset in product([1, 2, Fraction(-1, 2)], [0, 1]):
        shape = random_shape(rng)
        ends = [slope * x + offset for x in (-3, 3)]
        argument = checker.Quantity("y", ((min(ends), 0), (max(ends), 0)))
        for sign in 1, -1:
            composed = sign * system.apply(shape, slope * quantity.form + offset, "y")
            assert box.peak(composed) == checker.maximise(argument, argument.window, [(shape, sign)])[0]
    assert not system.quantities


def test_ranges_without_an_end():
    free = checker.Quantity("x")
    for edge, slope, way in product([-7, 0, 7], [-1, 0, 1], [-1, 1]):
        span = ((edge, 0), (INF, 0)) if way > 0 else ((-INF, 0), (edge, 0))
        outer = checker.Shape(
            lambda x, m, e=edge, w=way, s=slope: 5 + s * w * (x - e) if w * (m - e) > 0 else 0,
            [edge],
            checker.Kind.LINE,
        )
        assert checker.maximise(free, span, [(outer, 1)])[0] == {1: (INF, 0), 0: (5, 0), -1: (5, -1)}[slope]


def random_ensemble(rng, pick=random.Random.sample):
    """Each input has its own quantity. By default no tree reads one twice, so the bound is exact on each."""
    trees = [
        {
            "input": [*pick(rng, range(3), k=3), -1, -1, -1, -1],
            "value": [
                *rng.choices([-1.0, 0.0, 0.5, 2.0], k=3),
                *(rng.randint(-30, 30) / 10 for _ in range(4)),
            ],
            "left": [1, 3, 5, -1, -1, -1, -1],
            "right": [2, 4, 6, -1, -1, -1, -1],
            "missing_left": rng.choices([True, False], k=7),
        }
        for _ in range(3)
    ]
    form = {"trees": trees, "intercept": 0.7, "divisor": rng.choice([1.0, 3.0])}
    form["precision"] = rng.choice(["float32", "float64"])
    shapes = [
        checker.LINEAR,
        checker.Shape(lambda x, m: 1 - 2 * x, [], checker.Kind.LINE),
        checker.table({0: math.nan, 2: -1}, Fraction(1, 2)),
    ]
    inputs, limits, options = [], {}, []
    for shape in rng.choices(shapes, k=2):
        while not values_of(quantity := random_quantity(rng, special=False), span := random_span(rng)):
            pass
        inputs.append(checker.Form({(quantity, shape): 1}))
        limits[quantity] = quantity.hull(span)
        options.append(
            {shape.at(x, x): x for x in values_of(quantity, span, [Fraction(k, 8) for k in range(-32, 33)])}
        )
    inputs.append(constant := rng.choice([math.nan, 0, 2, 3]))
    return (
        checker.Ensemble(form, rng.choice([1, -1])),
        inputs,
        checker.Box(limits, {}),
        [*options, {constant: None}],
    )


def distinct_points(trees, options):
    """One point for each way of passing all the thresholds, by the ranks of its inputs."""
    ranked = []
    for read, values in enumerate(options):
        cuts = {at for tree in trees.trees for r, at in zip(*tree[:2], strict=True) if r == read}
        ranked.append({len(cuts) + 1 if x != x else sum(at < x for at in cuts): x for x in values})
    return {
        ranks: [each[rank] for each, rank in zip(ranked, ranks, strict=True)] for ranks in product(*ranked)
    }


@seeded
def test_an_ensemble_is_bounded_by_the_best_leaves_that_can_be_reached(seed):
    rng = random.Random(seed)
    for _ in range(25):
        trees, inputs, box, options = random_ensemble(rng)
        leaves = zip(
            *(trees.leaves(point) for point in distinct_points(trees, options).values()), strict=True
        )
        best = trees.add(map(max if trees.sign > 0 else min, leaves))
        assert checker.EnsembleScore(trees, inputs)(box) == ((-INF, best) if trees.sign > 0 else (best, INF))


def paid_at(payment, rank):
    return payment[2::2][sum(start <= rank for start in payment[3::2])]


@seeded
def test_any_payments_give_a_bound(seed):
    rng = random.Random(seed)
    for _ in range(25):
        trees, inputs, box, options = random_ensemble(rng, random.Random.choices)
        reach, points, power = (
            checker.EnsembleScore(trees, inputs),
            distinct_points(trees, options),
            rng.choice([0, 3, 60]),
        )
        paid = [
            [
                tree,
                read,
                *(
                    rng.randint(-2, 2) << power if k % 2 == 0 else k // 2 + rng.randint(0, 1)
                    for k in range(5)
                ),
            ]
            for tree, read in product(range(3), range(2))
            if rng.random() < 0.7
        ]
        leaves = {ranks: [*trees.leaves(point)] for ranks, point in points.items()}
        kept = sum(
            max(
                math.ceil(trees.sign * leaves[ranks][tree] * 2**power)
                - sum(paid_at(p, ranks[p[1]]) for p in paid if p[0] == tree)
                for ranks in points
            )
            for tree in range(3)
        )
        expected = {
            ranks: (Fraction(kept + sum(paid_at(p, ranks[p[1]]) for p in paid), 2**power) + trees.sign * 0.7)
            / trees.divisor
            for ranks in points
        }
        assert reach.paid_bound(box, power, paid, ()) == pytest.approx(max(expected.values()), abs=1e-4)
        bound = reach.paid_bound(box, power, paid, box.limits)
        for ranks, point in points.items():
            at = {
                q: ((each[x], 0), (each[x], 0))
                for q, each, x in zip(box.limits, options, point, strict=False)
            }
            value = checker.Box(at, {}).peak(bound)[0]
            assert value == pytest.approx(expected[ranks], abs=1e-4)
            assert value >= trees.sign * trees.add(leaves[ranks])


def leaves_only(values, intercept):
    trees = [
        {"input": [-1], "value": [x], "left": [-1], "right": [-1], "missing_left": [True]} for x in values
    ]
    return checker.Ensemble(
        {"trees": trees, "intercept": intercept, "divisor": 1.0, "precision": "float32"}, 1
    )


def test_payments_allow_for_a_float_sum_that_rounds_up_at_every_step():
    for values, intercept in (
        ([0.51 * 2**-13] * 50, 1024.0),
        ([1024.0] + [0.51 * 2**-13] * 50, 0.0),
        ([1e-45 * 0.8] * 3, 0.0),
    ):
        trees = leaves_only(values, intercept)
        bound = checker.EnsembleScore(trees, []).paid_bound(checker.Box({}, {}), 200, [], ())
        assert bound >= trees.add(values) > intercept + sum(values)


def test_the_rounding_allowance_follows_the_largest_leaf():
    trees = leaves_only([0.0] + [0.51 * 2**-13] * 50, 0.0)
    trees.trees[0] = checker.Tree([0, -1, -1], [0.0, 0.0, 1024.0], [1, -1, -1], [2, -1, -1], [True] * 3)
    trees.thresholds[0] = [0.0]
    bound = checker.EnsembleScore(trees, [1]).paid_bound(checker.Box({}, {}), 200, [], ())
    assert bound >= trees.add(trees.leaves([1]))


def test_malformed_payments():
    trees, quantity = leaves_only([1.0], 0.0), checker.Quantity("x", ((0, 0), (1, 0)))
    box = checker.Box({quantity: quantity.window}, {})

    def fault(power, paid, shape=checker.LINEAR):
        reach = checker.EnsembleScore(trees, [checker.Form({(quantity, shape): 1}), 0, 0])
        return checker.fault_of(reach.paid_bound, box, power, paid, ()) or ""

    assert fault(0, [[0, 0, 1, 1, 2]]) == ""
    assert all("unit" in fault(power, []) for power in (-1, 201, 1.0))
    for payment in [0, 0, 0.5], [0, 0, 1, 2, 1, 1, 1], [0, 0, 1, -1, 1], [0, 0, 1, 3, 1]:
        assert "payment is malformed" in fault(0, [payment])
    assert "cannot change" in fault(0, [[0, 1, 5]])
    assert "neither" in fault(0, [], checker.RELU)
