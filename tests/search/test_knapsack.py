"""The knapsack search on problems too large for brute force, against HiGHS and against itself."""

import numpy as np
import polars as pl
import pytest

from flipsets import Problem
from flipsets.models import Additive, Curve, Input, Model, Nodes, Trees
from flipsets.search import plan
from tests.examples import integer, problem, real
from tests.oracle import COSTS, CUTS, Case, assert_matches, plain


def portfolio(seed, cost, kind=integer, count=7, rows=6, **settings):
    """Skewed features, so that percentile costs are concave, and applicants who need several moves."""
    rng = np.random.default_rng(seed)
    names = [f"x{j}" for j in range(count)]
    people = pl.DataFrame({name: np.minimum(rng.exponential(8, 60).round(), 40) for name in names})
    coefficients = dict(zip(names, rng.uniform(-0.4, 1, count).round(3).tolist(), strict=True))
    scores = people.to_numpy() @ list(coefficients.values())
    features = {name: kind(0, 40, weight=float(rng.integers(1, 4))) for name in names}
    cost = {"type": cost, "reference": people}
    built = problem(coefficients, features, f"score >= {scores.max() + 5:.2f}", cost=cost, **settings)
    return built, people.head(rows)


def costs(built, people, **options):
    batch = built.solve_many(people, **options)
    assert set(batch.results["engine"]) == {options["solver"]}
    assert batch.flipsets["optimal"].all()
    return batch.flipsets.unique(["id", "item"], maintain_order=True)["cost"].to_list()


@pytest.mark.parametrize("cost", COSTS)
@pytest.mark.parametrize("settings", [{}, {"max_changes": 3}], ids=["plain", "three changes"])
def test_search_equals_highs(cost, settings):
    built, people = portfolio(1, cost, **settings)
    assert costs(built, people, solver="search") == pytest.approx(
        costs(built, people, solver="highs"), rel=1e-9
    )


@pytest.mark.parametrize("cost", ["l1", "l2", "count", "total_percentile", "max_percentile"])
@pytest.mark.parametrize("budget", [False, True])
def test_continuous_features_equal_highs(cost, budget):
    rules = [{"require": "action(x0) + 2 * action(x1) + action(x2) <= 30"}] if budget else []
    built, people = portfolio(2, cost, real, count=4, rows=4, rules=rules)
    assert costs(built, people, solver="search") == pytest.approx(
        costs(built, people, solver="highs"), rel=1e-8
    )


def test_ten_distinct_subsets_equal_highs():
    built, people = portfolio(3, "total_percentile", rows=2)
    options = {"items": 10, "cuts": "subsets"}
    assert costs(built, people, solver="search", **options) == pytest.approx(
        costs(built, people, solver="highs", **options)
    )


@pytest.mark.parametrize("cuts", CUTS)
def test_asking_for_more_items_only_extends_the_list(cuts):
    built, people = portfolio(4, "total_percentile", count=11, rows=60)
    few, many = (built.solve_many(people, items=items, cuts=cuts).flipsets for items in (8, 40))
    pick = ["id", "item", "cost"]
    assert (
        few.select(pick)
        .unique(maintain_order=True)
        .equals(many.filter(pl.col("item") <= 8).select(pick).unique(maintain_order=True))
    )


@pytest.mark.parametrize("cuts", CUTS)
@pytest.mark.parametrize("cost", ["l1", "l2", "count", "max_percentile"])
def test_grids_searched_as_pieces_equal_brute_force(monkeypatch, cost, cuts):
    monkeypatch.setattr(plan, "LISTED", 0)
    for seed in range(20):
        case = Case(f"pieces {seed}", cost, joint=seed % 2)
        assert_matches(case, case.problem().solve(plain(case.row), items=4, cuts=cuts), cuts, items=4)


def test_an_answer_does_not_depend_on_the_batch():
    built, people = portfolio(5, "l1", rows=40, rules=[{"require": "x0 + x1 <= 45"}])
    together = built.solve_many(people, items=3)
    assert [together[row].flipset for row in range(40)] == [
        built.solve(row, items=3).flipset for row in people.rows(named=True)
    ]


def test_the_work_limit_is_reported():
    built, people = portfolio(6, "total_percentile", rows=1)
    stopped = built.solve(people.row(0, named=True), solver="search", effort=1e-7)
    assert (stopped.status, stopped.timed_out) == ("none_found", False)
    assert "work limit" in stopped.reason


def test_a_problem_that_the_search_does_not_cover_says_so(caplog):
    built, people = portfolio(7, "log_percentile", real, count=2, rows=1)
    assert built.solve(people.row(0, named=True), solver="search", items=1).engine == "highs"
    assert "does not cover" in caplog.text


def test_a_piece_that_ends_just_short_of_today_keeps_its_end():
    below_zero = Curve(edges=(-1e-45,), offsets=(1.0, 0.0), slopes=(0.0, 0.0))
    split = Nodes(
        *map(np.array, ([0], [0, -1, -1], [-1e-45, 1.0, 0.0], [1, -1, -1], [2, -1, -1], [False] * 3))
    )
    for model in (Model((Input("x", below_zero),), Additive()), Model((Input("x"),), Trees(split))):
        result = Problem(model, {"x": real(-1, 1)}, approve="score >= 1", cost="l1").solve({"x": 0})
        assert (result.engine, result.flipset[0].actions) == ("search", {"x": -1e-17})
