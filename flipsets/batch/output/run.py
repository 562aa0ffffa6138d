"""A finished run folder, read lazily."""

import csv
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from flipsets.batch.output import files
from flipsets.batch.output.manifest import read_manifest
from flipsets.batch.output.solved import Solved
from flipsets.batch.output.tables import TableName, schema
from flipsets.errors import DataError
from flipsets.problem import Problem
from flipsets.results import Status


class Run(Solved):
    """`Run.open` reads only run.json. Each other file is read when it is first needed."""

    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        self.folder, self._manifest = folder, manifest
        self._tables: dict[TableName, pl.DataFrame] = {}

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> "Run":
        folder = Path(folder)
        if (folder / files.MANIFEST).is_file():
            return cls(folder, read_manifest(folder / files.MANIFEST))
        if (folder / files.UNFINISHED).is_dir():
            raise DataError(f"{folder}: this run is unfinished; repeat its solve command to resume it")
        raise DataError(f"{folder}: not a run folder; `flipsets solve --out` writes one")

    @cached_property
    def problem(self) -> Problem:  # type: ignore[override]
        return Problem.from_file(self.folder / files.PROBLEM)

    @property
    def manifest(self) -> Mapping[str, Any]:
        return self._manifest

    @property
    def counts(self) -> dict[Status, int]:
        return {status: self._manifest["counts"].get(status, 0) for status in Status}

    @property
    def results(self) -> pl.DataFrame:
        return self.table("results")

    @property
    def flipsets(self) -> pl.DataFrame:
        return self.table("flipsets")

    def path(self, name: TableName) -> Path:
        return self.folder / f"{name}.{self.manifest['options']['format']}"

    def scan(self, name: TableName) -> pl.LazyFrame:
        """`table`, for a run that does not fit in memory."""
        return files.scan_table(
            self.path(name), schema(name, self.problem, self.manifest["options"]["groups"])
        )

    def table(self, name: TableName) -> pl.DataFrame:
        if name not in self._tables:
            with reading(self.path(name)):
                self._tables[name] = self.scan(name).collect().rechunk()
        return self._tables[name]

    def changed_files(self) -> list[str]:
        """The files that are missing, or no longer have the hash that run.json records."""
        return [
            name
            for name in files.file_names(self.manifest["options"]["format"])
            if not (path := self.folder / name).is_file()
            or files.file_hash(path) != self.manifest["files"].get(name)
        ]

    @cached_property
    def _offsets(self) -> dict[str | None, list[int]]:
        offsets: dict[str | None, list[int]] = {}
        for id, offset, _ in files.read_certificates(self.folder / files.CERTIFICATES):
            offsets.setdefault(id, []).append(offset)
        return offsets

    def records(self, row: int) -> list[dict[str, Any]]:
        records = []
        with reading(path := self.folder / files.CERTIFICATES):
            for offset in self._offsets.get(self.table("results")["id"][row], ()):
                with path.open("rb") as file:
                    file.seek(offset)
                    records.append(files.certificate_record(file.readline()))
        return records


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to read one of a run's files into one line."""
    try:
        yield
    except DataError:
        raise
    except OSError as error:
        raise DataError(f"{path}: {error.strerror or 'the file is missing'}") from None
    except (pl.exceptions.PolarsError, ValueError, csv.Error) as error:
        raise DataError(f"{path}: the file is damaged: {str(error).strip().splitlines()[0]}") from None
