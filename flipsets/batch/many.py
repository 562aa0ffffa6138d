"""Solving a whole table, into memory or into a run folder."""

import os
from collections.abc import Mapping
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from flipsets.batch.answers import join
from flipsets.batch.folder import writing
from flipsets.batch.request import Request, manifest_of, rows_hash
from flipsets.batch.run import Run
from flipsets.batch.solved import Solved
from flipsets.batch.tabulate import TableName, Tabulated
from flipsets.errors import DataError
from flipsets.problem import Problem
from flipsets.results import STATUSES, Status
from flipsets.tables.frames import as_library
from flipsets.tables.source import Block


class Batch(Solved):
    """The answers for a table, in memory. `answers` holds them as arrays, with the work spent."""

    def __init__(self, request: Request, whole: Tabulated, data: Any) -> None:
        self.problem, self.answers = request.problem, whole.answers
        self._whole, self._stated, self._library = whole, request.stated, request.source.library
        self._index = data.index if self._library == "pandas" and data.ndim == 2 else None
        self._tables: dict[TableName, pl.DataFrame] = {}
        # A file may be gone by the time that the batch is saved.
        self._file_hash = request.data_hash() if request.source.path else None

    @cached_property
    def results(self) -> Any:
        """A line per applicant, as the kind of frame that came in, and with a pandas frame's index."""
        results = as_library(self._whole.results, self._library)
        if self._index is not None:  # pandas assigns and joins by label, so a new index would mix people up
            names = [None if name in results.columns else name for name in self._index.names]
            results.index = self._index.set_names(names)
        return results

    @cached_property
    def flipsets(self) -> Any:
        """A line per change, as the kind of frame that came in."""
        return as_library(self._whole.flipsets, self._library)

    @cached_property
    def counts(self) -> dict[Status, int]:
        return dict(
            zip(STATUSES, np.bincount(self.answers.status, minlength=len(STATUSES)).tolist(), strict=True)
        )

    @cached_property
    def manifest(self) -> Mapping[str, Any]:
        return self._manifest("csv") | {"counts": self.counts}

    def _manifest(self, file_format: str) -> dict[str, Any]:
        rows = Block(0, self.answers.applicants, {"": self._whole.ids, **self._whole.groups})
        return manifest_of(self.problem, self._file_hash or rows_hash([rows]), self._stated, file_format)

    def table(self, name: TableName) -> pl.DataFrame:
        if name not in self._tables:
            self._tables[name] = self._whole.table(name)
        return self._tables[name]

    def records(self, row: int) -> list[dict[str, Any]]:
        return self.answers.certificates.get(row, [])

    def save(self, folder: str | os.PathLike[str], format: str = "csv") -> Run:
        """Write the run folder that `flipsets solve` would."""
        with writing(Path(folder), self.problem, self._manifest(format)) as writer:
            if writer:
                writer.restart()
                writer.add(self._whole)
        run = Run.open(folder)
        # A time limit, or a cost function, can give other answers under the same manifest.
        if not writer and not all(
            run.table(name).equals(self.table(name)) for name in ("results", "flipsets")
        ):
            raise DataError(f"{folder}: it holds a different run (its answers differ); choose another folder")
        return run


def solve_many(problem: Problem, data: Any, *, items: int = 1, **options: Any) -> Batch:
    """Solve every row of a frame, an array or a file. docs/batches.md lists the options."""
    request = Request(problem, data, items=items, **options)
    request.check()
    parts = list(request.parts())
    ids = None if request.settings.id is None else pl.concat([part.ids for part in parts], rechunk=True)
    groups = {name: pl.concat([part.groups[name] for part in parts]) for name in request.settings.groups}
    return Batch(request, Tabulated(problem, join([part.answers for part in parts]), 0, ids, groups), data)


def solve_to_folder(
    problem: Problem,
    data: Any,
    folder: str | os.PathLike[str],
    *,
    items: int = 1,
    format: str = "csv",
    **options: Any,
) -> Run:
    """Like `solve_many`, in bounded memory. Calling it again resumes the run."""
    request = Request(problem, data, items=items, **options)
    manifest = manifest_of(problem, request.data_hash(), request.stated, format)
    request.check()
    with writing(Path(folder), problem, manifest) as writer:
        if writer:
            with closing(request.parts(writer.counts)) as parts:
                for part in parts:
                    writer.add(part)
    return Run.open(folder)
