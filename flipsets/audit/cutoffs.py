"""Solving the same applicants again at other cut-offs."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from flipsets.applicants import Applicants
from flipsets.arrays import Bools, Floats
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


class Sweep:
    """Each applicant's status and cheapest cost at any cut-off, with proofs as in any run.

    `today` holds their `status`, `cost` and `score` in the run.
    """

    def __init__(self, problem: Problem, applicants: Applicants, today: pl.DataFrame) -> None:
        self.problem, self.applicants = problem, applicants
        self.quantity, self.today = problem.decision.threshold(problem.model)
        self._known = {self.today.value: today.select("status", "cost")}
        #: Solving broke down on a row that has no score, and might crash this process too.
        self._solvable = today["score"].is_not_null().to_numpy()

    def at(self, cutoffs: Sequence[float]) -> list[pl.DataFrame]:
        """A proof at one cut-off holds at every harder one, so the easiest go first and nobody is proved twice."""
        sign, known = self.today.sign, self._known
        for cutoff in sorted(set(cutoffs) - known.keys(), key=lambda value: sign * value):
            proved = np.zeros(len(self.applicants), bool)
            for easier in (value for value in known if sign * value < sign * cutoff):
                proved |= (known[easier]["status"] == "infeasible").to_numpy()
            known[cutoff] = self._solve(cutoff, proved)
        return [known[cutoff] for cutoff in cutoffs]

    def _solve(self, cutoff: float, proved: Bools) -> pl.DataFrame:
        operator = (">" if self.today.sign > 0 else "<") + ("" if self.today.strict else "=")
        approve = [f"{self.quantity} {operator} {show(cutoff)}", *self.problem.decision.knock_outs]
        rows = np.flatnonzero(self._solvable & ~proved)
        answers = solve_rows(
            self.problem.replace(approve=approve), self.applicants.take(rows), Options(items=1)
        )
        codes = np.where(proved, Status.INFEASIBLE.code, Status.NONE_FOUND.code)
        cost = np.full(len(codes), np.nan)
        codes[rows], cost[rows[answers.items.owner]] = answers.status, answers.items.cost
        status = pl.Series([status.value for status in STATUSES]).gather(codes)
        return pl.DataFrame({"status": status, "cost": pl.Series(cost, nan_to_null=True)})
