"""Whatever a solver says, only replayed actions come back, and every row ends."""

from dataclasses import dataclass, field, replace

import numpy as np
import pytest

from flipsets.engine import End
from flipsets.formulation import propose
from flipsets.options import Options
from flipsets.solvers import Outcome, Stop, get_solver
from flipsets.tables import one_applicant, read_applicants
from tests.examples import L_APPLICANT, integer, lender, problem


@dataclass
class Tampers:
    """HiGHS, on a model that `alter` has changed."""

    alter: object = lambda self, milp: milp
    seen: list = field(default_factory=list)
    name = "tampers"

    def solve(self, milp, limits):
        self.seen.append(milp)
        return replace(get_solver("highs").solve(self.alter(self, milp)), bound=-np.inf)


@dataclass
class Says:
    answer: object
    name = "says"

    def solve(self, milp, limits):
        return self.answer(milp)


def run(solver, stated=None, row=L_APPLICANT, **options):
    stated = stated or lender()
    return propose(stated, one_applicant(row, stated.columns), Options(**{"items": 1, **options}), solver)


@pytest.mark.parametrize(
    ("answer", "end"),
    [
        (lambda milp: Outcome(Stop.INFEASIBLE), End.FALSE_INFEASIBLE),
        (lambda milp: Outcome(Stop.OPTIMAL, milp.lower), End.BAD_ACTION),
        (lambda milp: Outcome(Stop.OPTIMAL, milp.upper + 1), End.BAD_ACTION),
        (lambda milp: Outcome(Stop.OPTIMAL, np.full(milp.n_columns, np.nan)), End.BAD_ACTION),
        (lambda milp: Outcome(Stop.UNBOUNDED), End.FAILED),
        (lambda milp: "optimal", End.FAILED),
        (lambda milp: 1 / 0, End.FAILED),
    ],
    ids=["infeasible", "not approved", "out of bounds", "not a number", "unbounded", "garbage", "raises"],
)
def test_a_false_answer_fails_the_row(answer, end):
    found = run(Says(answer))
    assert (found.end[0], len(found.owner)) == (end, 0)
    assert found.reasons[0].startswith("says ")


def test_a_false_optimum_is_not_believed():
    stated = problem(
        {"a": 3, "b": 2}, {"a": integer(0, 9, weight=3), "b": integer(0, 9, weight=2)}, "score >= 7"
    )
    dearest = Tampers(lambda self, milp: replace(milp, cost=-milp.cost))
    found = run(dearest, stated, {"a": 0, "b": 0})
    assert found.end[0] == End.FALSE_OPTIMAL and "cheaper" in found.reasons[0]
    assert not found.optimal.any()


def test_the_solver_is_asked_even_when_a_row_is_plainly_out_of_reach():
    solver = Tampers()
    found = run(solver, lender(income=integer(0, 12), savings=None, cards=None))
    assert (found.end[0], len(solver.seen)) == (End.EXHAUSTED, 1)
    assert found.verdicts[0]["solver"] == "tampers"


def test_the_solver_gets_a_reduced_model_once():
    solver = Tampers()
    assert run(solver).own.T.tolist() == [[17, 2, 2]]
    assert [milp.n_columns < 8 for milp in solver.seen] == [True]


def test_an_answer_that_fails_by_a_rounding_error_is_cut_off():
    features = {name: {"type": "boolean"} for name in "abc"} | {"d": {"type": "boolean", "weight": 9}}
    stated = problem({"a": 0.3, "b": 0.5, "c": 0.2, "d": 2}, features, "score >= 1.0000000000001")
    found = run("highs", stated, dict.fromkeys("abcd", 0))
    assert found.own.T.tolist() == [[0, 0, 0, 1]] and found.optimal[0] and found.rejected == 1


@pytest.mark.parametrize(
    ("options", "end"), [({"time_limit": 1e-9}, End.TIME_LIMIT), ({"effort": 1e-9}, End.WORK_LIMIT)]
)
def test_limits_end_a_row(options, end):
    found = run("highs", **options)
    assert found.end[0] == end and not found.optimal.any()


def test_a_rows_answer_does_not_depend_on_the_others():
    stated, rng = lender(), np.random.default_rng(0)
    rows = np.column_stack(
        [rng.integers(0, 9, 140), rng.integers(0, 3, 140), rng.integers(2, 6, 140), [30] * 140]
    )
    people = read_applicants(rows.astype(float), stated.columns)
    together = propose(stated, people, Options(items=1), "highs")
    assert together.solve_seconds > 0 and together.build_seconds > 0
    for row in (0, 77, 139):
        alone = propose(stated, people.take([row]), Options(items=1), "highs")
        assert together.own[:, together.owner == row].tolist() == alone.own.tolist()
