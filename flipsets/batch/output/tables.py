"""The tables of a run, built from the arrays of `Answers` with no Python per row."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from flipsets.answers import Answers
from flipsets.arrays import Bools, Floats, Ints
from flipsets.problem import Problem
from flipsets.results import STATUSES, Status
from flipsets.tables.convert import as_text

TableName = Literal["results", "flipsets", "applicants"]
TABLES: tuple[TableName, ...] = ("results", "flipsets", "applicants")
SEPARATOR = "; "  # between the names in `failed`, `broken` and `frozen`


def schema(name: TableName, problem: Problem, groups: Sequence[str]) -> dict[str, Any]:
    """The columns of a table and their types. The first is the id."""
    text, number, whole, flag = pl.String, pl.Float64, pl.Int64, pl.Boolean
    if name == "results":
        return {
            "id": text, "status": text, "score": number, "cost": number, "items": whole, "complete": flag,
            "reason": text, "engine": text, "failed": text, "broken": text, "frozen": text, "timed_out": flag,
            "best_score": number, "shortfall": number,
        }  # fmt: skip
    if name == "flipsets":
        value = text if _moves_text(problem) else number
        return {
            "id": text, "item": whole, "cost": number, "optimal": flag, "feature": text, "from": value,
            "to": value, "kind": text, "score": number, "margin": number,
            **({"periods": whole} if problem.actions.time else {}),
        }  # fmt: skip
    used = {c.name: number if c.levels is None else text for c in problem.columns if c.in_data}
    key = "id"
    while key in used or key in groups:
        key = f"_{key}"
    return {key: text, **used, **{group: text for group in groups if group not in used}}


def _moves_text(problem: Problem) -> bool:
    return any(variable.column.levels is not None for variable in problem.space.variables)


def name_splitter(problem: Problem) -> Callable[[str], list[str]]:
    """What takes a cell of `failed`, `broken` or `frozen` apart. A name may itself hold the separator."""
    names = [*(each.title for each in problem.space.requirements), *(each.name for each in problem.columns)]
    compound = sorted({name for name in names if SEPARATOR in name}, key=len, reverse=True)
    any_name = "|".join([*map(re.escape, compound), ".+?"])
    return re.compile(rf"({any_name})(?:{SEPARATOR}|\Z)", re.DOTALL).findall


def _numbers(values: Floats) -> pl.Series:
    return pl.Series(values, nan_to_null=bool(np.isnan(values).any()))


def _labels(names: Sequence[str | None], codes: Ints) -> pl.Series:
    return pl.Series(names, dtype=pl.String).gather(codes.astype(np.uint32))


class _Changes(NamedTuple):
    """The lines of one column and kind, as `Answers.changes` gives them."""

    column: int
    kind: str
    items: Ints
    old: Floats
    new: Floats


class Tabulated:
    """Answers with their ids and groups. Without `ids`, rows are numbered from `start + 1`."""

    def __init__(
        self,
        problem: Problem,
        answers: Answers,
        start: int,
        ids: pl.Series | None,
        groups: Mapping[str, pl.Series],
    ) -> None:
        self.problem, self.answers, self.groups = problem, answers, groups
        self.ids = pl.Series(np.arange(start + 1, start + 1 + len(answers))) if ids is None else ids

    @cached_property
    def _counts(self) -> Ints:
        return np.bincount(self.answers.items.owner, minlength=len(self.answers))

    @cached_property
    def _first_items(self) -> Ints:
        return np.cumsum(self._counts) - self._counts

    @cached_property
    def results(self) -> pl.DataFrame:
        answers, rows = self.answers, len(self.answers)
        reasons = np.zeros(rows, np.int64)
        reasons[list(answers.reasons)] = np.arange(1, len(answers.reasons) + 1)
        costs = np.append(answers.items.cost, np.nan)[np.where(self._counts, self._first_items, -1)]
        return pl.DataFrame(
            {
                "id": self.ids,
                "status": _labels([status.value for status in STATUSES], answers.status),
                "score": _numbers(np.where(np.isfinite(answers.score), answers.score, np.nan)),
                "cost": _numbers(costs),
                "items": self._counts,
                "complete": answers.complete,
                "reason": _labels(["", *answers.reasons.values()], reasons),
                "engine": _labels(answers.engines, answers.engine),
                "failed": _names_where(answers.failed, rows),
                "broken": _names_where(answers.broken, rows),
                "frozen": _names_where(answers.frozen, rows),
                "timed_out": answers.timed_out,
                **self._shortfalls(),
            }
        )

    def _shortfalls(self) -> dict[str, pl.Series]:
        figures = np.full((2, len(self.answers)), np.nan)
        for row in np.flatnonzero(self.answers.status == Status.INFEASIBLE.code).tolist():
            from flipsets.certificates import Certificate

            proof = Certificate(self.problem, self.answers.certificates[row][0])
            figures[:, row] = proof.best_score, proof.shortfall
        return {"best_score": _numbers(figures[0]), "shortfall": _numbers(figures[1])}

    @cached_property
    def flipsets(self) -> pl.DataFrame:
        items, columns = self.answers.items, self.problem.columns
        kinds = [_Changes(*each) for each in self.answers.changes(self.problem)]
        item = np.concatenate([np.zeros(0, np.int64), *(kind.items for kind in kinds)])
        old = np.concatenate([np.zeros(0), *(kind.old for kind in kinds)])
        new = np.concatenate([np.zeros(0), *(kind.new for kind in kinds)])
        order = item.argsort(kind="stable")
        which = np.repeat(np.arange(len(kinds)), [len(kind.items) for kind in kinds])[order]
        item, old, new = item[order], old[order], new[order]
        owner, ends = items.owner[item], [_numbers(old), _numbers(new)]
        if _moves_text(self.problem):
            ends = [as_text(values) for values in ends]
            for k, kind in enumerate(kinds):
                if (levels := columns[kind.column].levels) is not None and len(kind.items):
                    lines = np.flatnonzero(which == k)
                    ends[0].scatter(lines, _texts(self.answers.applicants.texts[kind.column][owner[lines]]))
                    ends[1].scatter(lines, _labels(levels, new[lines].astype(np.int64)))
        return pl.DataFrame(
            {
                "id": self.ids.gather(owner.astype(np.uint32)),
                "item": item - self._first_items[owner] + 1,
                "cost": items.cost[item],
                "optimal": items.optimal[item],
                "feature": _labels([columns[kind.column].name for kind in kinds], which),
                "from": ends[0],
                "to": ends[1],
                "kind": _labels([kind.kind for kind in kinds], which),
                "score": items.score[item],
                "margin": items.margin[item],
                **({"periods": items.own[-1, item].astype(np.int64)} if self.problem.actions.time else {}),
            }
        )

    @cached_property
    def applicants(self) -> pl.DataFrame:
        people, names = self.answers.applicants, list(schema("applicants", self.problem, list(self.groups)))
        cells = {**self.groups, names[0]: self.ids} | {
            column.name: _texts(people.texts[j]) if j in people.texts else _numbers(people.values[j])
            for j, column in enumerate(people.columns)
            if column.in_data
        }
        return pl.DataFrame({name: cells[name] for name in names})

    def table(self, name: TableName) -> pl.DataFrame:
        """A table as it is stored, with its ids as text."""
        frame: pl.DataFrame = getattr(self, name)
        return frame.with_columns(frame.to_series().cast(pl.String))


def _texts(cells: Any) -> pl.Series:
    return pl.Series(cells.tolist(), dtype=pl.String)


def _names_where(flags: Mapping[str, Bools], rows: int) -> pl.Series:
    """For each row, the names whose flag is set. Each distinct combination is spelt once."""
    labels, codes = [""], np.zeros(rows, np.int64)
    for name, where in flags.items():
        before = codes[where]
        met = np.bincount(before) > 0
        codes[where] = (met.cumsum() + len(labels) - 1)[before]
        labels += [
            f"{labels[code]}{SEPARATOR}{name}" if code else name for code in np.flatnonzero(met).tolist()
        ]
    return _labels(labels, codes)
