"""A whole portfolio, from a CSV file to a run folder: time, peak memory, and the gain from a second thread.

python -m benchmarks.portfolio --rows 1000000
python -m benchmarks.portfolio --threads
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import flipsets
from flipsets.batch import Run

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
    lines = [
        'approve = "probability >= 0.8"',
        "[cost]",
        'type = "total_percentile"',
        'reference = "reference.csv"',
    ]
    lines += ["[model]", "intercept = 2.1", "[model.coefficients]"]
    lines += [f"{name} = {coefficient}" for name, (coefficient, *_) in FEATURES.items()]
    for name, (_, *grid) in FEATURES.items():
        if grid:
            lines += [
                f"[features.{name}]",
                'type = "integer"',
                "min = 0",
                f"max = {grid[0]}",
                f"step = {grid[1]}",
            ]
    (path := folder / "problem.toml").write_text("\n".join(lines))
    return path


def write_applicants(path: Path, rows: int) -> Path:
    with path.open("wb") as file:
        for start in range(0, rows, BLOCK):
            applicants(min(BLOCK, rows - start), start).write_csv(file, include_header=not start)
    return path


def measure(label: str, *words: object) -> None:
    """Run a command, and print its wall time, CPU time and peak resident memory."""
    began = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "flipsets", *map(str, words)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label}: the command failed")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    cpu = usage.ru_utime + usage.ru_stime
    print(f"{label}: {time.perf_counter() - began:.1f} s wall, {cpu:.1f} s CPU, {peak:,.0f} MiB")


def end_to_end(folder: Path, rows: int, workers: int, verify: bool) -> None:
    problem, one = write_problem(folder), folder / "one.csv"
    applicants(100).filter(pl.col("months_overdue") > 5)[:1].write_csv(one)
    measure("one row, first call", "solve", problem, one)
    measure("one row", "solve", problem, one)
    data, out = write_applicants(folder / "applicants.csv", rows), folder / "run"
    measure(
        f"{rows:,} rows",
        "solve",
        problem,
        data,
        "--out",
        out,
        "--items",
        1,
        "--id",
        "id",
        "--workers",
        workers,
    )
    print(Run.open(out))
    if verify:
        measure("verify", "verify", out, "--workers", workers)


def thread_scaling(folder: Path) -> None:
    """The solving phase alone, on a frame in memory: the best of three runs each."""
    problem = flipsets.Problem.from_file(write_problem(folder))
    for solver, rows in (("search", 500_000), ("highs", 30_000)):
        people, seconds = applicants(rows), {1: np.inf, 2: np.inf}
        for workers in (1, 2) * 3:
            began = time.perf_counter()
            problem.solve_many(people, solver=solver, workers=workers)
            seconds[workers] = min(seconds[workers], time.perf_counter() - began)
        one, two = seconds.values()
        print(f"{solver}, {rows:,} rows: {one:.2f} s, {two:.2f} s on two workers, {one / two:.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--verify", action="store_true", help="also time flipsets verify")
    parser.add_argument("--threads", action="store_true", help="compare one thread with two instead")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="flipsets-portfolio-") as folder:
        if arguments.threads:
            thread_scaling(Path(folder))
        else:
            end_to_end(Path(folder), arguments.rows, arguments.workers, arguments.verify)


if __name__ == "__main__":
    main()
