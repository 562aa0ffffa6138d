"""What a batch in memory and a run folder have in common. Audits and reports take either."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from flipsets.applicants import Applicants, Cell
from flipsets.arrays import Ints
from flipsets.batch.output.tables import TableName, name_splitter
from flipsets.errors import DataError
from flipsets.problem import Problem
from flipsets.results import Change, Flipset, Item, Result, Status
from flipsets.tables.convert import as_text, to_applicants
from flipsets.tables.table import Chunk


class Solved(ABC):
    """`solved[i]` is the result of the row at a position, and `solved["007"]` that of an id."""

    problem: Problem

    @property
    @abstractmethod
    def manifest(self) -> Mapping[str, Any]:
        """What run.json holds: `options`, `inputs`, `versions` and `counts`."""

    @property
    @abstractmethod
    def counts(self) -> dict[Status, int]:
        """How many rows have each status."""

    @abstractmethod
    def table(self, name: TableName) -> pl.DataFrame:
        """`results`, `flipsets` or `applicants` as a polars frame, with the id first and as text."""

    @abstractmethod
    def records(self, row: int) -> list[dict[str, Any]]:
        """The certificates of the row at a position, as JSON."""

    @cached_property
    def groups(self) -> dict[str, pl.Series]:
        """Each group column, as text."""
        return {name: as_text(self.table("applicants")[name]) for name in self.manifest["options"]["groups"]}

    @cached_property
    def applicants(self) -> Applicants:
        """The rows as the engines take them. A cell that could not be read is missing."""
        return applicants_of(self.table("applicants"), self.problem)

    @cached_property
    def split_names(self) -> Callable[[str], list[str]]:
        """The names in a cell of `failed`, `broken` or `frozen`."""
        return name_splitter(self.problem)

    def __len__(self) -> int:
        return sum(self.counts.values())

    def __iter__(self) -> Iterator[Result]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        counts = "".join(f", {count:,} {status}" for status, count in self.counts.items() if count)
        return f"{type(self).__name__}({len(self):,} rows{counts})"

    def result(self, id: str | int) -> Result:
        """The result for an id. Rows without an id column are numbered from 1."""
        if (row := self._positions.get(str(id))) is None:
            raise DataError(f"no row has the id {str(id)!r}")
        return self[row]

    def __getitem__(self, key: int | str) -> Result:
        if isinstance(key, str):
            return self.result(key)
        row = range(len(self))[key]
        first, end = self._line_starts[row : row + 2].tolist()
        return _rebuild(
            self.problem,
            self.split_names,
            self.table("results").row(row, named=True),
            self.table("applicants").row(row, named=True),
            self.table("flipsets")[first:end].to_dicts() if end > first else [],
            self.records(row),
        )

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {id: row for row, id in enumerate(self.table("results")["id"].to_list())}

    @cached_property
    def _line_starts(self) -> Ints:
        """Where each row's lines start in the flipsets table, which is in the order of the rows."""
        owners = self.table("flipsets").select("id")
        rows = owners.join(
            self.table("results").select("id").with_row_index(), on="id", maintain_order="left"
        )
        return rows["index"].to_numpy().searchsorted(np.arange(len(self) + 1))


def applicants_of(table: pl.DataFrame, problem: Problem) -> Applicants:
    return to_applicants(Chunk(table.to_dict(), len(table)), problem.columns)


def _rebuild(
    problem: Problem,
    split_names: Callable[[str], list[str]],
    summary: Mapping[str, Any],
    cells: Mapping[str, Cell],
    lines: list[dict[str, Any]],
    records: list[dict[str, Any]],
) -> Result:
    """One applicant's `Result`, from its lines of the three tables and its certificates."""
    from flipsets.certificates import Certificate

    proofs = {(proof.claim, proof.item): proof for proof in (Certificate(problem, each) for each in records)}
    texts = {column.name for column in problem.columns if column.levels is not None}
    by_item: dict[int, list[dict[str, Any]]] = {}
    for line in lines:
        by_item.setdefault(line["item"], []).append(line)

    def change(line: dict[str, Any]) -> Change:
        old, new = (
            v if v is None or line["feature"] in texts else float(v) for v in (line["from"], line["to"])
        )
        return Change(line["feature"], old, new, line["kind"])

    items = tuple(
        Item(
            head["cost"], tuple(map(change, [head, *rest])), head["optimal"], head["score"], head["margin"],
            head.get("periods"), proofs.get(("cheapest", number)),
        )
        for number, (head, *rest) in by_item.items()
    )  # fmt: skip
    failed, broken, frozen = (tuple(split_names(summary[key])) for key in ("failed", "broken", "frozen"))
    return Result(
        problem,
        {column.name: cells[column.name] for column in problem.columns if column.in_data},
        Status(summary["status"]),
        summary["score"],
        Flipset(problem, items, summary["complete"], proofs.get(("complete", None))),
        proofs.get(("infeasible", None)),
        summary["reason"],
        summary["engine"],
        failed,
        broken,
        frozen,
        summary["timed_out"],
    )
