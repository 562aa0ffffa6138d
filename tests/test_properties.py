"""Every engine equals brute force on random small problems. FLIPSETS_SEEDS multiplies their number."""

import os

import pytest

from tests.oracle import COSTS, CUTS, ENGINES, Case, assert_matches, plain

SEEDS = {"search": 20, "highs": 5, "cbc": 2}


@pytest.mark.parametrize("joint", [False, True], ids=["separate", "joint"])
@pytest.mark.parametrize("cuts", CUTS)
@pytest.mark.parametrize("cost", COSTS)
@pytest.mark.parametrize("solver", ENGINES)
def test_engine_equals_brute_force(solver, cost, cuts, joint):
    for number in range(SEEDS[solver] * int(os.environ.get("FLIPSETS_SEEDS", "1"))):
        seed = f"{cost} {cuts} {number}"
        case = Case(seed, cost, joint)
        result = case.problem().solve(plain(case.row), items=4, cuts=cuts, solver=solver)
        print("seed:", seed)
        assert_matches(case, result, cuts, items=4)
        assert result.engine in ("", solver)
