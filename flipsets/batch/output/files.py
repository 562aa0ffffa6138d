"""The files of a run folder: their names, and how tables and certificates are spelt in them."""

import csv
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO
from uuid import uuid4

import numpy as np
import polars as pl

from flipsets.batch.output.tables import TABLES, TableName, Tabulated
from flipsets.errors import DataError
from flipsets.tables.convert import as_text
from flipsets.tables.guard import guard, unguard

MANIFEST, PROBLEM, CERTIFICATES = "run.json", "problem.json", "certificates.jsonl"
UNFINISHED = "flipsets.unfinished"  # the folder that holds a run until it is whole
FILE_FORMATS = ("csv", "parquet")
_NEVER_NULL = ("reason", "engine", "failed", "broken", "frozen")


def file_names(file_format: str) -> list[str]:
    """The files that the manifest holds hashes of."""
    return [*(f"{name}.{file_format}" for name in TABLES), CERTIFICATES, PROBLEM]


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only when it is whole and on the disk."""
    draft = path.with_name(f".flipsets-{uuid4().hex}.draft")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def csv_header(schema: Mapping[str, Any]) -> bytes:
    names = guard(pl.Series(list(schema)))
    return pl.DataFrame(schema=names.to_list()).write_csv().encode()


def csv_columns(name: TableName, part: Tabulated) -> pl.DataFrame:
    """A table as CSV spells it: text guarded, and a person's values without a needless `.0`."""
    spelt = []
    for position, cells in enumerate(getattr(part, name)):
        if cells.dtype == pl.String:
            cells = guard(cells.replace("", None) if name == "results" else cells, numbers=position > 0)
        elif cells.dtype == pl.Float64 and (name == "applicants" or cells.name in ("from", "to")):
            values = cells.drop_nulls().to_numpy()
            whole = ((values == np.rint(values)) & (np.abs(values) < 1e15)).all()
            cells = cells.cast(pl.Int64) if whole else as_text(cells)
        spelt.append(cells)
    return pl.DataFrame(spelt)


def scan_table(path: Path, schema: Mapping[str, Any]) -> pl.LazyFrame:
    """A stored table with the guard taken off. Columns are found by name."""
    if path.suffix == ".parquet":
        return (
            pl.scan_parquet(path.resolve(), glob=False)
            .select(pl.selectors.by_name(schema))
            .cast(pl.Schema(schema))
        )
    # Polars does not undo the doubled quotation marks of a header, so columns are taken by position.
    with path.open(encoding="utf-8-sig", newline="") as file:
        header = [name.removeprefix("'") for name in next(csv.reader(file), [])]
    for name in schema.keys() - header:
        raise DataError(f"{path}: the file is damaged: there is no column {name!r}")
    scan = pl.scan_csv(path.resolve(), glob=False, infer_schema=False)
    columns = []
    for position, (name, kind) in enumerate(schema.items()):
        column = pl.nth(header.index(name))
        if kind == pl.Boolean:
            column = column.str.to_lowercase() == "true"
        elif kind != pl.String:
            column = column.cast(kind)
        elif position == 0 or (path.stem == "results" and name in _NEVER_NULL):
            column = unguard(column).fill_null("")
        else:
            column = unguard(column)
        columns.append(column.alias(name))
    return scan.select(columns)


def certificate_lines(part: Tabulated) -> Iterator[bytes]:
    certificates = part.answers.certificates
    for row, id in zip(rows := sorted(certificates), part.ids.gather(rows).to_list(), strict=True):
        for record in certificates[row]:
            yield json.dumps({"id": str(id), **record}, separators=(",", ":")).encode() + b"\n"


def read_certificates(path: Path) -> Iterator[tuple[str | None, int, bytes]]:
    """Each line's id (None if it has none), offset and bytes. A proof is not parsed just to find its id."""
    decoder, offset = json.JSONDecoder(), 0
    with path.open("rb") as file:
        for line in file:
            try:
                id = (
                    decoder.raw_decode(line.decode(), 6)[0]
                    if line.startswith(b'{"id":"')
                    else json.loads(line)["id"]
                )
            except (ValueError, KeyError, TypeError, RecursionError):
                id = None
            if line.strip():
                yield None if id is None else str(id), offset, line
            offset += len(line)


def certificate_record(line: bytes) -> dict[str, Any]:
    return {key: value for key, value in json.loads(line).items() if key != "id"}
