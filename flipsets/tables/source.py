"""A source of applicants, whatever its kind, read a block at a time."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from flipsets.applicants import Applicants, Column
from flipsets.errors import DataError, FlipsetsError
from flipsets.tables.cells import match_names
from flipsets.tables.convert import as_text, to_applicants
from flipsets.tables.files import open_file
from flipsets.tables.frames import library_of, open_frame
from flipsets.tables.guard import unguard
from flipsets.tables.table import Chunk, Reading

_FIRST = "\0first"  # a file's first column, under a name that no other has


@dataclass(frozen=True)
class Block:
    """Consecutive rows, after `start` earlier ones. `labels` holds the other columns asked for, as text."""

    start: int
    applicants: Applicants
    labels: Mapping[str, pl.Series]


class Source:
    """A file, a frame or an array. A column that it lacks is refused at once."""

    def __init__(
        self,
        data: Any,
        columns: tuple[Column, ...],
        labels: Sequence[str] = (),
        reading: Reading | None = None,
    ) -> None:
        self.columns, self.labels, self.reading = columns, tuple(labels), reading or Reading()
        self.path = Path(data) if isinstance(data, str | os.PathLike) else None
        self.library = library_of(data)
        names = [column.name for column in columns if column.in_data]
        with self.refusing():
            if self.path:
                numeric = [column.name for column in columns if column.in_data and column.levels is None]
                self.table = open_file(self.path, [*names, *labels], numeric, self.reading)
            else:
                self.table = open_frame(data, names, self.reading.decimal)
            self.places = match_names(names, self.table.names)
            for label in labels:
                self.places |= match_names([label], self.table.names)
        #: A run's own applicants.csv can be solved again.
        self._guarded = bool(
            self.path and self.path.name == "applicants.csv" and self.path.with_name("run.json").exists()
        )

    @contextmanager
    def refusing(self) -> Iterator[None]:
        """Turn what goes wrong while reading into one line that names the file."""
        place = f"{self.path}: " if self.path else ""
        try:
            yield
        except FlipsetsError as error:
            raise DataError(f"{place}{error}") from None
        except OSError as error:
            raise DataError(f"{place}{error.strerror or error}") from None
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise DataError(f"{place}cannot be read: {str(error).strip().splitlines()[0]}") from None

    def count_rows(self) -> int:
        with self.refusing():
            return sum(chunk.rows for chunk in self.table.chunks({_FIRST: 0}))

    def blocks(self, columns: tuple[Column, ...] | None = None) -> Iterator[Block]:
        """At least one block. `columns` narrows what is read, for a pass that needs only the labels."""
        columns, start = self.columns if columns is None else columns, 0
        names = [*(column.name for column in columns if column.in_data), *self.labels]
        places = {name: self.places[name] for name in names}
        if self.path and not any(c.levels is not None and places.get(c.name) == 0 for c in columns):
            places[_FIRST] = 0
        with self.refusing():
            for chunk in self.table.chunks(places):
                if chunk.rows:
                    yield self._block(start, _flag_totals(chunk), columns)
                    start += chunk.rows
        if not start:
            yield self._block(0, Chunk(dict.fromkeys(names, pl.Series(dtype=pl.String)), 0), columns)

    def _block(self, start: int, chunk: Chunk, columns: tuple[Column, ...]) -> Block:
        if self._guarded:
            chunk = Chunk(
                {name: unguard(pl.Series(c)) for name, c in chunk.cells.items()}, chunk.rows, chunk.faults
            )
        labels = {name: as_text(pl.Series(chunk.cells[name])) for name in self.labels}
        if self.path:
            labels = {name: cells.str.strip_chars(" ") for name, cells in labels.items()}
        return Block(start, to_applicants(chunk, columns, self.table.decimal), labels)


def _flag_totals(chunk: Chunk) -> Chunk:
    """A spreadsheet's row of totals is no applicant."""
    first = chunk.cells.get(_FIRST)
    if not isinstance(first, pl.Series) or first.dtype != pl.String:
        return chunk
    totals = first.str.contains(r"(?i)^\s*(grand |sub)?totals?:?\s*$").arg_true()
    faults = {row: f"the row starts with {first[row]!r}, so it is no applicant; remove it" for row in totals}
    return replace(chunk, faults={**chunk.faults, **faults})
