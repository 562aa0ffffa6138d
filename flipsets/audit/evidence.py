"""A run's tables, joined up for the audit."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from flipsets.actions.features import STORED_FUNCTION
from flipsets.batch import Run, Solved
from flipsets.errors import DataError
from flipsets.problem import Problem
from flipsets.results import STATUSES
from flipsets.solving.triage import triage


class Evidence:
    """`people` is the results table and `changes` the flipsets table, each with the applicant's `row`."""

    def __init__(self, run: Any) -> None:
        if not isinstance(run, Solved | str | os.PathLike):
            raise DataError(f"expected a run folder or what solve_many returns, got a {type(run).__name__}")
        self.run = run if isinstance(run, Solved) else Run.open(run)
        self.problem = self.run.problem
        self.applicants = triage(self.problem, self.run.applicants).applicants  # with their ratios
        self.folder: Path | None = self.run.folder if isinstance(self.run, Run) else None
        results = self.run.table("results").with_columns(row=pl.int_range(pl.len()))
        self.changes = self.run.table("flipsets").join(results["id", "row"], on="id", maintain_order="left")
        cheapest = self.changes.filter(item=1).unique("row").select("row", "optimal")
        names = [self._as_lists(results[key]) for key in ("failed", "broken", "frozen")]
        self.people = results.join(cheapest, on="row", how="left", maintain_order="left").with_columns(
            *names, score=pl.when(pl.col("status") != "invalid").then("score")
        )
        self._refuse_contradictions()

    def _as_lists(self, cells: pl.Series) -> pl.Series:
        """Each cell's names. The distinct cells are few, and each is split once."""
        distinct = cells.unique().to_list()
        lists = pl.Series(cells.name, [*map(self.run.split_names, distinct)], pl.List(pl.String))
        return lists.gather(cells.cast(pl.Enum(distinct)).to_physical())

    def _refuse_contradictions(self) -> None:
        people, found = self.people, pl.col("status") == "recourse"
        fits = (
            pl.col("status").is_in([status.value for status in STATUSES])
            & (found == pl.col("optimal").is_not_null())
            & (found == pl.col("cost").is_not_null())
            & (pl.col("score").is_not_null() | pl.col("status").is_in(["invalid", "none_found"]))
        )
        known = self.changes["feature"].is_in([column.name for column in self.problem.columns]).all()
        if not (known and len(people) == len(self.applicants) == len(people.filter(fits))):
            raise DataError(f"{self.folder}: its tables contradict each other; `flipsets verify` says where")

    @cached_property
    def needs_milp(self) -> bool:
        """Whether most of the denied had to go to a MILP solver, the search being unable to take them."""
        engines = self.people["engine"].filter(self.people["engine"] != "")
        return 2 * int((engines != "search").sum()) > len(engines)

    @cached_property
    def solvable(self) -> Problem:
        """The problem, with a stand-in for each Python cost function that a run folder could not store."""
        actions = self.problem.actions
        stand_ins = {
            name: feature.model_copy(update={"costs": None, "cost": "count"})
            for name, feature in actions.features.items()
            if feature.costs == STORED_FUNCTION
        }
        if not stand_ins:
            return self.problem
        features = {**actions.features, **stand_ins}
        return self.problem.replace(
            actions=actions.replace(features=features), population=self.problem.population
        )

    def encode(self, features: pl.Series, cells: pl.Series) -> pl.Series:
        """Cells of the flipsets table as this problem's engines hold them: a text level becomes its code."""
        values = cells.cast(pl.Float64, strict=False)
        for column in self.problem.columns:
            if column.levels is not None and (mine := (features == column.name) & cells.is_not_null()).any():
                codes = {cell: column.encode(cell) for cell in cells.filter(mine).unique()}
                values = values.scatter(mine.arg_true(), cells.filter(mine).replace_strict(codes))
        return values
