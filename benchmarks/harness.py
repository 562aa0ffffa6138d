"""What the sections share: the suite's settings, instances, and timing."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import highspy
import numpy as np
import polars as pl

from benchmarks.results import Seconds, Share, Times
from flipsets.batch import Batch, verify
from flipsets.problem import Problem
from flipsets.results import Status
from flipsets.solving.triage import triage
from flipsets.tables import read_applicants

T = TypeVar("T")


@dataclass(frozen=True)
class Suite:
    quick: bool
    data: Path | None
    only: str = ""
    faults: list[str] = field(default_factory=list)

    def size(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    def wants(self, case: str) -> bool:
        return self.only.casefold() in case.casefold()

    def check(self, holds: bool, fault: str) -> None:
        """Record a wrong answer, and go on."""
        if not holds:
            self.faults.append(fault)
            print(f"FAULT: {fault}", file=sys.stderr)

    def check_costs(self, case: str, ours: Sequence[float], theirs: Sequence[float]) -> None:
        """Costs are infinite where there is no action, and NaN where nothing was proved."""
        differ = ~np.isclose(ours, theirs, rtol=1e-6, atol=1e-9) & ~np.isnan(ours) & ~np.isnan(theirs)
        for row in np.flatnonzero(differ)[:1]:
            self.check(
                False, f"{case}: {differ.sum()} costs differ; row {row}: {ours[row]} and {theirs[row]}"
            )


@dataclass(frozen=True)
class Instance:
    name: str
    problem: Problem
    people: pl.DataFrame

    @cached_property
    def denied(self) -> pl.DataFrame:
        return self.people.filter(
            triage(self.problem, read_applicants(self.people, self.problem.columns)).denied
        )


def pin_highs() -> None:
    """The first solve in a process fixes HiGHS's number of threads, so let it be one."""
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("threads", 1)
    highs.run()


def spread(total: int, count: int) -> np.ndarray:
    """At most `count` evenly spaced rows."""
    return np.unique(np.linspace(0, total - 1, count).astype(int))


def cpu(work: Callable[[], T], budget: float = 0.0) -> tuple[Seconds, T]:
    """The CPU time of a call: the median of as many as fit in the budget, and at least one."""
    times: list[float] = []
    while not times or sum(times) + times[-1] < budget:
        began = time.process_time()
        result = work()
        times.append(max(time.process_time() - began, 1e-7))
    return Seconds(statistics.median(times)), result


@dataclass(frozen=True)
class Timed:
    per_row: Seconds
    batch: Batch

    @property
    def rows(self) -> int:
        return len(self.batch.answers)

    @cached_property
    def costs(self) -> np.ndarray:
        """Each row's proved least cost: infinite if it is infeasible, and NaN if nothing was proved."""
        answers = self.batch.answers
        costs = np.where(answers.status == Status.INFEASIBLE.code, np.inf, np.nan)
        rows, first = np.unique(answers.items.owner, return_index=True)
        costs[rows] = np.where(answers.items.optimal[first], answers.items.cost[first], np.nan)
        return costs

    @property
    def proved(self) -> Share:
        """The share of rows that no limit or failure cut short."""
        return Share(1 - len(self.batch.answers.reasons) / self.rows)


def timed(problem: Problem, people: Any, budget: float = 0.0, warm: bool = False, **options: Any) -> Timed:
    """`solve_many` from a frame to both output tables. Unless it is `warm`, one row goes first, untimed."""

    def solve(rows: Any) -> Batch:
        batch = problem.solve_many(rows, **options)
        batch.results, batch.flipsets  # noqa: B018  (they are built on first use)
        return batch

    if not warm:
        solve(people[:1])
    seconds, batch = cpu(lambda: solve(people), budget)
    return Timed(Seconds(seconds / len(people)), batch)


def timed_within(problem: Problem, people: pl.DataFrame, budget: float, **options: Any) -> Timed:
    """The same on as many of the first rows as take about `budget` seconds."""
    result = timed(problem, people[:2], **options)
    while result.rows < len(people) and result.per_row * result.rows < budget / 2:
        rows = min(int(budget / result.per_row), 16 * result.rows)
        result = timed(problem, people[:rows], warm=True, **options)
    if result.per_row * result.rows < budget / 3:
        result = timed(problem, people, budget / 2, warm=True, **options)
    return result


def timed_verify(suite: Suite, case: str, solved: Timed) -> Seconds:
    """The exact check of a saved run's actions and certificates."""
    with tempfile.TemporaryDirectory() as folder:
        solved.batch.save(Path(folder, "run"))
        seconds, verification = cpu(lambda: verify(Path(folder, "run")))
    suite.check(not verification.failures, f"{case}: verify says {verification.failures[:1]}")
    return seconds


def race(
    suite: Suite, case: str, instance: Instance, budget: float, **options: Any
) -> tuple[Timed, Timed, Times]:
    """`auto`, HiGHS on the first of the same rows, and `auto`'s time over the best engine's on equal rows."""
    problem, people = instance.problem, instance.denied
    auto = timed_within(problem, people, budget, **options)
    highs = timed_within(problem, people[: auto.rows], budget, solver="highs", **options)
    suite.check_costs(f"{case}: auto and highs", auto.costs[: highs.rows], highs.costs)
    lags = [1.0]
    if auto.per_row > highs.per_row / 10 and highs.proved >= auto.proved:
        lags.append(timed(problem, people[: highs.rows], warm=True, **options).per_row / highs.per_row)
    if "highs" in auto.batch.results["engine"]:  # otherwise auto was the search
        search = timed(problem, people[: auto.rows], warm=True, solver="search", **options)
        lags.append(auto.per_row / search.per_row if search.proved >= auto.proved else 1.0)
    return auto, highs, Times(max(lags))
