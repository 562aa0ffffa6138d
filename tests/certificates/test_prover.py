"""Proofs that need more than one leaf, and the prover's limits."""

import random
import time

import numpy as np
import pytest

from flipsets import ActionSet, Problem
from flipsets.certificates import Certifier, Unproved, certifier
from flipsets.models import Input, Model, Network
from flipsets.tables import read_applicants
from tests.examples import APPLICANT, L_APPLICANT, integer, lender, problem, real, two_features

ZEROS = {"a": 0, "b": 0, "c": 0}


def ruled(features, *rules, approve="score >= 1", **settings):
    return problem(
        dict.fromkeys(features, 1), features, approve, rules=[{"require": r} for r in rules], **settings
    )


def proved(record):
    assert not isinstance(record, Unproved), record
    return record


NO_INTEGER_POINT = [
    ruled({"a": integer(0, 40), "b": integer(0, 40)}, "2 * a - 2 * b == 1"),
    ruled({"a": integer(0, 30), "b": integer(0, 30), "c": integer(0, 30)}, "6 * a + 10 * b + 15 * c == 29"),
    ruled(
        dict.fromkeys("abc", integer(0, 1)), "a + b <= 1", "b + c <= 1", "a + c <= 1", approve="score >= 1.5"
    ),
    ruled({"a": integer(0, 10**9), "b": real(0, 1)}, "3 * a + b == 500000000", approve="score >= 0.5"),
]


@pytest.mark.parametrize("solver", ["highs", "cbc", "search"])
@pytest.mark.parametrize("posed", NO_INTEGER_POINT)
def test_a_feasible_relaxation_with_no_integer_point(posed, solver):
    result = posed.solve(ZEROS, solver=solver)
    assert result.status == "infeasible", result.reason
    assert result.certificate.verify()
    if solver != "search":
        assert result.certificate.record["verdict"]["solver"] == solver


@pytest.mark.parametrize("factor", [3, 0.7, 12345.6789])
def test_a_strict_row_with_zero_slack(factor):
    features = dict.fromkeys("abc", real(0, 10))
    rules = f"{factor} * a + b <= {factor}", f"{factor} * (b + c) - b <= {factor}"
    proved(certifier(ruled(features, *rules, approve="score > 2")).infeasible(ZEROS))
    assert certifier(ruled(features, *rules, approve="score >= 2")).infeasible(ZEROS).action


def test_a_continuous_point_that_cannot_be_printed_is_never_called_infeasible():
    found = certifier(ruled({"a": real(0, 1)}, "3 * a == 1", approve="score > 0")).infeasible({"a": 0})
    assert "too close to the boundary" in found.reason


@pytest.mark.parametrize(("cutoff", "feasible"), [(0.2, True), (0.19999999, False)])
def test_a_ratio_whose_parts_both_move_continuously(cutoff, feasible):
    """The budget allows debt / income to fall from 5 / 10 to 2 / 10 at best."""
    features = {"debt": real(0, 9), "income": real(1, 30), "dti": {"ratio": ["debt", "income"]}}
    rules = [{"require": "action(income) - action(debt) <= 3"}, {"require": "income >= old(income)"}]
    for posed in (
        problem({"dti": 1}, features, f"score <= {cutoff}", rules=rules),
        problem({"debt": 1}, features, ["score >= 0", f"dti <= {cutoff}"], rules=rules),
    ):
        found = certifier(posed).infeasible({"debt": 5, "income": 10})
        assert found.action == {"debt": 2} if feasible else proved(found)


@pytest.mark.parametrize(
    ("cost", "action"),
    [("l1", {"income": 3.5}), ("l2", {"income": 3.4, "debt": 1.8}), ("count", {"debt": 0})],
)
@pytest.mark.parametrize("step", [{}, {"step": 1e-6}])
def test_the_cheapest_continuous_action(cost, action, step):
    prover = certifier(two_features(step, step, cost=cost))
    record = proved(prover.cheapest(APPLICANT, [], action))
    dearer = {"income": 3.401, "debt": 1.802}
    assert prover.cheapest(APPLICANT, [], dearer).action
    costs = {"l1": 0.599, "l2": 0.200005, "count": 2}
    assert prover.check_record(record | {"items": [dearer], "cost": costs[cost]}).startswith("proof")


def test_an_optimum_that_is_not_attained():
    proved(certifier(two_features(approve="score > 5")).cheapest(APPLICANT, [], {"income": 3.50000000001}))


def test_solving_with_prove_attaches_certificates():
    flipset = lender().solve(L_APPLICANT, prove=True).flipset
    assert [(item.certificate.item, item.certificate.verify()) for item in flipset] == [(1, True), (2, True)]
    assert "no item exists beyond the 2 listed" in repr(flipset.certificate)


@pytest.mark.parametrize("seed", range(3))
def test_a_network_over_continuous_features(seed):
    rng = random.Random(seed)
    layers = [
        (np.array([[rng.gauss(0, 1) for _ in range(m)] for _ in range(n)]), np.full(m, 0.25))
        for n, m in ((3, 6), (6, 4), (4, 1))
    ]
    model, actions = (
        Model(tuple(map(Input, "abc")), Network(tuple(layers))),
        ActionSet(dict.fromkeys("abc", real(-1, 1))),
    )
    best = Problem(model, actions, approve="score >= 1000", cost="l1").solve(ZEROS).certificate.best_score
    proved(certifier(Problem(model, actions, approve=f"score >= {best + 1e-6}", cost="l1")).infeasible(ZEROS))
    assert (
        certifier(Problem(model, actions, approve=f"score >= {best - 1e-6}", cost="l1"))
        .infeasible(ZEROS)
        .action
    )


def test_limits_on_work_and_time():
    prover = certifier(NO_INTEGER_POINT[0])
    assert "work limit" in prover.infeasible(ZEROS, effort=0.001).reason
    assert prover.infeasible(ZEROS, deadline=time.monotonic() - 1).timed_out


def test_proofs_are_repeatable():
    assert Certifier(NO_INTEGER_POINT[1]).infeasible(ZEROS) == Certifier(NO_INTEGER_POINT[1]).infeasible(
        ZEROS
    )


def test_the_heloc_audit_has_727_people_without_recourse(data):
    posed = Problem.from_file(data / "heloc/kothari2024.toml")
    people, prover = read_applicants(data / "heloc/heloc_binary.csv", posed.columns), certifier(posed)
    records = [prover.infeasible(people.row(row)) for row in range(len(people))]
    assert sum(not isinstance(record, Unproved) and record["best"]["proved"] for record in records) == 727
