"""The MILP equals brute force on curves, trees, networks, ratios and missing values, listed or ranged."""

import os

import numpy as np
import pytest

from flipsets.engine import End
from flipsets.formulation import formulate, propose, structure
from flipsets.options import Options
from flipsets.replay import replay
from flipsets.solvers import get_solver
from tests.formulation.instances import FORMS, approved_actions, draw, ranks
from tests.oracle import CUTS

SCALE = int(os.environ.get("FLIPSETS_SEEDS", "1"))


def seeds(solver, count=6):
    return range(SCALE * (count if solver == "highs" else count // 4))


def check_flipset(seed, form, solver):
    if not (drawn := draw(seed, form)):
        return
    problem, person = drawn
    cuts = CUTS[seed % 4]
    found = propose(problem, person, Options(items=3, cuts=cuts), solver)
    assert found.end[0] <= End.EXHAUSTED and found.optimal.all(), found.reasons
    left = approved_actions(problem, person)
    for own in found.own.T[:, :, None]:
        keys, acted = ranks(problem, person, left)
        same = ((left == own) | (np.isnan(left) & np.isnan(own))).all(axis=0)
        assert same.sum() == 1
        assert keys[:, same][:, 0] == pytest.approx(keys[:, np.lexsort(keys.round(9)[::-1])[0]], abs=1e-9)
        mine = acted[:, same]
        allowed = {
            "minimal": (mine & ~acted).any(axis=0),
            "subsets": (mine != acted).any(axis=0),
            "disjoint": ~(mine & acted).any(axis=0),
            "actions": ~same,
        }
        left = left[:, allowed[cuts]]
    assert len(found.owner) == 3 or (found.end[0] == End.EXHAUSTED and not left.size)


def check_continuum(seed, form, solver):
    """Without their steps, features can do no worse."""
    if not (drawn := draw(seed, form, ("a", "b", "c")[: 1 + seed % 3])):
        return
    problem, person = drawn
    found = propose(problem, person, Options(items=1), solver)
    replayed = replay(problem, person, found.owner, found.own)
    assert found.end[0] <= End.EXHAUSTED and replayed.accepted.all(), found.reasons
    stepped = draw(seed, form)[0]
    if stepped.actions.interventions == "additive":
        costs = ranks(stepped, person, approved_actions(stepped, person))[0][0]
        assert replayed.items.cost.min(initial=np.inf) <= costs.min(initial=np.inf) * (1 + 1e-9)


@pytest.mark.parametrize("ranged", [False, True], ids=["listed", "ranged"])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("solver", ["highs", "cbc"])
def test_items_are_the_best_that_the_cuts_leave(solver, form, ranged, monkeypatch):
    if ranged:
        monkeypatch.setattr(structure, "_LISTED_LINEAR", 0)
        monkeypatch.setattr(structure, "_LISTED_CURVED", 0)
    for seed in seeds(solver):
        print("seed:", seed)
        check_flipset(seed, form, solver)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("solver", ["highs", "cbc"])
def test_continuous_features_do_no_worse_than_stepped_ones(solver, form):
    for seed in seeds(solver, 4):
        print("seed:", seed)
        check_continuum(seed, form, solver)


@pytest.mark.parametrize("form", FORMS)
def test_whole_milp_has_the_first_items_cost(form):
    for problem, person in filter(None, (draw(seed, form) for seed in seeds("highs"))):
        costs = ranks(problem, person, approved_actions(problem, person))[0][0]
        outcome = get_solver("highs").solve(formulate(problem, person, 0))
        assert outcome.objective == pytest.approx(costs.min(initial=np.inf), abs=1e-8)
