"""The error bound and the rational evaluation, against interval arithmetic on random expressions.

Each number that is read, and each operation, may be off by half a float's spacing, in the worst direction.
Real errors seldom add up so, and a bound that covered only them could be too small without showing it.
"""

import math
import operator
import random
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pytest

from flipsets.applicants import Column
from flipsets.models import UNDEFINED, Curve, Input, Model, Network
from flipsets.space import Evaluation
from flipsets.space.exact import exact_value
from flipsets.space.nodes import Apply, Leaf, Node, Operation, Printed, Score, Sum, constant

UNIT = Fraction(1, 2**53)
OLD = [1000.1, 1000.3, -0.7, 1e-9 / 3, -1e6 / 7, 0.0, 1000.1]
OWN = [1000.2, -1000.3, -0.7000001, 5.0, -1e6 / 7, 0.3, 1001.1]
OPERATORS = {"*": operator.mul, "/": operator.truediv, "min": min, "max": max, "otherwise": lambda a, b: a}


@dataclass(frozen=True)
class Ball:
    """An exact value, and how far from it floats could be."""

    exact: Fraction
    radius: Fraction = Fraction(0)

    @classmethod
    def read(cls, number):
        return cls(Fraction(repr(float(number)))).rounded()

    def rounded(self):
        return Ball(self.exact, self.radius + UNIT * (abs(self.exact) + self.radius))

    @property
    def ends(self):
        return self.exact - self.radius, self.exact + self.radius

    def combine(self, function, other):
        exact = function(self.exact, other.exact)
        return Ball(exact, max(abs(function(a, b) - exact) for a in self.ends for b in other.ends))

    def __add__(self, other):
        return self.combine(operator.add, other).rounded()

    def __mul__(self, other):
        return self.combine(operator.mul, other).rounded()


def number(rng):
    return rng.choice([1.0, -1.0, 0.1, -1000.1, 1000.2, 1e-6, -1e-6, 3e7, -3e7])


def leaf(rng):
    j = rng.randrange(len(OLD))
    action = Ball.read(OWN[j]) + Ball.read(-OLD[j]) if OWN[j] != OLD[j] else Ball(Fraction(0))
    fixed = number(rng)
    return rng.choice(
        [
            (constant(fixed), Ball.read(fixed)),
            (Leaf("old", j), Ball.read(OLD[j])),
            (Leaf("action", j), action),
        ]
    )


def total(rng, depth):
    terms = [(leaf(rng), draw(rng, depth)) for _ in range(rng.randint(1, 3))]
    if rng.random() < 0.2:
        terms = terms[:1] * 40
    ball = sum((c * atom for (_, c), (_, atom) in terms), Ball(Fraction(0)))
    return Sum(tuple((c, atom) for (c, _), (atom, _) in terms)), ball


def operation(rng, depth):
    (left, a), (right, b), name = draw(rng, depth), draw(rng, depth), rng.choice([*OPERATORS])
    if name == "/" and abs(b.exact) <= 1000 * b.radius:
        name = "*"
    return Operation(name, left, right), a.combine(OPERATORS[name], b).rounded()


def curve(rng, depth):
    (argument, x), offset, slope = draw(rng, depth), number(rng), number(rng)
    function, inner = rng.choice([(None, x), (None, x), ("square", x * x), ("cube", x * x * x)])
    node = Apply(Curve((-1e300,), (0.0, offset), (0.0, slope), function), argument)
    return node, Ball.read(offset) + Ball.read(slope) * inner


def network(rng, depth):
    inputs, width = [draw(rng, depth) for _ in range(2)], rng.choice([1, 2, 30])
    shapes, units, layers = [(2, width), (width, 1)], [ball for _, ball in inputs], []
    for rows, columns in shapes:
        weights = np.array([[number(rng) for _ in range(columns)] for _ in range(rows)])
        biases = np.array([number(rng) for _ in range(columns)])
        active = [unit.combine(max, Ball(Fraction(0))) for unit in units] if layers else units
        units = [
            sum((Ball.read(w) * unit for w, unit in zip(column, active, strict=True)), Ball.read(bias))
            for column, bias in zip(weights.T, biases, strict=True)
        ]
        layers.append((weights, biases))
    model = Model((Input("a"), Input("b")), Network(tuple(layers)))
    return Score(model, tuple(node for node, _ in inputs)), units[0]


def draw(rng, depth) -> tuple[Node, Ball]:
    return rng.choice([total, operation, curve])(rng, depth - 1) if depth else leaf(rng)


def evaluation():
    return Evaluation([Column("x")] * len(OLD), np.array(OLD), dict(enumerate(np.array(OWN))))


@pytest.mark.parametrize("depth", [0, 1])
@pytest.mark.parametrize("kind", [total, operation, curve, network])
def test_the_bound_covers_the_worst_rounding(kind, depth):
    rng = random.Random(depth)
    for _ in range(15 if kind is network else 100):
        (node, ball), floats = kind(rng, depth), evaluation()
        assert exact_value(node, floats) == ball.exact
        assert abs(Fraction(float(floats.value(node))) - ball.exact) <= ball.radius <= floats.error(node)


def test_the_bound_covers_what_printing_rounds_away():
    layers = (np.array([[1.0], [0.0]]), np.zeros(1)), (np.ones((1, 1)), np.zeros(1))
    rng, first_input = random.Random(0), Model((Input("a"), Input("b")), Network(layers))
    for _ in range(100):
        (node, ball), floats = total(rng, 0), evaluation()
        with np.errstate(all="ignore"):
            printed = Printed(node)
            for each in (printed, Score(first_input, (printed, constant(0)))):
                exact = ball.exact if each is printed else max(ball.exact, 0)
                assert abs(Fraction(float(floats.value(each))) - exact) <= floats.error(each)


def test_a_divisor_within_its_error_of_zero_has_no_bound():
    """In floats it is 1e-13, and in truth 1e-30."""
    terms = (1, 1000.1), (1, 0.2), (-1, 1000.3), (1, 1e-30)
    for sign in (1, -1):
        divisor = Sum(tuple((constant(sign * c), constant(x)) for c, x in terms))
        assert evaluation().error(Operation("/", constant(1), divisor)) == math.inf


def test_a_bend_between_the_float_and_the_exact_value():
    """0.1 is on the slope. Its float, 0.10000000000002, is on the level part beyond."""
    tenth, bend = Sum(((constant(1), constant(1000.1)), (constant(-1), constant(1000)))), 0.10000000000001
    node, floats = Apply(Curve((bend,), (0.0, bend), (1.0, 0.0)), tenth), evaluation()
    assert 0 < floats.value(node) - 0.1 <= floats.error(node)


def test_an_offset_that_cancels_a_logarithm_keeps_its_rounding():
    node = Apply(Curve(offsets=(-690.775527898,), function="log"), constant(1e300))
    assert evaluation().error(node) >= 2 * 690 * UNIT


def test_what_floats_hold_exactly_has_no_error():
    absent = Apply(Curve(offsets=(UNDEFINED,), missing=0.0), Leaf("old", 0))
    floats = Evaluation([Column("x")], np.array([math.nan]))
    nothing = Leaf("action", 0), Operation("otherwise", Leaf("old", 0), constant(0)), absent
    assert [floats.error(node) for node in nothing] == [0, 0, 0]


def test_the_bound_grows_with_the_width_of_a_network():
    width, tenth = 200, Ball.read(0.1)
    layers = (np.full((1, width), 0.1), np.zeros(width)), (np.ones((width, 1)), np.zeros(1))
    node = Score(Model((Input("a"),), Network(layers)), (constant(1),))
    assert evaluation().error(node) >= sum([tenth] * width, Ball(Fraction(0))).radius
