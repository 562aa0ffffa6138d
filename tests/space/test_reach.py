"""The search's rounding allowances hold for every action, though they are worked out before any."""

import math

import numpy as np
import pytest

from flipsets.models import UNDEFINED, Curve
from flipsets.space import Evaluation
from flipsets.space.nodes import Apply, Leaf, linear
from flipsets.space.reach import Reach
from tests.examples import problem, real

SPACE = problem({"x": 1}, {"x": real(-2, 1, step=0.25)}).space
OLD, OWN = Leaf("old", 0), Leaf("own", 0)
STEPS = Curve((-1.0, 0.0), (-50.0, UNDEFINED, 1.0), (0.0,) * 3)


@pytest.mark.parametrize(
    ("node", "old", "size", "places"),
    [
        (OLD, -0.5, 0.5, 1),
        (OWN, -0.5, 2.5, 2),
        (OWN, math.nan, 2, 2),
        (Leaf("action", 0), 0.125, 2.125, 3),
        (Leaf("action", 0), 1, 3, 2),
        (Leaf("changed", 0), 1, 1, 0),
        (linear([(0.5, OWN)]), 1, 1.5, 3),
        (Apply(STEPS, OWN), 1, 51, 0),
        (Apply(STEPS, OWN), 0, 50, 0),
        (Apply(STEPS, OLD), 1, 1, 0),
        (Apply(Curve(offsets=(UNDEFINED,), slopes=(0.0,)), OWN), 1, 0, 0),
    ],
)
def test_sizes_and_places_cover_every_move(node, old, size, places):
    today = np.array([[old]], float)
    reach = Reach(SPACE.variables, Evaluation(SPACE.columns, today))
    assert (reach.size(node), reach.places(node)) == (size, places)
    after = SPACE.evaluation(today, SPACE.variables[0].ladder[None, :])
    assert np.all(np.nan_to_num(after.size(node), posinf=0) <= size)
    assert np.all(after.places(node) <= places)
