"""The answers for a table, in memory."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from flipsets.batch.output.manifest import manifest_of, rows_hash
from flipsets.batch.output.run import Run
from flipsets.batch.output.solved import Solved
from flipsets.batch.output.tables import TableName, Tabulated
from flipsets.batch.output.writer import writing
from flipsets.errors import DataError
from flipsets.results import STATUSES, Status
from flipsets.tables.frames import as_library, library_of
from flipsets.tables.source import Block


class Batch(Solved):
    """What `solve_many` returns. `answers` holds the same as arrays, with the work spent.

    `data` is the input as it came, and `file_hash` its hash if it was a file, which may be gone by the time
    that the batch is saved. `stated` holds the options for the manifest.
    """

    def __init__(self, whole: Tabulated, data: Any, file_hash: str | None, stated: dict[str, Any]) -> None:
        self.problem, self.answers = whole.problem, whole.answers
        self._whole, self._file_hash, self._stated, self._library = whole, file_hash, stated, library_of(data)
        self._index = data.index if self._library == "pandas" and data.ndim == 2 else None
        self._tables: dict[TableName, pl.DataFrame] = {}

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
