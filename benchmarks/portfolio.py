"""A generated portfolio of any size, and its problem, as the files that a user would have."""

from pathlib import Path

import numpy as np
import polars as pl

BLOCK = 250_000
REFERENCE_ROWS = 30_000
#: name: (coefficient, and for an actionable feature its max and step)
FEATURES = {
    "married": (-0.085,),
    "age": (-0.002,),
    "education": (-0.029, 3, 1),
    "max_bill": (0.00011, 11_000, 110),
    "max_payment": (0.000022, 5_000, 50),
    "months_zero_balance": (0.106, 6, 1),
    "months_low_spending": (-0.019, 6, 1),
    "months_high_spending": (-0.051, 6, 1),
    "last_bill": (-0.0001, 10_000, 100),
    "last_payment": (0.00035, 2_000, 20),
    "overdue_counts": (-0.46, 3, 1),
    "months_overdue": (-0.124, 24, 1),
    "ever_overdue": (-0.51,),
}
_HEAD = """approve = "probability >= 0.8"
[cost]
type = "total_percentile"
reference = "reference.csv"
[model]
intercept = 2.1
[model.coefficients]
"""
_GRID = '[features.{}]\ntype = "integer"\nmin = 0\nmax = {}\nstep = {}\n'


def applicants(rows: int, start: int = 0) -> pl.DataFrame:
    """Card holders shaped like those of the Taiwan default data. Amounts have cents, so rows differ."""
    rng = np.random.default_rng([5, start])
    late = rng.random(rows) < 0.34
    bill, payment = rng.lognormal(6.9, 1.3, rows), rng.lognormal(5.3, 1.2, rows)
    return pl.DataFrame(
        {
            "id": np.arange(start, start + rows) + 10**8,
            "married": rng.integers(0, 2, rows),
            "age": rng.integers(21, 70, rows),
            "education": rng.integers(0, 4, rows),
            "max_bill": bill.round(2),
            "max_payment": payment.round(2),
            "months_zero_balance": rng.binomial(6, 0.13, rows),
            "months_low_spending": rng.binomial(6, 0.47, rows),
            "months_high_spending": rng.binomial(6, 0.2, rows),
            "last_bill": (bill * rng.uniform(0.5, 1, rows)).round(2),
            "last_payment": (payment * rng.random(rows)).round(2),
            "overdue_counts": late * (1 + rng.binomial(2, 0.06, rows)),
            "months_overdue": late * rng.geometric(0.18, rows),
            "ever_overdue": late.astype(int),
        }
    )


def write_problem(folder: Path) -> Path:
    applicants(REFERENCE_ROWS).write_csv(folder / "reference.csv")
    coefficients = "".join(f"{name} = {coefficient}\n" for name, (coefficient, *_) in FEATURES.items())
    grids = "".join(_GRID.format(name, *grid) for name, (_, *grid) in FEATURES.items() if grid)
    (path := folder / "problem.toml").write_text(_HEAD + coefficients + grids)
    return path


def write_applicants(path: Path, rows: int) -> Path:
    with path.open("wb") as file:
        for start in range(0, rows, BLOCK):
            applicants(min(BLOCK, rows - start), start).write_csv(file, include_header=not start)
    return path
