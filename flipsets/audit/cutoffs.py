"""Solving the same applicants again at other cut-offs."""

import math

import numpy as np
import polars as pl

from flipsets.applicants import Applicants
from flipsets.arrays import Floats
from flipsets.options import Options
from flipsets.problem import Problem
from flipsets.results import STATUSES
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


def solve_at(problem: Problem, applicants: Applicants, cutoff: float) -> pl.DataFrame:
    """Each applicant's status and cheapest cost at another cut-off, with proofs as in any run."""
    quantity, today = problem.decision.threshold(problem.model)
    operator = (">" if today.sign > 0 else "<") + ("" if today.strict else "=")
    moved = problem.replace(approve=[f"{quantity} {operator} {show(cutoff)}", *problem.decision.knock_outs])
    answers = solve_rows(moved, applicants, Options(items=1))
    cost = np.full(len(applicants), np.nan)
    cost[answers.items.owner] = answers.items.cost
    status = pl.Series([status.value for status in STATUSES]).gather(answers.status)
    return pl.DataFrame({"status": status, "cost": pl.Series(cost, nan_to_null=True)})
