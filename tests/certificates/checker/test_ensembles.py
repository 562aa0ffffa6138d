"""The score of a tree ensemble, and its two bounds, against brute force."""

import math
import random
from array import array
from fractions import Fraction
from itertools import product

import pytest

from flipsets.certificates import checker
from flipsets.certificates.checker import Box, Ensemble, EnsembleScore, Form
from tests.certificates.checker.documents import (
    BEST,
    FLAG,
    SCORE,
    action_fault,
    bins,
    curve,
    decimal,
    forest,
    integer,
    is_bound,
    levels,
    model,
    problem,
    proof_fault,
    proves,
    real,
    requiring,
    score_after,
    stump,
)
from tests.certificates.checker.quantities import random_quantity, random_span, values_of

seeded = pytest.mark.parametrize("seed", range(8))
EIGHTHS = [Fraction(k, 8) for k in range(-32, 33)]
SHAPES = [
    checker.LINEAR,
    checker.Shape(lambda x, _: 1 - 2 * x, [], checker.Kind.LINE),
    checker.table({0: math.nan, 2: -1}, Fraction(1, 2)),
]


def random_tree(rng, reads):
    def split(read, left, right):
        return read, rng.choice([-1.0, 0.0, 0.5, 2.0]), left, right, *["right"] * rng.randint(0, 1)

    a, b, c, d = (rng.randint(-30, 30) / 10 for _ in range(4))
    return split(reads[0], split(reads[1], a, b), split(reads[2], c, d))


def leaf_of(part, inputs):
    while isinstance(part, tuple):
        x = inputs[part[0]]
        part = part[2] if (len(part) == 4 if x != x else x <= part[1]) else part[3]
    return part


class Case:
    """Two inputs with a quantity each, and a constant one. `points` has inputs for each choice of ranks."""

    def __init__(self, rng, pick):
        self.trees = [random_tree(rng, pick(range(3), k=3)) for _ in range(3)]
        self.sign, self.divisor = rng.choice([1, -1]), rng.choice([1.0, 3.0])
        self.precision = rng.choice(["float32", "float64"])
        form = forest(*self.trees, intercept=0.7, divisor=self.divisor, precision=self.precision)
        inputs, limits, self.sources = [], {}, []
        for shape in rng.choices(SHAPES, k=2):
            while not values_of(quantity := random_quantity(rng, special=False), span := random_span(rng)):
                pass
            inputs.append(Form({(quantity, shape): 1}))
            limits[quantity] = quantity.hull(span)
            self.sources.append({shape(x): x for x in values_of(quantity, span, EIGHTHS)})
        inputs.append(rng.choice([math.nan, 0, 2, 3]))
        ranked = []
        for read, values in enumerate([*self.sources, inputs[2:]]):
            cuts = {
                at
                for each in form["trees"]
                for r, at in zip(each["input"], each["value"], strict=True)
                if r == read
            }
            ranked.append({len(cuts) + 1 if x != x else sum(at < x for at in cuts): x for x in values})
        self.points = {ranks: [*map(dict.get, ranked, ranks)] for ranks in product(*ranked)}
        self.leaves = {ranks: [leaf_of(each, x) for each in self.trees] for ranks, x in self.points.items()}
        self.box, self.score = Box(limits, {}), EnsembleScore(Ensemble(form, self.sign), inputs)

    def add(self, leaves):
        running = 0.7
        for leaf in leaves:
            (running,) = array("f" if self.precision == "float32" else "d", [running + leaf])
        return decimal(running / self.divisor)


@seeded
def test_an_ensemble_is_bounded_by_the_best_leaves_that_can_be_reached(seed):
    """No tree reads an input twice, so each tree's bound is exact."""
    rng = random.Random(seed)
    for _ in range(10):
        case = Case(rng, rng.sample)
        for ranks, point in case.points.items():
            assert [*case.score.ensemble.leaves(point)] == case.leaves[ranks]
        best = case.add(map(max if case.sign > 0 else min, zip(*case.leaves.values(), strict=True)))
        assert case.score(case.box) == ((-math.inf, best) if case.sign > 0 else (best, math.inf))


def paid_at(payment, ranks):
    return payment[2::2][sum(start <= ranks[payment[1]] for start in payment[3::2])]


@seeded
def test_any_payments_give_the_documented_bound(seed):
    rng = random.Random(seed)
    for _ in range(10):
        case, power, paid = Case(rng, rng.choices), rng.choice([0, 3, 60]), []
        for payer, read in rng.sample([*product(range(3), range(2))], 4):
            a, b, c = (rng.randint(-2, 2) << power for _ in range(3))
            paid.append([payer, read, a, rng.randint(0, 1), b, rng.randint(1, 2), c])
        kept = sum(
            max(
                math.ceil(case.sign * leaves[payer] * 2**power)
                - sum(paid_at(p, ranks) for p in paid if p[0] == payer)
                for ranks, leaves in case.leaves.items()
            )
            for payer in range(3)
        )
        bound, expected = case.score.paid_bound(case.box, power, paid, case.box.limits), []
        for ranks, point in case.points.items():
            units = kept + sum(paid_at(p, ranks) for p in paid)
            expected.append((Fraction(units, 2**power) + case.sign * 0.7) / case.divisor)
            xs = map(dict.get, case.sources, point)
            value, _ = Box({q: ((x, 0), (x, 0)) for q, x in zip(case.box.limits, xs, strict=True)}, {}).peak(
                bound
            )
            assert value == pytest.approx(expected[-1], abs=1e-4)
            assert value >= case.sign * case.add(case.leaves[ranks])
        assert case.score.paid_bound(case.box, power, paid, ()) == pytest.approx(max(expected), abs=1e-4)


@pytest.mark.parametrize(
    ("leaves", "intercept"),
    [([0.51 * 2**-13] * 50, 1024.0), ([1024.0] + [0.51 * 2**-13] * 50, 0.0), ([1e-45 * 0.8] * 3, 0.0)],
)
def test_payments_allow_for_a_float_sum_that_rounds_up_at_every_step(leaves, intercept):
    ensemble = Ensemble(forest(*leaves, intercept=intercept, precision="float32"), 1)
    bound = EnsembleScore(ensemble, []).paid_bound(Box({}, {}), 200, [], ())
    assert bound >= ensemble.add(leaves) > intercept + sum(leaves)


@pytest.mark.parametrize(("precision", "unit"), [("float32", 2**-23), ("float64", 2**-52)])
def test_the_allowance_for_rounding(precision, unit):
    """The greatest partial sums are 1, 1 + 4 and 1 + 4 + 2, and the last counts three times."""
    form = forest((0, 100.0, -4.0, 3.0), 2.0, intercept=-1.0, precision=precision)
    assert Ensemble(form, 1).rounding == unit * (1 + 5 + 3 * 7)
    for divisor, underflow in (0.5, 2**-120), (8.0, 2**-117):
        assert Ensemble(forest(0.0, divisor=divisor, precision=precision), 1).rounding == underflow


#: Each tree gives 1 on its own side of 4, so their sum is always 1.
RIVALS = model([curve("x", missing="missing"), curve("z")], forest((0, 4.0, 1.0, 0.0), (0, 4.0, 0.0, 1.0)))
PAYMENTS = {"on": "trees(1)", "power": 0, "paid": [[0, 0, 1, 1, 0], [1, 0, 0, 1, 1]]}


def paying(approve="score >= 1.1", scorer=RIVALS, **changed):
    posed = problem(scorer, {"x": integer(0, 9)}, approve)
    return proof_fault(posed, {"x": 0, "z": 0}, [[*SCORE, PAYMENTS | changed]])


def test_payments_prove_what_the_best_leaves_cannot():
    assert paying() is None
    assert "not negative" in paying(paid=[])
    assert "not negative" in paying("score >= 1")
    assert paying("score <= 0.9", paid=[[0, 0, 0, 1, 1], [1, 0, 1, 1, 0]]) is None
    assert "not negative" in paying("score <= 1", paid=[[0, 0, 0, 1, 1], [1, 0, 1, 1, 0]])


def test_payments_are_weighed_against_the_other_rows_of_the_sum():
    """The score is 1 only above 4, which the rule forbids."""
    for rule, closed in ("x <= 4", True), ("x <= 5", False):
        posed = problem(stump(4.0, 0.0, 1.0), {"x": integer(4, 9)}, "score >= 0.5", rules=requiring(rule))
        step = ["sum", {"score": 1, "rule 1": 1}, PAYMENTS | {"paid": [[0, 0, 0, 1, 1]]}]
        assert proves(posed, {"x": 4}, [step]) == closed


@pytest.mark.parametrize(
    ("changed", "fault"),
    [
        ({"power": 200, "paid": []}, "not negative"),
        ({"power": 201}, "unit"),
        ({"power": -1}, "unit"),
        ({"power": 1.0}, "unit"),
        ({"on": "x"}, "x is not the score of an ensemble"),
        ({"paid": [[0, 0, 0.5]]}, "payment is malformed"),
        ({"paid": [[0, 0, 1, 2, 1, 1, 1]]}, "payment is malformed"),
        ({"paid": [[0, 0, 1, -1, 1]]}, "payment is malformed"),
        ({"paid": [[0, 0, 1, 4, 1]]}, "payment is malformed"),
        ({"paid": [[0, 0, 1, 3, 1]]}, "not negative"),
        ({"paid": [[0, 0, 1, 1]]}, "malformed"),
        ({"paid": [[2, 0, 1]]}, "malformed"),
        ({"paid": [[-1, 0, 1]]}, "malformed"),
        ({"paid": [[0, -2, 1]]}, "malformed"),
        ({"paid": [[0, 1, 5]]}, "cannot change"),
        ({"paid": [[0, 1, 5, 1, 0]]}, "cannot change"),
    ],
)
def test_malformed_payments(changed, fault):
    assert fault in paying(**changed)


def test_a_bent_input_has_a_bound_but_takes_no_payments():
    scorer = stump(4.0, item=curve("x", [3.0], [0.0, 9.0], [1.0, -2.0]))
    assert is_bound(-1, [SCORE], scorer, {"x": real(0, 9)}, {"x": 0})
    assert "neither a step function nor a line" in paying(scorer=scorer, paid=[])


@pytest.mark.parametrize(("most", "closed"), [(5, True), (5.000000000000001, False)])
def test_a_value_on_a_threshold_goes_left(most, closed):
    posed = problem(stump(5.0), {"x": real(0, most)})
    assert proves(posed, {"x": 3}, [SCORE]) == closed
    assert (action_fault(posed, {"x": 3}, {"x": most}) is None) != closed
    assert "not additive" in proof_fault(posed, {"x": 3}, [BEST])


@pytest.mark.parametrize(("threshold", "approved"), [(1 / 3, True), (math.nextafter(1 / 3, 1), False)])
def test_a_computed_value_is_compared_with_a_threshold_exactly(threshold, approved):
    posed = problem(stump(threshold), {"a": FLAG, "x": {"ratio": ["a", "b"]}})
    assert (action_fault(posed, {"a": 0, "b": 3}, {"a": 1}) is None) == approved
    assert proves(posed, {"a": 0, "b": 3}, [SCORE]) != approved


@pytest.mark.parametrize(("precision", "approved"), [("float32", False), ("float64", True)])
def test_trees_are_summed_in_their_own_precision(precision, approved):
    posed = problem(
        stump(5.0, high=1e-9, intercept=1.0, precision=precision), {"x": integer(0, 9)}, "score > 1"
    )
    assert (action_fault(posed, {"x": 3}, {"x": 6}) is None) == approved
    assert proves(posed, {"x": 3}, [SCORE]) != approved


@pytest.mark.parametrize(("offset", "slope", "last"), [(1.0, 2.0, 2), (0.0, 2.0, 2.5), (1.0, 1.0, 4)])
def test_an_input_that_is_scaled(offset, slope, last):
    scorer = stump(5.0, item=curve("x", offsets=[offset], slopes=[slope]))
    assert is_bound(-1, [SCORE], scorer, {"x": real(0, last)}, {"x": 0})
    assert is_bound(1, [SCORE], scorer, {"x": real(0, last + 0.01)}, {"x": 0})


def test_inputs_of_one_feature_move_together():
    """The best leaf needs two levels at once."""
    inputs = [levels("g", {level: 1.0}, other=0.0) for level in "ab"]
    scorer = model(inputs, forest((0, 0.5, 0.0, (1, 0.5, 1.0, 9.0))))
    assert is_bound(1, [SCORE], scorer, {"g": {"type": "category", "values": ["a", "b"]}}, {"g": "b"})


def test_a_missing_input_goes_its_own_way_until_it_is_filled_in():
    scorer = model([curve("x", missing="missing")], forest((0, 5.0, 1.0, 2.0, "right")))
    features = {"x": integer(0, 9, when_missing={"to": 3, "cost": 1})}
    assert [score_after(scorer, features, {"x": None}, action) for action in ({}, {"x": 3})] == [2, 1]
    assert is_bound(2, [SCORE], scorer, features, {"x": None})
    assert is_bound(1, [SCORE], scorer, features, {"x": None}, "<")


def test_trees_have_no_band_of_noise():
    assert is_bound(1, [SCORE], stump(5.0) | {"noise": 0.5}, {"x": integer(0, 9)}, {"x": 0})


@pytest.mark.parametrize(("low", "high", "top"), [(0, 9, 9), (5, 9, 1), (0, 1, 1), (3, 3, 1)])
def test_a_tree_that_reads_an_input_on_several_paths(low, high, top):
    """Only the values 2 and 4 reach a 9, whichever way y goes."""
    branch = 0, 2.0, (0, 1.0, 1.0, 9.0), (0, 4.0, (0, 3.0, 1.0, 9.0), 1.0)
    scorer = model([curve("x"), curve("y")], forest((1, 0.0, branch, branch)))
    assert is_bound(top, [SCORE], scorer, {"x": integer(low, high), "y": FLAG}, {"x": low, "y": 0})


def test_a_binned_input_takes_payments():
    assert paying(scorer=RIVALS | {"inputs": [bins("x", [2.0], [9.0, 0.0]), curve("z")]}) is None
