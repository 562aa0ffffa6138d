"""One small problem with every kind of row, shared by the tests of batches and commands."""

import numpy as np
import polars as pl

import flipsets

PROBLEM = """
approve = "score >= 5"

[model]
coefficients = { income = 2, debt = -1, age = 0, home = { rent = 0, "=own" = 1.5 } }

[cost]
type = "l1"

[features.income]
type = "real"
min = 0
max = 10
step = 0.5
direction = "increase"
max_increase = 2
weight = 3

[features.debt]
type = "integer"
min = 0
max = 20
max_decrease = 3

[features.home]
type = "category"
values = ["rent", "=own"]
weight = 4

[[effects]]
source = "income"
target = "age"
per_unit = 0.5
"""
APPLICANTS = """ref,income,debt,age,home,region
007,3,2,40,rent,north
=1+1,4,1,-5,=own,@south
c,0,12,30,rent,north
d,lots,2,50,rent,
'e,2.25,4,22,rent,north
-6,3,2,40,rent,-1
"""
IDS = ["007", "=1+1", "c", "d", "'e", "-6"]
STATUSES = ["recourse", "approved", "infeasible", "invalid", "recourse", "recourse"]
OPTIONS = {"id": "ref", "groups": ["region"], "items": 3}
ARGUMENTS = ["--id", "ref", "--group", "region", "--items", "3"]


def write_case(folder):
    (folder / "problem.toml").write_text(PROBLEM)
    (folder / "data.csv").write_text(APPLICANTS)
    return flipsets.Problem.from_file(folder / "problem.toml"), folder / "data.csv"


def crowd(rows, seed=0):
    """Applicants of every status, many of them identical."""
    rng = np.random.default_rng(seed)
    income = np.where(rng.random(rows) < 0.02, np.nan, rng.integers(1, 12, rows) / 2)
    columns = {"ref": [f"r{i}" for i in range(rows)], "income": income, "debt": rng.integers(0, 7, rows)}
    return pl.DataFrame(
        columns | {"age": rng.integers(30, 33, rows), "home": rng.choice(["rent", "=own"], rows)}
    )


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}
