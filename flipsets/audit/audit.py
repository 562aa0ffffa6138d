"""The statistics of a run, as polars frames."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from flipsets.arrays import Ints
from flipsets.audit import groups, plans
from flipsets.audit.comparison import Comparison, compare
from flipsets.audit.cutoffs import Sweep, nearby_cutoffs
from flipsets.audit.evidence import Evidence
from flipsets.audit.groups import EVERYONE, IS_DENIED
from flipsets.audit.limits import limit_counts, verdict_counts
from flipsets.audit.reasons import Reasons, choose_method, find_reasons
from flipsets.audit.responsiveness import responsiveness
from flipsets.audit.statistics import SMALL, sample
from flipsets.errors import DataError, FlipsetsError, suggest
from flipsets.explanations import Explanation, explain_many
from flipsets.models import Trees

Analysis = Literal["responsiveness", "explanations", "cutoffs"]
#: How many applicants each analysis that solves or scores them again takes, with an additive model.
_SAMPLES = {"responsiveness": 5000, "explanations": 1000, "cutoffs": 3000}
#: Trees with more nodes than this get a sample that is smaller in proportion.
_NODES = 600
#: The least sample, and that for solving again where only a MILP solver can: it takes far longer a row.
_LEAST = 30


class Audit:
    """`run` is a run folder, a `Run` or a `Batch`.

    Each frame has a `level` column: "all", or with `by`, the levels of one of the run's group columns.
    Counts, costs and plans cover everyone. Analyses that solve again take a seeded sample of a large run;
    `sample` sets its size. `reasons` chooses the method for principal reasons.
    """

    def __init__(self, run: Any, *, sample: int | None = None, reasons: str = "auto") -> None:
        if sample is not None and sample < 1:
            raise FlipsetsError(f"sample: expected a whole number, 1 or more, got {sample!r}")
        self.evidence = Evidence(run)
        self.problem, self.people = self.evidence.problem, self.evidence.people
        self._sample, self.method = sample, choose_method(self.problem.model, reasons)
        self._levels = {name: groups.levels_of(cells) for name, cells in self.evidence.run.groups.items()}

    @property
    def groups(self) -> list[str]:
        """The columns that `by` can name."""
        return list(self._levels)

    def levels(self, by: str | None = None) -> pl.DataFrame:
        """`people`, with each one's `level`."""
        if by is None:
            return self.people.with_columns(level=pl.lit(EVERYONE, pl.Enum([EVERYONE])))
        if by not in self._levels:
            remedy = suggest(by, self._levels) if self._levels else "name it with --group when you solve"
            raise DataError(f"the run has no group column {by!r}; {remedy}")
        return self.people.with_columns(self._levels[by])

    def rows_of(self, ids: Sequence[str | int]) -> Ints:
        """The positions of some ids, in the order of the run."""
        found = self.people.filter(pl.col("id").is_in([str(id) for id in ids]))
        for id in sorted({str(id) for id in ids} - set(found["id"])):
            raise DataError(f"no row has the id {id!r}; ids are in the first column of the results")
        return found["row"].to_numpy()

    def sampled(self, analysis: Analysis) -> Ints:
        """The rows that an analysis covers."""
        who = {"responsiveness": IS_DENIED, "explanations": pl.col("status") == "infeasible"}
        size, form = _SAMPLES[analysis], self.problem.model.form
        if isinstance(form, Trees):
            size = max(size * _NODES // max(len(form.nodes.input), _NODES), _LEAST)
        if analysis != "responsiveness" and self.evidence.needs_milp:
            size = _LEAST
        rows = self.people.filter(who.get(analysis, pl.col("status") != "invalid"))["row"].to_numpy()
        return sample(rows, self._sample or size)

    def shares(self, by: str | None = None) -> pl.DataFrame:
        """Counts by status, and the shares of the denied with recourse, proved without, and undecided."""
        return _by_level(self.levels(by), groups.shares)

    def costs(self, by: str | None = None) -> pl.DataFrame:
        """The distribution of the cheapest plan's cost."""
        return _by_level(self.levels(by), groups.costs)

    def disparities(self, by: str) -> pl.DataFrame:
        """Gaps in recourse and in mean cost against the largest level; `matched` is within score bands."""
        return groups.disparities(self.levels(by))

    def frozen(self, by: str | None = None) -> pl.DataFrame:
        """For each feature, how many without recourse have it frozen by a missing value or a special code."""
        blocked = self.levels(by).filter(groups.IS_FROZEN)
        lines = blocked.select("level", feature="frozen").explode("feature")
        return _ranked(lines.group_by("level", "feature").len("people"), "people", "feature")

    def features(self, by: str | None = None) -> pl.DataFrame:
        """Which features the plans act on, and in which direction. `share` is of those with recourse."""
        return plans.usage(self._actions, self.levels(by))

    @cached_property
    def _actions(self) -> pl.DataFrame:
        return plans.directed(self.evidence)

    def explain(self, rows: Ints) -> dict[int, Explanation]:
        """What blocks each of some infeasible rows."""
        found = explain_many(self.evidence.solvable, self.evidence.applicants.take(rows)) if len(rows) else []
        return dict(zip(rows.tolist(), found, strict=True))

    @cached_property
    def explanations(self) -> dict[int, Explanation]:
        """By row, for the sample of those without recourse."""
        return self.explain(self.sampled("explanations"))

    def verdicts(self, by: str | None = None) -> pl.DataFrame:
        """Why those examined have no recourse: tight limits, a knock-out, a missing value, or the model."""
        return verdict_counts(self.explanations, self.levels(by))

    def limits(self, by: str | None = None) -> pl.DataFrame:
        """For each limit: how many of those examined it `blocks`, and how many relaxing it alone `frees`."""
        return limit_counts(self.explanations, self.levels(by))

    @cached_property
    def responses(self) -> pl.DataFrame:
        """Each feature's responsiveness for each denied applicant examined; null if it has no move alone."""
        rows, names = self.sampled("responsiveness"), [v.name for v in self.problem.space.variables]
        shares = responsiveness(self.evidence.solvable, self.evidence.applicants.take(rows))
        return pl.DataFrame(
            {
                "row": np.tile(rows, len(names)),
                "feature": pl.Series(names, dtype=pl.String).gather(np.arange(len(names)).repeat(len(rows))),
                "responsiveness": pl.Series(shares.ravel(), nan_to_null=True),
            }
        )

    def responsiveness(self, by: str | None = None) -> pl.DataFrame:
        """The mean share of a feature's allowed moves that flip the decision, counting no move as 0."""
        share = pl.col("responsiveness").fill_null(0.0)
        lines = self.responses.join(self.levels(by).select("row", "level"), on="row")
        means = lines.group_by("level", "feature").agg(
            examined=pl.len(),
            can_move=pl.col("responsiveness").count(),
            can_flip=(share > 0).sum(),
            responsiveness=share.mean(),
        )
        return _ranked(means, "responsiveness", "feature").with_columns(small=pl.col("examined") < SMALL)

    def cutoffs(self, by: str | None = None, values: Sequence[float] | None = None) -> pl.DataFrame:
        """The shares and the median cost at other cut-offs, in the units that `approve` is stated in."""
        people, frames = self.levels(by)[self.sampled("cutoffs")], []
        if values is None or not len(values):
            values = nearby_cutoffs(self.problem, self.people["score"].drop_nulls().to_numpy())
        for value, outcomes in zip(values, self._sweep.at([*map(float, values)]), strict=True):
            moved = people.with_columns(outcomes)
            lines = _by_level(
                moved, lambda part: {**groups.shares(part), "median_cost": part["cost"].median()}
            )
            frames.append(lines.insert_column(1, pl.lit(float(value)).alias("cutoff")))
        swept = pl.concat(frames).sort("level", "cutoff")
        priced = self.evidence.solvable is self.problem
        return swept if priced else swept.with_columns(median_cost=pl.lit(None, pl.Float64))

    @cached_property
    def _sweep(self) -> Sweep:
        rows = self.sampled("cutoffs")
        return Sweep(self.evidence.solvable, self.evidence.applicants.take(rows), self.people[rows])

    def reasons_of(self, rows: Ints, most: int | None = None) -> Reasons:
        """The principal reasons of those among some rows whose score fails."""
        fails = self.people.select(
            IS_DENIED & pl.col("failed").list.contains(self.problem.decision.condition)
        )
        scores, rows = self.people["score"].to_numpy(), rows[fails.to_series().to_numpy()[rows]]
        return find_reasons(self.problem, self.evidence.applicants, scores, rows, self.method, most)

    @cached_property
    def attributions(self) -> Reasons:
        """The principal reasons of everyone whose score fails; with TreeSHAP, of a sample."""
        return self.reasons_of(self.people["row"].to_numpy(), self._sample)

    def reasons(self, most: int = 4) -> pl.DataFrame:
        """Each denied applicant's principal reasons, by rank, with the score that each lost them."""
        lines = self.attributions.ranked(most)
        return lines.insert_column(0, self.people["id"].gather(lines["row"])).drop("row")

    def reason_shares(self, by: str | None = None) -> pl.DataFrame:
        """How often each reason comes first, and how often it is among the principal ones."""
        examined = self.levels(by)[self.attributions.rows].select("row", "level", of=pl.len().over("level"))
        lines = self.attributions.ranked().join(examined, on="row")
        counts = lines.group_by("level", "reason").agg(
            examined=pl.col("of").first(),
            first=(pl.col("rank") == 1).sum(),
            people=pl.len(),
            share=pl.len() / pl.col("of").first(),
        )
        return _ranked(counts, "share", "reason")

    def compare(self, old: Any) -> Comparison:
        """This run against an earlier one: who lost recourse, and which old plans no longer work."""
        return compare(old.evidence if isinstance(old, Audit) else Evidence(old), self.evidence)


def _by_level(people: pl.DataFrame, summary: Callable[[pl.DataFrame], dict[str, Any]]) -> pl.DataFrame:
    lines = [{"level": level, **summary(part)} for level, part in groups.parts(people)]
    frame = groups.table(lines) if lines else groups.table([{"level": "", **summary(people)}]).clear()
    return frame.cast({"level": people["level"].dtype})


def _ranked(frame: pl.DataFrame, measure: str, name: str) -> pl.DataFrame:
    return frame.sort("level", measure, name, descending=[False, True, False])
