"""Every built-in solver gives the same outcome on the same model."""

import pickle
import tempfile
from concurrent.futures import ThreadPoolExecutor
from math import inf

import numpy as np
import pytest

from flipsets.errors import FlipsetsError
from flipsets.solvers import Limits, MilpBuilder, Stop, get_solver
from tests.solvers.instances import cover, every_kind, knapsack, market_split


@pytest.fixture(params=["highs", "cbc", "pyomo:highs", "pyomo:cbc"])
def solver(request):
    return get_solver(request.param)


def solved(solver, milp, **limits):
    outcome = solver.solve(milp, Limits(**limits))
    assert outcome.stop is Stop.OPTIMAL, outcome
    return outcome


def assert_empty(outcome, stop):
    assert (outcome.stop, outcome.values, outcome.objective) == (stop, None, inf), outcome


def test_optimum_with_offset(solver):
    outcome = solved(solver, cover(offset=10))
    assert outcome.values.tolist() == [1, 1, 0]
    assert outcome.objective == 13
    assert outcome.bound == pytest.approx(13)
    assert outcome.raw_status and outcome.seconds > 0


def test_every_kind_of_bound_and_row(solver):
    outcome = solved(solver, every_kind())
    assert outcome.objective == pytest.approx(-9.5)
    assert outcome.values[:5] == pytest.approx([-2.5, 7, -3, 1.5, 3.5])


@pytest.mark.parametrize(("cost_scale", "row_scale"), [(1, 1), (1e-7, 1), (1e-12, 1e-11), (1e12, 1e12)])
def test_equals_enumeration_at_any_scale(solver, cost_scale, row_scale):
    for seed in range(3):
        milp, optimum = knapsack(seed, cost_scale=cost_scale, row_scale=row_scale)
        assert solved(solver, milp).objective == pytest.approx(optimum, rel=1e-12, abs=0)


def test_costs_that_differ_by_less_than_the_default_gaps(solver):
    rng = np.random.default_rng(1)
    points = (np.arange(2**12)[:, None] >> np.arange(12)) & 1
    for _ in range(4):
        cost, weights = 1 + 1e-6 * rng.random(12), rng.integers(20, 40, 12)
        optimum = (points @ cost)[points @ weights >= 150].min()
        assert solved(solver, cover(cost, weights, 150)).objective == pytest.approx(optimum, abs=1e-10)


@pytest.mark.parametrize("other", [0, 1])
def test_tiny_coefficient_and_an_integer_of_nine_digits(solver, other):
    builder = MilpBuilder()
    x = builder.add_columns(2, cost=[1, 0], upper=[1e9, 0], integer=True)
    builder.add_row(x, [1e-10, other], lower=0.01234567885)
    assert solved(solver, builder.build()).values.tolist() == [123456789, 0]


def test_a_shortfall_of_1e_7_is_not_accepted(solver):
    assert solved(solver, cover(need=0.8 + 1e-7)).values.tolist() == [1, 1, 1]
    assert solved(solver, cover(need=1)).values.tolist() == [1, 1, 1]
    assert_empty(solver.solve(cover(need=1 + 1e-7)), Stop.INFEASIBLE)


def test_the_only_solution_lies_exactly_on_a_row_of_mixed_sizes(solver):
    large = [0, 8.218824434586018, 9.39673621350393, 12.525334515877006]
    small = [0, 0.0008651111179152414, 0.0009770843305401023, 0.0018568022324891662]
    builder = MilpBuilder()
    x = builder.add_binaries(8, cost=[0, 0.92, 0.94, 0.98, 0, 0.0015, 0.0019, 0.0026])
    builder.add_rows(2, x // 4, x, lower=1, upper=1)
    builder.add_row([0, 4], [-1, 1], lower=0)
    builder.add_row(x, large + small, lower=large[3] + small[3])
    assert solved(solver, builder.build()).values.nonzero()[0].tolist() == [3, 7]


def test_an_open_gap_is_not_called_optimal(solver):
    weights = np.random.default_rng(0).integers(1000, 2000, 40)
    milp = cover(weights + 100, weights, weights.sum() // 2 + 0.5)
    outcome = get_solver(solver.name, **{"mip_rel_gap" if "highs" in solver.name else "ratioGap": 0.5}).solve(
        milp
    )
    assert outcome.stop is Stop.GAP_LIMIT
    assert outcome.objective / 2 <= outcome.bound < outcome.objective


def test_linear_programme_keeps_its_digits(solver):
    builder = MilpBuilder()
    builder.add_row(builder.add_columns(2, cost=[1, 2], upper=1), 3, lower=1)
    outcome = solved(solver, builder.build())
    assert outcome.values == pytest.approx([1 / 3, 0], abs=1e-12)
    assert outcome.bound == pytest.approx(1 / 3)
    builder.add_row([0, 1], lower=3)
    assert_empty(solver.solve(builder.build()), Stop.INFEASIBLE)


def test_no_objective(solver):
    assert solved(solver, cover(cost=(0, 0, 0), need=1)).values.tolist() == [1, 1, 1]


def test_infeasible_only_in_integers(solver):
    builder = MilpBuilder()
    builder.add_row(builder.add_binaries(3, cost=1), [3, 5, 7], lower=9, upper=9)
    outcome = solver.solve(builder.build())
    assert_empty(outcome, Stop.INFEASIBLE)
    assert outcome.bound == inf


@pytest.mark.parametrize("integer", [False, True])
def test_unbounded(solver, integer):
    builder = MilpBuilder()
    builder.add_row(builder.add_columns(2, cost=-1, integer=integer), [1, -1], upper=1)
    assert_empty(solver.solve(builder.build()), Stop.UNBOUNDED)


def test_empty_models_and_rows(solver):
    builder = MilpBuilder()
    builder.offset = 2
    assert solved(solver, builder.build()).objective == 2
    builder.add_row([], lower=1)
    assert_empty(solver.solve(builder.build()), Stop.INFEASIBLE)
    builder.add_row(builder.add_binaries(2), lower=1)
    assert_empty(solver.solve(builder.build()), Stop.INFEASIBLE)


@pytest.mark.parametrize(
    ("limits", "stop"), [(Limits(seconds=0.3), Stop.TIME_LIMIT), (Limits(nodes=20), Stop.WORK_LIMIT)]
)
def test_limit_with_and_without_an_incumbent(solver, limits, stop):
    assert_empty(solver.solve(market_split(slack=False), limits), stop)
    milp = market_split(slack=True)
    outcome = solver.solve(milp, limits)
    assert outcome.stop is stop
    if stop is Stop.WORK_LIMIT or outcome.values is not None:  # a busy machine may leave no time to find one
        assert set(outcome.values[:50]) == {0, 1}
        assert milp.violation(outcome.values) < 1e-9
        assert outcome.bound <= 1e-6 < outcome.objective


def test_node_limit_is_deterministic_and_counted(solver):
    first, second = (solver.solve(market_split(slack=True), Limits(nodes=20)) for _ in range(2))
    assert first.values.tolist() == second.values.tolist()
    assert 10 <= first.nodes == second.nodes <= 40


@pytest.mark.parametrize("seconds", [0, 1e-6, 1e-4, 1e-3, 3e-3, 1e-2])
def test_a_short_time_limit_is_never_called_infeasible(solver, seconds):
    assert solver.solve(market_split(slack=True), Limits(seconds=seconds)).stop is Stop.TIME_LIMIT


def test_infinite_limits(solver):
    assert solved(solver, cover(), seconds=inf, nodes=10**12, cutoff=inf).objective == 3


def test_cutoff_keeps_a_tie_and_is_not_infeasibility(solver):
    milp, optimum = knapsack(5)
    assert solved(solver, milp, cutoff=optimum).objective == pytest.approx(optimum)
    assert solved(solver, cover(offset=10), cutoff=13).objective == 13
    for cutoff in (optimum - 1e-5, -1):
        outcome = solver.solve(milp, Limits(cutoff=cutoff))
        assert_empty(outcome, Stop.CUTOFF)
        assert outcome.bound == pytest.approx(cutoff)


@pytest.mark.parametrize("start", [[1, 1, 1], [1, 1, 0], [0, 0, 0], [0.7, 1, 0]])
def test_a_start_does_not_change_the_optimum(solver, start):
    assert solved(solver, cover(), start=np.array(start, float)).objective == 3


def test_a_start_that_just_misses_is_ignored(solver):
    assert solved(solver, cover(need=0.8 + 1e-7), start=np.array([1.0, 1, 0])).objective == 6


def test_a_start_survives_a_limit(solver):
    outcome = solver.solve(cover(), Limits(seconds=0, start=np.ones(3)))
    assert (outcome.stop, outcome.objective) == (Stop.TIME_LIMIT, 6)


def test_pickled_solver_on_threads(solver):
    copy = pickle.loads(pickle.dumps(solver))
    models, optima = zip(*map(knapsack, range(6)), strict=True)
    with ThreadPoolExecutor(2) as pool:
        assert [outcome.objective for outcome in pool.map(copy.solve, models)] == pytest.approx(optima)


def test_silent_and_leaves_no_files(solver, capfd, tmp_path, monkeypatch):
    folder = tmp_path / "with a space"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    solved(solver, cover(), start=np.ones(3))
    solver.solve(cover(need=2))
    assert capfd.readouterr() == ("", "")
    assert list(folder.iterdir()) == []


def test_options_reach_the_solver_and_the_lower_limit_holds(solver):
    key = "mip_max_nodes" if "highs" in solver.name else "maxNodes"
    outcome = get_solver(f"{solver.name}[{key}=3]").solve(market_split(slack=True), Limits(nodes=10**9))
    assert outcome.stop is Stop.WORK_LIMIT
    outcome = get_solver(f"{solver.name}[{key}=1000000000]").solve(market_split(slack=True), Limits(nodes=3))
    assert outcome.stop is Stop.WORK_LIMIT


def test_bad_options_are_refused(solver):
    with pytest.raises(FlipsetsError, match="unknown option 'presolv'; did you mean 'presolve'"):
        get_solver(f"{solver.name}[presolv=off]")
    gap, nodes = ("mip_rel_gap", "mip_max_nodes") if "highs" in solver.name else ("ratioGap", "maxNodes")
    for option in ("presolve=sometimes", "presolve=off -quit", f"{gap}=-1", f"{gap}=wide", f"{nodes}=1.5"):
        with pytest.raises(FlipsetsError, match="cannot be"):
            get_solver(f"{solver.name}[{option}]")
    assert solved(get_solver(f"{solver.name}[presolve=off,{gap}=0]"), cover()).objective == 3
