"""Exported files mean the same to HiGHS and CBC as the model does."""

import re
import subprocess

import highspy
import pytest

from flipsets.errors import FlipsetsError
from flipsets.solvers import MilpBuilder, cbc, write_milp
from tests.solvers.instances import cover, every_kind, knapsack


@pytest.fixture(params=["mps", "lp"])
def path(request, tmp_path):
    return tmp_path / f"model.{request.param}"


def read(path):
    highs = highspy.Highs()
    highs.silent()
    assert highs.readModel(str(path)) == highspy.HighsStatus.kOk
    return highs


@pytest.mark.parametrize(("milp", "optimum"), [(every_kind(), -9.5), knapsack(0), (MilpBuilder().build(), 0)])
def test_both_solvers_read_the_same_optimum(path, milp, optimum):
    write_milp(milp, path)
    highs = read(path)
    highs.run()
    assert highs.getObjectiveValue() == pytest.approx(optimum)
    solution = path.with_suffix(".sol")
    command = [cbc.executable(), path, "-solve", "-solution", solution]
    subprocess.run(command, capture_output=True, check=True, timeout=60)
    assert float(re.match(r"Optimal.* objective value (\S+)", solution.read_text())[1]) == pytest.approx(
        optimum
    )


def test_every_bit_survives(path):
    milp = cover((0.1 + 0.2, 1e-13 / 3, -1e15 / 7), (1e-8 / 3, 1 / 3, 2 / 3), 1 / 7)
    write_milp(milp, path)
    lp = read(path).getLp()
    assert list(lp.col_cost_) == milp.cost.tolist()
    assert list(lp.a_matrix_.value_) == milp.coefficients.tolist()
    assert list(lp.row_lower_) == [1 / 7]


def test_names_are_safe_and_recognisable(path):
    write_milp(every_kind(), path)
    names = read(path).getLp().col_names_
    assert names[:6] == ["x0_free", "x1_e1", "x2_debt_3", "x3_end", "x4_gr_e_x", "x5_free"]
    assert max(map(len, path.read_text().splitlines())) < 560


@pytest.mark.parametrize(("name", "message"), [("m.txt", r"\.mps or \.lp"), ("no/m.lp", "cannot be written")])
def test_bad_path(tmp_path, name, message):
    with pytest.raises(FlipsetsError, match=message):
        write_milp(cover(), tmp_path / name)
