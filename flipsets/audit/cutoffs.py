"""Solving the same applicants again at other cut-offs."""

import math
from collections.abc import Iterable

import numpy as np
import polars as pl

from flipsets.applicants import Applicants
from flipsets.arrays import Floats, Ints
from flipsets.options import Options
from flipsets.problem import Problem
from flipsets.results import STATUSES, Status
from flipsets.solving import solve_rows
from flipsets.spec import show


def round_step(size: float, *, upward: bool) -> float:
    """The nearest of 1, 2 or 5 times a power of ten, on one side of `size`."""
    steps = [float(f"{factor}e{math.floor(math.log10(size))}") for factor in (0.5, 1, 2, 5, 10)]
    return min(s for s in steps if s >= size) if upward else max(s for s in steps if s <= size)


def nearby_cutoffs(problem: Problem, scores: Floats) -> list[float]:
    """Today's cut-off as stated, and up to three round ones on each side that lie among these scores."""
    quantity, cutoff = problem.decision.threshold(problem.model)
    link = problem.model.link if quantity == "probability" else None
    if not len(scores):
        return [cutoff.value]
    low, high = (link(end) if link else end for end in np.quantile(scores, [0.05, 0.95]).tolist())
    if not (span := max(low, high, cutoff.value) - min(low, high, cutoff.value)):
        return [cutoff.value]
    step = round_step(span / 8, upward=False)
    values = [round(cutoff.value + k * step, 12 - math.ceil(math.log10(step))) for k in (-3, -2, -1, 1, 2, 3)]
    return sorted([cutoff.value, *(value + 0.0 for value in values if not link or 0 < value < 1)])


def sweep(
    problem: Problem, applicants: Applicants, cutoffs: Iterable[float], known: dict[float, pl.DataFrame]
) -> None:
    """Add each applicant's status and cheapest cost at more cut-offs to `known`, with proofs as in any run.

    A proof at one cut-off holds at every harder one, so the easiest go first and nobody is proved twice.
    """
    sign = problem.decision.threshold(problem.model)[1].sign
    for cutoff in sorted(set(cutoffs) - known.keys(), key=lambda value: sign * value):
        unproved = np.ones(len(applicants), bool)
        for easier in (value for value in known if sign * value < sign * cutoff):
            unproved &= (known[easier]["status"] != "infeasible").to_numpy()
        known[cutoff] = _solve_at(problem, applicants, np.flatnonzero(unproved), cutoff)


def _solve_at(problem: Problem, applicants: Applicants, rows: Ints, cutoff: float) -> pl.DataFrame:
    quantity, today = problem.decision.threshold(problem.model)
    operator = (">" if today.sign > 0 else "<") + ("" if today.strict else "=")
    moved = problem.replace(approve=[f"{quantity} {operator} {show(cutoff)}", *problem.decision.knock_outs])
    answers = solve_rows(moved, applicants.take(rows), Options(items=1))
    codes, cost = np.full(len(applicants), Status.INFEASIBLE.code), np.full(len(applicants), np.nan)
    codes[rows], cost[rows[answers.items.owner]] = answers.status, answers.items.cost
    status = pl.Series([status.value for status in STATUSES]).gather(codes)
    return pl.DataFrame({"status": status, "cost": pl.Series(cost, nan_to_null=True)})
