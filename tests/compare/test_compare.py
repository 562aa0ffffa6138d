"""Solvers are timed on the same rows, and a wrong claim is counted apart from a failure."""

import json
import os
from dataclasses import dataclass, replace
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from flipsets import FlipsetsError, Options
from flipsets.cli import main
from flipsets.compare import Trial, Verdict, compare
from flipsets.compare.measuring import Measured
from flipsets.compare.profile import ratios
from flipsets.compare.summary import duration, shifted_geometric_mean, summarise
from flipsets.compare.trials import Found, cross_examine, trial_of
from flipsets.solvers import Limits, Outcome, Stop, get_solver
from flipsets.solving import solve_rows
from flipsets.tables import one_applicant
from tests.examples import L_APPLICANT, integer, lender, problem

PEOPLE = pl.DataFrame([L_APPLICANT | {"income": 20}, L_APPLICANT, L_APPLICANT | {"age": 0, "cards": 0}])


def doubles():
    """Made in a function, so that they reach the worker by value."""

    @dataclass
    class Denier:
        name: str = "denier"

        def solve(self, milp, limits):
            return Outcome(Stop.INFEASIBLE)

    @dataclass
    class Cheat:
        name: str = "=cheat<&"

        def solve(self, milp, limits):
            return Outcome(Stop.OPTIMAL, milp.upper + 5)

    @dataclass
    class Spendthrift:
        name: str = "spendthrift"

        def solve(self, milp, limits):
            dearest = get_solver("highs").solve(replace(milp, cost=-milp.cost), Limits())
            return Outcome(dearest.stop, dearest.values)

    @dataclass
    class Crasher:
        name: str = "crasher"

        def solve(self, milp, limits):
            os._exit(7)

    return Denier(), Cheat(), Spendthrift(), Crasher()


@pytest.fixture(scope="module")
def compared():
    return compare(lender(), PEOPLE, ["search", "highs", *doubles()], items=3)


def test_honest_solvers_solve_the_denied_rows(compared):
    assert compared.ids == ["2", "3"]
    for name in ("search", "highs"):
        summary = compared.summaries[name]
        assert (summary.solved, summary.wrong, summary.failed, summary.handed_over) == (2, 0, 0, 0)
        assert min(summary.build_seconds, summary.solve_seconds, summary.batch_seconds) > 0
        assert 2e7 < summary.peak_bytes < 2e9
        assert compared.trials.filter(solver=name)["cost"].to_list() == [7, 19]


def test_wrong_claims_are_counted_apart_from_failures(compared):
    counts = {
        name: (each.bad_action, each.false_infeasible, each.failed)
        for name, each in compared.summaries.items()
    }
    assert counts["denier"] == (0, 2, 0)
    assert counts["=cheat<&"] == (2, 0, 0)
    assert counts["crasher"] == (0, 0, 2)
    assert compared.summaries["spendthrift"].false_optimal >= 1
    assert "crasher, id 3: failed: the solver's process died with exit status 7" in repr(compared)


def test_the_prover_alone_refutes_a_false_infeasible():
    features = {"paid": integer(0, 10), "total": integer(0, 10)}
    tied = problem({"paid": 2, "total": -1}, features, intercept=-5, rules=[{"require": "paid == total"}])
    options = Options(items=1, solver=doubles()[0])
    answers = solve_rows(tied, one_applicant({"paid": 2, "total": 2}, tied.columns), options)
    assert trial_of(tied, answers, options, 1.0).verdict is Verdict.FALSE_INFEASIBLE


@pytest.mark.parametrize(("solver", "handed_over"), [("auto", True), ("highs", False)])
def test_only_the_search_hands_rows_over(solver, handed_over):
    answers = solve_rows(lender(), one_applicant(L_APPLICANT, lender().columns), Options(solver="highs"))
    assert trial_of(lender(), answers, Options(solver=solver), 1.0).handed_over is handed_over


def test_saved_files_keep_text_as_text(compared, tmp_path):
    compared.save(tmp_path)
    compared.save(tmp_path)
    assert "'=cheat<&" in pl.read_csv(tmp_path / "trials.csv")["solver"]
    assert "=cheat<&" in ElementTree.parse(tmp_path / "profile.svg").getroot().itertext()
    assert json.loads((tmp_path / "comparison.json").read_text())["solvers"][0]["solved"] == 2


def test_another_folder_is_not_written_to(compared, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(FlipsetsError, match="new or empty folder"):
        compared.save(tmp_path)
    assert (tmp_path / "summary.csv").read_text() == "mine"


def listed(*items, exhausted=False):
    found = tuple(Found(cost, True, frozenset(features)) for cost, features in items)
    return Trial(Verdict.SOLVED, 1.0, items=found, exhausted=exhausted)


@pytest.mark.parametrize(
    ("mine", "theirs", "verdict"),
    [
        (listed((2, "a")), listed((1, "b")), Verdict.FALSE_OPTIMAL),
        (listed((1 + 1e-10, "a")), listed((1, "b")), Verdict.SOLVED),
        (listed((1, "a"), (3, "b")), listed((1, "a"), (2, "c")), Verdict.FALSE_OPTIMAL),
        (listed((1, "a"), (3, "b")), listed((1, "ab"), (2, "ac")), Verdict.SOLVED),
        (listed((1, "a"), exhausted=True), listed((1, "a"), (2, "c")), Verdict.FALSE_INFEASIBLE),
        (listed(exhausted=True), listed((1, "a")), Verdict.FALSE_INFEASIBLE),
    ],
)
def test_claims_are_compared_only_under_the_same_cuts(mine, theirs, verdict):
    assert cross_examine(mine, [("other", theirs)]).verdict is verdict


def test_statistics():
    quick, slow, stopped = Trial(Verdict.SOLVED, 1), Trial(Verdict.SOLVED, 4), Trial(Verdict.LIMIT, 0.5)
    assert shifted_geometric_mean([1, 7], shift=1) == pytest.approx(3)
    summary = summarise("search", Measured([quick, replace(slow, handed_over=True), stopped]), time_limit=10)
    assert (summary.median, summary.limit, summary.handed_over) == (4, 1, 1)
    profile = ratios({"a": [quick, stopped, stopped], "b": [slow, slow, stopped]})
    assert profile["a"].tolist() == [1, np.inf, np.inf]
    assert profile["b"].tolist() == [4, 1, np.inf]
    assert [duration(s) for s in (2.1e-5, 0.9999, 1234)] == ["21 µs", "1 s", "1,230 s"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solvers": "highs,highs"}, "listed twice"),
        ({"solvers": "higs"}, "did you mean 'highs'"),
        ({"solvers": ""}, "at least one"),
        ({"rows": 0}, "rows: expected"),
        ({"itmes": 2}, "did you mean 'items'"),
        ({"data": PEOPLE.head(1)}, "nothing to compare"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(FlipsetsError, match=message):
        compare(lender(), **{"data": PEOPLE} | options)


def test_command(tmp_path, capsys):
    (tmp_path / "problem.json").write_text(json.dumps(lender().document))
    PEOPLE.with_columns(name=pl.Series(["ann", "bo", "cy"])).write_csv(tmp_path / "people.csv")
    files = [str(tmp_path / name) for name in ("problem.json", "people.csv")]
    options = ["--solvers", "highs[presolve=off],cbc", "--rows", "1", "--id", "name"]
    assert main(["compare", *files, *options, "--out", str(tmp_path / "out")]) == 0
    assert "highs[presolve=off]" in capsys.readouterr().out
    trials = pl.read_csv(tmp_path / "out" / "trials.csv")
    assert trials.select("id", "verdict", "cost").rows() == [("bo", "solved", 7)] * 2
