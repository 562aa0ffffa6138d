"""Parquet and JSON Lines files, and the choice of a reader by suffix."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from flipsets.errors import DataError
from flipsets.tables.cells import text_of
from flipsets.tables.delimited import (
    BLOCK_CHARACTERS,
    SAMPLE_CHARACTERS,
    Delimited,
    next_line,
    open_text,
)
from flipsets.tables.sheets import open_sheet
from flipsets.tables.table import Chunk, Reading, Table, chunk_rows


def open_file(path: Path, wanted: Sequence[str], numeric: Sequence[str], reading: Reading) -> Table:
    """`wanted` names find the header; the `numeric` ones among them show the decimal mark."""
    path.stat()
    if not path.is_file():
        raise DataError("expected a file; a folder or a pipe cannot be read")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".parquet", ".pq"):
        return Parquet(path, reading.decimal)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return JsonLines(path, reading)
    if suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        return open_sheet(path, wanted, reading)
    return Delimited(path, wanted, numeric, reading)


class Parquet:
    def __init__(self, path: Path, decimal: str | None) -> None:
        self.scan, self.decimal = pl.scan_parquet(path.resolve(), glob=False), decimal
        self.names = self.scan.collect_schema().names()

    def chunks(self, places: Mapping[str, int]) -> Iterator[Chunk]:
        scan = self.scan.select(pl.nth(sorted({*places.values()})))
        for frame in scan.collect_batches(chunk_size=chunk_rows(len(places))):
            yield Chunk({name: frame[self.names[i]] for name, i in places.items()}, len(frame))


class JsonLines:
    """An object per line. The columns are the keys of the first lines; a key that a line lacks is missing."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self.reading, self.decimal = path, reading, reading.decimal
        with open_text(path, reading) as file:
            text = file.read(SAMPLE_CHARACTERS) + next_line(file)
        self.names = list({key: None for record in _objects(text, 0) for key in record})
        if not self.names:
            raise DataError("the file is empty")

    def chunks(self, places: Mapping[str, int]) -> Iterator[Chunk]:
        schema, lines = pl.Schema({self.names[i]: pl.String for i in places.values()}), 0
        with open_text(self.path, self.reading) as file:
            while text := file.read(BLOCK_CHARACTERS):
                text = _one_line_end(text + next_line(file))
                frame = self._parse(text, lines, schema)
                lines += text.count("\n")
                yield Chunk({name: frame[self.names[i]] for name, i in places.items()}, len(frame))

    def _parse(self, text: str, lines_before: int, schema: pl.Schema) -> pl.DataFrame:
        if self.decimal != ",":  # polars would not tell the number 1.234 from the text "1.234"
            with suppress(pl.exceptions.PolarsError):
                return pl.read_ndjson(text.encode(), schema=schema)
        # Python also reads the NaN that it writes, and names the line that is wrong.
        records = _objects(text, lines_before)
        return pl.DataFrame(
            {key: [_text(r.get(key), self.decimal) for r in records] for key in schema}, schema
        )


def _one_line_end(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _text(value: Any, decimal: str | None) -> str | None:
    return json.dumps(value) if isinstance(value, bool | list | dict) else text_of(value, decimal)


def _objects(text: str, lines_before: int) -> list[dict[str, Any]]:
    records = []
    for number, line in enumerate(_one_line_end(text).split("\n"), lines_before + 1):
        if line.strip():
            try:
                records.append({**json.loads(line)})
            except (ValueError, TypeError, RecursionError):
                raise DataError(
                    f"line {number} is not a JSON object; JSON Lines has one on each line"
                ) from None
    return records
