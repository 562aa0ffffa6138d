"""Two runs on the same people, such as an old model and its successor."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from flipsets.audit.evidence import Evidence
from flipsets.audit.trying import keeps_rules, no_action
from flipsets.errors import DataError
from flipsets.replay import replay
from flipsets.space.evaluation import Evaluation

_CHUNK = 50_000


@dataclass(frozen=True)
class Comparison:
    """`people` has a line per id in both runs, and `plans` a line per item that the old run gave them.

    A plan's `verdict` under the new problem is `works`, `not_approved` or `not_allowed`.
    """

    people: pl.DataFrame
    plans: pl.DataFrame
    only_old: int
    only_new: int

    @property
    def transitions(self) -> pl.DataFrame:
        """How many people went from each status to each other."""
        return self.people.group_by("old_status", "new_status").len("people").sort("old_status", "new_status")

    @property
    def lost(self) -> pl.DataFrame:
        """Those who had recourse, and are now proved to have none."""
        return self.people.filter(old_status="recourse", new_status="infeasible")

    @property
    def gained(self) -> pl.DataFrame:
        """Those who were proved to have no recourse, and now have some."""
        return self.people.filter(old_status="infeasible", new_status="recourse")

    @property
    def broken(self) -> pl.DataFrame:
        """The old plans that no longer work."""
        return self.plans.filter(pl.col("verdict") != "works")


def compare(old: Evidence, new: Evidence) -> Comparison:
    """Match the runs by id, and replay each old plan's required values on the new run's problem and data."""
    before, after = (
        run.people.select("id", pl.col("row", "status", "cost").name.prefix(prefix))
        for run, prefix in ((old, "old_"), (new, "new_"))
    )
    people = after.join(before, on="id", maintain_order="left")
    if len(before) and len(after) and not len(people):
        raise DataError("the two runs have no id in common; solve both with the same --id column")
    valid = people.filter(pl.col("new_status") != "invalid").select("id", "new_row", row="old_row")
    lines = old.changes.filter(kind="action").join(valid, on="row", maintain_order="left")
    lines = lines.with_columns(plan=pl.struct("row", "item").rle_id().cast(pl.Int64))
    plans = lines.unique("plan", keep="first", maintain_order=True).select("id", "item", "cost")
    chunks = lines.with_columns(chunk=pl.col("plan") // _CHUNK).partition_by("chunk")
    verdicts = [verdict for chunk in chunks for verdict in _verdicts(new, chunk)]
    return Comparison(
        people.select("id", "old_status", "new_status", "old_cost", "new_cost"),
        plans.with_columns(verdict=pl.Series(verdicts, dtype=pl.String)),
        len(before) - len(people),
        len(after) - len(people),
    )


def _verdicts(new: Evidence, lines: pl.DataFrame) -> list[str]:
    """A verdict for each `plan` of some action lines."""
    problem, variables = new.solvable, new.solvable.space.variables
    plan = lines["plan"].to_numpy() - lines["plan"][0]
    owners = new.applicants.take(lines["new_row"].filter(lines["plan"].is_first_distinct()).to_numpy())
    own, targets = no_action(problem, owners), new.encode(lines["feature"], lines["to"]).to_numpy()
    allowed = np.ones(len(owners), bool)
    allowed[plan[~lines["feature"].is_in([variable.name for variable in variables]).to_numpy()]] = False
    with np.errstate(all="ignore"):
        today = Evaluation(problem.columns, owners.values)
        for values, variable in zip(own, variables, strict=True):
            mine = (lines["feature"] == variable.name).to_numpy()
            values[plan[mine]] = targets[mine]
            listed = variable.holds_value(values) | (values == variable.filled)
            fine = (values == owners.values[variable.index]) | (listed & variable.allows(today, values))
            allowed[plan[mine]] &= fine[plan[mine]]
        acted = {variable.index: values for variable, values in zip(variables, own, strict=True)}
        allowed &= keeps_rules(problem, Evaluation(problem.columns, owners.values, acted)).possibly
    works = np.zeros(len(owners), bool)
    works[allowed] = replay(problem, owners, np.flatnonzero(allowed), own[:, allowed]).accepted
    verdicts: list[str] = np.select([works, allowed], ["works", "not_approved"], "not_allowed").tolist()
    return verdicts
