"""A batch gives each row the answer that it gets alone, in tables that match the results."""

import os
import pickle
import time

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import flipsets
from flipsets import solving
from flipsets.batch.execution import tasks
from flipsets.errors import DataError, FlipsetsError
from flipsets.solvers import get_solver, isolated
from flipsets.tables import table
from tests.batch.cases import IDS, OPTIONS, STATUSES, crowd


def test_tables(case):
    problem, data = case
    batch = problem.solve_many(data, **OPTIONS)
    assert repr(batch) == "Batch(6 rows, 1 approved, 3 recourse, 1 infeasible, 1 invalid)"
    assert batch.results.columns[:8] == [
        "id",
        "status",
        "score",
        "cost",
        "items",
        "complete",
        "reason",
        "engine",
    ]
    assert batch.results["id"].to_list() == IDS
    assert batch.results["status"].to_list() == STATUSES
    assert batch.results["score"].to_list() == [4, 8.5, -12, None, 0.5, 4]
    assert batch.results.select("best_score", "shortfall").row(2) == (-3.5, 8.5)
    assert batch.results["reason"][3] == "income: 'lots' is not a number"
    assert batch.flipsets.filter(id="007").drop("id", "optimal").rows() == [
        (1, 1, "debt", "2", "1", "action", 5, 0),
        (2, 1.5, "income", "3", "3.5", "action", 5, 0),
        (2, 1.5, "age", "40", "40.25", "effect", 5, 0),
        (3, 4, "home", "rent", "=own", "action", 5.5, 0.5),
    ]
    assert batch.groups["region"].to_list() == ["north", "@south", "north", None, "north", "-1"]
    assert batch["c"] == batch[2] == batch[-4] == batch.result("c")
    with pytest.raises(DataError, match="no row has the id '7'"):
        batch.result(7)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_come_back_as_they_came(kind):
    actions = {"x": {"type": "integer", "min": -9, "max": 9}}
    problem = flipsets.Problem(flipsets.linear_model({"x": 1}), actions, approve="score >= 2", cost="l1")
    batch = problem.solve_many(frame := kind({"x": [3, -1]}))
    assert type(batch.results) is type(batch.flipsets) is type(frame)
    assert pl.DataFrame(batch.flipsets).select("id", "from", "to").rows() == [(2, -1.0, 2.0)]
    assert len(problem.solve_many(frame[:0]).results) == 0


def test_each_row_gets_its_own_answer_however_it_is_chunked(problem, monkeypatch):
    people = crowd(300)
    whole = problem.solve_many(people, items=3, id="ref")
    assert list(whole) == [problem.solve(row, items=3) for row in people.to_dicts()]
    monkeypatch.setattr(tasks, "LARGEST_TASK", 7)
    monkeypatch.setattr(table, "CHUNK_CELLS", 16 * 128)
    shuffled = problem.replace().solve_many(
        people.sample(fraction=1, shuffle=True, seed=1), items=3, id="ref", workers=2
    )
    for name in ("results", "flipsets", "applicants"):
        assert (
            shuffled.table(name)
            .sort("id", maintain_order=True)
            .equals(whole.table(name).sort("id", maintain_order=True))
        )


def test_identical_rows_are_solved_once(problem, monkeypatch):
    sizes, solve_rows = [], solving.solve_rows
    monkeypatch.setattr(
        solving, "solve_rows", lambda p, rows, o: sizes.append(len(rows)) or solve_rows(p, rows, o)
    )
    problem.replace().solve_many(people := crowd(2000))
    assert sum(sizes) == people.drop("ref").n_unique() < 500


def test_slow_rows_after_many_approved_ones_still_come_in_small_tasks(problem):
    seen, income = [], np.append(np.linspace(5, 10, 5000), np.linspace(1, 2, 100))
    people = {"income": income, "debt": np.ones(5100), "age": np.ones(5100), "home": ["rent"] * 5100}
    problem.replace().solve_many(people, progress=seen.append)
    assert seen[0][:2] == [5000, tasks.FIRST_TASK]


@pytest.mark.parametrize("name", [None, "customer", "id"])
def test_results_line_up_with_a_shuffled_pandas_frame(problem, name):
    people = crowd(30).to_pandas().rename_axis(name)
    expected = problem.solve_many(people).results["status"]
    shuffled = people.sample(frac=1, random_state=0)
    results = problem.solve_many(shuffled).results
    assert shuffled.assign(status=results["status"]).sort_index()["status"].tolist() == expected.tolist()
    assert len(results.sort_values("id")) == 30 and shuffled.index.name == name


@pytest.mark.parametrize("option", ["id", "groups", "check_score"])
def test_a_column_in_place_of_its_name_is_refused(problem, option):
    for people in (crowd(3), crowd(3).to_pandas()):
        with pytest.raises(ValueError, match=f"{option}: expected the name of a column"):
            problem.solve_many(people, **{option: people["ref"]})


def test_a_named_pandas_index_can_be_the_id(problem):
    batch = problem.solve_many(crowd(3).to_pandas().set_index("ref"), id="ref")
    assert batch.results["id"].tolist() == ["r0", "r1", "r2"]


def test_a_batch_pickles(problem):
    batch = problem.solve_many(crowd(20).to_pandas())
    assert list(pickle.loads(pickle.dumps(batch))) == list(batch)


def test_rows_that_only_read_alike_are_not_duplicates(problem):
    people = {
        "income": ["x", "y", None, 1, 1],
        "debt": [1] * 5,
        "age": [1] * 5,
        "home": ["rent"] * 3 + ["boat", "van"],
    }
    reasons = problem.solve_many(people).results["reason"]
    assert all(
        word in reason for word, reason in zip(["'x'", "'y'", "missing", "boat", "van"], reasons, strict=True)
    )


def test_an_error_costs_only_its_row(problem, monkeypatch):
    def fragile(problem, rows, options, solve_rows=solving.solve_rows):
        if (rows.values[1] == 99).any():
            raise ZeroDivisionError("boom")
        return solve_rows(problem, rows, options)

    people = crowd(40).with_columns(debt=pl.when(ref="r17").then(99).otherwise("debt"))
    expected = problem.solve_many(people).results
    monkeypatch.setattr(solving, "solve_rows", fragile)
    results = problem.solve_many(people).results
    assert results.select("status", "reason").row(17) == (
        "none_found",
        "solving failed: ZeroDivisionError: boom",
    )
    assert results.remove(id=18).equals(expected.remove(id=18))


class Faulty:
    """HiGHS, except for the one solve that finds its trigger file."""

    name = "faulty"

    def __init__(self, trigger, fault):
        self.trigger, self.fault = trigger, fault

    def solve(self, milp, limits):
        if self.trigger.exists():
            self.trigger.unlink()
            os._exit(9) if self.fault == "crash" else time.sleep(60)
        return get_solver("highs").solve(milp, limits)


@pytest.mark.parametrize(("fault", "isolate"), [("crash", True), ("hang", True), ("hang", False)])
def test_a_users_solver_that_breaks_costs_only_its_row(problem, tmp_path, monkeypatch, fault, isolate):
    monkeypatch.setattr(isolated, "GRACE_SECONDS", 0.1)
    (trigger := tmp_path / "trigger").touch()
    people = {"income": [2.25, 2.5], "debt": [4, 4], "age": [1, 1], "home": ["rent"] * 2}
    limit = {"time_limit": 3} if fault == "hang" else {}
    first, second = problem.solve_many(people, solver=Faulty(trigger, fault), isolate=isolate, **limit)
    assert not trigger.exists()
    assert first.reason and not (first.flipset and first.flipset[0].optimal)
    assert (second.status, second.cost, second.engine) == (
        "recourse",
        problem.solve(second.applicant).cost,
        "faulty",
    )


def test_check_score(problem):
    people = crowd(50).drop_nans()
    score = people["income"] * 2 - people["debt"] + 1.5 * (people["home"] == "=own")
    for same in (score, score.cast(pl.String), (1 / (1 + np.exp(-score))).round(3)):
        assert len(problem.solve_many(people.with_columns(live=same), check_score="live")) == len(people)
    with pytest.raises(DataError, match=r"in row 8, live is \S+ but the model's score is"):
        problem.solve_many(
            people.with_columns(live=score.clone().scatter(7, score[7] + 0.01)), check_score="live"
        )
    with pytest.raises(DataError, match="no row has both"):
        problem.solve_many(people.with_columns(live=None), check_score="live")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"id": "home"}, r"duplicate id '\S+' in rows \d and \d"),
        ({"id": "reff"}, "did you mean 'ref'"),
        ({"worker": 2}, "did you mean 'workers'"),
        ({"workers": 0}, "workers: expected"),
        ({"solver": "hihgs"}, "did you mean 'highs'"),
        ({"executor": 3}, "executor: expected"),
    ],
)
def test_refusals(problem, options, message):
    with pytest.raises(FlipsetsError, match=message):
        problem.solve_many(crowd(9), **options)


def test_progress(problem, capsys):
    seen = []
    batch = problem.solve_many(crowd(60), progress=seen.append)
    assert seen[-1] == list(batch.counts.values())
    problem.solve_many(crowd(60), progress=None)
    assert capsys.readouterr().err == ""
