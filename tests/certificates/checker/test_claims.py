"""What a record claims: its applicant and problem, its best action, its items and their cuts."""

import pytest

from tests.certificates.checker.documents import (
    BEST,
    FLAG,
    SCORE,
    additive,
    bins,
    curve,
    integer,
    linear,
    problem,
    proof_fault,
    proves,
    real,
    record,
    requiring,
    stump,
)

APPLICANT = {"income": 3, "debt": 2}
BEST_ACTION = {"action": {"income": 3.2, "debt": 1.7}, "score": 4.7, "shortfall": 0.3, "proved": True}


def lender(approve="score >= 5", rise=0.2, fall=0.3, **keys):
    features = {"income": real(0, 10, max_increase=rise), "debt": real(0, 10, max_decrease=fall)}
    return problem(linear(income=2.0, debt=-1.0), features, approve, **keys)


@pytest.mark.parametrize("proof", [[BEST], [SCORE], [["<=", "income", 3], SCORE, SCORE]])
def test_a_proof_holds_only_for_its_own_applicant_and_limits(proof):
    assert proves(lender(), APPLICANT, proof)
    assert proves(lender("score > 4.7"), APPLICANT, proof)
    assert not proves(lender(), APPLICANT | {"income": 3.5}, proof[-1:])
    for posed in lender("score >= 4.7"), lender(rise=0.35), lender(fall=0.6):
        assert not proves(posed, APPLICANT, proof)


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"version": 2}, "upgrade Flipsets"),
        ({"problem": record(lender(rise=0.1), APPLICANT, [])["problem"]}, "another problem"),
        ({"claim": "optimal", "items": []}, "unknown"),
        ({"claim": "complete", "items": []}, "proof step 1"),
    ],
)
def test_the_header_of_a_record(fields, fault):
    assert fault in proof_fault(lender(), APPLICANT, [BEST], **fields)


def test_an_applicant_must_give_every_column():
    assert "malformed" in proof_fault(lender(), {"income": 3}, [BEST])


@pytest.mark.parametrize("proof", [[BEST], [SCORE]])
@pytest.mark.parametrize(
    "change",
    [
        {"score": 4.8},
        {"shortfall": 0.1},
        {"proved": False},
        {"action": {"income": 3.2}},
        {"action": {"income": 9}},
        {"action": None},
    ],
)
def test_the_best_action_is_checked(proof, change):
    assert proof_fault(lender(), APPLICANT, proof, best=BEST_ACTION) is None
    assert proof_fault(lender(), APPLICANT, proof, best=BEST_ACTION | change).startswith("best: ")


def test_a_best_action_need_not_be_proved_best():
    best = {"action": {"income": 3.2}, "score": 4.4, "shortfall": 0.6, "proved": False}
    assert proof_fault(lender(), APPLICANT, [BEST], best=best) is None
    best = {"action": {"x": 4}, "score": 1.0, "shortfall": 1.5, "proved": False}
    assert (
        proof_fault(
            problem(stump(5.0, 1.0, -1.0), {"x": integer(0, 4)}, "score < -0.5"), {"x": 3}, [SCORE], best=best
        )
        is None
    )


def test_a_best_action_must_keep_the_rules_but_may_fail_a_knock_out_or_any_model():
    assert (
        proof_fault(lender(rules=requiring("income <= 3.1")), APPLICANT, [SCORE], best=BEST_ACTION)
        == "best: rule 1 is not met"
    )
    assert (
        proof_fault(lender(robust={"models": [linear(debt=1.0)]}), APPLICANT, [SCORE], best=BEST_ACTION)
        is None
    )
    knocked, proof = lender("score >= 4.5", knock_outs=["debt <= 1"]), [["sum", {"knock-out 1": 1}]]
    assert (
        proof_fault(knocked, APPLICANT, proof, best=BEST_ACTION | {"shortfall": 0, "proved": False}) is None
    )
    assert proof_fault(knocked, APPLICANT, proof, best=BEST_ACTION | {"shortfall": 0}).startswith("best: ")


@pytest.mark.parametrize("name", ["score", "scorecard", "knock-out 1"])
def test_no_features_name_lets_a_best_action_break_its_pace(name):
    features, time = (
        {name: integer(0, 5, max_increase_per_period=1)},
        {"name": "wait", "horizon": 1, "cost": 1},
    )
    best = {"action": {name: 4}, "score": 4, "shortfall": 5, "proved": False}
    fault = proof_fault(
        problem(linear(**{name: 1.0}), features, "score >= 9", time=time), {name: 0}, [BEST], best=best
    )
    assert fault == f"best: {name}.max_increase_per_period is not met"


def test_blurred_edges_are_at_their_best_for_a_best_action_and_at_their_worst_for_a_flipset():
    scorer, features = additive(bins("x", [0.13], [0.0, 1.0], blur=0.005)), {"x": real(0, 0.13)}
    best = {"action": {"x": 0.13}, "score": 1, "shortfall": 1, "proved": True}
    assert proof_fault(problem(scorer, features, "score >= 2"), {"x": 0}, [SCORE], best=best) is None
    assert proves(problem(scorer, features, "score >= 1"), {"x": 0}, [SCORE], claim="complete", items=[])


TWO = problem(
    additive(curve("a"), curve("b"), curve("c", missing=0.0)),
    {"a": integer(0, 2), "b": FLAG, "c": integer(0, 1, when_missing={"to": 1, "cost": 1})},
    "score >= 1",
)
NOBODY = {"a": 0, "b": 0, "c": None}
ACTIONS = [{"a": a, "b": b} | c for a in range(3) for b in range(2) for c in ({}, {"c": 1})][1:]
FORBIDS = {
    "minimal": lambda earlier, action: earlier.keys() <= action.keys(),
    "subsets": lambda earlier, action: earlier.keys() == action.keys(),
    "disjoint": lambda earlier, action: bool(earlier.keys() & action.keys()),
    "actions": lambda earlier, action: earlier == action,
}


@pytest.mark.parametrize("cuts", FORBIDS)
@pytest.mark.parametrize("earlier", [{"a": 1}, {"a": 1, "b": 1}, {"a": 2, "c": 1}])
def test_an_item_must_pass_the_cuts_of_earlier_items(cuts, earlier):
    for action in ({name: x for name, x in each.items() if x} for each in ACTIONS):
        fault = proof_fault(TWO, NOBODY, [], claim="complete", items=[earlier, action], cuts=cuts)
        assert (fault == "item 2: an earlier item's cut forbids it") == FORBIDS[cuts](earlier, action), action
        assert fault.startswith(("item 2: an earlier", "proof: 1 case"))


def test_a_complete_flipset_leaves_no_action():
    items, rows = [{"a": 1}, {"b": 1}, {"c": 1}], {"score": 1, "cut 1": 2, "cut 2": 1, "cut 3": 1}
    for cuts, closed in ("minimal", True), ("disjoint", True), ("subsets", False), ("actions", False):
        assert proves(TWO, NOBODY, [["sum", rows]], claim="complete", items=items, cuts=cuts) == closed
    assert "unknown" in proof_fault(TWO, NOBODY, [["sum", rows]], claim="complete", items=items, cuts="all")
    unapproved = [{"a": 1}, {}]
    assert (
        proof_fault(TWO, NOBODY, [], claim="complete", items=unapproved, cuts="minimal")
        == "item 2: score is not met"
    )


def test_the_last_item_is_cheapest_under_the_cuts_of_the_others():
    posed = problem(linear(a=2.0, b=1.0), {"a": integer(0, 9), "b": integer(0, 9)}, "score >= 4")
    claim = {"claim": "cheapest", "cuts": "minimal", "cost": 4}
    proof = [["sum", {"score": 1, "cost": 1, "cut 1": 9}]]
    assert proves(posed, {"a": 0, "b": 0}, proof, **claim, items=[{"a": 2}, {"b": 4}])
    assert "no row 'cut 1'" in proof_fault(posed, {"a": 0, "b": 0}, proof, **claim, items=[{"b": 4}])
    assert "malformed" in proof_fault(posed, {"a": 0, "b": 0}, proof, **claim, items=[])


def test_the_row_of_a_cut_on_actions_counts_each_difference_once():
    """It is 1 - changed(x) + (x != 1) - 1 >= 0, which is 1 at x = 0 and -1 at x = 1."""
    posed, claim = problem(linear(x=1.0), {"x": FLAG}, "score >= 1"), {"claim": "complete", "cuts": "actions"}
    assert proves(posed, {"x": 0}, [["sum", {"score": 1.5, "cut 1": 1}]], **claim, items=[{"x": 1}])
