"""The steps of a proof."""

import math

import pytest

from tests.certificates.checker.documents import (
    BEST,
    EMPTY,
    FLAG,
    SCORE,
    additive,
    bins,
    integer,
    is_bound,
    linear,
    problem,
    proof_fault,
    proves,
    real,
    requiring,
)

X, RULE = linear(x=1.0), ["sum", {"rule 1": 1}]
PARITY = problem(
    linear(a=1.0, b=1.0), {"a": FLAG, "b": FLAG}, "score >= 1", rules=requiring("a == b", "a + b != 2")
)
PROOF = [
    ["cases", "rule 2"],
    ["sum", {"rule 2": 1}],
    ["<", "a", 1],
    ["sum", {"score": 1, "rule 1#1": 1}],
    ["sum", {"rule 2": "1/2", "rule 1#2": 0.5}],
]


def test_a_proof_by_cases():
    assert proves(PARITY, {"a": 0, "b": 0}, PROOF)


@pytest.mark.parametrize(
    ("proof", "fault"),
    [
        (PROOF[:-1], "1 case(s) are still open"),
        ([], "1 case(s) are still open"),
        ([*PROOF, SCORE], "step 6: every case is closed"),
        (PROOF[1:], "step 1: no row 'rule 2'"),
        ([*PROOF[:3], *PROOF[:2:-1]], "step 4: the sum"),
        ([*PROOF[:2], ["<=", "a", 1], *PROOF[3:]], "step 4: the sum"),
        ([["cases", "rule 3"]], "no open requirement"),
        ([["<=", "c", 0]], "no quantity"),
        ([[">", "a", 0], SCORE, SCORE], "step 1: malformed (there is no such step)"),
        ([EMPTY], "step 1: the sum"),
        ([["sum", {"score": -1}]], "not positive"),
        ([["sum", {"score": 0}]], "not positive"),
        ([["sum", {"score": "1e999999999"}]], "not a fraction"),
        ([["sum", {"score": math.nan}]], "step 1: malformed"),
        ([["sum", ["score"]]], "step 1: malformed"),
        ([BEST, BEST], "step 1: malformed"),
        ("sum", "step 1: malformed"),
        (None, "malformed"),
    ],
)
def test_every_case_must_be_closed(proof, fault):
    assert fault in proof_fault(PARITY, {"a": 0, "b": 0}, proof)


def test_the_limit_on_steps():
    posed = problem(X, {"x": FLAG}, "score > 1")
    assert "step 2: every case is closed" in proof_fault(posed, {"x": 0}, [SCORE] * 2_000_000)
    assert "more than 2,000,000 steps" in proof_fault(posed, {"x": 0}, [SCORE] * 2_000_001)


@pytest.mark.parametrize(
    ("steps", "closed"),
    [
        ([["<", "x", 1], SCORE, RULE], True),
        ([["<=", "x", 1], SCORE, RULE], False),
        ([["<", "x", 0.5], SCORE, RULE], False),
        ([["sum", {"score": 1, "rule 1": 1}]], True),
        ([["sum", {"rule 1": 1, "score": 1}]], True),
    ],
)
def test_open_ends(steps, closed):
    assert (
        proves(problem(X, {"x": real(0, 2)}, "score >= 1", rules=requiring("x < 1")), {"x": 0}, steps)
        == closed
    )
    assert not proves(problem(X, {"x": real(0, 2)}, "score >= 1", rules=requiring("x <= 1")), {"x": 0}, steps)


def test_the_upper_side_of_a_split_is_open():
    posed = problem(X, {"x": real(0, 2)}, "score > 1", rules=requiring("x <= 1"))
    assert proves(posed, {"x": 0}, [["<=", "x", 1], SCORE, RULE])
    assert not proves(posed, {"x": 0}, [["<", "x", 1], SCORE, RULE])


def test_a_side_that_holds_no_value_is_left_out_and_splits_add_up():
    posed = problem(X, {"x": integer(0, 9)}, "score > 4", rules=requiring("x <= 4.5"))
    assert proves(
        posed, {"x": 0}, [["<=", "x", 9], ["<", "x", 0], ["<", "x", 4.2], ["<=", "x", 6], SCORE, RULE]
    )


def test_a_requirement_that_cannot_hold_has_no_cases_and_one_that_must_has_no_rows():
    posed = problem(X, {"x": FLAG}, rules=requiring("x - x > 0", "x - x >= 0", "0 * x > 0"))
    assert proves(posed, {"x": 0}, [["cases", "rule 1"]])
    assert proves(posed, {"x": 0}, [["cases", "rule 3"]])
    assert "no open requirement" in proof_fault(posed, {"x": 0}, [["cases", "rule 2"]])


def test_a_quantity_whose_name_is_taken_gains_a_prime():
    scorer = additive(bins("x", [1.0], [0.0, 1.0]), bins("x", [1.0], [0.0, 1.0]))
    features, effects = {"x": FLAG, "y": FLAG}, [{"source": "y", "target": "x", "per_unit": 1}]
    proof = [["<=", "final(x)", 2], ["<=", "final(x)'", 2], SCORE, EMPTY, EMPTY]
    assert is_bound(2, proof, scorer, features, {"x": 0, "y": 0}, effects=effects)
    clash = problem(scorer, features | {"final(x)": FLAG}, "score > 2", effects=effects)
    assert "one name" in proof_fault(clash, {"x": 0, "y": 0, "final(x)": 0}, [SCORE])


@pytest.mark.parametrize(
    ("entry", "today", "listed"),
    [
        (real(0, 511, step=1), 0, True),
        (real(0, 512, step=1), 0, False),
        (real(0, 510, step=1), 0.5, True),
        (real(0, 511, step=1), 0.5, False),
        (real(0, 9), 0, False),
    ],
)
def test_a_group_of_up_to_512_moves_is_listed_and_a_larger_one_ignores_its_rules(entry, today, listed):
    posed = problem(X, {"x": entry}, "score > 5", rules=requiring("x <= 5"))
    assert proves(posed, {"x": today}, [BEST]) == listed
    assert listed or is_bound(entry["max"], [BEST], X, {"x": entry}, {"x": today}, rules=posed["rules"])


def test_the_best_step_adds_up_the_groups():
    scorer = linear(0.5, a=1.0, b=2.0, c=-1.0, d=1.0, e=1.0)
    scorer["inputs"][-1]["missing"] = 0.0
    features = {"a": FLAG, "b": FLAG, "c": integer(0, 9, special=[2]), "d": real(0, 0.25)}
    features["e"] = integer(0, 9, when_missing={"to": 7, "cost": 1})
    rules = requiring("a + b <= 1", "c >= 2 * changed(e)")
    applicant = {"a": 0, "b": 0, "c": 5.5, "d": 0, "e": None}
    assert is_bound(0.5 + 2 + (7 - 3) + 0.25, [BEST], scorer, features, applicant, rules=rules)
    assert is_bound(0.5 - 9, [BEST], scorer, features, applicant, "<", rules=rules)


@pytest.mark.parametrize("entry", [FLAG, real(0, 1)])
def test_the_best_step_holds_if_one_group_allows_nothing(entry):
    posed = problem(linear(x=1.0, y=1.0), {"x": entry, "y": FLAG}, rules=requiring("x <= 1", "x - x >= 2"))
    assert proves(posed, {"x": 0, "y": 0}, [BEST])


def test_even_an_empty_case_takes_only_rows_that_hold():
    posed = problem(X, {"b": real(-2, -1), "x": {"ratio": ["a", "b"]}})
    assert "no row" in proof_fault(posed, {"a": 1, "b": -1}, [RULE])
