"""The checker and the prover against brute force, on random problems of all three model forms."""

import os
import random

import numpy as np
import pytest

from flipsets import Cuts
from flipsets.certificates import Unproved, certifier
from tests.certificates.cases import either_side, random_case
from tests.certificates.witnesses import follow

SEEDS = range(int(os.environ.get("FLIPSETS_SEEDS", 12)))
pytestmark = [
    pytest.mark.parametrize("seed", SEEDS),
    pytest.mark.parametrize("form", ["additive", "trees", "network"]),
]


def forbids(cuts, earlier, action):
    return {
        Cuts.MINIMAL: earlier.keys() <= action.keys(),
        Cuts.SUBSETS: earlier.keys() == action.keys(),
        Cuts.DISJOINT: bool(earlier.keys() & action.keys()),
        Cuts.ACTIONS: earlier == action,
    }[cuts]


def test_check_action_equals_brute_force(form, seed):
    rng = random.Random(seed)
    case = random_case(rng, form)
    check = certifier(case.problem).check_action
    for k in rng.sample(range(len(case.actions)), min(len(case.actions), 60)):
        fault = check(case.applicant, case.actions[k])
        assert case.sure[k] <= (fault is None) <= case.possible[k], (case.actions[k], fault)
    for name in "abcz":
        listed = {case.applicant[name], *(action.get(name) for action in case.actions)}
        for value in {-9, -1, 0, 0.3, 0.5, 1, 1.25, 2, 3, 4, 6, 8} - listed:
            assert name in check(case.applicant, {name: value})


def test_infeasibility_is_proved_exactly_when_it_holds(form, seed):
    """The two cut-offs lie on either side of the best score, as near to it as can be written."""
    easy, case = either_side(random.Random(1000 + seed), form)
    record = certifier(case.problem).infeasible(case.applicant)
    assert not isinstance(record, Unproved), record
    prover = certifier(easy.problem)
    assert easy.possible[easy.actions.index(prover.infeasible(easy.applicant).action)]
    for proof in record["proof"], [["best"]], [["sum", {"score": 1}]], [["sum", {}]]:
        assert prover.check_record(record | {"problem": easy.problem.hash, "proof": proof}).startswith(
            "proof"
        )
    if (
        record["best"]
        and record["best"]["proved"]
        and not case.problem.robust.has_box
        and not case.problem.robust.models
    ):
        sign, best = case.problem.cutoff.sign, record["best"]
        assert best["score"] == pytest.approx(case.scores[case.actions.index(best["action"])])
        assert sign * best["score"] >= (sign * case.scores[case.allowed]).max() - 1e-9


def test_no_step_loses_an_approved_action(form, seed):
    case = either_side(random.Random(3000 + seed), form)[0]
    follow(case.problem.document, case.applicant, case.actions[case.sure.argmax()], seed)


def test_flipsets_are_proved_cheapest_and_complete(form, seed):
    rng = random.Random(2000 + seed)
    case, cuts, items = random_case(rng, form), rng.choice(list(Cuts)), []
    prover, applicant = certifier(case.problem), case.applicant
    left = [
        k
        for k in np.argsort(case.costs)
        if case.sure[k] or (case.possible[k] and not prover.check_action(applicant, case.actions[k]))
    ]
    while left and len(items) < 3:
        record = prover.cheapest(applicant, items, case.actions[left[0]], cuts)
        assert not isinstance(record, Unproved), record
        assert record["cost"] == pytest.approx(case.costs[left[0]])
        for k in [k for k in left if case.costs[k] > case.costs[left[0]] * (1 + 1e-6)][:1]:
            assert prover.cheapest(applicant, items, case.actions[k], cuts).action is not None
            forged = {**record, "items": [*items, case.actions[k]], "cost": float(case.costs[k])}
            assert prover.check_record(forged).startswith("proof")
        assert prover.complete(applicant, items, cuts).action is not None
        items.append(case.actions[left[0]])
        left = [k for k in left if not forbids(cuts, items[-1], case.actions[k])]
    if not left:
        record = prover.complete(applicant, items, cuts)
        assert not isinstance(record, Unproved), record
