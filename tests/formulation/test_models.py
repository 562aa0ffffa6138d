"""The best score, forests that vote, and a network of a useful size."""

import itertools

import numpy as np
import pytest

import flipsets
from flipsets.engine import End
from flipsets.formulation import formulate, propose, propose_best
from flipsets.models import Input, Model, Network, Trees
from flipsets.models.forms import join_trees
from flipsets.options import Options
from flipsets.solvers import get_solver
from flipsets.space import Evaluation
from flipsets.tables import one_applicant
from tests.examples import L_APPLICANT, integer, lender
from tests.formulation.instances import FORMS, draw, every_action


@pytest.mark.parametrize("form", FORMS)
def test_best_score_equals_brute_force(form):
    for stated, person in filter(None, (draw(seed, form) for seed in range(8))):
        space, own = stated.space, every_action(stated, person)
        found = propose_best(stated, person, Options(), "highs")
        with np.errstate(all="ignore"):
            after = Evaluation(space.columns, person.values, dict(enumerate(np.hstack([found.own, own]))))
            slack = after.value(space.requirements[0].rows[0].slack)
            allowed = np.isfinite(slack)
            for requirement in space.requirements:
                allowed &= after.holds(requirement)[1] | (requirement.kind == "score")
        assert len(found.owner) == allowed.any()
        assert not allowed.any() or (allowed[0] and slack[0] == pytest.approx(slack[allowed].max(), abs=1e-9))


def test_best_score_with_and_without_knock_outs():
    stated = lender(["score >= 0", "income <= 12"])
    person = one_applicant(L_APPLICANT, stated.columns)
    best = [propose_best(stated, person, Options(), "highs", keep).own.T.tolist() for keep in (True, False)]
    assert best == [[[12, 5, 0]], [[20, 5, 0]]]


def test_a_tied_vote_is_no_majority():
    """Every six of twelve votes tie, and would each have to be cut off if the row were not exact."""
    names = [f"x{k}" for k in range(12)]
    stumps = [([k, -1, -1], [0.5, 0, 1], [1, 0, 0], [2, 0, 0], [False] * 3) for k in range(12)]
    model = Model(tuple(map(Input, names)), Trees(join_trees(stumps), divisor=12))
    features = {name: {"type": "boolean"} for name in names}
    stated = flipsets.Problem(model, features, approve="score >= 0.5000000000000001", cost="count")
    found = propose(stated, one_applicant(dict.fromkeys(names, 0), stated.columns), Options(items=1), "highs")
    assert (found.own.sum(), found.rejected, found.end[0]) == (7, 0, End.ENOUGH)


@pytest.mark.parametrize("seed", [1, 2])
def test_probing_a_network_keeps_the_optimum_of_its_whole_milp(seed):
    normal, names = np.random.default_rng(seed).normal, list("abcd")
    layers = tuple((normal(size=shape), normal(size=shape[1])) for shape in itertools.pairwise([4, 8, 8, 1]))
    model = Model(tuple(map(Input, names)), Network(layers))
    today = float(model.form(np.zeros((4, 1)))[0])
    features = {name: integer(-5, 5, weight=1 + k / 7) for k, name in enumerate(names)}
    stated = flipsets.Problem(model, features, approve=f"score >= {today + 9}", cost="l1")
    whole = formulate(stated, one_applicant(dict.fromkeys(names, 0), stated.columns), 0)
    assert {"a_stays", "a_-5", "d_5"} <= set(whole.column_names)
    costs = [item.cost for item in stated.solve(dict.fromkeys(names, 0), items=1, solver="highs").flipset]
    assert min(costs, default=np.inf) == pytest.approx(get_solver("highs").solve(whole).objective)
