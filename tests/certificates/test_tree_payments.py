"""Proofs that close their cases with payments: accepted for true claims, and rejected for false ones."""

import itertools

import numpy as np
import pytest

from flipsets import ActionSet, Problem
from flipsets.certificates import Unproved, certifier
from flipsets.models import Curve, Input, Levels, Model, Trees
from flipsets.models.forms import join_trees

LEVELS = ("x", "y", "z")
APPLICANT = {"a": 3.0, "b": 20.0, "c": 2.0, "gap": None, "kind": "y", "fixed": 4.0}
#: Each feature's values, today's first: `b` is out of bounds, `c` is continuous, and `gap` can be filled.
VALUES = {
    "a": [3, 0, 1, 2, 4, 5, 6, 7],
    "b": [20, 0, 2, 4, 6],
    "c": [2, *np.arange(0, 7.1, 0.5)],
    "gap": [np.nan, 4],
    "kind": ["y", "x", "z"],
    "fixed": [4],
}
FEATURES = {
    "a": {"type": "integer", "min": 0, "max": 7},
    "b": {"type": "integer", "min": 0, "max": 6, "step": 2},
    "c": {"type": "real", "min": 0, "max": 7},
    "gap": {"type": "integer", "min": 0, "max": 7, "when_missing": {"to": 4, "cost": 1}},
    "kind": {"type": "category", "values": list(LEVELS)},
}


def random_model(rng):
    inputs = [Input(name, Curve(missing=np.nan)) for name in VALUES if name != "kind"]
    inputs += [Input("kind", Levels({other: 7.0 * (other == level) for other in LEVELS})) for level in LEVELS]
    trees, children = [], np.arange(15) * 2
    for _ in range(40):
        reads = np.concatenate([rng.integers(len(inputs), size=7), np.full(8, -1)])
        values = np.concatenate([rng.integers(14, size=7) / 2, rng.normal(size=8).astype("f4")])
        trees.append((reads, values, children + 1, children + 2, rng.random(15) < 0.5))
    return Model(tuple(inputs), Trees(join_trees(trees), precision="float32"))


def best_score(model, sign, max_changes):
    picks = np.array(list(itertools.product(*(range(len(values)) for values in VALUES.values()))))
    picks = picks[(picks > 0).sum(axis=1) <= max_changes]
    columns = {
        name: np.array(values, object if name == "kind" else float)[pick]
        for (name, values), pick in zip(VALUES.items(), picks.T, strict=True)
    }
    return sign * (sign * model.score(columns)).max()


@pytest.mark.parametrize("seed", range(12))
def test_payments_prove_a_near_miss_and_no_more(seed):
    model, sign, max_changes = random_model(np.random.default_rng(seed)), (-1) ** seed, (2, 3, 5)[seed % 3]
    best, actions = best_score(model, sign, max_changes), ActionSet(FEATURES, max_changes=max_changes)
    out_of_reach, within_reach = (
        certifier(
            Problem(model, actions, approve=f"score {'<>'[sign > 0]}= {best + sign * margin}", cost="l1")
        )
        for margin in (0.05, 0)
    )
    record = out_of_reach.infeasible(APPLICANT)
    assert not isinstance(record, Unproved), record
    assert any(step[0] == "sum" and len(step) == 3 for step in record["proof"])
    assert len(record["proof"]) < 200
    forged = {**record, "problem": within_reach.problem.hash, "best": None}
    assert "not negative all over" in within_reach.check_record(forged)
    assert within_reach.infeasible(APPLICANT).action
